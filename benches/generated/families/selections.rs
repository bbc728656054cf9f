//! Selections, partitions and distinct keys.

use super::TASK;
use crate::arena::HostArrays;
use crate::case::{Array, Calls, Case};
use crate::draw::Draw;
use crate::element::{Type, index_type, some_type};
use crate::kernels::{Below, Pattern};
use rayon::prelude::*;
use warpcraft::Number;
use warpcraft::prelude::*;

/// Writes what `kept` gives for each index below `len`, in order, and returns how many that is.
pub fn compact<T: Number>(len: usize, out: &mut [T], kept: impl Fn(usize) -> Option<T> + Sync) -> u64 {
    let task = |number: usize| (number * TASK..len.min((number + 1) * TASK)).filter_map(&kept);
    let counts =
        Vec::from_par_iter((0..len.div_ceil(TASK)).into_par_iter().map(|number| task(number).count()));
    let mut rest = out;
    let parts = Vec::from_iter(counts.iter().filter_map(|&count| rest.split_off_mut(..count)));
    parts
        .into_par_iter()
        .enumerate()
        .for_each(|(number, part)| part.iter_mut().zip(task(number)).for_each(|(out, x)| *out = x));
    counts.iter().sum::<usize>() as u64
}

/// [`compact`] into the next array, with the count in the one after.
fn plain<T: Number>(mut arrays: HostArrays<'_>, len: usize, kept: impl Fn(usize) -> Option<T> + Sync) {
    let count = compact(len, arrays.take(), kept);
    arrays.take()[0] = count;
}

/// A type, a length, and the percentage that is kept.
fn drawn(draw: &mut Draw) -> (Type, usize, u32) {
    (draw.one_of(&Type::SOME), draw.len, draw.one_of(&[1, 3, 10, 30, 50, 70, 90, 99]))
}

fn keeping(percent: u32, case: Case) -> Case {
    Case { detail: format!("{percent}% kept"), ..case.writing(f64::from(percent) / 100.0) }
}

pub fn select(draw: &mut Draw) -> Case {
    let (kind, len, percent) = drawn(draw);
    let calls = some_type!(kind, T => Calls::new(
        move |mut a| a.take::<T>().select_into(Below::<T>(percent.cast()), &mut a.take(), &mut a.take()),
        move |mut a| {
            let x = a.take::<T>();
            plain(a, len, |i| (x[i] < percent.cast()).then_some(x[i]))
        },
    ));
    let arrays = [Array::below(kind, len, Pattern::Uniform, 100.0), Array::output(kind, len), Array::count()];
    keeping(percent, Case::new(format!("select {percent}"), arrays, calls))
}

pub fn partition(draw: &mut Draw) -> Case {
    let (kind, len, percent) = drawn(draw);
    let calls = some_type!(kind, T => Calls::new(
        move |mut a| a.take::<T>().partition_into(Below::<T>(percent.cast()), &mut a.take(), &mut a.take(), &mut a.take()),
        move |mut a| {
            let x = a.take::<T>();
            let [passed, _] = [true, false].map(|side| compact(len, a.take(), |i| ((x[i] < percent.cast()) == side).then_some(x[i])));
            a.take()[0] = passed;
        },
    ));
    let out = Array::output(kind, len);
    let arrays = [Array::below(kind, len, Pattern::Uniform, 100.0), out.clone(), out, Array::count()];
    Case::new(format!("partition {percent}"), arrays, calls).writing(0.5)
}

fn flags(kind: Type, len: usize, percent: u32) -> Array {
    Array::below(kind, len, Pattern::Flags, f64::from(percent) / 100.0)
}

pub fn masked(draw: &mut Draw) -> Case {
    let (kind, len, percent) = drawn(draw);
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().select_masked_into(&a.take(), &mut a.take(), &mut a.take()),
        move |mut a| {
            let (x, mask) = (a.take::<T>(), a.take::<u8>());
            plain(a, len, |i| (mask[i] != 0).then_some(x[i]))
        },
    ));
    let arrays = [
        Array::input(kind, len, Pattern::Noise),
        flags(Type::U8, len, percent),
        Array::output(kind, len),
        Array::count(),
    ];
    keeping(percent, Case::new("masked".into(), arrays, calls))
}

pub fn nonzero(draw: &mut Draw) -> Case {
    let ((kind, len, percent), index) = (drawn(draw), draw.one_of(&Type::INDICES));
    let calls = some_type!(kind, T => index_type!(index, I => Calls::new(
        |mut a| a.take::<T>().nonzero_into(&mut a.take::<I>(), &mut a.take()),
        move |mut a| {
            let x = a.take::<T>();
            plain(a, len, |i| (x[i] != T::ZERO).then_some(i as I))
        },
    )));
    keeping(
        percent,
        Case::new(
            "nonzero".into(),
            [flags(kind, len, percent), Array::output(index, len), Array::count()],
            calls,
        ),
    )
}

pub fn unique(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::SOME), draw.len);
    let mean = draw.between(1, (len / 4).min(10_000));
    let calls = some_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().unique_into(&mut a.take(), &mut a.take()),
        move |mut a| {
            let x = a.take::<T>();
            plain(a, len, |i| (i == 0 || x[i] != x[i - 1]).then_some(x[i]))
        },
    ));
    let arrays =
        [Array::below(kind, len, Pattern::Runs, mean as f64), Array::output(kind, len), Array::count()];
    Case {
        detail: format!("runs of {mean}"),
        ..Case::new("unique".into(), arrays, calls).writing(1.0 / mean as f64)
    }
}
