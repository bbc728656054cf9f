//! Maps numbers of any type, in either direction, onto radix keys: unsigned integers that sort upwards.
//!
//! This is the bit twiddling of CUB's radix sort. It departs from that in being data and not a type, so that
//! one kernel serves each width, and in putting every NaN last.

use bytemuck::{Pod, Zeroable};
use core::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};
use warpcraft_std::float::Float;
use warpcraft_std::number::{Kind, Number, Primitive};
use warpcraft_std::{byte_of, opaque_zero, optimisation_barrier};

/// An unsigned integer.
pub trait Key:
    Number
    + Ord
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The number of bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// The float of the same width, for keys of 4 or 8 bytes.
    type Float: Float;
    /// The integer of the same width, or of 4 bytes if that is more.
    type Word: Key;

    /// The float with these bits.
    #[inline(always)]
    fn to_float(self) -> Self::Float {
        bytemuck::cast(self.cast::<<Self::Float as Primitive>::__Bits>())
    }

    /// The bits of a float.
    #[inline(always)]
    fn of_float(x: Self::Float) -> Self {
        bytemuck::cast::<_, <Self::Float as Primitive>::__Bits>(x).cast()
    }

    /// The word with these bits at its top.
    #[inline(always)]
    fn to_top(self) -> Self::Word {
        self.cast::<Self::Word>() << (Self::Word::BITS - Self::BITS)
    }

    /// The top bits of a word.
    #[inline(always)]
    fn of_top(word: Self::Word) -> Self {
        (word >> (Self::Word::BITS - Self::BITS)).cast()
    }

    /// The number of leading zeros.
    #[inline(always)]
    fn zeros_above(self) -> u32 {
        self.cast::<u64>().leading_zeros() + Self::BITS - 64
    }

    /// Byte number `pass`, counted from the least significant.
    #[inline(always)]
    fn digit(self, pass: u32) -> u32 {
        if Self::BITS <= 32 { byte_of(self.cast(), pass) } else { (self >> (8 * pass)).cast::<u32>() & 0xff }
    }
}

macro_rules! keys {
    ($($key:ty: $float:ty, $word:ty);*) => {$(
        impl Key for $key {
            type Float = $float;
            type Word = $word;
        }
    )*};
}
keys!(u8: f32, u32; u16: f32, u32; u32: f32, u32; u64: f64, u64);

/// A one-to-one map from a number's bits to its key. It is data, so one kernel serves each width.
///
/// Floats come out as −∞, …, −0, +0, …, +∞, then every NaN. [`Ties`] makes the zeros equal, and the NaNs.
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
        let top = K::ONE << (K::BITS - 1);
        let zero = K::ZERO;
        let (magnitude, sign, negative_nans) = match kind {
            Kind::Unsigned => (zero, zero, zero),
            Kind::Signed => (zero, top, zero),
            Kind::Float { fraction_bits } => (!top, top, (K::ONE << fraction_bits) - K::ONE),
        };
        Self { magnitude, sign, negative_nans, reverse: if descending { !zero } else { zero } }
    }

    /// The order of unsigned integers, upwards.
    pub const IDENTITY: Self =
        Self { magnitude: K::ZERO, sign: K::ZERO, negative_nans: K::ZERO, reverse: K::ZERO };

    /// Whether a number's bits are its key.
    #[inline(always)]
    pub fn is_identity(&self) -> bool {
        self.sign == K::ZERO && self.reverse == K::ZERO
    }

    #[inline(always)]
    fn flip_if_negative(&self, bits: K) -> K {
        bits ^ (K::negation(bits >> (K::BITS - 1)) & self.magnitude)
    }

    /// Of a float's two zeros, the key of the one that goes last.
    #[inline(always)]
    pub fn higher_zero(&self) -> K {
        self.encode(K::ZERO).max(self.encode(self.sign))
    }

    /// The key of a number.
    #[inline(always)]
    pub fn encode(&self, bits: K) -> K {
        K::difference_of(self.flip_if_negative(bits) ^ self.sign, self.negative_nans) ^ self.reverse
    }

    /// [`encode`](Self::encode), from the top of a word and to there. One multiplication does three of its steps, and in a unit that is otherwise idle.
    #[inline(always)]
    pub fn encode_at_top(&self, bits: K::Word) -> K::Word {
        // LLVM would go back to the narrow number, which takes more instructions.
        let bits = if K::BITS < 32 { optimisation_barrier(bits.cast()).cast() } else { bits };
        let flips = KeyOrder { magnitude: self.magnitude.to_top(), ..KeyOrder::IDENTITY };
        let slope = if self.reverse == K::ZERO { K::Word::ONE } else { K::Word::HIGHEST };
        let slope = K::Word::sum_of(slope, opaque_zero(self.sign.cast::<u32>() >> 1).cast());
        K::Word::sum_of(
            K::Word::product_of(flips.flip_if_negative(bits), slope),
            self.encode(K::ZERO).to_top(),
        )
    }

    /// The number of a key.
    #[inline(always)]
    pub fn decode(&self, key: K) -> K {
        self.flip_if_negative(K::sum_of(key ^ self.reverse, self.negative_nans) ^ self.sign)
    }
}

