//! Set operations on two sorted columns in one pass: Balanced Path divides them among blocks and threads, and a decoupled look-back
//! places what each keeps. It also notices keys that are not sorted.

use crate::collective::balanced_path::balanced_path;
use crate::collective::block;
use crate::collective::look_back::LookBack;
use crate::map::each::Job;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use crate::tuning::THREADS;
use core::ops::Range;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, optimisation_barrier, steps, thread, unroll};

/// The keys that a set operation keeps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keep {
    /// Those of the first column that have no partner.
    pub first: bool,
    /// Those of the second that have none.
    pub second: bool,
    /// Those of the first that have one.
    pub paired: bool,
}

/// Finds where each tile starts in both columns. It runs once for each tile, and once for the end.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SetSplits<K> {
    /// The columns.
    pub keys: [Global<K>; 2],
    /// Their lengths.
    pub lens: [u64; 2],
    /// Receives the splits.
    pub splits: Global<[u64; 2]>,
    /// Is set to 1 if a column is not sorted.
    pub unsorted: Global<u64>,
    /// The keys for each thread of a tile: an odd number up to 29. Either may get one more.
    pub items: u32,
    /// Their order.
    pub ranking: Ranking<K>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for SetSplits<K> {
    const NAME: &'static str = "set_splits";
    const ELEMENTS: u64 = layout_of::<K>();
    type Found = ();

    #[inline(always)]
    unsafe fn find(&self, _: usize) {}

    #[inline(always)]
    unsafe fn settle(&self, tile: usize, (): ()) {
        let diagonal =
            (tile as u64 * THREADS as u64 * u64::from(self.items)).min(self.lens[0] + self.lens[1]);
        // SAFETY: keys are read only within the lengths, and the split is this job's. Only such stores touch the flag.
        unsafe {
            let rank =
                inlined!(|side: usize, at: u64| self.ranking.rank(self.keys[side].at(at as usize).read()));
            let split =
                balanced_path(self.lens, diagonal, inlined!(|i| rank(0, i)), inlined!(|j| rank(1, j)));
            self.splits.at(tile).write(split);
            unroll!(side in 2 => if (1..self.lens[side]).contains(&split[side]) && rank(side, split[side]) < rank(side, split[side] - 1) {
                self.unsorted.write_contended(1);
            });
        }
    }
}

/// Writes what each tile keeps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SetOperation<K> {
    /// The columns, and their splits.
    pub input: SetSplits<K>,
    /// Receives the keys that are kept, unless it is null.
    pub kept: Global<K>,
    /// Otherwise this receives their rows. Those of the second column follow those of the first.
    pub rows: Global<u64>,
    /// The length of either. Only keys that are not sorted can give more.
    pub room: usize,
    /// Receives their number.
    pub count: Global<u64>,
    /// The look-back, with room for a count in each node.
    pub look_back: LookBack,
    /// The operation.
    pub keep: Keep,
}

impl<K: Key> SetOperation<K> {
    /// The keys that a thread loads at once.
    const BATCH: usize = 8;

    /// The room for a tile: whole batches, with a place to spare for a read that passes its end.
    #[inline(always)]
    fn places(&self) -> usize {
        THREADS * (self.input.items as usize + 1).next_multiple_of(Self::BATCH)
    }

    /// A rank and a `u16` for each place, and a split for each thread.
    pub fn shared_bytes(&self) -> usize {
        self.places() * (size_of::<K>() + 2) + 4 * (THREADS + 1)
    }

    /// The address of a place in a tile whose parts start at `starts`, and whose second starts at place `middle`.
    #[inline(always)]
    fn key_at(starts: [Global<K>; 2], middle: u32, place: u32) -> Global<K> {
        if place < middle { starts[0] } else { starts[1] }.at(place as usize)
    }

