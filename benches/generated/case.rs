//! One generated workload: its arrays, our call, the same in plain Rust, and what it must reach.

use crate::arena::{Arrays, HostArrays};
use crate::element::Type;
use crate::kernels::Pattern;
use warpcraft::Pod;
use warpcraft::prelude::*;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// What an array holds when a run starts.
#[derive(Clone)]
pub enum Contents {
    /// An input. The numbers are the width, scale and shift of its `Fill`.
    Drawn(Pattern, [f64; 3]),
    /// An input of offsets.
    Listed(Vec<u64>),
    /// An output, which holds one bit pattern before the first run. What no run writes is thus compared too.
    Unwritten,
    /// An output that has more than one right value, and is not compared.
    Unchecked,
    /// An output that is cleared before each run.
    Zeros,
    /// An output that starts each run as a copy of this input, and is changed in place.
    CopyOf(usize),
}

#[derive(Clone)]
pub struct Array {
    pub kind: Type,
    pub len: usize,
    pub contents: Contents,
}

impl Array {
    pub fn input(kind: Type, len: usize, pattern: Pattern) -> Self {
        Self::below(kind, len, pattern, 1.0)
    }

    /// An input whose pattern has a width.
    pub fn below(kind: Type, len: usize, pattern: Pattern, width: f64) -> Self {
        Self { kind, len, contents: Contents::Drawn(pattern, [width, 1.0, 0.0]) }
    }

    pub fn output(kind: Type, len: usize) -> Self {
        Self { kind, len, contents: Contents::Unwritten }
    }

    /// Where a selection writes how many it kept.
    pub fn count() -> Self {
        Self::output(Type::U64, 1)
    }

    pub fn is_output(&self) -> bool {
        !matches!(self.contents, Contents::Drawn(..) | Contents::Listed(_))
    }

    pub fn bytes(&self) -> usize {
        self.len * self.kind.size()
    }
}

/// The least speed of a case: against its fastest peer, and as a share of copy speed.
#[derive(Clone, Copy)]
pub struct Target {
    pub peer: f64,
    pub copy: f64,
}

impl Target {
    /// What holds for every case that has no higher target.
    pub const LEAST: Self = Self::peer(0.95);

    pub const fn peer(peer: f64) -> Self {
        Self { peer, copy: 0.0 }
    }
}

/// What puts a call's own results in the arrays, and is not timed.
pub type Finish = Box<dyn FnOnce(Arrays<'_>) -> warpcraft::Result<()>>;
type Ours = Box<dyn Fn(Arrays<'_>) -> warpcraft::Result<Finish>>;

/// Copies a result to the front of the next array.
pub fn keep<'a, T: Pod>(result: &DeviceVec<T>, mut arrays: Arrays<'a>) -> warpcraft::Result<Arrays<'a>> {
    arrays.take::<T>().slice_mut(..result.len())?.copy_from(result).map(|()| arrays)
}

/// The end of a call that has so many inputs, and one result.
pub fn kept<T: Pod>(inputs: usize, result: impl Into<DeviceVec<T>>) -> Finish {
    let result = result.into();
    Box::new(move |arrays| keep(&result, arrays.skip(inputs)).map(drop))
}

/// Our call, and the same in plain Rust. Each takes the arrays in order.
pub struct Calls {
    pub ours: Ours,
    /// The plain forms, each with its library's name. The first also checks a GPU's results.
    pub plain: Vec<(&'static str, Plain)>,
}

pub type Plain = Box<dyn Fn(HostArrays<'_>)>;

impl Calls {
    pub fn new(
        ours: impl Fn(Arrays<'_>) -> warpcraft::Result<()> + 'static,
        plain: impl Fn(HostArrays<'_>) + 'static,
    ) -> Self {
        Self::making(move |arrays| ours(arrays).map(|()| Box::new(|_: Arrays<'_>| Ok(())) as Finish), plain)
    }

    /// For a call that makes its own results.
    pub fn making(
        ours: impl Fn(Arrays<'_>) -> warpcraft::Result<Finish> + 'static,
        plain: impl Fn(HostArrays<'_>) + 'static,
    ) -> Self {
        Self { ours: Box::new(ours), plain: Vec::new() }.beside("rayon", plain)
    }

    /// Adds a plain form.
    pub fn beside(mut self, library: &'static str, plain: impl Fn(HostArrays<'_>) + 'static) -> Self {
        self.plain.push((library, Box::new(plain)));
        self
    }
}

pub struct Case {
    /// The words by which the peers know it.
    pub job: String,
    /// What those and the arrays' types leave out, such as a distribution.
    pub detail: String,
    /// The inputs, and then the outputs.
    pub arrays: Vec<Array>,
    /// What the job must read and write.
    pub bytes: usize,
    /// How far a peer's result may lie from ours: an absolute and a relative part.
    pub tolerance: [f64; 2],
    pub target: Target,
    pub calls: Calls,
}

impl Case {
    /// A case that reads and writes each array once, and whose results are exact.
    pub fn new(job: String, arrays: impl Into<Vec<Array>>, calls: Calls) -> Self {
        let arrays = arrays.into();
        let bytes = arrays.iter().map(Array::bytes).sum();
        Self { job, detail: String::new(), arrays, bytes, tolerance: [0.0; 2], target: Target::LEAST, calls }
    }

    /// The same, but it writes only this share of each output.
    pub fn writing(self, share: f64) -> Self {
        let outputs: usize = self.arrays.iter().filter(|array| array.is_output()).map(Array::bytes).sum();
        Self { bytes: self.bytes - (outputs as f64 * (1.0 - share)) as usize, ..self }
    }

    pub fn name(&self) -> String {
        let arrays = self.arrays.iter().filter(|array| !array.is_output() || array.len > 1);
        let arrays = Vec::from_iter(arrays.map(|array| format!("{}[{}]", array.kind, array.len)));
        format!("{}: {} {}", self.job, arrays.join(" "), self.detail).trim_end().into()
    }
}
