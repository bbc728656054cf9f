//! Finishes the long buckets that no level takes: those of equal keys, and any that the last level leaves.

use super::{Element, SortShort};
use crate::ops::key::Key;
use crate::sort::Buffers;
use core::ops::Range;
use warpcraft_std::{opaque_zero, steps, thread, unroll};

/// The elements that a thread copies at once.
const BATCH: usize = 6;

impl<K: Key, E: Element> SortShort<K, E> {
    /// Copies a range of keys and any values.
    ///
    /// # Safety
    /// The whole block calls it. No other block writes the range in `from`, or touches it in `to`.
    #[inline(always)]
    pub(super) unsafe fn copy(from: Buffers<K>, to: Buffers<K>, range: Range<usize>) {
        // This keeps the addresses from being hoisted to where the batches need the registers.
        let zero = opaque_zero((range.start >> 32) as u32);
        let threads = (thread::block_dim_x() + zero) as usize;
        for first in steps(range.start + (thread::thread_idx_x() + zero) as usize..range.end, BATCH * threads)
        {
            let mut held = [(K::ZERO, 0); BATCH];
            // SAFETY: every index is within the range, and each is written by one thread.
            unsafe {
                unroll!(i in BATCH => {
                    let index = (first + i * threads).min(range.end - 1);
                    held[i] = (from.keys.at(index).read(), if E::INDEXED { from.values.read(index) } else { 0 });
                });
                unroll!(i in BATCH => if first + i * threads < range.end {
                    Self::put(to, first + i * threads, held[i]);
                });
            }
        }
    }

    /// # Safety
    /// The element exists, and no other thread touches it.
    #[inline(always)]
    unsafe fn put(to: Buffers<K>, index: usize, (key, value): (K, u64)) {
        // SAFETY: the element is this thread's in both arrays.
        unsafe {
            to.keys.at(index).write(key);
            if E::INDEXED {
                to.values.write(index, value);
            }
        }
    }

    /// Sorts a bucket in quadratic time, by counting the keys before each. The levels leave one that needs this only after a
    /// sample so uneven that it has a chance of less than one in a million, and it then barely outgrows a block.
    ///
    /// # Safety
    /// The whole block calls it, and owns the bucket in both buffers.
    #[inline(always)]
    pub(super) unsafe fn sort_by_enumeration(&self, bucket: Range<usize>) {
        let (t, from) = (thread::thread_idx_x() as usize, self.alternate);
        // SAFETY: a barrier ends any copy. The places are a permutation of the bucket, so each has one writer.
        unsafe {
            if self.from.keys.address() == self.to.keys.address() {
                Self::copy(self.to, from, bucket.clone());
            }
            thread::sync_threads();
            for index in steps(bucket.start + t..bucket.end, thread::block_dim_x() as usize) {
                let (number, mut place) = (from.keys.at(index).read(), bucket.start);
                for other in steps(bucket.clone(), 1) {
                    let (key, other_key) =
                        (self.ranking.rank(number), self.ranking.rank(from.keys.at(other).read()));
                    place += usize::from((other_key < key) | ((other_key == key) & (other < index)));
                }
                Self::put(self.to, place, (number, if E::INDEXED { from.values.read(index) } else { 0 }));
            }
        }
    }
}
