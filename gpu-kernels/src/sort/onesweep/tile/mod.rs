//! One tile of a Onesweep pass. [`Tile::sort`] takes it through these steps:
//!
//! 1. Load the keys, and count each warp's digits (`load.rs`).
//! 2. Publish the tile's counts, and scan them into each warp's first place for each digit (`rank.rs`).
//! 3. Rank the keys, which puts them in shared memory in order of digit (`rank.rs`).
//! 4. Look back, to learn where each digit's keys go in the output.
//! 5. Scatter the keys, and check on the way that the ranking was stable (`scatter.rs`).
//! 6. If it was not, rank by votes and scatter again, to the same range of the output.
//!
//! A *position* is a key's index in the tile as it was loaded. Its *place* is its index in the tile once
//! ranked.

mod load;
mod rank;
mod scatter;

use super::status::Status;
use super::{Pairs, Pass, Payload, SortPass};
use crate::ops::key::Key;
use crate::sort::{BINS, Schedule, Window};
use crate::tuning::{PassTuning, Shape};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{opaque_zero, optimisation_barrier, thread, unroll};

/// Where each of a block's arrays starts in shared memory, in bytes. [`Tile`] says what they hold. `counts`
/// is at 0.
struct Layout {
    offsets: usize,
    control: usize,
    keys: usize,
    values: usize,
    origins: usize,
    end: usize,
}

impl Layout {
    const fn new(tuning: PassTuning, key_size: usize, value_size: usize) -> Self {
        let len = tuning.threads * tuning.items;
        let offsets = 4 * BINS * tuning.threads / 32;
        let control = offsets + 8 * BINS;
        let keys = control + 256;
        let values = keys + len * key_size;
        let origins = values + len * value_size;
        let end = origins + if value_size > 0 { 2 * len } else { 0 };
        Self { offsets, control, keys, values, origins, end }
    }
}

/// The shared memory that a block of a pass needs.
pub const fn pass_shared_bytes(tuning: PassTuning, key_size: usize, value_size: usize) -> usize {
    Layout::new(tuning, key_size, value_size).end
}

/// The word of `Tile::control` that holds the tile's number. The words before it hold the totals of the eight
/// warps that scan the counts.
const TILE_NUMBER: usize = 8;
/// From this word on, `Tile::control` holds `count << 8 | digit` for each warp's commonest digit, or zero if
/// no digit is common.
const COMMONEST: usize = 9;

/// A thread's view of its block's tile.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a, K, V, const SHAPE: usize> {
    pass: &'a Pass<K>,
    /// The thread's index. It is made opaque for each tile, or everything derived from it would be hoisted
    /// into registers.
    t: u32,
    window: Window<K>,
    /// The byte that this pass sorts by.
    byte: u32,
    /// A mask of the digits that this pass and the earlier ones sort by.
    sorted_bits: K,
    /// Whether this pass writes the caller's form: decoded numbers, and values in an array of their own.
    /// Before a local sort of keys only, no pass does.
    is_last: bool,
    /// Whether a local sort follows the passes.
    sorts_locally: bool,
    /// For each warp and digit, a count and then the next free place.
    counts: Shared<'a, u32>,
    /// For each digit, what to add to a key's place to get its index in the output.
    offsets: Shared<'a, usize>,
    /// A few words that the block shares: see [`TILE_NUMBER`] and [`COMMONEST`].
    control: Shared<'a, u32>,
    /// The key at each place.
    keys: Shared<'a, K>,
    /// If there are values, the position that the key at each place came from.
    origins: Shared<'a, u16>,
    /// The value at each position. Values are not ranked: the scatter fetches them through `origins`.
    values: Shared<'a, V>,
}

impl<'a, K: Key, V: Payload, const SHAPE: usize> Tile<'a, K, V, SHAPE> {
    const THREADS: usize = SortPass::<K, V, SHAPE>::TUNING.threads;
    const ITEMS: usize = SortPass::<K, V, SHAPE>::TUNING.items;
    const WARPS: usize = Self::THREADS / 32;
    const LEN: usize = Self::THREADS * Self::ITEMS;
    const KEYS_ONLY: bool = size_of::<V>() == 0;
    const PAIRED: bool = Pairs::suit(size_of::<K>(), size_of::<V>());

    #[inline(always)]
    pub(super) fn new(pass: &'a Pass<K>, schedule: &Schedule<K>) -> Self {
        let Layout { offsets, control, keys, values, origins, .. } =
            const { Layout::new(SortPass::<K, V, SHAPE>::TUNING, size_of::<K>(), size_of::<V>()) };
        let byte = schedule.byte(pass.number);
        Self {
            pass,
            t: thread::thread_idx_x(),
            window: if V::BY_VALUE { schedule.window } else { schedule.window.known_by_bits() },
            byte,
            sorted_bits: (K::HIGHEST >> (K::BITS - 8 - 8 * byte))
                & (K::HIGHEST << (8 * schedule.lowest_byte)),
            is_last: pass.number + 1 == schedule.passes() && !(Self::KEYS_ONLY && schedule.sorts_locally),
            sorts_locally: schedule.sorts_locally,
            counts: shared::dynamic(0, Self::WARPS * BINS),
            offsets: shared::dynamic(offsets, BINS),
            control: shared::dynamic(control, COMMONEST + Self::WARPS),
            keys: shared::dynamic(keys, Self::LEN),
            values: shared::dynamic(values, Self::LEN),
            origins: shared::dynamic(origins, Self::LEN),
        }
    }

