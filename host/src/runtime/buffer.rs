//! One allocation.

use super::backend::{ALIGN, Memory, SPARE_BYTES};
use super::device::Device;
use crate::error::{Result, error};
use std::ops::Range;
use warpcraft_std::global::Global;

/// Bytes that start unwritten, and are freed once the work queued before the drop is done. It keeps its
/// device alive.
pub struct Buffer {
    pub(crate) device: Device,
    pub(crate) address: usize,
    pub(crate) bytes: usize,
    pub(crate) memory: Memory,
    /// Whether it is the handle's spare block, and no allocation.
    is_spare: bool,
}

/// Compiles only if `T` fits any allocation, which may become its scratch.
pub(crate) const fn assert_element<T>() {
    assert!(
        size_of::<T>() > 0 && align_of::<T>() <= ALIGN,
        "an element must have a size, and be aligned to at most 256 bytes"
    );
}

/// Lays out arrays in one buffer. Each call takes an array's bytes, and gives the next aligned range of that length.
pub(crate) fn scratch_ranges() -> impl FnMut(usize) -> Range<usize> {
    let mut end = 0usize;
    move |bytes| {
        let start = end.next_multiple_of(ALIGN);
        end = start + bytes;
        start..end
    }
}

impl Buffer {
    /// Room for `len` elements of `size` bytes.
    pub(crate) fn new(device: &Device, len: usize, size: usize, memory: Memory) -> Result<Self> {
        let bytes = len.checked_mul(size).ok_or_else(|| {
            error!(OutOfMemory, "cannot allocate {len} elements of {size} bytes: the size overflows")
        })?;
        Ok(Self {
            address: device.allocate(bytes, memory)?,
            device: device.clone(),
            bytes,
            memory,
            is_spare: false,
        })
    }

    pub(crate) fn of<T>(device: &Device, len: usize, memory: Memory) -> Result<Self> {
        const { assert_element::<T>() };
        Self::new(device, len, size_of::<T>(), memory)
    }

    /// Device memory for the length of one call.
    pub(crate) fn scratch(device: &Device, bytes: usize) -> Result<Self> {
        if (1..=SPARE_BYTES).contains(&bytes)
            && let Some(address) = device.backend().take_spare()?
        {
            let spare =
                Self { device: device.clone(), address, bytes, memory: Memory::Device, is_spare: true };
            return device.unless_refused().map(|()| spare);
        }
        Self::new(device, bytes, 1, Memory::Device)
    }

    /// A pointer to some of its bytes.
    pub(crate) fn global<T: Copy>(&self, bytes: Range<usize>) -> Global<T> {
        assert!(bytes.end <= self.bytes);
        Global::new(self.address + bytes.start, self.address + bytes.start..self.address + bytes.end, true)
    }

    /// Queues a fill of its first `bytes` with zeros.
    pub(crate) fn zero(&mut self, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is within the allocation, which is borrowed exclusively.
        unsafe { self.device.backend().zero(self.address, bytes.min(self.bytes)) }
    }

    /// Hands it to a device that shares its memory.
    pub(crate) fn hand_to(&mut self, device: &Device) -> Result<()> {
        assert!(!self.is_spare);
        device.follow(&self.device)?;
        self.device.count_allocation(self.bytes, self.memory, false);
        device.count_allocation(self.bytes, self.memory, true);
        self.device = device.clone();
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.is_spare {
            // SAFETY: this took it, and work that is queued later runs after all that used it.
            unsafe { self.device.backend().return_spare() };
        } else if self.bytes > 0 {
            self.device.count_allocation(self.bytes, self.memory, false);
            // SAFETY: it was allocated so, on this queue or one that this follows.
            unsafe { self.device.backend().free(self.address, self.bytes, self.memory) };
        }
    }
}
