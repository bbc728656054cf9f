//! The algorithms, on every back end, against `std` and ndarray.

mod arrays;
#[path = "../common/mod.rs"]
mod common;
mod errors;
mod kernels;
mod map;
mod memory;
mod reduce;
mod schedules;
mod sort;
mod transpose;
