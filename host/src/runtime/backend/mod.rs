//! The small interface behind which CUDA, the CPU and the simulator sit: allocate, copy, launch, wait.

pub(crate) mod architecture;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[cfg(not(feature = "cuda"))]
#[path = "no_cuda.rs"]
pub(crate) mod cuda;
pub(crate) mod host;

use crate::error::{Result, error};
use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use warpcraft_kernels::tuning::Tuning;
pub(crate) use warpcraft_sim::Geometry;
use warpcraft_std::kernel::{Code, Ptx};

/// Every allocation is aligned to this. It is also the address of an empty one.
pub(crate) const ALIGN: usize = 256;

/// The size of a handle's workspace, and the bytes at its front that are zero between kernels.
pub(crate) const WORKSPACE_BYTES: usize = 1 << 20;
pub(crate) const WORKSPACE_ZEROS: usize = 17 << 10;
/// The size of a handle's look-back tree.
pub(crate) const TREE_BYTES: usize = 1 << 20;
/// The size of a handle's spare block of scratch.
pub(crate) const SPARE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    Device,
    Unified,
    /// Host memory that the device reaches directly.
    Pinned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

/// The bytes of device memory that the library has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Those of data and scratch. On a GPU that is for all its handles, and leaves out unified memory.
    pub used: usize,
    /// Those that have been freed and are kept for later calls. Other libraries cannot have them.
    pub cached: usize,
}

/// What a launch plan needs to know about a device. Tests turn these down to reach the code for huge inputs.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Multiprocessors, or CPU threads.
    pub multiprocessors: usize,
    /// Memory in all.
    pub memory: usize,
    /// The most dynamic shared memory of a block.
    pub shared_bytes: usize,
    /// The most elements that one launch may count in a narrow integer.
    pub launch_len: usize,
    /// The compute capability, such as 90.
    pub architecture: usize,
    /// The architecture's row of the tuning table.
    pub tuning: Tuning,
    /// Chooses which keys a sort samples, and how they are hashed. But on the simulator it is random, so that no input can be
    /// crafted to be slow.
    pub salt: u64,
}

impl Limits {
    pub(crate) const fn new(
        multiprocessors: usize,
        memory: usize,
        shared_bytes: usize,
        architecture: usize,
    ) -> Self {
        Self {
            multiprocessors,
            memory,
            shared_bytes,
            launch_len: 1 << 30,
            architecture,
            tuning: Tuning::of(architecture),
            salt: 0,
        }
    }

    /// A card of each architecture that the kernels are assembled for: a T4, an A100, an H100 and an RTX 5090.
    #[cfg(test)]
    pub(crate) fn of_assembled_cards() -> [Self; 4] {
        [(75, 40, 64), (80, 108, 163), (90, 132, 227), (120, 170, 99)].map(
            |(architecture, multiprocessors, kb)| {
                Self::new(multiprocessors, 16 << 30, (kb << 10) - 512, architecture)
            },
        )
    }

    /// The most dynamic shared memory with which two blocks fit a multiprocessor. The block collectives take 512 bytes of each, and
    /// from sm_80 on the driver takes 1 KB.
    pub(crate) fn shared_bytes_of_two(&self) -> usize {
        let taken = 512 + if self.architecture >= 80 { 1024 } else { 0 };
        self.shared_bytes.saturating_sub(taken) / 2
    }

    /// Only the shared memory differs among the GPUs from sm_75 on.
    #[inline]
    pub(crate) fn of_launches(&self) -> LaunchLimits {
        LaunchLimits {
            shared_bytes: self.shared_bytes,
            threads: 1024,
            threads_along: [1024, 1024, 64],
            blocks_along: [i32::MAX as usize, 65_535, 65_535],
        }
    }
}

/// What a device checks every launch against. To exceed one is an error of kind [`Grid`](crate::ErrorKind::Grid).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchLimits {
    /// The most shared memory that a kernel's parameters may take together: the hardware's limit for a block, less
    /// 512 bytes for the block collectives.
    pub shared_bytes: usize,
    /// The most threads in a block. On a GPU a kernel's registers may allow [fewer](Resources::max_threads).
    pub threads: usize,
    /// The most threads of a block along x, y and z.
    pub threads_along: [usize; 3],
    /// The most blocks of a grid along x, y and z.
    pub blocks_along: [usize; 3],
}

