//! The elements that may yet be among a block's first `k`, in shared memory and in no order.

use crate::collective::merge::{MOST_ITEMS, Merger};
use crate::collective::{network, warp};
use crate::io::quad::Quad;
use crate::ops::inlined;
use crate::sort::BINS;
use bytemuck::Pod;
use core::ops::{BitOr, BitXor, Not, Shl, Shr};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, steps, thread, unroll};

/// The candidates that a thread takes when they are merged.
const ITEMS: usize = 5;
/// The most candidates that are sorted by enumeration, a thread for each.
const FEW: u32 = 64;
/// The bins that each lane of the first warp scans.
const LANE_BINS: usize = BINS / 32;

/// A key above 32 bits of its index. No two of a block's are equal, and ties go to the first index.
pub trait Candidate:
    Pod
    + Ord
    + From<u32>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// None goes after this one.
    const LAST: Self;
    /// The candidate for a key that fits it.
    fn new(key: u64, index: u32) -> Self;
    /// Its key.
    fn key(self) -> u64;
    /// Its low 32 bits.
    fn index(self) -> u32;
}

macro_rules! candidates {
    ($($type:ty),*) => {$(
        impl Candidate for $type {
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn new(key: u64, index: u32) -> Self {
                Self::from(key) << 32 | Self::from(index)
            }

            #[inline(always)]
            fn key(self) -> u64 {
                (self >> 32) as u64
            }

            #[inline(always)]
            fn index(self) -> u32 {
                self as u32
            }
        }
    )*};
}
candidates!(u64, u128);

/// The bin that holds the `k`th candidate.
#[derive(Clone, Copy)]
#[repr(C)]
struct Boundary {
    digit: u32,
    /// The candidates before it, and those up to its end.
    before: u32,
    kept: u32,
}

/// The sizes of a block's list of candidates.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Candidates {
    /// How many are wanted: at least one.
    pub k: u32,
    /// How many fit. It is more than [`enough`](Self::enough), unless every element fits.
    pub capacity: u32,
}

impl Candidates {
    const COUNT: usize = 4 * BINS;
    const LIST: usize = Self::COUNT + 16;

    /// A radix select stops once no more than so many are left, which saves it rounds.
    #[inline(always)]
    pub fn enough(k: u32) -> u32 {
        k + k / 8
    }

    /// The fewest threads that can sort the candidates.
    pub fn fewest_threads(k: u32) -> usize {
        (Self::enough(k) as usize).div_ceil(ITEMS)
    }

    /// The shared memory that a block needs.
    pub fn shared_bytes<C>(&self) -> usize {
        Self::LIST + self.capacity as usize * size_of::<C>()
    }

    /// The radix select's counters, which are zero between its rounds.
    #[inline(always)]
    fn bins<'a>() -> Shared<'a, u32> {
        shared::dynamic(0, BINS)
    }

    /// One word: how many have been pushed, whether they fitted or not.
    #[inline(always)]
    fn count<'a>() -> Shared<'a, u32> {
        shared::dynamic(Self::COUNT, 1)
    }

    #[inline(always)]
    fn boundary<'a>() -> Shared<'a, Boundary> {
        shared::dynamic(Self::COUNT + 4, 1)
    }

    #[inline(always)]
    fn list<'a, C>(&self) -> Shared<'a, C> {
        shared::dynamic(Self::LIST, self.capacity as usize)
    }

    /// Starts with no candidates.
    ///
    /// # Safety
    /// The whole block calls it, with its shared memory free. A barrier must follow before any other use.
    #[inline(always)]
    pub(super) unsafe fn prepare() {
        for word in steps(thread::thread_idx_x() as usize..BINS + 1, thread::block_dim_x() as usize) {
            // SAFETY: each word has one writer. The count follows the bins.
            unsafe { shared::dynamic(0, BINS + 1).write(word, 0u32) }
        }
    }

    /// Adds `candidate(item)` for each bit of `items`, and returns those for which there was no room.
    ///
    /// # Safety
    /// Barriers stand between this and every other kind of use.
    #[inline(always)]
    pub(super) unsafe fn push<C: Candidate>(&self, mut items: u32, candidate: impl Fn(u32) -> C) -> u32 {
        // SAFETY: only atomics touch the count, which gives each place once.
        unsafe {
            let mut place =
                if items == 0 { 0 } else { Self::count().atomic(0).fetch_add(items.count_ones()) };
            while (items != 0) & (place < self.capacity) {
                no_unroll();
                self.list().write(place as usize, candidate(items.trailing_zeros()));
                (items, place) = (items & (items - 1), place + 1);
            }
        }
        items
    }

