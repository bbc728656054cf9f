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
use crate::runtime::buffer::Buffer;
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::traits::Predicate;
use warpcraft_kernels::scan::Heads;
use warpcraft_kernels::select::{Kept, Masked, NewKeys, Nonzero, Passing, RANKED, Rule, Select, Selection};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Compiled};

fn pointer_to(mut count: FlatColumnMut<'_>) -> Global<u64> {
    assert_eq!(count.len(), 1);
    let device = count.device;
    count.ptr_mut(device)
}

/// A selection from `len` elements. `rooms` has the length of each output: none, one for the elements that are kept,
/// or a second for the others.
fn selection<R>(
    device: &Device,
    rule: R,
    len: usize,
    rooms: &[usize],
    count: Global<u64>,
) -> Result<Selection<R>> {
    Ok(Selection {
        rule,
        count,
        bits: Global::NULL,
        ranks: Global::NULL,
        faults: device.faults()?,
        room: [0, 1].map(|side| rooms.get(side).copied().unwrap_or(0)),
        len,
        sides: rooms.len() as u32,
    })
}

/// # Safety
/// The rule reads `len` elements on `device`, and writes outputs as long as `room` says. Any bits and ranks cover
/// `len` elements. `code` is the rule's.
unsafe fn launch<R: Rule>(device: &Device, code: Code, selection: Selection<R>) -> Result<()> {
    if device.is_cpu() {
        // SAFETY: the inputs and outputs are as long as the selection says, in host memory.
        return unsafe { cpu::select(device, &selection) };
    }
    // With no elements one block still writes the count.
    let tiles = selection.len.div_ceil(Select::<R>::TILE).max(1);
    let (look_back, _memory) = look_back::tree::<usize>(device, tiles)?;
    // SAFETY: the inputs and outputs are as long as the selection says. The look-back is new, and has these tiles.
    unsafe { device.launch_blocks(code, tiles, Select::<R>::SHARED_BYTES, &Select { selection, look_back }) }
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
        launch(device, P::__code(), selection(device, rule, len, &rooms, pointer_to(count))?)
    }
}

/// What is written for each number that is not zero.
#[expect(clippy::large_enum_variant, reason = "it lives for one call, and a box would allocate on each")]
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
            if let [Kept { input, output, size: size @ ..=8, unit }, Kept { size: 0, .. }, ..] = columns[..] && size == unit {
                return by_width!(size, K => {
                    let rule = Masked::<K> { input: input.cast(), mask: flat.column().ptr(device), output: output.cast() };
                    // SAFETY: the mask and the elements are `len` long, and `room` is the output's length. Both sides are
                    // aligned for a `K`.
                    unsafe { launch(device, Select::<Masked<K>>::__code(), selection(device, rule, len, &[room], pointer_to(count))?) }
                });
            }
            (Indices::NULL, room)
        }
    };
    by_width!(numbers.size, K => {
        // A float is zero whatever its sign bit.
        let magnitude = K::MAX >> u32::from(format.kind.is_float());
        let rule = Nonzero::<K> { input: flat.column().ptr(device), indices, columns, magnitude };
        let selection = selection(device, rule, len, &[room], pointer_to(count))?;
        // SAFETY: the numbers and any elements are `len` long, and `room` is the output's length. Each column's unit
        // divides its size and both its addresses.
        unsafe { launch(device, Select::<Nonzero<K>>::__code(), selection) }
    })
}

/// Counts the runs of equal keys, and writes the first key of each.
pub(crate) fn unique(
    keys: Column<'_>,
    format: KeyFormat,
    output: FlatColumnMut<'_>,
    count: FlatColumnMut<'_>,
) -> Result<()> {
    // SAFETY: no heads are written.
    unsafe { new_keys(keys, format, Some(output), (Global::NULL, Global::NULL), pointer_to(count)) }
}

/// # Safety
/// The count is writable. So are the bits and the ranks, which cover the keys, unless both are null.
unsafe fn new_keys(
    keys: Column<'_>,
    format: KeyFormat,
    output: Option<FlatColumnMut<'_>>,
    (bits, ranks): (Global<u32>, Global<u64>),
    count: Global<u64>,
) -> Result<()> {
    let (device, len) = (keys.device, keys.len());
    let flat = ContiguousInput::of(keys)?;
    let room = output.as_ref().map(|output| output.len());
    by_width!(keys.size, K => {
        let output = output.map_or(Global::NULL, |mut output| output.ptr_mut(device));
        let rule = NewKeys::<K> { input: flat.column().ptr(device), output, ranking: format.ranking() };
        let selection = Selection { bits, ranks, ..selection(device, rule, len, room.as_slice(), count)? };
        // SAFETY: there are `len` keys, any room is the output's length, and any heads cover the keys.
        unsafe { launch(device, Select::<NewKeys<K>>::__code(), selection) }
    })
}

/// The head flags of the runs of equal keys.
pub(crate) struct RunHeads {
    heads: Heads,
    _memory: Buffer,
}

impl RunHeads {
    /// Finds the heads, and on the way writes any of what [`unique`] does.
    pub(crate) fn find(
        keys: Column<'_>,
        format: KeyFormat,
        output: Option<FlatColumnMut<'_>>,
        count: Option<FlatColumnMut<'_>>,
    ) -> Result<Self> {
        // One allocation holds a count, the ranks and the bits.
        let bits_start = 8 + 8 * keys.len().div_ceil(RANKED);
        let memory = Buffer::scratch(keys.device, bits_start + 4 * keys.len().div_ceil(32))?;
        let (bits, ranks) = (memory.global(bits_start..memory.bytes), memory.global(8..bits_start));
        // SAFETY: the memory is new, and has a bit for each key and a rank for each `RANKED`.
        unsafe { new_keys(keys, format, output, (bits, ranks), count.map_or(memory.global(0..8), pointer_to)) }?;
        Ok(Self { heads: Heads { row: Divisor::ONE, bits, ranks }, _memory: memory })
    }

    /// The heads as a scan takes them.
    pub(crate) fn pointers(&self) -> Heads {
        self.heads
    }
}
