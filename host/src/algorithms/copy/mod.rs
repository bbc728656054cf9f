//! Copies between any two layouts, which is also how arrays are transposed and permuted, and to and from the host.

mod cpu;
mod plan;
mod tiling;

use super::dims::{self, Dim};
use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use crate::operands::Column;
use plan::{Matrices, Units};
use warpcraft_kernels::permute::{PermuteTiled, Quad, TransposePacked};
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

/// Copies bytes between the host and the device, and waits, even after a failure, so that the host's are free again.
unsafe fn transfer(device: &Device, to: usize, from: usize, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: the caller's contract.
    unsafe { device.backend().copy(to, from, bytes) }.and(device.synchronize())
}

/// Fills a column from host memory in row-major order.
///
/// # Safety
/// `from` holds as many elements as `to`, which is writable and lies apart from it.
pub(crate) unsafe fn upload(to: &Column<'_>, from: *const u8) -> Result<()> {
    // SAFETY: the caller's contract; the scratch has the column's shape.
    unsafe {
        if to.layout.is_contiguous() {
            return transfer(to.device, to.address, from.expose_provenance(), to.len() * to.size);
        }
        let (scratch, layout) = Buffer::like(to)?;
        let staged = scratch.column(to.size, layout);
        upload(&staged, from).and_then(|()| copy(to, &staged))
    }
}

/// Reads a column into host memory in row-major order.
///
/// # Safety
/// `to` has room for the column's elements, and lies apart from it.
pub(crate) unsafe fn download(to: *mut u8, from: &Column<'_>) -> Result<()> {
    // SAFETY: the caller's contract; the scratch has the column's shape.
    unsafe {
        if from.layout.is_contiguous() {
            return transfer(from.device, to.expose_provenance(), from.address, from.len() * from.size);
        }
        let (scratch, layout) = Buffer::like(from)?;
        let staged = scratch.column(from.size, layout);
        copy(&staged, from).and_then(|()| download(to, &staged))
    }
}
