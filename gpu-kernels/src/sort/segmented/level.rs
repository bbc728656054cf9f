//! The list of the long segments that one level partitions, and the table of their buckets.

use crate::io::indices::Indices;
use crate::sort::BINS;
use crate::tuning::PARTITION_ITEMS;
use core::ops::Range;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::{shared, steps, thread};

/// The bytes at the front of a block's dynamic shared memory, through which it learns its next piece.
pub(super) const TICKET_BYTES: usize = 16;

/// The part of a long segment that one block takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Piece {
    /// Where the segment starts.
    pub(super) start: usize,
    /// The length of the segment.
    pub(super) len: usize,
    /// Which of the segment's pieces this is.
    pub(super) number: u32,
    /// How many pieces the segment has.
    pub(super) count: u32,
}

/// The keys that are partitioned at once. Blocks take neighbouring tiles, so that the cache joins the short runs that each writes to a
/// bucket. If one block wrote them in turn, their ends would reach memory as parts of sectors.
pub const TILE: usize = BINS * PARTITION_ITEMS;

/// The kernels that go through a level's pieces or tiles. Each has a counter, which hands them out.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Classify = 2,
    Partition,
    Sort,
}

/// One level of the sample sort.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level {
    /// The pieces. Those of one segment are consecutive. It is null if there is no such level.
    pub pieces: Global<Piece>,
    /// [`COUNTERS`](Self::COUNTERS) words that start as zero: the numbers of pieces and of tiles, and a counter for each kernel.
    pub counters: Global<u32>,
    /// At the index of a segment's first piece, how many of its pieces have been classified.
    pub ended: Global<u32>,
    /// For each segment, where its buckets start and the last ends; then, for each piece and bucket, the bucket's keys in
    /// the earlier pieces. A bound is doubled, and its low bit says that the bucket before it is long, but sorted.
    pub table: Indices,
    /// A segment's entries start at this many 65,536ths of its own start, so that they need no allocation.
    pub table_scale: usize,
    /// For each tile, the index of its piece, and which of that piece's tiles it is.
    pub tiles: Global<[u32; 2]>,
    /// For each tile but the first of a piece, and each bucket, the bucket's keys in the piece's earlier tiles.
    pub tile_table: Global<u16>,
    /// The keys in a piece: a whole number of tiles.
    pub piece_len: Divisor,
    /// The logarithm of the length that buckets should have.
    pub bucket_len_bits: u32,
}

impl Level {
    /// The length of `counters`.
    pub const COUNTERS: usize = 5;
    /// The most tiles of a piece.
    pub const PIECE_TILES: usize = (1 << u16::BITS) / TILE;

    /// The least `table_scale` that keeps apart the entries of segments that are longer than a bucket should be.
    pub fn table_scale(piece_len: usize, bucket_len_bits: u32) -> usize {
        // Rounding at most doubles the buckets. The bounds and a partial piece each take one row of those, and one entry more.
        (BINS << 16).div_ceil(piece_len) + (5 << 16 >> bucket_len_bits)
    }

    /// Adds a segment to the list.
    ///
    /// # Safety
    /// The list has room for its pieces, and nothing reads the list in this launch.
    #[inline(always)]
    pub(super) unsafe fn push(&self, start: usize, len: usize) {
        let count = self.piece_len.div_rem(len - 1).0 as u32 + 1;
        // SAFETY: the counter gives this thread places of its own in the list.
        unsafe {
            let first = self.counters.atomic().fetch_add(count) as usize;
            self.ended.at(first).write(0);
            for number in steps(0..count as usize, 1) {
                self.pieces.at(first + number).write(Piece { start, len, number: number as u32, count });
            }
        }
    }

    /// The piece with this index, if there are so many. A block's first index is its own.
    ///
    /// # Safety
    /// An earlier launch has written the list.
    #[inline(always)]
    pub(super) unsafe fn piece(&self, index: u32) -> Option<Piece> {
        // SAFETY: the first counter is the length of the list.
        unsafe {
            if index < self.counters.read() { Some(self.pieces.at(index as usize).read()) } else { None }
        }
    }

    /// Adds the tiles of the piece with this index to their list.
    ///
    /// # Safety
    /// The list has room for them, and nothing reads it in this launch.
    #[inline(always)]
    pub(super) unsafe fn push_tiles(&self, index: u32, piece: &Piece) {
        let count = self.range(piece).len().div_ceil(TILE);
        // SAFETY: the counter gives this thread places of its own in the list.
        unsafe {
            let first = self.counters.at(1).atomic().fetch_add(count as u32) as usize;
            for number in steps(0..count, 1) {
                self.tiles.at(first + number).write([index, number as u32]);
            }
        }
    }

    /// The piece of the tile with this index, and which of its tiles that is, if there are so many.
    ///
    /// # Safety
    /// Earlier launches have written both lists.
    #[inline(always)]
    pub(super) unsafe fn tile(&self, index: u32) -> Option<(Piece, u32)> {
        // SAFETY: the second counter is the length of the list of tiles, each of which names a piece.
        unsafe {
            if index >= self.counters.at(1).read() {
                return None;
            }
            let [piece, number] = self.tiles.at(index as usize).read();
            Some((self.pieces.at(piece as usize).read(), number))
        }
    }

    /// The row of `tile_table` for the tile that starts here. A whole tile comes before it, so no other has that row.
    #[inline(always)]
    pub(super) fn tile_row(&self, start: usize) -> Global<u16> {
        self.tile_table.at((start / TILE - 1) * BINS)
    }

    /// The index of this block's next piece or tile. It begins with a barrier.
    ///
    /// # Safety
    /// The whole block calls it, with [`TICKET_BYTES`] set aside.
    #[inline(always)]
    pub(super) unsafe fn next_index(&self, step: Step) -> u32 {
        let ticket = shared::dynamic(0, 1);
        // SAFETY: barriers stand on both sides of the one write.
        unsafe {
            thread::sync_threads();
            if thread::thread_idx_x() == 0 {
                ticket.write(0, thread::grid_dim_x() + self.counters.at(step as usize).atomic().fetch_add(1));
            }
            thread::sync_threads();
            ticket.read(0)
        }
    }

    /// The indices of a piece's keys.
    #[inline(always)]
    pub(super) fn range(&self, piece: &Piece) -> Range<usize> {
        let skipped = piece.number as usize * self.piece_len.get();
        piece.start + skipped..piece.start + piece.len.min(skipped + self.piece_len.get())
    }

    /// The logarithm of the number of buckets that a piece's segment has.
    #[inline(always)]
    pub(super) fn bucket_bits(&self, piece: &Piece) -> u32 {
        u32::BITS - (((piece.len - 1) >> self.bucket_len_bits).min(BINS - 1) as u32).leading_zeros()
    }

    /// The entry of the table that holds the start of a segment's first bucket.
    #[inline(always)]
    pub(super) fn bounds(&self, piece: &Piece) -> usize {
        (piece.start * self.table_scale) >> 16
    }

    /// The entry of the table for the first bucket in piece `number` of a segment.
    #[inline(always)]
    pub(super) fn row(&self, piece: &Piece, number: u32) -> usize {
        self.bounds(piece) + 1 + ((number as usize + 1) << self.bucket_bits(piece))
    }
}
