//! Moves keys into the order of one digit, in one read and one write, by decoupled look-back.

use super::{BINS, Key, KeyOrder};
use crate::tuning::{self, SortTuning};
use crate::warp::{self, FULL_MASK};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{afresh, thread, unroll};

/// A look-back word counts fewer keys than this, so a longer input takes several launches a pass.
pub const PORTION: usize = 1 << 28;
/// Launches number themselves from 1 to this, round and round, so look-back words need no clearing between them.
pub const EPOCHS: u32 = 7;

const COUNT: u32 = PORTION as u32 - 1;
/// The count includes every earlier tile of the launch.
const INCLUSIVE: u32 = 1 << 28;
const EPOCH_SHIFT: u32 = 29;

/// Sorts one portion of the keys by one digit, given that they are sorted by the digits below it.
///
/// Ranking by shared atomics is the fastest, but it is stable only if a warp's lanes are served in order,
/// which PTX does not promise. So each tile is checked on its way out, and ranked again by votes if need be.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortPass<K> {
    /// The portion's keys.
    pub input: Global<K>,
    /// Where all keys go.
    pub output: Global<K>,
    /// Where the portion's keys with each digit begin in the output.
    pub starts: Global<u64>,
    /// Receives the same for the next portion, if `continues`.
    pub next_starts: Global<u64>,
    /// Not zero if the digits are too skewed for atomics.
    pub skewed: Global<u32>,
    /// Numbers the tiles in the order that blocks start, so that a block waits only for running ones.
    pub ticket: Global<u32>,
    /// [`BINS`] look-back words for each tile.
    pub status: Global<u32>,
    /// The keys in the portion. Every tile but the last starts below [`PORTION`].
    pub len: u32,
    /// The digit's place: 0 for the lowest byte.
    pub pass: u32,
    /// Marks the look-back words of this launch.
    pub epoch: u32,
    /// Whether another portion follows.
    pub continues: bool,
    /// How numbers become keys. The first pass encodes, and the last decodes.
    pub order: KeyOrder<K>,
}

/// A block's shared memory.
struct Tile<'a, K> {
    /// The keys in digit order, after one zero that the first of them is checked against.
    staged: Shared<'a, K>,
    /// For each warp and digit, a count and then the next free place in `staged`.
    counts: Shared<'a, u32>,
    /// For each digit, the address in the output that place 0 of `staged` would have.
    offsets: Shared<'a, usize>,
    /// The totals of the scan's eight warps, the tile's number, then the pass's.
    spare: Shared<'a, u32>,
}

impl<K: Key> SortPass<K> {
    const TUNING: SortTuning = tuning::sort(size_of::<K>());
    const ITEMS: usize = Self::TUNING.items;
    const WARPS: usize = Self::TUNING.threads / 32;
    /// The keys that a block sorts.
    pub const TILE: usize = Self::TUNING.threads * Self::ITEMS;
    const SPARE_AT: usize = 4 * BINS * (Self::WARPS + 2);
    /// Keeps the first real key on a 128-byte boundary.
    const STAGED_AT: usize = Self::SPARE_AT + 128 - size_of::<K>();
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = Self::STAGED_AT + (Self::TILE + 1) * size_of::<K>();

    #[inline(always)]
    fn tile<'a>() -> Tile<'a, K> {
        Tile {
            counts: shared::dynamic(0, Self::WARPS * BINS),
            offsets: shared::dynamic(4 * BINS * Self::WARPS, BINS),
            spare: shared::dynamic(Self::SPARE_AT, 10),
            staged: shared::dynamic(Self::STAGED_AT, Self::TILE + 1),
        }
    }

    /// This warp's counter for a digit.
    #[inline(always)]
    fn counter(digit: u32) -> usize {
        (thread::thread_idx_x() / 32 * BINS as u32 + digit) as usize
    }

    /// Where in a tile this thread's first key is. The others follow 32 apart, so a warp's keys are contiguous.
    #[inline(always)]
    fn first_position() -> usize {
        let t = thread::thread_idx_x() as usize;
        t / 32 * 32 * Self::ITEMS + t % 32
    }

    /// The keys in a tile.
    #[inline(always)]
    fn present(&self, number: u32) -> u32 {
        (self.len - number * Self::TILE as u32).min(Self::TILE as u32)
    }

