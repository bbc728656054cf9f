//! What the device decides about a sort, so that the host never waits to choose a path.

use crate::key::{Key, Ties};
use warpcraft_std::fast;

/// The range of keys that the digits tell apart, stretched over all the bits of a key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Window<K> {
    /// Keys outside the range count as its ends.
    pub ties: Ties<K>,
    /// Its start.
    pub low: K,
    /// How far a key's distance from that is shifted up.
    pub up: u32,
}

impl<K: Key> Window<K> {
    /// Every key, with these ties.
    #[inline(always)]
    pub fn whole(ties: Ties<K>) -> Self {
        Self { ties, low: K::ZERO, up: 0 }
    }

    /// The narrowest window, of a power of two of keys, that holds `low..=high` with what room there is on both sides.
    #[inline(always)]
    pub(super) fn around(low: K, high: K) -> Self {
        let up = (high - low).zeros_above().min(K::BITS - 1);
        let span = K::HIGHEST >> up;
        let start = match low & !span == high & !span {
            true => low & !span,
            false => (low - low.min((span - (high - low)) >> 1)).min(!span),
        };
        Self { ties: Ties::beyond(start, start + span), low: start, up }
    }

    /// The digits of a key whose ties are joined.
    #[inline(always)]
    pub(super) fn stretch(&self, joined: K) -> K {
        (joined - self.low) << self.up
    }
}

/// What a sample says about the keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sample<K> {
    /// Where they lie.
    pub(super) window: Window<K>,
    /// For each byte, the size of a typical key's bucket once the keys are sorted by the bytes from that one up.
    /// It is infinite if some bucket is far larger than that.
    pub(super) buckets: [f32; 8],
    /// Whether any of those could fit shared memory. If not, the window is whole.
    pub(super) promising: bool,
}

/// The passes of one sort.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Schedule<K> {
    /// How keys become digits.
    pub(super) window: Window<K>,
    /// A bit for each byte that takes a pass.
    pub(super) bytes: u32,
    /// The bytes below this one are left to the finishing kernel.
    pub(super) lowest: u32,
    /// Whether that kernel runs.
    pub(super) finishes: bool,
}

impl<K: Key> Schedule<K> {
    /// Plans for `len` keys. `share` gives the part of them that has a byte's commonest digit, and `varying` has
    /// a bit for each byte in which that is not all. A bucket fits if it has at most `capacity` keys.
    #[inline(always)]
    pub(super) fn new(
        sample: &Sample<K>,
        len: f32,
        capacity: f32,
        varying: u32,
        share: impl Fn(usize) -> f32,
    ) -> Self {
        let (mut largest, mut lowest) = (len, 0);
        warpcraft_std::unroll!(above in size_of::<K>() - 1 => if sample.promising && lowest == 0 {
            // The shares give the largest bucket if the bytes are independent, and the sample shows if they are not.
            let byte = size_of::<K>() - 1 - above;
            largest *= share(byte);
            let fits = largest + 4.0 * largest * fast::rsqrt(largest) <= capacity;
            if fits && sample.buckets[byte] <= (1.4 * largest).max(0.25 * capacity) {
                lowest = byte as u32;
            }
        });
        Self { window: sample.window, bytes: varying >> lowest << lowest, lowest, finishes: sample.promising }
    }

    /// Adds a pass by a byte that does not vary, where one is needed to bring the keys to their place.
    #[inline(always)]
    pub(super) fn landing(mut self, in_place: bool) -> Self {
        let misses =
            if in_place && !self.finishes { self.bytes.count_ones() % 2 == 1 } else { self.bytes == 0 };
        if misses {
            self.bytes |= self.bytes + (1 << self.lowest);
        }
        self
    }

    /// The number of passes.
    #[inline(always)]
    pub(super) fn passes(&self) -> u32 {
        self.bytes.count_ones()
    }

    /// The byte that pass `number` sorts by.
    #[inline(always)]
    pub(super) fn byte(&self, number: u32) -> u32 {
        let mut byte = 0;
        warpcraft_std::unroll!(above in size_of::<K>() - 1 => byte += u32::from((self.bytes & ((2 << above) - 1)).count_ones() <= number));
        byte
    }

    /// A key's bucket.
    #[inline(always)]
    pub(super) fn bucket(&self, key: K) -> K {
        self.window.stretch(self.window.ties.clamp(key)) >> (8 * self.lowest)
    }

    /// The lowest and the highest key within the window that share a bucket with `key`.
    #[inline(always)]
    pub(super) fn bucket_ends(&self, key: K) -> [K; 2] {
        let inside = !(K::HIGHEST << (8 * self.lowest).saturating_sub(self.window.up));
        let first = self.window.low + ((self.window.ties.clamp(key) - self.window.low) & !inside);
        [first, first + inside]
    }
}
