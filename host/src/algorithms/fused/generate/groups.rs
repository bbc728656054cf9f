//! The two kernels that [fold groups](crate::algorithms::fused::groups).

use super::tile::{Pack, Tile, column_of};
use super::{Generator, Value, collective};
use crate::algorithms::fused::groups::{Fold, words};
use crate::algorithms::fused::recipe::{Recipe, Slot};
use crate::code::program::{Builder, Index, Operand, Source, Spliced, Word};
use std::ops::Range;
use warpcraft_kernels::fused::{Fetch, Partner, Peers, SyncWarp};
use warpcraft_kernels::io::quad::piece;
use warpcraft_kernels::tuning::{THREADS, WARPS};

/// One group's accumulators side by side, which are a *cell* in memory.
#[derive(Clone, Copy)]
struct Cells<'a> {
    folds: &'a [Fold],
    /// The number of the first reduction's op.
    first_op: usize,
}

impl Cells<'_> {
    /// Each reduction, with its op and its words.
    fn each(self) -> impl Iterator<Item = (Fold, usize, Range<usize>)> {
        let words = move |number: usize| words(&self.folds[..number])..words(&self.folds[..=number]);
        self.folds
            .iter()
            .enumerate()
            .map(move |(number, &fold)| (fold, self.first_op + number, words(number)))
    }

    fn identity(self, code: &mut Builder) -> Value {
        self.each().flat_map(|(fold, op, _)| code.call(fold.reducer.identity, op, Vec::new())).collect()
    }

    /// Combines accumulators with later ones, in place.
    fn append(self, code: &mut Builder, totals: &[Word], later: &[Word]) {
        for (fold, op, words) in self.each() {
            let both = [&totals[words.clone()], &later[words.clone()]].concat();
            code.call_into(&totals[words], fold.reducer.combine, op, both);
        }
    }

    /// The words that one access moves, and the first word of a cell.
    fn place(self, code: &mut Builder, cell: Index) -> (usize, Index) {
        (2 - words(self.folds) % 2, code.multiply(cell, words(self.folds)))
    }

    fn load(self, code: &mut Builder, array: Option<usize>, cell: Index) -> Value {
        let (unit, first) = self.place(code, cell);
        (0..words(self.folds))
            .step_by(unit)
            .flat_map(|word| code.load(array, first.plus(word), 4, 4 * unit))
            .collect()
    }

    fn store(self, code: &mut Builder, array: Option<usize>, cell: Index, words: &[Word]) {
        let (unit, first) = self.place(code, cell);
        code.store(array, first, [4, 4 * words.len(), 4 * unit], words);
    }
}

/// `row * len + column`.
fn cell(code: &mut Builder, row: Index, len: Index, column: Index) -> Index {
    let start = code.multiply(row, len);
    code.add(start, column)
}

impl Generator<'_> {
    /// Writes a loop from `first` up to `end`.
    fn for_each(&mut self, [first, end, step]: [Index; 3], body: impl FnOnce(&mut Self, Index)) {
        let (index, has_any) = (self.code.variable(first), self.code.less(first, end));
        self.when(has_any, |this| {
            this.repeat(|this| {
                body(this, index);
                let next = this.code.add(index, step);
                this.code.set(index, next);
                this.code.less(index, end)
            })
        });
    }

    /// Adds one element of each lane to the warp's cells, of which group 1 has the `first`.
    fn fold_element(&mut self, cells: Cells<'_>, first: Index, pack: &Pack, element: usize) {
        let (outputs, peers_op) = (&self.recipe.formula.outputs, cells.first_op + cells.folds.len());
        let id =
            self.code.choose_words(pack.exists, &self.value(outputs[0], element), &[Operand::Constant(0)]);
        let (totals, group) = (cells.identity(&mut self.code), self.code.join(&id));
        self.when(group, |this| {
            let (index, mut inputs) = (this.code.split(pack.position), &outputs[1..]);
            for (fold, op, words) in cells.each() {
                let own = this.arguments(&inputs[..fold.columns], element);
                this.code.call_into(
                    &totals[words.clone()],
                    fold.reducer.fold,
                    op,
                    [&totals[words], &index, &own].concat(),
                );
                inputs = &inputs[fold.columns..];
            }
        });

        let peers = self.code.call(collective::<Peers>(), peers_op, id);
        let has_round = self.code.join(&peers[3..]);
        self.when(has_round, |this| {
            this.repeat(|this| {
                let partner = [&this.code.words(2), &peers[1..]].concat();
                this.code.call_into(&partner, collective::<Partner>(), peers_op + 1, peers[1..3].into());
                let fetch =
                    |&word| this.code.call(collective::<Fetch>(), peers_op + 1, vec![word, partner[0]]);
                let (later, has_partner) =
                    (Value::from_iter(totals.iter().flat_map(fetch)), this.code.join(&partner[1..2]));
                this.when(has_partner, |this| cells.append(&mut this.code, &totals, &later));
                this.code.join(&peers[3..])
            })
        });

        let is_first = self.code.join(&peers[..1]);
        self.when(is_first, |Self { code, .. }| {
            let after = code.add(first, group);
            let cell = code.subtract(after, 1.into());
            let earlier = cells.load(code, None, cell);
            cells.append(code, &earlier, &totals);
            cells.store(code, None, cell, &earlier);
        });
        self.code.call(collective::<SyncWarp>(), peers_op + 1, Vec::new());
    }
}

