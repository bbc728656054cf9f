//! Applies one stencil to a region of shared memory.
//!
//! A thread that computes a pack first takes all that the pack's windows cover into registers. So neighbours
//! share their loads, and those are wide. A window that is too large for that is read where it lies.

use super::staging::{Pack, Words, load_shared};
use super::sweep::{Local, Region, Sweep, block_stride};
use super::window::{ReachLog, Read, Reader};
use super::{LAST, Point, RANK, Stencil, reach_of};
use crate::io::columns::Packed;
use crate::io::quad::piece;
use bytemuck::Pod;
use core::marker::PhantomData;
use warpcraft_std::unroll;
use warpcraft_std::warp::WARP_SIZE;

/// The registers that a pack's windows may take.
const HELD_WORDS: usize = 96;
/// The elements that each of those windows may have. Longer loops are not unrolled, and would index the
/// registers.
const HELD_TAPS: usize = 32;

/// Whether a stencil with this reach works in packs of `pack` elements of `size` bytes.
pub const fn works_in_packs(reach: [usize; RANK], pack: usize, size: usize) -> bool {
    let rows = rows(reach);
    pack > 0
        && rows.saturating_mul(2 * reach[LAST] + 1) <= HELD_TAPS
        && rows * (pack + 2 * reach[LAST]) * size <= 4 * HELD_WORDS
}

const fn rows(reach: [usize; RANK]) -> usize {
    (2 * reach[0] + 1).saturating_mul(2 * reach[1] + 1).saturating_mul(2 * reach[2] + 1)
}

/// The stencil `S` at work in the kernel `K`.
pub(super) struct Stage<'a, K, S, T, const N: usize> {
    pub(super) op: &'a S,
    /// Its number among the stages of the pass.
    pub(super) number: u8,
    /// What it reads.
    pub(super) input: &'a Region,
    pub(super) reach_log: &'a ReachLog,
    pub(super) types: PhantomData<(K, T)>,
}

/// A window in shared memory, whose middle is at this byte.
struct InShared<'a, Stage>(&'a Stage, u32);

/// The window of this element of a pack, in registers.
struct InRegisters<'a, Stage>(&'a Stage, &'a Words<HELD_WORDS>, usize);

macro_rules! copy {
    ($($name:ident)*) => {$(
        impl<Stage> Clone for $name<'_, Stage> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<Stage> Copy for $name<'_, Stage> {}
    )*};
}
copy!(InShared InRegisters);

impl<K, S, T: Pod, const N: usize> Read<T> for InShared<'_, Stage<'_, K, S, T, N>> {
    #[inline(always)]
    unsafe fn read(&self, [a, b, c, d]: Point) -> T {
        let distance = self.0.input.distance::<N>([a as i32, b as i32, c as i32, d as i32], size_of::<T>());
        let mut element = T::zeroed();
        // SAFETY: the region holds all that is within reach.
        unsafe {
            load_shared(
                self.1.wrapping_add_signed(distance),
                (&raw mut element).cast(),
                size_of::<T>(),
                piece(size_of::<T>()),
            )
        };
        element
    }

    #[inline(always)]
    fn out_of_reach(&self, axis: u8, offset: i32) {
        self.0.reach_log.note(self.0.number, axis, offset);
    }
}

impl<K: Packed, S: Stencil<T, N>, T: Pod, const N: usize> Read<T> for InRegisters<'_, Stage<'_, K, S, T, N>> {
    #[inline(always)]
    unsafe fn read(&self, offset: Point) -> T {
        let (reach, mut position) = (const { reach_of::<S, T, N>() }, 0);
        unroll!(axis in RANK => {
            let len = 2 * reach[axis] + if axis == LAST { K::LEN } else { 1 };
            position = position * len + reach[axis].wrapping_add_signed(offset[axis]);
        });
        // SAFETY: the registers hold all that is within reach of the pack, in row-major order.
        unsafe { self.1.get(position + self.2) }
    }

