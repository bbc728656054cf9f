//! Reductions of groups: of runs of equal keys, and of the bins of a histogram.
//!
//! The first is a segmented scan with head flags (Blelloch, 1990) that writes only each run's total. CUB's
//! reduce-by-key finds the heads in the same pass. Here an earlier launch writes them as bits, so that one scan
//! kernel for each op serves every type of key.

pub(crate) mod histogram;
mod histogram_cpu;
pub(crate) mod segments;

use crate::algorithms::common::cpu::{TASK, for_ranges};
use warpcraft_kernels::group::run_lengths::RunLengths;
use warpcraft_std::kernel::Compiled;
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::algorithms::scan::Scan;
use crate::algorithms::select::RunHeads;
use crate::array::column::{Column, FlatColumnMut};
use crate::array::operands::{FlatOperandsMut, Operands};
use crate::error::Result;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::Emit;

/// Where a reduction by key writes. Results past the end of an output are dropped, and reported.
pub(crate) struct KeyedOutput<'a> {
    /// The first key of each run.
    pub(crate) unique: FlatColumnMut<'a>,
    /// The total of each run.
    pub(crate) totals: FlatOperandsMut<'a>,
    /// One `u64` for the number of runs.
    pub(crate) count: FlatColumnMut<'a>,
}

/// Reduces the input over each run of equal keys.
pub(crate) fn by_key<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    keys: Column<'_>,
    format: KeyFormat,
    input: &Operands<'_>,
    KeyedOutput { unique, totals, count }: KeyedOutput<'_>,
) -> Result<()> {
    let input = ContiguousInput::of(input)?;
    let scan = Scan::<R, I, O>::new(keys.device, op, Emit::Totals, None)?;
    // Everything is allocated before the first output is written.
    let tiles = scan.tiles(keys.len())?;
    let heads = RunHeads::find(keys, format, Some(unique), Some(count))?;
    // SAFETY: the heads were found for as many keys as the scan has elements, and it writes totals.
    unsafe { scan.launch(&input.operands(), tiles, heads.pointers(), totals) }
}

/// Counts the keys in each run of equal ones. The totals are one column of indices.
pub(crate) fn run_lengths(keys: Column<'_>, format: KeyFormat, KeyedOutput { unique, totals, count }: KeyedOutput<'_>) -> Result<()> {
    let (device, len, room) = (keys.device, keys.len(), totals.len());
    let found = RunHeads::find(keys, format, Some(unique), Some(count))?;
    let (heads, lengths) = (found.pointers(), totals.into_column().indices_mut(device));
    let kernel = RunLengths { heads, lengths, room, len };
    if !device.is_cpu() {
        // SAFETY: the heads were found for `len` keys, and `room` is the output's length.
        return unsafe { device.launch_blocks(RunLengths::__code(), len.div_ceil(RunLengths::TILE), RunLengths::SHARED_BYTES, &kernel) };
    }
    // SAFETY: the same holds in host memory. A task starts at a multiple of `RANKED`, and each head is in one task.
    for_ranges(len, TASK, &|task| unsafe {
        let mut number = heads.count_before(task.start);
        let mut previous = heads.last_before(task.start, number);
        for first in task.clone().step_by(32) {
            let mut flags = heads.from(first, 32).0;
            while flags != 0 {
                let head = first + flags.trailing_zeros() as usize;
                kernel.end_run(number, head - previous);
                (flags, number, previous) = (flags & (flags - 1), number + 1, head);
            }
        }
        if task.end == len {
            kernel.end_run(number, len - previous);
        }
    })
}
