//! Fused kernels: any formula of maps and row reductions, in one pass over memory.
//!
//! The method is that of PyTorch's Inductor and of XLA's fusion emitters. A kernel is element by element, a looped reduction,
//! or a reduction whose rows stay in registers ("persistent", to Inductor). It departs from them in needing no compiler but
//! the driver's, since it is [spliced](crate::code::program) from compiled fragments, and in letting several blocks hold one
//! row between them.
//!
//! A job becomes a `space` of rows and positions, and gets a `schedule`. The two make a `recipe`, which is the key of the
//! cache, and from which `generate` writes the program. The CPU runs the same job a block of elements at a time.

mod computed;
mod cpu;
mod formula;
mod function;
mod generate;
mod groups;
mod recipe;
mod schedule;
mod space;

pub(crate) use computed::Computed;
pub(crate) use formula::{Array, Formula, Job, Kind, Shape, Sink, Step};
pub(crate) use function::{Function, Reducer, Table, bytes_of};
pub(crate) use groups::{Fold, can_fold, fold_groups};

use crate::algorithms::common::look_back;
use crate::code::program::{Arguments, Cache, Loaded, Op};
use crate::error::Result;
use crate::runtime::backend::{EntryKey, Geometry};
use crate::runtime::workspace::Workspace;
use recipe::Recipe;
use schedule::{Form, Scheduler, Spread};
use space::Space;
use warpcraft_kernels::collective::look_back::LookBack;
use warpcraft_kernels::fused::{Arrive, Await, Place, Publish, Ticket};
use warpcraft_std::global::Global;

/// The code of each recipe, and its shared memory. A computed input's key also names the kernel around it.
static CODE: Cache<(Recipe, Option<EntryKey>), (Loaded, usize)> = Cache::new();

/// Whether a job's rows can stay on the chip, if it passes over them more than once.
pub(crate) fn fits(job: &Job<'_>) -> bool {
    if job.formula.reductions().next().is_none() {
        return true;
    }
    let space = Space::of(job);
    space.len() <= schedule::longest_resident_row(job.device, space.is_across)
        || !job.formula.rereads(job.formula.levels(|array| space.varies(&job.arrays[array])).1)
}

/// Whether a job with no reduction would read a transposed input through shared memory.
pub(crate) fn is_tiled(job: &Job<'_>) -> bool {
    Scheduler { job, space: &Space::of(job) }.tiled().is_some()
}

fn partial_bytes(job: &Job<'_>, space: &Space, parts: usize) -> usize {
    let words: usize = job.formula.reductions().map(|(_, reducer, _)| reducer.words()).sum();
    (4 * words * parts).saturating_mul(space.rows())
}

/// Whether a job of totals has more partials than the workspace holds, as many long pairwise sums do.
pub(crate) fn outgrows_workspace(job: &Job<'_>) -> bool {
    let space = Space::of(job);
    let parts = Scheduler { job, space: &space }.spread().parts;
    parts > 1 && partial_bytes(job, &space, parts) > Workspace::ROOM
}

/// Queues a job.
///
/// # Safety
/// - Each array is on the job's device, and has an aligned element of its size at every offset that the shape and its strides
///   give. An output is writable, and holds no element twice. One for kept elements has room for all, in a row.
/// - An output overlaps no other array. But where elements are stored, the only output may be an input with the same strides.
/// - Each op is that of the steps which name it, and the device has admitted it. Each step's arguments have the types that it
///   takes, and a mask is 0 or 1. Each array has the size of the steps that it is loaded or stored as.
/// - The outputs of [`Sink::Totals`] do not vary along a row. The job [`fits`].
pub(crate) unsafe fn run(job: &Job<'_>) -> Result<()> {
    let (device, space) = (job.device, Space::of(job));
    if space.rows() == 0 || space.len() == 0 && job.formula.sink == Sink::Elements {
        return Ok(());
    }
    if let (Sink::Kept(_), 0) = (job.formula.sink, space.len()) {
        // SAFETY: the last array is the count, which is writable.
        return unsafe { device.backend().zero(count_of(job).address(), size_of::<u64>()) };
    }
    if device.is_cpu() {
        // SAFETY: the arrays are in host memory, and the job is as this function requires.
        return unsafe { cpu::run(job, &space) };
    }
    let scheduler = Scheduler { job, space: &space };
    let spread @ Spread { schedule, groups, parts, .. } = scheduler.spread();
    let (recipe, mut slots) = Recipe::new(&scheduler, &spread);
    let code = CODE.get(device, (recipe, None), |(recipe, _)| {
        let (spliced, shared_bytes) = generate::kernel(recipe);
        (Loaded::new(spliced), shared_bytes)
    });
    let is_looped = matches!(schedule.form, Form::Looped { .. });
    let row = device.row_of_blocks(
        "expression",
        if is_looped { groups } else { groups * parts },
        schedule.threads,
        code.1,
    )?;
    let geometry = Geometry { blocks: [row.blocks[0], if is_looped { parts as u32 } else { 1 }, 1], ..row };

    // SAFETY: the program is that of this job's recipe, so it stays within the arrays. The callers below pass the ops of its
    // collectives in the order that it numbers them, with counters that are zero and room for every block's partials.
    let mut launch = |partials: Global<u8>, collectives: &[&Op]| unsafe {
        slots[job.arrays.len()] = partials.address() as u64;
        let arrays = Vec::from_iter(job.arrays.iter().map(|array| array.pointer).chain([partials]));
        code.0.launch(
            device,
            geometry,
            &Arguments { arrays: &arrays, slots: &slots, ops: &[&job.ops, collectives].concat() },
        )
    };
    let partial_bytes = partial_bytes(job, &space, parts);
    match (job.formula.sink, schedule.form) {
        (Sink::Kept(_), _) => {
            let (look_back, _memory) = look_back::tree::<usize>(device, parts)?;
            launch(
                Global::NULL,
                &[bytes_of(&Ticket { look_back }), &[], bytes_of(&Place { look_back, count: count_of(job) })],
            )
        }
        (_, Form::Looped { split: true }) => {
            let workspace =
                (parts > 1).then(|| Workspace::claim(device, 4 * groups, partial_bytes)).transpose()?;
            let (counters, partials) =
                workspace.as_ref().map_or((Global::NULL, Global::NULL), |own| (own.zeros(), own.room()));
            launch(partials, &[bytes_of(&Arrive { counters, blocks: parts as u32 })])?;
            workspace.into_iter().for_each(Workspace::release);
            Ok(())
        }
        (_, Form::Resident { blocks: 2.., .. }) => {
            // A cell holds a word and its flag.
            let scratch = Workspace::in_scratch(device, partial_bytes.saturating_mul(2), 0)?;
            let (cells, look_back) =
                (scratch.zeros(), LookBack { words: scratch.counter(), tiles: geometry.blocks[0], epoch: 1 });
            launch(
                Global::NULL,
                &[bytes_of(&Publish { cells }), bytes_of(&Await { cells }), bytes_of(&Ticket { look_back })],
            )
        }
        _ => launch(Global::NULL, &[]),
    }
}

/// Where the number of kept elements goes.
fn count_of(job: &Job<'_>) -> Global<u64> {
    job.arrays[job.arrays.len() - 1].pointer.cast()
}
