//! Axes as kernels want them: the fastest first, with no more of them than there need be.

use arrayvec::ArrayVec;
use std::ops::Range;
use warpcraft_kernels::io::columns::MAX_COLUMNS;
use warpcraft_kernels::io::walk::{Divide, Walk};
use warpcraft_kernels::permute::MAX_AXES;
use warpcraft_std::divisor::Divisor;

/// One axis, with its stride in each of `C` arrays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dim<const C: usize> {
    pub(crate) len: usize,
    pub(crate) strides: [isize; C],
}

pub(crate) type Dims<const C: usize> = ArrayVec<Dim<C>, MAX_AXES>;

/// An axis of the inputs and the outputs.
pub(crate) type InOut = Dim<{ 2 * MAX_COLUMNS }>;

impl InOut {
    pub(crate) fn in_out(len: usize, input: [isize; MAX_COLUMNS], output: [isize; MAX_COLUMNS]) -> Self {
        Self { len, strides: std::array::from_fn(|c| [input, output][c / MAX_COLUMNS][c % MAX_COLUMNS]) }
    }
}

impl<const C: usize> Dim<C> {
    /// An axis that is never stepped along.
    pub(crate) const UNIT: Self = Self { len: 1, strides: [0; C] };

    /// How far a step goes in the nearest of some columns. A broadcast axis counts as the farthest.
    pub(crate) fn distance(&self, columns: Range<usize>) -> usize {
        self.strides[columns]
            .iter()
            .map(|stride| stride.unsigned_abs())
            .filter(|&step| step > 0)
            .min()
            .unwrap_or(usize::MAX)
    }

    /// Whether `next` carries on where this axis ends, in column `c`.
    pub(crate) fn runs_into(&self, next: &Self, c: usize) -> bool {
        self.strides[c].checked_mul(self.len as isize) == Some(next.strides[c])
    }

    /// The same axis in steps of `step` elements.
    pub(crate) fn in_steps_of(&self, step: usize) -> Self {
        Self {
            len: self.len.div_ceil(step),
            strides: self.strides.map(|stride| stride.wrapping_mul(step as isize)),
        }
    }
}

/// Drops axes of length 1, and joins neighbours that step as one axis in every array.
pub(crate) fn merged<const C: usize>(dims: impl IntoIterator<Item = Dim<C>>) -> Dims<C> {
    let mut merged = Dims::<C>::new();
    for dim in dims.into_iter().filter(|dim| dim.len != 1) {
        match merged.last_mut() {
            Some(last) if (0..C).all(|c| last.runs_into(&dim, c)) => last.len *= dim.len,
            _ => merged.push(dim),
        }
    }
    merged
}

/// [`merged`], after putting the axes in the order in which some columns lie in memory.
pub(crate) fn in_memory_order<const C: usize>(
    dims: impl IntoIterator<Item = Dim<C>>,
    columns: Range<usize>,
) -> Dims<C> {
    let mut dims = Dims::from_iter(dims);
    dims.sort_by_key(|dim| dim.distance(columns.clone()));
    merged(dims)
}

pub(crate) fn volume<const C: usize>(dims: &[Dim<C>]) -> usize {
    dims.iter().map(|dim| dim.len).product()
}

pub(crate) fn walk<D: Divide, const C: usize, const RANK: usize>(
    dims: impl IntoIterator<Item = Dim<C>>,
) -> Walk<D, C, RANK> {
    Walk::new(dims.into_iter().map(|dim| (dim.len, dim.strides)))
}

/// Visits flat indices on the CPU, a run of the fastest axis at a time.
pub(crate) struct Runs<const C: usize> {
    walk: Walk<Divisor, C, MAX_AXES>,
    pub(crate) inner: Dim<C>,
}

impl<const C: usize> Runs<C> {
    pub(crate) fn new(dims: &[Dim<C>]) -> Self {
        Self { walk: walk(dims.iter().copied()), inner: dims.first().copied().unwrap_or(Dim::UNIT) }
    }

    pub(crate) fn offsets(&self, index: usize) -> [isize; C] {
        self.walk.offsets(index)
    }

    /// Calls `visit` with the indices of each run, and the offsets of its first.
    #[inline(always)]
    pub(crate) fn for_each(
        &self,
        mut indices: Range<usize>,
        mut visit: impl FnMut(Range<usize>, [isize; C]),
    ) {
        while !indices.is_empty() {
            let end = indices.end.min((indices.start + 1).next_multiple_of(self.inner.len));
            visit(indices.start..end, self.offsets(indices.start));
            indices.start = end;
        }
    }
}

/// `offsets` after `steps` strides. Inner loops call it, and `array::from_fn` is inlined only by link-time optimisation.
#[inline(always)]
pub(crate) fn stepped<const C: usize>(
    mut offsets: [isize; C],
    strides: [isize; C],
    steps: usize,
) -> [isize; C] {
    warpcraft_std::unroll!(c in C => offsets[c] += steps as isize * strides[c]);
    offsets
}
