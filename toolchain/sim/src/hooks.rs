//! What the device API calls in place of GPU instructions.

use crate::block::{Offer, lanes};
use crate::headroom;
use crate::run::{RESERVED_SHARED, Run, coordinates};
use crate::shadow::{Clash, Stamp};
use std::mem::MaybeUninit;
use std::panic::Location;

/// Hands control to the scheduler. A fiber that is unwinding must not switch, so it skips every wait.
fn switch() {
    if std::thread::panicking() {
        return;
    }
    let yielder = Run::with(|run| run.yielder);
    // SAFETY: the running fiber stored its own yielder when it started or was last resumed.
    unsafe { &*yielder }.suspend(());
    Run::with(|run| run.yielder = yielder);
}

/// Ends the launch with a report about the running thread.
#[track_caller]
pub fn fail(what: std::fmt::Arguments<'_>) -> ! {
    let report = format!("{what} at {}", Location::caller());
    if Run::try_with(|run| run.blame(report.clone())).is_some() {
        switch();
    }
    panic!("{report}")
}

/// The thread's index in its block.
pub fn thread_index() -> [u32; 3] {
    Run::with(|run| coordinates(run.current.1 as u64, run.geometry.threads))
}

/// The block's index in the grid.
pub fn block_index() -> [u32; 3] {
    Run::with(|run| coordinates(run.blocks[run.current.0].id, run.geometry.blocks))
}

/// The size of the running launch.
pub fn geometry() -> crate::Geometry {
    Run::with(|run| run.geometry)
}

/// The thread's index in its warp.
pub fn lane() -> u32 {
    Run::with(|run| run.current.1 as u32 % 32)
}

fn answer() -> u32 {
    Run::with(|run| run.blocks[run.current.0].threads[run.current.1].answer)
}

/// Waits for the whole block, and counts the threads that voted yes.
#[track_caller]
pub fn barrier(vote: bool) -> u32 {
    let site = Location::caller();
    if std::thread::panicking() {
        return 0;
    }
    Run::with(|run| {
        let (slot, thread) = run.current;
        if run.blocks[slot].arrive(thread, site, vote) {
            let (now, shuffle) = (run.tick(), run.shuffle());
            run.blocks[slot].open_barrier(site, now, shuffle);
        }
    });
    switch();
    answer()
}

#[track_caller]
fn meet(mask: u32, offer: Offer) {
    let site = Location::caller();
    if std::thread::panicking() {
        return;
    }
    Run::with(|run| {
        let (slot, thread) = run.current;
        let mask = mask & run.blocks[slot].lanes_of(thread);
        if mask >> (thread % 32) & 1 == 0 {
            run.blame(format!("is not in its own lane mask {mask:#010x} at {site}"));
        } else if let Offer::Shuffle { source, .. } = offer
            && mask >> source & 1 == 0
        {
            run.blame(format!(
                "shuffles from lane {source}, which is not among lanes {mask:#010x}, at {site}"
            ));
        } else {
            let now = if matches!(offer, Offer::Sync) { run.tick() } else { run.clock };
            run.blocks[slot].offer(thread, site, mask, offer, now);
        }
    });
    switch();
}

/// Waits for the lanes of `mask`, and orders their memory accesses.
#[track_caller]
pub fn sync_warp(mask: u32) {
    meet(mask, Offer::Sync);
}

/// The lanes of `mask` that hold the same key.
#[track_caller]
pub fn match_any(mask: u32, key: u64) -> u32 {
    meet(mask, Offer::Match(key));
    answer()
}

/// The value of lane `source`.
///
/// # Safety
/// Every lane of `mask` passes the same type.
#[track_caller]
pub unsafe fn shuffle<T: Copy>(mask: u32, value: T, source: u32) -> T {
    let mut result = MaybeUninit::new(value);
    let (from, to) = ((&raw const value).cast(), result.as_mut_ptr().cast());
    meet(mask, Offer::Shuffle { source: source % 32, from, to, size: size_of::<T>() });
    // SAFETY: the slot holds this lane's value or another lane's, of the same type.
    unsafe { result.assume_init() }
}

/// Orders the thread's accesses for its block, or for the whole device.
pub fn fence(device: bool) {
    Run::try_with(|run| {
        if !run.checked {
            return;
        }
        let (now, (slot, thread)) = (run.tick(), run.current);
        let block = &mut run.blocks[slot];
        let order = &mut block.threads[thread].order;
        let scopes = ..=usize::from(device);
        order.observed[scopes].iter().for_each(|observed| order.known.join(observed));
        let mut known = order.known.clone();
        known.join(&block.known);
        known.learn_block(block.id, block.barrier_time);
        known.learn_thread(block.id, thread as u16, now);
        if let Some(met) = &order.met {
            lanes(u32::MAX)
                .for_each(|lane| known.learn_thread(block.id, (thread / 32 * 32 + lane) as u16, met[lane]));
        }
        order.released[scopes].fill(known);
    });
}

