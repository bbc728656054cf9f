//! Sorts numbers: bare, with values, or as indices; whole, along an axis, or in segments.

mod cpu;
mod few;
mod plan;
mod radix;
mod rows;
mod top;

pub(crate) use top::top;

use super::copy::copy;
use super::each::each;
use super::indexed::{Picking, check_offsets};
use super::numbers::{Numbers, by_width};
use super::staged::{Fresh, Staged};
use crate::device::Device;
use crate::error::Result;
use crate::layout::Layout;
use crate::operands::{Column, Operands};
use warpcraft_kernels::indexed::SegmentOf;

/// Flat data as rows that are sorted apart.
#[derive(Clone, Copy, Debug)]
struct Rows {
    count: usize,
    len: usize,
}

/// What a sort moves besides its keys.
#[derive(Clone, Copy)]
enum Cargo<'a> {
    Nothing,
    /// One aligned column of 4 or 8 bytes.
    Values(Column<'a>),
    /// The keys stay, and this column gets the index in its row of each sorted key. Any second gets the key.
    Indices(Column<'a>, Option<Column<'a>>),
}

/// Columns with the axis to sort along last, and their rows. With no axis everything is one row.
fn in_rows<'a>(columns: &Operands<'a>, axis: Option<usize>) -> Result<(Operands<'a>, Rows)> {
    let Some(axis) = axis else { return Ok((columns.clone(), Rows { count: 1, len: columns.len() })) };
    let len = columns.0[0].layout.axis_len(axis)?;
    Ok((columns.relaid(|layout| layout.with_last(axis))?, Rows { count: columns.len() / len.max(1), len }))
}

/// The bytes of an index into `len` elements.
fn index_size(device: &Device, len: usize) -> usize {
    if len <= 4 * device.limits().launch_len { 4 } else { 8 }
}

/// Sorts flat keys. The CPU and short rows take no values.
unsafe fn sort_rows(keys: Numbers<'_>, rows: Rows, cargo: Cargo<'_>) -> Result<()> {
    let (device, indices) =
        (keys.column.device, if let Cargo::Indices(indices, _) = cargo { Some(indices) } else { None });
    if keys.column.len() == 0 {
        return Ok(());
    }
    // SAFETY: the caller's contract.
    unsafe {
        by_width!(keys.column.size, K => if device.is_cpu() {
            cpu::sort::<K>(keys, rows, indices)?;
        } else if !matches!(cargo, Cargo::Values(_)) && few::fit::<K>(&keys.column, rows) {
            few::sort::<K>(keys, indices)?;
        } else if !matches!(cargo, Cargo::Values(_)) && rows::fit(&keys.column, rows, indices.is_some()) {
            rows::sort::<K>(keys, rows, indices)?;
        } else {
            return radix::sort::<K>(keys, rows, cargo);
        });
        let Cargo::Indices(indices, Some(sorted)) = cargo else { return Ok(()) };
        Picking::within_rows(indices, rows.count, rows.len).gather(&keys.column, &sorted)
    }
}

/// The indices that would sort flat keys.
fn order_of(keys: Numbers<'_>, rows: Rows) -> Result<Fresh> {
    let device = keys.column.device;
    let order = Fresh::new(device, &[index_size(device, rows.len)], &[keys.column.len()])?;
    // SAFETY: the indices are new, and wide enough.
    unsafe { sort_rows(keys, rows, Cargo::Indices(order.column(), None)) }?;
    Ok(order)
}

/// Puts each row of some flat, writable columns in the order that indices give.
unsafe fn reorder<'a>(
    columns: impl Iterator<Item = &'a Column<'a>> + Clone,
    order: Column<'_>,
    rows: Rows,
) -> Result<()> {
    let widest = columns.clone().map(|column| column.size).max().unwrap_or(0);
    let (scratch, picking) = (
        Fresh::new(order.device, &[widest], &[order.len()])?,
        Picking::within_rows(order, rows.count, rows.len),
    );
    for column in columns.filter(|column| column.len() > 0) {
        let moved = Column { size: column.size, ..scratch.column() };
        // SAFETY: the caller's contract, and the scratch has room for any of the columns.
        unsafe { picking.gather(column, &moved).and_then(|()| copy(column, &moved)) }?;
    }
    Ok(())
}

