//! Binary searches, and the small jobs that turn one kind of index into another.

use super::Indices;
use crate::built_in::{ship_each, ship_kernels};
use crate::each::{Each, Job};
use crate::fault::{Fault, Faults};
use crate::key::{Key, Ranking};
use core::ops::Range;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;

/// The first index of the range at which `is_before` is false, or its end. Whatever `is_before` answers, the
/// search ends, and stays in the range.
#[inline(always)]
pub fn partition_point(
    Range { mut start, mut end }: Range<usize>,
    is_before: impl Fn(usize) -> bool,
) -> usize {
    while start < end {
        warpcraft_std::rolled();
        let middle = start + (end - start) / 2;
        if is_before(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

/// Finds where each needle would go among sorted numbers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Search<K> {
    /// The sorted numbers.
    pub sorted: Global<K>,
    /// The needles.
    pub needles: Global<K>,
    /// Receives a place for each.
    pub places: Indices,
    /// How many sorted numbers there are.
    pub len: usize,
    /// Their order.
    pub ranking: Ranking<K>,
    /// Whether a needle goes after its equals.
    pub after: bool,
}

// SAFETY: it is `repr(C)`.
unsafe impl<K: Key> Job for Search<K> {
    const NAME: &'static str = "search";
    const ELEMENTS: u64 = layout_of::<K>();
    type Found = usize;

    #[inline(always)]
    unsafe fn find(&self, index: usize) -> usize {
        // SAFETY: the caller's contract, and the search stays below `len`.
        let rank = |from: Global<K>, at: usize| self.ranking.rank(unsafe { from.at(at).read() });
        let needle = rank(self.needles, index);
        partition_point(0..self.len, |at| {
            let key = rank(self.sorted, at);
            (key < needle) | (self.after & (key == needle))
        })
    }

    #[inline(always)]
    unsafe fn settle(&self, index: usize, place: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.places.write(index, place as u64) }
    }
}

ship_each! {
    "search": Each<Search<T>> where T: Key = [u8, u16, u32, u64];
}

/// Checks that offsets rise from 0 to `len`. It has a job for each offset.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckOffsets {
    /// Where each segment starts, and where the last ends.
    pub offsets: Indices,
    /// If not null, a zeroed bit for each element, which is set where a segment starts.
    pub heads: Global<u32>,
    /// With `heads`, receives for each segment whether it has elements.
    pub filled: Global<u8>,
    /// Where to report a bad offset.
    pub faults: Faults,
    /// The number of segments.
    pub segments: usize,
    /// The number of elements.
    pub len: u64,
}

// SAFETY: it is `repr(C)`.
unsafe impl Job for CheckOffsets {
    const NAME: &'static str = "check_offsets";
    const ELEMENTS: u64 = 0;
    type Found = [u64; 2];

    #[inline(always)]
    unsafe fn find(&self, index: usize) -> [u64; 2] {
        // SAFETY: there is one more offset than there are segments.
        unsafe { [self.offsets.read(index), self.offsets.read(self.segments.min(index + 1))] }
    }

    #[inline(always)]
    unsafe fn settle(&self, index: usize, [start, end]: [u64; 2]) {
        let (is_last, fits) = (index == self.segments, start <= end && end <= self.len);
        // SAFETY: a segment that is marked starts below `len`, and only atomics touch the bits.
        unsafe {
            if (index == 0 && start != 0) || (is_last && start != self.len) || start > self.len {
                self.faults.report(Fault::Offset, [index as u64, self.len]);
            } else if !fits {
                self.faults.report(Fault::Offset, [index as u64 + 1, self.len]);
            }
            if !is_last && self.heads.address() != 0 {
                self.filled.at(index).write((fits && start < end).into());
                if fits && start < end {
                    self.heads.at(start as usize / 32).atomic().fetch_or(1 << (start % 32));
                }
            }
        }
    }
}

/// Finds the segment that each index lies in.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SegmentOf {
    /// As in [`CheckOffsets`].
    pub offsets: Indices,
    /// The indices.
    pub indices: Indices,
    /// Receives a segment for each.
    pub found: Indices,
    /// The number of segments: at least one.
    pub segments: usize,
}

// SAFETY: it is `repr(C)`.
unsafe impl Job for SegmentOf {
    const NAME: &'static str = "segment_of";
    const ELEMENTS: u64 = 0;
    type Found = usize;

    #[inline(always)]
    unsafe fn find(&self, at: usize) -> usize {
        // SAFETY: the caller's contract, and the search stays among the offsets.
        unsafe {
            let index = self.indices.read(at);
            partition_point(0..self.segments - 1, |segment| self.offsets.read(segment + 1) <= index)
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, at: usize, segment: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.found.write(at, segment as u64) }
    }
}

/// Turns the first `k` places among each row's candidates into indices in the row. The candidates are `k` whole
/// chunks and then the row's ragged end.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resolve {
    /// For each row, the places of all its candidates, best first.
    pub places: Indices,
    /// For each row, the numbers of its `k` chunks.
    pub chunks: Indices,
    /// Receives `k` indices for each row.
    pub found: Indices,
    /// The results of a row.
    pub k: Divisor,
    /// The candidates of a row.
    pub candidates: usize,
    /// Where the ragged end starts.
    pub end: u64,
    /// The logarithm of a chunk's length.
    pub chunk_bits: u32,
}

// SAFETY: it is `repr(C)`.
unsafe impl Job for Resolve {
    const NAME: &'static str = "resolve";
    const ELEMENTS: u64 = 0;
    type Found = u64;

    #[inline(always)]
    unsafe fn find(&self, job: usize) -> u64 {
        let ((row, rank), k) = (self.k.div_rem(job), self.k.get());
        // SAFETY: the caller's contract, and a row has `k` chunks.
        unsafe {
            let place = self.places.read(row * self.candidates + rank);
            let (chunk, within) = ((place >> self.chunk_bits) as usize, place & ((1 << self.chunk_bits) - 1));
            within + if chunk < k { self.chunks.read(row * k + chunk) << self.chunk_bits } else { self.end }
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, job: usize, index: u64) {
        // SAFETY: the caller's contract.
        unsafe { self.found.write(job, index) }
    }
}

ship_kernels! {
    "check_offsets" "any": Each<CheckOffsets>;
    "segment_of" "any": Each<SegmentOf>;
    "resolve" "any": Each<Resolve>;
}
