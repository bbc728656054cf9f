//! Loads, computes and stores the elements that a thread takes at once.

use super::{Generator, Value};
use crate::algorithms::fused::formula::{Kind, Sink, Step};
use crate::algorithms::fused::recipe::{Access, Slot, Stride};
use crate::algorithms::fused::schedule::Form;
use crate::code::program::{Index, Source, Word};
use std::ops::Range;
use warpcraft_kernels::io::port::words_of;

/// The elements that a later stage loads at once where registers are capped.
const LATE_ELEMENTS: usize = 16;

pub(super) struct Pack {
    /// Its first position in the row. For a pack that does not exist, it is that of one which does.
    pub(super) position: Index,
    pub(super) exists: Index,
}

/// Element `k` of pack `p` is the tile's element `p * vector + k`.
pub(super) struct Tile {
    pub(super) packs: Vec<Pack>,
    pub(super) vector: usize,
    /// In a reduction, the positions from each pack to the next.
    pub(super) step: usize,
    /// In a tiled kernel, where each pack's first element is in the staged copy of a transposed array.
    pub(super) cells: Vec<Index>,
}

impl Tile {
    pub(super) fn new(packs: impl IntoIterator<Item = Pack>, vector: usize) -> Self {
        Self { packs: packs.into_iter().collect(), vector, step: 0, cells: Vec::new() }
    }
}

/// One column of a result whose columns have these sizes.
pub(super) fn column_of(result: &[Word], sizes: &[usize], column: usize) -> Value {
    result[words_of(&sizes[..column])..words_of(&sizes[..=column])].to_vec()
}

