//! Counts numbers into bins of equal width.
//!
//! The histogram is privatised: each block counts in shared memory, and adds its counts to the result at the end. Bins
//! that do not fit there are cut into slices, or else go through a combiner.

use super::histogram_cpu;
use crate::algorithms::common::combiner;
use crate::algorithms::fused::Computed;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::array::column::{Column, FlatColumn, FlatColumnMut};
use crate::error::{Result, ensure, error};
use crate::runtime::backend::Limits;
use std::ops::{Bound, RangeBounds};
use warpcraft_kernels::group::bins::Bins;
use warpcraft_kernels::group::histogram::Histogram;
use warpcraft_kernels::io::columns::Packed;
use warpcraft_kernels::io::loader::TileLoader;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::kernel::Compiled;
use warpcraft_std::number::Number;

/// The most slices of bins. Each reads and bins the whole input, and more would take longer than global atomics do.
const MOST_SLICES: usize = 8;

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
    let outer = [from.cast::<f64>(), to.cast()];
    let width = outer[1] - outer[0];
    ensure!(
        from <= low && low <= high && high <= to && width.is_finite(),
        InvalidArgument,
        "cannot divide the range from {start:?} to {end:?} into bins: it must be finite and not empty"
    );
    if !T::__KIND.is_float() {
        return Ok(Bins::of_integers(count, [low, high]));
    }
    if width > 0.0 {
        ensure!(
            (f64::from(count) / width).is_finite(),
            InvalidArgument,
            "cannot divide the range from {start:?} to {end:?} into {count} bins: they would be narrower than any normal f64"
        );
        return Ok(Bins::of_floats(count, [low, high], outer));
    }
    // NumPy widens a range of one value by a half on each side. A value too large for that gets the middle bin.
    let widened = [outer[0] - 0.5, outer[1] + 0.5];
    let ends = widened.map(Number::cast::<T>);
    Ok(match ends[0] < low && high < ends[1] {
        true => Bins::of_floats(count, ends, widened),
        false => Bins::of_floats(count, [low, high], outer),
    })
}

/// The blocks that share `len` elements of type `T`, and the copies that each keeps of its counters.
pub(crate) fn privatise<T: bytemuck::Pod>(
    len: usize,
    counters: usize,
    most_blocks: usize,
    limits: &Limits,
) -> (usize, usize) {
    let blocks = len.div_ceil(TileLoader::<T>::STEP).min(most_blocks).max(len.div_ceil(limits.launch_len));
    // Clearing and adding up many copies would be most of the time for a small input.
    let copies = (limits.shared_bytes / (4 * counters)).min(len / blocks.max(1) / counters);
    (blocks, 1 << copies.clamp(1, 32).ilog2())
}

/// Counts the numbers in each bin. `counts` has a `u64` for each, or, but on the CPU, a `u32` that can hold any count.
pub(crate) fn histogram<T: Number>(
    input: Column<'_>,
    bins: Bins<T>,
    counts: FlatColumnMut<'_>,
) -> Result<()> {
    // SAFETY: the column is in memory.
    unsafe { count(ContiguousInput::of(input)?.column(), None, bins, counts) }
}

/// [`histogram`] of numbers that are computed on the way.
pub(crate) fn histogram_computed<T: Number>(
    input: &Computed<'_>,
    bins: Bins<T>,
    counts: FlatColumnMut<'_>,
) -> Result<()> {
    // SAFETY: the column is that of the computed input.
    unsafe { count(input.column(), Some(input), bins, counts) }
}

/// # Safety
/// The input is in memory, or else is the column of `computed`.
unsafe fn count<T: Number>(
    input: FlatColumn<'_>,
    computed: Option<&Computed<'_>>,
    bins: Bins<T>,
    mut counts: FlatColumnMut<'_>,
) -> Result<()> {
    assert_eq!(counts.len(), bins.count());
    let (device, len) = (input.device, input.len());
    if device.is_cpu() {
        // SAFETY: the input is in memory, or else is computed.
        return unsafe { histogram_cpu::histogram(input, computed, bins, counts) };
    }
    let (input, totals, limits) = (input.ptr::<T>(device), counts.indices_mut(device), device.limits());
    counts.zero()?;
    let all = if size_of::<T>() == 1 { 256 } else { counts.len() };
    let slices = all.div_ceil(limits.shared_bytes / 4);
    let (blocks, table) = combiner::plan::<u32>(len, all, limits);
    let mut kernel = Histogram {
        input,
        totals,
        len,
        bins,
        slices: SmallDivisor::new(1),
        counters: 0,
        copy_bits: 0,
        table,
    };
    let (mut blocks, mut shared_bytes) = (blocks, table.bytes::<u32>());
    if size_of::<T>() == 1 || slices <= MOST_SLICES && all <= len {
        let counters = all.div_ceil(slices);
        let (sets, copies) = privatise::<T>(len, counters, (limits.multiprocessors / slices).max(1), limits);
        (kernel.slices, kernel.counters, kernel.copy_bits) =
            (SmallDivisor::new(slices as u32), counters as u32, copies.ilog2());
        (blocks, shared_bytes) = (sets * slices, 4 * copies * counters);
    }
    // SAFETY: the input has `len` numbers, there is a total for each bin, and the shared memory holds every copy, or the table.
    // Its only marked loads are those of the input.
    unsafe {
        match computed {
            Some(computed) => computed.launch(
                Histogram::<T>::__code(),
                [blocks, shared_bytes, TileLoader::<T>::LEN],
                &kernel,
            ),
            None => device.launch_blocks(Histogram::<T>::__code(), blocks, shared_bytes, &kernel),
        }
    }
}
