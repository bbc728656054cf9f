//! Runs on candle's CUDA stream, and in its memory.

use crate::storage::{Call, Element, failed};
use candle_core::cuda::CudaDType;
use candle_core::cuda::cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr};
use candle_core::op::BackpropOp;
use candle_core::{CudaDevice, CudaStorage, Result, Storage, Tensor};
use std::cell::RefCell;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;
use warpcraft::__private::adapters::on_stream;
use warpcraft::{Device, DeviceSlice, DeviceSliceMut};

pub trait Sealed: CudaDType + DeviceRepr {}

/// The handles that a thread keeps. Each holds its stream, and a few megabytes of scratch.
const KEPT: usize = 8;

/// candle's usual stream is a different one in each thread, so each thread has its own handles.
fn handle(stream: &Arc<CudaStream>) -> Result<Device> {
    thread_local! {
        static HANDLES: RefCell<Vec<(Arc<CudaStream>, Device)>> = const { RefCell::new(Vec::new()) };
    }
    let among = |handles: &mut Vec<(Arc<CudaStream>, Device)>| {
        if let Some((_, device)) = handles.iter().find(|(known, _)| known == stream) {
            return Ok(device.clone());
        }
        // SAFETY: the handle holds the stream. Neither it nor any data on it leaves the calls of this crate, so it stays on this thread.
        let device = unsafe {
            on_stream(
                stream.context().ordinal(),
                stream.cu_stream().cast(),
                Some(Box::new(stream.clone())),
                true,
            )
        }
        .map_err(failed)?;
        handles.truncate(KEPT - 1);
        handles.insert(0, (stream.clone(), device.clone()));
        Ok(device)
    };
    // A thread that is ending may have lost them, and then opens one for the call.
    HANDLES.try_with(|handles| among(&mut handles.borrow_mut())).unwrap_or_else(|_| among(&mut Vec::new()))
}

/// Hands `work` all the elements of a storage.
pub(crate) fn read<T: Element, R>(
    storage: &CudaStorage,
    theirs: &candle_core::Device,
    work: impl FnOnce(&Call<'_>, DeviceSlice<'_, T>) -> Result<R>,
) -> Result<R> {
    let (slice, stream) = (storage.as_cuda_slice::<T>()?, storage.device.cuda_stream());
    let (call, (address, _guard)) = (Call { ours: handle(&stream)?, theirs }, slice.device_ptr(&stream));
    // SAFETY: the storage is borrowed, and candle writes and frees it on this stream. The guard tells its other streams of our work.
    work(&call, unsafe {
        DeviceSlice::from_raw_parts(&call.ours, with_exposed_provenance(address as usize), slice.len())
    })
}

/// A new tensor, all of which `write` fills unless it fails.
pub(crate) fn output<T: Element>(
    ours: &Device,
    theirs: &CudaDevice,
    shape: &[usize],
    write: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>,
) -> Result<Tensor> {
    let (len, stream) = (shape.iter().product(), theirs.cuda_stream());
    // SAFETY: the elements become a tensor only once they are written.
    let mut slice = unsafe { theirs.alloc::<T>(len) }?;
    let (address, guard) = slice.device_ptr_mut(&stream);
    // SAFETY: the memory is new, and was allocated on the handle's stream, where it is freed too. Any bits are a number.
    write(unsafe {
        DeviceSliceMut::from_raw_parts_mut(ours, with_exposed_provenance_mut(address as usize), len)
    })?;
    drop(guard);
    Ok(Tensor::from_storage(
        Storage::Cuda(CudaStorage::wrap_cuda_slice(slice, theirs.clone())),
        shape,
        BackpropOp::none(),
        false,
    ))
}
