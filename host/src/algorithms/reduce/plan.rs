//! How a reduction is spread over lanes, warps and blocks. It depends on layout and device alone, so the
//! same input gives the same bits.

use crate::algorithms::common::dims::{self, Dim, Dims, InOut, stepped};
use crate::runtime::backend::Limits;
use std::alloc::Layout;
use warpcraft_kernels::io::columns::{MAX_COLUMNS, Offsets};
use warpcraft_kernels::tuning::{THREADS, WARPS};

/// The most scratch that a reduction takes.
const SCRATCH_BYTES: usize = 1_000_000;
/// With more partials than this to a row, a whole block combines them.
pub(super) const MOST_PARTS_A_THREAD: usize = 32;
/// The warps that a multiprocessor holds at once.
const RESIDENT_WARPS: usize = 64;
/// Rows are cut into chunks until the warps fill the device this many times, but a chunk keeps this many steps.
const WAVES: usize = 4;
const LEAST_STEPS: usize = 8;
/// The blocks of a flat reduction, for each multiprocessor.
const FLAT_BLOCKS: usize = 12;
/// The fewest packs in a warp's stretch of segments, and the fewest if there are several waves.
const STRETCH_PACKS: [usize; 2] = [64, 2048];

/// The blocks for a flat reduction of `tiles`, with room for `most` partials.
pub(super) fn flat_blocks(tiles: usize, most: usize, limits: &Limits) -> usize {
    tiles.div_ceil(WARPS).min(limits.multiprocessors * FLAT_BLOCKS).min(most).max(1)
}

/// The blocks for a reduction in segments, with room for `most` seams, and the steps of its path that each warp takes.
/// Stretches differ somewhat in cost, so long ones come in several waves.
pub(super) fn stretches(steps: usize, pack: usize, most: usize, limits: &Limits) -> (usize, usize) {
    let wave = 3 * limits.multiprocessors;
    let waves = (steps / (WARPS * wave * STRETCH_PACKS[1] * pack)).clamp(1, WAVES);
    let stretch = steps
        .div_ceil(WARPS * (waves * wave).min(most).max(1))
        .max(STRETCH_PACKS[0] * pack)
        .min(limits.launch_len);
    (steps.div_ceil(WARPS * stretch), stretch)
}

/// A stretch of every row that one launch takes. Positions in it fit 32 bits.
#[derive(Debug)]
pub(super) struct Piece {
    pub(super) dims: Dims<MAX_COLUMNS>,
    pub(super) offsets: Offsets,
    pub(super) first_index: usize,
    pub(super) first_part: usize,
    /// The blocks along a row.
    pub(super) parts: usize,
    /// The positions that one warp takes.
    pub(super) chunk: usize,
}

#[derive(Debug)]
pub(super) struct Plan {
    /// Whether a thread takes 2 elements of 4 rows at once, and not 8 of one.
    pub(super) short: bool,
    /// The lanes of a warp, and the warps of a block, that share a row.
    pub(super) lanes: usize,
    pub(super) warps: usize,
    pub(super) row_blocks: usize,
    pub(super) pieces: Vec<Piece>,
}

/// Halves the slowest axis until each piece is short enough. The pieces stay in order.
fn cut(mut piece: Piece, most: usize, pieces: &mut Vec<Piece>) {
    let len = dims::volume(&piece.dims);
    let Some(slowest) = piece.dims.iter().rposition(|dim| dim.len > 1).filter(|_| len > most) else {
        return pieces.push(piece);
    };
    let Dim { len: whole, strides } = piece.dims[slowest];
    let mut back =
        Piece { dims: piece.dims.clone(), offsets: stepped(piece.offsets, strides, whole / 2), ..piece };
    back.first_index += len / whole * (whole / 2);
    (piece.dims[slowest].len, back.dims[slowest].len) = (whole / 2, whole - whole / 2);
    cut(piece, most, pieces);
    cut(back, most, pieces);
}

fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

/// Whether to take the kernel for short rows, and how many lanes share a row.
fn spread(kept: &[InOut], along: &[Dim<MAX_COLUMNS>]) -> (bool, usize) {
    let (rows, len) = (dims::volume(kept), dims::volume(along));
    let (across, within) = (kept.first().unwrap_or(&Dim::UNIT), along.first().unwrap_or(&Dim::UNIT));
    // These many lanes on a row would make a warp's loads adjacent. Fewer cost little, since L1 serves the
    // rest of each line, and they spare steps across lanes. The thresholds come from a sweep on an H100.
    let adjacent = match across.distance(0..MAX_COLUMNS) < within.distance(0..MAX_COLUMNS) {
        true => floor_power_of_two(32 / across.len),
        false => within.len.min(32).next_power_of_two(),
    };
    let worthwhile = match len {
        0..11 => 1,
        11..24 => 2,
        _ => floor_power_of_two(len / 23).max(4),
    };
    (len <= 32, adjacent.max(32 / rows.min(32).next_power_of_two()).min(worthwhile))
}

impl Plan {
    /// Plans the reduction of rows `along` some axes, one for each position of the `kept` axes. `acc` is
    /// the layout of an accumulator.
    pub(super) fn new(kept: &[InOut], along: &[Dim<MAX_COLUMNS>], acc: Layout, limits: &Limits) -> Self {
        let mut pieces = Vec::new();
        let whole = Piece {
            dims: along.iter().copied().collect(),
            offsets: [0; MAX_COLUMNS],
            first_index: 0,
            first_part: 0,
            parts: 1,
            chunk: 1,
        };
        cut(whole, limits.launch_len - 1, &mut pieces);

        let (rows, len) = (dims::volume(kept), dims::volume(&pieces[0].dims));
        let (short, lanes) = spread(kept, along);
        let (warp_rows, step) = if short { (4 * 32 / lanes, 2 * lanes) } else { (32 / lanes, 8 * lanes) };
        let row_warps = rows.div_ceil(warp_rows);
        let chunks = (WAVES * RESIDENT_WARPS * limits.multiprocessors / row_warps)
            .min(len / (LEAST_STEPS * step))
            .max(1);
        let can_share = !short && acc.align() <= 16 && THREADS * acc.size() <= 32 << 10;
        let warps = if can_share { floor_power_of_two(chunks.min(WARPS)) } else { 1 };
        let room = SCRATCH_BYTES / pieces.len() / rows / acc.size().max(1);
        let parts = (chunks / warps).min(room).max(1);

        let mut first_part = 0;
        for piece in &mut pieces {
            let len = dims::volume(&piece.dims).max(1);
            piece.chunk = len.div_ceil(parts * warps).next_multiple_of(step);
            (piece.first_part, piece.parts) = (first_part, len.div_ceil(piece.chunk * warps));
            first_part += piece.parts;
        }
        Self { short, lanes, warps, row_blocks: row_warps.div_ceil(WARPS / warps), pieces }
    }

    /// The partials of each row. With one there is no second step.
    pub(super) fn parts(&self) -> usize {
        self.pieces.iter().map(|piece| piece.parts).sum()
    }
}
