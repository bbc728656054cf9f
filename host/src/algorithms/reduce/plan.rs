//! How a reduction is spread over lanes, warps and blocks. It depends on layout and device alone, so the
//! same input gives the same bits.

use crate::algorithms::dims::{self, Dim, Dims, InOut, stepped};
use crate::backend::Limits;
use std::alloc::Layout;
use warpcraft_kernels::columns::{MAX_COLUMNS, Offsets};
use warpcraft_kernels::tuning::{THREADS, WARPS};

/// The most scratch that a reduction takes.
const SCRATCH_BYTES: usize = 1_000_000;
/// With more partials than this to a row, a whole block combines them.
pub(super) const MOST_PARTS_A_THREAD: usize = 32;
/// The warps that a multiprocessor holds at once.
const RESIDENT_WARPS: usize = 64;

pub(crate) fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

/// The blocks for a flat reduction of `tiles`, with room for `most` partials.
pub(super) fn flat_blocks(tiles: usize, most: usize, limits: &Limits) -> usize {
    tiles.div_ceil(WARPS).min(limits.multiprocessors * knob("FB", 32)).min(most).max(1)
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
fn spread(kept: &[InOut], along: &[Dim<MAX_COLUMNS>], _size: usize) -> (bool, usize) {
    let (rows, len) = (dims::volume(kept), dims::volume(along));
    let (across, within) = (kept.first().unwrap_or(&Dim::UNIT), along.first().unwrap_or(&Dim::UNIT));
    let wanted = if across.distance(0..MAX_COLUMNS) < within.distance(0..MAX_COLUMNS) {
        floor_power_of_two(32 / across.len)
    } else {
        within.len.min(32).next_power_of_two()
    };
    let wanted = wanted.max(32 / rows.min(32).next_power_of_two());
    let (short, lanes) = if len >= 2 * wanted.max(4) {
        (false, wanted.min(floor_power_of_two(len / 8)))
    } else {
        (true, wanted.min(floor_power_of_two(len / 2)))
    };
    (knob("SHORT", short.into()) == 1, knob("LANES", lanes))
}

impl Plan {
    /// Plans the reduction of rows `along` some axes, one for each position of the `kept` axes. An element
    /// has `size` bytes, and an accumulator the layout `acc`.
    pub(super) fn new(
        kept: &[InOut],
        along: &[Dim<MAX_COLUMNS>],
        size: usize,
        acc: Layout,
        limits: &Limits,
    ) -> Self {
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
        let (short, lanes) = spread(kept, along, size);
        let (warp_rows, step) = if short { (4 * 32 / lanes, 2 * lanes) } else { (32 / lanes, 8 * lanes) };
        // Rows are cut into chunks until there are several waves of warps, but a chunk stays a few steps long.
        let row_warps = rows.div_ceil(warp_rows);
        let chunks = (knob("WAVES", 8) * RESIDENT_WARPS * limits.multiprocessors / row_warps)
            .min(len / (knob("MINSTEPS", 4) * step))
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
