//! Reduces runs of equal keys, and segments. Each marks where its runs start, and has a scan keep their totals.

use super::indexed::check_offsets;
use super::numbers::Numbers;
use super::reduce::reduce_or_identity;
use super::scan::Scan;
use super::select::{self, Marks, Where};
use super::staged::{Fresh, Staged};
use crate::error::Result;
use crate::layout::Layout;
use crate::operands::{Column, Operands};
use warpcraft_kernels::columns::Columns;
use warpcraft_kernels::scan::{Emit, Heads, Runs};
use warpcraft_kernels::traits::Reduce;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;

/// Counts the runs of equal keys, and writes each one's first key and its total. An op that reads no column has no input.
///
/// # Safety
/// The input holds `I` and has the keys' length. `unique` holds their type, `totals` what a scan may write, and
/// `count` one `u64`. The outputs are flat, writable and apart, and the first two have one length.
pub(crate) unsafe fn by_key<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    keys: Numbers<'_>,
    input: Option<&Operands<'_>>,
    (unique, totals, count): (&Column<'_>, &Operands<'_>, &Column<'_>),
) -> Result<()> {
    let (len, input) = (keys.column.len(), input.map(Staged::to_read).transpose()?);
    // SAFETY: the caller's contract.
    unsafe {
        let scan = Scan::<R, I>::new(count.device, op, Emit::Totals, None)?;
        let claimed = Scan::<R, I>::claim::<O>(count.device, len)?;
        let marks = Marks::of(keys, Some(unique), Some(count))?;
        let runs = Runs { room: totals.len(), places: Global::NULL, placed: Global::NULL };
        scan.runs::<O>(input.as_ref().map(Staged::flat).as_ref(), claimed, marks.heads(), runs, totals)
    }
}

/// Writes the total of each segment.
///
/// # Safety
/// The input holds `I`, and the offsets an index type. The output holds `O`, is flat and writable, and has an element
/// for each offset but one.
pub(crate) unsafe fn segments<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    input: &Operands<'_>,
    offsets: Column<'_>,
    output: &Operands<'_>,
) -> Result<()> {
    let (device, len, segments) = (input.device(), input.len(), output.len());
    let (input, offsets) = (Staged::to_read(input)?, Staged::to_read(offsets)?);
    let (bits, filled) = (Fresh::zeros(device, 4, len.div_ceil(32))?, Fresh::new(device, &[1], &[segments])?);
    let (places, placed) = (Fresh::new(device, &[8], &[segments])?, Fresh::new(device, &[8], &[1])?);
    // SAFETY: the caller's contract. The runs are the segments that have elements, whose numbers are their places.
    unsafe {
        let scan = Scan::<R, I>::new(device, op, Emit::Totals, None)?;
        let claimed = Scan::<R, I>::claim::<O>(device, len)?;
        check_offsets(&offsets.column(), len, Some([bits.column(), filled.column()]))?;
        select::nonzero(
            Numbers::unsigned(filled.column()),
            Where::Indices(&places.column()),
            &placed.column(),
        )?;
        // The others keep the result of no elements.
        let nothing = input.flat().relaid(|_| Layout::contiguous(&[segments, 0]))?;
        reduce_or_identity::<R, I, O>(op, &nothing, std::array::from_fn(|axis| axis == 1), output)?;
        let heads = Heads { row: Divisor::ONE, bits: bits.column().global(false), ranks: Global::NULL };
        let runs = Runs {
            room: segments,
            places: places.column().global(false),
            placed: placed.column().global(false),
        };
        scan.runs::<O>(Some(&input.flat()), claimed, heads, runs, output)
    }
}
