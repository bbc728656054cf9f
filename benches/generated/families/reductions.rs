//! Reductions: of everything, along an axis and in segments.

use super::{TASK, words};
use crate::case::{Array, Calls, Case, Target};
use crate::draw::Draw;
use crate::element::{Type, any_type, index_type};
use crate::kernels::Pattern;
use rayon::prelude::*;
use warpcraft::ops::Reduce;
use warpcraft::prelude::*;
use warpcraft::{IndexType, Number};

/// A built-in reduction in plain Rust.
pub trait Plain<T>: Reduce<T, Output: Number> + Copy + 'static {
    type Total: Copy + Send + Sync;
    const NONE: Self::Total;
    fn of(index: usize, x: T) -> Self::Total;
    fn join(a: Self::Total, b: Self::Total) -> Self::Total;
    fn result(total: Self::Total) -> Self::Output;

    fn total(first: usize, elements: &[T]) -> Self::Total
    where
        T: Copy,
    {
        (first..).zip(elements).fold(Self::NONE, |total, (index, &x)| Self::join(total, Self::of(index, x)))
    }

    fn parallel_total(elements: &[T]) -> Self::Total
    where
        T: Copy + Sync,
    {
        if elements.len() <= TASK {
            return Self::total(0, elements);
        }
        let totals = elements.par_chunks(TASK).enumerate().map(|(task, part)| Self::total(task * TASK, part));
        totals.reduce(|| Self::NONE, Self::join)
    }
}

macro_rules! plain {
    ($($op:ident: $total:ty = $none:expr, |$index:pat_param, $x:ident| $of:expr, |$a:ident, $b:ident| $join:expr, |$all:pat_param| $result:expr;)*) => {$(
        impl<T: Number> Plain<T> for ops::$op {
            type Total = $total;
            const NONE: $total = $none;
            fn of($index: usize, $x: T) -> $total {
                $of
            }
            fn join($a: $total, $b: $total) -> $total {
                $join
            }
            fn result($all: $total) -> Self::Output {
                $result
            }
        }
    )*};
}

plain! {
    Sum: T::Sum = Number::ZERO, |_, x| x.cast(), |a, b| wrapping_sum(a, b), |sum| sum;
    Max: T = T::LOWEST, |_, x| x, |a, b| if b > a { b } else { a }, |most| most;
    ArgMax: (T, usize) = (T::LOWEST, usize::MAX), |index, x| (x, index),
        |a, b| if b.0 > a.0 || a.1 == usize::MAX { b } else { a }, |(_, index)| index as u64;
    Variance: [f64; 3] = [0.0; 3], |_, x| [1.0, x.cast(), x.cast::<f64>().powi(2)], |a, b| [0, 1, 2].map(|k| a[k] + b[k]),
        |[count, sum, squares]| (squares / count - (sum / count).powi(2)).cast();
}

pub fn wrapping_sum<T: Number>(a: T, b: T) -> T {
    let is_integer = 0.5f32.cast::<T>() == T::ZERO;
    if is_integer { a.cast::<u64>().wrapping_add(b.cast()).cast() } else { a + b }
}

/// Reduces the middle axis.
fn plain_axis<T: Number, R: Plain<T>>([_, len, inner]: [usize; 3], x: &[T], out: &mut [R::Output]) {
    out.par_chunks_mut(inner).zip(x.par_chunks(len * inner)).for_each(|(out, x)| {
        if inner == 1 {
            return out[0] = R::result(R::parallel_total(x));
        }
        let join = |mut totals: Vec<R::Total>, (index, row): (usize, &[T])| {
            totals.iter_mut().zip(row).for_each(|(total, &x)| *total = R::join(*total, R::of(index, x)));
            totals
        };
        let rows = x.par_chunks(inner).enumerate().with_min_len((TASK / inner).max(16));
        let totals = rows.fold(|| vec![R::NONE; inner], join);
        let totals = totals.reduce_with(|a, b| a.into_iter().zip(b).map(|(a, b)| R::join(a, b)).collect());
        out.iter_mut().zip(totals.unwrap_or_default()).for_each(|(out, total)| *out = R::result(total));
    });
}

