//! Reductions by key, run lengths, histograms and `scatter_add`.

use super::TASK;
use super::reductions::{Plain, wrapping_sum};
use super::selections::compact;
use crate::arena::HostArrays;
use crate::case::{Array, Calls, Case, Contents, Target};
use crate::draw::Draw;
use crate::element::{Type, index_type, key_type, some_type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use std::ops::Range;
use warpcraft::Number;
use warpcraft::prelude::*;

/// Writes each run's key, its total and the number of runs to the next arrays.
fn plain_runs<K: Number, U: Number>(
    keys: &[K],
    mut arrays: HostArrays<'_>,
    total: impl Fn(Range<usize>) -> U + Sync,
) {
    let is_head = |i: usize| i == 0 || keys[i] != keys[i - 1];
    let mut starts = vec![0; keys.len() + 1];
    let count = compact(keys.len() + 1, &mut starts, |i| (i == keys.len() || is_head(i)).then_some(i as u64))
        as usize
        - 1;
    let outputs = arrays.take::<K>().par_iter_mut().zip(arrays.take::<U>());
    outputs.zip(starts[..=count].par_windows(2)).for_each(|((key, out), ends)| {
        (*key, *out) = (keys[ends[0] as usize], total(ends[0] as usize..ends[1] as usize));
    });
    arrays.take()[0] = count as u64;
}

fn in_runs(mean: usize, case: Case) -> Case {
    Case { detail: format!("runs of {mean}"), ..case.writing(1.0 / mean as f64) }
}

pub fn reduce_by_key(draw: &mut Draw) -> Case {
    let (kind, key, len) = (draw.one_of(&Type::SOME), draw.one_of(&Type::KEYS), draw.len);
    let mean = draw.between(1, (len / 4).min(100_000));
    let calls = some_type!(kind, T => key_type!(key, K => Calls::new(
        |mut a| a.take::<T>().reduce_by_key_into(&a.take::<K>(), ops::Sum, &mut a.take(), &mut a.take(), &mut a.take()),
        |mut a| {
            let x = a.take::<T>();
            plain_runs(a.take::<K>(), a, |run| <ops::Sum as Plain<T>>::total(0, &x[run]))
        },
    )));
    let (values, keys) =
        (Array::input(kind, len, Pattern::Terms), Array::below(key, len, Pattern::Runs, mean as f64));
    let arrays = [values, keys, Array::output(key, len), Array::output(kind.sum(), len), Array::count()];
    in_runs(mean, Case::new("reduce_by_key".into(), arrays, calls))
}

pub fn run_lengths(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::SOME), draw.len);
    let mean = draw.between(1, (len / 4).min(10_000));
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().run_lengths_into(&mut a.take(), &mut a.take::<u32>(), &mut a.take()),
        |mut a| plain_runs(a.take::<T>(), a, |run| run.len() as u32),
    ));
    let keys = Array::below(kind, len, Pattern::Runs, mean as f64);
    let arrays = [keys, Array::output(kind, len), Array::output(Type::U32, len), Array::count()];
    in_runs(mean, Case::new("run_lengths".into(), arrays, calls))
}

/// Adds what `term` gives for each index below `len` to the place that it names. Each task has totals of its own.
fn plain_totals<U: Number>(len: usize, out: &mut [U], term: impl Fn(usize) -> Option<(usize, U)> + Sync) {
    let (places, each) = (out.len(), TASK.max(out.len()).max(len / rayon::current_num_threads()));
    let add = |mut totals: Vec<U>, index: usize| {
        if let Some((place, x)) = term(index) {
            totals[place] = wrapping_sum(totals[place], x);
        }
        totals
    };
    let totals = (0..len).into_par_iter().with_min_len(each).fold(|| vec![U::ZERO; places], add);
    let totals = totals.reduce_with(|a, b| a.into_iter().zip(b).map(|(a, b)| wrapping_sum(a, b)).collect());
    out.copy_from_slice(&totals.unwrap_or_default());
}

