//! Takes a batch of short segments through shared memory.
//!
//! Each segment has as many threads as its keys fill, so that any mix of lengths keeps the block busy. A *position* is an index
//! among the batch's keys.

use super::{Element, SortShort, merge};
use crate::collective::merge::MOST_ITEMS;
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::Key;
use core::ops::Range;
use warpcraft_std::number::Number;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, opaque_zero, optimisation_barrier, thread, unroll};

/// Segments of one even length would start in the same few banks of shared memory, so a gap then follows each. This holds 2³² over
/// that length, or zero for no gaps.
#[derive(Clone, Copy)]
struct Gaps(u32);

impl Gaps {
    /// Hands `visit` each of a thread's items, of which `left` says how many exist, and its place in the tile. With no gaps it visits
    /// them all, since that needs no checks.
    #[inline(always)]
    fn for_each<E: Element>(
        self,
        tile: Shared<'_, E>,
        (first, left): (u32, i32),
        mut visit: impl FnMut(usize, Shared<'_, E>, usize),
    ) {
        if self.0 == 0 {
            let own = shared::tail(tile, first);
            return unroll!(i in E::ITEMS => visit(i, own, 32 * i));
        }
        unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
            let position = first + 32 * i as u32;
            visit(i, tile, (position + ((u64::from(position) * u64::from(self.0)) >> 32) as u32) as usize);
        });
    }
}

impl<K: Key, E: Element> SortShort<K, E> {
    #[inline(always)]
    fn tile<'a, T>() -> Shared<'a, T> {
        let threads = thread::block_dim_x() as usize;
        shared::dynamic(Self::tile_start(threads), threads * E::ITEMS)
    }

    /// Loads and stores are warp-striped. This is the thread's first position, which its others follow 32 apart, and how many
    /// of `present` keys lie from there on. Each phase gives another `unknown`, so that no address is held between them.
    #[inline(always)]
    fn striped(present: u32, unknown: u32) -> (u32, i32) {
        let t = thread::thread_idx_x() + opaque_zero(unknown);
        let first = optimisation_barrier(t / 32 * 32 * E::ITEMS as u32 + t % 32);
        (first, present as i32 - first as i32)
    }

    /// Sorts the `taken` segments that `ends` describes, whose keys start at `base`. With `continues`, more segments follow.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the writing of `ends`. The keys are this block's in both buffers.
    #[inline(always)]
    pub(super) unsafe fn sort_batch(&self, base: usize, taken: u32, continues: bool) {
        // SAFETY: `ends` has a word for each segment, and barriers end the loading and the merges.
        unsafe {
            let present = Self::ends().read(taken as usize) & 0xffff;
            let gaps = Self::gaps(taken, present);
            self.load(base, present, gaps, continues);
            let (segment, rank) = Self::own_segment(taken, gaps);
            thread::sync_threads();
            merge::sort(Self::tile::<E>(), segment, rank);
            if E::INDEXED { self.gather(base, present, gaps) } else { self.store(base, present, gaps) }
        }
    }

    /// # Safety
    /// The whole block calls it, after a barrier that follows the writing of `ends` for `taken` segments with `present` keys.
    #[inline(always)]
    unsafe fn gaps(taken: u32, present: u32) -> Gaps {
        // SAFETY: no word past `taken` is read, and the branch is the same for all threads.
        unsafe {
            let (own, len) = (taken.min(thread::thread_idx_x()), Self::ends().read(1) & 0xffff);
            // A segment that fills its threads leaves no room for a gap.
            let may_help =
                (len % 4 == 0) & (len % E::ITEMS as u32 != 0) & (taken > 1) & (present == len * taken);
            let are_even = may_help
                && thread::sync_threads_count(Self::ends().read(own as usize) & 0xffff != own * len) == 0;
            Gaps(if are_even { u32::MAX / len.max(1) + 1 } else { 0 })
        }
    }

