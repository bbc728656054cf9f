//! Checks the offsets of segments.

use crate::collective::load_balance::Segments;
use crate::map::each::Job;
use warpcraft_std::global::Global;

/// Checks that offsets rise from 0 to the number of elements. It runs once for each offset.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckOffsets {
    /// The segments.
    pub segments: Segments,
    /// Unless it is null, a word that a bad offset sets to one.
    pub veto: Global<u32>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Job for CheckOffsets {
    const NAME: &'static str = "check_offsets";
    const ELEMENTS: u64 = 0;
    type Found = [u64; 2];

    #[inline(always)]
    unsafe fn find(&self, index: usize) -> [u64; 2] {
        // SAFETY: there is one more offset than there are segments, and a job for each.
        unsafe { self.segments.bounds(index) }
    }

    #[inline(always)]
    unsafe fn settle(&self, index: usize, bounds: [u64; 2]) {
        // SAFETY: the faults are the handle's, and only atomics touch the veto.
        unsafe {
            if !self.segments.check(index, bounds) && self.veto.address() != 0 {
                self.veto.atomic().store(1);
            }
        }
    }
}
