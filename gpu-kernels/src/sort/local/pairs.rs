//! Sorts a chunk of keys with their values, stably.
//!
//! A chunk's keys lie close together, so one word can hold `key - low` in its high bits and the key's
//! position in its low bits. Those words are distinct, and are sorted as keys only. The positions then gather
//! the keys and values. If `key - low` needs too many bits, there are two rounds as in an LSD radix sort: by
//! its low bits, and then by the rest.

use super::LocalSort;
use super::buckets::buffer;
use super::chunk::{ChunkSorter, STATE};
use crate::collective::merge::MOST_ITEMS;
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::Key;
use crate::sort::Buffers;
use warpcraft_std::number::Number;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, optimisation_barrier, steps, thread, unroll};

/// The bits of a position in a chunk: at most 16.
#[inline(always)]
fn position_bits<K: Key>() -> u32 {
    thread::block_dim_x().trailing_zeros() + ChunkSorter::<K>::ITEMS.ilog2() + 1
}

/// The state of one round, which is kept in shared memory while the words fill the registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Round<K> {
    /// The index of the chunk's first pair.
    start: usize,
    /// The lowest key that the chunk may have.
    low: K,
    /// The distance from `low` to the highest key that it may have.
    span: K,
    /// The low bits of `key - low` that an earlier round has sorted by.
    done: u32,
    /// Which buffer holds the pairs.
    parity: u32,
}

impl<K: Key> Round<K> {
    #[inline(always)]
    fn slot<'a>() -> Shared<'a, Self> {
        shared::dynamic(STATE, 1)
    }

    /// Whether the bits that remain fit a word beside a position.
    #[inline(always)]
    fn is_last(&self) -> bool {
        self.span >> self.done <= K::HIGHEST >> position_bits::<K>()
    }
}

impl<K: Key, const PAIRED: bool> LocalSort<K, PAIRED> {
    /// The loads that a thread has in flight while it also holds its positions. They divide its items.
    const BATCH: usize = if size_of::<K>() == 4 { 11 } else { 17 };

    /// Of the `present` pairs from `start` in the buffer of this `parity`, sorts those with keys in
    /// `low..=high` into the output. Returns where they end.
    ///
    /// # Safety
    /// The whole block calls it, and owns those pairs in both buffers. The pairs with such keys come first.
    #[inline(always)]
    pub(super) unsafe fn sort_pairs(
        &self,
        start: usize,
        mut present: u32,
        [low, high]: [K; 2],
        parity: u32,
    ) -> usize {
        let mut round = Round { start, low, span: high - low, done: 0, parity };
        // SAFETY: the chunk is this block's. A thread reads in the second round only what it wrote in the
        // first. Barriers in `stage` and `gather` stand between the writes of the round and its reads.
        unsafe {
            loop {
                no_unroll();
                present = self.stage_words(round, present);
                ChunkSorter::<K>::new(present).sort(present);
                round = Round::slot().read(0);
                self.gather(&round, present);
                if round.is_last() {
                    return round.start + present as usize;
                }
                (round.done, round.parity) = (K::BITS - position_bits::<K>(), 0);
            }
        }
    }