    /// This thread's keys of a tile with `present` of them. The rest are the highest key, which a stable
    /// ranking puts last.
    #[inline(always)]
    unsafe fn load(&self, tile: Global<K>, present: u32) -> [K; 32] {
        let (first, encodes) = (tile.at(Self::first_position()), self.pass == 0 && !self.order.is_identity());
        let mut keys = [K::ZERO; 32];
        // SAFETY: every position that is read is in the tile.
        unsafe {
            if present == Self::TILE as u32 {
                unroll!(i in Self::ITEMS => keys[i] = first.at(32 * i).read());
            } else {
                let left = present as i32 - Self::first_position() as i32;
                let padding = if encodes { self.order.decode(K::HIGHEST) } else { K::HIGHEST };
                unroll!(i in Self::ITEMS => keys[i] = if 32 * (i as i32) < left { first.at(32 * i).read() } else { padding });
            }
        }
        if encodes {
            unroll!(i in Self::ITEMS => keys[i] = self.order.encode(keys[i]));
        }
        keys
    }

    /// Stages every key, in whatever order the hardware serves the atomics. Batches hide their latency.
    #[inline(always)]
    unsafe fn stage_by_atomics(tile: &Tile<'_, K>, keys: &[K; 32], pass: u32) {
        // SAFETY: the warp's counters hold places that no other key gets.
        unroll!(batch in Self::ITEMS / 4 => unsafe {
            let mut places = [0; 4];
            unroll!(k in 4 => places[k] = tile.counts.atomic(Self::counter(keys[4 * batch + k].digit(pass))).fetch_add(1));
            unroll!(k in 4 => tile.staged.write(places[k] as usize + 1, keys[4 * batch + k]));
        });
    }

    /// Stages one key of each lane, in lane order among equal digits. The whole warp calls it.
    #[inline(always)]
    unsafe fn stage_by_votes(tile: &Tile<'_, K>, key: K, pass: u32) {
        // SAFETY: the caller brings the whole warp, whose counters hold places that no other key gets.
        unsafe {
            let (lane, peers) = (warp::lane_id(), warp::match_bits::<8>(key.digit(pass)));
            let (leader, below) = (31 - peers.leading_zeros(), (peers & ((1 << lane) - 1)).count_ones());
            let first = if lane == leader {
                tile.counts.atomic(Self::counter(key.digit(pass))).fetch_add(below + 1)
            } else {
                0
            };
            tile.staged.write((warp::shuffle(FULL_MASK, first, leader) + below) as usize + 1, key);
        }
    }

    /// Publishes this tile's count of a digit, or with `INCLUSIVE` that of all tiles up to it.
    #[inline(always)]
    unsafe fn publish(&self, number: u32, digit: usize, count: u32, flag: u32) {
        // SAFETY: each tile has its words, and only atomics touch them. A word is its own message, so
        // no fence is needed.
        unsafe {
            self.status
                .at(number as usize * BINS + digit)
                .atomic()
                .store(self.epoch << EPOCH_SHIFT | flag | count & COUNT)
        }
    }

    /// The keys with a digit in all earlier tiles of the launch.
    #[inline(always)]
    unsafe fn look_back(&self, mut number: u32, digit: usize) -> u32 {
        let mut before = 0;
        while number > 0 {
            // SAFETY: as in `publish`.
            let word = unsafe { self.status.at((number - 1) as usize * BINS + digit).atomic().load() };
            if word >> EPOCH_SHIFT == self.epoch {
                before += word & COUNT;
                number = if word & INCLUSIVE != 0 { 0 } else { number - 1 };
            }
        }
        before
    }

    /// Writes out the staged key at `place`, and says whether it is out of order with the one before.
    #[inline(always)]
    unsafe fn store(&self, tile: &Tile<'_, K>, place: usize, decodes: bool) -> bool {
        let sorted_bits = K::HIGHEST >> (K::BITS - 8 - 8 * self.pass);
        // SAFETY: the caller passes a real key's place, after the barrier that follows staging. The
        // look-back gave this tile's keys of each digit a range of the output to themselves.
        unsafe {
            let (previous, key) = (tile.staged.read(place), tile.staged.read(place + 1));
            let to = self.output.with_address(tile.offsets.read(key.digit(self.pass) as usize)).at(place);
            to.write(if decodes { self.order.decode(key) } else { key });
            previous & sorted_bits > key & sorted_bits
        }
    }
}

