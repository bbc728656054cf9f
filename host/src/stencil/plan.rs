//! Turns a schedule into steps that leave nothing open, or says why the device cannot run it.

use super::schedule::{Compute, Schedule};
use super::simd::Simd;
use super::tile;
use crate::error::{Result, ensure};
use std::array::from_fn;
use std::ops::Range;
use warpcraft_kernels::stencil::{LAST, RANK, pack_len, works_in_packs};
use warpcraft_kernels::tuning::THREADS;

/// A length for each of the four axes.
pub(super) type Lens = [usize; RANK];

/// An array between stages pads its rows to this many elements, so that every pack is aligned.
const ROW_ALIGN: usize = 32;

/// What a plan needs to know about a stage.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub(super) name: &'static str,
    pub(super) reach: Lens,
    /// The bytes of an input element, and of a result.
    pub(super) sizes: [usize; 2],
    /// Whether there is a kernel that fuses the stage before with it.
    pub(super) fuses: bool,
}

/// A pipeline on a device.
pub(super) struct Job {
    pub(super) rank: usize,
    pub(super) shape: Lens,
    pub(super) stages: Vec<Facts>,
    /// The shared memory of a block, or nothing for the CPU.
    pub(super) shared_bytes: Option<usize>,
}

/// Stages that run together, from one array in memory to another.
pub(super) struct Step {
    pub(super) stages: Range<usize>,
    /// The shape of what it writes. The stages after it need a margin round the pipeline's shape.
    pub(super) shape: Lens,
    /// Where the pipeline's index zero lies in that.
    pub(super) origin: Lens,
    /// The columns before this one are padding.
    pub(super) first_column: usize,
    pub(super) tile: Lens,
    pub(super) way: Way,
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    Cpu {
        simd: Simd,
        parallel: [bool; RANK],
    },
    /// A block for each tile, whose threads take `lanes` elements each.
    Blocks {
        threads: usize,
        lanes: usize,
    },
    /// A thread for each element, with no shared memory.
    Direct,
}

/// The elements of a box, or `usize::MAX` if that is too few.
pub(super) fn volume(lens: Lens) -> usize {
    lens.into_iter().fold(1, usize::saturating_mul)
}

/// `lens` with `halo` on both sides.
pub(super) fn grown(lens: Lens, halo: Lens) -> Lens {
    from_fn(|axis| lens[axis].saturating_add(2 * halo[axis]))
}

/// `values`, with copies of `filler` in front to make four.
pub(super) fn padded<T: Copy>(values: &[T], filler: T) -> [T; RANK] {
    from_fn(|axis| (axis + values.len()).checked_sub(RANK).map_or(filler, |own| values[own]))
}

impl Job {
    /// How far these stages reach together.
    pub(super) fn halo(&self, stages: Range<usize>) -> Lens {
        from_fn(|axis| self.stages[stages.clone()].iter().map(|stage| stage.reach[axis]).sum())
    }

    /// The bytes of an element of these stages' input, then of each one's results.
    pub(super) fn sizes(&self, stages: Range<usize>) -> Vec<usize> {
        let results = self.stages[stages.clone()].iter().map(|stage| stage.sizes[1]);
        [self.stages[stages.start].sizes[0]].into_iter().chain(results).collect()
    }

    /// The elements in a pack of these stages' kernel, if the stage with this number among them works in packs.
    pub(super) fn pack(&self, stages: Range<usize>, number: usize) -> Option<usize> {
        let (stage, pack) = (self.stages[stages.start + number], pack_len(&self.sizes(stages)));
        works_in_packs(stage.reach, pack, stage.sizes[0]).then_some(pack)
    }

    /// The steps, in order.
    pub(super) fn plan(&self, schedule: Schedule) -> Result<Vec<Step>> {
        schedule.check(&self.shape[RANK - self.rank..])?;
        self.groups(schedule)?.into_iter().map(|stages| self.step(stages, schedule)).collect()
    }

    /// Which stages are fused.
    fn groups(&self, schedule: Schedule) -> Result<Vec<Range<usize>>> {
        let (count, mut groups, mut start) = (self.stages.len(), Vec::new(), 0);
        while start < count {
            let can_pair = self.stages.get(start + 1).is_some_and(|next| next.fuses);
            let len = match (schedule.compute, self.shared_bytes) {
                (Some(Compute::Root), _) => 1,
                (_, None) => count,
                (Some(Compute::PerTile), _) => 1 + usize::from(can_pair),
                (None, _) => 1 + usize::from(can_pair && self.is_worth_fusing(start..start + 2, schedule)),
            };
            groups.push(start..start + len);
            start += len;
        }
        if let (Some(Compute::PerTile), [first, second, ..]) = (schedule.compute, &self.stages[..]) {
            let (first, second) = (first.name, second.name);
            ensure!(
                groups.len() < count,
                Ptx,
                "cannot compute `{first}` per tile of `{second}`: a GPU fuses only the pairs whose PTX was built ahead; put `#[op(then = [{second}])]` on the impl for `{first}`, or use `Compute::Root`"
            );
        }
        Ok(groups)
    }