    /// Writes the rank of each of a tile's `len` keys to its place, and something to at least one more.
    ///
    /// # Safety
    /// The whole block calls it. The keys exist, and the ranks have [`places`](Self::places).
    #[inline(always)]
    unsafe fn load(&self, ranks: Shared<'_, K>, starts: [Global<K>; 2], middle: u32, len: u32) {
        let (ranking, t) = (&self.input.ranking, thread::thread_idx_x());
        // SAFETY: only keys below `len` are read, and each place is one thread's.
        unsafe {
            for batch in steps(0..len as usize + 1, THREADS * Self::BATCH) {
                let first = optimisation_barrier(batch as u32 + t);
                let ([a, b], own) = (
                    [starts[0].at(first as usize).opaque(), starts[1].at(first as usize).opaque()],
                    shared::tail(ranks, first),
                );
                let ([in_a, in_both], mut keys) =
                    ([middle as i32 - first as i32, len as i32 - first as i32], [K::ZERO; 8]);
                unroll!(k in Self::BATCH => if ((THREADS * k) as i32) < in_both {
                    keys[k] = if ((THREADS * k) as i32) < in_a { a } else { b }.at(THREADS * k).read();
                });
                if ranking.has_ties() {
                    unroll!(k in Self::BATCH => own.write(THREADS * k, ranking.rank(keys[k])));
                } else {
                    unroll!(k in Self::BATCH => own.write(THREADS * k, keys[k] ^ ranking.order.encode(K::ZERO)));
                }
            }
        }
    }

