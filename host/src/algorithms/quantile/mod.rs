//! Order statistics of rows: by radix select, or where a row is short by the sort of short rows.

mod cpu;

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::algorithms::permute::copy;
use crate::algorithms::sort::sort;
use crate::array::column::{Column, FlatColumn};
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::backend::Limits;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::quantile::{Progress, RadixSelect, THREAD_BINS};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Compiled, Kernel};
use warpcraft_std::number::Number;

/// The fewest numbers that are worth a block of their own, and a launch for each pass.
const SHORTEST_PART: usize = 1 << 14;

/// Some numbers of each row.
pub(crate) struct Neighbours {
    /// They lie along its last axis.
    numbers: Scratch,
    places: [usize; 3],
}

impl Neighbours {
    /// The numbers of a rank and of the next, in each row along the last axis. The rank is below a row's length.
    pub(crate) fn of(rows: Column<'_>, format: KeyFormat, rank: usize) -> Result<Self> {
        let (device, last) = (rows.device, rows.layout.rank() - 1);
        let len = rows.shape()[last];
        assert!(rank < len);
        if len <= device.limits().tuning.quantile_sorts_up_to && !device.is_cpu() {
            let mut numbers = Scratch::new(device, &[rows.size], rows.shape())?;
            copy(numbers.column_mut().strided(), rows)?;
            sort(numbers.column_mut().strided(), format, None, Some(last))?;
            return Ok(Self { numbers, places: [rank, (rank + 1).min(len - 1), len - 1] });
        }
        let mut numbers = Scratch::new(device, &[rows.size], &[&rows.shape()[..last], &[2]].concat())?;
        by_width!(rows.size, K => select::<K>(ContiguousInput::of(rows)?.column(), format, [len, rank], &mut numbers))?;
        Ok(Self { numbers, places: [0, 1, 1] })
    }

    /// Those two, and a number that is a NaN if its row has any. Where there is no next rank, the second is any of the row's.
    pub(crate) fn columns(&self) -> Result<[Column<'_>; 3]> {
        let numbers = self.numbers.column();
        let [lower, upper, last] = self.places.map(|place| numbers.indexed(numbers.layout.rank() - 1, place));
        Ok([lower?, upper?, last?])
    }
}

/// The blocks that share each row, and their threads.
fn plan(rows: usize, len: usize, limits: &Limits) -> [usize; 2] {
    let most = RadixSelect::<u8>::THREADS as usize;
    let parts = (RadixSelect::<u8>::BLOCKS as usize * limits.multiprocessors / rows).min(len / SHORTEST_PART);
    let parts = if parts < 4 { 1 } else { parts }.max(len.div_ceil(limits.launch_len));
    let each = if rows < 4 * limits.multiprocessors { 8 } else { 32 };
    [parts, (len / parts / each).next_power_of_two().clamp(32, most)]
}

fn select<K: Key>(
    input: FlatColumn<'_>,
    format: KeyFormat,
    [len, rank]: [usize; 2],
    found: &mut Scratch,
) -> Result<()> {
    let (device, rows, ranking) = (input.device, input.len() / len, format.ranking::<K>());
    assert_eq!(found.column().len(), 2 * rows);
    if rows == 0 {
        return Ok(());
    }
    let [parts, threads] = plan(rows, len, device.limits());
    let mut kernel = RadixSelect::<K> {
        input: input.ptr(device),
        found: found.column_mut().ptr_mut(device),
        progress: Global::NULL,
        counts: Global::NULL,
        len,
        rank,
        parts: Divisor::new(parts),
        part_len: len.div_ceil(parts).next_multiple_of(128),
        order: ranking.order,
        highest: ranking.ties.ends()[1] - u8::from(format.kind.is_float()).cast(),
        is_first: true,
    };
    if device.is_cpu() {
        // SAFETY: the rows are in host memory, and there is room for two numbers of each.
        return unsafe { cpu::select(&kernel, rows) };
    }
    let (bins, shared_rows) = (THREAD_BINS * threads, if parts > 1 { rows } else { 0 });
    let mut zeros = Scratch::zeros(device, 8, shared_rows * (bins + size_of::<Progress>() / 8))?;
    kernel.counts = zeros.column_mut().ptr_mut(device);
    kernel.progress = kernel.counts.at(shared_rows * bins).cast();
    for _ in 0..if parts > 1 { K::BITS.div_ceil(bins.ilog2()) } else { 1 } {
        // SAFETY: the parts cover each row, which has room for two results. If they are several, it also has zeroed counts and
        // progress, and each launch narrows its range by as many bits as the bins have.
        unsafe {
            device.launch_sized(
                RadixSelect::<K>::__code(),
                rows * parts,
                threads,
                RadixSelect::<K>::shared_bytes(threads),
                &kernel,
            )
        }?;
        kernel.is_first = false;
    }
    Ok(())
}
