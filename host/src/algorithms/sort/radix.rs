//! Queues a radix sort. The device decides which of its launches have anything to do.

use super::plan::{Finish, Plan};
use super::{Cargo, Rows, index_size};
use crate::algorithms::copy::copy;
use crate::algorithms::each::each;
use crate::algorithms::numbers::Numbers;
use crate::algorithms::staged::Fresh;
use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use crate::operands::Column;
use bytemuck::Pod;
use std::marker::PhantomData;
use warpcraft_kernels::key::{Key, Ranking, Ties};
use warpcraft_kernels::sort::{
    BucketBounds, EPOCHS, Pairs, Pass, SortFinish, SortHistogram, SortPass, SortSurvey, pass_shared_bytes,
};
use warpcraft_kernels::tuning::Shape;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

/// Keys and their values, of which there may be none.
#[derive(Clone, Copy)]
struct Side<K>(Global<K>, Global<u8>);

impl<K: Key> Side<K> {
    fn of(columns: &[Column<'_>], writable: bool) -> Self {
        Self(
            columns[0].global(writable),
            columns.get(1).map_or(Global::NULL, |values| values.global(writable)),
        )
    }
}

/// Where the indices go, and the sorted keys if they are wanted.
type Results<'a> = (Column<'a>, Option<Column<'a>>);

struct Radix<'a, K> {
    device: &'a Device,
    rows: Rows,
    value_size: usize,
    ranking: Ranking<K>,
    plan: Plan,
    books: Buffer,
}

/// # Safety
/// The keys are flat, and so is the cargo, which has their length. Whatever is sorted in place or receives indices
/// is writable.
pub(super) unsafe fn sort<K: Key>(keys: Numbers<'_>, rows: Rows, cargo: Cargo<'_>) -> Result<()> {
    let (device, len, key_size) = (keys.column.device, keys.column.len(), size_of::<K>());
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

    // Keys that stay need a second spare side to pass between, unless there are too few passes to use it.
    let (sizes, spares) = (
        &[key_size, value_size][..1 + usize::from(value_size > 0)],
        if results.is_some() { key_size - 1 } else { 1 },
    );
    let [first, second] =
        [0, 1].map(|spare| Fresh::new(device, sizes, &[if spare < spares { len } else { 0 }]));
    let (first, second) = (first?, second?);
    let (own, spare) = (Side::of(&data, results.is_none()), Side::of(&first.operands().0, true));
    let plan = Plan::new::<K>(rows, value_size, device.limits());
    let radix =
        Radix { device, rows, value_size, ranking, books: Buffer::scratch(device, plan.bounds.end)?, plan };
    // SAFETY: the caller's contract, and the spare sides have the data's sizes and length wherever they are used.
    unsafe {
        if results.is_some() {
            radix.run(own, [spare, Side::of(&second.operands().0, true)], results, false)
        } else if key_size == 1 {
            first.operands().0.iter().zip(&data).try_for_each(|(to, from)| copy(to, from))?;
            radix.run(spare, [own; 2], None, false)
        } else {
            radix.run(own, [spare, own], None, true)
        }
    }
}

