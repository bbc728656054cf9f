//! Sorts numbers: keys only, with values, or as indices; whole, along an axis, or in segments.
//!
//! This file brings the data into flat rows, and [`Sort::run`] chooses the method:
//!
//! | Keys | Method | File |
//! |---|---|---|
//! | One row of a few thousand | Enumeration sort: each key counts the keys before it | `few.rs` |
//! | One long row of 1 or 2 bytes, with no values | Counting sort | `counting.rs` |
//! | In segments, in rows that fit a block, or of 8 bytes in several rows | Merge sort in shared memory, after a sample sort's partitions | `segmented/` |
//! | Any others | Onesweep radix sort (Adinets and Merrill, 2022), with a local sort in place of the low digits | `radix.rs` |
//!
//! The radix sort hands a long row of skewed 8-byte keys to the sample sort. One column of values of 4 or 8 bytes moves with its keys. Any others are gathered afterwards.

mod counting;
mod cpu;
mod few;
mod plan;
mod radix;
mod segmented;
mod top_k;

pub(crate) use top_k::top_k;

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::group::segments::check_offsets;
use crate::algorithms::map::generate;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::algorithms::permute::copy;
use crate::algorithms::permute::indexed::Picking;
use crate::array::column::{Column, ColumnMut, Contiguous, Elements, FlatColumn, FlatColumnMut, Writable};
use crate::array::layout::Layout;
use crate::array::operands::{ColumnList, Operands, OperandsMut};
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::backend::Memory;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::device::hooks::{SortPath, record_sort};
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::generators::Arange;
use warpcraft_std::global::Global;

/// Flat data as `count` rows of `len` elements, each of which is sorted by itself.
#[derive(Clone, Copy, Debug)]
struct Rows {
    count: usize,
    len: usize,
}

/// The columns of values that move with keys. There may be none.
type Values<'a> = ColumnList<'a, Writable, Contiguous>;

/// What a sort reads and writes.
enum Arrays<'a> {
    /// Keys only, sorted in place.
    Keys(FlatColumnMut<'a>),
    /// Keys and aligned values of 4 or 8 bytes, sorted in place.
    Pairs { keys: FlatColumnMut<'a>, values: FlatColumnMut<'a> },
    /// The keys stay. `indices` gets the index in its row of each sorted key, and any `sorted` gets the key.
    Indices { keys: FlatColumn<'a>, indices: FlatColumnMut<'a>, sorted: Option<FlatColumnMut<'a>> },
}

/// One sort of flat rows. Every array has an element for each key, and the keys are exactly the rows.
struct Sort<'a> {
    arrays: Arrays<'a>,
    format: KeyFormat,
    rows: Rows,
    /// Any offsets that divide the one row into segments. There is at least one, and they have not been checked.
    offsets: Option<FlatColumn<'a>>,
}

impl<'a> Sort<'a> {
    fn new(arrays: Arrays<'a>, format: KeyFormat, rows: Rows) -> Self {
        let fits = |column: &Elements<'_>| column.len() == rows.count * rows.len;
        assert!(match &arrays {
            Arrays::Keys(keys) => fits(keys),
            Arrays::Pairs { keys, values } => fits(keys) && fits(values),
            Arrays::Indices { keys, indices, sorted } =>
                fits(keys) && fits(indices) && sorted.as_deref().is_none_or(fits),
        });
        Self { arrays, format, rows, offsets: None }
    }

