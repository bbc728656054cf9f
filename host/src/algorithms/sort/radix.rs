//! Queues a radix sort. The device decides which of its launches have anything to do.

use super::plan::{Finish, Job, Plan};
use super::{Cargo, Rows, index_size};
use crate::algorithms::copy::copy;
use crate::algorithms::each::each;
use crate::algorithms::numbers::Numbers;
use crate::algorithms::workspace::Workspace;
use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use crate::operands::Column;
use std::marker::PhantomData;
use warpcraft_kernels::each::Each;
use warpcraft_kernels::key::{Key, Ranking, Ties};
use warpcraft_kernels::sort::{
    BareFloat, Buckets, EPOCHS, Pairs, Pass, SortFinish, SortHistogram, SortPass, SortSurvey, Value,
    pass_shared_bytes,
};
use warpcraft_kernels::tuning::Shape;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;
use warpcraft_std::number::Kind;

/// Keys and their values, of which there may be none.
#[derive(Clone, Copy)]
struct Side<K>(Global<K>, Global<u8>);

/// Where the indices go, and the sorted keys if they are wanted.
type Results<'a> = (Column<'a>, Option<Column<'a>>);

struct Radix<'a, K> {
    device: &'a Device,
    rows: Rows,
    value_size: usize,
    ranking: Ranking<K>,
    plan: Plan,
    scratch: Buffer,
}

/// # Safety
/// The keys are flat, and so is the cargo, which has their length. Whatever is sorted in place or receives indices
/// is writable.
pub(super) unsafe fn sort<K: Key>(keys: Numbers<'_>, rows: Rows, cargo: Cargo<'_>) -> Result<()> {
    let (device, key_size) = (keys.column.device, size_of::<K>());
    let mut data = arrayvec::ArrayVec::<_, 2>::from_iter([keys.column]);
    let (value_size, results) = match cargo {
        Cargo::Nothing => (0, None),
        Cargo::Values(values) => {
            data.push(values);
            (values.size, None)
        }
        Cargo::Indices(indices, sorted) => {
            (index_size(device, rows.len).min(indices.size), Some((indices, sorted)))
        }
    };
    // Bare keys that are equal cannot be told apart but for zeros and NaNs, whose order is left open.
    let ranking = Ranking {
        ties: if value_size == 0 { Ties::NONE } else { keys.ranking().ties },
        ..keys.ranking::<K>()
    };

    let job = Job { rows, value_size, has_floats: ranking.has_ties(), in_place: results.is_none() };
    let plan = Plan::new::<K>(job, device.limits());
    // Between the first pass and the finish the keys are not whole, so no kernel may fail to load then.
    if plan.finish.is_some() {
        device.load::<Each<Buckets<K>>>()?;
        if value_size == 0 {
            device.load::<SortFinish<K, false>>()
        } else {
            device.load::<SortFinish<K, true>>()
        }?;
    }
    let scratch = Buffer::scratch(device, plan.bytes)?;
    // One row needs no clearing, which is a tenth of a small sort's time.
    let workspace = (rows.count == 1)
        .then(|| Workspace::claim(device, 8 * SortHistogram::<K>::COUNTERS, 0))
        .transpose()?;
    let radix = Radix { device, rows, value_size, ranking, scratch, plan };
    let own = Side(
        keys.column.global(job.in_place),
        data.get(1).map_or(Global::NULL, |values| values.global(true)),
    );
    let [spare, second] = radix
        .plan
        .spares
        .clone()
        .map(|[keys, values]| Side(radix.scratch.global(keys), radix.scratch.global(values)));
    // SAFETY: the caller's contract, and the spare sides have the data's sizes and length wherever they are used.
    unsafe {
        let (source, targets, ends_at_source) = if results.is_some() {
            (own, [spare, second], false)
        } else if key_size == 1 {
            for (from, address) in data.iter().zip([spare.0.address(), spare.1.address()]) {
                copy(&Column { address, ..*from }, from)?;
            }
            (spare, [own; 2], false)
        } else {
            (own, [spare, own], true)
        };
        radix.count(source.0, workspace, ends_at_source)?;
        for number in 0..key_size {
            let from = if number == 0 { source } else { targets[(number - 1) % 2] };
            radix.pass(number, [from, targets[number % 2]], results)?;
        }
        match (radix.plan.finish, value_size) {
            (None, _) => Ok(()),
            (Some(finish), 0) => radix.finish::<false>(finish, [own, spare]),
            (Some(finish), _) => radix.finish::<true>(finish, [own, spare]),
        }
    }
}

