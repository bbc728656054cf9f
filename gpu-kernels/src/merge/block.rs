//! Merges sorted runs in shared memory.

use crate::warp::{self, FULL_MASK};
use core::mem::MaybeUninit;
use core::ops::Range;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{afresh, rolled, thread, unroll};

/// The most elements that a thread holds.
pub(crate) const MOST_ITEMS: usize = 33;

/// Of the first `count` elements in the stable merge of runs with these lengths, how many are the first run's.
/// `is_less(b, a)` compares element `b` of the second with element `a` of the first.
#[inline(always)]
pub fn merge_path(lens: [usize; 2], count: usize, is_less: impl Fn(usize, usize) -> bool) -> usize {
    crate::indexed::partition_point(count.saturating_sub(lens[1])..count.min(lens[0]), |a| {
        !is_less(count - 1 - a, a)
    })
}

/// The two runs that this thread merges when `width` threads share them, in elements that end at `end`.
#[inline(always)]
pub(crate) fn runs_of(width: u32, items: usize, end: u32) -> [u32; 3] {
    let start = (thread::thread_idx_x() & !(width - 1)) * items as u32;
    [start.min(end), (start + width / 2 * items as u32).min(end), (start + width * items as u32).min(end)]
}

/// Part of a block's shared memory, and how its elements compare.
pub(crate) struct Merger<'a, T, L> {
    pub(crate) tile: Shared<'a, T>,
    pub(crate) less: L,
}

impl<T: Copy, L: Fn(T, T) -> bool> Merger<'_, T, L> {
    /// Registers that one path leaves undefined count as live from the start of the kernel.
    const BLANK: MaybeUninit<[T; MOST_ITEMS]> = MaybeUninit::zeroed();

    #[inline(always)]
    unsafe fn at(&self, place: u32) -> T {
        // SAFETY: every caller passes a place that is written, after a barrier.
        unsafe { self.tile.read(place as usize) }
    }

    /// [`merge_path`] in 32 bits, as a place: where in the first run the merge stands when it has reached `place`.
    #[inline(always)]
    pub(crate) unsafe fn split(&self, [start, middle, end]: [u32; 3], place: u32) -> u32 {
        let (mut low, mut high) = (start + (place + middle - start).saturating_sub(end), place.min(middle));
        while low < high {
            rolled();
            let a = (low + high) / 2;
            // SAFETY: both places are in the runs.
            if unsafe { (self.less)(self.at(middle + place - 1 - a), self.at(a)) } {
                high = a
            } else {
                low = a + 1
            }
        }
        low
    }

    /// The first `items` elements in the merge of two runs, which hold at least one between them. Past their end
    /// it repeats some element.
    #[inline(always)]
    pub(crate) unsafe fn merge(&self, mut a: Range<u32>, mut b: Range<u32>, items: usize) -> [T; MOST_ITEMS] {
        let last = if b.is_empty() { a.end - 1 } else { b.end - 1 };
        // SAFETY: no place is past `last`, and all from the first run up to it are written.
        unsafe {
            let (mut from_a, mut from_b) = (self.at(a.start.min(last)), self.at(b.start.min(last)));
            let mut merged = [from_a; MOST_ITEMS];
            unroll!(i in MOST_ITEMS => if i < items {
                let takes_b = (b.start < b.end) & ((a.start >= a.end) | (self.less)(from_b, from_a));
                merged[i] = if takes_b { from_b } else { from_a };
                (a.start, b.start) = (a.start + u32::from(!takes_b), b.start + u32::from(takes_b));
                if i + 1 < items {
                    let next = self.at((if takes_b { b.start } else { a.start }).min(last));
                    (from_a, from_b) = if takes_b { (from_a, next) } else { (next, from_b) };
                }
            });
            merged
        }
    }

    /// The `items` elements from `first` on. Those from `end` on repeat the one before it, which must exist.
    #[inline(always)]
    pub(crate) unsafe fn take(&self, first: u32, end: u32, items: usize) -> [T; MOST_ITEMS] {
        // SAFETY: the caller passes places that are written.
        unsafe {
            let (mut taken, own) = ([self.at(end - 1); MOST_ITEMS], shared::tail(self.tile, first));
            unroll!(i in MOST_ITEMS => if i < items && (i as i32) < end as i32 - first as i32 {
                taken[i] = own.read(i);
            });
            taken
        }
    }

    /// Writes `items` elements from `first` on, but none from `end` on.
    #[inline(always)]
    pub(crate) unsafe fn put(&self, first: u32, end: u32, items: usize, values: &[T; MOST_ITEMS]) {
        let (own, left) = (shared::tail(self.tile, first), afresh(end.wrapping_sub(first)) as i32);
        unroll!(i in MOST_ITEMS => if i < items && (i as i32) < left {
            // SAFETY: the caller passes places that are this thread's.
            unsafe { own.write(i, values[i]) };
        });
    }

    /// Merges the runs `start..middle` and `middle..end` in place, this thread taking `items` from `first` on.
    /// The whole block calls it, after a barrier, and it ends in one.
    ///
    /// A comparator that is no order can make the threads' splits cross. They are compared through `splits`, a word
    /// for each thread, and then nothing moves and the result is false.
    #[inline(always)]
    pub(crate) unsafe fn merge_checked(
        &self,
        runs: [u32; 3],
        first: u32,
        items: usize,
        splits: Shared<'_, u32>,
    ) -> bool {
        let ([_, middle, end], t) = (runs, thread::thread_idx_x() as usize);
        let (first, next) = (first.min(end), (first + items as u32).min(end));
        // SAFETY: barriers end the writes of the splits, the reads of the tile and its writes. Splits that do not
        // cross divide both runs among the threads.
        unsafe {
            let a = self.split(runs, first);
            splits.write(t, a);
            thread::sync_threads();
            let a_end = if next == end { middle } else { splits.read(t + 1) };
            let crossed = a_end < a || a_end - a > next - first;
            let mut merged = Self::BLANK;
            if first < end && !crossed {
                merged.write(self.merge(a..a_end, middle + first - a..middle + next - a_end, items));
            }
            let is_order = thread::sync_threads_count(crossed) == 0;
            if is_order && first < end {
                self.put(first, end, items, merged.assume_init_ref());
            }
            thread::sync_threads();
            is_order
        }
    }

    /// Finishes a sort by a true order, once each thread has sorted its `items` places from `first` on. Each `group` threads,
    /// a power of two, sort the places from their first up to `end`. The whole block calls it, and it ends in a barrier.
    #[inline(always)]
    pub(crate) unsafe fn merge_groups(&self, first: u32, group: u32, end: u32, items: usize) {
        let mut width = 2;
        // SAFETY: the threads that share two runs meet before they read them and before they write them.
        unsafe {
            while width <= group {
                rolled();
                let meet = || if width <= 32 { warp::sync_warp(FULL_MASK) } else { thread::sync_threads() };
                let runs @ [_, middle, end] = runs_of(width, items, end);
                meet();
                let mut merged = Self::BLANK;
                if first < end {
                    let a = self.split(runs, first);
                    merged.write(self.merge(a..middle, middle + first - a..end, items));
                }
                meet();
                if first < end {
                    self.put(first, end, items, merged.assume_init_ref());
                }
                width *= 2;
            }
            thread::sync_threads();
        }
    }
}
