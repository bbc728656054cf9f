//! A handle on one queue of one back end.

use crate::backend::{self, ALIGN, Backend, Entry, Geometry, Launch, Limits, Memory, Opened};
use crate::error::{Error, Result, ensure, error};
use crate::faults::Mailbox;
use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use warpcraft_kernels::fault::Faults;
use warpcraft_sim::AccessCounts;
use warpcraft_std::kernel::{Code, Kernel};

/// Where data lives and work runs: a GPU, the CPU, or the checking simulator.
///
/// A handle owns one queue, on which work runs in the order that it was asked for. Clones share it. Only
/// [`synchronize`](Self::synchronize), and calls that move data to or from the host, wait for it.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    id: Id,
    opened: Opened,
    /// The simulator's schedule.
    seed: Option<u64>,
    /// The bytes allocated now, and the most since that was last asked.
    used: AtomicUsize,
    peak: AtomicUsize,
    mailbox: Mailbox,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.mailbox.close(&*self.opened.backend);
    }
}

/// Tells handles apart, and is enough to name one in an error. It is never zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Id(pub(crate) u64);

impl Id {
    const CPU: u64 = 1;
    const SIMULATOR: u64 = 2;
    const FIRST_GPU: u64 = 3;
    /// The low bits are the hardware. The rest number the handles after each one's first.
    const HARDWARE_BITS: u32 = 16;

    fn hardware(self) -> u64 {
        self.0 % (1 << Self::HARDWARE_BITS)
    }

    fn gpu(self) -> Option<usize> {
        self.hardware().checked_sub(Self::FIRST_GPU).map(|index| index as usize)
    }

    fn another(self) -> Self {
        static HANDLES: AtomicU64 = AtomicU64::new(1);
        Self(HANDLES.fetch_add(1, Relaxed) << Self::HARDWARE_BITS | self.hardware())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.gpu(), self.hardware()) {
            (Some(index), _) => write!(f, "cuda:{index}"),
            (None, Self::CPU) => write!(f, "cpu"),
            (None, _) => write!(f, "sim"),
        }?;
        match self.0 >> Self::HARDWARE_BITS {
            0 => Ok(()),
            handle => write!(f, " (handle {handle})"),
        }
    }
}

impl Device {
    fn new(id: Id, opened: Opened, seed: Option<u64>) -> Self {
        Self(Arc::new(Inner {
            id,
            opened,
            seed,
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            mailbox: Mailbox::default(),
        }))
    }

    /// The first GPU, or the CPU if there is none.
    ///
    /// `WARPCRAFT_DEVICE=cuda:N`, `cpu` or `sim` overrides the choice. A device that is named but missing, or
    /// present but unusable, is an error: there is no silent fall back.
    pub fn best() -> Result<Self> {
        let choice = std::env::var_os("WARPCRAFT_DEVICE").unwrap_or_default();
        match &*choice.to_string_lossy() {
            "" if backend::cuda::count()? == 0 => Ok(Self::cpu()),
            "" | "cuda" => Self::cuda(0),
            "cpu" => Ok(Self::cpu()),
            "sim" => Ok(Self::simulator()),
            other => match other.strip_prefix("cuda:").and_then(|index| index.parse().ok()) {
                Some(index) => Self::cuda(index),
                None => Err(error!(
                    InvalidArgument,
                    "WARPCRAFT_DEVICE is {other:?}; set it to cuda:N, cpu or sim, or unset it"
                )),
            },
        }
    }

    /// The GPU with this index: sm_75 or newer. Every call gives the same handle.
    pub fn cuda(index: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.iter().find(|device| device.0.id.gpu() == Some(index)) {
            return Ok(device.clone());
        }
        // SAFETY: no stream is given.
        let opened = unsafe { backend::cuda::open(index, None) }?;
        Ok(open.push_mut(Self::new(Id(Id::FIRST_GPU + index as u64), opened, None)).clone())
    }

