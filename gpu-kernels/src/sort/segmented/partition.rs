//! Moves the elements of the long segments to their buckets, stably.
//!
//! It sees only the bucket of each element, so one kernel serves every type. A block ranks a tile by bucket, and then passes
//! each column through shared memory, so that elements of one bucket leave together.

use super::level::{Level, Piece, Step, TICKET_BYTES, TILE};
use crate::collective::{block, warp};
use crate::ops::inlined;
use crate::ops::key::Key;
use crate::sort::BINS;
use crate::tuning::{PARTITION_ITEMS as ITEMS, SEGMENTED_SORT_BLOCKS};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::Number;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{byte_of, opaque_zero, optimisation_barrier, steps, thread, unroll};

const WARPS: usize = BINS / 32;

/// Where the arrays of [`Tile`] start in shared memory. The counters share the memory of the staged column.
const OFFSETS: usize = TICKET_BYTES;
const RANKED: usize = OFFSETS + 8 * BINS;
const STAGED: usize = RANKED + TILE;

/// A column that moves from one buffer to the other.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Moved {
    /// The elements. If it is null, each is its index in its segment.
    pub from: Global<u8>,
    /// Where they go; null if there is no such column.
    pub to: Global<u8>,
    /// The bytes of an element in each. They are equal, unless one is 4 and the other 8.
    pub sizes: [u32; 2],
}

/// Partitions each tile of a level that [`Classify`](super::Classify) has been through.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Partition {
    /// The long segments.
    pub level: Level,
    /// The bucket of each element.
    pub buckets: Global<u8>,
    /// The keys.
    pub keys: Moved,
    /// Any values.
    pub values: Moved,
}

/// A thread's view of one tile. A *position* is an element's index in it, and a *place* is that once it is ranked.
struct Tile {
    t: u32,
    /// The index of the tile's first element, and the number of its elements.
    start: usize,
    present: u32,
}

impl Tile {
    /// For each bucket, what to add to a place to get its index in the output.
    #[inline(always)]
    fn offsets<'a>() -> Shared<'a, usize> {
        shared::dynamic(OFFSETS, BINS)
    }

    /// The bucket at each place.
    #[inline(always)]
    fn ranked<'a>() -> Shared<'a, u8> {
        shared::dynamic(RANKED, TILE)
    }

    /// This thread's first position, which its others follow 32 apart, and how many elements lie from there on.
    #[inline(always)]
    fn own(&self) -> (usize, i32) {
        let first = optimisation_barrier(self.t / 32 * 32 * ITEMS as u32 + self.t % 32);
        (first as usize, self.present as i32 - first as i32)
    }

    /// Returns the places of this thread's elements, two to a word. `next` is where the tile's part of bucket `t` goes. It ends
    /// in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, with its shared memory free. `buckets` covers the tile.
    #[inline(always)]
    unsafe fn rank(&self, buckets: Global<u8>, next: usize) -> [u32; ITEMS / 2] {
        let (t, (first, left)) = (self.t as usize, self.own());
        let counters = shared::dynamic::<u32>(STAGED, WARPS * BINS);
        let (own, column) =
            (shared::tail(counters, self.t / 32 * BINS as u32), shared::tail(counters, self.t));
        // SAFETY: a warp ranks in counters of its own, and barriers stand on both sides of their scan. Missing elements count
        // as of the last bucket, so they take the last places, and every place has one writer.
        unsafe {
            let (from, mut loaded) = (buckets.at(self.start + first).opaque(), [u8::MAX; ITEMS]);
            unroll!(i in ITEMS => if 32 * (i as i32) < left {
                loaded[i] = from.at(32 * i).read();
            });
            unroll!(i in BINS / 32 => own.write(32 * i + t % 32, 0));
            warp::sync_warp(warp::FULL_MASK);
            let (mut packed, mut places) = ([0; ITEMS / 4], [0; ITEMS / 2]);
            unroll!(i in ITEMS => {
                packed[i / 4] += u32::from(loaded[i]) << (8 * (i % 4));
                places[i / 2] += warp::multi_split::<8>(own, loaded[i].into(), true) << (16 * (i % 2));
            });
            unroll!(i in ITEMS / 4 => packed[i] = optimisation_barrier(packed[i]));
            unroll!(i in ITEMS / 2 => places[i] = optimisation_barrier(places[i]));
            thread::sync_threads();

            let (mut counts, mut count) = ([0; WARPS], 0);
            unroll!(w in WARPS => counts[w] = column.read(w * BINS));
            unroll!(w in WARPS => count += counts[w]);
            let mut place = block::inclusive_scan(count, |a, b| a + b) - count;
            Self::offsets().write(t, next.wrapping_sub(place as usize));
            unroll!(w in WARPS => {
                column.write(w * BINS, place);
                place += counts[w];
            });
            thread::sync_threads();

            unroll!(i in ITEMS => {
                let bucket = byte_of(packed[i / 4], i as u32 % 4);
                places[i / 2] += own.read(bucket as usize) << (16 * (i % 2));
                Self::ranked().write(place_of(&places, i), bucket as u8);
            });
            thread::sync_threads();
            places
        }
    }

