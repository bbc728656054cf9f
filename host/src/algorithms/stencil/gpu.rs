//! Launches a pipeline's steps, on a GPU or the simulator.

use super::job::{Job, Way};
use super::lens::volume;
use super::reach::past_reach;
use super::shared;
use super::stage::{Launch, Tiled};
use super::work::Work;
use crate::algorithms::permute::transfer::download_vec;
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::device::Device;
use std::ops::RangeInclusive;
use warpcraft_kernels::io::fault::{Fault, Faults};
use warpcraft_kernels::stencil::{Array, LAST, OutOfReach, Packing, Pass, Point, RANK, Tiling};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::divisor::SmallDivisor;

/// The words behind a [`Faults`].
const FAULT_WORDS: usize = 3;

fn kernel<'a>(work: &Work<'a>) -> &'a dyn Tiled {
    match work.links {
        [_, second] => second.pair.as_deref().expect("the plan fuses only declared pairs"),
        links => &*links[0].stage,
    }
}

/// Queues the steps. It waits only if the compiler could not rule out a read past a stage's reach.
///
/// # Safety
/// The works are the job's plan, with arrays as `Chain::run` makes them.
pub(crate) unsafe fn run(device: &Device, job: &Job, works: &[Work<'_>]) -> Result<()> {
    // The simulator runs the source, whose checks the compiler has not removed.
    let checks_reach = (device.is_simulator() && device.recorder().is_none())
        || works.iter().any(|work| kernel(work).checks_reach());
    // Each step reports to words of its own, so that the error can name the first stage at fault.
    let mut reports =
        Scratch::zeros(device, size_of::<u64>(), if checks_reach { FAULT_WORDS * works.len() } else { 0 })?;
    for (number, work) in works.iter().enumerate() {
        let mut pass = work.pass;
        if checks_reach {
            let mut words = reports.column_mut().range(FAULT_WORDS * number..FAULT_WORDS * (number + 1))?;
            pass.faults = Faults(words.ptr_mut(device));
        }
        // SAFETY: the work is a step of the job's plan, and a kernel that can report a fault has words for it.
        unsafe { launch(device, job, work, pass) }?;
    }
    if !checks_reach {
        return Ok(());
    }
    let words = download_vec::<u64>(reports.column().strided())?;
    let mut reports = works.iter().zip(words.chunks(FAULT_WORDS));
    let Some((work, words)) = reports.find(|(_, words)| words[0] == Fault::OutOfReach as u64) else {
        return Ok(());
    };
    let OutOfReach { stage, axis, offset } = OutOfReach::from_bits(words[1]);
    let stage = &job.stages[work.step.stages.start + usize::from(stage)];
    Err(past_reach(stage.name, &stage.reach[RANK - job.rank..], axis, offset))
}

/// # Safety
/// `work` is a step of the job's plan, and `pass` is its own but for where faults go.
unsafe fn launch(device: &Device, job: &Job, work: &Work<'_>, pass: Pass) -> Result<()> {
    let step = work.step;
    let launch = |blocks, threads, shared_bytes| Launch {
        device,
        blocks,
        threads,
        shared_bytes,
        constant: &work.constant,
    };
    // SAFETY: the arrays are the step's, and each launch has the sizes that the plan chose for its kernel.
    unsafe {
        match step.way {
            Way::Blocks { threads, .. } => {
                let shared_bytes = shared::bytes(job, step.stages.clone(), step.tile);
                kernel(work)
                    .launch(&launch(volume(step.tiles()), threads, shared_bytes), tiling(job, work, pass))
            }
            _ => work.links[0]
                .stage
                .launch_direct(&launch(volume(step.shape).div_ceil(THREADS), THREADS, 0), pass),
        }
    }
}

fn tiling(job: &Job, work: &Work<'_>, pass: Pass) -> Tiling {
    let (step, tiles) = (work.step, work.step.tiles());
    let sizes = job.sizes(step.stages.clone());
    let (pack, packs_stages) = (job.pack(step.stages.clone()), step.uses_packs(job));

    // How, in every tile and row, the packs that start at the tile's corner lie. Those of some sizes can be shifted.
    let packing = |array: &Array, shift: Point, size: usize, shiftable: RangeInclusive<usize>| {
        let is_aligned = |bytes: usize| bytes.is_multiple_of((pack * size).min(16));
        let are_aligned = || {
            is_aligned(array.at::<RANK>([0, 0, 0, shift[LAST]]).address())
                && (0..LAST)
                    .all(|axis| array.shape[axis] == 1 || is_aligned(array.strides[axis].unsigned_abs()))
                && (tiles[LAST] == 1 || is_aligned(step.tile[LAST] * size))
        };
        match packs_stages && array.strides[LAST] == size as isize {
            true if are_aligned() => Packing::Aligned,
            true if shiftable.contains(&(pack * size)) => Packing::Unaligned,
            _ => Packing::None,
        }
    };
    Tiling {
        pass,
        tile: step.tile.map(|len| len as u32),
        tiles: tiles.map(|count| SmallDivisor::new(count as u32)),
        regions: shared::regions(job, step.stages.clone(), step.tile),
        source: packing(&pass.source, pass.shift, sizes[0], 1..=16),
        packs_stages,
        target: packing(&pass.target, [0; RANK], sizes[sizes.len() - 1], 16..=16),
    }
}
