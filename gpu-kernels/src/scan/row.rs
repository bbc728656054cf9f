//! The serial part of a scan: one thread's walk along its row of the tile.
//!
//! A thread walks its row twice. The upsweep reduces it, and the downsweep scans it from its prefix.

use super::tile::{Slot, Tile};
use super::{Emit, Heads, Scanning};
use crate::io::columns::{Columns, Packed};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use warpcraft_std::{always_inline, steps, thread, unroll};

/// This thread's consecutive elements. Unless `SEGMENTED`, the row is full and holds no head, and its walks
/// are unrolled with no tests.
pub(super) struct Row<'a, R: Reduce<I::Item>, I: Columns, O, const SEGMENTED: bool> {
    scanning: &'a Scanning<R, I, O>,
    heads: &'a Heads,
    /// The index of the first element in the input.
    pub first: usize,
    /// The number of elements. It falls short of `Tile::ITEMS` only at the end of the input.
    pub len: u32,
    /// A bit for each element that starts a run.
    pub flags: u32,
    /// The index that the op sees for the first element.
    position: usize,
    /// Whether the row is full, and its upsweep found that the op's `__push` takes every element.
    is_ordinary: bool,
}

impl<'a, R, I, O, const SEGMENTED: bool> Row<'a, R, I, O, SEGMENTED>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    const ITEMS: usize = Tile::<I, O>::ITEMS;
    const PACK_LEN: usize = Tile::<I, O>::LEN;

    /// Finds thread `t`'s row of `tile`. In a scan by key, `by_keys` has its head flags in its low bits.
    #[inline(always)]
    pub fn new(
        scanning: &'a Scanning<R, I, O>,
        heads: &'a Heads,
        tile: Tile<I, O>,
        t: usize,
        by_keys: u32,
    ) -> Self {
        let offset = t * Self::ITEMS;
        let first = tile.start + offset;
        if !SEGMENTED {
            return Self {
                scanning,
                heads,
                first,
                len: Self::ITEMS as u32,
                flags: 0,
                position: first,
                is_ordinary: true,
            };
        }
        let len = tile.len.saturating_sub(offset).min(Self::ITEMS) as u32;
        let (flags, position) =
            if heads.keys.exist() { (by_keys, first) } else { heads.of_rows(first, Self::ITEMS) };
        Self {
            scanning,
            heads,
            first,
            len,
            flags: flags & ((1u64 << len) - 1) as u32,
            position,
            is_ordinary: false,
        }
    }

    /// The upsweep: the accumulator of the row from its last head on.
    ///
    /// # Safety
    /// A warp sync has followed the loading of the tile.
    #[inline(always)]
    pub unsafe fn reduce(&mut self) -> R::Acc {
        let op = &self.scanning.op;
        let mut acc = op.identity();
        // SAFETY: the row holds its inputs, and is walked as an ordinary one only if it is full.
        unsafe {
            if self.len == Self::ITEMS as u32 && op.__is_ordinary(self.scanning.start()) {
                self.is_ordinary = self.walk::<true>(&mut acc, 0, None);
                if self.is_ordinary {
                    return acc;
                }
                acc = op.identity();
            }
            self.walk::<false>(&mut acc, 0, None);
        }
        acc
    }

    /// The downsweep: continues from the prefix in `acc`, and overwrites the row with its results. For
    /// [`Emit::Totals`] those are the totals of the runs that its heads end.
    ///
    /// # Safety
    /// A warp sync has followed the loading of the tile, and this is the row's only downsweep.
    #[inline(always)]
    pub unsafe fn scan(&self, acc: &mut R::Acc) {
        // Every head but element 0 of the input ends the run before it.
        let ends = self.flags & !u32::from(self.first == 0);
        let is_ordinary = self.is_ordinary && self.scanning.op.__is_ordinary(*acc);
        // An ordinary row gets a copy of the loop for each kind of result, so that the loop tests neither.
        // SAFETY: the row still holds its inputs, and an ordinary one is full.
        unsafe {
            match (is_ordinary, self.scanning.emit) {
                (true, Emit::Totals) if SEGMENTED => self.walk::<true>(acc, ends, Some(Emit::Totals)),
                (true, Emit::Inclusive) => self.walk::<true>(acc, ends, Some(Emit::Inclusive)),
                (true, _) => self.walk::<true>(acc, ends, Some(Emit::Exclusive)),
                (false, emit) => self.walk::<false>(acc, ends, Some(emit)),
            };
        }
    }

    /// Folds each element into `acc`, restarting at heads, and writes to the row what `emit` asks for. Run totals
    /// are one for each element that has a bit in `ends`. An `ORDINARY` walk leaves out the op's guards, and returns
    /// whether no element needed them.
    ///
    /// # Safety
    /// The row holds its inputs: `Tile::ITEMS` of them if `ORDINARY`.
    #[inline(always)]
    unsafe fn walk<const ORDINARY: bool>(&self, acc: &mut R::Acc, mut ends: u32, emit: Option<Emit>) -> bool {
        let op = &self.scanning.op;
        let t = thread::thread_idx_x() as usize;
        let len = if ORDINARY { Self::ITEMS as u32 } else { self.len };
        let mut heads = self.flags;

        let start = self.scanning.start();
        let mut position = self.position;
        let mut left = len as i32;
        let mut totals = 0;
        let mut are_ordinary = true;
        let finish = inlined!(|acc| if ORDINARY { op.__finish_ordinary(acc) } else { op.finish(acc) });
        let writes_results = emit.is_some_and(|emit| emit != Emit::Totals);
        let mut fold_pack = always_inline(
            #[inline(always)]
            |p: usize| {
                // SAFETY: only this thread touches the row between the warp syncs, and only elements below
                // `len` are taken from the pack.
                unsafe {
                    let Slot(input) = Tile::<I, O>::slot::<I::Pack>(t, p).read(0);
                    let mut output = O::EMPTY;
                    unroll!(k in Self::PACK_LEN => if ORDINARY || (k as i32) < left {
                        let is_head = heads >> k & 1 != 0;
                        if R::__INDEXED && is_head && !self.heads.keys.exist() {
                            position = 0;
                        }
                        let previous = *acc;
                        let exclusive = if is_head { start } else { *acc };
                        if ORDINARY {
                            *acc = exclusive;
                            are_ordinary &= op.__push(acc, position as u64, I::get(&input, k));
                        } else {
                            *acc = op.combine(exclusive, op.__map_at(position as u64, I::get(&input, k)));
                        }
                        position += 1;
                        if writes_results {
                            let result = if emit == Some(Emit::Exclusive) { exclusive } else { *acc };
                            O::set(&mut output, k, finish(result));
                        } else if emit.is_some() && ends >> k & 1 != 0 {
                            Tile::<I, O>::totals(t).write(totals as usize, finish(previous));
                            totals += 1;
                        }
                    });
                    if writes_results {
                        Tile::<I, O>::slot(t, p).write(0, Slot(output));
                    }
                }
                heads >>= Self::PACK_LEN;
                ends >>= Self::PACK_LEN;
                left -= Self::PACK_LEN as i32;
            },
        );
        if SEGMENTED {
            for p in steps(0..(len as usize).div_ceil(Self::PACK_LEN), 1) {
                fold_pack(p);
            }
        } else {
            unroll!(p in Tile::<I, O>::PACKS => fold_pack(p));
        }
        are_ordinary
    }
}
