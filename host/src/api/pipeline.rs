//! The typed face of stencils.

use super::results::{produce, uninitialised};
use super::{Data, DataMut};
use crate::algorithms::stencil::edge::Edge;
use crate::algorithms::stencil::job::Job;
use crate::algorithms::stencil::run::Chain;
use crate::algorithms::stencil::schedule::Schedule;
use crate::algorithms::stencil::stage::{One, Pair, Tiled};
use crate::algorithms::stencil::work::Link;
use crate::algorithms::stencil::{nest, tune};
use crate::array::source::{Shaped, column_mut};
use crate::array::{ArrayView, DeviceArray};
use crate::code::launch::admit;
use crate::error::{ErrorKind, Result};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use warpcraft_kernels::stencil::Stencil;

type Invariant<T> = PhantomData<fn(T) -> T>;

/// An array of rank `N` and the stencils to apply to it in turn, the last of which is `S`, of `T`s.
///
/// Nothing is computed, and no mistake is reported, until it is realized. The [module](crate::stencil) has an example.
#[derive(Clone)]
#[must_use = "nothing is computed until it is realized"]
pub struct Pipeline<'a, S, T, const N: usize> {
    chain: Chain<'a>,
    last: S,
    /// The chain has forgotten its types, so no subtype may stand in for these.
    input: Invariant<(S, T)>,
}

impl<'a, T: Pod, Access> ArrayView<'a, T, Access> {
    /// Starts a [`Pipeline`] whose first stage is `op`, and which sees `edge` past the ends of this view.
    ///
    /// ```
    /// # use warpcraft::{kernel::*, prelude::*};
    /// #[op]
    /// pub struct Slope;
    ///
    /// #[op]
    /// impl Stencil<i32, 1> for Slope {
    ///     type Output = i32;
    ///     const REACH: [usize; 1] = [1];
    ///     fn at(&self, p: impl Window<i32, 1>) -> i32 { p.get([1]) - p.get([-1]) }
    /// }
    ///
    /// # fn main() -> warpcraft::Result<()> {
    /// let squares = DeviceVec::from_slice(&Device::cpu(), &[1, 4, 9, 16])?;
    /// let slope = |edge| squares.as_view().stencil(Slope, edge).realize(Schedule::default())?.to_vec();
    /// assert_eq!(slope(Edge::Clamp)?, [3, 8, 12, 7]);
    /// assert_eq!(slope(Edge::Wrap)?, [-12, 8, 12, -8]);
    /// assert_eq!(slope(Edge::Mirror)?, [0, 8, 12, 0]);
    /// assert_eq!(slope(Edge::Constant(1))?, [3, 8, 12, -8]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn stencil<S: Stencil<T, N> + 'a, const N: usize>(
        self,
        op: S,
        edge: Edge<T>,
    ) -> Pipeline<'a, S, T, N> {
        let (rule, constant) = edge.erased();
        let chain = Chain {
            input: self.column.into_read(),
            rank: N,
            rule,
            constant,
            links: Vec::new(),
            refusal: None,
        };
        Pipeline::ending_in(chain, op, |_| None)
    }
}

