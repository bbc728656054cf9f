//! Reductions of groups: of runs of equal keys, and of the bins of a histogram.
//!
//! The first is a segmented scan with head flags (Blelloch, 1990) that writes only each run's total. As in CUB, it finds the
//! heads in the same pass.

pub(crate) mod histogram;
mod histogram_cpu;
pub(crate) mod segments;

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::scan::Scan;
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
    output: KeyedOutput<'_>,
) -> Result<()> {
    Scan::<R, I, O>::new(keys.device, op, Emit::Totals, None)?.reduce_by_key(input, keys, format, output)
}

/// Counts the keys in each run of equal ones. The totals are one column of indices.
pub(crate) fn run_lengths(
    keys: Column<'_>,
    format: KeyFormat,
    KeyedOutput { unique, totals, count }: KeyedOutput<'_>,
) -> Result<()> {
    super::select::unique(keys, format, unique, Some(totals.into_column()), count)
}
