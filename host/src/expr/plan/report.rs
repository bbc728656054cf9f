//! What a plan tells the user.

use crate::algorithms::fused::{Array, Job, Kind};
use std::fmt;

/// The kernels that an expression runs as, in order. It prints a line for each.
#[derive(Clone, Debug)]
pub struct Plan(Vec<Launch>);

#[derive(Clone, Debug)]
struct Launch {
    shape: Vec<usize>,
    /// The axes that its reductions run along.
    axes: Vec<usize>,
    maps: usize,
    reductions: usize,
    reads: usize,
    writes: usize,
}

impl Plan {
    pub(super) fn of<'j>(jobs: impl Iterator<Item = &'j Job<'j>>) -> Self {
        let launch = |job: &Job<'_>| {
            let (outputs, inputs) = job.arrays.split_at(job.formula.outputs.len());
            let bytes = |arrays: &[Array]| {
                arrays.iter().map(|array| job.elements(array) * array.size).fold(0, usize::saturating_add)
            };
            Launch {
                shape: job.shape.to_vec(),
                axes: (0..job.shape.len()).filter(|&axis| job.reduced[axis]).collect(),
                maps: job.formula.steps.iter().filter(|step| matches!(step.kind, Kind::Call { .. })).count(),
                reductions: job.formula.reductions().count(),
                reads: bytes(inputs),
                writes: bytes(outputs),
            }
        };
        Self(jobs.map(launch).collect())
    }

    /// The number of kernels.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceArray::<f32>::zeros(&Device::best()?, [10, 100])?;
    /// assert_eq!(x.lazy().softmax(Axis(1)).plan()?.launches(), 1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn launches(&self) -> usize {
        self.0.len()
    }

    /// The bytes that they read and write in all. An element that is broadcast counts once, and tables do not count.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::<f32>::zeros(&Device::best()?, 1000)?;
    /// assert_eq!((x.lazy() * x.lazy() + 1.0).plan()?.bytes(), 8000);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn bytes(&self) -> usize {
        self.0.iter().flat_map(|launch| [launch.reads, launch.writes]).fold(0, usize::saturating_add)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        for (number, Launch { shape, axes, maps, reductions, reads, writes }) in (1..).zip(&self.0) {
            write!(f, "{}kernel {number}: {maps} map{} ", if number > 1 { "\n" } else { "" }, plural(*maps))?;
            if *reductions > 0 {
                write!(f, "and {reductions} reduction{} along axes {axes:?} ", plural(*reductions))?;
            }
            write!(f, "of shape {shape:?}; reads {reads} bytes and writes {writes}")?;
        }
        Ok(())
    }
}
