//! Sorts and top-k.

use super::orders::upwards;
use super::words;
use crate::case::{Array, Calls, Case, Contents, Target};
use crate::draw::Draw;
use crate::element::{Type, some_type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use rdst::RadixSort;
use warpcraft::Number;
use warpcraft::prelude::*;

/// The keys from which a sort must be faster than its peers by a margin.
const MANY: usize = 100_000_000;
/// Distributions in which some keys are frequent, or most lie close together.
const SKEWED: [Pattern; 7] = [
    Pattern::Zipf,
    Pattern::HalfOne,
    Pattern::Few,
    Pattern::Prices,
    Pattern::TwoIds,
    Pattern::Tailed,
    Pattern::Missing,
];

/// Keys of any distribution.
struct Keys {
    array: Array,
    pattern: Pattern,
    detail: String,
}

impl Keys {
    fn draw(draw: &mut Draw, kind: Type, len: usize) -> Self {
        let even = [Pattern::Random, Pattern::Random, Pattern::Uniform, Pattern::Sorted];
        let pattern = if draw.chance(0.5) { draw.one_of(&even) } else { draw.one_of(&SKEWED) };
        let width = draw.between(16, kind.whole_numbers() as usize);
        let detail =
            if pattern == Pattern::Random { "Random".into() } else { format!("{pattern:?} of {width}") };
        Self { array: Array::below(kind, len, pattern, width as f64), pattern, detail }
    }

    fn without_nans(draw: &mut Draw, kind: Type, len: usize) -> Self {
        let keys = Self::draw(draw, kind, len);
        if kind.is_float() && keys.pattern == Pattern::Missing {
            Self::without_nans(draw, kind, len)
        } else {
            keys
        }
    }

    /// The target of a stable sort of them.
    fn with_values(&self) -> f64 {
        if self.array.kind.size() == 8 && self.pattern == Pattern::Random { 1.4 } else { 1.0 }
    }
}

fn in_place(input: &Array, number: usize) -> Array {
    Array { kind: input.kind, len: input.len, contents: Contents::CopyOf(number) }
}

/// A case that must reach `margin` if its first array has many keys.
fn sorting(job: String, detail: String, margin: f64, arrays: impl Into<Vec<Array>>, calls: Calls) -> Case {
    let case = Case::new(job, arrays, calls);
    Case { detail, target: Target::peer(if case.arrays[0].len >= MANY { margin } else { 1.0 }), ..case }
}

pub fn sort(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::SOME);
    let Keys { array, pattern, detail } = Keys::draw(draw, kind, draw.len);
    let calls = some_type!(kind, T => Calls::new(
        |a| a.skip(1).take::<T>().sort(),
        |a| a.skip(1).take::<T>().par_sort_unstable_by(upwards),
    ).beside("std", |a| a.skip(1).take::<T>().sort_unstable_by(upwards)));
    // That crate has no half floats, and puts NaNs by their signs.
    let calls = match kind {
        Type::Bf16 => calls,
        _ if kind.is_float() && pattern == Pattern::Missing => calls,
        _ => {
            typed!(kind, [U8 u8, I16 i16, I32 i32, F32 f32, U64 u64, F64 f64], T => calls.beside("rdst", |a| {
                a.skip(1).take::<T>().radix_sort_builder().with_low_mem_tuner().sort()
            }))
        }
    };
    let margin = match kind.size() {
        1 | 2 => 3.0,
        4 if kind.is_float() => 1.4,
        8 if SKEWED.contains(&pattern) => 1.5,
        _ => 1.0,
    };
    sorting("sort".into(), detail, margin, [array.clone(), in_place(&array, 0)], calls)
}

/// Sorts stably, by way of an array of pairs.
fn sort_pairs<T: Number, V: Number>(keys: &mut [T], values: &mut [V]) {
    if keys.len() <= super::TASK {
        let mut pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
        pairs.sort_by(|a, b| upwards(&a.0, &b.0));
        return keys.iter_mut().zip(values).zip(pairs).for_each(|((key, value), pair)| (*key, *value) = pair);
    }
    let mut pairs = Vec::from_par_iter(keys.par_iter().copied().zip(values.par_iter().copied()));
    pairs.par_sort_by(|a, b| upwards(&a.0, &b.0));
    keys.par_iter_mut().zip(values).zip(pairs).for_each(|((key, value), pair)| (*key, *value) = pair)
}

fn pair_calls<T: Number, V: Number>() -> Calls {
    Calls::new(
        |a| {
            let mut a = a.skip(2);
            a.take::<T>().sort_pairs(&mut a.take::<V>(), Order::Ascending)
        },
        |a| {
            let mut a = a.skip(2);
            sort_pairs(a.take::<T>(), a.take::<V>())
        },
    )
}

