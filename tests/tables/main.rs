//! `table` and `routines`, on every back end, against `std` and ndarray.

#[path = "../common/mod.rs"]
mod common;
mod groups;
mod indexing;
mod joins;
mod kernels;
mod keys;
mod names;
mod orders;
mod statistics;
