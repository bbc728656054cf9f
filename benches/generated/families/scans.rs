//! Scans: of everything, by key and along an axis.

use super::reductions::{Plain, wrapping_sum};
use super::{TASK, words};
use crate::arena::Arrays;
use crate::case::{Array, Calls, Case, Target};
use crate::draw::Draw;
use crate::element::{Type, any_type, key_type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// A segmented scan in two passes. An exclusive one must have no heads.
fn plain_scan<T: Number, U: Number>(
    (x, out): (&[T], &mut [U]),
    (identity, join): (U, impl Fn(U, U) -> U + Sync),
    is_head: impl Fn(usize) -> bool + Sync,
    is_exclusive: bool,
) {
    let next = |total: U, index: usize| join(if is_head(index) { identity } else { total }, x[index].cast());
    let task = |number: usize| number * TASK..x.len().min((number + 1) * TASK);
    let totals = (0..x.len().div_ceil(TASK) - 1).into_par_iter();
    let totals = totals.map(|number| (task(number).any(&is_head), task(number).fold(identity, next)));
    let mut carries = vec![identity];
    for (has_head, total) in Vec::from_par_iter(totals) {
        carries.push(if has_head { total } else { join(carries[carries.len() - 1], total) });
    }
    out.par_chunks_mut(TASK).zip(carries).enumerate().for_each(|(number, (out, mut total))| {
        for (index, out) in task(number).zip(out) {
            let before = std::mem::replace(&mut total, identity);
            total = next(before, index);
            *out = if is_exclusive { before } else { total };
        }
    });
}

/// Running sums along the middle axis.
fn plain_sums<T: Number, U: Number>(
    [outer, len, inner]: [usize; 3],
    x: &[T],
    out: &mut [U],
    is_exclusive: bool,
) {
    if outer * inner == 1 {
        return plain_scan((x, out), (U::ZERO, wrapping_sum), |_| false, is_exclusive);
    }
    out.par_chunks_mut(len * inner).zip(x.par_chunks(len * inner)).for_each(|(out, x)| {
        for (index, &x) in x.iter().enumerate() {
            out[index] = wrapping_sum(index.checked_sub(inner).map_or(U::ZERO, |above| out[above]), x.cast());
        }
    });
}

/// Evaluates `$body` with `$t` as the input's type and `$u` as the output's, which is its sum's or a narrow integer.
macro_rules! sum_types {
    ($kind:expr, $out:expr, $t:ident, $u:ident => $body:expr) => {
        match $out {
            Type::U32 => typed!($kind, [U8 u8, U16 u16, U32 u32], $t => { type $u = u32; $body }),
            Type::I32 => typed!($kind, [I8 i8, I16 i16, I32 i32], $t => { type $u = i32; $body }),
            _ => any_type!($kind, $t => { type $u = <$t as Number>::Sum; $body }),
        }
    };
}

/// The types of a running sum's input and output.
fn types(draw: &mut Draw) -> (Type, Type) {
    let (kind, is_narrow) = (draw.one_of(&Type::ALL), draw.chance(0.6));
    match kind.sum() {
        Type::U64 if is_narrow && kind.size() <= 4 => (kind, Type::U32),
        Type::I64 if is_narrow && kind.size() <= 4 => (kind, Type::I32),
        wide => (kind, wide),
    }
}

fn sums(draw: &mut Draw, shape @ [outer, len, inner]: [usize; 3], is_exclusive: bool) -> Case {
    let (kind, out) = types(draw);
    let calls = sum_types!(kind, out, T, U => Calls::new(
        move |mut a: Arrays<'_>| -> Result<()> {
            let (x, out) = (a.take::<T>(), &mut a.take::<U>());
            match outer * inner {
                1 if is_exclusive => x.exclusive_scan_into(Number::ZERO, ops::Sum, out),
                1 => x.inclusive_scan_into(ops::Sum, out),
                _ => x.view(shape)?.inclusive_scan_axis_into(Axis(1), ops::Sum, out),
            }
        },
        move |mut a| plain_sums::<T, U>(shape, a.take(), a.take(), is_exclusive),
    ));
    let job = format!("scan {} {}", if is_exclusive { "exclusive" } else { "sum" }, words(&shape));
    let len = outer * len * inner;
    let case = Case::new(job, [Array::input(kind, len, Pattern::Terms), Array::output(out, len)], calls);
    Case { target: if inner == 1 { Target::peer(1.0) } else { Target::LEAST }, ..case }
}

pub fn whole(draw: &mut Draw) -> Case {
    let (len, op, kind) =
        (draw.len, draw.one_of(&["sum", "sum", "exclusive", "max"]), draw.one_of(&Type::ALL));
    if op != "max" {
        return sums(draw, [1, len, 1], op == "exclusive");
    }
    let calls = any_type!(kind, T => Calls::new(
        |mut a| a.take::<T>().inclusive_scan_into(ops::Max, &mut a.take::<T>()),
        |mut a| plain_scan::<T, T>((a.take(), a.take()), (T::LOWEST, <ops::Max as Plain<T>>::join), |_| false, false),
    ));
    let arrays = [Array::input(kind, len, Pattern::Noise), Array::output(kind, len)];
    Case { target: Target::peer(1.0), ..Case::new(format!("scan max 1 {len} 1"), arrays, calls) }
}

pub fn axis(draw: &mut Draw) -> Case {
    let shape = draw.around_axis();
    sums(draw, shape, false)
}

pub fn by_key(draw: &mut Draw) -> Case {
    let ((kind, out), key, len) = (types(draw), draw.one_of(&Type::KEYS), draw.len);
    let mean = draw.between(1, (len / 4).min(1_000_000));
    let calls = sum_types!(kind, out, T, U => key_type!(key, K => Calls::new(
        |mut a| a.take::<T>().inclusive_scan_by_key_into(&a.take::<K>(), ops::Sum, &mut a.take::<U>()),
        |mut a| {
            let (x, keys) = (a.take::<T>(), a.take::<K>());
            plain_scan::<T, U>((x, a.take()), (U::ZERO, wrapping_sum), |i| i > 0 && keys[i] != keys[i - 1], false)
        },
    )));
    let keys = Array::below(key, len, Pattern::Runs, mean as f64);
    let case = Case::new(
        "scan_by_key".into(),
        [Array::input(kind, len, Pattern::Terms), keys, Array::output(out, len)],
        calls,
    );
    Case { detail: format!("runs of {mean}"), target: Target::peer(1.0), ..case }
}