    #[inline(always)]
    fn out_of_reach(&self, axis: u8, offset: i32) {
        self.0.reach_log.note(self.0.number, axis, offset);
    }
}

impl<K: Packed, S: Stencil<T, N>, T: Pod, const N: usize> Stage<'_, K, S, T, N> {
    const REACH: [usize; RANK] = reach_of::<S, T, N>();
    const PACKS: bool = works_in_packs(Self::REACH, K::LEN, size_of::<T>());
    const HELD_ROWS: usize = if Self::PACKS { rows(Self::REACH) } else { 0 };

    /// Computes each element of `sweep`, and hands the bytes of each pack or single element to a `store`. A whole
    /// warp calls `store_pack`, which also learns whether the lane has a pack, and whether that follows the lane below's.
    ///
    /// # Safety
    /// The whole block calls it, and is whole warps. The input region is written within reach of the sweep, and a barrier has passed since.
    #[inline(always)]
    pub(super) unsafe fn run(
        &self,
        mut sweep: Sweep<'_, N>,
        in_packs: bool,
        store_pack: impl Fn(Local, *const u8, [bool; 2]),
        store_single: impl Fn(Local, S::Output),
    ) {
        if const { Self::PACKS } {
            // A partial pack is computed element by element, so that the stencil sees no window outside the
            // sweep.
            if in_packs {
                sweep = sweep.with_packs(sweep.start[LAST], sweep.end[LAST]);
            }
            let packs = sweep.packs();
            block_stride(
                packs.next_multiple_of(WARP_SIZE),
                #[inline(always)]
                |number| {
                    let (index, is_needed) = sweep.pack(number);
                    let exists = is_needed & (number < packs);
                    // SAFETY: the pack is within the sweep, so all within its reach is written.
                    let mut results = if exists { unsafe { self.pack(index) } } else { Pack::ZEROS };
                    let follows = exists & (number % WARP_SIZE > 0) & (index[LAST] > sweep.packed[0]);
                    store_pack(index, results.bytes(), [exists, follows]);
                },
            );
        }
        sweep.for_each_single(
            #[inline(always)]
            |index| {
                let elements = InShared(self, self.input.place::<N>(index, size_of::<T>()));
                // SAFETY: the index is within the sweep, so all within its reach is written.
                store_single(index, self.op.at(unsafe { Reader::<S, _>::new(elements) }));
            },
        );
    }

    /// Computes the pack that starts at `index`.
    ///
    /// # Safety
    /// `PACKS` is true, `index` is at a multiple of the pack's length, and the input is written within reach
    /// of the pack.
    #[inline(always)]
    unsafe fn pack(&self, index: Local) -> Pack {
        let (reach, size) = (Self::REACH, size_of::<T>());
        let (side, middle, first) = (reach[LAST] * size, K::LEN * size, self.input.place::<N>(index, size));
        let (mut held, mut results) = (Words::EMPTY, Pack::EMPTY);
        // SAFETY: the pack is aligned to its own piece, and the runs on either side use none wider. `PACKS`
        // says that the rows fit the registers, and `pack_len` that the results do.
        unsafe {
            unroll!(row in Self::HELD_ROWS => {
                let (mut offset, mut rest) = ([0; RANK], row);
                unroll!(back in LAST => {
                    let (axis, len) = (LAST - 1 - back, 2 * reach[LAST - 1 - back] + 1);
                    (rest, offset[axis]) = (rest / len, (rest % len) as i32 - reach[axis] as i32);
                });
                let place = first.wrapping_add_signed(self.input.distance::<N>(offset, size));
                let to = held.bytes().add(row * (middle + 2 * side));
                load_shared(place - side as u32, to, side, piece(side | middle));
                load_shared(place, to.add(side), middle, piece(middle));
                load_shared(place + middle as u32, to.add(side + middle), side, piece(side | middle));
            });
            unroll!(k in K::LEN => results.set(k, self.op.at(Reader::<S, _>::new(InRegisters(self, &held, k)))));
        }
        results
    }
}