    /// All the digits of a key. Only keys that may be sorted locally have a window. Equal numbers need one
    /// key only if they have values, since otherwise their order cannot be seen.
    #[inline(always)]
    fn digits(&self, key: K) -> K {
        if Self::KEYS_ONLY {
            self.window.digits(self.window.ties.clamp(key))
        } else if Self::PAIRED || size_of::<K>() == 8 {
            self.window.digits(self.window.ties.join(key))
        } else {
            self.pass.ranking.ties.join(key)
        }
    }

    /// Whether a local sort writes any results of an argsort, in place of the last pass. Only 8-byte keys have one that can.
    #[inline(always)]
    fn leaves_results(&self) -> bool {
        size_of::<K>() == 8 && self.sorts_locally
    }

    /// This warp's counter for each digit.
    #[inline(always)]
    fn counters(&self) -> Shared<'a, u32> {
        shared::tail(self.counts, self.t / 32 * BINS as u32)
    }

    /// This thread's first position. The arrangement is warp-striped, so its others follow 32 apart.
    #[inline(always)]
    fn first(&self) -> u32 {
        optimisation_barrier(self.t / 32 * 32 * Self::ITEMS as u32 + self.t % 32)
    }

    /// How many of a tile's `present` keys lie from this thread's first position on. It may be negative.
    #[inline(always)]
    fn left(&self, present: u32) -> i32 {
        present as i32 - self.first() as i32
    }

    /// Takes the next tile and sorts it. Returns false if there was none.
    ///
    /// # Safety
    /// The whole block calls it, with the shared memory of [`pass_shared_bytes`]. The pass's buffers, starts
    /// and look-back words are as [`Pass`] describes.
    #[inline(always)]
    pub(super) unsafe fn sort_next(&self) -> bool {
        let (t, own) = (self.t as usize, shared::tail(self.counts, self.t));
        // SAFETY: `sort` ends in a barrier, so the last tile is done with shared memory. Each word has one
        // writer, and every thread reads the same number after the barrier.
        unsafe {
            if t <= Self::WARPS {
                self.control.write(
                    TILE_NUMBER + t,
                    if t == 0 { self.pass.tile_counter.atomic().fetch_add(1) } else { 0 },
                );
            }
            unroll!(i in BINS / 32 => own.write(i * Self::THREADS, 0));
            thread::sync_threads();
            let number = self.control.read(TILE_NUMBER);
            if number < self.pass.tiles {
                Self { t: self.t + opaque_zero(number), ..*self }.sort(number);
            }
            number < self.pass.tiles
        }
    }

    /// Moves tile `number` from the input to the output.
    ///
    /// # Safety
    /// The whole block calls it, with a tile that it has taken, after a barrier that follows the clearing of
    /// `counts` and of the commonest digits.
    #[inline(always)]
    unsafe fn sort(&self, number: u32) {
        let (pass, t) = (self.pass, self.t as usize);
        let (row, in_row) = pass.row_tiles.div_rem(number);
        let (row_start, skipped) = (row as usize * pass.len as usize, in_row * Self::LEN as u32);
        let (start, present) = (row_start + skipped as usize, (pass.len - skipped).min(Self::LEN as u32));
        let (index, is_full) = (pass.first_index + skipped as usize, present == Self::LEN as u32);
        // SAFETY: every branch that holds a barrier or a vote is the same for the whole block, and a barrier
        // ends each phase's use of shared memory.
        unsafe {
            let (keys, digits) = if is_full {
                self.load(start, index, i32::MAX)
            } else {
                self.load(start, index, self.left(present))
            };
            // Farther ahead, the prefetched tiles would push half-written sectors out of the cache.
            let ahead = thread::grid_dim_x() / 3 * Self::LEN as u32;
            if SHAPE == Shape::Large as usize && ahead + Self::LEN as u32 <= pass.len - skipped {
                self.prefetch(start + ahead as usize);
            }
            let status = Status { word: pass.status.at(number as usize * BINS + t), epoch: pass.epoch };
            let (first_place, count) = self.scan_counts(&status);
            self.rank_by_atomics(&keys, &digits, present);
            // Thread `t` looks back for digit `t`. Ranking first has given the predecessors time to publish.
            if t < BINS {
                let bin = (row as usize * size_of::<K>() + self.byte as usize) * BINS + t;
                let (digit_start, before) = (pass.starts.at(bin).read(), status.look_back(in_row));
                status.publish(before + count, true);
                let first = digit_start + u64::from(before);
                self.offsets.write(t, (row_start + first as usize).wrapping_sub(first_place as usize));
                if pass.next_starts.address() != 0 && number + 1 == pass.tiles {
                    pass.next_starts.at(bin).write(first + u64::from(count));
                }
            }
            thread::sync_threads();

            // A full tile is checked while it is scattered. A partial one is only checked, and scattered
            // below.
            let disordered = match is_full {
                true if self.is_last && !(Self::KEYS_ONLY && pass.ranking.order.is_identity()) => {
                    self.scatter_full(true)
                }
                true => self.scatter_full(false),
                false => self.is_disordered(present),
            };
            // A comparison with zero tells LLVM the odds. At even odds it hoists addresses out of both scatters, which spills.
            if thread::sync_threads_count(disordered) | pass.forces_fallback != 0 {
                self.rank_by_votes(start, present, first_place);
            } else if is_full {
                return;
            }
            self.scatter_any(present);
            thread::sync_threads();
        }
    }
}
