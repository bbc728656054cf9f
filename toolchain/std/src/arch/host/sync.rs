//! Indices, barriers and warp-wide instructions, as calls to the simulator.

use crate::arch::{Scope, Shuffle};
use std::sync::atomic::{self, Ordering};
use warpcraft_sim::hooks;
pub(crate) use warpcraft_sim::hooks::{block_index, lane, thread_index};

pub(crate) fn block_size() -> [u32; 3] {
    hooks::geometry().threads
}

pub(crate) fn grid_size() -> [u32; 3] {
    hooks::geometry().blocks
}

#[track_caller]
pub(crate) unsafe fn barrier() {
    hooks::barrier(false);
}

#[track_caller]
pub(crate) unsafe fn barrier_count(vote: bool) -> u32 {
    hooks::barrier(vote)
}

pub(crate) fn fence(scope: Scope) {
    atomic::fence(Ordering::SeqCst);
    hooks::fence(!matches!(scope, Scope::Block));
}

#[track_caller]
pub(crate) unsafe fn sync_warp(mask: u32) {
    hooks::sync_warp(mask);
}

#[track_caller]
pub(crate) unsafe fn shuffle<T: Copy>(mode: Shuffle, mask: u32, value: T, n: u32) -> T {
    // The hardware reads five bits of `n`, and a lane with no source keeps its own value.
    let (lane, n) = (lane(), n % 32);
    let source = match mode {
        Shuffle::Index => n,
        Shuffle::Up => lane.wrapping_sub(n),
        Shuffle::Down => lane + n,
        Shuffle::Xor => lane ^ n,
    };
    // SAFETY: the caller brings every lane of the mask to this call.
    unsafe { hooks::shuffle(mask, value, if source < 32 { source } else { lane }) }
}

#[track_caller]
pub(crate) unsafe fn ballot(mask: u32, vote: bool) -> u32 {
    let same = hooks::match_any(mask, vote.into());
    if vote { same } else { hooks::lanes_present() & mask & !same }
}

#[track_caller]
pub(crate) unsafe fn match_any(mask: u32, key: u64) -> u32 {
    hooks::match_any(mask, key)
}

#[track_caller]
pub(crate) unsafe fn match_bits<const BITS: usize>(key: u32) -> u32 {
    hooks::match_any(u32::MAX, u64::from(key) % (1 << BITS))
}
