//! Ops that other algorithms are made of. Users never name them.

use super::declare;
use crate::built_in::code;
use crate::key::{Key, Ranking};
use crate::traits::{Compare, CompareKey, Reduce, ReduceKey};
use warpcraft_std::kernel::{Code, Compiled};

/// A ranking compares numbers by their bits. It has no entry point for sorting, which the radix sort does.
impl<K: Key> Compare<K> for Ranking<K> {
    #[inline(always)]
    fn less(&self, a: K, b: K) -> bool {
        self.rank(a) < self.rank(b)
    }
}

/// A ranking reduces numbers to the lowest of their ranks. It has no entry points for scans.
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

macro_rules! ship_rankings {
    ($($key:ident)*) => {$(
        crate::compare_entries!(@merge concat!("ranking__", stringify!($key)), Ranking<$key>, ($key,));
        crate::reduce_entries!(@reduce concat!("ranking__", stringify!($key)), Ranking<$key>, ($key,), ($key,));
    )*};
}
ship_rankings!(u8 u16 u32 u64);

// SAFETY: the entry points above cover every key, under these names.
unsafe impl<K: Key> Compiled<CompareKey<K>> for Ranking<K> {
    fn __code() -> Code {
        code(["ranking", K::__NAME, ""])
    }
}

// SAFETY: as above.
unsafe impl<K: Key> Compiled<ReduceKey<K>> for Ranking<K> {
    fn __code() -> Code {
        code(["ranking", K::__NAME, ""])
    }
}

declare! {
    /// The number of elements. It reads no column, and has an entry point only for runs.
    pub struct Length;
}

impl Reduce<()> for Length {
    type Acc = u64;
    type Output = u64;

    #[inline(always)]
    fn identity(&self) -> u64 {
        0
    }

    #[inline(always)]
    fn map(&self, (): ()) -> u64 {
        1
    }

    #[inline(always)]
    fn combine(&self, a: u64, b: u64) -> u64 {
        a + b
    }

    #[inline(always)]
    fn finish(&self, total: u64) -> u64 {
        total
    }
}

crate::entry!("scan_tiles__length", crate::scan::ScanTiles<Length, (), (u64,)>);

// SAFETY: the entry point above has this name.
unsafe impl Compiled<ReduceKey<()>> for Length {
    fn __code() -> Code {
        code(["length", "", ""])
    }
}
