//! Reductions in segments. A load-balanced search divides the work, so their lengths do not matter.

use super::{cpu, plan};
use crate::algorithms::group::segments::{check_offsets, segments};
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::array::column::Column;
use crate::array::operands::{FlatOperandsMut, Operands, is_pack_aligned};
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::workspace::Workspace;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::{Columns, Packed, Pointers};
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::reduce::{ReduceSegments, Reduction, Seam};
use warpcraft_std::global::Global;

/// Writes the total of each segment. The output has an element for each offset but one.
pub(crate) fn reduce_segments<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    input: &Operands<'_>,
    offsets: Column<'_>,
    mut output: FlatOperandsMut<'_>,
) -> Result<()> {
    assert_eq!(output.len() + 1, offsets.len());
    // SAFETY: the output has a result for each segment.
    unsafe { write_segments::<R, I, O>(op, input, offsets, output.pointers_mut::<O>(input.device()), false) }
}

/// # Safety
/// The output has an element for each offset but one, which is an accumulator if it `is_partial`.
pub(super) unsafe fn write_segments<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    input: &Operands<'_>,
    offsets: Column<'_>,
    output: Pointers,
    is_partial: bool,
) -> Result<()> {
    let (device, len) = (input.device(), input.len());
    let (input, offsets) = (ContiguousInput::of(input)?, ContiguousInput::of(offsets)?);
    let segments = segments(offsets.column(), len)?;
    let mut reduction = Reduction::<R, I, O> {
        // SAFETY: the op goes only to the reduction below, on this device.
        op: unsafe { admit(device, op) }?,
        input: input.operands().pointers::<I>(device),
        output,
        partials: Global::NULL,
        is_partial,
        types: PhantomData,
    };
    if segments.count == 0 {
        return check_offsets(offsets.column(), len);
    }
    if device.is_cpu() {
        // SAFETY: the input has `len` elements in host memory, and the output one for each segment.
        return unsafe { cpu::segments(&reduction, &segments) };
    }
    let (pack, seam) = (ReduceSegments::<R, I, O>::LEN, size_of::<Seam<R::Acc>>());
    let steps = segments.steps(ReduceSegments::<R, I, O>::WEIGHT);
    let (blocks, stretch) = plan::stretches(steps, pack, Workspace::ROOM / seam, device.limits());
    let workspace = (blocks > 1).then(|| Workspace::claim(device, 0, blocks * seam)).transpose()?;
    let ended = workspace.as_ref().map_or(Global::NULL, Workspace::counter);
    reduction.partials = workspace.as_ref().map_or(Global::NULL, Workspace::room);
    let aligned = is_pack_aligned(&reduction.input, I::SIZES, 0, pack);
    let kernel = ReduceSegments { reduction, segments, ended, stretch, aligned };
    // SAFETY: the input has `len` elements, aligned as was just checked, and the output one for each segment. The stretches
    // cover the path. The counter is zero, and each block has a seam.
    unsafe { device.launch_blocks(R::__code(), blocks, ReduceSegments::<R, I, O>::SHARED_BYTES, &kernel) }?;
    workspace.into_iter().for_each(Workspace::release);
    Ok(())
}
