//! Divides a scheduled job into what decides its code, and what a launch passes to that.

use super::formula::{Formula, Job};
use super::schedule::{Form, Schedule, Scheduler, Spread};
use warpcraft_kernels::io::quad::piece;
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_std::divisor::{Divisor, SmallDivisor};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stride {
    Zero,
    One,
    /// It is in a slot.
    Other,
}

/// What the code knows of an array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub(super) size: usize,
    /// The widest access that one element allows.
    pub(super) unit: usize,
    /// Whether a pack is contiguous and aligned.
    pub(super) is_vector: bool,
    /// If packs of narrow elements are contiguous but not aligned, the byte within a word at which they all start.
    pub(super) skew: Option<usize>,
    /// The stride along each dimension, the kept ones first.
    pub(super) strides: [Stride; MAX_RANK + 1],
}

/// All that decides a job's code. It holds no address, length or scalar.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub(super) formula: Formula,
    pub(super) schedule: Schedule,
    pub(super) arrays: Vec<Access>,
    /// The number of kept dimensions, and of all.
    pub(super) kept: usize,
    pub(super) rank: usize,
    /// The number of the formula's ops. Those of the kernel's collectives follow them.
    pub(super) ops: usize,
    pub(super) is_wide: bool,
}

/// A number that a launch passes. The addresses come before these: one for each array, and then that of the partials.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Rows,
    /// The length of a row.
    Len,
    /// The positions at which its first pack starts and its last ends.
    Head,
    End,
    /// The blocks along a row.
    Parts,
    /// The positions that a thread takes if the schedule is blocked.
    Chunk,
    /// In a tiled kernel, the tiles along a row or down the rows. The multiplier and the shift that divide by them follow.
    Tiles(usize),
    /// The length of a dimension. The same two follow, unless it is the last of the kept or of all.
    Dim(usize),
    Stride {
        array: usize,
        dim: usize,
    },
    Scalar(usize),
}

impl Recipe {
    /// The recipe, and the slots.
    pub(super) fn new(scheduler: &Scheduler<'_>, spread: &Spread) -> (Self, Vec<u64>) {
        let (&Scheduler { job, space }, &Spread { schedule, head, parts, .. }) = (scheduler, spread);
        let Job { formula, arrays, scalars, ops, .. } = job;
        let (rows, len) = (space.rows(), space.len());
        let access = |array| {
            let mut strides = [Stride::Zero; MAX_RANK + 1];
            for (class, dim) in strides.iter_mut().zip(space.dims()) {
                *class = match space.stride(array, dim) {
                    0 => Stride::Zero,
                    1 => Stride::One,
                    _ => Stride::Other,
                };
            }
            let is_vector = scheduler.is_vector(array, &schedule, head);
            let is_skewed =
                !is_vector && array.size < 4 && scheduler.has_vectors(array, schedule.vector, schedule.lead);
            let skew = is_skewed.then(|| (array.pointer.address() + head * array.size) % 4);
            Access {
                size: array.size,
                unit: piece(array.size | array.pointer.address()),
                is_vector,
                skew,
                strides,
            }
        };
        let reach = |array| {
            space.dims().map(|dim| dim.len.saturating_sub(1) * space.stride(array, dim).unsigned_abs()).sum()
        };
        let words: usize = formula.reductions().map(|(_, reducer, _)| reducer.words()).sum();
        let largest = arrays
            .iter()
            .map(reach)
            .chain([rows, len, (rows * parts).saturating_mul(words)])
            .max()
            .unwrap_or(0);
        let recipe = Self {
            formula: formula.clone(),
            schedule,
            arrays: arrays.iter().map(access).collect(),
            kept: space.kept.len(),
            rank: space.dims().count(),
            ops: ops.len(),
            is_wide: largest >= job.device.limits().launch_len,
        };

        let mut slots = vec![0; recipe.slot(Slot::Scalar(scalars.len()))];
        let mut set = |slot: Slot, value: usize| slots[recipe.slot(slot)] = value as u64;
        let positions = if schedule.is_across { 1 } else { schedule.vector };
        let head = head.min(len);
        set(Slot::Rows, rows);
        set(Slot::Len, len);
        set(Slot::Head, head);
        set(Slot::End, len - (len - head) % positions);
        set(Slot::Parts, parts);
        set(Slot::Chunk, len.div_ceil(parts * schedule.lanes).next_multiple_of(schedule.packs * positions));
        for (number, dim) in space.dims().enumerate() {
            set(Slot::Dim(number), dim.len);
            for (array, own) in arrays.iter().enumerate() {
                set(Slot::Stride { array, dim: number }, space.stride(own, dim) as usize);
            }
        }
        let mut set_divisor = |slot: Slot, len: usize| {
            let (narrow, narrow_shift) = SmallDivisor::new(len.min(1 << 30) as u32).multiplier_and_shift();
            let (multiplier, shift) = if recipe.is_wide {
                Divisor::new(len).multiplier_and_shift()
            } else {
                (narrow as usize, narrow_shift)
            };
            slots[recipe.slot(slot)..][..3].copy_from_slice(&[len as u64, multiplier as u64, shift.into()]);
        };
        for (number, dim) in
            space.dims().enumerate().filter(|(number, _)| ![recipe.kept, recipe.rank].contains(&(number + 1)))
        {
            set_divisor(Slot::Dim(number), dim.len);
        }
        if let Form::Tiled { across, .. } = schedule.form {
            (0..)
                .zip(scheduler.tiles(&schedule, across))
                .for_each(|(axis, tiles)| set_divisor(Slot::Tiles(axis), tiles));
        }
        slots.iter_mut().zip(arrays).for_each(|(slot, array)| *slot = array.pointer.address() as u64);
        slots[recipe.slot(Slot::Scalar(0))..].copy_from_slice(scalars);
        (recipe, slots)
    }

    /// The number of the array that holds the blocks' partial results.
    pub(super) fn partials(&self) -> usize {
        self.arrays.len()
    }

    pub(super) fn slot(&self, slot: Slot) -> usize {
        const DIMS: usize = 12;
        let strides = DIMS + 3 * self.rank;
        self.partials()
            + 1
            + match slot {
                Slot::Rows => 0,
                Slot::Len => 1,
                Slot::Head => 2,
                Slot::End => 3,
                Slot::Parts => 4,
                Slot::Chunk => 5,
                Slot::Tiles(axis) => 6 + 3 * axis,
                Slot::Dim(dim) => DIMS + 3 * dim,
                Slot::Stride { array, dim } => strides + array * self.rank + dim,
                Slot::Scalar(number) => strides + self.arrays.len() * self.rank + number,
            }
    }
}
