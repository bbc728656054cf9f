//! Writes the program of a [`Recipe`].
//!
//! `kernels.rs`, `tiled.rs` and `groups.rs` have each form of kernel, which reads as its algorithm. They are made of `tile.rs`, which loads, computes and
//! stores a thread's elements, and `reduce.rs`, which folds those and combines the threads' accumulators. `packed.rs`
//! has shorter forms of some maps of narrow elements.

mod groups;
mod kernels;
mod packed;
mod reduce;
mod tile;
mod tiled;

pub(super) use groups::{combining, folding};

use super::formula::{Level, Sink};
use super::recipe::{Recipe, Slot, Stride};
use super::schedule::{Form, Schedule};
use crate::code::program::{Builder, Index, Program, Routine, Source, Spliced, Word};
use warpcraft_kernels::fused::{Fragment, Pasted};
use warpcraft_std::kernel::Compiled;

/// The code of a whole kernel, and the shared memory that it needs.
pub(super) fn kernel(recipe: &Recipe) -> (Spliced, usize) {
    let mut generator = Generator::new(recipe);
    generator.place_thread();
    match (recipe.formula.sink, recipe.schedule.form) {
        (Sink::Kept(mask), _) => generator.compacting(mask),
        (_, Form::Once) => generator.once(),
        (_, Form::Tiled { across, .. }) => generator.tiled(across),
        (_, Form::Looped { split }) => generator.looped(split),
        (_, Form::Resident { blocks, sure, .. }) => generator.resident(blocks, sure),
    }
    let (program, threads) = (generator.code.finish(Vec::new()), recipe.schedule.threads);
    let is_capped = matches!(recipe.schedule.form, Form::Resident { is_capped: true, .. });
    let blocks = if is_capped { 1024 / threads } else { 0 };
    (Spliced::Kernel { program, threads, blocks }, 4 * generator.shared_words)
}

/// The code that stands for a load of so many elements: one, or the schedule's whole tile.
pub(super) fn load(recipe: &Recipe, count: usize) -> Program {
    let mut generator = Generator::new(recipe);
    let result = generator.in_place_of_load(count);
    generator.code.finish(result)
}

fn collective<F: Fragment>() -> Routine
where
    Pasted<F>: Compiled<()>,
{
    Routine::of::<F>(Pasted::<F>::__code)
}

/// A value in registers.
type Value = Vec<Word>;

struct Generator<'a> {
    code: Builder,
    recipe: &'a Recipe,
    levels: Vec<Level>,
    last_stage: usize,
    /// Each step's value: for each element of the tile, or else for each of the thread's rows.
    values: Vec<Vec<Value>>,
    /// The same for the element that it takes at the edge of a row.
    edge_values: Vec<Vec<Value>>,
    thread: Index,
    /// The thread's place among those of its block that share its rows.
    lane: Index,
    /// Its first row, and whether that exists.
    row: Index,
    has_row: Index,
    /// That row's offset in each array.
    row_offsets: Vec<Index>,
    shared_words: usize,
}

impl<'a> Generator<'a> {
    fn new(recipe: &'a Recipe) -> Self {
        let varies = |array: usize| {
            recipe.arrays[array].strides[recipe.kept..].iter().any(|&stride| stride != Stride::Zero)
        };
        let (levels, last_stage) = recipe.formula.levels(varies);
        Self {
            code: Builder::new(recipe.is_wide),
            recipe,
            values: vec![Vec::new(); levels.len()],
            edge_values: vec![Vec::new(); levels.len()],
            levels,
            last_stage,
            thread: 0.into(),
            lane: 0.into(),
            row: 0.into(),
            has_row: 1.into(),
            row_offsets: vec![0.into(); recipe.arrays.len()],
            shared_words: 0,
        }
    }

    fn slot(&mut self, slot: Slot) -> Index {
        self.code.read(Source::Slot(self.recipe.slot(slot)))
    }

    /// Writes code that runs only if a condition is not zero.
    fn when<T>(&mut self, condition: Index, body: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.code.start();
        let result = body(self);
        self.code.end_if(start, condition);
        result
    }

    /// Writes a loop that runs once, and again for as long as the condition that its body gives is not zero.
    fn repeat(&mut self, body: impl FnOnce(&mut Self) -> Index) {
        let start = self.code.start();
        let condition = body(self);
        self.code.end_repeat(start, condition);
    }

    /// The rows that a thread takes.
    fn pack_rows(&self) -> usize {
        if self.recipe.schedule.is_across { self.recipe.schedule.vector } else { 1 }
    }

    /// The positions that a pack has in each of them.
    fn pack_positions(&self) -> usize {
        self.recipe.schedule.vector / self.pack_rows()
    }

    fn place_thread(&mut self) {
        self.thread = self.code.read(Source::Thread);
        self.lane = self.code.digit(self.thread, self.recipe.schedule.side, self.recipe.schedule.lanes);
    }

    /// Finds the thread's rows among those of a group.
    fn find_rows(&mut self, group: Index) {
        let Schedule { side, lanes, threads, .. } = self.recipe.schedule;
        if self.recipe.kept == 0 {
            if lanes < threads {
                self.has_row = self.code.less(self.thread, lanes);
            }
            return;
        }
        let sets = self.code.multiply(group, threads / (side * lanes));
        let set = self.code.digit(self.thread, side * lanes, threads / (side * lanes));
        let set = self.code.add(sets, set);
        let (first, beside) = (self.code.multiply(set, side), self.code.digit(self.thread, 1, side));
        let row = self.code.add(first, beside);
        self.row = self.code.multiply(row, self.pack_rows());
        let rows = self.slot(Slot::Rows);
        self.has_row = self.code.less(self.row, rows);
        let coordinates = self.coordinates(self.row, 0..self.recipe.kept);
        self.row_offsets =
            (0..self.recipe.arrays.len()).map(|array| self.offset(array, &coordinates, 0)).collect();
    }
}
