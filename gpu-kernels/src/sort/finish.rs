//! Sorts each bucket that the passes have left, in one more read and write.

use super::Schedule;
use crate::built_in::ship_each;
use crate::each::{Each, Job};
use crate::indexed::partition_point;
use crate::key::{Key, KeyOrder};
use crate::merge::block::{MOST_ITEMS, Merger};
use crate::merge::network;
use crate::permute::Quad;
use crate::tuning::finish_items;
use crate::warp;
use warpcraft_std::atomic::Atomic;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{afresh, fast, hidden_zero, rolled, steps, thread, unroll};

/// The bins of a thread, in fours. Three keep the threads' bins in different banks.
const QUADS: usize = 3;

/// The end of the bucket that holds key `index`, or `limit`.
#[inline(always)]
unsafe fn bucket_end<K: Key>(schedule: &Schedule<K>, keys: Global<K>, index: usize, limit: usize) -> usize {
    // SAFETY: the caller passes keys that exist.
    let bucket = |index: usize| schedule.bucket(unsafe { keys.at(index).read() });
    let (own, mut reach) = (bucket(index), 256);
    while index + reach < limit && bucket(index + reach) == own {
        reach *= 32;
    }
    partition_point(index + 1..limit.min(index + reach), |index| bucket(index) == own)
}

/// Divides the keys among the finishing blocks at the ends of buckets. It has a job for each block, and one more.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BucketBounds<K> {
    /// Where an even number of passes leaves the keys, and where an odd number does.
    pub keys: [Global<K>; 2],
    /// What the histogram decided.
    pub schedule: Global<Schedule<K>>,
    /// Receives where each block's keys start.
    pub bounds: Global<usize>,
    /// The keys that a block should have.
    pub span: usize,
    /// The number of keys.
    pub len: usize,
}

impl<K: Key> BucketBounds<K> {
    #[inline(always)]
    fn source(&self, schedule: &Schedule<K>) -> Global<K> {
        if schedule.passes().is_multiple_of(2) { self.keys[0] } else { self.keys[1] }
    }
}

// SAFETY: it is `repr(C)`.
unsafe impl<K: Key> Job for BucketBounds<K> {
    const NAME: &'static str = "sort_bounds";
    const ELEMENTS: u64 = layout_of::<Schedule<K>>();
    type Found = usize;

    #[inline(always)]
    unsafe fn find(&self, block: usize) -> usize {
        // SAFETY: earlier launches wrote the schedule and the keys.
        unsafe {
            let (schedule, start) = (self.schedule.read(), self.len.min(block * self.span));
            if start == 0 || !schedule.finishes {
                0
            } else {
                bucket_end(&schedule, self.source(&schedule), start - 1, self.len)
            }
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, block: usize, bound: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.bounds.at(block).write(bound) }
    }
}

/// A block takes as many whole buckets at a time as fit. It spreads their keys over bins by value, a few to a bin,
/// and two rounds of sorting in registers then put nearly every such chunk in order. It merges any other.
///
/// A block may have any power of two of threads from 32 on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortFinish<K> {
    /// The keys and their division. The result goes to the first keys.
    pub buckets: BucketBounds<K>,
    /// How keys become numbers again.
    pub order: KeyOrder<K>,
}

impl<K: Key> SortFinish<K> {
    /// The keys that a thread takes.
    pub const ITEMS: usize = finish_items(size_of::<K>());

    /// The shared memory of a block with this many threads.
    pub fn shared_bytes(threads: usize) -> usize {
        HEADER + threads * (16 * QUADS + Self::ITEMS * size_of::<K>())
    }
}

/// What a block knows of its chunk. It waits in shared memory while the keys fill the registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Chunk<K> {
    start: usize,
    /// The bins divide the keys from the first to the second. Those above the third go last.
    ends: [K; 3],
    /// How far a key's distance from the first is shifted up, and the bins that 2³² of its top word are.
    up: u32,
    scale: u32,
    /// The keys that were loaded, and whether more follow.
    present: u32,
    continues: bool,
}

/// Room for the count and the [`Chunk`].
const HEADER: usize = 64;

