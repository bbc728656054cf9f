//! Queues a segmented sort: a merge sort of the short segments, and the levels of a sample sort for the long ones.

mod plan;

use super::{Arrays, Rows, Sort, index_size};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::group::segments::segments;
use crate::algorithms::map::each::each;
use crate::array::column::{Elements, FlatColumnMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::device::hooks::{SortPath, record_sort};
use plan::{Plan, Request, most_threads};
use std::marker::PhantomData;
use std::ops::Range;
use warpcraft_kernels::collective::load_balance::Segments;
use warpcraft_kernels::group::segments::CheckOffsets;
use warpcraft_kernels::io::fault::Faults;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::Buffers;
use warpcraft_kernels::sort::segmented::{
    Classify, Element, Level, Moved, Packed, Partition, SortShort, Triple,
};
use warpcraft_kernels::tuning::SEGMENTED_SORT_BLOCKS;
use warpcraft_std::divisor::{Divisor, SmallDivisor};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

/// The longest row that a block sorts while other multiprocessors have none.
const LONE_ROW: usize = 9216;

/// Evaluates `$body` with the types of the keys, and of the elements in which a block compares them.
macro_rules! by_element {
    ($size:expr, $has_values:expr, $key:ident, $element:ident => $body:expr) => {
        by_element!(@ ($size, $has_values), $key, $element, $body,
            (1, false) u8 u32, (2, false) u16 u32, (4, false) u32 u32, (_, false) u64 u64,
            (1, true) u8 Packed<u32>, (2, true) u16 Packed<u32>, (4, true) u32 Packed<u64>, (_, true) u64 Triple)
    };
    (@ $case:expr, $key:ident, $element:ident, $body:expr, $($pattern:tt $bits:ident $held:ty),*) => {
        match $case {
            $($pattern => {
                type $key = $bits;
                type $element = $held;
                $body
            })*
        }
    };
}

/// Whether each row is best sorted by one block.
pub(super) fn are_short(keys: &Elements<'_>, rows: Rows, has_values: bool) -> bool {
    let limits = keys.device.limits();
    let room = by_element!(keys.size, has_values, K, E => most_threads::<K, E>(limits) * E::ITEMS);
    rows.len <= room.min(limits.tuning.longest_merged)
        && (rows.len <= LONE_ROW || rows.count >= limits.multiprocessors)
}

/// Whether so many 8-byte keys with no values should take the sample sort, where a radix sort would take eight passes. For fewer its
/// scratch would pass their limit, and so it would once its table needs 64 bits.
pub(super) fn suits_keys_alone(keys: &Elements<'_>) -> bool {
    let limits = keys.device.limits();
    keys.size == 8 && (limits.tuning.sample_sort_from..2 * limits.launch_len).contains(&keys.len())
}

pub(super) fn sort(sort: &mut Sort<'_>) -> Result<()> {
    let segmented = Segmented::new(sort)?;
    let mut scratch = Buffer::scratch(segmented.device, segmented.scratch_bytes())?;
    segmented.queue(&mut scratch, Global::NULL)?;
    record_sort(|| Ok(segmented.path()))
}

/// One segmented sort. `plan` was made for these segments and sizes, and the arrays that are not null have an element for each
/// key. The launches below rely on that.
pub(super) struct Segmented<'a> {
    device: &'a Device,
    format: KeyFormat,
    key_size: usize,
    rows: Rows,
    segments: Segments,
    input: Buffers<u8>,
    output: Buffers<u8>,
    plan: Plan,
}

/// A sort with its scratch. The first level reads its input, and every later one moves the elements between `output` and `alternate`.
struct Launches<'a> {
    sort: &'a Segmented<'a>,
    scratch: &'a Buffer,
    output: Buffers<u8>,
    alternate: Buffers<u8>,
}

