//! What kernel code calls: indices, barriers, shuffles, atomics, shared memory and maths.
//!
//! On the GPU each is a PTX instruction. Elsewhere it calls the simulator, so kernels need no `cfg`.
//! This crate is internal: users reach it through `warpcraft::kernel`.
#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx))]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]

mod arch;
pub mod args;
pub mod atomic;
#[cfg(not(target_arch = "nvptx64"))]
pub mod computed;
pub mod divisor;
pub mod fast;
pub mod float;
pub mod flushing;
pub mod global;
mod hint;
pub mod kernel;
pub mod number;
pub mod shared;
pub mod thread;
pub mod warp;

#[cfg(target_arch = "nvptx64")]
pub mod print;
pub use hint::{
    add_bytes, always_inline, byte_of, less_borrow, no_unroll, opaque_zero, optimisation_barrier,
    optimisation_barrier_wide, recip_of_normal, saturating_u32, steps, swap_halves, word_of,
};
#[cfg(not(target_arch = "nvptx64"))]
pub use std::println;
