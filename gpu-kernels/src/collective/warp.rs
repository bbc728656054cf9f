//! Work that the 32 threads of a warp do together: shuffles, votes, reductions and scans.
//!
//! Reductions and scans keep lane order, so `combine` must be associative but need not commute.

use warpcraft_std::shared::Shared;
use warpcraft_std::unroll;
pub use warpcraft_std::warp::*;

/// Combines each run of `width` lanes, a power of two, into its first lane. Lanes from `present` on are left
/// out.
///
/// # Safety
/// All 32 lanes must make this call with the same `width`.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn reduce_runs<T: Copy>(
    mut value: T,
    width: u32,
    present: u32,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (lane, mut step) = (lane_id(), 1);
    while step < width {
        // SAFETY: every lane takes the same steps.
        let above = unsafe { shuffle_down(FULL_MASK, value, step) };
        if lane & (2 * step - 1) == 0 && lane + step < present {
            value = combine(value, above);
        }
        step *= 2;
    }
    value
}

/// Combines the values of all lanes, and gives every lane the result.
///
/// # Safety
/// All 32 lanes must make this call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn reduce<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: all 32 lanes are here with the same width, and with values that may pass between threads.
    unsafe { shuffle(FULL_MASK, reduce_runs(value, WARP_SIZE, WARP_SIZE, combine), 0) }
}

/// [`inclusive_scan`] over the first `present` lanes.
///
/// # Safety
/// All 32 lanes must make this call with the same `present`.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn scan_first<T: Copy>(mut value: T, present: u32, combine: impl Fn(T, T) -> T) -> T {
    let (lane, mut step) = (lane_id(), 1);
    while step < present {
        // SAFETY: the caller brings all 32 lanes, with the same `present`.
        let below = unsafe { shuffle_up(FULL_MASK, value, step) };
        if lane >= step && lane < present {
            value = combine(below, value);
        }
        step *= 2;
    }
    value
}

/// Combines the values of the lanes up to and including this one.
///
/// # Safety
/// All 32 lanes must make this call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn inclusive_scan<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: all 32 lanes are here with the same count, and with values that may pass between threads.
    unsafe { scan_first(value, WARP_SIZE, combine) }
}

/// Combines `initial` and the values of the lanes before this one.
///
/// # Safety
/// All 32 lanes must make this call, and `value` must not point into its thread's stack.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn exclusive_scan<T: Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: all 32 lanes are here, with values that may pass between threads.
    let before = unsafe { shuffle_up(FULL_MASK, inclusive_scan(value, &combine), 1) };
    if lane_id() == 0 { initial } else { combine(initial, before) }
}

/// Sorts the values of the lanes by a bitonic network, so that lane 0 gets the least.
///
/// # Safety
/// All 32 lanes must make this call.
#[inline(always)]
pub(crate) unsafe fn sort<T: Copy + Ord>(mut value: T) -> T {
    let lane = lane_id();
    unroll!(round in 5 => unroll!(step in 5 => if step <= round {
        // A round's first step mirrors its run, so that every run sorts upwards.
        let (bit, mirror) = (1 << round >> step, (2 << round) - 1);
        // SAFETY: all 32 lanes are here, and take the same steps.
        let other = unsafe { shuffle_xor(FULL_MASK, value, if step == 0 { mirror } else { bit }) };
        value = if lane & bit == 0 { value.min(other) } else { value.max(other) };
    }));
    value
}

/// A stable multi-split (Ashkiani et al., 2016): the lanes with one digit of `BITS` bits find each other by votes, and take
/// consecutive places from its counter, in lane order. A lane that is not present must have a digit that no present one has.
///
/// # Safety
/// All 32 lanes must make this call. Each present lane's digit has a counter, which only atomics touch meanwhile.
#[inline(always)]
pub(crate) unsafe fn multi_split<const BITS: usize>(
    counters: Shared<'_, u32>,
    digit: u32,
    is_present: bool,
) -> u32 {
    // SAFETY: all 32 lanes are here, and only a present one touches its counter.
    unsafe {
        let (lane, peers) = (lane_id(), match_bits::<BITS>(digit));
        let (leader, below) = (31 - peers.leading_zeros(), (peers & ((1 << lane) - 1)).count_ones());
        let first = if is_present && lane == leader {
            counters.atomic(digit as usize).fetch_add(below + 1)
        } else {
            0
        };
        shuffle(FULL_MASK, first, leader) + below
    }
}
