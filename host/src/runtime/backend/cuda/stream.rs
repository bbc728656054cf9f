//! A CUDA stream as a [`Backend`].

use super::event::Event;
use super::gpu::Gpu;
use super::module::Function;
use super::spliced::Spliced;
use super::status::{check, fetch};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::runtime::backend::{
    Backend, Entry, Foreign, Geometry, Launch, Mark, Memory, Module, Resources, SPARE_BYTES, TREE_BYTES,
    WORKSPACE_BYTES,
};
use cust::sys;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

const PER_THREAD_STREAM: usize = 2;
const HOST_DEVICE: i32 = -1;

/// The stream itself, which whatever holds a copy must not outlive.
#[derive(Clone, Copy)]
struct Handle(&'static Gpu, sys::CUstream);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

pub(super) struct Stream {
    handle: Handle,
    owned: bool,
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
    pub(super) unsafe fn open(gpu: &'static Gpu, given: Option<*mut c_void>) -> Result<Self> {
        let _entered = gpu.enter()?;
        let raw = if let Some(raw) = given {
            ensure!(
                raw.addr() != PER_THREAD_STREAM,
                InvalidArgument,
                "a handle needs one stream for all threads, not CUDA's per-thread stream"
            );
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
            owned: given.is_none(),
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

    /// Gives the pool's unused memory back to the driver, and returns what the driver then has free.
    fn trim(gpu: &Gpu, raw: sys::CUstream) -> Result<usize> {
        // SAFETY: both handles are valid. Frees count only once the stream has reached them.
        unsafe {
            check(sys::cuStreamSynchronize(raw), "wait for the GPU")?;
            check(sys::cuMemPoolTrimTo(gpu.pool, 0), "trim the memory pool")?;
        }
        Ok(gpu.spare_memory()?.0)
    }

    fn allocate_device(gpu: &Gpu, raw: sys::CUstream, bytes: usize) -> Result<u64> {
        let claim = || {
            // SAFETY: the driver writes one address.
            fetch(0, "allocate GPU memory", |address| unsafe {
                sys::cuMemAllocFromPoolAsync(address, bytes, gpu.pool, raw)
            })
        };
        match claim() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                let free = Self::trim(gpu, raw)?;
                // A refused request can leave the pool holding all that it had gathered for it.
                claim()
                    .map_err(|_| Self::trim(gpu, raw).err().unwrap_or_else(|| too_little(gpu, bytes, free)))
            }
            outcome => outcome,
        }
    }

    fn function(gpu: &Gpu, raw: sys::CUstream, entry: Entry) -> Result<&'static Function> {
        Self::with_room(gpu, raw, || gpu.library.function(&gpu.limits, entry))
    }

    /// Loads code. That takes memory too, which the pool may be holding.
    fn with_room<T>(gpu: &Gpu, raw: sys::CUstream, load: impl Fn() -> Result<T>) -> Result<T> {
        let is_full = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
        match load() {
            Err(error) if is_full(&error) => Self::trim(gpu, raw).and_then(|_| load()),
            outcome => outcome,
        }
        // Earlier steps of the call may have run, so this is not the kind that promises unchanged data.
        .map_err(|error| {
            if is_full(&error) { error!(Driver, "{error}; free some of the GPU's memory") } else { error }
        })
    }

    fn allocate_unified(gpu: &Gpu, raw: sys::CUstream, bytes: usize) -> Result<u64> {
        let concurrent =
            gpu.attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?;
        ensure!(
            concurrent != 0,
            Unavailable,
            "unified memory needs concurrent managed access, which {} lacks on this system; use a DeviceVec",
            gpu.name
        );
        // The driver would grant more than it has, and paging through that can hang the card.
        let free = gpu.spare_memory()?.0;
        let free = if bytes > free { Self::trim(gpu, raw)? } else { free };
        if bytes > free {
            return Err(too_little(gpu, bytes, free));
        }
        let flags = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the driver writes one address.
        let address = fetch(0, "allocate unified memory", |address| unsafe {
            sys::cuMemAllocManaged(address, bytes, flags)
        })?;
        // Untouched pages count as free. Bringing them in now keeps the next request's check honest.
        // SAFETY: the range was just allocated.
        unsafe {
            sys::cuMemPrefetchAsync(address, bytes, gpu.device.as_raw(), raw);
            sys::cuStreamSynchronize(raw);
        }
        Ok(address)
    }
}

