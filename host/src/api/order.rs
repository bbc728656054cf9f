//! What reads the order of data: argsort, top-k, merges and searches.

use super::check::{beside, expect_fit, format, input, shaped};
use super::results::{New, own, produce, uninitialised};
use super::{IndexType, Order, Side};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::{merge, search, sort};
use crate::array::column::{Column, FlatColumnMut};
use crate::array::operands::{Operands, OperandsMut};
use crate::array::source::{Element, Flat, Kind, Owned, Shaped, Sink, Source, column};
use crate::array::{DeviceArray, DeviceVec};
use crate::error::{Result, ensure};
use arrayvec::ArrayVec;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_kernels::ops::internal::Rising;
use warpcraft_kernels::ops::traits::Compare;
use warpcraft_std::number::Number;

pub(super) fn argsort<S: Source<Item: Number> + ?Sized>(
    data: &S,
    axis: Option<usize>,
    order: Order,
) -> Result<DeviceArray<u64>> {
    let (keys, format) = (column(data), format::<S::Item>(order));
    // SAFETY: an argsort writes an index for each key.
    unsafe {
        produce::<(u64,), Shaped>(keys.device, keys.shape(), |out| {
            sort::argsort(keys, format, axis, out.strided())
        })
    }
}

pub(super) fn argsort_into<S, O>(data: &S, axis: Option<usize>, order: Order, out: &mut O) -> Result<()>
where
    S: Source<Item: Number> + ?Sized,
    O: Sink<Item: IndexType>,
{
    let keys = column(data);
    let len = axis.map_or(Ok(keys.len()), |axis| keys.layout.axis_len(axis))?;
    expect_fit::<O::Item>(len.saturating_sub(1))?;
    sort::argsort(keys, format::<S::Item>(order), axis, shaped(out, keys.device, keys.shape())?)
}

/// The chosen numbers, and their indices.
pub(super) type Top<K, T> = (<K as Kind>::Owned<T>, <K as Kind>::Owned<u64>);

/// The shape of `k` from each row, and the length of a row.
fn top_shape(rows: Column<'_>, k: usize) -> Result<(ArrayVec<usize, MAX_RANK>, usize)> {
    let mut shape = ArrayVec::from_iter(rows.shape().iter().copied());
    let len = shape.pop().unwrap_or(1);
    ensure!(k <= len, Shape, "cannot take {k} from rows of {len} elements, in shape {:?}", rows.shape());
    shape.push(k);
    Ok((shape, len))
}

pub(super) fn top<S: Source<Item: Number> + ?Sized>(
    data: &S,
    k: usize,
    order: Order,
) -> Result<Top<S::Kind, S::Item>> {
    let rows = column(data);
    let (shape, _) = top_shape(rows, k)?;
    let mut values = uninitialised::<(S::Item,)>(rows.device, &shape)?;
    let mut indices = uninitialised::<(u64,)>(rows.device, &shape)?;
    sort::top_k(
        rows,
        format::<S::Item>(order),
        k,
        values.operands_mut().strided(),
        indices.operands_mut().strided(),
    )?;
    // SAFETY: the queued top-k writes `k` values and indices for each row.
    Ok(unsafe { (own::<(S::Item,), S::Kind>(values), own::<(u64,), S::Kind>(indices)) })
}

pub(super) fn top_into<S, I>(
    data: &S,
    k: usize,
    order: Order,
    values: &mut impl Sink<Item = S::Item>,
    indices: &mut I,
) -> Result<()>
where
    S: Source<Item: Number> + ?Sized,
    I: Sink<Item: IndexType>,
{
    let rows = column(data);
    let (shape, len) = top_shape(rows, k)?;
    expect_fit::<I::Item>(len.saturating_sub(1))?;
    let values = shaped(values, rows.device, &shape)?;
    let indices = shaped(indices, rows.device, &shape)?;
    // The gather of the values needs the fault mailbox. Allocating it then could fail after the indices are written.
    rows.device.faults()?;
    sort::top_k(rows, format::<S::Item>(order), k, values, indices)
}

