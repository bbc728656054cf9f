//! The two ends of `copy_from` and `copy_to`.

use super::source::{Sink, Source, column};
use crate::algorithms::copy::copy;
use crate::algorithms::transfer::{download, upload};
use crate::error::{Result, ensure, error};
use crate::memory::PinnedVec;
use crate::operands::Column;
use bytemuck::Pod;

/// Where a copy comes from: a host slice, array or `Vec`, or device data.
pub trait CopySource<T> {
    /// # Safety
    /// `to` holds `T`s and is borrowed exclusively.
    unsafe fn __copy_into(&self, to: Column<'_>) -> Result<()>;
}

/// Where a copy goes: a host slice, array or `Vec`, or device data.
pub trait CopyTarget<T> {
    /// # Safety
    /// `from` holds `T`s and lies apart from `self`.
    unsafe fn __fill_from(&mut self, from: Column<'_>) -> Result<()>;
}

/// # Safety
/// The columns hold one type and lie apart, and `to` is writable.
unsafe fn between(to: Column<'_>, from: Column<'_>) -> Result<()> {
    from.device.expect_same("the destination", to.device)?;
    let from = from.conformed("the source", to.layout.shape()).unwrap_or(from);
    let to = to.conformed("the destination", from.layout.shape()).map_err(|_| {
        error!(Shape, "cannot copy shape {:?} into shape {:?}", from.layout.shape(), to.layout.shape())
    })?;
    // SAFETY: the caller's contract, and both now have one shape and device.
    unsafe { copy(&to, &from) }
}

impl<S: Source<Item: Pod>> CopySource<S::Item> for S {
    unsafe fn __copy_into(&self, to: Column<'_>) -> Result<()> {
        // SAFETY: the caller's contract; what is borrowed exclusively lies apart from `self`.
        unsafe { between(to, column(self)) }
    }
}

impl<S: Sink<Item: Pod>> CopyTarget<S::Item> for S {
    unsafe fn __fill_from(&mut self, from: Column<'_>) -> Result<()> {
        // SAFETY: the caller's contract, and `self` is a sink that is borrowed exclusively.
        unsafe { between(column(self), from) }
    }
}

macro_rules! host_slices {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<T: Pod, $($generics)*> CopySource<T> for $type {
            unsafe fn __copy_into(&self, to: Column<'_>) -> Result<()> {
                ensure!(self.len() == to.len(), Shape, "cannot copy {} host elements into {} on the device", self.len(), to.len());
                // SAFETY: the caller's contract, and the lengths agree.
                unsafe { upload(&to, self.as_ptr().cast()) }
            }
        }

        impl<T: Pod, $($generics)*> CopyTarget<T> for $type {
            unsafe fn __fill_from(&mut self, from: Column<'_>) -> Result<()> {
                ensure!(self.len() == from.len(), Shape, "cannot copy {} elements on the device into {} on the host", from.len(), self.len());
                // SAFETY: the caller's contract, and the lengths agree.
                unsafe { download(self.as_mut_ptr().cast(), &from) }
            }
        }
    )*};
}
host_slices!([] [T], [const N: usize] [T; N], [] Vec<T>, [] PinnedVec<T>);
