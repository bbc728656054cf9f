//! Scans: of everything, along an axis and by key.
//!
//! One pass with decoupled look-back (Merrill and Garland, 2016). CUB's look-back combines whichever predecessors
//! happen to be ready. Ours combines them in a fixed tree, so timing never changes how floats are grouped.

mod cpu;

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::common::look_back;
use crate::algorithms::fused::Computed;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::algorithms::select::RunHeads;
use crate::array::column::Column;
use crate::array::operands::{FlatOperands, FlatOperandsMut, Operands, OperandsMut, is_pack_aligned};
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use warpcraft_kernels::collective::look_back::LookBack;
use warpcraft_kernels::io::columns::{Columns, Packed};
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::{Emit, Heads, ScanColumns, ScanTiles, Scanning};
use warpcraft_kernels::tuning::{THREADS, WARPS};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;

/// Where a scan restarts.
#[derive(Clone, Copy)]
pub(crate) enum Along<'a> {
    /// Nowhere: it runs over all the elements in row-major order.
    All,
    /// At the start of each lane along an axis.
    Axis(usize),
    /// At each change of key.
    Keys(Column<'a>, KeyFormat),
}

/// A scan from the columns `I` to the columns `O`, whose op `device` has admitted.
pub(crate) struct Scan<'a, R: Reduce<I::Item>, I: Columns, O> {
    device: &'a Device,
    op: R,
    initial: Option<R::Acc>,
    emit: Emit,
    /// What gives the input, if that is not in memory.
    computed: Option<&'a Computed<'a>>,
    output: PhantomData<O>,
}

/// The look-back for one scan of `len` elements.
pub(crate) struct Tiles {
    len: usize,
    look_back: LookBack,
    _memory: Option<Buffer>,
}

impl<'a, R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Scan<'a, R, I, O> {
    /// An exclusive scan has an initial value, and no other does.
    pub(crate) fn new(device: &'a Device, op: R, emit: Emit, initial: Option<R::Acc>) -> Result<Self> {
        assert_eq!(emit == Emit::Exclusive, initial.is_some());
        // SAFETY: the op stays private, and is launched only on this device.
        let op = unsafe { admit(device, op) }?;
        Ok(Self { device, op, initial, emit, computed: None, output: PhantomData })
    }

    /// Scans the input into an output of its shape. That holds `O`, or the low halves of its one 64-bit integer.
    pub(crate) fn scan(
        &self,
        mut input: Operands<'_>,
        along: Along<'_>,
        mut output: OperandsMut<'_>,
    ) -> Result<()> {
        assert_eq!(input.shape(), output.shape());
        let axis = if let Along::Axis(axis) = along { Some(axis) } else { None };
        let (mut heads, inner) = self.lanes(&output, axis)?;
        if let (Some(axis), 1) = (axis, inner) {
            input = input.try_map(|column| column.with_last(axis))?;
            output = output.try_map(|column| column.with_last(axis))?;
        }
        let run_heads;
        if let Along::Keys(keys, format) = along {
            assert!(keys.len() == input.len() && keys.device == self.device);
            run_heads = RunHeads::find(keys, format, None, None)?;
            heads = run_heads.pointers();
        }
        // SAFETY: any bits of the heads were found for a key of each element.
        unsafe { self.scan_flat(&ContiguousInput::of(input)?.operands(), heads, inner, output) }
    }

    /// [`scan`](Self::scan) of everything or along an axis, for an input that is computed on the way.
    pub(crate) fn scan_computed(
        &self,
        mut input: Computed<'_>,
        axis: Option<usize>,
        mut output: OperandsMut<'_>,
    ) -> Result<()> {
        assert_eq!(input.shape(), output.shape());
        let (heads, inner) = self.lanes(&output, axis)?;
        if let (Some(axis), 1) = (axis, inner) {
            input = input.with_last(axis);
            output = output.try_map(|column| column.with_last(axis))?;
        }
        // SAFETY: the heads have no bits, and a scan that is `computed` reads its column only through that.
        unsafe {
            Scan::<R, I, O> { computed: Some(&input), ..*self }.scan_flat(
                &input.column().into(),
                heads,
                inner,
                output,
            )
        }
    }

    /// Where each lane of a scan starts, and the elements in one step along it. If that is 1, the axis must be moved to the end.
    fn lanes(&self, output: &OperandsMut<'_>, axis: Option<usize>) -> Result<(Heads, usize)> {
        let (len, layout) = (output.len(), output.columns()[0].layout);
        let row = Divisor::new(axis.map_or(Ok(len), |axis| layout.axis_len(axis))?);
        let inner = axis.map_or(1, |axis| layout.shape()[axis + 1..].iter().product());
        // A lane for each column needs enough columns to fill the device, and whole sectors of them.
        let suits_columns =
            inner >= 8 && len / row.get() >= 16 * self.device.multiprocessors() && !self.device.is_cpu();
        Ok((Heads { row, bits: Global::NULL, ranks: Global::NULL }, if suits_columns { inner } else { 1 }))
    }