/// What a kernel takes up on a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resources {
    /// Registers a thread.
    pub registers: usize,
    /// Shared memory a block.
    pub shared_bytes: usize,
    /// Stack a thread. More than none means an array or a spill outside registers.
    pub local_bytes: usize,
    /// The largest block that its registers allow.
    pub max_threads: usize,
    /// The blocks that fit one multiprocessor at once.
    pub blocks_per_multiprocessor: usize,
    /// The share of a multiprocessor's threads that those fill, from 0 to 1.
    pub occupancy: f64,
}

/// Names one PTX entry point.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) code: Code,
    /// A summary of the sizes and alignments of the kernel's types, which its PTX must agree with.
    pub(crate) interface: u64,
    /// Gives the entry point's full name, and a module that holds only it. A GPU calls this once.
    #[cfg(feature = "cuda")]
    pub(crate) find_ptx: fn(Self) -> Result<(String, String)>,
}

/// Where an entry's strings are, which is quicker to hash than what they say. Two copies of one string only
/// load a kernel twice, and the embedded text's address tells two versions of one kernel library apart.
pub(crate) type EntryKey = [(usize, usize); 5];

impl Entry {
    pub(crate) fn key(&self) -> EntryKey {
        let (text, [op, from, to]) =
            (if let Ptx::Embedded(text) = self.code.ptx { text } else { "" }, self.code.instance);
        [text, self.name, op, from, to].map(|text| (text.as_ptr().addr(), text.len()))
    }

    /// The entry point's name in its PTX.
    pub(crate) fn full_name(&self) -> String {
        let parts = [self.name].into_iter().chain(self.code.instance);
        Vec::from_iter(parts.filter(|part| !part.is_empty())).join("__")
    }
}

/// A kernel with its arguments, in both the form that a GPU runs and the form that the host runs.
pub(crate) struct Launch<'a> {
    pub(crate) entry: Entry,
    pub(crate) geometry: Geometry,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) arguments: *const c_void,
    pub(crate) thread: &'a (dyn Fn() + Sync),
}

/// A point in a handle's queue.
pub(crate) type Mark = Box<dyn Any + Send + Sync>;

/// A spliced kernel that one GPU has loaded, or a graph. Dropping a kernel waits for that GPU.
pub(crate) type Module = Arc<dyn Any + Send + Sync>;

/// An entry point of PTX from elsewhere.
pub(crate) trait Foreign: Send + Sync {
    /// # Safety
    /// `parameters` point at values that match the entry point's, and the kernel is sound with them. The stream is that of the queue
    /// which loaded it, or is being captured for that queue.
    unsafe fn launch(
        &self,
        stream: *mut c_void,
        geometry: Geometry,
        parameters: &mut [*mut c_void],
    ) -> Result<()>;
}

/// One queue of work. Everything on it runs in order.
pub(crate) trait Backend: Send + Sync {
    /// Claims `bytes`, more than none.
    fn allocate(&self, bytes: usize, memory: Memory) -> Result<usize>;

    /// Frees an allocation once queued work is done with it.
    ///
    /// # Safety
    /// It came from `allocate` with these arguments, on a queue that this one follows, and is not used again.
    unsafe fn free(&self, address: usize, bytes: usize, memory: Memory);

    /// Queues a copy. Either side may be host memory.
    ///
    /// # Safety
    /// Both ranges are valid and apart, and host memory stays so until the next wait.
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()>;

    /// Copies between ranges of host addresses and the device memory from an address on, where they lie one after another. A wait must follow.
    ///
    /// # Safety
    /// All the ranges are valid and apart until then, and those that are written are borrowed exclusively.
    unsafe fn transfer(&self, device: usize, host: &[Range<usize>], direction: Direction) -> Result<()> {
        // SAFETY: the ranges are valid and apart.
        unsafe { copy_each(self, device, host, direction) }
    }

    /// Queues a fill with zeros.
    ///
    /// # Safety
    /// The range may be written.
    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()>;

    /// Queues a kernel.
    ///
    /// # Safety
    /// The kernel is sound with these arguments, and its geometry is not empty and within the limits.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    /// Waits for everything queued.
    fn wait(&self) -> Result<()>;

    /// Waits for every queue on the same hardware, other libraries' too.
    fn wait_for_all(&self) -> Result<()> {
        self.wait()
    }

    fn free_memory(&self) -> Result<usize>;

    /// What the pool has, if there is one.
    fn memory_usage(&self) -> Result<Option<MemoryUsage>> {
        Ok(None)
    }

    /// Waits, and gives the pool's unused memory back.
    fn release_memory(&self) -> Result<()> {
        Ok(())
    }

