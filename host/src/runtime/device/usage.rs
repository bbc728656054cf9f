//! Claims a handle's memory, and counts it.

use super::Device;
use crate::error::{Result, ensure};
use crate::runtime::backend::{ALIGN, Memory};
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

impl Device {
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
        self.0.mailbox.lend(self.backend())
    }

    pub(crate) fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        if bytes == 0 {
            return Ok(ALIGN);
        }
        self.unless_refused()?;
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
        match (memory, gained) {
            (Memory::Pinned, _) => {}
            (_, true) => {
                _ = self.0.usage.peak.fetch_max(self.0.usage.used.fetch_add(bytes, Relaxed) + bytes, Relaxed)
            }
            (_, false) => _ = self.0.usage.used.fetch_sub(bytes, Relaxed),
        }
    }
}
