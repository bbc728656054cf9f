//! Combines a block's additions to the same places before they reach global memory, where they would queue.
//!
//! Lanes that add to one place first add among themselves (Westphal, "Voting and shuffling to optimize atomic operations",
//! 2015). Then comes a direct-mapped table in shared memory. The first place to come to a slot keeps it, and popular places
//! come early. Any other place goes straight to global memory.

use super::warp::{self, FULL_MASK};
use crate::io::loader::LOADER_THREADS;
use warpcraft_std::atomic::{AtomicNumber, accumulate};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, steps, thread};

/// The tag of a slot that no place has taken. A place this high is never kept.
const FREE: u32 = u32::MAX;
/// The place of a lane that adds nothing.
pub(crate) const NOWHERE: usize = usize::MAX;

/// The size of a combiner's table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TableSize {
    /// The logarithm of the slots in one copy. Places below that many never collide.
    pub slot_bits: u32,
    /// The logarithm of the copies, among which the warps are spread.
    pub copy_bits: u32,
}

impl TableSize {
    /// The shared memory that it takes, with sums of type `T`.
    pub fn bytes<T>(self) -> usize {
        (4 + size_of::<T>()) << (self.slot_bits + self.copy_bits)
    }
}

/// A block's table. `spill` adds to a place in global memory.
pub(crate) struct Combiner<'a, T, F> {
    sums: Shared<'a, T>,
    tags: Shared<'a, u32>,
    size: TableSize,
    spill: F,
}

impl<T: AtomicNumber, F: Fn(usize, T)> Combiner<'_, T, F> {
    /// Clears the table, at the front of the dynamic shared memory. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block of [`LOADER_THREADS`] threads calls it, and has that shared memory free.
    #[inline(always)]
    pub(crate) unsafe fn new(size: TableSize, spill: F) -> Self {
        let slots = 1 << (size.slot_bits + size.copy_bits);
        let (sums, tags) = (shared::dynamic(0, slots), shared::dynamic(slots * size_of::<T>(), slots));
        // SAFETY: each slot has one writer, and the caller brings the whole block to the barrier.
        unsafe {
            for slot in steps(thread::thread_idx_x() as usize..slots, LOADER_THREADS) {
                // For floats this is −0, which changes nothing that it is added to.
                sums.write(slot, T::negation(T::ZERO));
                tags.write(slot, FREE);
            }
            thread::sync_threads();
        }
        Self { sums, tags, size, spill }
    }

    /// Adds `x` to a place, unless that is [`NOWHERE`].
    ///
    /// # Safety
    /// All 32 lanes call it, and `flush` has not been called.
    #[inline(always)]
    pub(crate) unsafe fn add(&self, mut place: usize, mut x: T) {
        let (TableSize { slot_bits, copy_bits }, lane, tag) = (self.size, warp::lane_id(), place as u32);
        // SAFETY: every branch around a shuffle or a vote depends on a vote. The slot exists, and only atomics touch it
        // between `new` and `flush`.
        unsafe {
            // Matching all lanes is slow, so it is tried only where two neighbours agree.
            if warp::any(FULL_MASK, warp::shuffle_xor(FULL_MASK, tag, 1) == tag) {
                let peers = warp::match_any(FULL_MASK, place as u64);
                let (mut rank, mut above) = ((peers & ((1 << lane) - 1)).count_ones(), peers & !1 << lane);
                place = if rank == 0 { place } else { NOWHERE };
                while warp::any(FULL_MASK, above != 0) {
                    no_unroll();
                    let next = warp::shuffle(FULL_MASK, x, above.trailing_zeros() % 32);
                    if above != 0 {
                        x = T::sum_of(x, next);
                    }
                    above &= warp::ballot(FULL_MASK, rank & 1 == 0);
                    rank >>= 1;
                }
            }
            if place == NOWHERE {
                return;
            }
            let copy = (thread::thread_idx_x() / 32) & ((1 << copy_bits) - 1);
            let hash = tag ^ (tag >> slot_bits).wrapping_mul(0x9e37_79b1) >> 16;
            let slot = (copy << slot_bits | hash & ((1 << slot_bits) - 1)) as usize;
            let mut holder = self.tags.atomic(slot).load();
            let fits = place < FREE as usize;
            if fits & (holder == FREE) {
                holder =
                    self.tags.atomic(slot).compare_exchange(FREE, tag).map_or_else(|other| other, |_| tag);
            }
            if fits & (holder == tag) {
                accumulate(self.sums.atomic(slot), x)
            } else {
                (self.spill)(place, x)
            }
        }
    }

    /// Spills what the table holds.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    pub(crate) unsafe fn flush(&self) {
        let TableSize { slot_bits, copy_bits } = self.size;
        // SAFETY: the barrier ends the additions, and every slot that is read exists.
        unsafe {
            thread::sync_threads();
            for first in steps(thread::thread_idx_x() as usize..1 << slot_bits, LOADER_THREADS) {
                // Copies of a slot mostly hold one place, which then spills once.
                let (mut holder, mut sum) = (FREE, T::ZERO);
                for copy in steps(0..1 << copy_bits, 1) {
                    let slot = copy << slot_bits | first;
                    let (tag, x) = (self.tags.read(slot), self.sums.read(slot));
                    if holder == FREE {
                        (holder, sum) = (tag, x);
                    } else if tag == holder {
                        sum = T::sum_of(sum, x);
                    } else if tag != FREE {
                        (self.spill)(tag as usize, x);
                    }
                }
                if holder != FREE {
                    (self.spill)(holder as usize, sum);
                }
            }
        }
    }
}
