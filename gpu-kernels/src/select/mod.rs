//! Stream compaction and partition: keeps some elements, in order, in one read and one write.
//!
//! It is CUB's `DeviceSelect`: a scan of flags with decoupled look-back (Merrill and Garland, 2016). It
//! departs in ranking the elements by ballots, 32 at a time, so that each warp compacts its own in shared memory as it
//! loads them. A [`Rule`] makes the one kernel a filter, a partition, a
//! unique or a nonzero.

mod compact;
mod rules;
mod run_lengths;

pub use compact::Select;
pub use rules::{Kept, Masked, NewKeys, Nonzero, Passing};
pub use run_lengths::{RunHeads, RunLengths};

use crate::io::fault::{Fault, Faults};
use warpcraft_std::global::Global;
use warpcraft_std::unroll;

/// What a selection reads, which elements it keeps, and what it writes for each. The output has two sides: 0
/// for the kept elements, and 1 for the rest.
///
/// # Safety
/// The type is `repr(C)`.
pub unsafe trait Rule: Copy {
    /// The front of the entry point's name.
    const NAME: &'static str;
    /// The layout of what it points at.
    const ELEMENTS: u64;
    /// Whether `keeps` looks at the element before.
    const READS_PREVIOUS: bool = false;
    /// Whether it can also write the elements that are not kept.
    const PARTITIONS: bool = false;
    /// The bytes of an element that decide how many a thread takes.
    const SIZE: usize = size_of::<Self::Staged>();
    /// The registers that an element takes.
    const WORDS: usize = size_of::<Self::Item>().div_ceil(4);
    /// An element.
    type Item: Copy;
    /// What waits in shared memory until its place is known.
    type Staged: Copy;

    /// The same rule, reading from element `first` on.
    fn from(&self, first: usize) -> Self;
    /// The same rule with its settings as constants, if they have their common values. Full tiles then run
    /// faster.
    #[inline(always)]
    fn simplified(&self) -> Option<Self> {
        Some(*self)
    }
    /// Has the block [prefetch](crate::io::columns::prefetch_tile) a tile of `count` among `len` elements.
    ///
    /// # Safety
    /// `len` is the length of the input.
    unsafe fn prefetch(&self, count: usize, len: usize);
    /// Reads an element.
    ///
    /// # Safety
    /// `index` is below the length of the input.
    unsafe fn read(&self, index: usize) -> Self::Item;
    /// Whether to keep `x`. Where `READS_PREVIOUS`, the first element is kept whatever this says.
    fn keeps(&self, before: Self::Item, x: Self::Item) -> bool;
    /// What to keep in shared memory for `x`, which is element `offset` of its warp's part of the tile.
    fn stage(x: Self::Item, offset: u16) -> Self::Staged;
    /// Writes a staged element to `place` on a `side`. Its warp's part of the tile began at index `start`.
    ///
    /// # Safety
    /// `place` is within that side's room, and no other thread writes it. `staged` came from an element of
    /// the input.
    unsafe fn write(&self, side: usize, place: usize, start: usize, staged: Self::Staged);
}

/// What every form of a selection takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Selection<R> {
    /// What to keep.
    pub rule: R,
    /// Receives how many are kept.
    pub count: Global<u64>,
    /// Where to report an output that is too short.
    pub faults: Faults,
    /// The room for the kept, and for the rest.
    pub room: [usize; 2],
    /// The number of elements.
    pub len: usize,
    /// 0 only counts, 1 writes the kept elements, and 2 writes the rest too.
    pub sides: u32,
}

impl<R> Selection<R> {
    /// Writes the count, and reports a side that had too little room.
    ///
    /// # Safety
    /// One thread of the launch calls it.
    #[inline(always)]
    pub unsafe fn finish(&self, kept: usize) {
        // SAFETY: `count` points at one word, which only this thread writes, and `faults` is the handle's.
        unsafe {
            self.count.write(kept as u64);
            unroll!(side in 2 => {
                let count = if side == 0 { kept } else { self.len - kept };
                if side < self.sides as usize && count > self.room[side] {
                    self.faults.report(Fault::Room, [count as u64, self.room[side] as u64]);
                }
            });
        }
    }
}
