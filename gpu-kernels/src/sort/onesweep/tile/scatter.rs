//! Scatters a ranked tile to the output, and checks on the way that the ranking was stable.
//!
//! Consecutive places with one digit go to consecutive addresses, so the writes coalesce.

use super::Tile;
use crate::collective::warp::{self, FULL_MASK};
use crate::ops::key::Key;
use crate::sort::Payload;
use crate::sort::onesweep::pairs::Pair;
use warpcraft_std::global::Global;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{steps, unroll};

impl<K: Key, V: Payload, const SHAPE: usize> Tile<'_, K, V, SHAPE> {
    /// The ranked keys from `place` on.
    #[inline(always)]
    fn cursor(&self, place: u32) -> Cursor<'_, K, V, SHAPE> {
        let (pass, at) = (self.pass, place as usize);
        let width = if size_of::<V>() == 4 && pass.widens { 8 } else { size_of::<V>() };
        Cursor {
            tile: self,
            first: at,
            keys: shared::tail(self.keys, place),
            origins: shared::tail(self.origins, place),
            keys_to: if !Self::KEYS_ONLY
                && self.is_last
                && pass.results.address() != 0
                && !self.leaves_results()
            {
                pass.sorted
            } else {
                pass.keys[1]
            }
            .at(at)
            .opaque(),
            values_to: pass.values[1].cast().at(at),
            results_to: pass.results.at(at * width),
        }
    }

    /// Scatters a full tile. Returns whether this thread saw a key out of order with the one before it.
    ///
    /// # Safety
    /// The whole warp calls it, after a barrier that follows the ranking of a full tile and the writing of
    /// `offsets`.
    #[inline(always)]
    pub(super) unsafe fn scatter_full(&self, is_last: bool) -> bool {
        let (lane, own, mut disordered) = (self.t % 32, self.cursor(self.first()), false);
        // SAFETY: every place holds a key, each is stored by one thread, and all lanes reach each shuffle.
        unsafe {
            let mut before = self.cursor(self.first().saturating_sub(1)).read(0).witness;
            unroll!(batch in Self::ITEMS / 4 => {
                let mut four = [own.read(128 * batch); 4];
                unroll!(k in 3 => four[k + 1] = own.read(128 * batch + 32 * (k + 1)));
                unroll!(k in 4 => {
                    let witness = four[k].witness;
                    // Each lane gets the witness of the lane below. Lane 0 gets lane 31's, which it keeps for
                    // its next key.
                    let rotated = match Self::KEYS_ONLY {
                        true => (warp::shuffle(FULL_MASK, witness.0, lane + 31), 0),
                        false => (K::ZERO, warp::shuffle(FULL_MASK, witness.1, lane + 31)),
                    };
                    let previous = if lane == 0 { before } else { rotated };
                    disordered |= (previous.0 > witness.0) | (previous.1 > witness.1);
                    before = rotated;
                });
                unroll!(k in 4 => own.store(128 * batch + 32 * k, four[k], is_last));
            });
        }
        disordered
    }

    /// Whether this thread sees a key out of order with the one before it, among the first `present`.
    ///
    /// # Safety
    /// A barrier has followed the ranking of `present` keys and the writing of `offsets`.
    #[inline(always)]
    pub(super) unsafe fn is_disordered(&self, present: u32) -> bool {
        let mut disordered = false;
        for place in steps(self.t as usize..present as usize, Self::THREADS) {
            // SAFETY: both places are below `present`, so they hold keys.
            let witness = |place: usize| unsafe { self.cursor(place as u32).read(0).witness };
            disordered |= witness(place.saturating_sub(1)) > witness(place);
        }
        disordered
    }

    /// Scatters the first `present` keys, in a short loop with no check.
    ///
    /// # Safety
    /// A barrier has followed the ranking of `present` keys and the writing of `offsets`.
    #[inline(always)]
    pub(super) unsafe fn scatter_any(&self, present: u32) {
        for place in steps(self.t as usize..present as usize, Self::THREADS) {
            let cursor = self.cursor(place as u32);
            // SAFETY: the place is below `present`, and belongs to this thread.
            unsafe { cursor.store(0, cursor.read(0), self.is_last) };
        }
    }
}

