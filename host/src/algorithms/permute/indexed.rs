//! Gather and scatter. The kernels check each index, so no index can lead out of bounds.

use crate::algorithms::common::combiner;
use crate::algorithms::common::keys::by_width;
use crate::algorithms::fused::Computed;
use crate::algorithms::map::each::{each, on_cpu};
use crate::array::column::{Elements, FlatColumn, FlatColumnMut};
use crate::array::operands::FlatOperands;
use crate::array::scratch::Scratch;
use crate::error::Result;
use warpcraft_kernels::io::fault::Fault;
use warpcraft_kernels::io::quad::{Quad, piece};
use warpcraft_kernels::permute::{CombiningAdd, Gather, IndexFor, Picks, Scatter, ScatterAdd};
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::Compiled;

/// Indices that pick rows from one or more tables.
///
/// Each method has two sides: the tables, and the picked rows in the order of the indices. With several tables, each
/// side is divided evenly among them, and a share may have room to spare at its end.
#[derive(Clone, Copy)]
pub(crate) struct Picking<'a> {
    /// The indices, equally many for each table, unless those share them.
    pub(crate) indices: FlatColumn<'a>,
    /// What has an index. If each unit does, the elements are numbers, and each is a unit.
    pub(crate) index_for: IndexFor,
    /// Whether they are signed.
    pub(crate) signed: bool,
    pub(crate) tables: usize,
    /// The rows of a table, and the elements of a row.
    pub(crate) shape: [usize; 2],
    /// Whether a gather writes zeros for a bad index.
    pub(crate) clears: bool,
}

/// A new column with the elements at these unsigned indices.
pub(crate) fn gathered(from: FlatColumn<'_>, indices: FlatColumn<'_>) -> Result<Scratch> {
    Picking::within_rows(indices, 1, from.len()).gathered(&from.into())
}

impl<'a> Picking<'a> {
    /// Indices of single elements, in each of `tables` rows of `len` elements.
    pub(crate) fn within_rows(indices: FlatColumn<'a>, tables: usize, len: usize) -> Self {
        Self { indices, index_for: IndexFor::Row, signed: false, tables, shape: [len, 1], clears: false }
    }

