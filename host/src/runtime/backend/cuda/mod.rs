//! The CUDA back end. Nothing outside this folder names cust.

mod event;
mod gpu;
mod graph;
mod library;
mod memory;
mod module;
mod pool;
mod spliced;
mod staging;
mod status;
mod stream;

use super::{GivenStream, Opened};
use crate::error::Result;

pub(crate) use gpu::count;
pub use gpu::open_gpus_as_basic;

/// Opens a queue on GPU `index`: someone else's stream, or a new one.
///
/// # Safety
/// A given stream is valid, and outlives the queue.
pub(crate) unsafe fn open(index: usize, stream: Option<GivenStream>) -> Result<Opened> {
    let gpu = gpu::Gpu::get(index)?;
    // SAFETY: any given stream is a live one of this GPU, which outlives the handle.
    let stream = unsafe { stream::Stream::open(gpu, stream) }?;
    Ok(Opened { backend: Box::new(stream), name: gpu.name.clone(), limits: gpu.limits })
}
