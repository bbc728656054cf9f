//! Maps numbers of any type, in either direction, onto unsigned keys that sort upwards.

use core::ops::{BitAnd, BitXor, Not, Shl, Shr};
use warpcraft_std::byte_of;
use warpcraft_std::number::{Kind, Number};

/// An unsigned integer.
pub trait Key:
    Number
    + Ord
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The number of bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// The byte that pass `pass` sorts by.
    #[inline(always)]
    fn digit(self, pass: u32) -> u32 {
        if Self::BITS <= 32 { byte_of(self.cast(), pass) } else { (self >> (8 * pass)).cast::<u32>() & 0xff }
    }
}

impl Key for u8 {}
impl Key for u16 {}
impl Key for u32 {}
impl Key for u64 {}

/// A one-to-one map from a number's bits to its key. It is data, so one kernel serves each width.
///
/// Floats come out as −∞, …, −0, +0, …, +∞, then every NaN.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyOrder<K> {
    /// The bits to flip in a negative number: a float's magnitude.
    magnitude: K,
    /// The sign bit, if there is one.
    sign: K,
    /// The number of NaNs with the sign bit set. Subtracting it wraps them from the bottom to the top.
    negative_nans: K,
    /// All ones for a descending sort.
    reverse: K,
}

impl<K: Key> KeyOrder<K> {
    /// The order of numbers of this kind.
    pub fn new(kind: Kind, descending: bool) -> Self {
        let (top, zero) = (K::ONE << (K::BITS - 1), K::ZERO);
        let (magnitude, sign, negative_nans) = match kind {
            Kind::Unsigned => (zero, zero, zero),
            Kind::Signed => (zero, top, zero),
            Kind::Float { fraction_bits } => (!top, top, (K::ONE << fraction_bits) - K::ONE),
        };
        Self { magnitude, sign, negative_nans, reverse: if descending { !zero } else { zero } }
    }

    /// Whether a number's bits are its key.
    #[inline(always)]
    pub fn is_identity(&self) -> bool {
        self.sign == K::ZERO && self.reverse == K::ZERO
    }

    #[inline(always)]
    fn flip_if_negative(&self, bits: K) -> K {
        bits ^ (K::negation(bits >> (K::BITS - 1)) & self.magnitude)
    }

    /// The key of a number.
    #[inline(always)]
    pub fn encode(&self, bits: K) -> K {
        K::difference_of(self.flip_if_negative(bits) ^ self.sign, self.negative_nans) ^ self.reverse
    }

    /// The number of a key.
    #[inline(always)]
    pub fn decode(&self, key: K) -> K {
        self.flip_if_negative(K::sum_of(key ^ self.reverse, self.negative_nans) ^ self.sign)
    }
}
