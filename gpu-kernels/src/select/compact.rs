//! The kernel of every selection.

use super::{RANKED, Rule, Selection};
use crate::collective::block;
use crate::collective::look_back::LookBack;
use crate::collective::warp::{self, FULL_MASK};
use crate::tuning::{THREADS, select_blocks, select_items};
use warpcraft_std::kernel::Kernel;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{always_inline, optimisation_barrier, steps, thread, unroll};

/// Each warp flags what it keeps of its part of the tile, compacts that in shared memory while the look-back
/// runs, and writes it out with coalesced stores.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Select<R> {
    /// The rule and the outputs.
    pub selection: Selection<R>,
    /// The look-back, with room for a count in each node.
    pub look_back: LookBack,
}

impl<R: Rule> Select<R> {
    const ITEMS: usize = select_items(R::SIZE);
    const WARP_TILE: u32 = 32 * Self::ITEMS as u32;
    /// The elements that a block takes.
    pub const TILE: usize = THREADS * Self::ITEMS;
    /// The shared memory that it needs.
    pub const SHARED_BYTES: usize = Self::TILE * size_of::<R::Staged>();

    /// Stages the warp's elements from `start` on, in order. Lane `i` gets the flags of the 32 elements from
    /// `start + 32 * i` on. Only the code for a `FULL` tile is unrolled.
    ///
    /// # Safety
    /// The whole warp calls it. `len` is the input's length and is not zero. If `FULL`, all the warp's
    /// elements exist.
    #[inline(always)]
    unsafe fn flag<const FULL: bool>(
        rule: &R,
        staged: Shared<'_, R::Staged>,
        start: usize,
        len: usize,
    ) -> u32 {
        const BATCH: usize = 16;
        let (lane, mut bits) = (warp::lane_id(), 0);
        // SAFETY: every read is below `len`, each place of `staged` has one writer, and all lanes reach each
        // shuffle and ballot.
        unsafe {
            let mut before =
                rule.read(if R::READS_PREVIOUS { start.clamp(1, len) - 1 } else { start.min(len - 1) });
            let mut take = always_inline(
                #[inline(always)]
                |first: usize, rows: usize| {
                    let (index, own) =
                        (start + 32 * first + lane as usize, shared::tail(staged, 32 * first as u32 + lane));
                    let (from, left) = (rule.from(index), len.saturating_sub(index).min(32 * BATCH) as u32);
                    let (mut items, is_present) =
                        ([before; BATCH], |k: usize| FULL || 32 * (k as u32) < left);
                    unroll!(k in BATCH => if k < rows && is_present(k) {
                        items[k] = from.read(32 * k);
                    });
                    unroll!(k in BATCH => if k < rows {
                        let (row, x) = ((first + k) as u32, items[k]);
                        let mut neighbour = x;
                        if R::READS_PREVIOUS {
                            // Each lane gets the element of the lane below. Lane 0 gets lane 31's, which it
                            // keeps for the next row.
                            let rotated = warp::shuffle(FULL_MASK, x, lane + 31);
                            (neighbour, before) = (if lane == 0 { before } else { rotated }, rotated);
                        }
                        let is_first = R::READS_PREVIOUS && k == 0 && index == 0;
                        let votes = warp::ballot(FULL_MASK, is_present(k) && (rule.keeps(neighbour, x) | is_first));
                        bits = optimisation_barrier(if lane == row { votes } else { bits });
                        own.write(32 * k, R::stage(x, (32 * row + lane) as u16));
                    });
                },
            );
            if FULL {
                unroll!(batch in Self::ITEMS.div_ceil(BATCH) => take(BATCH * batch, BATCH.min(Self::ITEMS)));
            } else {
                for first in steps(0..Self::ITEMS, BATCH) {
                    take(first, Self::ITEMS.min(BATCH));
                }
            }
        }
        bits
    }

