//! Vectorised `lower_bound` and `upper_bound`, as in Thrust.
//!
//! It departs from a plain bisection in two ways. Each block keeps the top of the search tree in shared memory, as radix
//! keys in breadth-first order (the Eytzinger layout: Khuong and Morin, 2017), so only the last steps read global memory.
//! And a thread takes several needles down together, with no branch, so that their loads overlap.

use crate::io::indices::Indices;
use crate::io::loader::LOADER_THREADS;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use crate::tuning::SEARCH_ITEMS;
use warpcraft_std::global::Global;
use warpcraft_std::number::Number;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// Finds where each needle would go among sorted numbers. Numbers that are not sorted give places that mean nothing,
/// but are never above `len`.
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
    /// The tree holds every `stride`-th number. `stride << levels` is above `len`.
    pub stride: usize,
    /// Its height. A block needs shared memory for `1 << levels` keys.
    pub levels: u32,
    /// Their order.
    pub ranking: Ranking<K>,
    /// Whether to find the upper bound, which is after the needle's equals, and not the lower.
    pub after: bool,
}

impl<K: Key> Search<K> {
    /// The key of a sorted number. Past the end it is one that no key is above.
    ///
    /// # Safety
    /// `end` is at most `len`.
    #[inline(always)]
    unsafe fn key(&self, index: usize, end: usize) -> K {
        // SAFETY: the index is below `len`.
        if index < end { self.ranking.rank(unsafe { self.sorted.at(index).read() }) } else { K::HIGHEST }
    }

    /// Fills the tree, whose root is node 1. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    unsafe fn plant(&self, tree: Shared<'_, K>) {
        // SAFETY: each node has one writer, and the caller brings the whole block to the barrier.
        unsafe {
            for first in steps(thread::thread_idx_x() as usize + 1..tree.len(), SEARCH_ITEMS * LOADER_THREADS) {
                let (sample, mut keys) = (inlined!(|k: usize| first + k * LOADER_THREADS), [K::ZERO; SEARCH_ITEMS]);
                unroll!(k in SEARCH_ITEMS => keys[k] = self.key(sample(k) * self.stride - 1, self.len));
                unroll!(k in SEARCH_ITEMS => if sample(k) < tree.len() {
                    let sample = sample(k) as u32;
                    tree.write(((sample | 1 << self.levels) >> (sample.trailing_zeros() + 1)) as usize, keys[k]);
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
        let (mut nodes, mut places) = ([1u32; N], [0; N]);
        // SAFETY: a node above the last level is in the tree, and `key` reads only below `len`.
        unsafe {
            for _ in 0..self.levels {
                no_unroll();
                unroll!(k in N => nodes[k] = 2 * nodes[k] + u32::from(tree.read(nodes[k] as usize) < bounds[k]));
            }
            unroll!(k in N => places[k] = (nodes[k] ^ 1 << self.levels) as usize * self.stride);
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
        let (tree, threads) = (shared::dynamic(0, 1 << self.levels), thread::grid_dim_x() as usize * LOADER_THREADS);
        // SAFETY: the whole block plants the tree, and each needle goes to one thread.
        unsafe {
            self.plant(tree);
            let mut first = thread::index_1d();
            while first + SEARCH_ITEMS / 4 * threads < self.count {
                no_unroll();
                self.find::<SEARCH_ITEMS>(tree, first, threads);
                first += SEARCH_ITEMS * threads;
            }
            if first < self.count {
                self.find::<{ SEARCH_ITEMS / 4 }>(tree, first, threads);
            }
        }
    }
}