    /// Writes the boundary, given that `before` candidates come before all the bins. It clears the bins and the count.
    ///
    /// # Safety
    /// One whole warp calls it, between two barriers. The bins hold the `k`th candidate.
    #[inline(always)]
    unsafe fn find_boundary(&self, before: u32) {
        let (lane, mut counts) = (warp::lane_id(), [0; LANE_BINS]);
        let own = shared::dynamic(4 * LANE_BINS * lane as usize, LANE_BINS / 4);
        // SAFETY: each lane has bins of its own, and only one of them holds the `k`th candidate.
        unsafe {
            unroll!(quad in LANE_BINS / 4 => {
                let Quad(four) = own.read(quad);
                own.write(quad, Quad([0; 4]));
                unroll!(i in 4 => counts[4 * quad + i] = four[i]);
            });
            unroll!(i in LANE_BINS - 1 => counts[i + 1] += counts[i]);
            let end = before + warp::inclusive_scan(counts[LANE_BINS - 1], |a, b| a + b);
            let start = end - counts[LANE_BINS - 1];
            if (start < self.k) & (self.k <= end) {
                let mut found =
                    Boundary { digit: lane * LANE_BINS as u32, before: start, kept: start + counts[0] };
                unroll!(i in LANE_BINS - 1 => if found.kept < self.k {
                    found = Boundary { digit: found.digit + 1, before: found.kept, kept: start + counts[i + 1] };
                });
                Self::boundary().write(0, found);
                Self::count().write(0, 0);
            }
        }
    }

    /// Keeps the first `k` of `count` candidates, and at most [`enough`](Self::enough), by a radix select from the top digit down.
    /// Returns a bound that only those are within, and their number. `old` is the bound so far. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the pushes. There are at least `k`, and their keys have `key_bits`.
    #[inline(always)]
    pub(super) unsafe fn shrink<C: Candidate>(&self, key_bits: u32, count: u32, old: C) -> (C, u32) {
        let (t, threads, list) = (thread::thread_idx_x(), thread::block_dim_x(), self.list::<C>());
        let (mut prefix, mut shift) = (C::from(0), key_bits + 32);
        let mut boundary = Boundary { digit: 0, before: 0, kept: u32::MAX };
        // SAFETY: all threads read the same boundaries, and barriers stand on both sides of their writing. No two candidates are
        // equal, so the last digit leaves exactly `k`. A push reaches only places that have been read before the last barrier.
        unsafe {
            while boundary.kept > Self::enough(self.k) {
                no_unroll();
                (prefix, shift) = (prefix << 8, shift - 8);
                let (mut place, mut differs) = (t, false);
                while place < count {
                    no_unroll();
                    let candidate = list.read(place as usize);
                    let digit = (candidate >> shift) ^ prefix;
                    if digit < C::from(BINS as u32) {
                        differs |= candidate.key() != old.key();
                        Self::bins().atomic(digit.index() as usize).fetch_add(1);
                    }
                    place += threads;
                }
                let are_tied = thread::sync_threads_count(differs) == 0;
                if t < 32 {
                    self.find_boundary(boundary.before);
                }
                thread::sync_threads();
                boundary = Self::boundary().read(0);
                prefix = prefix | C::from(boundary.digit);
                // Ties are most often with the old bound. The key's other digits would not part them.
                if are_tied && shift > 32 {
                    (prefix, shift) = (old >> 32, 32);
                }
            }
            let bound = prefix << shift | !(C::LAST << shift);
            for first in steps(0..count as usize, 4 * threads as usize) {
                let (mut four, mut kept) = ([C::LAST; 4], 0);
                unroll!(i in 4 => {
                    let place = first as u32 + i as u32 * threads + t;
                    if place < count {
                        four[i] = list.read(place as usize);
                    }
                    kept |= u32::from((place < count) & (four[i] <= bound)) << i;
                });
                thread::sync_threads();
                self.push(
                    kept,
                    inlined!(|i: u32| {
                        let (even, odd) = if i < 2 { (four[0], four[1]) } else { (four[2], four[3]) };
                        if i.is_multiple_of(2) { even } else { odd }
                    }),
                );
            }
            thread::sync_threads();
            (bound, boundary.kept)
        }
    }

    /// Returns a list that starts with the first `k` in order, and clears the count. A barrier precedes the return.
    ///
    /// # Safety
    /// As for [`shrink`](Self::shrink), and every push has fitted.
    #[inline(always)]
    pub(super) unsafe fn sort<'a, C: Candidate>(&self, key_bits: u32, bound: C) -> Shared<'a, C> {
        let (t, list) = (thread::thread_idx_x(), self.list::<C>());
        let few = FEW.min(thread::block_dim_x());
        // SAFETY: all threads read the same count, and only places below it are touched. Barriers stand between the reads of the
        // count and its clearing, and between the reads of the list and the writes that are not a thread's own.
        unsafe {
            let mut count = Self::count().read(0);
            if count > Self::enough(self.k).max(few) {
                count = self.shrink(key_bits, count, bound).1;
            }
            let (own, mut place) = (list.read(t.min(count - 1) as usize), 0);
            if (count <= few) & (t < count) {
                for other in 0..count {
                    place += u32::from(list.read(other as usize) < own);
                }
            }
            thread::sync_threads();
            if t == 0 {
                Self::count().write(0, 0);
            }
            if count <= few {
                if t < count {
                    list.write(place as usize, own);
                }
                thread::sync_threads();
                return list;
            }
            let (first, mut items) = (t * ITEMS as u32, [C::LAST; MOST_ITEMS]);
            let sorter = Merger { tile: list, less: |a: C, b: C| a < b };
            unroll!(i in ITEMS => if first + (i as u32) < count {
                items[i] = list.read(first as usize + i);
            });
            network::sort::<C, ITEMS, false>(&mut items);
            sorter.put(first.min(count), count, ITEMS, &items);
            sorter.merge_groups(first, count.div_ceil(ITEMS as u32).next_power_of_two(), count, ITEMS);
            list
        }
    }
}
