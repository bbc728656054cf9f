//! What the macros and the project's own tests need. None of it is a stable interface.

pub use warpcraft_kernels::ops::{GenerateKey, MapKey, ReduceKey};
pub use warpcraft_kernels::{generate_entries, map_entries, reduce_entries};
pub use warpcraft_std::args::{Param, Slice, Value, counted};
pub use warpcraft_std::entry;
pub use warpcraft_std::kernel::{Code, Compiled, Kernel, Ptx, mix};

#[cfg(not(target_arch = "nvptx64"))]
pub use crate::{
    backend::Limits,
    device::{limited_simulator, memory_used},
    launch::{Argument, Launcher},
};
