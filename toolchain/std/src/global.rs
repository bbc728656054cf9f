//! The unchecked pointer that the built-in algorithms use.

use crate::arch::{Address, memory};
use crate::atomic::{Atomic, AtomicNumber};
use crate::hint::optimisation_barrier_wide;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

/// The widest access that a `T` allows.
pub(crate) const fn piece<T>() -> usize {
    if align_of::<T>() < 16 { align_of::<T>() } else { 16 }
}

/// A pointer into global memory, with the bytes that it may reach. Only the simulator holds it to those.
///
/// # Safety
/// Every access must be aligned and within those bytes, must not race, and must not write to an input.
#[repr(C)]
pub struct Global<T> {
    address: usize,
    start: usize,
    end: usize,
    writable: bool,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for Global<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Global<T> {}

#[allow(clippy::missing_safety_doc, reason = "the type states the contract of every access")]
impl<T: Copy> Global<T> {
    /// A pointer that reaches nothing.
    pub const NULL: Self = Self { address: 0, start: 0, end: 0, writable: false, element: PhantomData };

    /// A pointer to `address` that may reach `bytes`. Nothing may write to them unless it is `writable`.
    pub fn new(address: usize, bytes: Range<usize>, writable: bool) -> Self {
        Self { address, start: bytes.start, end: bytes.end, writable, element: PhantomData }
    }

    /// The address that it points at.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.address
    }

    /// Whether it may reach `size` bytes from here on.
    #[inline(always)]
    pub fn reaches(self, size: usize) -> bool {
        (self.start <= self.address) & (self.address + size <= self.end)
    }

    /// The pointer to another address among the same bytes.
    #[inline(always)]
    pub fn with_address(self, address: usize) -> Self {
        Self { address, ..self }
    }

    /// The same pointer, hidden from the optimiser. It then adds each later offset to this address in one
    /// instruction, and does not regroup the sum into several.
    #[inline(always)]
    pub fn opaque(self) -> Self {
        self.with_address(optimisation_barrier_wide(self.address))
    }

    /// The same address as another type.
    #[inline(always)]
    pub fn cast<U>(self) -> Global<U> {
        Global {
            address: self.address,
            start: self.start,
            end: self.end,
            writable: self.writable,
            element: PhantomData,
        }
    }

    /// The pointer `count` elements on.
    #[inline(always)]
    pub fn at(self, count: usize) -> Self {
        Self { address: self.address.wrapping_add(count.wrapping_mul(size_of::<T>())), ..self }
    }

    /// The pointer `count` elements on or back.
    #[inline(always)]
    pub fn offset(self, count: isize) -> Self {
        self.at(count as usize)
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn place(self, size: usize) -> Address {
        let Self { address, start, end, .. } = self;
        let offset = address.wrapping_sub(start) as isize;
        memory::require(
            start <= address && address.saturating_add(size) <= end,
            format_args!("is out of bounds: it touches {size} bytes at offset {offset} of {}", end - start),
        );
        if self.writable || cfg!(target_arch = "nvptx64") {
            Address::Global(address)
        } else {
            Address::Constant(address)
        }
    }

    /// Reads the element.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the element is in bounds and aligned, and no write races with this. The load fills the
        // whole value.
        unsafe {
            self.read_bytes(value.as_mut_ptr().cast(), size_of::<T>(), piece::<T>());
            value.assume_init()
        }
    }

    /// Writes the element.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write(self, value: T) {
        // SAFETY: the element is in bounds, aligned and writable, and no other access races with this.
        unsafe { self.write_bytes((&raw const value).cast(), size_of::<T>(), piece::<T>()) }
    }

    /// Copies `size` bytes to `to`, which must have room, in aligned loads of `piece` bytes: a power of two
    /// up to 16.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read_bytes(self, to: *mut u8, size: usize, piece: usize) {
        // SAFETY: the bytes are in bounds and aligned to `piece`, no write races with this, and `to` has
        // room.
        unsafe { memory::load_bytes(self.place(size), to, size, piece) }
    }

    /// [`Self::read_bytes`] from an algorithm's input, which the host may compute in place of loading.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read_input(self, to: *mut u8, size: usize, piece: usize) {
        // SAFETY: the bytes are in bounds and aligned to `piece`, no write races with this, and `to` has
        // room.
        unsafe { memory::load_input(self.place(size), to, size, piece) }
    }

    /// One element, by [`Self::read_input`].
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn input(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the element is in bounds and aligned, and no write races with this. The load fills the
        // whole value.
        unsafe {
            self.read_input(value.as_mut_ptr().cast(), size_of::<T>(), piece::<T>());
            value.assume_init()
        }
    }

    /// The reverse of [`Self::read_bytes`].
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write_bytes(self, from: *const u8, size: usize, piece: usize) {
        // SAFETY: the bytes are in bounds, writable and aligned to `piece`, no other access races with this,
        // and `from` holds `size` bytes.
        unsafe { memory::store_bytes(self.place(size), from, size, piece) }
    }

    /// Writes the element, though other threads may be doing so. Each aligned piece of up to 8 bytes ends up
    /// as one of theirs.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write_contended(self, value: T) {
        const { assert!(size_of::<T>() == piece::<T>()) };
        // SAFETY: the element is in bounds, aligned and writable, and only such stores touch it meanwhile.
        unsafe {
            memory::store_relaxed(self.place(size_of::<T>()), (&raw const value).cast(), size_of::<T>())
        }
    }

    /// Asks the L2 cache for the line that holds the element, which must be within the bytes.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn prefetch(self) {
        // SAFETY: the element is in bounds, and a prefetch changes no memory.
        unsafe { memory::prefetch(self.place(size_of::<T>())) }
    }

    /// The element as an atomic.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn atomic<'a>(self) -> Atomic<'a, T>
    where
        T: AtomicNumber,
    {
        // SAFETY: the element is in bounds and aligned, and only atomics touch it while the handle is in use.
        unsafe { Atomic::new(self.place(size_of::<T>())) }
    }
}
