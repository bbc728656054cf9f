//! Shares memory and a stream between Warpcraft and [cudarc], with no copy, no wait and no `unsafe`.
//!
//! ```no_run
//! use cudarc::driver::CudaContext;
//! use warpcraft::prelude::*;
//! use warpcraft_cudarc::SharedStream;
//!
//! let stream = CudaContext::new(0)?.new_stream()?;
//! let shared = SharedStream::new(&stream)?;
//! let mut theirs = stream.clone_htod(&[3u32, 1, 2])?;
//! shared.with_slice_mut(&mut theirs, |mut x| x.sort())?;
//! let ours = shared.with_slice(&theirs, |x| x.inclusive_scan(ops::Sum))?;
//! assert_eq!(stream.clone_dtoh(&shared.lend(&ours)?)?, [1, 3, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod lent;

pub use lent::Lent;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;
use warpcraft::__private::adapters::{error, on_stream};
use warpcraft::{Data, DataMut, Device, DeviceSlice, DeviceSliceMut, ErrorKind, Pod, Result};

/// cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`. This trait is sealed.
pub trait Slice: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! slices {
    ($($type:ty),*) => {$(
        impl<T> sealed::Sealed for $type {}
        impl<T> Slice for $type {}
    )*};
}
slices!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);

/// A stream of cudarc's on which both libraries queue their work, so that it runs in the order asked for. The [crate's page](crate) has an example.
#[derive(Clone, Debug)]
pub struct SharedStream {
    stream: Arc<CudaStream>,
    device: Device,
}

impl SharedStream {
    /// It takes any stream of a primary context but the per-thread one.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// let stream = CudaContext::new(0)?.new_stream()?;
    /// let shared = SharedStream::new(&stream)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        let context = stream.context();
        if !context.is_primary() {
            return Err(error(
                ErrorKind::InvalidArgument,
                "the stream is not in a primary context; open one with `CudaContext::new`",
            ));
        }
        // SAFETY: the handle holds the stream.
        let device = unsafe {
            on_stream(context.ordinal(), stream.cu_stream().cast(), Some(Box::new(stream.clone())), false)
        }?;
        Ok(Self { stream: stream.clone(), device })
    }

    /// Warpcraft's handle on the stream. Data that meets a borrowed slice, or is lent, must be on it.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// # let stream = CudaContext::new(0)?.new_stream()?;
    /// # let shared = SharedStream::new(&stream)?;
    /// let ours = DeviceVec::<f32>::zeros(shared.device(), 1000)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Hands `work` a slice or view that was allocated on this stream. What it queues is ordered with cudarc's uses on any stream.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// # let stream = CudaContext::new(0)?.new_stream()?;
    /// # let shared = SharedStream::new(&stream)?;
    /// let theirs = stream.clone_htod(&[3u32, 1, 2])?;
    /// assert_eq!(shared.with_slice(&theirs, |x| x.sum())?, 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_slice<T: Pod, R>(
        &self,
        slice: &(impl Slice + DevicePtr<T>),
        work: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.expect_own(slice.stream())?;
        let (address, _guard) = slice.device_ptr(&self.stream);
        // SAFETY: cudarc's own types give the address of their elements, and order this stream after their writes. The guard orders
        // their later writes after all that `work` queues, and they are freed on this stream.
        work(unsafe {
            DeviceSlice::from_raw_parts(&self.device, with_exposed_provenance(address as usize), slice.len())
        })
    }

    /// [`with_slice`](Self::with_slice), to write.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// # let stream = CudaContext::new(0)?.new_stream()?;
    /// # let shared = SharedStream::new(&stream)?;
    /// let mut theirs = stream.clone_htod(&[3u32, 1, 2])?;
    /// shared.with_slice_mut(&mut theirs, |mut x| x.sort())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_slice_mut<T: Pod, R>(
        &self,
        slice: &mut (impl Slice + DevicePtrMut<T>),
        work: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.expect_own(slice.stream())?;
        let len = slice.len();
        let (address, _guard) = slice.device_ptr_mut(&self.stream);
        // SAFETY: cudarc's own types give the address of their elements, and order this stream after their reads and writes. The guard
        // orders later ones after all that `work` queues. They are borrowed exclusively, and are freed on this stream.
        work(unsafe {
            DeviceSliceMut::from_raw_parts_mut(
                &self.device,
                with_exposed_provenance_mut(address as usize),
                len,
            )
        })
    }

    /// Lends contiguous data to whatever takes a `DevicePtr`, such as cuBLAS or a copy, or to a kernel's launch.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// # let stream = CudaContext::new(0)?.new_stream()?;
    /// # let shared = SharedStream::new(&stream)?;
    /// let ours = DeviceVec::<u32>::arange(shared.device(), 3)?;
    /// assert_eq!(stream.clone_dtoh(&shared.lend(&ours)?)?, [0, 1, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lend<'a, T: Pod>(&'a self, data: &'a impl Data<T>) -> Result<Lent<'a, &'a [T]>> {
        Lent::new(self, data)
    }

    /// [`lend`](Self::lend), as a `DevicePtrMut`.
    ///
    /// ```no_run
    /// # use {cudarc::driver::CudaContext, warpcraft::prelude::*, warpcraft_cudarc::SharedStream};
    /// # let stream = CudaContext::new(0)?.new_stream()?;
    /// # let shared = SharedStream::new(&stream)?;
    /// let mut ours = DeviceVec::<u32>::zeros(shared.device(), 3)?;
    /// stream.memcpy_htod(&[3, 1, 2], &mut shared.lend_mut(&mut ours)?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lend_mut<'a, T: Pod>(&'a self, data: &'a mut impl DataMut<T>) -> Result<Lent<'a, &'a mut [T]>> {
        Lent::new(self, data)
    }

    fn expect_own(&self, stream: &CudaStream) -> Result<()> {
        let message = "the slice was allocated on another stream; make a `SharedStream` of that one";
        if *stream == *self.stream { Ok(()) } else { Err(error(ErrorKind::DeviceMismatch, message)) }
    }
}
