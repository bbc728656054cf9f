//! Groups, joins, set operations and sorts by several columns. Their calls make their own results, as the peers' mostly do.

use super::orders::upwards;
use crate::case::{Array, Calls, Case, Target, keep, kept};
use crate::draw::Draw;
use crate::element::{Type, key_type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use warpcraft::prelude::*;
use warpcraft::{Number, table};

/// The rows from which the targets are above the peers' speed.
pub const MANY: usize = 100_000_000;

/// PyTorch's sorts of more rows would not fit beside the arrays.
pub fn rows(draw: &Draw) -> usize {
    draw.len.min(2 * MANY)
}

fn group_calls<K: Number, V: Number>(is_order_free: bool) -> Calls {
    Calls::making(
        move |mut a| {
            let (keys, values) = (a.take::<K>(), a.take::<V>());
            let groups =
                if is_order_free { table::group_by(&keys).any_order() } else { table::group_by(&keys) };
            let (keys, sums) = groups.aggregate((&values, ops::Sum))?;
            Ok(Box::new(move |a| keep(&sums, keep(&keys, a.skip(2))?).map(drop)))
        },
        |mut a| {
            let mut pairs =
                Vec::from_par_iter(a.take::<K>().par_iter().copied().zip(a.take::<V>().par_iter().copied()));
            pairs.par_sort_unstable_by(|a, b| upwards(&a.0, &b.0));
            for ((run, key), sum) in
                pairs.chunk_by(|a, b| a.0 == b.0).zip(a.take::<K>()).zip(a.take::<V::Sum>())
            {
                (*key, *sum) =
                    (run[0].0, run.iter().fold(Number::ZERO, |sum: V::Sum, pair| sum + pair.1.cast()));
            }
        },
    )
}

pub fn groups(draw: &mut Draw) -> Case {
    let (len, key) = (rows(draw), draw.one_of(&[Type::U64, Type::U64, Type::U64, Type::I32]));
    let (value, is_order_free) = draw.one_of(&[
        (Type::I32, true),
        (Type::F32, true),
        (Type::F64, true),
        (Type::F32, false),
        (Type::F64, false),
    ]);
    let [few, any] = [draw.between(1, 1000), draw.between(1000, len)];
    let (pattern, count) = draw.one_of(&[
        (Pattern::Ids, 100),
        (Pattern::Ids, few),
        (Pattern::Ids, len / 1000 + 1),
        (Pattern::Ids, len / 10),
        (Pattern::Ids, any),
        (Pattern::EachId, len),
        (Pattern::ZipfIds, any),
    ]);
    let margin = match (pattern, count, is_order_free) {
        _ if len < MANY || key != Type::U64 => 1.0,
        (Pattern::Ids, ..=100, true) => 6.0,
        (Pattern::Ids, ..=100, false) => 3.0,
        (Pattern::Ids, ..=100_001, true) => 2.5,
        _ => 1.0,
    };
    let calls = key_type!(key, K => typed!(value, [I32 i32, F32 f32, F64 f64], V => group_calls::<K, V>(is_order_free)));
    let (keys, values) =
        (Array::below(key, len, pattern, count as f64), Array::input(value, len, Pattern::Terms));
    let arrays =
        [keys, values, Array::output(key, count.min(len)), Array::output(value.sum(), count.min(len))];
    let detail = format!("{pattern:?} of {count}{}", if is_order_free { "" } else { ", repeatable" });
    Case { detail, target: Target::peer(margin), ..Case::new("group".into(), arrays, calls) }
}

/// Each key with its row, in order.
fn numbered(keys: &[u64]) -> Vec<(u64, u64)> {
    let mut pairs = Vec::from_par_iter(keys.par_iter().enumerate().map(|(row, &key)| (key, row as u64)));
    pairs.par_sort_unstable();
    pairs
}

fn rows_of(numbered: &[(u64, u64)], key: u64) -> impl Iterator<Item = u64> {
    numbered[numbered.partition_point(|pair| pair.0 < key)..]
        .iter()
        .take_while(move |pair| pair.0 == key)
        .map(|pair| pair.1)
}

pub fn joins(draw: &mut Draw) -> Case {
    let (len, any) = (rows(draw), draw.between(16, rows(draw)));
    let (others, pattern) = (
        draw.one_of(&[len / 100 + 16, len, any]),
        draw.one_of(&[Pattern::EachId, Pattern::EachId, Pattern::Ids]),
    );
    let spread = draw.one_of(&[1, 1, 2, 20]);
    let inputs = [
        Array::below(Type::U64, len, Pattern::Ids, (spread * others) as f64),
        Array::below(Type::U64, others, pattern, others as f64),
    ];
    let detail = format!("{pattern:?}, one in {spread} matches");
    if draw.chance(0.2) {
        let calls = Calls::making(
            |mut a| table::is_in(&a.take::<u64>(), &a.take::<u64>()).map(|marks| kept(2, marks)),
            |mut a| {
                let (left, right) = (a.take::<u64>(), numbered(a.take()));
                a.take::<u8>()
                    .par_iter_mut()
                    .zip(left)
                    .for_each(|(mark, key)| *mark = rows_of(&right, *key).next().is_some().into())
            },
        );
        return Case {
            detail,
            ..Case::new("is_in".into(), [&inputs[..], &[Array::output(Type::U8, len)]].concat(), calls)
        };
    }
    let calls = Calls::making(
        |mut a| {
            let (left, right) = table::inner_join(&a.take::<u64>(), &a.take::<u64>())?;
            Ok(Box::new(move |a| keep(&right, keep(&left, a.skip(2))?).map(drop)))
        },
        |mut a| {
            let (left, right) = (a.take::<u64>(), numbered(a.take()));
            let of_row =
                |(row, &key): (usize, &u64)| rows_of(&right, key).map(move |right| (row as u64, right));
            let pairs = Vec::from_par_iter(left.par_iter().enumerate().flat_map_iter(of_row));
            a.take::<u64>()
                .par_iter_mut()
                .zip(a.take::<u64>())
                .zip(pairs)
                .for_each(|((left, right), pair)| (*left, *right) = pair)
        },
    );
    let output = Array::output(Type::U64, len + len / 8 + 200);
    let case = Case::new("join".into(), [&inputs[..], &[output.clone(), output]].concat(), calls);
    let margin = if len >= MANY && others <= len / 100 + 16 { 2.0 } else { 1.0 };
    Case { detail, target: Target::peer(margin), ..case.writing(0.89 / spread as f64) }
}

fn set_calls<K: Number>(operation: &'static str) -> Calls {
    Calls::making(
        move |mut a| {
            let (a, b) = (a.take::<K>(), a.take::<K>());
            let result = match operation {
                "intersection" => table::intersection(&a, &b),
                "union" => table::union(&a, &b),
                "difference" => table::difference(&a, &b),
                _ => table::symmetric_difference(&a, &b),
            };
            Ok(kept(2, result?))
        },
        move |mut a| {
            let (mut x, mut y, mut out) = (&*a.take::<K>(), &*a.take::<K>(), a.take::<K>().iter_mut());
            while let Some(&least) = x.first().into_iter().chain(y.first()).min_by(|a, b| upwards(*a, *b)) {
                let [in_x, in_y] = [&mut x, &mut y]
                    .map(|side| side.first() == Some(&least) && side.split_off_first().is_some());
                let is_kept = match operation {
                    "intersection" => in_x && in_y,
                    "union" => true,
                    "difference" => in_x && !in_y,
                    _ => in_x != in_y,
                };
                out.by_ref().take(is_kept.into()).for_each(|key| *key = least);
            }
        },
    )
}

pub fn sets(draw: &mut Draw) -> Case {
    let (kind, operation) = (
        draw.one_of(&Type::KEYS),
        draw.one_of(&["intersection", "union", "difference", "symmetric_difference"]),
    );
    let (len, others) = (rows(draw), draw.between(rows(draw) / 30, rows(draw)));
    let width = draw.between(len / 8, 4 * len);
    let [a, b] = [len, others].map(|len| Array::below(kind, len, Pattern::Sorted, width as f64));
    let case = Case::new(
        format!("set {operation}"),
        [a, b, Array::output(kind, len + others)],
        key_type!(kind, K => set_calls::<K>(operation)),
    );
    Case { detail: format!("below {width}"), ..case.writing(0.5) }
}

fn order_calls<K: Number>() -> Calls {
    Calls::making(
        |mut a| table::argsort_lex((&a.take::<K>(), &a.take::<f32>())).map(|order| kept(2, order)),
        |mut a| {
            let (first, second, order) = (&*a.take::<K>(), &*a.take::<f32>(), a.take::<u64>());
            order.par_iter_mut().enumerate().for_each(|(row, number)| *number = row as u64);
            order.par_sort_by(|&a, &b| {
                upwards(&first[a as usize], &first[b as usize])
                    .then(upwards(&second[a as usize], &second[b as usize]))
            })
        },
    )
}

pub fn orders(draw: &mut Draw) -> Case {
    let (kind, len) = (draw.one_of(&Type::KEYS), rows(draw));
    let (pattern, count) = (draw.one_of(&[Pattern::Ids, Pattern::Uniform]), draw.between(2, len));
    let arrays = [
        Array::below(kind, len, pattern, count as f64),
        Array::input(Type::F32, len, Pattern::Noise),
        Array::output(Type::U64, len),
    ];
    Case {
        detail: format!("{pattern:?} of {count}"),
        ..Case::new("lexsort".into(), arrays, key_type!(kind, K => order_calls::<K>()))
    }
}
