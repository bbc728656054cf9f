//! Reduces 32 ranges of a warp's stretch, each with as many lanes as suit its length.

use super::ReduceSegments;
use crate::collective::cascade::{Batch, Cascade, KERNEL_CHAIN, Subtrees};
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, Packed, Pointers, Run, advanced, at};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{SEGMENT_GROUP, SEGMENT_PACKS, reduce_packs};
use core::mem::MaybeUninit;
use warpcraft_std::{no_unroll, unroll};

/// The single elements that a lane loads at once.
const SINGLES: usize = 8;

/// The elements from some pack on. A *position* counts from there.
pub(super) struct Stretch<'a, R, I, O> {
    kernel: &'a ReduceSegments<R, I, O>,
    input: Pointers,
    /// The index of position 0.
    origin: usize,
}

impl<'a, R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Stretch<'a, R, I, O> {
    const LEN: u32 = ReduceSegments::<R, I, O>::LEN as u32;
    const PACKS: usize = reduce_packs(I::SIZES.len(), Self::LEN as usize);

    #[inline(always)]
    pub(super) fn new(kernel: &'a ReduceSegments<R, I, O>, origin: usize) -> Self {
        Self { kernel, input: advanced::<I>(&kernel.reduction.input, origin), origin }
    }

    /// Gives each lane the total of its own `start..end`.
    ///
    /// # Safety
    /// All 32 lanes call it. Each range is empty or lies within the input.
    #[inline(always)]
    pub(super) unsafe fn reduce_each(&self, start: u32, end: u32) -> R::Acc {
        let (op, lane, len) = (&self.kernel.reduction.op, warp::lane_id(), end - start);
        let mut own = op.identity();
        // SAFETY: the loop's conditions are votes, so all lanes reach each shuffle. A group folds some lane's range.
        unsafe {
            let mut pending = warp::ballot(FULL_MASK, len > 0);
            let [short, medium] = SEGMENT_PACKS.map(inlined!(|most| warp::ballot(FULL_MASK, len <= most * Self::LEN)));
            while pending != 0 {
                no_unroll();
                // Each group of `1 << bits` lanes takes the range of its `owner`, if that is among the `taken`.
                let (mut taken, mut owner, mut bits) = (pending & short, lane, 0);
                if taken == 0 {
                    let is_medium = pending & medium != 0;
                    let mut left = if is_medium { pending & medium } else { pending & pending.wrapping_neg() };
                    bits = if is_medium { SEGMENT_GROUP.ilog2() } else { 5 };
                    unroll!(group in 32 / SEGMENT_GROUP as usize => {
                        if lane >> bits == group as u32 {
                            owner = left.trailing_zeros();
                        }
                        taken |= left & left.wrapping_neg();
                        left &= left.wrapping_sub(1);
                    });
                }
                pending ^= taken;
                let (from, to) = warp::shuffle(FULL_MASK, (start, end), owner % 32);
                let to = if owner < 32 && taken >> owner & 1 != 0 { to } else { from };
                let mut total = self.fold(from, to, lane & ((1 << bits) - 1), bits);
                if bits > 0 {
                    total = warp::reduce_runs(total, 1 << bits, 32, inlined!(|a, b| op.combine(a, b)));
                    total = warp::shuffle(FULL_MASK, total, ((taken & ((1 << lane) - 1)).count_ones() << bits) % 32);
                }
                if taken >> lane & 1 != 0 {
                    own = total;
                }
            }
        }
        own
    }

