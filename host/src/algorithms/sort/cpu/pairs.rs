//! Sorts keys with values, stably, by a most-significant-digit radix sort between two buffers.
//!
//! Each digit is taken from the range that its keys really span, so no pass is spent on bits in which they agree.

use super::for_each_segment;
use crate::algorithms::common::cpu::TASK;
use crate::code::launch::AssumeSync;
use rayon::prelude::*;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;
use warpcraft_kernels::ops::key::{Key, Ranking};

/// The most pairs that are sorted by comparison. A position among them fits a byte.
pub(super) const LEAF: usize = 256;
/// The most bits of a digit: where the pairs fit a core's cache, and where they do not.
const DIGIT_BITS: [u32; 2] = [11, 8];
/// The pairs that fit a core's cache, and from which a pass is shared among the cores.
const CACHED: usize = 8 * TASK;

/// The caller's arrays, where the result ends, and alternate ones. The alternate ones are used only past [`LEAF`] pairs.
#[derive(Clone, Copy)]
pub(super) struct Pairs<K, V> {
    pub(super) keys: [*mut K; 2],
    pub(super) values: [*mut V; 2],
    pub(super) ranking: Ranking<K>,
}

impl<K: Key, V: Key> Pairs<K, V> {
    /// # Safety
    /// The range is written in this buffer, and nothing writes it meanwhile.
    unsafe fn read<'a>(&self, buffer: usize, range: &Range<usize>) -> (&'a [K], &'a [V]) {
        // SAFETY: both ranges are written, and stay as they are.
        unsafe {
            let (keys, values) = (self.keys[buffer].add(range.start), self.values[buffer].add(range.start));
            (slice::from_raw_parts(keys, range.len()), slice::from_raw_parts(values, range.len()))
        }
    }

    /// # Safety
    /// The place is in this buffer, and no other thread touches it.
    unsafe fn write(&self, buffer: usize, place: usize, (key, value): (K, V)) {
        // SAFETY: the place is this thread's in both arrays.
        unsafe {
            self.keys[buffer].add(place).write(key);
            self.values[buffer].add(place).write(value);
        }
    }

    /// Sorts a range of this buffer into the first.
    ///
    /// # Safety
    /// The range is written in this buffer, and nothing else touches it in either.
    pub(super) unsafe fn sort(&self, buffer: usize, range: Range<usize>) {
        // SAFETY: the range is this call's, and its buckets divide it.
        unsafe {
            if range.len() <= LEAF {
                return if size_of::<K>() <= 4 {
                    self.sort_leaf::<u64>(buffer, range)
                } else {
                    self.sort_leaf::<u128>(buffer, range)
                };
            }
            if let Some(bounds) = self.partition(buffer, &range) {
                let pairs = AssumeSync(self);
                for_each_segment(0..bounds.len() - 1, &|bucket| bounds[bucket], &|bucket| {
                    pairs.get().sort(1 - buffer, bucket)
                });
            } else if buffer == 1 {
                let (keys, values) = self.read(1, &range);
                self.keys[0].add(range.start).copy_from_nonoverlapping(keys.as_ptr(), keys.len());
                self.values[0].add(range.start).copy_from_nonoverlapping(values.as_ptr(), values.len());
            }
        }
    }

    /// Sorts words `W` that hold a key above its position. No two are equal, so any sort of them is stable.
    ///
    /// # Safety
    /// As for [`sort`](Self::sort), of at most [`LEAF`] pairs.
    unsafe fn sort_leaf<W>(&self, buffer: usize, range: Range<usize>)
    where
        W: Copy + Ord + From<u64> + Into<u128> + std::ops::Shl<u32, Output = W> + std::ops::BitOr<Output = W>,
    {
        let (mut words, mut pairs) = ([MaybeUninit::<W>::uninit(); LEAF], [MaybeUninit::uninit(); LEAF]);
        // SAFETY: the loop writes a word and a copy of each pair, and the words hold the positions of those copies.
        unsafe {
            let (keys, values) = self.read(buffer, &range);
            for (position, (&key, &value)) in keys.iter().zip(values).enumerate() {
                words[position].write(W::from(self.ranking.rank(key).cast()) << 8 | W::from(position as u64));
                pairs[position].write((key, value));
            }
            let words = words[..range.len()].assume_init_mut();
            words.sort_unstable();
            for (place, &word) in range.zip(&*words) {
                self.write(0, place, pairs[word.into() as u8 as usize].assume_init());
            }
        }
    }

    /// Moves a range to the other buffer in the order of its top digit, and returns the bounds of the buckets. If its keys are in
    /// order already, it does nothing.
    ///
    /// # Safety
    /// As for [`sort`](Self::sort).
    unsafe fn partition(&self, buffer: usize, range: &Range<usize>) -> Option<Vec<usize>> {
        // SAFETY: the range is written, and only the other buffer is written meanwhile.
        let ((keys, values), ranking) = (unsafe { self.read(buffer, range) }, self.ranking);
        let rank = |&key: &K| ranking.rank(key);
        if keys.is_sorted_by_key(rank) {
            return None;
        }
        let share = keys.len().div_ceil(4 * rayon::current_num_threads()).max(CACHED);
        let widen = |[low, high]: [K; 2], [least, most]: [K; 2]| [low.min(least), high.max(most)];
        let ends = |keys: &[K]| keys.iter().map(|key| [rank(key); 2]).fold([K::HIGHEST, K::ZERO], widen);
        let [low, high] = keys.par_chunks(share).map(ends).reduce_with(widen)?;
        let bits = (keys.len() / 8).ilog2().min(DIGIT_BITS[usize::from(keys.len() > CACHED)]);
        let shift = (K::BITS - (high - low).zeros_above()).saturating_sub(bits);
        let digit = |key: &K| ((rank(key) - low) >> shift).cast::<u32>() as usize;

        let count = |keys: &[K]| {
            let mut counts = vec![0; 1 << bits];
            keys.iter().for_each(|key| counts[digit(key)] += 1);
            counts
        };
        let mut places = Vec::from_par_iter(keys.par_chunks(share).map(count));
        let (mut bounds, mut next) = (vec![range.start], range.start);
        for digit in 0..1 << bits {
            places.iter_mut().for_each(|own| (own[digit], next) = (next, next + own[digit]));
            bounds.push(next);
        }
        let pairs = AssumeSync(self);
        keys.par_chunks(share).zip(values.par_chunks(share)).zip(places).for_each(
            |((keys, values), mut places)| {
                let pairs = **pairs.get();
                for (key, &value) in keys.iter().zip(values) {
                    let place = &mut places[digit(key)];
                    // SAFETY: the counts give each pair a place of its own within the range.
                    unsafe { pairs.write(1 - buffer, *place, (*key, value)) };
                    *place += 1;
                }
            },
        );
        Some(bounds)
    }
}
