//! Copies between any two layouts, a unit to a thread. Its reads need not coalesce, so it suits only what fits the cache. There
//! it ends before a tiled copy has worked out its offsets.

use super::MAX_AXES;
use crate::io::walk::Walk;
use crate::map::each::Job;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;

/// It runs once for each unit, in the destination's order. They are fewer than 2³¹.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PermuteDirect<U> {
    /// The source and the destination.
    pub arrays: [Global<U>; 2],
    /// From a unit's number to its offset in each.
    pub walk: Walk<SmallDivisor, 2, MAX_AXES>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<U: Copy> Job for PermuteDirect<U> {
    const NAME: &'static str = "permute_direct";
    const ELEMENTS: u64 = layout_of::<U>();
    const ITEMS: usize = 2;
    type Found = (U, isize);

    #[inline(always)]
    unsafe fn find(&self, number: usize) -> (U, isize) {
        let [from, to] = self.walk.offsets(number as u32);
        // SAFETY: the walk stays within the source.
        (unsafe { self.arrays[0].offset(from).read() }, to)
    }

    #[inline(always)]
    unsafe fn settle(&self, _: usize, (unit, to): (U, isize)) {
        // SAFETY: the walk gives each job its own place in the destination.
        unsafe { self.arrays[1].offset(to).write(unit) }
    }
}
