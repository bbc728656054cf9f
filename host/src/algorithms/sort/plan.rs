//! The launches of a radix sort, and the layout of its bookkeeping.

use super::Rows;
use crate::algorithms::histogram::tallies;
use crate::backend::{ALIGN, Limits};
use std::ops::Range;
use warpcraft_kernels::key::Key;
use warpcraft_kernels::sort::{
    BINS, PORTION, Pairs, Sample, Schedule, SortFinish, SortHistogram, pass_shared_bytes,
};
use warpcraft_kernels::tuning::{self, PassTuning, Shape};

/// How buckets are finished.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) threads: usize,
    /// The keys that fit a block.
    pub(super) capacity: usize,
    /// The keys that each block should take, and the blocks.
    pub(super) span: usize,
    pub(super) blocks: usize,
}

impl Finish {
    fn new<K: Key>(len: usize, limits: &Limits) -> Self {
        // Two passes leave uniform keys in buckets of this size. A block should hold two, or one if it cannot.
        let (bucket, items, mut threads) =
            (len / (BINS * BINS), SortFinish::<K>::ITEMS, limits.tuning.finish_threads);
        while threads * items <= 2 * bucket + bucket / 32
            && threads < 1024
            && SortFinish::<K>::shared_bytes(2 * threads) <= limits.shared_bytes
        {
            threads *= 2;
        }
        let threads = if threads * items > bucket { threads } else { limits.tuning.finish_threads };
        let capacity = threads * items;
        // Each block's last chunk is short, so it should have several, but the blocks must still fill the device.
        let span = (len / capacity / (32 * limits.multiprocessors)).clamp(1, 8) * (capacity - capacity / 16);
        Self { threads, capacity, span, blocks: len.div_ceil(span) }
    }
}

pub(super) struct Plan {
    pub(super) shape: Shape,
    pub(super) pass: PassTuning,
    /// The keys of a row that one launch of a pass takes, and the portions of a row. If there are several, a launch
    /// takes one row, and else all.
    pub(super) portion: usize,
    pub(super) portions: usize,
    /// The histogram's blocks for each row, and its copies of each counter.
    pub(super) row_blocks: usize,
    pub(super) copies: usize,
    pub(super) finish: Option<Finish>,
    /// For each portion, row and byte, where each digit's keys begin.
    pub(super) starts: Range<usize>,
    /// The histogram's count of blocks for each row, then a ticket counter for each launch.
    pub(super) counters: Range<usize>,
    /// The look-back words. Everything before them must start as zero.
    pub(super) status: Range<usize>,
    pub(super) spills: [Range<usize>; 2],
    pub(super) sample: Range<usize>,
    pub(super) schedule: Range<usize>,
    /// Where each finishing block starts. Nothing follows it.
    pub(super) bounds: Range<usize>,
}

impl Plan {
    pub(super) fn new<K: Key>(rows: Rows, value_size: usize, limits: &Limits) -> Self {
        let (size, all) = (size_of::<K>(), rows.count * rows.len);
        let tuned = |shape: Shape| tuning::sort_pass(shape, size, value_size);
        let tile = |shape: Shape| tuned(shape).threads * tuned(shape).items;
        let shape = match limits.tuning.shape {
            _ if size < 4 => Shape::Portable,
            shape
                if all < limits.tuning.small_below * limits.multiprocessors || rows.len < 2 * tile(shape) =>
            {
                Shape::Small
            }
            shape if pass_shared_bytes(tuned(shape), size, value_size) <= limits.shared_bytes => shape,
            _ => Shape::Portable,
        };
        let portion = PORTION.min(limits.launch_len).next_multiple_of(tile(shape));
        let portions = rows.len.div_ceil(portion);
        let (launches, tiles) = match portions {
            1 => (1, rows.count * rows.len.div_ceil(tile(shape))),
            _ => (rows.count * portions, portion / tile(shape)),
        };
        let counters = SortHistogram::<K>::COUNTERS;
        let (row_blocks, copies) =
            tallies::<K>(rows.len, counters, (limits.multiprocessors / rows.count).max(1), limits);
        let finishes = value_size == 0 && size >= 4 && rows.count == 1 && all >= limits.tuning.finish_from;
        let finish = finishes.then(|| Finish::new::<K>(all, limits));
        let mut end = 0usize;
        let mut claim = |bytes: usize| {
            let start = end.next_multiple_of(ALIGN);
            end = start + bytes;
            start..end
        };
        Self {
            shape,
            pass: tuned(shape),
            portion,
            portions,
            row_blocks,
            copies,
            finish,
            starts: claim(8 * counters * rows.count * portions),
            counters: claim(4 * (rows.count + size * launches)),
            status: claim(4 * BINS * tiles),
            spills: [claim(Pairs::SPILL_BYTES), claim(Pairs::SPILL_BYTES)],
            sample: claim(size_of::<Sample<K>>()),
            schedule: claim(size_of::<Schedule<K>>()),
            bounds: claim(finish.map_or(0, |finish| 8 * (finish.blocks + 1))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<K: Key>() {
        let turing = Limits::new(40, 16 << 30, (64 << 10) - 512, 75);
        for (len, value_size) in [1 << 20, (1 << 28) + 1, (1 << 32) + 1]
            .into_iter()
            .flat_map(|len| [0, 4, 8].map(|size| (len, size)))
        {
            let plan = Plan::new::<K>(Rows { count: 1, len }, value_size, &turing);
            assert!(plan.bounds.end as f64 <= 0.15 * (len * (size_of::<K>() + value_size)) as f64);
            assert!(
                plan.portion - plan.pass.threads * plan.pass.items < PORTION
                    && plan.portion * plan.portions >= len
            );
            let finish = plan.finish.map_or(0, |finish| SortFinish::<K>::shared_bytes(finish.threads));
            let histogram = 4 * plan.copies * SortHistogram::<K>::COUNTERS;
            assert!(
                pass_shared_bytes(plan.pass, size_of::<K>(), value_size).max(finish).max(histogram)
                    <= turing.shared_bytes
            );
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
