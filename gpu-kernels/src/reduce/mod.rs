//! Reductions: of everything at once ([`ReduceFlat`]), along axes ([`ReduceAxes`]) and in segments ([`ReduceSegments`]).
//!
//! All are two-level tree reductions: serial within a thread, by shuffles within a warp, and through partial
//! results in global memory between blocks. No atomic combines values, so timing never changes a float's
//! bits.

mod axes;
mod flat;
mod segments;

pub use axes::{ReduceAxes, ReduceFinish};
pub use flat::ReduceFlat;
pub use segments::{ReduceSegments, Seam};

use crate::io::columns::{Columns, Offsets, Pointers};
use crate::ops::traits::Reduce;
use crate::tuning::THREADS;
use core::marker::PhantomData;
use core::ops::Range;
use warpcraft_std::args::Value;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{layout_of, mix};
use warpcraft_std::{thread, unroll};

/// What every reduction kernel takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reduction<R, I, O> {
    /// The op.
    pub op: R,
    /// The inputs.
    pub input: Pointers,
    /// The outputs.
    pub output: Pointers,
    /// Scratch for the partial results: accumulators that one block writes and another combines.
    pub partials: Global<u8>,
    /// Whether the first output receives accumulators, which a later reduction goes on with, and not results. [`ReduceAxes`] ignores it.
    pub is_partial: bool,
    /// The columns' types.
    pub types: PhantomData<(I, O)>,
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Reduction<R, I, O> {
    const ELEMENTS: u64 = mix(mix(I::LAYOUT, O::LAYOUT), mix(layout_of::<R::Acc>(), <R as Value>::ELEMENTS));

    #[inline(always)]
    fn partial(&self, index: usize) -> Global<R::Acc> {
        self.partials.cast().at(index)
    }

    /// Writes the result of a total, or the total itself if the reduction is partial. For a sum those are the same.
    ///
    /// # Safety
    /// The offsets are within the outputs, and no other thread writes there.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn write(&self, offsets: Offsets, total: R::Acc) {
        // SAFETY: the element is in bounds and this thread's, and has the type that `is_partial` says.
        unsafe {
            match const { !R::__IS_SUM } && self.is_partial {
                true => self.output[0].cast().offset(offsets[0]).write(total),
                false => O::write(&self.output, offsets, self.op.finish(total)),
            }
        }
    }

    /// Combines, in order, partial `first + p * stride` for each `p` in `range`.
    ///
    /// # Safety
    /// Those partials were written by an earlier launch, or by blocks that this one has synchronised with.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn fold_partials(&self, first: usize, stride: usize, range: Range<usize>) -> R::Acc {
        const IN_FLIGHT: usize = 4;
        let mut acc = self.op.identity();
        let mut next = range.start;
        while next < range.end {
            let mut partials = [self.op.identity(); IN_FLIGHT];
            unroll!(i in IN_FLIGHT => if next + i < range.end {
                // SAFETY: the index is in `range`, whose partials are written and visible.
                partials[i] = unsafe { self.partial(first + (next + i) * stride).read() };
            });
            unroll!(i in IN_FLIGHT => acc = self.op.combine(acc, partials[i]));
            next += IN_FLIGHT;
        }
        acc
    }
}

/// This thread's share when a block divides `count` things among its threads in order.
#[inline(always)]
fn share_of(count: usize) -> Range<usize> {
    let each = count.div_ceil(THREADS);
    let start = thread::thread_idx_x() as usize * each;
    start..count.min(start + each)
}