    fn keys(&self) -> &Elements<'a> {
        match &self.arrays {
            Arrays::Keys(keys) | Arrays::Pairs { keys, .. } => keys,
            Arrays::Indices { keys, .. } => keys,
        }
    }

    /// The keys, which are writable unless there are indices; and any indices.
    fn pointers<K: Copy>(&mut self) -> (Global<K>, Option<Indices>) {
        let device = self.keys().device;
        match &mut self.arrays {
            Arrays::Keys(keys) | Arrays::Pairs { keys, .. } => (keys.ptr_mut(device), None),
            Arrays::Indices { keys, indices, .. } => (keys.ptr(device), Some(indices.indices_mut(device))),
        }
    }

    /// Chooses the method, and queues it.
    fn run(mut self) -> Result<()> {
        let (keys, rows, tuning) = (*self.keys(), self.rows, self.keys().device.limits().tuning);
        let has_values = !matches!(self.arrays, Arrays::Keys(_));
        let is_one_row = rows.count == 1 && self.offsets.is_none();
        if keys.len() == 0 {
            return self.offsets.map_or(Ok(()), |offsets| check_offsets(offsets, 0));
        }
        if keys.device.is_cpu() {
            by_width!(keys.size, K => cpu::sort::<K>(&mut self))?;
            return record_sort(|| Ok(SortPath::Cpu));
        }
        if is_one_row && few::fit(&keys) {
            by_width!(keys.size, K => few::sort::<K>(&mut self))?;
            record_sort(|| Ok(SortPath::Few))?;
            let Arrays::Indices { keys, indices, sorted: Some(sorted) } = self.arrays else { return Ok(()) };
            return Picking::within_rows(indices.as_read(), rows.count, rows.len).gather(keys, sorted);
        }
        let is_counted = is_one_row && keys.size < 4 && rows.len >= tuning.counting_from[keys.size - 1];
        // A radix sort of 8-byte keys takes eight passes, unless it has one row that is long enough for a local sort.
        let takes_sample_sort = match has_values {
            true => keys.size == 8 && (!is_one_row || rows.len < tuning.sample_sort_below),
            false => !is_one_row && segmented::suits_keys_alone(&keys),
        };
        match self.arrays {
            Arrays::Keys(keys) if is_counted => {
                by_width!(keys.size, K => counting::sort::<K>(keys, self.format), 1 u8, _ u16)?;
                record_sort(|| Ok(SortPath::Counting))
            }
            _ if self.offsets.is_some()
                || segmented::are_short(&keys, rows, has_values)
                || takes_sample_sort =>
            {
                segmented::sort(&mut self)
            }
            _ => radix::sort(self),
        }
    }
}

/// Columns with the axis to sort along last, and their rows. With no axis everything is one row.
fn in_rows<Access>(
    columns: Operands<'_, Access>,
    axis: Option<usize>,
) -> Result<(Operands<'_, Access>, Rows)> {
    let all = columns.len();
    let Some(axis) = axis else { return Ok((columns, Rows { count: 1, len: all })) };
    let len = columns.columns()[0].layout.axis_len(axis)?;
    Ok((columns.try_map(|column| column.with_last(axis))?, Rows { count: all / len.max(1), len }))
}

/// The bytes of an index into `len` elements.
pub(crate) fn index_size(device: &Device, len: usize) -> usize {
    if len <= 4 * device.limits().launch_len { 4 } else { 8 }
}

/// Writes the indices that would sort each row.
fn argsort_rows(
    keys: FlatColumn<'_>,
    format: KeyFormat,
    rows: Rows,
    indices: FlatColumnMut<'_>,
) -> Result<()> {
    Sort::new(Arrays::Indices { keys, indices, sorted: None }, format, rows).run()
}

/// The indices that would sort each row.
fn order_of(keys: FlatColumn<'_>, format: KeyFormat, rows: Rows) -> Result<Scratch> {
    let mut order = Scratch::flat(keys.device, index_size(keys.device, rows.len), keys.len())?;
    argsort_rows(keys, format, rows, order.column_mut())?;
    Ok(order)
}

