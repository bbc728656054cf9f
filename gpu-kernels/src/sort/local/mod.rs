//! The local sort: sorts each bucket that the passes have left, in one more read and write.
//!
//! It plays the part of the local sort in Stehle and Jacobsen's hybrid radix sort (2017). Where theirs gives
//! a block one bucket and sorts it by further digits, here a block takes a *chunk*, which is as many whole
//! buckets as fit shared memory, and sorts it by distribution into small bins.
//!
//! | File | Work |
//! |---|---|
//! | `buckets.rs` | Divides the keys among the blocks |
//! | `chunk.rs` | Sorts a chunk of keys only |
//! | `pairs.rs` | Sorts a chunk with values, by packing keys and positions into words for `chunk.rs` |
//! | `oversized.rs` | Sorts a bucket that does not fit, in global memory |
//!
//! The passes leave the keys in the caller's buffer or in the alternate one. A *parity* names the buffer:
//! even for the caller's, in which the result always ends.

mod buckets;
mod chunk;
mod oversized;
mod pairs;

pub use buckets::Buckets;

use super::{Buffers, Schedule};
use crate::io::indices::Indices;
use crate::ops::key::{Key, KeyOrder};
use buckets::buffer;
use chunk::ChunkSorter;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::Number;
use warpcraft_std::{no_unroll, opaque_zero, thread, unroll};

/// Each block sorts its share of the buckets, a chunk at a time. It may have any power of two of threads from
/// 32 on. With `PAIRED`, the keys have values that are no wider.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LocalSort<K, const PAIRED: bool> {
    /// The keys, and their division among the blocks.
    pub buckets: Buckets<K>,
    /// Any values, in the same two buffers as the keys.
    pub values: [Indices; 2],
    /// Where the sorted pairs go. It is the even buffer, but for an argsort of 8-byte keys, whose keys may then be null.
    pub output: Buffers<K>,
    /// Decodes keys that have no values, which the passes leave encoded.
    pub order: KeyOrder<K>,
}

impl<K: Key, const PAIRED: bool> LocalSort<K, PAIRED> {
    /// The keys that a thread takes.
    pub const ITEMS: usize = ChunkSorter::<K>::ITEMS;

    /// The shared memory of a block with this many threads.
    pub fn shared_bytes(threads: usize) -> usize {
        ChunkSorter::<K>::shared_bytes(threads)
    }

    /// The buffer of this parity.
    #[inline(always)]
    fn arrays(&self, parity: u32) -> Buffers<K> {
        let [even, odd] = self.values;
        let values = Indices {
            first: buffer([even.first, odd.first], parity),
            wide: size_of::<K>() == 8 && even.wide,
        };
        Buffers { keys: buffer(self.buckets.keys, parity), values }
    }

    /// The output if `is_sorted`, and else the even buffer.
    #[inline(always)]
    fn target(&self, is_sorted: bool) -> Buffers<K> {
        let (even, output) = (self.arrays(0), &self.output);
        if size_of::<K>() < 8 || !PAIRED {
            return even;
        }
        let first = buffer([even.values.first, output.values.first], is_sorted.into());
        let wide = if is_sorted { output.values.wide } else { even.values.wide };
        Buffers { keys: buffer([even.keys, output.keys], is_sorted.into()), values: Indices { first, wide } }
    }

    /// The key of an element as the passes left it: a number if `PAIRED`, and else a key already.
    #[inline(always)]
    fn rank(&self, bits: K) -> K {
        if PAIRED { self.buckets.ranking.rank(bits) } else { bits }
    }

    /// Sorts the chunk that begins at `start`, and returns where the next begins.
    ///
    /// # Safety
    /// The whole block calls it. `start..end` is not empty, is whole buckets, and belongs to this block in
    /// both buffers.
    #[inline(always)]
    unsafe fn sort_chunk(&self, start: usize, end: usize) -> usize {
        let buckets = &self.buckets;
        let sorter = ChunkSorter::<K>::new((start >> 32) as u32);
        // SAFETY: every access is within `start..end`. All threads read the same first and last key, so they
        // take the same branches. Barriers stand between the reads of a chunk and its writes.
        unsafe {
            let schedule = buckets.schedule.read();
            let parity = schedule.passes();
            let capacity = sorter.tile.len();
            let from = buffer(buckets.keys, parity).at(start);
            let present = (end - start).min(capacity) as u32;
            let continues = end - start > capacity;
            let first = from.read();
            let last = from.at(present as usize - usize::from(!continues)).read();
            // Prefetch this chunk and the next while those two loads are in flight.
            unroll!(lines in 3 => {
                let ahead = (lines * sorter.threads as usize + sorter.t as usize) * (128 / size_of::<K>());
                if ahead < (end - start).min(2 * capacity) {
                    from.at(ahead).prefetch();
                }
                if PAIRED && ahead < present as usize {
                    self.arrays(parity).values.prefetch(start + ahead);
                }
            });
            let first = self.rank(first);
            let last = self.rank(last);
            if continues && schedule.bucket(first) == schedule.bucket(last) {
                let stop = buckets.end_of(&schedule, start + present as usize, end);
                return self.sort_oversized(start, stop - start, parity);
            }
            // The chunk's keys lie in `low..=high`. If more keys follow, the last bucket may be cut short, so
            // it is left for the next chunk.
            let low = schedule.bucket_end(first, false);
            let high = schedule.bucket_end(last, !continues) - u8::from(continues).cast();
            if PAIRED {
                // The first and the last bucket also hold the keys outside the window.
                let [lowest, highest] = schedule.window.ties.ends();
                let ends = [
                    if low > lowest { low } else { K::ZERO },
                    if high < highest { high } else { K::HIGHEST },
                ];
                return self.sort_pairs(start, present, ends, parity);
            }
            sorter.describe(
                start,
                [low, high, if continues { high } else { K::HIGHEST - K::ONE }],
                present,
                continues,
            );
            let (start, count) = sorter.stage(&sorter.load(from, present), present);
            ChunkSorter::<K>::new(count).sort(count);
            let sorter = ChunkSorter::<K>::new(count + 1);
            let to = buckets.keys[0].at(start);
            if self.order.is_identity() {
                sorter.store(to, count, KeyOrder::IDENTITY)
            } else {
                sorter.store(to, count, self.order)
            }
            start + count as usize
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key, const PAIRED: bool> Kernel for LocalSort<K, PAIRED> {
    const NAME: &'static str = "sort_local";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<Schedule<K>>();

    #[inline(always)]
    unsafe fn run(&self) {
        // The first and the last bucket hold the keys outside the window, and may be oversized. So block 0
        // takes the last share, and both start early.
        let block = |zero: u32| {
            (thread::block_idx_x() + zero).checked_sub(1).unwrap_or(thread::grid_dim_x() - 1) as usize
        };
        // SAFETY: `Buckets` has written a bound for each block and one more, and the keys between two bounds
        // are whole buckets that one block owns. All its threads get the same `start` and `end`.
        unsafe {
            let mut start = self.buckets.bounds.at(block(0)).read();
            loop {
                no_unroll();
                // Reading the bound again for each chunk keeps it out of the registers.
                let end = self.buckets.bounds.at(block(opaque_zero((start >> 32) as u32)) + 1).read();
                if start == end {
                    return;
                }
                start = self.sort_chunk(start, end);
            }
        }
    }
}
