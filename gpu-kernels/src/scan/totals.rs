//! The output of a reduction by key: one total for each run.

use super::tile::Tile;
use super::Scanning;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::Columns;
use crate::ops::traits::Reduce;
use warpcraft_std::{no_unroll, thread, unroll};

/// Writes the run totals that the warp's threads left at the front of their rows. This thread left `count`,
/// and the warp's first is that of run `first_run`.
///
/// It is a load-balanced search: lane `i` takes the warp's total `i` and finds the thread that holds it, so
/// the writes coalesce however unevenly the runs fall.
///
/// # Safety
/// All 32 lanes call it, after a warp sync that follows their downsweeps. The output has `room` totals.
#[inline(always)]
pub(super) unsafe fn store_totals<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    scanning: &Scanning<R, I, O>,
    room: usize,
    first_run: usize,
    count: u32,
) {
    let t = thread::thread_idx_x() as usize;
    let lane = warp::lane_id();
    // SAFETY: `warp_count` is the same in every lane, so all reach each shuffle. One lane writes each total,
    // and reads it from below its owner's `count`.
    unsafe {
        let inclusive_count = warp::inclusive_scan(count, |a, b| a + b);
        let warp_count = warp::shuffle(FULL_MASK, inclusive_count, 31);
        let mut done = 0;
        while done < warp_count {
            no_unroll();
            let wanted = done + lane;
            // A binary search among the lanes, for the first whose inclusive count is above `wanted`.
            let (mut owner, mut before_owner) = (0, 0);
            unroll!(step in 5 => {
                let passed = warp::shuffle(FULL_MASK, inclusive_count, owner + (16 >> step) - 1);
                if passed <= wanted {
                    owner += 16 >> step;
                    before_owner = passed;
                }
            });
            let place = first_run + wanted as usize;
            if wanted < warp_count && place < room {
                let row = Tile::<I, O>::totals(t / 32 * 32 + owner as usize);
                scanning.write(place, row.read((wanted - before_owner) as usize));
            }
            done += 32;
        }
    }
}
