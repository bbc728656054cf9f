//! The kernels of the merge sort: one that sorts tiles, and the two of each pass.

use super::Merging;
use crate::collective::merge::{merge_path, runs_of};
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, at};
use crate::ops::traits::Compare;
use crate::tuning::{THREADS, merge_blocks};
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{no_unroll, shared, thread};

/// Sorts tiles. A block may have any power of two of threads from [`THREADS`] on, and its tile grows with it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortTiles<C, I>(pub Merging<C, I>);

// SAFETY: the struct is `repr(C)`.
unsafe impl<C: Compare<I::Item>, I: Columns> Kernel for SortTiles<C, I> {
    const NAME: &'static str = "merge_tiles";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = Merging::<C, I>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let merging = &self.0;
        let threads = thread::block_dim_x();
        let items = Merging::<C, I>::ITEMS;
        let splits = shared::dynamic(0, threads as usize);
        let merger = merging.merger(threads as usize);
        let start = thread::block_idx_x() as usize * threads as usize * items;
        let len = (merging.len - start).min(threads as usize * items) as u32;
        let first = thread::thread_idx_x() * items as u32;
        // SAFETY: the tile is this block's, each thread sorts its own places, and the whole block goes round
        // the loop.
        unsafe {
            merging.load(merger.tile, len, len, [start; 2]);
            merger.sort_own(first, len.saturating_sub(first).min(items as u32), items);
            thread::sync_threads();
            let (mut width, mut is_consistent) = (2, true);
            while width / 2 * (items as u32) < len {
                no_unroll();
                is_consistent &= merger.merge_checked(runs_of(width, items, len), first, items, splits);
                width *= 2;
            }
            merging.store(merger.tile, len, start, is_consistent);
        }
    }
}

/// The partitioning step of Merge Path: finds where in its first run each tile of a pass starts. A warp takes
/// 31 tiles. Its last lane finds the split of the next tile too, so that each split can be checked against
/// its successor.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MergeSplits<C, I>(pub Merging<C, I>);

impl<C, I> MergeSplits<C, I> {
    /// The tiles that a block takes.
    pub const TILES: usize = THREADS / 32 * 31;
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<C: Compare<I::Item>, I: Columns> Kernel for MergeSplits<C, I> {
    const NAME: &'static str = "merge_splits";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = Merging::<C, I>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let (merging, lane) = (&self.0, warp::lane_id() as usize);
        let tile = thread::index_1d() / 32 * 31 + lane;
        let ([start, middle, end], [first, last]) = merging.pair(tile);
        // SAFETY: the search stays in the runs, the whole block reaches the shuffle and the barrier, and one lane writes each
        // split. Only the last block to vote writes the verdict.
        unsafe {
            let read = |side: usize, index: usize| I::read(&merging.input[side], at(index));
            let is_less = |b: usize, a: usize| merging.op.less(read(1, middle + b), read(0, start + a));
            let own = start + merge_path([middle - start, end - middle], first - start, is_less);
            let next = warp::shuffle_down(FULL_MASK, own, 1);
            let is_own = lane < 31 && first < last;
            if is_own {
                merging.splits.at(tile).write(own);
            }
            let crosses = thread::sync_threads_count(is_own && merging.first_run_end(tile, [own, next]).is_none()) > 0;
            if thread::thread_idx_x() == 0 {
                let vote = u64::from(crosses) << 32 | 1;
                let votes = vote + if thread::grid_dim_x() > 1 { merging.ended.atomic().fetch_add(vote) } else { 0 };
                if votes as u32 == thread::grid_dim_x() {
                    merging.ended.atomic().store(0);
                    merging.broken.write((votes >> 32) as usize);
                }
            }
        }
    }
}

/// Each block merges one tile of the output, from the parts of two runs that [`MergeSplits`] found.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MergePass<C, I>(pub Merging<C, I>);

// SAFETY: the struct is `repr(C)`.
unsafe impl<C: Compare<I::Item>, I: Columns> Kernel for MergePass<C, I> {
    const NAME: &'static str = "merge_pass";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = merge_blocks(size_of::<I::Item>(), size_of::<C>());
    const ELEMENTS: u64 = Merging::<C, I>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let merging = &self.0;
        let tile = thread::block_idx_x() as usize;
        let items = Merging::<C, I>::ITEMS;
        let splits = shared::dynamic(0, THREADS);
        let merger = merging.merger(THREADS);
        let ([_, middle, end], [first, last]) = merging.pair(tile);
        // SAFETY: `MergeSplits` has written a split for each tile. The tile reads either a range that
        // `first_run_end` has checked, or the indices that it writes. Every thread reaches each barrier.
        unsafe {
            let found = [tile, tile + usize::from(last < end)].map(|tile| merging.splits.at(tile).read());
            let checked = merging.first_run_end(tile, found).filter(|_| merging.broken.read() == 0);
            // If any splits crossed, the tile takes the elements at its own indices, which loses none.
            let [a, a_end] = checked.map_or([first.min(middle), last.min(middle)], |a_end| [found[0], a_end]);
            let len = (last - first) as u32;
            let a_len = (a_end - a) as u32;
            // The second run's part starts at `middle + first - a`, and follows the first's in the tile.
            let b = (middle + first - a).wrapping_sub(a_len as usize);
            merging.load(merger.tile, len, a_len, [a, b]);
            let is_consistent =
                merger.merge_checked([0, a_len, len], thread::thread_idx_x() * items as u32, items, splits);
            merging.store(merger.tile, len, first, is_consistent && checked.is_some());
        }
    }
}
