//! Sorts a bucket that does not fit shared memory: stably, by one block, passing it between the two buffers.
//!
//! The sample makes such buckets rare, and far shorter than 2³². One is either the tail of a distribution, or mostly copies of a
//! key that the sample missed. It takes a radix sort by the bytes in which its keys differ. In each pass, every warp counts and
//! then scatters a consecutive share.

use super::LocalSort;
use super::buckets::buffer;
use super::chunk::{BINS_START, ChunkSorter};
use crate::collective::warp;
use crate::ops::inlined;
use crate::ops::key::Key;
use crate::sort::{BINS, Buffers};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{steps, thread, unroll};

/// The loads that a thread has in flight.
const BATCH: usize = 4;

/// A range of keys or pairs in one of the two buffers. The block owns that range in both.
#[derive(Clone, Copy)]
struct Span<'a, K, const PAIRED: bool> {
    kernel: &'a LocalSort<K, PAIRED>,
    start: usize,
    len: usize,
    parity: u32,
}

impl<K: Key, const PAIRED: bool> Span<'_, K, PAIRED> {
    /// This thread's index and the block's size. They are opaque, so that nothing derived from them is
    /// hoisted to where it would take registers from the sort of ordinary chunks.
    #[inline(always)]
    fn thread(&self) -> (usize, usize) {
        let sorter = ChunkSorter::<K>::new((self.start >> 32) as u32 + self.parity);
        (sorter.t as usize, sorter.threads as usize)
    }

    /// A counter for each digit: row 0 has the block's, and each later row a warp's.
    #[inline(always)]
    fn counters<'a>(row: usize) -> Shared<'a, u32> {
        shared::dynamic(BINS_START + 4 * BINS * row, BINS)
    }

    /// Hands `visit` each index of this warp's share with its element, 32 at a time and in order. Lanes past the end get `len`, and
    /// a copy of the last element.
    ///
    /// # Safety
    /// The whole warp calls it. The span is not empty, and no other warp is writing it.
    #[inline(always)]
    unsafe fn for_each(&self, mut visit: impl FnMut(usize, K, u64)) {
        let (t, threads) = self.thread();
        let share = (self.len >> threads.trailing_zeros()) * 32 + 32;
        let (from, end) = (self.kernel.arrays(self.parity), self.len.min((t / 32 + 1) * share));
        for first in steps(t / 32 * share..end, 32 * BATCH) {
            let (index, mut loaded) = (inlined!(|i: usize| first + 32 * i + t % 32), [(K::ZERO, 0); BATCH]);
            unroll!(i in BATCH => {
                let at = self.start + index(i).min(end - 1);
                // SAFETY: the element is in this warp's share.
                loaded[i] = unsafe { (from.keys.at(at).read(), if PAIRED { from.values.read(at) } else { 0 }) };
            });
            // SAFETY: the whole warp is here. A visit may write the element that another lane has just read.
            unsafe { warp::sync_warp(warp::FULL_MASK) };
            unroll!(i in BATCH => visit(if index(i) < end { index(i) } else { self.len }, loaded[i].0, loaded[i].1));
        }
    }

    /// Writes an element to `place` in some arrays.
    ///
    /// # Safety
    /// The place is below `len`, and no other thread touches it.
    #[inline(always)]
    unsafe fn write(&self, to: Buffers<K>, place: usize, key: K, value: u64) {
        // SAFETY: the element is within the span, and has one writer.
        unsafe {
            if !PAIRED || to.keys.address() != 0 {
                to.keys.at(self.start + place).write(key);
            }
            if PAIRED {
                to.values.write(self.start + place, value);
            }
        }
    }

    /// A bit for each byte in which the keys differ. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it. The span is not empty, and nothing is writing it.
    #[inline(always)]
    unsafe fn varying_bytes(&self) -> u32 {
        // SAFETY: the span has a first element, and all threads reach the barriers.
        unsafe {
            let first = self.kernel.rank(buffer(self.kernel.buckets.keys, self.parity).at(self.start).read());
            let (mut differences, mut bytes) = (K::ZERO, 0);
            self.for_each(inlined!(|_, key, _| differences = differences | (self.kernel.rank(key) ^ first)));
            for byte in steps(0..size_of::<K>(), 1) {
                bytes |=
                    u32::from(thread::sync_threads_count(differences.digit(byte as u32) != 0) > 0) << byte;
            }
            bytes
        }
    }

    /// Moves the span to the other buffer, in order of one byte. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, with its shared memory free, after a barrier that follows the writing of the span.
    #[inline(always)]
    unsafe fn pass(&self, byte: u32) {
        let ((t, threads), digit) = (self.thread(), inlined!(|key| self.kernel.rank(key).digit(byte)));
        let (own, totals, rows) = (Self::counters(1 + t / 32), Self::counters(0), 1..1 + threads / 32);
        // SAFETY: barriers end the clearing, the counting and both steps of the scan, in which each digit belongs to one thread.
        // The counters then give each element a place of its own.
        unsafe {
            unroll!(i in BINS / 32 => own.write(32 * i + t % 32, 0));
            thread::sync_threads();
            self.for_each(inlined!(|index, key, _| if index < self.len {
                own.atomic(digit(key) as usize).fetch_add(1);
            }));
            thread::sync_threads();
            for bin in steps(t..BINS, threads) {
                totals.write(
                    bin,
                    steps(rows.clone(), 1).map(inlined!(|row| Self::counters(row).read(bin))).sum(),
                );
            }
            thread::sync_threads();
            for bin in steps(t..BINS, threads) {
                let mut next = 0;
                (0..bin).for_each(inlined!(|lower| next += totals.read(lower)));
                for counters in steps(rows.clone(), 1).map(Self::counters) {
                    let count = counters.read(bin);
                    counters.write(bin, next);
                    next += count;
                }
            }
            thread::sync_threads();
            self.for_each(inlined!(|index, key, value| {
                let is_present = index < self.len;
                let place = warp::multi_split::<9>(
                    own,
                    if is_present { digit(key) } else { BINS as u32 },
                    is_present,
                );
                if is_present {
                    self.write(self.kernel.arrays(self.parity + 1), place as usize, key, value);
                }
            }));
            thread::sync_threads();
        }
    }
}

impl<K: Key, const PAIRED: bool> LocalSort<K, PAIRED> {
    /// Sorts the bucket of `len` elements from `start` in the buffer of this `parity` into the output, and returns its end.
    ///
    /// # Safety
    /// The whole block calls it, and owns the bucket in both buffers. `parity` is the schedule's number of
    /// passes.
    #[inline(always)]
    pub(super) unsafe fn sort_oversized(&self, start: usize, len: usize, parity: u32) -> usize {
        let mut span = Span { kernel: self, start, len, parity };
        // SAFETY: the bucket is this block's in both buffers, and all its threads see the same bytes. The barriers that find
        // those end the last chunk's use of shared memory. In the last step each index belongs to one thread.
        unsafe {
            let varying = span.varying_bytes();
            for byte in steps(0..size_of::<K>(), 1) {
                if varying >> byte & 1 != 0 {
                    span.pass(byte as u32);
                    span.parity += 1;
                }
            }
            span.for_each(inlined!(|index, key, value| if index < len {
                span.write(
                    self.target(true),
                    index,
                    if PAIRED { key } else { self.order.decode(key) },
                    value,
                );
            }));
        }
        start + len
    }
}
