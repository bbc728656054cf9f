//! Sorts a chunk of whole buckets in shared memory.
//!
//! 1. A counting sort by interpolation spreads the keys over bins, about three to a bin
//!    ([`ChunkSorter::stage`]). Keys are then out of order only within a bin.
//! 2. Each thread sorts its consecutive keys with a sorting network, and then merges the two halves around
//!    the border with its neighbour. That sorts every bin of up to half a thread's keys
//!    ([`ChunkSorter::sort`]).
//! 3. If a bin was fuller than that, a block merge sort follows.
//!
//! The sort is not stable, so `pairs.rs` makes its keys distinct first. The keys fill the registers, so everything
//! else waits in shared memory or is recomputed.

use crate::collective::merge::{MOST_ITEMS, Merger};
use crate::collective::{network, warp};
use crate::io::quad::Quad;
use crate::ops::key::{Key, KeyOrder};
use crate::tuning::local_sort_items;
use warpcraft_std::atomic::Atomic;
use warpcraft_std::global::Global;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{fast, no_unroll, opaque_zero, optimisation_barrier, steps, thread, unroll};

/// The 16-byte quads of bins that each thread clears and scans. An odd number avoids bank conflicts.
const QUADS: usize = 3;

/// The description of the chunk in hand, which is kept in shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
struct Chunk<K> {
    /// The index of its first key.
    start: usize,
    /// `[low, high, top]`. The bins divide `low..=high`, and other keys are clamped to that. Keys above
    /// `top`, which are padding or belong to the next chunk, go to overflow bins at the end.
    ends: [K; 3],
    /// How far `key - low` is shifted left, so that its top 32 bits tell the keys apart.
    shift: u32,
    /// A key's bin is those 32 bits times this, divided by 2³².
    scale: u32,
    /// The number of keys that were loaded.
    present: u32,
    /// Whether some of those keys may belong to the next chunk.
    continues: bool,
}

/// The byte of shared memory at which `pairs.rs` has 32 bytes for its state. The count
/// and the [`Chunk`] come before it.
pub(super) const STATE: usize = 64;
/// The byte at which the bins start. The keys follow them.
pub(super) const BINS_START: usize = STATE + 32;

/// A thread's view of its block.
pub(super) struct ChunkSorter<'a, K> {
    pub(super) t: u32,
    pub(super) threads: u32,
    /// One word: the number of keys that are not in overflow bins.
    count: Shared<'a, u32>,
    chunk: Shared<'a, Chunk<K>>,
    /// For each bin, a count and then the next free place.
    bins: Shared<'a, u32>,
    /// The keys.
    pub(super) tile: Shared<'a, K>,
}

