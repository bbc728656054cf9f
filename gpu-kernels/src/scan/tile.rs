//! Moves a scan's tile between global and shared memory.
//!
//! Global memory is read and written in a warp-striped arrangement, so accesses coalesce. Shared memory holds
//! a blocked arrangement: each thread has a row of consecutive packs. This is the exchange of CUB's
//! `BLOCK_LOAD_WARP_TRANSPOSE`, but the elements stay in shared memory, which saves their registers. A row is
//! touched only by its own warp, so no block barrier is needed.

use super::Scanning;
use crate::io::columns::{Columns, Packed, Pointers, Run, advanced, at, pack_len};
use crate::ops::traits::Reduce;
use crate::tuning::{THREADS, scan_packs, scan_single_packs};
use core::marker::PhantomData;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{steps, thread, unroll};

/// A pack in shared memory, aligned so that it moves 16 bytes at a time.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Slot<P>(pub P);

/// One block's part of the input. Each slot holds a pack of inputs at first, and then their results.
#[derive(Clone, Copy)]
pub(super) struct Tile<I, O> {
    /// The tile's number.
    pub index: u32,
    /// The index of its first element.
    pub start: usize,
    /// Its elements: `SIZE`, or fewer in the last tile.
    pub len: usize,
    types: PhantomData<(I, O)>,
}

impl<I: Columns, O: Columns> Packed for Tile<I, O> {
    const LEN: usize = pack_len(&[I::SIZES, O::SIZES]);
}

impl<I: Columns, O: Columns> Tile<I, O> {
    /// The bytes of a slot, which fits a pack of inputs or of outputs.
    pub const SLOT_BYTES: usize = {
        let input = size_of::<Slot<I::Pack>>();
        let output = size_of::<Slot<O::Pack>>();
        if input > output { input } else { output }
    };
    /// The packs in a thread's row.
    pub const PACKS: usize = scan_packs(Self::SLOT_BYTES, Self::LEN);
    /// The packs that a thread loads at once an element at a time.
    const SINGLE_PACKS: usize = scan_single_packs(Self::PACKS, Self::LEN);
    /// The elements in a thread's row.
    pub const ITEMS: usize = Self::PACKS * Self::LEN;
    /// The elements in a full tile.
    pub const SIZE: usize = THREADS * Self::ITEMS;
    /// The pitch of the rows. An odd number of 16-byte units avoids bank conflicts.
    pub const ROW_BYTES: usize = (Self::PACKS * Self::SLOT_BYTES) | 16;

    /// Tile `index` of an input of `len` elements.
    #[inline(always)]
    pub fn new(index: u32, len: usize) -> Self {
        let start = index as usize * Self::SIZE;
        Self { index, start, len: (len - start).min(Self::SIZE), types: PhantomData }
    }

    /// The same tile, which is full, with its length as a constant so that no bounds check remains.
    #[inline(always)]
    pub fn known_full(self) -> Self {
        Self { len: Self::SIZE, ..self }
    }

    /// The slot of pack `p` in the row of thread `t`.
    #[inline(always)]
    pub fn slot<'a, P>(t: usize, p: usize) -> Shared<'a, Slot<P>> {
        shared::dynamic(t * Self::ROW_BYTES + p * Self::SLOT_BYTES, 1)
    }

    /// The row of thread `t` as a list of run totals. An element gives at most one total, so the list never
    /// grows into a pack of inputs that is still to be read.
    #[inline(always)]
    pub fn totals<'a>(t: usize) -> Shared<'a, O::Item> {
        const { assert!(Self::LEN * size_of::<O::Item>() <= Self::SLOT_BYTES) };
        shared::dynamic(t * Self::ROW_BYTES, Self::ITEMS)
    }

