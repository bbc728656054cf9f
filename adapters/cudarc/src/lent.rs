//! Warpcraft's memory as cudarc sees it.

use crate::SharedStream;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg, SyncOnDrop,
};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use warpcraft::__private::adapters::{error, refuse_recording};
use warpcraft::{Data, ErrorKind, Pod, Result};

/// Data that is borrowed as `B` says: `&[T]` or `&mut [T]`. A call that uses it on another stream than the shared one waits for that stream.
#[derive(Debug)]
pub struct Lent<'a, B> {
    address: CUdeviceptr,
    len: usize,
    stream: &'a Arc<CudaStream>,
    borrow: PhantomData<B>,
}

impl<'a, B> Lent<'a, B> {
    pub(crate) fn new<T: Pod>(shared: &'a SharedStream, data: &impl Data<T>) -> Result<Self> {
        if data.device() != &shared.device {
            let message = format!(
                "the data is on {}, and the shared stream is {}; bring it over with `move_to`",
                data.device(),
                shared.device
            );
            return Err(error(ErrorKind::DeviceMismatch, message));
        }
        refuse_recording(&shared.device, "cudarc's calls")?;
        let run = data.slice(..)?;
        Ok(Self {
            address: run.as_ptr().expose_provenance() as u64,
            len: run.len(),
            stream: &shared.stream,
            borrow: PhantomData,
        })
    }

    fn use_on<'s>(&self, stream: &'s CudaStream) -> (CUdeviceptr, SyncOnDrop<'s>) {
        if *stream == **self.stream {
            return (self.address, SyncOnDrop::Sync(None));
        }
        stream.context().record_err(stream.join(self.stream));
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

impl<T, B: Deref<Target = [T]>> DeviceSlice<T> for Lent<'_, B> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl<T, B: Deref<Target = [T]>> DevicePtr<T> for Lent<'_, B> {
    fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (CUdeviceptr, SyncOnDrop<'s>) {
        self.use_on(stream)
    }
}

impl<T> DevicePtrMut<T> for Lent<'_, &mut [T]> {
    fn device_ptr_mut<'s>(&'s mut self, stream: &'s CudaStream) -> (CUdeviceptr, SyncOnDrop<'s>) {
        self.use_on(stream)
    }
}

/// The argument is a pointer. The launch must be on the shared stream.
// SAFETY: it pushes the address as a plain value, which outlives the launch's arguments.
unsafe impl<'a, 'b: 'a, B> PushKernelArg<&'b Lent<'_, B>> for LaunchArgs<'a> {
    fn arg(&mut self, lent: &'b Lent<'_, B>) -> &mut Self {
        self.arg(&lent.address)
    }
}
