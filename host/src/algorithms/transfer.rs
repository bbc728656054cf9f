//! Copies to and from the host.

use super::copy::copy;
use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use crate::operands::Column;

/// Copies bytes between the host and the device, and waits, even after a failure, so that the host's are free again.
unsafe fn transfer(device: &Device, to: usize, from: usize, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: the caller's contract.
    unsafe { device.backend().copy(to, from, bytes) }.and(device.synchronize())
}

/// Fills a column from host memory in row-major order.
///
/// # Safety
/// `from` holds as many elements as `to`, which is writable and lies apart from it.
pub(crate) unsafe fn upload(to: &Column<'_>, from: *const u8) -> Result<()> {
    // SAFETY: the caller's contract; the scratch has the column's shape.
    unsafe {
        if to.layout.is_contiguous() {
            return transfer(to.device, to.address, from.expose_provenance(), to.len() * to.size);
        }
        let (scratch, layout) = Buffer::like(to)?;
        let staged = scratch.column(to.size, layout);
        upload(&staged, from).and_then(|()| copy(to, &staged))
    }
}

/// Reads a column into host memory in row-major order.
///
/// # Safety
/// `to` has room for the column's elements, and lies apart from it.
pub(crate) unsafe fn download(to: *mut u8, from: &Column<'_>) -> Result<()> {
    // SAFETY: the caller's contract; the scratch has the column's shape.
    unsafe {
        if from.layout.is_contiguous() {
            return transfer(from.device, to.expose_provenance(), from.address, from.len() * from.size);
        }
        let (scratch, layout) = Buffer::like(from)?;
        let staged = scratch.column(from.size, layout);
        copy(&staged, from).and_then(|()| download(to, &staged))
    }
}
