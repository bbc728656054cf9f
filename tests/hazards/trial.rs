//! The conditions under which an algorithm of the table runs, and arrays that notice a stray write.

use crate::common::*;
use std::cell::Cell;
use std::fmt::Debug;
use warpcraft::__private::{memory_used, refusing_allocation};
use warpcraft::prelude::*;
use warpcraft::{ArrayView, ArrayViewMut, ErrorKind, Number, Pod, Result};

/// How each array lies in its allocation.
#[derive(Clone, Copy, Debug)]
pub enum Placing {
    Aligned,
    /// Contiguous, and off by one, two or three elements, the arrays taking turns.
    Offset,
    /// In column-major order with gaps, and with the first axis reversed.
    Strided,
}

/// The numbers that get compared.
#[derive(Clone, Copy, Debug)]
pub enum Keys {
    /// With many ties, both zeros, the extremes and NaNs of both signs.
    Awkward,
    /// The identity of a minimum, which is also what a sort would pad with.
    Highest,
    Lowest,
    Falling,
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub device: Device,
    pub shape: [usize; 2],
    pub placing: Placing,
    pub keys: Keys,
    /// Whether each allocation of a call fails once before the call goes through.
    pub refuses: bool,
    /// The allocations that have failed so.
    pub refusals: Cell<usize>,
    /// Gives each array its seed and its offset.
    pub serial: Cell<u64>,
}

impl Trial {
    pub fn new(device: &Device, shape: [usize; 2], placing: Placing) -> Self {
        let (refusals, serial) = Default::default();
        Self { device: device.clone(), shape, placing, keys: Keys::Awkward, refuses: false, refusals, serial }
    }

    pub fn len(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    pub fn seed(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }

    pub fn keys<T: Number>(&self) -> Vec<T> {
        match self.keys {
            Keys::Awkward => with_ties(self.len(), self.seed()),
            Keys::Highest => vec![T::HIGHEST; self.len()],
            Keys::Lowest => vec![T::LOWEST; self.len()],
            Keys::Falling => (0..self.len() as u64).rev().map(Number::cast).collect(),
        }
    }

    /// Whole numbers below 128. Their sums overflow a byte, and are exact in an `f32`.
    pub fn amounts<T: Number>(&self) -> Vec<T> {
        random_bits::<u8>(self.len(), self.seed()).into_iter().map(|x| (x / 2).cast()).collect()
    }

    /// Elements for the strict ops.
    pub fn words(&self) -> Vec<u32> {
        random_bits(self.len(), self.seed()).into_iter().map(crate::kernels::real).collect()
    }

    /// An array of the trial's shape.
    pub fn matrix<T: Pod>(&self, values: &[T]) -> Result<Placed<T>> {
        self.array(&self.shape, values)
    }

    pub fn vector<T: Pod>(&self, values: &[T]) -> Result<Placed<T>> {
        self.array(&[values.len()], values)
    }

    /// An array of junk.
    pub fn output<T: Pod>(&self, shape: &[usize]) -> Result<Placed<T>> {
        self.array(shape, &junk(shape.iter().product()))
    }

    /// An array of rank 1 or 2.
    pub fn array<T: Pod>(&self, shape: &[usize], values: &[T]) -> Result<Placed<T>> {
        const MARGIN: usize = 32;
        let (rows, columns) = (shape[0], *shape.get(1).unwrap_or(&1));
        let (first, [down, across]) = match self.placing {
            Placing::Aligned => (MARGIN, [columns as isize, 1]),
            Placing::Offset => (MARGIN + 1 + self.seed() as usize % 3, [columns as isize, 1]),
            Placing::Strided => (MARGIN + 2 * rows, [-2, 2 * rows as isize + 1]),
        };
        let mut held = junk(2 * MARGIN + (2 * rows + 1) * (columns + 1));
        let mut places = Vec::with_capacity(values.len());
        for (index, &value) in values.iter().enumerate() {
            let place =
                first as isize + (index / columns) as isize * down + (index % columns) as isize * across;
            held[place as usize] = value;
            places.push(place as usize);
        }
        let (all, strides) =
            (DeviceVec::from_slice(&self.device, &held)?, [down, across][..shape.len()].into());
        Ok(Placed { all, held, places, first, shape: shape.into(), strides })
    }

    /// Makes a call. It gives `None` if an allocation was refused, as one is unless `granted` covers them all.
    pub fn attempt<T>(&self, granted: usize, call: &mut dyn FnMut() -> Result<T>) -> Option<Result<T>> {
        if !self.refuses {
            return Some(call());
        }
        let (before, _) = memory_used(&self.device);
        let (outcome, was_refused) = refusing_allocation(&self.device, granted, call);
        if !was_refused {
            return Some(outcome);
        }
        assert_error(outcome.map(drop), ErrorKind::OutOfMemory, &["refused"]);
        assert_eq!(memory_used(&self.device).0, before, "the refusal of allocation {granted} leaked");
        self.refusals.set(self.refusals.get() + 1);
        None
    }
}

pub fn junk<T: Pod>(len: usize) -> Vec<T> {
    vec![bytemuck::pod_read_unaligned(&vec![0x5a; size_of::<T>()]); len]
}

/// An array amid junk, and what the whole allocation held when it was last read.
pub struct Placed<T: Pod> {
    all: DeviceVec<T>,
    held: Vec<T>,
    places: Vec<usize>,
    first: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl<T: Pod + Debug> Placed<T> {
    pub fn view(&self) -> ArrayView<'_, T> {
        self.all.view_strided(self.first, &self.shape, &self.strides).unwrap()
    }

    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.all.view_strided_mut(self.first, &self.shape, &self.strides).unwrap()
    }

    /// The elements. Nothing around them may have changed.
    #[track_caller]
    pub fn read(&mut self) -> Vec<T> {
        let (all, mut elements) = (self.all.to_vec().unwrap(), Vec::with_capacity(self.places.len()));
        for &place in &self.places {
            self.held[place] = all[place];
            elements.push(all[place]);
        }
        assert_same_bits(&all, &self.held);
        elements
    }

    /// It starts with these elements, and the rest are junk.
    #[track_caller]
    pub fn assert_holds(&mut self, wanted: &[T]) {
        assert_same_bits(&self.read(), &[wanted, &junk(self.places.len() - wanted.len())].concat());
    }

    #[track_caller]
    pub fn assert_unchanged(&self) {
        assert_same_bits(&self.all.to_vec().unwrap(), &self.held);
    }
}

/// Makes a call under a trial's conditions. The arrays before the arrow never change, and those after it only if
/// the call goes through.
macro_rules! call {
    ($trial:ident, $($input:ident),* => $($output:ident),*; $call:expr) => {{
        let mut granted = 0;
        loop {
            let outcome = $trial.attempt(granted, &mut || $call);
            $($input.assert_unchanged();)*
            match outcome {
                Some(outcome) => break outcome,
                None => granted += 1,
            }
            $($output.assert_unchanged();)*
        }
    }};
}
pub(crate) use call;
