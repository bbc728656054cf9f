//! A built-in reduction along axes, as a [fused] kernel of one step. That is compiled for its strides, and so can read
//! narrow elements in packs.

use crate::algorithms::fused::{self, Array, Formula, Job, Kind, Reducer, Sink, Step, Table};
use crate::array::operands::Operands;
use crate::code::program::Op;
use crate::error::Result;
use arrayvec::ArrayVec;
use warpcraft_kernels::io::columns::Pointers;
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_std::kernel::{Code, Ptx};

/// Whether the op with this code is built in and ships fragments, which top-k's does not.
pub(super) fn suits(code: Code) -> bool {
    matches!(code.ptx, Ptx::BuiltIn) && code.instance[0] != "ranking"
}

/// Queues the reduction, unless that would take more scratch than a reduction may.
///
/// # Safety
/// `op` is the reducer's, and is admitted. It takes the input's numbers, and gives the output's one. `pointers` are those of
/// the two sides. The output has the input's axes that are not `reduced`, is writable, and overlaps nothing.
pub(super) unsafe fn reduce(
    (reducer, op): (Table<Reducer>, &Op),
    [input, output]: [&Operands<'_>; 2],
    [from, to]: [Pointers; 2],
    reduced: [bool; MAX_RANK],
) -> Option<Result<()>> {
    let (inputs, output, shape) = (input.columns(), &output.columns()[0], input.shape());
    let mut totals = Array { pointer: to[0], size: output.size, strides: [0; MAX_RANK] };
    let strides = output.shape().iter().zip(output.layout.strides()).filter(|&(&len, _)| len != 1);
    for (axis, (_, &stride)) in
        (0..shape.len()).filter(|&axis| !reduced[axis] && shape[axis] != 1).zip(strides)
    {
        totals.strides[axis] = stride;
    }
    let loads = inputs.iter().zip(1..).map(|(column, array)| Step {
        kind: Kind::Load(array),
        arguments: ArrayVec::new(),
        size: column.size,
    });
    let steps = [
        Step {
            kind: Kind::Reduce { reducer, op: 0, is_masked: false },
            arguments: (0..inputs.len()).collect(),
            size: 0,
        },
        Step { kind: Kind::Column(0), arguments: ArrayVec::from_iter([inputs.len()]), size: output.size },
    ];
    let arrays = inputs.iter().zip(from).map(|(column, pointer)| Array::of(column, pointer));
    let job = Job {
        device: input.device(),
        formula: Formula {
            steps: loads.chain(steps).collect(),
            outputs: vec![inputs.len() + 1],
            sink: Sink::Totals,
        },
        shape: shape.iter().copied().collect(),
        reduced,
        arrays: [totals].into_iter().chain(arrays).collect(),
        scalars: Vec::new(),
        ops: vec![op],
    };
    // Small inputs never do, and are spared the planning.
    if input.len() >> 24 > 0 && fused::outgrows_workspace(&job) {
        return None;
    }
    // SAFETY: the arrays are the two sides, with the op's types. The totals do not vary along a row, which is passed over once.
    Some(unsafe { fused::run(&job) })
}
