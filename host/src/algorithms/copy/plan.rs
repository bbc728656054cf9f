//! Chooses the unit, the kernel and the tile for a copy. Column 0 is the source, and column 1 the destination.

use crate::algorithms::dims::{self, Dim, Dims};
use crate::algorithms::reduce::plan::knob;
use crate::backend;
use crate::operands::Column;
use arrayvec::ArrayVec;
use warpcraft_kernels::permute::{Limits, MAX_AXES, PermuteTiled, Side};
use warpcraft_kernels::walk::Walk;
use warpcraft_std::divisor::{Divisor, SmallDivisor};
use warpcraft_std::global::Global;

const SOURCE: usize = 0;
const TARGET: usize = 1;
/// The bytes that memory moves at a time.
const SECTOR: usize = 32;

/// A copy in the widest units that it allows, up to 16 bytes, with its axes in the destination's order.
pub(super) struct Units {
    pub(super) size: usize,
    pub(super) dims: Dims<2>,
}

impl Units {
    pub(super) fn new(to: &Column<'_>, from: &Column<'_>) -> Self {
        // Each element is a run of bytes, which merges with the fastest axis where both sides are contiguous.
        let strides = |axis: usize| [from, to].map(|column| column.layout.strides()[axis] * to.size as isize);
        let axes = to.layout.shape().iter().enumerate().filter(|&(_, &len)| len > 1).map(|(axis, &len)| Dim { len, strides: strides(axis) });
        let mut dims = dims::in_memory_order([Dim { len: to.size, strides: [1, 1] }].into_iter().chain(axes), TARGET..TARGET + 1);
        let Some((run @ Dim { strides: [1, 1], .. }, rest)) = dims.split_first_mut() else { return Self { size: 1, dims } };
        let bits = rest.iter().flat_map(|dim| dim.strides).fold(16 | run.len | to.address | from.address, |bits, stride| bits | stride as usize);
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
        let mut steps = batch.iter().flat_map(|dim| dim.strides).chain(pitch).chain(shape.map(|len| len as isize));
        let aligned = steps.all(|step| step % quad == 0) && (to.address | from.address).is_multiple_of(16);
        // A thin matrix would leave most of each tile empty.
        let fills_tiles = shape.iter().all(|&len| len * units.size >= 192 || len >= 64);
        batch.iter_mut().for_each(|dim| dim.strides = dim.strides.map(|stride| stride / quad));
        (aligned && fills_tiles && knob("PACKED", 1) == 1).then(|| Self { shape, pitch: pitch.map(|stride| stride / quad), batch })
    }
}

/// The blocks that share `tiles`. Each builds its tables once, so it should get several.
pub(super) fn blocks(tiles: usize, limits: &backend::Limits) -> usize {
    tiles.div_ceil(knob("TPB", 4)).max(limits.multiprocessors * 4).min(tiles).min(i32::MAX as usize)
}

type Axes = ArrayVec<usize, MAX_AXES>;

/// A box that is long on both sides. At most two of its axes are neither whole nor of length 1.
pub(super) struct Tiling<'a> {
    dims: &'a [Dim<2>],
    /// For each side, the axes in its memory order, and how many of the first are evenly spaced together.
    orders: [(Axes, usize); 2],
    extents: [usize; MAX_AXES],
}

impl<'a> Tiling<'a> {
    /// Finds a box of at most `room` elements.
    pub(super) fn new(dims: &'a [Dim<2>], room: usize) -> Self {
        let orders = [SOURCE, TARGET].map(|side| {
            let mut order = Axes::from_iter(0..dims.len());
            order.sort_by_key(|&axis| dims[axis].distance(side..side + 1));
            let joined = order.windows(2).take_while(|pair| dims[pair[0]].runs_into(&dims[pair[1]], side)).count();
            (order, joined + 1)
        });
        let mut tiling = Self { dims, orders, extents: [1; MAX_AXES] };
        let fits = |goals: [usize; 2]| tiling.extents_for(goals).iter().product::<usize>() <= room;
        let longest = |goals: &dyn Fn(usize) -> [usize; 2]| (0..=room.ilog2()).rev().fold(0, |goal, bit| goal | usize::from(fits(goals(goal | 1 << bit))) << bit);
        let bias = knob("BIAS", 1);
        let both = longest(&|goal| [goal, goal * bias]);
        let target = longest(&|goal| [both, goal]);
        tiling.extents = tiling.extents_for([longest(&|goal| [goal, target]), target]);
        tiling.fill(room);
        tiling.even_out();
        tiling
    }

    /// The smallest box whose runs come as near as they can to these lengths without passing them.
    fn extents_for(&self, goals: [usize; 2]) -> [usize; MAX_AXES] {
        let mut extents = [1; MAX_AXES];
        for ((order, joined), mut goal) in self.orders.iter().zip(goals) {
            for &axis in &order[..*joined] {
                extents[axis] = extents[axis].max(goal.min(self.dims[axis].len));
                goal /= self.dims[axis].len;
            }
        }
        extents
    }

    fn is_whole(&self, axis: usize) -> bool {
        self.extents[axis] == self.dims[axis].len
    }

    fn is_ragged(&self, axis: usize) -> bool {
        self.extents[axis] > 1 && !self.is_whole(axis)
    }

