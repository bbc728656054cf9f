//! Numbers the distinct keys of a column in a hash table, and looks other keys up in that.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::map::each::each;
use crate::algorithms::permute::transfer::download_vec;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::array::scratch::Scratch;
use crate::error::Result;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::table::{self, Answer, NumberKeys, Probe, Slot};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Compiled, Kernel};

/// The most distinct keys of a table. Their ids have 32 bits, with room for those that pass a limit.
pub(crate) const MOST_KEYS: usize = 4_000_000_000;

/// A table of up to so many slots stays in the L2 cache, so it has spare ones, which shorten its probes.
const SPARSE_SLOTS: usize = 1 << 20;

/// The keys to number.
pub(crate) struct Encoding<'a> {
    pub(crate) keys: FlatColumn<'a>,
    pub(crate) format: KeyFormat,
    /// A byte for each key, which is zero if the key is left out.
    pub(crate) mask: Option<FlatColumn<'a>>,
    /// The most distinct keys that are of use.
    pub(crate) limit: usize,
    /// Room for `limit` numbers of rows. It gets that of some row for each key, in the order of their ids.
    pub(crate) rows: Option<FlatColumnMut<'a>>,
}

/// The distinct keys of a column, each with an id from 1 to `count`. Which key has which id depends on timing.
pub(crate) struct HashTable {
    slots: Scratch,
    format: KeyFormat,
    pub(crate) count: usize,
    /// Each row's id as a `u32`, or zero if it was left out. They have the keys' shape.
    pub(crate) ids: Scratch,
}

fn table_of<K: Key>(slots: Global<Slot>, len: usize, format: KeyFormat, salt: u64) -> table::HashTable<K> {
    table::HashTable { slots, len: len - 1, salt, ranking: format.ranking() }
}

impl HashTable {
    /// Waits for the table, unless there are more distinct keys than the limit.
    pub(crate) fn new(encoding: Encoding<'_>) -> Result<Option<Self>> {
        by_width!(encoding.keys.size, K => Self::of::<K>(encoding))
    }

    fn of<K: Key>(Encoding { keys, format, mask, limit, rows }: Encoding<'_>) -> Result<Option<Self>> {
        let (device, len, limits) = (keys.device, keys.len(), keys.device.limits());
        assert!(limit <= MOST_KEYS && mask.is_none_or(|mask| mask.len() == len));
        assert!(rows.as_ref().is_none_or(|rows| rows.len() >= limit));
        let block = NumberKeys::<K>::THREADS as usize;
        let blocks = len
            .div_ceil(block * NumberKeys::<K>::ITEMS)
            .min(NumberKeys::<K>::BLOCKS as usize * limits.multiprocessors);
        let threads = if device.is_cpu() { len.div_ceil(TASK) } else { blocks * block };
        // Each thread may add a key past the limit. The table is then still at most half full.
        let most = (limit + threads).min(len).min(1 << K::BITS.min(32));
        let mut slots =
            Scratch::zeros(device, size_of::<Slot>(), (2 * most).max((8 * most).min(SPARSE_SLOTS)) + 2)?;
        let (mut ids, mut count) = (Scratch::new(device, &[4], keys.shape())?, Scratch::zeros(device, 4, 1)?);
        let room = limits.shared_bytes / 3 / NumberKeys::<K>::ENTRY_BYTES;
        let entries = 1usize << room.min(len / blocks.max(1)).max(2).ilog2();
        let kernel = NumberKeys::<K> {
            table: table_of(slots.column_mut().ptr_mut(device), slots.column().len(), format, limits.salt),
            keys: keys.ptr(device),
            mask: mask.map_or(Global::NULL, |mask| mask.ptr(device)),
            ids: ids.column_mut().ptr_mut(device),
            rows: rows.map_or(Global::NULL, |mut rows| rows.ptr_mut(device)),
            count: count.column_mut().ptr_mut(device),
            len,
            limit: limit as u32,
            entries: entries as u32,
        };
        // SAFETY: the keys, the ids and any mask are `len` long, and any rows have room for the limit. The table and the count
        // are zeros, the table cannot fill up, and the shared memory holds the cache.
        unsafe {
            match device.is_cpu() {
                true => for_ranges(len, TASK, &|rows| kernel.number_on_cpu(rows)),
                false => device.launch_blocks(
                    NumberKeys::<K>::__code(),
                    blocks,
                    entries * NumberKeys::<K>::ENTRY_BYTES,
                    &kernel,
                ),
            }
        }?;
        let count = download_vec::<u32>(count.column().strided())?[0] as usize;
        Ok((count <= limit).then_some(Self { slots, format, count, ids }))
    }

    /// The answer for each of some keys, which have the type of the table's.
    pub(crate) fn probe(&self, keys: FlatColumn<'_>, answer: Answer) -> Result<Scratch> {
        let (device, slots) = (keys.device, self.slots.column());
        let mut answers = Scratch::new(
            device,
            &[if matches!(answer, Answer::Id | Answer::Row) { 4 } else { 1 }],
            keys.shape(),
        )?;
        by_width!(keys.size, K => {
            let table = table_of::<K>(slots.ptr(device), slots.len(), self.format, device.limits().salt);
            let job = Probe { table, keys: keys.ptr(device), answers: answers.column_mut().bytes_mut(device), answer };
            // SAFETY: the table is finished and has empty slots, and there is an answer of the right size for each key.
            unsafe { each(device, keys.len(), job) }
        })?;
        Ok(answers)
    }
}
