//! Every algorithm, in its plain, `_into` and in-place forms, each checked against a few lines of `std`.

mod formulas;
mod moves;
mod orders;
mod records;
mod routines;
mod selections;
mod totals;

use crate::common::*;
use crate::trial::Trial;
use warpcraft::{Number, Order, Result};

pub type Algorithm = (&'static str, fn(&Trial) -> Result<()>);

macro_rules! table {
    ($($family:ident::$name:ident $(<$type:ty>)?,)*) => {
        &[$((concat!(stringify!($name) $(, " of ", stringify!($type))?), $family::$name $(::<$type>)?)),*]
    };
}

/// Those that compare or add numbers: floats for their order, and bytes for their width.
macro_rules! of_numbers {
    ($type:ty) => {
        table![
            moves::map<$type>,
            moves::fill<$type>,
            moves::transpose<$type>,
            moves::reverse<$type>,
            moves::gather_and_scatter<$type>,
            formulas::formula<$type>,
            formulas::formula_of_rows<$type>,
            formulas::formula_sinks<$type>,
            totals::reduce<$type>,
            totals::reduce_axis<$type>,
            totals::scan<$type>,
            totals::scan_axis<$type>,
            totals::by_key<$type>,
            totals::segments<$type>,
            totals::histogram<$type>,
            selections::masked<$type>,
            selections::nonzero<$type>,
            selections::runs<$type>,
            orders::sort<$type>,
            orders::sort_pairs<$type>,
            orders::sort_axis<$type>,
            orders::sort_segments<$type>,
            orders::argsort<$type>,
            orders::top_k<$type>,
            orders::merge_and_search<$type>,
            records::groups<$type>,
            records::joins<$type>,
            records::lexical_order<$type>,
            records::sets<$type>,
            routines::along_axes<$type>,
            routines::searched_rows<$type>,
            routines::quantiles<$type>,
        ]
    };
}

pub const OF_FLOATS: &[Algorithm] = of_numbers!(f32);
pub const OF_BYTES: &[Algorithm] = of_numbers!(u8);

/// Those that take a user's op. It panics if it sees padding.
pub const OF_OPS: &[Algorithm] = table![
    moves::map_by_op,
    moves::generate,
    moves::stencil,
    moves::scatter_add,
    formulas::formula_by_op,
    totals::reduce_by_op,
    totals::scan_by_op,
    totals::groups_by_op,
    selections::select_and_partition,
    orders::sort_by,
    orders::sort_by_key,
    orders::merge_by,
    records::distinct_keys,
    routines::tokens,
    routines::expansions,
];

pub fn every_algorithm() -> impl Iterator<Item = &'static Algorithm> {
    OF_FLOATS.iter().chain(OF_BYTES).chain(OF_OPS)
}

/// Runs these algorithms, and names the one that fails.
pub fn run<'a>(trial: &Trial, algorithms: impl IntoIterator<Item = &'a Algorithm>) {
    for (name, algorithm) in algorithms {
        println!("{name} under {trial:?}");
        algorithm(trial).unwrap();
    }
}

/// The row-major indices of each part that an algorithm treats by itself.
type Parts = Vec<Vec<u64>>;

fn whole(trial: &Trial) -> Parts {
    vec![(0..trial.len() as u64).collect()]
}

fn lanes(trial: &Trial, axis: usize) -> Parts {
    let steps = [trial.shape[1], 1];
    let lane = |lane| (0..trial.shape[axis]).map(move |i| (i * steps[axis] + lane * steps[1 - axis]) as u64);
    (0..trial.shape[1 - axis]).map(|number| lane(number).collect()).collect()
}

fn segments_of(offsets: &[u32]) -> Parts {
    offsets.windows(2).map(|ends| (ends[0].into()..ends[1].into()).collect()).collect()
}

fn runs_of<T: Number>(keys: &[T]) -> Parts {
    let equal = |&a: &u64, &b: &u64| compare(Order::Ascending, &keys[a as usize], &keys[b as usize]).is_eq();
    Vec::from_iter(0..keys.len() as u64).chunk_by(equal).map(Vec::from).collect()
}

/// What `work` makes of each part.
fn of_each<T: Copy, U>(values: &[T], parts: &Parts, work: impl Fn(&[T]) -> U) -> Vec<U> {
    parts.iter().map(|part| work(&picked(values, part))).collect()
}

/// Puts what `work` makes of each part where that part was.
fn within_each<T: Copy, U: Copy + Default>(
    values: &[T],
    parts: &Parts,
    work: impl Fn(&[T]) -> Vec<U>,
) -> Vec<U> {
    let mut results = vec![U::default(); values.len()];
    for (part, made) in parts.iter().zip(of_each(values, parts, work)) {
        part.iter().zip(made).for_each(|(&place, result)| results[place as usize] = result);
    }
    results
}

/// For results that may be either zero, or any NaN.
#[track_caller]
fn assert_equal<T: Number>(found: &[T], wanted: &[T]) {
    assert_eq!(found.len(), wanted.len());
    if let Some(i) = (0..found.len()).find(|&i| compare(Order::Ascending, &found[i], &wanted[i]).is_ne()) {
        panic!("element {i} of {} is {}, not {}", found.len(), found[i], wanted[i]);
    }
}
