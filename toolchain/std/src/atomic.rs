//! Atomic access to one element of global or shared memory.

use crate::arch::{Address, Atomic as Op, memory};
use crate::number::{Kind, Number};
use core::marker::PhantomData;

/// The types that have atomics: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`. This trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` has no atomics; use a 32- or 64-bit integer or float")]
pub trait AtomicNumber: Number {}

impl AtomicNumber for u32 {}
impl AtomicNumber for i32 {}
impl AtomicNumber for u64 {}
impl AtomicNumber for i64 {}
impl AtomicNumber for f32 {}
impl AtomicNumber for f64 {}

/// One element that many threads may update at once.
///
/// Every operation is relaxed: use `thread::device_fence` to order other memory around it. The `fetch_`
/// methods return the old value, and integers wrap.
#[derive(Clone, Copy)]
pub struct Atomic<'a, T> {
    at: Address,
    element: PhantomData<&'a *mut T>,
}

#[inline(always)]
fn bits<T: AtomicNumber>(value: T) -> u64 {
    if size_of::<T>() == 4 { bytemuck::cast::<T, u32>(value).into() } else { bytemuck::cast(value) }
}

impl<T: AtomicNumber> Atomic<'_, T> {
    /// # Safety
    /// `at` holds an aligned `T` that only atomics touch while the handle is in use.
    #[inline(always)]
    pub(crate) unsafe fn new(at: Address) -> Self {
        Self { at, element: PhantomData }
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn apply(self, op: Op, value: T) -> T {
        // SAFETY: `new` was given an aligned `T` that only atomics touch, and the word has that size.
        unsafe {
            if const { size_of::<T>() == 4 } {
                bytemuck::cast(memory::atomic32(self.at, op, bits(value) as u32))
            } else {
                bytemuck::cast(memory::atomic64(self.at, op, bits(value)))
            }
        }
    }

    /// Reads the value.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(self) -> T {
        self.apply(Op::Load, T::ZERO)
    }

    /// Writes the value.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, value: T) {
        self.apply(Op::Store, value);
    }

    /// Writes the value and returns the old one.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn swap(self, value: T) -> T {
        self.apply(Op::Swap, value)
    }

    /// Writes `new` if the bits are those of `current`. Returns the old value, as `Ok` if it wrote.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn compare_exchange(self, current: T, new: T) -> Result<T, T> {
        let old = self.apply(Op::Exchange(bits(current)), new);
        if bits(old) == bits(current) { Ok(old) } else { Err(old) }
    }

    /// Adds. A float sum depends on the order in which threads arrive, and in global memory the GPU
    /// flushes `f32` subnormals to zero.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn fetch_add(self, value: T) -> T {
        self.apply(if const { T::__KIND.is_float() } { Op::AddFloat } else { Op::Add }, value)
    }

    /// Subtracts.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn fetch_sub(self, value: T) -> T {
        self.fetch_add(T::negation(value))
    }

    /// Keeps the smaller value. A NaN wins.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn fetch_min(self, value: T) -> T {
        match T::__KIND {
            Kind::Unsigned => self.apply(Op::MinUnsigned, value),
            Kind::Signed => self.apply(Op::MinSigned, value),
            Kind::Float { .. } => self.update(|old| T::minimum_of(old, value)),
        }
    }

    /// Keeps the larger value. A NaN wins.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn fetch_max(self, value: T) -> T {
        match T::__KIND {
            Kind::Unsigned => self.apply(Op::MaxUnsigned, value),
            Kind::Signed => self.apply(Op::MaxSigned, value),
            Kind::Float { .. } => self.update(|old| T::maximum_of(old, value)),
        }
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn update(self, next: impl Fn(T) -> T) -> T {
        let mut old = self.load();
        while bits(next(old)) != bits(old)
            && let Err(seen) = self.compare_exchange(old, next(old))
        {
            old = seen;
        }
        old
    }
}

/// [`Atomic::fetch_add`] with no result. ptxas drops an unused one itself, but not where a fence may follow.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn accumulate<T: AtomicNumber>(total: Atomic<'_, T>, value: T) {
    total.apply(if const { T::__KIND.is_float() } { Op::AccumulateFloat } else { Op::Accumulate }, value);
}

macro_rules! bitwise {
    ($($name:ident $op:ident $doc:literal)*) => {
        impl<T: AtomicNumber + core::ops::BitAnd> Atomic<'_, T> {$(
            #[doc = $doc]
            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn $name(self, value: T) -> T {
                self.apply(Op::$op, value)
            }
        )*}
    };
}

bitwise!(fetch_and And "Bitwise and." fetch_or Or "Bitwise or." fetch_xor Xor "Bitwise exclusive or.");
