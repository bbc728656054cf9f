//! Folds a thread's elements, and combines the accumulators of the lanes, warps and blocks that share a row. No atomic
//! touches a value, so timing never changes a result.

use super::tile::Tile;
use super::{Generator, Value, collective};
use crate::algorithms::fused::formula::Kind;
use crate::algorithms::fused::function::{Reducer, Table};
use crate::algorithms::fused::recipe::Slot;
use crate::algorithms::fused::schedule::{Form, Schedule};
use crate::code::program::{Index, Operand, Word};
use warpcraft_kernels::fused::{Await, BATCH, Publish};

/// One reduction's accumulator for one of a thread's rows. Its registers change in place.
pub(super) struct Accumulator {
    step: usize,
    row: usize,
    reducer: Table<Reducer>,
    op: usize,
    /// Where it starts among the words of all the formula's reductions.
    first_word: usize,
    pub(super) words: Value,
}

impl Generator<'_> {
    /// The identity, for each row and each reduction that folds in this stage.
    pub(super) fn accumulators(&mut self, stage: usize) -> Vec<Accumulator> {
        let (mut all, mut first_word) = (Vec::new(), 0);
        for (step, reducer, op) in self.recipe.formula.reductions() {
            for row in (0..self.pack_rows()).filter(|_| self.levels[step].stage == stage + 1) {
                let words = self.code.call(reducer.identity, op, Vec::new());
                all.push(Accumulator { step, row, reducer, op, first_word, words });
            }
            first_word += reducer.words();
        }
        all
    }

    fn clear(&mut self, acc: &Accumulator) {
        self.code.call_into(&acc.words, acc.reducer.identity, acc.op, Vec::new());
    }

    /// Combines an accumulator with a later one.
    pub(super) fn append(&mut self, acc: &Accumulator, later: &[Word]) {
        self.code.call_into(&acc.words, acc.reducer.combine, acc.op, [&acc.words, later].concat());
    }

    /// Adds a computed tile to the accumulators.
    pub(super) fn fold_tile(&mut self, tile: &Tile, accumulators: &[Accumulator]) {
        let rows = self.pack_rows();
        for acc in accumulators {
            let step = &self.recipe.formula.steps[acc.step];
            let is_masked = matches!(step.kind, Kind::Reduce { is_masked: true, .. });
            let (inputs, mask) = step.arguments.split_at(step.arguments.len() - usize::from(is_masked));
            let elements = Vec::from_iter((acc.row..tile.packs.len() * tile.vector).step_by(rows));
            let pack = |element: usize| &tile.packs[element / tile.vector];
            if acc.reducer.batch.exists && !is_masked {
                // The elements that exist come before those that do not.
                for batch in elements.chunks(BATCH) {
                    let is_one_pack = batch[0] / tile.vector == batch[batch.len() - 1] / tile.vector;
                    let mut len = || {
                        batch.iter().fold(0.into(), |len, &element| self.code.add(len, pack(element).exists))
                    };
                    let len = if is_one_pack { batch.len().into() } else { len() };
                    let mut from = [&acc.words, &self.code.split(len)[..1]].concat();
                    from.extend(
                        batch.iter().cycle().take(BATCH).flat_map(|&element| self.arguments(inputs, element)),
                    );
                    if acc.reducer.is_indexed {
                        let start = batch[0] / tile.vector;
                        let offset = |element: usize| {
                            (element / tile.vector - start) * tile.step + element % tile.vector / rows
                        };
                        from.extend(self.code.split(tile.packs[start].position));
                        from.extend(
                            batch
                                .iter()
                                .cycle()
                                .take(BATCH)
                                .map(|&element| Operand::Constant(offset(element) as u32)),
                        );
                    }
                    self.when(pack(batch[0]).exists, |this| {
                        this.code.call_into(&acc.words, acc.reducer.batch, acc.op, from)
                    });
                }
                continue;
            }
            for element in elements {
                let mut counts = pack(element).exists;
                if is_masked {
                    let flag = self.code.join(&self.arguments(mask, element));
                    counts = self.code.both(counts, flag);
                }
                let index = self.code.split(pack(element).position.plus(element % tile.vector / rows));
                let from = [&acc.words, &index[..], &self.arguments(inputs, element)].concat();
                self.when(counts, |this| this.code.call_into(&acc.words, acc.reducer.fold, acc.op, from));
            }
        }
    }

    /// Gives each of so many lanes of a warp the total of them all.
    fn butterfly(&mut self, accumulators: &[Accumulator], lanes: usize) {
        for bits in (0..lanes.ilog2()).map(|level| self.recipe.schedule.side << level) {
            for acc in accumulators {
                let other = self.code.shuffle(&acc.words, bits);
                let mut pair = [&acc.words[..], &other].concat();
                if !acc.reducer.is_commutative {
                    let is_later = self.code.digit(self.thread, bits, 2);
                    pair = self.code.choose_words(is_later, &[&other[..], &acc.words].concat(), &pair);
                }
                self.code.call_into(&acc.words, acc.reducer.combine, acc.op, pair);
            }
        }
    }

    /// Gives each lane the total of all in its block that share its rows. The whole block runs it.
    pub(super) fn combine_lanes(&mut self, accumulators: &[Accumulator]) {
        let Schedule { side, lanes, threads, .. } = self.recipe.schedule;
        let in_warp = lanes.min(32 / side);
        self.butterfly(accumulators, in_warp);
        let warps = lanes / in_warp;
        if warps == 1 {
            return;
        }
        // Each word has a place for each warp and row. No place is used twice, so one barrier is enough.
        let (places, start) = (threads / 32 * side, self.shared_words);
        let words = || accumulators.iter().flat_map(|acc| &acc.words);
        self.shared_words += words().count() * places;
        let beside = self.code.digit(self.thread, 1, side);
        let place_of = |this: &mut Self, warp: Index| {
            let first = this.code.multiply(warp, side);
            this.code.add(first, beside).plus(start)
        };
        let (warp, lane) =
            (self.code.digit(self.thread, 32, threads / 32), self.code.digit(self.thread, side, in_warp));
        let (own, is_first) = (place_of(self, warp), self.code.less(lane, 1));
        self.when(is_first, |this| {
            for (number, &word) in words().enumerate() {
                this.code.store(None, own.plus(number * places), [4; 3], &[word]);
            }
        });
        self.code.barrier();

        // Each warp then combines the totals of its row's warps, which some of its lanes share out.
        let readers = warps.min(in_warp);
        let (set, reader) = (
            self.code.digit(self.thread, 32 * warps, threads / 32 / warps),
            self.code.digit(self.thread, side, readers),
        );
        let (first, skipped) = (self.code.multiply(set, warps), self.code.multiply(reader, warps / readers));
        let first = self.code.add(first, skipped);
        let mut place = place_of(self, first);
        for acc in accumulators {
            self.clear(acc);
            for warp in 0..warps / readers {
                let word =
                    |number: usize| self.code.load(None, place.plus(number * places + warp * side), 4, 4);
                let total = Vec::from_iter((0..acc.words.len()).flat_map(word));
                self.append(acc, &total);
            }
            place = place.plus(acc.words.len() * places);
        }
        self.butterfly(accumulators, readers);
    }

    /// Whether this is the first of its block's threads that share its rows, and those exist.
    pub(super) fn is_leader(&mut self) -> Index {
        let is_first = self.code.less(self.lane, 1);
        self.code.both(self.has_row, is_first)
    }

    /// Where the words of an accumulator's partial result are, for one block along the row.
    fn partial(&mut self, acc: &Accumulator, part: Index) -> Index {
        let words: usize = self.recipe.formula.reductions().map(|(_, reducer, _)| reducer.words()).sum();
        let parts = self.slot(Slot::Parts);
        let before = self.code.multiply(self.row.plus(acc.row), parts);
        let number = self.code.add(before, part);
        self.code.multiply(number, words).plus(acc.first_word)
    }

    /// Whether blocks wait for each other's partials. Otherwise only the last to end reads them.
    fn awaits_partials(&self) -> bool {
        matches!(self.recipe.schedule.form, Form::Resident { .. })
    }

    fn write_partial(&mut self, place: Index, word: Word) {
        if !self.awaits_partials() {
            return self.code.store(Some(self.recipe.partials()), place, [4; 3], &[word]);
        }
        let [low, high] = self.code.split(place);
        self.code.call(collective::<Publish>(), self.recipe.ops, vec![low, high, word]);
    }

    fn read_partial(&mut self, place: Index) -> Value {
        if !self.awaits_partials() {
            return self.code.load(Some(self.recipe.partials()), place, 4, 4);
        }
        let cell = self.code.split(place).to_vec();
        self.code.call(collective::<Await>(), self.recipe.ops + 1, cell)
    }

    /// Writes the block's totals for the other blocks along its rows.
    pub(super) fn publish(&mut self, accumulators: &[Accumulator], part: Index) {
        let is_leader = self.is_leader();
        self.when(is_leader, |this| {
            for acc in accumulators {
                let place = this.partial(acc, part);
                acc.words
                    .iter()
                    .enumerate()
                    .for_each(|(number, &word)| this.write_partial(place.plus(number), word));
            }
        });
    }

    /// Sets the accumulators to the totals of what the blocks have published, in order. The whole block runs it.
    pub(super) fn combine_parts(&mut self, accumulators: &[Accumulator]) {
        let (parts, lanes) = (self.slot(Slot::Parts), self.recipe.schedule.lanes);
        let each = self.code.shift_right(parts.plus(lanes - 1), lanes.ilog2() as usize);
        let first = self.code.multiply(self.lane, each);
        let end = self.code.add(first, each);
        let (part, end) = (self.code.variable(first), self.code.min(end, parts));
        accumulators.iter().for_each(|acc| self.clear(acc));
        let has_parts = self.code.less(part, end);
        let has_parts = self.code.both(self.has_row, has_parts);
        self.when(has_parts, |this| {
            this.repeat(|this| {
                for acc in accumulators {
                    let place = this.partial(acc, part);
                    let word = |number: usize| this.read_partial(place.plus(number));
                    let partial = Vec::from_iter((0..acc.words.len()).flat_map(word));
                    this.append(acc, &partial);
                }
                this.code.set(part, part.plus(1));
                this.code.less(part, end)
            })
        });
        self.combine_lanes(accumulators);
    }

    /// Makes each total's result the value of its step.
    pub(super) fn finish(&mut self, accumulators: &[Accumulator]) {
        for acc in accumulators {
            let result = self.code.call(acc.reducer.finish, acc.op, acc.words.clone());
            self.values[acc.step].push(result);
        }
    }
}
