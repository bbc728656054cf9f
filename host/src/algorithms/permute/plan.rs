//! Chooses the unit and the kernel for a copy. Column 0 is the source, and column 1 the destination.

use crate::algorithms::common::dims::{self, Dim, Dims};
use crate::array::column::Elements;
use crate::error::Result;
use crate::runtime::backend::Limits;
use warpcraft_kernels::tuning::PERMUTE_BLOCKS;

pub(super) const SOURCE: usize = 0;
pub(super) const TARGET: usize = 1;

/// A copy in the widest units that it allows, up to 16 bytes, with its axes in the destination's order.
pub(super) struct Units {
    pub(super) size: usize,
    pub(super) dims: Dims<2>,
}

impl Units {
    pub(super) fn new(to: &Elements<'_>, from: &Elements<'_>) -> Self {
        // Each element is a run of bytes, which merges with the fastest axis where both sides are contiguous.
        let strides = |axis: usize| [from, to].map(|column| column.layout.strides()[axis] * to.size as isize);
        let axes = to
            .layout
            .shape()
            .iter()
            .enumerate()
            .filter(|&(_, &len)| len > 1)
            .map(|(axis, &len)| Dim { len, strides: strides(axis) });
        let mut dims = dims::in_memory_order(
            [Dim { len: to.size, strides: [1, 1] }].into_iter().chain(axes),
            TARGET..TARGET + 1,
        );
        let Some((run @ Dim { strides: [1, 1], .. }, rest)) = dims.split_first_mut() else {
            return Self { size: 1, dims };
        };
        let bits = rest
            .iter()
            .flat_map(|dim| dim.strides)
            .fold(16 | run.len | to.address | from.address, |bits, stride| bits | stride as usize);
        let size = 1 << bits.trailing_zeros();
        run.len /= size;
        rest.iter_mut().for_each(|dim| dim.strides = dim.strides.map(|stride| stride / size as isize));
        Self { size, dims: dims::merged(dims) }
    }
}

/// A batch of plain transposes. Offsets are in bytes.
pub(super) struct Matrices {
    pub(super) shape: [usize; 2],
    pub(super) pitch: [isize; 2],
    pub(super) batch: Dims<2>,
    /// Whether their rows are all whole, aligned quads.
    pub(super) are_aligned: bool,
}

impl Matrices {
    pub(super) fn find(units: &Units, to: &Elements<'_>, from: &Elements<'_>) -> Option<Self> {
        let (quad, mut batch) = (16 / units.size as isize, units.dims.clone());
        let rows = batch.pop_at(0).filter(|dim| dim.strides[TARGET] == 1)?;
        let columns = batch.pop_at(batch.iter().position(|dim| dim.strides[SOURCE] == 1)?)?;
        let (shape, pitch) = ([rows.len, columns.len], [rows.strides[SOURCE], columns.strides[TARGET]]);
        let mut steps =
            batch.iter().flat_map(|dim| dim.strides).chain(pitch).chain(shape.map(|len| len as isize));
        let are_aligned =
            steps.all(|step| step % quad == 0) && (to.address | from.address).is_multiple_of(16);
        // A thin matrix would leave most of each tile empty.
        let fills_tiles = shape.iter().all(|&len| len * units.size >= 192 || len >= 64);
        batch.iter_mut().for_each(|dim| dim.strides = dim.strides.map(|stride| stride * units.size as isize));
        fills_tiles.then(|| Self {
            shape,
            pitch: pitch.map(|stride| stride * units.size as isize),
            batch,
            are_aligned,
        })
    }
}

/// A block works out its offsets once, so it should get several tiles. With many more, blocks drift apart and
/// memory is no longer swept in order.
const TILES_A_BLOCK: usize = 8;

/// The blocks that share `tiles`.
pub(super) fn blocks(tiles: usize, limits: &Limits) -> usize {
    tiles.div_ceil(TILES_A_BLOCK).max(limits.multiprocessors * PERMUTE_BLOCKS as usize).min(tiles)
}

/// Calls `copy` with the offsets and axes of pieces whose elements lie less than `most` apart on either side.
pub(super) fn in_pieces(
    mut dims: Dims<2>,
    at: [isize; 2],
    most: usize,
    copy: &mut impl FnMut([isize; 2], &[Dim<2>]) -> Result<()>,
) -> Result<()> {
    let span = |dim: &Dim<2>| {
        (dim.len - 1) * dim.strides[SOURCE].unsigned_abs().max(dim.strides[TARGET].unsigned_abs())
    };
    let too_wide = dims.iter().map(span).sum::<usize>() >= most;
    let Some(widest) = (0..dims.len()).max_by_key(|&axis| span(&dims[axis])).filter(|_| too_wide) else {
        return copy(at, &dims);
    };
    let Dim { len, strides } = dims[widest];
    dims[widest].len = len / 2;
    in_pieces(dims.clone(), at, most, copy)?;
    dims[widest].len = len - len / 2;
    in_pieces(dims, dims::stepped(at, strides, len / 2), most, copy)
}
