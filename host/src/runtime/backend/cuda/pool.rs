//! A GPU's device memory: a stream-ordered pool, or plain allocations where the driver has no pools.

use super::status::{check, fetch};
use crate::error::Result;
use crate::runtime::backend::MemoryUsage;
use cust::sys::{self, CUmemPool_attribute as Attribute};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Every method needs the GPU's context to be current, and a stream of that context.
pub(super) enum Pool {
    /// It is our own, so that keeping freed memory for the next call changes nothing for other libraries.
    Ordered(sys::CUmemoryPool),
    /// The bytes that are allocated.
    Plain(AtomicUsize),
}

impl Pool {
    pub(super) fn ordered(device: cust::device::Device) -> Result<Self> {
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: device.as_raw(),
            },
            win32SecurityAttributes: null_mut(),
            reserved: [0; 64],
        };
        // SAFETY: the driver reads the properties, and writes one handle.
        let pool = fetch(null_mut(), "create a memory pool", |pool| unsafe {
            sys::cuMemPoolCreate(pool, &properties)
        });
        let pool = Self::Ordered(pool?);
        pool.keep_at_most(usize::MAX).map(|()| pool)
    }

    pub(super) fn allocate(&self, bytes: usize, stream: sys::CUstream) -> Result<u64> {
        let to = "allocate GPU memory";
        // SAFETY: the handles are valid, and the driver writes one address.
        unsafe {
            match self {
                Self::Ordered(pool) => {
                    fetch(0, to, |address| sys::cuMemAllocFromPoolAsync(address, bytes, *pool, stream))
                }
                Self::Plain(used) => fetch(0, to, |address| sys::cuMemAlloc_v2(address, bytes))
                    .inspect(|_| _ = used.fetch_add(bytes, Relaxed)),
            }
        }
    }

    /// # Safety
    /// It came from `allocate` with this size, and only work that is queued on the stream still uses it.
    pub(super) unsafe fn free(&self, address: u64, bytes: usize, stream: sys::CUstream) {
        // SAFETY: either way the memory is freed only once the stream has passed this point.
        unsafe {
            match self {
                Self::Ordered(_) => _ = sys::cuMemFreeAsync(address, stream),
                Self::Plain(used) => {
                    sys::cuStreamSynchronize(stream);
                    sys::cuMemFree_v2(address);
                    used.fetch_sub(bytes, Relaxed);
                }
            }
        }
    }

    /// Waits for the stream, since its frees count only then, and gives the driver all unused memory.
    pub(super) fn release(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: both handles are valid.
        unsafe {
            check(sys::cuStreamSynchronize(stream), "wait for the GPU")?;
            let Self::Ordered(pool) = self else { return Ok(()) };
            check(sys::cuMemPoolTrimTo(*pool, 0), "trim the memory pool")
        }
    }

    /// From now on each wait gives unused memory back, until the pool has no more than this in all.
    pub(super) fn keep_at_most(&self, bytes: usize) -> Result<()> {
        let (Self::Ordered(pool), mut threshold, to) = (self, bytes as u64, "limit the memory pool") else {
            return Ok(());
        };
        // SAFETY: the pool is valid, and the driver reads one 64-bit threshold.
        unsafe {
            check(
                sys::cuMemPoolSetAttribute(
                    *pool,
                    Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                    (&raw mut threshold).cast(),
                ),
                to,
            )?;
            check(sys::cuMemPoolTrimTo(*pool, bytes), to)
        }
    }

    pub(super) fn usage(&self) -> Result<MemoryUsage> {
        let pool = match self {
            Self::Ordered(pool) => *pool,
            Self::Plain(used) => return Ok(MemoryUsage { used: used.load(Relaxed), cached: 0 }),
        };
        let read = |which| {
            // SAFETY: the driver writes one 64-bit number for either attribute.
            fetch(0u64, "query the GPU's memory", |bytes| unsafe {
                sys::cuMemPoolGetAttribute(pool, which, std::ptr::from_mut(bytes).cast())
            })
        };
        let (reserved, used) = (
            read(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
            read(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?,
        );
        Ok(MemoryUsage { used: used as usize, cached: reserved.saturating_sub(used) as usize })
    }
}