/// A thread's view of its block.
struct Finisher<'a, K> {
    t: u32,
    threads: u32,
    /// The number of keys that were taken.
    count: Shared<'a, u32>,
    chunk: Shared<'a, Chunk<K>>,
    /// For each bin, a count and then the next free place.
    bins: Shared<'a, u32>,
    tile: Shared<'a, K>,
}

impl<K: Key> Finisher<'_, K> {
    const ITEMS: usize = SortFinish::<K>::ITEMS;
    /// The atomics that a thread has in flight.
    const BATCH: usize = if size_of::<K>() <= 4 { 4 } else { 3 };

    /// Each phase makes its own from a number that is new to it, so that nothing stays in registers between them.
    #[inline(always)]
    fn new(unknown: u32) -> Self {
        let (t, threads) =
            (thread::thread_idx_x() + hidden_zero(unknown), thread::block_dim_x() + hidden_zero(unknown));
        let (bins, len) = (4 * QUADS * threads as usize, Self::ITEMS * threads as usize);
        Self {
            t,
            threads,
            count: shared::dynamic(0, 1),
            chunk: shared::dynamic(8, 1),
            bins: shared::dynamic(HEADER, bins),
            tile: shared::dynamic(HEADER + 4 * bins, len),
        }
    }

    /// This thread's first position in a chunk. The others follow 32 apart, so a warp's are contiguous.
    #[inline(always)]
    fn first(&self) -> u32 {
        afresh(self.t / 32 * 32 * Self::ITEMS as u32 + self.t % 32)
    }

    /// The bins before the last three threads', which are for keys that go last.
    #[inline(always)]
    fn real_bins(&self) -> u32 {
        4 * QUADS as u32 * (self.threads - 3)
    }

    #[inline(always)]
    fn top_word(distance: K, up: u32) -> u32 {
        ((distance << up) >> K::BITS.saturating_sub(32)).cast()
    }

    #[inline(always)]
    fn describe(
        &self,
        start: usize,
        ends @ [low, high, _]: [K; 3],
        present: u32,
        continues: bool,
    ) -> Chunk<K> {
        let up = (high - low).zeros_above().min(K::BITS - 1);
        let span = (Self::top_word(high - low, up) | 1 << 31) as f32;
        let scale = (self.real_bins() as f32 * 4_294_967_296.0 * fast::recip(span)) as u32 - 1;
        Chunk { start, ends, up, scale, present, continues }
    }

    /// A key's bin, which exists since the scale is rounded down. Keys that go last get one for each lane, so that
    /// they do not queue.
    #[inline(always)]
    unsafe fn bin(
        &self,
        &Chunk { ends: [low, high, top], up, scale, .. }: &Chunk<K>,
        key: K,
    ) -> Atomic<'_, u32> {
        let bin =
            ((u64::from(Self::top_word(key.max(low).min(high) - low, up)) * u64::from(scale)) >> 32) as u32;
        // SAFETY: the caller uses it in a phase in which only atomics touch the bins.
        unsafe {
            self.bins.atomic(afresh(if key <= top { bin } else { self.real_bins() + self.t % 32 }) as usize)
        }
    }

    /// Stages a chunk in order of its bins, and gives its start and the keys that it finishes. The whole block calls it.
    #[inline(always)]
    unsafe fn stage(&self, from: Global<K>, chunk: Chunk<K>) -> (usize, u32) {
        let quads = shared::dynamic(HEADER + 16 * QUADS * self.t as usize, QUADS);
        let (left, own) =
            (chunk.present as i32 - self.first() as i32, from.at(self.first() as usize).settled());
        let (mut keys, warp_has_keys) = ([K::HIGHEST; MOST_ITEMS], left + (self.t % 32) as i32 > 0);
        // SAFETY: barriers end the clearing, the counting, the writes of the places and the staging, and a bin's
        // places are as many as it counted.
        unsafe {
            if self.t == 0 {
                self.chunk.write(0, chunk);
            }
            unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                keys[i] = own.at(32 * i).read();
            });
            unroll!(q in QUADS => quads.write(q, Quad([0; 4])));
            thread::sync_threads();
            if warp_has_keys {
                let chunk = self.chunk.read(0);
                unroll!(i in Self::ITEMS => _ = self.bin(&chunk, keys[i]).fetch_add(1));
            }
            thread::sync_threads();

            let mut sum = 0;
            unroll!(q in QUADS => {
                let Quad([a, b, c, d]) = quads.read(q);
                sum += a + b + c + d;
            });
            // The block's own scan would keep more registers than the keys leave.
            let (totals, lane, through) =
                (shared::reserved::<u32>(), self.t % 32, warp::inclusive_scan(sum, |a, b| a + b));
            if lane == 31 {
                totals.write(self.t as usize / 32, through);
            }
            thread::sync_threads();
            let earlier = if lane < self.t / 32 { totals.read(lane as usize) } else { 0 };
            let mut next = through - sum + warp::reduce(earlier, |a, b| a + b);
            if self.t + 3 == self.threads {
                self.count.write(0, next);
            }
            unroll!(q in QUADS => {
                let mut places = quads.read(q);
                unroll!(k in 4 => (places.0[k], next) = (next, next + places.0[k]));
                quads.write(q, places);
            });
            thread::sync_threads();

            let (taken, chunk) = (self.count.read(0), self.chunk.read(0));
            if warp_has_keys {
                unroll!(batch in Self::ITEMS.div_ceil(Self::BATCH) => {
                    let mut places = [0; 4];
                    unroll!(k in Self::BATCH => if Self::BATCH * batch + k < Self::ITEMS {
                        places[k] = self.bin(&chunk, keys[Self::BATCH * batch + k]).fetch_add(1);
                    });
                    unroll!(k in Self::BATCH => if Self::BATCH * batch + k < Self::ITEMS {
                        self.tile.write(places[k] as usize, keys[Self::BATCH * batch + k]);
                    });
                });
            }
            thread::sync_threads();
            (chunk.start, if chunk.continues { taken } else { chunk.present })
        }
    }

    /// Sorts the first `count` staged keys, which higher ones follow to a thread's end. The whole block calls it.
    #[inline(always)]
    unsafe fn sort<const ITEMS: usize>(&self, count: u32) {
        let (first, mut is_open) = (self.t * ITEMS as u32, false);
        let own = shared::tail(self.tile, first);
        // SAFETY: in each round a place belongs to one thread, and a barrier ends the round.
        unsafe {
            loop {
                rolled();
                let mut keys = [K::ZERO; MOST_ITEMS];
                if first < count {
                    unroll!(i in ITEMS => keys[i] = own.read(i));
                    network::sort::<K, ITEMS, false>(&mut keys);
                    unroll!(i in ITEMS => own.write(i, keys[i]));
                }
                if is_open {
                    break;
                }
                thread::sync_threads();
                // The second round takes the halves on both sides of each border. If no outermost key moves,
                // all is in order.
                if first + (ITEMS as u32) < count {
                    unroll!(i in ITEMS => keys[i] = own.read(ITEMS / 2 + i));
                    let outermost = [keys[0], keys[ITEMS - 1]];
                    network::sort::<K, ITEMS, true>(&mut keys);
                    is_open = (keys[0] != outermost[0]) | (keys[ITEMS - 1] != outermost[1]);
                    unroll!(i in ITEMS => own.write(ITEMS / 2 + i, keys[i]));
                }
                is_open = thread::sync_threads_count(is_open) > 0;
                if !is_open {
                    return;
                }
            }
            Merger { tile: self.tile, less: |a: K, b: K| a < b }.merge_groups(
                first,
                self.threads,
                count,
                ITEMS,
            );
        }
    }

    #[inline(always)]
    unsafe fn store(&self, to: Global<K>, count: u32, order: KeyOrder<K>) {
        let (left, own) = (count as i32 - self.first() as i32, shared::tail(self.tile, self.first()));
        let to = to.at(self.first() as usize).settled();
        // SAFETY: the caller passes the chunk's own part of the output, after a barrier.
        unsafe {
            if left > 32 * (Self::ITEMS as i32 - 1) {
                unroll!(i in Self::ITEMS => to.at(32 * i).write(order.decode(own.read(32 * i))));
            } else {
                for i in steps(0..left.max(0) as usize, 32) {
                    to.at(i).write(order.decode(own.read(i)));
                }
            }
        }
    }

    /// Sorts a bucket that does not fit, where it lies. The survey makes these rare and short. The whole block calls it.
    #[inline(always)]
    unsafe fn sort_long(&self, keys: Global<K>, to: Global<K>, len: usize, order: KeyOrder<K>) {
        let own = |len: usize| steps(self.t as usize..len, self.threads as usize);
        // SAFETY: in each step of Batcher's bitonic sort a key belongs to one thread, and a barrier ends the step.
        unsafe {
            let mut falls = false;
            for i in own(len - 1) {
                falls |= keys.at(i).read() > keys.at(i + 1).read();
            }
            let mut run = if thread::sync_threads_count(falls) > 0 { 1 } else { len };
            while run < len {
                let mut gap = run;
                while gap > 0 {
                    for pair in own(len.next_power_of_two() / 2) {
                        let low = pair + (pair & !(gap - 1));
                        let high = low ^ if gap == run { 2 * gap - 1 } else { gap };
                        if high < len
                            && let (a, b) = (keys.at(low).read(), keys.at(high).read())
                            && b < a
                        {
                            keys.at(low).write(b);
                            keys.at(high).write(a);
                        }
                    }
                    thread::sync_threads();
                    gap /= 2;
                }
                run *= 2;
            }
            for i in own(len) {
                to.at(i).write(order.decode(keys.at(i).read()));
            }
        }
    }
}