    /// Where gaps end both runs early, takes in more rows.
    fn fill(&mut self, room: usize) {
        for axis in 0..self.dims.len() {
            if (0..self.dims.len()).any(|axis| self.is_ragged(axis)) {
                return;
            }
            let spare = room / self.extents.iter().product::<usize>();
            self.extents[axis] = self.extents[axis].max(spare.min(self.dims[axis].len));
        }
    }

    /// Shrinks a ragged axis until its last tile is nearly full, keeping whole sectors where it can.
    fn even_out(&mut self) {
        for (extent, dim) in self.extents.iter_mut().zip(self.dims) {
            let aligned = if *extent > 16 && *extent < dim.len { *extent / 8 * 8 } else { *extent };
            *extent = dim.len.div_ceil(dim.len.div_ceil(aligned)).next_multiple_of(8).min(aligned);
        }
    }

    /// A side's axes within a run, and its axes between runs. A ragged axis comes last in either.
    fn split(&self, side: usize) -> (Axes, Axes) {
        let (order, joined) = &self.orders[side];
        let run = order[..*joined].iter().position(|&axis| !self.is_whole(axis)).map_or(*joined, |ragged| ragged + 1);
        let mut rows = Axes::from_iter(order[run..].iter().copied().filter(|&axis| self.extents[axis] > 1));
        rows.sort_by_key(|&axis| self.is_ragged(axis));
        (order[..run].iter().copied().collect(), rows)
    }

    pub(super) fn kernel<U: Copy>(&self, to: Global<U>, from: Global<U>) -> PermuteTiled<U> {
        let (axes, splits) = (0..self.dims.len(), [SOURCE, TARGET].map(|side| self.split(side)));
        // What a step along each axis adds to an element's number.
        let mut numbers = [0; MAX_AXES];
        splits[SOURCE].0.iter().chain(&splits[SOURCE].1).fold(1, |number, &axis| {
            numbers[axis] = number;
            number * self.extents[axis] as isize
        });

        let mut grid = Axes::from_iter(axes.filter(|&axis| !self.is_whole(axis)));
        grid.sort_by_key(|&axis| !self.is_ragged(axis));
        if knob("SWAP", 0) == 1 && grid.len() > 1 && self.is_ragged(grid[1]) {
            grid.swap(0, 1);
        }
        let steps = Dims::from_iter(grid.iter().map(|&axis| self.dims[axis].in_steps_of(self.extents[axis])));

        let limits = |side: usize, last: Option<&usize>| {
            let extent = |axis: &usize| if Some(axis) == last { (self.dims[*axis].len - 1) % self.extents[*axis] + 1 } else { self.extents[*axis] };
            let volume = |axes: &Axes| axes.iter().map(extent).product::<usize>() as u32;
            Limits { run: volume(&splits[side].0), rows: volume(&splits[side].1) }
        };
        let side = |side: usize, array: Global<U>, width: u32| Side {
            array,
            stride: self.dims[splits[side].0[0]].strides[side],
            rows: Walk::new(splits[side].1.iter().map(|&axis| (self.extents[axis], [self.dims[axis].strides[side], numbers[axis]]))),
            width: SmallDivisor::new(width),
            whole: limits(side, None),
            last: [0, 1].map(|ragged| limits(side, grid.get(ragged))),
        };

        let (sector, run) = ((knob("SECTOR", SECTOR) / size_of::<U>()).max(1), limits(TARGET, None).run as usize);
        let row_steps = splits[TARGET].1.iter().map(|&axis| &self.dims[axis]).chain(&steps).map(|dim| dim.strides[TARGET] as usize);
        let aligned = row_steps.chain([to.address() / size_of::<U>(), run]).all(|step| step.is_multiple_of(sector));
        let shifts = !aligned && run >= 3 * sector && self.dims[0].strides[TARGET] == 1;
        let places = Walk::new(splits[TARGET].0.iter().map(|&axis| (self.extents[axis], [numbers[axis]])));
        let target = side(TARGET, to, if shifts { (run + sector - 1).next_multiple_of(sector) } else { run } as u32);
        PermuteTiled {
            source: side(SOURCE, from, limits(SOURCE, None).run),
            pad_shift: pad_shift(&target, &places),
            target,
            places,
            ragged: [0, 1].map(|ragged| Divisor::new(steps.get(ragged).map_or(1, |dim| dim.len))),
            tiles: dims::volume(&steps),
            origins: dims::walk(steps),
            sector_mask: if shifts { sector as u32 - 1 } else { 0 },
        }
    }
}

/// The padding under which the first warp that writes meets the fewest bank conflicts.
fn pad_shift<U>(target: &Side<U>, places: &Walk<SmallDivisor, 1, MAX_AXES>) -> u32 {
    let (run, size) = (target.whole.run, size_of::<U>());
    // Shared memory serves 128 bytes at a time.
    let lanes = (128 / size.max(4) as u32).min(run * target.whole.rows);
    let numbers = ArrayVec::<_, 32>::from_iter((0..lanes).map(|lane| (target.rows.offsets(lane / run)[1] + places.offsets(lane % run)[0]) as usize));
    let passes = |shift: &u32| {
        let mut depth = [0; 32];
        numbers.iter().for_each(|number| depth[(number + (number >> shift)) * size / 4 % 32] += 1);
        depth.into_iter().max()
    };
    [31, 7, 6, 5, 4, 3].into_iter().min_by_key(passes).unwrap_or(31)
}
