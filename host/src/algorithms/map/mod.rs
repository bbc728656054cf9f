//! Maps, and fills from a function of the index.
//!
//! A built-in op is a [fused] kernel of one step. A user's has two kernels of its own, since its elements may have any
//! size. Contiguous columns go 16 bytes an access, starting where the output is aligned. A second kernel walks strides.
//! But with a transposed input, a user's op of numbers is fused too, since that form goes through shared memory.

mod cpu;
pub(super) mod each;
pub(crate) mod fill;

use crate::algorithms::common::dims::{self, Dim, Dims, InOut};
use crate::algorithms::fused::{self, Array, Formula, Function, Job, Kind, Sink, Step, Table, bytes_of};
use crate::algorithms::permute::contiguous::ContiguousOutput;
use crate::array::column::Writable;
use crate::array::operands::{ColumnList, Operands, OperandsMut, is_pack_aligned};
use crate::code::launch::admit;
use crate::code::program::Op;
use crate::error::{Result, ensure, error};
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS, Packed, Pointers, split};
use warpcraft_kernels::map::{self, Apply, AtIndex, MapFlat, MapStrided, Mapping};
use warpcraft_kernels::ops::traits::{Generate, Map};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::args::Extent;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Ptx};

/// Writes `op` of each input element to the output, which has the input's shape.
pub(crate) fn map<F, I, O>(op: F, input: &Operands<'_>, mut output: OperandsMut<'_>) -> Result<()>
where
    F: Map<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    assert_eq!(input.shape(), output.shape());
    let device = input.device();
    let pointers = [input.pointers::<I>(device), output.pointers_mut::<O>(device)];
    // SAFETY: the pointers are those of the two sides, which have one shape. The output is borrowed exclusively.
    unsafe { apply::<F, I, O>(op, [input, &output.as_read()], pointers) }
}

/// Applies `op` to the columns `written` followed by `others`, and writes the results over `written`.
pub(crate) fn map_in_place<F, I, O>(
    op: F,
    written: ColumnList<'_, Writable>,
    others: ColumnList<'_>,
) -> Result<()>
where
    F: Map<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let mut written = OperandsMut::to_write(written)?;
    let device = written.device();
    let to = written.pointers_mut::<O>(device);
    let output = written.as_read();
    let input = Operands::to_read(output.columns().iter().chain(&others).copied().collect())?;
    ensure!(
        output.shape() == input.shape(),
        Shape,
        "cannot write a result of shape {:?} in place over shape {:?}",
        input.shape(),
        output.shape()
    );
    // The simulator takes memory behind a read-only pointer to be constant, and these columns are not.
    let mut from = input.pointers::<I>(device);
    from[..O::SIZES.len()].copy_from_slice(&to[..O::SIZES.len()]);
    // SAFETY: the pointers are those of the two sides, which have one shape. Each output is borrowed exclusively, and
    // is read only as the input of the same number.
    unsafe { apply::<F, I, O>(op, [&input, &output], [from, to]) }
}

