//! What a selection can keep: by a predicate, by a mask, or where a key changes.

use super::Rule;
use crate::io::columns::{Columns, MAX_COLUMNS, Pointers, advanced, at, prefetch_tile};
use crate::io::indices::Indices;
use crate::io::port::words_of;
use crate::io::quad::Quad;
use crate::ops::key::{Key, KeyOrder, Ranking, Ties};
use crate::ops::traits::Predicate;
use core::marker::PhantomData;
use warpcraft_std::args::Value;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{layout_of, mix};

/// Keeps the elements that pass a predicate.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Passing<P, I> {
    /// The predicate.
    pub op: P,
    /// The inputs.
    pub input: Pointers,
    /// The outputs of each side.
    pub output: [Pointers; 2],
    /// The columns' types.
    pub types: PhantomData<I>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<P: Predicate<I::Item>, I: Columns> Rule for Passing<P, I> {
    const NAME: &'static str = "select";
    const ELEMENTS: u64 = mix(I::LAYOUT, <P as Value>::ELEMENTS);
    const PARTITIONS: bool = true;
    const WORDS: usize = words_of(I::SIZES);
    type Item = I::Item;
    type Staged = I::Item;

    #[inline(always)]
    fn from(&self, first: usize) -> Self {
        Self { input: advanced::<I>(&self.input, first), ..*self }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, count: usize, len: usize) {
        // SAFETY: the inputs are contiguous, with `len` elements.
        unsafe { prefetch_tile::<I>(&self.input, count, len) }
    }

    #[inline(always)]
    unsafe fn read(&self, index: usize) -> I::Item {
        // SAFETY: `index` is below the inputs' length.
        unsafe { I::read(&self.input, at(index)) }
    }

    #[inline(always)]
    fn keeps(&self, _: I::Item, x: I::Item) -> bool {
        self.op.test(x)
    }

    #[inline(always)]
    fn stage(x: I::Item, _: u16) -> I::Item {
        x
    }

    #[inline(always)]
    unsafe fn write(&self, side: usize, place: usize, _: usize, x: I::Item) {
        // SAFETY: `place` is within this side's output, and has one writer.
        unsafe { I::write(&self.output[side], at(place), x) }
    }
}

/// Emits the entry point of a [`Predicate`] of the columns `$input`.
#[macro_export]
macro_rules! predicate_entries {
    ($emit:path, $instance:expr, $op:ty, $input:ty) => {
        $emit!(concat!("select__", $instance), $crate::select::Select<$crate::select::Passing<$op, $input>>);
    };
}

/// Keeps each number that differs from the one before.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NewKeys<K> {
    /// The numbers.
    pub input: Global<K>,
    /// Where they go.
    pub output: Global<K>,
    /// Which are equal.
    pub ranking: Ranking<K>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Rule for NewKeys<K> {
    const NAME: &'static str = "select_new_keys";
    const ELEMENTS: u64 = layout_of::<K>();
    const READS_PREVIOUS: bool = true;
    type Item = K;
    type Staged = K;

    #[inline(always)]
    fn from(&self, first: usize) -> Self {
        Self { input: self.input.at(first).opaque(), ..*self }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, count: usize, len: usize) {
        // SAFETY: the input is contiguous, with `len` elements.
        unsafe { prefetch_tile::<(K,)>(&[self.input.cast(); MAX_COLUMNS], count, len) }
    }

    #[inline(always)]
    fn simplified(&self) -> Option<Self> {
        (!self.ranking.has_ties())
            .then_some(Self { ranking: Ranking { order: KeyOrder::IDENTITY, ties: Ties::NONE }, ..*self })
    }

    #[inline(always)]
    unsafe fn read(&self, index: usize) -> K {
        // SAFETY: `index` is below the input's length.
        unsafe { self.input.at(index).read() }
    }

    #[inline(always)]
    fn keeps(&self, before: K, x: K) -> bool {
        self.ranking.differ(before, x)
    }

    #[inline(always)]
    fn stage(x: K, _: u16) -> K {
        x
    }

    #[inline(always)]
    unsafe fn write(&self, _: usize, place: usize, _: usize, x: K) {
        // SAFETY: `place` is within the output, and has one writer.
        unsafe { self.output.at(place).write(x) }
    }
}

