//! Maps, and fills from a function of the index.

mod cpu;

use super::admit;
use super::dims::{self, Dim, Dims, InOut};
use super::staged::Staged;
use crate::error::{Result, error};
use crate::operands::Operands;
use std::marker::PhantomData;
use warpcraft_kernels::columns::{Columns, MAX_COLUMNS, Packed, split};
use warpcraft_kernels::map::{Apply, AtIndex, MapFlat, MapStrided, Mapping, Step};
use warpcraft_kernels::traits::{Generate, Map};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::args::Extent;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Code;

/// Writes `op` of each input element to the output.
///
/// # Safety
/// The columns hold `I` and `O`, and have one shape and device. An output is writable, and either is one of
/// the inputs or lies apart from them all.
pub(crate) unsafe fn map<F, I, O>(op: F, input: &Operands<'_>, output: &Operands<'_>) -> Result<()>
where
    F: Map<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let device = input.device();
    // SAFETY: the op goes straight to the device.
    let step = Apply(unsafe { admit(device, op) }?);
    if input.len() == 0 {
        return Ok(());
    }
    let in_place = input.0[0].address == output.0[0].address;
    let mapping = Mapping::<_, I, O> {
        step,
        input: input.pointers(in_place),
        output: output.pointers(true),
        types: PhantomData,
    };
    // SAFETY: the caller's contract, and the kernels and the CPU form stay within the shape.
    unsafe {
        if input.is_contiguous() && output.is_contiguous() {
            return flat(F::__code(), mapping, Some(input), output);
        }
        let axes = input
            .shape()
            .iter()
            .enumerate()
            .map(|(axis, &len)| InOut::in_out(len, input.strides(axis), output.strides(axis)));
        let dims = dims::in_memory_order(axes, MAX_COLUMNS..2 * MAX_COLUMNS);
        if device.is_cpu() {
            return cpu::strided(&mapping, &dims);
        }
        let kernel = strided(mapping, dims, [input, output]);
        device.launch_blocks(F::__code(), kernel.packs.div_ceil(THREADS), 0, &kernel)
    }
}

/// Writes `op` of each index to the output.
///
/// # Safety
/// The columns hold `O` and are writable.
pub(crate) unsafe fn generate<G, O, const N: usize>(op: G, output: &Operands<'_>) -> Result<()>
where
    G: Generate<N, Output = O::Item>,
    O: Columns,
{
    let shape = if N == 1 { &[output.len()] } else { output.shape() };
    let shape = <[usize; N]>::try_from(shape)
        .map_err(|_| error!(Shape, "the op takes indices of rank {N}, but the array has shape {shape:?}"))?;
    // SAFETY: the op goes straight to the device.
    let step = AtIndex(unsafe { admit(output.device(), op) }?, Extent::new(shape));
    // SAFETY: the caller's contract.
    let staged = unsafe { Staged::to_write(output) }?;
    staged.write(|output| {
        let mapping = Mapping::<_, (), O> {
            step,
            input: [Global::NULL; MAX_COLUMNS],
            output: output.pointers(true),
            types: PhantomData,
        };
        // SAFETY: the output is the caller's or a scratch copy of it, and is contiguous.
        unsafe { flat(G::__code(), mapping, None, output) }
    })
}

unsafe fn flat<S, I, O>(
    code: Code,
    mapping: Mapping<S, I, O>,
    input: Option<&Operands<'_>>,
    output: &Operands<'_>,
) -> Result<()>
where
    S: Step<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (device, len, pack) = (output.device(), output.len(), Mapping::<S, I, O>::LEN);
    if device.is_cpu() {
        // SAFETY: the caller's contract.
        return unsafe { cpu::flat(&mapping, len) };
    }
    // Misaligned stores cost more than misaligned loads, so the packs start where the outputs' do.
    let head = (0..pack.min(len)).find(|&head| output.is_aligned(head, pack)).unwrap_or(0);
    let (aligned_input, aligned_output) =
        (input.is_none_or(|input| input.is_aligned(head, pack)), output.is_aligned(head, pack));
    let kernel = MapFlat { mapping, len, head, aligned_input, aligned_output };
    // SAFETY: the caller's contract, and the alignment has been checked.
    unsafe { device.launch_blocks(code, len.div_ceil(MapFlat::<S, I, O>::TILE), 0, &kernel) }
}

fn strided<S, I: Columns, O: Columns>(
    mapping: Mapping<S, I, O>,
    mut dims: Dims<{ 2 * MAX_COLUMNS }>,
    sides: [&Operands<'_>; 2],
) -> MapStrided<S, I, O> {
    let (pack, row): (usize, Dim<_>) = (Mapping::<S, I, O>::LEN, dims[0]);
    dims[0] = row.in_steps_of(pack);
    let is_vector = |side: usize, c: usize| {
        let stride = |dim: &InOut| <[_; 2]>::from(split(dim.strides))[side][c];
        let starts_aligned =
            sides[side].0.get(c).is_some_and(|column| column.address.is_multiple_of(pack * column.size));
        starts_aligned && stride(&row) == 1 && dims.iter().all(|dim| stride(dim) % pack as isize == 0)
    };
    MapStrided {
        mapping,
        vector: [0, 1].map(|side| std::array::from_fn(|c| is_vector(side, c))),
        strides: row.strides,
        row_packs: Divisor::new(dims[0].len),
        row_len: row.len,
        packs: dims::volume(&dims),
        walk: dims::walk(dims),
    }
}
