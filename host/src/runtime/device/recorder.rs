//! While a thread records a graph, this stands in for its handle's back end. It hands work to a stream that is being captured, or on
//! the CPU and the simulator drops it. It refuses whatever would wait, and holds on to the memory and code that the work uses.

use super::Device;
use crate::error::{Error, Result, ensure, error};
use crate::runtime::backend::{
    ALIGN, Backend, Direction, Entry, Foreign, Geometry, Launch, Mark, Memory, Module, Resources,
};
use crate::runtime::buffer::Allocation;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

thread_local! {
    static CURRENT: Cell<*const Recorder> = const { Cell::new(std::ptr::null()) };
}

pub(crate) struct Recorder {
    device: Device,
    capture: Option<Box<dyn Backend>>,
    /// The addresses of the graph's data. Recorded work may write only those and the temporaries.
    writable: Vec<Range<usize>>,
    held: Mutex<Held>,
    /// The first refusal. It fails the recording even if the caller has ignored it, since its call may be half recorded.
    refusal: OnceLock<Error>,
}

#[derive(Default)]
struct Held {
    /// Memory from before the recording, and code, by their addresses.
    used: BTreeMap<usize, Box<dyn Send>>,
    temporaries: Vec<Arc<Allocation>>,
}

/// Recorded work.
pub(crate) struct Recording {
    /// Only a GPU has one.
    pub(crate) graph: Option<Module>,
    _held: Option<Held>,
}

impl Device {
    /// The recorder of this thread, if it is this handle's. It must not be kept past the call that asks for it.
    #[inline]
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        // SAFETY: the pointer is set only while `recording` runs, which every call from its `work` ends before.
        unsafe { CURRENT.get().as_ref() }.filter(|recorder| recorder.device == *self)
    }

    /// Records what `work` queues on this handle from this thread. None of it runs.
    pub(crate) fn recording(
        &self,
        writable: Vec<Range<usize>>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Recording> {
        /// Stops the recording, after a panic too.
        struct Current;
        impl Drop for Current {
            fn drop(&mut self) {
                CURRENT.set(std::ptr::null());
            }
        }
        Self::expect_no_recording("record another")?;
        let recorder = Recorder {
            device: self.clone(),
            capture: self.queue().begin_capture()?,
            writable,
            held: Mutex::default(),
            refusal: OnceLock::new(),
        };
        CURRENT.set(&recorder);
        let current = Current;
        work()?;
        drop(current);
        if recorder.held().temporaries.iter().any(|temporary| Arc::strong_count(temporary) > 1) {
            recorder.refuse("an array that outlives the recording; copy it into the graph's data");
        }
        recorder.refusal.get().cloned().map_or(Ok(()), Err)?;
        let graph = recorder.capture.as_ref().map(|capture| capture.end_capture()).transpose()?;
        let held = graph.is_some().then(|| std::mem::take(&mut *recorder.held()));
        Ok(Recording { graph, _held: held })
    }

    /// Notes that this thread is about to queue a write to the array at this address. A replay takes no lock, so a graph must not
    /// write what it has reached through a `Mutex`.
    #[inline]
    pub(crate) fn note_write(&self, address: usize) {
        if let Some(recorder) = self.recorder().filter(|_| address != ALIGN) {
            recorder.check_write(address);
        }
    }

    /// `purpose` completes "cannot ...".
    pub(crate) fn expect_no_recording(purpose: &str) -> Result<()> {
        ensure!(CURRENT.get().is_null(), InvalidArgument, "cannot {purpose} while a graph is being recorded");
        Ok(())
    }
}

impl Recorder {
    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_write(&self, address: usize) {
        let held = self.held();
        let temporaries =
            held.temporaries.iter().map(|temporary| temporary.address..temporary.address + temporary.bytes);
        // An empty slice may start at the end of an array.
        if !self
            .writable
            .iter()
            .cloned()
            .chain(temporaries)
            .any(|bytes| (bytes.start..=bytes.end).contains(&address))
        {
            self.refuse("a write to an array that is not among its data");
        }
    }

