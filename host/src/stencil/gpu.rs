//! Launches a pipeline's steps, on a GPU or the simulator.

use super::job::{Job, Way};
use super::lens::volume;
use super::shared;
use super::stage::{Launch, Tiled};
use super::stray::past_reach;
use super::work::Work;
use crate::algorithms::transfer::download;
use crate::device::Device;
use crate::error::Result;
use crate::layout::Layout;
use crate::memory::Buffer;
use warpcraft_kernels::stencil::{Array, LAST, Pass, Point, RANK, Stray, Tiling};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::divisor::SmallDivisor;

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
pub(super) unsafe fn run(device: &Device, job: &Job, works: &[Work<'_>]) -> Result<()> {
    const WORD: usize = size_of::<u64>();
    // The simulator runs the source and not the PTX.
    let may_stray = device.is_simulator() || works.iter().any(|work| kernel(work).may_stray());
    let reports = Buffer::scratch(device, if may_stray { WORD * works.len() } else { 0 })?;
    reports.zero(reports.bytes)?;
    for (number, work) in works.iter().enumerate() {
        let mut pass = work.pass;
        if may_stray {
            pass.report = reports.global(WORD * number..WORD * (number + 1));
        }
        // SAFETY: the caller's contract, and a kernel that can report has a word for it.
        unsafe { launch(device, job, work, pass) }?;
    }
    if !may_stray {
        return Ok(());
    }
    let mut words = vec![0u64; works.len()];
    // SAFETY: both hold a word for each step.
    unsafe { download(words.as_mut_ptr().cast(), &reports.column(WORD, Layout::flat(works.len()))) }?;
    match works.iter().zip(words).find_map(|(work, word)| Some((work, Stray::from_bits(word)?))) {
        None => Ok(()),
        Some((work, Stray { stage, axis, offset })) => {
            let stage = &job.stages[work.step.stages.start + usize::from(stage)];
            Err(past_reach(stage.name, &stage.reach[RANK - job.rank..], axis, offset))
        }
    }
}

unsafe fn launch(device: &Device, job: &Job, work: &Work<'_>, pass: Pass) -> Result<()> {
    let step = work.step;
    let launch = |blocks, threads, shared_bytes| Launch {
        device,
        blocks,
        threads,
        shared_bytes,
        constant: &work.constant,
    };
    // SAFETY: the caller's contract, and each launch has the sizes that the plan chose for its kernel.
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

    // Whether, in every tile and row, the packs that start at the tile's corner are contiguous and aligned.
    let has_packs = |array: &Array, shift: Point, size: usize| {
        let is_aligned = |bytes: usize| bytes.is_multiple_of((pack * size).min(16));
        packs_stages
            && array.strides[LAST] == size as isize
            && is_aligned(array.at::<RANK>([0, 0, 0, shift[LAST]]).address())
            && (0..LAST).all(|axis| array.shape[axis] == 1 || is_aligned(array.strides[axis].unsigned_abs()))
            && (tiles[LAST] == 1 || is_aligned(step.tile[LAST] * size))
    };
    Tiling {
        pass,
        tile: step.tile.map(|len| len as u32),
        tiles: tiles.map(|count| SmallDivisor::new(count as u32)),
        regions: shared::regions(job, step.stages.clone(), step.tile),
        packs_source: has_packs(&pass.source, pass.shift, sizes[0]),
        packs_stages,
        packs_target: has_packs(&pass.target, [0; RANK], sizes[sizes.len() - 1]),
    }
}
