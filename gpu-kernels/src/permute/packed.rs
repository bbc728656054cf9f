//! Transposes matrices, with aligned 16-byte accesses on both sides.
//!
//! It is the tiled transpose through shared memory of Ruetsch and Micikevicius (2009). It avoids bank
//! conflicts by an XOR swizzle where they pad, which keeps the 16-byte loads aligned. Where rows are not aligned, each
//! quad is [shifted](crate::io::unaligned) on its way in and out, and tiles overlap so that each writes whole sectors.

use super::MAX_AXES;
use crate::io::quad::Quad;
use crate::io::unaligned::{Straddling, funnel, write_end};
use crate::io::walk::Walk;
use crate::ops::inlined;
use crate::tuning::THREADS;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{shared, steps, thread, unroll};

/// The words in an output row of a tile.
const WORDS: usize = 64;
/// The bytes that memory writes at once.
const SECTOR: usize = 32;

/// Transposes a batch of matrices of `SIZE`-byte elements. If `ALIGNED`, all their rows are whole, aligned quads.
///
/// Narrow elements are transposed in registers, so that shared memory only ever moves whole words.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TransposePacked<const SIZE: usize, const ALIGNED: bool> {
    /// The source.
    pub source: Global<u8>,
    /// The destination.
    pub target: Global<u8>,
    /// From a matrix to its offsets in the source and the destination, in bytes.
    pub batch: Walk<Divisor, 2, MAX_AXES>,
    /// The bytes from one row to the next, in the source and the destination.
    pub pitch: [isize; 2],
    /// The source's rows and columns.
    pub shape: [usize; 2],
    /// The tiles that cover each of those.
    pub tiles: [Divisor; 2],
}

impl<const SIZE: usize, const ALIGNED: bool> TransposePacked<SIZE, ALIGNED> {
    const PER_WORD: usize = 4 / SIZE;
    const PER_QUAD: usize = 16 / SIZE;
    /// The source rows and columns of a tile. A row has at least 128 bytes on either side.
    const TILE: [usize; 2] = [WORDS * Self::PER_WORD, if SIZE == 1 { 128 } else { 64 }];
    /// The source rows that a tile shares with the one above.
    const OVERLAP: usize = if ALIGNED { 0 } else { SECTOR / SIZE };
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = Self::TILE[1] * WORDS * 4;
    const QUADS: usize = Self::TILE[1] / Self::PER_QUAD;
    const ROUNDS: usize = WORDS * Self::QUADS / THREADS;

    /// The tiles that cover a source's rows and columns.
    pub fn tiles([rows, columns]: [usize; 2]) -> [usize; 2] {
        [
            (rows + Self::OVERLAP.saturating_sub(1)).div_ceil(Self::TILE[0] - Self::OVERLAP),
            columns.div_ceil(Self::TILE[1]),
        ]
    }

    /// What to XOR into the index of a word of an output row, so that a warp's stores land in different
    /// banks. Each of eight quads gets its own group of four banks. If a row has sixteen quads, the second
    /// eight swap the halves of their group.
    #[inline(always)]
    fn swizzle(row: usize) -> usize {
        let quad = row / Self::PER_QUAD;
        quad % 8 * 4 + quad / 8 % 2 * 2
    }

    /// What this thread loads in a round: a word of the output rows, and a quad of the source rows.
    #[inline(always)]
    fn cell(round: usize) -> (usize, usize) {
        let t = thread::thread_idx_x() as usize;
        ((round * THREADS + t) / Self::QUADS, t % Self::QUADS)
    }

    /// Transposes a cell's quads, one from each of its source rows, into shared memory.
    ///
    /// # Safety
    /// No other thread has this cell, and none reads the tile until after a barrier.
    #[inline(always)]
    unsafe fn stage((word, quad): (usize, usize), loaded: &[Quad; 4]) {
        let words = shared::dynamic::<u32>(0, Self::SHARED_BYTES / 4);
        unroll!(k in Self::PER_QUAD => {
            let (bits, mut transposed) = (8 * SIZE, 0);
            unroll!(i in Self::PER_WORD => {
                let element = loaded[i].0[k / Self::PER_WORD] >> (k % Self::PER_WORD * bits);
                transposed |= (element & u32::MAX >> (32 - bits)) << (i * bits);
            });
            let row = quad * Self::PER_QUAD + k;
            // SAFETY: the word is in the tile, and belongs to this cell.
            unsafe { words.write(row * WORDS + (word ^ Self::swizzle(row)), transposed) };
        });
    }

    /// A quad of an output row.
    ///
    /// # Safety
    /// It has been staged, and a barrier has passed since.
    #[inline(always)]
    unsafe fn staged(row: usize, quad: usize) -> Quad {
        let quads = shared::dynamic::<Quad>(0, Self::SHARED_BYTES / 16);
        // SAFETY: the quad is written, and no thread is writing it.
        let Quad([a, b, c, d]) = unsafe { quads.read(row * WORDS / 4 + (quad ^ (Self::swizzle(row) / 4))) };
        Quad(if Self::swizzle(row) & 2 == 0 { [a, b, c, d] } else { [c, d, a, b] })
    }

