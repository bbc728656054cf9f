//! Reductions: of everything, along axes and in segments.
//!
//! A whole reduction is one launch: each block leaves a partial, and the block that ends last combines them, as in the
//! CUDA sample `threadFenceReduction`. Along axes the input is a table with a row for each output, which `plan` spreads
//! over lanes, warps and blocks. No atomic touches a value, so results repeat their bits.

mod cpu;
pub(crate) mod partial;
mod plan;
mod segments;
mod spliced;

pub(crate) use segments::reduce_segments;

use crate::algorithms::common::dims::{self, Dim, Dims, InOut};
use crate::algorithms::fused::{Reducer, bytes_of};
use crate::array::operands::{Operands, OperandsMut, is_pack_aligned};
use crate::array::source::{Sink, Source};
use crate::code::launch::admit;
use crate::error::{Result, error};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::workspace::Workspace;
use plan::{Piece, Plan};
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS, Packed};
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::reduce::{ReduceAxes, ReduceFinish, ReduceFlat, Reduction};
use warpcraft_kernels::tuning::{THREADS, WARPS};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Ptx;

/// Every axis.
pub(crate) const ALL_AXES: [bool; MAX_RANK] = [true; MAX_RANK];

/// Reduces the axes that `reduced` marks.
///
/// The output has the input's other axes. It may also have the reduced ones, with length 1.
pub(crate) fn reduce<R, I, O>(
    op: R,
    input: &Operands<'_>,
    reduced: [bool; MAX_RANK],
    mut output: OperandsMut<'_>,
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (device, shape) = (input.device(), input.shape());
    expect_elements(R::__NEEDS_ELEMENTS, shape, reduced)?;
    // SAFETY: the op goes only to the reduction below, on this device.
    let op = unsafe { admit(device, op) }?;
    let axes = |wanted: bool| {
        (0..shape.len()).rev().filter(move |&axis| reduced[axis] == wanted && shape[axis] != 1)
    };
    let empty = axes(true).find(|&axis| shape[axis] == 0);
    if output.len() == 0 {
        return Ok(());
    }

    assert!(
        axes(false).map(|axis| shape[axis]).eq(output.shape().iter().rev().copied().filter(|&len| len != 1))
    );
    let reduction = Reduction::<R, I, O> {
        op,
        input: input.pointers::<I>(device),
        output: output.pointers_mut::<O>(device),
        partials: Global::NULL,
        is_partial: false,
        types: PhantomData,
    };
    let is_whole_run = output.len() == 1 && input.is_contiguous();
    if spliced::suits(R::__code()) && !device.is_cpu() && !is_whole_run && empty.is_none() {
        // SAFETY: the op is admitted, and the output has the kept axes.
        let queued = unsafe {
            spliced::reduce(
                (Reducer::of::<R, I, O>(), bytes_of(&op)),
                [input, &output.as_read()],
                [reduction.input, reduction.output],
                reduced,
            )
        };
        if let Some(result) = queued {
            return result;
        }
    }
    let output_axes = (0..output.shape().len()).rev().filter(|&axis| output.shape()[axis] != 1);
    let kept = axes(false)
        .zip(output_axes)
        .map(|(from, to)| InOut::in_out(shape[from], input.strides(from), output.strides(to)));
    let kept = dims::in_memory_order(kept, 0..MAX_COLUMNS);
    let along = axes(true).map(|axis| Dim { len: shape[axis], strides: input.strides(axis) });
    let along = match empty {
        Some(_) => Dims::from_iter([Dim { len: 0, ..Dim::UNIT }]),
        None if R::COMMUTATIVE && !R::__INDEXED => dims::in_memory_order(along, 0..MAX_COLUMNS),
        None => dims::merged(along),
    };
    // SAFETY: `kept` and `along` hold the columns' own lengths and strides, and the output has the kept axes. `flat` gets
    // only one contiguous run.
    unsafe {
        if device.is_cpu() {
            cpu::reduce(&reduction, &kept, &along)
        } else if kept.is_empty()
            && along.len() <= 1
            && along.iter().all(|dim| dim.strides[..I::SIZES.len()].iter().all(|&stride| stride == 1))
        {
            flat(device, reduction, input.len())
        } else {
            along_axes(device, reduction, &kept, &along)
        }
    }
}

/// Refuses an empty axis among those `reduced`, if the op has a `name` under which it needs elements.
pub(crate) fn expect_elements(name: Option<&str>, shape: &[usize], reduced: [bool; MAX_RANK]) -> Result<()> {
    let empty = (0..shape.len()).rfind(|&axis| reduced[axis] && shape[axis] == 0);
    let Some((axis, name)) = empty.zip(name) else { return Ok(()) };
    Err(error!(Shape, "cannot take the {name} of no elements: axis {axis} of shape {shape:?} is empty"))
}

/// [`reduce`] of a whole vector into a vector of one element, on a device that launches kernels. For any other data it
/// does nothing, and gives `None`. Building no layouts saves a small reduction a tenth of its time.
pub(crate) fn reduce_vector<S, R, O>(op: R, input: &S, output: &mut O) -> Option<Result<()>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item>,
    O: Sink<Item = R::Output>,
{
    let (Some((device, from, len @ 1..)), Some((other, to, 1))) = (input.__run(), output.__run()) else {
        return None;
    };
    if device != other || device.is_cpu() {
        return None;
    }
    device.note_write(to);
    let (mut input, mut output) = ([Global::NULL; MAX_COLUMNS], [Global::NULL; MAX_COLUMNS]);
    input[0] = Global::new(from, from..from + len * S::Columns::SIZES[0], false);
    output[0] = Global::new(to, to..to + O::Columns::SIZES[0], true);
    // SAFETY: the op goes only to this launch. The input is one run of `len` elements, and the output is one element of
    // a sink that is borrowed exclusively, on the same device.
    Some(unsafe {
        admit(device, op).and_then(|op| {
            let types = PhantomData::<(S::Columns, O::Columns)>;
            flat(
                device,
                Reduction { op, input, output, partials: Global::NULL, is_partial: false, types },
                len,
            )
        })
    })
}

