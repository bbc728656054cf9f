//! Lends a tensor's storage to one call, and makes the tensors of its results.

use candle_core::{Error, Result, Storage, Tensor, WithDType, bail};
use warpcraft::{
    ArrayView, ArrayViewMut, Data, DataMut, Device, DeviceSlice, DeviceSliceMut, Number, bf16, f16,
};

/// The element types that both libraries have. This trait is sealed.
pub trait Element: Number + WithDType + Sealed {}

#[cfg(feature = "cuda")]
pub use crate::cuda::Sealed;
#[cfg(not(feature = "cuda"))]
pub trait Sealed {}

macro_rules! elements {
    ($($type:ty),*) => {$(
        impl Element for $type {}
        impl Sealed for $type {}
    )*};
}
elements!(u8, u32, i16, i32, i64, bf16, f16, f32, f64);

pub(crate) fn failed(error: warpcraft::Error) -> Error {
    Error::wrap(error)
}

thread_local! {
    /// A handle reports a bad input to whoever waits first, so each thread has its own.
    static CPU: warpcraft::Result<Device> = Device::cpu().fork();
}

/// The same device as each library names it.
pub(crate) struct Call<'a> {
    pub(crate) ours: Device,
    pub(crate) theirs: &'a candle_core::Device,
}

impl Call<'_> {
    /// Hands `work` a view of the tensor.
    pub(crate) fn on<T: Element, R>(
        tensor: &Tensor,
        work: impl FnOnce(&Call<'_>, ArrayView<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let (storage, layout) = tensor.storage_and_layout();
        let on_all = |call: &Call<'_>, all: DeviceSlice<'_, T>| {
            let strides = Vec::from_iter(layout.stride().iter().map(|&stride| stride as isize));
            work(
                call,
                all.view_strided(layout.start_offset().min(all.len()), layout.dims(), strides)
                    .map_err(failed)?,
            )
        };
        match &*storage {
            Storage::Cpu(storage) => {
                // A thread that is ending may have lost its handle.
                let ours = CPU.try_with(Clone::clone).unwrap_or_else(|_| Device::cpu().fork());
                let call = Call { ours: ours.map_err(failed)?, theirs: tensor.device() };
                on_all(&call, DeviceSlice::from_host(&call.ours, storage.as_slice()?).map_err(failed)?)
            }
            #[cfg(feature = "cuda")]
            Storage::Cuda(storage) => crate::cuda::read(storage, tensor.device(), on_all),
            _ => bail!(
                "warpcraft-candle runs on the CPU, and with its feature `cuda` on NVIDIA GPUs; this tensor is on {:?}",
                tensor.device().location()
            ),
        }
    }

    /// A new tensor, all of which `write` fills unless it fails.
    pub(crate) fn output<T: Element>(
        &self,
        shape: &[usize],
        write: impl FnOnce(ArrayViewMut<'_, T>) -> Result<()>,
    ) -> Result<Tensor> {
        let write_all = |mut all: DeviceSliceMut<'_, T>| write(all.view_mut(shape).map_err(failed)?);
        #[cfg(feature = "cuda")]
        if let candle_core::Device::Cuda(theirs) = self.theirs {
            return crate::cuda::output(&self.ours, theirs, shape, write_all);
        }
        let mut elements = vec![T::ZERO; shape.iter().product()];
        write_all(DeviceSliceMut::from_host_mut(&self.ours, &mut elements).map_err(failed)?)?;
        Tensor::from_vec(elements, shape, self.theirs)
    }
}
