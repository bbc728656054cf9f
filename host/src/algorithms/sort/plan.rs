//! The launches of a radix sort, and the layout of its one block of scratch.

use crate::backend::{ALIGN, Limits};
use std::ops::Range;
use warpcraft_kernels::sort::{BINS, Key, PORTION, SortHistogram, SortPass};

pub(super) struct Plan {
    /// The keys that one launch of a pass takes, and the launches of each pass.
    pub(super) portion: usize,
    pub(super) portions: usize,
    pub(super) histogram_blocks: usize,
    /// The copies of each of the histogram's counters.
    pub(super) copies: usize,
    /// For each portion and pass, where each digit's keys begin.
    pub(super) starts: Range<usize>,
    /// The histogram's count of blocks, a skew flag for each pass, and a ticket counter for each launch.
    pub(super) counters: Range<usize>,
    /// The look-back words. Everything before them must start as zero.
    pub(super) status: Range<usize>,
    /// The keys between passes.
    pub(super) spare: Range<usize>,
}

impl Plan {
    pub(super) fn new<K: Key>(len: usize, limits: &Limits) -> Self {
        let (passes, tile) = (size_of::<K>(), SortPass::<K>::TILE);
        let portion = PORTION.min(limits.launch_len).next_multiple_of(tile);
        let portions = len.div_ceil(portion);
        let mut end = 0usize;
        let mut claim = |bytes: usize| {
            let start = end.next_multiple_of(ALIGN);
            end = start + bytes;
            start..end
        };
        let most_copies = limits.shared_bytes / (4 * SortHistogram::<K>::COUNTERS);
        Self {
            portion,
            portions,
            histogram_blocks: len.div_ceil(SortHistogram::<K>::TILE).min(limits.multiprocessors),
            // Clearing and adding up many copies would be most of a small sort's time.
            copies: 1 << most_copies.min(len >> 18).clamp(1, 32).ilog2(),
            starts: claim(8 * BINS * passes * portions),
            counters: claim(4 * (1 + passes + passes * portions)),
            status: claim(4 * BINS * len.min(portion).div_ceil(tile)),
            spare: claim(len * size_of::<K>()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<K: Key>() {
        let turing = Limits::new(40, 16 << 30, (64 << 10) - 512);
        assert!(SortPass::<K>::SHARED_BYTES <= turing.shared_bytes);
        for len in [1 << 20, (1 << 28) + 1, (1 << 32) + 1] {
            let plan = Plan::new::<K>(len, &turing);
            assert!(plan.spare.end as f64 <= 1.15 * (len * size_of::<K>()) as f64);
            assert!(plan.portion - SortPass::<K>::TILE < PORTION && plan.portion * plan.portions >= len);
            assert!(4 * plan.copies * SortHistogram::<K>::COUNTERS <= turing.shared_bytes);
        }
    }

    #[test]
    fn every_width_keeps_its_scratch_and_shared_memory_limits() {
        check::<u8>();
        check::<u16>();
        check::<u32>();
        check::<u64>();
    }
}
