//! What the macros, the adapters and the project's own tests need. None of it is a stable interface.

pub use warpcraft_kernels::ops::traits::{CompareKey, GenerateKey, MapKey, PredicateKey, ReduceKey};
pub use warpcraft_kernels::sort::sampled;
pub use warpcraft_kernels::stencil::{CompiledStencil, Direct, StencilKey, counted_range, reach_of};
pub use warpcraft_kernels::{
    compare_entries, generate_entries, map_entries, predicate_entries, reduce_entries, stencil_entries,
    tuning,
};
pub use warpcraft_macros::record_dependencies;
pub use warpcraft_std::args::{Accepts, Param, Slice, Value, counted};
pub use warpcraft_std::kernel::{Code, Compiled, Kernel, Ptx, mix_field};
pub use warpcraft_std::{always_inline, entry, probe, unroll};

#[cfg(not(target_arch = "nvptx64"))]
pub use crate::code::launcher::{Argument, Launcher};
#[cfg(all(not(target_arch = "nvptx64"), feature = "cuda"))]
pub use crate::code::program::spliced_ptx;
#[cfg(not(target_arch = "nvptx64"))]
pub use crate::runtime::backend::Limits;
#[cfg(all(not(target_arch = "nvptx64"), feature = "cuda"))]
pub use crate::runtime::backend::cuda::open_gpus_as_basic;
#[cfg(not(target_arch = "nvptx64"))]
pub use crate::runtime::device::adapters;
#[cfg(not(target_arch = "nvptx64"))]
pub use crate::runtime::device::hooks::{
    RadixPath, SortPath, limited_gpu, limited_simulator, memory_used, refusing_allocation, sort_paths,
    unlaunched_kernels,
};
