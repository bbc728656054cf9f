//! Finds the bucket of each key of the long segments, and where each bucket will lie.
//!
//! Every block of a segment draws the same sample, and so chooses the same splitters. They form a search tree in the
//! Eytzinger layout, which keys descend with no branch, as in Super Scalar Sample Sort (Sanders and Winkel, 2004).

use super::level::{Level, Piece, Step, TICKET_BYTES, TILE};
use crate::collective::last_block::is_last_block;
use crate::collective::merge::{MOST_ITEMS, Merger};
use crate::collective::{block, network};
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use crate::sort::{BINS, sampled};
use crate::tuning::{SAMPLE_ITEMS, SEGMENTED_SORT_BLOCKS};
use core::ops::Range;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{opaque_zero, steps, thread, unroll};

/// The rows of the table that a thread loads at once while it scans them.
const ROWS: usize = 16;

/// Writes each key's bucket, and fills the level's table. Thread `t` of a block looks after bucket `t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Classify<K> {
    /// The long segments.
    pub level: Level,
    /// The numbers.
    pub keys: Global<K>,
    /// Receives the bucket of each.
    pub buckets: Global<u8>,
    /// The seed that chooses the samples.
    pub salt: u64,
    /// The longest segment that a block can sort.
    pub capacity: u32,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
}

impl<K: Key> Classify<K> {
    /// The keys that a thread searches for at once.
    const ITEMS: usize = if size_of::<K>() <= 4 { 16 } else { 8 };
    const TREE: usize = TICKET_BYTES + 4 * BINS;
    const SAMPLE: usize = Self::TREE + BINS * size_of::<K>();
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = Self::SAMPLE + BINS * SAMPLE_ITEMS * size_of::<K>();

    #[inline(always)]
    fn counts<'a>() -> Shared<'a, u32> {
        shared::dynamic(TICKET_BYTES, BINS)
    }

    /// The splitters. Node 1 is the root, and the children of node `i` are `2i` and `2i + 1`.
    #[inline(always)]
    fn tree<'a>() -> Shared<'a, K> {
        shared::dynamic(Self::TREE, BINS)
    }

    /// Writes the tree, and clears the counts. Returns whether only one key belongs in this thread's bucket. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, with its shared memory free.
    #[inline(always)]
    unsafe fn choose_splitters(&self, piece: &Piece) -> bool {
        let (t, buckets) =
            (thread::thread_idx_x() + opaque_zero(piece.count), 1 << self.level.bucket_bits(piece));
        let (first, samples) = (t * SAMPLE_ITEMS as u32, buckets * SAMPLE_ITEMS as u32);
        let sorter =
            Merger { tile: shared::dynamic(Self::SAMPLE, samples as usize), less: |a: K, b: K| a < b };
        // SAFETY: `sampled` gives indices within the segment. Each thread writes its own places of the sample and its own node,
        // and the merge ends in a barrier.
        unsafe {
            Self::counts().write(t as usize, 0);
            if t < buckets {
                let (segment, mut keys) = (self.keys.at(piece.start), [K::ZERO; MOST_ITEMS]);
                unroll!(i in SAMPLE_ITEMS => keys[i] = segment.at(sampled(first as usize + i, piece.len, self.salt)).read());
                unroll!(i in SAMPLE_ITEMS => keys[i] = self.ranking.rank(keys[i]));
                network::sort::<K, SAMPLE_ITEMS, false>(&mut keys);
                sorter.put(first, samples, SAMPLE_ITEMS, &keys);
            }
            sorter.merge_groups(first, buckets, samples, SAMPLE_ITEMS);
            // The lowest key of a bucket. A splitter that repeats becomes the next key, which leaves it a bucket of its own.
            let lowest = inlined!(|bucket: u32| {
                if bucket == 0 || bucket >= buckets {
                    return K::ZERO;
                }
                let [before, own] = [bucket - 1, bucket]
                    .map(inlined!(|at: u32| sorter.tile.read(at as usize * SAMPLE_ITEMS)));
                if (bucket > 1) & (before == own) & (own != K::HIGHEST) { own + K::ONE } else { own }
            });
            let (low, next) = (lowest(t), lowest(t + 1));
            if 0 < t && t < buckets {
                Self::tree().write(((buckets + t) >> (t.trailing_zeros() + 1)) as usize, low);
            }
            thread::sync_threads();
            K::difference_of(next, low) == K::ONE
        }
    }