impl<K: Key> Radix<'_, K> {
    /// Queues the survey, if there is one, and the histogram, which schedules the passes.
    unsafe fn count(&self, input: Global<K>, workspace: Option<Workspace>, in_place: bool) -> Result<()> {
        let &Self { device, rows, ranking, ref plan, ref scratch, .. } = self;
        let capacity = plan.finish.map_or(0.0, |finish| finish.capacity as f32);
        let sample = plan.finish.map_or(Global::NULL, |_| scratch.global(plan.sample.clone()));
        let (starts, cleared) = (scratch.global(plan.starts.clone()), plan.tickets.start..plan.status.end);
        let (counts, ended) = match &workspace {
            Some(workspace) => (workspace.zeros(), workspace.counter()),
            None => scratch.zero(plan.ended.end).map(|()| (starts, scratch.global(plan.ended.clone())))?,
        };
        let histogram = SortHistogram {
            input,
            counts,
            starts,
            ended,
            sample,
            schedule: scratch.global(plan.schedule.clone()),
            status_quads: cleared.len() / 16,
            status: scratch.global(cleared),
            len: rows.len,
            row_blocks: SmallDivisor::new(plan.row_blocks as u32),
            copy_bits: plan.copies.ilog2(),
            capacity,
            ranking,
            in_place,
        };
        let (blocks, shared_bytes) =
            (rows.count * plan.row_blocks, 4 * plan.copies * SortHistogram::<K>::COUNTERS);
        // SAFETY: the caller's contract. The counters are zero, and the plan has made room for all that is written.
        unsafe {
            if plan.finish.is_some() {
                let survey = SortSurvey {
                    input,
                    sample,
                    len: rows.len,
                    salt: device.limits().salt,
                    capacity,
                    ranking,
                };
                device.launch_blocks(SortSurvey::<K>::__code(), 1, SortSurvey::<K>::SHARED_BYTES, &survey)?;
            }
            device.launch_blocks(SortHistogram::<K>::__code(), blocks, shared_bytes, &histogram)
        }
        .map(|()| workspace.map_or((), Workspace::release))
    }

    unsafe fn pass(
        &self,
        number: usize,
        [from, to]: [Side<K>; 2],
        results: Option<Results<'_>>,
    ) -> Result<()> {
        let Self { rows, plan, scratch, value_size, .. } = self;
        let (launch_rows, tile) =
            (if plan.portions == 1 { rows.count } else { 1 }, plan.pass.threads * plan.pass.items);
        let launches = rows.count / launch_rows * plan.portions;
        let values =
            |column: Global<u8>, bytes: usize| if column.address() == 0 { column } else { column.at(bytes) };
        // The passes write the two sides in turn, and each has its own spill.
        let pairs = |side: Side<K>, turn: usize| {
            Pairs::over(
                [side.0.cast(), side.1],
                rows.count * rows.len,
                scratch.global(plan.spills[turn % 2].clone()),
            )
        };
        for launch in 0..launches {
            let (row, portion, serial) =
                (launch / plan.portions, launch % plan.portions, number * launches + launch);
            let (row_start, first_index) = (row * rows.len, portion * plan.portion);
            let starts = |portion: usize| {
                scratch
                    .global(plan.starts.clone())
                    .at((portion * rows.count + row) * SortHistogram::<K>::COUNTERS)
            };
            let len = plan.portion.min(rows.len - first_index);
            let pass = Pass {
                keys: [from.0.at(row_start + first_index), to.0.at(row_start)],
                values: [
                    values(from.1, (row_start + first_index) * value_size),
                    values(to.1, row_start * value_size),
                ],
                pairs: [
                    pairs(from, number + 1).from(row_start + first_index),
                    pairs(to, number).from(row_start),
                ],
                results: results
                    .map_or(Global::NULL, |(results, _)| results.global(true).at(row_start * results.size)),
                sorted: results
                    .and_then(|(_, sorted)| sorted)
                    .map_or(Global::NULL, |sorted| sorted.global(true).at(row_start)),
                schedule: scratch.global(plan.schedule.clone()),
                starts: starts(portion),
                next_starts: if portion + 1 < plan.portions { starts(portion + 1) } else { Global::NULL },
                ticket: scratch.global(plan.tickets.clone()).at(serial),
                status: scratch.global(plan.status.clone()),
                first_index,
                row_tiles: SmallDivisor::new(len.div_ceil(tile) as u32),
                tiles: (launch_rows * len.div_ceil(tile)) as u32,
                len: len as u32,
                number: number as u32,
                epoch: 1 + serial as u32 % EPOCHS,
                ranking: self.ranking,
                widens: results.is_some_and(|(results, _)| results.size > *value_size),
            };
            // SAFETY: earlier launches have counted these very keys, and left their starts.
            unsafe {
                match value_size {
                    0 if plan.finish.is_some() && self.ranking.has_ties() => self.shaped::<BareFloat>(pass),
                    0 => self.shaped::<()>(pass),
                    4 => self.shaped::<u32>(pass),
                    _ => self.shaped::<u64>(pass),
                }
            }?;
        }
        Ok(())
    }

    unsafe fn shaped<V: Value>(&self, pass: Pass<K>) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.plan.shape {
                Shape::Small => self.launch::<V, { Shape::Small as usize }>(pass),
                Shape::Portable => self.launch::<V, { Shape::Portable as usize }>(pass),
                Shape::Large => self.launch::<V, { Shape::Large as usize }>(pass),
            }
        }
    }

    unsafe fn launch<V: Value, const SHAPE: usize>(&self, pass: Pass<K>) -> Result<()> {
        let tuning = self.plan.pass;
        let blocks = (pass.tiles as usize).min(tuning.blocks as usize * self.device.multiprocessors());
        let (code, shared_bytes) =
            (SortPass::<K, V, SHAPE>::__code(), pass_shared_bytes(tuning, size_of::<K>(), size_of::<V>()));
        // SAFETY: the caller's contract, and the plan's tuning is the kernel's.
        unsafe {
            self.device.launch_sized(
                code,
                blocks,
                tuning.threads,
                shared_bytes,
                &SortPass::<K, V, SHAPE>(pass, PhantomData),
            )
        }
    }

    /// The passes have left the keys on one of the `sides`, and they end on the first.
    unsafe fn finish<const PAIRED: bool>(&self, finish: Finish, sides: [Side<K>; 2]) -> Result<()> {
        let Finish { threads, span, blocks, .. } = finish;
        let buckets = Buckets {
            keys: sides.map(|side| side.0),
            values: sides.map(|side| side.1.cast()),
            schedule: self.scratch.global(self.plan.schedule.clone()),
            bounds: self.scratch.global(self.plan.bounds.clone()),
            span,
            len: self.rows.len,
            ranking: if PAIRED { self.ranking } else { Ranking::new(Kind::Unsigned, false) },
        };
        let kernel = SortFinish::<K, PAIRED> { buckets, order: self.ranking.order };
        let (code, shared_bytes) =
            (SortFinish::<K, PAIRED>::__code(), SortFinish::<K, PAIRED>::shared_bytes(threads));
        // SAFETY: the passes have been queued, and there is a bound for each block and one more.
        unsafe {
            each(self.device, blocks + 1, buckets)?;
            self.device.launch_sized(code, blocks, threads, shared_bytes, &kernel)
        }
    }
}
