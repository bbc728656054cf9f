//! Sorts the segments that fit a block, and lists the others for the next level.
//!
//! A block has a run of consecutive segments: rows, an equal share of those that offsets give, or the buckets that start in a
//! piece. It takes them in *batches* of as many as its threads can hold (`batch.rs`).

mod batch;
mod element;
mod long;
mod merge;

pub use element::{Element, Packed, Triple};

use super::level::{Level, Piece, Step, TICKET_BYTES};
use crate::collective::block;
use crate::collective::load_balance::Segments;
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use crate::sort::Buffers;
use core::marker::PhantomData;
use core::ops::Range;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, opaque_zero, steps, thread, unroll};

/// Sorts keys of type `K` as elements of type `E`. A block may have any whole number of warps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortShort<K, E> {
    /// The input. If elements are indexed but there are no values, each value is its key's index in its row.
    pub from: Buffers<K>,
    /// The output, which may be the input. Its keys may be null if elements are indexed.
    pub to: Buffers<K>,
    /// The buffer that is not the output, if there is a `level`.
    pub alternate: Buffers<K>,
    /// The segments. They are rows if their offsets are null, and buckets if their offsets are the table of `level`.
    pub segments: Segments,
    /// The length of a row.
    pub row_len: usize,
    /// The same, if rows are short.
    pub short_row: SmallDivisor,
    /// The rows that a block takes, or its steps along the path of the segments.
    pub stretch: usize,
    /// If this word is not zero, the launch does nothing. If it is null, each block checks all of any offsets.
    pub veto: Global<u32>,
    /// The level whose buckets these are, if any.
    pub level: Level,
    /// The level that takes the long segments, if any.
    pub next: Level,
    /// The longest segment that counts as short. It fits a block, and is at least what a thread takes.
    pub capacity: u32,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
    /// The type in which keys are compared.
    pub element: PhantomData<E>,
}

impl<K: Key, E: Element> SortShort<K, E> {
    /// What a segment's end costs, in keys: about the part of its last thread that it leaves idle.
    pub const WEIGHT: usize = E::ITEMS / 2;

    /// The shared memory of a block with this many threads. Values pass through the tile as 8 bytes.
    pub fn shared_bytes(threads: usize) -> usize {
        Self::tile_start(threads) + threads * E::ITEMS * size_of::<E>().max(8 * usize::from(E::INDEXED))
    }

    #[inline(always)]
    fn tile_start(threads: usize) -> usize {
        TICKET_BYTES + 4 * threads + 16
    }

    /// Zero, and then for each segment of a batch where its threads end, times 2¹⁶, plus where its keys end.
    #[inline(always)]
    fn ends<'a>() -> Shared<'a, u32> {
        shared::dynamic(TICKET_BYTES, thread::block_dim_x() as usize + 1)
    }

    #[inline(always)]
    fn has_buckets(&self) -> bool {
        self.level.pieces.address() != 0
    }

    /// Where the segments start that come so many after `first`, and whether the segment before the last of them is long but sorted.
    ///
    /// # Safety
    /// Each is one of this block's, or follows one.
    #[inline(always)]
    unsafe fn bounds<const N: usize>(&self, first: usize, later: [u32; N]) -> ([usize; N], bool) {
        let (mut bounds, doubled) = ([0; N], u32::from(self.has_buckets()));
        if self.segments.offsets.first.address() == 0 {
            unroll!(i in N => bounds[i] = (first + later[i] as usize) * self.row_len);
            return (bounds, false);
        }
        self.segments.offsets.specialise(inlined!(|offsets: Indices| {
            let offsets = offsets.from(first);
            // SAFETY: there is an offset after each segment.
            unroll!(i in N => bounds[i] = unsafe { offsets.read(later[i] as usize) } as usize);
        }));
        let is_sorted = bounds[N - 1] as u32 & doubled != 0;
        unroll!(i in N => bounds[i] >>= doubled);
        (bounds, is_sorted)
    }

