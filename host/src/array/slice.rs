//! Borrowed runs of device memory.

use super::column::{Column, Contiguous, Elements, ReadOnly, Writable};
use super::layout::Layout;
use crate::error::{Result, ensure};
use crate::runtime::backend::ALIGN;
use crate::runtime::buffer::assert_element;
use crate::runtime::device::Device;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// A contiguous run of a vector, or of another library's memory. It has the algorithms of a vector.
#[derive(Clone, Copy)]
pub struct DeviceSlice<'a, T, Access = ReadOnly> {
    pub(crate) column: Column<'a, Access, Contiguous>,
    element: PhantomData<fn() -> T>,
}

/// A [`DeviceSlice`] that can be written.
pub type DeviceSliceMut<'a, T> = DeviceSlice<'a, T, Writable>;

impl<'a, T: Pod, Access> DeviceSlice<'a, T, Access> {
    /// A range of a column of `T`s.
    pub(crate) fn of<Form>(column: Column<'a, Access, Form>, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self { column: column.flattened("take a flat range")?.range(range)?, element: PhantomData })
    }

    /// # Safety
    /// `device` can reach `len` elements at `address`, which are borrowed for `'a` as `Access` says.
    unsafe fn foreign(device: &'a Device, address: usize, len: usize) -> Self {
        const { assert_element::<T>() };
        if let Some(recorder) = device.recorder().filter(|_| device.is_gpu()) {
            recorder.refuse("another library's memory unless that is borrowed before the recording");
        }
        let address = if len == 0 { ALIGN } else { address };
        let elements = Elements { device, address, size: size_of::<T>(), layout: Layout::flat(len) };
        // SAFETY: the elements are allocated and borrowed, by this function's contract, and a flat layout is contiguous.
        Self { column: unsafe { Column::new(elements) }, element: PhantomData }
    }

    /// # Safety
    /// The elements are in host memory, and are borrowed for `'a` as `Access` says.
    unsafe fn on_host(device: &'a Device, address: usize, len: usize) -> Result<Self> {
        ensure!(
            !device.is_gpu(),
            DeviceMismatch,
            "cannot borrow a host slice on {}, which has memory of its own; copy it with `DeviceVec::from_slice`",
            device.id()
        );
        // SAFETY: the elements are borrowed host memory. The CPU and the simulator reach that, and finish each call's work before it returns.
        Ok(unsafe { Self::foreign(device, address, len) })
    }
}

impl<'a, T: Pod> DeviceSlice<'a, T> {
    /// Borrows a host slice for the CPU or the simulator, with no copy. For a GPU it is an error.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let (cpu, prices) = (Device::cpu(), vec![3u32, 1, 2]);
    /// assert_eq!(DeviceSlice::from_host(&cpu, &prices)?.sum()?, 6);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    ///
    /// As everywhere, an element may be aligned to at most 256 bytes:
    ///
    /// ```compile_fail
    /// # use warpcraft::{Pod, Zeroable, prelude::*};
    /// #[derive(Clone, Copy)]
    /// #[repr(C, align(512))]
    /// struct Sector([u8; 512]);
    /// # unsafe impl Zeroable for Sector {}
    /// # unsafe impl Pod for Sector {}
    /// DeviceSlice::<Sector>::from_host(&Device::cpu(), &[]);
    /// ```
    pub fn from_host(device: &'a Device, elements: &'a [T]) -> Result<Self> {
        // SAFETY: they are borrowed shared.
        unsafe { Self::on_host(device, elements.as_ptr().expose_provenance(), elements.len()) }
    }

    /// Borrows memory that another library owns, with no copy. For the CPU and the simulator it is host memory.
    ///
    /// # Safety
    /// Unless `len` is 0, `pointer` must be aligned and point at `len` initialised elements that `device` can
    /// read. Work that writes them must be ordered before the handle's queue, and they must stay allocated
    /// and unchanged until the work queued through this slice is done.
    pub unsafe fn from_raw_parts(device: &'a Device, pointer: *const T, len: usize) -> Self {
        // SAFETY: the caller vouches that the device can read the elements, and that nothing changes them.
        unsafe { Self::foreign(device, pointer.expose_provenance(), len) }
    }

    /// A range of this slice, which may outlive it.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        Self::of(self.column, range)
    }
}

impl<'a, T: Pod> DeviceSliceMut<'a, T> {
    /// Borrows a host slice to write, for the CPU or the simulator, with no copy. For a GPU it is an error.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let (cpu, mut prices) = (Device::cpu(), vec![3u32, 1, 2]);
    /// DeviceSliceMut::from_host_mut(&cpu, &mut prices)?.sort()?;
    /// assert_eq!(prices, [1, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn from_host_mut(device: &'a Device, elements: &'a mut [T]) -> Result<Self> {
        // SAFETY: they are borrowed exclusively.
        unsafe { Self::on_host(device, elements.as_mut_ptr().expose_provenance(), elements.len()) }
    }

    /// Borrows, to write, memory that another library owns.
    ///
    /// # Safety
    /// As for [`DeviceSlice::from_raw_parts`], and nothing else may read or write the elements until the work
    /// queued through this slice is done.
    pub unsafe fn from_raw_parts_mut(device: &'a Device, pointer: *mut T, len: usize) -> Self {
        // SAFETY: the caller vouches that the device can reach the elements, and that nothing else touches them.
        unsafe { Self::foreign(device, pointer.expose_provenance(), len) }
    }
}