// SAFETY: it is `repr(C)`, and `ship_each!` compiles it.
unsafe impl<K: Key> Kernel for SortFinish<K> {
    const NAME: &'static str = "sort_finish";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<Schedule<K>>();

    #[inline(always)]
    unsafe fn run(&self) {
        let buckets = &self.buckets;
        // The first and last buckets hold the keys outside the window and may be long, so both start early.
        let block = |zero: u32| {
            (thread::block_idx_x() + zero).checked_sub(1).unwrap_or(thread::grid_dim_x() - 1) as usize
        };
        // SAFETY: the keys between two bounds are this block's. All its threads see the same ones, so they take
        // the same branches, and barriers stand between the reads of a chunk and its writes.
        unsafe {
            let mut start = buckets.bounds.at(block(0)).read();
            loop {
                rolled();
                let end = buckets.bounds.at(block(hidden_zero((start >> 32) as u32)) + 1).read();
                if start == end {
                    return;
                }
                let (schedule, finisher) =
                    (buckets.schedule.read(), Finisher::<K>::new((start >> 32) as u32));
                let (from, capacity) = (buckets.source(&schedule).at(start), finisher.tile.len());
                let (present, continues) = ((end - start).min(capacity) as u32, end - start > capacity);
                let (first, last) = (from.read(), from.at(present as usize - usize::from(!continues)).read());
                // The chunk and the next one are on their way while these two keys arrive.
                unroll!(lines in 3 => {
                    let ahead = (lines * finisher.threads as usize + finisher.t as usize) * (128 / size_of::<K>());
                    if ahead < (end - start).min(2 * capacity) {
                        from.at(ahead).prefetch();
                    }
                });
                let ([low, _], [last_low, last_high]) =
                    (schedule.bucket_ends(first), schedule.bucket_ends(last));
                if continues && low == last_low {
                    let len = bucket_end(&schedule, from, present as usize, end - start);
                    finisher.sort_long(from, buckets.keys[0].at(start), len, self.order);
                    start += len;
                    continue;
                }
                // A bucket that goes on past the chunk is left for the next. Otherwise only padding goes last.
                let (high, top) = if continues {
                    (last_low - K::ONE, last_low - K::ONE)
                } else {
                    (last_high, K::HIGHEST - K::ONE)
                };
                let count;
                (start, count) =
                    finisher.stage(from, finisher.describe(start, [low, high, top], present, continues));
                match Self::ITEMS {
                    33 => Finisher::<K>::new(count).sort::<33>(count),
                    _ => Finisher::<K>::new(count).sort::<17>(count),
                }
                let (finisher, to) = (Finisher::<K>::new(count + 1), buckets.keys[0].at(start));
                if self.order.is_identity() {
                    finisher.store(to, count, KeyOrder::IDENTITY)
                } else {
                    finisher.store(to, count, self.order)
                }
                start += count as usize;
            }
        }
    }
}

ship_each! {
    "sort_bounds": Each<BucketBounds<T>> where T: Key = [u32, u64];
    "sort_finish": SortFinish<T> where T: Key = [u32, u64];
}
