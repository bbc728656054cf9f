//! Maps on the CPU.

use crate::algorithms::cpu::{TASK, for_ranges};
use crate::algorithms::dims::{self, InOut, Runs, stepped};
use crate::error::Result;
use warpcraft_kernels::columns::{Columns, MAX_COLUMNS, split};
use warpcraft_kernels::map::{Mapping, Step};

/// Reading this many elements before writing any lets the loop vectorise even when it works in place.
const BATCH: usize = 8;

/// # Safety
/// Every column has `len` contiguous elements.
pub(super) unsafe fn flat<S: Step<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    mapping: &Mapping<S, I, O>,
    len: usize,
) -> Result<()> {
    for_ranges(len, TASK, &|range| {
        // A copy that the stores cannot alias stays in registers.
        let Mapping { step, input, output, .. } = *mapping;
        let at = |index: usize| [index as isize; MAX_COLUMNS];
        let batched = range.end - range.len() % BATCH;
        // SAFETY: the indices are in bounds and belong to this task.
        unsafe {
            for first in (range.start..batched).step_by(BATCH) {
                let items: [I::Item; BATCH] = std::array::from_fn(|k| I::read_host(&input, at(first + k)));
                (0..BATCH).for_each(|k| O::write_host(&output, at(first + k), step.at(first + k, items[k])));
            }
            (batched..range.end).for_each(|index| {
                O::write_host(&output, at(index), step.at(index, I::read_host(&input, at(index))))
            });
        }
    })
}

/// # Safety
/// `dims` describes the columns.
pub(super) unsafe fn strided<S: Step<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    mapping: &Mapping<S, I, O>,
    dims: &[InOut],
) -> Result<()> {
    let runs = Runs::new(dims);
    for_ranges(dims::volume(dims), TASK, &|range| {
        let (Mapping { step, input, output, .. }, strides) = (*mapping, runs.inner.strides);
        runs.for_each(range, |run, first| {
            for (from, to) in (0..run.len()).map(|k| split(stepped(first, strides, k))) {
                // SAFETY: the offsets are in bounds, and the output's belong to this task.
                unsafe { O::write_host(&output, to, step.at(0, I::read_host(&input, from))) };
            }
        });
    })
}
