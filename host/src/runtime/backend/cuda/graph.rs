//! A CUDA graph, made by capturing a stream. Every function but the drop needs the context to be current.

use super::gpu::Gpu;
use super::status::{check, fetch};
use crate::error::Result;
use cust::sys;
use std::ptr::null_mut;

pub(super) struct Graph(&'static Gpu, sys::CUgraphExec);

// SAFETY: the driver's handles may be used from any thread, and the owner of a graph launches it through an exclusive borrow.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

pub(super) fn is_capturing(stream: sys::CUstream) -> Result<bool> {
    let idle = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the driver writes one status.
    fetch(idle, "query a stream", |status| unsafe { sys::cuStreamIsCapturing(stream, status) })
        .map(|status| status != idle)
}

impl Graph {
    /// In this mode a capture forbids other threads nothing.
    pub(super) fn begin(stream: sys::CUstream) -> Result<()> {
        // SAFETY: the stream is valid.
        check(
            unsafe {
                sys::cuStreamBeginCapture_v2(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
            },
            "record a graph",
        )
    }

    pub(super) fn end(gpu: &'static Gpu, stream: sys::CUstream) -> Result<Self> {
        // SAFETY: the stream is valid, and each call writes one handle. An instance does not need its graph.
        unsafe {
            let graph = fetch(null_mut(), "record a graph", |graph| sys::cuStreamEndCapture(stream, graph))?;
            let instance = fetch(null_mut(), "prepare a graph", |instance| {
                sys::cuGraphInstantiateWithFlags(instance, graph, 0)
            });
            sys::cuGraphDestroy(graph);
            instance.map(|instance| Self(gpu, instance))
        }
    }

    /// # Safety
    /// The memory and code that it uses are still there, and its work is sound on this stream now.
    pub(super) unsafe fn launch(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: both handles are valid, and the work is sound.
        check(unsafe { sys::cuGraphLaunch(self.1, stream) }, "replay a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _entered = self.0.enter();
        // SAFETY: it is not launched again, and the driver lets a launch finish.
        unsafe { sys::cuGraphExecDestroy(self.1) };
    }
}