/// Notes that the running thread takes its share of the `len` elements of an `Out`, which `out` identifies.
#[track_caller]
pub fn take_share(out: usize, len: usize) {
    let site = Location::caller();
    Run::with(|run| {
        let threads = run.geometry.block_size() as u64;
        let index = run.blocks[run.current.0].id * threads + run.current.1 as u64;
        if run.checked {
            let owners = (len as u64).min(run.geometry.block_count() * threads);
            run.absent.entry(out).or_insert((owners, site)).0 -= u64::from(index < owners);
        }
    });
}

/// What an access does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A read or write that the type system keeps free of races. It is only counted.
    Exclusive,
    /// A plain load.
    Read,
    /// A plain store.
    Write,
    /// An atomic load.
    AtomicRead,
    /// An atomic store.
    AtomicWrite,
    /// An atomic read-modify-write.
    AtomicUpdate,
}

/// Checks an access to global memory.
#[track_caller]
pub fn global(address: usize, size: usize, access: Access) {
    let site = Location::caller();
    if Run::try_with(|run| run.checked && !check(run, false, address, size, access, site)) == Some(true) {
        switch();
    }
}

/// Checks an access to shared memory, and returns where those bytes are.
#[track_caller]
pub fn shared(offset: u32, size: usize, access: Access) -> *mut u8 {
    let (site, offset) = (Location::caller(), offset as usize);
    let (base, limit) =
        Run::with(|run| (run.blocks[run.current.0].shared(), RESERVED_SHARED + run.geometry.shared_bytes));
    if offset + size > limit as usize {
        fail(format_args!("is out of bounds: it touches byte {} of {limit} in shared memory", offset + size));
    }
    if Run::with(|run| run.checked && !check(run, true, offset, size, access, site)) {
        switch();
    }
    base.wrapping_add(offset)
}

/// Records an access, and says whether the launch may go on.
fn check(
    run: &mut Run,
    shared: bool,
    address: usize,
    size: usize,
    access: Access,
    site: &'static Location<'static>,
) -> bool {
    let (slot, thread) = run.current;
    // A destructor may run while the launch is being torn down.
    let Some(block) = run.blocks.get_mut(slot).filter(|_| size > 0) else { return true };
    if run.counts.is_some() {
        block.requests.record(thread, (site, shared), address..address + size);
    }
    if access == Access::Exclusive {
        // A thread that reads new input between its atomics is working, not waiting.
        if run.idle_polls > 0 && run.polls_anew(address) {
            run.idle_polls = 0;
        }
        return !headroom::is_exhausted();
    }
    let writes = !matches!(access, Access::Read | Access::AtomicRead);
    let atomic = !matches!(access, Access::Read | Access::Write);
    if atomic {
        run.published.exchange(address, block.id, &mut block.threads[thread].order, writes);
    } else if writes && !shared {
        run.idle_polls = 0;
    }
    let now = Stamp { site, block: block.id, time: run.clock, thread: thread as u16, writes, atomic };
    let needs_value = shared && !matches!(access, Access::Write | Access::AtomicWrite);
    let mut own = std::mem::take(&mut block.shadow);
    let shadow = if shared { &mut own } else { &mut run.shadow };
    let outcome = shadow.record(address, size, now, needs_value, |old| block.happens_before(old, thread));
    block.shadow = own;
    let verb = |stamp: Stamp| match (stamp.atomic, stamp.writes) {
        (false, false) => "reads",
        (false, true) => "writes",
        (true, false) => "atomically reads",
        (true, true) => "atomically writes",
    };
    let report = match outcome {
        Ok(()) => return !headroom::is_exhausted(),
        Err(Clash::NoMemory) => return false,
        Err(Clash::Unwritten) => format!(
            "reads shared memory that nothing wrote, at {site}; the index is wrong, or a barrier is missing"
        ),
        Err(Clash::Race(old)) => format!(
            "is in a race in {} memory: it {} at {site} what {} {} at {}, with no barrier or fence between",
            if shared { "shared" } else { "global" },
            verb(now),
            run.name(old.block, old.thread.into()),
            verb(old),
            old.site,
        ),
    };
    run.blame(report);
    false
}

/// Follows every atomic. One that left memory as it was may be a wait, so other threads get a turn. They
/// sometimes do after the others too, since a lock can be tried by adding and subtracting.
#[track_caller]
pub fn after_atomic(address: usize, polled: bool) {
    let site = Location::caller();
    let yields = Run::try_with(|run| {
        if std::thread::panicking() {
            return false;
        }
        let (slot, thread) = run.current;
        if polled {
            // Unchecked, the awaited block may be running on another core.
            run.idle_polls += usize::from(run.checked && !run.polls_anew(address));
            run.last_poll = Some((run.blocks[slot].id, thread, site));
        } else {
            run.idle_polls = 0;
        }
        let yields = polled || run.random.u8(..) < 4;
        if yields {
            run.blocks[slot].ready.push_back(thread);
        }
        yields
    });
    if yields == Some(true) {
        switch();
    }
}

/// The lanes of the thread's warp that exist: a block's last warp may be short.
pub fn lanes_present() -> u32 {
    Run::with(|run| run.blocks[run.current.0].lanes_of(run.current.1))
}
