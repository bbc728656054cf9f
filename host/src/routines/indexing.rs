//! Single elements, and indices along any axis.

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::map::fill::fill;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::algorithms::permute::indexed::Picking;
use crate::algorithms::permute::transfer::download_vec;
use crate::algorithms::search::search_rows;
use crate::api::check::beside;
use crate::api::results::{own, produce};
use crate::api::{Data, DataMut, IndexType, Side};
use crate::array::DeviceArray;
use crate::array::column::{Column, ColumnMut, Elements, FlatColumn};
use crate::array::layout::Axis;
use crate::array::scratch::Scratch;
use crate::array::source::{Shaped, column, column_mut};
use crate::error::{Result, ensure};
use bytemuck::Pod;
use warpcraft_kernels::permute::IndexFor;
use warpcraft_std::number::Number;

fn element<'a, Access>(array: Column<'a, Access>, index: &[usize]) -> Result<Column<'a, Access>> {
    let shape = array.shape();
    let is_inside = index.len() == shape.len() && index.iter().zip(shape).all(|(index, len)| index < len);
    ensure!(is_inside, Shape, "shape {shape:?} has no element at index {index:?}");
    index.iter().try_fold(array, |array, &index| array.indexed(0, index))
}

/// Waits for one element. The index has a number for each axis.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let m = DeviceArray::from_slice(&Device::best()?, [2, 3], &[9i32, 1, 5, 2, 4, 3])?;
/// assert_eq!(get(&m, [1, 0])?, 2);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn get<T: Pod>(x: impl Data<T>, index: impl AsRef<[usize]>) -> Result<T> {
    Ok(download_vec(element(column(&x), index.as_ref())?)?[0])
}

/// Writes one element, as [`fill`](DataMut::fill) would.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let mut m = DeviceArray::<i32>::zeros(&Device::best()?, [2, 2])?;
/// set(&mut m, [1, 0], 7)?;
/// assert_eq!(m.to_vec()?, [0, 0, 7, 0]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn set<T: Pod>(mut x: impl DataMut<T>, index: impl AsRef<[usize]>, value: T) -> Result<()> {
    fill(element(column_mut(&mut x), index.as_ref())?, bytemuck::bytes_of(&value))
}

/// How indices pick along an axis of an array that is not empty before that axis.
fn picking<'a>(
    array: &Elements<'_>,
    axis: usize,
    indices: FlatColumn<'a>,
    signed: bool,
    index_for: IndexFor,
) -> Picking<'a> {
    let (outer, inner) = (&array.shape()[..axis], &array.shape()[axis + 1..]);
    let shape = [array.shape()[axis], inner.iter().product()];
    Picking { indices, signed, tables: outer.iter().product(), shape, clears: true, index_for }
}

/// [`gather`](Data::gather) along any axis, which is NumPy's `take`. The axes of the indices take that one's place.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let m = DeviceArray::from_slice(&device, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(gather_axis(&m, Axis(1), DeviceVec::from_slice(&device, &[2, 0])?)?.to_vec()?, [3, 1, 6, 4]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn gather_axis<T: Pod, I: IndexType>(
    x: impl Data<T>,
    axis: Axis,
    indices: impl Data<I>,
) -> Result<DeviceArray<T>> {
    let result = gather_along(
        column(&x),
        axis.0,
        beside("the array of indices", &indices, x.device())?,
        I::LOWEST < I::ZERO,
    )?;
    // SAFETY: a gather writes a row for each index, of zeros if the index is bad.
    Ok(unsafe { own::<(T,), Shaped>(result) })
}

pub(super) fn gather_along(x: Column<'_>, axis: usize, indices: Column<'_>, signed: bool) -> Result<Scratch> {
    x.layout.axis_len(axis)?;
    let shape = [&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat();
    let mut result = Scratch::new(x.device, &[x.size], &shape)?;
    if result.column().len() > 0 {
        let (flat, indices) = (ContiguousInput::of(x)?, ContiguousInput::of(indices)?);
        picking(&x, axis, indices.column(), signed, IndexFor::RowOfAll)
            .gather(flat.column(), result.column_mut())?;
    }
    Ok(result)
}

/// The indices with the array's length along every other axis.
fn along<'a>(x: &Elements<'_>, axis: usize, indices: Column<'a>) -> Result<Column<'a>> {
    x.layout.axis_len(axis)?;
    let mut shape = x.shape().to_vec();
    shape[axis] = *indices.shape().get(axis).unwrap_or(&0);
    let fits = indices.layout.rank() == shape.len() && indices.layout.broadcast(&shape).is_ok();
    ensure!(
        fits,
        Shape,
        "indices of shape {:?} do not fit shape {:?} along axis {axis}: every other axis must be as long, or 1",
        indices.shape(),
        x.shape()
    );
    indices.broadcast(&shape)
}

/// For each index, the element at that place along the axis, and at the index's own place along the others. It undoes an
/// [`argsort_axis`](Data::argsort_axis). An index that is out of range is as in [`gather`](Data::gather).
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let m = DeviceArray::from_slice(&Device::best()?, [2, 3], &[1, 9, 3, 8, 5, 6])?;
/// let best = m.reduce_axis(Axis(1).keep_dims(), ops::ArgMax)?;
/// assert_eq!(take_along_axis(&m, Axis(1), &best)?.to_vec()?, [9, 8]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn take_along_axis<T: Number, I: IndexType>(
    x: impl Data<T>,
    axis: Axis,
    indices: impl Data<I>,
) -> Result<DeviceArray<T>> {
    let result = take_along(
        column(&x),
        axis.0,
        beside("the array of indices", &indices, x.device())?,
        I::LOWEST < I::ZERO,
    )?;
    // SAFETY: a gather writes an element for each index, which is zero if the index is bad.
    Ok(unsafe { own::<(T,), Shaped>(result) })
}

