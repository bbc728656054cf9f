//! The memory of a look-back.

use crate::error::Result;
use crate::runtime::backend::TREE_BYTES;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use warpcraft_kernels::collective::look_back::LookBack;
use warpcraft_std::global::Global;

/// A tree for one launch with totals of type `T`, and any memory that must be kept until that is queued. A small one is
/// the handle's own, which takes no allocation and no clearing.
pub(crate) fn tree<T>(device: &Device, tiles: usize) -> Result<(LookBack, Option<Buffer>)> {
    let (bytes, tiles) = (LookBack::bytes(tiles, size_of::<T>()), tiles as u32);
    if (1..=TREE_BYTES).contains(&bytes)
        && let Some((start, epoch)) = device.backend().tree()?
    {
        return Ok((LookBack { words: Global::new(start, start..start + bytes, true), tiles, epoch }, None));
    }
    let mut memory = Buffer::scratch(device, bytes)?;
    memory.zero(bytes)?;
    Ok((LookBack { words: memory.global(0..bytes), tiles, epoch: 1 }, Some(memory)))
}