    /// A handle that queues its work on someone else's CUDA stream, in the primary context of GPU `index`.
    ///
    /// The stream's owner may capture calls that do not wait, such as the `_into` forms, in a CUDA graph.
    ///
    /// # Safety
    /// `stream` must be a valid `CUstream` or `cudaStream_t`, and outlive the handle and all data on it.
    pub unsafe fn from_raw_stream(index: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's contract.
        let opened = unsafe { backend::cuda::open(index, Some(stream)) }?;
        let device = Self::new(Id(Id::FIRST_GPU + index as u64).another(), opened, None);
        device.0.mailbox.open_for_graphs(device.backend()).map(|()| device)
    }

    /// The CPU, with every core. Every call gives the same handle.
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> =
            LazyLock::new(|| Device::new(Id(Id::CPU), backend::host::open(None), None));
        CPU.clone()
    }

    /// The simulator, which runs the GPU's own kernels on the CPU and reports races, bad accesses and
    /// deadlocks. It is slow, so keep inputs small. Every call gives the same handle.
    pub fn simulator() -> Self {
        static SIMULATOR: LazyLock<Device> =
            LazyLock::new(|| Device::new(Id(Id::SIMULATOR), backend::host::open(Some(0)), Some(0)));
        SIMULATOR.clone()
    }

    /// A new simulator handle, which interleaves threads and blocks in an order that `seed` decides.
    pub fn simulator_with_seed(seed: u64) -> Self {
        Self::new(Id(Id::SIMULATOR).another(), backend::host::open(Some(seed)), Some(seed))
    }

    /// A new handle on the same hardware, with a queue of its own. Its work starts after all that this
    /// handle has queued so far. Data reaches it by [`move_to`](crate::DeviceVec::move_to).
    pub fn fork(&self) -> Result<Self> {
        let opened = match self.0.id.gpu() {
            // SAFETY: no stream is given.
            Some(index) => unsafe { backend::cuda::open(index, None) }?,
            None => backend::host::open(self.0.seed),
        };
        let fork = Self::new(self.0.id.another(), opened, self.0.seed);
        fork.follow(self).map(|()| fork)
    }

    /// Waits for everything that has been queued, and reports any fault in it. A bad index or offset is reported
    /// once, by this or by whichever other call waits first.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().wait().and_then(|()| self.0.mailbox.take())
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
        self.0.seed.is_some()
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

    /// The handle's `CUstream`, if it is a GPU's. Work that another library queues on it is ordered with ours.
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.backend().raw_stream()
    }

    /// Counts the uncoalesced accesses and bank conflicts of the launches that `work` makes from this thread.
    /// Only the simulator can.
    ///
    /// It sees every access through a `View`, `Out`, `Atomics`, `Scatter` or shared memory, and `slice[i]`
    /// where that is written in the kernel's own body.
    pub fn count_accesses(&self, work: impl FnOnce() -> Result<()>) -> Result<AccessCounts> {
        ensure!(
            self.is_simulator(),
            Unavailable,
            "only the simulator counts accesses, and this is {}",
            self.0.id
        );
        let outer = backend::host::COUNTS.replace(Some(AccessCounts::default()));
        let outcome = work();
        let counts = backend::host::COUNTS.replace(outer);
        outcome.map(|()| counts.unwrap_or_default())
    }

    pub(crate) fn id(&self) -> Id {
        self.0.id
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.opened.backend
    }

    /// Where this handle's kernels report bad input.
    pub(crate) fn faults(&self) -> Result<Faults> {
        self.0.mailbox.lend(self.backend())
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.opened.limits
    }

    /// Whether algorithms take their CPU form here, and not their launch plan.
    pub(crate) fn is_cpu(&self) -> bool {
        self.0.id.hardware() == Id::CPU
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

    pub(crate) fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize> {
        if bytes == 0 {
            return Ok(ALIGN);
        }
        let room = self.total_memory().saturating_sub(self.0.used.load(Relaxed));
        ensure!(
            bytes <= room || memory == Memory::Pinned,
            OutOfMemory,
            "cannot allocate {bytes} bytes on {}, which has at most {room} free",
            self.0.id
        );
        self.backend().allocate(bytes, memory).inspect(|_| self.count_allocation(bytes, memory, true))
    }

    /// Keeps the tally of device memory in use.
    pub(crate) fn count_allocation(&self, bytes: usize, memory: Memory, gained: bool) {
        match (memory, gained) {
            (Memory::Pinned, _) => {}
            (_, true) => _ = self.0.peak.fetch_max(self.0.used.fetch_add(bytes, Relaxed) + bytes, Relaxed),
            (_, false) => _ = self.0.used.fetch_sub(bytes, Relaxed),
        }
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// `code` is the kernel's, it is sound with these arguments, and the geometry is within the limits.
    pub(crate) unsafe fn launch<K: Kernel>(&self, code: Code, geometry: Geometry, kernel: &K) -> Result<()> {
        if geometry.block_count() == 0 {
            return Ok(());
        }
        let shared = AssumeSync(kernel);
        // SAFETY: the caller's contract; a back end calls this once for each thread of the launch.
        let thread = &|| unsafe { shared.get().run() };
        let launch = Launch {
            entry: Entry::of::<K>(code),
            geometry,
            arguments: std::ptr::from_ref(kernel).cast(),
            thread,
        };
        // SAFETY: the caller's contract.
        unsafe { self.backend().launch(&launch) }
    }

    /// Queues a row of blocks of a kernel that fixes its own block size.
    ///
    /// # Safety
    /// `code` is the kernel's, and it is sound with these arguments.
    pub(crate) unsafe fn launch_blocks<K: Kernel>(
        &self,
        code: Code,
        blocks: usize,
        shared_bytes: usize,
        kernel: &K,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.launch_sized(code, blocks, K::THREADS as usize, shared_bytes, kernel) }
    }

    /// [`launch_blocks`](Self::launch_blocks) for a kernel that takes blocks of several sizes.
    ///
    /// # Safety
    /// As there, and `threads` is one of the sizes.
    pub(crate) unsafe fn launch_sized<K: Kernel>(
        &self,
        code: Code,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
        kernel: &K,
    ) -> Result<()> {
        let (name, most) = (K::NAME, self.limits().shared_bytes);
        ensure!(
            blocks <= i32::MAX as usize,
            Grid,
            "`{name}` would need {blocks} blocks, and a grid has at most {}",
            i32::MAX
        );
        ensure!(
            shared_bytes <= most,
            Grid,
            "`{name}` needs {shared_bytes} bytes of shared memory, and a block has at most {most}"
        );
        let geometry = Geometry {
            blocks: [blocks as u32, 1, 1],
            threads: [threads as u32, 1, 1],
            shared_bytes: shared_bytes as u32,
        };
        // SAFETY: the caller's contract, and the checks above.
        unsafe { self.launch(code, geometry, kernel) }
    }
}

