//! Checks typed data, claims memory for results, and calls the algorithms.

use super::source::{Element, Kind, Shaped, Sink, Source, column};
use crate::algorithms::reduce::ALL_AXES;
use crate::algorithms::{copy, map, reduce};
use crate::backend::Memory;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::layout::{Axes, Layout};
use crate::memory::Buffer;
use crate::operands::{Column, Operands};
use arrayvec::ArrayVec;
use bytemuck::Pod;
use warpcraft_kernels::columns::{Columns, MAX_COLUMNS};
use warpcraft_kernels::ops::arithmetic::Cast;
use warpcraft_kernels::ops::{Map, Reduce};
use warpcraft_std::number::Number;

/// The types that indices can be written as: `u64`, `i64` and `u32`. This trait is sealed.
pub trait IndexType: Number {}

impl IndexType for u64 {}
impl IndexType for i64 {}
impl IndexType for u32 {}

fn input<S: Source + ?Sized>(data: &S) -> Result<Operands<'_>> {
    Operands::to_read(&data.__columns())
}

pub(super) fn output<S: Sink + ?Sized>(data: &mut S) -> Result<Operands<'_>> {
    Operands::to_write(&S::__columns(data))
}

/// Claims contiguous columns of these sizes, and has `write` fill them.
fn written(
    device: &Device,
    sizes: &[usize],
    layout: Layout,
    memory: Memory,
    write: impl FnOnce(&Operands<'_>) -> Result<()>,
) -> Result<ArrayVec<Buffer, MAX_COLUMNS>> {
    let buffers = sizes
        .iter()
        .map(|&size| Buffer::new(device, layout.len(), size, memory))
        .collect::<Result<ArrayVec<_, MAX_COLUMNS>>>()?;
    write(&Operands(buffers.iter().zip(sizes).map(|(buffer, &size)| buffer.column(size, layout)).collect()))?;
    Ok(buffers)
}

/// A new result of `shape`.
///
/// # Safety
/// `write` fills the columns unless it fails.
unsafe fn produce<C, K>(
    device: &Device,
    shape: &[usize],
    write: impl FnOnce(&Operands<'_>) -> Result<()>,
) -> Result<<C::Item as Element<C>>::Owned<K>>
where
    C: Columns<Item: Element<C>>,
    K: Kind,
{
    const { assert!(align_of::<C>() <= crate::backend::ALIGN, "an element may be aligned to at most 256 bytes") };
    let layout = Layout::contiguous(shape)?;
    // SAFETY: the caller's contract.
    written(device, C::SIZES, layout, Memory::Device, write)
        .map(|buffers| unsafe { <C::Item as Element<C>>::own::<K>(buffers, layout) })
}

/// A contiguous copy.
///
/// # Safety
/// The column holds `T`s.
pub(super) unsafe fn copied<T: Pod, K: Kind>(from: Column<'_>) -> Result<K::Owned<T>> {
    // SAFETY: the copy fills a new column of the same shape and type.
    unsafe { produce::<(T,), K>(from.device, from.layout.shape(), |to| copy::copy(&to.0[0], &from)) }
}

pub(super) fn map<S, F, C>(data: &S, op: F) -> Result<<F::Output as Element<C>>::Owned<S::Kind>>
where
    S: Source + ?Sized,
    F: Map<S::Item, Output: Element<C>>,
    C: Columns<Item = F::Output>,
{
    let input = input(data)?;
    // SAFETY: the map fills new columns of the input's shape.
    unsafe {
        produce::<C, S::Kind>(input.device(), input.shape(), |output| {
            map::map::<F, S::Columns, C>(op, &input, output)
        })
    }
}

pub(super) fn map_into<S: Source + ?Sized, F: Map<S::Item>, O: Sink<Item = F::Output>>(
    data: &S,
    op: F,
    out: &mut O,
) -> Result<()> {
    let input = input(data)?;
    // SAFETY: the output is borrowed exclusively, and has the input's shape and device.
    unsafe {
        map::map::<F, S::Columns, O::Columns>(
            op,
            &input,
            &output(out)?.into_output(input.device(), input.shape())?,
        )
    }
}

/// # Safety
/// The first columns hold `C` and are borrowed exclusively.
pub(super) unsafe fn map_in_place<S: Source + ?Sized, F: Map<S::Item, Output = C::Item>, C: Columns>(
    data: &S,
    op: F,
) -> Result<()> {
    let (input, output) = (input(data)?, Operands::to_write(&data.__columns()[..C::SIZES.len()])?);
    ensure!(
        output.shape() == input.shape(),
        Shape,
        "cannot write a result of shape {:?} in place over shape {:?}",
        input.shape(),
        output.shape()
    );
    // SAFETY: the caller's contract, and each output is one of the inputs.
    unsafe { map::map::<F, S::Columns, C>(op, &input, &output) }
}

/// The device writes the result straight into host memory, which spares a copy.
pub(super) fn reduce<S: Source + ?Sized, R: Reduce<S::Item, Output = C::Item>, C: Columns>(
    data: &S,
    op: R,
) -> Result<R::Output> {
    let (input, mut result) = (input(data)?, None);
    written(input.device(), C::SIZES, Layout::contiguous(&[])?, Memory::Pinned, |output| {
        // SAFETY: the output is new, and is read only after the reduction that fills it has ended.
        unsafe {
            reduce::reduce::<R, S::Columns, C>(op, &input, ALL_AXES, output)
                .and(input.device().synchronize())?;
            result = Some(C::read_host(&output.pointers(false), [0; MAX_COLUMNS]));
        }
        Ok(())
    })?;
    Ok(result.expect("the closure has run"))
}

/// The axes to reduce and the shape of the result. No `axes` means all of them.
fn resolve(
    input: &Operands<'_>,
    axes: Option<Axes>,
) -> Result<([bool; ALL_AXES.len()], ArrayVec<usize, { ALL_AXES.len() }>)> {
    axes.map_or(Ok((ALL_AXES, ArrayVec::new())), |axes| axes.resolve(&input.0[0].layout))
}

pub(super) fn reduce_axes<S, R, C>(
    data: &S,
    axes: Option<Axes>,
    op: R,
) -> Result<<R::Output as Element<C>>::Owned<Shaped>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes)?;
    // SAFETY: the reduction fills new columns of the result's shape.
    unsafe {
        produce::<C, Shaped>(input.device(), &shape, |output| {
            reduce::reduce::<R, S::Columns, C>(op, &input, reduced, output)
        })
    }
}

