//! Makes, resizes, clones and moves the types that own their elements.

use super::{Data, DataMut};
use crate::array::column::FlatColumnMut;
use crate::array::layout::Layout;
use crate::array::{DeviceArray, DeviceSliceMut, DeviceVec, UnifiedVec};
use crate::error::Result;
use crate::ops::Generate;
use crate::runtime::backend::Memory;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use bytemuck::Pod;
use warpcraft_kernels::ops::generators::Arange;
use warpcraft_std::number::Number;

macro_rules! vectors {
    ($($name:ident $memory:ident),*) => {$(
        #[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
        impl<T: Pod> $name<T> {
            /// # Safety
            /// `write` sets every element unless it fails, and reads none.
            unsafe fn written(device: &Device, len: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
                // SAFETY: the buffer has room for `len` elements, and the vector escapes only once `write` has set them all.
                let mut vector = unsafe { Self::from_buffer(Buffer::of::<T>(device, len, Memory::$memory)?, len) };
                write(&mut vector).map(|()| vector)
            }

            /// A copy of a host slice.
            pub fn from_slice(device: &Device, elements: &[T]) -> Result<Self> {
                // SAFETY: the copy sets every element.
                unsafe { Self::written(device, elements.len(), |vector| vector.copy_from(elements)) }
            }

            /// `len` zeros.
            pub fn zeros(device: &Device, len: usize) -> Result<Self> {
                // SAFETY: every byte is set.
                unsafe { Self::written(device, len, |vector| vector.buffer.zero(vector.buffer.bytes)) }
            }

            /// `len` copies of `value`.
            pub fn filled(device: &Device, len: usize, value: T) -> Result<Self> {
                // SAFETY: the fill sets every element.
                unsafe { Self::written(device, len, |vector| vector.fill(value)) }
            }

            /// The numbers `0..len`, converted as `as` does.
            pub fn arange(device: &Device, len: usize) -> Result<Self> where T: Number {
                // SAFETY: the fill sets every element.
                unsafe { Self::written(device, len, |vector| vector.fill_with(Arange::default())) }
            }

            /// A copy on the same device. `clone` does the same, but panics where this fails.
            pub fn try_clone(&self) -> Result<Self> {
                // SAFETY: the copy sets every element.
                unsafe { Self::written(self.device(), self.len, |vector| vector.copy_from(self)) }
            }

            /// Cuts it to `len` elements, or adds copies of `value`. Cutting keeps the memory for later growth.
            pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
                let kept = self.len.min(len);
                if len <= self.buffer.bytes / size_of::<T>() {
                    let room = FlatColumnMut::of_buffer_mut(&mut self.buffer, size_of::<T>(), Layout::flat(len));
                    DeviceSliceMut::<T>::of(room, kept..)?.fill(value)?;
                    self.len = len;
                } else {
                    let write = |grown: &mut Self| {
                        grown.slice_mut(..kept)?.copy_from(self)?;
                        grown.slice_mut(kept..)?.fill(value)
                    };
                    // SAFETY: the copy and the fill set every element between them.
                    *self = unsafe { Self::written(&self.buffer.device, len, write) }?;
                }
                Ok(())
            }

            /// Moves it to another handle, whose later work sees all that was queued on this one.
            ///
            /// Between handles of one GPU nothing is copied and nothing waits. After an error it is where it was.
            pub fn move_to(&mut self, device: &Device) -> Result<()> {
                self.buffer.expect_no_graph("move data to another handle")?;
                if device.shares_memory_with(&self.buffer.device) {
                    return self.buffer.hand_to(device);
                }
                *self = Self::from_slice(device, &self.to_vec()?)?;
                Ok(())
            }
        }
    )*};
}
vectors!(DeviceVec Device, UnifiedVec Unified);

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<T: Pod> DeviceArray<T> {
    /// # Safety
    /// `write` sets every element unless it fails, and reads none.
    unsafe fn written(
        device: &Device,
        shape: &[usize],
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        // SAFETY: the vector escapes only once `write` has set every element.
        let elements = unsafe { DeviceVec::written(device, layout.len(), |_| Ok(())) }?;
        let mut array = Self { elements, layout };
        write(&mut array).map(|()| array)
    }

    /// A copy of a host slice that holds the elements of `shape` in row-major order.
    pub fn from_slice(device: &Device, shape: impl AsRef<[usize]>, elements: &[T]) -> Result<Self> {
        let layout = Layout::flat(elements.len()).reshaped(shape.as_ref())?;
        Ok(Self { elements: DeviceVec::from_slice(device, elements)?, layout })
    }

    /// An array of zeros.
    pub fn zeros(device: &Device, shape: impl AsRef<[usize]>) -> Result<Self> {
        let layout = Layout::contiguous(shape.as_ref())?;
        Ok(Self { elements: DeviceVec::zeros(device, layout.len())?, layout })
    }

    /// An array of copies of `value`.
    pub fn filled(device: &Device, shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        // SAFETY: the fill sets every element.
        unsafe { Self::written(device, shape.as_ref(), |array| array.fill(value)) }
    }

    /// An array in which each element is `op` of its index.
    pub fn from_fn<G: Generate<N, Output = T>, const N: usize>(
        device: &Device,
        shape: impl AsRef<[usize]>,
        op: G,
    ) -> Result<Self> {
        // SAFETY: the fill sets every element.
        unsafe { Self::written(device, shape.as_ref(), |array| array.fill_with(op)) }
    }

    /// A copy of an ndarray array or view, with any strides.
    #[cfg(feature = "ndarray")]
    pub fn from_ndarray<D: ndarray::Dimension>(
        device: &Device,
        array: &ndarray::ArrayRef<T, D>,
    ) -> Result<Self> {
        match array.as_slice() {
            Some(elements) => Self::from_slice(device, array.shape(), elements),
            None => {
                let mut elements = crate::algorithms::permute::transfer::host_vec(array.len())?;
                elements.extend(array.iter().copied());
                Self::from_slice(device, array.shape(), &elements)
            }
        }
    }

    /// A copy on the same device. `clone` does the same, but panics where this fails.
    pub fn try_clone(&self) -> Result<Self> {
        self.copied()
    }

    /// Moves it to another handle, as [`DeviceVec::move_to`] does.
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        self.elements.move_to(device)
    }
}

macro_rules! clone {
    ($($name:ident)*) => {$(
        impl<T: Pod> Clone for $name<T> {
            /// Panics if the device is out of memory. `try_clone` returns that error.
            fn clone(&self) -> Self {
                self.try_clone().unwrap_or_else(|error| panic!("{error}"))
            }
        }
    )*};
}
clone!(DeviceVec UnifiedVec DeviceArray);
