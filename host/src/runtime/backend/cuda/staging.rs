//! Large copies of pageable memory. The driver stages those on one thread, which is five times slower than the bus. Here several
//! threads each fill or drain two pinned blocks in turn.

use super::event::Event;
use super::gpu::Gpu;
use super::status::check;
use super::stream::Handle;
use crate::error::Result;
use crate::runtime::backend::Direction;
use cust::sys;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

/// The bytes of a block. It is a huge page, so that no two threads fault in the same one.
const BLOCK: usize = 2 << 20;
/// The most threads of one copy.
const THREADS: usize = 8;
/// The most pairs of blocks that a GPU keeps: enough for an upload beside a download.
const PAIRS: usize = 2 * THREADS;
/// The driver is as fast below this.
const SHORTEST_COPY: usize = 8 << 20;

/// Starting threads for each copy would take as long as copying 20 MB. They wait for the GPU, so they are not rayon's usual ones.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map(usize::from).ok().filter(|&cores| cores > 1)?;
    ThreadPoolBuilder::new()
        .num_threads(cores.min(PAIRS))
        .thread_name(|number| format!("warpcraft copy {number}"))
        .build()
        .ok()
});

/// A GPU's pairs of pinned blocks. They are made when first needed, and kept.
#[derive(Default)]
pub(super) struct Staging {
    idle: Mutex<Vec<usize>>,
    made: AtomicUsize,
}

impl Staging {
    /// The context must be current.
    fn take(&self, gpu: &Gpu) -> Option<usize> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.or_else(|| {
            self.made.fetch_update(Relaxed, Relaxed, |made| (made < PAIRS).then_some(made + 1)).ok()?;
            gpu.pin(2 * BLOCK).inspect_err(|_| _ = self.made.fetch_sub(1, Relaxed)).ok()
        })
    }
}

/// Whether a copy is large enough to gain.
pub(super) fn suits(host: &[Range<usize>]) -> bool {
    host.iter().map(Range::len).sum::<usize>() >= SHORTEST_COPY
}

/// Whether the driver knows nothing of this host address. The context must be current.
fn is_pageable(address: usize) -> bool {
    let (mut kind, which) = (0u32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    // SAFETY: the driver writes one 32-bit kind.
    unsafe {
        sys::cuPointerGetAttribute((&raw mut kind).cast(), which, address as u64)
            != sys::cudaError_enum::CUDA_SUCCESS
    }
}

/// One copy, which threads take a piece at a time.
struct Copy<'a> {
    handle: Handle,
    host: &'a [Range<usize>],
    /// The offset on the device at which each of those ends.
    ends: Vec<usize>,
    device: usize,
    bytes: usize,
    direction: Direction,
    /// The offset of the next piece.
    next: AtomicUsize,
}

/// Makes the copy, after all that the stream has queued. It does nothing, and says so, if the host's memory is pinned or no blocks are free.
///
/// # Safety
/// The context is current, and the stream is not being captured. Both ranges are valid, and the one that is written is borrowed exclusively.
pub(super) unsafe fn copy(
    handle: Handle,
    device: usize,
    host: &[Range<usize>],
    direction: Direction,
) -> Result<bool> {
    let ends = Vec::from_iter(host.iter().scan(0, |end, part| {
        *end += part.len();
        Some(*end)
    }));
    let (gpu, bytes) = (handle.0, ends[ends.len() - 1]);
    let Some(helpers) = HELPERS.as_ref().filter(|_| is_pageable(host[0].start)) else { return Ok(false) };
    let pairs =
        Vec::from_iter((0..THREADS.min(helpers.current_num_threads())).map_while(|_| gpu.staging.take(gpu)));
    let Some((&own, others)) = pairs.split_first() else { return Ok(false) };
    let copy = Copy { handle, host, ends, device, bytes, direction, next: AtomicUsize::new(0) };
    let failure = OnceLock::new();
    // SAFETY: each thread has its own pair of blocks, and the ranges are valid until the scope ends.
    let work = &|pair: usize| _ = unsafe { copy.work(pair) }.map_err(|error| failure.set(error));
    helpers.in_place_scope(|scope| {
        others.iter().for_each(|&pair| scope.spawn(move |_| work(pair)));
        work(own);
    });
    // After a failure, a copy through a block may still be queued.
    // SAFETY: the stream is valid.
    let waited = check(unsafe { sys::cuStreamSynchronize(handle.1) }, "wait for the GPU");
    gpu.staging.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(pairs);
    failure.into_inner().map_or(waited, Err).map(|()| true)
}

impl Copy<'_> {
    /// The offsets of the next piece. Each costs a few calls of the driver, so they are as long as gives every thread two. In the host's
    /// first range they end at aligned addresses.
    fn next_piece(&self) -> Option<Range<usize>> {
        let size = BLOCK.min(1 << (self.bytes / (2 * THREADS)).max(1).ilog2());
        let end_of = |start: usize| self.bytes.min(start + size - (self.host[0].start + start) % size);
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |start| (start < self.bytes).then(|| end_of(start)))
            .ok()?;
        Some(start..end_of(start))
    }

    /// Copies a piece between the host's ranges and a block.
    ///
    /// # Safety
    /// The piece and the block are this thread's, and the ranges are valid.
    unsafe fn copy_on_host(&self, block: usize, piece: &Range<usize>) {
        let first = self.ends.partition_point(|&end| end <= piece.start);
        for (part, &end) in self.host[first..]
            .iter()
            .zip(&self.ends[first..])
            .take_while(|&(part, end)| end - part.len() < piece.end)
        {
            let shared = piece.start.max(end - part.len())..piece.end.min(end);
            let [host, staged] = [part.end - (end - shared.start), block + shared.start - piece.start]
                .map(with_exposed_provenance_mut::<u8>);
            let [to, from] =
                if self.direction == Direction::Upload { [staged, host] } else { [host, staged] };
            // SAFETY: the bytes lie within both the range and the piece, which fits the block.
            unsafe { to.copy_from_nonoverlapping(from, shared.len()) };
        }
    }

    /// # Safety
    /// `pair` is two blocks that are this thread's until the stream has been waited for. Both ranges are valid.
    unsafe fn work(&self, pair: usize) -> Result<()> {
        let Handle(gpu, stream) = self.handle;
        let _entered = gpu.enter()?;
        let queue = |to: usize, from: usize, len: usize| {
            // SAFETY: one side is a piece of the device's range, and the other a block that no one else touches before the event.
            check(unsafe { sys::cuMemcpyAsync(to as u64, from as u64, len, stream) }, "copy memory")?;
            Event::record(gpu, stream)
        };
        let mut queued: [Option<(Event, Range<usize>)>; 2] = [None, None];
        for turn in [0, 1].into_iter().cycle() {
            let block = pair + turn * BLOCK;
            if let Some((event, piece)) = queued[turn].take() {
                event.wait()?;
                if self.direction == Direction::Download {
                    // SAFETY: the block now holds the piece, which is this thread's.
                    unsafe { self.copy_on_host(block, &piece) };
                }
            }
            let Some(piece) = self.next_piece() else {
                if queued[1 - turn].is_none() {
                    break;
                }
                continue;
            };
            let event = match self.direction {
                Direction::Download => queue(block, self.device + piece.start, piece.len()),
                Direction::Upload => {
                    // SAFETY: the piece is within the host's range, and fits the block, whose last copy has ended.
                    unsafe { self.copy_on_host(block, &piece) };
                    queue(self.device + piece.start, block, piece.len())
                }
            };
            queued[turn] = Some((event?, piece));
        }
        Ok(())
    }
}
