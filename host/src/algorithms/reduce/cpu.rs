//! Reductions on the CPU. Halving a row down to fixed tasks keeps the grouping free of timing and core count.

use crate::algorithms::common::cpu::{TASK, both, for_ranges};
use crate::algorithms::common::dims::{self, Dim, InOut, Runs, stepped};
use crate::error::Result;
use arrayvec::ArrayVec;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use warpcraft_kernels::collective::cascade::{Batch, CPU_CHAIN, Cascade, Subtrees};
use warpcraft_kernels::collective::load_balance::Segments;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS, Offsets, at, split};
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::reduce::Reduction;

/// The independent accumulators of one row, which the compiler puts in vector registers.
const LANES: usize = 16;
/// The elements that a pairwise op takes at once: from a contiguous run, and from any other.
const LONG_BATCH: usize = 128;
const SHORT_BATCH: usize = 8;

/// The rows that go together when they are short or lie side by side.
const GROUP: usize = 64;

struct Rows<'a, R, I, O> {
    reduction: &'a Reduction<R, I, O>,
    along: Runs<MAX_COLUMNS>,
    /// Whether a row's runs are contiguous in every input, and their order does not matter.
    vectorises: bool,
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Rows<'_, R, I, O> {
    /// Reduces whole sets of lanes of a contiguous run, which starts at `first` and at this `position`.
    ///
    /// # Safety
    /// The run is within the inputs.
    unsafe fn fold_lanes(&self, first: Offsets, position: usize, sets: usize) -> R::Acc {
        let Reduction { op, input, .. } = *self.reduction;
        let mut lanes = [op.identity(); LANES];
        for set in 0..sets {
            for (lane, acc) in lanes.iter_mut().enumerate() {
                let k = set * LANES + lane;
                // SAFETY: the caller passes a run that is in bounds.
                let item = unsafe { I::read_host(&input, stepped(first, [1; MAX_COLUMNS], k)) };
                *acc = op.combine(*acc, op.__map_at((position + k) as u64, item));
            }
        }
        lanes.into_iter().fold(op.identity(), |a, b| op.combine(a, b))
    }

    /// [`fold`](Self::fold) within one task, for an op whose error would grow along a chain.
    ///
    /// # Safety
    /// The rows, at most `GROUP`, and the positions are within the inputs.
    unsafe fn fold_pairwise(&self, rows: &[Offsets], positions: Range<usize>, totals: &mut [R::Acc]) {
        let Reduction { op, input, .. } = *self.reduction;
        let combine = |a, b| op.combine(a, b);
        let mut subtrees = [const { Subtrees::EMPTY }; GROUP];
        let cascades = subtrees[..rows.len()]
            .iter_mut()
            .map(|room| Cascade::<_, CPU_CHAIN>::new(room, op.identity(), true));
        let mut cascades = ArrayVec::<_, GROUP>::from_iter(cascades);
        self.along.for_each(positions, |run, first| {
            let long =
                if rows.len() == 1 && self.vectorises { run.len() - run.len() % LONG_BATCH } else { 0 };
            for start in (0..long).step_by(LONG_BATCH) {
                let at = stepped(stepped(first, rows[0], 1), [1; MAX_COLUMNS], start);
                // SAFETY: the batch lies within the run, which is contiguous.
                let element = |k: usize| unsafe { I::read_host(&input, stepped(at, [1; MAX_COLUMNS], k)) };
                cascades[0].add(op.__map_batch::<Batch<LONG_BATCH>>(LONG_BATCH, element), combine);
            }
            let strides = self.along.inner.strides;
            for start in (long..run.len()).step_by(SHORT_BATCH) {
                let len = SHORT_BATCH.min(run.len() - start);
                for (cascade, &row) in cascades.iter_mut().zip(rows) {
                    let at = stepped(stepped(first, row, 1), strides, start);
                    // SAFETY: a batch asks only for elements below `len`, which lie within the run.
                    let element = |k: usize| unsafe { I::read_host(&input, stepped(at, strides, k)) };
                    cascade.add(op.__map_batch::<Batch<SHORT_BATCH>>(len, element), combine);
                }
            }
        });
        for (total, cascade) in totals.iter_mut().zip(&cascades) {
            *total = combine(*total, cascade.total(combine));
        }
    }

    /// Adds some positions of each row to its total.
    ///
    /// # Safety
    /// The rows, at most `GROUP`, and the positions are within the inputs.
    unsafe fn fold(&self, rows: &[Offsets], positions: Range<usize>, totals: &mut [R::Acc]) {
        let Reduction { op, input, .. } = self.reduction;
        // SAFETY: the caller passes rows and positions that are in bounds.
        unsafe {
            if positions.len() * rows.len() > 4 * TASK {
                let (middle, mut later) =
                    (positions.start + positions.len() / 2, vec![op.identity(); rows.len()]);
                both(&mut || self.fold(rows, positions.start..middle, totals), &mut || {
                    self.fold(rows, middle..positions.end, &mut later)
                });
                return totals
                    .iter_mut()
                    .zip(later)
                    .for_each(|(total, later)| *total = op.combine(*total, later));
            }
            if const { R::__IS_PAIRWISE } {
                return self.fold_pairwise(rows, positions, totals);
            }
            self.along.for_each(positions, |run, first| {
                let sets = if rows.len() == 1 && self.vectorises { run.len() / LANES } else { 0 };
                if sets > 0 {
                    totals[0] =
                        op.combine(totals[0], self.fold_lanes(stepped(first, rows[0], 1), run.start, sets));
                }
                for k in sets * LANES..run.len() {
                    let at = stepped(first, self.along.inner.strides, k);
                    for (total, &row) in totals.iter_mut().zip(rows) {
                        *total = op.combine(
                            *total,
                            op.__map_at((run.start + k) as u64, I::read_host(input, stepped(at, row, 1))),
                        );
                    }
                }
            });
        }
    }
}

