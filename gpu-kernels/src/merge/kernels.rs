//! The kernels of the merge sort: one that sorts tiles, and one that merges them.

use super::Merging;
use crate::collective::merge::runs_of;
use crate::io::columns::Columns;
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

/// Each block merges one tile of the output, from the parts of two runs that lie between its splits.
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
        // SAFETY: there is a split for each tile. Any in shared memory are read before the load's barrier, and lie before the
        // tile. The tile reads either a range that `first_run_end` has checked, or the indices that it writes. Every thread
        // reaches each barrier.
        unsafe {
            let tiles = [tile, tile + usize::from(last < end)];
            let (found, is_broken) = if merging.is_alone {
                let (found, crosses) = merging.find_splits(0);
                (tiles.map(|tile| found.read(tile)), crosses)
            } else {
                (tiles.map(|tile| merging.splits.at(tile).read()), merging.broken.read() != 0)
            };
            let checked = merging.first_run_end(tile, found).filter(|_| !is_broken);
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
