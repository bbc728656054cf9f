//! Reductions of data that comes in parts. Each part gives accumulators, and those are combined in order and finished later. An op's
//! code runs only on its device, since it may read a table there.

use super::segments::write_segments;
use super::{cpu, flat, is_sum};
use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::common::dims::{self, Dim, InOut};
use crate::array::column::{Column, FlatColumn};
use crate::array::operands::{FlatOperands, FlatOperandsMut};
use crate::array::scratch::Scratch;
use crate::code::launch::admit;
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS, Pointers, at};
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::reduce::{ReduceFinish, Reduction};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::global::Global;

/// Room for `len` accumulators, and the pointers of an output that is those.
pub(crate) fn accumulators<R: Reduce<T>, T>(device: &Device, len: usize) -> Result<(Scratch, Pointers)> {
    const { assert!(size_of::<R::Acc>() > 0, "an accumulator must have a size") };
    // The kernels write a sum's result in place of its accumulator.
    ensure!(
        is_sum::<R, T>() == R::__IS_SUM,
        InvalidArgument,
        "an op that sets the hidden `__IS_SUM` cannot reduce data that comes in parts"
    );
    let (mut accumulators, mut output) =
        (Scratch::flat(device, size_of::<R::Acc>(), len)?, [Global::NULL; MAX_COLUMNS]);
    output[0] = accumulators.column_mut().ptr_mut::<R::Acc>(device).cast();
    Ok((accumulators, output))
}

/// The one accumulator of a whole column.
pub(crate) fn whole<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    input: FlatColumn<'_>,
) -> Result<Scratch> {
    let (device, len) = (input.device, input.len());
    let (total, output) = accumulators::<R, I::Item>(device, 1)?;
    let input = FlatOperands::from(input).pointers::<I>(device);
    // SAFETY: the op goes only to this reduction. The input is one run of `len` elements, and the output one accumulator.
    unsafe {
        let reduction = Reduction::<R, I, O> {
            op: admit(device, op)?,
            input,
            output,
            partials: Global::NULL,
            is_partial: true,
            types: PhantomData,
        };
        match device.is_cpu() {
            true => cpu::reduce(&reduction, &[], &[Dim { len, strides: [1; MAX_COLUMNS] }]),
            false => flat(device, reduction, len),
        }
    }?;
    Ok(total)
}

/// The accumulator of each segment.
pub(crate) fn in_segments<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    input: Column<'_>,
    offsets: Column<'_>,
) -> Result<Scratch> {
    let (totals, output) = accumulators::<R, I::Item>(input.device, offsets.len() - 1)?;
    // SAFETY: the output has an accumulator for each segment.
    unsafe { write_segments::<R, I, O>(op, &input.into(), offsets, output, true) }.map(|()| totals)
}

/// What [`combine`] writes for each segment.
pub(crate) enum Combined<'a> {
    Results(FlatOperandsMut<'a>),
    /// Pointers from [`accumulators`].
    Accumulators(Pointers),
}

/// Combines the accumulators of each short segment, in order.
///
/// # Safety
/// The accumulators are this op's. The `u64` offsets rise within them, and the output has an element for each segment.
pub(crate) unsafe fn combine<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    op: R,
    accumulators: FlatColumn<'_>,
    offsets: FlatColumn<'_>,
    output: Combined<'_>,
) -> Result<()> {
    let (device, rows) = (accumulators.device, offsets.len() - 1);
    let (partials, offsets) = (accumulators.ptr::<R::Acc>(device), offsets.ptr::<u64>(device));
    let (output, is_partial) = match output {
        Combined::Results(mut results) => (results.pointers_mut::<O>(device), false),
        Combined::Accumulators(pointers) => (pointers, true),
    };
    // SAFETY: the op goes only to this reduction. Each segment lies within the accumulators, and has its own output.
    unsafe {
        let (op, input) = (admit(device, op)?, [Global::NULL; MAX_COLUMNS]);
        let reduction = Reduction::<R, I, O> {
            op,
            input,
            output,
            partials: partials.cast(),
            is_partial,
            types: PhantomData,
        };
        if device.is_cpu() {
            return for_ranges(rows, TASK, &|rows| {
                for row in rows {
                    let parts = offsets.at(row).read()..offsets.at(row + 1).read();
                    reduction.write(
                        at(row),
                        parts.fold(op.identity(), |total, part| {
                            op.combine(total, partials.at(part as usize).read())
                        }),
                    );
                }
            });
        }
        let kept = dims::walk([InOut::in_out(rows, [0; MAX_COLUMNS], [1; MAX_COLUMNS])]);
        let kernel = ReduceFinish { reduction, kept, rows, parts: 0, offsets, block_per_row: false };
        device.launch_blocks(R::__code(), rows.div_ceil(THREADS), 0, &kernel)
    }
}
