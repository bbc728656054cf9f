//! Load-balanced search (Baxter, moderngpu, 2013): divides segments of any lengths evenly among workers.
//!
//! The work is a merge path (Merrill and Garland, 2016), with a step for each element and `weight` steps for each
//! segment's end. Equal stretches of it cost about the same, whether they hold part of one long segment or thousands of
//! empty ones. The offsets are not trusted: whatever they are, the stretches divide the segments among them.

use super::warp::{self, FULL_MASK};
use crate::io::fault::{Fault, Faults};
use crate::io::indices::Indices;
use warpcraft_std::no_unroll;

/// Elements that offsets divide into segments.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Segments {
    /// Where each segment starts, and where the last ends.
    pub offsets: Indices,
    /// Where to report a bad offset.
    pub faults: Faults,
    /// The number of segments.
    pub count: usize,
    /// The number of elements.
    pub len: usize,
}

/// A point on the path.
#[derive(Clone, Copy)]
pub struct Point {
    /// The segments whose ends come before it.
    pub segment: usize,
    /// The elements before it. If the point lies within an end's steps, this falls short by less than the weight.
    pub element: usize,
}

impl Segments {
    /// The offsets at which a segment starts and ends. Those of segment `count` are both the last.
    ///
    /// # Safety
    /// `segment` is at most `count`, and there is one more offset than that.
    #[inline(always)]
    pub unsafe fn bounds(&self, segment: usize) -> [u64; 2] {
        // SAFETY: both are among the offsets.
        unsafe { [self.offsets.read(segment), self.offsets.read(self.count.min(segment + 1))] }
    }

    /// Whether a segment's [`bounds`](Self::bounds) rise as they must, from 0 to `len`. If not, it reports the bad one.
    ///
    /// # Safety
    /// `faults` belongs to the handle that runs this.
    #[inline(always)]
    pub unsafe fn check(&self, segment: usize, [start, end]: [u64; 2]) -> bool {
        let len = self.len as u64;
        let starts_badly = ((segment == 0) & (start != 0)) | (start > len);
        let is_bad =
            starts_badly | (start > end) | (end > len) | ((segment + 1 >= self.count) & (end != len));
        if is_bad {
            let offset = self.count.min(segment + usize::from(!starts_badly));
            // SAFETY: the words are the handle's.
            unsafe { self.faults.report(Fault::Offset, [offset as u64, len]) };
        }
        !is_bad
    }

    /// The length of the path.
    #[inline(always)]
    pub fn steps(&self, weight: usize) -> usize {
        self.len + self.count * weight
    }

    /// The points after two numbers of steps. Half of the warp searches for each, sixteen probes at a time.
    ///
    /// # Safety
    /// All 32 lanes call it with the same arguments, and there is one more offset than `count`.
    #[inline(always)]
    pub(crate) unsafe fn search(&self, steps: [usize; 2], weight: usize) -> [Point; 2] {
        let (half, lane) = (warp::lane_id() / 16, warp::lane_id() as usize % 16);
        let own = if half == 0 { steps[0] } else { steps[1] };
        let (mut low, mut high) = (if own < self.steps(weight) { 0 } else { self.count }, self.count);
        if own == 0 {
            high = 0;
        }
        // SAFETY: every lane goes round the loop until both halves are done, and probes only segments below `count`.
        unsafe {
            while warp::any(FULL_MASK, low < high) {
                no_unroll();
                let stride = (high - low).div_ceil(16).max(1);
                let probe = low + (lane + 1) * stride - 1;
                let end = || (self.offsets.read(probe + 1) as usize).min(self.len);
                let has_ended = probe < high && end() + probe * weight < own;
                // Only the leading probes count, so more steps never give an earlier segment, even if the offsets fall.
                low += (warp::ballot(FULL_MASK, has_ended) >> (16 * half) & 0xffff).trailing_ones() as usize
                    * stride;
                high = high.min(low + stride - 1);
            }
            let point = |half: usize| {
                let segment = warp::shuffle(FULL_MASK, low, 16 * half as u32);
                Point { segment, element: steps[half].saturating_sub(segment * weight).min(self.len) }
            };
            [point(0), point(1)]
        }
    }
}