    /// This block's share of rows, or of the segments between offsets. It is empty if any offset is bad.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    unsafe fn share(&self) -> Range<usize> {
        let (segments, first) = (&self.segments, thread::block_idx_x() as usize * self.stretch);
        // SAFETY: an earlier launch wrote the veto. There is one more offset than there are segments, and the branches are the
        // same for all threads.
        unsafe {
            if self.veto.address() != 0 && self.veto.read() != 0 {
                return 0..0;
            }
            if segments.offsets.first.address() == 0 {
                return first..segments.count.min(first + self.stretch);
            }
            if self.veto.address() == 0 {
                let mut is_bad = false;
                for segment in
                    steps(thread::thread_idx_x() as usize..segments.count + 1, thread::block_dim_x() as usize)
                {
                    is_bad |= !segments.check(segment, segments.bounds(segment));
                }
                if thread::sync_threads_count(is_bad) > 0 {
                    return 0..0;
                }
            }
            let [from, to] = segments.search([first, first + self.stretch], Self::WEIGHT);
            from.segment..to.segment
        }
    }

    /// The buckets that start in a piece. It also brings to the output the piece's part of any that is long but sorted.
    ///
    /// # Safety
    /// The whole block calls it, and the piece is this block's.
    #[inline(always)]
    unsafe fn buckets_of(&self, piece: &Piece) -> Range<usize> {
        let t = (thread::thread_idx_x() + opaque_zero(piece.count)) as usize;
        let (bounds, keys) = (self.level.bounds(piece), self.level.range(piece));
        // SAFETY: the bounds are the segment's, and all threads reach the barriers and get the same counts.
        unsafe {
            let (mut first, mut last, mut has_sorted) = (bounds, bounds, false);
            for round in steps(0..1 << self.level.bucket_bits(piece), thread::block_dim_x() as usize) {
                let exists = (round + t) >> self.level.bucket_bits(piece) == 0;
                let own = bounds + if exists { round + t } else { 0 };
                let ([start, end], is_sorted) = self.bounds(own, [0, 1]);
                first += thread::sync_threads_count(exists & (start < keys.start)) as usize;
                last += thread::sync_threads_count(exists & (start < keys.end)) as usize;
                has_sorted |= is_sorted & (start < keys.end) & (end > keys.start);
            }
            let is_away = self.from.keys.address() != self.to.keys.address();
            if is_away && thread::sync_threads_count(has_sorted) > 0 {
                for bucket in steps(first.max(bounds + 1) - 1..last, 1) {
                    if let ([start, end], true) = self.bounds(bucket, [0, 1]) {
                        Self::copy(self.from, self.to, start.max(keys.start)..end.min(keys.end));
                    }
                }
            }
            first..last
        }
    }

    /// Sorts a batch from the front of these segments, or lists the long ones there. Returns how many it took.
    ///
    /// # Safety
    /// The whole block calls it. The segments are this block's, and there are some.
    #[inline(always)]
    unsafe fn take(&self, segments: Range<usize>) -> u32 {
        const SHORT: u32 = 1 << 21;
        let (t, threads) =
            (thread::thread_idx_x() + opaque_zero((segments.start >> 32) as u32), thread::block_dim_x());
        let left = segments.len().min(2 * threads as usize) as u32;
        // SAFETY: only this block's bounds are read, and the branches with barriers are the same for all threads. The first barrier
        // ends the last batch's use of shared memory.
        unsafe {
            let ([base, start, end], is_sorted) =
                self.bounds(segments.start, [0, t.min(left), left.min(t + 1)]);
            let len = (end - start).min(self.capacity as usize + 1) as u32;
            // The threads that the segments up to this one need, and `SHORT` for each of them that is not long.
            let mut so_far = if t < left { t + 1 } else { SHORT - 1 };
            if thread::sync_threads_count(len > E::ITEMS as u32) > 0 {
                let group = if (len > self.capacity) | (t >= left) {
                    threads + 1
                } else {
                    len.div_ceil(E::ITEMS as u32)
                };
                so_far = block::inclusive_scan(group + u32::from(len <= self.capacity) * SHORT, |a, b| a + b);
            }
            let fits = so_far % SHORT <= threads;
            if fits {
                Self::ends().write(t as usize + 1, (so_far % SHORT) << 16 | (end - base) as u32);
            }
            if t == 0 {
                Self::ends().write(0, 0);
            }
            let taken = thread::sync_threads_count(fits);
            if taken > 0 {
                if self.segments.offsets.first.address() != 0 {
                    self.segments.offsets.prefetch(segments.start + left.min(t + taken) as usize);
                }
                self.sort_batch(base, taken, taken < left);
                return taken;
            }
            if self.next.pieces.address() == 0 {
                if let ([end], false) = self.bounds(segments.start, [1]) {
                    self.sort_by_enumeration(base..end);
                }
                return 1;
            }
            if so_far < SHORT && !is_sorted {
                self.next.push(start, end - start);
            }
            thread::sync_threads_count(so_far < SHORT)
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key, E: Element> Kernel for SortShort<K, E> {
    const NAME: &'static str = "sort_short";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = mix(mix(layout_of::<K>(), layout_of::<E>()), layout_of::<Piece>());

    #[inline(always)]
    unsafe fn run(&self) {
        let mut index = thread::block_idx_x();
        // SAFETY: all threads get the same segments, which no other block has.
        unsafe {
            let mut segments = if self.has_buckets() { 0..0 } else { self.share() };
            loop {
                no_unroll();
                if self.has_buckets() {
                    let Some(piece) = self.level.piece(index) else { return };
                    segments = self.buckets_of(&piece);
                }
                while segments.start < segments.end {
                    no_unroll();
                    segments.start += self.take(segments.clone()) as usize;
                }
                if !self.has_buckets() {
                    return;
                }
                index = self.level.next_index(Step::Sort);
            }
        }
    }
}
