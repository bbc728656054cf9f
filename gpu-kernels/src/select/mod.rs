//! Keeps some elements, in order, in one read and one write.

mod rules;

pub use rules::{Kept, NewKeys, Nonzero, Passing};

use crate::block;
use crate::fault::{Fault, Faults};
use crate::look_back::LookBack;
use crate::tuning::{THREADS, select_items};
use crate::warp::{self, FULL_MASK};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{afresh, thread, unroll};

/// The elements for each of a selection's ranks: a multiple of what a warp takes.
pub const RANKED: usize = 1024;

/// What is read, which of it is kept, and what is written for that.
///
/// # Safety
/// The type is `repr(C)`. `read` takes an index below the length, and `write` a place within its side's room.
#[allow(clippy::missing_safety_doc, reason = "the trait states the contract of every method")]
pub unsafe trait Rule: Copy {
    /// The front of the entry point's name.
    const NAME: &'static str;
    /// The layout of what it points at.
    const ELEMENTS: u64;
    /// Whether `keeps` looks at the element before.
    const LOOKS_BACK: bool = false;
    /// An element.
    type Item: Copy;
    /// What waits in shared memory until its place is known.
    type Staged: Copy;

    /// The same rule, reading from element `first` on.
    fn from(&self, first: usize) -> Self;
    /// The same rule with its settings as constants, if they are the common ones.
    #[inline(always)]
    fn simplified(&self) -> Option<Self> {
        Some(*self)
    }
    /// Has the block prefetch `count` elements from `first` on, if they lie below `len`.
    unsafe fn prefetch(&self, first: usize, count: usize, len: usize);
    /// Reads an element.
    unsafe fn read(&self, index: usize) -> Self::Item;
    /// Whether to keep `x`. Where `LOOKS_BACK`, the first element is kept whatever this says.
    fn keeps(&self, before: Self::Item, x: Self::Item) -> bool;
    /// What to hold of the element that lies `offset` after its stretch's start.
    fn stage(x: Self::Item, offset: u16) -> Self::Staged;
    /// Writes it among the kept, on side 0, or among the rest.
    unsafe fn write(&self, side: usize, place: usize, start: usize, staged: Self::Staged);
}

/// What every form of a selection takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Selection<R> {
    /// What to keep.
    pub rule: R,
    /// Receives how many are kept.
    pub count: Global<u64>,
    /// If not null, receives a bit for each element that says whether it is kept.
    pub bits: Global<u32>,
    /// With `bits`, receives how many are kept before each multiple of [`RANKED`] elements.
    pub ranks: Global<u64>,
    /// Where to say that the room was too little.
    pub faults: Faults,
    /// The room for the kept, and for the rest.
    pub room: [usize; 2],
    /// The number of elements.
    pub len: usize,
    /// How many of the two sides are written.
    pub sides: u32,
}

impl<R> Selection<R> {
    /// Writes the count.
    ///
    /// # Safety
    /// One thread calls it.
    #[inline(always)]
    pub unsafe fn finish(&self, kept: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            self.count.write(kept as u64);
            unroll!(side in 2 => {
                let count = if side == 0 { kept } else { self.len - kept };
                if side < self.sides as usize && count > self.room[side] {
                    self.faults.report(Fault::Room, [count as u64, self.room[side] as u64]);
                }
            });
        }
    }
}

/// Each warp packs its kept elements at the front of its shared memory and the rest at the back, learns how
/// many were kept before it, and writes them out side by side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Select<R> {
    /// The rule and the outputs.
    pub selection: Selection<R>,
    /// The tree of counts.
    pub look_back: LookBack,
}

impl<R: Rule> Select<R> {
    const ITEMS: usize = select_items(size_of::<R::Item>());
    const STRETCH: u32 = 32 * Self::ITEMS as u32;
    /// The elements that a block takes.
    pub const TILE: usize = THREADS * Self::ITEMS;
    /// The shared memory that it needs.
    pub const SHARED_BYTES: usize = Self::TILE * size_of::<R::Staged>();

