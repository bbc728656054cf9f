//! The random choices that families make their cases from.

use crate::case::{Array, Contents};
use crate::element::Type;
use rand::prelude::*;

/// The most segments, since their offsets are made on the host.
const MOST_SEGMENTS: usize = 30_000_000;

pub struct Draw {
    rng: StdRng,
    /// About how many elements the case should have.
    pub len: usize,
}

impl Draw {
    /// Case `number` of `count` in a family. Their lengths are spread evenly over these powers of ten.
    pub fn new(seed: u64, [number, count]: [usize; 2], [least, most]: [f64; 2]) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let place = (number as f64 + rng.random::<f64>()) / count as f64;
        let mut draw = Self { rng, len: 0 };
        draw.len = draw.rounded(10f64.powf(least + place * (most - least)) as usize, 0.1);
        draw
    }

    /// With this chance, the power of two at or below a number.
    fn rounded(&mut self, number: usize, chance: f64) -> usize {
        if self.chance(chance) { 1 << number.max(1).ilog2() } else { number.max(1) }
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.rng.random_bool(chance)
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.rng);
    }

    /// A number whose logarithm is uniform. It is now and then a power of two.
    pub fn between(&mut self, least: usize, most: usize) -> usize {
        let ratio = (most.max(least) + 1) as f64 / least as f64;
        let number = (least as f64 * ratio.powf(self.rng.random())) as usize;
        self.rounded(number, 0.25).max(least)
    }

    /// Lengths of at least 2 whose product is about `len`.
    pub fn shape(&mut self, rank: usize) -> Vec<usize> {
        let mut shape = Vec::new();
        for later in (1..rank).rev() {
            let left = self.len / shape.iter().product::<usize>();
            shape.push(self.between(2, left >> later));
        }
        shape.push((self.len / shape.iter().product::<usize>()).max(2));
        self.shuffle(&mut shape);
        shape
    }

    /// The rows and the odd width of an image or a matrix. Neither is more than 64 times the other.
    pub fn odd_matrix(&mut self) -> [usize; 2] {
        let width = self.between((self.len.isqrt() / 8).max(2), self.len.isqrt() * 8) | 1;
        [(self.len / width).max(2), width]
    }

    /// `[outer, len, inner]`, for work along the middle axis. Often that is the first axis or the last.
    pub fn around_axis(&mut self) -> [usize; 3] {
        match (self.rng.random_range(0..5), &self.shape(2)[..], &self.shape(3)[..]) {
            (0 | 1, &[rows, len], _) => [rows, len, 1],
            (2 | 3, &[len, columns], _) => [1, len, columns],
            (_, _, shape) => [shape[0], shape[1], shape[2]],
        }
    }

    /// Offsets of segments that have about `len` elements in all, with that number and a description of their lengths.
    pub fn segments(&mut self, kind: Type) -> (Array, usize, String) {
        let least = (self.len / MOST_SEGMENTS + 1) * if self.len > MOST_SEGMENTS { 2 } else { 1 };
        let mean = self.between(least, (self.len / 4).min(1 << 17));
        let form =
            self.one_of(&["equal", "uniform", "uniform", "heavy-tailed", "mostly empty", "one holds half"]);
        let count = (self.len / mean).max(1);
        let (mut offsets, mut end) = (vec![0], 0);
        for number in 0..count {
            let unit = self.rng.random::<f64>();
            let len = match form {
                "equal" => mean as f64,
                "uniform" => unit * (2 * mean + 1) as f64,
                "heavy-tailed" => 0.25 * mean as f64 * (1.0 - unit).powf(-0.75),
                "mostly empty" => (unit - 0.9).max(0.0) * 200.0 * mean as f64,
                _ if number == count / 3 => (self.len / 2) as f64,
                _ => unit * (mean + 1) as f64,
            };
            end = (end + len as usize).min(self.len + self.len / 8);
            offsets.push(end as u64);
        }
        offsets[count] = offsets[count].max(1);
        let len = offsets[count] as usize;
        (Array { kind, len: count + 1, contents: Contents::Listed(offsets) }, len, form.into())
    }

    /// How many elements past an aligned address each of so many arrays starts. Most cases have all of them aligned.
    pub fn skews(&mut self, count: usize) -> Vec<usize> {
        let is_skewed = self.chance(0.25);
        (0..count).map(|_| if is_skewed { self.rng.random_range(0..16) } else { 0 }).collect()
    }
}
