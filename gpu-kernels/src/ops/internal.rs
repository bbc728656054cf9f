//! Ops that other algorithms are made of. Users never name them.

use super::declare;
use super::key::{Key, Ranking};
use super::traits::{Compare, Map, Reduce};
use warpcraft_std::number::{Integer, Number};

declare! {
    /// The order of numbers, for merges. Numbers are sorted by the radix sort, so this op ships no kernels for the merge sort.
    pub struct Rising;
}

impl<T: Number> Compare<T> for Rising {
    #[inline(always)]
    fn less(&self, a: T, b: T) -> bool {
        T::is_less(a, b) | (T::is_unordered(b) & !T::is_unordered(a))
    }
}

declare! {
    /// The low 32 bits of the sum of integers, which is all that a narrow output of a scan keeps. It ships only the scans'
    /// kernels.
    pub struct NarrowSum;
}

impl<T: Integer> Reduce<T> for NarrowSum {
    type Acc = u32;
    type Output = u32;
    const __IS_SUM: bool = true;

    #[inline(always)]
    fn identity(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn map(&self, x: T) -> u32 {
        x.cast()
    }

    #[inline(always)]
    fn combine(&self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn finish(&self, total: u32) -> u32 {
        total
    }
}

/// Reduces numbers to their lowest radix key, which top-k uses to find the best of each chunk. It ships no
/// kernels for scans.
impl<K: Key> Reduce<K> for Ranking<K> {
    type Acc = K;
    type Output = K;
    const COMMUTATIVE: bool = true;

    #[inline(always)]
    fn identity(&self) -> K {
        K::HIGHEST
    }

    #[inline(always)]
    fn map(&self, x: K) -> K {
        self.order.encode(x)
    }

    #[inline(always)]
    fn combine(&self, a: K, b: K) -> K {
        a.min(b)
    }

    #[inline(always)]
    fn finish(&self, lowest: K) -> K {
        self.ties.join(lowest)
    }
}

/// Maps a number to its rank, which is how the columns of a key are packed into one.
impl<K: Key> Map<K> for Ranking<K> {
    type Output = K;

    #[inline(always)]
    fn apply(&self, x: K) -> K {
        self.rank(x)
    }
}

declare! {
    /// Gives both zeros of a float the bits of +0, and all NaNs those of the usual one.
    pub struct Canonical<K> {
        /// The bits of infinity.
        pub infinity: K,
    }
}

impl<K: Key> Map<K> for Canonical<K> {
    type Output = K;

    #[inline(always)]
    fn apply(&self, bits: K) -> K {
        match bits & K::HIGHEST >> 1 {
            size if size == K::ZERO => size,
            size if size > self.infinity => self.infinity | self.infinity >> 1,
            _ => bits,
        }
    }
}
