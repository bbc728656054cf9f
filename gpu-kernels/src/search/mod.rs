//! Vectorised `lower_bound` and `upper_bound`, as in Thrust.
//!
//! It departs from a plain bisection in two ways. Each block keeps the top of the search tree in shared memory, as radix
//! keys in breadth-first order (the Eytzinger layout: Khuong and Morin, 2017), so only the last steps read global memory.
//! And a thread takes several needles down together, with no branch, so that their loads overlap.

mod rows;

pub use rows::SearchRows;

use crate::io::indices::Indices;
use crate::io::loader::LOADER_THREADS;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use crate::tuning::SEARCH_ITEMS;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::Number;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// Finds where each needle would go among sorted numbers. Numbers that are not sorted give places that mean nothing,
/// but are never above `len`. A block may have any number of warps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Search<K> {
    /// The sorted numbers.
    pub sorted: Global<K>,
    /// The needles.
    pub needles: Global<K>,
    /// Receives a place for each.
    pub places: Indices,
    /// How many sorted numbers there are.
    pub len: usize,
    /// How many needles there are.
    pub count: usize,
    /// The tree holds every `stride`-th number.
    pub stride: usize,
    /// Its nodes: `len / stride`. A block needs shared memory for one more key than that.
    pub nodes: u32,
    /// Their order.
    pub ranking: Ranking<K>,
    /// Whether to find the upper bound, which is after the needle's equals, and not the lower.
    pub after: bool,
}

impl<K: Key> Search<K> {
    /// The full levels of the tree, and the nodes in the level below those, which are at its left.
    #[inline(always)]
    fn shape(&self) -> (u32, u32) {
        let levels = (self.nodes + 1).ilog2();
        (levels, self.nodes + 1 - (1 << levels))
    }

    /// Fills the tree, whose root is node 1. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    unsafe fn plant(&self, tree: Shared<'_, K>) {
        const BATCH: usize = 4;
        let ((levels, leaves), threads) = (self.shape(), thread::block_dim_x() as usize);
        // SAFETY: the last sample is below `len`. Each node has one writer, and the whole block reaches the barrier.
        unsafe {
            for first in steps(thread::thread_idx_x() as usize + 1..tree.len(), BATCH * threads) {
                let (sample, mut numbers) = (inlined!(|k: usize| first + k * threads), [K::ZERO; BATCH]);
                unroll!(k in BATCH => numbers[k] = self.sorted.at(sample(k).min(tree.len() - 1) * self.stride - 1).read());
                unroll!(k in BATCH => if sample(k) < tree.len() {
                    // Its rank if the last level were full.
                    let rank = sample(k) as u32 + (sample(k) as u32).saturating_sub(2 * leaves);
                    let node = (rank | 2 << levels) >> (rank.trailing_zeros() + 1);
                    tree.write(node as usize, self.ranking.rank(numbers[k]));
                });
            }
            thread::sync_threads();
        }
    }

    /// For each bound, how many sorted numbers have keys below it.
    ///
    /// # Safety
    /// The tree is planted.
    #[inline(always)]
    unsafe fn count_below<const N: usize>(&self, tree: Shared<'_, K>, bounds: [K; N]) -> [usize; N] {
        let ((levels, leaves), mut nodes, mut places) = (self.shape(), [1u32; N], [0; N]);
        // SAFETY: the full levels are in the tree, and each node below them is checked. No place is above `len`, and with any
        // steps left that is not zero.
        unsafe {
            for _ in 0..levels {
                no_unroll();
                unroll!(k in N => nodes[k] = 2 * nodes[k] + u32::from(tree.read(nodes[k] as usize) < bounds[k]));
            }
            unroll!(k in N => {
                let within = nodes[k] ^ 1 << levels;
                let is_below = within < leaves && tree.read(nodes[k] as usize) < bounds[k];
                places[k] = (within + within.min(leaves) + u32::from(is_below)) as usize * self.stride;
            });
            // The answer lies within `span` places, and each step leaves the larger half of those.
            let mut span = self.stride;
            while span > 1 {
                no_unroll();
                let (half, mut numbers) = (span / 2, [K::ZERO; N]);
                unroll!(k in N => numbers[k] = self.sorted.at((places[k] + half).min(self.len) - 1).read());
                unroll!(k in N => if self.ranking.rank(numbers[k]) < bounds[k] {
                    places[k] = (places[k] + half).min(self.len);
                });
                span -= half;
            }
        }
        places
    }

    /// Finds the places of `N` needles, each `step` after the last, as far as they exist.
    ///
    /// # Safety
    /// The tree is planted, needle `first` exists, and no other thread takes these.
    #[inline(always)]
    unsafe fn find<const N: usize>(&self, tree: Shared<'_, K>, first: usize, step: usize) {
        let (index, mut bounds) = (inlined!(|k: usize| first + k * step), [K::ZERO; N]);
        // SAFETY: only needles that exist are read, and each has a place of its own.
        unsafe {
            unroll!(k in N => bounds[k] = self.needles.at(if index(k) < self.count { index(k) } else { first }).read());
            // An upper bound is the lower bound of the next key. The highest key has none, and wraps to zero.
            unroll!(k in N => bounds[k] = K::sum_of(self.ranking.rank(bounds[k]), u8::from(self.after).cast()));
            let places = self.count_below(tree, bounds);
            unroll!(k in N => if index(k) < self.count {
                self.places.write(index(k), if self.after & (bounds[k] == K::ZERO) { self.len } else { places[k] } as u64);
            });
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for Search<K> {
    const NAME: &'static str = "search";
    const THREADS: u32 = LOADER_THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let items = SEARCH_ITEMS[size_of::<K>() / 8];
        let tree = shared::dynamic(0, self.nodes as usize + 1);
        let (mut first, threads) =
            (thread::index_1d(), thread::grid_dim_x() as usize * thread::block_dim_x() as usize);
        // SAFETY: the whole block plants the tree, and each needle goes to one thread.
        unsafe {
            self.plant(tree);
            while first + (items - 1) * threads < self.count {
                no_unroll();
                if items == SEARCH_ITEMS[0] {
                    self.find::<{ SEARCH_ITEMS[0] }>(tree, first, threads)
                } else {
                    self.find::<{ SEARCH_ITEMS[1] }>(tree, first, threads)
                }
                first += items * threads;
            }
            for first in steps(first..self.count, 2 * threads) {
                self.find::<2>(tree, first, threads);
            }
        }
    }
}