/// [`Reduction::write`], without the simulator's checks where that matters for speed.
///
/// # Safety
/// The offsets are within the outputs, and no other task writes there.
#[inline(always)]
unsafe fn write<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    reduction: &Reduction<R, I, O>,
    at: Offsets,
    total: R::Acc,
) {
    // SAFETY: the element is in bounds and this task's.
    unsafe {
        if reduction.is_partial {
            reduction.write(at, total)
        } else {
            O::write_host(&reduction.output, at, reduction.op.finish(total))
        }
    }
}

/// Calls `reduce` with the input and output offsets of each group of rows, on every core.
fn for_groups(
    kept: &[InOut],
    along: &[Dim<MAX_COLUMNS>],
    reduce: &dyn Fn(&[Offsets], &[Offsets]),
) -> Result<()> {
    let (inner, rows) = (along.first().unwrap_or(&Dim::UNIT), Runs::new(kept));
    let side_by_side = rows.inner.distance(0..MAX_COLUMNS) < inner.distance(0..MAX_COLUMNS);
    let group = if side_by_side || inner.len < 2 * LANES { GROUP } else { 1 };
    for_ranges(dims::volume(kept), (TASK / dims::volume(along).max(1) + 1).next_multiple_of(group), &|task| {
        let (mut inputs, mut outputs) = ([[0; MAX_COLUMNS]; GROUP], [[0; MAX_COLUMNS]; GROUP]);
        for first in task.clone().step_by(group) {
            let count = group.min(task.end - first);
            (0..count).for_each(|r| (inputs[r], outputs[r]) = split(rows.offsets(first + r)));
            reduce(&inputs[..count], &outputs[..count]);
        }
    })
}

/// # Safety
/// The two lists of axes describe the columns.
pub(super) unsafe fn reduce<R, I, O>(
    reduction: &Reduction<R, I, O>,
    kept: &[InOut],
    along: &[Dim<MAX_COLUMNS>],
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (Reduction { op, .. }, runs) = (reduction, Runs::new(along));
    let vectorises = R::COMMUTATIVE && runs.inner.strides[..I::SIZES.len()].iter().all(|&stride| stride == 1);
    let (rows, len) = (Rows { reduction, along: runs, vectorises }, dims::volume(along));
    for_groups(kept, along, &|inputs, outputs| {
        let mut totals = vec![op.identity(); inputs.len()];
        // SAFETY: the rows are in bounds, and their outputs belong to this task.
        unsafe {
            rows.fold(inputs, 0..len, &mut totals);
            outputs.iter().zip(totals).for_each(|(&at, total)| write(reduction, at, total));
        }
    })
}

/// Reduces each segment. If any offset is bad, all count as empty.
///
/// # Safety
/// The inputs are contiguous and hold the segments' elements, and the output has an element for each segment.
pub(super) unsafe fn segments<R, I, O>(reduction: &Reduction<R, I, O>, segments: &Segments) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (Reduction { op, input, .. }, are_good) = (reduction, AtomicBool::new(true));
    let along = Runs::new(&[Dim { len: segments.len, strides: [1; MAX_COLUMNS] }]);
    let rows = Rows { reduction, along, vectorises: R::COMMUTATIVE };
    // SAFETY: each segment exists and belongs to one task. Its elements are read only once all offsets have been checked.
    unsafe {
        for_ranges(segments.count, TASK, &|mut task| {
            are_good
                .fetch_and(task.all(|segment| segments.check(segment, segments.bounds(segment))), Relaxed);
        })?;
        let are_good = are_good.into_inner();
        for_ranges(segments.count, (TASK / (segments.len / segments.count + 1)).max(1), &|task| {
            for segment in task {
                let [start, end] =
                    if are_good { segments.bounds(segment).map(|at| at as usize) } else { [0; 2] };
                let mut total = [op.identity()];
                if end - start < 2 * LANES {
                    let term = |index: usize| op.__map_at(index as u64, I::read_host(input, at(index)));
                    total[0] = (start..end).fold(total[0], |total, index| op.combine(total, term(index)));
                } else {
                    rows.fold(&[at(0)], start..end, &mut total);
                }
                write(reduction, at(segment), total[0]);
            }
        })
    }
}
