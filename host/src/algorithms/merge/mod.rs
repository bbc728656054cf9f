//! Sorting and merging by a comparator.
//!
//! A merge sort on merge path (Odeh et al., 2012), as in moderngpu and CUB: blocks sort tiles, and each later pass finds
//! the tiles' splits and then merges pairs of runs. Unlike there, neighbouring splits are checked against each other, so
//! a comparator that is no order cannot lose an element or lead out of bounds.

mod cpu;

use crate::algorithms::map::each::each_with;
use crate::algorithms::map::fill::fill;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::array::column::FlatColumnMut;
use crate::array::operands::{Operands, OperandsMut};
use crate::array::scratch::Scratch;
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::workspace::Workspace;
use std::marker::PhantomData;
use warpcraft_kernels::io::columns::{Columns, Pointers};
use warpcraft_kernels::io::fault::Fault;
use warpcraft_kernels::merge::{IsSorted, MergePass, MergeSplits, Merging, SortTiles};
use warpcraft_kernels::ops::traits::Compare;
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;

/// The scratch and the launches of merges of `len` elements.
struct Passes<'a, C, I> {
    device: &'a Device,
    merging: Merging<C, I>,
    _memory: (Buffer, Workspace),
}

impl<'a, C: Compare<I::Item>, I: Columns> Passes<'a, C, I> {
    const TILE: usize = Merging::<C, I>::TILE;

    /// `device` has admitted the op. `fault` is what the kernels report if their splits contradict each other.
    fn new(device: &'a Device, op: C, len: usize, fault: Fault) -> Result<Self> {
        let tiles = len.div_ceil(Self::TILE);
        let scratch = Buffer::scratch(device, 8 * (tiles + 1))?;
        let workspace = Workspace::claim(device, 0, 0)?;
        let splits = scratch.global(0..scratch.bytes);
        // A search with more lanes has fewer steps but more loads, so it pays until the lanes fill the device.
        let is_alone = tiles < device.multiprocessors().min(64);
        let lanes = if is_alone {
            THREADS / (tiles + 1)
        } else {
            (THREADS * device.multiprocessors() / tiles).clamp(1, 16)
        };
        let merging = Merging {
            op,
            input: [[Global::NULL; _]; 2],
            output: [Global::NULL; _],
            splits,
            broken: splits.at(tiles),
            ended: workspace.counter(),
            faults: device.faults()?,
            pair_tiles: Divisor::ONE,
            run: 0,
            len,
            fault,
            lane_bits: lanes.min(32).ilog2(),
            is_alone,
            types: PhantomData,
        };
        Ok(Self { device, merging, _memory: (scratch, workspace) })
    }

    /// Merges pairs of runs that have `pair` elements between them, and `run` in the first.
    ///
    /// # Safety
    /// Each input holds its runs at their indices below `len`. The output has `len` writable elements apart from them.
    unsafe fn merge(&self, input: [Pointers; 2], output: Pointers, run: usize, pair: usize) -> Result<()> {
        let merging = Merging {
            input,
            output,
            run,
            pair_tiles: Divisor::new(pair.div_ceil(Self::TILE)),
            ..self.merging
        };
        let tiles = merging.len.div_ceil(Self::TILE);
        let found = merging.splits_a_block();
        // SAFETY: the runs and the output exist. Either a block finds more splits than there are tiles, or the first launch
        // writes one for each tile.
        unsafe {
            if !merging.is_alone {
                self.device.launch_blocks(
                    C::__code(),
                    tiles.div_ceil(found - 1),
                    8 * found,
                    &MergeSplits(merging),
                )?;
            }
            self.device.launch_blocks(
                C::__code(),
                tiles,
                Merging::<C, I>::shared_bytes(THREADS),
                &MergePass(merging),
            )
        }
    }

