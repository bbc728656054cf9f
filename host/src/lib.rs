//! GPU algorithms and GPU kernels in plain Rust.
//!
//! ```
//! use warpcraft::prelude::*;
//!
//! let device = Device::best()?;
//! let x = DeviceVec::from_slice(&device, &[2.0f32, -4.0, 8.0])?;
//! let y = DeviceVec::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let mut product = zip((&x, &y)).map(ops::Mul)?;
//! product.sort()?;
//! assert_eq!(product.to_vec()?, [-8.0, 2.0, 24.0]);
//! assert_eq!(product.sum()?, 18.0);
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! The algorithms are the methods of [`Data`] and [`DataMut`], and [`expr`] runs whole formulas as one
//! kernel. [`table`] groups and joins records, and [`routines`] has the rest of NumPy's everyday calls. Your own ops and kernels go in a file that
//! imports [`kernel`](mod@kernel) and is compiled by `warpcraft_build`.
#![cfg_attr(target_arch = "nvptx64", no_std)]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod kernel;
pub mod ops;
pub mod prelude;
pub mod stencil;
mod unroll;

pub use bytemuck::{Pod, Zeroable};
pub use half::{bf16, f16};
#[doc = include_str!("closure.md")]
pub use warpcraft_macros::closure;
pub use warpcraft_std::float::Float;
pub use warpcraft_std::number::Number;

#[cfg(not(target_arch = "nvptx64"))]
mod algorithms;
#[cfg(not(target_arch = "nvptx64"))]
mod api;
#[cfg(not(target_arch = "nvptx64"))]
mod array;
#[cfg(not(target_arch = "nvptx64"))]
pub mod batch;
#[cfg(doc)]
pub mod bounds;
#[cfg(not(target_arch = "nvptx64"))]
mod code;
#[cfg(not(target_arch = "nvptx64"))]
mod error;
#[cfg(not(target_arch = "nvptx64"))]
pub mod expr;
#[cfg(not(target_arch = "nvptx64"))]
pub mod graph;
#[cfg(not(target_arch = "nvptx64"))]
pub mod routines;
#[cfg(not(target_arch = "nvptx64"))]
mod runtime;
#[cfg(not(target_arch = "nvptx64"))]
pub mod table;
#[cfg(all(not(target_arch = "nvptx64"), any(feature = "nvtx", feature = "tracing")))]
mod trace;
#[cfg(not(target_arch = "nvptx64"))]
pub mod transfer;
#[cfg(not(target_arch = "nvptx64"))]
mod tuples;

#[cfg(not(target_arch = "nvptx64"))]
pub use {
    api::{Data, DataMut, IndexType, Order, Side, ptx},
    array::{
        ArrayView, ArrayViewMut, DeviceArray, DeviceSlice, DeviceSliceMut, DeviceVec, UnifiedVec,
        layout::{Axes, Axis},
        source::Owned,
        zip::{Zip, zip},
    },
    code::{grid::Grid, launcher::Launchable},
    error::{Error, ErrorKind, Result},
    runtime::{
        backend::{LaunchLimits, MemoryUsage, Resources},
        device::Device,
        event::Event,
        pinned::PinnedVec,
    },
    warpcraft_sim::AccessCounts,
};
