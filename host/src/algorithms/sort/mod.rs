//! Sorts numbers: keys only, with values, or as indices; whole, along an axis, or in segments.
//!
//! This file brings the data into flat rows, and [`Sort::run`] chooses the method:
//!
//! | Rows | Method | File |
//! |---|---|---|
//! | One of a few thousand keys | Enumeration sort: each key counts the keys before it | `few.rs` |
//! | Short enough for one block | Merge sort in shared memory | `rows.rs` |
//! | Longer | Onesweep radix sort (Adinets and Merrill, 2022), with a local sort in place of the low digits | `radix.rs` |
//!
//! Values of 4 or 8 bytes go through the radix sort with their keys. Any others are gathered by an argsort.

mod cpu;
mod few;
mod plan;
mod radix;
mod rows;
mod top_k;

pub(crate) use top_k::top_k;

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::group::segments::{check_offsets, segments_of};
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
        Self { arrays, format, rows }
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

    /// Chooses the method, and queues it. Only the radix sort moves values and writes sorted keys beside
    /// indices.
    fn run(mut self) -> Result<()> {
        let (keys, rows) = (*self.keys(), self.rows);
        let has_values = matches!(self.arrays, Arrays::Pairs { .. });
        let has_indices = matches!(self.arrays, Arrays::Indices { .. });
        if keys.len() == 0 {
            return Ok(());
        }
        let path = if keys.device.is_cpu() {
            by_width!(keys.size, K => cpu::sort::<K>(&mut self))?;
            SortPath::Cpu
        } else if !has_values && few::fit(&keys, rows) {
            by_width!(keys.size, K => few::sort::<K>(&mut self), 4 u32, _ u64)?;
            SortPath::Few
        } else if !has_values && rows::fit(&keys, rows, has_indices) {
            rows::sort(&mut self)?;
            SortPath::Rows
        } else {
            return radix::sort(self);
        };
        record_sort(|| Ok(path))?;
        let Arrays::Indices { keys, indices, sorted: Some(sorted) } = self.arrays else { return Ok(()) };
        Picking::within_rows(indices.as_read(), rows.count, rows.len).gather(keys, sorted)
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
fn index_size(device: &Device, len: usize) -> usize {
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

/// Puts each row of the values and of the keys in the order that indices give.
fn reorder<'a>(keys: FlatColumnMut<'a>, values: Values<'a>, order: FlatColumn<'_>, rows: Rows) -> Result<()> {
    let widest = values.iter().fold(keys.size, |widest, column| widest.max(column.size));
    let mut buffer = Buffer::new(order.device, order.len(), widest, Memory::Device)?;
    let picking = Picking::within_rows(order, rows.count, rows.len);
    for column in values.into_iter().chain([keys]).filter(|column| column.len() > 0) {
        let mut moved = FlatColumnMut::of_buffer_mut(&mut buffer, column.size, Layout::flat(order.len()));
        picking.gather(column.as_read(), moved.as_write())?;
        copy(column.strided(), moved.into_read().strided())?;
    }
    Ok(())
}

/// Sorts each row of keys, and moves any values with them.
fn sort_pairs<'a>(
    keys: FlatColumnMut<'a>,
    format: KeyFormat,
    rows: Rows,
    mut values: Values<'a>,
) -> Result<()> {
    let suits_radix = |values: &Elements<'_>| {
        matches!(values.size, 4 | 8)
            && values.unit() == values.size
            && !keys.device.is_cpu()
            && !rows::fit(&keys, rows, true)
    };
    match &values[..] {
        [] => Sort::new(Arrays::Keys(keys), format, rows).run(),
        [only] if suits_radix(only) => {
            Sort::new(Arrays::Pairs { keys, values: values.remove(0) }, format, rows).run()
        }
        _ => {
            let order = order_of(keys.as_read(), format, rows)?;
            reorder(keys, values, order.column(), rows)
        }
    }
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
    as_flat_rows(keys, values, axis, |keys, rows, values| sort_pairs(keys, format, rows, values))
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

/// Sorts each segment stably: first all the keys, and then by segment. Bad offsets still give a permutation.
pub(crate) fn sort_segments(
    keys: ColumnMut<'_>,
    format: KeyFormat,
    values: Option<OperandsMut<'_>>,
    offsets: Column<'_>,
) -> Result<()> {
    let (device, segments) = (offsets.device, offsets.len() - 1);
    let offsets = ContiguousInput::of(offsets)?;
    as_flat_rows(keys, values, None, |keys, rows, values| {
        let mut order = order_of(keys.as_read(), format, rows)?;
        let mut owners = Scratch::flat(device, index_size(device, segments), rows.len)?;
        segments_of(offsets.column(), order.column(), owners.column_mut())?;
        sort_pairs(owners.column_mut(), KeyFormat::UNSIGNED, rows, Values::from_iter([order.column_mut()]))?;
        reorder(keys, values, order.column(), rows)?;
        check_offsets(offsets.column(), rows.len)
    })
}