    /// Moves the kept elements to the front of `staged`. Each lane brings its flags from [`Self::flag`], and
    /// the number that the warp keeps before them.
    ///
    /// # Safety
    /// The whole warp calls it, after a barrier that follows `flag`.
    #[inline(always)]
    unsafe fn compact(staged: Shared<'_, R::Staged>, bits: u32, kept_before: u32) {
        const BATCH: usize = 8;
        let (lane, places) = (warp::lane_id(), shared::tail(staged, warp::lane_id()));
        // SAFETY: all lanes reach each shuffle. No element moves to a higher place, so none is overwritten
        // before it is read, given the warp sync after each batch's reads.
        unroll!(batch in Self::ITEMS.div_ceil(BATCH) => unsafe {
            let (mut items, exists) = ([places.read(32 * BATCH * batch); BATCH], |k: usize| BATCH * batch + k < Self::ITEMS);
            unroll!(k in BATCH - 1 => if exists(k + 1) { items[k + 1] = places.read(32 * (BATCH * batch + k + 1)) });
            warp::sync_warp(FULL_MASK);
            unroll!(k in BATCH => if exists(k) {
                let (bits, first) = warp::shuffle(FULL_MASK, (bits, kept_before), (BATCH * batch + k) as u32);
                if bits & 1 << lane != 0 {
                    staged.write((first + (bits & ((1 << lane) - 1)).count_ones()) as usize, items[k]);
                }
            });
        });
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Rule> Kernel for Select<R> {
    const NAME: &'static str = R::NAME;
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = select_blocks(R::SIZE, size_of::<R::Item>());
    const ELEMENTS: u64 = R::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let selection @ &Selection { ref rule, len, sides, .. } = &self.selection;
        let (t, lane) = (thread::thread_idx_x() as usize, warp::lane_id());
        let staged = shared::dynamic(
            t / 32 * Self::WARP_TILE as usize * size_of::<R::Staged>(),
            Self::WARP_TILE as usize,
        );
        // SAFETY: every thread reaches every collective, and a barrier or a warp sync stands between the
        // phases that use `staged`. The scan gives each element its own place, which is checked against the
        // room.
        unsafe {
            rule.prefetch(Self::TILE, len);
            let tile = self.look_back.next_tile();
            let start = tile as usize * Self::TILE + t / 32 * Self::WARP_TILE as usize;
            let present = len.saturating_sub(start).min(Self::WARP_TILE as usize) as u32;
            let bits = match rule.simplified() {
                Some(rule) if (tile as usize + 1) * Self::TILE <= len => {
                    Self::flag::<true>(&rule, staged, start, len)
                }
                _ if len > 0 => Self::flag::<false>(rule, staged, start, len),
                _ => 0,
            };
            let (in_block, total) = block::scan_and_total(bits.count_ones(), 0, |a, b| a + b);
            self.look_back.publish(tile, total as usize);

            // Work that needs no prefix comes first, while the earlier tiles' counts arrive.
            let in_warps = warp::shuffle(FULL_MASK, in_block, 0);
            let kept = warp::shuffle(FULL_MASK, in_block + bits.count_ones(), 31) - in_warps;
            if sides == 1 && total > 0 {
                Self::compact(staged, bits, in_block - in_warps);
            }
            let writes_flags = R::READS_PREVIOUS && selection.bits.address() != 0;
            if writes_flags && 32 * lane < present {
                selection.bits.at(start / 32 + lane as usize).write(bits);
            }

            let in_tiles = self.look_back.exclusive_prefix(tile, total as usize, 0, |a, b| a + b);
            warp::sync_warp(FULL_MASK);
            if tile + 1 == self.look_back.tiles && t == 0 {
                selection.finish(in_tiles + total as usize);
            }
            let first = in_tiles + in_warps as usize;
            if writes_flags && 32 * lane < present && (32 * lane as usize).is_multiple_of(RANKED) {
                selection.ranks.at((start + 32 * lane as usize) / RANKED).write((in_tiles + in_block as usize) as u64);
            }
            if sides == 1 {
                for i in (lane..selection.room[0].saturating_sub(first).min(kept as usize) as u32).step_by(32)
                {
                    rule.write(0, first + i as usize, start, staged.read(i as usize));
                }
            } else if R::PARTITIONS && sides == 2 {
                // A partition is not compacted. An element's rank among the kept gives its place on either
                // side.
                for i in steps(0..present as usize, 32) {
                    let (bits, before) = warp::shuffle(FULL_MASK, (bits, in_block - in_warps), i as u32 / 32);
                    let (offset, rank) = (
                        i + lane as usize,
                        first + (before + (bits & ((1 << lane) - 1)).count_ones()) as usize,
                    );
                    unroll!(side in 2 => {
                        let place = if side == 0 { rank } else { start + offset - rank };
                        if offset < present as usize && (bits >> lane & 1) as usize != side && place < selection.room[side] {
                            rule.write(side, place, start, staged.read(offset));
                        }
                    });
                }
            }
        }
    }
}