    /// Each tile computes its halo again, which may cost more than the trip through memory that it spares.
    fn is_worth_fusing(&self, stages: Range<usize>, schedule: Schedule) -> bool {
        self.step(stages.clone(), schedule).is_ok_and(|step| {
            let halo = self.halo(stages.start + 1..stages.end);
            let is_cut = |axis: usize| step.tile[axis] < step.shape[axis];
            let repeated = from_fn(|axis| if is_cut(axis) { halo[axis] } else { 0 });
            volume(grown(step.tile, repeated)) <= 2 * volume(step.tile)
        })
    }

    fn step(&self, stages: Range<usize>, schedule: Schedule) -> Result<Step> {
        let margin = self.halo(stages.end..self.stages.len());
        let (mut origin, mut shape) = (margin, grown(self.shape, margin));
        origin[LAST] = margin[LAST].next_multiple_of(ROW_ALIGN);
        let first_column = origin[LAST] - margin[LAST];
        shape[LAST] += first_column;
        let mut step = Step { stages, shape, origin, first_column, tile: [1; RANK], way: Way::Direct };

        let asked = schedule.tile_shape().map(|tile| padded(tile, 1));
        let parallel =
            schedule.parallel_axes().map_or([true; RANK], |axes| padded(&axes[..self.rank], false));
        let Some(most) = self.shared_bytes else {
            let tile = asked.unwrap_or_else(|| tile::for_cpu(self, &step));
            step.tile = from_fn(|axis| tile[axis].min(shape[axis]).max(1));
            let widest = self.sizes(step.stages.clone()).into_iter().max().unwrap_or(1);
            step.way = Way::Cpu { simd: Simd::holding(schedule.lanes, widest), parallel };
            return Ok(step);
        };

        step.tile = asked.unwrap_or_else(|| tile::for_gpu(self, &step, most));
        let bytes = tile::shared_bytes(self, step.stages.clone(), step.tile);
        if bytes > most && asked.is_none() && step.stages.len() == 1 {
            return Ok(step);
        }
        let own = |lens: Lens| lens[RANK - self.rank..].to_vec();
        ensure!(
            bytes <= most,
            Grid,
            "a tile of shape {:?} with a reach of {:?} needs {bytes} bytes of shared memory, and a block has at most {most}; use a smaller tile, or leave the tile and the stages open",
            own(step.tile),
            own(self.halo(step.stages.clone()))
        );
        let blocks = volume(step.tiles());
        ensure!(
            blocks <= i32::MAX as usize,
            Grid,
            "tiles of shape {:?} would need {blocks} blocks, and a grid has at most {}; use a larger tile",
            own(step.tile),
            i32::MAX
        );
        let lanes = schedule.lanes.unwrap_or_else(|| tile::lanes(self, step.stages.clone()));
        let rows: usize = (0..LAST).filter(|&axis| parallel[axis]).map(|axis| step.tile[axis]).product();
        let threads = (rows * step.tile[LAST]).div_ceil(lanes).next_multiple_of(32).min(THREADS);
        step.way = Way::Blocks { threads, lanes };
        Ok(step)
    }
}

impl Step {
    /// The shape of what it computes.
    pub(super) fn extent(&self) -> Lens {
        from_fn(|axis| self.shape[axis] - if axis == LAST { self.first_column } else { 0 })
    }

    /// Its shape in memory, if it is not the last step.
    pub(super) fn padded_shape(&self) -> Lens {
        from_fn(|axis| self.shape[axis].next_multiple_of(if axis == LAST { ROW_ALIGN } else { 1 }))
    }

    pub(super) fn tiles(&self) -> Lens {
        from_fn(|axis| self.shape[axis].div_ceil(self.tile[axis]))
    }

    /// The shape of what the stage with this number reads for one tile.
    pub(super) fn footprint(&self, job: &Job, number: usize) -> Lens {
        grown(self.tile, job.halo(self.stages.start + number..self.stages.end))
    }

    /// Whether a GPU's threads take enough elements to fill a pack.
    pub(super) fn uses_packs(&self, job: &Job) -> bool {
        let pack = pack_len(&job.sizes(self.stages.clone()));
        matches!(self.way, Way::Blocks { lanes, .. } if (1..=lanes).contains(&pack))
    }
}