    /// Stages what the warp keeps of its stretch, which reaches `left` past this lane, and any of the rest that is
    /// wanted. It returns how many are kept, and the bits for 32 elements. The whole warp calls it, and
    /// a thread loads `BATCH` elements at once.
    #[inline(always)]
    unsafe fn stage<const BATCH: usize>(
        rule: &R,
        staged: Shared<'_, R::Staged>,
        start: usize,
        left: i32,
        wants_rest: bool,
    ) -> (u32, u32) {
        let (lane, mut kept, mut own_bits) = (warp::lane_id(), 0, 0);
        let own = rule.from(start + lane as usize);
        // SAFETY: the stretch has an element, and each is used under the condition that it was read under.
        unsafe {
            let mut before = rule.read(if R::LOOKS_BACK { start.saturating_sub(1) } else { start });
            unroll!(batch in Self::ITEMS.div_ceil(BATCH) => {
                let (mut items, is_present) = ([before; BATCH], |k: usize| 32 * ((BATCH * batch + k) as i32) < left);
                unroll!(k in BATCH => if BATCH * batch + k < Self::ITEMS && is_present(k) {
                    items[k] = own.read(32 * (BATCH * batch + k));
                });
                unroll!(k in BATCH => if BATCH * batch + k < Self::ITEMS {
                    let (i, x) = ((BATCH * batch + k) as u32, items[k]);
                    let mut neighbour = x;
                    if R::LOOKS_BACK {
                        // Lane 0 gets lane 31's element, which comes before its next one.
                        let rotated = warp::shuffle(FULL_MASK, x, lane + 31);
                        (neighbour, before) = (if lane == 0 { before } else { rotated }, rotated);
                    }
                    let is_first = R::LOOKS_BACK && i == 0 && lane == 0 && start == 0;
                    let keeps = is_present(k) && (rule.keeps(neighbour, x) | is_first);
                    let (votes, offset) = (warp::ballot(FULL_MASK, keeps), 32 * i + lane);
                    let rank = kept + (votes & ((1 << lane) - 1)).count_ones();
                    if keeps | (!R::LOOKS_BACK & is_present(k) & wants_rest) {
                        let place = if keeps { rank } else { Self::STRETCH - 1 - (offset - rank) };
                        staged.write(place as usize, R::stage(x, offset as u16));
                    }
                    kept = afresh(kept + votes.count_ones());
                    if R::LOOKS_BACK {
                        own_bits = afresh(if lane == i { votes } else { own_bits });
                    }
                });
            });
        }
        (kept, own_bits)
    }
}

// SAFETY: it is `repr(C)`, and `predicate_entries!` or the rule's file compiles it.
unsafe impl<R: Rule> Kernel for Select<R> {
    const NAME: &'static str = R::NAME;
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = if size_of::<R::Item>() <= 4 { 6 } else { 1 };
    const ELEMENTS: u64 = R::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let selection @ &Selection { ref rule, len, sides, .. } = &self.selection;
        let (t, lane) = (thread::thread_idx_x() as usize, warp::lane_id());
        let staged =
            shared::dynamic(t / 32 * Self::STRETCH as usize * size_of::<R::Staged>(), Self::STRETCH as usize);
        // SAFETY: no thread leaves early. The barriers of the block's scan stand between the writes and the reads of `staged`.
        unsafe {
            rule.prefetch(self.look_back.later_tile() * Self::TILE, Self::TILE, len);
            let tile = self.look_back.take_tile();
            let start = tile as usize * Self::TILE + t / 32 * Self::STRETCH as usize;
            let present = len.saturating_sub(start).min(Self::STRETCH as usize) as u32;
            let (kept, own_bits) = match rule.simplified() {
                Some(rule) if present == Self::STRETCH && sides < 2 => {
                    Self::stage::<16>(&rule, staged, start, i32::MAX, false)
                }
                _ if present > 0 => {
                    Self::stage::<8>(rule, staged, start, present as i32 - lane as i32, sides == 2)
                }
                _ => (0, 0),
            };
            if R::LOOKS_BACK && selection.bits.address() != 0 && 32 * lane < present {
                selection.bits.at(start / 32 + lane as usize).write(own_bits);
            }

            let (in_block, total) = block::scan_and_total(if lane == 31 { kept } else { 0 }, 0, |a, b| a + b);
            let in_tiles = self.look_back.before(tile, total as usize, 0, |a, b| a + b);
            if tile + 1 == self.look_back.tiles && t == 0 {
                selection.finish(in_tiles + total as usize);
            }
            let kept_before = in_tiles + in_block as usize;
            if R::LOOKS_BACK
                && selection.bits.address() != 0
                && lane == 0
                && present > 0
                && start.is_multiple_of(RANKED)
            {
                selection.ranks.at(start / RANKED).write(kept_before as u64);
            }
            unroll!(side in 2 => if (side as u32) < sides {
                let (first, count) = if side == 0 { (kept_before, kept) } else { (start - kept_before, present - kept) };
                let count = selection.room[side].saturating_sub(first).min(count as usize) as u32;
                for i in (lane..count).step_by(32) {
                    let place = if side == 0 { i } else { Self::STRETCH - 1 - i };
                    rule.write(side, first + i as usize, start, staged.read(place as usize));
                }
            });
        }
    }
}