    /// # Safety
    /// `data` is `len` contiguous, writable elements.
    unsafe fn sort(&self, data: Pointers) -> Result<()> {
        let (len, shared_bytes) = (self.merging.len, Merging::<C, I>::shared_bytes);
        // Longer tiles save passes.
        let mut threads = SortTiles::<C, I>::THREADS as usize;
        while threads > THREADS
            && (shared_bytes(threads) > self.device.limits().shared_bytes
                || threads / 2 / THREADS * Self::TILE >= len)
        {
            threads /= 2;
        }
        let run = threads / THREADS * Self::TILE;
        let passes = len.div_ceil(run).next_power_of_two().ilog2() as usize;
        let mut alternate = Scratch::new(self.device, I::SIZES, &[if passes > 0 { len } else { 0 }])?;
        // The passes go back and forth between the buffers, and the last must end in the data.
        let buffers = [data, alternate.operands_mut().pointers_mut::<I>(self.device)];
        let after = |pass: usize| buffers[(passes - pass) % 2];
        let tiles = SortTiles(Merging { input: [data; 2], output: after(0), ..self.merging });
        // SAFETY: the data has `len` elements, and so has the alternate buffer if any launch uses it.
        unsafe {
            self.device.launch_sized(
                C::__code(),
                len.div_ceil(run),
                threads,
                shared_bytes(threads),
                &tiles,
            )?;
            (0..passes).try_for_each(|pass| {
                self.merge([after(pass); 2], after(pass + 1), run << pass, 2 * (run << pass))
            })
        }
    }
}

/// Sorts stably, into row-major order.
pub(crate) fn sort<C: Compare<I::Item>, I: Columns>(op: C, data: OperandsMut<'_>) -> Result<()> {
    let (device, len) = (data.device(), data.len());
    // SAFETY: the op goes only to the sort below, on this device.
    let op = unsafe { admit(device, op) }?;
    ContiguousOutput::to_update(data)?.write(|mut data| {
        if device.is_cpu() {
            return cpu::sort::<C, I>(&op, data);
        }
        let passes = Passes::<C, I>::new(device, op, len, Fault::NoOrder)?;
        // SAFETY: the data is `len` contiguous, writable elements.
        unsafe { passes.sort(data.pointers_mut::<I>(device)) }
    })
}

/// Merges two sorted inputs into an output as long as both. Of equal elements the first input's come first.
pub(crate) fn merge<C: Compare<I::Item>, I: Columns>(
    op: C,
    inputs: &[Operands<'_>; 2],
    output: OperandsMut<'_>,
) -> Result<()> {
    let (device, run, len) = (output.device(), inputs[0].len(), output.len());
    assert_eq!(len, run + inputs[1].len());
    let flat = [ContiguousInput::of(&inputs[0])?, ContiguousInput::of(&inputs[1])?];
    let [first, mut second] = flat.each_ref().map(|flat| flat.operands().pointers::<I>(device));
    // The second input is indexed as if it followed the first.
    for (column, size) in second.iter_mut().zip(I::SIZES) {
        *column = column.offset(-((run * size) as isize));
    }
    // SAFETY: the op goes only to the merge below, on this device.
    let op = unsafe { admit(device, op) }?;
    ContiguousOutput::to_write(output)?.write(|mut output| {
        let output = output.pointers_mut::<I>(device);
        // SAFETY: the inputs hold the indices `0..run` and `run..len`, and the output has `len` writable elements.
        unsafe {
            if device.is_cpu() {
                return cpu::merge_all::<C, I>(&op, [first, second], [0..run, run..len], output);
            }
            Passes::<C, I>::new(device, op, len, Fault::Unsorted)?.merge([first, second], output, run, len)
        }
    })
}

/// Writes to one byte 1 if no element is less than the one before, and else 0.
pub(crate) fn is_sorted<C: Compare<I::Item>, I: Columns>(
    op: C,
    input: &Operands<'_>,
    mut flag: FlatColumnMut<'_>,
) -> Result<()> {
    assert_eq!(flag.len(), 1);
    let (device, pairs) = (input.device(), input.len().saturating_sub(1));
    let flat = ContiguousInput::of(input)?;
    let (input, sorted) = (flat.operands().pointers::<I>(device), flag.ptr_mut(device));
    // SAFETY: the op goes only to this launch. Each index is that of an element which has a successor.
    unsafe {
        let job = IsSorted::<C, I> { op: admit(device, op)?, input, sorted, types: PhantomData };
        fill(flag.strided(), &[1])?;
        each_with(device, C::__code(), pairs, job)
    }
}
