//! What all the handles on one GPU share: its primary context, its memory pool and its loaded kernels.

use super::library::Library;
use super::pool::Pool;
use super::staging::Staging;
use super::status::{check, failure, fetch};
use crate::error::{Result, ensure, error};
use crate::runtime::backend::Limits;
use cust::error::CudaError;
use cust::sys::{self, CUdevice_attribute as Attribute};
use std::hash::{BuildHasher, RandomState};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use warpcraft_driver::{LIBRARY, load_error};

/// The first driver with PTX 7.8, which the kernels are written in.
const OLDEST_DRIVER: (i32, i32) = (11, 8);
const OLDEST_GPU: (usize, usize) = (7, 5);

static ARE_BASIC: AtomicBool = AtomicBool::new(false);

/// For tests: GPUs that are opened from now on go without memory pools and concurrent managed access.
pub fn open_gpus_as_basic() {
    ARE_BASIC.store(true, Relaxed);
}

pub(super) struct Gpu {
    pub(super) index: usize,
    pub(super) name: String,
    pub(super) limits: Limits,
    pub(super) device: cust::device::Device,
    pub(super) context: cust::context::Context,
    pub(super) pool: Pool,
    /// Whether the host may touch managed memory while kernels run.
    pub(super) has_concurrent_access: bool,
    pub(super) staging: Staging,
    pub(super) library: Library,
    /// The graphs that are being recorded.
    pub(super) captures: Mutex<usize>,
    /// Idle pinned allocations of [`ALIGN`](crate::runtime::backend::ALIGN) bytes, for scalar results. Pinning takes far longer than a reduction.
    pub(super) slots: Mutex<Vec<usize>>,
    pub(super) idle_events: Mutex<Vec<sys::CUevent>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

/// The number of GPUs. A missing driver means none, but a broken one is an error.
pub(crate) fn count() -> Result<usize> {
    // The loader gives a path only for a file that it has found.
    if let Some(cause) = load_error().filter(|cause| cause.contains(&format!("/{LIBRARY}"))) {
        return Err(error!(Unavailable, "the NVIDIA driver is damaged ({cause}); install it again"));
    }
    match cust::init(cust::CudaFlags::empty()).and_then(|()| cust::device::Device::num_devices()) {
        Ok(count) => Ok(count as usize),
        Err(CudaError::NoDevice) => Ok(0),
        Err(error) => Err(failure(error as u32, "start the NVIDIA driver")),
    }
}

/// Puts back what another library had set on this thread.
pub(super) struct Entered {
    context: Option<sys::CUcontext>,
    capture_mode: sys::CUstreamCaptureMode,
}

impl Entered {
    /// Unless a thread relaxes, another's capture of any stream forbids it to wait or to pin memory. Its own
    /// stream's capture still does forbid waiting.
    fn relaxing(context: Option<sys::CUcontext>) -> Self {
        let mut capture_mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the driver swaps one mode for another.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut capture_mode) };
        Self { context, capture_mode }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: both were the thread's a moment ago.
        unsafe {
            sys::cuThreadExchangeStreamCaptureMode(&mut self.capture_mode);
            self.context.map(|context| sys::cuCtxSetCurrent(context));
        }
    }
}

fn current_context() -> Result<sys::CUcontext> {
    // SAFETY: the driver writes one handle.
    fetch(null_mut(), "find the current CUDA context", |context| unsafe { sys::cuCtxGetCurrent(context) })
}

fn attribute(device: cust::device::Device, attribute: Attribute) -> Result<usize> {
    // SAFETY: the driver writes one integer.
    let value = fetch(0, "query the GPU", |value| unsafe {
        sys::cuDeviceGetAttribute(value, attribute, device.as_raw())
    });
    value.map(|value| value as usize)
}

impl Gpu {
    /// Opens a GPU, or finds it open. It stays open, so memory never outlives its context.
    pub(super) fn get(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = open.iter().find(|gpu| gpu.index == index) {
            return Ok(gpu);
        }
        let gpu = Box::leak(Box::new(Self::open(index)?));
        open.push(gpu);
        Ok(gpu)
    }

    fn open(index: usize) -> Result<Self> {
        let count = count()?;
        if let Some(cause) = load_error() {
            return Err(error!(
                Unavailable,
                "cannot open GPU {index}: there is no NVIDIA driver ({cause}); install one, or use Device::cpu()"
            ));
        }
        ensure!(index < count, Unavailable, "cannot open GPU {index}: the driver sees {count} GPUs");
        let failed = |error: CudaError| failure(error as u32, "open the GPU");
        let version = cust::CudaApiVersion::get().map_err(failed)?;
        let (version, needed) = ((version.major(), version.minor()), OLDEST_DRIVER);
        ensure!(
            version >= needed,
            Unavailable,
            "the NVIDIA driver supports CUDA {}.{}; install one for {}.{} or later",
            version.0,
            version.1,
            needed.0,
            needed.1
        );

        let device = cust::device::Device::get_device(index as u32).map_err(failed)?;
        let name = device.name().map_err(failed)?;
        let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        ensure!(
            (major, minor) >= OLDEST_GPU,
            Unavailable,
            "GPU {index} ({name}) is sm_{major}{minor}, and the kernels need sm_75 or newer; set WARPCRAFT_DEVICE=cpu to run without it"
        );
        let limits = Limits::new(
            attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            device.total_memory().map_err(failed)?,
            attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                - warpcraft_sim::RESERVED_SHARED as usize,
            10 * major + minor,
        );
        let limits = Limits { salt: RandomState::new().hash_one(index), ..limits };

        let has = |which| attribute(device, which).map(|value| value != 0 && !ARE_BASIC.load(Relaxed));
        let _restore = Entered::relaxing(Some(current_context()?));
        let context = cust::context::Context::new(device).map_err(failed)?;
        let pool = match has(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? {
            true => Pool::ordered(device)?,
            false => Pool::Plain(AtomicUsize::new(0)),
        };
        Ok(Self {
            index,
            name,
            limits,
            device,
            context,
            pool,
            has_concurrent_access: has(Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?,
            staging: Staging::default(),
            library: Library::default(),
            captures: Mutex::default(),
            slots: Mutex::default(),
            idle_events: Mutex::default(),
        })
    }

    pub(super) fn attribute(&self, which: Attribute) -> Result<usize> {
        attribute(self.device, which)
    }

    /// Waits for every stream, unless that would break a recording. The context must be current.
    pub(super) fn wait_for_all(&self) -> Result<()> {
        let captures = self.captures.lock().unwrap_or_else(PoisonError::into_inner);
        ensure!(
            *captures == 0,
            InvalidArgument,
            "cannot wait for the whole GPU while a graph is being recorded"
        );
        // SAFETY: the context is current.
        check(unsafe { sys::cuCtxSynchronize() }, "wait for the GPU")
    }

    /// Makes the context current on this thread, at least until the guard is dropped.
    pub(super) fn enter(&self) -> Result<Entered> {
        let current = current_context()?;
        if current == self.context.as_raw() {
            return Ok(Entered::relaxing(None));
        }
        // SAFETY: the context is retained for good.
        check(unsafe { sys::cuCtxSetCurrent(self.context.as_raw()) }, "enter the CUDA context")?;
        // With no context the CUDA runtime would choose GPU 0 itself, so that one can stay.
        Ok(Entered::relaxing((!current.is_null() || self.index > 0).then_some(current)))
    }
}
