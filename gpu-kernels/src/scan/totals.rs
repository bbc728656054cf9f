//! The output of a reduction by key: a key and a total for each run.

use super::ScanTiles;
use super::tile::Tile;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::Columns;
use crate::ops::traits::Reduce;
use warpcraft_std::{no_unroll, thread, unroll};

/// The heads that a thread takes at once.
const BATCH: usize = 4;
/// From this many heads a thread, a warp takes one row at a time, so that its stores coalesce.
const DENSE: u32 = 2;

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> ScanTiles<R, I, O> {
    /// For each of the warp's heads, writes its key and the total of the run that it ends. The warp's elements are those from
    /// `start` on. This thread's row has these `flags`, and `in_tile` heads lie before it in the tile.
    ///
    /// # Safety
    /// All 32 lanes call it, after a warp sync that follows their downsweeps, which left the totals at the front of each row.
    #[inline(always)]
    pub(super) unsafe fn store_runs(&self, start: usize, flags: u32, in_tile: u32, before_tile: usize) {
        let (t, lane, runs) = (thread::thread_idx_x(), warp::lane_id(), &self.runs);
        // SAFETY: all lanes go round the loop together. One lane takes each head, whose rank is its own place, and a place is
        // checked against the room.
        unsafe {
            let in_warp = warp::shuffle(FULL_MASK, in_tile + flags.count_ones(), 31)
                - warp::shuffle(FULL_MASK, in_tile, 0);
            let (rows, is_dense) = (warp::ballot(FULL_MASK, flags != 0), in_warp >= 32 * DENSE);
            let mut pending = if is_dense { rows } else { flags };
            while warp::any(FULL_MASK, pending != 0) {
                no_unroll();
                let (mut indices, mut places) = ([0; BATCH], [usize::MAX; BATCH]);
                unroll!(k in BATCH => {
                    let next = pending.trailing_zeros() % 32;
                    let (row, bit) = if is_dense { (next, lane) } else { (lane, next) };
                    let (flags, in_tile) = warp::shuffle(FULL_MASK, (flags, in_tile), row);
                    let in_row = (flags & ((1 << bit) - 1)).count_ones();
                    indices[k] = start + (row * Tile::<I, O>::ITEMS as u32 + bit) as usize;
                    if (pending != 0) & (flags >> bit & 1 != 0) {
                        places[k] = before_tile + (in_tile + in_row) as usize;
                        // The input's first element ends no run.
                        if places[k].wrapping_sub(1) < runs.room {
                            let ended = in_row - u32::from((start == 0) & (row == 0));
                            let totals = Tile::<I, O>::totals((t - lane + row) as usize);
                            self.scanning.write(places[k] - 1, totals.read(ended as usize));
                        }
                    }
                    pending &= pending.wrapping_sub(1);
                });
                self.heads.keys.copy(runs, indices, places);
            }
        }
    }
}
