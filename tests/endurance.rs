//! A long run of mixed calls, after which no more memory is in use than before.
//!
//! It measures the whole process and the whole GPU, so it is the only test of its program.

mod common;

use common::*;
use rand::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpcraft::__private::memory_used;
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, PinnedVec, Result};

static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What the driver takes is seen only here. It is 0 where the system does not say.
fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.map_or(0, |line| line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10)
}

/// Each takes the numbers from 0, and leaves them so.
type Operation = fn(&Device, &mut DeviceSliceMut<'_, u32>) -> Result<()>;

#[track_caller]
fn holds(is_so: bool) -> Result<()> {
    assert!(is_so);
    Ok(())
}

const COMMON: &[Operation] = &[
    |_, x| x.sort(),
    |_, x| x.map_in_place(ops::Abs),
    |_, x| x.as_view_mut().reverse_axis(Axis(0))?.sort_descending(),
    |_, x| x.view([x.len() / 2, 2])?.transpose().map(drop),
    |_, x| x.view([2, x.len() / 2])?.reduce_axis(Axis(1), ops::Max).map(drop),
    |_, x| x.inclusive_scan(ops::Max).map(drop),
    |_, x| x.top_k(1).map(drop),
    |_, x| x.merge(&*x).map(drop),
    |_, x| x.histogram(4, 0..100).map(drop),
    |_, x| holds(x.argmax()? == x.len() - 1),
    |_, x| holds(x.nonzero()?.len() == x.len() - 1),
    |_, x| holds(x.reduce_by_key(&*x, ops::Max)?.1.len() == x.len()),
    |_, x| holds(x.gather(x.argsort()?)?.slice(1..2)?.to_vec()? == [1]),
    |_, x| holds(x.view([x.len() + 1]).is_err_and(|error| error.kind() == ErrorKind::Shape)),
    |device, x| holds(x.slice(..1)?.gather(x.slice(..2)?).and(device.synchronize()).is_err()),
    |device, x| x.copied()?.resize(x.len() + 1, 0).and(device.record().map(drop)),
];

/// These take a GPU about a millisecond.
const RARE: &[Operation] = &[
    |device, x| {
        let mut moved = x.copied()?;
        moved.move_to(&device.fork()?)?;
        holds(moved.unique()?.argmin()? == 0)
    },
    |device, x| holds(UnifiedVec::<u32>::arange(device, x.len())?.as_slice()? == x.to_vec()?),
    |device, x| x.copy_to(&mut PinnedVec::zeros(device, x.len())?),
    |device, x| device.time(|| x.sort()).map(drop),
    |device, _| holds(DeviceVec::<u8>::zeros(device, 1 << 50).is_err()),
];

#[test]
fn a_hundred_thousand_calls_leave_no_memory_behind() {
    on_each_device(|device| {
        let (calls, mut rng) = (sized(device, 1000, 100_000), rng(1));
        // On a GPU the longest takes a radix sort, and reductions of several blocks.
        let longest = if device.is_gpu() { 20_000 } else { 300 };
        let (mut x, lens) = (DeviceVec::<u32>::arange(device, longest)?, [2, 34, 100, 256, longest]);
        let mut run = |calls: usize| -> Result<[usize; 4]> {
            for operation in COMMON.iter().chain(RARE) {
                lens.iter().try_for_each(|&len| operation(device, &mut x.slice_mut(..len)?))?;
            }
            for _ in 0..calls {
                let operation = if rng.random_ratio(1, 50) { RARE } else { COMMON }.choose(&mut rng).unwrap();
                operation(device, &mut x.slice_mut(..*lens.choose(&mut rng).unwrap())?)?;
            }
            device.synchronize()?;
            let taken = if device.is_gpu() { device.total_memory() - device.free_memory()? } else { 0 };
            Ok([memory_used(device).0, HEAP_BYTES.load(Relaxed), resident_bytes(), taken])
        };
        // The first calls load kernels and fill pools.
        let (before, after) = (run(calls / 20)?, run(calls)?);
        // The simulator's pool of stacks is bounded, but launches go on touching more of its pages for a long time.
        let pages = if device.is_simulator() { 512 << 20 } else { 32 << 20 };
        let allowed =
            [("the handle", 0), ("the heap", 64 << 10), ("the process", pages), ("the GPU", 8 << 20)];
        for ((what, slack), (before, after)) in allowed.into_iter().zip(before.into_iter().zip(after)) {
            assert!(after <= before + slack, "{what} grew from {before} to {after} bytes on {device}");
        }
        holds(x.to_vec()?.into_iter().eq(0..longest as u32))
    });
}
