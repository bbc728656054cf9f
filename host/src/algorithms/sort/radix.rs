//! Queues a radix sort: a sample, a histogram, a Onesweep pass for each byte of a key, and a local sort.
//!
//! The host queues every launch that might be needed, and never waits. The histogram kernel writes a schedule
//! on the device, and a pass that the schedule leaves out ends at once.

use super::plan::{Local, Plan, Request};
use super::segmented::{self, Segmented};
use super::{Arrays, Rows, Sort, index_size};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::map::each::each;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::device::hooks::{RadixPath, SortPath, record_sort};
use crate::runtime::workspace::Workspace;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::map::each::Each;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::{
    BINS, Buckets, EPOCHS, FloatKeysOnly, LocalSort, Pairs, Pass, Payload, Schedule, SortHistogram, SortPass,
    SortSample, pass_shared_bytes,
};
use warpcraft_kernels::tuning::Shape;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

/// A buffer of keys and one of values, each with an element for every key of the sort. With no values the
/// second is null or empty.
#[derive(Clone, Copy)]
struct Buffers {
    keys: Global<u8>,
    values: Global<u8>,
}

/// Where the last pass of an argsort writes.
#[derive(Clone, Copy)]
struct Results {
    indices: Global<u8>,
    index_size: usize,
    /// The sorted keys, or null if they are not wanted.
    sorted: Global<u8>,
}

/// One radix sort. `plan` was made for these rows and sizes, `scratch` has its bytes, and `data` and any
/// `results` have an element for each key. The launches below rely on that.
struct Radix<'a> {
    device: &'a Device,
    rows: Rows,
    format: KeyFormat,
    key_size: usize,
    value_size: usize,
    /// The caller's keys and values, which are writable unless there are `results`.
    data: Buffers,
    results: Option<Results>,
    plan: Plan,
    scratch: Buffer,
    /// The sort that takes the keys if the sample says so.
    sample_sort: Option<Segmented<'a>>,
}

/// One launch of a pass: over all the rows, or over one portion of a row that is too long for that.
#[derive(Clone, Copy)]
struct PassLaunch {
    /// Which pass of the schedule it belongs to.
    number: usize,
    /// Which of that pass's launches it is, and how many those are.
    index: usize,
    count: usize,
    from: Buffers,
    to: Buffers,
}

pub(super) fn sort(sort: Sort<'_>) -> Result<()> {
    let radix = Radix::new(sort)?;
    // A single row is counted in the handle's workspace. That needs no clearing, which is a tenth of a small
    // sort's time.
    let counter_bytes = 8 * BINS * radix.key_size;
    let workspace =
        (radix.rows.count == 1).then(|| Workspace::claim(radix.device, counter_bytes, 0)).transpose()?;
    radix.queue(workspace)
}

impl<'a> Radix<'a> {
    /// Plans the sort, and claims its memory.
    fn new(mut sort: Sort<'a>) -> Result<Self> {
        let device = sort.keys().device;
        let key_size = sort.keys().size;
        let rows = sort.rows;
        let format = sort.format;
        let keys = by_width!(key_size, K => sort.pointers::<K>().0.cast());
        let (values, value_size, results) = match &mut sort.arrays {
            Arrays::Keys(_) => (Global::NULL, 0, None),
            Arrays::Pairs { values, .. } => (
                by_width!(values.size, V => values.ptr_mut::<V>(device).cast(), 4 u32, _ u64),
                values.size,
                None,
            ),
            Arrays::Indices { indices, sorted, .. } => {
                let sorted = sorted.as_mut().map_or(
                    Global::NULL,
                    |sorted| by_width!(key_size, K => sorted.ptr_mut::<K>(device).cast()),
                );
                let results =
                    Results { indices: indices.indices_mut(device).first, index_size: indices.size, sorted };
                (Global::NULL, index_size(device, rows.len).min(indices.size), Some(results))
            }
        };
        let is_sampled = rows.count == 1 && rows.len >= device.limits().tuning.local_sort_from;
        let may_be_skewed = is_sampled && value_size == 0 && segmented::suits_keys_alone(sort.keys());
        let sample_sort = may_be_skewed.then(|| Segmented::new(&mut sort)).transpose()?;
        let request = Request {
            rows,
            value_size,
            has_floats: format.kind.is_float(),
            in_place: results.is_none(),
            lent: sample_sort.as_ref().map_or(0, Segmented::scratch_bytes),
        };
        let plan = by_width!(key_size, K => Plan::new::<K>(request, device.limits()));
        if plan.local.is_some() {
            load_local_sort(device, key_size, value_size)?;
        }
        let scratch = Buffer::scratch(device, plan.bytes)?;
        Ok(Self {
            device,
            rows,
            format,
            key_size,
            value_size,
            data: Buffers { keys, values },
            results,
            plan,
            scratch,
            sample_sort,
        })
    }

