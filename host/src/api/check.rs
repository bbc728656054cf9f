//! Turns a caller's typed data into checked operands, or into the error that says what does not fit.

use super::choices::{IndexType, Order};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::contiguous::ContiguousOutput;
use crate::array::column::{Column, FlatColumnMut};
use crate::array::operands::{Operands, OperandsMut};
use crate::array::source::{Sink, Source, column, columns_mut};
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use bytemuck::Pod;
use std::ops::Range;
use warpcraft_kernels::ops::generators::{Normal, Uniform};
use warpcraft_std::float::Float;
use warpcraft_std::number::Number;

/// Checks that indices up to `highest` fit `I`.
pub(crate) fn expect_fit<I: IndexType>(highest: usize) -> Result<()> {
    ensure!(
        highest as u64 <= I::HIGHEST.cast(),
        Shape,
        "indices up to {highest} do not fit the type {}; use u64 or i64",
        I::__NAME
    );
    Ok(())
}

/// The columns of an input, broadcast to one shape.
pub(crate) fn input<S: Source + ?Sized>(data: &S) -> Result<Operands<'_>> {
    Operands::to_read(data.__columns())
}

/// The columns of data that is to be written.
pub(crate) fn output<S: Sink + ?Sized>(data: &mut S) -> Result<OperandsMut<'_>> {
    Operands::to_write(columns_mut(data))
}

/// An output for work on `device` whose result has `shape`.
pub(crate) fn shaped<'a, S: Sink>(
    out: &'a mut S,
    device: &Device,
    shape: &[usize],
) -> Result<OperandsMut<'a>> {
    output(out)?.conformed("the output", device, shape)
}

/// [`shaped`], for work that fills contiguous columns.
pub(crate) fn filled<'a, S: Sink>(
    out: &'a mut S,
    device: &Device,
    shape: &[usize],
) -> Result<ContiguousOutput<'a>> {
    ContiguousOutput::to_write(shaped(out, device, shape)?)
}

/// An output of one element.
pub(crate) fn scalar<'a, S: Sink>(out: &'a mut S, device: &Device) -> Result<FlatColumnMut<'a>> {
    shaped(out, device, &[])?.into_column().flattened("write a scalar")
}

/// An output of any length, of which only the front may be written.
pub(crate) fn room<'a, S: Sink>(out: &'a mut S, device: &Device) -> Result<ContiguousOutput<'a>> {
    let output = output(out)?;
    device.expect_same("the output", output.device())?;
    ContiguousOutput::to_update(output)
}

/// A second input, which must be on `device`. `what` names it in the error.
pub(crate) fn beside<'a, S: Source<Item: Pod>>(
    what: &str,
    data: &'a S,
    device: &Device,
) -> Result<Column<'a>> {
    device.expect_same(what, column(data).device).map(|()| column(data))
}

/// A second input that has an element for each of `input`'s.
pub(crate) fn matching<'a, S: Source<Item: Pod>>(
    what: &str,
    data: &'a S,
    input: &Operands<'_>,
) -> Result<Column<'a>> {
    let column = beside(what, data, input.device())?;
    let fits_flat_input = input.shape().len() == 1 && input.len() == column.len();
    if fits_flat_input { Ok(column) } else { column.conformed(what, input.shape()) }
}

/// The offsets of segments, and the number of segments.
pub(crate) fn offsets<'a, S: Source<Item: IndexType>>(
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

/// How keys of type `T` are put in this order.
pub(crate) fn format<T: Number>(order: Order) -> KeyFormat {
    KeyFormat { descending: order == Order::Descending, ..KeyFormat::of::<T>() }
}

/// The op that draws from `range`.
pub(crate) fn uniform<T: Number>(range: Range<T>, seed: u64) -> Result<Uniform<T>> {
    let width = range.end.cast::<T::Real>() - range.start.cast();
    ensure!(
        range.start < range.end && width.is_finite(),
        InvalidArgument,
        "cannot draw from {range:?}: the range must be finite and not empty"
    );
    Ok(Uniform { seed, low: range.start, high: range.end })
}

/// The op that draws from a normal distribution.
pub(crate) fn normal<T: Float>(mean: T, std_dev: T, seed: u64) -> Result<Normal<T>> {
    ensure!(
        mean.is_finite() && std_dev.is_finite() && std_dev >= T::ZERO,
        InvalidArgument,
        "cannot draw with mean {mean} and standard deviation {std_dev}: both must be finite, and the second not negative"
    );
    Ok(Normal { seed, mean, deviation: std_dev })
}
