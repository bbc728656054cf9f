//! Loads a tile, and counts each warp's digits.

use super::Tile;
use crate::ops::inlined;
use crate::ops::key::Key;
use crate::sort::Payload;
use crate::sort::onesweep::pairs::Pair;
use warpcraft_std::global::Global;
use warpcraft_std::number::Number;
use warpcraft_std::{optimisation_barrier, optimisation_barrier_wide, shared, unroll};

impl<K: Key, V: Payload, const SHAPE: usize> Tile<'_, K, V, SHAPE> {
    /// Asks the L2 cache for the tile from `start`.
    ///
    /// # Safety
    /// The input has a full tile there.
    #[inline(always)]
    pub(super) unsafe fn prefetch(&self, start: usize) {
        let pass = self.pass;
        // SAFETY: each column that the pass reads has the tile.
        unsafe {
            if Self::PAIRED && pass.number > 0 {
                return self.prefetch_lines(start, 8, inlined!(|index| pass.pairs[0].at(index).cast()));
            }
            self.prefetch_lines(start, size_of::<K>(), inlined!(|index| pass.keys[0].at(index).cast()));
            if pass.values[0].address() != 0 {
                self.prefetch_lines(
                    start,
                    size_of::<V>(),
                    inlined!(|index| pass.values[0].at(index * size_of::<V>())),
                );
            }
        }
    }

    /// [`prefetch`](Self::prefetch) of one column, whose elements have `size` bytes and lie where `at` says.
    ///
    /// # Safety
    /// The column has a full tile from `start`.
    #[inline(always)]
    unsafe fn prefetch_lines(&self, start: usize, size: usize, at: impl Fn(usize) -> Global<u8>) {
        unroll!(i in 2 => {
            let index = (self.t as usize + i * Self::THREADS) * (128 / size.max(1));
            if 128 * i < size * Self::ITEMS && index < Self::LEN {
                // SAFETY: the element is within the tile.
                unsafe { at(start + index).prefetch() }
            }
        });
    }

    /// Loads this thread's keys, and counts their digits in the warp's counters. Any values go to shared
    /// memory. Returns the keys, and their digits packed four to a word.
    ///
    /// The tile starts at `start` in the input, which is `index` in its row. `left` is what [`Tile::left`]
    /// gives, or more for a full tile.
    ///
    /// # Safety
    /// The input holds `left` keys from this thread's first position on, or a full tile. A barrier has
    /// followed the clearing of the counters.
    #[inline(always)]
    pub(super) unsafe fn load(&self, start: usize, index: usize, left: i32) -> ([K; 32], [u32; 8]) {
        let (pass, first, counters) = (self.pass, self.first() as usize, self.counters());
        let (from, values_from) =
            (pass.keys[0].at(start + first).opaque(), pass.values[0].cast::<V>().at(start + first));
        let (mut keys, mut values, mut digits) = ([K::ZERO; 32], [V::zeroed(); 32], [0; 8]);
        // SAFETY: only positions within `left` are read. Each position of `values` has one writer, and only
        // atomics touch the counters. `V` has at most the 8 bytes that it is copied from.
        unsafe {
            if Self::PAIRED && pass.number > 0 {
                unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                    let Pair([key, value]) = pass.pairs[0].at(optimisation_barrier_wide(start + first + 32 * i)).read();
                    (keys[i], values[i]) = (key.cast(), core::mem::transmute_copy(&u64::from(value)));
                });
            } else {
                unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                    keys[i] = from.at(32 * i).read();
                });
                if pass.values[0].address() == 0 {
                    unroll!(i in Self::ITEMS => values[i] = core::mem::transmute_copy(&(index + first + 32 * i)));
                } else if !Self::KEYS_ONLY {
                    unroll!(i in Self::ITEMS => if 32 * (i as i32) < left {
                        values[i] = values_from.at(32 * i).read();
                    });
                }
            }
            if !Self::KEYS_ONLY {
                let own = shared::tail(self.values, first as u32);
                unroll!(i in Self::ITEMS => own.write(32 * i, values[i]));
            }
            if pass.number == 0 && !pass.ranking.order.is_identity() {
                unroll!(i in Self::ITEMS => keys[i] = pass.ranking.order.encode(keys[i]));
            }
            unroll!(i in Self::ITEMS => {
                let digit = self.digits(keys[i]).digit(self.byte);
                digits[i / 4] += digit << (8 * (i % 4));
                if 32 * (i as i32) < left {
                    counters.atomic(digit as usize).fetch_add(1);
                }
            });
        }
        // Without this the optimiser undoes the packing, and keeps each digit in a register.
        unroll!(word in Self::ITEMS / 4 => digits[word] = optimisation_barrier(digits[word]));
        (keys, digits)
    }
}