impl<K: Key> ChunkSorter<'_, K> {
    pub(super) const ITEMS: usize = local_sort_items(size_of::<K>());
    /// The atomics that a thread has in flight.
    const BATCH: usize = if size_of::<K>() <= 4 { 4 } else { 3 };

    pub(super) fn shared_bytes(threads: usize) -> usize {
        BINS_START + threads * (16 * QUADS + Self::ITEMS * size_of::<K>())
    }

    /// `unknown` is any number below 2³¹ that the compilers cannot predict. Each phase makes its own sorter
    /// from a different one, so that addresses are recomputed and not held in registers between phases.
    #[inline(always)]
    pub(super) fn new(unknown: u32) -> Self {
        let t = thread::thread_idx_x() + opaque_zero(unknown);
        let threads = thread::block_dim_x() + opaque_zero(unknown);
        let bins = 4 * QUADS * threads as usize;
        let len = Self::ITEMS * threads as usize;
        Self {
            t,
            threads,
            count: shared::dynamic(0, 1),
            chunk: shared::dynamic(8, 1),
            bins: shared::dynamic(BINS_START, bins),
            tile: shared::dynamic(BINS_START + 4 * bins, len),
        }
    }

    /// This thread's first position in a chunk. The arrangement is warp-striped, so its others follow 32
    /// apart.
    #[inline(always)]
    pub(super) fn first(&self) -> u32 {
        optimisation_barrier(self.t / 32 * 32 * Self::ITEMS as u32 + self.t % 32)
    }

    /// The number of bins before the overflow bins, which are those of the last three threads.
    #[inline(always)]
    fn real_bins(&self) -> u32 {
        4 * QUADS as u32 * (self.threads - 3)
    }

    /// The top 32 bits of `distance << shift`.
    #[inline(always)]
    fn top_word(distance: K, shift: u32) -> u32 {
        ((distance << shift) >> K::BITS.saturating_sub(32)).cast()
    }

    /// Writes the [`Chunk`] that [`stage`](Self::stage) reads.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the last chunk's `stage`.
    #[inline(always)]
    pub(super) unsafe fn describe(
        &self,
        start: usize,
        ends @ [low, high, _]: [K; 3],
        present: u32,
        continues: bool,
    ) {
        let shift = (high - low).zeros_above().min(K::BITS - 1);
        let span = (Self::top_word(high - low, shift) | 1 << 31) as f32;
        let scale = (self.real_bins() as f32 * 4_294_967_296.0 * fast::recip(span)) as u32 - 1;
        if self.t == 0 {
            // SAFETY: one thread writes, and a barrier has ended the reads of the last description.
            unsafe { self.chunk.write(0, Chunk { start, ends, shift, scale, present, continues }) };
        }
    }

    /// The counter of a key's bin. Each lane has its own overflow bin, so that padding causes no contention.
    ///
    /// # Safety
    /// Only atomics touch the bins between the barriers on either side.
    #[inline(always)]
    unsafe fn bin(
        &self,
        &Chunk { ends: [low, high, top], shift, scale, .. }: &Chunk<K>,
        key: K,
    ) -> Atomic<'_, u32> {
        let bin = ((u64::from(Self::top_word(key.max(low).min(high) - low, shift)) * u64::from(scale)) >> 32)
            as u32;
        // SAFETY: `scale` is rounded down, so `bin` is below `real_bins`, and 36 overflow bins follow those.
        unsafe {
            self.bins.atomic(optimisation_barrier(if key <= top {
                bin
            } else {
                self.real_bins() + self.t % 32
            }) as usize)
        }
    }

    /// Loads this thread's positions among the `present` keys, and pads with the highest key.
    ///
    /// # Safety
    /// `from` holds `present` keys that nothing is writing.
    #[inline(always)]
    pub(super) unsafe fn load(&self, from: Global<K>, present: u32) -> [K; MOST_ITEMS] {
        let left = present as i32 - self.first() as i32;
        let own = from.at(self.first() as usize).opaque();
        let mut keys = [K::HIGHEST; MOST_ITEMS];
        unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
            // SAFETY: the position is below `present`.
            keys[i] = unsafe { own.at(32 * i).read() };
        });
        keys
    }

    /// Puts the keys in `tile` in order of their bins: it counts, scans and scatters. Returns the chunk's
    /// start, and the number of keys that belong to it, which come first.
    ///
    /// # Safety
    /// The whole block calls it, after [`describe`](Self::describe), with the keys of [`load`](Self::load).
    #[inline(always)]
    pub(super) unsafe fn stage(&self, keys: &[K; MOST_ITEMS], present: u32) -> (usize, u32) {
        let quads = shared::dynamic(BINS_START + 16 * QUADS * self.t as usize, QUADS);
        let warp_has_keys = self.first() - self.t % 32 < present;
        // SAFETY: barriers end the clearing, the counting, the writes of the places and the staging, and a
        // bin's places are as many as it counted.
        unsafe {
            unroll!(q in QUADS => quads.write(q, Quad([0; 4])));
            thread::sync_threads();
            if warp_has_keys {
                let chunk = self.chunk.read(0);
                unroll!(i in Self::ITEMS => _ = self.bin(&chunk, keys[i]).fetch_add(1));
            }
            thread::sync_threads();

            let mut sum = 0;
            unroll!(q in QUADS => {
                let Quad([a, b, c, d]) = quads.read(q);
                sum += a + b + c + d;
            });
            // This is `block::exclusive_scan` by hand, since that needs more registers than the keys leave.
            let totals = shared::reserved::<u32>();
            let lane = self.t % 32;
            let inclusive = warp::inclusive_scan(sum, |a, b| a + b);
            if lane == 31 {
                totals.write(self.t as usize / 32, inclusive);
            }
            thread::sync_threads();
            let earlier = if lane < self.t / 32 { totals.read(lane as usize) } else { 0 };
            let mut next = inclusive - sum + warp::reduce(earlier, |a, b| a + b);
            if self.t + 3 == self.threads {
                self.count.write(0, next);
            }
            unroll!(q in QUADS => {
                let mut places = quads.read(q);
                unroll!(k in 4 => (places.0[k], next) = (next, next + places.0[k]));
                quads.write(q, places);
            });
            thread::sync_threads();

            let taken = self.count.read(0);
            let chunk = self.chunk.read(0);
            if warp_has_keys {
                unroll!(batch in Self::ITEMS.div_ceil(Self::BATCH) => {
                    let mut places = [0; 4];
                    unroll!(k in Self::BATCH => if Self::BATCH * batch + k < Self::ITEMS {
                        places[k] = self.bin(&chunk, keys[Self::BATCH * batch + k]).fetch_add(1);
                    });
                    unroll!(k in Self::BATCH => if Self::BATCH * batch + k < Self::ITEMS {
                        self.tile.write(places[k] as usize, keys[Self::BATCH * batch + k]);
                    });
                });
            }
            thread::sync_threads();
            (chunk.start, if chunk.continues { taken } else { chunk.present })
        }
    }

    /// Sorts the first `count` keys of `tile`. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, after [`stage`](Self::stage), with the count that it returned. Keys that are
    /// no lower then fill the rest of the last thread's places.
    #[inline(always)]
    pub(super) unsafe fn sort(&self, count: u32) {
        // SAFETY: the whole block is here after `stage`, and the constant is `Self::ITEMS`.
        unsafe { if Self::ITEMS == 33 { self.sort_in::<33>(count) } else { self.sort_in::<17>(count) } }
    }

    /// [`sort`](Self::sort), with the keys of a thread as a constant that can size the networks.
    ///
    /// # Safety
    /// As for `sort`, and `ITEMS` is `Self::ITEMS`.
    #[inline(always)]
    unsafe fn sort_in<const ITEMS: usize>(&self, count: u32) {
        let (first, mut is_unsorted) = (self.t * ITEMS as u32, false);
        let own = shared::tail(self.tile, first);
        // SAFETY: in each round a place belongs to one thread, and a barrier ends the round.
        unsafe {
            // The loop runs again only to sort each thread's keys for the merge sort, with no second copy of
            // the network.
            loop {
                no_unroll();
                let mut keys = [K::ZERO; MOST_ITEMS];
                if first < count {
                    unroll!(i in ITEMS => keys[i] = own.read(i));
                    network::sort::<K, ITEMS, false>(&mut keys);
                    unroll!(i in ITEMS => own.write(i, keys[i]));
                }
                if is_unsorted {
                    break;
                }
                thread::sync_threads();
                // Merge the upper half of this thread's keys with the lower half of the next thread's. If
                // neither outermost key moves in any thread, the chunk is sorted.
                if first + (ITEMS as u32) < count {
                    unroll!(i in ITEMS => keys[i] = own.read(ITEMS / 2 + i));
                    let outermost = [keys[0], keys[ITEMS - 1]];
                    network::sort::<K, ITEMS, true>(&mut keys);
                    is_unsorted = (keys[0] != outermost[0]) | (keys[ITEMS - 1] != outermost[1]);
                    unroll!(i in ITEMS => own.write(ITEMS / 2 + i, keys[i]));
                }
                is_unsorted = thread::sync_threads_count(is_unsorted) > 0;
                if !is_unsorted {
                    return;
                }
            }
            Merger { tile: self.tile, less: |a: K, b: K| a < b }.merge_groups(
                first,
                self.threads,
                count,
                ITEMS,
            );
        }
    }

    /// Decodes the first `count` keys of `tile`, and writes them to `to`.
    ///
    /// # Safety
    /// A barrier has followed the sort. `to` has room for `count` keys that no other block touches.
    #[inline(always)]
    pub(super) unsafe fn store(&self, to: Global<K>, count: u32, order: KeyOrder<K>) {
        let left = count as i32 - self.first() as i32;
        let own = shared::tail(self.tile, self.first());
        let to = to.at(self.first() as usize).opaque();
        // SAFETY: each position below `count` is read and written by one thread.
        unsafe {
            if left > 32 * (Self::ITEMS as i32 - 1) {
                unroll!(i in Self::ITEMS => to.at(32 * i).write(order.decode(own.read(32 * i))));
            } else {
                for i in steps(0..left.max(0) as usize, 32) {
                    to.at(i).write(order.decode(own.read(i)));
                }
            }
        }
    }
}