// SAFETY: it is `repr(C)`, and `ship_kernels!` compiles it.
unsafe impl<K: Key> Kernel for SortPass<K> {
    const NAME: &'static str = "sort_pass";
    const THREADS: u32 = Self::TUNING.threads as u32;
    const BLOCKS: u32 = Self::TUNING.blocks;
    const ELEMENTS: u64 = mix(layout_of::<K>(), Self::TILE as u64);

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, tile, threads) = (thread::thread_idx_x() as usize, Self::tile(), Self::TUNING.threads);
        // Thread `t` also looks after digit `t`.
        let has_digit = t < BINS;
        // SAFETY: every branch that holds a barrier or a vote is the same for the whole block, and a barrier
        // ends each phase's use of shared memory.
        unsafe {
            if t == 0 {
                tile.spare.write(8, self.ticket.atomic().fetch_add(1));
                tile.spare.write(9, self.pass);
                tile.staged.write(0, K::ZERO);
            }
            let skewed = self.skewed.read() != 0;
            unroll!(i in BINS / 32 => tile.counts.write(i * threads + t, 0));
            thread::sync_threads();
            let number = tile.spare.read(8);
            let present = self.present(number);
            let keys = self.load(self.input.at(number as usize * Self::TILE), present);
            unroll!(i in Self::ITEMS => _ = tile.counts.atomic(Self::counter(keys[i].digit(self.pass))).fetch_add(1));
            thread::sync_threads();

            // Turn the counts into places: by digit, and within a digit by warp.
            let (mut count, mut start) = (0, 0);
            if has_digit {
                unroll!(w in Self::WARPS => count += tile.counts.read(w * BINS + t));
                self.publish(number, t, count, 0);
                let through = warp::inclusive_scan(count, |a, b| a + b);
                if t % 32 == 31 {
                    tile.spare.write(t / 32, through);
                }
                start = through - count;
            }
            thread::sync_threads();
            if has_digit {
                unroll!(w in BINS / 32 - 1 => start += tile.spare.read(w) * u32::from(w < t / 32));
                let mut next = start;
                unroll!(w in Self::WARPS => {
                    let keys = tile.counts.read(w * BINS + t);
                    tile.counts.write(w * BINS + t, next);
                    next += keys;
                });
            }
            thread::sync_threads();

            // The check cannot tell padding from a key, so a short tile is ranked by votes from the start.
            if skewed || present < Self::TILE as u32 {
                // With the same `pass` in both arms, ptxas extracts every digit above the branch, and spills.
                let pass = tile.spare.read(9);
                unroll!(i in Self::ITEMS => Self::stage_by_votes(&tile, keys[i], pass));
            } else {
                Self::stage_by_atomics(&tile, &keys, afresh(self.pass));
            }

            if has_digit {
                let before = self.look_back(number, t);
                self.publish(number, t, before + count, INCLUSIVE);
                let first = self.starts.at(t).read() + u64::from(before);
                tile.offsets
                    .write(t, self.output.at((first as usize).wrapping_sub(start as usize)).address());
                if self.continues && number + 1 == thread::grid_dim_x() {
                    self.next_starts.at(t).write(first + u64::from(count));
                }
            }
            thread::sync_threads();

            let decodes = self.pass == K::BITS / 8 - 1 && !self.order.is_identity();
            if present == Self::TILE as u32 {
                let mut disordered = false;
                if decodes {
                    unroll!(i in Self::ITEMS => disordered |= self.store(&tile, i * threads + t, true));
                } else {
                    unroll!(i in Self::ITEMS => disordered |= self.store(&tile, i * threads + t, false));
                }
                if thread::sync_threads_count(disordered) == 0 {
                    return;
                }
                // Each warp's counter has reached the place at which the next warp's began.
                if has_digit {
                    (0..Self::WARPS).fold(start, |begin, w| {
                        let end = tile.counts.read(w * BINS + t);
                        tile.counts.write(w * BINS + t, begin);
                        end
                    });
                }
                thread::sync_threads();
                for i in 0..afresh(Self::ITEMS as u32) as usize {
                    let key =
                        self.input.at(number as usize * Self::TILE + Self::first_position() + 32 * i).read();
                    Self::stage_by_votes(
                        &tile,
                        if self.pass == 0 { self.order.encode(key) } else { key },
                        self.pass,
                    );
                }
                thread::sync_threads();
            }
            (t..present as usize).step_by(threads).for_each(|place| _ = self.store(&tile, place, decodes));
        }
    }
}
