//! Reduces 32 ranges of a warp's stretch, each with as many lanes as suit its length.

use super::ReduceSegments;
use crate::collective::cascade::{Cascade, KERNEL_CHAIN, Subtrees};
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, Packed, Pointers, Run, advanced, at};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{SEGMENT_GROUP, SEGMENT_PACKS, reduce_packs};
use warpcraft_std::{no_unroll, unroll};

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
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub(super) unsafe fn reduce_each(&self, start: u32, end: u32) -> R::Acc {
        let (op, lane, len) = (&self.kernel.reduction.op, warp::lane_id(), end - start);
        let mut own = op.identity();
        // SAFETY: the loop's conditions are votes, so all lanes reach each shuffle. A group folds some lane's range.
        unsafe {
            let mut pending = warp::ballot(FULL_MASK, len > 0);
            let [few, more, medium] =
                SEGMENT_PACKS.map(inlined!(|most| warp::ballot(FULL_MASK, len <= most * Self::LEN)));
            let short = if (more & !few).count_ones() > 32 / SEGMENT_GROUP { more } else { few };
            while pending != 0 {
                no_unroll();
                // Each group of `1 << bits` lanes takes the range of its `owner`, if that is among the `taken`.
                let (mut taken, mut owner, mut bits) = (pending & short, lane, 0);
                if taken == 0 {
                    let is_medium = pending & medium != 0;
                    let mut left =
                        if is_medium { pending & medium } else { pending & pending.wrapping_neg() };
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
                    total = warp::shuffle(
                        FULL_MASK,
                        total,
                        ((taken & ((1 << lane) - 1)).count_ones() << bits) % 32,
                    );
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
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn fold(&self, mut start: u32, mut end: u32, mut lane: u32, mut bits: u32) -> R::Acc {
        if !R::COMMUTATIVE {
            let each = (end - start + (1 << bits) - 1) >> bits;
            (start, end, lane, bits) =
                (end.min(start + lane * each), end.min(start + (lane + 1) * each), 0, 0);
        }
        let body = start.next_multiple_of(Self::LEN).min(end);
        let tail = (end - end % Self::LEN).max(body);
        // The first lane takes the edges.
        let edges = if lane == 0 { [[start, body], [tail, end]] } else { [[0; 2]; 2] };
        let op = &self.kernel.reduction.op;
        // SAFETY: the edges and the body divide the range, and the body is whole packs.
        unsafe {
            let packs = edges.map(inlined!(|edge| self.read_edge(edge)));
            let (head, last) = (self.fold_edge(&packs[0], edges[0]), self.fold_edge(&packs[1], edges[1]));
            op.combine(self.fold_packs(head, [body + lane * Self::LEN, tail], bits), last)
        }
    }

    /// Reads a pack that holds a range, or at least those of its elements.
    ///
    /// # Safety
    /// The range is empty, or lies within the input and within one pack.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn read_edge(&self, [start, end]: [u32; 2]) -> I::Pack {
        let (first, mut pack) = (start - start % Self::LEN, I::EMPTY);
        // SAFETY: a whole pack is read only if it is aligned and ends within the input, and else only the range.
        unsafe {
            if start < end
                && self.kernel.aligned
                && self.origin + (first + Self::LEN) as usize <= self.kernel.segments.len
            {
                pack = I::read_pack::<ReduceSegments<R, I, O>>(
                    &self.input,
                    Run::contiguous(first as usize, true),
                );
            } else if start < end {
                let from = advanced::<I>(&self.input, first as usize);
                unroll!(k in Self::LEN as usize => if Self::has([start, end], k) {
                    I::set(&mut pack, k, I::read(&from, at(k)));
                });
            }
        }
        pack
    }

    /// Whether a range within a pack has its element `k`.
    #[inline(always)]
    fn has([start, end]: [u32; 2], k: usize) -> bool {
        ((1 << (end - start)) - 1u32) << (start % Self::LEN) >> k & 1 != 0
    }

    /// The total of a range within a pack.
    ///
    /// # Safety
    /// [`read_edge`](Self::read_edge) gave the pack for it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn fold_edge(&self, pack: &I::Pack, edge @ [start, _]: [u32; 2]) -> R::Acc {
        let (op, first) = (&self.kernel.reduction.op, self.origin + (start - start % Self::LEN) as usize);
        let mut total = op.identity();
        unroll!(k in Self::LEN as usize => if Self::LEN > 1 && Self::has(edge, k) {
            // SAFETY: the element is in the range, so it was read.
            total = op.combine(total, op.__map_at((first + k) as u64, unsafe { I::get(pack, k) }));
        });
        total
    }

    /// Adds every `1 << bits`-th pack from position `first` up to `end`.
    ///
    /// # Safety
    /// Both are at multiples of a pack, and the packs between them lie within the input.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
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
                    let run = Run::contiguous(start(p) as usize, aligned);
                    packs[p] = I::read_pack::<ReduceSegments<R, I, O>>(&self.input, run);
                }));
                if self.kernel.aligned {
                    load(true)
                } else {
                    load(false)
                }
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
