//! The memory of a look-back.

use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use warpcraft_kernels::look_back::LookBack;

/// A cleared tree for totals of type `T`, and its memory, which must be kept until the launch is queued.
pub(super) fn tree<T>(device: &Device, tiles: usize) -> Result<(LookBack, Buffer)> {
    let memory = Buffer::scratch(device, LookBack::bytes(tiles, size_of::<T>()))?;
    memory.zero(memory.bytes)?;
    Ok((LookBack { words: memory.global(0..memory.bytes), tiles: tiles as u32 }, memory))
}