impl<'a> Segmented<'a> {
    /// Plans the sort.
    pub(super) fn new(sort: &mut Sort<'a>) -> Result<Self> {
        let (device, key_size, rows) = (sort.keys().device, sort.keys().size, sort.rows);
        let writable =
            |keys: &mut FlatColumnMut<'_>| by_width!(key_size, K => keys.ptr_mut::<K>(device).cast());
        let keys = by_width!(key_size, K => sort.pointers::<K>().0.cast());
        let alone = Buffers { keys, values: Indices::NULL };
        let (input, output, value_size) = match &mut sort.arrays {
            Arrays::Keys(_) => (alone, alone, 0),
            Arrays::Pairs { values, .. } => {
                let pairs = Buffers { keys, values: values.indices_mut(device) };
                (pairs, pairs, values.size)
            }
            Arrays::Indices { indices, sorted, .. } => {
                let output = Buffers {
                    keys: sorted.as_mut().map_or(Global::NULL, writable),
                    values: indices.indices_mut(device),
                };
                (alone, output, index_size(device, rows.len).min(indices.size))
            }
        };
        let segments = match sort.offsets {
            Some(offsets) => segments(offsets, rows.len)?,
            None => Segments {
                offsets: Indices::NULL,
                faults: Faults(Global::NULL),
                count: rows.count,
                len: rows.count * rows.len,
            },
        };
        let lacks_keys = output.keys.address() == 0;
        let request =
            Request { rows, segments: sort.offsets.map(|_| segments.count), value_size, lacks_keys };
        let plan = by_element!(key_size, value_size > 0, K, E => Plan::new::<K, E>(request, device.limits()));
        Ok(Self { device, format: sort.format, key_size, rows, segments, input, output, plan })
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.plan.bytes
    }

    pub(super) fn path(&self) -> SortPath {
        SortPath::Segmented { levels: self.plan.levels }
    }

    /// Queues the launches, which use the front of `scratch`. They do nothing if there is a `veto`, and earlier work sets it.
    pub(super) fn queue(&self, scratch: &mut Buffer, mut veto: Global<u32>) -> Result<()> {
        let plan = &self.plan;
        scratch.zero(plan.counters.end)?;
        if plan.checks_first {
            veto = scratch.global(plan.counters.clone());
            // SAFETY: each index is that of an offset, the faults are the handle's, and the veto is this sort's own.
            unsafe {
                each(self.device, self.segments.count + 1, CheckOffsets { segments: self.segments, veto })
            }?;
        }
        let array = |bytes: &Range<usize>| {
            if bytes.is_empty() { Global::NULL } else { scratch.global(bytes.clone()) }
        };
        let [keys, values] = &plan.alternate;
        let launches = Launches {
            sort: self,
            scratch,
            output: if plan.keys.is_empty() {
                self.output
            } else {
                Buffers { keys: array(&plan.keys), ..self.output }
            },
            alternate: Buffers {
                keys: array(keys),
                values: Indices { first: array(values), wide: values.len() == 8 * self.segments.len },
            },
        };
        by_element!(self.key_size, self.output.values.first.address() != 0, K, E => {
            launches.sort_short::<K, E>(0, veto)?;
            for level in 1..=plan.levels {
                launches.classify::<K, E>(level)?;
                launches.partition(level)?;
                launches.sort_short::<K, E>(level, Global::NULL)?;
            }
        });
        Ok(())
    }
}