pub fn pairs(draw: &mut Draw) -> Case {
    let (kind, value, calls) = if draw.chance(0.7) {
        let kind = draw.one_of(&Type::SOME);
        (kind, Type::U32, some_type!(kind, T => pair_calls::<T, u32>()))
    } else {
        let kind = draw.one_of(&[Type::F32, Type::U64, Type::F64]);
        (kind, Type::U64, typed!(kind, [F32 f32, U64 u64, F64 f64], T => pair_calls::<T, u64>()))
    };
    let (keys, values) = (Keys::draw(draw, kind, draw.len), Array::input(value, draw.len, Pattern::Random));
    let arrays = [keys.array.clone(), values.clone(), in_place(&keys.array, 0), in_place(&values, 1)];
    sorting("pairs".into(), keys.detail.clone(), keys.with_values(), arrays, calls)
}

pub fn argsort(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::SOME), draw.len);
    let keys = Keys::draw(draw, kind, len);
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().argsort_into(Order::Ascending, &mut a.take::<u32>()),
        move |mut a| {
            let mut pairs = Vec::from_par_iter(a.take::<T>().par_iter().copied().zip(0..len as u32));
            pairs.par_sort_by(|a, b| upwards(&a.0, &b.0));
            a.take::<u32>().par_iter_mut().zip(pairs).for_each(|(index, pair)| *index = pair.1)
        },
    ));
    let margin = keys.with_values();
    sorting("argsort".into(), keys.detail, margin, [keys.array, Array::output(Type::U32, len)], calls)
}

/// The segments between offsets.
fn split<'a, T>(mut rest: &'a mut [T], offsets: &[u32]) -> Vec<&'a mut [T]> {
    offsets.windows(2).filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) as usize)).collect()
}

fn segment_calls<T: Number>(has_values: bool) -> Calls {
    Calls::new(
        move |a| {
            let mut a = a.skip(1);
            let offsets = a.take::<u32>();
            if !has_values {
                return a.take::<T>().sort_segments(&offsets, Order::Ascending);
            }
            let mut a = a.skip(1);
            a.take::<T>().sort_pairs_segments(&offsets, &mut a.take::<u32>(), Order::Ascending)
        },
        move |a| {
            let mut a = a.skip(1);
            let offsets = a.take::<u32>();
            if !has_values {
                return split(a.take::<T>(), offsets)
                    .into_par_iter()
                    .for_each(|keys| keys.par_sort_unstable_by(upwards));
            }
            let mut a = a.skip(1);
            let (keys, values) = (split(a.take::<T>(), offsets), split(a.take::<u32>(), offsets));
            keys.into_par_iter().zip(values).for_each(|(keys, values)| sort_pairs(keys, values))
        },
    )
}

pub fn segments(draw: &mut Draw) -> Case {
    // CUB gives a long segment one block, which would take seconds for the longest.
    draw.len = draw.len.min(MANY + MANY / 20);
    let (kind, has_values) =
        (draw.one_of(&[Type::I16, Type::F32, Type::F32, Type::U64, Type::U64]), draw.chance(0.5));
    let (offsets, len, lengths) = draw.segments(Type::U32);
    let calls = typed!(kind, [I16 i16, F32 f32, U64 u64], T => segment_calls::<T>(has_values));
    // CUB compares the keys of a short segment with `<`, so a NaN leaves it unsorted.
    let Keys { array: keys, detail, .. } = Keys::without_nans(draw, kind, len);
    let values = Array::input(Type::U32, len, Pattern::Random);
    let arrays = match has_values {
        true => vec![keys.clone(), offsets, values.clone(), in_place(&keys, 0), in_place(&values, 2)],
        false => vec![keys.clone(), offsets, in_place(&keys, 0)],
    };
    sorting("sort_segments".into(), format!("{lengths}, {detail}"), 1.1, arrays, calls)
}

/// Libraries break ties differently, so only the values are compared. They also disagree on NaNs.
pub fn top(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&[Type::Bf16, Type::I32, Type::F32, Type::F32, Type::F64]);
    let row = if draw.chance(0.25) { draw.len } else { draw.between(16, draw.len) };
    let most = if draw.chance(0.8) { 4096 } else { row };
    let (rows, k) = (draw.len / row, draw.between(1, (row / 2).min(most)));
    let calls = typed!(kind, [Bf16 bf16, I32 i32, F32 f32, F64 f64], T => Calls::new(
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
    let Keys { array, detail, .. } = Keys::without_nans(draw, kind, rows * row);
    let arrays = [array, Array::output(kind, rows * k), indices];
    // Only PyTorch takes a batch of these.
    let margin = if kind == Type::Bf16 && rows > 1 { 1.3 } else { 1.0 };
    sorting(format!("top {}", words(&[rows, row, k])), detail, margin, arrays, calls)
}
