//! Launches of users' own kernels.

mod arguments;
mod grid;

pub use arguments::Argument;
pub use grid::Grid;

use crate::backend::{Entry, Resources};
use crate::device::Device;
use crate::error::{Error, Result, ensure};
use warpcraft_std::args::ITEMS_PER_THREAD;
use warpcraft_std::kernel::{Code, Compiled, Kernel};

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
    device: &'a Device,
    kernel: &'a str,
    shared_bytes: usize,
    /// Whether an argument is an `Out`, which covers its elements under any grid.
    has_out: bool,
    /// Whether an argument lets threads leave any other mark.
    has_other_effects: bool,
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
        // SAFETY: the caller's contract.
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
        let items = (self.has_out && !self.has_other_effects && !knows_its_place).then_some(ITEMS_PER_THREAD);
        let geometry = grid.geometry(self.kernel, items, self.shared_bytes, self.device.limits())?;
        // SAFETY: the caller's contract, and the geometry is within the limits.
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
