//! Reduces strided columns along some axes, reading them in place.
//!
//! It is the two-level tree reduction of [`super`], with a row for each output. Where one block does not see
//! a whole row, a second launch combines the blocks' partial results.

use super::{Reduction, share_of};
use crate::collective::cascade::{Batch, Cascade, KERNEL_CHAIN, Subtrees};
use crate::collective::{block, warp};
use crate::io::columns::{Columns, MAX_COLUMNS, split};
use crate::io::walk::Walk;
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{THREADS, WARPS, axes_blocks, reduce_blocks};
use core::mem::MaybeUninit;
use warpcraft_std::divisor::{Divisor, SmallDivisor};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{no_unroll, optimisation_barrier, shared, steps, thread, unroll};

/// Sees the input as a table with a row for each output, and spreads a warp over both directions.
///
/// `1 << lane_bits` lanes share a row and the rest of the warp takes the next rows, so the host can make a
/// warp's loads adjacent whichever way memory runs. `1 << warp_bits` warps of a block, and then whole blocks,
/// take successive chunks of a row. A thread works on `ROWS` rows and `STEPS` elements of each at once.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReduceAxes<R, I, O, const ROWS: usize, const STEPS: usize> {
    /// The op and its columns.
    pub reduction: Reduction<R, I, O>,
    /// From a row to its offsets in the inputs, in bytes, then in the outputs, in elements.
    pub kept: Walk<Divisor, { 2 * MAX_COLUMNS }>,
    /// From a position in a row to its offsets in the inputs, in bytes.
    pub reduced: Walk<SmallDivisor, MAX_COLUMNS>,
    /// The number of rows: at least one.
    pub rows: usize,
    /// The blocks that it takes to cover the rows once.
    pub row_blocks: Divisor,
    /// The index that the op sees for position 0.
    pub first_index: u64,
    /// The index of the first set of partials that this launch writes. A set has one partial for each row.
    pub first_partial: usize,
    /// The length of a row: below 2³⁰.
    pub len: u32,
    /// The positions that one warp takes.
    pub chunk: u32,
    /// The logarithm of the lanes that share a row.
    pub lane_bits: u32,
    /// The logarithm of the warps of a block that share a row. If it is above zero, `ROWS` must be 1 and the
    /// launch needs shared memory for one accumulator a thread.
    pub warp_bits: u32,
    /// Whether a block sees whole rows, and so writes results and no partials.
    pub finishes: bool,
}

