//! Top-k in one read, as in BlockSelect (Johnson et al., 2017): a block keeps the *candidates* of a row in shared memory, and a
//! *bound* that `k` elements are known not to pass. Most elements are dropped by one comparison with that.
//!
//! It departs from the paper in these ways:
//!
//! - When the candidates fill their room, a radix select shrinks them (`candidates.rs`). They are sorted only at the end.
//! - If many of a tile's elements are within the bound, the threads' best ones first give a tighter bound.
//! - Tiles are visited in a scattered order, so that sorted data does not improve the bound with every tile.
//!
//! A `k` too large for shared memory goes by chunks, of which `chunks.rs` has the last step.

mod candidates;
mod chunks;

pub use candidates::{Candidate, Candidates};
pub use chunks::TopKIndices;

use crate::collective::{block, warp};
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use core::marker::PhantomData;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::number::Number;
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// The elements that a thread takes from a tile, if that is enough for the whole part.
const FEW_ITEMS: usize = 4;

/// Writes the first `k` numbers of each part of each row, in their stable order. A block may have any power of two of threads
/// from 32 on, if [`Candidates::fewest_threads`] allows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TopK<K, C> {
    /// The rows of numbers.
    pub input: Global<K>,
    /// The index to report for each; null for its index in its row.
    pub sources: Indices,
    /// Receives `k` numbers for each part.
    pub values: Global<K>,
    /// Receives their indices.
    pub indices: Indices,
    /// The length of a row.
    pub row_len: usize,
    /// The parts of a row.
    pub parts: Divisor,
    /// The parts of all rows.
    pub jobs: usize,
    /// The length of a part: at least `k`. A row's last part also takes what is left over, and stays below 2³¹.
    pub part_len: u32,
    /// The tiles of the longest part.
    pub tiles: u32,
    /// The step from one tile to the next that is visited. It is coprime to `tiles`, and no greater.
    pub step: u32,
    /// How far an index in a part can be shifted left within 32 bits.
    pub index_shift: u32,
    /// The room for candidates.
    pub candidates: Candidates,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
    /// The type of a candidate, which holds a key and 32 bits.
    pub candidate: PhantomData<C>,
}

/// The numbers that a block selects from.
#[derive(Clone, Copy)]
struct Part<K> {
    numbers: Global<K>,
    len: u32,
}

impl<K: Key, C: Candidate> TopK<K, C> {
    /// The elements that a thread takes from a tile. They lie a block apart.
    pub const ITEMS: usize = if size_of::<K>() == 8 { 8 } else { 16 };

    /// A bit for each of a thread's keys that is within the bound. The first has the index `first`, and `least` is the least.
    #[inline(always)]
    fn within<const N: usize>(&self, keys: &[K::Word; 16], least: K::Word, first: u32, bound: C) -> u32 {
        let (rank, last) = (bound.key().cast::<K>(), bound.index() >> self.index_shift);
        // So many of the items win a tie with the bound.
        let early = Self::items_before(last + 1, first).min(N as u32);
        let (mut bits, mut wins_ties) = (0, early > 0);
        loop {
            no_unroll();
            let mut passed = 0;
            match self.ranking.ties.last_before(rank, wins_ties).map(K::to_top) {
                Some(limit) if least <= limit => {
                    unroll!(i in N => passed |= u32::from(keys[i] <= limit) << i)
                }
                _ => return bits,
            }
            bits |= if wins_ties { passed & ((1 << early) - 1) } else { passed };
            if bits == passed || !wins_ties {
                return bits;
            }
            wins_ties = false;
        }
    }

    /// How many indices lie below `end`, of those that lie a block apart from `first` on.
    #[inline(always)]
    fn items_before(end: u32, first: u32) -> u32 {
        let threads = thread::block_dim_x();
        (end.saturating_sub(first) + threads - 1) >> threads.trailing_zeros()
    }

    /// A bound from each thread's least key: every warp has its share of `k` threads whose keys are within it.
    ///
    /// # Safety
    /// The whole block calls it, and has at least `k` threads.
    #[inline(always)]
    unsafe fn bound_of(&self, least: K::Word) -> C {
        let warps = thread::block_dim_x() / 32;
        // SAFETY: the whole block is here, and the branch is the same for all of it.
        unsafe {
            let last = (self.candidates.k - 1) >> warps.trailing_zeros();
            let mut key = warp::shuffle(warp::FULL_MASK, warp::sort(least), last);
            if warps > 1 {
                key = block::reduce(key, Ord::max);
            }
            C::new(self.ranking.ties.join(K::of_top(key)).cast(), u32::MAX)
        }
    }