    fn queue(mut self, workspace: Option<Workspace>) -> Result<()> {
        let [alternate, second] = (self.plan.alternates.clone()).map(|[keys, values]| Buffers {
            keys: self.scratch.global(keys),
            values: self.scratch.global(values),
        });
        // The first pass reads `source`, and the passes write the two `targets` in turn.
        let (source, targets) = match (self.results, self.key_size) {
            (Some(_), _) => (self.data, [alternate, second]),
            // One pass cannot end where it began, so it starts from a copy.
            (None, 1) => {
                self.copy_data_to(alternate)?;
                (alternate, [self.data; 2])
            }
            (None, _) => (self.data, [alternate, self.data]),
        };
        if workspace.is_none() {
            self.scratch.zero(self.plan.ended.end)?;
        }
        if let Some(local) = self.plan.local {
            by_width!(self.key_size, K => self.sample::<K>(source, local), 4 u32, _ u64)?;
        }
        by_width!(self.key_size, K => self.histogram::<K>(source, workspace))?;
        let count = if self.plan.portions == 1 { 1 } else { self.rows.count * self.plan.portions };
        for number in 0..self.key_size {
            let from = if number == 0 { source } else { targets[(number - 1) % 2] };
            for index in 0..count {
                self.pass(PassLaunch { number, index, count, from, to: targets[number % 2] })?;
            }
        }
        if let Some(local) = self.plan.local {
            by_width!(self.key_size, K => match self.value_size {
                0 => self.local_sort::<K, false>(local, [targets[1], targets[0]]),
                _ => self.local_sort::<K, true>(local, [targets[1], targets[0]]),
            }, 4 u32, _ u64)?;
        }
        if let Some(sample_sort) = &self.sample_sort {
            let veto = self.scratch.global(self.plan.sample.clone());
            sample_sort.queue(&mut self.scratch, veto)?;
        }
        record_sort(|| by_width!(self.key_size, K => self.path::<K>()))
    }

    /// Waits for the sort, and reads what the device chose. Only tests ask for it.
    fn path<K: Key>(&self) -> Result<SortPath> {
        let backend = self.device.backend();
        let mut schedule = MaybeUninit::<Schedule<K>>::uninit();
        let (mut fallbacks, mut suits_radix) = (0u32, 1u32);
        let veto =
            self.plan.sample.start..self.plan.sample.start + 4 * usize::from(self.sample_sort.is_some());
        // SAFETY: each copy has the size of its target and of its range of the scratch. The targets outlive
        // the wait, which happens even if a copy fails. The histogram has written a whole schedule.
        let schedule = unsafe {
            let download = |to: *mut u8, bytes: &Range<usize>| {
                backend.copy(to.expose_provenance(), self.scratch.address + bytes.start, bytes.len())
            };
            let queued = download(schedule.as_mut_ptr().cast(), &self.plan.schedule)
                .and_then(|()| download((&raw mut fallbacks).cast(), &self.plan.fallbacks))
                .and_then(|()| {
                    if veto.is_empty() { Ok(()) } else { download((&raw mut suits_radix).cast(), &veto) }
                });
            backend.wait().and(queued)?;
            schedule.assume_init()
        };
        if let (Some(sample_sort), 0) = (&self.sample_sort, suits_radix) {
            return Ok(sample_sort.path());
        }
        Ok(SortPath::Radix(RadixPath {
            shape: self.plan.shape,
            passes: schedule.passes(),
            local_capacity: self.plan.local.filter(|_| schedule.sorts_locally()).map(|local| local.capacity),
            by_value: schedule.is_by_value(),
            fallbacks,
        }))
    }

    fn copy_data_to(&self, to: Buffers) -> Result<()> {
        let len = self.rows.count * self.rows.len;
        let columns =
            [(to.keys, self.data.keys, self.key_size), (to.values, self.data.values, self.value_size)];
        for (to, from, size) in columns.into_iter().filter(|&(.., size)| size > 0) {
            // SAFETY: source and target have `len` elements of this size, and the target is this sort's own
            // scratch.
            unsafe { self.device.backend().copy(to.address(), from.address(), len * size) }?;
        }
        Ok(())
    }

    /// Samples the keys, to learn their range and whether a local sort can replace the low digits.
    fn sample<K: Key>(&self, source: Buffers, local: Local) -> Result<()>
    where
        SortSample<K>: Compiled<()>,
    {
        let kernel = SortSample::<K> {
            input: source.keys.cast(),
            sample: self.scratch.global(self.plan.sample.clone()),
            len: self.rows.len,
            salt: self.device.limits().salt,
            capacity: local.capacity as f32,
            has_sample_sort: self.sample_sort.is_some(),
            ranking: self.format.sort_ranking(self.value_size > 0),
        };
        // SAFETY: a plan with a local sort has one row, which is the input, and room for the sample.
        unsafe {
            self.device.launch_blocks(SortSample::<K>::__code(), 1, SortSample::<K>::SHARED_BYTES, &kernel)
        }
    }