/// Sorts flat keys, and moves any flat values with them.
unsafe fn sort_pairs(keys: Numbers<'_>, rows: Rows, values: &[Column<'_>]) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match values {
            [] => sort_rows(keys, rows, Cargo::Nothing),
            &[value]
                if matches!(value.size, 4 | 8)
                    && value.unit() == value.size
                    && !value.device.is_cpu()
                    && !rows::fit(&keys.column, rows, true) =>
            {
                sort_rows(keys, rows, Cargo::Values(value))
            }
            _ => reorder(values.iter().chain([&keys.column]), order_of(keys, rows)?.column(), rows),
        }
    }
}

/// Has `work` change keys and any values as flat columns, with an axis last.
unsafe fn staged(
    keys: Numbers<'_>,
    values: Option<&Operands<'_>>,
    axis: Option<usize>,
    work: impl FnOnce(Numbers<'_>, Rows, &[Column<'_>]) -> Result<()>,
) -> Result<()> {
    let (columns, rows) = in_rows(&keys.column.into(), axis)?;
    // SAFETY: the caller's contract.
    unsafe {
        let values = values.map(|values| Staged::to_update(in_rows(values, axis)?.0)).transpose()?;
        Staged::to_update(columns)?.write(|flat| match values {
            Some(values) => values.write(|values| work(keys.like(flat.0[0]), rows, &values.0)),
            None => work(keys.like(flat.0[0]), rows, &[]),
        })
    }
}

/// Sorts along an axis, or with none into row-major order. With values it is stable.
///
/// # Safety
/// The keys and any values are writable, lie apart, and have one shape and device.
pub(crate) unsafe fn sort(
    keys: Numbers<'_>,
    values: Option<&Operands<'_>>,
    axis: Option<usize>,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe { staged(keys, values, axis, |keys, rows, values| sort_pairs(keys, rows, values)) }
}

/// Writes the indices that would sort stably, along an axis or in row-major order.
///
/// # Safety
/// The indices are writable, are wide enough, and have the keys' shape and device.
pub(crate) unsafe fn argsort(keys: Numbers<'_>, axis: Option<usize>, indices: &Operands<'_>) -> Result<()> {
    let (columns, rows) = in_rows(&keys.column.into(), axis)?;
    let staged = Staged::to_read(columns)?;
    // SAFETY: the caller's contract.
    unsafe {
        let indices = Staged::to_write(in_rows(indices, axis)?.0)?;
        indices
            .write(|indices| sort_rows(keys.like(staged.column()), rows, Cargo::Indices(indices.0[0], None)))
    }
}

/// Sorts each segment stably: all the keys, and then by segment. Bad offsets still give a permutation.
///
/// # Safety
/// As for [`sort`]. The offsets are of an index type, on the same device, and not empty.
pub(crate) unsafe fn sort_segments(
    keys: Numbers<'_>,
    values: Option<&Operands<'_>>,
    offsets: Column<'_>,
) -> Result<()> {
    let (device, segments, offsets) = (offsets.device, offsets.len() - 1, Staged::to_read(offsets)?);
    // SAFETY: the caller's contract, and each scratch column has an element for each key.
    unsafe {
        staged(keys, values, None, |keys, rows, values| {
            let (order, owners) =
                (order_of(keys, rows)?, Fresh::new(device, &[index_size(device, segments)], &[rows.len])?);
            let (offsets, order, owners) = (offsets.column(), order.column(), owners.column());
            let job = SegmentOf {
                offsets: offsets.indices(false),
                indices: order.indices(false),
                found: owners.indices(true),
                segments: segments.max(1),
            };
            each(device, rows.len, job)?;
            sort_pairs(Numbers::unsigned(owners), rows, &[order])?;
            reorder(values.iter().chain([&keys.column]), order, rows)?;
            check_offsets(&offsets, rows.len, None)
        })
    }
}

impl Rows {
    /// Some of each row of a flat column, as a matrix.
    fn part<'a>(self, column: Column<'a>, range: std::ops::Range<usize>) -> Result<Column<'a>> {
        Ok(column.part(Layout::contiguous(&[self.count, self.len])?.sliced(1, range, 1)?))
    }
}
