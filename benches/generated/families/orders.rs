//! Searches, merges, sorts and top-k.

use super::words;
use crate::case::{Array, Calls, Case, Contents, Target};
use crate::draw::Draw;
use crate::element::{Type, index_type, some_type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use std::cmp::Ordering;
use warpcraft::Number;
use warpcraft::prelude::*;

/// A table of up to this many bytes fits the H100's L2 cache beside the needles that stream through.
const CACHED_BYTES: usize = 16 << 20;

/// No input has a NaN.
fn upwards<T: Number>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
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

/// Keys of any distribution, with a description of it.
fn keys(draw: &mut Draw, kind: Type, len: usize) -> (Array, String) {
    let pattern = draw.one_of(&[
        Pattern::Random,
        Pattern::Random,
        Pattern::Uniform,
        Pattern::Zipf,
        Pattern::HalfOne,
        Pattern::Sorted,
    ]);
    let width = draw.between(16, kind.whole_numbers() as usize);
    let detail =
        if pattern == Pattern::Random { "Random".into() } else { format!("{pattern:?} below {width}") };
    (Array::below(kind, len, pattern, width as f64), detail)
}

fn in_place(input: &Array, number: usize) -> Array {
    Array { kind: input.kind, len: input.len, contents: Contents::CopyOf(number) }
}

/// Sorts have no target here.
fn sorting(job: String, detail: String, arrays: impl Into<Vec<Array>>, calls: Calls) -> Case {
    Case { detail, target: Target::NONE, ..Case::new(job, arrays, calls) }
}

pub fn sort(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::SOME);
    let (keys, detail) = keys(draw, kind, draw.len);
    let calls = some_type!(kind, T => Calls::new(
        |a| a.skip(1).take::<T>().sort(),
        |a| a.skip(1).take::<T>().par_sort_unstable_by(upwards),
    ));
    sorting("sort".into(), detail, [keys.clone(), in_place(&keys, 0)], calls)
}

fn sorted_pairs<T: Number>(keys: &[T], values: impl IndexedParallelIterator<Item = u32>) -> Vec<(T, u32)> {
    let mut pairs = Vec::from_par_iter(keys.par_iter().copied().zip(values));
    pairs.par_sort_by(|a, b| upwards(&a.0, &b.0));
    pairs
}

pub fn pairs(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::SOME);
    let ((keys, detail), values) =
        (keys(draw, kind, draw.len), Array::input(Type::U32, draw.len, Pattern::Random));
    let calls = some_type!(kind, T => Calls::new(
        |a| {
            let mut a = a.skip(2);
            a.take::<T>().sort_pairs(&mut a.take::<u32>(), Order::Ascending)
        },
        |mut a| {
            let pairs = sorted_pairs(a.take::<T>(), a.take::<u32>().par_iter().copied());
            a.take::<T>().par_iter_mut().zip(a.take::<u32>()).zip(pairs).for_each(|((key, value), pair)| (*key, *value) = pair)
        },
    ));
    sorting(
        "pairs".into(),
        detail,
        [keys.clone(), values.clone(), in_place(&keys, 0), in_place(&values, 1)],
        calls,
    )
}

pub fn argsort(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::SOME), draw.len);
    let (keys, detail) = keys(draw, kind, len);
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().argsort_into(Order::Ascending, &mut a.take::<u32>()),
        move |mut a| {
            let pairs = sorted_pairs(a.take::<T>(), (0..len as u32).into_par_iter());
            a.take::<u32>().par_iter_mut().zip(pairs).for_each(|(index, pair)| *index = pair.1)
        },
    ));
    sorting("argsort".into(), detail, [keys, Array::output(Type::U32, len)], calls)
}

pub fn segments(draw: &mut Draw) -> Case {
    // CUB gives a long segment one block, which would take seconds for the longest.
    draw.len = draw.len.min(100_000_000);
    let (kind, (offsets, len, detail)) = (draw.one_of(&[Type::F32, Type::U64]), draw.segments(Type::U32));
    let calls = typed!(kind, [F32 f32, U64 u64], T => Calls::new(
        |a| {
            let mut a = a.skip(1);
            let offsets = a.take::<u32>();
            a.take::<T>().sort_segments(&offsets, Order::Ascending)
        },
        |a| {
            let mut a = a.skip(1);
            let (offsets, mut rest) = (a.take::<u32>(), a.take::<T>());
            let segments = Vec::from_iter(offsets.windows(2).filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) as usize)));
            segments.into_par_iter().for_each(|segment| segment.par_sort_unstable_by(upwards))
        },
    ));
    let keys = Array::input(kind, len, Pattern::Random);
    sorting("sort_segments".into(), detail, [keys.clone(), offsets, in_place(&keys, 0)], calls)
}

/// Libraries break ties differently, so only the values are compared.
pub fn top(draw: &mut Draw) -> Case {
    let (kind, row) = (draw.one_of(&[Type::Bf16, Type::I32, Type::F32]), draw.between(16, draw.len));
    let (rows, k) = (draw.len / row, draw.between(1, (row / 2).min(4096)));
    let calls = typed!(kind, [Bf16 bf16, I32 i32, F32 f32], T => Calls::new(
        move |mut a| {
            let x = a.take::<T>();
            x.view([rows, row])?.top_k_into(k, &mut a.take(), &mut a.take::<i64>())
        },
        move |mut a| {
            a.take::<T>().par_chunks(row).zip(a.take::<T>().par_chunks_mut(k)).for_each(|(row, out)| {
                let mut row = row.to_vec();
                out.copy_from_slice(row.select_nth_unstable_by(k, |a, b| upwards(b, a)).0);
                out.sort_unstable_by(|a, b| upwards(b, a));
            })
        },
    ));
    let indices = Array { contents: Contents::Unchecked, ..Array::output(Type::I64, rows * k) };
    let arrays = [Array::input(kind, rows * row, Pattern::Noise), Array::output(kind, rows * k), indices];
    sorting(format!("top {}", words(&[rows, row, k])), String::new(), arrays, calls)
}