impl Generator<'_> {
    /// The schedule's packs from `first` on, each so many packs after the last. The first `sure` of them exist.
    ///
    /// A pack past the `end` repeats the last of those. So every load is unconditional, which lets them all be in
    /// flight at once, and an op sees only real elements.
    pub(super) fn tile(&mut self, first: Index, end: Index, apart: usize, sure: usize) -> Tile {
        let step = apart * self.pack_positions();
        let pack = |number: usize| {
            let position = first.plus(number * step);
            if number < sure {
                return Pack { position, exists: 1.into() };
            }
            let exists = self.code.less(position, end);
            Pack { position: self.code.choose(exists, position, first.plus((sure - 1) * step)), exists }
        };
        Tile { step, ..Tile::new((0..self.recipe.schedule.packs).map(pack), self.recipe.schedule.vector) }
    }

    /// Divides an index by the length in a slot, and returns the remainder.
    pub(super) fn take_digit(&mut self, index: &mut Index, divisor: Slot) -> Index {
        let [len, multiplier, shift] =
            [0, 1, 2].map(|word| self.code.read(Source::Slot(self.recipe.slot(divisor) + word)));
        let quotient = self.code.divide(*index, multiplier, shift);
        let whole = self.code.multiply(quotient, len);
        self.code.subtract(std::mem::replace(index, quotient), whole)
    }

    /// An index as a coordinate along each of some dimensions.
    pub(super) fn coordinates(&mut self, mut index: Index, dims: Range<usize>) -> Vec<Index> {
        let mut coordinates = Vec::new();
        for dim in dims.start..dims.end - 1 {
            coordinates.push(self.take_digit(&mut index, Slot::Dim(dim)));
        }
        coordinates.push(index);
        coordinates
    }

    /// The offset in an array of coordinates along the dimensions from `first` on.
    pub(super) fn offset(&mut self, array: usize, coordinates: &[Index], first: usize) -> Index {
        (first..).zip(coordinates).fold(0.into(), |offset, (dim, &coordinate)| {
            let stride = match self.recipe.arrays[array].strides[dim] {
                Stride::Zero => 0.into(),
                Stride::One => 1.into(),
                Stride::Other => self.slot(Slot::Stride { array, dim }),
            };
            let step = self.code.multiply(coordinate, stride);
            self.code.add(offset, step)
        })
    }

    fn pack_offset(&mut self, array: usize, coordinates: &[Index]) -> Index {
        let within = self.offset(array, coordinates, self.recipe.kept);
        self.code.add(self.row_offsets[array], within)
    }

    /// The dimension that packs run along.
    fn inner(&self) -> usize {
        if self.recipe.schedule.is_across { 0 } else { self.recipe.kept }
    }

    /// The offset of element `k` of a pack.
    fn within_pack(&mut self, array: usize, pack: Index, k: usize) -> Index {
        let step = self.offset(array, &[k.into()], self.inner());
        self.code.add(pack, step)
    }

    /// The values of a step that is a load or an offset, for the pack at an offset.
    fn load_pack(&mut self, kind: Kind, array: usize, offset: Index, vector: usize) -> Vec<Value> {
        let Access { size, is_vector, skew, strides, .. } = self.recipe.arrays[array];
        if is_vector && vector > 1 || skew.is_some() && vector * size >= 4 {
            let words = match skew {
                Some(skew) => self.code.load_skewed(array, offset, [size, vector * size, skew]),
                None => self.code.load(Some(array), offset, size, vector * size),
            };
            return (0..vector).map(|k| self.code.part(&words, k * size, size)).collect();
        }
        let distinct = if strides[self.inner()] == Stride::Zero { 1 } else { vector };
        let element = |k: usize| match (kind, self.within_pack(array, offset, k)) {
            (Kind::Offset(_), offset) => self.code.split(offset).to_vec(),
            (_, offset) => self.code.load(Some(array), offset, size, size),
        };
        Vec::from_iter((0..distinct).map(element)).into_iter().cycle().take(vector).collect()
    }

    pub(super) fn store_pack(&mut self, array: usize, offset: Index, values: &[Value]) {
        let Access { size, unit, is_vector, .. } = self.recipe.arrays[array];
        if is_vector && values.len() > 1 {
            let (words, bytes) = (self.code.pack(values.concat(), size), values.len() * size);
            return self.code.store(Some(array), offset, [size, bytes, bytes.min(16)], &words);
        }
        for (k, value) in values.iter().enumerate() {
            let offset = self.within_pack(array, offset, k);
            self.code.store(Some(array), offset, [size, size, unit], value);
        }
    }

    /// A step's value at an element of the tile. For one that does not vary along a row, that may be a row's number.
    pub(super) fn value(&self, step: usize, element: usize) -> Value {
        self.values[step][if self.levels[step].is_element { element } else { element % self.pack_rows() }]
            .clone()
    }

    /// The words of these steps' values at an element.
    pub(super) fn arguments(&self, steps: &[usize], element: usize) -> Value {
        steps.iter().flat_map(|&step| self.value(step, element)).collect()
    }

    /// Computes a step that is a map, at an element.
    fn call(&mut self, step: usize, element: usize) -> Value {
        let Step { kind: Kind::Call { function, op, column }, ref arguments, .. } =
            self.recipe.formula.steps[step]
        else {
            panic!("it is no map")
        };
        column_of(
            &self.code.call(function.call, op, self.arguments(arguments, element)),
            function.sizes,
            column,
        )
    }

    /// Computes what becomes known of the thread's rows at the start of a stage, once its reductions have finished.
    pub(super) fn compute_rows(&mut self, stage: usize) {
        let (steps, rows) = (&self.recipe.formula.steps, self.pack_rows());
        for (number, Step { kind, arguments, size }) in steps.iter().enumerate() {
            if self.levels[number].is_element || self.levels[number].stage != stage {
                continue;
            }
            self.values[number] = match *kind {
                Kind::Load(array) | Kind::Offset(array) => {
                    self.load_pack(*kind, array, self.row_offsets[array], rows)
                }
                Kind::Scalar(scalar) => {
                    vec![self.code.read_words(self.recipe.slot(Slot::Scalar(scalar)), *size); rows]
                }
                Kind::Call { .. } => (0..rows).map(|row| self.call(number, row)).collect(),
                Kind::Column(column) => {
                    let Kind::Reduce { reducer, .. } = steps[arguments[0]].kind else {
                        panic!("a column is of a reduction")
                    };
                    self.values[arguments[0]]
                        .iter()
                        .map(|result| column_of(result, reducer.sizes, column))
                        .collect()
                }
                Kind::Reduce { .. } => continue,
            };
        }
    }

    /// The steps that a stage loads or computes for each element. Their earlier values are dropped.
    fn start_stage(&mut self, stage: usize) -> Vec<usize> {
        let steps = &self.recipe.formula.steps;
        let mut is_due =
            Vec::from_iter(self.levels.iter().map(|level| level.is_element && level.needed[0] == stage));
        if let Form::Resident { recomputes: true, .. } = self.recipe.schedule.form {
            let mut is_needed = vec![false; steps.len()];
            self.recipe.formula.sunk().for_each(|output| is_needed[output] = stage == self.last_stage);
            for (number, Step { kind, arguments, size }) in steps.iter().enumerate().rev() {
                let level = self.levels[number];
                if level.is_element && is_needed[number]
                    || matches!(kind, Kind::Reduce { .. }) && level.stage == stage + 1
                {
                    arguments.iter().for_each(|&argument| is_needed[argument] = true);
                    is_due[number] |= matches!(kind, Kind::Call { .. } | Kind::Offset(_));
                }
                // A narrow element is taken out of its word again, so that only the word stays.
                for value in self.values[number]
                    .iter_mut()
                    .filter(|_| matches!(kind, Kind::Load(_)) && level.is_element)
                {
                    if let Some((word, byte)) = self.code.origin(value[0]) {
                        *value = self.code.part(&[word], byte, *size);
                    }
                }
            }
        }
        let due = Vec::from_iter((0..steps.len()).filter(|&number| is_due[number]));
        due.iter().for_each(|&number| self.values[number].clear());
        due
    }

    /// Computes the elements that a stage needs and lacks. In the last stage it also stores them, if that is the sink.
    /// Loads come first, so that they are in flight together.
    pub(super) fn compute_tile(&mut self, tile: &Tile, stage: usize) {
        let (formula, vector) = (&self.recipe.formula, tile.vector);
        let due = self.start_stage(stage);
        let dims = self.recipe.kept..self.recipe.rank;
        let places =
            Vec::from_iter(tile.packs.iter().map(|pack| self.coordinates(pack.position, dims.clone())));
        // Where registers are capped, the first stage's loads have taken most of them.
        let is_capped = matches!(self.recipe.schedule.form, Form::Resident { is_capped: true, .. });
        let together = if is_capped && stage > 0 { LATE_ELEMENTS.div_ceil(vector) } else { places.len() };
        // A pack that may repeat another is loaded with it, before that is stored.
        let sure = tile.packs.iter().filter(|pack| pack.exists == 1.into()).count();
        let mut loaded = 0;
        for (p, (pack, coordinates)) in tile.packs.iter().zip(&places).enumerate() {
            let until = (p + 1).next_multiple_of(together);
            let until = if until < sure { until } else { places.len() };
            for (pack, coordinates) in
                places[..until].iter().enumerate().skip(std::mem::replace(&mut loaded, until))
            {
                for &number in &due {
                    if let kind @ (Kind::Load(array) | Kind::Offset(array)) = formula.steps[number].kind {
                        let values = self.load_staged(array, tile, pack).unwrap_or_else(|| {
                            let offset = self.pack_offset(array, coordinates);
                            self.load_pack(kind, array, offset, vector)
                        });
                        self.values[number].extend(values);
                    }
                }
            }
            let elements = p * vector..(p + 1) * vector;
            for &number in &due {
                while matches!(formula.steps[number].kind, Kind::Call { .. })
                    && self.values[number].len() < elements.end
                {
                    let next = self.values[number].len();
                    let values = self
                        .call_packed(number, next..elements.end)
                        .unwrap_or_else(|| vec![self.call(number, next)]);
                    self.values[number].extend(values);
                }
            }
            if formula.sink == Sink::Elements && stage == self.last_stage {
                self.when(pack.exists, |this| {
                    for (array, &output) in formula.outputs.iter().enumerate() {
                        let offset = this.pack_offset(array, coordinates);
                        let values =
                            Vec::from_iter(elements.clone().map(|element| this.value(output, element)));
                        this.store_pack(array, offset, &values);
                    }
                });
            }
        }
    }

    /// Stores each output's value for each of the thread's rows.
    pub(super) fn store_totals(&mut self) {
        for (array, &output) in self.recipe.formula.outputs.iter().enumerate() {
            self.store_pack(array, self.row_offsets[array], &self.values[output].clone());
        }
    }
}
