//! Counts every digit of every key in one read, and prepares the passes.

use super::{BINS, Key, KeyOrder};
use crate::block;
use crate::columns::{Columns, MAX_COLUMNS, Packed, Run};
use crate::permute::Quad;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::{shared, thread, unroll};

const THREADS: usize = 1024;
/// A digit that holds more than one key in this many makes a warp's atomics queue up.
const SKEW: u64 = 6;

/// Leaves in `starts`, for each pass, where the keys with each digit begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortHistogram<K> {
    /// The numbers.
    pub input: Global<K>,
    /// [`BINS`] words for each pass, all zero.
    pub starts: Global<u64>,
    /// Set for each pass to whether its digits are skewed.
    pub skewed: Global<u32>,
    /// Counts the blocks that have ended, from zero.
    pub ended: Global<u32>,
    /// The passes' look-back words, which this clears.
    pub status: Global<Quad>,
    /// Their size.
    pub status_quads: usize,
    /// The number of keys.
    pub len: usize,
    /// The keys before the first aligned pack: at most `len`.
    pub head: usize,
    /// The logarithm of the copies of each counter in shared memory. With 32, no two lanes share a bank.
    pub copy_bits: u32,
    /// How numbers become keys.
    pub order: KeyOrder<K>,
}

impl<K> Packed for SortHistogram<K> {
    const LEN: usize = 16 / size_of::<K>();
}

impl<K> SortHistogram<K> {
    /// Four packs of bytes would not fit the registers.
    const PACKS: usize = if size_of::<K>() == 1 { 2 } else { 4 };
    /// The counters of all passes.
    pub const COUNTERS: usize = size_of::<K>() * BINS;
    /// The keys that a block loads at once.
    pub const TILE: usize = THREADS * Self::PACKS * Self::LEN;
}

// SAFETY: it is `repr(C)`, and `ship_kernels!` compiles it.
unsafe impl<K: Key> Kernel for SortHistogram<K> {
    const NAME: &'static str = "sort_histogram";
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, block, blocks) =
            (thread::thread_idx_x() as usize, thread::block_idx_x() as usize, thread::grid_dim_x() as usize);
        let copies = 1 << self.copy_bits;
        let counts = shared::dynamic::<u32>(0, Self::COUNTERS * copies);
        let end = self.len - (self.len - self.head) % Self::LEN;
        // SAFETY: reads stay below `len`, and packs start at `head`. Barriers, which all threads reach,
        // separate the clearing, the atomics and the reading of the counters. The last block reads `starts`
        // only after every block's additions, fence and count.
        unsafe {
            (thread::index_1d()..self.status_quads)
                .step_by(blocks * THREADS)
                .for_each(|i| self.status.at(i).write(Quad([0; 4])));
            (t..counts.len()).step_by(THREADS).for_each(|i| counts.write(i, 0));
            thread::sync_threads();

            let count = warpcraft_std::always_inline(
                #[inline(always)]
                |bits: K| {
                    let key = self.order.encode(bits);
                    unroll!(pass in size_of::<K>() => {
                        let first = pass * BINS * copies + (t & (copies - 1));
                        counts.atomic(first + key.digit(pass as u32) as usize * copies).fetch_add(1);
                    });
                },
            );
            for tile in (self.head + block * Self::TILE..end).step_by(blocks * Self::TILE) {
                let start = |p: usize| tile + (p * THREADS + t) * Self::LEN;
                let mut packs = [<(K,)>::EMPTY; 4];
                unroll!(p in Self::PACKS => if start(p) < end {
                    packs[p] = <(K,)>::read_pack::<Self>(&[self.input.cast(); MAX_COLUMNS], Run::contiguous(start(p), true));
                });
                unroll!(p in Self::PACKS => if start(p) < end {
                    unroll!(k in Self::LEN => count(<(K,)>::get(&packs[p], k)));
                });
            }
            let edge = if t < self.head { t } else { end + t - self.head };
            if block == 0 && edge < self.len {
                count(self.input.at(edge).read());
            }
            thread::sync_threads();

            for counter in (t..Self::COUNTERS).step_by(THREADS) {
                // Each lane starts at its own copy, to stay in its own bank.
                let copy = |c: usize| u64::from(counts.read(counter * copies + ((c + t) & (copies - 1))));
                self.starts.at(counter).atomic().fetch_add((0..copies).map(copy).sum());
            }
            thread::sync_threads();
            let mut last = false;
            if t == 0 {
                thread::device_fence();
                last = self.ended.atomic().fetch_add(1) as usize == blocks - 1;
                thread::device_fence();
            }
            if thread::sync_threads_count(last) == 0 {
                return;
            }

            for pass in 0..size_of::<K>() {
                let bin = self.starts.at(pass * BINS + t);
                let keys = if t < BINS { bin.read() } else { 0 };
                let start = block::exclusive_scan(keys, 0, |a, b| a + b);
                let skewed = thread::sync_threads_count(keys * SKEW > self.len as u64);
                if t < BINS {
                    bin.write(start);
                }
                if t == 0 {
                    self.skewed.at(pass).write(skewed);
                }
            }
        }
    }
}
