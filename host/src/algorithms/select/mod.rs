//! Stream compaction: keeps some elements, in row-major order.
//!
//! As in CUB's `DeviceSelect`, one pass tests the elements, and a decoupled look-back gives each tile its place in the
//! output. An output may have any length: results past its end are dropped, and reported.

mod cpu;

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::common::look_back;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::array::column::{Column, FlatColumnMut};
use crate::array::operands::{FlatOperandsMut, Operands};
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::traits::Predicate;
use warpcraft_kernels::select::{
    Kept, Masked, NewKeys, Nonzero, Passing, Rule, RunHeads, RunLengths, Select, Selection,
};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Compiled};

/// A selection from `len` elements. `rooms` has the length of each output: none, one for the elements that are kept,
/// or a second for the others.
fn selection<R>(
    device: &Device,
    rule: R,
    len: usize,
    rooms: &[usize],
    mut count: FlatColumnMut<'_>,
) -> Result<Selection<R>> {
    assert_eq!(count.len(), 1);
    Ok(Selection {
        rule,
        count: count.ptr_mut(device),
        faults: device.faults()?,
        room: [0, 1].map(|side| rooms.get(side).copied().unwrap_or(0)),
        len,
        sides: rooms.len() as u32,
    })
}

/// The kernel of a selection whose look-back passes `T`s, and memory that must be kept until it is queued. Tiles are short until
/// they fill the device.
fn kernel<R: Rule, T>(device: &Device, selection: Selection<R>) -> Result<(Select<R>, Option<Buffer>)> {
    let each = selection.len.div_ceil(THREADS * 4 * device.multiprocessors());
    let items = each.max(1).next_multiple_of(Select::<R>::BATCH).min(Select::<R>::MOST_ITEMS);
    // With no elements one block still writes the count.
    let (look_back, memory) = look_back::tree::<T>(device, selection.len.div_ceil(THREADS * items).max(1))?;
    Ok((Select { selection, look_back, items: items as u32 }, memory))
}

/// # Safety
/// The rule reads `len` elements on `device`, and writes outputs as long as `room` says. `code` is the rule's.
unsafe fn launch<R: Rule>(device: &Device, code: Code, selection: Selection<R>) -> Result<()> {
    if device.is_cpu() {
        // SAFETY: the inputs and outputs are as long as the selection says, in host memory.
        return unsafe { cpu::select(device, &selection, Indices::NULL) };
    }
    let (select, _memory) = kernel::<R, usize>(device, selection)?;
    // SAFETY: the inputs and outputs are as long as the selection says. The look-back is new, and has these tiles.
    unsafe { device.launch_blocks(code, select.look_back.tiles as usize, select.shared_bytes(), &select) }
}

