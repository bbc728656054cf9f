//! A kernel library. It is `no_std`, so other crates' kernels can call it too.
#![no_std]

mod kernels;

pub use kernels::{Cube, cube, reversed};
