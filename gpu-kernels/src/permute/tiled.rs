//! Copies between any two layouts, one box of elements at a time.

use super::{MAX_AXES, Quad};
use crate::tuning::{PERMUTE_BLOCKS, THREADS, permute_items};
use crate::walk::Walk;
use core::mem::MaybeUninit;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::{afresh, always_inline, shared, thread, unroll};

const MOST_ITEMS: usize = 16;

/// A tile in one side's memory order. It takes a slot to the element's offset in that side's array, its number
/// in the source's order, and its position along each of the two ragged axes.
pub type Slots = Walk<SmallDivisor, 4, MAX_AXES>;

/// Reads a tile into shared memory in the source's order, and writes it out in the destination's.
///
/// A tile is a box over several axes, so both sides get long runs even when the axes are short. Every tile has
/// the same form, so a thread works out its offsets once and keeps them for many tiles.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PermuteTiled<U> {
    /// The source and the destination. All offsets fit an `i32`.
    pub arrays: [Global<U>; 2],
    /// Each one's order.
    pub slots: [Slots; 2],
    /// From a tile to its offset in each.
    pub origins: Walk<SmallDivisor, 2, MAX_AXES>,
    /// The tiles along the two fastest axes of `origins`, the only ones whose last tile may be short.
    pub ragged: [SmallDivisor; 2],
    /// The length of those last tiles.
    pub last_lens: [u32; 2],
    /// The number of tiles.
    pub tiles: u32,
    /// The elements in a whole tile.
    pub volume: u32,
    /// Shared memory skips one element after every `1 << pad_shift`, to spread a run over the banks.
    /// It is from 3 to 8, or 31 for none.
    pub pad_shift: u32,
}

/// A thread's slots on one side, as bits: those in a whole tile, and those in the last along each ragged axis.
type Masks = [u32; 3];

impl<U: Copy> PermuteTiled<U> {
    const ITEMS: usize = permute_items(size_of::<U>());
    /// The most elements in a tile.
    pub const TILE: usize = THREADS * Self::ITEMS;
    const PADDED: usize = Self::TILE + Self::TILE / 8;
    /// Shared memory holds a word for each slot, then the tile.
    const WORDS_BYTES: usize = 4 * Self::TILE;
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = Self::WORDS_BYTES + Self::PADDED * size_of::<U>();

    #[inline(always)]
    fn padded(&self, number: u32) -> u32 {
        number + (number >> self.pad_shift)
    }

    /// Writes one column of the walk to shared memory, a word for each of this thread's slots.
    ///
    /// A loop cannot index registers, and unrolling the walk would make the kernel ten times as long.
    #[inline(always)]
    unsafe fn tabulate(&self, slots: &Slots, column: usize) -> Masks {
        let (words, t, mut masks) = (shared::dynamic::<u32>(0, Self::TILE), thread::thread_idx_x(), [0; 3]);
        for i in 0..afresh(Self::ITEMS as u32) {
            let slot = i * THREADS as u32 + t;
            let (walked, exists) = (slots.offsets(slot), slot < self.volume);
            masks[0] |= u32::from(exists) << i;
            unroll!(axis in 2 => masks[axis + 1] |= u32::from((walked[axis + 2] as u32) < self.last_lens[axis]) << i);
            // SAFETY: the word is this thread's own.
            unsafe {
                words.write(
                    ((i / 4 * THREADS as u32 + t) * 4 + i % 4) as usize,
                    if exists { walked[column] as u32 } else { 0 },
                )
            };
        }
        masks
    }

    /// The words that this thread last tabulated for four of its slots.
    #[inline(always)]
    unsafe fn words(batch: usize) -> [u32; 4] {
        // SAFETY: they are this thread's own, and the caller has written them.
        unsafe {
            shared::dynamic::<Quad>(0, Self::TILE / 4)
                .read(batch * THREADS + thread::thread_idx_x() as usize)
                .0
        }
    }

    /// Where a tile starts on one side, and which of this thread's slots it has.
    #[inline(always)]
    fn locate(&self, tile: u32, side: usize, masks: Masks) -> (Global<U>, u32) {
        let tile = afresh(tile);
        let (mut rest, mut present) = (tile, masks[0]);
        unroll!(axis in 2 => {
            let position;
            (rest, position) = self.ragged[axis].div_rem(rest);
            if position + 1 == self.ragged[axis].get() {
                present &= masks[axis + 1];
            }
        });
        (self.arrays[side].offset(self.origins.offsets(tile)[side]).settled(), present)
    }
}

// SAFETY: it is `repr(C)`, and `ship_kernels!` compiles it.
unsafe impl<U: Copy> Kernel for PermuteTiled<U> {
    const NAME: &'static str = "permute_tiled";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = PERMUTE_BLOCKS;
    const ELEMENTS: u64 = layout_of::<U>();

    #[inline(always)]
    unsafe fn run(&self) {
        let staged = shared::dynamic::<MaybeUninit<U>>(Self::WORDS_BYTES, Self::PADDED);
        // SAFETY: only slots that a tile has are read or written, and tiles are disjoint. Barriers, which a
        // block's threads all reach, separate each use of shared memory from the next.
        unsafe {
            let (mut from, mut places) = ([[0; 4]; MOST_ITEMS / 4], [0; MOST_ITEMS / 2]);
            let source_masks = self.tabulate(&self.slots[0], 0);
            unroll!(batch in Self::ITEMS / 4 => from[batch] = Self::words(batch));
            self.tabulate(&self.slots[1], 1);
            unroll!(batch in Self::ITEMS / 4 => {
                let numbers = Self::words(batch);
                unroll!(k in 4 => places[batch * 2 + k / 2] |= self.padded(numbers[k]) << (k % 2 * 16));
            });
            // There are no registers left for the destination's offsets, so they stay in shared memory.
            let target_masks = self.tabulate(&self.slots[1], 0);

            let load = always_inline(
                #[inline(always)]
                |tile: u32| {
                    let ((source, present), mut items) =
                        (self.locate(tile, 0, source_masks), [MaybeUninit::uninit(); MOST_ITEMS]);
                    unroll!(i in Self::ITEMS => if present >> i & 1 == 1 {
                        items[i].write(source.offset(afresh(from[i / 4][i % 4]) as i32 as isize).read());
                    });
                    items
                },
            );
            let mut tile = thread::block_idx_x();
            let mut items = load(tile);
            while tile < self.tiles {
                let (first, step) =
                    (afresh(self.padded(thread::thread_idx_x())), self.padded(THREADS as u32));
                thread::sync_threads();
                unroll!(i in Self::ITEMS => staged.write((first + i as u32 * step) as usize, items[i]));
                thread::sync_threads();

                // The next tile's loads are in flight while this one is written.
                let (target, present) = self.locate(tile, 1, target_masks);
                tile += thread::grid_dim_x();
                if tile < self.tiles {
                    items = load(tile);
                }
                unroll!(batch in Self::ITEMS / 4 => {
                    let (to, mut four) = (Self::words(batch), [MaybeUninit::uninit(); 4]);
                    unroll!(k in 4 => four[k] = staged.read((afresh(places[batch * 2 + k / 2]) >> (k % 2 * 16) & 0xffff) as usize));
                    unroll!(k in 4 => if present >> (batch * 4 + k) & 1 == 1 {
                        target.offset(to[k] as i32 as isize).write(four[k].assume_init());
                    });
                });
            }
        }
    }
}