    /// Counts every digit, writes the schedule, and clears the passes' look-back.
    fn histogram<K: Key>(&self, source: Buffers, workspace: Option<Workspace>) -> Result<()> {
        let Self { plan, scratch, .. } = self;
        let starts = scratch.global(plan.starts.clone());
        let cleared = plan.tile_counters.start..plan.status.end;
        let (counts, ended) = match &workspace {
            Some(workspace) => (workspace.zeros(), workspace.counter()),
            None => (starts, scratch.global(plan.ended.clone())),
        };
        let kernel = SortHistogram::<K> {
            input: source.keys.cast(),
            counts,
            starts,
            ended,
            sample: plan.local.map_or(Global::NULL, |_| scratch.global(plan.sample.clone())),
            schedule: scratch.global(plan.schedule.clone()),
            status_quads: cleared.len() / 16,
            status: scratch.global(cleared),
            len: self.rows.len,
            row_blocks: SmallDivisor::new(plan.row_blocks as u32),
            copy_bits: plan.copies.ilog2(),
            capacity: plan.local.map_or(0.0, |local| local.capacity as f32),
            ranking: self.format.sort_ranking(self.value_size > 0),
            in_place: self.results.is_none() && self.key_size > 1,
        };
        let blocks = self.rows.count * plan.row_blocks;
        let shared_bytes = 4 * plan.copies * SortHistogram::<K>::COUNTERS;
        // SAFETY: the input is the rows, and any sample has been queued. The counts and `ended` are zero, and
        // the plan has room for all that the kernel writes.
        unsafe { self.device.launch_blocks(SortHistogram::<K>::__code(), blocks, shared_bytes, &kernel) }?;
        if let Some(workspace) = workspace {
            workspace.release();
        }
        Ok(())
    }

    /// Picks the instance of the pass kernel. Each must be in the registry, or this does not compile.
    fn pass(&self, launch: PassLaunch) -> Result<()> {
        const SMALL: usize = Shape::Small as usize;
        const PORTABLE: usize = Shape::Portable as usize;
        const LARGE: usize = Shape::Large as usize;
        macro_rules! of_shape {
            ($key:ty, $value:ty, $largest:ident) => {
                match self.plan.shape {
                    Shape::Small => self.launch_pass::<$key, $value, SMALL>(launch),
                    Shape::Portable => self.launch_pass::<$key, $value, PORTABLE>(launch),
                    Shape::Large => self.launch_pass::<$key, $value, $largest>(launch),
                }
            };
        }
        let may_go_by_value = self.plan.local.is_some() && self.format.kind.is_float();
        match (self.key_size, self.value_size) {
            (1, 0) => self.launch_pass::<u8, (), PORTABLE>(launch),
            (2, 0) => of_shape!(u16, (), PORTABLE),
            (_, 0) if may_go_by_value => {
                by_width!(self.key_size, K => of_shape!(K, FloatKeysOnly, LARGE), 4 u32, _ u64)
            }
            (_, 0) => by_width!(self.key_size, K => of_shape!(K, (), LARGE), 4 u32, _ u64),
            (_, 4) => by_width!(self.key_size, K => of_shape!(K, u32, LARGE)),
            _ => by_width!(self.key_size, K => of_shape!(K, u64, LARGE)),
        }
    }

    fn launch_pass<K: Key, V: Payload, const SHAPE: usize>(&self, launch: PassLaunch) -> Result<()>
    where
        SortPass<K, V, SHAPE>: Compiled<()>,
    {
        assert!(
            Shape::ALL[SHAPE] == self.plan.shape
                && [size_of::<K>(), size_of::<V>()] == [self.key_size, self.value_size]
        );
        let tuning = self.plan.pass;
        let pass = self.pass_arguments::<K>(launch);
        let blocks = (pass.tiles as usize).min(tuning.blocks as usize * self.device.multiprocessors());
        let shared_bytes = pass_shared_bytes(tuning, self.key_size, self.value_size);
        let kernel = SortPass::<K, V, SHAPE>(pass, PhantomData);
        // SAFETY: the histogram has counted these very keys, and it or the portion before has written their
        // starts. The plan's tuning is this kernel's, and sized the look-back.
        unsafe {
            self.device.launch_sized(
                SortPass::<K, V, SHAPE>::__code(),
                blocks,
                tuning.threads,
                shared_bytes,
                &kernel,
            )
        }
    }