/// A ranked key, with all that the scatter needs.
#[derive(Clone, Copy)]
struct Ranked<K, V> {
    key: K,
    value: V,
    /// What to add to its place to get its index in the output.
    offset: usize,
    /// This never falls from place to place if the ranking was good. With values it is the digit in the high
    /// bits and the original position in the low ones, which proves stability. For keys only it is the digits sorted so far, whose order
    /// is all that later passes need.
    witness: (K, u32),
}

/// The ranked keys from place `first` on. The pointers are advanced by as much, so that constant offsets cost
/// nothing.
struct Cursor<'a, K, V, const SHAPE: usize> {
    tile: &'a Tile<'a, K, V, SHAPE>,
    first: usize,
    keys: Shared<'a, K>,
    origins: Shared<'a, u16>,
    keys_to: Global<K>,
    values_to: Global<V>,
    results_to: Global<u8>,
}

impl<K: Key, V: Payload, const SHAPE: usize> Cursor<'_, K, V, SHAPE> {
    const KEYS_ONLY: bool = size_of::<V>() == 0;

    /// The key `place` places after the cursor.
    ///
    /// # Safety
    /// That place holds a key, and a barrier has followed the ranking and the writing of `offsets`.
    #[inline(always)]
    unsafe fn read(&self, place: usize) -> Ranked<K, V> {
        let tile = self.tile;
        // SAFETY: the place holds a key and its origin, which is a position that `load` wrote.
        unsafe {
            let (key, origin) =
                (self.keys.read(place), if Self::KEYS_ONLY { 0 } else { self.origins.read(place) });
            let (digits, digit) = (tile.digits(key), tile.digits(key).digit(tile.byte));
            Ranked {
                key,
                value: if Self::KEYS_ONLY { V::zeroed() } else { tile.values.read(origin.into()) },
                offset: tile.offsets.read(digit as usize),
                witness: if Self::KEYS_ONLY {
                    (digits & tile.sorted_bits, 0)
                } else {
                    (K::ZERO, digit << 16 | u32::from(origin))
                },
            }
        }
    }

    /// Writes a key and its value to the output, in the form that the next pass or the caller needs.
    ///
    /// # Safety
    /// `read` gave the key for this `place`, and no other thread stores that place.
    #[inline(always)]
    unsafe fn store(&self, place: usize, Ranked { key, value, offset, .. }: Ranked<K, V>, is_last: bool) {
        let pass = self.tile.pass;
        // SAFETY: the look-back gave this tile its own range of the output for each digit, and `offset` maps
        // the place into that range. `V` is copied as a `u32` only where it has 4 bytes.
        unsafe {
            if Tile::<K, V, SHAPE>::PAIRED && !is_last {
                let pair = Pair([key.cast(), core::mem::transmute_copy(&value)]);
                return pass.pairs[1].at(offset.wrapping_add(self.first + place)).write(pair);
            }
            let gives_results =
                !Self::KEYS_ONLY && is_last && pass.results.address() != 0 && !self.tile.leaves_results();
            if !gives_results || pass.sorted.address() != 0 {
                self.keys_to.at(offset).opaque().at(place).write(if is_last {
                    pass.ranking.order.decode(key)
                } else {
                    key
                });
            }
            if !gives_results {
                if !Self::KEYS_ONLY {
                    self.values_to.at(offset).opaque().at(place).write(value);
                }
            } else if size_of::<V>() == 4 && pass.widens {
                self.results_to
                    .cast()
                    .at(offset)
                    .opaque()
                    .at(place)
                    .write(u64::from(core::mem::transmute_copy::<V, u32>(&value)));
            } else {
                self.results_to.cast().at(offset).opaque().at(place).write(value);
            }
        }
    }
}
