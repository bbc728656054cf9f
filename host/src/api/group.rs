//! Reductions by key and in segments, and histograms.

use super::IndexType;
use super::check::{self, expect_fit, filled, input, matching, room, scalar};
use super::map::map_into;
use super::results::{New, count, own_front, produce, uninitialised};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::group::{self, KeyedOutput, histogram};
use crate::algorithms::reduce;
use crate::array::column::Column;
use crate::array::source::{Element, Flat, Sink, Source, column};
use crate::array::{ArrayView, DeviceVec};
use crate::error::{Result, ensure};
use std::ops::RangeBounds;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::arithmetic::Cast;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

/// The first key of each run, and its total.
pub(super) type Keyed<K, Total, C> = (DeviceVec<K>, <Total as Element<C>>::Owned<Flat>);

/// New results of `reduce`, which writes a `K` and a total for each run of `keys`.
fn by_key<K: Number, O: Columns<Item: Element<O>>>(
    keys: Column<'_>,
    reduce: impl FnOnce(KeyFormat, KeyedOutput<'_>) -> Result<()>,
) -> Result<Keyed<K, O::Item, O>> {
    let mut unique = uninitialised::<(K,)>(keys.device, &[keys.len()])?;
    let mut totals = uninitialised::<O>(keys.device, &[keys.len()])?;
    let runs = count(keys.device, |mut count| {
        let output = KeyedOutput {
            unique: unique.column_mut(),
            totals: totals.operands_mut(),
            count: count.as_write(),
        };
        reduce(KeyFormat::of::<K>(), output)
    })?;
    // SAFETY: the reduction has written a key and a total for each run.
    unsafe { Ok((own_front::<(K,)>(unique, runs)?, own_front::<O>(totals, runs)?)) }
}

/// [`by_key`] into existing data.
fn by_key_into<K: Number>(
    keys: Column<'_>,
    (unique, totals, count): (&mut impl Sink<Item = K>, &mut impl Sink, &mut impl Sink<Item = u64>),
    reduce: impl FnOnce(KeyFormat, KeyedOutput<'_>) -> Result<()>,
) -> Result<()> {
    let unique = room(unique, keys.device)?;
    let totals = room(totals, keys.device)?;
    let mut count = scalar(count, keys.device)?;
    unique.write(|mut unique| {
        totals.write(|mut totals| {
            let (first, second) = (unique.len(), totals.len());
            ensure!(
                first == second,
                Shape,
                "the outputs must have one length, but have room for {first} keys and {second} results"
            );
            let output = KeyedOutput {
                unique: unique.as_write().into_column(),
                totals: totals.as_write(),
                count: count.as_write(),
            };
            reduce(KeyFormat::of::<K>(), output)
        })
    })
}

pub(super) fn reduce_by_key<S, K, R, C>(data: &S, keys: &K, op: R) -> Result<Keyed<K::Item, R::Output, C>>
where
    S: Source + ?Sized,
    K: Source<Item: Number>,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    let keys = matching("the array of keys", keys, &input)?;
    by_key::<K::Item, C>(keys, |format, output| {
        group::by_key::<R, S::Columns, C>(op, keys, format, &input, output)
    })
}

pub(super) fn reduce_by_key_into<S, K, R, O>(
    data: &S,
    keys: &K,
    op: R,
    outputs: (&mut impl Sink<Item = K::Item>, &mut O, &mut impl Sink<Item = u64>),
) -> Result<()>
where
    S: Source + ?Sized,
    K: Source<Item: Number>,
    R: Reduce<S::Item>,
    O: Sink<Item = R::Output>,
{
    let input = input(data)?;
    let keys = matching("the array of keys", keys, &input)?;
    by_key_into(keys, outputs, |format, output| {
        group::by_key::<R, S::Columns, O::Columns>(op, keys, format, &input, output)
    })
}

pub(super) fn run_lengths<S: Source<Item: Number> + ?Sized>(data: &S) -> Result<Keyed<S::Item, u64, (u64,)>> {
    by_key::<S::Item, (u64,)>(column(data), |format, output| group::run_lengths(column(data), format, output))
}

pub(super) fn run_lengths_into<S: Source<Item: Number> + ?Sized, O: Sink<Item: IndexType>>(
    data: &S,
    outputs: (&mut impl Sink<Item = S::Item>, &mut O, &mut impl Sink<Item = u64>),
) -> Result<()> {
    expect_fit::<O::Item>(column(data).len())?;
    by_key_into(column(data), outputs, |format, output| group::run_lengths(column(data), format, output))
}

pub(super) fn reduce_segments<S, R, C>(
    data: &S,
    offsets: &impl Source<Item: IndexType>,
    op: R,
) -> Result<New<C, Flat>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    let (offsets, len) = check::offsets(offsets, input.device())?;
    // SAFETY: the reduction writes an element for each segment, even if the offsets are bad.
    unsafe {
        produce::<C, Flat>(input.device(), &[len], |out| {
            reduce::reduce_segments::<R, S::Columns, C>(op, &input, offsets, out)
        })
    }
}

pub(super) fn reduce_segments_into<S, R, O>(
    data: &S,
    offsets: &impl Source<Item: IndexType>,
    op: R,
    out: &mut O,
) -> Result<()>
where
    S: Source + ?Sized,
    R: Reduce<S::Item>,
    O: Sink<Item = R::Output>,
{
    let input = input(data)?;
    let (offsets, len) = check::offsets(offsets, input.device())?;
    filled(out, input.device(), &[len])?
        .write(|out| reduce::reduce_segments::<R, S::Columns, O::Columns>(op, &input, offsets, out))
}

pub(super) fn histogram<S: Source<Item: Number> + ?Sized>(
    data: &S,
    len: usize,
    range: impl RangeBounds<S::Item>,
) -> Result<DeviceVec<u64>> {
    let numbers = column(data);
    let bins = histogram::bins(len, range)?;
    // SAFETY: a histogram writes a count for each bin.
    unsafe {
        produce::<(u64,), Flat>(numbers.device, &[len], |out| {
            histogram::histogram(numbers, bins, out.into_column())
        })
    }
}

pub(super) fn histogram_into<S: Source<Item: Number> + ?Sized, O: Sink<Item: IndexType>>(
    data: &S,
    range: impl RangeBounds<S::Item>,
    out: &mut O,
) -> Result<()> {
    let (numbers, layout) = (column(data), column(out).layout);
    expect_fit::<O::Item>(numbers.len())?;
    if size_of::<O::Item>() < size_of::<u64>() && numbers.device.is_cpu() {
        let wide = histogram(data, layout.len(), range)?;
        return map_into(&ArrayView::<u64>::of(wide.column()).reshape(layout.shape())?, Cast::default(), out);
    }
    let bins = histogram::bins(layout.len(), range)?;
    filled(out, numbers.device, layout.shape())?
        .write(|out| histogram::histogram(numbers, bins, out.into_column()))
}