/// Folds each block's elements into a row of partials. The recipe's rows are the groups, and its chunk is a warp's stretch.
pub(in crate::algorithms::fused) fn folding(recipe: &Recipe, folds: &[Fold]) -> Spliced {
    let (mut this, cells, packs) =
        (Generator::new(recipe), Cells { folds, first_op: recipe.ops }, recipe.schedule.packs);
    let [groups, stretch, len] = [Slot::Rows, Slot::Chunk, Slot::Len].map(|slot| this.slot(slot));
    let [block, thread] = [Source::BlockX, Source::Thread].map(|source| this.code.read(source));
    let (warp, lane) = (this.code.digit(thread, 32, WARPS), this.code.digit(thread, 1, 32));

    let (identity, all) = (cells.identity(&mut this.code), this.code.multiply(groups, WARPS));
    this.for_each([thread, all, THREADS.into()], |this, cell| {
        cells.store(&mut this.code, None, cell, &identity)
    });
    this.code.barrier();

    this.compute_rows(0);
    let (number, first_cell) =
        (cell(&mut this.code, block, WARPS.into(), warp), this.code.multiply(warp, groups));
    let [start, end] = [number, number.plus(1)].map(|number| this.code.multiply(number, stretch));
    let end = this.code.min(end, len);
    this.for_each([start, end, (32 * packs).into()], |this, position| {
        let first = this.code.add(position, lane);
        // Every lane must vote, so one that is past the end computes element 0.
        let pack = |number: usize| {
            let exists = this.code.less(first.plus(32 * number), end);
            Pack { position: this.code.choose(exists, first.plus(32 * number), 0.into()), exists }
        };
        let tile = Tile::new((0..packs).map(pack), 1);
        this.compute_tile(&tile, 0);
        tile.packs
            .iter()
            .enumerate()
            .for_each(|(element, pack)| this.fold_element(cells, first_cell, pack, element));
    });
    this.code.barrier();

    this.for_each([thread, groups, THREADS.into()], |this, group| {
        let (totals, second) = (cells.load(&mut this.code, None, group), this.code.add(group, groups));
        this.for_each([second, all, groups], |Generator { code, .. }, cell| {
            let later = cells.load(code, None, cell);
            cells.append(code, &totals, &later);
        });
        let cell = cell(&mut this.code, block, groups, group);
        cells.store(&mut this.code, Some(recipe.partials()), cell, &totals);
    });
    Spliced::Kernel { program: this.code.finish(Vec::new()), threads: THREADS, blocks: 0 }
}

/// A warp combines one group's partials from 32 rows. The arrays are those partials, the next ones, and each column of the
/// results. The numbers of groups and of rows follow.
pub(in crate::algorithms::fused) fn combining(folds: &[Fold]) -> Spliced {
    let (mut builder, cells) = (Builder::new(true), Cells { folds, first_op: 0 });
    let (code, arrays) = (&mut builder, 2 + folds.iter().map(|fold| fold.reducer.sizes.len()).sum::<usize>());
    let [groups, rows] = [0, 1].map(|slot| code.read(Source::Slot(arrays + slot)));
    let [part, block, thread] =
        [Source::BlockX, Source::BlockY, Source::Thread].map(|source| code.read(source));
    let (warp, lane) = (code.digit(thread, 32, WARPS), code.digit(thread, 1, 32));
    let (group, row) = (cell(code, block, WARPS.into(), warp), cell(code, part, 32.into(), lane));
    let (has_group, has_row, is_first) = (code.less(group, groups), code.less(row, rows), code.less(lane, 1));
    let (is_last, has_more) = (code.less(rows, 33), code.less(32.into(), rows));
    let (finishes, continues) = (code.both(is_first, is_last), code.both(is_first, has_more));

    let body = code.start();
    let (own, identity) = (code.choose(has_row, row, 0.into()), cells.identity(code));
    let own = cell(code, own, groups, group);
    let loaded = cells.load(code, Some(0), own);
    let totals = code.choose_words(has_row, &loaded, &identity);
    for bit in [1, 2, 4, 8, 16] {
        let later = code.shuffle(&totals, bit);
        cells.append(code, &totals, &later);
    }

    let start = code.start();
    let next = cell(code, part, groups, group);
    cells.store(code, Some(1), next, &totals);
    code.end_if(start, continues);

    let (start, mut array) = (code.start(), 2..);
    for (Fold { reducer, .. }, op, words) in cells.each() {
        let result = code.call(reducer.finish, op, totals[words].into());
        for (column, &size) in reducer.sizes.iter().enumerate() {
            code.store(
                array.next(),
                group,
                [size, size, piece(size)],
                &column_of(&result, reducer.sizes, column),
            );
        }
    }
    code.end_if(start, finishes);
    code.end_if(body, has_group);
    Spliced::Kernel { program: builder.finish(Vec::new()), threads: THREADS, blocks: 0 }
}
