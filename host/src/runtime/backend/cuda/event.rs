//! A CUDA event as a [`Mark`].

use super::gpu::Gpu;
use super::status::{check, fetch};
use crate::error::Result;
use crate::runtime::backend::Mark;
use cust::sys;
use std::ptr::null_mut;
use std::sync::PoisonError;

/// It is kept for reuse, since making one takes long enough to show in the time of a small job.
pub(super) struct Event(&'static Gpu, sys::CUevent);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// The context must be current.
    pub(super) fn record(gpu: &'static Gpu, stream: sys::CUstream) -> Result<Self> {
        let idle = gpu.idle_events.lock().unwrap_or_else(PoisonError::into_inner).pop();
        // SAFETY: the driver writes one handle, which is then valid. A stream that was told to wait for an earlier
        // record of an event is not affected by a later one.
        unsafe {
            let create = || fetch(null_mut(), "create an event", |event| sys::cuEventCreate(event, 0));
            let event = Self(gpu, idle.map_or_else(create, Ok)?);
            check(sys::cuEventRecord(event.1, stream), "record an event").map(|()| event)
        }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the event is valid.
        check(unsafe { sys::cuEventSynchronize(self.1) }, "wait for the GPU")
    }

    pub(super) fn of(mark: &Mark) -> sys::CUevent {
        mark.downcast_ref::<Self>().map_or(null_mut(), |event| event.1)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.0.idle_events.lock().unwrap_or_else(PoisonError::into_inner).push(self.1);
    }
}
