//! All that a seed decides: shapes, values, layouts and arguments.

use crate::common::{compare, random_bits, with_ties};
use crate::layout::{Groups, Layout};
use crate::number::{Plain, equal};
use crate::operand::{Element, Operand, Same, assert_all};
use rand::prelude::*;
use std::any::type_name;
use std::fmt::{Debug, Write};
use warpcraft::prelude::*;
use warpcraft::{ArrayViewMut, Result};

/// A sum of this many ones and a few more is exact in `f32`, and a sort has taken its last path well below it.
const LARGEST: usize = (1 << 24) - 1000;

pub struct Case {
    pub seed: u64,
    pub device: Device,
    pub rng: StdRng,
    /// The most elements that one of its arrays has.
    pub size: usize,
    /// What has been chosen, for the report of a failure.
    pub notes: String,
}

impl Case {
    pub fn new(device: &Device, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let exponents = if rng.random_bool(0.9) { 0.0..17.0 } else { 17.0..24.0 };
        let mut size = f64::exp2(rng.random_range(exponents)) as usize;
        // Tiles end at small multiples of powers of two.
        if size > 8 && rng.random_bool(0.3) {
            size = (size & (!0 << (size.ilog2() - 1))) + rng.random_range(0..3) - 1;
        }
        Self { seed, device: device.clone(), rng, size: size.min(LARGEST), notes: String::new() }
    }

