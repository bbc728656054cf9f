//! An array that other libraries may take.

use crate::{invalid, place_of};
use dlpark::ffi::DLDataType;
use dlpark::metadata::Dynamic;
use dlpark::{DlpackElement, Managed, ManagedTensorBase, versioned};
use std::ffi::c_void;
use std::fmt;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use warpcraft::__private::adapters::{follow, gpu_index, on_stream, wait_for_gpu};
use warpcraft::{Data, DataMut, Device, DeviceArray, Pod, Result};

/// CUDA's legacy default stream, as DLPack names it.
pub(crate) const DEFAULT_STREAM: *mut c_void = std::ptr::without_provenance_mut(1);

/// An array that other libraries may take. It is freed when this and all their tensors are gone. The [crate's page](crate) has an example.
///
/// With the feature `python` it is a Python object, for `torch.from_dlpack` and its like.
#[derive(Clone)]
#[cfg_attr(feature = "python", pyo3::pyclass(frozen, module = "warpcraft"))]
pub struct Exported(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) device: Device,
    element: DLDataType,
    address: usize,
    shape: Vec<i64>,
    /// Whether a consumer has named the default stream, and whether one has named another or none.
    used_on: [AtomicBool; 2],
    array: Option<Box<dyn Send + Sync>>,
}

impl Exported {
    /// Takes over a vector or an array.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// let device = Device::best()?;
    /// let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn new<T: DlpackElement + Pod>(array: impl Into<DeviceArray<T>>) -> Self {
        let mut array = array.into();
        Self(Arc::new(Shared {
            device: array.device().clone(),
            element: DLDataType::of::<T>(),
            address: array.as_mut_ptr().expose_provenance(),
            shape: array.shape().iter().map(|&len| len as i64).collect(),
            used_on: Default::default(),
            array: Some(Box::new(array)),
        }))
    }

    /// A tensor for a consumer, whose CUDA stream is made to wait for the array. With no stream the consumer must see to that.
    ///
    /// # Safety
    /// Any stream is a valid one of the array's GPU.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_dlpack::*};
    /// # let device = Device::best()?;
    /// # let exported = Exported::new(DeviceVec::from_slice(&device, &[3i32, 1, 2])?);
    /// // SAFETY: the stream is the handle's own.
    /// let tensor = unsafe { exported.to_dlpack(device.raw_stream()) }?;
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub unsafe fn to_dlpack(&self, stream: Option<*mut c_void>) -> Result<versioned::Dlpack> {
        // SAFETY: any stream is a valid one of the array's GPU.
        unsafe { self.order_before(stream) }.and_then(|()| self.tensor())
    }

    /// # Safety
    /// Any stream is a valid one of the array's GPU.
    pub(crate) unsafe fn order_before(&self, stream: Option<*mut c_void>) -> Result<()> {
        let Shared { device, used_on, .. } = &*self.0;
        let Some(index) = gpu_index(device).filter(|_| stream != device.raw_stream()) else { return Ok(()) };
        used_on[usize::from(stream.is_none_or(|stream| stream.addr() > DEFAULT_STREAM.addr()))]
            .store(true, Relaxed);
        // SAFETY: the stream outlives this handle, which stays on this thread.
        stream.map_or(Ok(()), |stream| follow(&unsafe { on_stream(index, stream, None, true) }?, device))
    }

    pub(crate) fn tensor<M: ManagedTensorBase>(&self) -> Result<Managed<M>> {
        let Shared { device, element, address, shape, .. } = &*self.0;
        let mut tensor =
            Dynamic::compact(shape.as_slice()).initialize_as::<M>(self.0.clone()).map_err(invalid)?;
        // DLPack wants no address for no elements.
        let address = if shape.contains(&0) { 0 } else { *address };
        tensor
            .set_data(with_exposed_provenance_mut(address))
            .set_dtype(*element)
            .set_device(place_of(device));
        // SAFETY: the tensor holds the array, which is contiguous and has this type and shape.
        Ok(unsafe { tensor.finish() })
    }
}

/// The array is freed on its own stream, so that must first catch up with its consumers. Only the default stream is sure to be
/// still there, so for any other the whole GPU is waited for.
impl Drop for Shared {
    fn drop(&mut self) {
        let caught_up =
            match (gpu_index(&self.device), self.used_on.each_mut().map(|is_used| *is_used.get_mut())) {
                (_, [_, true]) => wait_for_gpu(&self.device),
                // SAFETY: the default stream is always valid.
                (Some(index), [true, _]) => unsafe { on_stream(index, DEFAULT_STREAM, None, true) }
                    .and_then(|consumer| follow(&self.device, &consumer)),
                _ => Ok(()),
            };
        // That fails while a graph is being captured. A consumer may then still be at work, so the array is never freed.
        if caught_up.is_err() {
            std::mem::forget(self.array.take());
        }
    }
}

impl fmt::Debug for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Exported({:?} on {})", self.0.shape, self.0.device)
    }
}