pub(super) fn is_sorted<S: Source<Item: Number> + ?Sized>(data: &S, flag: FlatColumnMut<'_>) -> Result<()> {
    merge::is_sorted::<_, (S::Item,)>(Rising, &input(data)?, flag)
}

pub(super) fn is_sorted_by<S: Source + ?Sized, F: Compare<S::Item>>(
    data: &S,
    op: F,
    flag: FlatColumnMut<'_>,
) -> Result<()> {
    merge::is_sorted::<F, S::Columns>(op, &input(data)?, flag)
}

/// The inputs of a merge, and their length together.
fn both<'a, S: Source + ?Sized>(first: &'a S, second: &'a impl Source) -> Result<([Operands<'a>; 2], usize)> {
    let inputs = [input(first)?, input(second)?];
    inputs[0].device().expect_same("the second input", inputs[1].device())?;
    let len = inputs[0].len() + inputs[1].len();
    Ok((inputs, len))
}

pub(super) fn merge<S: Source<Item: Number> + ?Sized>(
    first: &S,
    second: &impl Source<Item = S::Item>,
) -> Result<DeviceVec<S::Item>> {
    let (inputs, len) = both(first, second)?;
    // SAFETY: a merge writes every element of its output.
    unsafe {
        produce::<(S::Item,), Flat>(inputs[0].device(), &[len], |out| {
            merge::merge::<_, (S::Item,)>(Rising, &inputs, out.strided())
        })
    }
}

pub(super) fn merge_into<S: Source<Item: Number> + ?Sized>(
    first: &S,
    second: &impl Source<Item = S::Item>,
    out: &mut impl Sink<Item = S::Item>,
) -> Result<()> {
    let (inputs, len) = both(first, second)?;
    merge::merge::<_, (S::Item,)>(Rising, &inputs, shaped(out, inputs[0].device(), &[len])?)
}

pub(super) fn merge_by<S, F, C>(
    first: &S,
    second: &impl Source<Item = S::Item>,
    op: F,
) -> Result<New<C, Flat>>
where
    S: Source<Item: Element<C>> + ?Sized,
    F: Compare<S::Item>,
    C: Columns<Item = S::Item>,
{
    let (inputs, len) = both(first, second)?;
    // SAFETY: a merge writes every element of its output.
    unsafe {
        produce::<C, Flat>(inputs[0].device(), &[len], |out| merge::merge::<F, C>(op, &inputs, out.strided()))
    }
}

pub(super) fn merge_by_into<S: Source + ?Sized, F: Compare<S::Item>>(
    first: &S,
    second: &impl Source<Item = S::Item>,
    op: F,
    out: &mut impl Sink<Item = S::Item>,
) -> Result<()> {
    let (inputs, len) = both(first, second)?;
    merge::merge::<F, S::Columns>(op, &inputs, shaped(out, inputs[0].device(), &[len])?)
}

fn find_places<S: Source<Item: Number> + ?Sized>(
    sorted: &S,
    needles: &impl Source<Item = S::Item>,
    side: Side,
    places: OperandsMut<'_>,
) -> Result<()> {
    let needles = beside("the array of needles", needles, places.device())?;
    search::search(column(sorted), KeyFormat::of::<S::Item>(), needles, side == Side::Right, places)
}

pub(super) fn search<S, N>(sorted: &S, needles: &N, side: Side) -> Result<Owned<N, u64>>
where
    S: Source<Item: Number> + ?Sized,
    N: Source<Item = S::Item>,
{
    // SAFETY: a search writes a place for each needle.
    unsafe {
        produce::<(u64,), N::Kind>(column(sorted).device, column(needles).shape(), |out| {
            find_places(sorted, needles, side, out.strided())
        })
    }
}

pub(super) fn search_into<S, O>(
    sorted: &S,
    needles: &impl Source<Item = S::Item>,
    side: Side,
    out: &mut O,
) -> Result<()>
where
    S: Source<Item: Number> + ?Sized,
    O: Sink<Item: IndexType>,
{
    expect_fit::<O::Item>(column(sorted).len())?;
    let places = shaped(out, column(sorted).device, column(needles).shape())?;
    find_places(sorted, needles, side, places)
}