/// # Safety
/// Each input is `len` contiguous elements on `device`, and each output one writable element.
unsafe fn flat<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    device: &Device,
    mut reduction: Reduction<R, I, O>,
    len: usize,
) -> Result<()> {
    let acc = size_of::<R::Acc>();
    let tiles = len.div_ceil(ReduceFlat::<R, I, O>::TILE);
    let blocks = plan::flat_blocks(tiles, Workspace::ROOM / acc.max(1), device.limits());
    let workspace = (blocks > 1).then(|| Workspace::claim(device, 0, blocks * acc)).transpose()?;
    let ended = workspace.as_ref().map_or(Global::NULL, Workspace::counter);
    reduction.partials = workspace.as_ref().map_or(Global::NULL, Workspace::room);
    let aligned = is_pack_aligned(&reduction.input, I::SIZES, 0, ReduceFlat::<R, I, O>::LEN);
    let kernel = ReduceFlat { reduction, ended, len, warp_tiles: tiles.div_ceil(blocks * WARPS), aligned };
    // SAFETY: the inputs have `len` elements, aligned as was just checked. The counter is zero, and each block has a partial.
    unsafe { device.launch_blocks(R::__code(), blocks, 0, &kernel) }?;
    if let Some(workspace) = workspace {
        workspace.release();
    }
    Ok(())
}

/// # Safety
/// `kept` and `along` hold the lengths and strides of the columns, which are on `device`. The outputs are writable.
unsafe fn along_axes<R, I, O>(
    device: &Device,
    mut reduction: Reduction<R, I, O>,
    kept: &[InOut],
    along: &[Dim<MAX_COLUMNS>],
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (rows, acc) = (dims::volume(kept), std::alloc::Layout::new::<R::Acc>());
    let plan = Plan::new(kept, along, acc, device.limits());
    let parts = plan.parts();
    let scratch =
        Buffer::scratch(device, if parts > 1 { (parts * rows).saturating_mul(acc.size()) } else { 0 })?;
    reduction.partials = scratch.global(0..scratch.bytes);
    // SAFETY: the pieces cover each row of the input once, and each part has its partials.
    unsafe {
        for piece in &plan.pieces {
            if plan.short {
                launch_piece::<R, I, O, 4, 2>(device, reduction, kept, &plan, piece)
            } else {
                launch_piece::<R, I, O, 1, 8>(device, reduction, kept, &plan, piece)
            }?;
        }
        if parts == 1 {
            return Ok(());
        }
        let block_per_row = parts > plan::MOST_PARTS_A_THREAD;
        let kernel = ReduceFinish {
            reduction,
            kept: dims::walk(kept.iter().copied()),
            rows,
            parts,
            offsets: Global::NULL,
            block_per_row,
        };
        device.launch_blocks(
            R::__code(),
            if block_per_row { rows } else { rows.div_ceil(THREADS) },
            0,
            &kernel,
        )
    }
}

/// An axis with the inputs' strides in bytes.
fn in_bytes<I: Columns, const C: usize>(dim: &Dim<C>) -> Dim<C> {
    Dim { strides: std::array::from_fn(|c| dim.strides[c] * *I::SIZES.get(c).unwrap_or(&1) as isize), ..*dim }
}

/// # Safety
/// `piece` is one of the `plan` for these columns and `kept`, and the partials have room for all the plan's parts.
unsafe fn launch_piece<R, I, O, const ROWS: usize, const STEPS: usize>(
    device: &Device,
    mut reduction: Reduction<R, I, O>,
    kept: &[InOut],
    plan: &Plan,
    piece: &Piece,
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let first = in_bytes::<I, MAX_COLUMNS>(&Dim { len: 1, strides: piece.offsets }).strides;
    reduction.input = std::array::from_fn(|c| reduction.input[c].offset(first[c]));
    let kernel = ReduceAxes::<R, I, O, ROWS, STEPS> {
        reduction,
        kept: dims::walk(kept.iter().map(in_bytes::<I, _>)),
        reduced: dims::walk(piece.dims.iter().map(in_bytes::<I, _>)),
        rows: dims::volume(kept),
        row_blocks: Divisor::new(plan.row_blocks),
        first_index: piece.first_index as u64,
        first_partial: piece.first_part,
        len: dims::volume(&piece.dims) as u32,
        chunk: piece.chunk as u32,
        lane_bits: plan.lanes.ilog2(),
        warp_bits: plan.warps.ilog2(),
        finishes: plan.parts() == 1,
    };
    let shared_bytes = if plan.warps > 1 { THREADS * size_of::<R::Acc>() } else { 0 };
    // SAFETY: the piece lies within each row, its parts have partials, and warps that share a row have shared memory.
    unsafe { device.launch_blocks(R::__code(), plan.row_blocks * piece.parts, shared_bytes, &kernel) }
}

/// Whether the op is a built-in sum, whose accumulator is its result. Safe code can set the hint, but cannot claim built-in code.
pub(crate) fn is_sum<R: Reduce<T>, T>() -> bool {
    R::__IS_SUM && matches!(R::__code().ptx, Ptx::BuiltIn)
}
