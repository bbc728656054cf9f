//! Copies between any two layouts, which is also how arrays are transposed and permuted; and gather and scatter.
//!
//! A copy goes through shared memory so that both its reads and its writes are coalesced, as in the classic tiled
//! transpose. For any rank the tile is a box chosen by a cost model, much as cuTT does (Hynninen and Lyakh, 2017).
//! Unlike there, boxes may overlap, so that each writes whole 32-byte sectors.

pub(crate) mod contiguous;
mod cpu;
pub(crate) mod indexed;
mod plan;
mod tiling;
pub(crate) mod transfer;

use crate::algorithms::common::dims::{self, Dim};
use crate::algorithms::map::each::each;
use crate::array::column::{Column, ColumnMut};
use crate::array::operands::{Operands, OperandsMut};
use crate::error::Result;
use crate::runtime::device::Device;
use plan::{Matrices, Units};
use warpcraft_kernels::io::quad::Quad;
use warpcraft_kernels::map::each::Each;
use warpcraft_kernels::permute::{PermuteDirect, PermuteTiled, TransposePacked};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

/// Queues a copy between columns of one shape and element size.
pub(crate) fn copy(mut to: ColumnMut<'_>, from: Column<'_>) -> Result<()> {
    assert!(to.shape() == from.shape() && to.size == from.size);
    if to.len() == 0 {
        return Ok(());
    }
    let device = to.device;
    let copying = Copying {
        device,
        source: from.bytes(device),
        target: to.bytes_mut(device),
        units: Units::new(&to, &from),
    };
    if matches!(copying.units.dims[..], [] | [Dim { strides: [1, 1], .. }]) {
        // SAFETY: each side is one run of this many bytes on the device, and the target is borrowed exclusively.
        return unsafe { device.backend().copy(to.address, from.address, to.len() * to.size) };
    }
    let (len, limits) = (dims::volume(&copying.units.dims), device.limits());
    let matrices = Matrices::find(&copying.units, &to, &from).filter(|_| !device.is_cpu());
    // The direct copy of a large matrix would read a sector for each unit.
    let few = limits.tuning.direct_copy_below * limits.multiprocessors;
    let is_direct = len < if matrices.is_some() { few / 8 } else { few };
    match (copying.units.size, matrices) {
        (1, Some(matrices)) if matrices.are_aligned => copying.packed::<1, true>(&matrices),
        (2, Some(matrices)) if matrices.are_aligned => copying.packed::<2, true>(&matrices),
        (4, Some(matrices)) if matrices.are_aligned => copying.packed::<4, true>(&matrices),
        (1, Some(matrices)) if !is_direct => copying.packed::<1, false>(&matrices),
        (2, Some(matrices)) if !is_direct => copying.packed::<2, false>(&matrices),
        // Boxes are slower to start, and then faster.
        (4, Some(matrices)) if !is_direct && len < 4 * few => copying.packed::<4, false>(&matrices),
        (1, _) => copying.units::<u8>(is_direct),
        (2, _) => copying.units::<u16>(is_direct),
        (4, _) => copying.units::<u32>(is_direct),
        (8, _) => copying.units::<u64>(is_direct),
        _ => copying.units::<Quad>(is_direct),
    }
}

/// [`copy`] for each pair of columns.
pub(crate) fn copy_all(to: OperandsMut<'_>, from: &Operands<'_>) -> Result<()> {
    to.into_columns().into_iter().zip(from.columns()).try_for_each(|(to, &from)| copy(to, from))
}

/// The two sides of a [`copy`], which lie apart on `device`. `units` covers the elements of each exactly.
struct Copying<'a> {
    device: &'a Device,
    source: Global<u8>,
    target: Global<u8>,
    units: Units,
}

impl Copying<'_> {
    /// Transposes the `matrices` that were found in `units`.
    fn packed<const SIZE: usize, const ALIGNED: bool>(&self, matrices: &Matrices) -> Result<()>
    where
        TransposePacked<SIZE, ALIGNED>: Compiled<()>,
    {
        assert!(matrices.are_aligned || !ALIGNED);
        let tiles = TransposePacked::<SIZE, ALIGNED>::tiles(matrices.shape);
        let kernel = TransposePacked::<SIZE, ALIGNED> {
            source: self.source,
            target: self.target,
            batch: dims::walk(matrices.batch.iter().copied()),
            pitch: matrices.pitch,
            shape: matrices.shape,
            tiles: tiles.map(Divisor::new),
        };
        let blocks = tiles[0] * tiles[1] * dims::volume(&matrices.batch);
        let (code, shared_bytes) =
            (TransposePacked::<SIZE, ALIGNED>::__code(), TransposePacked::<SIZE, ALIGNED>::SHARED_BYTES);
        // SAFETY: the matrices cover both sides, and `Matrices::find` has checked their alignment, and that each output
        // row is longer than a quad.
        unsafe { self.device.launch_blocks(code, blocks, shared_bytes, &kernel) }
    }

    /// Copies units of type `U`, a box at a time or directly.
    fn units<U: Copy>(&self, is_direct: bool) -> Result<()>
    where
        PermuteTiled<U>: Compiled<()>,
        Each<PermuteDirect<U>>: Compiled<()>,
    {
        assert_eq!(size_of::<U>(), self.units.size);
        if self.device.is_cpu() {
            // SAFETY: the axes are in the target's order, and give both sides' strides in aligned `U`s.
            return unsafe { cpu::copy::<U>(self.target.address(), self.source.address(), &self.units.dims) };
        }
        let (limits, len) = (self.device.limits(), dims::volume(&self.units.dims));
        if is_direct {
            let job = PermuteDirect::<U> {
                arrays: [self.source.cast(), self.target.cast()],
                walk: dims::walk(self.units.dims.iter().copied()),
            };
            // SAFETY: the axes give both sides' strides in aligned `U`s, and have far fewer than 2³¹ of those.
            return unsafe { each(self.device, len, job) };
        }
        plan::in_pieces(
            self.units.dims.clone(),
            [0, 0],
            2 * limits.launch_len,
            &mut |[source, target], dims| {
                let kernel = tiling::kernel::<U>(
                    dims,
                    [self.source.cast().offset(source), self.target.cast().offset(target)],
                );
                let (code, blocks) =
                    (PermuteTiled::<U>::__code(), plan::blocks(kernel.tiles as usize, limits));
                // SAFETY: the piece lies within both sides in aligned `U`s, and its offsets fit an `i32`.
                unsafe { self.device.launch_blocks(code, blocks, PermuteTiled::<U>::SHARED_BYTES, &kernel) }
            },
        )
    }
}
