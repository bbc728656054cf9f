//! Chooses the unit, the kernel and the tile for a copy. Column 0 is the source, and column 1 the destination.

use crate::algorithms::dims::{self, Dim, Dims};
use crate::algorithms::reduce::plan::knob;
use crate::backend::Limits;
use crate::error::Result;
use crate::operands::Column;
use arrayvec::ArrayVec;
use warpcraft_kernels::permute::{MAX_AXES, PermuteTiled, Slots};
use warpcraft_kernels::tuning::PERMUTE_BLOCKS;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;

const SOURCE: usize = 0;
const TARGET: usize = 1;

/// A copy in the widest units that it allows, up to 16 bytes, with its axes in the destination's order.
pub(super) struct Units {
    pub(super) size: usize,
    pub(super) dims: Dims<2>,
}

impl Units {
    pub(super) fn new(to: &Column<'_>, from: &Column<'_>) -> Self {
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

/// A batch of plain transposes whose rows are all whole, aligned quads. Offsets are in quads.
pub(super) struct Matrices {
    pub(super) shape: [usize; 2],
    pub(super) pitch: [isize; 2],
    pub(super) batch: Dims<2>,
}

impl Matrices {
    pub(super) fn find(units: &Units, to: &Column<'_>, from: &Column<'_>) -> Option<Self> {
        let (quad, mut batch) = (16 / units.size as isize, units.dims.clone());
        let rows = batch.pop_at(0).filter(|dim| dim.strides[TARGET] == 1)?;
        let columns = batch.pop_at(batch.iter().position(|dim| dim.strides[SOURCE] == 1)?)?;
        let (shape, pitch) = ([rows.len, columns.len], [rows.strides[SOURCE], columns.strides[TARGET]]);
        let mut steps =
            batch.iter().flat_map(|dim| dim.strides).chain(pitch).chain(shape.map(|len| len as isize));
        let aligned = steps.all(|step| step % quad == 0) && (to.address | from.address).is_multiple_of(16);
        // A thin matrix would leave most of each tile empty.
        let fills_tiles = shape.iter().all(|&len| len * units.size >= 192 || len >= 64);
        batch.iter_mut().for_each(|dim| dim.strides = dim.strides.map(|stride| stride / quad));
        (aligned && fills_tiles && knob("PACKED", 1) == 1).then(|| Self {
            shape,
            pitch: pitch.map(|stride| stride / quad),
            batch,
        })
    }
}

/// The blocks that share `tiles`. Each works out its offsets once, so it should get many.
pub(super) fn blocks(tiles: usize, limits: &Limits) -> usize {
    tiles.min(limits.multiprocessors * PERMUTE_BLOCKS as usize * knob("PW", 1))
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

type Axes = ArrayVec<usize, MAX_AXES>;

/// A box that is long on both sides. At most two of its axes are neither whole nor of length 1.
pub(super) struct Tiling<'a> {
    dims: &'a [Dim<2>],
    /// The axes in each side's memory order.
    orders: [Axes; 2],
    extents: [usize; MAX_AXES],
}

impl<'a> Tiling<'a> {
    /// Finds a box of at most `room` elements.
    pub(super) fn new(dims: &'a [Dim<2>], room: usize) -> Self {
        let orders = [SOURCE, TARGET].map(|side| {
            let mut order = Axes::from_iter(0..dims.len());
            order.sort_by_key(|&axis| dims[axis].distance(side..side + 1));
            order
        });
        let mut tiling = Self { dims, orders, extents: [1; MAX_AXES] };
        let fits = |runs: [usize; 2]| tiling.extents_for(runs).iter().product::<usize>() <= room;
        let longest = |runs: &dyn Fn(usize) -> [usize; 2]| {
            (0..=room.ilog2()).rev().fold(0, |run, bit| run | usize::from(fits(runs(run | 1 << bit))) << bit)
        };
        let bias = knob("BIAS", 1);
        let both = longest(&|run| [run, run * bias]);
        let target = longest(&|run| [both, run]);
        tiling.extents = tiling.extents_for([longest(&|run| [run, target]), target]);
        tiling.even_out();
        tiling
    }

    /// The box whose runs come as near as they can to these lengths without passing them.
    fn extents_for(&self, runs: [usize; 2]) -> [usize; MAX_AXES] {
        let mut extents = [1; MAX_AXES];
        for (order, mut run) in self.orders.iter().zip(runs) {
            for &axis in order {
                extents[axis] = extents[axis].max(run.min(self.dims[axis].len));
                run /= self.dims[axis].len;
            }
        }
        extents
    }

    /// Shrinks a ragged axis until its last tile is nearly full, keeping whole sectors where it can.
    fn even_out(&mut self) {
        for (extent, dim) in self.extents.iter_mut().zip(self.dims) {
            let aligned = if *extent > 32 && *extent < dim.len { *extent / 8 * 8 } else { *extent };
            *extent = dim.len.div_ceil(dim.len.div_ceil(aligned)).next_multiple_of(8).min(aligned);
        }
    }

    pub(super) fn kernel<U: Copy>(&self, arrays: [Global<U>; 2]) -> PermuteTiled<U> {
        let (dims, extents) = (self.dims, &self.extents);
        let mut grid = Axes::from_iter((0..dims.len()).filter(|&axis| extents[axis] < dims[axis].len));
        grid.sort_by_key(|&axis| extents[axis] == 1);
        if knob("SWAP", 0) == 1 && grid.len() > 1 && extents[grid[1]] > 1 {
            grid.swap(0, 1);
        }
        let steps = Dims::from_iter(grid.iter().map(|&axis| dims[axis].in_steps_of(extents[axis])));

        let mut numbers = [0; MAX_AXES];
        let volume = self.orders[SOURCE].iter().fold(1, |number, &axis| {
            numbers[axis] = number as isize;
            number * extents[axis]
        });
        let slots = [SOURCE, TARGET].map(|side| {
            let along = |ragged: usize, axis: usize| isize::from(grid.get(ragged) == Some(&axis));
            let axes = self.orders[side].iter().copied().filter(|&axis| extents[axis] > 1);
            Slots::new(axes.map(|axis| {
                (extents[axis], [dims[axis].strides[side], numbers[axis], along(0, axis), along(1, axis)])
            }))
        });
        PermuteTiled {
            arrays,
            pad_shift: pad_shift(&slots[TARGET], volume, size_of::<U>()),
            slots,
            ragged: [0, 1].map(|ragged| SmallDivisor::new(steps.get(ragged).map_or(1, |dim| dim.len as u32))),
            last_lens: [0, 1].map(|ragged| {
                grid.get(ragged).map_or(1, |&axis| ((dims[axis].len - 1) % extents[axis] + 1) as u32)
            }),
            tiles: dims::volume(&steps) as u32,
            origins: dims::walk(steps),
            volume: volume as u32,
        }
    }
}

/// The padding under which the first warp that writes meets the fewest bank conflicts.
fn pad_shift(target: &Slots, volume: usize, size: usize) -> u32 {
    // Shared memory serves 128 bytes at a time.
    let lanes = 0..(128 / size.max(4)).min(volume) as u32;
    let numbers = ArrayVec::<_, 32>::from_iter(lanes.map(|lane| target.offsets(lane)[1] as usize));
    let passes = |shift: &u32| {
        let mut depth = [0; 32];
        numbers.iter().for_each(|number| depth[(number + (number >> shift)) * size / 4 % 32] += 1);
        depth.into_iter().max()
    };
    [31, 8, 7, 6, 5, 4, 3].into_iter().min_by_key(passes).unwrap_or(31)
}
