//! Folds a formula's elements into few groups, with any number of reductions in one pass.
//!
//! Each warp takes a stretch of the elements in order, and keeps an accumulator for each group in shared memory. Lanes with one
//! group first combine their elements by a tree. Each block's accumulators are then combined with the other blocks', 32 at a
//! time. No atomic touches a value, so the order is kept, and timing never changes a result.

use super::formula::{Job, Sink};
use super::function::{Reducer, Table, bytes_of};
use super::generate;
use super::recipe::{Recipe, Slot};
use super::schedule::{Scheduler, Spread};
use super::space::Space;
use crate::array::scratch::Scratch;
use crate::code::program::{Arguments, Cache, Loaded, Op};
use crate::error::Result;
use crate::runtime::backend::Geometry;
use crate::runtime::device::Device;
use warpcraft_kernels::fused::Peers;
use warpcraft_kernels::tuning::{THREADS, WARPS};

/// The most elements that a lane takes. Each may add a rounding to a sum.
const MOST_STEPS: usize = 64;
/// The most words of a group's accumulators, and the most bytes of ops and columns that they take.
const MOST_WORDS: usize = 64;
const MOST_OP_BYTES: usize = 512;
const MOST_COLUMNS: usize = 16;

/// One reduction, which takes so many of the job's outputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fold {
    pub(crate) reducer: Table<Reducer>,
    pub(crate) columns: usize,
}

static FOLDING: Cache<(Recipe, Vec<Fold>), Loaded> = Cache::new();
static COMBINING: Cache<Vec<Fold>, Loaded> = Cache::new();

pub(super) fn words(folds: &[Fold]) -> usize {
    folds.iter().map(|fold| fold.reducer.words()).sum()
}

/// Whether a device can fold so many groups with these reductions and their ops.
pub(crate) fn can_fold(device: &Device, groups: usize, folds: &[Fold], ops: &[&Op]) -> bool {
    !device.is_cpu()
        && (1..=device.limits().tuning.most_folded).contains(&groups)
        && (1..=MOST_WORDS).contains(&words(folds))
        && folds.iter().all(|fold| fold.reducer.fits())
        && folds.iter().map(|fold| fold.columns).sum::<usize>() <= MOST_COLUMNS
        && ops.iter().map(|op| op.len()).sum::<usize>() <= MOST_OP_BYTES
        && 4 * WARPS * groups * words(folds) <= device.limits().shared_bytes
}

/// Gives each reduction's result for each group.
///
/// # Safety
/// The job is as [`run`](super::run) requires, and has no reduction. Its first output is a `u32`: the element's group from 1 to
/// `groups`, or zero for none. The others are the reductions' inputs in turn. The device has admitted their ops, and [`can_fold`].
pub(crate) unsafe fn fold_groups(
    job: &Job<'_>,
    groups: usize,
    folds: &[Fold],
    ops: &[&Op],
) -> Result<Vec<Scratch>> {
    let (device, space, words) = (job.device, Space::of(job), words(folds));
    assert!(job.formula.sink == Sink::Computed && space.len() > 0);
    let packs = if job.arrays.len() > 4 { 2 } else { 4 };
    // A block with fewer elements than accumulators would spend its time on those.
    let steps = space
        .len()
        .div_ceil(8 * THREADS * device.multiprocessors())
        .max(groups / 32)
        .clamp(1, MOST_STEPS)
        .next_multiple_of(packs);
    let blocks = space.len().div_ceil(THREADS * steps);
    let mut partials = Scratch::flat(device, 4, blocks * groups * words)?;
    let results = folds
        .iter()
        .map(|fold| Scratch::new(device, fold.reducer.sizes, &[groups]))
        .collect::<Result<Vec<_>>>()?;

    let spread = Spread { schedule: Scheduler::one_row(1, packs), head: 0, groups: 1, parts: 1 };
    let (recipe, mut slots) = Recipe::new(&Scheduler { job, space: &space }, &spread);
    let arrays = Vec::from_iter(
        job.arrays.iter().map(|array| array.pointer).chain([partials.column_mut().bytes_mut(device)]),
    );
    slots[recipe.partials()] = partials.column().address as u64;
    slots[recipe.slot(Slot::Rows)] = groups as u64;
    slots[recipe.slot(Slot::Chunk)] = 32 * steps as u64;
    let code = FOLDING
        .get(device, (recipe, folds.into()), |(recipe, folds)| Loaded::new(generate::folding(recipe, folds)));
    let peers = Peers { bits: groups.ilog2() + 1 };
    let all_ops = [&job.ops, ops, &[bytes_of(&peers), &[]]].concat();
    let geometry = device.row_of_blocks("group_by", blocks, THREADS, 4 * WARPS * groups * words)?;
    // SAFETY: the program is that of this job's recipe, and numbers the ops in this order. The stretches cover the elements. Each
    // warp has shared memory, and each block partials, for every group.
    unsafe {
        code.launch(device, geometry, &Arguments { arrays: &arrays, slots: &slots, ops: &all_ops })?;
        combine(partials, groups, folds, ops, results)
    }
}

/// Combines rows of partials into fewer, until the last round finishes them.
///
/// # Safety
/// The partials are whole rows of accumulators, one for each group. They come from these reductions, whose ops are admitted.
unsafe fn combine(
    mut partials: Scratch,
    groups: usize,
    folds: &[Fold],
    ops: &[&Op],
    mut results: Vec<Scratch>,
) -> Result<Vec<Scratch>> {
    let (device, row) = (&partials.column().device.clone(), groups * words(folds));
    let code = COMBINING.get(device, folds.into(), |folds| Loaded::new(generate::combining(folds)));
    loop {
        let rows = partials.column().len() / row;
        let mut fewer = Scratch::flat(device, 4, if rows > 32 { rows.div_ceil(32) * row } else { 0 })?;
        let outputs = results
            .iter_mut()
            .flat_map(|result| result.operands_mut().into_columns())
            .map(|mut column| column.bytes_mut(device));
        let arrays = Vec::from_iter(
            [partials.column().bytes(device), fewer.column_mut().bytes_mut(device)]
                .into_iter()
                .chain(outputs),
        );
        let slots = Vec::from_iter(
            arrays.iter().map(|array| array.address()).chain([groups, rows]).map(|slot| slot as u64),
        );
        let geometry = device.row_of_blocks("group_by", rows.div_ceil(32), THREADS, 0)?;
        let geometry =
            Geometry { blocks: [geometry.blocks[0], groups.div_ceil(WARPS) as u32, 1], ..geometry };
        // SAFETY: there is a warp for each group and each 32 rows. It writes a row of `fewer`, or if it is alone the results.
        unsafe { code.launch(device, geometry, &Arguments { arrays: &arrays, slots: &slots, ops }) }?;
        if rows <= 32 {
            return Ok(results);
        }
        partials = fewer;
    }
}