    /// # Safety
    /// Any bits and ranks of `heads` cover the input.
    unsafe fn scan_flat(
        &self,
        input: &FlatOperands<'_>,
        heads: Heads,
        inner: usize,
        output: OperandsMut<'_>,
    ) -> Result<()> {
        assert_eq!(input.len(), output.len());
        ContiguousOutput::to_write(output)?.write(|output| {
            if inner != 1 {
                return self.scan_columns(input, [heads.row.get(), inner], output);
            }
            // SAFETY: the heads cover the input, which is as long as the output, and this scan writes no totals.
            unsafe { self.launch(input, self.tiles(input.len())?, heads, output) }
        })
    }

    /// Allocates the look-back for `len` elements.
    pub(crate) fn tiles(&self, len: usize) -> Result<Tiles> {
        let tiles = if self.device.is_cpu() { 0 } else { len.div_ceil(ScanTiles::<R, I, O>::TILE) };
        let (look_back, _memory) = look_back::tree::<R::Acc>(self.device, tiles)?;
        Ok(Tiles { len, look_back, _memory })
    }

    /// Scans flat columns, restarting at each head.
    ///
    /// # Safety
    /// `tiles` came from this scan, and any bits and ranks of `heads` cover its length. Unless the scan writes totals,
    /// the output has that length.
    pub(crate) unsafe fn launch(
        &self,
        input: &FlatOperands<'_>,
        Tiles { len, look_back, _memory }: Tiles,
        heads: Heads,
        output: FlatOperandsMut<'_>,
    ) -> Result<()> {
        assert_eq!(input.len(), len);
        let room = output.len();
        let scanning = self.arguments(input, output);
        if self.device.is_cpu() {
            // SAFETY: the input, the heads and the output cover `len` elements in host memory.
            return unsafe { cpu::scan(&scanning, self.computed, len, heads, room) };
        }
        let (tiles, pack) = (len.div_ceil(ScanTiles::<R, I, O>::TILE), ScanTiles::<R, I, O>::LEN);
        let aligned = [
            is_pack_aligned(&scanning.input, I::SIZES, 0, pack),
            is_pack_aligned(&scanning.output, if scanning.narrow { &[4] } else { O::SIZES }, 0, pack),
        ];
        let kernel = ScanTiles { scanning, heads, room, look_back, len, aligned };
        // SAFETY: the input, the heads and the output cover `len` elements, with the alignment that was just checked.
        // The look-back is new, and has these tiles.
        unsafe { self.queue([tiles, ScanTiles::<R, I, O>::SHARED_BYTES, pack], &kernel) }
    }

    /// Scans along an axis of `len` steps of `inner` elements each, with a lane for each column.
    fn scan_columns(
        &self,
        input: &FlatOperands<'_>,
        [len, inner]: [usize; 2],
        output: FlatOperandsMut<'_>,
    ) -> Result<()> {
        assert!(input.len() == output.len() && input.len().is_multiple_of(len * inner));
        let columns = input.len() / len;
        let share_bits = (len / ScanColumns::<R, I, O>::ROWS).clamp(1, WARPS).ilog2();
        let scanning = self.arguments(input, output);
        let kernel = ScanColumns { scanning, inner: Divisor::new(inner), columns, len, share_bits };
        let blocks = columns.div_ceil(THREADS >> share_bits);
        // SAFETY: both sides are contiguous, and are whole matrices of `len` rows and `inner` columns.
        unsafe { self.queue([blocks, ScanColumns::<R, I, O>::SHARED_BYTES, 1], &kernel) }
    }

    /// Queues so many blocks, with so much shared memory, of a kernel that loads packs of so many elements.
    ///
    /// # Safety
    /// The kernel is this op's, and is sound with these arguments.
    unsafe fn queue(
        &self,
        launch @ [blocks, shared_bytes, _]: [usize; 3],
        kernel: &impl Kernel,
    ) -> Result<()> {
        // SAFETY: the kernel is sound, and its only marked loads are those of its input.
        unsafe {
            match self.computed {
                Some(computed) => computed.launch(R::__code(), launch, kernel),
                None => self.device.launch_blocks(R::__code(), blocks, shared_bytes, kernel),
            }
        }
    }

    fn arguments(
        &self,
        input: &FlatOperands<'_>,
        mut output: FlatOperandsMut<'_>,
    ) -> Scanning<R, I, O> {
        let narrow = O::SIZES == [8] && output.columns()[0].size == 4;
        Scanning {
            op: self.op,
            initial: self.initial.map_or(MaybeUninit::uninit(), MaybeUninit::new),
            input: input.pointers::<I>(self.device),
            output: if narrow {
                output.pointers_mut::<(u32,)>(self.device)
            } else {
                output.pointers_mut::<O>(self.device)
            },
            emit: self.emit,
            narrow,
            types: PhantomData,
        }
    }
}
