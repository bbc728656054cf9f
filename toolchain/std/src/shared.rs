//! Memory that the threads of one block share.
//!
//! It is reached through handles, never references: a reference would let loads vanish across a barrier.

use crate::arch::{Address, memory};
use crate::atomic::{Atomic, AtomicNumber};
use crate::global::piece;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Deref;

/// A block's array in shared memory. It starts unwritten.
///
/// As a kernel parameter its length is chosen at launch: the host passes a `usize` in its place.
pub struct Shared<'a, T> {
    offset: u32,
    len: u32,
    element: PhantomData<&'a *mut T>,
}

impl<T> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<'_, T> {}

impl<'a, T: Copy> Shared<'a, T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn place(self, index: usize) -> Address {
        let len = self.len();
        memory::require(
            index < len,
            format_args!("is out of bounds: it uses index {index} of {len} in shared memory"),
        );
        Address::Shared(self.offset + index as u32 * size_of::<T>() as u32)
    }

    /// Reads an element.
    ///
    /// # Safety
    /// `index` must be in bounds and the element written, and a barrier must stand between this read and
    /// any other thread's write to it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read(self, index: usize) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the element is in bounds and written, and no write races with this. The load fills the
        // whole value.
        unsafe {
            memory::load_bytes(self.place(index), value.as_mut_ptr().cast(), size_of::<T>(), piece::<T>());
            value.assume_init()
        }
    }

    /// Writes an element.
    ///
    /// # Safety
    /// `index` must be in bounds, and a barrier must stand between this write and any other thread's
    /// access to the element.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write(self, index: usize, value: T) {
        // SAFETY: the element is in bounds, and no other access races with this.
        unsafe {
            memory::store_bytes(self.place(index), (&raw const value).cast(), size_of::<T>(), piece::<T>())
        }
    }

    /// An element as an atomic.
    ///
    /// # Safety
    /// `index` must be in bounds and the element written before it is read or updated, and a barrier must
    /// stand between the handle's use and any other thread's plain access to the element.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn atomic(self, index: usize) -> Atomic<'a, T>
    where
        T: AtomicNumber,
    {
        // SAFETY: the element is in bounds and aligned, and only atomics touch it while the handle is in use.
        unsafe { Atomic::new(self.place(index)) }
    }
}

/// `len` elements at byte `offset` of the launch's dynamic shared memory.
#[inline(always)]
pub fn dynamic<'a, T>(offset: usize, len: usize) -> Shared<'a, T> {
    Shared { offset: memory::dynamic_shared() + offset as u32, len: len as u32, element: PhantomData }
}

/// The elements from `first` on. Their address is opaque, so each constant index into them becomes an
/// immediate offset, and costs no register.
#[inline(always)]
pub fn tail<'a, T>(all: Shared<'a, T>, first: u32) -> Shared<'a, T> {
    Shared {
        offset: crate::optimisation_barrier(all.offset + first * size_of::<T>() as u32),
        len: all.len.saturating_sub(first),
        ..all
    }
}

/// `all` without its first element if `steps`, and else `all`.
#[inline(always)]
pub fn next_if<'a, T>(all: Shared<'a, T>, steps: bool) -> Shared<'a, T> {
    let next = Shared { offset: all.offset + size_of::<T>() as u32, len: all.len.saturating_sub(1), ..all };
    Shared {
        offset: crate::optimisation_barrier(if steps { next } else { all }.offset),
        ..if steps { next } else { all }
    }
}

/// Whether one part of an array starts before another.
#[inline(always)]
pub fn is_before<T>(a: Shared<'_, T>, b: Shared<'_, T>) -> bool {
    a.offset < b.offset
}

/// A place in an array, and a direction to step in. Both are one word: the offset, negated if it goes backwards.
#[derive(Clone, Copy)]
pub struct Cursor<'a, T> {
    all: Shared<'a, T>,
    signed: i32,
}

impl<'a, T: Copy> Cursor<'a, T> {
    /// A cursor at element `index`. The array must not start the shared memory.
    #[inline(always)]
    pub fn new(all: Shared<'a, T>, index: u32, backwards: bool) -> Self {
        let offset = (all.offset + index * size_of::<T>() as u32) as i32;
        Self { all, signed: if backwards { -offset } else { offset } }
    }

    /// The cursor one step on.
    #[inline(always)]
    pub fn next(self) -> Self {
        Self { signed: self.signed + size_of::<T>() as i32, ..self }
    }

    /// Another cursor into the same array if `takes_other`, and else this one.
    #[inline(always)]
    pub fn or(self, other: Self, takes_other: bool) -> Self {
        Self { signed: if takes_other { other.signed } else { self.signed }, ..self }
    }

    /// The elements from the cursor's on.
    #[inline(always)]
    fn rest(self) -> Shared<'a, T> {
        let offset = (crate::optimisation_barrier(self.signed as u32) as i32).unsigned_abs();
        let skipped = offset.wrapping_sub(self.all.offset) / size_of::<T>() as u32;
        Shared { offset, len: self.all.len.saturating_sub(skipped), ..self.all }
    }

    /// Reads its element.
    ///
    /// # Safety
    /// As for [`Shared::read`].
    #[inline(always)]
    pub unsafe fn read(self) -> T {
        // SAFETY: the element is in bounds and written, and no write races with this.
        unsafe { self.rest().read(0) }
    }

    /// Writes its element.
    ///
    /// # Safety
    /// As for [`Shared::write`].
    #[inline(always)]
    pub unsafe fn write(self, value: T) {
        // SAFETY: the element is in bounds, and no other access races with this.
        unsafe { self.rest().write(0, value) }
    }
}

/// One slot of up to 16 bytes for each warp, which the block collectives use.
#[inline(always)]
pub fn reserved<'a, T>() -> Shared<'a, T> {
    const { assert!(size_of::<T>() <= 16) };
    Shared { offset: memory::reserved_shared(), len: 32, element: PhantomData }
}

/// A kernel parameter that gives each block `N` elements of shared memory. The host passes nothing for it.
pub struct SharedArray<'a, T, const N: usize>(pub(crate) Shared<'a, T>);

impl<'a, T, const N: usize> Deref for SharedArray<'a, T, N> {
    type Target = Shared<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &Shared<'a, T> {
        &self.0
    }
}
