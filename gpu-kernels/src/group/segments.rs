//! Checks the offsets of segments, and finds which segment an index is in.

use crate::collective::load_balance::Segments;
use crate::io::indices::{Indices, partition_point};
use crate::map::each::Job;

/// Checks that offsets rise from 0 to the number of elements. It runs once for each offset.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckOffsets(pub Segments);

// SAFETY: the struct is `repr(C)`.
unsafe impl Job for CheckOffsets {
    const NAME: &'static str = "check_offsets";
    const ELEMENTS: u64 = 0;
    type Found = [u64; 2];

    #[inline(always)]
    unsafe fn find(&self, index: usize) -> [u64; 2] {
        // SAFETY: there is one more offset than there are segments, and a job for each.
        unsafe { self.0.bounds(index) }
    }

    #[inline(always)]
    unsafe fn settle(&self, index: usize, bounds: [u64; 2]) {
        // SAFETY: the faults are the handle's.
        unsafe { self.0.check(index, bounds) };
    }
}

/// Finds the segment that each index lies in.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SegmentOf {
    /// Where each segment starts, and where the last ends.
    pub offsets: Indices,
    /// The indices of elements.
    pub indices: Indices,
    /// Receives the segment of each index.
    pub found: Indices,
    /// The number of segments: at least one.
    pub segments: usize,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Job for SegmentOf {
    const NAME: &'static str = "segment_of";
    const ELEMENTS: u64 = 0;
    type Found = usize;

    #[inline(always)]
    unsafe fn find(&self, at: usize) -> usize {
        // SAFETY: `at` is below the length of `indices`, and the search reads only offsets below `segments`.
        unsafe {
            let index = self.indices.read(at);
            partition_point(0..self.segments - 1, |segment| self.offsets.read(segment + 1) <= index)
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, at: usize, segment: usize) {
        // SAFETY: `found` is as long as `indices`, and each `at` goes to one thread.
        unsafe { self.found.write(at, segment as u64) }
    }
}