    /// Moves the first `rows` and `columns` of an aligned tile, given its corner on each side.
    ///
    /// # Safety
    /// The whole block calls it, once. Those elements exist, and are this block's to write.
    #[inline(always)]
    unsafe fn move_aligned(&self, [source, target]: [Global<u8>; 2], rows: usize, columns: usize) {
        let exists =
            inlined!(|(word, quad): (usize, usize)| word * Self::PER_WORD < rows
                && quad * Self::PER_QUAD < columns);
        let (t, mut loaded) = (thread::thread_idx_x() as usize, [[Quad([0; 4]); 4]; 4]);
        // SAFETY: every access is within the tile's rows and columns. Each word of shared memory is written
        // by one thread and read after the barrier, which all threads reach.
        unsafe {
            unroll!(round in Self::ROUNDS => if let cell @ (word, quad) = Self::cell(round) && exists(cell) {
                unroll!(i in Self::PER_WORD => {
                    let row = source.offset((word * Self::PER_WORD + i) as isize * self.pitch[0]);
                    loaded[round][i] = row.cast().at(quad).read();
                });
            });
            unroll!(round in Self::ROUNDS => if exists(Self::cell(round)) {
                Self::stage(Self::cell(round), &loaded[round]);
            });
            thread::sync_threads();
            unroll!(round in Self::SHARED_BYTES / 16 / THREADS => {
                let (row, quad) = ((round * THREADS + t) / (WORDS / 4), t % (WORDS / 4));
                if row < columns && quad * Self::PER_QUAD < rows {
                    target.offset(row as isize * self.pitch[1]).cast().at(quad).write(Self::staged(row, quad));
                }
            });
        }
    }

    /// The same for rows at any address. Only the tile's source rows `first..end` exist. In each output row it writes the
    /// sectors that end after its overlap.
    ///
    /// # Safety
    /// The whole block calls it, once. Those rows exist in the first `columns`, and those sectors are this block's to write.
    #[inline(always)]
    unsafe fn move_unaligned(
        &self,
        [source, target]: [Global<u8>; 2],
        [first, end]: [usize; 2],
        columns: usize,
    ) {
        let t = thread::thread_idx_x() as usize;
        // SAFETY: reads stay among the source's bytes, and writes within `first..end` of a column that exists. Every word of
        // shared memory is written by one thread and read after the barrier, which all threads reach.
        unsafe {
            for round in steps(0..Self::ROUNDS, 1) {
                let (cell @ (word, quad), mut loaded, mut quads) =
                    (Self::cell(round), [Straddling::ZERO; 4], [Quad([0; 4]); 4]);
                // What does not exist is never written out, so a row or a quad that does is read in its place.
                let from = source.at(quad.min((columns - 1) / Self::PER_QUAD) * 16);
                let row = inlined!(|i: usize| ((word * Self::PER_WORD + i) as u32)
                    .max(first as u32)
                    .min(end as u32 - 1));
                unroll!(i in Self::PER_WORD => loaded[i] = Straddling::read(from.offset(row(i) as isize * self.pitch[0])));
                unroll!(i in Self::PER_WORD => quads[i] = loaded[i].shifted());
                Self::stage(cell, &quads);
            }
            thread::sync_threads();
            let (quad, low, high) = (t % (WORDS / 4), (first * SIZE) as u32, (end * SIZE) as u32);
            for row in steps(
                t / (WORDS / 4)..if quad < (4 * WORDS - SECTOR) / 16 { columns } else { 0 },
                THREADS / (WORDS / 4),
            ) {
                let to = target.offset(row as isize * self.pitch[1]);
                let byte = (SECTOR - to.address() % SECTOR + 16 * quad) as u32;
                let quads =
                    [byte / 16, byte.div_ceil(16)].map(inlined!(|quad| Self::staged(row, quad as usize)));
                let (to, bytes) = (to.at(byte as usize).cast(), funnel(quads, byte % 16));
                if (low <= byte) & (byte + 16 <= high) {
                    to.write(bytes);
                } else if byte < low {
                    write_end::<true>(to, bytes, (byte + 16).saturating_sub(low));
                } else {
                    write_end::<false>(to, bytes, high.saturating_sub(byte));
                }
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<const SIZE: usize, const ALIGNED: bool> Kernel for TransposePacked<SIZE, ALIGNED> {
    const NAME: &'static str = "transpose_packed";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = if ALIGNED { 0 } else { 4 };
    const ELEMENTS: u64 = SIZE as u64;

    #[inline(always)]
    unsafe fn run(&self) {
        let (rest, down) = self.tiles[0].div_rem(thread::block_idx_x() as usize);
        let (matrix, across) = self.tiles[1].div_rem(rest);
        let top = (down * (Self::TILE[0] - Self::OVERLAP)) as isize - Self::OVERLAP as isize;
        let left = across * Self::TILE[1];
        let end = (self.shape[0].wrapping_add_signed(-top)).min(Self::TILE[0]);
        let columns = (self.shape[1] - left).min(Self::TILE[1]);
        let [from, to] = self.batch.offsets(matrix);
        let source = self.source.offset(from + top * self.pitch[0]).at(left * SIZE);
        let target = self.target.offset(to + left as isize * self.pitch[1] + top * SIZE as isize);
        // SAFETY: the whole block is here, and the tiles divide the matrices among the blocks.
        unsafe {
            if ALIGNED {
                self.move_aligned([source, target], end, columns)
            } else {
                self.move_unaligned([source, target], [(-top).max(0) as usize, end], columns)
            }
        }
    }
}
