//! The schedule of a job with no reduction, some of whose inputs are transposed against its output.

use super::{Form, Schedule, Scheduler, Spread};
use crate::algorithms::fused::formula::{Array, Sink};

/// The most shared memory for staged inputs.
const STAGED_BYTES: usize = 40 << 10;
/// The elements for each multiprocessor from which tiles fill the device. Below that the cache hides a transposed read.
const LEAST_ELEMENTS: usize = 2048;

impl Schedule {
    /// In a tiled kernel, a tile's rows, its columns, and the columns before those by which a row may start early.
    pub(in crate::algorithms::fused) fn box_shape(&self) -> [usize; 3] {
        [self.packs * self.threads / self.lanes, self.lanes * self.vector, (2 * self.vector).max(4)]
    }

    /// The elements of one staged input. It lies column by column, at an odd pitch.
    pub(in crate::algorithms::fused) fn staged_len(&self) -> usize {
        let [rows, columns, skew] = self.box_shape();
        ((rows + 1) * (columns + skew)).next_multiple_of(8)
    }
}

impl Scheduler<'_> {
    /// Tiles over the output's fastest dimension and that of a transposed input, if there is one and it pays.
    pub(in crate::algorithms::fused) fn tiled(&self) -> Option<Spread> {
        let (along, arrays) = (&self.space.along, &self.job.arrays);
        let is_large = self.space.len() >= LEAST_ELEMENTS * self.job.device.multiprocessors();
        if self.job.formula.sink != Sink::Elements || along.len() < 2 || along[0].len < 32 || !is_large {
            return None;
        }
        let stride = |array: &Array, dim: usize| self.space.stride(array, along[dim]).unsigned_abs();
        let runs_along = |array: &Array, dim: usize| {
            stride(array, dim) == 1 && stride(array, 0) > 1 && along[dim].len >= 16
        };
        let inputs = || self.streams().skip(self.stored().len());
        let across = (1..along.len()).find(|&dim| inputs().any(|array| runs_along(array, dim)))?;
        if self
            .stored()
            .iter()
            .any(|array| self.space.stride(array, along[0]) != 1 || !matches!(array.size, 1 | 2 | 4 | 8))
        {
            return None;
        }

        let widest = self.streams().map(|array| array.size).max()?;
        let vector = (16 / widest).min(self.most_elements() / 8).max(1);
        let lanes = if widest == 1 { 8 } else { 16 };
        let mut schedule = Schedule { lanes, lead: Some(0), ..Self::one_row(vector, 4) };
        let (mut staged, mut bytes) = (0, 0);
        for (number, array) in arrays.iter().enumerate().take(u32::BITS as usize).skip(self.stored().len()) {
            let more = array.size * schedule.staged_len();
            if array.size > 0 && runs_along(array, across) && bytes + more <= STAGED_BYTES {
                (staged, bytes) = (staged | 1 << number, bytes + more);
            }
        }
        schedule.form = Form::Tiled { across, staged };
        let [_, _, skew] = schedule.box_shape();
        let head = (0..skew)
            .find(|head| (arrays[0].pointer.address() / arrays[0].size + head).is_multiple_of(skew))?;
        let tiles: usize = self.tiles(&schedule, across).iter().product();
        Some(Spread {
            schedule,
            head,
            groups: 1,
            parts: tiles * (self.space.len() / along[0].len / along[across].len),
        })
    }

    /// The tiles along a row, and down the rows.
    pub(in crate::algorithms::fused) fn tiles(&self, schedule: &Schedule, across: usize) -> [usize; 2] {
        let ([rows, columns, skew], along) = (schedule.box_shape(), &self.space.along);
        let (output, is_aligned) = (&self.job.arrays[0], |elements: usize| elements.is_multiple_of(skew));
        let start_together = is_aligned(output.pointer.address() / output.size)
            && along[1..].iter().all(|&dim| is_aligned(self.space.stride(output, dim).unsigned_abs()));
        [
            (along[0].len + if start_together { 0 } else { skew - 1 }).div_ceil(columns),
            along[across].len.div_ceil(rows),
        ]
    }
}
