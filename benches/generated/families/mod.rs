//! The families of workloads. Each draws a case: its arrays, our call, and the same in plain Rust on rayon.

mod groups;
mod moves;
mod orders;
mod reductions;
mod routines;
mod scans;
mod selections;
mod sorts;
mod tables;

use crate::case::Case;
use crate::draw::Draw;

#[derive(Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    pub draw: fn(&mut Draw) -> Case,
}

macro_rules! families {
    ($($name:literal $draw:path,)*) => { [$(Family { name: $name, draw: $draw }),*] };
}

pub const ALL: [Family; 37] = families! {
    "map" moves::map,
    "map, transposed input" moves::transposed_map,
    "reduce" reductions::whole,
    "reduce an axis" reductions::wide_axis,
    "reduce an axis, narrow" reductions::narrow_axis,
    "reduce segments" reductions::segments,
    "reduce by key" groups::reduce_by_key,
    "run lengths" groups::run_lengths,
    "scan" scans::whole,
    "scan by key" scans::by_key,
    "scan an axis" scans::axis,
    "select" selections::select,
    "select by a mask" selections::masked,
    "partition" selections::partition,
    "nonzero" selections::nonzero,
    "unique" selections::unique,
    "histogram" groups::few_bins,
    "histogram, many bins" groups::many_bins,
    "gather, scatter" moves::picks,
    "scatter_add" groups::scatter_add,
    "search_sorted" orders::search,
    "merge" orders::merge,
    "permute" moves::permute,
    "transpose, odd widths" moves::odd_transpose,
    "stencil" moves::blur,
    "sort" sorts::sort,
    "sort pairs" sorts::pairs,
    "argsort" sorts::argsort,
    "sort segments" sorts::segments,
    "top-k" sorts::top,
    "group_by" tables::groups,
    "join" tables::joins,
    "set operations" tables::sets,
    "argsort_lex" tables::orders,
    "median" routines::medians,
    "sampling" routines::samples,
    "everyday calls" routines::everyday,
};

/// The elements that a task of rayon takes in the plain forms.
const TASK: usize = 1 << 14;

fn words(numbers: &[usize]) -> String {
    Vec::from_iter(numbers.iter().map(usize::to_string)).join(" ")
}
