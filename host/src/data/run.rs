//! Checks typed data, claims memory for results, and calls the algorithms.

use super::choices::{IndexType, Order};
use super::source::{Element, Flat, Kind, Sink, Source, column};
use crate::algorithms::numbers::Numbers;
use crate::algorithms::staged::{Fresh, Staged, Written};
use crate::algorithms::{copy, map};
use crate::backend::Memory;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::operands::{Column, Operands};
use bytemuck::Pod;
use warpcraft_kernels::columns::{Columns, MAX_COLUMNS};
use warpcraft_kernels::traits::Map;
use warpcraft_std::number::Number;

/// Checks that indices up to `highest` fit `I`.
pub(super) fn expect_fit<I: IndexType>(highest: usize) -> Result<()> {
    ensure!(
        size_of::<I>() == 8 || highest < 1 << 32,
        Shape,
        "indices up to {highest} do not fit a u32; use u64 or i64"
    );
    Ok(())
}

pub(super) fn input<S: Source + ?Sized>(data: &S) -> Result<Operands<'_>> {
    Operands::to_read(&data.__columns())
}

pub(super) fn output<S: Sink + ?Sized>(data: &mut S) -> Result<Operands<'_>> {
    Operands::to_write(&S::__columns(data))
}

/// An output for work on `device` whose result has `shape`.
pub(super) fn shaped<'a, S: Sink>(out: &'a mut S, device: &Device, shape: &[usize]) -> Result<Operands<'a>> {
    output(out)?.into_output(device, shape)
}

/// [`shaped`], for work that fills flat columns.
pub(super) fn filled<'a, S: Sink>(out: &'a mut S, device: &Device, shape: &[usize]) -> Result<Written<'a>> {
    // SAFETY: it is borrowed exclusively.
    unsafe { Staged::to_write(shaped(out, device, shape)?) }
}

/// An output of one element.
pub(super) fn scalar<'a, S: Sink>(out: &'a mut S, device: &Device) -> Result<Column<'a>> {
    shaped(out, device, &[]).map(|output| output.0[0])
}

/// An output of any length, of which only the front may be written.
pub(super) fn room<'a, S: Sink>(out: &'a mut S, device: &Device) -> Result<Written<'a>> {
    let output = output(out)?;
    device.expect_same("the output", output.device())?;
    // SAFETY: it is borrowed exclusively.
    unsafe { Staged::to_update(output) }
}

/// A second input, `what`, which must be on `device`.
pub(super) fn beside<'a, S: Source<Item: Pod>>(
    what: &str,
    data: &'a S,
    device: &Device,
) -> Result<Column<'a>> {
    device.expect_same(what, column(data).device).map(|()| column(data))
}

/// A second input that goes with `input`, element for element.
pub(super) fn matching<'a, S: Source<Item: Pod>>(
    what: &str,
    data: &'a S,
    input: &Operands<'_>,
) -> Result<Column<'a>> {
    let column = beside(what, data, input.device())?;
    let is_as_flat = input.shape().len() == 1 && input.len() == column.len();
    if is_as_flat { Ok(column) } else { column.conformed(what, input.shape()) }
}

/// The offsets of segments, and how many segments those are.
pub(super) fn offsets<'a, S: Source<Item: IndexType>>(
    data: &'a S,
    device: &Device,
) -> Result<(Column<'a>, usize)> {
    let offsets = beside("the array of offsets", data, device)?;
    ensure!(
        offsets.len() > 0,
        Shape,
        "there are no offsets; segments need one for each start, and one for the end"
    );
    Ok((offsets, offsets.len() - 1))
}

/// A column that holds `T`s, in an order.
pub(super) fn numbers<T: Number>(column: Column<'_>, order: Order) -> Numbers<'_> {
    Numbers { column, kind: T::__KIND, descending: order == Order::Descending }
}

/// Room for a new result that holds `C`.
pub(super) fn fresh<C: Columns>(device: &Device, shape: &[usize]) -> Result<Fresh> {
    const { assert!(align_of::<C>() <= crate::backend::ALIGN, "an element may be aligned to at most 256 bytes") };
    Fresh::new(device, C::SIZES, shape)
}

/// Hands a result to the user.
///
/// # Safety
/// The columns hold `C`, and queued work fills them.
pub(super) unsafe fn own<C: Columns<Item: Element<C>>, K: Kind>(
    result: Fresh,
) -> <C::Item as Element<C>>::Owned<K> {
    // SAFETY: the caller's contract.
    unsafe { <C::Item as Element<C>>::own::<K>(result.buffers, result.layout) }
}

/// A new result of `shape`.
///
/// # Safety
/// `write` fills the columns unless it fails.
pub(super) unsafe fn produce<C: Columns<Item: Element<C>>, K: Kind>(
    device: &Device,
    shape: &[usize],
    write: impl FnOnce(&Operands<'_>) -> Result<()>,
) -> Result<<C::Item as Element<C>>::Owned<K>> {
    let result = fresh::<C>(device, shape)?;
    write(&result.operands())?;
    // SAFETY: the caller's contract.
    Ok(unsafe { own::<C, K>(result) })
}

/// Waits for one element, which the device writes straight into host memory to spare a copy.
///
/// # Safety
/// `write` fills the columns, which hold `C`, unless it fails.
pub(super) unsafe fn fetch<C: Columns>(
    device: &Device,
    write: impl FnOnce(&Operands<'_>) -> Result<()>,
) -> Result<C::Item> {
    let result = Fresh::in_memory(device, C::SIZES, &[], Memory::Pinned)?;
    let output = result.operands();
    // It waits even after a failure, so that nothing writes the memory once it is freed.
    write(&output).and(device.synchronize())?;
    // SAFETY: the caller's contract, and the work has ended.
    Ok(unsafe { C::read_host(&output.pointers(false), [0; MAX_COLUMNS]) })
}

/// [`fetch`] for a count.
///
/// # Safety
/// As there.
pub(super) unsafe fn count(device: &Device, write: impl FnOnce(&Column<'_>) -> Result<()>) -> Result<usize> {
    // SAFETY: the caller's contract.
    unsafe { fetch::<(u64,)>(device, |count| write(&count.0[0])) }.map(|count| count as usize)
}

/// A new flat result of at most `most` elements.
///
/// # Safety
/// `write` writes a count and that many elements unless it fails.
pub(super) unsafe fn counted<C: Columns<Item: Element<C>>>(
    device: &Device,
    most: usize,
    write: impl FnOnce(&Operands<'_>, &Column<'_>) -> Result<()>,
) -> Result<<C::Item as Element<C>>::Owned<Flat>> {
    let result = fresh::<C>(device, &[most])?;
    // SAFETY: the caller's contract.
    unsafe {
        let len = count(device, |count| write(&result.operands(), count))?;
        Ok(own::<C, Flat>(result.truncated(len)?))
    }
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