    /// Writes this thread's elements of a column to their places.
    ///
    /// # Safety
    /// `places` came from [`rank`](Self::rank), and a barrier has ended the reads of the last column. Unless it is null, `from`
    /// covers the tile.
    #[inline(always)]
    unsafe fn stage<T: Key>(&self, from: Global<u8>, places: &[u32; ITEMS / 2], segment_start: usize) {
        let ((first, left), mut loaded) = (self.own(), [T::ZERO; ITEMS]);
        // SAFETY: only positions of the tile are read, and each place has one writer.
        unsafe {
            if size_of::<T>() >= 4 && from.address() == 0 {
                unroll!(i in ITEMS => loaded[i] = ((self.start + first + 32 * i - segment_start) as u64).cast());
            } else {
                let from = from.cast::<T>().at(self.start + first).opaque();
                unroll!(i in ITEMS => if 32 * (i as i32) < left {
                    loaded[i] = from.at(32 * i).read();
                });
            }
            unroll!(i in ITEMS => shared::dynamic(STAGED, TILE).write(place_of(places, i), loaded[i]));
        }
    }

    /// Writes the staged column to the output, as elements of type `U`.
    ///
    /// # Safety
    /// A barrier has followed [`stage`](Self::stage) with the same `T`. `to` covers the segment.
    #[inline(always)]
    unsafe fn scatter<T: Key, U: Key>(&self, to: Global<u8>) {
        for first in steps(self.t as usize..self.present as usize, 4 * BINS) {
            let (staged, ranked) = (
                shared::tail(shared::dynamic::<T>(STAGED, TILE), first as u32),
                shared::tail(Self::ranked(), first as u32),
            );
            let (to, mut found) = (to.cast::<U>().at(first).opaque(), [(T::ZERO, 0); 4]);
            // SAFETY: every place of the tile is written. The tables gave this tile a range of its own in each bucket, and the
            // offsets map the places below `present` into those.
            unsafe {
                unroll!(k in 4 => found[k] = (staged.read(k * BINS), Self::offsets().read(ranked.read(k * BINS).into())));
                unroll!(k in 4 => if ((first + k * BINS) as u32) < self.present {
                    to.at(found[k].1).opaque().at(k * BINS).write(found[k].0.cast());
                });
            }
        }
    }
}

/// The place of a thread's element `i`.
#[inline(always)]
fn place_of(places: &[u32; ITEMS / 2], i: usize) -> usize {
    (optimisation_barrier(places[i / 2]) >> (16 * (i % 2)) & 0xffff) as usize
}

impl Partition {
    /// The shared memory that a block needs, if its widest elements have this size.
    pub fn shared_bytes(size: usize) -> usize {
        STAGED + (TILE * size).max(4 * WARPS * BINS)
    }

    /// # Safety
    /// The whole block calls it, with its shared memory free. Tile `number` of the piece is this block's, and has been classified.
    #[inline(always)]
    unsafe fn partition(&self, piece: &Piece, number: u32) {
        let (t, level, range) =
            (thread::thread_idx_x() + opaque_zero(number), &self.level, self.level.range(piece));
        let start = range.start + number as usize * TILE;
        let tile = Tile { t, start, present: (range.end - start).min(TILE) as u32 };
        // SAFETY: the entries are the segment's, and each column covers the tile. The branches depend on the arguments alone,
        // and barriers stand between the writes and the reads of each staged column.
        unsafe {
            let (own, mut next) = (t as usize, 0);
            if t >> level.bucket_bits(piece) == 0 {
                let in_piece = if number > 0 { level.tile_row(start).at(own).read() } else { 0 };
                next = level.table.read(level.bounds(piece) + own) / 2
                    + level.table.read(level.row(piece, piece.number) + own)
                    + u64::from(in_piece);
            }
            let places = tile.rank(self.buckets, next as usize);
            for column in steps(0..1 + usize::from(self.values.to.address() != 0), 1) {
                let tile = Tile { t: t + opaque_zero(column as u32), ..tile };
                let pick = inlined!(|keys: Global<u8>, values: Global<u8>| if column == 0 {
                    keys.opaque()
                } else {
                    values.opaque()
                });
                let (from, to) = (pick(self.keys.from, self.values.from), pick(self.keys.to, self.values.to));
                let size = inlined!(|side: usize| if column == 0 {
                    self.keys.sizes[side]
                } else {
                    self.values.sizes[side]
                });
                match size(0) {
                    1 => tile.stage::<u8>(from, &places, piece.start),
                    2 => tile.stage::<u16>(from, &places, piece.start),
                    4 => tile.stage::<u32>(from, &places, piece.start),
                    _ => tile.stage::<u64>(from, &places, piece.start),
                }
                thread::sync_threads();
                match [size(0), size(1)] {
                    [1, _] => tile.scatter::<u8, u8>(to),
                    [2, _] => tile.scatter::<u16, u16>(to),
                    [4, 4] => tile.scatter::<u32, u32>(to),
                    [4, _] => tile.scatter::<u32, u64>(to),
                    [_, 4] => tile.scatter::<u64, u32>(to),
                    _ => tile.scatter::<u64, u64>(to),
                }
                thread::sync_threads();
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Kernel for Partition {
    const NAME: &'static str = "sort_partition";
    const THREADS: u32 = BINS as u32;
    const BLOCKS: u32 = SEGMENTED_SORT_BLOCKS as u32;
    const ELEMENTS: u64 = layout_of::<Piece>();

    #[inline(always)]
    unsafe fn run(&self) {
        let mut index = thread::block_idx_x();
        // SAFETY: all threads see the same tile, which no other block has.
        unsafe {
            while let Some((piece, number)) = self.level.tile(index) {
                self.partition(&piece, number);
                index = self.level.next_index(Step::Partition);
            }
        }
    }
}
