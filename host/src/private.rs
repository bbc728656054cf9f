//! What the macros and the project's own tests need. None of it is a stable interface.

pub use crate::stencil::for_macros::*;
pub use warpcraft_kernels::ops::{GenerateKey, MapKey, ReduceKey};
pub use warpcraft_kernels::{generate_entries, map_entries, reduce_entries};
pub use warpcraft_std::args::{Accepts, Param, Slice, Value, counted};
pub use warpcraft_std::entry;
pub use warpcraft_std::kernel::{Code, Compiled, Kernel, Ptx, mix};

#[cfg(not(target_arch = "nvptx64"))]
pub use crate::{
    backend::Limits,
    device::{limited_simulator, memory_used},
    launch::{Argument, Launcher},
};

/// The keys in one tile of a sort, for keys of `size` bytes.
pub const fn sort_tile(size: usize) -> usize {
    let tuning = warpcraft_kernels::tuning::sort(size);
    tuning.threads * tuning.items
}