    /// Walks both parts of a thread's keys as a merge does, but passes a pair in one step. It gives a bit for each step that took a
    /// key of the first part, the same for the second, and whether it met keys that fall.
    ///
    /// # Safety
    /// The places up to and including `ends` are written. The thread has at most 31 keys.
    #[inline(always)]
    unsafe fn walk(ranks: Shared<'_, K>, starts: [u32; 2], ends: [u32; 2]) -> ([u32; 2], bool) {
        let [mut a, mut b, a_end, b_end] =
            [starts[0], starts[1], ends[0], ends[1]].map(inlined!(|place| shared::tail(ranks, place)));
        let (mut taken, mut falls, mut step, mut last) = ([0; 2], false, 1, K::ZERO);
        // SAFETY: no place passes its part's end.
        unsafe {
            let (mut x, mut y) = (a.read(0), b.read(0));
            let (mut has_a, mut has_b) = (shared::is_before(a, a_end), shared::is_before(b, b_end));
            while has_a | has_b {
                no_unroll();
                let (takes_a, takes_b) = (has_a & (!has_b | (x <= y)), has_b & (!has_a | (y <= x)));
                let key = if takes_a { x } else { y };
                (falls, last) = (falls | (key < last), key);
                (a, b) = (shared::next_if(a, takes_a), shared::next_if(b, takes_b));
                if takes_a {
                    (x, taken[0]) = (a.read(0), taken[0] | step);
                }
                if takes_b {
                    (y, taken[1]) = (b.read(0), taken[1] | step);
                }
                (has_a, has_b, step) = (shared::is_before(a, a_end), shared::is_before(b, b_end), step << 1);
            }
        }
        (taken, falls)
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for SetOperation<K> {
    const NAME: &'static str = "set_operation";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = if size_of::<K>() < 8 { 6 } else { 3 };
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (Self { input, keep, .. }, t) = (self, thread::thread_idx_x());
        let ranks = shared::dynamic::<K>(0, self.places());
        let places = shared::dynamic::<u16>(self.places() * size_of::<K>(), self.places());
        let splits = shared::dynamic::<u32>(self.places() * (size_of::<K>() + 2), THREADS + 1);
        // SAFETY: every split lies within the columns, and a tile or a thread whose splits cross takes no keys. So the others' parts
        // are in bounds, and no longer than their diagonals allow. Barriers part each step's writes from the next one's reads, and the
        // whole block reaches them. The look-back gives each tile its own places.
        unsafe {
            let tile = self.look_back.next_tile();
            let ([a_start, b_start], [a_end, b_end]) =
                (input.splits.at(tile as usize).read(), input.splits.at(tile as usize + 1).read());
            let mut falls = (a_end < a_start) | (b_end < b_start);
            let [middle, b_len] =
                if falls { [0; 2] } else { [(a_end - a_start) as u32, (b_end - b_start) as u32] };
            let len = middle + b_len;
            let firsts = [a_start as usize, (b_start as usize).wrapping_sub(middle as usize)];
            let starts = [input.keys[0].at(firsts[0]), input.keys[1].at(firsts[1])];
            self.load(ranks, starts, middle, len);
            if t == 0 {
                splits.write(THREADS, len << 16 | middle);
            }
            thread::sync_threads();

            let (diagonal, rank) =
                ((t * input.items).min(len), inlined!(|place: u32| ranks.read(place as usize)));
            let [a, b] = balanced_path([middle, b_len], diagonal, rank, inlined!(|j| rank(middle + j)));
            let b = middle + b;
            splits.write(t as usize, b << 16 | a);
            thread::sync_threads();
            let next = splits.read(t as usize + 1);
            let crosses = ((next & 0xffff) < a) | ((next >> 16) < b);
            let ends = if crosses { [a, b] } else { [next & 0xffff, next >> 16] };
            let ([from_a, from_b], own_falls) = Self::walk(ranks, [a, b], ends);
            let falls_at = inlined!(
                |place: u32, part: Range<u32>| part.contains(&place) && rank(place) < rank(place - 1)
            );
            falls |= crosses | own_falls | falls_at(a, 1..middle) | falls_at(b, middle + 1..len);
            if falls {
                input.unsorted.write_contended(1);
            }

            let only = inlined!(|is_kept: bool, steps: u32| if is_kept { steps } else { 0 });
            let mut kept = only(keep.first, from_a & !from_b)
                | only(keep.second, from_b & !from_a)
                | only(keep.paired, from_a & from_b);
            let (mut rank, total) = block::scan_and_total(kept.count_ones(), 0, |a, b| a + b);
            self.look_back.publish(tile, total as usize);
            // Threads that follow crossed splits may take a key twice.
            while (kept != 0) & (rank < self.places() as u32) {
                no_unroll();
                let (step, before) = (kept & kept.wrapping_neg(), !kept & (kept - 1));
                let (start, taken) = if from_a & step != 0 { (a, from_a) } else { (b, from_b) };
                places.write(rank as usize, (start + (taken & before).count_ones()) as u16);
                (kept, rank) = (kept ^ step, rank + 1);
            }
            let first = self.look_back.exclusive_prefix(tile, total as usize, 0, |a, b| a + b);
            thread::sync_threads();
            if tile + 1 == self.look_back.tiles && t == 0 {
                self.count.write((first + total as usize) as u64);
            }

            let count = self.room.saturating_sub(first).min(total as usize).min(self.places());
            if self.kept.address() == 0 {
                for i in steps(t as usize..count, THREADS) {
                    let place = u32::from(places.read(i));
                    let start = if place < middle {
                        firsts[0]
                    } else {
                        firsts[1].wrapping_add(input.lens[0] as usize)
                    };
                    self.rows.at(first + i).write(start.wrapping_add(place as usize) as u64);
                }
            } else if !input.ranking.has_ties() {
                let (kept, flips) = (self.kept.at(first).opaque(), input.ranking.order.encode(K::ZERO));
                let mut i = t;
                while i < count as u32 {
                    no_unroll();
                    kept.at(i as usize).write(ranks.read(places.read(i as usize).into()) ^ flips);
                    i += THREADS as u32;
                }
            } else {
                for i in steps(t as usize..count, THREADS) {
                    let (place, Ranking { order, ties }) = (places.read(i), &input.ranking);
                    let rank = ranks.read(place.into());
                    // The rank of a zero or a NaN does not say which one it was.
                    let key = if ties.may_join(rank) {
                        Self::key_at(starts, middle, place.into()).read()
                    } else {
                        order.decode(rank)
                    };
                    self.kept.at(first + i).write(key);
                }
            }
        }
    }
}