/// Counts the elements that pass. It writes them to any first output, and the others to any second.
pub(crate) fn passing<P: Predicate<I::Item>, I: Columns>(
    op: P,
    input: &Operands<'_>,
    outputs: &mut [FlatOperandsMut<'_>],
    count: FlatColumnMut<'_>,
) -> Result<()> {
    let (device, len) = (input.device(), input.len());
    let flat = ContiguousInput::of(input)?;
    let rooms = ArrayVec::<_, 2>::from_iter(outputs.iter().map(|output| output.len()));
    let output = [0, 1].map(|side| {
        outputs.get_mut(side).map_or([Global::NULL; _], |output| output.pointers_mut::<I>(device))
    });
    let input = flat.operands().pointers::<I>(device);
    // SAFETY: the op goes only to this launch. The input has `len` elements, and the rooms are the outputs' lengths.
    unsafe {
        let rule = Passing::<P, I> { op: admit(device, op)?, input, output, types: PhantomData };
        launch(device, P::__code(), selection(device, rule, len, &rooms, count)?)
    }
}

/// What is written for each number that is not zero.
pub(crate) enum Selected<'a> {
    /// Its index.
    Indices(FlatColumnMut<'a>),
    /// The element of `input` at its index. The numbers are then a mask of bytes.
    Elements { input: Operands<'a>, output: FlatOperandsMut<'a> },
}

/// Counts the numbers that are not zero, and writes something for each.
pub(crate) fn nonzero(
    numbers: Column<'_>,
    format: KeyFormat,
    selected: Selected<'_>,
    count: FlatColumnMut<'_>,
) -> Result<()> {
    let (device, len) = (numbers.device, numbers.len());
    let flat = ContiguousInput::of(numbers)?;
    let elements;
    let mut columns = [Kept { input: Global::NULL, output: Global::NULL, size: 0, unit: 1 }; _];
    let (indices, room) = match selected {
        Selected::Indices(mut indices) => (indices.indices_mut(device), indices.len()),
        Selected::Elements { input, output } => {
            assert!(input.len() == len && numbers.size == 1);
            elements = ContiguousInput::of(input)?;
            let room = output.len();
            let pairs = elements.operands().into_columns().into_iter().zip(output.into_columns());
            for (kept, (from, mut to)) in columns.iter_mut().zip(pairs) {
                assert_eq!(from.size, to.size);
                let (input, output) = (from.bytes(device), to.bytes_mut(device));
                *kept = Kept { input, output, size: to.size, unit: from.unit().min(to.unit()) };
            }
            // One column that moves an element at a time is read along with the mask. Any others are gathered.
            if let [Kept { input, output, size: size @ ..=8, unit }, Kept { size: 0, .. }, ..] = columns[..]
                && size == unit
            {
                return by_width!(size, K => {
                    let rule = Masked::<K> { input: input.cast(), mask: flat.column().ptr(device), output: output.cast() };
                    // SAFETY: the mask and the elements are `len` long, and `room` is the output's length. Both sides are
                    // aligned for a `K`.
                    unsafe { launch(device, Select::<Masked<K>>::__code(), selection(device, rule, len, &[room], count)?) }
                });
            }
            (Indices::NULL, room)
        }
    };
    by_width!(numbers.size, K => {
        // A float is zero whatever its sign bit.
        let magnitude = K::MAX >> u32::from(format.kind.is_float());
        let rule = Nonzero::<K> { input: flat.column().ptr(device), indices, columns, magnitude };
        let selection = selection(device, rule, len, &[room], count)?;
        // SAFETY: the numbers and any elements are `len` long, and `room` is the output's length. Each column's unit
        // divides its size and both its addresses.
        unsafe { launch(device, Select::<Nonzero<K>>::__code(), selection) }
    })
}

/// Counts the runs of equal keys, and writes the first key of each. Any `lengths` are as long as the output, and get those of the runs.
pub(crate) fn unique(
    keys: Column<'_>,
    format: KeyFormat,
    mut output: FlatColumnMut<'_>,
    lengths: Option<FlatColumnMut<'_>>,
    count: FlatColumnMut<'_>,
) -> Result<()> {
    let (device, len, room) = (keys.device, keys.len(), [output.len()]);
    assert!(lengths.as_ref().is_none_or(|lengths| lengths.len() == output.len()));
    let flat = ContiguousInput::of(keys)?;
    // SAFETY: there are `len` keys, and the room is the length of the output and of any lengths. The look-back is new.
    by_width!(keys.size, K => unsafe {
        let rule = NewKeys::<K> { input: flat.column().ptr(device), output: output.ptr_mut(device), ranking: format.ranking() };
        let Some(lengths) = lengths.map(|mut lengths| lengths.indices_mut(device)) else {
            return launch(device, Select::<NewKeys<K>>::__code(), selection(device, rule, len, &room, count)?);
        };
        let selection = selection(device, RunHeads(rule), len, &room, count)?;
        if device.is_cpu() {
            return cpu::select(device, &selection, lengths);
        }
        let (select, _memory) = kernel::<_, [usize; 2]>(device, selection)?;
        device.launch_blocks(RunLengths::<K>::__code(), select.look_back.tiles as usize, select.shared_bytes(), &RunLengths { select, lengths })
    })
}
