//! Another library's tensor.

use crate::claims::Claim;
use crate::{invalid, place_of};
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::{AllocationDeleter, DlpackElement, DlpackFlags, Managed, ManagedTensorBase};
use std::fmt;
use std::ptr::with_exposed_provenance_mut;
use warpcraft::__private::adapters::{error, strided, strided_mut, wait_quietly};
use warpcraft::{ArrayView, ArrayViewMut, Device, DeviceSlice, DeviceSliceMut, ErrorKind, Pod, Result};

/// Another library's tensor, with any strides. The [crate's page](crate) has an example.
///
/// Dropping it waits for its handle, and then gives the tensor back. So its owner sees all that was written, on any stream.
pub struct Imported {
    device: Device,
    element: DLDataType,
    is_read_only: bool,
    /// The lowest address of an element, the elements from there to the highest, and which of those is the first.
    start: usize,
    span: usize,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
    claim: Claim,
    _owner: AllocationDeleter,
}

/// A type as NumPy names it.
fn name_of(element: DLDataType) -> String {
    let kind = match element.code {
        DLDataTypeCode::INT => "int",
        DLDataTypeCode::UINT => "uint",
        DLDataTypeCode::FLOAT => "float",
        DLDataTypeCode::BFLOAT => "bfloat",
        DLDataTypeCode::COMPLEX => "complex",
        DLDataTypeCode::BOOL => return "bool".into(),
        _ => return format!("{element:?}"),
    };
    format!("{kind}{}", element.bits)
}

impl Imported {
    /// Takes over a tensor that is in `device`'s memory. Host memory suits the CPU and the simulator.
    ///
    /// # Safety
    /// The tensor describes its memory truly. Its producer has ordered its work before the handle's [stream](Device::raw_stream), and
    /// leaves the elements alone until this is dropped.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// # let device = Device::best()?;
    /// # let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// # let tensor = unsafe { exported.to_dlpack(device.raw_stream()) }?;
    /// // SAFETY: nothing else touches the array.
    /// let mut imported = unsafe { Imported::new(&device, tensor) }?;
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub unsafe fn new<M: ManagedTensorBase + 'static>(device: &Device, managed: Managed<M>) -> Result<Self> {
        let tensor = managed.validate().map_err(invalid)?;
        let place = match tensor.device() {
            DLDevice { device_type: DLDeviceType::CUDAHOST, .. } => DLDevice::CPU,
            DLDevice { device_type: DLDeviceType::CUDAMANAGED, device_id } => DLDevice::cuda(device_id),
            place => place,
        };
        if place != place_of(device) {
            return Err(error(
                ErrorKind::DeviceMismatch,
                format_args!("the tensor is on {:?}, but the work is on {device}", tensor.device()),
            ));
        }
        let shape = Vec::from_iter(tensor.shape().iter().map(|&len| len as usize));
        // CuPy divides a negative stride in bytes as if it were unsigned. In bytes, which wrap, both forms are the same.
        let size = tensor.dtype().element_size().max(1);
        let signed = |&stride: &i64| (stride as isize).wrapping_mul(size as isize) / size as isize;
        let strides = Vec::from_iter(tensor.strides_or_compact().map_err(invalid)?.iter().map(signed));
        let reaches = || shape.iter().zip(&strides).map(|(&len, &stride)| (len as isize - 1) * stride);
        let [offset, span] = match shape.contains(&0) {
            true => [0, 0],
            false => [
                reaches().map(|reach| reach.min(0).unsigned_abs()).sum(),
                reaches().map(isize::unsigned_abs).sum::<usize>() + 1,
            ],
        };
        let element = tensor.dtype();
        let start = tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize - offset * size;
        let claim = Claim::new(place, start..start + span * size)?;
        // SAFETY: the tensor is valid for as long as its owner.
        let is_read_only = unsafe { &*managed.as_ptr() }.flags().contains(DlpackFlags::READ_ONLY);
        Ok(Self {
            device: device.clone(),
            element,
            is_read_only,
            start,
            span,
            offset,
            shape,
            strides,
            claim,
            _owner: managed.into_deleter(),
        })
    }

    /// Whether its elements are `T`s. A tensor of `bool` holds `u8`s too, but only to read.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// # let device = Device::best()?;
    /// # let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// # let tensor = unsafe { exported.to_dlpack(device.raw_stream()) }?;
    /// # let mut imported = unsafe { Imported::new(&device, tensor) }?;
    /// assert!(imported.holds::<i32>() && !imported.holds::<f32>());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn holds<T: DlpackElement>(&self) -> bool {
        self.element.is::<T>()
            || (self.element.code == DLDataTypeCode::BOOL
                && DLDataType::U8.is::<T>()
                && self.element.bits == 8)
    }

    /// The elements, which must be `T`s.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// # let device = Device::best()?;
    /// # let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// # let tensor = unsafe { exported.to_dlpack(device.raw_stream()) }?;
    /// # let mut imported = unsafe { Imported::new(&device, tensor) }?;
    /// assert_eq!(imported.view::<i32>()?.sum()?, 6);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn view<T: DlpackElement + Pod>(&self) -> Result<ArrayView<'_, T>> {
        // SAFETY: the span is aligned, allocated and ordered before the queue until the drop has waited, and no other claim writes it.
        let all = unsafe { DeviceSlice::from_raw_parts(&self.device, self.first::<T>()?, self.span) };
        strided(all, self.offset, &self.shape, &self.strides)
    }

    /// The elements, to write. It is an error if the tensor is read-only, repeats an element, or overlaps another imported one.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// # let device = Device::best()?;
    /// # let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// # let tensor = unsafe { exported.to_dlpack(device.raw_stream()) }?;
    /// # let mut imported = unsafe { Imported::new(&device, tensor) }?;
    /// imported.view_mut::<i32>()?.sort()?;
    /// assert_eq!(imported.view::<i32>()?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn view_mut<T: DlpackElement + Pod>(&mut self) -> Result<ArrayViewMut<'_, T>> {
        let first = self.first::<T>()?;
        if self.is_read_only || !self.element.is::<T>() {
            return Err(invalid("it is read-only"));
        }
        self.claim.upgrade()?;
        // SAFETY: the span is aligned, allocated and ordered before the queue until the drop has waited, and no other claim touches it.
        let all = unsafe { DeviceSliceMut::from_raw_parts_mut(&self.device, first, self.span) };
        strided_mut(all, self.offset, &self.shape, &self.strides)
    }

    fn first<T: DlpackElement>(&self) -> Result<*mut T> {
        if !self.holds::<T>() {
            return Err(invalid(format_args!(
                "it holds {}, and {} is needed",
                name_of(self.element),
                name_of(DLDataType::of::<T>())
            )));
        }
        let first = with_exposed_provenance_mut::<T>(self.start);
        if self.span == 0 || first.is_aligned() {
            Ok(first)
        } else {
            Err(invalid("its elements are not aligned; pass a copy"))
        }
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // A wait fails only once the context has ended, and with it all work.
        _ = wait_quietly(&self.device);
    }
}

impl fmt::Debug for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Imported({}{:?} on {})", name_of(self.element), self.shape, self.device)
    }
}
