//! The lengths of runs, from their head flags: each is the distance from one head to the next.

use crate::collective::warp::{self, FULL_MASK};
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::scan::Heads;
use crate::tuning::{THREADS, WARPS};
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{no_unroll, shared, steps, thread};

/// The elements that a warp takes: a word of flags for each lane.
const SPAN: usize = 32 * 32;

/// Each warp lists the heads of its span in shared memory, and writes the length of the run that each one ends.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunLengths {
    /// The flags, and their ranks.
    pub heads: Heads,
    /// Receives the lengths.
    pub lengths: Indices,
    /// The lengths that it has room for. Those of later runs are dropped.
    pub room: usize,
    /// The number of elements.
    pub len: usize,
}

impl RunLengths {
    /// The elements that a block takes.
    pub const TILE: usize = WARPS * SPAN;
    /// The shared memory that it needs.
    pub const SHARED_BYTES: usize = 2 * Self::padded(Self::TILE);

    /// A word of padding after each 32 heads keeps the lanes in different banks where every element is one.
    #[inline(always)]
    const fn padded(place: usize) -> usize {
        place + place / 32 * 2
    }

    /// Writes the length of the run that head `number` ends, if there is such a run and room for it.
    ///
    /// # Safety
    /// No other thread has this head.
    #[inline(always)]
    pub unsafe fn end_run(&self, number: usize, length: usize) {
        if number.wrapping_sub(1) < self.room {
            // SAFETY: the place is within the room, and is this head's.
            unsafe { self.lengths.write(number - 1, length as u64) }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Kernel for RunLengths {
    const NAME: &'static str = "run_lengths";
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = 0;

    #[inline(always)]
    unsafe fn run(&self) {
        let (start, lane) = (thread::index_1d() / 32 * SPAN, warp::lane_id());
        let list = shared::dynamic::<u16>(2 * Self::padded(start % Self::TILE), Self::padded(SPAN));
        if start >= self.len {
            return;
        }
        // SAFETY: a warp's lanes return together. Only flags of elements are read. Each head has its own place in the list,
        // which is read after the warp sync.
        unsafe {
            let mut flags = if start + 32 * (lane as usize) < self.len { self.heads.bits.at(start / 32 + lane as usize).read() } else { 0 };
            let before = self.heads.count_before(start);
            let mut place = warp::inclusive_scan(flags.count_ones(), |a, b| a + b) as usize;
            let count = warp::shuffle(FULL_MASK, place as u32, 31) as usize;
            while flags != 0 {
                no_unroll();
                let bit = flags.ilog2();
                (flags, place) = (flags ^ 1 << bit, place - 1);
                list.write(Self::padded(place), (32 * lane + bit) as u16);
            }
            warp::sync_warp(FULL_MASK);
            // The end of the input ends the last run, as a head would.
            let head = inlined!(|k: usize| if k < count { start + usize::from(list.read(Self::padded(k))) } else { self.len });
            for k in steps(lane as usize..count + usize::from(start + SPAN >= self.len), 32) {
                let previous = if k == 0 { self.heads.last_before(start, before) } else { head(k - 1) };
                self.end_run(before + k, head(k) - previous);
            }
        }
    }
}