/// Sorts each row of keys, or each segment of the one row, and moves any values with them.
fn sort_pairs<'a>(
    mut keys: FlatColumnMut<'a>,
    format: KeyFormat,
    rows: Rows,
    offsets: Option<FlatColumn<'_>>,
    mut values: Values<'a>,
) -> Result<()> {
    let run = |arrays: Arrays<'_>| Sort { offsets, ..Sort::new(arrays, format, rows) }.run();
    match &values[..] {
        [] => return run(Arrays::Keys(keys)),
        [only] if matches!(only.size, 4 | 8) && only.unit() == only.size => {
            return run(Arrays::Pairs { keys, values: values.remove(0) });
        }
        _ => {}
    }
    let (device, len) = (keys.device, keys.len());
    let widest = values.iter().fold(keys.size, |widest, column| widest.max(column.size));
    let claim = || Buffer::new(device, len, widest, Memory::Device);
    if offsets.is_none() {
        let order = order_of(keys.as_read(), format, rows)?;
        return reorder(values.into_iter().chain([keys]), order.column(), rows, claim()?);
    }
    // Segments have no argsort, so the keys move with their indices. Nothing may be allocated after that.
    let (buffer, mut order) = (claim()?, Scratch::flat(device, index_size(device, len), len)?);
    by_width!(order.column().size, I => generate::<_, (I,), 1>(Arange::<I>::default(), order.operands_mut().strided()), 4 u32, _ u64)?;
    run(Arrays::Pairs { keys: keys.as_write(), values: order.column_mut() })?;
    reorder(values, order.column(), rows, buffer)
}

/// Puts each row of some columns in the order that indices give, by way of a buffer that holds any of them.
fn reorder<'a>(
    columns: impl IntoIterator<Item = FlatColumnMut<'a>>,
    order: FlatColumn<'_>,
    rows: Rows,
    mut buffer: Buffer,
) -> Result<()> {
    let picking = Picking::within_rows(order, rows.count, rows.len);
    for column in columns.into_iter().filter(|column| column.len() > 0) {
        let mut moved = FlatColumnMut::of_buffer_mut(&mut buffer, column.size, Layout::flat(order.len()));
        picking.gather(column.as_read(), moved.as_write())?;
        copy(column.strided(), moved.into_read().strided())?;
    }
    Ok(())
}

/// Has `work` change keys and any values as flat rows along an axis.
fn as_flat_rows(
    keys: ColumnMut<'_>,
    values: Option<OperandsMut<'_>>,
    axis: Option<usize>,
    work: impl for<'a> FnOnce(FlatColumnMut<'a>, Rows, Values<'a>) -> Result<()>,
) -> Result<()> {
    let (keys, rows) = in_rows(keys.into(), axis)?;
    let values = values.map(|values| ContiguousOutput::to_update(in_rows(values, axis)?.0)).transpose()?;
    ContiguousOutput::to_update(keys)?.write(|keys| match values {
        Some(values) => {
            values.write(|values| work(keys.into_column(), rows, values.into_columns().into_iter().collect()))
        }
        None => work(keys.into_column(), rows, Values::new()),
    })
}

/// Sorts along an axis, or with none into row-major order. With values, which have the keys' shape, it is
/// stable.
pub(crate) fn sort(
    keys: ColumnMut<'_>,
    format: KeyFormat,
    values: Option<OperandsMut<'_>>,
    axis: Option<usize>,
) -> Result<()> {
    as_flat_rows(keys, values, axis, |keys, rows, values| sort_pairs(keys, format, rows, None, values))
}

/// Writes the indices that would sort stably, along an axis or in row-major order. They have the keys' shape.
pub(crate) fn argsort(
    keys: Column<'_>,
    format: KeyFormat,
    axis: Option<usize>,
    indices: OperandsMut<'_>,
) -> Result<()> {
    let (keys, rows) = in_rows(keys.into(), axis)?;
    let keys = ContiguousInput::of(keys)?;
    ContiguousOutput::to_write(in_rows(indices, axis)?.0)?
        .write(|indices| argsort_rows(keys.column(), format, rows, indices.into_column()))
}

/// Sorts each segment stably. If an offset is bad, nothing moves.
pub(crate) fn sort_segments(
    keys: ColumnMut<'_>,
    format: KeyFormat,
    values: Option<OperandsMut<'_>>,
    offsets: Column<'_>,
) -> Result<()> {
    let offsets = ContiguousInput::of(offsets)?;
    as_flat_rows(keys, values, None, |keys, rows, values| {
        sort_pairs(keys, format, rows, Some(offsets.column()), values)
    })
}