    /// The number of units of `unit` bytes to move, and how to find each. Panics if a side is too short.
    fn picks(&self, sides: [&Elements<'_>; 2], unit: usize) -> Result<(usize, Picks)> {
        let ([tables, picked], [rows, row_len]) = (sides, self.shape);
        let sharing = match self.index_for {
            IndexFor::Row => self.tables,
            IndexFor::RowOfAll => 1,
            IndexFor::Unit => self.tables * row_len,
        };
        let (each, is_narrow) = (self.indices.len() / sharing, self.signed && self.indices.size == 4);
        assert!(tables.size == picked.size && self.indices.len().is_multiple_of(sharing));
        assert!(tables.len() >= self.tables * rows * row_len && picked.len() >= self.tables * each * row_len);
        let row = row_len * tables.size / unit;
        let is_single = self.tables == 1 && (self.index_for != IndexFor::Unit || row == 1);
        let picks = Picks {
            indices: self.indices.indices(self.indices.device),
            faults: self.indices.device.faults()?,
            row: Divisor::new(row),
            picks: Divisor::new(each),
            // A negative `i32` reads as 2³¹ or more.
            rows: if is_narrow { rows.min(1 << 31) } else { rows },
            pitch: sides.map(|side| side.len() / self.tables * side.size / unit),
            fault: match self.signed {
                true if is_narrow => Fault::NarrowIndex,
                true => Fault::SignedIndex,
                false => Fault::Index,
            },
            index_for: self.index_for,
            is_single,
            flat: is_single && row == 1,
            clears: self.clears,
        };
        Ok((self.tables * each * row, picks))
    }

    /// The most bytes that can move at once: a size to which every row of both sides is aligned.
    fn unit(&self, sides: [&Elements<'_>; 2]) -> usize {
        let spans = sides.map(|side| {
            side.address | if self.tables > 1 { side.len() / self.tables * side.size } else { 0 }
        });
        let moved = if self.index_for == IndexFor::Unit { 1 } else { self.shape[1] };
        let unit = piece(spans[0] | spans[1] | (moved * sides[0].size));
        assert!(self.index_for != IndexFor::Unit || unit == sides[0].size);
        unit
    }

    /// New columns with the picked elements of one table.
    pub(crate) fn gathered(&self, from: &FlatOperands<'_>) -> Result<Scratch> {
        assert!(self.tables == 1 && self.shape[1] == 1);
        let sizes = Vec::from_iter(from.columns().iter().map(|column| column.size));
        let mut result = Scratch::new(from.device(), &sizes, &[self.indices.len()])?;
        let mut pairs = from.columns().iter().zip(result.operands_mut().into_columns());
        pairs.try_for_each(|(&from, to)| Self { clears: true, ..*self }.gather(from, to))?;
        drop(pairs);
        Ok(result)
    }

    /// Copies the picked rows of `from` to `to`.
    pub(crate) fn gather(&self, from: FlatColumn<'_>, mut to: FlatColumnMut<'_>) -> Result<()> {
        let (device, unit) = (self.indices.device, self.unit([&from, &to]));
        let (units, picks) = self.picks([&from, &to], unit)?;
        let (source, target) = (from.bytes(device), to.bytes_mut(device));
        by_width!(unit, U => {
            let job = Gather::<U> { source: source.cast(), target: target.cast(), picks };
            // SAFETY: `picks` has checked both sides' lengths, and `unit` their alignment for `U`.
            unsafe { each(device, units, job) }
        }, 1 u8, 2 u16, 4 u32, 8 u64, _ Quad)
    }

    /// Copies `from` to the picked rows of `to`.
    pub(crate) fn scatter(&self, from: FlatColumn<'_>, mut to: FlatColumnMut<'_>) -> Result<()> {
        let (device, unit) = (self.indices.device, self.unit([&to, &from]));
        let (units, picks) = self.picks([&to, &from], unit)?;
        let (source, target) = (from.bytes(device), to.bytes_mut(device));
        by_width!(unit, U => {
            let job = Scatter::<U> { source: source.cast(), target: target.cast(), picks };
            // SAFETY: `picks` has checked both sides' lengths, and `unit` their alignment for `U`.
            unsafe { each(device, units, job) }
        }, 1 u8, 2 u16, 4 u32, 8 u64, _ Quad)
    }

    /// Adds `from` to the picked rows of `to`.
    pub(crate) fn scatter_add<T: AtomicNumber>(
        &self,
        from: FlatColumn<'_>,
        to: FlatColumnMut<'_>,
    ) -> Result<()> {
        // SAFETY: the column is in memory.
        unsafe { self.add::<T>(from, None, to) }
    }

    /// [`scatter_add`](Self::scatter_add) of numbers that are computed on the way, which the CPU cannot do.
    pub(crate) fn add_computed<T: AtomicNumber>(
        &self,
        from: &Computed<'_>,
        to: FlatColumnMut<'_>,
    ) -> Result<()> {
        assert!(!to.device.is_cpu());
        // SAFETY: the column is that of the computed input, and the device is not the CPU.
        unsafe { self.add::<T>(from.column(), Some(from), to) }
    }

    /// # Safety
    /// `from` is in memory, or else is the column of `computed`, and the device is not the CPU.
    unsafe fn add<T: AtomicNumber>(
        &self,
        from: FlatColumn<'_>,
        computed: Option<&Computed<'_>>,
        mut to: FlatColumnMut<'_>,
    ) -> Result<()> {
        let device = self.indices.device;
        assert_eq!(self.tables, 1);
        let (len, picks) = self.picks([&to, &from], size_of::<T>())?;
        let (blocks, table) = combiner::plan::<T>(len, to.len(), device.limits());
        let job = ScatterAdd::<T> { source: from.ptr(device), target: to.ptr_mut(device), picks };
        // SAFETY: `picks` has checked both sides' lengths, and they hold `T`s. There is one table, so the source is in the
        // order of the jobs. The shared memory holds the combiner's table. The only marked loads are those of the source.
        unsafe {
            if device.is_cpu() {
                return on_cpu(len, job);
            }
            let (code, kernel) = (CombiningAdd::<T>::__code(), CombiningAdd { job, len, table });
            match computed {
                Some(computed) => computed.launch(code, [blocks, table.bytes::<T>(), 1], &kernel),
                None => device.launch_blocks(code, blocks, table.bytes::<T>(), &kernel),
            }
        }
    }
}
