//! A CUDA stream as a [`Backend`].

use super::event::Event;
use super::gpu::Gpu;
use super::graph::{Graph, is_capturing};
use super::module::Function;
use super::spliced::Spliced;
use super::staging;
use super::status::{check, fetch};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::runtime::backend::{
    Backend, Direction, Entry, Foreign, Geometry, GivenStream, Launch, Mark, Memory, MemoryUsage, Module,
    Resources, SPARE_BYTES, TREE_BYTES, WORKSPACE_BYTES, copy_each,
};
use cust::sys;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// The memory that a handle keeps: its workspace, its tree and its spare block, in that order.
const OWN_BYTES: usize = WORKSPACE_BYTES + TREE_BYTES + SPARE_BYTES;
const HOST_DEVICE: i32 = -1;

/// The stream itself, which whatever holds a copy must not outlive.
#[derive(Clone, Copy)]
pub(super) struct Handle(pub(super) &'static Gpu, pub(super) sys::CUstream);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

pub(super) struct Stream {
    handle: Handle,
    is_owned: bool,
    /// Whether it was opened to record a graph, and is counted among the GPU's captures.
    is_capture: bool,
    /// Keeps a given stream alive.
    _owner: Option<Box<dyn Send + Sync>>,
    workspace: OnceLock<usize>,
    /// The look-backs that have used the tree, which lies after the workspace.
    epochs: AtomicU32,
    /// Whether a call has the spare block, which lies after the tree.
    is_spare_taken: AtomicBool,
    /// The kernels queued since the last wait. If there is a trap, one of them is likely to blame.
    queued: Mutex<Vec<&'static str>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stream {
    /// # Safety
    /// A given stream is valid, and outlives the result.
    pub(super) unsafe fn open(gpu: &'static Gpu, given: Option<GivenStream>) -> Result<Self> {
        let _entered = gpu.enter()?;
        let raw = if let Some(GivenStream { raw, .. }) = given {
            // SAFETY: the stream is a live one, and `context` is a place for the answer.
            let context = fetch(null_mut(), "find a stream's context", |context| unsafe {
                sys::cuStreamGetCtx(raw.cast(), context)
            })?;
            ensure!(
                context == gpu.context.as_raw(),
                InvalidArgument,
                "the stream is not in the primary context of GPU {}",
                gpu.index
            );
            raw.cast()
        } else {
            // cust's constructor drops this flag.
            let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
            // SAFETY: the driver writes one handle.
            fetch(null_mut(), "create a stream", |stream| unsafe { sys::cuStreamCreate(stream, flags) })?
        };
        Ok(Self {
            handle: Handle(gpu, raw),
            is_capture: false,
            is_owned: given.is_none(),
            _owner: given.and_then(|given| given.owner),
            workspace: OnceLock::new(),
            epochs: AtomicU32::new(0),
            is_spare_taken: AtomicBool::new(false),
            queued: Mutex::default(),
        })
    }

    /// Makes driver calls with the context current. Any of them may be the first to hear of a trap.
    fn call<T>(&self, calls: impl FnOnce(&'static Gpu, sys::CUstream) -> Result<T>) -> Result<T> {
        let Handle(gpu, raw) = self.handle;
        gpu.enter().and_then(|_entered| calls(gpu, raw)).map_err(|error| self.with_suspects(error))
    }

    #[cold]
    fn with_suspects(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Trap {
            return error;
        }
        let suspects = lock(&self.queued).clone();
        error!(Trap, "{error}. Kernels queued on this handle since its last wait: [{}]", suspects.join(", "))
    }

    fn remember(&self, kernel: &'static str) {
        const REMEMBERED: usize = 16;
        let mut queued = lock(&self.queued);
        if !queued.iter().any(|&other| std::ptr::eq(other, kernel)) {
            if queued.len() == REMEMBERED {
                queued.remove(0);
            }
            queued.push(kernel);
        }
    }

    fn function(gpu: &Gpu, raw: sys::CUstream, entry: Entry) -> Result<&'static Function> {
        gpu.with_room(raw, || gpu.library.function(&gpu.limits, entry))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing uses the workspace or the stream again; the driver lets queued work finish.
        _ = self.call(|gpu, raw| unsafe {
            if self.is_capture && is_capturing(raw)? {
                _ = Graph::end(gpu, raw);
            }
            if let Some(&address) = self.workspace.get() {
                gpu.free(address, OWN_BYTES, Memory::Device, raw);
            }
            Ok(self.is_owned.then(|| sys::cuStreamDestroy_v2(raw)))
        });
        *lock(&self.handle.0.captures) -= usize::from(self.is_capture);
    }
}

impl Backend for Stream {
    fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        self.call(|gpu, raw| gpu.allocate(bytes, memory, raw))
    }

    unsafe fn free(&self, address: usize, bytes: usize, memory: Memory) {
        // A free fails in a context that has ended, which took its memory with it, and in a capture, which the docs forbid.
        _ = self.call(|gpu, raw| {
            // SAFETY: the address came from `allocate` with these arguments, and no later work uses it. Whatever touches pinned memory has waited.
            unsafe { gpu.free(address, bytes, memory, raw) };
            Ok(())
        });
    }

    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        self.call(|_, raw| {
            // SAFETY: both ranges are allocated and lie apart. The driver tells the two sides' kinds from their addresses.
            check(unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, raw) }, "copy memory")
        })
    }

    unsafe fn transfer(&self, device: usize, host: &[Range<usize>], direction: Direction) -> Result<()> {
        // SAFETY: the ranges are valid, those that are written are borrowed exclusively, and `call` makes the context current.
        unsafe {
            let is_staged = staging::suits(host)
                && self.call(|_, raw| {
                    Ok(!is_capturing(raw)? && staging::copy(self.handle, device, host, direction)?)
                })?;
            if is_staged { Ok(()) } else { copy_each(self, device, host, direction) }
        }
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        self.call(|_, raw| {
            // SAFETY: the range is allocated and writable.
            check(unsafe { sys::cuMemsetD8Async(address as u64, 0, bytes, raw) }, "clear memory")
        })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let &Launch { entry, geometry, arguments, .. } = launch;
        // SAFETY: the kernel is sound with these arguments; the entry point's one parameter is the struct of arguments.
        let function = self.call(|gpu, raw| unsafe {
            let function = Self::function(gpu, raw, entry)?;
            function.launch(raw, geometry, &mut [arguments.cast_mut()]).map(|()| function)
        })?;
        self.remember(&function.name);
        Ok(())
    }

    fn is_capturing(&self) -> bool {
        self.call(|_, raw| is_capturing(raw)).unwrap_or(false)
    }

    fn compile(&self, ptx: &str, entry: &str) -> Result<Module> {
        self.call(|gpu, raw| {
            let function = gpu.with_room(raw, || Function::load(&gpu.limits, ptx, entry))?;
            Ok(Arc::new(Spliced::new(gpu, function)) as Module)
        })
    }

    unsafe fn launch_module(
        &self,
        module: &Module,
        geometry: Geometry,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        self.call(|_, raw| {
            // A graph may launch it at any later time.
            if is_capturing(raw)? {
                std::mem::forget(module.clone());
            }
            // SAFETY: the parameters are those of the entry point, which is sound with them.
            unsafe { Spliced::function(module).launch(raw, geometry, parameters) }
        })?;
        self.remember("expression");
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream is valid.
        self.call(|_, raw| check(unsafe { sys::cuStreamSynchronize(raw) }, "wait for the GPU"))?;
        lock(&self.queued).clear();
        Ok(())
    }

    fn wait_for_all(&self) -> Result<()> {
        self.call(|gpu, _| gpu.wait_for_all())
    }

    fn free_memory(&self) -> Result<usize> {
        self.call(|gpu, _| Ok(gpu.free_memory()? + gpu.pool.usage()?.cached))
    }

    fn memory_usage(&self) -> Result<Option<MemoryUsage>> {
        self.call(|gpu, _| gpu.pool.usage().map(Some))
    }

    fn release_memory(&self) -> Result<()> {
        self.call(|gpu, raw| gpu.pool.release(raw))
    }

    fn limit_cached_memory(&self, bytes: usize) -> Result<()> {
        self.call(|gpu, _| gpu.pool.keep_at_most(bytes))
    }

    fn begin_capture(&self) -> Result<Option<Box<dyn Backend>>> {
        // SAFETY: no stream is given.
        let mut capture = unsafe { Self::open(self.handle.0, None) }?;
        *lock(&self.handle.0.captures) += 1;
        capture.is_capture = true;
        capture.call(|_, raw| Graph::begin(raw))?;
        Ok(Some(Box::new(capture)))
    }

    fn end_capture(&self) -> Result<Module> {
        self.call(|gpu, raw| Ok(Arc::new(Graph::end(gpu, raw)?) as Module))
    }

    unsafe fn replay(&self, graph: &Module) -> Result<()> {
        let graph = graph.downcast_ref::<Graph>().expect("a GPU gets only its own graphs");
        // SAFETY: its memory and code are still there, and its work is sound on this queue now.
        self.call(|_, raw| unsafe { graph.launch(raw) })?;
        self.remember("graph");
        Ok(())
    }

    fn wait_for(&self, mark: &Mark) -> Result<()> {
        // SAFETY: the event is valid.
        self.call(|_, _| check(unsafe { sys::cuEventSynchronize(Event::of(mark)) }, "wait for the GPU"))
    }

    fn mark(&self) -> Result<Mark> {
        self.call(|gpu, raw| Ok(Box::new(Event::record(gpu, raw)?) as Mark))
    }

    fn elapsed(&self, start: &Mark, end: &Mark) -> Result<Duration> {
        self.wait_for(start).and_then(|()| self.wait_for(end))?;
        let (start, end) = (Event::of(start), Event::of(end));
        // SAFETY: both events are valid, and the driver writes one float.
        let milliseconds = self.call(|_, _| unsafe {
            fetch(0f32, "time two events", |time| sys::cuEventElapsedTime(time, start, end))
        })?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }

    fn follow(&self, mark: &Mark) -> Result<()> {
        self.call(|_, raw| {
            // SAFETY: both handles are valid.
            check(unsafe { sys::cuStreamWaitEvent(raw, Event::of(mark), 0) }, "order two streams")
        })
    }

    fn prefetch(&self, address: usize, bytes: usize, to_device: bool) -> Result<()> {
        if !self.handle.0.has_concurrent_access {
            return Ok(());
        }
        self.call(|gpu, raw| {
            let destination = if to_device { gpu.device.as_raw() } else { HOST_DEVICE };
            // SAFETY: a prefetch changes no contents, and the driver checks the range.
            check(
                unsafe { sys::cuMemPrefetchAsync(address as u64, bytes, destination, raw) },
                "prefetch unified memory",
            )
        })
    }

    fn workspace(&self) -> Result<Option<usize>> {
        self.call(|gpu, raw| {
            // A captured kernel may be replayed on another stream, beside this one's own.
            if is_capturing(raw)? {
                return Ok(None);
            }
            if self.workspace.get().is_none() {
                let address = gpu.allocate(OWN_BYTES, Memory::Device, raw)?;
                // SAFETY: it was just allocated, and is freed only if it never became the workspace.
                unsafe {
                    let cleared = self.zero(address, WORKSPACE_BYTES + TREE_BYTES);
                    if cleared.is_err() || self.workspace.set(address).is_err() {
                        gpu.free(address, OWN_BYTES, Memory::Device, raw);
                    }
                    cleared?;
                }
            }
            Ok(self.workspace.get().copied())
        })
    }

    fn tree(&self) -> Result<Option<(usize, u32)>> {
        let Some(start) = self.workspace()?.map(|workspace| workspace + WORKSPACE_BYTES) else {
            return Ok(None);
        };
        // Epochs come round after 2³¹ launches and are never zero. The tree is cleared twice in that time.
        let number = self.epochs.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        if number.is_multiple_of(1 << 30) {
            // SAFETY: the tree is allocated, and between two kernels it holds nothing but a counter that is zero.
            unsafe { self.zero(start, TREE_BYTES) }?;
        }
        Ok(Some((start, number | 1 << 31)))
    }

    fn take_spare(&self) -> Result<Option<usize>> {
        let start = self.workspace()?.map(|workspace| workspace + WORKSPACE_BYTES + TREE_BYTES);
        Ok(start.filter(|_| !self.is_spare_taken.swap(true, Ordering::Acquire)))
    }

    unsafe fn return_spare(&self) {
        self.is_spare_taken.store(false, Ordering::Release);
    }

    fn in_context(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.call(|_, _| work())
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        Some(self.handle.1.cast())
    }

    fn prepare(&self, entry: Entry) -> Result<()> {
        self.call(|gpu, raw| Self::function(gpu, raw, entry).map(drop))
    }

    fn resources(&self, entry: Entry, threads: usize, shared_bytes: usize) -> Result<Resources> {
        self.call(|gpu, raw| {
            let room =
                gpu.attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
            Self::function(gpu, raw, entry)?.resources(room, threads, shared_bytes)
        })
    }

    fn load(&self, ptx: &str, entry: &str) -> Result<Arc<dyn Foreign>> {
        let function = Some(self.call(|gpu, _| Function::load(&gpu.limits, ptx, entry))?);
        Ok(Arc::new(Loaded { handle: self.handle, function }))
    }
}

/// Foreign PTX on a stream. Its owner keeps the stream alive.
struct Loaded {
    handle: Handle,
    function: Option<Function>,
}

impl Foreign for Loaded {
    unsafe fn launch(
        &self,
        stream: *mut c_void,
        geometry: Geometry,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let _entered = self.handle.0.enter()?;
        // SAFETY: the parameters are those of the entry point, which is sound with them.
        self.function
            .iter()
            .try_for_each(|function| unsafe { function.launch(stream.cast(), geometry, parameters) })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let _entered = self.handle.0.enter();
        // SAFETY: the stream is valid. Code must not be unloaded while it runs.
        unsafe { sys::cuStreamSynchronize(self.handle.1) };
        self.function = None;
    }
}