impl<R, I, O, const ROWS: usize, const STEPS: usize> ReduceAxes<R, I, O, ROWS, STEPS>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    /// Whether to sum pairwise. Only a thread with one row has long ones, which would make long chains.
    const CASCADES: bool = R::__IS_PAIRWISE && ROWS == 1;

    /// The element at the offsets of a row and of a position in it.
    ///
    /// # Safety
    /// The row and the position exist.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn read(&self, row: &[isize; 2 * MAX_COLUMNS], position: &[isize; MAX_COLUMNS]) -> I::Item {
        let mut at = self.reduction.input;
        unroll!(c in MAX_COLUMNS => at[c] = at[c].offset(row[c]).offset(position[c]));
        // SAFETY: the offsets are those of an element.
        unsafe { I::read(&at, [0; MAX_COLUMNS]) }
    }

    /// Reduces positions `start..end` of each row into the first of the row's lanes.
    ///
    /// # Safety
    /// All 32 lanes call it with the same `start` and `end`. `end` is at most `len`, and `rows` holds the
    /// offsets of rows that exist.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn reduce_chunk(
        &self,
        rows: &[[isize; 2 * MAX_COLUMNS]; ROWS],
        mut start: u32,
        end: u32,
    ) -> [R::Acc; ROWS] {
        let op = &self.reduction.op;
        let combine = inlined!(|a, b| op.combine(a, b));
        // SAFETY: every span lies within `start..end`, and is the same in every lane.
        unsafe {
            let mut totals = if Self::CASCADES {
                let mut subtrees = Subtrees::EMPTY;
                let mut total = Cascade::<_, KERNEL_CHAIN>::new(&mut subtrees, op.identity(), true);
                while start < end {
                    no_unroll();
                    let span_end = end.min(start + ((KERNEL_CHAIN * STEPS as u32) << self.lane_bits));
                    total.add(self.reduce_span(rows, start, span_end)[0], combine);
                    start = span_end;
                }
                [total.total(combine); ROWS]
            } else {
                self.reduce_span(rows, start, end)
            };
            if R::COMMUTATIVE {
                unroll!(r in ROWS => totals[r] = warp::reduce_runs(totals[r], 1 << self.lane_bits, 32, combine));
            }
            totals
        }
    }

    /// Folds positions `span_start..end` of each row in one chain for each lane. If the op is not commutative, the first
    /// of a row's lanes gets the row's whole total.
    ///
    /// # Safety
    /// As for [`reduce_chunk`](Self::reduce_chunk).
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn reduce_span(
        &self,
        rows: &[[isize; 2 * MAX_COLUMNS]; ROWS],
        span_start: u32,
        end: u32,
    ) -> [R::Acc; ROWS] {
        let op = &self.reduction.op;
        let lanes = 1 << self.lane_bits;
        let lane = thread::thread_idx_x() & (lanes - 1);
        let combine = inlined!(|a, b| op.combine(a, b));
        let mut totals = [op.identity(); ROWS];
        let mut are_ordinary = true;
        let mut start = span_start;
        while start < end {
            let mut positions = [0; STEPS];
            let (first, step) =
                if R::COMMUTATIVE { (start + lane, lanes) } else { (start + lane * STEPS as u32, 1) };
            let first = optimisation_barrier(first);
            let step = optimisation_barrier(step);
            unroll!(s in STEPS => positions[s] = first + s as u32 * step);
            // In a long row, a lane past the end reads the last element again. Given a predicate for each of many loads,
            // ptxas runs out of predicates, and then waits for one load before it issues the next.
            let mut loaded = positions;
            unroll!(s in STEPS => if ROWS == 1 {
                loaded[s] = positions[s].min(end - 1);
            });
            let offsets = self.reduced.offsets_of(loaded);
            let mut items = [[MaybeUninit::<I::Item>::uninit(); ROWS]; STEPS];
            unroll!(s in STEPS => if ROWS == 1 || positions[s] < end {
                // SAFETY: the row and the position are in bounds.
                unroll!(r in ROWS => _ = items[s][r].write(unsafe { self.read(&rows[r], &offsets[s]) }));
            });
            unroll!(r in ROWS => if Self::CASCADES {
                // SAFETY: in a long row every item was read.
                let item = inlined!(|s: usize| unsafe { items[s][r].assume_init_read() });
                if positions[STEPS - 1] < end {
                    totals[r] = combine(totals[r], op.__map_batch::<Batch<STEPS>>(STEPS, item));
                } else if first < end {
                    let len = ((end - 1 - first) >> self.lane_bits) + 1;
                    totals[r] = combine(totals[r], op.__map_batch::<Batch<STEPS>>(len as usize, item));
                }
            } else {
                let mut acc = if R::COMMUTATIVE { totals[r] } else { op.identity() };
                unroll!(s in STEPS => if positions[s] < end {
                    // SAFETY: every position below `end` was read.
                    let item = unsafe { items[s][r].assume_init() };
                    are_ordinary &= op.__push(&mut acc, self.first_index + u64::from(positions[s]), item);
                });
                if R::COMMUTATIVE {
                    totals[r] = acc;
                } else {
                    // SAFETY: the loop's bounds are the same in every lane, so all 32 reach each shuffle.
                    acc = unsafe { warp::reduce_runs(acc, lanes, 32, combine) };
                    if lane == 0 {
                        totals[r] = op.combine(totals[r], acc);
                    }
                }
            });
            start += lanes * STEPS as u32;
        }
        if !are_ordinary {
            // Only a commutative op that is not indexed declines an element.
            totals = [op.identity(); ROWS];
            for position in steps((span_start + lane) as usize..end as usize, lanes as usize) {
                let offsets = self.reduced.offsets(position as u32);
                // SAFETY: the row and the position are in bounds.
                unroll!(r in ROWS => totals[r] = combine(totals[r], op.map(unsafe { self.read(&rows[r], &offsets) })));
            }
        }
        totals
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R, I, O, const ROWS: usize, const STEPS: usize> Kernel for ReduceAxes<R, I, O, ROWS, STEPS>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    const NAME: &'static str = if ROWS == 1 { "reduce_long" } else { "reduce_short" };
    const BLOCKS: u32 = axes_blocks(size_of::<R::Acc>(), I::SIZES, R::__IS_PAIRWISE, ROWS);
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = Reduction::<R, I, O>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let reduction @ Reduction { op, output, .. } = &self.reduction;
        let t = thread::thread_idx_x();
        let warp = t / 32;
        let lane = t % 32;
        let row_warps = 1 << self.warp_bits;
        let (part, row_block) = self.row_blocks.div_rem(thread::block_idx_x() as usize);
        let warp_rows = 32 >> self.lane_bits;
        let warp_group = row_block * (WARPS >> self.warp_bits) + (warp >> self.warp_bits) as usize;
        let row = |r: usize| (warp_group * ROWS + r) * warp_rows + (lane >> self.lane_bits) as usize;

        // A lane past the last row reads the last row again, so that no load needs a bounds check on the row.
        let mut rows = [0; ROWS];
        unroll!(r in ROWS => rows[r] = row(r).min(self.rows - 1));
        let offsets = self.kept.offsets_of(rows);
        let start = (part as u32 * row_warps + (warp & (row_warps - 1))) * self.chunk;

        // SAFETY: every thread reaches the barrier, which stands between the writes and the reads of shared
        // memory. One thread writes each result or partial.
        unsafe {
            let mut totals = self.reduce_chunk(&offsets, start, self.len.min(start + self.chunk));
            let is_leader = lane & ((1 << self.lane_bits) - 1) == 0 && warp & (row_warps - 1) == 0;
            if ROWS == 1 && row_warps > 1 {
                let chunks = shared::dynamic::<R::Acc>(0, THREADS);
                chunks.write(t as usize, totals[0]);
                thread::sync_threads();
                if is_leader {
                    totals[0] = (1..row_warps)
                        .fold(totals[0], |acc, w| op.combine(acc, chunks.read((t + 32 * w) as usize)));
                }
            }
            unroll!(r in ROWS => if is_leader && row(r) < self.rows {
                if self.finishes {
                    O::write(output, split(offsets[r]).1, op.finish(totals[r]));
                } else {
                    reduction.partial((self.first_partial + part) * self.rows + row(r)).write(totals[r]);
                }
            });
        }
    }
}

