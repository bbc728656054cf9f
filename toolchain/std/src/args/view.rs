//! Parameters that any thread may index: inputs, atomics and scattered writes.

use super::Param;
use crate::arch::{Address, memory};
use crate::atomic::{Atomic, AtomicNumber};
use crate::global::Global;
use crate::kernel::layout_of;
use bytemuck::Pod;
use core::marker::PhantomData;
use core::ops::Index;

/// An index into `N` axes: `[usize; N]`, or a `usize` for one axis.
pub trait Position<const N: usize>: Copy {
    /// The index along each axis.
    fn axes(self) -> [usize; N];
}

impl Position<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> Position<N> for [usize; N] {
    #[inline(always)]
    fn axes(self) -> [usize; N] {
        self
    }
}

/// An array of rank `N` in global memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawView<const N: usize> {
    /// Its first element.
    pub address: usize,
    /// The length of each axis.
    pub shape: [usize; N],
    /// The step along each axis, in elements.
    pub strides: [isize; N],
}

impl<const N: usize> RawView<N> {
    #[inline(always)]
    pub(super) fn offset(&self, index: [usize; N]) -> isize {
        let mut offset = 0;
        crate::unroll!(axis in N => offset += index[axis] as isize * self.strides[axis]);
        offset
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn checked_offset(&self, index: [usize; N]) -> isize {
        let (mut inside, shape) = (true, self.shape);
        crate::unroll!(axis in N => inside &= index[axis] < shape[axis]);
        assert!(inside, "index out of bounds: the shape is {shape:?} but the index is {index:?}");
        self.offset(index)
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn address_of<T>(&self, index: [usize; N]) -> usize {
        self.address.wrapping_add_signed(self.checked_offset(index) * size_of::<T>() as isize)
    }
}

/// Tells the simulator's counters about a read. `#[kernel]` wraps `slice[i]` in it.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn counted<T: ?Sized>(element: &T) -> &T {
    memory::count_access(core::ptr::from_ref(element).addr(), size_of_val(element));
    element
}

/// Stands for a `&[T]` parameter, for which coherence allows no impl beside that for plain values.
pub struct Slice<T>(PhantomData<T>);

// SAFETY: an array of words has one layout.
unsafe impl<T: Pod> Param for Slice<T> {
    type Form = Self;
    type Raw = [usize; 2];
    type InKernel<'a> = &'a [T];
    const ELEMENTS: u64 = layout_of::<T>();

    #[inline(always)]
    unsafe fn raise(&[address, len]: &[usize; 2]) -> &[T] {
        // SAFETY: the host borrows these elements for the launch, and never passes a null address.
        unsafe { core::slice::from_raw_parts(memory::global_pointer(address), len) }
    }
}

macro_rules! views {
    ($($(#[$attribute:meta])* $name:ident<T: $bound:ident>($marker:ty);)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        pub struct $name<'a, T, const N: usize = 1>(RawView<N>, PhantomData<$marker>);

        impl<T, const N: usize> $name<'_, T, N> {
            /// The length of each axis.
            #[inline(always)]
            pub fn shape(&self) -> [usize; N] {
                self.0.shape
            }

            /// The number of elements.
            #[inline(always)]
            pub fn len(&self) -> usize {
                self.0.shape.iter().product()
            }

            /// Whether there are no elements.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        // SAFETY: `RawView` is `repr(C)`.
        unsafe impl<T: $bound, const N: usize> Param for $name<'_, T, N> {
            type Form = $name<'static, T, N>;
            type Raw = RawView<N>;
            type InKernel<'a> = $name<'a, T, N>;
            const ELEMENTS: u64 = layout_of::<T>();

            #[inline(always)]
            unsafe fn raise(raw: &RawView<N>) -> $name<'_, T, N> {
                $name(*raw, PhantomData)
            }
        }
    )*};
}

views! {
    /// A read-only array of rank `N`, with any strides. Index it as `view[[row, column]]`.
    View<T: Pod>(&'a [T]);

    /// An array of rank `N` whose elements any thread may update atomically.
    Atomics<T: AtomicNumber>(&'a *mut T);

    /// An array of rank `N` that any thread may read and write. Avoiding races is the kernel's job.
    Scatter<T: Pod>(&'a *mut T);
}

impl<T: Pod, I: Position<N>, const N: usize> Index<I> for View<'_, T, N> {
    type Output = T;

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn index(&self, index: I) -> &T {
        let offset = self.0.checked_offset(index.axes());
        // SAFETY: the index is in bounds, and the host borrows the array for the launch.
        counted(unsafe { &*memory::global_pointer::<T>(self.0.address).offset(offset) })
    }
}

impl<'a, T: AtomicNumber, const N: usize> Atomics<'a, T, N> {
    /// The element at `index`. Panics if that is out of bounds.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn at(&self, index: impl Position<N>) -> Atomic<'a, T> {
        // SAFETY: the index is in bounds, and the host lends the array to this parameter alone.
        unsafe { Atomic::new(Address::Global(self.0.address_of::<T>(index.axes()))) }
    }
}

impl<T: Pod, const N: usize> Scatter<'_, T, N> {
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn element(&self, index: impl Position<N>) -> Global<T> {
        let address = self.0.address_of::<T>(index.axes());
        Global::new(address, address..address + size_of::<T>(), true)
    }

    /// Reads the element at `index`. Panics if that is out of bounds.
    ///
    /// # Safety
    /// A barrier, or fences paired through an atomic, must order this with any other thread's write to it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read(&self, index: impl Position<N>) -> T {
        // SAFETY: the index is in bounds, and the caller rules out a race.
        unsafe { self.element(index).read() }
    }

    /// Writes the element at `index`. Panics if that is out of bounds.
    ///
    /// # Safety
    /// A barrier, or fences paired through an atomic, must order this with any other thread's access to it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write(&self, index: impl Position<N>, value: T) {
        // SAFETY: the index is in bounds, and the caller rules out a race.
        unsafe { self.element(index).write(value) }
    }
}
