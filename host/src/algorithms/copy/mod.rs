//! Copies between any two layouts, which is also how arrays are transposed and permuted.

mod cpu;
mod plan;
mod tiling;

use super::dims::{self, Dim};
use crate::error::Result;
use crate::operands::Column;
use plan::{Matrices, Units};
use warpcraft_kernels::permute::{PermuteTiled, TransposePacked};
use warpcraft_kernels::quad::Quad;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::Compiled;

/// Queues a copy.
///
/// # Safety
/// The columns have one shape, element size and device, and lie apart. `to` is writable.
pub(crate) unsafe fn copy(to: &Column<'_>, from: &Column<'_>) -> Result<()> {
    if to.len() == 0 {
        return Ok(());
    }
    let (device, units) = (to.device, Units::new(to, from));
    // SAFETY: the caller's contract, and each plan covers the elements exactly.
    unsafe {
        if matches!(units.dims[..], [] | [Dim { strides: [1, 1], .. }]) {
            return device.backend().copy(to.address, from.address, to.len() * to.size);
        }
        match (units.size, Matrices::find(&units, to, from).filter(|_| !device.is_cpu())) {
            (1, Some(matrices)) => packed::<1>(to, from, &matrices),
            (2, Some(matrices)) => packed::<2>(to, from, &matrices),
            (4, Some(matrices)) => packed::<4>(to, from, &matrices),
            (1, _) => tiled::<u8>(to, from, &units),
            (2, _) => tiled::<u16>(to, from, &units),
            (4, _) => tiled::<u32>(to, from, &units),
            (8, _) => tiled::<u64>(to, from, &units),
            _ => tiled::<Quad>(to, from, &units),
        }
    }
}

unsafe fn packed<const SIZE: usize>(to: &Column<'_>, from: &Column<'_>, matrices: &Matrices) -> Result<()>
where
    TransposePacked<SIZE>: Compiled<()>,
{
    let tiles = [0, 1].map(|axis| matrices.shape[axis].div_ceil(TransposePacked::<SIZE>::TILE[axis]));
    let kernel = TransposePacked::<SIZE> {
        source: from.global(false),
        target: to.global(true),
        batch: dims::walk(matrices.batch.iter().copied()),
        pitch: matrices.pitch,
        shape: matrices.shape,
        tiles: tiles.map(Divisor::new),
    };
    let blocks = tiles[0] * tiles[1] * dims::volume(&matrices.batch);
    // SAFETY: the caller's contract.
    unsafe {
        to.device.launch_blocks(
            TransposePacked::<SIZE>::__code(),
            blocks,
            TransposePacked::<SIZE>::SHARED_BYTES,
            &kernel,
        )
    }
}

unsafe fn tiled<U: Copy>(to: &Column<'_>, from: &Column<'_>, units: &Units) -> Result<()>
where
    PermuteTiled<U>: Compiled<()>,
{
    if to.device.is_cpu() {
        // SAFETY: the caller's contract.
        return unsafe { cpu::copy::<U>(to.address, from.address, &units.dims) };
    }
    let limits = to.device.limits();
    plan::in_pieces(units.dims.clone(), [0, 0], 2 * limits.launch_len, &mut |[source, target], dims| {
        let kernel =
            tiling::kernel(dims, [from.global::<U>(false).offset(source), to.global(true).offset(target)]);
        // SAFETY: the caller's contract, and a piece's offsets fit an `i32`.
        unsafe {
            to.device.launch_blocks(
                PermuteTiled::<U>::__code(),
                plan::blocks(kernel.tiles as usize, limits),
                PermuteTiled::<U>::SHARED_BYTES,
                &kernel,
            )
        }
    })
}