    /// This thread's pack `p` in the warp-striped arrangement: its first element in the tile, and its slot.
    #[inline(always)]
    fn striped<'a, P>(p: usize) -> (usize, Shared<'a, Slot<P>>) {
        let t = thread::thread_idx_x() as usize;
        let owner = t / 32 * 32 + t % 32 / Self::PACKS + p * (32 / Self::PACKS);
        let pack = t % Self::PACKS;
        ((t / 32 * 32 * Self::PACKS + t % 32 + p * 32) * Self::LEN, Self::slot(owner, pack))
    }

    /// Fills the warp's rows from `input`. A warp sync must follow before a thread reads its row.
    ///
    /// # Safety
    /// `input` holds the tile's elements, with every pack aligned if `aligned`. The rows are not yet in use.
    #[inline(always)]
    pub unsafe fn load(self, input: &Pointers, aligned: bool) {
        // SAFETY: only elements below `self.len` are read, as whole packs only if `aligned`. `striped` gives
        // each slot to one thread.
        unsafe {
            if self.len == Self::SIZE && aligned {
                // Four loads are in flight at a time.
                let from = advanced::<I>(input, self.start + Self::striped::<()>(0).0);
                return unroll!(batch in Self::PACKS.div_ceil(4) => {
                    let mut packs = [I::EMPTY; 4];
                    let exists = |p: usize| 4 * batch + p < Self::PACKS;
                    unroll!(p in 4 => if exists(p) {
                        let run = Run::contiguous((4 * batch + p) * 32 * Self::LEN, true);
                        packs[p] = I::read_pack::<Self>(&from, run);
                    });
                    unroll!(p in 4 => if exists(p) {
                        Self::striped(4 * batch + p).1.write(0, Slot(packs[p]));
                    });
                });
            }
            // An element past the end repeats the last, so that every load is unconditional and they are in flight together.
            let (from, last) = (advanced::<I>(input, self.start), self.len as u32 - 1);
            for first in steps(0..Self::PACKS, Self::SINGLE_PACKS) {
                if Self::striped::<()>(first).0 >= self.len {
                    break;
                }
                let mut packs = [I::EMPTY; 4];
                unroll!(p in Self::SINGLE_PACKS => unroll!(k in Self::LEN => {
                    let index = ((Self::striped::<()>(first + p).0 + k) as u32).min(last);
                    I::set(&mut packs[p], k, I::read(&from, at(index as usize)));
                }));
                unroll!(p in Self::SINGLE_PACKS => Self::striped(first + p).1.write(0, Slot(packs[p])));
            }
        }
    }

    /// Writes the warp's rows to the output of `scanning`.
    ///
    /// # Safety
    /// A warp sync has followed the writing of every result to the rows. The output has room for the tile,
    /// with every pack aligned if `aligned`.
    #[inline(always)]
    pub unsafe fn store<R: Reduce<I::Item, Output = O::Item>>(
        self,
        scanning: &Scanning<R, I, O>,
        aligned: bool,
    ) {
        if self.len == Self::SIZE && aligned && !scanning.narrows() {
            let to = advanced::<O>(&scanning.output, self.start + Self::striped::<()>(0).0);
            // SAFETY: the tile is full, so every slot holds results. `striped` gives each pack to one thread.
            return unroll!(p in Self::PACKS => unsafe {
                let run = Run::contiguous(p * 32 * Self::LEN, true);
                O::write_pack::<Self>(&to, run, &Self::striped::<O::Pack>(p).1.read(0).0)
            });
        }
        // Otherwise neighbouring lanes write neighbouring elements, so that the stores fill whole sectors at any address.
        const BATCH: usize = 4;
        let t = thread::thread_idx_x() as usize;
        let first = t / 32 * 32 * Self::ITEMS + t % 32;
        for batch in steps(first..self.len.min(first + 32 * Self::ITEMS), 32 * BATCH) {
            unroll!(k in BATCH => if k < Self::ITEMS && let index = batch + 32 * k && index < self.len {
                let slot = index / Self::ITEMS * Self::ROW_BYTES + index % Self::ITEMS / Self::LEN * Self::SLOT_BYTES;
                // SAFETY: the element exists, so its result is in a row of this warp. No other thread writes it.
                unsafe { scanning.write(self.start + index, O::get_shared(slot, index % Self::LEN)) }
            });
        }
    }
}