fn histogram(draw: &mut Draw, kind: Type, bins: usize) -> Case {
    let (len, counter) = (draw.len, draw.one_of(&Type::INDICES));
    let pattern =
        draw.one_of(&[Pattern::Uniform, Pattern::Uniform, Pattern::Zipf, Pattern::HalfOne, Pattern::Sorted]);
    // CUB computes in the element's type, which bins halves rightly only from zero in steps of one.
    let step =
        if kind == Type::Bf16 || 3.0 * bins as f64 > kind.whole_numbers() { 1 } else { draw.one_of(&[1, 3]) };
    let low = if matches!(kind, Type::U8 | Type::U64 | Type::Bf16) { 0 } else { -(step * bins as i64 / 2) };
    let high = low + step * bins as i64;
    let calls = some_type!(kind, T => index_type!(counter, I => Calls::new(
        move |mut a| a.take::<T>().histogram_into(low.cast::<T>()..high.cast(), &mut a.take::<I>()),
        move |mut a| {
            let x = a.take::<T>();
            let bin = |i: usize| ((x[i].cast::<f64>() - low as f64) / step as f64) as usize;
            plain_totals::<I>(len, a.take(), |i| Some((bin(i), 1)).filter(|&(bin, _)| bin < bins))
        },
    )));
    let input =
        Array { kind, len, contents: Contents::Drawn(pattern, [bins as f64, step as f64, low as f64]) };
    let case = Case::new(format!("histogram {low} {high}"), [input, Array::output(counter, bins)], calls);
    // Libraries round differently what lies next to an edge.
    Case {
        detail: format!("{pattern:?}"),
        tolerance: if kind == Type::F32 { [4.0, 0.02] } else { [0.0; 2] },
        ..case
    }
}

pub fn few_bins(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::SOME);
    let bins = draw.between(2, (kind.whole_numbers() as usize).min(1 << 13) - 1);
    histogram(draw, kind, bins)
}

pub fn many_bins(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&[Type::I16, Type::I32, Type::I32, Type::F32, Type::F32, Type::U64, Type::F64]);
    let bins = draw.between(1 << 13, if kind == Type::I16 { 65_000 } else { 1 << 17 });
    Case { target: Target::peer(2.0), ..histogram(draw, kind, bins) }
}

pub fn scatter_add(draw: &mut Draw) -> Case {
    let (kind, index) =
        (draw.one_of(&[Type::I32, Type::F32, Type::F32, Type::I64, Type::F64]), draw.one_of(&Type::INDICES));
    let row = if draw.chance(0.8) { 1 } else { draw.between(2, 256.min(draw.len / 16)) };
    let len = draw.len / row;
    let (places, pattern, ratio) = match draw.one_of(&["few", "skewed", "spread"]) {
        "few" => (draw.between(1, 32), Pattern::Uniform, 20.0),
        "skewed" => (draw.between(1000.min(len), len), draw.one_of(&[Pattern::Zipf, Pattern::HalfOne]), 5.0),
        _ => {
            (draw.between(33, len), draw.one_of(&[Pattern::Uniform, Pattern::Uniform, Pattern::Sorted]), 0.95)
        }
    };
    let calls = typed!(kind, [I32 i32, F32 f32, I64 i64, F64 f64], T => index_type!(index, I => Calls::new(
        move |mut a| {
            let (x, indices) = (a.take::<T>(), a.take::<I>());
            a.take::<T>().view_mut([places, row])?.scatter_add(&indices, &x)
        },
        move |mut a| {
            let (x, indices) = (a.take::<T>(), a.take::<I>());
            plain_totals(x.len(), a.take(), |i| Some((indices[i / row] as usize * row + i % row, x[i])))
        },
    )));
    let out = Array { kind, len: places * row, contents: Contents::Zeros };
    let arrays = [
        Array::input(kind, len * row, Pattern::Terms),
        Array::below(index, len, pattern, places as f64),
        out,
    ];
    // A row spreads its additions over as many addresses, so it contends that much less.
    let target = if row == 1 { Target::peer(ratio) } else { Target::LEAST };
    Case { detail: format!("{pattern:?}"), target, ..Case::new(format!("scatter_add {row}"), arrays, calls) }
}