pub(super) fn take_along(x: Column<'_>, axis: usize, indices: Column<'_>, signed: bool) -> Result<Scratch> {
    let indices = along(&x, axis, indices)?;
    let mut result = Scratch::new(x.device, &[x.size], indices.shape())?;
    if indices.len() > 0 {
        let (flat, indices) = (ContiguousInput::of(x)?, ContiguousInput::of(indices)?);
        picking(&x, axis, indices.column(), signed, IndexFor::Unit)
            .gather(flat.column(), result.column_mut())?;
    }
    Ok(result)
}

/// Writes the elements that [`take_along_axis`] would read. The values broadcast to the indices' shape.
/// Bad and repeated indices are as in [`scatter`](DataMut::scatter).
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let mut m = DeviceArray::from_slice(&Device::best()?, [2, 3], &[1, 9, 3, 8, 5, 6])?;
/// let best = m.reduce_axis(Axis(1).keep_dims(), ops::ArgMax)?;
/// let zero = DeviceVec::zeros(m.device(), 1)?;
/// put_along_axis(&mut m, Axis(1), &best, &zero)?;
/// assert_eq!(m.to_vec()?, [1, 0, 3, 0, 5, 6]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn put_along_axis<T: Number, I: IndexType>(
    mut x: impl DataMut<T>,
    axis: Axis,
    indices: impl Data<I>,
    values: impl Data<T>,
) -> Result<()> {
    let x = column_mut(&mut x);
    let (indices, values) = (
        beside("the array of indices", &indices, x.device)?,
        beside("the array of values", &values, x.device)?,
    );
    put_along(x, axis.0, indices, I::LOWEST < I::ZERO, values)
}

fn put_along(
    x: ColumnMut<'_>,
    axis: usize,
    indices: Column<'_>,
    signed: bool,
    values: Column<'_>,
) -> Result<()> {
    let (array, indices) = (*x, along(&x, axis, indices)?);
    let values = values.broadcast(indices.shape())?;
    if indices.len() == 0 {
        return Ok(());
    }
    let (indices, values) = (ContiguousInput::of(indices)?, ContiguousInput::of(values)?);
    let picking = picking(&array, axis, indices.column(), signed, IndexFor::Unit);
    ContiguousOutput::to_update(x)?.write(|x| picking.scatter(values.column(), x.into_column()))
}

/// [`search_sorted`](Data::search_sorted) in each row along the last axis, for that row's own needles. All other axes must agree.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let sorted = DeviceArray::from_slice(&device, [2, 3], &[1, 3, 5, 20, 40, 60])?;
/// let needles = DeviceArray::from_slice(&device, [2, 1], &[4, 99])?;
/// assert_eq!(search_sorted_rows(&sorted, &needles, Side::Left)?.to_vec()?, [2, 3]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn search_sorted_rows<T: Number>(
    sorted: impl Data<T>,
    needles: impl Data<T>,
    side: Side,
) -> Result<DeviceArray<u64>> {
    places_in_rows(
        column(&sorted),
        beside("the array of needles", &needles, sorted.device())?,
        KeyFormat::of::<T>(),
        side,
    )
}

fn places_in_rows(
    sorted: Column<'_>,
    needles: Column<'_>,
    format: KeyFormat,
    side: Side,
) -> Result<DeviceArray<u64>> {
    let [rows, others] = [&sorted, &needles].map(|array| array.shape().split_last().map(|(_, rows)| rows));
    ensure!(
        rows.is_some() && rows == others,
        Shape,
        "cannot search the rows of shape {:?} for needles of shape {:?}: only the last axes may differ",
        sorted.shape(),
        needles.shape()
    );
    let (rows, flat) =
        (rows.into_iter().flatten().product(), [ContiguousInput::of(sorted)?, ContiguousInput::of(needles)?]);
    let flat = [flat[0].column(), flat[1].column()];
    // SAFETY: a search writes a place for each needle.
    unsafe {
        produce::<(u64,), Shaped>(sorted.device, needles.shape(), |places| {
            search_rows(flat, rows, format, side == Side::Right, places.into_column())
        })
    }
}
