//! The types that a kernel's parameters may have, and the form in which each crosses from the host.

mod out;
mod value;
mod view;

pub use out::{Extent, ForEach, ITEMS_PER_THREAD, Out, RawOut};
pub use value::{Accepts, ByValue, Table, Value};
pub use view::{Atomics, Position, RawView, Scatter, Slice, View, counted};

use crate::atomic::Atomic;
use crate::kernel::layout_of;
use crate::shared::{self, Shared, SharedArray};

/// A kernel parameter.
///
/// # Safety
/// `Raw` has the same layout on the host and the GPU whenever `ELEMENTS` and its size agree.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross to the GPU",
    note = "a kernel takes plain values, `#[op]` structs, `&[T]`, `View`, `Out`, `Atomics`, `Scatter`, `Shared` and `SharedArray`"
)]
pub unsafe trait Param {
    /// What the host's argument is matched against.
    type Form;
    /// What crosses.
    type Raw: Copy;
    /// What the kernel receives. The lifetime keeps it from outliving the launch.
    type InKernel<'a>;
    /// The layout of what it points at.
    const ELEMENTS: u64;

    /// Rebuilds the parameter.
    ///
    /// # Safety
    /// The host lowered a matching argument to `raw` for the running launch, and each thread calls this once.
    unsafe fn raise(raw: &Self::Raw) -> Self::InKernel<'_>;
}

/// An array's place in dynamic shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawShared {
    /// Its first byte.
    pub offset: u32,
    /// Its number of elements.
    pub len: u32,
}

// SAFETY: `RawShared` is `repr(C)`.
unsafe impl<T: Copy + 'static> Param for Shared<'_, T> {
    type Form = Shared<'static, T>;
    type Raw = RawShared;
    type InKernel<'a> = Shared<'a, T>;
    const ELEMENTS: u64 = layout_of::<T>();

    #[inline(always)]
    unsafe fn raise(raw: &RawShared) -> Shared<'_, T> {
        shared::dynamic(raw.offset as usize, raw.len as usize)
    }
}

// SAFETY: `RawShared` is `repr(C)`.
unsafe impl<T: Copy + 'static, const N: usize> Param for SharedArray<'_, T, N> {
    type Form = SharedArray<'static, T, N>;
    type Raw = RawShared;
    type InKernel<'a> = SharedArray<'a, T, N>;
    const ELEMENTS: u64 = layout_of::<[T; N]>();

    #[inline(always)]
    unsafe fn raise(raw: &RawShared) -> SharedArray<'_, T, N> {
        SharedArray(shared::dynamic(raw.offset as usize, N))
    }
}

/// Elements may be in use by other threads, or out of the host's reach, so only the type is shown.
macro_rules! debug {
    ($($name:ident $($rank:ident)?),*) => {$(
        impl<T $(, const $rank: usize)?> core::fmt::Debug for $name<'_, T $(, $rank)?> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
debug!(Table, Atomic, Shared, SharedArray N, View N, Out N, Atomics N, Scatter N);
