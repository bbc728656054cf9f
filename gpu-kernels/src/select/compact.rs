//! The kernel of every selection.

use super::{Rule, Selection};
use crate::collective::look_back::LookBack;
use crate::collective::warp::{self, FULL_MASK};
use crate::ops::inlined;
use crate::tuning::{THREADS, WARPS, select_batch, select_blocks, select_items};
use warpcraft_std::kernel::Kernel;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{optimisation_barrier, steps, thread, unroll};

/// Each warp compacts its part of the tile in shared memory, learns its place from the look-back, and writes the elements
/// out with coalesced stores.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Select<R> {
    /// The rule and the outputs.
    pub selection: Selection<R>,
    /// The look-back, with room for a count in each node.
    pub look_back: LookBack,
    /// The elements that a thread takes: a multiple of [`BATCH`](Self::BATCH), up to [`MOST_ITEMS`](Self::MOST_ITEMS).
    pub items: u32,
}

/// One warp's part of a tile, once it is staged.
pub(super) struct Part<'a, T> {
    pub tile: u32,
    /// The index of its first element.
    pub start: usize,
    /// The kept elements from the front, and in a partition the rest from the back.
    pub staged: Shared<'a, T>,
    pub kept: u32,
}

/// The staged elements that a thread writes at once.
pub(super) const WRITES: usize = 4;

impl<R: Rule> Select<R> {
    /// The most elements that a thread takes.
    pub const MOST_ITEMS: usize = select_items(R::SIZE);
    /// The elements that it loads at once.
    pub const BATCH: usize = select_batch(R::WORDS, Self::MOST_ITEMS);

    /// The shared memory that a block needs.
    pub fn shared_bytes(&self) -> usize {
        THREADS * self.items as usize * size_of::<R::Staged>()
    }

    /// Takes the next tile, and stages the warp's part of it.
    ///
    /// # Safety
    /// The whole block calls it, once, before any block collective.
    #[inline(always)]
    pub(super) unsafe fn stage_next(&self) -> Part<'_, R::Staged> {
        let (&Selection { ref rule, len, .. }, span) = (&self.selection, 32 * self.items as usize);
        let first = thread::thread_idx_x() as usize / 32 * span;
        let staged = shared::dynamic(first * size_of::<R::Staged>(), span);
        // SAFETY: the input has `len` elements, and the whole block takes one branch.
        unsafe {
            rule.prefetch(WARPS * span, len);
            let tile = self.look_back.next_tile();
            let (start, is_full) =
                (tile as usize * WARPS * span + first, (tile as usize + 1) * WARPS * span <= len);
            let kept = match rule.simplified() {
                Some(rule) if is_full => self.stage::<true>(&rule, staged, start),
                None if is_full => self.stage::<true>(rule, staged, start),
                _ if len > 0 => self.stage::<false>(rule, staged, start),
                _ => 0,
            };
            Part { tile, start, staged, kept }
        }
    }

    /// Stages the warp's elements from `start` on, and returns how many are kept.
    ///
    /// # Safety
    /// The whole warp calls it. The input is not empty. If `FULL`, all the warp's elements exist.
    #[inline(always)]
    unsafe fn stage<const FULL: bool>(&self, rule: &R, staged: Shared<'_, R::Staged>, start: usize) -> u32 {
        let (&Selection { len, sides, .. }, lane, mut kept) =
            (&self.selection, thread::thread_idx_x() % 32, 0);
        // SAFETY: every read is below `len`, and all lanes reach each shuffle and ballot. Ranks give each element its own place.
        unsafe {
            let mut before =
                rule.read(if R::READS_PREVIOUS { start.clamp(1, len) - 1 } else { start.min(len - 1) });
            for first in steps(0..staged.len(), 32 * Self::BATCH) {
                let index = start + first + lane as usize;
                let (from, left) = (rule.from(index), len.saturating_sub(index).min(32 * Self::BATCH) as u32);
                let (mut items, is_present) =
                    ([before; 16], inlined!(|k: usize| FULL || 32 * (k as u32) < left));
                unroll!(k in Self::BATCH => if is_present(k) {
                    items[k] = from.read(32 * k);
                });
                unroll!(k in Self::BATCH => {
                    let (offset, x) = ((first + 32 * k) as u32 + lane, items[k]);
                    let mut neighbour = x;
                    if R::READS_PREVIOUS {
                        // Each lane gets the element of the lane below. Lane 0 gets lane 31's, which it keeps for the next row.
                        let rotated = warp::shuffle(FULL_MASK, x, lane + 31);
                        (neighbour, before) = (if lane == 0 { before } else { rotated }, rotated);
                    }
                    let keeps = is_present(k) && (rule.keeps(neighbour, x) | (R::READS_PREVIOUS && k == 0 && index == 0));
                    let votes = warp::ballot(FULL_MASK, keeps);
                    let rank = kept + (votes & ((1 << lane) - 1)).count_ones();
                    kept += votes.count_ones();
                    let place = if R::PARTITIONS && !keeps { staged.len() as u32 - 1 - offset + rank } else { rank };
                    let place = optimisation_barrier(place);
                    if keeps | (R::PARTITIONS & (sides == 2) & is_present(k)) {
                        staged.write(place as usize, R::stage(x, offset as u16));
                    }
                });
            }
        }
        kept
    }

    /// Writes `count` staged elements to a side from place `first` on, as far as it has room.
    ///
    /// # Safety
    /// A barrier has followed their staging, and those places are this warp's.
    #[inline(always)]
    unsafe fn write(
        &self,
        side: usize,
        &Part { start, staged, .. }: &Part<'_, R::Staged>,
        first: usize,
        count: usize,
    ) {
        let (Selection { rule, room, .. }, lane) = (&self.selection, warp::lane_id() as usize);
        let count = room[side].saturating_sub(first).min(count);
        for batch in steps(lane..count, 32 * WRITES) {
            let left = (count - batch) as u32;
            unroll!(k in WRITES => if 32 * (k as u32) < left {
                let i = batch + 32 * k;
                // SAFETY: the element is staged, and its place is within the room.
                unsafe { rule.write(side, first + i, start, staged.read(if side == 0 { i } else { staged.len() - 1 - i })) }
            });
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Rule> Kernel for Select<R> {
    const NAME: &'static str = R::NAME;
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = select_blocks(R::WORDS);
    const ELEMENTS: u64 = R::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: every thread reaches the look-back, whose barriers end the staging. It gives each warp its own places.
        unsafe {
            let part @ Part { tile, start, staged, kept } = self.stage_next();
            let (first, all) = self.look_back.prefix_of_warp(tile, kept as usize, 0, |a, b| a + b);
            if tile + 1 == self.look_back.tiles && thread::thread_idx_x() == 0 {
                self.selection.finish(all);
            }
            self.write(0, &part, first, kept as usize);
            if R::PARTITIONS && self.selection.sides == 2 {
                let present = self.selection.len.saturating_sub(start).min(staged.len());
                self.write(1, &part, start - first, present - kept as usize);
            }
        }
    }
}