    /// One lane's part of `start..end`, which `1 << bits` lanes share. They take its packs in turn, or, if the op is not
    /// commutative, a piece each.
    ///
    /// # Safety
    /// The range is empty or lies within the input.
    #[inline(always)]
    unsafe fn fold(&self, mut start: u32, mut end: u32, mut lane: u32, mut bits: u32) -> R::Acc {
        if !R::COMMUTATIVE {
            let each = (end - start + (1 << bits) - 1) >> bits;
            (start, end, lane, bits) = (end.min(start + lane * each), end.min(start + (lane + 1) * each), 0, 0);
        }
        let (mut body, mut tail) = (start.next_multiple_of(Self::LEN), end - end % Self::LEN);
        if end - start <= SINGLES as u32 || body >= tail {
            (body, tail) = (end, end);
        }
        let (op, head) = (&self.kernel.reduction.op, body - start);
        // SAFETY: the head, the body and the tail divide the range, and the body is whole packs.
        unsafe {
            if R::COMMUTATIVE {
                let edge = inlined!(|k: u32| if k < head { start + k } else { tail + k - head });
                let edges = self.fold_singles(op.identity(), [lane, head + end - tail], bits, edge);
                return self.fold_packs(edges, [body + lane * Self::LEN, tail], bits);
            }
            let total = self.fold_singles(op.identity(), [start, body], 0, inlined!(|k| k));
            self.fold_singles(self.fold_packs(total, [body, tail], 0), [tail, end], 0, inlined!(|k| k))
        }
    }

    /// Adds the element at `position(k)` for every `1 << bits`-th `k` from `first` up to `end`.
    ///
    /// # Safety
    /// Those positions lie within the input.
    #[inline(always)]
    unsafe fn fold_singles(&self, mut total: R::Acc, [mut first, end]: [u32; 2], bits: u32, position: impl Fn(u32) -> u32) -> R::Acc {
        let op = &self.kernel.reduction.op;
        while first < end {
            no_unroll();
            let (len, mut items) = (((end - 1 - first) >> bits) as usize + 1, [MaybeUninit::<I::Item>::uninit(); SINGLES]);
            let position = inlined!(|k: usize| position(first + ((k as u32) << bits)) as usize);
            // SAFETY: the position lies within the input.
            unroll!(k in SINGLES => if k < len { items[k].write(unsafe { I::read(&self.input, at(position(k))) }); });
            // SAFETY: only items below `len` are asked for, and those were read.
            let item = inlined!(|k: usize| unsafe { items[k].assume_init_read() });
            let (offset, len) = (inlined!(|k: usize| position(k) as u32), len.min(SINGLES));
            total = op.combine(total, op.__map_batch_at::<Batch<SINGLES>>(len, self.origin as u64, offset, item));
            first += (SINGLES as u32) << bits;
        }
        total
    }

    /// Adds every `1 << bits`-th pack from position `first` up to `end`.
    ///
    /// # Safety
    /// Both are at multiples of a pack, and the packs between them lie within the input.
    #[inline(always)]
    unsafe fn fold_packs(&self, total: R::Acc, [mut first, end]: [u32; 2], bits: u32) -> R::Acc {
        let (op, step) = (&self.kernel.reduction.op, Self::LEN << bits);
        let combine = inlined!(|a, b| op.combine(a, b));
        if first >= end {
            return total;
        }
        let mut subtrees = Subtrees::EMPTY;
        let mut body = Cascade::<_, KERNEL_CHAIN>::new(&mut subtrees, op.identity(), R::__IS_PAIRWISE);
        while first < end {
            no_unroll();
            let (start, mut packs) = (inlined!(|p: usize| first + p as u32 * step), [I::EMPTY; 4]);
            // SAFETY: only packs below `end` are read and used, and the host has checked the alignment that it claims.
            unsafe {
                let mut load = inlined!(|aligned: bool| unroll!(p in Self::PACKS => if start(p) < end {
                    packs[p] = I::read_pack::<ReduceSegments<R, I, O>>(&self.input, Run::contiguous(start(p) as usize, aligned));
                }));
                if self.kernel.aligned { load(true) } else { load(false) }
                let index = inlined!(|p: usize| (self.origin + start(p) as usize) as u64);
                let mut part = op.__map_pack::<I, ReduceSegments<R, I, O>>(index(0), &packs[0]);
                unroll!(p in Self::PACKS - 1 => if start(p + 1) < end {
                    part = combine(part, op.__map_pack::<I, ReduceSegments<R, I, O>>(index(p + 1), &packs[p + 1]));
                });
                body.add(part, combine);
            }
            first += Self::PACKS as u32 * step;
        }
        combine(total, body.total(combine))
    }
}