impl<T: Pod> DeviceArray<T> {
    /// [`ArrayView::stencil`] on all of it.
    pub fn stencil<'a, S: Stencil<T, N> + 'a, const N: usize>(
        &'a self,
        op: S,
        edge: Edge<T>,
    ) -> Pipeline<'a, S, T, N> {
        self.as_view().stencil(op, edge)
    }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a, S: Stencil<T, N> + 'a, T: Pod, const N: usize> Pipeline<'a, S, T, N> {
    /// `chain`, which makes `T`s, followed by `op`. `pair` fuses that with the stage before.
    fn ending_in(mut chain: Chain<'a>, op: S, pair: impl FnOnce(S) -> Option<Arc<dyn Tiled + 'a>>) -> Self {
        // SAFETY: the op stays private, and only the input's device runs it.
        let last = unsafe { admit(chain.input.device, op) }.unwrap_or_else(|refusal| {
            chain.refusal.get_or_insert(refusal);
            op
        });
        // SAFETY: the chain is not used after `'a`.
        chain.links.push(unsafe { Link::new(Arc::new(One::<S, T, N>::new(last)), pair(last)) });
        Self { chain, last, input: PhantomData }
    }

    /// Adds a stage, which reads the results so far.
    ///
    /// Only the pipeline's input has an [`Edge`]. Where this stage reads past the ends, it gets what the earlier ones
    /// make of the extended input there.
    pub fn then<Next: Stencil<S::Output, N> + 'a>(self, op: Next) -> Pipeline<'a, Next, S::Output, N> {
        let pair = |op| Some(Arc::new(Pair::<S, Next, T, N>::if_declared(self.last, op)?) as _);
        Pipeline::ending_in(self.chain, op, pair)
    }

    /// Computes the result, which has the input's shape.
    ///
    /// A GPU waits for it only if the compiler could not tell that every read is within its stencil's `REACH`.
    pub fn realize(&self, schedule: Schedule) -> Result<DeviceArray<S::Output>> {
        let (job, steps) = self.chain.plan(schedule)?;
        let input = self.chain.input;
        // SAFETY: the steps are the job's plan, and they write every element of the output.
        unsafe {
            produce::<(S::Output,), Shaped>(input.device, input.shape(), |out| {
                self.chain.run(&job, &steps, out.into_column().strided())
            })
        }
    }

    /// [`realize`](Self::realize) into an array of the input's shape, with any strides, or a vector of its length.
    pub fn realize_into(&self, schedule: Schedule, mut out: impl DataMut<S::Output>) -> Result<()> {
        let (job, steps) = self.chain.plan(schedule)?;
        let (input, output) = (self.chain.input, column_mut(&mut out));
        input.device.expect_same("the output", output.device)?;
        let output = output.conformed("the output", input.shape())?;
        // SAFETY: the steps are the job's plan, and the output has the input's shape and the last stage's type.
        unsafe { self.chain.run(&job, &steps, output) }
    }

    /// The loops that a schedule stands for on this device and input, with all that it leaves open filled in.
    pub fn loop_nest(&self, schedule: Schedule) -> Result<String> {
        self.chain.plan(schedule).map(|(job, steps)| nest::of_plan(&job, &steps))
    }

    /// Times schedules on this input, starting from the default, and returns the fastest that it finds.
    ///
    /// It runs the pipeline up to a few hundred times, and waits for that. If none can run, the error is the default's.
    pub fn tune(&self) -> Result<Schedule> {
        self.with_trials(tune::search)
    }

    /// Times these schedules on this input, and returns the fastest. It skips those that the device cannot run.
    ///
    /// If none can run, the error is the first one's.
    pub fn tune_among(&self, candidates: &[Schedule]) -> Result<Schedule> {
        self.with_trials(|_, trial| tune::among(candidates, trial))
    }

    fn with_trials(
        &self,
        choose: impl FnOnce(&Job, &mut tune::Trial<'_>) -> Result<Schedule>,
    ) -> Result<Schedule> {
        let (job, input) = (self.chain.job()?, self.chain.input);
        let mut output = uninitialised::<(S::Output,)>(input.device, input.shape())?;
        choose(&job, &mut |schedule| {
            let steps = match job.plan(schedule) {
                Ok(steps) => steps,
                Err(error) => return Ok(Err(error)),
            };
            // SAFETY: the steps are the job's plan, and the output has the input's shape and the last stage's type.
            match input.device.time(|| unsafe { self.chain.run(&job, &steps, output.column_mut().strided()) })
            {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(Err(error)),
                outcome => outcome.map(Ok),
            }
        })
    }
}

impl<S, T, const N: usize> fmt::Debug for Pipeline<'_, S, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Chain { input, links, .. } = &self.chain;
        f.debug_struct("Pipeline")
            .field("device", input.device)
            .field("shape", &input.layout.shape())
            .field("stages", &Vec::from_iter(links.iter().map(|link| link.stage.facts().name)))
            .finish_non_exhaustive()
    }
}
