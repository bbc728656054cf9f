//! Scans: of everything, along an axis and by key.

mod cpu;

use super::numbers::Numbers;
use super::select::Marks;
use super::staged::Staged;
use super::{admit, look_back};
use crate::device::Device;
use crate::error::Result;
use crate::memory::Buffer;
use crate::operands::Operands;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use warpcraft_kernels::columns::{Columns, Packed};
use warpcraft_kernels::look_back::LookBack;
use warpcraft_kernels::scan::{Carry, Emit, Heads, Runs, ScanColumns, ScanTiles, Scanning};
use warpcraft_kernels::traits::Reduce;
use warpcraft_kernels::tuning::{THREADS, WARPS};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;

/// What a scan restarts at.
#[derive(Clone, Copy)]
pub(crate) enum Along<'a> {
    /// Nothing: it runs over all the elements in row-major order.
    All,
    Axis(usize),
    /// Each change of key.
    Keys(Numbers<'a>),
}

/// An op that its device has admitted, what each run starts from, and what is written.
pub(crate) struct Scan<R: Reduce<I::Item>, I: Columns> {
    op: R,
    initial: Option<R::Acc>,
    emit: Emit,
}

/// The length of a scan, and its look-back.
pub(super) struct Claimed {
    len: usize,
    look_back: LookBack,
    memory: Buffer,
}

const NO_RUNS: Runs = Runs { room: 0, places: Global::NULL, placed: Global::NULL };

impl<R: Reduce<I::Item>, I: Columns> Scan<R, I> {
    /// An exclusive scan has an initial value, and no other does.
    ///
    /// # Safety
    /// It is used only on `device`.
    pub(crate) unsafe fn new(device: &Device, op: R, emit: Emit, initial: Option<R::Acc>) -> Result<Self> {
        // SAFETY: the op goes straight to the device.
        let op = unsafe { admit(device, op) }?;
        Ok(Self { op, initial, emit })
    }

    fn of<O: Columns>(&self, input: Option<&Operands<'_>>, output: &Operands<'_>) -> Scanning<R, I, O> {
        Scanning {
            op: self.op,
            initial: self.initial.map_or(MaybeUninit::uninit(), MaybeUninit::new),
            input: input.map_or([Global::NULL; _], |input| input.pointers(false)),
            output: output.pointers(true),
            emit: self.emit,
            narrow: output.0[0].size != O::SIZES[0],
            types: PhantomData,
        }
    }

    /// Scans the input into an output of its shape.
    ///
    /// # Safety
    /// The input holds `I`, and any keys have its length. The output holds `O`, or the low halves of its one
    /// integer; it is writable, and lies apart from the input.
    pub(crate) unsafe fn scan<O>(
        &self,
        input: &Operands<'_>,
        along: Along<'_>,
        output: &Operands<'_>,
    ) -> Result<()>
    where
        O: Columns<Item = R::Output>,
    {
        let (device, len, mut _marks) = (input.device(), input.len(), None);
        let (mut input, mut output) = (input.clone(), output.clone());
        let (mut heads, mut inner) =
            (Heads { row: Divisor::new(len), bits: Global::NULL, ranks: Global::NULL }, 1);
        match along {
            Along::All => {}
            // SAFETY: nothing but the marks is written.
            Along::Keys(keys) => heads = _marks.insert(unsafe { Marks::of(keys, None, None) }?).heads(),
            Along::Axis(axis) => {
                heads.row = Divisor::new(input.0[0].layout.axis_len(axis)?);
                inner = input.shape()[axis + 1..].iter().product();
                // A lane for each column needs enough columns to fill the device, and whole sectors of them.
                let suits_columns = inner >= 8 && len / heads.row.get() >= 16 * device.multiprocessors();
                if !suits_columns || device.is_cpu() {
                    (input, output, inner) =
                        (input.relaid(|it| it.with_last(axis))?, output.relaid(|it| it.with_last(axis))?, 1);
                }
            }
        }
        let input = Staged::to_read(input)?;
        // SAFETY: the caller's contract, and the stand-ins are flat.
        unsafe {
            Staged::to_write(output)?.write(|output| match inner {
                1 => self.runs::<O>(
                    Some(&input.flat()),
                    Self::claim::<O>(device, len)?,
                    heads,
                    NO_RUNS,
                    output,
                ),
                _ => columns(device, self.of::<O>(Some(&input.flat()), output), len, heads.row.get(), inner),
            })
        }
    }

    /// The memory for a scan of `len` elements. A group claims it before it writes any output.
    pub(super) fn claim<O: Columns<Item = R::Output>>(device: &Device, len: usize) -> Result<Claimed> {
        let tiles = if device.is_cpu() { 0 } else { len.div_ceil(ScanTiles::<R, I, O>::TILE) };
        look_back::tree::<Carry<R::Acc>>(device, tiles).map(|(look_back, memory)| Claimed {
            len,
            look_back,
            memory,
        })
    }

    /// Scans elements in runs. An op that reads no column has no input.
    ///
    /// # Safety
    /// As for [`scan`](Self::scan), but the columns are flat, and for totals the output is as `runs` says.
    pub(super) unsafe fn runs<O>(
        &self,
        input: Option<&Operands<'_>>,
        Claimed { len, look_back, memory: _memory }: Claimed,
        heads: Heads,
        runs: Runs,
        output: &Operands<'_>,
    ) -> Result<()>
    where
        O: Columns<Item = R::Output>,
    {
        let (device, scanning) = (output.device(), self.of::<O>(input, output));
        if device.is_cpu() {
            // SAFETY: the caller's contract.
            return unsafe { cpu::scan(&scanning, len, heads, runs) };
        }
        let (tiles, pack) = (len.div_ceil(ScanTiles::<R, I, O>::TILE), ScanTiles::<R, I, O>::LEN);
        let aligned = [input.is_none_or(|input| input.is_aligned(0, pack)), output.is_aligned(0, pack)];
        let kernel = ScanTiles { scanning, heads, runs, look_back, len, aligned };
        // SAFETY: the caller's contract, and the alignment has been checked.
        unsafe { device.launch_blocks(R::__code(), tiles, ScanTiles::<R, I, O>::SHARED_BYTES, &kernel) }
    }
}

/// Scans `all` elements along an axis of length `len`, after which there are `inner`.
unsafe fn columns<R, I, O>(
    device: &Device,
    scanning: Scanning<R, I, O>,
    all: usize,
    len: usize,
    inner: usize,
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    let (columns, sharers) = (all / len, (len / ScanColumns::<R, I, O>::ROWS).clamp(1, WARPS));
    let kernel =
        ScanColumns { scanning, inner: Divisor::new(inner), columns, len, share_bits: sharers.ilog2() };
    let blocks = columns.div_ceil(THREADS >> kernel.share_bits);
    // SAFETY: the caller's contract.
    unsafe { device.launch_blocks(R::__code(), blocks, ScanColumns::<R, I, O>::SHARED_BYTES, &kernel) }
}
