//! Claims a handle's memory, and counts it.

use super::{Device, Id};
use crate::error::{Result, ensure};
use crate::runtime::backend::{Memory, MemoryUsage};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use warpcraft_kernels::io::fault::Faults;

#[derive(Default)]
pub(super) struct Usage {
    /// The bytes allocated now, and the most since that was last asked.
    pub(super) used: AtomicUsize,
    pub(super) peak: AtomicUsize,
    /// Which allocation from now a test wants to fail, counting from 1; or 0.
    pub(super) refusal: AtomicUsize,
    /// Whether that count has met the mailbox. It counts once, as if the handle were new.
    pub(super) met_mailbox: AtomicBool,
}

thread_local! {
    /// A handle, the budget that this thread has on it, and the bytes that are left of that.
    static BUDGET: Cell<Option<(Id, usize, usize)>> = const { Cell::new(None) };
}

impl Device {
    /// The device memory that the library has now.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let device = Device::best()?;
    /// let x = DeviceVec::<u8>::zeros(&device, 1 << 20)?;
    /// assert!(device.memory_usage()?.used >= x.len());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn memory_usage(&self) -> Result<MemoryUsage> {
        Ok(self
            .queue()
            .memory_usage()?
            .unwrap_or_else(|| MemoryUsage { used: self.0.usage.used.load(Relaxed), cached: 0 }))
    }

    /// Waits for this handle, and gives the GPU's [cached](MemoryUsage::cached) memory back to the driver, so that other libraries can
    /// have it. The driver takes back only blocks of about 32 MiB in which nothing is used.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let device = Device::best()?;
    /// drop(DeviceVec::<u8>::zeros(&device, 64 << 20)?);
    /// device.release_memory()?;
    /// assert!(device.memory_usage()?.cached < 64 << 20);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn release_memory(&self) -> Result<()> {
        self.backend().release_memory()
    }

    /// From now on each wait on this GPU gives cached memory back, for as long as that and the used memory are together more than
    /// `bytes`. It fails no allocation. At first there is no limit.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let device = Device::best()?;
    /// device.limit_cached_memory(0)?;
    /// drop(DeviceVec::<u8>::zeros(&device, 64 << 20)?);
    /// device.synchronize()?;
    /// assert!(device.memory_usage()?.cached < 64 << 20);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn limit_cached_memory(&self, bytes: usize) -> Result<()> {
        self.queue().limit_cached_memory(bytes)
    }

    /// Counts one allocation towards a test's refusal.
    pub(crate) fn unless_refused(&self) -> Result<()> {
        let left = self.0.usage.refusal.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        ensure!(left != Ok(1), OutOfMemory, "cannot allocate on {}: a test refused it", self.0.id);
        Ok(())
    }

    /// Where this handle's kernels report bad input. The first call claims its memory.
    pub(crate) fn faults(&self) -> Result<Faults> {
        if !self.0.usage.met_mailbox.swap(true, Relaxed) {
            self.unless_refused()?;
        }
        self.0.mailbox.lend(self.queue())
    }

    /// Runs `work`, in which this thread's allocations on this handle fail if they would together take more than `bytes`.
    pub(crate) fn within_budget<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        /// Puts the outer budget back, after a panic too.
        struct Outer(Option<(Id, usize, usize)>);
        impl Drop for Outer {
            fn drop(&mut self) {
                BUDGET.set(self.0);
            }
        }
        let _outer = Outer(BUDGET.replace(Some((self.0.id, bytes, bytes))));
        work()
    }

    /// Claims `bytes`, more than none.
    pub(crate) fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        self.unless_refused()?;
        if let Some((_, budget, room)) =
            BUDGET.get().filter(|&(id, ..)| id == self.0.id && memory != Memory::Pinned)
        {
            ensure!(
                bytes <= room,
                OutOfMemory,
                "cannot allocate {bytes} bytes: {room} are left of the batch's budget of {budget}"
            );
        }
        let room = self.total_memory().saturating_sub(self.0.usage.used.load(Relaxed));
        ensure!(
            bytes <= room || memory == Memory::Pinned,
            OutOfMemory,
            "cannot allocate {bytes} bytes on {}, which has at most {room} free",
            self.0.id
        );
        self.backend().allocate(bytes, memory).inspect(|_| self.count_allocation(bytes, memory, true))
    }

    /// Keeps the usage of device memory in use.
    pub(crate) fn count_allocation(&self, bytes: usize, memory: Memory, gained: bool) {
        if let Some((id, budget, room)) =
            BUDGET.get().filter(|&(id, ..)| id == self.0.id && memory != Memory::Pinned)
        {
            BUDGET.set(Some((
                id,
                budget,
                if gained { room.saturating_sub(bytes) } else { room.saturating_add(bytes) },
            )));
        }
        match (memory, gained) {
            (Memory::Pinned, _) => {}
            (_, true) => {
                _ = self.0.usage.peak.fetch_max(self.0.usage.used.fetch_add(bytes, Relaxed) + bytes, Relaxed)
            }
            (_, false) => _ = self.0.usage.used.fetch_sub(bytes, Relaxed),
        }
    }
}
