//! Finds a fast schedule by timing.

use super::job::{Job, Way};
use super::schedule::{Compute, Schedule};
use crate::error::{Result, error};
use std::time::Duration;
use warpcraft_kernels::stencil::{LAST, RANK};

/// Timed runs of a candidate, after one that warms up.
const RUNS: usize = 3;
/// The most times that the search moves to a faster neighbour.
const MOVES: usize = 4;

/// Runs a schedule and says how long that took, or nothing if the device cannot run it.
pub(super) type Trial<'a> = dyn FnMut(Schedule) -> Result<Option<Duration>> + 'a;

/// The fastest of the candidates that can run, with its time.
fn race(
    candidates: impl IntoIterator<Item = Schedule>,
    trial: &mut Trial<'_>,
) -> Result<Option<(Duration, Schedule)>> {
    let mut best: Option<(Duration, Schedule)> = None;
    for candidate in candidates {
        if trial(candidate)?.is_none() {
            continue;
        }
        for _ in 0..RUNS {
            let time = trial(candidate)?.unwrap_or(Duration::MAX);
            match best {
                Some((lead, _)) if time / 2 > lead => break,
                Some((lead, _)) if time >= lead => {}
                _ => best = Some((time, candidate)),
            }
        }
    }
    Ok(best)
}

/// The fastest of these. If none can run, the error is the first one's.
pub(super) fn among(job: &Job, candidates: &[Schedule], trial: &mut Trial<'_>) -> Result<Schedule> {
    let &first =
        candidates.first().ok_or_else(|| error!(InvalidArgument, "cannot tune among no schedules"))?;
    match race(candidates.iter().copied(), trial)? {
        Some((_, best)) => Ok(best),
        None => job.plan(first).map(|_| first),
    }
}

/// Starts from the default, and moves to the fastest schedule that differs in one way until none is faster.
pub(super) fn search(job: &Job, trial: &mut Trial<'_>) -> Result<Schedule> {
    let mut seen = vec![Schedule::default()];
    let mut best = race([seen[0]], trial)?.unwrap_or((Duration::MAX, seen[0]));
    for _ in 0..MOVES {
        let fresh =
            Vec::from_iter(neighbours(job, best.1)?.into_iter().filter(|other| !seen.contains(other)));
        seen.extend(&fresh);
        match race(fresh, trial)? {
            Some(faster) if faster.0 < best.0 => best = faster,
            _ => break,
        }
    }
    Ok(best.1)
}

fn neighbours(job: &Job, schedule: Schedule) -> Result<Vec<Schedule>> {
    let (steps, first_axis, mut found) = (job.plan(schedule)?, RANK - job.rank, Vec::new());
    let step = &steps[steps.len() - 1];
    type Change = fn(usize) -> usize;
    let scaled = |changes: &[(usize, Change)]| {
        let mut tile = step.tile;
        changes.iter().for_each(|&(axis, change)| {
            tile[axis] = change(tile[axis]).min(step.shape[axis].next_power_of_two())
        });
        (tile != step.tile).then(|| schedule.tile(&tile[first_axis..]))
    };
    let [halve, double]: [Change; 2] = [|len| len.div_ceil(2), |len| 2 * len];
    for axis in first_axis..RANK {
        found.extend([halve, double].into_iter().filter_map(|change| scaled(&[(axis, change)])));
        if axis < LAST {
            found.extend(
                [[halve, double], [double, halve]]
                    .into_iter()
                    .filter_map(|[own, last]| scaled(&[(axis, own), (LAST, last)])),
            );
        }
    }
    match step.way {
        Way::Blocks { lanes, .. } => {
            found.extend([halve, double].map(|change| schedule.vectorize(change(lanes))))
        }
        Way::Cpu { .. } => {
            let widest = job.widest(step.stages.clone());
            found.extend([16, 32, 64].map(|bytes| schedule.vectorize((bytes / widest).max(1))));
        }
        Way::Direct => {}
    }
    if job.stages.len() > 1 {
        found.push(schedule.stages(if steps.len() < job.stages.len() {
            Compute::Root
        } else {
            Compute::PerTile
        }));
    }
    Ok(found)
}