fn along<T: Number, R: Plain<T>>(name: &str, op: R, shape @ [outer, len, inner]: [usize; 3]) -> Case {
    let pattern = if name == "sum" { Pattern::Terms } else { Pattern::Noise };
    let arrays = [
        Array::input(Type::of::<T>(), outer * len * inner, pattern),
        Array::output(Type::of::<R::Output>(), outer * inner),
    ];
    let calls = Calls::new(
        move |mut a| match outer * inner {
            1 => a.take::<T>().reduce_into(op, &mut a.take()),
            _ => a.take::<T>().view(shape)?.reduce_axis_into(Axis(1), op, &mut a.take()),
        },
        move |mut a| plain_axis::<T, R>(shape, a.take(), a.take()),
    );
    Case::new(format!("reduce {name} {}", words(&shape)), arrays, calls)
}

fn reduction(draw: &mut Draw, kind: Type, shape: [usize; 3]) -> Case {
    let name = draw.one_of(&["sum", "sum", "max", "argmax", "variance"]);
    let case = any_type!(kind, T => match name {
        "sum" => along::<T, _>(name, ops::Sum, shape),
        "max" => along::<T, _>(name, ops::Max, shape),
        "argmax" => along::<T, _>(name, ops::ArgMax, shape),
        _ => along::<T, _>(name, ops::Variance { ddof: 0 }, shape),
    });
    // PyTorch rounds a variance to the input's type, and has integers only as `f32`.
    let square = if kind.is_float() { 1.0 } else { 256f64.powi(2 * kind.size() as i32) };
    Case { tolerance: if name == "variance" { [1e-6 * square, 0.01] } else { [0.0; 2] }, ..case }
}

pub fn whole(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::ALL);
    reduction(draw, kind, [1, draw.len, 1])
}

fn axis(draw: &mut Draw, is_narrow: bool) -> Case {
    let kinds = Vec::from_iter(Type::ALL.into_iter().filter(|kind| (kind.size() <= 2) == is_narrow));
    let (kind, shape) = (draw.one_of(&kinds), draw.around_axis());
    reduction(draw, kind, shape)
}

pub fn wide_axis(draw: &mut Draw) -> Case {
    axis(draw, false)
}

pub fn narrow_axis(draw: &mut Draw) -> Case {
    Case { target: Target::peer(1.0), ..axis(draw, true) }
}

fn in_segments<T: Number, I: IndexType, R: Plain<T>>(op: R) -> Calls {
    Calls::new(
        move |mut a| a.take::<T>().reduce_segments_into(a.take::<I>(), op, &mut a.take()),
        |mut a| {
            let (x, offsets) = (&*a.take::<T>(), a.take::<I>());
            let total = |ends: &[I]| {
                R::parallel_total(&x[ends[0].cast::<u64>() as usize..ends[1].cast::<u64>() as usize])
            };
            a.take()
                .par_iter_mut()
                .zip(offsets.par_windows(2))
                .for_each(|(out, ends)| *out = R::result(total(ends)));
        },
    )
}

pub fn segments(draw: &mut Draw) -> Case {
    let (kind, index, is_sum) = (draw.one_of(&Type::ALL), draw.one_of(&Type::INDICES), draw.chance(0.7));
    let (offsets, len, detail) = draw.segments(index);
    let out = Array::output(if is_sum { kind.sum() } else { kind }, offsets.len - 1);
    let calls = any_type!(kind, T => index_type!(index, I => {
        if is_sum { in_segments::<T, I, _>(ops::Sum) } else { in_segments::<T, I, _>(ops::Max) }
    }));
    let (job, pattern) =
        if is_sum { ("segments sum", Pattern::Terms) } else { ("segments max", Pattern::Noise) };
    let case = Case::new(job.into(), [Array::input(kind, len, pattern), offsets, out], calls);
    Case { detail, target: Target { peer: 1.0, copy: 0.6 }, ..case }
}
