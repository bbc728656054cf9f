//! Searches and merges.

use crate::case::{Array, Calls, Case, Target};
use crate::draw::Draw;
use crate::element::{Type, index_type, some_type};
use crate::kernels::Pattern;
use rayon::prelude::*;
use std::cmp::Ordering;
use warpcraft::Number;
use warpcraft::prelude::*;

/// A table of up to this many bytes fits the H100's L2 cache beside the needles that stream through.
const CACHED_BYTES: usize = 16 << 20;

/// NaNs come last.
pub fn upwards<T: Number>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or_else(|| b.partial_cmp(b).cmp(&a.partial_cmp(a)))
}

/// The range of numbers in a sorted input. A float's has many values between its integers.
fn span(kind: Type) -> f64 {
    if kind.is_float() { 100.0 } else { kind.whole_numbers() }
}

pub fn search(draw: &mut Draw) -> Case {
    let (kind, index, len, is_left) =
        (draw.one_of(&Type::SOME), draw.one_of(&Type::INDICES), draw.len, draw.chance(0.5));
    let (table, pattern) = (
        draw.between(2, len),
        draw.one_of(&[Pattern::Uniform, Pattern::Uniform, Pattern::Uniform, Pattern::Zipf, Pattern::Sorted]),
    );
    let calls = some_type!(kind, T => index_type!(index, I => Calls::new(
        move |mut a| a.take::<T>().search_sorted_into(&a.take(), if is_left { Side::Left } else { Side::Right }, &mut a.take::<I>()),
        move |mut a| {
            let sorted = &*a.take::<T>();
            a.take::<T>().par_iter().zip(a.take::<I>()).for_each(|(&needle, place)| {
                *place = sorted.partition_point(|&x| x < needle || !is_left && x == needle) as I;
            })
        },
    )));
    let arrays = [
        Array::below(kind, table, Pattern::Sorted, span(kind)),
        Array::below(kind, len, pattern, span(kind)),
        Array::output(index, len),
    ];
    let target = Target::peer(if arrays[0].bytes() <= CACHED_BYTES { 1.5 } else { 1.05 });
    Case {
        detail: format!("{pattern:?}"),
        target,
        ..Case::new(format!("search {}", if is_left { "left" } else { "right" }), arrays, calls)
    }
}

pub fn merge(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::SOME), draw.len);
    let second = if draw.chance(0.6) { len / 2 } else { draw.between(1, len / 2) };
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().merge_into(&a.take(), &mut a.take()),
        |mut a| {
            let (x, y, out) = (a.take::<T>(), a.take::<T>(), a.take::<T>());
            out[..x.len()].copy_from_slice(x);
            out[x.len()..].copy_from_slice(y);
            // It finds the two runs, and merges them in parallel.
            out.par_sort_by(upwards)
        },
    ));
    let [first, second] =
        [len - second, second].map(|len| Array::below(kind, len, Pattern::Sorted, span(kind)));
    Case::new("merge".into(), [first, second, Array::output(kind, len)], calls)
}