    /// Keeps memory or code for as long as the graph.
    pub(crate) fn hold<T: Send + Sync + ?Sized + 'static>(&self, shared: &Arc<T>) {
        let mut held = self.held();
        if !held
            .temporaries
            .iter()
            .any(|temporary| std::ptr::addr_eq(Arc::as_ptr(temporary), Arc::as_ptr(shared)))
        {
            held.used.entry(Arc::as_ptr(shared).addr()).or_insert_with(|| Box::new(shared.clone()));
        }
    }

    /// Memory for the graph's own use: the smallest that earlier calls have finished with, or else new.
    pub(crate) fn temporary(&self, bytes: usize) -> Result<Arc<Allocation>> {
        let mut held = self.held();
        let idle = held
            .temporaries
            .iter()
            .filter(|temporary| Arc::strong_count(temporary) == 1 && temporary.bytes >= bytes);
        if let Some(temporary) = idle.min_by_key(|temporary| temporary.bytes) {
            return Ok(temporary.clone());
        }
        let temporary = Arc::new(Allocation::new(&self.device, bytes, Memory::Device)?);
        // Nothing that is recorded runs yet, so a result that escapes a failed recording would be unwritten. On the CPU this thread may
        // take up other tasks of rayon's meanwhile, which are no part of the graph.
        let current = CURRENT.replace(std::ptr::null());
        // SAFETY: it was just allocated.
        let cleared = unsafe { self.device.queue().zero(temporary.address, bytes) };
        CURRENT.set(current);
        cleared?;
        Ok(held.temporaries.push_mut(temporary).clone())
    }

    /// Fails the recording. `what` completes "a graph cannot record ...".
    pub(crate) fn refuse(&self, what: &str) -> Error {
        self.refusal.get_or_init(|| error!(InvalidArgument, "a graph cannot record {what}")).clone()
    }

    pub(crate) fn refuse_wait(&self) -> Error {
        self.refuse("a call that waits or uses host memory; use its `_into` form, and read the result after the replay")
    }

    fn record(&self, work: impl FnOnce(&dyn Backend) -> Result<()>) -> Result<()> {
        self.capture.as_deref().map_or(Ok(()), work)
    }
}

impl Backend for Recorder {
    fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        self.device.queue().allocate(bytes, memory)
    }

    unsafe fn free(&self, address: usize, bytes: usize, memory: Memory) {
        // SAFETY: that queue allocated it. Recorded work holds what it uses, so none uses this.
        unsafe { self.device.queue().free(address, bytes, memory) }
    }

    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: both ranges are valid and apart, and the graph borrows or holds them.
        self.record(|capture| unsafe { capture.copy(to, from, bytes) })
    }

    unsafe fn transfer(&self, _: usize, _: &[Range<usize>], _: Direction) -> Result<()> {
        Err(self.refuse_wait())
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the range may be written, and the graph borrows or holds it.
        self.record(|capture| unsafe { capture.zero(address, bytes) })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the kernel is sound with these arguments, whose memory the graph borrows or holds.
        self.record(|capture| unsafe { capture.launch(launch) })
    }

    unsafe fn launch_module(
        &self,
        module: &Module,
        geometry: Geometry,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        // SAFETY: the kernel is sound with these parameters, whose memory the graph borrows or holds.
        self.record(|capture| unsafe { capture.launch_module(module, geometry, parameters) })
    }

    fn wait(&self) -> Result<()> {
        Err(self.refuse_wait())
    }

    fn mark(&self) -> Result<Mark> {
        Err(self.refuse("an event, a fork, or a move between handles"))
    }

    fn follow(&self, _: &Mark) -> Result<()> {
        self.mark().map(drop)
    }

    fn wait_for(&self, _: &Mark) -> Result<()> {
        self.wait()
    }

    fn elapsed(&self, _: &Mark, _: &Mark) -> Result<Duration> {
        Err(self.refuse_wait())
    }

    fn release_memory(&self) -> Result<()> {
        self.wait()
    }

    fn free_memory(&self) -> Result<usize> {
        self.device.queue().free_memory()
    }

    /// A graph replays on the handle's queue, so it can share that. It cannot share the tree, since its epochs would repeat, nor
    /// the spare block, which another thread's call may be holding then.
    fn workspace(&self) -> Result<Option<usize>> {
        self.device.queue().workspace()
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        self.capture.as_ref()?.raw_stream()
    }

    fn prepare(&self, entry: Entry) -> Result<()> {
        self.device.queue().prepare(entry)
    }

    fn resources(&self, entry: Entry, threads: usize, shared_bytes: usize) -> Result<Resources> {
        self.device.queue().resources(entry, threads, shared_bytes)
    }

    fn is_capturing(&self) -> bool {
        true
    }

    #[cfg(feature = "cuda")]
    fn compile(&self, ptx: &str, entry: &str) -> Result<Module> {
        self.device.queue().compile(ptx, entry)
    }

    fn load(&self, ptx: &str, entry: &str) -> Result<Arc<dyn Foreign>> {
        self.device.queue().load(ptx, entry)
    }
}
