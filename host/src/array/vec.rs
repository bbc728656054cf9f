//! Vectors that own device memory. Their constructors are in `api/create.rs`.

use super::column::Column;
use super::layout::Layout;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;
use std::slice;

macro_rules! vectors {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub struct $name<T> {
            pub(crate) buffer: Buffer,
            pub(crate) len: usize,
            element: PhantomData<fn() -> T>,
        }

        impl<T: Pod> $name<T> {
            /// # Safety
            /// The buffer has room for `len` elements, which are written before anything reads them.
            pub(crate) unsafe fn from_buffer(buffer: Buffer, len: usize) -> Self {
                Self { buffer, len, element: PhantomData }
            }

            pub(crate) fn column(&self) -> Column<'_> {
                Column::of_buffer(&self.buffer, size_of::<T>(), Layout::flat(self.len)).strided()
            }
        }
    )*};
}

vectors! {
    /// A vector in a device's memory. Its algorithms are the methods of [`Data`](crate::Data) and
    /// [`DataMut`](crate::DataMut).
    ///
    /// It may be dropped while queued work still uses it, and it keeps its device alive.
    DeviceVec

    /// A vector that both the host and the device can address. Pages move to whichever touches them.
    ///
    /// It has every algorithm that a [`DeviceVec`] has. Creating and dropping one waits for the queue, and it
    /// cannot be larger than the GPU's free memory. Where the driver lacks concurrent managed access, as on Windows, WSL 2 and
    /// Jetson, it is pinned host memory, which kernels reach over the bus.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let mut keys = UnifiedVec::from_slice(&Device::best()?, &[5, 1, 9, 3, 7])?;
    /// keys.sort()?;
    /// assert_eq!(keys.as_slice()?, [1, 3, 5, 7, 9]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    UnifiedVec
}

impl<T: Pod> DeviceVec<T> {
    pub(crate) fn into_bytes(self) -> DeviceVec<u8> {
        // SAFETY: these are the bytes of the same elements.
        unsafe { DeviceVec::from_buffer(self.buffer, self.len * size_of::<T>()) }
    }
}

impl<T: Pod> UnifiedVec<T> {
    /// Waits for queued work, then lends the elements to the host.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.buffer.device.synchronize()?;
        // SAFETY: the queue is empty, and nothing can queue a write while `self` is borrowed.
        Ok(unsafe { slice::from_raw_parts(with_exposed_provenance_mut(self.buffer.address), self.len) })
    }

    /// Waits for queued work, then lends the elements to the host to change.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.buffer.expect_no_graph("lend unified memory to the host to change")?;
        self.buffer.device.synchronize()?;
        // SAFETY: the queue is empty, and nothing can queue any use while `self` is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(with_exposed_provenance_mut(self.buffer.address), self.len) })
    }

    /// Queues a move of the pages to the device, which is faster than faulting them in one by one.
    pub fn prefetch(&self) -> Result<()> {
        self.queue_prefetch(true)
    }

    /// Queues a move of the pages to the host.
    pub fn prefetch_to_host(&self) -> Result<()> {
        self.queue_prefetch(false)
    }

    fn queue_prefetch(&self, to_device: bool) -> Result<()> {
        if self.len == 0 {
            Ok(())
        } else {
            self.buffer.device.backend().prefetch(self.buffer.address, self.len * size_of::<T>(), to_device)
        }
    }
}
