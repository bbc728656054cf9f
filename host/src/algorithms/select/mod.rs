//! Keeps some elements, in row-major order. Outputs are flat here, and may have any length.

mod cpu;

use super::numbers::{Numbers, by_width};
use super::staged::{Fresh, Staged};
use super::{admit, look_back};
use crate::device::Device;
use crate::error::Result;
use crate::operands::{Column, Operands};
use std::marker::PhantomData;
use warpcraft_kernels::columns::Columns;
use warpcraft_kernels::indices::Indices;
use warpcraft_kernels::key::Key;
use warpcraft_kernels::scan::Heads;
use warpcraft_kernels::select::{Kept, NewKeys, Nonzero, Passing, RANKED, Rule, Select, Selection};
use warpcraft_kernels::traits::Predicate;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Compiled};

/// A selection from `len` elements that writes as many sides as it has rooms.
fn selection<R>(rule: R, len: usize, rooms: &[usize], count: &Column<'_>) -> Result<Selection<R>> {
    let room = [0, 1].map(|side| rooms.get(side).copied().unwrap_or(0));
    let (faults, sides) = (count.device.faults()?, rooms.len() as u32);
    Ok(Selection {
        rule,
        count: count.global(true),
        bits: Global::NULL,
        ranks: Global::NULL,
        faults,
        room,
        len,
        sides,
    })
}

unsafe fn run<R: Rule>(device: &Device, code: Code, selection: Selection<R>) -> Result<()> {
    if device.is_cpu() {
        // SAFETY: the caller's contract.
        return unsafe { cpu::select(&selection) };
    }
    // With no elements one block still writes the count.
    let tiles = selection.len.div_ceil(Select::<R>::TILE).max(1);
    let (look_back, _memory) = look_back::tree::<usize>(device, tiles)?;
    // SAFETY: the caller's contract.
    unsafe { device.launch_blocks(code, tiles, Select::<R>::SHARED_BYTES, &Select { selection, look_back }) }
}

/// Counts the elements that pass, and writes them to any first output, and the others to any second.
///
/// # Safety
/// The input and the outputs hold `I`, and `count` one `u64`. All are on one device, and all but the input are
/// writable and lie apart.
pub(crate) unsafe fn passing<P: Predicate<I::Item>, I: Columns>(
    op: P,
    input: &Operands<'_>,
    outputs: &[&Operands<'_>],
    count: &Column<'_>,
) -> Result<()> {
    let (device, staged) = (input.device(), Staged::to_read(input)?);
    let output =
        [0, 1].map(|side| outputs.get(side).map_or([Global::NULL; _], |output| output.pointers(true)));
    // SAFETY: the caller's contract, and the op goes straight to the device.
    unsafe {
        let rule = Passing::<P, I> {
            op: admit(device, op)?,
            input: staged.flat().pointers(false),
            output,
            types: PhantomData,
        };
        let rooms = arrayvec::ArrayVec::<_, 2>::from_iter(outputs.iter().map(|output| output.len()));
        run(device, P::__code(), selection(rule, input.len(), &rooms, count)?)
    }
}

/// What is written where a number is not zero.
#[derive(Clone, Copy)]
pub(crate) enum Where<'a> {
    /// Its index.
    Indices(&'a Column<'a>),
    /// The elements there of an input, to an output.
    Elements(&'a Operands<'a>, &'a Operands<'a>),
}

/// Counts the numbers that are not zero, and writes something for each.
///
/// # Safety
/// As for [`passing`]. Elements go with numbers that are bytes, and have their length.
pub(crate) unsafe fn nonzero(numbers: Numbers<'_>, write: Where<'_>, count: &Column<'_>) -> Result<()> {
    let mut columns = [Kept { input: Global::NULL, output: Global::NULL, size: 0, unit: 1 }; _];
    let (staged, mut _elements) = (Staged::to_read(numbers.column)?, None);
    let (indices, room) = match write {
        Where::Indices(indices) => (indices.indices(true), indices.len()),
        Where::Elements(input, output) => {
            let input = _elements.insert(Staged::to_read(input)?).flat();
            for (kept, (from, to)) in columns.iter_mut().zip(input.0.iter().zip(&output.0)) {
                *kept = Kept {
                    input: from.global(false),
                    output: to.global(true),
                    size: to.size,
                    unit: from.unit().min(to.unit()),
                };
            }
            (Indices::NULL, output.len())
        }
    };
    by_width!(numbers.column.size, K => {
        let magnitude = K::MAX >> u32::from(numbers.kind.is_float());
        let rule = Nonzero::<K> { input: staged.column().global(false), indices, columns, magnitude };
        // SAFETY: the caller's contract.
        unsafe { run(count.device, Select::<Nonzero<K>>::__code(), selection(rule, numbers.column.len(), &[room], count)?) }
    })
}

/// Counts the runs of equal keys, and writes the first key of each to any output. It also fills any marks.
///
/// # Safety
/// As for [`passing`]. The marks were made for these keys.
pub(crate) unsafe fn unique(
    keys: Numbers<'_>,
    output: Option<&Column<'_>>,
    marks: Option<&Marks>,
    count: &Column<'_>,
) -> Result<()> {
    fn rule<K: Key>(keys: Numbers<'_>, output: Option<&Column<'_>>) -> NewKeys<K> {
        NewKeys {
            input: keys.column.global(false),
            output: output.map_or(Global::NULL, |output| output.global(true)),
            ranking: keys.ranking(),
        }
    }
    let (staged, room) = (Staged::to_read(keys.column)?, output.map(Column::len));
    let (bits, ranks) = marks.map_or((Global::NULL, Global::NULL), |Marks([bits, ranks])| {
        (bits.column().global(true), ranks.column().global(true))
    });
    by_width!(keys.column.size, K => {
        let selection = selection(rule::<K>(keys.like(staged.column()), output), keys.column.len(), room.as_slice(), count)?;
        // SAFETY: the caller's contract.
        unsafe { run(count.device, Select::<NewKeys<K>>::__code(), Selection { bits, ranks, ..selection }) }
    })
}

/// A bit for each key that starts a run, and their ranks.
pub(crate) struct Marks([Fresh; 2]);

impl Marks {
    /// [`unique`], keeping the marks.
    ///
    /// # Safety
    /// As there.
    pub(super) unsafe fn of(
        keys: Numbers<'_>,
        output: Option<&Column<'_>>,
        count: Option<&Column<'_>>,
    ) -> Result<Self> {
        let (device, len) = (keys.column.device, keys.column.len());
        let marks = Self([
            Fresh::new(device, &[4], &[len.div_ceil(32)])?,
            Fresh::new(device, &[8], &[len.div_ceil(RANKED)])?,
        ]);
        let unwanted = Fresh::new(device, &[8], &[usize::from(count.is_none())])?;
        // SAFETY: the caller's contract.
        unsafe { unique(keys, output, Some(&marks), count.unwrap_or(&unwanted.column())) }.map(|()| marks)
    }

    /// Only the kernels use the ranks, so the CPU form leaves them unwritten.
    pub(super) fn heads(&self) -> Heads {
        Heads {
            row: Divisor::ONE,
            bits: self.0[0].column().global(false),
            ranks: self.0[1].column().global(false),
        }
    }
}