    /// # Safety
    /// The input has `present` keys from `base` on, and the tile is free.
    #[inline(always)]
    unsafe fn load(&self, base: usize, present: u32, gaps: Gaps, continues: bool) {
        let (first, left) = Self::striped(present, present);
        let from = self.from.keys.at(base + first as usize).opaque();
        let mut keys = [K::ZERO; MOST_ITEMS];
        // SAFETY: each position below `present` belongs to one thread, and prefetches stay within the arrays.
        unsafe {
            if left > 0 {
                unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
                    keys[i] = from.at(32 * i).read();
                });
            }
            let ahead = thread::thread_idx_x() * E::ITEMS.min(16) as u32;
            if ahead < present {
                let next = base + (present + ahead) as usize;
                if continues && next < self.segments.len {
                    self.from.keys.at(next).prefetch();
                }
                if E::INDEXED && self.from.values.first.address() != 0 {
                    self.from.values.prefetch(base + ahead as usize);
                }
            }
            if left > 0 {
                if !self.ranking.order.is_identity() {
                    unroll!(i in E::ITEMS => keys[i] = self.ranking.order.encode(keys[i]));
                }
                if E::INDEXED && self.ranking.ties.any() {
                    unroll!(i in E::ITEMS => keys[i] = self.ranking.ties.join(keys[i]));
                }
                let write = inlined!(|i: usize, tile: Shared<'_, E>, place| tile
                    .write(place, E::new(keys[i].cast(), first + 32 * i as u32)));
                gaps.for_each(Self::tile(), (first, left), write);
            }
        }
    }

    /// The places of this thread's segment, and which of its threads this is. A thread that is left over gets an empty one.
    ///
    /// # Safety
    /// A barrier has followed the writing of `ends` for `taken` segments.
    #[inline(always)]
    unsafe fn own_segment(taken: u32, gaps: Gaps) -> (Range<u32>, u32) {
        // SAFETY: no word past `taken` is read.
        let end = inlined!(|segments: u32| unsafe { Self::ends().read(segments as usize) });
        let t = thread::thread_idx_x();
        let (mut low, mut high) = (0, taken);
        // Among tiny segments each thread has the one of its own number.
        if t >= end(taken) >> 16 {
            low = taken;
        } else if t < taken && (end(t) >> 16 == t) & (end(t + 1) >> 16 > t) {
            (low, high) = (t, t);
        }
        while low < high {
            no_unroll();
            let middle = (low + high) / 2;
            if end(middle + 1) >> 16 <= t { low = middle + 1 } else { high = middle }
        }
        let skipped = if gaps.0 == 0 { 0 } else { low };
        ((end(low) & 0xffff) + skipped..(end(taken.min(low + 1)) & 0xffff) + skipped, t - (end(low) >> 16))
    }

    /// Writes the sorted keys, which have no values.
    ///
    /// # Safety
    /// A barrier has followed the sort. The output has `present` keys from `base` on, which no other block touches.
    #[inline(always)]
    unsafe fn store(&self, base: usize, present: u32, gaps: Gaps) {
        let (first, left) = Self::striped(present, present + 1);
        let to = self.to.keys.at(base + first as usize).opaque();
        let mut keys = [K::ZERO; MOST_ITEMS];
        if left <= 0 {
            return;
        }
        // SAFETY: this thread has loaded all the places that it reads, and each position below `present` is written by one thread.
        unsafe {
            gaps.for_each(
                Self::tile(),
                (first, left),
                inlined!(|i: usize, tile: Shared<'_, E>, place| keys[i] = tile.read(place).key().cast()),
            );
            if !self.ranking.order.is_identity() {
                unroll!(i in E::ITEMS => keys[i] = self.ranking.order.decode(keys[i]));
            }
            unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
                to.at(32 * i).write(keys[i]);
            });
        }
    }

    /// Writes any keys, and the values, in the order of the sorted elements.
    ///
    /// # Safety
    /// As for [`store`](Self::store), and the whole block calls it.
    #[inline(always)]
    unsafe fn gather(&self, base: usize, present: u32, gaps: Gaps) {
        let (first, left) = Self::striped(present, present + 1);
        let index = base + first as usize;
        let (mut keys, mut positions) = ([K::ZERO; MOST_ITEMS], [0; MOST_ITEMS.div_ceil(2)]);
        let position = inlined!(|positions: &[u32; MOST_ITEMS.div_ceil(2)], i: usize| {
            optimisation_barrier(positions[i / 2]) >> (16 * (i % 2)) & 0xffff
        });
        // SAFETY: positions are below `present`. A barrier follows the reads of each column, before any of it is written.
        unsafe {
            if left > 0 {
                gaps.for_each(
                    Self::tile(),
                    (first, left),
                    inlined!(|i: usize, tile: Shared<'_, E>, place| {
                        let element = tile.read(place);
                        keys[i] = element.key().cast();
                        positions[i / 2] += element.position() << (16 * (i % 2));
                    }),
                );
                if self.ranking.ties.any() {
                    unroll!(i in E::ITEMS => {
                        // The key of a zero or a NaN does not tell its bits.
                        let is_joined = self.ranking.ties.may_join(keys[i]) & (32 * (i as i32) < left);
                        keys[i] = self.ranking.order.decode(keys[i]);
                        if is_joined {
                            keys[i] = self.from.keys.at(base).opaque().at(position(&positions, i) as usize).read();
                        }
                    });
                } else if !self.ranking.order.is_identity() {
                    unroll!(i in E::ITEMS => keys[i] = self.ranking.order.decode(keys[i]));
                }
            }
            // A new `left` for each phase keeps its comparisons out of the registers.
            let left = left + thread::sync_threads_count(false) as i32;
            if self.to.keys.address() != 0 && left > 0 {
                let to = self.to.keys.at(index).opaque();
                unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
                    to.at(32 * i).write(keys[i]);
                });
            }
            let (staged, left) = (Self::tile::<u64>(), left + opaque_zero(present) as i32);
            if left > 0 {
                let (own, mut values) = (shared::tail(staged, first), [0; MOST_ITEMS]);
                if self.from.values.first.address() == 0 {
                    unroll!(i in E::ITEMS => values[i] = self.short_row.div_rem(first + 32 * i as u32).1.into());
                } else {
                    self.from.values.specialise(inlined!(|from: Indices| {
                        let from = from.from(index);
                        unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
                            values[i] = from.read(32 * i);
                        })
                    }));
                }
                unroll!(i in E::ITEMS => own.write(32 * i, values[i]));
            }
            let left = left + thread::sync_threads_count(false) as i32;
            if left > 0 {
                self.to.values.specialise(inlined!(|to: Indices| {
                    let to = to.from(index);
                    unroll!(i in E::ITEMS => if 32 * (i as i32) < left {
                        to.write(32 * i, staged.read(position(&positions, i) as usize));
                    })
                }));
            }
        }
    }
}