fn is_capturing(raw: sys::CUstream) -> Result<bool> {
    let idle = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the driver writes one status.
    fetch(idle, "query a stream", |status| unsafe { sys::cuStreamIsCapturing(raw, status) })
        .map(|status| status != idle)
}

fn too_little(gpu: &Gpu, bytes: usize, free: usize) -> Error {
    error!(OutOfMemory, "cannot allocate {bytes} bytes on cuda:{}, which has {free} free", gpu.index)
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing uses the workspace or the stream again; the driver lets queued work finish.
        _ = self.call(|_, raw| unsafe {
            self.workspace.get().map(|&address| sys::cuMemFreeAsync(address as u64, raw));
            Ok(self.owned.then(|| sys::cuStreamDestroy_v2(raw)))
        });
    }
}

impl Backend for Stream {
    fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        self.call(|gpu, raw| match memory {
            Memory::Device => Ok(Self::allocate_device(gpu, raw, bytes)? as usize),
            Memory::Unified => Ok(Self::allocate_unified(gpu, raw, bytes)? as usize),
            Memory::Pinned => gpu.pin(bytes),
        })
    }

    unsafe fn free(&self, address: usize, bytes: usize, memory: Memory) {
        // SAFETY: the address came from `allocate` with this kind of memory, and no later work uses it. Whatever touches pinned memory waits before it returns.
        // A free fails in a context that has ended, which took its memory with it, and in a capture, which the docs forbid.
        _ = self.call(|gpu, raw| unsafe {
            match memory {
                Memory::Device => _ = sys::cuMemFreeAsync(address as u64, raw),
                Memory::Unified => _ = (sys::cuStreamSynchronize(raw), sys::cuMemFree_v2(address as u64)),
                Memory::Pinned => gpu.unpin(address, bytes),
            }
            Ok(())
        });
    }

    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        self.call(|_, raw| {
            // SAFETY: both ranges are allocated and lie apart. The driver tells the two sides' kinds from their addresses.
            check(unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, raw) }, "copy memory")
        })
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
            let function = Self::with_room(gpu, raw, || Function::load(&gpu.limits, ptx, entry))?;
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

    fn free_memory(&self) -> Result<usize> {
        self.call(|gpu, _| gpu.spare_memory().map(|(free, pooled)| free + pooled))
    }

    fn mark(&self) -> Result<Mark> {
        self.call(|gpu, raw| Ok(Box::new(Event::record(gpu, raw)?) as Mark))
    }

    fn elapsed(&self, start: &Mark, end: &Mark) -> Result<Duration> {
        let (start, end) = (Event::of(start), Event::of(end));
        // SAFETY: both events are valid, and the driver writes one float.
        let milliseconds = self.call(|_, _| unsafe {
            [start, end]
                .into_iter()
                .try_for_each(|event| check(sys::cuEventSynchronize(event), "wait for an event"))?;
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
                let address = Self::allocate_device(gpu, raw, WORKSPACE_BYTES + TREE_BYTES + SPARE_BYTES)?;
                // SAFETY: it was just allocated, and is freed only if it never became the workspace.
                unsafe {
                    let cleared = check(
                        sys::cuMemsetD8Async(address, 0, WORKSPACE_BYTES + TREE_BYTES, raw),
                        "clear memory",
                    );
                    if cleared.is_err() || self.workspace.set(address as usize).is_err() {
                        sys::cuMemFreeAsync(address, raw);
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

    fn load(&self, ptx: &str, entry: &str) -> Result<Box<dyn Foreign>> {
        let function = Some(self.call(|gpu, _| Function::load(&gpu.limits, ptx, entry))?);
        Ok(Box::new(Loaded { handle: self.handle, function }))
    }
}

/// Foreign PTX on a stream. Its owner keeps the stream alive.
struct Loaded {
    handle: Handle,
    function: Option<Function>,
}

impl Foreign for Loaded {
    unsafe fn launch(&self, geometry: Geometry, parameters: &mut [*mut c_void]) -> Result<()> {
        let _entered = self.handle.0.enter()?;
        // SAFETY: the parameters are those of the entry point, which is sound with them.
        self.function
            .iter()
            .try_for_each(|function| unsafe { function.launch(self.handle.1, geometry, parameters) })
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
