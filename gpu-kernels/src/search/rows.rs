//! A bisection in each row of a matrix.

use crate::map::each::Job;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;
use warpcraft_std::{no_unroll, unroll};

/// The needles that a job takes down together, so that their loads overlap. They lie a warp apart.
const NEEDLES: usize = 4;

/// Finds where each needle would go in its row. Rows that are not sorted give places that mean nothing, but are never above `len`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SearchRows<K> {
    /// The sorted rows.
    pub sorted: Global<K>,
    /// As many rows of needles.
    pub needles: Global<K>,
    /// Receives a place for each needle.
    pub places: Global<u64>,
    /// The length of a sorted row: at least 1.
    pub len: usize,
    /// The needles of a row.
    pub each: Divisor,
    /// The needles of all rows.
    pub count: usize,
    /// Their order.
    pub ranking: Ranking<K>,
    /// Whether to find the upper bound, and not the lower.
    pub after: bool,
}

impl<K> SearchRows<K> {
    /// The number of jobs.
    pub fn jobs(&self) -> usize {
        32 * self.count.div_ceil(32 * NEEDLES)
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for SearchRows<K> {
    const NAME: &'static str = "search_rows";
    const ELEMENTS: u64 = layout_of::<K>();
    type Found = ();

    #[inline(always)]
    unsafe fn find(&self, _: usize) {}

    #[inline(always)]
    unsafe fn settle(&self, job: usize, (): ()) {
        let needle = inlined!(|k: usize| job / 32 * 32 * NEEDLES + job % 32 + 32 * k);
        let (mut keys, mut starts, mut places) = ([K::ZERO; NEEDLES], [0; NEEDLES], [0; NEEDLES]);
        // SAFETY: a needle past the end stands for the last, and is not written. Each place stays within its row.
        unsafe {
            unroll!(k in NEEDLES => {
                let index = needle(k).min(self.count - 1);
                keys[k] = self.ranking.rank(self.needles.at(index).read());
                starts[k] = self.each.div_rem(index).0 * self.len;
                places[k] = starts[k];
            });
            let is_before = inlined!(|number: K, needle: K| {
                let key = self.ranking.rank(number);
                (key < needle) | (self.after & (key == needle))
            });
            // The answer lies within `span` places, and each step leaves the larger half of those.
            let mut span = self.len + 1;
            while span > 1 {
                no_unroll();
                let (half, mut numbers) = (span / 2, [K::ZERO; NEEDLES]);
                unroll!(k in NEEDLES => numbers[k] = self.sorted.at(places[k] + half - 1).read());
                unroll!(k in NEEDLES => places[k] += if is_before(numbers[k], keys[k]) { half } else { 0 });
                span -= half;
            }
            unroll!(k in NEEDLES => if needle(k) < self.count {
                self.places.at(needle(k)).write((places[k] - starts[k]) as u64);
            });
        }
    }
}