    /// Packs a word for each pair that belongs to the chunk, and stages the words in their bins. Returns
    /// their number.
    ///
    /// # Safety
    /// The whole block calls it, and owns the `present` pairs from `round.start` on.
    #[inline(always)]
    unsafe fn stage_words(&self, round: Round<K>, present: u32) -> u32 {
        let (ranking, sorter, bits) =
            (&self.buckets.ranking, ChunkSorter::<K>::new(present), position_bits::<K>());
        let Round { start, low, span, done, parity } = round;
        // No position has all its bits set, so no word is `K::HIGHEST`, which marks padding.
        let top = K::HIGHEST - K::ONE;
        let highest =
            if round.is_last() { (span >> done << bits) + ((1u32 << bits) - 2).cast() } else { top };
        // SAFETY: one thread writes the round, which is read only after the barriers of `stage`. Only
        // `present` keys are loaded, and every thread reaches `stage`.
        unsafe {
            if sorter.t == 0 {
                Round::slot().write(0, round);
            }
            sorter.describe(start, [K::ZERO, highest, top], present, true);
            let mut words = sorter.load(buffer(self.buckets.keys, parity).at(start), present);
            if !ranking.order.is_identity() {
                unroll!(i in Self::ITEMS => words[i] = ranking.rank(words[i]));
            }
            let (first, left) = (sorter.first(), present as i32 - sorter.first() as i32);
            unroll!(i in Self::ITEMS => {
                let distance = K::difference_of(words[i], low);
                let word = (distance >> done << bits) + (first + 32 * i as u32).cast();
                words[i] = if (32 * (i as i32) < left) & (distance <= span) { word } else { K::HIGHEST };
            });
            sorter.stage(&words, present).1
        }
    }

    /// Moves `count` pairs to the output, or before another round to the even buffer, in the order of the sorted words. Each column passes
    /// through `tile`, so that global reads and writes both coalesce.
    ///
    /// # Safety
    /// The whole block calls it, after the sort of this round's `count` words.
    #[inline(always)]
    unsafe fn gather(&self, round: &Round<K>, count: u32) {
        let (ranking, sorter, bits) =
            (&self.buckets.ranking, ChunkSorter::<K>::new(count + 1), position_bits::<K>());
        let wants_keys = size_of::<K>() == 4 || self.target(round.is_last()).keys.address() != 0;
        // If the word holds all of the key, and the key all of the number, only the values need gathering.
        let holds_key = round.is_last() && round.done == 0 && !ranking.has_ties();
        let (first, left) = (sorter.first(), count as i32 - sorter.first() as i32);
        let (own, place) = (shared::tail(sorter.tile, first), round.start + first as usize);
        let mut positions = [0u32; MOST_ITEMS.div_ceil(2)];
        // SAFETY: a thread writes only its own places of the tile, and barriers stand on both sides of the
        // reads of the others. A column is written only once all of it has been read.
        unsafe {
            let to = self.target(true).keys.at(place).opaque();
            unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                let word = own.read(32 * i);
                positions[i / 2] += (word.cast::<u32>() & ((1 << bits) - 1)) << (16 * (i % 2));
                if holds_key & wants_keys {
                    to.at(32 * i).write(ranking.order.decode(round.low + (word >> bits)));
                }
            });
            for column in steps(usize::from(holds_key | !wants_keys)..2, 1) {
                let pick = inlined!(|Buffers { keys, values }: Buffers<K>| {
                    let first = buffer([keys.cast(), values.first], column as u32);
                    Indices { first, wide: size_of::<K>() == 8 && (column == 0 || values.wide) }
                });
                pick(self.arrays(round.parity)).specialise(inlined!(|from: Indices| {
                    let from = from.from(place);
                    for batch in steps(0..Self::ITEMS * 32, Self::BATCH * 32) {
                        let (mut loaded, left) = ([K::ZERO; MOST_ITEMS], left - batch as i32);
                        unroll!(k in Self::BATCH => if 32 * (k as i32) < left {
                            loaded[k] = from.read(batch + 32 * k).cast();
                        });
                        unroll!(k in Self::BATCH => own.write(batch + 32 * k, loaded[k]));
                    }
                }));
                thread::sync_threads();
                pick(self.target(round.is_last())).specialise(inlined!(|to: Indices| {
                    let to = to.from(place);
                    unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                        let position = optimisation_barrier(positions[i / 2]) >> (16 * (i % 2)) & 0xffff;
                        to.write(32 * i, sorter.tile.read(position as usize).cast());
                    })
                }));
                if column == 0 {
                    thread::sync_threads();
                }
            }
        }
    }
}
