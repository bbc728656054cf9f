//! What a block merges: a key, or a key with the position that it came from. No two of the latter are equal, so a sorting
//! network leaves them in their stable order.

use crate::ops::key::Key;
use crate::tuning::short_sort_items;
use bytemuck::{Pod, Zeroable};
use warpcraft_std::number::Number;

/// A key in shared memory, with or without its position.
pub trait Element: Pod {
    /// Whether it has the position.
    const INDEXED: bool;
    /// The elements that a thread takes.
    const ITEMS: usize = short_sort_items(size_of::<Self>());
    /// None goes after this one.
    const LAST: Self;

    /// The element for a key that fits it, and a position below 2¹⁶.
    fn new(key: u64, position: u32) -> Self;
    /// Its key.
    fn key(self) -> u64;
    /// Its position, or zero if it has none.
    fn position(self) -> u32;
    /// Whether it goes before another, by key and then by position.
    fn precedes(self, other: Self) -> bool;
}

impl<W: Key> Element for W {
    const INDEXED: bool = false;
    const LAST: Self = W::HIGHEST;

    #[inline(always)]
    fn new(key: u64, _: u32) -> Self {
        key.cast()
    }

    #[inline(always)]
    fn key(self) -> u64 {
        self.cast()
    }

    #[inline(always)]
    fn position(self) -> u32 {
        0
    }

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        self < other
    }
}

/// A key in the high half of a word, and its position in the low half.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Packed<W>(W);

// SAFETY: it is a transparent integer.
unsafe impl<W: Key> Zeroable for Packed<W> {}
// SAFETY: it is a transparent integer.
unsafe impl<W: Key> Pod for Packed<W> {}

impl<W: Key> Element for Packed<W> {
    const INDEXED: bool = true;
    const LAST: Self = Self(W::HIGHEST);

    #[inline(always)]
    fn new(key: u64, position: u32) -> Self {
        Self((key << (W::BITS / 2) | u64::from(position)).cast())
    }

    #[inline(always)]
    fn key(self) -> u64 {
        (self.0 >> (W::BITS / 2)).cast()
    }

    #[inline(always)]
    fn position(self) -> u32 {
        self.0.cast::<u32>() & 0xffff
    }

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        self.0 < other.0
    }
}

/// The low and the high half of an 8-byte key, and its position.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Triple(u32, u32, u32);

// SAFETY: it is three integers.
unsafe impl Zeroable for Triple {}
// SAFETY: it is three integers of one size, so it has no padding.
unsafe impl Pod for Triple {}

impl Triple {
    /// All but the high half of the key.
    #[inline(always)]
    fn low(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.2)
    }
}

impl Element for Triple {
    const INDEXED: bool = true;
    const LAST: Self = Self(u32::MAX, u32::MAX, u32::MAX);

    #[inline(always)]
    fn new(key: u64, position: u32) -> Self {
        Self(key as u32, (key >> 32) as u32, position)
    }

    #[inline(always)]
    fn key(self) -> u64 {
        u64::from(self.1) << 32 | u64::from(self.0)
    }

    #[inline(always)]
    fn position(self) -> u32 {
        self.2
    }

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        if self.1 == other.1 { Self::low(self) < Self::low(other) } else { self.1 < other.1 }
    }
}
