//! Ranks a tile's keys by digit: gives each a place, and writes it there in shared memory.
//!
//! Each warp has a counter for each digit, which holds its next free place. The fastest ranking takes places
//! by atomic adds. That is stable only if the hardware serves a warp's lanes in order, which PTX does not
//! promise. So the scatter checks the result, and [`Tile::rank_by_votes`] is the fallback.

use super::{COMMONEST, Tile};
use crate::collective::warp::{self, FULL_MASK};
use crate::ops::key::Key;
use crate::sort::onesweep::status::Status;
use crate::sort::{BINS, Payload};
use warpcraft_std::number::Number;
use warpcraft_std::{always_inline, byte_of, shared, steps, thread, unroll};

impl<K: Key, V: Payload, const SHAPE: usize> Tile<'_, K, V, SHAPE> {
    /// Publishes the tile's count of each digit, and turns the warps' counts into first places: in order of
    /// digit, and within a digit in order of warp. Thread `t` handles digit `t`, and gets that digit's first
    /// place and count.
    ///
    /// # Safety
    /// The whole block calls it, after `load`. For `t < BINS`, `status` is the tile's word for digit `t`.
    #[inline(always)]
    pub(super) unsafe fn scan_counts(&self, status: &Status) -> (u32, u32) {
        let (t, mut count, mut start) = (self.t as usize, 0, 0);
        let column = shared::tail(self.counts, self.t);
        // SAFETY: barriers end the counting, the writes of the warps' totals, and the writes of the places.
        unsafe {
            thread::sync_threads();
            if t < BINS {
                unroll!(w in Self::WARPS => count += column.read(w * BINS));
                status.publish(count, false);
                let inclusive = warp::inclusive_scan(count, |a, b| a + b);
                if t % 32 == 31 {
                    self.control.write(t / 32, inclusive);
                }
                start = inclusive - count;
            }
            thread::sync_threads();
            if t < BINS {
                unroll!(w in BINS / 32 - 1 => start += self.control.read(w) * u32::from(w < t / 32));
                let mut next = start;
                unroll!(w in Self::WARPS => {
                    let keys = column.read(w * BINS);
                    column.write(w * BINS, next);
                    next += keys;
                    // Atomics on one counter are serialised. Once a digit has more than 6 in 32 of a warp's
                    // keys, a ballot ranks it faster.
                    if keys > 6 * Self::ITEMS as u32 {
                        self.control.atomic(COMMONEST + w).fetch_max(keys << 8 | t as u32);
                    }
                });
            }
            thread::sync_threads();
        }
        (start, count)
    }

    /// Writes a key, and the position that it came from, to its place.
    ///
    /// # Safety
    /// `place` is within the tile, and no other key gets it.
    #[inline(always)]
    unsafe fn stage(&self, place: u32, key: K, origin: u32) {
        // SAFETY: the place is in bounds, and has one writer.
        unsafe {
            self.keys.write(place as usize, key);
            if !Self::KEYS_ONLY {
                self.origins.write(place as usize, origin as u16);
            }
        }
    }

    /// Ranks this thread's keys, in whatever order the hardware serves the atomics. Batches of four hide
    /// their latency. If the warp has a common digit, ballots rank the keys with that one.
    ///
    /// # Safety
    /// The whole warp calls it, after `scan_counts`, with what `load` returned.
    #[inline(always)]
    pub(super) unsafe fn rank_by_atomics(&self, keys: &[K; 32], digits: &[u32; 8], present: u32) {
        let (counters, first) = (self.counters(), self.first());
        let take = always_inline(
            #[inline(always)]
            |digit: u32| {
                // SAFETY: a digit is below `BINS`, and only atomics touch the counters until the next
                // barrier.
                unsafe { counters.atomic(digit as usize) }
            },
        );
        // SAFETY: each counter has as many places as `load` counted keys for it, so no place is given twice.
        // A warp's lanes see the same commonest digit, so all reach each ballot.
        unsafe {
            let commonest = self.control.read(COMMONEST + self.t as usize / 32);
            if commonest == 0 && present == Self::LEN as u32 {
                return unroll!(batch in Self::ITEMS / 4 => {
                    let (mut places, four) = ([0; 4], digits[batch]);
                    unroll!(k in 4 => places[k] = take(byte_of(four, k as u32)).fetch_add(1));
                    unroll!(k in 4 => self.stage(places[k], keys[4 * batch + k], first + 32 * (4 * batch + k) as u32));
                });
            }
            let (common, left) = (commonest & 0xff, self.left(present));
            let mut next = take(common).load();
            unroll!(batch in Self::ITEMS / 4 => {
                let (mut places, four) = ([0; 4], digits[batch]);
                unroll!(k in 4 => {
                    let (digit, is_present) = (byte_of(four, k as u32), 32 * ((4 * batch + k) as i32) < left);
                    let votes = warp::ballot(FULL_MASK, is_present & (digit == common));
                    places[k] = next + (votes & ((1 << warp::lane_id()) - 1)).count_ones();
                    next += votes.count_ones();
                    if is_present & (digit != common) {
                        places[k] = take(digit).fetch_add(1);
                    }
                });
                unroll!(k in 4 => if 32 * ((4 * batch + k) as i32) < left {
                    self.stage(places[k], keys[4 * batch + k], first + 32 * (4 * batch + k) as u32);
                });
            });
            // The fallback needs every counter at its end. A ballot orders no memory, so the warp sync keeps
            // this store after every lane's load of the counter.
            warp::sync_warp(FULL_MASK);
            take(common).store(next);
        }
    }

    /// Ranks the tile again, stably, by a warp-level multi-split. It reads the keys again from `start` in the input.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows `rank_by_atomics` and every read of the ranked
    /// keys. `first_place` is what `scan_counts` returned.
    #[inline(always)]
    pub(super) unsafe fn rank_by_votes(&self, start: usize, present: u32, first_place: u32) {
        let (pass, t) = (self.pass, self.t as usize);
        // SAFETY: barriers end the writes of the places and of the keys, and a warp's lanes go round
        // together.
        unsafe {
            if t == 0 {
                pass.fallbacks.atomic().fetch_add(1);
            }
            // Rewind the counters. Each warp's has reached the place at which the next warp's began.
            if t < BINS {
                steps(0..Self::WARPS, 1).fold(first_place, |begin, w| {
                    let end = self.counts.read(w * BINS + t);
                    self.counts.write(w * BINS + t, begin);
                    end
                });
            }
            thread::sync_threads();
            for i in steps(0..Self::ITEMS, 1) {
                let origin = self.first() + 32 * i as u32;
                let is_present = origin < present;
                let at = start + if is_present { origin as usize } else { 0 };
                let bits = if Self::PAIRED && pass.number > 0 {
                    pass.pairs[0].at(at).read().0[0].cast()
                } else {
                    pass.keys[0].at(at).read()
                };
                let key = if pass.number == 0 { pass.ranking.order.encode(bits) } else { bits };
                let digit = self.digits(key).digit(self.byte);
                let place = warp::multi_split::<9>(
                    self.counters(),
                    if is_present { digit } else { BINS as u32 },
                    is_present,
                );
                if is_present {
                    self.stage(place, key, origin);
                }
                warp::sync_warp(FULL_MASK);
            }
            thread::sync_threads();
        }
    }
}
