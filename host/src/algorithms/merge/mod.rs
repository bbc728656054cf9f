//! Sorting and merging by a comparator.

mod cpu;

use super::admit;
use super::each::each_with;
use super::fill::fill;
use super::staged::{Fresh, Staged};
use crate::device::Device;
use crate::error::Result;
use crate::operands::{Column, Operands};
use std::marker::PhantomData;
use warpcraft_kernels::columns::{Columns, Pointers};
use warpcraft_kernels::fault::Fault;
use warpcraft_kernels::merge::{IsSorted, MergePass, MergeSplits, Merging, SortTiles};
use warpcraft_kernels::traits::Compare;
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;

/// The scratch and the launches of merges of `len` elements.
struct Passes<'a, C, I> {
    device: &'a Device,
    merging: Merging<C, I>,
    _scratch: [Fresh; 2],
}

impl<'a, C: Compare<I::Item>, I: Columns> Passes<'a, C, I> {
    const TILE: usize = Merging::<C, I>::TILE;

    fn new(device: &'a Device, op: C, len: usize, fault: Fault) -> Result<Self> {
        let (splits, broken) =
            (Fresh::new(device, &[8], &[len.div_ceil(Self::TILE)])?, Fresh::zeros(device, 4, 1)?);
        let merging = Merging {
            op,
            input: [[Global::NULL; _]; 2],
            output: [Global::NULL; _],
            splits: splits.column().global(true),
            broken: broken.column().global(true),
            faults: device.faults()?,
            pair_tiles: Divisor::ONE,
            run: 0,
            len,
            fault,
            types: PhantomData,
        };
        Ok(Self { device, merging, _scratch: [splits, broken] })
    }

    /// Merges pairs of runs that have `pair` elements between them, and `run` in the first.
    unsafe fn merge(&self, input: [Pointers; 2], output: Pointers, run: usize, pair: usize) -> Result<()> {
        let merging = Merging {
            input,
            output,
            run,
            pair_tiles: Divisor::new(pair.div_ceil(Self::TILE)),
            ..self.merging
        };
        let tiles = merging.len.div_ceil(Self::TILE);
        // SAFETY: the caller's contract.
        unsafe {
            self.device.launch_blocks(
                C::__code(),
                tiles.div_ceil(MergeSplits::<C, I>::TILES),
                0,
                &MergeSplits(merging),
            )?;
            self.device.launch_blocks(
                C::__code(),
                tiles,
                Merging::<C, I>::shared_bytes(THREADS),
                &MergePass(merging),
            )
        }
    }

    unsafe fn sort(&self, data: &Operands<'_>) -> Result<()> {
        let (len, shared_bytes) = (data.len(), Merging::<C, I>::shared_bytes);
        // Longer tiles spare passes.
        let mut threads = SortTiles::<C, I>::THREADS as usize;
        while threads > THREADS
            && (shared_bytes(threads) > self.device.limits().shared_bytes
                || threads / 2 / THREADS * Self::TILE >= len)
        {
            threads /= 2;
        }
        let run = threads / THREADS * Self::TILE;
        let passes = len.div_ceil(run).next_power_of_two().ilog2() as usize;
        let spare = Fresh::new(self.device, I::SIZES, &[if passes > 0 { len } else { 0 }])?;
        // The last pass must end in the data.
        let sides = [data.pointers(true), spare.operands().pointers(true)];
        let after = |pass: usize| sides[(passes - pass) % 2];
        let tiles = SortTiles(Merging { input: [sides[0]; 2], output: after(0), ..self.merging });
        // SAFETY: the caller's contract, and the spare columns are as long as the data wherever they are used.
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
///
/// # Safety
/// The data holds `I` and is writable, and the comparator has its entry point for sorting.
pub(crate) unsafe fn sort<C: Compare<I::Item>, I: Columns>(op: C, data: &Operands<'_>) -> Result<()> {
    let device = data.device();
    // SAFETY: the caller's contract, and the op goes straight to the device.
    unsafe {
        let op = admit(device, op)?;
        Staged::to_update(data)?.write(|data| match device.is_cpu() {
            true => cpu::sort::<C, I>(&op, data),
            false => Passes::<C, I>::new(device, op, data.len(), Fault::NoOrder)?.sort(data),
        })
    }
}

/// Merges two sorted inputs. Of equal elements the first's come first.
///
/// # Safety
/// All hold `I`, on one device. The output is as long as both inputs, is writable, and lies apart from them.
pub(crate) unsafe fn merge<C: Compare<I::Item>, I: Columns>(
    op: C,
    inputs: [&Operands<'_>; 2],
    output: &Operands<'_>,
) -> Result<()> {
    let (device, run, len) = (output.device(), inputs[0].len(), output.len());
    let staged = [Staged::to_read(inputs[0])?, Staged::to_read(inputs[1])?];
    let [first, mut second] = staged.each_ref().map(|staged| staged.flat().pointers(false));
    // The second input is indexed as if it followed the first.
    second
        .iter_mut()
        .zip(I::SIZES)
        .for_each(|(column, size)| *column = column.offset(-((run * size) as isize)));
    // SAFETY: the caller's contract, and the op goes straight to the device.
    unsafe {
        let op = admit(device, op)?;
        Staged::to_write(output)?.write(|output| match device.is_cpu() {
            true => cpu::merge_all::<C, I>(&op, [first, second], [0..run, run..len], output.pointers(true)),
            false => Passes::<C, I>::new(device, op, len, Fault::Unsorted)?.merge(
                [first, second],
                output.pointers(true),
                run,
                len,
            ),
        })
    }
}

/// Writes 1 if no element is less than the one before, and else 0.
///
/// # Safety
/// The input holds `I`, and the flag is one writable byte on its device.
pub(crate) unsafe fn is_sorted<C: Compare<I::Item>, I: Columns>(
    op: C,
    input: &Operands<'_>,
    flag: &Column<'_>,
) -> Result<()> {
    let (device, staged) = (input.device(), Staged::to_read(input)?);
    // SAFETY: the caller's contract, and the op goes straight to the device.
    unsafe {
        let job = IsSorted::<C, I> {
            op: admit(device, op)?,
            input: staged.flat().pointers(false),
            sorted: flag.global(true),
            types: PhantomData,
        };
        fill(*flag, &[1])?;
        each_with(device, C::__code(), input.len().saturating_sub(1), job)
    }
}
