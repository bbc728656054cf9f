//! Reductions on the CPU. Halving a row down to fixed tasks keeps the grouping free of timing and core count.

use crate::algorithms::cpu::{TASK, guarded};
use crate::algorithms::dims::{self, Dim, InOut, Runs, stepped};
use crate::device::AssumeSync;
use crate::error::Result;
use rayon::prelude::*;
use std::ops::Range;
use warpcraft_kernels::columns::{Columns, MAX_COLUMNS, Offsets, split};
use warpcraft_kernels::ops::Reduce;
use warpcraft_kernels::reduce::Reduction;

/// The independent accumulators of one row, which the compiler puts in vector registers.
const LANES: usize = 16;
/// The rows that go together when they are short or lie side by side.
const GROUP: usize = 64;

struct Rows<'a, R, I, O> {
    reduction: &'a Reduction<R, I, O>,
    along: Runs<MAX_COLUMNS>,
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Rows<'_, R, I, O> {
    /// Adds a run of one row, whose element `k` is at `at(k)`.
    #[inline(always)]
    unsafe fn fold_run(&self, mut acc: R::Acc, run: Range<usize>, at: impl Fn(usize) -> Offsets) -> R::Acc {
        let Reduction { op, input, .. } = *self.reduction;
        // SAFETY: the caller passes offsets that are in bounds.
        let element = |k: usize| op.__map_at((run.start + k) as u64, unsafe { I::read_host(&input, at(k)) });
        let batched = if R::COMMUTATIVE { run.len() / LANES * LANES } else { 0 };
        if batched > 0 {
            let mut lanes = [op.identity(); LANES];
            for first in (0..batched).step_by(LANES) {
                (0..LANES).for_each(|k| lanes[k] = op.combine(lanes[k], element(first + k)));
            }
            acc = lanes.into_iter().fold(acc, |a, b| op.combine(a, b));
        }
        (batched..run.len()).fold(acc, |acc, k| op.combine(acc, element(k)))
    }

    /// Reduces some positions of each of up to `N` rows.
    unsafe fn fold<const N: usize>(
        &self,
        rows: &[Offsets],
        positions: Range<usize>,
    ) -> Result<AssumeSync<[R::Acc; N]>> {
        let Reduction { op, input, .. } = self.reduction;
        if positions.len() * N > 4 * TASK {
            let (this, middle) = (AssumeSync(self), positions.start + positions.len() / 2);
            // SAFETY: the caller's contract.
            let half = |positions: Range<usize>| unsafe { this.get().fold::<N>(rows, positions) };
            let (front, back) = rayon::join(|| half(positions.start..middle), || half(middle..positions.end));
            let (AssumeSync(front), AssumeSync(back)) = (front?, back?);
            return guarded(|| AssumeSync(std::array::from_fn(|r| op.combine(front[r], back[r]))));
        }
        let strides = self.along.inner.strides;
        let contiguous = strides[..I::SIZES.len()].iter().all(|&stride| stride == 1);
        guarded(|| {
            let mut totals = [op.identity(); N];
            // SAFETY: the rows and positions are in bounds.
            self.along.for_each(positions, |run, first| unsafe {
                if N > 1 {
                    for (k, position) in run.enumerate() {
                        for (total, &row) in totals.iter_mut().zip(rows) {
                            let item = I::read_host(input, stepped(stepped(first, row, 1), strides, k));
                            *total = op.combine(*total, op.__map_at(position as u64, item));
                        }
                    }
                } else if contiguous {
                    totals[0] = self.fold_run(totals[0], run, |k| {
                        stepped(stepped(first, rows[0], 1), [1; MAX_COLUMNS], k)
                    });
                } else {
                    totals[0] =
                        self.fold_run(totals[0], run, |k| stepped(stepped(first, rows[0], 1), strides, k));
                }
            });
            AssumeSync(totals)
        })
    }

    /// Reduces and writes every row, `N` at a time.
    unsafe fn run<const N: usize>(&self, kept: &[InOut], len: usize) -> Result<()> {
        let (this, count, kept) = (AssumeSync(self), dims::volume(kept), Runs::new(kept));
        (0..count.div_ceil(N)).into_par_iter().with_min_len(TASK / (N * len).max(1)).try_for_each(|group| {
            let (Reduction { op, output, .. }, rows) = (this.get().reduction, N.min(count - group * N));
            let offsets: [_; N] = std::array::from_fn(|r| split(kept.offsets(group * N + r.min(rows - 1))));
            // SAFETY: the rows are in bounds, and their outputs belong to this task.
            unsafe {
                let AssumeSync(totals) =
                    this.get().fold::<N>(&offsets.map(|(from, _)| from)[..rows], 0..len)?;
                guarded(|| (0..rows).for_each(|r| O::write_host(output, offsets[r].1, op.finish(totals[r]))))
            }
        })
    }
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
    let (rows, len) = (Rows { reduction, along: Runs::new(along) }, dims::volume(along));
    let inner = rows.along.inner;
    let grouped = kept.first().is_some_and(|dim| {
        inner.len < 2 * LANES || dim.distance(0..MAX_COLUMNS) < inner.distance(0..MAX_COLUMNS)
    });
    // SAFETY: the caller's contract.
    unsafe {
        if grouped && size_of::<R::Acc>() <= 256 {
            rows.run::<GROUP>(kept, len)
        } else {
            rows.run::<1>(kept, len)
        }
    }
}