    /// A bit for each of this thread's `N` elements of the tile from `start` that is among `wanted`, and may be within the bound.
    /// It tightens the bound if they are many, and gives `None` if no thread has any. It holds a barrier.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    unsafe fn filter<const N: usize>(
        &self,
        part: Part<K>,
        start: u32,
        wanted: u32,
        bound: &mut C,
    ) -> Option<u32> {
        let (threads, first) = (thread::block_dim_x(), start + thread::thread_idx_x());
        let present = Self::items_before(part.len, first).min(N as u32);
        let (from, order) = (part.numbers.at(first as usize).opaque(), self.ranking.order);
        // SAFETY: only present elements are read. The branches with barriers depend on a vote of the whole block.
        unsafe {
            let load = inlined!(|present: u32| {
                let mut numbers = [order.decode(K::HIGHEST).to_top(); 16];
                unroll!(i in N => if (i as u32) < present {
                    numbers[i] = from.at(i * threads as usize).read().to_top();
                });
                numbers
            });
            let is_full = N > FEW_ITEMS && start + N as u32 * threads <= part.len;
            let (mut keys, mut least) =
                (if is_full { load(N as u32) } else { load(present) }, K::Word::HIGHEST);
            unroll!(i in N => {
                keys[i] = order.encode_at_top(keys[i]);
                least = least.min(keys[i]);
            });
            let mut passed = self.within::<N>(&keys, least, first, *bound) & wanted & ((1 << present) - 1);
            let busy = thread::sync_threads_count(passed != 0);
            if busy > self.candidates.k + self.candidates.k / 2 {
                *bound = self.bound_of(least).min(*bound);
                passed &= self.within::<N>(&keys, least, first, *bound);
                // If `k` are among the threads' first two items, later ones lose their ties.
                if N > FEW_ITEMS && thread::sync_threads_count(passed & 3 != 0) >= self.candidates.k {
                    let last = (start + 2 * threads).min(part.len) - 1;
                    *bound = C::new(bound.key(), last << self.index_shift).min(*bound);
                    passed &= self.within::<N>(&keys, least, first, *bound);
                }
            }
            (busy > 0).then_some(passed)
        }
    }

    /// Leaves the first `k` of a part, and perhaps some more, among the candidates, and returns the bound. It starts and ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, with the candidates cleared.
    #[inline(always)]
    unsafe fn select(&self, part: Part<K>) -> C {
        let (t, threads) = (thread::thread_idx_x(), thread::block_dim_x());
        let (mut bound, mut tile, mut wanted) = (C::LAST, 0, u32::MAX);
        // SAFETY: the branches depend on the part and on votes of the whole block. Only present elements pass the filter, and
        // barriers stand on both sides of the pushes.
        unsafe {
            loop {
                no_unroll();
                let next = tile + self.step - if tile + self.step >= self.tiles { self.tiles } else { 0 };
                let [start, ahead] = [tile, next].map(inlined!(|tile| tile * threads * Self::ITEMS as u32));
                if next > 0 {
                    Self::prefetch(part, ahead);
                }
                let passed = match size_of::<K>() {
                    _ if part.len <= threads * FEW_ITEMS as u32 => {
                        self.filter::<FEW_ITEMS>(part, start, wanted, &mut bound)
                    }
                    8 => self.filter::<8>(part, start, wanted, &mut bound),
                    _ => self.filter::<16>(part, start, wanted, &mut bound),
                };
                if let Some(passed) = passed {
                    // Reading these few again from the cache keeps the loop short.
                    wanted = self.candidates.push(
                        passed,
                        inlined!(|item: u32| {
                            let index = start + t + item * threads;
                            C::new(
                                self.ranking.rank(part.numbers.at(index as usize).read()).cast(),
                                index << self.index_shift,
                            )
                        }),
                    );
                    // Those that found no room go through the filter again.
                    if thread::sync_threads_count(wanted != 0) > 0 {
                        bound = bound.min(self.candidates.shrink(K::BITS, self.candidates.capacity, bound).0);
                        continue;
                    }
                }
                if next == 0 {
                    return bound;
                }
                (tile, wanted) = (next, u32::MAX);
            }
        }
    }

    /// # Safety
    /// The part's numbers exist.
    #[inline(always)]
    unsafe fn prefetch(part: Part<K>, start: u32) {
        let index = start + thread::thread_idx_x() * Self::ITEMS as u32;
        if index < part.len {
            // SAFETY: the element is in the part.
            unsafe { part.numbers.at(index as usize).prefetch() }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key, C: Candidate> Kernel for TopK<K, C> {
    const NAME: &'static str = "top_k";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = mix(layout_of::<K>(), layout_of::<C>());

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, blocks, k) =
            (thread::thread_idx_x() as usize, thread::grid_dim_x() as usize, self.candidates.k as usize);
        let locate = inlined!(|job: usize| {
            let (row, number) = self.parts.div_rem(job);
            let first = number * self.part_len as usize;
            let len =
                if number + 1 == self.parts.get() { (self.row_len - first) as u32 } else { self.part_len };
            (row * self.row_len, first, Part { numbers: self.input.at(row * self.row_len + first), len })
        });
        // SAFETY: each job is one block's, with `k` results of its own. A candidate's index is in its part. The sort's barriers
        // end one job's use of the count, and the next job's first barrier ends the reads of the candidates.
        unsafe {
            Candidates::prepare();
            for job in steps(thread::block_idx_x() as usize..self.jobs, blocks) {
                if job + blocks < self.jobs {
                    Self::prefetch(locate(job + blocks).2, 0);
                }
                let (row_start, first, part) = locate(job);
                let sorted = self.candidates.sort(K::BITS, self.select(part));
                for place in steps(t..k, thread::block_dim_x() as usize) {
                    let candidate = sorted.read(place);
                    let (rank, index) =
                        (candidate.key().cast(), (candidate.index() >> self.index_shift) as usize);
                    // The key of a zero or a NaN does not tell its bits.
                    let is_joined = self.ranking.ties.may_join(rank);
                    let number = if is_joined {
                        part.numbers.at(index).read()
                    } else {
                        self.ranking.order.decode(rank)
                    };
                    let has_sources = self.sources.first.address() != 0;
                    let index = first + index;
                    self.values.at(job * k + place).write(number);
                    self.indices.write(
                        job * k + place,
                        if has_sources { self.sources.read(row_start + index) } else { index as u64 },
                    );
                }
            }
        }
    }
}
