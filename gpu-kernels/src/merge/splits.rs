//! The partitioning step of Merge Path: finds where in its first run each tile of a pass starts.

use super::Merging;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, at};
use crate::ops::traits::Compare;
use crate::tuning::THREADS;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, thread};

impl<C: Compare<I::Item>, I: Columns> Merging<C, I> {
    /// The splits that a block finds. The last is only there to check the one before it.
    #[inline(always)]
    pub fn splits_a_block(&self) -> usize {
        THREADS >> self.lane_bits
    }

    /// Finds the splits from `first_tile` on, and whether any cross. They are left at the start of shared memory.
    ///
    /// # Safety
    /// The whole block calls it, and that memory is not in use.
    #[inline(always)]
    pub(super) unsafe fn find_splits<'a>(&self, first_tile: usize) -> (Shared<'a, usize>, bool) {
        let (bits, t, found) =
            (self.lane_bits, thread::thread_idx_x(), shared::dynamic(0, self.splits_a_block()));
        let (group, lane) = ((t >> bits) as usize, t & ((1 << bits) - 1));
        let ([start, middle, end], [first, last]) = self.pair(first_tile + group);
        let (mut low, mut high) = (start + (first - start).saturating_sub(end - middle), first.min(middle));
        // SAFETY: the probes stay in the runs. A warp's lanes go round the loop together, one lane writes each split, and the
        // whole block reaches both barriers.
        unsafe {
            while warp::any(FULL_MASK, low < high) {
                no_unroll();
                let stride = ((high - low) >> bits.max(1)) + 1;
                let probe = low + (lane as usize + 1) * stride - 1;
                let is_before = probe < high
                    && !self.op.less(
                        I::read(&self.input[1], at(middle + first - 1 - probe)),
                        I::read(&self.input[0], at(probe)),
                    );
                let votes = warp::ballot(FULL_MASK, is_before) >> (t % 32 - lane);
                low += votes.trailing_ones().min(1 << bits) as usize * stride;
                high = high.min(low + stride - 1);
            }
            if lane == 0 {
                found.write(group, low);
            }
            thread::sync_threads();
            let is_checked = group + 1 < found.len() && first < last;
            let crosses =
                is_checked && self.first_run_end(first_tile + group, [low, found.read(group + 1)]).is_none();
            (found, thread::sync_threads_count(crosses) > 0)
        }
    }
}

/// Writes the splits of a pass whose blocks do not find their own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MergeSplits<C, I>(pub Merging<C, I>);

// SAFETY: the struct is `repr(C)`.
unsafe impl<C: Compare<I::Item>, I: Columns> Kernel for MergeSplits<C, I> {
    const NAME: &'static str = "merge_splits";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = Merging::<C, I>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let (merging, t) = (&self.0, thread::thread_idx_x() as usize);
        let first_tile = thread::block_idx_x() as usize * (merging.splits_a_block() - 1);
        // SAFETY: the whole block searches, and one thread writes each tile's split. Only the last block to vote writes the
        // verdict.
        unsafe {
            let (found, crosses) = merging.find_splits(first_tile);
            if t + 1 < found.len() && (first_tile + t) * Merging::<C, I>::TILE < merging.len {
                merging.splits.at(first_tile + t).write(found.read(t));
            }
            if t == 0 {
                let vote = u64::from(crosses) << 32 | 1;
                let votes = vote + merging.ended.atomic().fetch_add(vote);
                if votes as u32 == thread::grid_dim_x() {
                    merging.ended.atomic().store(0);
                    merging.broken.write((votes >> 32) as usize);
                }
            }
        }
    }
}
