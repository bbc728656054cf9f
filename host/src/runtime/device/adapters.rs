//! What the adapter crates need beyond the public interface. They are released with this crate, and pin its version.

use super::{Device, Id};
use crate::array::{ArrayView, ArrayViewMut, DeviceSlice, DeviceSliceMut};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::runtime::backend::{self, GivenStream};
use bytemuck::Pod;
use std::ffi::c_void;
use std::fmt::Display;

pub use crate::api::partial::{accumulate, finish, scan_after};
pub use crate::table::partial::{merge_groups, partial_groups};

/// An error of this kind.
pub fn error(kind: ErrorKind, message: impl Display) -> Error {
    Error::new(kind, format_args!("{message}"))
}

/// [`Device::from_raw_stream`], with an owner that keeps the stream alive.
///
/// # Safety
/// The stream is valid for as long as the owner, or else outlives the handle. If the handle `stays_on_thread`, no other thread uses it.
pub unsafe fn on_stream(
    index: usize,
    raw: *mut c_void,
    owner: Option<Box<dyn Send + Sync>>,
    stays_on_thread: bool,
) -> Result<Device> {
    const PER_THREAD_STREAM: usize = 2;
    ensure!(
        stays_on_thread || raw.addr() != PER_THREAD_STREAM,
        InvalidArgument,
        "a handle needs one stream for all threads, not CUDA's per-thread stream"
    );
    // SAFETY: the stream is a live one, and outlives the queue.
    let opened = unsafe { backend::cuda::open(index, Some(GivenStream { raw, owner })) }?;
    let device = Device::new(Id(Id::FIRST_GPU + index as u64).another(), opened, None);
    device.0.mailbox.open_for_graphs(device.backend()).map(|()| device)
}

/// The index of a handle's GPU.
pub fn gpu_index(device: &Device) -> Option<usize> {
    device.id().gpu()
}

/// Fails any graph that this thread is recording on a handle. `what` completes "a graph cannot record ...".
pub fn refuse_recording(device: &Device, what: &str) -> Result<()> {
    device.recorder().map_or(Ok(()), |recorder| Err(recorder.refuse(what)))
}

/// The number of GPUs.
pub fn gpu_count() -> Result<usize> {
    backend::cuda::count()
}

/// Runs `work` with a handle's CUDA context current.
pub fn in_context(device: &Device, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    device.queue().in_context(work)
}

/// Holds a handle's later work back until another on the same hardware has done all that it has queued.
pub fn follow(device: &Device, other: &Device) -> Result<()> {
    assert!(device.shares_memory_with(other));
    device.follow(other)
}

/// Waits for a handle, and leaves any fault for its next wait.
pub fn wait_quietly(device: &Device) -> Result<()> {
    device.queue().wait()
}

/// Waits for every stream of a handle's GPU.
pub fn wait_for_gpu(device: &Device) -> Result<()> {
    device.queue().wait_for_all()
}

/// [`Data::view_strided`](crate::Data::view_strided), which may outlive the slice.
pub fn strided<'a, T: Pod>(
    slice: DeviceSlice<'a, T>,
    offset: usize,
    shape: &[usize],
    strides: &[isize],
) -> Result<ArrayView<'a, T>> {
    slice.column.restrided(offset, shape, strides).map(ArrayView::of)
}

/// [`strided`], to write.
pub fn strided_mut<'a, T: Pod>(
    slice: DeviceSliceMut<'a, T>,
    offset: usize,
    shape: &[usize],
    strides: &[isize],
) -> Result<ArrayViewMut<'a, T>> {
    slice.column.restrided_mut(offset, shape, strides).map(ArrayView::of)
}
