//! Claims and frees each kind of memory on a GPU. Every function needs its context to be current, and a stream of that context.

use super::gpu::Gpu;
use super::status::fetch;
use crate::error::{Error, ErrorKind, Result, error};
use crate::runtime::backend::{ALIGN, Memory};
use cust::sys;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::PoisonError;

impl Gpu {
    pub(super) fn allocate(&self, bytes: usize, memory: Memory, stream: sys::CUstream) -> Result<usize> {
        match memory {
            Memory::Device => self.allocate_device(bytes, stream).map(|address| address as usize),
            Memory::Unified if self.has_concurrent_access => {
                self.allocate_managed(bytes, stream).map(|address| address as usize)
            }
            // Without concurrent access, the host would fault on managed memory while any kernel runs. Both always reach pinned memory.
            Memory::Unified | Memory::Pinned => self.pin(bytes),
        }
    }

    /// # Safety
    /// It came from `allocate` with these arguments. Only work that is queued on the stream still uses it, and none if it is pinned.
    pub(super) unsafe fn free(&self, address: usize, bytes: usize, memory: Memory, stream: sys::CUstream) {
        // SAFETY: each kind goes back where it came from, once nothing uses it.
        unsafe {
            if memory == Memory::Unified {
                sys::cuStreamSynchronize(stream);
            }
            match memory {
                Memory::Device => self.pool.free(address as u64, bytes, stream),
                Memory::Unified if self.has_concurrent_access => _ = sys::cuMemFree_v2(address as u64),
                _ if bytes > ALIGN => _ = sys::cuMemFreeHost(with_exposed_provenance_mut(address)),
                _ => self.slots.lock().unwrap_or_else(PoisonError::into_inner).push(address),
            }
        }
    }

    /// What the driver has free.
    pub(super) fn free_memory(&self) -> Result<usize> {
        // SAFETY: the driver writes two sizes.
        fetch((0, 0), "query the GPU's memory", |(free, total)| unsafe { sys::cuMemGetInfo_v2(free, total) })
            .map(|(free, _)| free)
    }

    /// Gives the pool's unused memory back to the driver, and returns what the driver then has free.
    fn trim(&self, stream: sys::CUstream) -> Result<usize> {
        self.pool.release(stream).and_then(|()| self.free_memory())
    }

    fn too_little(&self, bytes: usize, free: usize) -> Error {
        error!(OutOfMemory, "cannot allocate {bytes} bytes on cuda:{}, which has {free} free", self.index)
    }

    fn allocate_device(&self, bytes: usize, stream: sys::CUstream) -> Result<u64> {
        match self.pool.allocate(bytes, stream) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                let free = self.trim(stream)?;
                // A refused request can leave the pool holding all that it had gathered for it.
                self.pool
                    .allocate(bytes, stream)
                    .map_err(|_| self.trim(stream).err().unwrap_or_else(|| self.too_little(bytes, free)))
            }
            outcome => outcome,
        }
    }

    fn allocate_managed(&self, bytes: usize, stream: sys::CUstream) -> Result<u64> {
        // The driver would grant more than it has, and paging through that can hang the card.
        let free = self.free_memory()?;
        let free = if bytes > free { self.trim(stream)? } else { free };
        if bytes > free {
            return Err(self.too_little(bytes, free));
        }
        let flags = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the driver writes one address.
        let address = fetch(0, "allocate unified memory", |address| unsafe {
            sys::cuMemAllocManaged(address, bytes, flags)
        })?;
        // Untouched pages count as free. Bringing them in now keeps the next request's check honest.
        // SAFETY: the range was just allocated.
        unsafe {
            sys::cuMemPrefetchAsync(address, bytes, self.device.as_raw(), stream);
            sys::cuStreamSynchronize(stream);
        }
        Ok(address)
    }

    pub(super) fn pin(&self, bytes: usize) -> Result<usize> {
        const PAGE: usize = 4096;
        let pin = |bytes: usize| {
            // SAFETY: the driver writes one pointer.
            fetch(null_mut(), "pin host memory", |start| unsafe { sys::cuMemAllocHost_v2(start, bytes) })
        };
        if bytes > ALIGN {
            return Ok(pin(bytes)?.expose_provenance());
        }
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = slots.pop() {
            return Ok(slot);
        }
        let page = pin(PAGE)?.expose_provenance();
        slots.extend((page + ALIGN..page + PAGE).step_by(ALIGN));
        Ok(page)
    }

    /// Loads code. That takes memory too, which the pool may be holding.
    pub(super) fn with_room<T>(&self, stream: sys::CUstream, load: impl Fn() -> Result<T>) -> Result<T> {
        let is_full = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
        match load() {
            Err(error) if is_full(&error) => self.trim(stream).and_then(|_| load()),
            outcome => outcome,
        }
        // Earlier steps of the call may have run, so this is not the kind that promises unchanged data.
        .map_err(|error| {
            if is_full(&error) { error!(Driver, "{error}; free some of the GPU's memory") } else { error }
        })
    }
}
