//! Where each run of a segmented scan starts.
//!
//! A run is a row of an array, or a stretch of equal keys. Its first element is its head.

use crate::select::RANKED;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::{no_unroll, unroll};
use crate::io::indices::partition_point;
use crate::ops::inlined;

/// The head flags: which elements start a run. Element 0 always does.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Heads {
    /// The length of a row. If `bits` is null, each row is a run.
    pub row: Divisor,
    /// A flag for each element, which makes the input a single row; null if the runs are the rows.
    pub bits: Global<u32>,
    /// The number of flags set in `bits` before each multiple of [`RANKED`] elements. It is null if `bits` is.
    pub ranks: Global<u64>,
}

impl Heads {
    /// Whether the runs are the rows, so that there are no flags to read.
    #[inline(always)]
    pub(super) fn are_rows(&self) -> bool {
        self.bits.address() == 0
    }

    /// The head flags of `count` elements from `first` on, in the low bits, and the position of `first` in its
    /// row. `count` is a power of two up to 32, and divides `first`. Higher bits of the flags may be set.
    ///
    /// # Safety
    /// Element `first` exists, and an earlier launch wrote `bits` unless it is null.
    #[inline(always)]
    pub unsafe fn from(&self, first: usize, count: usize) -> (u32, usize) {
        if !self.are_rows() {
            // SAFETY: `bits` has a written flag for every element, and `first` is one.
            let word = unsafe { self.bits.at(first / 32).read() };
            return (word >> (first % 32) | u32::from(first == 0), first);
        }
        let position = self.row.div_rem(first).1;
        let mut heads = 0;
        let mut next = if position == 0 { 0 } else { self.row.get() - position };
        while next < count {
            no_unroll();
            heads |= 1 << next;
            next += self.row.get();
        }
        (heads, position)
    }

    /// The number of heads before an element.
    ///
    /// # Safety
    /// The element exists, and is at a multiple of [`RANKED`]. An earlier launch wrote `ranks` unless it is null.
    #[inline(always)]
    pub unsafe fn count_before(&self, index: usize) -> usize {
        if self.are_rows() {
            return self.row.div_rem(index + self.row.get() - 1).0;
        }
        // SAFETY: `ranks` has a written count for each such element.
        unsafe { self.ranks.at(index / RANKED).read() as usize }
    }

    /// The index of the last of the `count` heads before an element, or 0 if there is none. It gallops back along the ranks.
    ///
    /// # Safety
    /// `count` is what [`count_before`](Self::count_before) gives for the element, and the runs are not rows.
    #[inline(always)]
    pub unsafe fn last_before(&self, index: usize, count: usize) -> usize {
        if count == 0 {
            return 0;
        }
        // SAFETY: only ranks and flags before the element are read. The first rank is 0, which is below `count`.
        unsafe {
            let is_before = inlined!(|stretch: usize| (self.ranks.at(stretch).read() as usize) < count);
            let (mut high, mut step) = (index / RANKED, 1);
            while !is_before(high.saturating_sub(step)) {
                no_unroll();
                (high, step) = (high - step, 2 * step);
            }
            let (first, mut last) = ((partition_point(high.saturating_sub(step) + 1..high, is_before) - 1) * RANKED, 0);
            unroll!(word in RANKED / 32 => if let Some(bit) = self.bits.at(first / 32 + word).read().checked_ilog2() {
                last = 32 * word as u32 + bit;
            });
            first + last as usize
        }
    }
}