pub(super) fn reduce_into<S: Source + ?Sized, R: Reduce<S::Item>, O: Sink<Item = R::Output>>(
    data: &S,
    axes: Option<Axes>,
    op: R,
    out: &mut O,
) -> Result<()> {
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes)?;
    // SAFETY: the output is borrowed exclusively, and has the result's shape and the input's device.
    unsafe {
        reduce::reduce::<R, S::Columns, O::Columns>(
            op,
            &input,
            reduced,
            &output(out)?.into_output(input.device(), &shape)?,
        )
    }
}

/// [`reduce_into`] for an op whose result is an index.
pub(super) fn index_into<S, R, O>(data: &S, axes: Option<Axes>, op: R, out: &mut O) -> Result<()>
where
    S: Source<Item: Pod> + ?Sized,
    R: Reduce<S::Item, Output = u64>,
    O: Sink<Item: IndexType>,
{
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes.clone())?;
    let output = output(out)?.into_output(input.device(), &shape)?;
    if size_of::<O::Item>() == size_of::<u64>() {
        // SAFETY: as in `reduce_into`; an index has the same bits as an `i64`.
        return unsafe { reduce::reduce::<R, S::Columns, (u64,)>(op, &input, reduced, &output) };
    }
    let len: usize = column(data)
        .layout
        .shape()
        .iter()
        .zip(reduced)
        .filter(|&(_, reduced)| reduced)
        .map(|(len, _)| len)
        .product();
    ensure!(len <= 1 << 32, Shape, "indices into {len} elements do not fit a u32; use u64 or i64");
    drop(output);
    map_into(&reduce_axes::<S, R, (u64,)>(data, axes, op)?, Cast::<O::Item>::default(), out)
}
