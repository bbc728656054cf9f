//! Scans.

use super::check::{input, matching, shaped};
use super::results::{New, produce};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::scan::{Along, Scan};
use crate::array::operands::{Operands, OperandsMut};
use crate::array::source::{Element, Sink, Source};
use crate::error::Result;
use std::any::TypeId;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::internal::NarrowSum;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::Emit;
use warpcraft_std::number::Number;

/// What results of type `T` may be stored as: themselves, or the low bits of a 64-bit integer.
#[diagnostic::on_unimplemented(message = "results of type `{T}` cannot be written to data of type `{Self}`")]
pub trait Stores<T> {}

impl<T> Stores<T> for T {}
impl Stores<u64> for u32 {}
impl Stores<u64> for i64 {}
impl Stores<i64> for i32 {}

/// Restarts a scan of `data` at each change in `keys`.
pub(super) fn by_keys<'a, S: Source + ?Sized, K: Source<Item: Number>>(
    data: &S,
    keys: &'a K,
) -> Result<Along<'a>> {
    let keys = matching("the array of keys", keys, &input(data)?)?;
    Ok(Along::Keys(keys, KeyFormat::of::<K::Item>()))
}

/// The scan is exclusive if it has an initial value.
fn run<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    input: Operands<'_>,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
    output: OperandsMut<'_>,
) -> Result<()> {
    let emit = if initial.is_some() { Emit::Exclusive } else { Emit::Inclusive };
    if const { R::__IS_SUM && matches!(O::SIZES, [8]) } && output.columns()[0].size == 4 {
        // SAFETY: a sum whose result is stored narrow has a 64-bit integer as its accumulator.
        let initial =
            initial.map(|initial| unsafe { std::mem::transmute_copy::<R::Acc, u64>(&initial) } as u32);
        return narrow_sums(
            input,
            TypeId::of::<O>() == TypeId::of::<(i64,)>(),
            along,
            (emit, initial),
            output,
        );
    }
    Scan::<R, I, O>::new(input.device(), op, emit, initial)?.scan(input, along, output)
}

/// Running sums of integers into 32 bits, which then need only be added in 32.
fn narrow_sums(
    input: Operands<'_>,
    is_signed: bool,
    along: Along<'_>,
    (emit, initial): (Emit, Option<u32>),
    output: OperandsMut<'_>,
) -> Result<()> {
    by_width!((input.columns()[0].size, is_signed), T => {
        Scan::<_, (T,), (u32,)>::new(input.device(), NarrowSum, emit, initial)?.scan(input, along, output)
    }, (1, false) u8, (1, true) i8, (2, false) u16, (2, true) i16, (4, _) u32, _ u64)
}

pub(super) fn scan<S, R, C>(
    data: &S,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
) -> Result<New<C, S::Kind>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    // SAFETY: an inclusive or exclusive scan writes every element of its output.
    unsafe {
        produce::<C, S::Kind>(input.device(), input.shape(), |out| {
            run::<R, S::Columns, C>(input.clone(), along, initial, op, out.strided())
        })
    }
}

pub(super) fn scan_into<S, R, C, O>(
    data: &S,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
    out: &mut O,
) -> Result<()>
where
    S: Source + ?Sized,
    R: Reduce<S::Item>,
    C: Columns<Item = R::Output>,
    O: Sink<Item: Stores<R::Output>>,
{
    let input = input(data)?;
    let out = shaped(out, input.device(), input.shape())?;
    run::<R, S::Columns, C>(input, along, initial, op, out)
}