    fn pass_arguments<K: Key>(&self, PassLaunch { number, index, count, from, to }: PassLaunch) -> Pass<K> {
        let &Self { rows, value_size, results, ref plan, ref scratch, .. } = self;
        let row = index / plan.portions;
        let portion = index % plan.portions;
        let serial = number * count + index;
        let row_start = row * rows.len;
        let first_index = portion * plan.portion;
        let len = plan.portion.min(rows.len - first_index);
        let row_tiles = len.div_ceil(plan.pass.threads * plan.pass.items);
        let advanced =
            |column: Global<u8>, bytes: usize| if column.address() == 0 { column } else { column.at(bytes) };
        // The passes write two sets of buffers in turn, and each set has its own spill area.
        let pairs = |buffers: Buffers, turn: usize| {
            Pairs::over(
                [buffers.keys, buffers.values],
                rows.count * rows.len,
                scratch.global(plan.spills[turn % 2].clone()),
            )
        };
        let starts = |portion: usize| {
            scratch
                .global(plan.starts.clone())
                .at((portion * rows.count + row) * SortHistogram::<K>::COUNTERS)
        };
        Pass {
            keys: [from.keys.cast().at(row_start + first_index), to.keys.cast().at(row_start)],
            values: [
                advanced(from.values, (row_start + first_index) * value_size),
                advanced(to.values, row_start * value_size),
            ],
            pairs: [pairs(from, number + 1).from(row_start + first_index), pairs(to, number).from(row_start)],
            results: results
                .map_or(Global::NULL, |results| results.indices.at(row_start * results.index_size)),
            sorted: results
                .map_or(Global::NULL, |results| advanced(results.sorted, row_start * self.key_size).cast()),
            schedule: scratch.global(plan.schedule.clone()),
            starts: starts(portion),
            next_starts: if portion + 1 < plan.portions { starts(portion + 1) } else { Global::NULL },
            tile_counter: scratch.global(plan.tile_counters.clone()).at(serial),
            fallbacks: scratch.global(plan.fallbacks.clone()),
            status: scratch.global(plan.status.clone()),
            first_index,
            row_tiles: SmallDivisor::new(row_tiles as u32),
            tiles: (if plan.portions == 1 { rows.count * row_tiles } else { row_tiles }) as u32,
            len: len as u32,
            number: number as u32,
            epoch: 1 + serial as u32 % EPOCHS,
            forces_fallback: self.device.limits().tuning.always_rank_by_votes.into(),
            ranking: self.format.sort_ranking(value_size > 0),
            widens: results.is_some_and(|results| results.index_size > value_size),
        }
    }

    /// Sorts each bucket that the passes have left, in the first buffer after an even number of them, and else in the second.
    fn local_sort<K: Key, const PAIRED: bool>(
        &self,
        Local { threads, span, blocks, .. }: Local,
        both: [Buffers; 2],
    ) -> Result<()>
    where
        Each<Buckets<K>>: Compiled<()>,
        LocalSort<K, PAIRED>: Compiled<()>,
    {
        let ranking = self.format.sort_ranking::<K>(self.value_size > 0);
        let buckets = Buckets {
            keys: both.map(|buffers| buffers.keys.cast()),
            schedule: self.scratch.global(self.plan.schedule.clone()),
            bounds: self.scratch.global(self.plan.bounds.clone()),
            span,
            len: self.rows.len,
            // With no values the passes leave the keys encoded, and the local sort decodes them.
            ranking: if PAIRED { ranking } else { KeyFormat::UNSIGNED.ranking() },
        };
        let values = both.map(|buffers| Indices { first: buffers.values, wide: self.value_size == 8 });
        let (keys, sorted_values) = match self.results {
            Some(Results { indices, index_size, sorted }) => {
                (sorted, Indices { first: indices, wide: index_size == 8 })
            }
            None => (self.data.keys, values[0]),
        };
        let output = warpcraft_kernels::sort::Buffers { keys: keys.cast(), values: sorted_values };
        let kernel = LocalSort::<K, PAIRED> { buckets, values, output, order: ranking.order };
        let code = LocalSort::<K, PAIRED>::__code();
        let shared_bytes = LocalSort::<K, PAIRED>::shared_bytes(threads);
        // SAFETY: the passes have been queued, both buffers hold the one row, and there is a bound for each
        // block and one more.
        unsafe {
            each(self.device, blocks + 1, buckets)?;
            self.device.launch_sized(code, blocks, threads, shared_bytes, &kernel)
        }
    }
}

/// From the first pass until the local sort the keys are encoded, so no kernel may fail to load in between.
fn load_local_sort(device: &Device, key_size: usize, value_size: usize) -> Result<()> {
    by_width!(key_size, K => {
        device.load::<Each<Buckets<K>>>()?;
        if value_size == 0 { device.load::<LocalSort<K, false>>() } else { device.load::<LocalSort<K, true>>() }
    }, 4 u32, _ u64)
}