/// The second launch of a reduction along axes: combines the partials of [`ReduceAxes`] in order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReduceFinish<R, I, O> {
    /// The op, its partials and its outputs.
    pub reduction: Reduction<R, I, O>,
    /// From a row to its offsets, as in [`ReduceAxes::kept`]. Only those in the outputs are used.
    pub kept: Walk<Divisor, { 2 * MAX_COLUMNS }>,
    /// The number of rows.
    pub rows: usize,
    /// The partials of each row, which lie `rows` apart.
    pub parts: usize,
    /// Unless it is null, the partials of a row are instead those from its offset to the next, and one thread takes them.
    pub offsets: Global<u64>,
    /// Whether each row is reduced by a whole block, and not by one thread.
    pub block_per_row: bool,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Kernel for ReduceFinish<R, I, O> {
    const NAME: &'static str = "reduce_finish";
    const BLOCKS: u32 = reduce_blocks(true);
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = Reduction::<R, I, O>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let reduction @ Reduction { op, .. } = &self.reduction;
        let (row, mut parts) = match self.block_per_row {
            true => (thread::block_idx_x() as usize, share_of(self.parts)),
            false => (thread::index_1d(), 0..self.parts),
        };
        if row >= self.rows {
            return;
        }
        // SAFETY: earlier launches wrote the partials, a block that shares a row stays together, and one
        // thread writes each result.
        unsafe {
            let (mut first, mut stride) = (row, self.rows);
            if self.offsets.address() != 0 {
                (first, stride, parts) =
                    (0, 1, self.offsets.at(row).read() as usize..self.offsets.at(row + 1).read() as usize);
            }
            let mut total = reduction.fold_partials(first, stride, parts);
            if self.block_per_row {
                total = block::reduce(total, |a, b| op.combine(a, b));
            }
            if !self.block_per_row || thread::thread_idx_x() == 0 {
                reduction.write(split(self.kept.offsets(row)).1, total);
            }
        }
    }
}