impl Launches<'_> {
    /// Where the long segments lie after this many levels.
    fn after(&self, levels: usize) -> Buffers<u8> {
        if levels == 0 { self.sort.input } else { [self.output, self.alternate][levels % 2] }
    }

    /// The level with this number, counted from one. Its pieces are null if there is no such level.
    fn level(&self, number: usize) -> Level {
        let (plan, scratch) = (&self.sort.plan, self.scratch);
        let exists = (1..=plan.levels).contains(&number);
        let earlier = number.saturating_sub(1);
        Level {
            pieces: if exists { scratch.global(plan.pieces[earlier % 2].clone()) } else { Global::NULL },
            counters: scratch.global(plan.counters.clone()).at(1 + earlier * Level::COUNTERS),
            ended: scratch.global(plan.ended.clone()),
            table: Indices { first: scratch.global(plan.table.clone()), wide: plan.table_is_wide },
            table_scale: plan.table_scale,
            tiles: scratch.global(plan.tiles.clone()),
            tile_table: scratch.global(plan.tile_table.clone()),
            piece_len: Divisor::new(plan.piece_len),
            bucket_len_bits: plan.bucket_len_bits,
        }
    }

    /// The blocks that go through a level's pieces, if so many fit a multiprocessor.
    fn blocks(&self, resident: usize) -> usize {
        self.sort.plan.most_pieces.min(resident * self.sort.device.multiprocessors())
    }

    /// Sorts the short segments that this many levels have left, and lists the long ones.
    fn sort_short<K: Key, E: Element>(&self, levels: usize, veto: Global<u32>) -> Result<()>
    where
        SortShort<K, E>: Compiled<()>,
    {
        let (plan, level) = (&self.sort.plan, self.level(levels));
        let kernel = SortShort::<K, E> {
            from: self.after(levels).cast(),
            to: self.output.cast(),
            alternate: self.alternate.cast(),
            segments: if levels == 0 {
                self.sort.segments
            } else {
                Segments { offsets: level.table, ..self.sort.segments }
            },
            row_len: self.sort.rows.len,
            short_row: SmallDivisor::new(self.sort.rows.len.min(plan.capacity) as u32),
            stretch: plan.stretch,
            veto,
            level,
            next: self.level(levels + 1),
            capacity: plan.capacity as u32,
            ranking: self.sort.format.sort_ranking(E::INDEXED),
            element: PhantomData,
        };
        let blocks = if levels == 0 { plan.blocks } else { self.blocks(1024 / plan.threads) };
        let shared_bytes = SortShort::<K, E>::shared_bytes(plan.threads);
        // SAFETY: the kernel or an earlier one checks any offsets, and any level has been partitioned. The capacity fits the block,
        // and the lists have room for every piece of the segments that are longer.
        unsafe {
            self.sort.device.launch_sized(
                SortShort::<K, E>::__code(),
                blocks,
                plan.threads,
                shared_bytes,
                &kernel,
            )
        }
    }

    fn classify<K: Key, E: Element>(&self, level: usize) -> Result<()> {
        let kernel = Classify::<K> {
            level: self.level(level),
            keys: self.after(level - 1).keys.cast(),
            buckets: self.scratch.global(self.sort.plan.buckets.clone()),
            // Each level has a sample of its own, so that bad luck does not repeat.
            salt: self.sort.device.limits().salt.wrapping_add((level as u64) << 32),
            capacity: self.sort.plan.capacity as u32,
            ranking: self.sort.format.sort_ranking(E::INDEXED),
        };
        let blocks = self.blocks(SEGMENTED_SORT_BLOCKS);
        // SAFETY: the level's segments have been listed, and the table's scale keeps their entries apart.
        unsafe {
            self.sort.device.launch_blocks(
                Classify::<K>::__code(),
                blocks,
                Classify::<K>::SHARED_BYTES,
                &kernel,
            )
        }
    }

    fn partition(&self, level: usize) -> Result<()> {
        let (from, to) = (self.after(level - 1), self.after(level));
        let size = |values: Indices| if values.wide { 8 } else { 4 };
        // Indices that are made on the way need no more bytes than they are stored in.
        let from_size = size(if from.values.first.address() == 0 { to.values } else { from.values });
        let kernel = Partition {
            level: self.level(level),
            buckets: self.scratch.global(self.sort.plan.buckets.clone()),
            keys: Moved { from: from.keys, to: to.keys, sizes: [self.sort.key_size as u32; 2] },
            values: Moved {
                from: from.values.first,
                to: to.values.first,
                sizes: [from_size, size(to.values)],
            },
        };
        let shared_bytes = Partition::shared_bytes(self.sort.key_size.max(from_size as usize));
        let blocks =
            self.sort.plan.most_tiles.min(SEGMENTED_SORT_BLOCKS * self.sort.device.multiprocessors());
        // SAFETY: the level has been classified from these very keys, and the shared memory holds a tile of either column.
        unsafe { self.sort.device.launch_blocks(Partition::__code(), blocks, shared_bytes, &kernel) }
    }
}