/// Gives equal numbers one key: both zeros of a float, and all its NaNs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ties<K> {
    /// The lower of the two zeros' keys, and the higher. Integers have the same in both.
    zeros: [K; 2],
    /// Keys below the first are tied with the first, and keys above the second with the second. For floats,
    /// one end is the first NaN's key.
    ends: [K; 2],
}

impl<K: Key> Ties<K> {
    /// No two keys are tied.
    pub const NONE: Self = Self { zeros: [K::ZERO; 2], ends: [K::ZERO, K::HIGHEST] };

    /// Also ties all keys up to `low`, and all from `high` on.
    #[inline(always)]
    pub fn within(self, low: K, high: K) -> Self {
        Self { ends: [self.clamp(low), self.clamp(high)], ..self }
    }

    /// The lowest and the highest key that [`join`](Self::join) can return.
    #[inline(always)]
    pub fn ends(&self) -> [K; 2] {
        self.ends
    }

    /// [`join`](Self::join) for keys whose zeros are not tied, which takes fewer instructions.
    #[inline(always)]
    pub fn clamp(&self, key: K) -> K {
        key.max(self.ends[0]).min(self.ends[1])
    }

    /// Whether any zeros are tied, and so any NaNs.
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.zeros[0] != self.zeros[1]
    }

    /// Whether [`join`](Self::join) may have made this key of another.
    #[inline(always)]
    pub fn may_join(&self, key: K) -> bool {
        (key == self.zeros[1]) | (key == self.ends[0]) | (key == self.ends[1])
    }

    /// The highest key that [`join`](Self::join) puts below `rank`, or with `inclusive` not above it, if there is any.
    #[inline(always)]
    pub fn last_before(&self, rank: K, inclusive: bool) -> Option<K> {
        let limit = if inclusive { rank } else { K::difference_of(rank, K::ONE) };
        let exists = (rank > self.ends[0]) | (inclusive & (rank == self.ends[0]));
        exists.then_some(match limit {
            _ if limit >= self.ends[1] => K::HIGHEST,
            _ if self.any() & (limit == self.zeros[0]) => K::difference_of(limit, K::ONE),
            _ => limit,
        })
    }

    /// The key that represents `key` and all keys tied with it.
    #[inline(always)]
    pub fn join(&self, key: K) -> K {
        self.clamp(if key == self.zeros[0] { self.zeros[1] } else { key })
    }
}

/// How the numbers of one type compare, in one direction.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ranking<K> {
    /// From a number to its key.
    pub order: KeyOrder<K>,
    /// Which keys are equal.
    pub ties: Ties<K>,
}

// SAFETY: every field is made of `K`s, for which zero is valid.
unsafe impl<K: Key> Zeroable for Ranking<K> {}
// SAFETY: the struct is `repr(C)` and made only of `K`s, so it has no padding and any bits are valid.
unsafe impl<K: Key> Pod for Ranking<K> {}

impl<K: Key> Ranking<K> {
    /// The ranking of numbers of this kind.
    pub fn new(kind: Kind, descending: bool) -> Self {
        let order = KeyOrder::<K>::new(kind, descending);
        if !kind.is_float() {
            return Self { order, ties: Ties::NONE };
        }
        let first_nan = order.magnitude - order.negative_nans + K::ONE;
        let rising = |a: K, b: K| [a.min(b), a.max(b)];
        let zeros = rising(order.encode(K::ZERO), order.encode(order.sign));
        Self { order, ties: Ties { zeros, ends: rising(order.reverse, order.encode(first_nan)) } }
    }

    /// Whether numbers with different bits can be equal.
    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        self.order.magnitude != K::ZERO
    }

    /// Whether two numbers differ. It is `rank(a) != rank(b)`, in fewer steps.
    #[inline(always)]
    pub fn differ(&self, a: K, b: K) -> bool {
        let KeyOrder { magnitude, negative_nans, .. } = self.order;
        let infinity = magnitude ^ negative_nans;
        let floats = self.has_ties();
        let (a_size, b_size) = (a & magnitude, b & magnitude);
        (a != b) & !(floats & ((a_size.max(b_size) == K::ZERO) | (a_size.min(b_size) > infinity)))
    }

    /// A key that is lower for a number that goes first, and the same for equal numbers.
    #[inline(always)]
    pub fn rank(&self, bits: K) -> K {
        self.ties.join(self.order.encode(bits))
    }
}
