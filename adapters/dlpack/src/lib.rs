//! Exchanges arrays with other libraries by [DLPack](https://dmlc.github.io/dlpack/latest/), with no copy. The feature `python` adds
//! the protocol of PyTorch, CuPy, JAX and NumPy, for extensions that are written with PyO3.
//!
//! ```
//! use warpcraft::prelude::*;
//! use warpcraft_dlpack::{Exported, Imported};
//!
//! let device = Device::best()?;
//! let exported = Exported::new(DeviceArray::from_slice(&device, [2, 2], &[4, 1, 3, 2])?);
//! // SAFETY: the consumer's stream is the handle's own, and nothing else touches the array.
//! let mut imported = unsafe { Imported::new(&device, exported.to_dlpack(device.raw_stream())?) }?;
//! imported.view_mut::<i32>()?.sort()?;
//! assert_eq!(imported.view::<i32>()?.to_vec()?, [1, 2, 3, 4]);
//! # Ok::<(), warpcraft::Error>(())
//! ```

mod claims;
mod exported;
mod imported;
#[cfg(feature = "python")]
mod python;

pub use dlpark;
pub use exported::Exported;
pub use imported::Imported;
#[cfg(feature = "python")]
pub use python::to_python_error;

use dlpark::ffi::DLDevice;
use warpcraft::__private::adapters::{error, gpu_index};
use warpcraft::{Device, Error, ErrorKind};

/// Where DLPack says that a handle's memory is.
fn place_of(device: &Device) -> DLDevice {
    gpu_index(device).map_or(DLDevice::CPU, |index| DLDevice::cuda(index as i32))
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    error(ErrorKind::InvalidArgument, format_args!("cannot use the DLPack tensor: {cause}"))
}