    fn limit_cached_memory(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    fn mark(&self) -> Result<Mark>;

    /// Waits for a mark of this queue.
    fn wait_for(&self, _mark: &Mark) -> Result<()> {
        Ok(())
    }

    /// Waits for two marks of this queue, and gives the time between them.
    fn elapsed(&self, start: &Mark, end: &Mark) -> Result<Duration>;

    /// Holds later work back until a mark of another queue on the same hardware.
    fn follow(&self, _mark: &Mark) -> Result<()> {
        Ok(())
    }

    /// Queues a move of unified memory to the device or the host.
    fn prefetch(&self, _address: usize, _bytes: usize, _to_device: bool) -> Result<()> {
        Ok(())
    }

    /// [`WORKSPACE_BYTES`] for the length of one kernel, which must leave [`WORKSPACE_ZEROS`] as it finds them.
    /// Kernels on a queue never overlap, so threads that share the handle can share this too.
    fn workspace(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    /// [`TREE_BYTES`] for one kernel's look-back, shared as the workspace is, and an epoch that none of its words has.
    fn tree(&self) -> Result<Option<(usize, u32)>> {
        Ok(None)
    }

    /// [`SPARE_BYTES`] for one call's scratch, unless another call has them. Allocating and freeing would take as long as a launch.
    fn take_spare(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    /// # Safety
    /// The caller took them, and queues no more work that uses them.
    unsafe fn return_spare(&self) {}

    /// Runs another library's calls with any CUDA context current.
    fn in_context(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        None
    }

    /// Does what a kernel's first launch would do before it is queued.
    fn prepare(&self, _entry: Entry) -> Result<()> {
        Ok(())
    }

    fn resources(&self, entry: Entry, _threads: usize, _shared_bytes: usize) -> Result<Resources> {
        Err(error!(Unavailable, "only a GPU can say what registers and occupancy `{}` has", entry.name))
    }

    /// Whether work is being recorded in a graph.
    fn is_capturing(&self) -> bool {
        false
    }

    /// A new queue that turns its work into a graph. Only a GPU has one.
    fn begin_capture(&self) -> Result<Option<Box<dyn Backend>>> {
        Ok(None)
    }

    /// The graph of such a queue.
    fn end_capture(&self) -> Result<Module> {
        Err(error!(Unavailable, "only a GPU captures graphs"))
    }

    /// Queues a graph.
    ///
    /// # Safety
    /// It was captured for this queue. Its memory and code are still there, and its work is sound now.
    unsafe fn replay(&self, _graph: &Module) -> Result<()> {
        Err(error!(Unavailable, "only a GPU launches graphs"))
    }

    #[cfg(feature = "cuda")]
    fn compile(&self, _ptx: &str, entry: &str) -> Result<Module> {
        Err(error!(Unavailable, "only a GPU can run the PTX of `{entry}`"))
    }

    /// Queues a kernel that `compile` made on a queue of the same GPU.
    ///
    /// # Safety
    /// `parameters` point at values that match the entry point's, and the kernel is sound with them.
    unsafe fn launch_module(
        &self,
        _module: &Module,
        _geometry: Geometry,
        _parameters: &mut [*mut c_void],
    ) -> Result<()> {
        Err(error!(Unavailable, "only a GPU can run PTX"))
    }

    fn load(&self, _ptx: &str, entry: &str) -> Result<Arc<dyn Foreign>> {
        Err(error!(Unavailable, "only a GPU can run the PTX of `{entry}`"))
    }
}

/// [`Backend::transfer`] by a copy for each range.
///
/// # Safety
/// All the ranges are valid and apart until the next wait.
pub(crate) unsafe fn copy_each(
    backend: &(impl Backend + ?Sized),
    mut device: usize,
    host: &[Range<usize>],
    direction: Direction,
) -> Result<()> {
    for part in host.iter().filter(|part| !part.is_empty()) {
        let [to, from] =
            if direction == Direction::Upload { [device, part.start] } else { [part.start, device] };
        // SAFETY: both ranges are valid and apart.
        unsafe { backend.copy(to, from, part.len()) }?;
        device += part.len();
    }
    Ok(())
}

/// Someone else's CUDA stream.
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) struct GivenStream {
    pub(crate) raw: *mut c_void,
    /// Keeps it alive, if an adapter has given it.
    pub(crate) owner: Option<Box<dyn Send + Sync>>,
}

/// A new queue, and the facts about its hardware.
pub(crate) struct Opened {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) name: String,
    pub(crate) limits: Limits,
}
