//! Scans: of everything, along an axis and by key.
//!
//! One pass with decoupled look-back (Merrill and Garland, 2016). CUB's look-back combines whichever predecessors
//! happen to be ready. Ours combines them in a fixed tree, so timing never changes how floats are grouped.

mod cpu;

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::common::look_back;
use crate::algorithms::fused::Computed;
use crate::algorithms::group::KeyedOutput;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::array::column::Column;
use crate::array::operands::{FlatOperands, FlatOperandsMut, Operands, OperandsMut, is_pack_aligned};
use crate::code::launch::admit;
use crate::error::Result;
use crate::runtime::device::Device;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use warpcraft_kernels::io::columns::{Columns, Packed};
use warpcraft_kernels::io::fault::Faults;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::{Carry, Emit, Heads, Keys, Runs, ScanColumns, ScanTiles, Scanning};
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

/// For a scan that writes a result for each element, and no totals.
const NO_RUNS: Runs =
    Runs { unique: Global::NULL, count: Global::NULL, faults: Faults(Global::NULL), room: 0 };

fn keys_of(keys: &ContiguousInput<'_>, format: KeyFormat, device: &Device) -> Keys {
    let column = keys.column();
    assert_eq!(column.unit(), column.size);
    Keys::new(column.bytes(device), column.size, format.kind)
}

impl<'a, R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Scan<'a, R, I, O> {
    /// An exclusive scan has an initial value, and an inclusive one may.
    pub(crate) fn new(device: &'a Device, op: R, emit: Emit, initial: Option<R::Acc>) -> Result<Self> {
        assert!(emit != Emit::Exclusive || initial.is_some());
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
        let flat;
        if let Along::Keys(keys, format) = along {
            assert_eq!(keys.len(), input.len());
            flat = ContiguousInput::of(keys)?;
            heads.keys = keys_of(&flat, format, self.device);
        }
        // SAFETY: any keys are as many as the elements.
        unsafe { self.scan_flat(&ContiguousInput::of(input)?.operands(), heads, inner, output) }
    }

    /// Writes the first key and the total of each run of equal keys. The scan must emit totals.
    pub(crate) fn reduce_by_key(
        &self,
        input: &Operands<'_>,
        keys: Column<'_>,
        format: KeyFormat,
        output: KeyedOutput<'_>,
    ) -> Result<()> {
        let KeyedOutput { mut unique, totals, mut count } = output;
        assert!(
            keys.len() == input.len()
                && unique.len() == totals.len()
                && unique.size == keys.size
                && count.len() == 1
        );
        if keys.len() == 0 {
            return count.zero();
        }
        let (device, input, keys) = (self.device, ContiguousInput::of(input)?, ContiguousInput::of(keys)?);
        let heads = Heads { row: Divisor::ONE, keys: keys_of(&keys, format, device) };
        let runs = Runs {
            unique: unique.bytes_mut(device),
            count: count.ptr_mut(device),
            faults: device.faults()?,
            room: totals.len(),
        };
        // SAFETY: there is a key for each element, and both outputs have the room.
        unsafe { self.launch(&input.operands(), heads, runs, totals) }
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
        // SAFETY: there are no keys, and a scan that is `computed` reads its column only through that.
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
        // A lane for each column needs enough columns to fill the device, and whole sectors of them. Short columns of a small
        // array take it too, since they end sooner than two transposes would.
        let (columns, multiprocessors) = (len / row.get(), self.device.multiprocessors());
        let is_brief = row.get() <= 1024 && len <= 8192 * multiprocessors;
        let suits_columns =
            (is_brief || inner >= 8 && columns >= 16 * multiprocessors) && !self.device.is_cpu();
        Ok((Heads { row, keys: Keys::NONE }, if suits_columns { inner } else { 1 }))
    }

    /// # Safety
    /// Any keys of `heads` are as many as the elements.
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
            unsafe { self.launch(input, heads, NO_RUNS, output) }
        })
    }

    /// Scans flat columns, restarting at each head.
    ///
    /// # Safety
    /// Any keys of `heads` are as many as the elements. If the scan writes totals it has keys, and the output has the room of
    /// `runs`. If not, the output is as long as the input.
    unsafe fn launch(
        &self,
        input: &FlatOperands<'_>,
        heads: Heads,
        runs: Runs,
        output: FlatOperandsMut<'_>,
    ) -> Result<()> {
        let len = input.len();
        let scanning = self.arguments(input, output);
        if self.device.is_cpu() {
            // SAFETY: the input, the heads and the output cover `len` elements in host memory.
            return unsafe { cpu::scan(&scanning, self.computed, len, heads, runs) };
        }
        let (tiles, pack) = (len.div_ceil(ScanTiles::<R, I, O>::TILE), ScanTiles::<R, I, O>::LEN);
        let aligned = [
            is_pack_aligned(&scanning.input, I::SIZES, 0, pack),
            is_pack_aligned(&scanning.output, if scanning.narrow { &[4] } else { O::SIZES }, 0, pack),
        ];
        let (look_back, _memory) = look_back::tree::<Carry<R::Acc>>(self.device, tiles)?;
        let kernel = ScanTiles { scanning, heads, runs, look_back, len, aligned };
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

    fn arguments(&self, input: &FlatOperands<'_>, mut output: FlatOperandsMut<'_>) -> Scanning<R, I, O> {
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
            has_initial: self.initial.is_some(),
            types: PhantomData,
        }
    }
}