impl<K: Key> Radix<'_, K> {
    /// The first pass reads `source`, and the passes write the two `targets` in turn.
    unsafe fn run(
        &self,
        source: Side<K>,
        targets: [Side<K>; 2],
        results: Option<Results<'_>>,
        in_place: bool,
    ) -> Result<()> {
        let Self { device, rows, plan, books, ranking, .. } = self;
        let capacity = plan.finish.map_or(0.0, |finish| finish.capacity as f32);
        let sample = plan.finish.map_or(Global::NULL, |_| books.global(plan.sample.clone()));
        let histogram = SortHistogram {
            input: source.0,
            starts: books.global(plan.starts.clone()),
            ended: books.global(plan.counters.clone()),
            sample,
            schedule: books.global(plan.schedule.clone()),
            status: books.global(plan.status.clone()),
            status_quads: plan.status.len() / 16,
            len: rows.len,
            row_blocks: SmallDivisor::new(plan.row_blocks as u32),
            copy_bits: plan.copies.ilog2(),
            capacity,
            ranking: *ranking,
            in_place,
        };
        books.zero(plan.status.start)?;
        // SAFETY: the caller's contract. The counters are zero, and the plan has made room for all that is written.
        unsafe {
            if plan.finish.is_some() {
                let survey =
                    SortSurvey { input: source.0, sample, len: rows.len, capacity, order: ranking.order };
                device.launch_blocks(SortSurvey::<K>::code(), 1, SortSurvey::<K>::SHARED_BYTES, &survey)?;
            }
            let shared_bytes = 4 * plan.copies * SortHistogram::<K>::COUNTERS;
            device.launch_blocks(
                SortHistogram::<K>::code(),
                rows.count * plan.row_blocks,
                shared_bytes,
                &histogram,
            )?;
            for number in 0..size_of::<K>() {
                let from = if number == 0 { source } else { targets[(number - 1) % 2] };
                self.pass(number, [from, targets[number % 2]], results)?;
            }
            plan.finish.map_or(Ok(()), |finish| self.finish(finish, [targets[1].0, targets[0].0]))
        }
    }

    unsafe fn pass(
        &self,
        number: usize,
        [from, to]: [Side<K>; 2],
        results: Option<Results<'_>>,
    ) -> Result<()> {
        let Self { rows, plan, books, value_size, .. } = self;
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
                books.global(plan.spills[turn % 2].clone()),
            )
        };
        for launch in 0..launches {
            let (row, portion, serial) =
                (launch / plan.portions, launch % plan.portions, number * launches + launch);
            let (row_start, first_index) = (row * rows.len, portion * plan.portion);
            let starts = |portion: usize| {
                books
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
                schedule: books.global(plan.schedule.clone()),
                starts: starts(portion),
                next_starts: if portion + 1 < plan.portions { starts(portion + 1) } else { Global::NULL },
                ticket: books.global(plan.counters.clone()).at(rows.count + serial),
                status: books.global(plan.status.clone()),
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
                    0 => self.shaped::<()>(pass),
                    4 => self.shaped::<u32>(pass),
                    _ => self.shaped::<u64>(pass),
                }
            }?;
        }
        Ok(())
    }

    unsafe fn shaped<V: Pod>(&self, pass: Pass<K>) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.plan.shape {
                Shape::Small => self.launch::<V, { Shape::Small as usize }>(pass),
                Shape::Portable => self.launch::<V, { Shape::Portable as usize }>(pass),
                Shape::Large => self.launch::<V, { Shape::Large as usize }>(pass),
            }
        }
    }

    unsafe fn launch<V: Pod, const SHAPE: usize>(&self, pass: Pass<K>) -> Result<()> {
        let tuning = self.plan.pass;
        let blocks = (pass.tiles as usize).min(tuning.blocks as usize * self.device.multiprocessors());
        let (code, shared_bytes) =
            (SortPass::<K, V, SHAPE>::code(), pass_shared_bytes(tuning, size_of::<K>(), size_of::<V>()));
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

    unsafe fn finish(
        &self,
        Finish { threads, span, blocks, .. }: Finish,
        keys: [Global<K>; 2],
    ) -> Result<()> {
        let (schedule, bounds) =
            (self.books.global(self.plan.schedule.clone()), self.books.global(self.plan.bounds.clone()));
        let buckets = BucketBounds { keys, schedule, bounds, span, len: self.rows.len };
        let kernel = SortFinish { buckets, order: self.ranking.order };
        // SAFETY: the passes have been queued, and there is a bound for each block and one more.
        unsafe {
            each(self.device, blocks + 1, buckets)?;
            self.device.launch_sized(
                SortFinish::<K>::code(),
                blocks,
                threads,
                SortFinish::<K>::shared_bytes(threads),
                &kernel,
            )
        }
    }
}
