//! Sorts a bucket that does not fit shared memory: stably, by one block, passing it between the two buffers.
//!
//! The sample makes such buckets rare. One is either the tail of a distribution, or mostly copies of a key
//! that the sample missed. So a three-way partition around the middle key first sets its copies apart, and a
//! bottom-up merge sort with Merge Path then sorts the keys on either side.

use super::LocalSort;
use super::buckets::buffer;
use super::chunk::{BINS_START, ChunkSorter, STATE};
use crate::collective::merge::merge_path;
use crate::ops::key::Key;
use crate::sort::Buffers;
use core::ops::Range;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// Where the three parts of the partition start, and where the last ends. They are kept in shared memory,
/// since the merges need the registers.
#[inline(always)]
fn bounds<'a>() -> Shared<'a, usize> {
    shared::dynamic(STATE, 4)
}

/// A range of keys or pairs in one of the two buffers. The block owns that range in both.
#[derive(Clone, Copy)]
struct Span<'a, K, const PAIRED: bool> {
    kernel: &'a LocalSort<K, PAIRED>,
    start: usize,
    len: usize,
    parity: u32,
}

impl<K: Key, const PAIRED: bool> Span<'_, K, PAIRED> {
    /// This thread's index and the block's size. They are opaque, so that nothing derived from them is
    /// hoisted to where it would take registers from the sort of ordinary chunks.
    #[inline(always)]
    fn thread(&self) -> (usize, usize) {
        let sorter = ChunkSorter::<K>::new((self.start >> 32) as u32 + self.parity);
        (sorter.t as usize, sorter.threads as usize)
    }

    /// The key of element `index`.
    ///
    /// # Safety
    /// `index` is below `len`, and nothing is writing the element.
    #[inline(always)]
    unsafe fn rank(&self, index: usize) -> K {
        // SAFETY: the element is within the span, and nothing is writing it.
        self.kernel
            .rank(unsafe { buffer(self.kernel.buckets.keys, self.parity).at(self.start + index).read() })
    }

    /// Copies element `index` to `place` in other arrays, and applies `change` to its key.
    ///
    /// # Safety
    /// Both are below `len`. No other thread writes the source, or touches the target.
    #[inline(always)]
    unsafe fn copy(&self, index: usize, to: Buffers<K>, place: usize, change: impl Fn(K) -> K) {
        let (from, index, place) = (self.kernel.arrays(self.parity), self.start + index, self.start + place);
        // SAFETY: both elements are within the span, and no other thread races with either access.
        unsafe {
            if !PAIRED || to.keys.address() != 0 {
                to.keys.at(place).write(change(from.keys.at(index).read()));
            }
            if PAIRED {
                to.values.write(place, from.values.read(index));
            }
        }
    }

    /// This thread's consecutive indices, if each thread takes `share`.
    #[inline(always)]
    fn own(&self, share: usize) -> Range<usize> {
        let first = self.thread().0 * share;
        first..self.len.min(first + share)
    }

    /// Moves the span to the other buffer in three parts: below its middle key, equal to it, and above. It
    /// writes their [`bounds`], and ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it. The span is not empty, and the shared memory of the bins is free.
    #[inline(always)]
    unsafe fn partition(&self) {
        // SAFETY: a barrier ends the writes of the counts, which give each element a place of its own.
        unsafe {
            let own = self.own((self.len >> self.thread().1.trailing_zeros()) + 1);
            let pivot = self.rank(self.len / 2);
            let (mut below, mut equal) = (0, 0);
            for index in steps(own.clone(), 1) {
                let rank = self.rank(index);
                (below, equal) = (below + usize::from(rank < pivot), equal + usize::from(rank == pivot));
            }
            // A serial scan of the counts. `block::exclusive_scan` would raise the whole kernel's registers.
            let (t, threads) = self.thread();
            let mut all = (0, 0);
            let counts = shared::dynamic::<[usize; 2]>(BINS_START, threads);
            counts.write(t, [below, equal]);
            thread::sync_threads();
            for other in steps(0..threads, 1) {
                if other == t {
                    (below, equal) = all;
                }
                let [lower, same] = counts.read(other);
                all = (all.0 + lower, all.1 + same);
            }
            if t == 0 {
                unroll!(part in 4 => bounds().write(part, self.start + [0, all.0, all.0 + all.1, self.len][part]));
            }
            for index in steps(own, 1) {
                let rank = self.rank(index);
                let above = all.0 + all.1 + index - below - equal;
                let place = if rank < pivot {
                    below
                } else if rank == pivot {
                    all.0 + equal
                } else {
                    above
                };
                self.copy(index, self.kernel.arrays(self.parity + 1), place, |key| key);
                (below, equal) = (below + usize::from(rank < pivot), equal + usize::from(rank == pivot));
            }
            thread::sync_threads();
        }
    }

    /// Merges each pair of sorted runs of length `run` into the other buffer. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the writing of the span. `run` is a power of
    /// two.
    #[inline(always)]
    unsafe fn merge(&self, run: usize) {
        let share = ((self.len >> self.thread().1.trailing_zeros()) + 1).next_power_of_two();
        let step = share.min(2 * run);
        // SAFETY: Merge Path keeps each read within its run, each place has one writer, and every thread
        // reaches the barrier.
        unsafe {
            for first in steps(self.own(share), step) {
                let begin = first & !(2 * run - 1);
                let middle = self.len.min(begin + run);
                let end = self.len.min(begin + 2 * run);
                let is_less = |b: usize, a: usize| self.rank(middle + b) < self.rank(begin + a);
                let mut a = begin + merge_path([middle - begin, end - middle], first - begin, is_less);
                for place in steps(first..end.min(first + step), 1) {
                    let b = middle + place - a;
                    let takes_b = b < end && (a == middle || self.rank(b) < self.rank(a));
                    self.copy(
                        if takes_b { b } else { a },
                        self.kernel.arrays(self.parity + 1),
                        place,
                        |key| key,
                    );
                    a += usize::from(!takes_b);
                }
            }
            thread::sync_threads();
        }
    }

    /// Leaves the span in the output, as numbers.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the writing of the span.
    #[inline(always)]
    unsafe fn copy_back(&self) {
        // SAFETY: each index belongs to one thread.
        unsafe {
            for index in steps(self.thread().0..self.len, self.thread().1) {
                self.copy(index, self.kernel.target(true), index, |key| {
                    if PAIRED { key } else { self.kernel.order.decode(key) }
                });
            }
        }
    }
}

impl<K: Key, const PAIRED: bool> LocalSort<K, PAIRED> {
    /// Sorts the bucket of `len` elements from `start` in the buffer of this `parity`, and returns its end.
    ///
    /// # Safety
    /// The whole block calls it, and owns the bucket in both buffers. `parity` is the schedule's number of
    /// passes.
    #[inline(always)]
    pub(super) unsafe fn sort_oversized(&self, start: usize, len: usize, parity: u32) -> usize {
        // SAFETY: the bucket is this block's in both buffers, and all its threads see the same bounds.
        // Barriers end their writes and their reads.
        unsafe {
            Span { kernel: self, start, len, parity }.partition();
            for part in steps(0..3, 1) {
                let start = bounds().read(part);
                let parity = self.buckets.schedule.read().passes() + 1;
                let mut span = Span { kernel: self, start, len: bounds().read(part + 1) - start, parity };
                // The middle part's keys are equal, so it is sorted already.
                let mut run = if part == 1 { span.len } else { 1 };
                while run < span.len {
                    no_unroll();
                    span.merge(run);
                    (run, span.parity) = (2 * run, span.parity + 1);
                }
                span.copy_back();
            }
            let end = bounds().read(3);
            thread::sync_threads();
            end
        }
    }
}
