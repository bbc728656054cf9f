//! Selections.

use super::IndexType;
use super::check::{expect_fit, input, matching, room, scalar};
use super::results::{self, New, counted, own_front, uninitialised};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::select::{self, Selected, passing};
use crate::array::DeviceVec;
use crate::array::column::FlatColumnMut;
use crate::array::operands::{FlatOperandsMut, Operands};
use crate::array::source::{Element, Flat, Sink, Source, column};
use crate::error::Result;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::traits::Predicate;
use warpcraft_std::number::Number;

/// The elements that pass, and the others.
pub(super) type Both<T> = (T, T);

pub(super) fn select<S, P, C>(data: &S, op: P) -> Result<New<C, Flat>>
where
    S: Source<Item: Element<C>> + ?Sized,
    P: Predicate<S::Item>,
    C: Columns<Item = S::Item>,
{
    let input = input(data)?;
    // SAFETY: a selection writes its count, and that many elements.
    unsafe {
        counted::<C>(input.device(), input.len(), |out, count| passing::<P, C>(op, &input, &mut [out], count))
    }
}

pub(super) fn select_into<S: Source + ?Sized, P: Predicate<S::Item>>(
    data: &S,
    op: P,
    out: &mut impl Sink<Item = S::Item>,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let input = input(data)?;
    let count = scalar(count, input.device())?;
    room(out, input.device())?.write(|out| passing::<P, S::Columns>(op, &input, &mut [out], count))
}

fn apply_mask(
    input: &Operands<'_>,
    mask: &impl Source<Item = u8>,
    output: FlatOperandsMut<'_>,
    count: FlatColumnMut<'_>,
) -> Result<()> {
    let mask = matching("the mask", mask, input)?;
    select::nonzero(mask, KeyFormat::UNSIGNED, Selected::Elements { input: input.clone(), output }, count)
}

pub(super) fn masked<S, C>(data: &S, mask: &impl Source<Item = u8>) -> Result<New<C, Flat>>
where
    S: Source<Item: Element<C>> + ?Sized,
    C: Columns<Item = S::Item>,
{
    let input = input(data)?;
    // SAFETY: a selection writes its count, and that many elements.
    unsafe { counted::<C>(input.device(), input.len(), |out, count| apply_mask(&input, mask, out, count)) }
}

pub(super) fn masked_into<S: Source + ?Sized>(
    data: &S,
    mask: &impl Source<Item = u8>,
    out: &mut impl Sink<Item = S::Item>,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let input = input(data)?;
    let count = scalar(count, input.device())?;
    room(out, input.device())?.write(|out| apply_mask(&input, mask, out, count))
}

pub(super) fn partition<S, P, C>(data: &S, op: P) -> Result<Both<New<C, Flat>>>
where
    S: Source<Item: Element<C>> + ?Sized,
    P: Predicate<S::Item>,
    C: Columns<Item = S::Item>,
{
    let input = input(data)?;
    let (device, len) = (input.device(), input.len());
    let mut passed = uninitialised::<C>(device, &[len])?;
    let mut others = uninitialised::<C>(device, &[len])?;
    let count = results::count(device, |count| {
        passing::<P, C>(op, &input, &mut [passed.operands_mut(), others.operands_mut()], count)
    })?;
    // SAFETY: the selection has written `count` elements to one side, and the rest to the other.
    unsafe { Ok((own_front::<C>(passed, count)?, own_front::<C>(others, len - count)?)) }
}

pub(super) fn partition_into<S: Source + ?Sized, P: Predicate<S::Item>>(
    data: &S,
    op: P,
    passed: &mut impl Sink<Item = S::Item>,
    others: &mut impl Sink<Item = S::Item>,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let input = input(data)?;
    let count = scalar(count, input.device())?;
    let passed = room(passed, input.device())?;
    let others = room(others, input.device())?;
    passed.write(|mut passed| {
        others.write(|mut others| {
            passing::<P, S::Columns>(op, &input, &mut [passed.as_write(), others.as_write()], count)
        })
    })
}

pub(super) fn count<S: Source + ?Sized, P: Predicate<S::Item>>(data: &S, op: P) -> Result<usize> {
    let input = input(data)?;
    results::count(input.device(), |count| passing::<P, S::Columns>(op, &input, &mut [], count))
}

pub(super) fn count_into<S: Source + ?Sized, P: Predicate<S::Item>>(
    data: &S,
    op: P,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let input = input(data)?;
    let count = scalar(count, input.device())?;
    passing::<P, S::Columns>(op, &input, &mut [], count)
}

pub(super) fn nonzero<S: Source<Item: Number> + ?Sized>(data: &S) -> Result<DeviceVec<u64>> {
    let (numbers, format) = (column(data), KeyFormat::of::<S::Item>());
    // SAFETY: a selection writes its count, and that many indices.
    unsafe {
        counted::<(u64,)>(numbers.device, numbers.len(), |out, count| {
            select::nonzero(numbers, format, Selected::Indices(out.into_column()), count)
        })
    }
}

pub(super) fn nonzero_into<S: Source<Item: Number> + ?Sized, O: Sink<Item: IndexType>>(
    data: &S,
    out: &mut O,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let (numbers, format) = (column(data), KeyFormat::of::<S::Item>());
    expect_fit::<O::Item>(numbers.len().saturating_sub(1))?;
    let count = scalar(count, numbers.device)?;
    room(out, numbers.device)?
        .write(|out| select::nonzero(numbers, format, Selected::Indices(out.into_column()), count))
}

pub(super) fn unique<S: Source<Item: Number> + ?Sized>(data: &S) -> Result<DeviceVec<S::Item>> {
    let (keys, format) = (column(data), KeyFormat::of::<S::Item>());
    // SAFETY: a selection writes its count, and that many elements.
    unsafe {
        counted::<(S::Item,)>(keys.device, keys.len(), |out, count| {
            select::unique(keys, format, out.into_column(), None, count)
        })
    }
}

pub(super) fn unique_into<S: Source<Item: Number> + ?Sized>(
    data: &S,
    out: &mut impl Sink<Item = S::Item>,
    count: &mut impl Sink<Item = u64>,
) -> Result<()> {
    let (keys, format) = (column(data), KeyFormat::of::<S::Item>());
    let count = scalar(count, keys.device)?;
    room(out, keys.device)?.write(|out| select::unique(keys, format, out.into_column(), None, count))
}