/// # Safety
/// The two `sides`, the input and the output, have one shape, and `pointers` are theirs for `I` and `O`. Each output
/// column is writable, and overlaps no input but one that has the very same layout.
unsafe fn apply<F, I, O>(op: F, sides: [&Operands<'_>; 2], [from, to]: [Pointers; 2]) -> Result<()>
where
    F: Map<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let [input, output] = sides;
    let device = input.device();
    // SAFETY: the op goes only to this device. A thread reads an element before it writes its result, and every form
    // stays within the shape: `flat` as the columns are contiguous, and the others as they have their strides. A fused
    // job has the op's types, which are as numbers are, and overlaps only as a job may.
    unsafe {
        let step = Apply(admit(device, op)?);
        if input.len() == 0 {
            return Ok(());
        }
        let is_built_in = matches!(F::__code().ptx, Ptx::BuiltIn);
        if !device.is_cpu() && (is_built_in || !input.is_contiguous() && can_fuse::<F, I, O>()) {
            let job = one_step(Function::of::<F, I, O>(), bytes_of(&step.0), sides, [from, to]);
            if is_built_in || fused::is_tiled(&job) {
                return fused::run(&job);
            }
        }
        let mapping = Mapping::<_, I, O> { step, input: from, output: to, types: PhantomData };
        if input.is_contiguous() && output.is_contiguous() {
            return flat(device, F::__code(), mapping, input.len());
        }
        let axes = input.shape().iter().enumerate();
        let axes = axes.map(|(axis, &len)| InOut::in_out(len, input.strides(axis), output.strides(axis)));
        let dims = dims::in_memory_order(axes, MAX_COLUMNS..2 * MAX_COLUMNS);
        if device.is_cpu() {
            return cpu::strided(&mapping, &dims);
        }
        let kernel = strided(mapping, dims, sides);
        device.launch_blocks(F::__code(), kernel.packs.div_ceil(THREADS), 0, &kernel)
    }
}

/// Whether a user's op can be a step of a fused kernel: it is small, gives one value, and each lies in memory as a number does.
const fn can_fuse<F, I: Columns, O: Columns>() -> bool {
    const fn are_words(sizes: &[usize], alignments: &[usize]) -> bool {
        match (sizes, alignments) {
            ([size @ ..=8, sizes @ ..], [alignment, alignments @ ..]) => {
                *size == *alignment && are_words(sizes, alignments)
            }
            _ => sizes.is_empty(),
        }
    }
    size_of::<F>() <= 1024
        && O::SIZES.len() == 1
        && are_words(I::SIZES, I::ALIGNMENTS)
        && are_words(O::SIZES, O::ALIGNMENTS)
}

/// The job of an op that gives one value, from the first side to the second.
fn one_step<'a>(
    function: Table<Function>,
    op: &'a Op,
    [input, output]: [&Operands<'a>; 2],
    [from, to]: [Pointers; 2],
) -> Job<'a> {
    let (inputs, output) = (input.columns(), &output.columns()[0]);
    let loads = inputs.iter().zip(1..).map(|(column, array)| Step {
        kind: Kind::Load(array),
        arguments: ArrayVec::new(),
        size: column.size,
    });
    let call = Step {
        kind: Kind::Call { function, op: 0, column: 0 },
        arguments: (0..inputs.len()).collect(),
        size: output.size,
    };
    let arrays = inputs.iter().zip(from).map(|(column, pointer)| Array::of(column, pointer));
    Job {
        device: input.device(),
        formula: Formula {
            steps: loads.chain([call]).collect(),
            outputs: vec![inputs.len()],
            sink: Sink::Elements,
        },
        shape: input.shape().iter().copied().collect(),
        reduced: [true; _],
        arrays: [Array::of(output, to[0])].into_iter().chain(arrays).collect(),
        scalars: Vec::new(),
        ops: vec![op],
    }
}

/// Writes `op` of each index to the output.
pub(crate) fn generate<G, O, const N: usize>(op: G, output: OperandsMut<'_>) -> Result<()>
where
    G: Generate<N, Output = O::Item>,
    O: Columns,
{
    let (device, len) = (output.device(), output.len());
    let shape = if N == 1 { &[len] } else { output.shape() };
    let shape = <[usize; N]>::try_from(shape)
        .map_err(|_| error!(Shape, "the op takes indices of rank {N}, but the array has shape {shape:?}"))?;
    // SAFETY: the op goes only to the launch below, on this device.
    let step = AtIndex(unsafe { admit(device, op) }?, Extent::new(shape));
    ContiguousOutput::to_write(output)?.write(|mut output| {
        let output = output.pointers_mut::<O>(device);
        let mapping = Mapping::<_, (), O> { step, input: [Global::NULL; _], output, types: PhantomData };
        // SAFETY: there is no input, and the output is `len` contiguous, writable elements.
        unsafe { flat(device, G::__code(), mapping, len) }
    })
}

/// # Safety
/// Every column has `len` contiguous elements on `device`, and overlaps as [`apply`] allows. `code` is the step's.
unsafe fn flat<S, I, O>(device: &Device, code: Code, mapping: Mapping<S, I, O>, len: usize) -> Result<()>
where
    S: map::Step<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    if device.is_cpu() {
        // SAFETY: every column has `len` contiguous elements in host memory.
        return unsafe { cpu::flat(&mapping, len) };
    }
    // Misaligned stores cost more than misaligned loads, so the packs start where the output's are aligned.
    let pack = Mapping::<S, I, O>::LEN;
    let aligns_output = |head: usize| is_pack_aligned(&mapping.output, O::SIZES, head, pack);
    let head = (0..pack.min(len)).find(|&head| aligns_output(head)).unwrap_or(0);
    let aligned_input = is_pack_aligned(&mapping.input, I::SIZES, head, pack);
    let kernel = MapFlat { mapping, len, head, aligned_input, aligned_output: aligns_output(head) };
    // SAFETY: every column has `len` contiguous elements, and the alignment that the kernel is told has been checked.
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
        let starts_aligned = sides[side]
            .columns()
            .get(c)
            .is_some_and(|column| column.address.is_multiple_of(pack * column.size));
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
