//! The forms of a fused kernel.

use super::tile::{Pack, Tile};
use super::{Generator, Value, collective};
use crate::algorithms::fused::formula::Sink;
use crate::algorithms::fused::recipe::Slot;
use crate::algorithms::fused::schedule::{Schedule, chained_tiles};
use crate::code::program::{Index, Operand, Source, Word};
use warpcraft_kernels::fused::{Arrive, Place, Rank, Ticket};

impl Generator<'_> {
    /// A tile for each thread, element by element.
    pub(super) fn once(&mut self) {
        let part = self.code.read(Source::BlockX);
        self.compute_rows(0);
        let (first, end) = (self.first_position(part), self.packed_span()[1]);
        let has_elements = self.code.less(first, end);
        self.when(has_elements, |this| {
            let tile = this.tile(first, end, this.recipe.schedule.lanes, 1);
            this.compute_tile(&tile, 0);
        });
        self.on_edges(part, |this, tile| this.compute_tile(tile, 0));
    }

    /// A reduction that streams its rows. Blocks take a row's tiles in turn, and the last to end combines their partials.
    pub(super) fn looped(&mut self, split: bool) {
        let Schedule { packs, lanes, is_blocked, .. } = self.recipe.schedule;
        let positions = packs * self.pack_positions();
        let (group, part) = (self.code.read(Source::BlockX), self.code.read(Source::BlockY));
        let parts = self.slot(Slot::Parts);
        self.find_rows(group);
        let totals = self.accumulators(0);
        self.when(self.has_row, |this| this.compute_rows(0));

        let (first, end, step) = if is_blocked {
            let (lane, chunk, len) = (self.lane_of_all(part), self.slot(Slot::Chunk), self.slot(Slot::Len));
            let first = self.code.multiply(lane, chunk);
            let end = self.code.add(first, chunk);
            (first, self.code.min(end, len), positions.into())
        } else {
            (self.first_position(part), self.packed_span()[1], self.code.multiply(parts, lanes * positions))
        };
        let position = self.code.variable(first);
        let take_tile = |this: &mut Self, accumulators: &[_]| {
            let tile = this.tile(position, end, if is_blocked { 1 } else { lanes }, 1);
            this.compute_tile(&tile, 0);
            this.fold_tile(&tile, accumulators);
            let next = this.code.add(position, step);
            this.code.set(position, next);
            this.code.less(position, end)
        };
        let has_elements = self.code.less(position, end);
        let has_elements = self.code.both(self.has_row, has_elements);
        self.when(has_elements, |this| {
            let formula = &this.recipe.formula;
            if !formula.reductions().any(|(_, reducer, _)| reducer.is_pairwise) {
                return this.repeat(|this| take_tile(this, &totals));
            }
            // Sums of floats go in short chains, whose totals make a second one.
            this.repeat(|this| {
                let (chains, tiles) = (this.accumulators(0), this.code.variable(0));
                this.repeat(|this| {
                    let has_more = take_tile(this, &chains);
                    this.code.set(tiles, tiles.plus(1));
                    let has_room = this
                        .code
                        .less(tiles, chained_tiles(formula.steps.iter().map(|step| step.kind), positions));
                    this.code.both(has_more, has_room)
                });
                totals.iter().zip(&chains).for_each(|(total, chain)| this.append(total, &chain.words));
                this.code.less(position, end)
            });
        });
        self.on_edges(part, |this, tile| {
            this.compute_tile(tile, 0);
            this.fold_tile(tile, &totals);
        });

        self.combine_lanes(&totals);
        let is_last = self.code.variable(1);
        if split {
            let is_split = self.code.less(1.into(), parts);
            self.when(is_split, |this| {
                this.publish(&totals, part);
                this.code.barrier();
                let [group, _] = this.code.split(group);
                let last = this.code.call(collective::<Arrive>(), this.recipe.ops, vec![group]);
                let last = this.code.join(&last);
                this.code.set(is_last, last);
                this.when(is_last, |this| this.combine_parts(&totals));
            });
        }
        let is_leader = self.is_leader();
        let stores = self.code.both(is_last, is_leader);
        self.when(stores, |this| {
            this.finish(&totals);
            this.compute_rows(1);
            this.store_totals();
        });
    }

    /// Rows that stay in registers from stage to stage. Where several blocks hold one row, they meet at each reduction.
    pub(super) fn resident(&mut self, blocks: usize, sure: usize) {
        let Schedule { packs, lanes, is_blocked, .. } = self.recipe.schedule;
        let block =
            if blocks > 1 { self.ticket(self.recipe.ops + 2) } else { self.code.read(Source::BlockX) };
        let (group, part) =
            (self.code.shift_right(block, blocks.ilog2() as usize), self.code.digit(block, 1, blocks));
        self.find_rows(group);
        let lane = self.lane_of_all(part);
        let first = self.code.multiply(lane, self.pack_positions() * if is_blocked { packs } else { 1 });
        let [head, end] = self.packed_span();
        let first = self.code.add(head, first);
        let has_elements = self.code.less(first, end);
        let has_elements = self.code.both(self.has_row, has_elements);
        let tile = self.tile(first, end, if is_blocked { 1 } else { lanes * blocks }, sure);

        self.when(self.has_row, |this| this.compute_rows(0));
        for stage in 0..self.last_stage {
            let totals = self.accumulators(stage);
            let fold = |this: &mut Self, tile: &Tile| {
                this.compute_tile(tile, stage);
                this.fold_tile(tile, &totals);
            };
            self.when(has_elements, |this| fold(this, &tile));
            self.on_edges(part, fold);
            self.combine_lanes(&totals);
            if blocks > 1 {
                self.publish(&totals, part);
                self.combine_parts(&totals);
            }
            self.when(self.has_row, |this| {
                this.finish(&totals);
                this.compute_rows(stage + 1);
            });
        }
        if self.recipe.formula.sink == Sink::Totals {
            let is_first = self.code.less(lane, 1);
            let stores = self.code.both(self.has_row, is_first);
            self.when(stores, Self::store_totals);
        } else {
            self.when(has_elements, |this| this.compute_tile(&tile, this.last_stage));
            self.on_edges(part, |this, tile| this.compute_tile(tile, this.last_stage));
        }
    }

    /// Stream compaction. Ballots rank what each warp keeps, and a decoupled look-back gives the warp its place.
    pub(super) fn compacting(&mut self, mask: usize) {
        let Schedule { packs, lanes, .. } = self.recipe.schedule;
        let number = self.ticket(self.recipe.ops);
        let warp = self.code.digit(self.thread, 32, lanes / 32);
        let (in_tiles, in_warps) =
            (self.code.multiply(number, lanes * packs), self.code.multiply(warp, 32 * packs));
        let (start, lane) = (self.code.add(in_tiles, in_warps), self.code.digit(self.thread, 1, 32));
        let (first, len) = (self.code.add(start, lane), self.slot(Slot::Len));
        // Every lane must vote, so one that is past the end computes element 0.
        let pack = |number: usize| {
            let exists = self.code.less(first.plus(32 * number), len);
            Pack { position: self.code.choose(exists, first.plus(32 * number), 0.into()), exists }
        };
        let tile = Tile::new((0..packs).map(pack), 1);
        self.compute_rows(0);
        self.compute_tile(&tile, 0);

        // Only a bit for each element stays in registers while the block waits. The ballots are then taken again.
        let (mut kept, mut bits) = (Operand::Constant(0), Index::from(0));
        let rank = |this: &mut Self, kept: &mut Word, keeps: Index| {
            let [keeps, _] = this.code.split(keeps);
            let ranked = this.code.call(collective::<Rank>(), this.recipe.ops + 1, vec![*kept, keeps]);
            *kept = ranked[1];
            this.code.join(&ranked[..1])
        };
        for (element, pack) in tile.packs.iter().enumerate() {
            let keeps = self.code.join(&self.value(mask, element));
            let keeps = self.code.both(pack.exists, keeps);
            rank(self, &mut kept, keeps);
            let doubled = self.code.add(bits, bits);
            bits = self.code.add(doubled, keeps);
        }
        let [number, _] = self.code.split(number);
        let place = self.code.call(collective::<Place>(), self.recipe.ops + 2, vec![number, kept]);
        let (place, mut kept) = (self.code.join(&place), Operand::Constant(0));
        for element in 0..packs {
            let keeps = self.code.digit(bits, 1 << (packs - 1 - element), 2);
            let rank = rank(self, &mut kept, keeps);
            let place = self.code.add(place, rank);
            self.when(keeps, |this| {
                for (array, &output) in this.recipe.formula.outputs.iter().enumerate() {
                    this.store_pack(array, place, &[this.value(output, element)]);
                }
            });
        }
    }

    /// The words of so many consecutive elements, for another kernel's load.
    pub(super) fn in_place_of_load(&mut self, count: usize) -> Value {
        let (first, vector) = (self.code.position(), self.recipe.schedule.vector.min(count));
        let packs = (0..count).step_by(vector).map(|k| Pack { position: first.plus(k), exists: 1.into() });
        self.compute_rows(0);
        self.compute_tile(&Tile::new(packs, vector), 0);
        let output = self.recipe.formula.outputs[0];
        let words = (0..count).flat_map(|element| self.value(output, element)).collect();
        self.code.pack(words, self.recipe.formula.steps[output].size)
    }

    fn ticket(&mut self, op: usize) -> Index {
        let ticket = self.code.call(collective::<Ticket>(), op, Vec::new());
        self.code.join(&ticket)
    }

    /// The thread's place among all those that share its rows.
    fn lane_of_all(&mut self, part: Index) -> Index {
        let before = self.code.multiply(part, self.recipe.schedule.lanes);
        self.code.add(before, self.lane)
    }

    /// Where the thread's first pack of a block's first tile starts.
    fn first_position(&mut self, part: Index) -> Index {
        let Schedule { packs, lanes, .. } = self.recipe.schedule;
        let before = self.code.multiply(part, lanes * packs);
        let pack = self.code.add(before, self.lane);
        let position = self.code.multiply(pack, self.pack_positions());
        let [head, _] = self.packed_span();
        self.code.add(head, position)
    }

    /// The positions at which the first pack of the thread's row starts, and its last ends.
    fn packed_span(&mut self) -> [Index; 2] {
        let Schedule { vector, has_edges, lead, .. } = self.recipe.schedule;
        let Some(lead) = lead else {
            return [if has_edges { self.slot(Slot::Head) } else { 0.into() }, self.slot(Slot::End)];
        };
        let (before, len) = (self.code.subtract(0.into(), self.row_offsets[lead]), self.slot(Slot::Len));
        let head = self.code.digit(before, 1, vector);
        let rest = self.code.subtract(len, head);
        let tail = self.code.digit(rest, 1, vector);
        [head, self.code.subtract(len, tail)]
    }

    /// Gives threads of the first block one each of the elements before the first pack and after the last.
    fn on_edges(&mut self, part: Index, take: impl FnOnce(&mut Self, &Tile)) {
        if !self.recipe.schedule.has_edges {
            return;
        }
        let is_first = self.code.less(part, 1);
        let is_first = self.code.both(self.has_row, is_first);
        self.swap_edge_values();
        self.when(is_first, |this| {
            let ([head, end], len) = (this.packed_span(), this.slot(Slot::Len));
            let (is_head, past_head) = (this.code.less(this.lane, head), this.code.subtract(this.lane, head));
            let in_tail = this.code.add(end, past_head);
            let position = this.code.choose(is_head, this.lane, in_tail);
            let exists = this.code.less(position, len);
            this.when(exists, |this| take(this, &Tile::new([Pack { position, exists: 1.into() }], 1)));
        });
        self.swap_edge_values();
    }

    fn swap_edge_values(&mut self) {
        for step in (0..self.levels.len()).filter(|&step| self.levels[step].is_element) {
            std::mem::swap(&mut self.values[step], &mut self.edge_values[step]);
        }
    }
}