/// Keeps the elements of one column at which a mask is not zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Masked<K> {
    /// The elements.
    pub input: Global<K>,
    /// The mask.
    pub mask: Global<u8>,
    /// Where they go.
    pub output: Global<K>,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Rule for Masked<K> {
    const NAME: &'static str = "select_masked";
    const ELEMENTS: u64 = layout_of::<K>();
    const WORDS: usize = words_of(&[size_of::<K>(), 1]);
    type Item = (K, u8);
    type Staged = K;

    #[inline(always)]
    fn from(&self, first: usize) -> Self {
        Self { input: self.input.at(first).opaque(), mask: self.mask.at(first).opaque(), ..*self }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, count: usize, len: usize) {
        // SAFETY: both are contiguous, with `len` elements.
        unsafe {
            prefetch_tile::<(K, u8)>(&[self.input.cast(), self.mask, Global::NULL, Global::NULL], count, len)
        }
    }

    #[inline(always)]
    unsafe fn read(&self, index: usize) -> (K, u8) {
        // SAFETY: `index` is below the length of both.
        unsafe { (self.input.at(index).read(), self.mask.at(index).read()) }
    }

    #[inline(always)]
    fn keeps(&self, _: (K, u8), (_, flag): (K, u8)) -> bool {
        flag != 0
    }

    #[inline(always)]
    fn stage((x, _): (K, u8), _: u16) -> K {
        x
    }

    #[inline(always)]
    unsafe fn write(&self, _: usize, place: usize, _: usize, x: K) {
        // SAFETY: `place` is within the output, and has one writer.
        unsafe { self.output.at(place).write(x) }
    }
}

/// A column of any type that a mask selects from.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Kept {
    /// Its elements.
    pub input: Global<u8>,
    /// Where they go.
    pub output: Global<u8>,
    /// The bytes of an element, or zero for no column.
    pub size: usize,
    /// The bytes that move at once: a power of two up to 16 that divides the size and both addresses.
    pub unit: usize,
}

impl Kept {
    /// Copies the unit at `byte` of input element `from` to output element `to`.
    ///
    /// # Safety
    /// Both elements exist, no other thread writes the second, and `U` has `unit` bytes.
    #[inline(always)]
    unsafe fn copy<U: Copy>(&self, to: usize, from: usize, byte: usize) {
        let unit = |column: Global<u8>, index: usize| column.at(index * self.size + byte).cast::<U>();
        // SAFETY: `unit` divides the size and both addresses, so both accesses are aligned and within their
        // elements.
        unsafe { unit(self.output, to).write(unit(self.input, from).read()) }
    }
}

/// Keeps the index of each number that is not zero, or what other columns hold there.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Nonzero<K> {
    /// The numbers.
    pub input: Global<K>,
    /// Where the indices go, unless it is null.
    pub indices: Indices,
    /// The other columns.
    pub columns: [Kept; MAX_COLUMNS],
    /// The bits that tell a number from zero: all but a float's sign.
    pub magnitude: K,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Rule for Nonzero<K> {
    const NAME: &'static str = "select_nonzero";
    const ELEMENTS: u64 = layout_of::<K>();
    type Item = K;
    type Staged = u16;

    #[inline(always)]
    fn from(&self, first: usize) -> Self {
        Self { input: self.input.at(first).opaque(), ..*self }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, count: usize, len: usize) {
        // SAFETY: the input is contiguous, with `len` elements.
        unsafe { prefetch_tile::<(K,)>(&[self.input.cast(); MAX_COLUMNS], count, len) }
    }

    #[inline(always)]
    unsafe fn read(&self, index: usize) -> K {
        // SAFETY: `index` is below the input's length.
        unsafe { self.input.at(index).read() }
    }

    #[inline(always)]
    fn keeps(&self, _: K, x: K) -> bool {
        x & self.magnitude != K::ZERO
    }

    #[inline(always)]
    fn stage(_: K, offset: u16) -> u16 {
        offset
    }

    #[inline(always)]
    unsafe fn write(&self, _: usize, place: usize, start: usize, offset: u16) {
        let index = start + usize::from(offset);
        // SAFETY: `place` is within every output and has one writer. `index` is that of a number, and every
        // column is as long as the numbers.
        unsafe {
            if self.indices.first.address() != 0 {
                self.indices.write(place, index as u64);
            }
            // Only a mask, which is bytes, brings other columns.
            warpcraft_std::unroll!(c in MAX_COLUMNS => if size_of::<K>() == 1 {
                let (column, mut byte) = (&self.columns[c], 0);
                while byte < column.size {
                    match column.unit {
                        1 => column.copy::<u8>(place, index, byte),
                        2 => column.copy::<u16>(place, index, byte),
                        4 => column.copy::<u32>(place, index, byte),
                        8 => column.copy::<u64>(place, index, byte),
                        _ => column.copy::<Quad>(place, index, byte),
                    }
                    byte += column.unit;
                }
            });
        }
    }
}
