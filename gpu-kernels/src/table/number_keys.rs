//! Dictionary encoding: gives each distinct key a number, and each row that of its key.
//!
//! The numbers count from 1 in the order that keys reach the hash table, which depends on timing. Each block keeps the first keys
//! that it meets in a cache in shared memory, so few or popular keys do not queue at the L2 cache.

use super::HashTable;
use crate::collective::warp::{self, FULL_MASK};
use crate::ops::inlined;
use crate::ops::key::Key;
use core::ops::Range;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{steps, thread, unroll};

/// Numbers the keys, or gives up once there are more than `limit`. By then each thread may have added one more to the table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NumberKeys<K> {
    /// The table, which starts empty.
    pub table: HashTable<K>,
    /// A key for each row.
    pub keys: Global<K>,
    /// Unless it is null, a byte for each row. Where that is zero the key is left out, and the id is zero.
    pub mask: Global<u8>,
    /// Receives each row's id.
    pub ids: Global<u32>,
    /// Unless it is null, it receives a row for each id up to `limit`.
    pub rows: Global<u64>,
    /// Counts the distinct keys, from zero.
    pub count: Global<u32>,
    /// The number of rows.
    pub len: usize,
    /// The most distinct keys.
    pub limit: u32,
    /// The entries of a block's cache: a power of two from 2 on.
    pub entries: u32,
}

impl<K: Key> NumberKeys<K> {
    /// The keys that a thread has in flight.
    pub const ITEMS: usize = 4;
    /// The shared memory that an entry of the cache takes.
    pub const ENTRY_BYTES: usize = 12;

    /// The cache's hashes and ids. Each is written once, and zero stands for none.
    #[inline(always)]
    fn cache<'a>(&self) -> (Shared<'a, u64>, Shared<'a, u32>) {
        let entries = self.entries as usize;
        (shared::dynamic(0, entries), shared::dynamic(8 * entries, entries))
    }

    /// # Safety
    /// The row exists.
    #[inline(always)]
    unsafe fn counts(&self, row: usize) -> bool {
        // SAFETY: any mask has a byte for the row.
        self.mask.address() == 0 || unsafe { self.mask.at(row).read() } != 0
    }

    /// # Safety
    /// This thread has claimed the slot, and no other has the id.
    #[inline(always)]
    unsafe fn publish(&self, place: usize, id: u32, row: usize) {
        // SAFETY: any list of rows has room for `limit`.
        unsafe {
            self.table.publish(place, id, row);
            if self.rows.address() != 0 && id <= self.limit {
                self.rows.at(id as usize - 1).write(row as u64);
            }
        }
    }

    /// The id from the table for each lane that `asks`, or `None` if the warp's new keys have passed the limit.
    ///
    /// # Safety
    /// All 32 lanes call it.
    #[inline(always)]
    unsafe fn ask_table(&self, hash: u64, row: usize, asks: bool) -> Option<u32> {
        // SAFETY: the branch with a shuffle depends on a vote. A warp publishes its slots before any of its lanes waits.
        unsafe {
            let (place, mut id) = if asks { self.table.claim(hash) } else { (0, Some(u32::MAX)) };
            let (claims, lane) = (warp::ballot(FULL_MASK, id.is_none()), warp::lane_id());
            if claims != 0 {
                let before = if lane == 0 { self.count.atomic().fetch_add(claims.count_ones()) } else { 0 };
                let before = warp::shuffle(FULL_MASK, before, 0);
                if id.is_none() {
                    let new = before + (claims & ((1 << lane) - 1)).count_ones() + 1;
                    self.publish(place, new, row);
                    id = Some(new);
                }
                warp::sync_warp(FULL_MASK);
                if before + claims.count_ones() > self.limit {
                    return None;
                }
            }
            Some(self.table.await_id(place, id.unwrap_or(0)))
        }
    }

    /// [`ask_table`](Self::ask_table), by way of the cache. A lane that does not ask gets zero.
    ///
    /// # Safety
    /// All 32 lanes call it, and the cache has been cleared.
    #[inline(always)]
    unsafe fn ask(&self, key: K, row: usize, asks: bool) -> Option<u32> {
        let ((hashes, ids), hash) = (self.cache(), self.table.hash(key));
        let mut entry = (hash as u32 & (self.entries - 1)) as usize;
        // SAFETY: the entries exist, and only atomics touch them. The branch that asks the table depends on a vote.
        unsafe {
            let mut held = hashes.atomic(entry).load();
            if (held != hash) & (held != 0) {
                entry ^= 1;
                held = hashes.atomic(entry).load();
            }
            let mut id = if asks & (held == hash) & (hash != 0) { ids.atomic(entry).load() } else { 0 };
            let misses = asks & (id == 0);
            if warp::any(FULL_MASK, misses) {
                let found = self.ask_table(hash, row, misses)?;
                if misses {
                    id = found;
                    if (held == 0) & (hash != 0) && hashes.atomic(entry).compare_exchange(0, hash).is_ok() {
                        ids.atomic(entry).swap(id);
                    }
                }
            }
            Some(id)
        }
    }

    /// The CPU's form, for one task's rows. It counts as one thread.
    ///
    /// # Safety
    /// The rows exist, and belong to this task. Everything is in host memory.
    pub unsafe fn number_on_cpu(&self, rows: Range<usize>) {
        for row in rows {
            // SAFETY: the row is this task's, and a task publishes its slot before it waits for any.
            unsafe {
                let id = match self
                    .counts(row)
                    .then(|| self.table.claim(self.table.hash(self.keys.at(row).read())))
                {
                    None => 0,
                    Some((place, Some(id))) => self.table.await_id(place, id),
                    Some((place, None)) => {
                        let id = self.count.atomic().fetch_add(1) + 1;
                        self.publish(place, id, row);
                        id
                    }
                };
                if id > self.limit {
                    return;
                }
                self.ids.at(row).write(id);
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for NumberKeys<K> {
    const NAME: &'static str = "number_keys";
    const THREADS: u32 = 512;
    const BLOCKS: u32 = 2;
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let ((hashes, ids), lane) = (self.cache(), warp::lane_id() as usize);
        let threads = thread::grid_dim_x() as usize * Self::THREADS as usize;
        // SAFETY: a barrier ends the clearing. A warp's lanes go round the loop together, and each row is one thread's.
        unsafe {
            for entry in steps(thread::thread_idx_x() as usize..hashes.len(), Self::THREADS as usize) {
                hashes.write(entry, 0);
                ids.write(entry, 0);
            }
            thread::sync_threads();
            for start in steps((thread::index_1d() - lane) * Self::ITEMS..self.len, threads * Self::ITEMS) {
                let (row, mut loaded) = (inlined!(|k: usize| start + 32 * k + lane), [(K::ZERO, false); 4]);
                unroll!(k in Self::ITEMS => {
                    let row = row(k).min(self.len - 1);
                    loaded[k] = (self.keys.at(row).read(), self.counts(row));
                });
                let (ahead, mut is_over) = (start + (threads + lane) * Self::ITEMS, false);
                if ahead < self.len {
                    self.keys.at(ahead).prefetch();
                }
                unroll!(k in Self::ITEMS => if !is_over {
                    let id = self.ask(loaded[k].0, row(k), loaded[k].1 & (row(k) < self.len));
                    is_over = id.is_none();
                    if row(k) < self.len {
                        self.ids.at(row(k)).write(id.unwrap_or(0));
                    }
                });
                if is_over {
                    return;
                }
            }
        }
    }
}
