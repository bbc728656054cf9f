//! Divides the keys among the blocks of the local sort, so that no bucket is split.

use crate::io::indices::partition_point;
use crate::map::each::Job;
use crate::ops::key::{Key, Ranking};
use crate::sort::Schedule;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;

/// The buckets that the passes have left. As a [`Job`] it finds where each block's share starts: at the first
/// end of a bucket from `block * span` on. It runs once for each block of the local sort, and once more.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Buckets<K> {
    /// The keys in the caller's buffer, where an even number of passes leaves them, and in the alternate
    /// buffer.
    pub keys: [Global<K>; 2],
    /// What the histogram decided.
    pub schedule: Global<Schedule<K>>,
    /// Receives where each block's keys start.
    pub bounds: Global<usize>,
    /// The keys that a block should have.
    pub span: usize,
    /// The number of keys.
    pub len: usize,
    /// Turns what the passes have left into keys. With values they leave numbers. With none they leave keys,
    /// and this is the identity.
    pub ranking: Ranking<K>,
}

/// The first buffer if `parity` is even, and else the second. Indexing the array would put it on the stack.
#[inline(always)]
pub(super) fn buffer<K: Copy>([even, odd]: [Global<K>; 2], parity: u32) -> Global<K> {
    if parity.is_multiple_of(2) { even.opaque() } else { odd.opaque() }
}

impl<K: Key> Buckets<K> {
    /// The end of the bucket that holds key `index`, or `limit` if that is lower. It gallops, then bisects.
    ///
    /// # Safety
    /// `index < limit <= len`, and nothing is writing those keys.
    #[inline(always)]
    pub(super) unsafe fn end_of(&self, schedule: &Schedule<K>, index: usize, limit: usize) -> usize {
        let keys = buffer(self.keys, schedule.passes());
        // SAFETY: the searches read only indices from `index` up to `limit`.
        let bucket =
            |index: usize| schedule.bucket(self.ranking.order.encode(unsafe { keys.at(index).read() }));
        let (own, mut reach) = (bucket(index), 256);
        while index + reach < limit && bucket(index + reach) == own {
            reach *= 32;
        }
        partition_point(index + 1..limit.min(index + reach), |index| bucket(index) == own)
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for Buckets<K> {
    const NAME: &'static str = "sort_bounds";
    const ELEMENTS: u64 = layout_of::<Schedule<K>>();
    type Found = usize;

    #[inline(always)]
    unsafe fn find(&self, block: usize) -> usize {
        // SAFETY: earlier launches wrote the schedule and the keys, and `start - 1` is below `len`.
        unsafe {
            let schedule = self.schedule.read();
            let start = self.len.min(block * self.span);
            if start == 0 || !schedule.sorts_locally {
                0
            } else {
                self.end_of(&schedule, start - 1, self.len)
            }
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, block: usize, bound: usize) {
        // SAFETY: `bounds` has an element for each job, and each job runs once.
        unsafe { self.bounds.at(block).write(bound) }
    }
}
