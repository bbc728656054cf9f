//! The tiled form of a fused kernel, for inputs that are transposed against the output.
//!
//! A block reads its box of each such input in that input's order, into shared memory, as a tiled transpose does. It then
//! computes the box in the output's order. Each row of the box starts a little early, at a sector of the output, so that
//! packs are aligned at any width.

use super::tile::{Pack, Tile};
use super::{Generator, Value};
use crate::algorithms::fused::recipe::Slot;
use crate::algorithms::fused::schedule::{Form, Schedule};
use crate::code::program::{Index, Source};

/// The loads that a thread has in flight before it stages any.
const IN_FLIGHT: usize = 20;

/// Where one of a thread's packs lies. It may start before its row, or end after it.
struct Spot {
    column: Index,
    has_row: Index,
    position: Index,
    cell: Index,
}

impl Generator<'_> {
    pub(super) fn tiled(&mut self, across: usize) {
        let Schedule { packs, vector, .. } = self.recipe.schedule;
        let corner = self.corner(across);
        self.compute_rows(0);
        self.stage(&corner, across);
        self.code.barrier();

        let spots = Vec::from_iter((0..packs).map(|pack| self.spot(&corner, across, pack.into())));
        let are_whole = spots.iter().fold(1.into(), |all, spot| {
            let is_whole = self.has_elements(spot, vector);
            self.code.both(all, is_whole)
        });
        self.when(are_whole, |this| this.compute_spots(&spots, vector));
        // At an edge a thread takes a pack at a time, and a pack that is cut an element at a time.
        self.unless(are_whole, |this| {
            this.count(packs, |this, pack| {
                let spot = this.spot(&corner, across, pack);
                let is_whole = this.has_elements(&spot, vector);
                this.when(is_whole, |this| this.compute_spots(std::slice::from_ref(&spot), vector));
                this.unless(is_whole, |this| this.count(vector, |this, k| this.compute_element(&spot, k)));
            })
        });
    }

    fn unless(&mut self, condition: Index, body: impl FnOnce(&mut Self)) {
        let fails = self.code.less(condition, 1);
        self.when(fails, body)
    }

    /// Writes a loop over the numbers below `end`, which is not zero.
    fn count(&mut self, end: usize, body: impl FnOnce(&mut Self, Index)) {
        let number = self.code.variable(0);
        self.repeat(|this| {
            body(this, number);
            this.code.set(number, number.plus(1));
            this.code.less(number, end)
        })
    }

    /// The coordinates of the corner of the block's box.
    fn corner(&mut self, across: usize) -> Vec<Index> {
        let ([rows, columns, _], mut block) =
            (self.recipe.schedule.box_shape(), self.code.read(Source::BlockX));
        let mut corner = vec![0.into(); self.recipe.rank];
        for (axis, (dim, len)) in [(0, columns), (across, rows)].into_iter().enumerate() {
            let tile = self.take_digit(&mut block, Slot::Tiles(axis));
            corner[dim] = self.code.multiply(tile, len);
        }
        for dim in (1..self.recipe.rank).filter(|&dim| dim != across) {
            corner[dim] =
                if dim + 1 < self.recipe.rank { self.take_digit(&mut block, Slot::Dim(dim)) } else { block };
        }
        corner
    }

    /// Each staged array, and the number of its first element in shared memory.
    fn staged(&self) -> Vec<(usize, usize)> {
        let Form::Tiled { staged, .. } = self.recipe.schedule.form else { return Vec::new() };
        let mut bytes = 0;
        let place = |array: usize| {
            let size = self.recipe.arrays[array].size;
            bytes += size * self.recipe.schedule.staged_len();
            (array, bytes / size - self.recipe.schedule.staged_len())
        };
        (0..u32::BITS as usize).filter(|array| staged >> array & 1 == 1).map(place).collect()
    }

    /// Copies the box of each staged array to shared memory. Outside the array, it repeats the nearest element.
    fn stage(&mut self, corner: &[Index], across: usize) {
        let (schedule, mut at) = (self.recipe.schedule, corner.to_vec());
        let ([rows, columns, skew], sets) =
            (schedule.box_shape(), schedule.threads / schedule.box_shape()[0]);
        let [last_column, last_row] = [0, across].map(|dim| {
            let len = self.slot(Slot::Dim(dim));
            self.code.subtract(len, 1.into())
        });
        let (down, set) = (self.code.digit(self.thread, 1, rows), self.code.digit(self.thread, rows, sets));
        let row = self.code.add(corner[across], down);
        (at[0], at[across]) = (0.into(), self.code.min(row, last_row));
        let (first, before) = (self.code.add(corner[0], set), self.code.multiply(set, rows + 1));
        let (first, cell) = (self.code.subtract(first, skew.into()), self.code.add(before, down));
        let steps = Vec::from_iter((0..columns + skew).step_by(sets));
        for (array, start) in self.staged() {
            let (size, origin) = (self.recipe.arrays[array].size, self.offset(array, &at, 0));
            for batch in steps.chunks(IN_FLIGHT) {
                let load = |&step: &usize| {
                    let mut column = self.code.min(first.plus(step), last_column);
                    if step < skew {
                        let is_before = self.code.less(column, 0);
                        column = self.code.choose(is_before, 0.into(), column);
                    }
                    let along = self.offset(array, &[column], 0);
                    let offset = self.code.add(origin, along);
                    self.code.load(Some(array), offset, size, size)
                };
                for (value, step) in Vec::from_iter(batch.iter().map(load)).iter().zip(batch) {
                    self.code.store(None, cell.plus(start + step * (rows + 1)), [size; 3], value);
                }
            }
            self.shared_words = (start + schedule.staged_len()) * size / 4;
        }
    }

    /// Finds one of the thread's packs.
    fn spot(&mut self, corner: &[Index], across: usize, pack: Index) -> Spot {
        let (schedule @ Schedule { vector, lanes, threads, .. }, mut at) =
            (self.recipe.schedule, corner.to_vec());
        let [rows, _, skew] = schedule.box_shape();
        let (own, above) =
            (self.code.digit(self.thread, lanes, threads / lanes), self.code.multiply(pack, threads / lanes));
        let down = self.code.add(own, above);
        (at[0], at[across]) = (0.into(), self.code.add(corner[across], down));
        let (start, head) = (self.offset(0, &at, 0), self.slot(Slot::Head));
        let past_head = self.code.subtract(start, head);
        let (early, within) = (self.code.digit(past_head, 1, skew), self.code.multiply(self.lane, vector));
        let within = self.code.subtract(within, early);
        at[0] = self.code.add(corner[0], within);
        let position = (0..self.recipe.rank).rev().fold(0.into(), |slower, dim| {
            let len = self.slot(Slot::Dim(dim));
            let before = self.code.multiply(slower, len);
            self.code.add(before, at[dim])
        });
        let (len, before) = (self.slot(Slot::Dim(across)), self.code.multiply(within.plus(skew), rows + 1));
        Spot {
            column: at[0],
            has_row: self.code.less(at[across], len),
            position,
            cell: self.code.add(before, down),
        }
    }

    /// Whether so many elements from a spot on all exist.
    fn has_elements(&mut self, spot: &Spot, count: usize) -> Index {
        let len = self.slot(Slot::Dim(0));
        let (starts, ends) =
            (self.code.less(0.into(), spot.column.plus(1)), self.code.less(spot.column.plus(count - 1), len));
        let is_within = self.code.both(starts, ends);
        self.code.both(spot.has_row, is_within)
    }

    fn compute_spots(&mut self, spots: &[Spot], vector: usize) {
        let packs = spots.iter().map(|spot| Pack { position: spot.position, exists: 1.into() });
        self.compute_tile(
            &Tile { cells: spots.iter().map(|spot| spot.cell).collect(), ..Tile::new(packs, vector) },
            0,
        )
    }

    /// Computes element `k` of a pack, if it exists.
    fn compute_element(&mut self, pack: &Spot, k: Index) {
        let cells = self.code.multiply(k, self.recipe.schedule.box_shape()[0] + 1);
        let (column, position) = (self.code.add(pack.column, k), self.code.add(pack.position, k));
        let spot = Spot { column, position, cell: self.code.add(pack.cell, cells), ..*pack };
        let exists = self.has_elements(&spot, 1);
        self.when(exists, |this| this.compute_spots(&[spot], 1))
    }

    /// An array's values for one of a tile's packs, if that array is staged.
    pub(super) fn load_staged(&mut self, array: usize, tile: &Tile, pack: usize) -> Option<Vec<Value>> {
        let (_, start) = self.staged().into_iter().find(|&(staged, _)| staged == array)?;
        let (size, pitch) = (self.recipe.arrays[array].size, self.recipe.schedule.box_shape()[0] + 1);
        Some(
            (0..tile.vector)
                .map(|k| self.code.load(None, tile.cells[pack].plus(start + k * pitch), size, size))
                .collect(),
        )
    }
}
