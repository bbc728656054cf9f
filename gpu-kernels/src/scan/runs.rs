//! The runs of a segmented scan: where each starts, and what passes along it.
//!
//! A run is a row of an array, or a stretch of equal keys. Its first element is its head.

use super::Keys;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::no_unroll;

/// Which elements start a run. Element 0 always does.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Heads {
    /// The length of a row. If there are no keys, each row is a run.
    pub row: Divisor,
    /// A key for each element, which makes the input a single row.
    pub keys: Keys,
}

impl Heads {
    /// A flag for each of `count` elements from `first` on, up to 32, that starts a row; and the position of `first` in its row.
    #[inline(always)]
    pub fn of_rows(&self, first: usize, count: usize) -> (u32, usize) {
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
}

/// The value that a scan by key combines. For a stretch of elements it holds the number of heads, and the
/// accumulator from the last head on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Carry<A> {
    /// The number of heads, in two halves so that a 4-byte accumulator brings no padding.
    heads: [u32; 2],
    acc: A,
}

impl<A> From<(u64, A)> for Carry<A> {
    #[inline(always)]
    fn from((heads, acc): (u64, A)) -> Self {
        Self { heads: [heads as u32, (heads >> 32) as u32], acc }
    }
}

impl<A> Carry<A> {
    /// The number of heads, and the accumulator.
    #[inline(always)]
    pub(super) fn parts(self) -> (u64, A) {
        (u64::from(self.heads[0]) | u64::from(self.heads[1]) << 32, self.acc)
    }
}
