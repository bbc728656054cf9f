//! Scans: flat, along an axis and by key. A reduction by key is a segmented scan that keeps only each run's
//! total.
//!
//! [`ScanTiles`] scans along contiguous memory, by decoupled look-back. [`ScanColumns`] scans along any other
//! axis, with a lane for each column.

mod columns;
mod keys;
mod row;
mod runs;
mod single_pass;
mod tile;
mod totals;

pub use columns::ScanColumns;
pub use keys::{Keys, Runs};
pub use runs::{Carry, Heads};
pub use single_pass::ScanTiles;

use crate::io::columns::{Columns, Pointers, at};
use crate::ops::traits::Reduce;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::{layout_of, mix};
use warpcraft_std::number::Number;

/// What a scan writes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Emit {
    /// For each element, the result up to and including it.
    Inclusive,
    /// For each element, the result before it.
    Exclusive,
    /// For each run, its result.
    Totals,
}

/// The arguments that every scan kernel, and the CPU's scan, takes.
#[repr(C)]
pub struct Scanning<R: Reduce<I::Item>, I: Columns, O> {
    /// The op.
    pub op: R,
    /// The accumulator that each run starts from, if the scan `has_initial`. Otherwise it
    /// calls the op's `identity` on the device, since the op may read device memory for it.
    pub initial: MaybeUninit<R::Acc>,
    /// The inputs, which are contiguous.
    pub input: Pointers,
    /// The outputs, which are contiguous.
    pub output: Pointers,
    /// What to write.
    pub emit: Emit,
    /// Whether to store only the low 32 bits of each result. It applies to one column of 64-bit integers.
    pub narrow: bool,
    /// Whether `initial` is written.
    pub has_initial: bool,
    /// The columns' types.
    pub types: PhantomData<(I, O)>,
}

impl<R: Reduce<I::Item>, I: Columns, O> Clone for Scanning<R, I, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Reduce<I::Item>, I: Columns, O> Copy for Scanning<R, I, O> {}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Scanning<R, I, O> {
    const ELEMENTS: u64 = mix(mix(I::LAYOUT, O::LAYOUT), mix(layout_of::<R::Acc>(), <R as Value>::ELEMENTS));

    /// Whether results are stored as their low 32 bits.
    #[inline(always)]
    fn narrows(&self) -> bool {
        (const { matches!(O::SIZES, [8]) }) && self.narrow
    }

    /// Writes one result.
    ///
    /// # Safety
    /// `index` is within the output, and no other thread writes it.
    #[inline(always)]
    pub unsafe fn write(&self, index: usize, result: O::Item) {
        // SAFETY: the element is in bounds and this thread's alone. A result that narrows is eight bytes of a `Pod` type.
        unsafe {
            match self.narrows() {
                true => self.output[0]
                    .cast()
                    .at(index)
                    .write((&raw const result).cast::<u64>().read_unaligned() as u32),
                false => O::write(&self.output, at(index), result),
            }
        }
    }

    /// The accumulator that each run starts from.
    #[inline(always)]
    fn start(&self) -> R::Acc {
        // SAFETY: the flag says that it is written.
        if self.has_initial { unsafe { self.initial.assume_init() } } else { self.op.identity() }
    }

    /// Folds `x`, the element at `position` of its row, into `acc`. Returns the accumulator to emit for it:
    /// for [`Emit::Totals`], that of the run which `x` would end if it were a head.
    #[inline(always)]
    pub fn advance(&self, acc: &mut R::Acc, is_head: bool, position: usize, x: I::Item) -> R::Acc {
        let earlier = *acc;
        let before = if is_head { self.start() } else { *acc };
        *acc = self.op.combine(before, self.op.__map_at(position as u64, x));
        match self.emit {
            Emit::Inclusive => *acc,
            Emit::Exclusive => before,
            Emit::Totals => earlier,
        }
    }

    /// The segmented form of the op. A stretch of elements has a number of heads, and the accumulator from the last one on.
    #[inline(always)]
    pub fn join<C: Number>(&self, a: (C, R::Acc), b: (C, R::Acc)) -> (C, R::Acc) {
        (a.0 + b.0, if b.0 > C::ZERO { b.1 } else { self.op.combine(a.1, b.1) })
    }
}

/// Emits the entry points of a [`Reduce`] from the columns `$input` to the columns `$output`.
#[macro_export]
macro_rules! reduce_entries {
    ($emit:path, @reduce $instance:expr, $op:ty, $input:ty, $output:ty) => {
        const _: () = $crate::io::columns::assert_plain::<<$op as $crate::ops::traits::Reduce<<$input as $crate::io::columns::Columns>::Item>>::Acc, _>();
        $emit!(concat!("reduce_flat__", $instance), $crate::reduce::ReduceFlat<$op, $input, $output>);
        $emit!(concat!("reduce_long__", $instance), $crate::reduce::ReduceAxes<$op, $input, $output, 1, 8>);
        $emit!(concat!("reduce_short__", $instance), $crate::reduce::ReduceAxes<$op, $input, $output, 4, 2>);
        $emit!(concat!("reduce_finish__", $instance), $crate::reduce::ReduceFinish<$op, $input, $output>);
    };
    ($emit:path, @scans $instance:expr, $op:ty, $input:ty, $output:ty) => {
        $emit!(concat!("scan_tiles__", $instance), $crate::scan::ScanTiles<$op, $input, $output>);
        $emit!(concat!("scan_columns__", $instance), $crate::scan::ScanColumns<$op, $input, $output>);
    };
    ($emit:path, $instance:expr, $op:ty, $input:ty, $output:ty) => {
        $crate::reduce_entries!($emit, @reduce $instance, $op, $input, $output);
        $crate::reduce_entries!($emit, @scans $instance, $op, $input, $output);
        $emit!(concat!("reduce_segments__", $instance), $crate::reduce::ReduceSegments<$op, $input, $output>);
        $emit!(concat!("identity__", $instance), $crate::fused::Pasted<$crate::fused::Identity<$op, $input, $output>>);
        $emit!(concat!("fold__", $instance), $crate::fused::Pasted<$crate::fused::Fold<$op, $input, $output>>);
        $emit!(concat!("batch__", $instance), $crate::fused::Pasted<$crate::fused::Batch<$op, $input, $output>>);
        $emit!(concat!("combine__", $instance), $crate::fused::Pasted<$crate::fused::Combine<$op, $input, $output>>);
        $emit!(concat!("finish__", $instance), $crate::fused::Pasted<$crate::fused::Finish<$op, $input, $output>>);
    };
}
