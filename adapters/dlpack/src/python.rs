//! The Python protocol: `__dlpack__` and `__dlpack_device__`.

use crate::exported::DEFAULT_STREAM;
use crate::{Exported, Imported, place_of};
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{
    CudaStreamRequest, DlpackStream, ExportRequest, ImportRequest, ImportedDlpack, StreamArg,
};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::ffi::c_void;
use std::ptr::without_provenance_mut;
use warpcraft::{Device, Error, ErrorKind};

/// A `ValueError` for a bad argument, a `MemoryError` for too little memory, and else a `RuntimeError`.
///
/// ```
/// # use {pyo3::prelude::*, warpcraft::prelude::*, warpcraft_dlpack::*};
/// #[pyfunction]
/// fn sort(mut array: Imported) -> PyResult<()> {
///     array.view_mut::<f32>().and_then(|mut array| array.sort()).map_err(to_python_error)
/// }
/// ```
pub fn to_python_error(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Shape | ErrorKind::DeviceMismatch | ErrorKind::InvalidArgument => {
            PyValueError::new_err(error.to_string())
        }
        ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

struct Consumer(*mut c_void);

// SAFETY: it is the stream of the handle that will use the tensor, which lives as long as the process.
unsafe impl DlpackStream for Consumer {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        Ok(stream::cuda(self.0))
    }
}

/// Takes any object that has `__dlpack__`, on [`Device::cpu`] or the [`Device::cuda`] of its GPU. Work on it follows all that its
/// library has queued on its current stream. As with any buffer, Python must not change it meanwhile.
impl FromPyObject<'_, '_> for Imported {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if !object.hasattr("__dlpack__")? {
            return Err(PyTypeError::new_err(format!(
                "expected an array with `__dlpack__`, and got {}",
                object.get_type().name()?
            )));
        }
        let request = ImportRequest::new(object)?;
        let place = request.device()?;
        let device = match place.device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => Device::cpu(),
            DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => {
                Device::cuda(place.device_id as usize).map_err(to_python_error)?
            }
            _ => {
                return Err(PyValueError::new_err(format!(
                    "the array is on {place:?}, which is neither the CPU nor an NVIDIA GPU"
                )));
            }
        };
        let consumer = device.raw_stream().map(Consumer);
        // SAFETY: by the protocol the tensor is true, and its producer has ordered its work before the stream that it was told.
        unsafe {
            match request.import(consumer.as_ref().map(|consumer| consumer as _), None)? {
                ImportedDlpack::Legacy(tensor) => Self::new(&device, tensor),
                ImportedDlpack::Versioned(tensor) => Self::new(&device, tensor),
            }
        }
        .map_err(to_python_error)
    }
}

#[pymethods]
impl Exported {
    fn __dlpack_device__(&self) -> (u32, i32) {
        let place = place_of(&self.0.device);
        (place.device_type.0, place.device_id)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        let stream = match request.cuda_stream()? {
            CudaStreamRequest::NoSync => None,
            CudaStreamRequest::Omitted | CudaStreamRequest::LegacyDefault => Some(DEFAULT_STREAM),
            CudaStreamRequest::PerThreadDefault => Some(without_provenance_mut(2)),
            CudaStreamRequest::Pointer(stream) => Some(std::ptr::with_exposed_provenance_mut(stream)),
        };
        // SAFETY: by the protocol the consumer names a valid stream of the array's GPU.
        unsafe { self.order_before(stream) }.map_err(to_python_error)?;
        let (place, flags) = (place_of(&self.0.device), dlpark::DlpackFlags::empty());
        request.export_zero_copy(
            py,
            place,
            flags,
            || self.tensor().map_err(to_python_error),
            || self.tensor().map_err(to_python_error),
        )
    }
}
