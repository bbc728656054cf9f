//! Reduces segments of any lengths, in one launch.
//!
//! Each warp takes an equal stretch of the [merge path](crate::collective::load_balance) of elements and segments, as in
//! the merge-based SpMV of Merrill and Garland (2016). It departs from that within the stretch. There a lane, eight lanes
//! or the warp take each segment, as its length suits, so that long ones are read in packs. The segments that cross from
//! stretch to stretch are joined by the block, and then by the block that ends last.

mod seam;
mod stretch;

pub use seam::Seam;

use super::{Reduction, share_of};
use crate::collective::last_block::is_last_block;
use crate::collective::load_balance::{Point, Segments};
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, Packed, at, pack_len};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{THREADS, WARPS, segment_blocks};
use stretch::Stretch;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, optimisation_barrier, steps, thread};

/// Writes a result for each segment, even if the offsets are bad.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReduceSegments<R, I, O> {
    /// The op, its contiguous columns, and a [`Seam`] for each block as its partials.
    pub reduction: Reduction<R, I, O>,
    /// The segments: at least one.
    pub segments: Segments,
    /// Counts the blocks that have ended. It is zero before and after the launch; one block needs none.
    pub ended: Global<u32>,
    /// The steps of the path that each warp takes: at most 2³⁰.
    pub stretch: usize,
    /// Whether every input's packs are aligned.
    pub aligned: bool,
}

impl<R, I: Columns, O> Packed for ReduceSegments<R, I, O> {
    const LEN: usize = pack_len(&[I::SIZES]);
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> ReduceSegments<R, I, O> {
    /// The elements that cost as much as a segment's end.
    pub const WEIGHT: usize = 2 * Self::LEN;
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = WARPS * size_of::<Seam<R::Acc>>();

    /// # Safety
    /// The segment exists, and this is the only write of its result.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn write(&self, segment: usize, total: R::Acc) {
        // SAFETY: the output has an element for each segment.
        unsafe { self.reduction.write(at(segment), total) }
    }

    /// Reduces the warp's stretch, 32 segments at a time. It writes the results of those that lie wholly within it, and
    /// leaves the rest in `seam`.
    ///
    /// # Safety
    /// All 32 lanes call it, and `seam` is the warp's own place in shared memory.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn reduce_stretch(&self, seam: Shared<'_, Seam<R::Acc>>) {
        let (segments, lane) = (&self.segments, warp::lane_id());
        let number = thread::index_1d() / 32;
        // SAFETY: all lanes go round the loop together. Bounds are read only of segments up to `count`, and are clamped to
        // the elements. Each segment ends in one stretch. A warp sync stands between the two lanes' uses of `seam`.
        unsafe {
            let [from, to]: [Point; 2] =
                segments.search([number * self.stretch, (number + 1) * self.stretch], Self::WEIGHT);
            // Counting from a pack's start keeps positions within 32 bits.
            let origin = from.element - from.element % Self::LEN;
            let stretch = Stretch::new(self, origin);
            let position =
                inlined!(|element: usize| element.saturating_sub(origin).min(u32::MAX as usize / 2) as u32);
            let (mut done, cut) = (position(from.element), position(to.element));
            let limit = position((to.element + Self::WEIGHT).min(segments.len));
            let (ends, mut first) = ((to.segment - from.segment) as u32, 0);
            let mut next = segments.bounds(to.segment.min(from.segment + lane as usize));
            while first <= ends {
                no_unroll();
                let (own, bounds) = (first + lane, next);
                let segment = from.segment + own as usize;
                next = segments.bounds(to.segment.min(segment + 32));
                let is_good = own >= ends || segments.check(segment, bounds);
                // The segment that does not end here stops at the cut. If offsets fall, the segments count as empty, which
                // keeps the work linear.
                let end = position(bounds[1] as usize).min(if own < ends { limit } else { cut });
                let end = if warp::all(FULL_MASK, is_good) & (own <= ends) { end } else { 0 };
                let total = stretch.reduce_each(position(bounds[0] as usize).max(done).min(end), end);
                done = done.max(warp::shuffle(FULL_MASK, end, 31));
                if own == 0 {
                    seam.write(0, Seam::starting(total, segment, ends > 0));
                } else if own < ends {
                    self.write(segment, total);
                }
                warp::sync_warp(FULL_MASK);
                if own == ends {
                    seam.write(0, Seam { tail: total, ..seam.read(0) });
                }
                first += 32;
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Kernel for ReduceSegments<R, I, O> {
    const NAME: &'static str = "reduce_segments";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = segment_blocks(size_of::<R::Acc>(), I::SIZES.len());
    const ELEMENTS: u64 = Reduction::<R, I, O>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let (op, t, blocks) = (&self.reduction.op, thread::thread_idx_x() as usize, thread::grid_dim_x());
        let (of_warps, of_blocks) =
            (shared::dynamic(0, WARPS), self.reduction.partials.cast::<Seam<R::Acc>>());
        let none = inlined!(|| Seam::starting(op.identity(), 0, false));
        // SAFETY: each two neighbouring seams are joined once, so each result has one writer.
        let join = inlined!(|a: Seam<R::Acc>, b| a.join(
            b,
            op,
            inlined!(|segment, total| unsafe { self.write(segment, total) })
        ));
        // SAFETY: the whole block reaches each barrier, and those separate the uses of shared memory. Only the last block
        // reads the others' seams.
        unsafe {
            self.reduce_stretch(shared::tail(of_warps, t as u32 / 32));
            // The first round joins this block's warps. The last block then joins all the blocks in two more: within each
            // of its warps, and across them. One loop serves all three, to keep the code short.
            let mut seam = none();
            for round in steps(0..3, 1) {
                if round == 1 {
                    if t == 0 {
                        of_blocks.at(thread::block_idx_x() as usize).write(seam);
                    }
                    if !is_last_block(self.ended, blocks) {
                        return;
                    }
                    seam = none();
                    for block in steps(share_of(blocks as usize), 1) {
                        seam = join(seam, of_blocks.at(block).read());
                    }
                } else {
                    if round == 2 && t % 32 == 0 {
                        of_warps.write(t / 32, seam);
                    }
                    thread::sync_threads();
                    seam = if t < WARPS { of_warps.read(t) } else { none() };
                }
                let width = optimisation_barrier(if round == 1 { 32 } else { WARPS as u32 });
                seam = warp::reduce_runs(seam, width, 32, join);
                if blocks == 1 {
                    break;
                }
            }
            if t == 0 {
                self.write(seam.segment, seam.head);
            }
        }
    }
}
