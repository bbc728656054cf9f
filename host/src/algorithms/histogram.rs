//! Counts numbers into bins of equal width.

use super::cpu::for_ranges;
use super::staged::Staged;
use crate::backend::Limits;
use crate::error::{Result, ensure, error};
use crate::operands::Column;
use std::ops::{Bound, RangeBounds};
use warpcraft_kernels::histogram::{Bins, Histogram};
use warpcraft_kernels::stream::Stream;
use warpcraft_std::float::Float;
use warpcraft_std::kernel::Compiled;
use warpcraft_std::number::Number;

/// The number next to `x`, upwards or downwards. An integer wraps.
fn neighbour<T: Number>(x: T, up: bool) -> T {
    let bits = bytemuck::cast::<T, T::__Bits>(x).cast::<u64>();
    let next = match T::__KIND.is_float() {
        true if x == T::ZERO => 1 | u64::from(!up) << (8 * size_of::<T>() - 1),
        true if (x > T::ZERO) != up => bits - 1,
        false if !up => bits.wrapping_sub(1),
        _ => bits.wrapping_add(1),
    };
    bytemuck::cast(next.cast::<T::__Bits>())
}

/// Divides a range into `count` bins.
pub(crate) fn bins<T: Number>(count: usize, range: impl RangeBounds<T>) -> Result<Bins<T>> {
    let count = u32::try_from(count).ok().filter(|&count| count > 0).ok_or_else(|| {
        error!(InvalidArgument, "a histogram cannot have {count} bins: it has from 1 to {}", u32::MAX)
    })?;
    let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
    let edge = |bound: Bound<T>, farthest: T, up: bool| match bound {
        Bound::Included(x) => (x, x),
        Bound::Excluded(x) => (x, neighbour(x, up)),
        Bound::Unbounded => (farthest, farthest),
    };
    let ((from, low), (to, high)) = (edge(start, T::LOWEST, true), edge(end, T::HIGHEST, false));
    let width = to.cast::<f64>() - from.cast::<f64>();
    let has_width = !T::__KIND.is_float()
        || (width.cast::<T::Real>().is_finite() && (f64::from(count) / width).cast::<T::Real>().is_finite());
    ensure!(
        from <= low && low <= high && high <= to && has_width,
        InvalidArgument,
        "cannot divide the range from {start:?} to {end:?} into bins: it must be finite and not empty"
    );
    Ok(Bins::new(count, [low, high], width))
}

/// The blocks that share `len` elements of type `T`, and the copies that each keeps of its counters.
pub(super) fn tallies<T: bytemuck::Pod>(
    len: usize,
    counters: usize,
    most_blocks: usize,
    limits: &Limits,
) -> (usize, usize) {
    let blocks = len.div_ceil(Stream::<T>::STEP).min(most_blocks).max(len.div_ceil(limits.launch_len));
    // Clearing and adding up many copies would be most of the time for a small input.
    let copies = (limits.shared_bytes / (4 * counters)).min(len / blocks.max(1) / counters);
    (blocks, 1 << copies.clamp(1, 32).ilog2())
}

/// Counts the numbers in each bin.
///
/// # Safety
/// The input holds `T`s. The counts are flat and writable, with a `u64` for each bin.
pub(crate) unsafe fn histogram<T: Number>(
    input: Column<'_>,
    bins: Bins<T>,
    counts: &Column<'_>,
) -> Result<()> {
    let (device, len, staged) = (input.device, input.len(), Staged::to_read(input)?);
    let (input, totals) = (staged.column().global::<T>(false), counts.global::<u64>(true));
    // SAFETY: the caller's contract, and every bin is below their count.
    unsafe {
        device.backend().zero(counts.address, 8 * counts.len())?;
        if device.is_cpu() {
            let task = len.div_ceil(device.multiprocessors()).max(counts.len());
            return for_ranges(len, task, &|range| {
                let (mut own, numbers) =
                    (vec![0; counts.len()], std::ptr::with_exposed_provenance::<T>(input.address()));
                range
                    .filter_map(|index| bins.of(numbers.add(index).read()))
                    .for_each(|bin| own[bin as usize] += 1);
                own.into_iter()
                    .enumerate()
                    .for_each(|(bin, count)| _ = totals.at(bin).atomic().fetch_add(count));
            });
        }
        let counters = if size_of::<T>() == 1 { 256 } else { counts.len() };
        let (blocks, copies) = tallies::<T>(len, counters, device.multiprocessors(), device.limits());
        let in_shared = 4 * counters <= device.limits().shared_bytes;
        let kernel = Histogram { input, totals, len, bins, copy_bits: copies.ilog2(), in_shared };
        device.launch_blocks(
            Histogram::<T>::__code(),
            blocks,
            if in_shared { 4 * copies * counters } else { 0 },
            &kernel,
        )
    }
}