    /// Writes and counts the bucket of each key of the tile at the front of a range.
    ///
    /// # Safety
    /// It follows [`choose_splitters`](Self::choose_splitters), which made a tree of `bits` levels. The range is this block's.
    #[inline(always)]
    unsafe fn search(&self, range: Range<usize>, bits: u32) {
        let (t, batch) = (thread::thread_idx_x() as usize, BINS * Self::ITEMS);
        for first in
            steps(range.start + t / 32 * 32 * Self::ITEMS + t % 32..range.end.min(range.start + TILE), batch)
        {
            let left = (range.end - first).min(batch) as u32;
            let (from, to) = (self.keys.at(first).opaque(), self.buckets.at(first).opaque());
            let (mut keys, mut nodes) = ([K::ZERO; 16], [1u32; 16]);
            // SAFETY: only keys of the piece are touched, each by one thread. A descent of `bits` steps reads only nodes that
            // were written, and ends at the number of buckets plus one of them.
            unsafe {
                unroll!(i in Self::ITEMS => if 32 * (i as u32) < left {
                    keys[i] = from.at(32 * i).read();
                });
                let ahead = batch + t % 32 * (Self::ITEMS - 1);
                if first + ahead < range.end {
                    from.at(ahead).prefetch();
                }
                if !self.ranking.order.is_identity() {
                    unroll!(i in Self::ITEMS => keys[i] = self.ranking.order.encode(keys[i]));
                }
                if self.ranking.ties.any() {
                    unroll!(i in Self::ITEMS => keys[i] = self.ranking.ties.join(keys[i]));
                }
                for _ in steps(0..bits as usize, 1) {
                    unroll!(i in Self::ITEMS => {
                        nodes[i] = 2 * nodes[i] + u32::from(keys[i] >= Self::tree().read(nodes[i] as usize));
                    });
                }
                unroll!(i in Self::ITEMS => if 32 * (i as u32) < left {
                    let bucket = nodes[i] - (1 << bits);
                    Self::counts().atomic(bucket as usize).fetch_add(1);
                    to.at(32 * i).write(bucket as u8);
                });
            }
        }
    }

    /// Turns the counts of a segment's pieces into what [`Level::table`] holds.
    ///
    /// # Safety
    /// The whole of the segment's last block calls it, so every count is written and visible.
    #[inline(always)]
    unsafe fn scan(&self, piece: &Piece, is_one_key: bool) {
        let (t, table, bits) =
            (thread::thread_idx_x() as usize, self.level.table, self.level.bucket_bits(piece));
        let mut total = 0;
        // SAFETY: the entries are the segment's, each bucket's belong to one thread, and all threads reach the scan.
        unsafe {
            for first in steps(0..if t >> bits == 0 { piece.count as usize } else { 0 }, ROWS) {
                let (entry, left) = (self.level.row(piece, first as u32) + t, piece.count - first as u32);
                let mut counts = [0; ROWS];
                table.specialise(inlined!(|table: Indices| unroll!(i in ROWS => {
                    counts[i] = table.read(entry + (((i as u32).min(left - 1) as usize) << bits)) as u32;
                })));
                unroll!(i in ROWS => if (i as u32) < left {
                    table.write(entry + (i << bits), total);
                    total += u64::from(counts[i]);
                });
            }
            let end = piece.start as u64 + block::inclusive_scan(total, |a, b| a + b);
            if t >> bits == 0 {
                let is_done = is_one_key & (total > self.capacity.into());
                table.write(self.level.bounds(piece) + t + 1, 2 * end + u64::from(is_done));
            }
            if t == 0 {
                table.write(self.level.bounds(piece), 2 * piece.start as u64);
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for Classify<K> {
    const NAME: &'static str = "sort_classify";
    const THREADS: u32 = BINS as u32;
    const BLOCKS: u32 = SEGMENTED_SORT_BLOCKS as u32;
    const ELEMENTS: u64 = mix(layout_of::<K>(), layout_of::<Piece>());

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, level, mut index) = (thread::thread_idx_x() as usize, &self.level, thread::block_idx_x());
        // SAFETY: all threads see the same piece, which no other block has. Barriers end the counting and the writing of the counts.
        unsafe {
            while let Some(piece) = level.piece(index) {
                let is_one_key = self.choose_splitters(&piece);
                let (keys, bits) = (level.range(&piece), level.bucket_bits(&piece));
                for start in steps(keys.clone(), TILE) {
                    self.search(start..keys.end, bits);
                    thread::sync_threads();
                    match Self::counts().read(t) {
                        _ if t >> bits != 0 => {}
                        count if start + TILE < keys.end => {
                            level.tile_row(start + TILE).at(t).write(count as u16)
                        }
                        count => level.table.write(level.row(&piece, piece.number) + t, count.into()),
                    }
                    thread::sync_threads();
                }
                if t == 0 {
                    level.push_tiles(index, &piece);
                }
                if piece.count == 1
                    || is_last_block(level.ended.at((index - piece.number) as usize), piece.count)
                {
                    self.scan(&piece, is_one_key);
                }
                index = level.next_index(Step::Classify);
            }
        }
    }
}
