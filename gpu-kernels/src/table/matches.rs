//! Pairs off the keys of two sorted columns, as C++'s set operations do: the nth copy of a key goes with its nth copy in the other.

use crate::io::indices::partition_point;
use crate::map::each::Job;
use crate::ops::inlined;
use crate::ops::key::{Key, Ranking};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;
use warpcraft_std::no_unroll;

/// Marks the keys that have a partner, or those that have none. It runs once for each key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matches<K> {
    /// The keys.
    pub keys: Global<K>,
    /// The keys among which they look for partners.
    pub others: Global<K>,
    /// The lower bound among those of every [`TILE`](Self::TILE)th key, and then their number.
    pub bounds: Global<u64>,
    /// Receives 1 for each key that is marked, and else 0.
    pub marks: Global<u8>,
    /// Is set to 1 if the keys are not sorted.
    pub unsorted: Global<u32>,
    /// The number of others.
    pub len: usize,
    /// The order of both.
    pub ranking: Ranking<K>,
    /// Whether the keys with a partner are marked.
    pub marks_paired: bool,
}

impl<K: Key> Matches<K> {
    /// The keys that search one short range of the others.
    pub const TILE: usize = 128;
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for Matches<K> {
    const NAME: &'static str = "matches";
    const ELEMENTS: u64 = layout_of::<K>();
    const ITEMS: usize = 2;
    /// The key before and the key, and the range that has its lower bound.
    type Found = ([K; 2], [u64; 2]);

    #[inline(always)]
    unsafe fn find(&self, index: usize) -> Self::Found {
        let (keys, tile) = ([index.saturating_sub(1), index], index / Self::TILE);
        // SAFETY: there is a key for each job, and one more bound than there are tiles.
        unsafe {
            (
                keys.map(inlined!(|at| self.ranking.rank(self.keys.at(at).read()))),
                [tile, tile + 1].map(inlined!(|tile| self.bounds.at(tile).read())),
            )
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, index: usize, ([before, key], [start, end]): Self::Found) {
        // SAFETY: no bound is above `len`, and searches stay in their ranges even if nothing is sorted. The mark is this job's,
        // and only atomics touch the flag.
        unsafe {
            let rank = inlined!(|keys: Global<K>, at: usize| self.ranking.rank(keys.at(at).read()));
            let has = inlined!(|at: usize| at < self.len && rank(self.others, at) == key);
            let first =
                partition_point(start as usize..end as usize, inlined!(|at| rank(self.others, at) < key));
            let mut is_paired = has(first);
            if is_paired & (before == key) {
                // Most runs are short, so the search for this one's start gallops.
                let mut reach = 2;
                while reach <= index && rank(self.keys, index - reach) == key {
                    no_unroll();
                    reach *= 2;
                }
                let range = index.saturating_sub(reach - 1)..index.saturating_sub(reach / 2);
                is_paired =
                    has(first + index - partition_point(range, inlined!(|at| rank(self.keys, at) < key)));
            }
            self.marks.at(index).write(u8::from(is_paired == self.marks_paired));
            if key < before {
                self.unsorted.atomic().store(1);
            }
        }
    }
}
