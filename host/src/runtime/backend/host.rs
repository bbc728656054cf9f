//! The CPU and the simulator. Both keep data on the heap, and finish each piece of work before they return.

use super::architecture::Architecture;
use super::{ALIGN, Backend, Launch, Limits, Mark, Memory, Opened};
use crate::error::{Error, Result, error};
use rayon::prelude::*;
use std::alloc::{self, Layout};
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::panic::resume_unwind;
use std::ptr::with_exposed_provenance_mut;
use std::time::{Duration, Instant};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use warpcraft_sim::{AccessCounts, Fault, Kernel, Queue};
use warpcraft_std::kernel::Ptx;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// What one CPU thread copies at a time.
const COPY_CHUNK: usize = HUGE_PAGE;

thread_local! {
    /// The counts of this thread's simulated launches, while someone wants them.
    pub(crate) static COUNTS: Cell<Option<AccessCounts>> = const { Cell::new(None) };
}

/// What tells one simulator from another.
#[derive(Clone, Copy)]
pub(crate) struct Simulation {
    /// Decides the order in which threads and blocks run.
    pub(crate) seed: u64,
    pub(crate) architecture: Architecture,
}

impl Simulation {
    pub(crate) fn with_seed(seed: u64) -> Self {
        Self { seed, architecture: Architecture::DEFAULT }
    }
}

struct Host {
    /// The simulator's schedule. The CPU has none.
    seed: Option<u64>,
}

fn system() -> Option<System> {
    System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()))
        .ok()
}

/// Opens the simulator, or else the CPU.
pub(crate) fn open(simulation: Option<Simulation>) -> Opened {
    let architecture = simulation.map_or(Architecture::DEFAULT, |simulation| simulation.architecture);
    let (name, multiprocessors) = match simulation {
        None => ("CPU".into(), rayon::current_num_threads()),
        Some(_) if architecture == Architecture::DEFAULT => ("simulator".into(), 2),
        Some(_) => (format!("simulator of {}", architecture.name()), 2),
    };
    // A system that will not say is left to refuse allocations itself.
    let memory = system()
        .map(|system| system.total_memory() as usize)
        .filter(|&bytes| bytes > 0)
        .unwrap_or(isize::MAX as usize);
    Opened {
        backend: Box::new(Host { seed: simulation.map(|simulation| simulation.seed) }),
        name,
        limits: Limits {
            salt: simulation.map_or_else(|| RandomState::new().hash_one(()), |_| 0),
            ..Limits::new(multiprocessors, memory, architecture.shared_bytes(), architecture.number)
        },
    }
}

/// A large allocation starts on a huge page, so that threads can each fault in whole ones.
fn alignment(bytes: usize) -> usize {
    if bytes >= 2 * HUGE_PAGE { HUGE_PAGE } else { ALIGN }
}

fn pointer(address: usize) -> *mut u8 {
    with_exposed_provenance_mut(address)
}

/// Asks for huge pages under a large new allocation, since faulting in small ones takes longer than filling them.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn advise_huge_pages(address: usize, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let start = address.next_multiple_of(HUGE_PAGE);
        // SAFETY: the advice changes no contents, and may fail.
        unsafe {
            libc::madvise(
                pointer(start).cast(),
                (address + bytes - start) / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// Calls `work` with the start and length of each chunk of `bytes`, on every core.
fn in_chunks(bytes: usize, work: impl Fn(usize, usize) + Sync) {
    let chunks = (0..bytes.div_ceil(COPY_CHUNK)).into_par_iter();
    chunks.for_each(|chunk| work(chunk * COPY_CHUNK, COPY_CHUNK.min(bytes - chunk * COPY_CHUNK)));
}

fn report(kernel: &str, fault: Fault) -> Error {
    match fault {
        Fault::Bug(what) => error!(Trap, "kernel `{kernel}`: {what}"),
        Fault::NoStack(cause) => {
            error!(OutOfMemory, "cannot map a stack for a thread of kernel `{kernel}`: {cause}")
        }
        Fault::NoMemory => error!(
            OutOfMemory,
            "the simulator has too little memory to check the accesses of kernel `{kernel}`; use a smaller input"
        ),
    }
}

impl Backend for Host {
    fn allocate(&self, bytes: usize, _: Memory) -> Result<usize> {
        let refused =
            || error!(OutOfMemory, "cannot allocate {bytes} bytes: the system has too little memory");
        // SAFETY: the size is not zero.
        let start =
            unsafe { alloc::alloc(Layout::from_size_align(bytes, alignment(bytes)).map_err(|_| refused())?) };
        if start.is_null() {
            return Err(refused());
        }
        advise_huge_pages(start.expose_provenance(), bytes);
        if self.seed.is_some() {
            // A kernel that counts on fresh memory being zero should fail here, not on the GPU.
            // SAFETY: the bytes were just allocated.
            unsafe { start.write_bytes(0xa5, bytes) };
        }
        Ok(start.expose_provenance())
    }

    unsafe fn free(&self, address: usize, bytes: usize, _: Memory) {
        // SAFETY: `allocate` made it with this layout.
        unsafe {
            alloc::dealloc(pointer(address), Layout::from_size_align_unchecked(bytes, alignment(bytes)))
        }
    }

    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: both ranges are allocated and lie apart, as `Backend::copy` requires, and the chunks are disjoint.
        in_chunks(bytes, |at, len| unsafe {
            pointer(to + at).copy_from_nonoverlapping(pointer(from + at), len)
        });
        Ok(())
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the range is allocated and writable, as `Backend::zero` requires, and the chunks are disjoint.
        in_chunks(bytes, |at, len| unsafe { pointer(address + at).write_bytes(0, len) });
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let &Launch { geometry, thread, entry, .. } = launch;
        let kernel = Kernel { thread, needs_large_stack: !matches!(entry.code.ptx, Ptx::BuiltIn) };
        let mut counts = COUNTS.get();
        let mut run = || match self.seed {
            Some(seed) => warpcraft_sim::simulate(geometry, seed, counts.as_mut(), kernel),
            None => {
                let workers = rayon::current_num_threads().min(geometry.block_count() as usize);
                let queue = Queue::new(geometry, workers);
                (0..workers).into_par_iter().try_for_each(|_| queue.work(kernel))
            }
        };
        // Fibers skip their barriers while their thread unwinds, so a launch from a destructor needs another.
        let outcome = match std::thread::panicking() {
            true => std::thread::scope(|scope| scope.spawn(run).join())
                .unwrap_or_else(|panic| resume_unwind(panic)),
            false => run(),
        };
        COUNTS.set(counts);
        outcome.map_err(|fault| report(entry.name, fault))
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn free_memory(&self) -> Result<usize> {
        system()
            .map(|system| system.available_memory() as usize)
            .ok_or_else(|| error!(Unavailable, "the system does not report its free memory"))
    }

    fn mark(&self) -> Result<Mark> {
        Ok(Box::new(Instant::now()))
    }

    fn elapsed(&self, start: &Mark, end: &Mark) -> Result<Duration> {
        let instants = start.downcast_ref::<Instant>().zip(end.downcast_ref::<Instant>());
        Ok(instants.map_or(Duration::ZERO, |(start, end)| end.saturating_duration_since(*start)))
    }
}