    /// Puts a choice in the report.
    pub fn note<T: Debug>(&mut self, name: &str, value: T) -> T {
        writeln!(self.notes, "  {name}: {value:?}").unwrap();
        value
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    pub fn flag(&mut self, name: &str) -> bool {
        let flag = self.rng.random();
        self.note(name, flag)
    }

    /// A number from 1 to `most`, with each magnitude as likely as another.
    pub fn up_to(&mut self, most: usize) -> usize {
        (((most + 1) as f64).powf(self.rng.random()) as usize).clamp(1, most.max(1))
    }

    pub fn order(&mut self) -> Order {
        let order = self.pick(&[Order::Ascending, Order::Descending]);
        self.note("order", order)
    }

    /// The bits that a comparator looks at: a few, or most.
    pub fn mask(&mut self) -> u64 {
        let mask = self.rng.random::<u64>() >> self.rng.random_range(0..64);
        self.note("mask", mask)
    }

    pub fn axis(&mut self, shape: &[usize]) -> usize {
        let axis = self.rng.random_range(0..shape.len());
        self.note("axis", axis)
    }

    /// A shape of at least one axis, and now and then of no elements.
    pub fn shape(&mut self) -> Vec<usize> {
        let rank = self.pick(&[1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8]);
        self.shape_of(rank, self.size)
    }

    pub fn shape_of(&mut self, rank: usize, most: usize) -> Vec<usize> {
        let (mut shape, mut left) = (Vec::new(), most.max(1));
        for axes_left in (1..=rank).rev() {
            let len = if axes_left == 1 { left } else { self.up_to(left) };
            let len = if axes_left > 1 && self.rng.random_bool(0.3) { 1 << len.ilog2() } else { len };
            left /= len;
            shape.push(if self.rng.random_bool(0.01) { 0 } else { len });
        }
        shape.shuffle(&mut self.rng);
        shape
    }

    pub fn bits<T: Element>(&mut self, len: usize) -> Vec<T> {
        random_bits(len, self.rng.random())
    }

    /// Numbers of some distribution, in some order. Extremes, both zeros and NaNs are among them.
    pub fn numbers<T: Plain>(&mut self, len: usize) -> Vec<T> {
        let spread = self.pick(&["any bits", "ties", "narrow", "some bits", "zeros"]);
        let mut values: Vec<T> = match self.note("values", spread) {
            "any bits" => self.bits(len),
            "ties" => with_ties(len, self.rng.random()),
            "narrow" => {
                let (low, width) = (self.rng.random_range(-100.0..100.0), self.up_to(1 << 30) as f64);
                (0..len).map(|_| T::of_real(low + width * self.rng.random::<f64>())).collect()
            }
            "some bits" => {
                let mask = self.rng.random::<u64>() & self.rng.random::<u64>() << self.rng.random_range(0..8);
                let mask = (mask >> self.rng.random_range(0..64)).to_le_bytes();
                let mut values = self.bits(len);
                let bytes = bytemuck::cast_slice_mut::<T, u8>(&mut values);
                bytes.iter_mut().enumerate().for_each(|(i, byte)| *byte &= mask[i % size_of::<T>()]);
                values
            }
            _ => {
                let share = self.pick(&[0.0, 0.001, 0.5, 0.999, 1.0]);
                (0..len).map(|_| if self.rng.random_bool(share) { T::ZERO } else { T::ONE }).collect()
            }
        };
        let order = self.pick(&[None, None, None, None, Some(Order::Ascending), Some(Order::Descending)]);
        if let Some(order) = self.note("already sorted", order) {
            values.sort_by(|a, b| compare(order, a, b));
        }
        values
    }

    /// Whole numbers so small that their sums and dot products are exact in `f32`, however they are grouped.
    pub fn small<T: Plain>(&mut self, len: usize) -> Vec<T> {
        let most = (LARGEST / len.max(1)).isqrt().clamp(1, 100) as i64;
        (0..len).map(|_| T::of_real(self.rng.random_range(-most..=most) as f64)).collect()
    }

    /// Numbers whose sums do not depend on grouping. Integers wrap, so any will do.
    pub fn summable<T: Plain>(&mut self, len: usize) -> Vec<T> {
        if T::IS_FLOAT { self.small(len) } else { self.numbers(len) }
    }

    /// Offsets from 0 to `len`, with empty segments among them.
    fn offsets(&mut self, len: usize) -> Vec<usize> {
        let (longest, mut offsets) = (self.up_to(2 * len + 2).max(2), vec![0]);
        while offsets.len() == 1 || offsets[offsets.len() - 1] < len || self.rng.random_bool(0.2) {
            offsets.push(len.min(offsets[offsets.len() - 1] + self.up_to(longest) - 1));
        }
        self.note("segments", offsets.len() - 1);
        offsets
    }

    /// Such offsets on the device, and their segments.
    pub fn segments<I: Plain>(&mut self, len: usize) -> Result<(Operand<I>, Groups)> {
        let offsets = self.offsets(len);
        let typed = Vec::from_iter(offsets.iter().map(|&offset| I::of_whole(offset as i128)));
        Ok((self.holding(&[typed.len()], &typed)?, Groups::between(offsets)))
    }

    /// Keys that come in runs, and those runs.
    pub fn keys<K: Plain>(&mut self, shape: &[usize]) -> Result<(Operand<K>, Groups)> {
        let offsets = self.offsets(shape.iter().product());
        let runs = offsets.windows(2).zip(self.numbers::<K>(offsets.len()));
        let keys = Vec::from_iter(runs.flat_map(|(ends, key)| std::iter::repeat_n(key, ends[1] - ends[0])));
        let keys = self.input(shape, |_, _| keys)?;
        let (values, len) = (&keys.values, keys.values.len());
        let edges = (0..=len).filter(|&i| i == 0 || i == len || !equal(&values[i - 1], &values[i]));
        let runs = Groups::between(edges.collect());
        Ok((keys, runs))
    }

    fn operand<T: Element>(&mut self, shape: &[usize], values: &[T], may_repeat: bool) -> Result<Operand<T>> {
        let layout = Layout::random(&mut self.rng, shape, may_repeat);
        self.note(type_name::<T>(), &layout);
        assert!(layout.room < 32 * LARGEST, "the fuzzer drew an array that would exhaust the memory");
        let background = self.bits(layout.room);
        Operand::new(&self.device, layout, background, values)
    }

    /// An array that holds exactly these values, and may be written.
    pub fn holding<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Result<Operand<T>> {
        self.operand(shape, values, false)
    }

    /// An array to read, in which an axis may repeat its first element.
    pub fn input<T: Element>(
        &mut self,
        shape: &[usize],
        values: impl FnOnce(&mut Self, usize) -> Vec<T>,
    ) -> Result<Operand<T>> {
        let values = values(self, shape.iter().product());
        self.operand(shape, &values, true)
    }

    /// An array to read and write.
    pub fn in_place<T: Element>(
        &mut self,
        shape: &[usize],
        values: impl FnOnce(&mut Self, usize) -> Vec<T>,
    ) -> Result<Operand<T>> {
        let values = values(self, shape.iter().product());
        self.holding(shape, &values)
    }

    /// An array to write, which holds any bits.
    pub fn output<T: Element>(&mut self, shape: &[usize]) -> Result<Operand<T>> {
        self.holding(shape, &[])
    }

    /// Room for at least `len` results, where the data decides their number.
    pub fn room<T: Element>(&mut self, len: usize) -> Result<Operand<T>> {
        let spare = self.pick(&[0, 1, 50]);
        self.output(&[len + spare])
    }

    /// Checks one of a call's two forms: that which makes its result, or that which writes to existing data.
    #[track_caller]
    pub fn either<T: Element, New: Into<DeviceArray<T>>>(
        &mut self,
        (shape, wanted, same): (&[usize], &[T], Same<T>),
        new: impl FnOnce() -> Result<New>,
        into: impl FnOnce(ArrayViewMut<T>) -> Result<()>,
    ) -> Result<()> {
        assert_eq!(wanted.len(), shape.iter().product(), "the oracle's result does not fill its shape");
        if self.flag("into") {
            let mut out = self.output(shape)?;
            into(out.view_mut())?;
            return out.expect(wanted, same);
        }
        let found: DeviceArray<T> = new()?.into();
        assert_eq!(found.shape(), shape);
        assert_all(&found.to_vec()?, wanted, same);
        Ok(())
    }

    /// The same, where the data decides the length, and the second form also writes that.
    #[track_caller]
    pub fn either_counted<T: Element>(
        &mut self,
        (wanted, same): (&[T], Same<T>),
        new: impl FnOnce() -> Result<DeviceVec<T>>,
        into: impl FnOnce(ArrayViewMut<T>, ArrayViewMut<u64>) -> Result<()>,
    ) -> Result<()> {
        if self.flag("into") {
            let (mut out, mut count) = (self.room(wanted.len())?, self.output(&[1])?);
            into(out.view_mut(), count.view_mut())?;
            count.expect(&[wanted.len() as u64], u64::eq)?;
            return out.expect(wanted, same);
        }
        assert_all(&new()?.to_vec()?, wanted, same);
        Ok(())
    }
}
