//! One allocation.

use super::backend::{ALIGN, Memory, SPARE_BYTES};
use super::device::Device;
use crate::error::{Result, ensure, error};
use std::ops::Range;
use std::sync::Arc;
use warpcraft_std::global::Global;

/// Bytes that start unwritten, and are freed once the work queued before the drop is done. It keeps its
/// device alive.
pub struct Buffer {
    pub(crate) device: Device,
    pub(crate) address: usize,
    pub(crate) bytes: usize,
    /// There is none if it is empty, or is the handle's spare block. Graphs that use it share it.
    allocation: Option<Arc<Allocation>>,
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
        let allocation = match device.recorder() {
            _ if bytes == 0 => None,
            Some(recorder) if memory == Memory::Device => Some(recorder.temporary(bytes)?),
            Some(recorder) => return Err(recorder.refuse_wait()),
            None => Some(Arc::new(Allocation::new(device, bytes, memory)?)),
        };
        let address = allocation.as_ref().map_or(ALIGN, |allocation| allocation.address);
        Ok(Self { device: device.clone(), address, bytes, allocation })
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
            let spare = Self { device: device.clone(), address, bytes, allocation: None };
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
        unsafe { self.device.backend().zero(self.address_to_use(), bytes.min(self.bytes)) }
    }

    /// Its address, for work that is about to be queued. A graph that is recording that work then holds the memory.
    #[inline]
    pub(crate) fn address_to_use(&self) -> usize {
        if let (Some(recorder), Some(allocation)) = (self.device.recorder(), &self.allocation) {
            recorder.hold(allocation);
        }
        self.address
    }

    /// `purpose` completes "cannot ...".
    pub(crate) fn expect_no_graph(&self, purpose: &str) -> Result<()> {
        let is_held = self.allocation.as_ref().is_some_and(|allocation| Arc::strong_count(allocation) > 1);
        ensure!(!is_held, InvalidArgument, "cannot {purpose} while a graph uses it; drop the graph first");
        Ok(())
    }

    /// Hands it to a device that shares its memory. No graph uses it.
    pub(crate) fn hand_to(&mut self, device: &Device) -> Result<()> {
        assert!(self.allocation.is_some() || self.bytes == 0);
        device.follow(&self.device)?;
        if let Some(allocation) = &mut self.allocation {
            let allocation = Arc::get_mut(allocation).expect("no graph uses it");
            self.device.count_allocation(allocation.bytes, allocation.memory, false);
            device.count_allocation(allocation.bytes, allocation.memory, true);
            allocation.device = device.clone();
        }
        self.device = device.clone();
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.allocation.is_none() && self.bytes > 0 {
            // SAFETY: this took the spare block, and work that is queued later runs after all that used it.
            unsafe { self.device.queue().return_spare() };
        }
    }
}

/// Memory that is freed once the work queued before the drop is done.
pub(crate) struct Allocation {
    device: Device,
    pub(crate) address: usize,
    pub(crate) bytes: usize,
    memory: Memory,
}

impl Allocation {
    /// It has more bytes than none.
    pub(crate) fn new(device: &Device, bytes: usize, memory: Memory) -> Result<Self> {
        Ok(Self { address: device.allocate(bytes, memory)?, device: device.clone(), bytes, memory })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.device.count_allocation(self.bytes, self.memory, false);
        // SAFETY: it was allocated so, on this queue or one that this follows.
        unsafe { self.device.backend().free(self.address, self.bytes, self.memory) };
    }
}