/// Lets CPU threads share what GPU threads share: kernel arguments, ops and accumulators.
#[derive(Clone, Copy)]
pub(crate) struct AssumeSync<T>(pub(crate) T);

impl<T> AssumeSync<T> {
    pub(crate) fn get(&self) -> &T {
        &self.0
    }
}

// SAFETY: it wraps only plain data and device addresses, which mean the same on any thread.
unsafe impl<T> Sync for AssumeSync<T> {}
// SAFETY: as above.
unsafe impl<T> Send for AssumeSync<T> {}

/// Two handles are equal if they have the same queue.
impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Device {}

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

/// A simulator with its limits changed.
pub fn limited_simulator(seed: u64, change: impl FnOnce(&mut Limits)) -> Device {
    let mut opened = backend::host::open(Some(seed));
    change(&mut opened.limits);
    Device::new(Id(Id::SIMULATOR).another(), opened, Some(seed))
}

/// A handle on the first GPU, with its limits changed.
pub fn limited_gpu(change: impl FnOnce(&mut Limits)) -> Result<Device> {
    // SAFETY: no stream is given.
    let mut opened = unsafe { backend::cuda::open(0, None) }?;
    change(&mut opened.limits);
    Ok(Device::new(Id(Id::FIRST_GPU).another(), opened, None))
}

/// The bytes that a handle holds now, and the most that it has held since the last call.
pub fn memory_used(device: &Device) -> (usize, usize) {
    let now = device.0.used.load(Relaxed);
    (now, device.0.peak.swap(now, Relaxed))
}
