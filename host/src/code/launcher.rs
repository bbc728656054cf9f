//! Launches of users' own kernels.

use super::grid::Grid;
use super::launch::admit;
use crate::error::{Error, Result, ensure};
use crate::runtime::backend::{Entry, Resources};
use crate::runtime::device::Device;
use warpcraft_std::args::{Accepts, ByValue, ITEMS_PER_THREAD, RawShared, Value};
use warpcraft_std::kernel::{Code, Compiled, Kernel};
use warpcraft_std::shared::{Shared, SharedArray};

/// A generic kernel at types that its `#[kernel]` attribute lists. A generic function needs it as a bound.
///
/// ```
/// use warpcraft::kernel::*;
/// # use warpcraft::prelude::*;
///
/// #[kernel(T = [f32, f64])]
/// pub fn halve<T: Float>(x: Out<T>) {
///     x.for_each(|_, x| *x *= 0.5f32.cast());
/// }
///
/// fn halved<T: Float>(mut x: DeviceVec<T>) -> warpcraft::Result<DeviceVec<T>>
/// where
///     halve<T>: warpcraft::Launchable,
/// {
///     let device = x.device().clone();
///     halve::<T>::launch(&device, Grid::covering(x.len()), &mut x).map(|()| x)
/// }
/// # fn main() -> warpcraft::Result<()> {
/// assert_eq!(halved(DeviceVec::filled(&Device::cpu(), 1, 3.0f64)?)?.to_vec()?, [1.5]);
/// # Ok(())
/// # }
/// ```
pub trait Launchable: Compiled<()> {}

impl<K: Compiled<()>> Launchable for K {}

/// Gathers the arguments of one launch. `#[kernel]` writes the calls.
pub struct Launcher<'a> {
    pub(crate) device: &'a Device,
    kernel: &'a str,
    shared_bytes: usize,
    /// Whether an argument is an `Out`, which covers its elements under any grid.
    pub(crate) has_out: bool,
    /// Whether an argument lets threads leave any other mark.
    pub(crate) has_other_effects: bool,
}

impl<'a> Launcher<'a> {
    /// Starts a launch of the kernel with this name.
    #[inline]
    pub fn new(device: &'a Device, kernel: &'a str) -> Self {
        Self { device, kernel, shared_bytes: 0, has_out: false, has_other_effects: false }
    }

    /// Checks the argument for the parameter `name`, and gives the form in which it crosses.
    ///
    /// # Safety
    /// Only the launch may use the result.
    pub unsafe fn lower<Form, A: Argument<Form>>(&mut self, name: &str, argument: A) -> Result<A::Raw> {
        // SAFETY: the lowered argument goes only to a launch on this launcher's device, while it is still borrowed.
        unsafe { argument.lower(self) }.map_err(|cause| {
            Error::new(cause.kind(), format_args!("argument `{name}` of `{}`: {cause}", self.kernel))
        })
    }

    /// Queues the kernel. One that `knows_its_place` gets every thread of its grid.
    ///
    /// # Safety
    /// `code` is the kernel's, each of its fields came from `lower`, and the arguments are still borrowed.
    pub unsafe fn launch<K: Kernel>(
        self,
        code: Code,
        grid: Grid,
        knows_its_place: bool,
        kernel: &K,
    ) -> Result<()> {
        #[cfg(any(feature = "nvtx", feature = "tracing"))]
        let _call = crate::trace::call!("launch", kernel = self.kernel);
        let items = (self.has_out && !self.has_other_effects && !knows_its_place).then_some(ITEMS_PER_THREAD);
        let geometry = grid.geometry(self.kernel, items, self.shared_bytes, self.device.limits())?;
        // SAFETY: `code` is the kernel's, its arguments came from this launcher, and the geometry is within the limits.
        unsafe { self.device.launch(code, geometry, kernel) }
    }

    /// Asks the driver about the kernel.
    pub fn resources<K: Kernel>(self, code: Code, threads: usize, shared_bytes: usize) -> Result<Resources> {
        let shared_bytes = self.shared_bytes.saturating_add(shared_bytes);
        ensure!(threads > 0, Grid, "a block of `{}` needs at least one thread", self.kernel);
        Grid::new(1, threads).geometry(self.kernel, None, shared_bytes, self.device.limits())?;
        self.device.backend().resources(Entry::of::<K>(code), threads, shared_bytes)
    }
}

/// An argument for a parameter of this `Form`.
///
/// # Safety
/// What `lower` returns is valid on the launcher's device for as long as the argument is borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit this parameter of the kernel",
    label = "the parameter is `{Form}`",
    note = "pass `&data` for a slice or `View`, `&mut data` for an `Out`, `Atomics` or `Scatter`, and a length for a `Shared`; element types must match"
)]
pub unsafe trait Argument<Form> {
    /// The form in which it crosses.
    type Raw;

    /// Checks it, and gives that form.
    ///
    /// # Safety
    /// Only the launch may use the result.
    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<Self::Raw>;
}

// SAFETY: the value is admitted to the device, and borrows what it did.
unsafe impl<T: Value, P: Accepts<T>> Argument<ByValue<P>> for T {
    type Raw = P;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<P> {
        // SAFETY: the value goes straight to the launch, and the types differ only in lifetimes.
        unsafe { admit(launcher.device, self).map(|value| std::mem::transmute_copy(&value)) }
    }
}

impl Launcher<'_> {
    /// Claims shared memory. The launch refuses a total that is too large, before these numbers are used.
    fn share<T>(&mut self, len: usize) -> RawShared {
        const { assert!(align_of::<T>() <= 16, "shared memory is aligned to at most 16 bytes") };
        let offset = self.shared_bytes.checked_next_multiple_of(16).unwrap_or(usize::MAX);
        self.shared_bytes = offset.saturating_add(len.saturating_mul(size_of::<T>()));
        self.has_other_effects = true;
        RawShared { offset: offset as u32, len: len as u32 }
    }
}

// SAFETY: the launcher claims the room.
unsafe impl<T> Argument<Shared<'static, T>> for usize {
    type Raw = RawShared;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawShared> {
        Ok(launcher.share::<T>(self))
    }
}

// SAFETY: the launcher claims the room.
unsafe impl<T, const N: usize> Argument<SharedArray<'static, T, N>> for () {
    type Raw = RawShared;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawShared> {
        Ok(launcher.share::<T>(N))
    }
}
