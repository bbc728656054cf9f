//! Reductions and scans over the threads of a block.
//!
//! They keep the order of `thread::index_in_block`, so `combine` must be associative but need not commute.
//! They bring their own shared memory, and each includes a barrier. As in CUB's `BLOCK_SCAN_WARP_SCANS`, each
//! warp works by shuffles, and then every warp combines the warps' totals.

use super::warp::{self, FULL_MASK, WARP_SIZE};
use core::mem::MaybeUninit;
use warpcraft_std::{shared, thread};

/// The number of warps in the block, and this thread's.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn warps() -> (u32, u32) {
    let threads = thread::count_in_block();
    assert!(
        threads.is_multiple_of(WARP_SIZE),
        "a block collective needs whole warps, but the block has {threads} threads"
    );
    (threads / WARP_SIZE, thread::index_in_block() / WARP_SIZE)
}

/// Gives lane `i` of every warp the value of warp `i`'s lane `source`. Other lanes keep their own.
///
/// # Safety
/// Every thread of the block must reach this same call.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
unsafe fn gather<T: Copy>(value: T, source: u32, (warps, warp): (u32, u32)) -> T {
    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    struct Slot(MaybeUninit<[u8; 16]>);

    let (slots, lane, mut gathered) = (shared::reserved::<Slot>(), warp::lane_id(), MaybeUninit::new(value));
    // A value of any size goes through the fixed slots a piece at a time.
    for piece in 0..size_of::<T>().div_ceil(16) {
        let (start, mut slot) = (piece * 16, Slot(MaybeUninit::uninit()));
        let size = (size_of::<T>() - start).min(16);
        // SAFETY: the piece lies inside the value. The first barrier ends earlier reads of the slots,
        // the second the writes, and the caller brings the whole block to both.
        unsafe {
            slot.0.as_mut_ptr().cast::<u8>().copy_from((&raw const value).cast::<u8>().add(start), size);
            thread::sync_threads();
            if lane == source {
                slots.write(warp as usize, slot);
            }
            thread::sync_threads();
            if lane < warps {
                slot = slots.read(lane as usize);
            }
            gathered.as_mut_ptr().cast::<u8>().add(start).copy_from(slot.0.as_ptr().cast(), size);
        }
    }
    // SAFETY: every piece came from the same thread's value.
    unsafe { gathered.assume_init() }
}

/// Combines the values of all threads, and gives every thread the result.
///
/// Panics unless the block is a whole number of warps.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn reduce<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let (warps, warp) = warps();
    // SAFETY: the whole block is here, and `warps` has checked that it is whole warps.
    unsafe {
        let totals = gather(warp::reduce_runs(value, WARP_SIZE, WARP_SIZE, &combine), 0, (warps, warp));
        warp::shuffle(FULL_MASK, warp::reduce_runs(totals, warps, warps, &combine), 0)
    }
}

/// Returns the inclusive scan within this warp, the total of the earlier warps if there are any, and the
/// block's total.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
unsafe fn scan_parts<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> (T, Option<T>, T) {
    // SAFETY: the caller brings the whole block. Of each warp's values, `scan_warps` reads the last lane's.
    unsafe {
        let within = warp::inclusive_scan(value, &combine);
        let (before, total) = scan_warps(within, combine);
        (within, before, total)
    }
}

/// Combines the values of the threads up to and including this one.
///
/// Panics unless the block is a whole number of warps.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn inclusive_scan<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: the whole block is here, with values that may pass between threads.
    let (within, before, _) = unsafe { scan_parts(value, &combine) };
    before.map_or(within, |before| combine(before, within))
}

/// Combines `initial` and the values of the threads before this one.
///
/// Panics unless the block is a whole number of warps.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn exclusive_scan<T: Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: the whole block is here, with values that may pass between threads.
    unsafe { scan_and_total(value, initial, combine) }.0
}

/// Of the values in the last lane of each warp: those of the earlier warps combined, and those of all.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn scan_warps<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> (Option<T>, T) {
    let (warps, warp) = warps();
    // SAFETY: the caller brings the whole block.
    unsafe {
        let totals = warp::scan_first(gather(value, WARP_SIZE - 1, (warps, warp)), warps, &combine);
        let before = warp::shuffle(FULL_MASK, totals, warp.saturating_sub(1));
        ((warp > 0).then_some(before), warp::shuffle(FULL_MASK, totals, warps - 1))
    }
}

/// [`exclusive_scan`], and the values of all threads combined without `initial`.
///
/// # Safety
/// Every thread of the block must reach this same call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn scan_and_total<T: Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    // SAFETY: the caller brings the whole block.
    let (within, before, total) = unsafe { scan_parts(value, &combine) };
    // SAFETY: the block is whole warps, so all 32 lanes are here.
    let below = unsafe { warp::shuffle_up(FULL_MASK, within, 1) };
    let start = before.map_or(initial, |before| combine(initial, before));
    (if warp::lane_id() == 0 { start } else { combine(start, below) }, total)
}
