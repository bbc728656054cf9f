//! The algorithms, on every back end, against `std` and ndarray.

mod arrays;
#[path = "../common/mod.rs"]
mod common;
mod errors;
mod group;
mod indexed;
mod kernels;
mod map;
mod memory;
mod merge;
mod pairs;
mod reduce;
mod scan;
mod schedules;
mod select;
mod sort;
mod sort_paths;
mod sort_segments;
mod soundness;
mod top_k;
mod transpose;
