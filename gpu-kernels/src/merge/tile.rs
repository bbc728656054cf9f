//! The arguments of the merging kernels, and how a tile moves between global and shared memory.

use crate::collective::merge::{MOST_ITEMS, Merger};
use crate::io::columns::{Columns, Pointers, advanced, at};
use crate::io::fault::{Fault, Faults};
use crate::ops::inlined;
use crate::ops::traits::Compare;
use crate::tuning::{THREADS, merge_items};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use warpcraft_std::args::Value;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::mix;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{always_inline, optimisation_barrier, steps, thread, unroll};

/// What every merging kernel takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Merging<C, I> {
    /// The comparator.
    pub op: C,
    /// The columns that hold the first run of each pair, and those that hold the second. Both are indexed as
    /// the output is.
    pub input: [Pointers; 2],
    /// The output.
    pub output: Pointers,
    /// For each tile, the index at which its part of the first run starts.
    pub splits: Global<usize>,
    /// Not zero if any of this pass's splits cross. The pass then only copies.
    pub broken: Global<usize>,
    /// Counts the blocks that have found their splits, and in its high half those that saw any cross. It is zero before and
    /// after each launch.
    pub ended: Global<u64>,
    /// Where to report splits that cross.
    pub faults: Faults,
    /// The tiles in a pair of runs.
    pub pair_tiles: Divisor,
    /// The length of a pair's first run.
    pub run: usize,
    /// The number of elements.
    pub len: usize,
    /// The fault that crossed splits stand for: a bad comparator in a sort, and unsorted input in a merge.
    pub fault: Fault,
    /// Two to this power of lanes search for each split: at most 32.
    pub lane_bits: u32,
    /// Whether each block of the pass finds all the splits, which are at most 64, and no launch writes them.
    pub is_alone: bool,
    /// The columns' types.
    pub types: PhantomData<I>,
}

impl<C: Compare<I::Item>, I: Columns> Merging<C, I> {
    pub(super) const ELEMENTS: u64 = mix(I::LAYOUT, <C as Value>::ELEMENTS);
    pub(super) const ITEMS: usize = merge_items(size_of::<I::Item>());
    /// The elements that a block of a pass merges.
    pub const TILE: usize = THREADS * Self::ITEMS;

    /// The shared memory of a block with this many threads.
    pub fn shared_bytes(threads: usize) -> usize {
        threads * (4 + Self::ITEMS * size_of::<I::Item>())
    }

    #[inline(always)]
    pub(super) fn merger<'a>(
        &self,
        threads: usize,
    ) -> Merger<'a, I::Item, impl Fn(I::Item, I::Item) -> bool> {
        let less = always_inline(
            #[inline(always)]
            |a, b| self.op.less(a, b),
        );
        Merger { tile: shared::dynamic(4 * threads, threads * Self::ITEMS), less }
    }

    /// The start, middle and end of a tile's pair of runs, and where the tile's output starts and ends.
    #[inline(always)]
    pub(super) fn pair(&self, tile: usize) -> ([usize; 3], [usize; 2]) {
        let start = (tile - self.pair_tiles.div_rem(tile).1) * Self::TILE;
        let within = |index: usize| index.min(self.len);
        let runs =
            [within(start), within(start + self.run), within(start + self.pair_tiles.get() * Self::TILE)];
        (runs, [within(tile * Self::TILE), within((tile + 1) * Self::TILE)])
    }

    /// Where the tile's part of the first run ends, given its own split and the next tile's. It is `None` if
    /// they cross.
    #[inline(always)]
    pub(super) fn first_run_end(&self, tile: usize, [own, next]: [usize; 2]) -> Option<usize> {
        let ([_, middle, end], [first, last]) = self.pair(tile);
        let next = if last == end { middle } else { next };
        (own <= next && next - own <= last - first && middle + last - next <= end).then_some(next)
    }

    /// This thread's first place in a tile. The arrangement is warp-striped, so its others follow 32 apart.
    #[inline(always)]
    fn first() -> u32 {
        optimisation_barrier(
            thread::thread_idx_x() / 32 * 32 * Self::ITEMS as u32 + thread::thread_idx_x() % 32,
        )
    }

    /// Loads `len` elements into `tile`: the first `split` from the first input, and the others from the
    /// second. Place `p` comes from index `starts[input] + p`. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it. Those elements exist, and `tile` is not in use.
    #[inline(always)]
    pub(super) unsafe fn load(&self, tile: Shared<'_, I::Item>, len: u32, split: u32, starts: [usize; 2]) {
        let first = Self::first();
        let mut items = [MaybeUninit::uninit(); MOST_ITEMS];
        let from = |side: usize| advanced::<I>(&self.input[side], starts[side].wrapping_add(first as usize));
        let a = from(0);
        let b = from(1);
        let own = shared::tail(tile, first);
        let left = len as i32 - first as i32;
        let left_in_first = split as i32 - first as i32;
        // SAFETY: only places below `len` are loaded, each by one thread, and every thread reaches the
        // barrier.
        unsafe {
            if left > 32 * (Self::ITEMS as i32 - 1) {
                unroll!(i in Self::ITEMS => _ = items[i].write(I::read(&if 32 * (i as i32) < left_in_first { a } else { b }, at(32 * i))));
                unroll!(i in Self::ITEMS => own.write(32 * i, items[i].assume_init()));
            } else {
                for start in steps(0..left.max(0) as usize, 32 * Self::ITEMS.div_ceil(3)) {
                    let exists = inlined!(|i: usize| ((start + 32 * i) as i32) < left);
                    unroll!(i in Self::ITEMS.div_ceil(3) => if exists(i) {
                        items[i].write(I::read(&if ((start + 32 * i) as i32) < left_in_first { a } else { b }, at(start + 32 * i)));
                    });
                    unroll!(i in Self::ITEMS.div_ceil(3) => if exists(i) { own.write(start + 32 * i, items[i].assume_init()) });
                }
            }
            thread::sync_threads();
        }
    }

    /// Writes the tile's `len` elements to the output from `start` on. It reports the fault unless
    /// `is_consistent`.
    ///
    /// # Safety
    /// A barrier has followed the last write to `tile`, and that range of the output is this block's.
    #[inline(always)]
    pub(super) unsafe fn store(
        &self,
        tile: Shared<'_, I::Item>,
        len: u32,
        start: usize,
        is_consistent: bool,
    ) {
        let first = Self::first();
        let to = advanced::<I>(&self.output, start + first as usize);
        let own = shared::tail(tile, first);
        // SAFETY: each place below `len` is stored by one thread.
        unsafe {
            unroll!(i in Self::ITEMS => if 32 * (i as i32) < len as i32 - first as i32 {
                I::write(&to, at(32 * i), own.read(32 * i));
            });
            if !is_consistent && first == 0 {
                self.faults.report(self.fault, [0; 2]);
            }
        }
    }
}
