//! What the project's own tests do to a handle, and learn from it.

use super::{Device, Id, Usage};
use crate::error::Result;
use crate::runtime::backend::host::Simulation;
use crate::runtime::backend::{self, Limits};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::LocalKey;
use warpcraft_kernels::registry::for_each_entry;
use warpcraft_kernels::tuning::Shape;

/// A simulator with its limits changed.
///
/// # Safety
/// Launch plans trust the limits, so no size may be raised, and the tuning must suit the kernels.
pub unsafe fn limited_simulator(seed: u64, change: impl FnOnce(&mut Limits)) -> Device {
    let simulation = Some(Simulation::with_seed(seed));
    let mut opened = backend::host::open(simulation);
    change(&mut opened.limits);
    Device::new(Id(Id::SIMULATOR).another(), opened, simulation)
}

/// A handle on the first GPU, with its limits changed.
///
/// # Safety
/// As for [`limited_simulator`].
pub unsafe fn limited_gpu(change: impl FnOnce(&mut Limits)) -> Result<Device> {
    // SAFETY: no stream is given.
    let mut opened = unsafe { backend::cuda::open(0, None) }?;
    change(&mut opened.limits);
    Ok(Device::new(Id(Id::FIRST_GPU).another(), opened, None))
}

/// The bytes that a handle holds now, and the most that it has held since the last call.
pub fn memory_used(device: &Device) -> (usize, usize) {
    let now = device.0.usage.used.load(Relaxed);
    (now, device.0.usage.peak.swap(now, Relaxed))
}

/// Runs `work`, and fails the allocation that it makes on this handle after `granted` others. Also says
/// whether it made that many.
pub fn refusing_allocation<T>(device: &Device, granted: usize, work: impl FnOnce() -> T) -> (T, bool) {
    let Usage { refusal, met_mailbox, .. } = &device.0.usage;
    met_mailbox.store(false, Relaxed);
    refusal.store(granted + 1, Relaxed);
    (work(), refusal.swap(0, Relaxed) == 0)
}

/// What a thread records while a test asks it to.
type Log<L> = LocalKey<RefCell<Option<L>>>;

/// Runs `work` with a log open, and gives what that then holds.
pub(crate) fn recording<T, L: Default>(log: &'static Log<L>, start: L, work: impl FnOnce() -> T) -> (T, L) {
    let outer = log.replace(Some(start));
    let outcome = work();
    (outcome, log.replace(outer).unwrap_or_default())
}

/// Writes to a log if it is open. A thread that is ending may have lost it already.
pub(crate) fn record<T, L>(log: &'static Log<L>, write: impl FnOnce(&mut L) -> T) -> Option<T> {
    log.try_with(|log| log.borrow_mut().as_mut().map(write)).ok().flatten()
}

/// The method that one sort of numbers took.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SortPath {
    /// The CPU's sort.
    Cpu,
    /// Enumeration of a few thousand keys.
    Few,
    /// A counting sort.
    Counting,
    /// A merge sort of segments that fit a block.
    Segmented {
        /// The levels of the sample sort that were queued for longer ones.
        levels: usize,
    },
    /// A radix sort.
    Radix(RadixPath),
}

/// What the host and the device chose for a radix sort.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RadixPath {
    /// The variant of the pass kernel.
    pub shape: Shape,
    /// The passes that moved keys.
    pub passes: u32,
    /// The keys that fit a block of the local sort, if one ran.
    pub local_capacity: Option<usize>,
    /// Whether the digits followed the values of floats, and not their bits.
    pub by_value: bool,
    /// The tiles, over all passes, that were ranked again by votes.
    pub fallbacks: u32,
}

thread_local! {
    static SORT_PATHS: RefCell<Option<Vec<SortPath>>> = const { RefCell::new(None) };
}

/// Runs `work`, and lists the path of each sort that it makes from this thread. Each radix sort then waits
/// for its device, to read what that chose.
pub fn sort_paths<T>(work: impl FnOnce() -> T) -> (T, Vec<SortPath>) {
    recording(&SORT_PATHS, Vec::new(), work)
}

/// Adds a path to the list of [`sort_paths`]. Outside of that it does not call `path`.
pub(crate) fn record_sort(path: impl FnOnce() -> Result<SortPath>) -> Result<()> {
    record(&SORT_PATHS, |paths| path().map(|path| paths.push(path))).unwrap_or(Ok(()))
}

thread_local! {
    static UNLAUNCHED: RefCell<Option<BTreeSet<&'static str>>> = const { RefCell::new(None) };
}

/// Runs `work`, and names the built-in kernels and fragments of which it launches no instance from this thread.
pub fn unlaunched_kernels<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<&'static str>) {
    let mut names = BTreeSet::new();
    for_each_entry(&mut |entry, _| names.extend(entry.split("__").next()));
    recording(&UNLAUNCHED, names, work)
}

/// Takes names from the list of [`unlaunched_kernels`]. Outside of that it does not call `names`.
pub(crate) fn record_launch(names: impl FnOnce() -> Vec<&'static str>) {
    record(&UNLAUNCHED, |unlaunched| names().into_iter().for_each(|name| _ = unlaunched.remove(name)));
}
