//! Indices, barriers and warp-wide instructions.
//!
//! No warp-wide `asm!` is `pure`: the optimiser would move or merge it.

use crate::arch::{Scope, Shuffle};
use core::arch::{asm, nvptx};
use core::mem::MaybeUninit;

macro_rules! registers {
    ($($name:ident: $($read:ident)*;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name() -> [u32; 3] {
            // SAFETY: reading a special register has no preconditions.
            unsafe { [$(nvptx::$read() as u32),*] }
        }
    )*};
}

registers! {
    thread_index: _thread_idx_x _thread_idx_y _thread_idx_z;
    block_index: _block_idx_x _block_idx_y _block_idx_z;
    block_size: _block_dim_x _block_dim_y _block_dim_z;
    grid_size: _grid_dim_x _grid_dim_y _grid_dim_z;
}

#[inline(always)]
pub(crate) fn lane() -> u32 {
    let lane: u32;
    // SAFETY: reads a special register, whose value is below the warp size.
    unsafe {
        asm!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem, nostack));
        core::hint::assert_unchecked(lane < 32);
    }
    lane
}

#[inline(always)]
pub(crate) unsafe fn barrier() {
    // SAFETY: the caller brings the whole block here. LLVM knows not to copy its own intrinsic into branches.
    unsafe { nvptx::_syncthreads() }
}

#[inline(always)]
pub(crate) unsafe fn barrier_count(vote: bool) -> u32 {
    let count;
    // SAFETY: the caller brings the whole block here.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; bar.red.popc.u32 {0}, 0, p; }}",
            out(reg32) count, in(reg32) u32::from(vote), options(nostack),
        );
    }
    count
}

#[inline(always)]
pub(crate) fn fence(scope: Scope) {
    // SAFETY: a fence has no preconditions.
    unsafe {
        match scope {
            Scope::Block => asm!("fence.acq_rel.cta;", options(nostack)),
            Scope::Device => asm!("fence.acq_rel.gpu;", options(nostack)),
            Scope::System => asm!("fence.acq_rel.sys;", options(nostack)),
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn sync_warp(mask: u32) {
    // SAFETY: the caller brings every lane of the mask here.
    unsafe { asm!("bar.warp.sync {};", in(reg32) mask, options(nostack)) }
}

#[inline(always)]
pub(crate) unsafe fn shuffle<T: Copy>(mode: Shuffle, mask: u32, value: T, n: u32) -> T {
    #[repr(C)]
    union Words<T: Copy> {
        value: T,
        /// Rounds the size up to whole words.
        word: u32,
    }
    // If a narrow value left the rest of its word undefined, a loop would keep those bits in a register of their own.
    let mut words = Words { word: 0 };
    words.value = value;
    for i in 0..size_of::<T>().div_ceil(4) {
        // SAFETY: word `i` lies inside the union, and padding travels as `MaybeUninit`. The caller
        // brings every lane of the mask here.
        unsafe {
            let word = &mut *(&raw mut words).cast::<MaybeUninit<u32>>().add(i);
            macro_rules! shuffle {
                ($text:literal) => {
                    asm!($text, lateout(reg32) *word, in(reg32) *word, in(reg32) n, in(reg32) mask, options(nostack))
                };
            }
            match mode {
                Shuffle::Index => shuffle!("shfl.sync.idx.b32 {}, {}, {}, 31, {};"),
                Shuffle::Up => shuffle!("shfl.sync.up.b32 {}, {}, {}, 0, {};"),
                Shuffle::Down => shuffle!("shfl.sync.down.b32 {}, {}, {}, 31, {};"),
                Shuffle::Xor => shuffle!("shfl.sync.bfly.b32 {}, {}, {}, 31, {};"),
            }
        }
    }
    // SAFETY: all the words came from one lane's value.
    unsafe { words.value }
}

#[inline(always)]
pub(crate) unsafe fn ballot(mask: u32, vote: bool) -> u32 {
    let lanes;
    // SAFETY: the caller brings every lane of the mask here.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, {2}; }}",
            out(reg32) lanes, in(reg32) u32::from(vote), in(reg32) mask, options(nostack),
        );
    }
    lanes
}

#[inline(always)]
pub(crate) unsafe fn match_any(mask: u32, key: u64) -> u32 {
    let lanes;
    // SAFETY: the caller brings every lane of the mask here.
    unsafe {
        asm!("match.any.sync.b64 {}, {}, {};", out(reg32) lanes, in(reg64) key, in(reg32) mask, options(nostack))
    };
    lanes
}

#[inline(always)]
pub(crate) unsafe fn match_bits<const BITS: usize>(key: u32) -> u32 {
    let mut peers = u32::MAX;
    crate::unroll!(bit in BITS => {
        let same: u32;
        // SAFETY: the caller brings the whole warp here.
        unsafe {
            asm!(
                "{{ .reg .pred p; and.b32 {s}, {key}, {bit}; setp.ne.u32 p, {s}, 0;",
                "vote.sync.ballot.b32 {s}, p, -1; @!p not.b32 {s}, {s}; }}",
                s = out(reg32) same, key = in(reg32) key, bit = in(reg32) 1u32 << bit, options(nostack),
            );
        }
        peers &= same;
    });
    peers
}
