//! The calls that are fuzzed. To add one, write a function of a `Case` that is generic in its element, and list it.

mod copies;
mod expressions;
pub mod folds;
mod groups;
mod indexed;
mod maps;
mod orders;
mod reductions;
mod routines;
mod scans;
mod selections;
mod sorts;
mod tables;

use crate::case::Case;
use crate::kernels::Hash;
use warpcraft::ops::*;
use warpcraft::{Result, bf16, f16};

/// A call's name, and an instance for each element type.
pub type Call = (&'static str, &'static [(&'static str, fn(&mut Case) -> Result<()>)]);

/// An element that is no number, and whose size is no power of two.
type Record = [u16; 3];

macro_rules! calls {
    ($($module:ident::$call:ident $(<$with:ty>)?: $($type:ty),+;)*) => {
        pub const CALLS: &[Call] = &[$(calls!(@ $module::$call [$($with)?] $($type),+)),*];
    };
    (@ $module:ident::$call:ident [] $($type:ty),+) => {
        (stringify!($module::$call), &[$((stringify!($type), $module::$call::<$type>)),+])
    };
    (@ $module:ident::$call:ident [$with:ty] $($type:ty),+) => {
        (stringify!($module::$call<$with>), &[$((stringify!($type), $module::$call::<$type, $with>)),+])
    };
}

// Each instance compiles its kernels for the simulator, so most calls take a type of each size or kind, not all twelve.
calls! {
    copies::copy: u8, f16, u32, f64, Record;
    copies::permute: u8, f16, u32, f64, Record;
    copies::reverse: u8, u32, Record;
    maps::arithmetic: u8, i16, bf16, i32, f32, u64, f64;
    maps::negate: i8, f16, u32, f64;
    maps::cast<f32>: u8, f16, i64, f64;
    maps::cast<i16>: i8, bf16, f32, u64;
    maps::fill: u8, f16, u32, f64, Record;
    maps::fill_with: u64;
    maps::fill_randomly: f16, f32, f64;
    reductions::all<Sum>: u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64;
    reductions::all<Min>: i8, f16, f32, u64;
    reductions::all<Hash>: u32;
    reductions::axes<Sum>: u8, f16, i32, f32, f64;
    reductions::axes<Max>: i8, bf16, u32, f64;
    reductions::axes<Hash>: u32;
    reductions::places: u8, f32;
    reductions::statistics: i16, f32;
    reductions::products: i8, u64;
    reductions::dot: u8, f16, f32, i64;
    reductions::truth: u8, f32;
    scans::all<Sum>: u8, f16, u32, f32, i64;
    scans::all<Max>: i16, f64;
    scans::all<Hash>: u32;
    scans::axis<Sum>: u8, f16, u32, f32, i64;
    scans::axis<Hash>: u32;
    scans::by_key<Sum>: u8, f32, i64;
    scans::by_key<Hash>: u32;
    groups::by_key<Sum>: u8, f32, i64;
    groups::by_key<Hash>: u32;
    groups::segments<Sum>: u8, f32, i64;
    groups::segments<Hash>: u32;
    groups::run_lengths: i8, f16, u32, f64;
    groups::histogram: u8, i16, i32, u64, f16, f32;
    selections::select: u8, f32, i64;
    selections::partition: u8, f32, i64;
    selections::masked: u8, f16, u32, f64, Record;
    selections::nonzero: i8, f16, u32, f64;
    selections::unique: i8, f16, u32, f64;
    sorts::keys: u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64;
    sorts::pairs<u32>: i8, f16, u32, f32, i64;
    sorts::pairs<u64>: u16, i32, f64;
    sorts::pairs<Record>: u8, f32;
    sorts::argsort: u8, bf16, i32, f32, u64;
    sorts::top_k: i8, f16, u32, f32, f64;
    sorts::by_key: i16, f32;
    sorts::by_comparator: u16, u32, u64;
    orders::is_sorted: i8, f16, u32, f64;
    orders::merge: i8, f16, u32, f64;
    orders::by_comparator: u16, u32, u64;
    orders::search: i8, f16, u32, f64;
    indexed::gather<u32>: u8, f32, Record;
    indexed::gather<i64>: f16, u64;
    indexed::scatter<u64>: u8, f32, f64, Record;
    indexed::scatter_add<u32>: u32, f32, i64;
    tables::groups: u8, f16, i32, f64;
    tables::two_columns<f64>: i8, u64;
    tables::two_columns<i16>: f32;
    tables::joins: i8, f32, u64;
    tables::sets: u16, i32, f64;
    routines::along_axis: u8, f32, u64;
    routines::joined: u8, f64;
    routines::repeated: i32, u64;
    routines::quantiles: i8, f16, f32, i64;
    routines::searched_rows: u8, f32;
    routines::tokens: f16, f32;
    expressions::stored: u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64;
    expressions::updated: u8, f16, f32, i64;
    expressions::filtered: u8, f16, f32, i64;
    expressions::scanned: u8, f32;
    expressions::binned: f32, i64;
}

fn picked<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| values[index]).collect()
}
