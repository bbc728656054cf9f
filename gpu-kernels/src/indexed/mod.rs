//! Jobs that read or write by index: gather, scatter, search, and the marking of segments.

mod moves;
mod search;

pub use moves::{Gather, Picks, Scatter, ScatterAdd};
pub use search::{CheckOffsets, Resolve, Search, SegmentOf, partition_point};

use warpcraft_std::global::Global;

/// A column of `u32`, `u64` or `i64`. The width is data, so one kernel serves all three.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Indices {
    /// The first of them.
    pub first: Global<u8>,
    /// Whether they have 64 bits. A negative one reads as past any length.
    pub wide: bool,
}

impl Indices {
    /// No column.
    pub const NULL: Self = Self { first: Global::NULL, wide: true };

    /// Reads one.
    ///
    /// # Safety
    /// As for [`Global`].
    #[inline(always)]
    pub unsafe fn read(&self, at: usize) -> u64 {
        // SAFETY: the caller's contract.
        unsafe {
            if self.wide {
                self.first.cast().at(at).read()
            } else {
                self.first.cast::<u32>().at(at).read().into()
            }
        }
    }

    /// Writes one that fits.
    ///
    /// # Safety
    /// As for [`Global`].
    #[inline(always)]
    pub unsafe fn write(&self, at: usize, index: u64) {
        // SAFETY: the caller's contract.
        unsafe {
            if self.wide {
                self.first.cast().at(at).write(index)
            } else {
                self.first.cast().at(at).write(index as u32)
            }
        }
    }
}
