//! What a row of the benchmark is, and how it is timed.

use crate::kernels::Noise;
use std::marker::PhantomData;
use warpcraft::ops::Generate;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

pub type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Timed runs of each case, after one that warms up.
const RUNS: usize = 15;
/// A job under this many milliseconds gets this many runs instead, since one hiccup of the host can outlast 15.
const BRIEF: (f64, usize) = (0.1, 1001);

pub fn name_of<T>() -> &'static str {
    std::any::type_name::<T>().rsplit(':').next().unwrap_or_default()
}

/// A number type that the benchmark can make inputs of.
pub trait Element: Number {
    fn fill(data: &mut DeviceVec<Self>) -> Result<()>;

    fn name() -> &'static str {
        name_of::<Self>()
    }

    fn input(device: &Device, len: usize) -> Result<DeviceVec<Self>> {
        let mut data = DeviceVec::zeros(device, len)?;
        Self::fill(&mut data).map(|()| data)
    }
}

impl<T: Number> Element for T
where
    Noise<T>: Generate<1, Output = T>,
{
    fn fill(data: &mut DeviceVec<T>) -> Result<()> {
        data.fill_with(Noise(PhantomData))
    }
}

/// What a case must reach.
#[derive(Clone, Copy, Default)]
pub struct Target {
    /// This many times the speed of the fastest peer.
    pub peer: Option<f64>,
    /// This share of copy speed.
    pub copy: Option<f64>,
    /// At most this many milliseconds.
    pub time: Option<f64>,
}

pub fn peer(ratio: f64) -> Target {
    Target { peer: Some(ratio), ..Target::default() }
}

pub fn copy(share: f64) -> Target {
    Target { copy: Some(share), ..Target::default() }
}

/// Our time in milliseconds, and that of a peer that runs inside this program.
pub struct Timing(pub f64, pub Option<(String, f64)>);

pub struct Case {
    pub name: String,
    /// The line that asks the peer programs for the same job.
    pub job: Option<String>,
    /// What the job must read and write on the device.
    pub bytes: usize,
    pub target: Target,
    /// Times it, and fails if the result is wrong.
    pub run: Box<Run>,
}

type Run = dyn Fn(&Device) -> Outcome<Timing>;

impl Case {
    pub fn new(
        name: String,
        bytes: usize,
        target: Target,
        run: impl Fn(&Device) -> Outcome<f64> + 'static,
    ) -> Self {
        Self { name, job: None, bytes, target, run: Box::new(move |device| Ok(Timing(run(device)?, None))) }
    }

    /// A case that the host's clock times, beside a peer in this program.
    pub fn timed(name: String, target: Target, run: impl Fn(&Device) -> Outcome<Timing> + 'static) -> Self {
        Self { name, job: None, bytes: 0, target, run: Box::new(run) }
    }

    pub fn beside(self, job: String) -> Self {
        Self { job: Some(job), ..self }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of what `run` measures.
pub fn median_of(mut run: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
    run()?;
    let mut median_over = |runs: usize| (0..runs).map(|_| run()).collect::<Outcome<_>>().map(median);
    median_over(RUNS).and_then(|ms| if ms < BRIEF.0 { median_over(BRIEF.1) } else { Ok(ms) })
}

/// The median milliseconds between device events on either side of `work`.
pub fn time(device: &Device, mut work: impl FnMut() -> Result<()>) -> Outcome<f64> {
    median_of(|| Ok(device.time(&mut work)?.as_secs_f64() * 1e3))
}

/// [`time`] for a run that is queued behind another, so that the host's time to queue it is not counted.
pub fn time_queued(device: &Device, mut work: impl FnMut() -> Result<()>) -> Outcome<f64> {
    median_of(|| Ok(work().and_then(|()| device.time(&mut work))?.as_secs_f64() * 1e3))
}

pub fn check(right: bool) -> Outcome<()> {
    if right { Ok(()) } else { Err("the result is wrong".into()) }
}

pub fn is_close(found: f64, wanted: f64) -> bool {
    (found - wanted).abs() <= 1e-5 * wanted.abs()
}

/// A grid for the auditing kernels, which stride over their data.
pub fn audit_grid(device: &Device) -> Grid {
    Grid::new(8 * device.multiprocessors(), 256)
}
