//! A counting sort, for keys of one or two bytes with no values. A histogram has counted each number, so it only remains to
//! write each key that many times.

use crate::collective::block;
use crate::io::indices::{Indices, partition_point};
use crate::io::quad::Quad;
use crate::map::each::Job;
use crate::ops::inlined;
use crate::ops::key::{Key, KeyOrder};
use core::ops::Range;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::Number;
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// The packs that one search for a key serves, if keys have many copies.
const PACKS: usize = 4;

/// Scans the counts in the order of the keys. It has a thread for each key. A block adds up the earlier blocks' counts itself,
/// so none waits for another.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyEnds<K> {
    /// How often each number occurs, by its bits.
    pub counts: Indices,
    /// Receives where each key's copies end.
    pub ends: Indices,
    /// How numbers become keys.
    pub order: KeyOrder<K>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for KeyEnds<K> {
    const NAME: &'static str = "sort_key_ends";
    const THREADS: u32 = if K::BITS == 8 { 256 } else { 1024 };
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, own, threads) = (thread::thread_idx_x() as usize, thread::index_1d(), Self::THREADS as usize);
        // SAFETY: both columns have an element for each key, and the whole block reaches the collectives.
        unsafe {
            let count = inlined!(|counts: Indices, key: usize| counts
                .read(self.order.decode((key as u32).cast()).cast::<u32>() as usize));
            let mut earlier = 0;
            self.counts.specialise(inlined!(|counts: Indices| for first in steps(t..own, 8 * threads) {
                unroll!(i in 8 => {
                    let key = first + i * threads;
                    earlier += count(counts, key.min(own)) * u64::from(key < own);
                });
            }));
            let earlier = block::reduce(earlier, |a, b| a + b);
            self.ends.write(own, earlier + block::inclusive_scan(count(self.counts, own), |a, b| a + b));
        }
    }
}

/// Writes the sorted numbers. A job writes a few aligned packs of 16 bytes, which lie a warp apart.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RepeatKeys<K> {
    /// Where each key's copies end.
    pub ends: Indices,
    /// Receives the numbers.
    pub sorted: Global<K>,
    /// How many they are.
    pub len: usize,
    /// How numbers become keys.
    pub order: KeyOrder<K>,
}

impl<K: Key> RepeatKeys<K> {
    const PACK: usize = 16 / size_of::<K>();

    /// The elements of the first pack that come before the array.
    #[inline(always)]
    fn skew(&self) -> usize {
        self.sorted.address() % 16 / size_of::<K>()
    }

    /// The number of jobs.
    pub fn jobs(&self) -> usize {
        32 * (self.skew() + self.len).div_ceil(32 * PACKS * Self::PACK)
    }

    /// The places of a job's pack `i`. There are none past the end.
    #[inline(always)]
    fn places(&self, job: usize, i: usize) -> Range<usize> {
        let first = (job / 32 * 32 * PACKS + job % 32 + 32 * i) * Self::PACK;
        first.saturating_sub(self.skew()).min(self.len)..(first + Self::PACK - self.skew()).min(self.len)
    }

    /// The key at a place, which is not below `least`.
    ///
    /// # Safety
    /// `ends` is written.
    #[inline(always)]
    unsafe fn key_at(&self, place: usize, least: usize) -> usize {
        // SAFETY: the search reads only the ends of keys.
        partition_point(
            least..(1 << K::BITS.min(16)) - 1,
            inlined!(|key| unsafe { self.ends.read(key) } <= place as u64),
        )
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for RepeatKeys<K> {
    const NAME: &'static str = "sort_repeat_keys";
    const ELEMENTS: u64 = layout_of::<K>();
    /// The job's first key.
    type Found = u32;

    #[inline(always)]
    fn specialise(&self, run: impl Fn(&Self)) {
        self.ends.specialise(inlined!(|ends| run(&Self { ends, ..*self })))
    }

    #[inline(always)]
    unsafe fn find(&self, job: usize) -> u32 {
        let (place, mut key) = (self.places(job, 0).start as u64, 0);
        unroll!(above in 8 * size_of::<K>() => {
            let step = 1 << (K::BITS as usize - 1 - above);
            // SAFETY: the steps add up to the highest key.
            key += if unsafe { self.ends.from(key as usize).read(step as usize - 1) } <= place { step } else { 0 };
        });
        key
    }

    #[inline(always)]
    unsafe fn settle(&self, job: usize, key: u32) {
        let (mut key, number) = (key as usize, inlined!(|key: usize| self.order.decode((key as u32).cast())));
        for Range { mut start, end } in steps(0..PACKS, 1).map(inlined!(|i| self.places(job, i))) {
            // SAFETY: the places are this job's, and a whole pack is aligned.
            unsafe {
                while start < end {
                    no_unroll();
                    if self.ends.read(key) <= start as u64 {
                        key = self.key_at(start, key + 1);
                    }
                    if end - start == Self::PACK && self.ends.read(key) >= end as u64 {
                        let word =
                            number(key).cast::<u32>() * if K::BITS == 8 { 0x0101_0101 } else { 0x1_0001 };
                        self.sorted.at(start).cast().write(Quad([word; 4]));
                        break;
                    }
                    self.sorted.at(start).write(number(key));
                    start += 1;
                }
            }
        }
    }
}
