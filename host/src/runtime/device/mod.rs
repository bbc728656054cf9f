//! A handle on one queue of one back end.

pub mod adapters;
mod faults;
pub(crate) mod hooks;
mod id;
mod open;
pub(crate) mod recorder;
mod usage;

pub(crate) use id::Id;

use super::backend::host::Simulation;
use super::backend::{self, Backend, LaunchLimits, Limits, Mark, Opened};
use crate::error::{Error, Result, ensure, error};
use faults::Mailbox;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use usage::Usage;
use warpcraft_sim::AccessCounts;

/// Where data lives and work runs: a GPU, the CPU, or the checking simulator.
///
/// A handle owns one queue, on which work runs in the order that it was asked for. Clones share it. Only
/// [`synchronize`](Self::synchronize), and calls that move data to or from the host, wait for it.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    id: Id,
    opened: Opened,
    simulation: Option<Simulation>,
    usage: Usage,
    mailbox: Mailbox,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.mailbox.close(&*self.opened.backend);
    }
}

impl Device {
    /// Waits for everything that has been queued, and reports any fault in it.
    ///
    /// A bad index or offset is reported once, by this or by whichever other call on the handle waits first, in any
    /// thread. So give threads that do unrelated work, such as tests, each a [`fork`](Self::fork).
    pub fn synchronize(&self) -> Result<()> {
        #[cfg(any(feature = "nvtx", feature = "tracing"))]
        let _call = crate::trace::call!("synchronize");
        self.backend().wait().and_then(|()| self.0.mailbox.read(false))
    }

    /// [`synchronize`](Self::synchronize), but only as far as a mark of this handle.
    pub(crate) fn wait_for(&self, mark: &Mark) -> Result<()> {
        self.backend().wait_for(mark).and_then(|()| self.0.mailbox.read(false))
    }

    /// [`synchronize`](Self::synchronize), but a fault stays for the next wait.
    pub(crate) fn peek(&self) -> Result<()> {
        self.backend().wait().and_then(|()| self.0.mailbox.read(true))
    }

    /// The hardware's name.
    pub fn name(&self) -> &str {
        &self.0.opened.name
    }

    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        self.0.id.gpu().is_some()
    }

    /// Whether this is the simulator.
    pub fn is_simulator(&self) -> bool {
        self.0.simulation.is_some()
    }

    /// The bytes of memory in all.
    pub fn total_memory(&self) -> usize {
        self.limits().memory
    }

    /// The bytes that could be allocated now.
    pub fn free_memory(&self) -> Result<usize> {
        self.backend().free_memory()
    }

    /// The GPU's multiprocessors, or the CPU's threads.
    pub fn multiprocessors(&self) -> usize {
        self.limits().multiprocessors
    }

    /// The largest launch that it accepts.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let limits = Device::simulator_for("sm_86", 0)?.launch_limits();
    /// assert_eq!((limits.shared_bytes, limits.threads), (99 * 1024 - 512, 1024));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn launch_limits(&self) -> LaunchLimits {
        self.limits().of_launches()
    }

    /// The handle's `CUstream`, if it is a GPU's. Work that another library queues on it is ordered with ours. While this
    /// thread [records a graph](crate::graph), it is the stream that is being captured.
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.backend().raw_stream()
    }

    /// Counts the uncoalesced accesses and bank conflicts of the launches that `work` makes from this thread.
    /// Only the simulator can.
    ///
    /// It sees every access through a `View`, `Out`, `Atomics`, `Scatter` or shared memory, and `slice[i]`
    /// where that is written in the kernel's own body.
    pub fn count_accesses<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<AccessCounts> {
        ensure!(
            self.is_simulator(),
            Unavailable,
            "only the simulator counts accesses, and this is {}",
            self.0.id
        );
        let outer = backend::host::COUNTS.replace(Some(AccessCounts::default()));
        let outcome = work();
        let counts = backend::host::COUNTS.replace(outer);
        outcome.map(|_| counts.unwrap_or_default())
    }

    pub(crate) fn id(&self) -> Id {
        self.0.id
    }

    /// Where this thread's work goes: to the queue, or to a graph that it is recording.
    #[inline]
    pub(crate) fn backend(&self) -> &dyn Backend {
        match self.recorder() {
            Some(recorder) => recorder,
            None => self.queue(),
        }
    }

    pub(crate) fn queue(&self) -> &dyn Backend {
        &*self.0.opened.backend
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.opened.limits
    }

    /// Whether algorithms take their CPU form here, and not their launch plan. That form runs at once, so a recording takes the plan.
    pub(crate) fn is_cpu(&self) -> bool {
        self.0.id.hardware() == Id::CPU && self.recorder().is_none()
    }

    /// Whether an address of one handle is valid on the other.
    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        self.0.id.gpu() == other.0.id.gpu()
    }

    /// Holds later work back until `other`, which shares its memory, has done all that it has queued.
    pub(crate) fn follow(&self, other: &Self) -> Result<()> {
        self.backend().follow(&other.backend().mark()?)
    }

    /// The error for `what`, which belongs to `other`, being used here.
    pub(crate) fn mismatch(&self, what: &str, other: Id) -> Error {
        error!(
            DeviceMismatch,
            "{what} is on {other}, but the work is on {}; bring it over with `move_to`", self.0.id
        )
    }

    pub(crate) fn expect_same(&self, what: &str, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.mismatch(what, other.0.id)) }
    }
}

/// Two handles are equal if they have the same queue.
impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.id.0.hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.name(), self.0.id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.0.id)
    }
}
