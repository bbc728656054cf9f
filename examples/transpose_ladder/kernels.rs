//! Transposes, from the obvious to the fast.

use warpcraft::kernel::*;

pub const TILE: usize = 32;

/// Neighbouring threads write neighbouring elements, but read a whole row apart.
#[kernel]
pub fn naive(input: View<f32, 2>, output: Out<f32, 2>) {
    output.for_each(|[row, column], x| *x = input[[column, row]]);
}

/// Turns a tile in shared memory, so that reads and writes are both coalesced. A thread takes `ROWS` rows.
///
/// With `PAD = 0` a column of the tile lies in one bank. With `PAD = 1` it lies in all 32.
#[kernel(PAD = [0, 1], ROWS = [1, 2, 4, 8, 16])]
pub fn tiled<const PAD: usize, const ROWS: usize>(
    input: View<f32, 2>,
    output: Scatter<f32, 2>,
    tile: SharedArray<f32, { TILE * (TILE + 1) }>,
) {
    let ([rows, columns], step) = (input.shape(), TILE / ROWS);
    assert!(thread::count_in_block() as usize == TILE * step && thread::block_dim_x() as usize == TILE);
    assert!(thread::block_dim_z() == 1 && thread::grid_dim_z() == 1);
    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let (top, left) = (thread::block_idx_y() as usize * TILE, thread::block_idx_x() as usize * TILE);

    // Loading everything before using any of it keeps `ROWS` loads in flight. Past the edge it loads the edge again.
    let loaded: [f32; ROWS] =
        core::array::from_fn(|i| input[[(top + y + i * step).min(rows - 1), (left + x).min(columns - 1)]]);
    // SAFETY: with the block that is asserted above, each place of the tile and of the output has one writer.
    // Every thread reaches the barrier, and reads the tile only after it.
    unsafe {
        (0..ROWS).for_each(|i| tile.write((y + i * step) * (TILE + PAD) + x, loaded[i]));
        thread::sync_threads();
        for y in (0..ROWS).map(|i| y + i * step).filter(|y| left + y < columns && top + x < rows) {
            output.write([left + y, top + x], tile.read(x * (TILE + PAD) + y));
        }
    }
}
