//! Gather and scatter. The kernels check each index, so no index can lead out of bounds.

use crate::algorithms::common::combiner;
use crate::algorithms::common::keys::by_width;
use crate::algorithms::map::each::{each, on_cpu};
use crate::array::column::{Elements, FlatColumn, FlatColumnMut};
use crate::error::Result;
use warpcraft_kernels::io::fault::Fault;
use warpcraft_kernels::io::quad::{Quad, piece};
use warpcraft_kernels::permute::{CombiningAdd, Gather, Picks, Scatter, ScatterAdd};
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::Compiled;

/// Indices that pick rows from one or more tables.
///
/// Each method has two sides: the tables, and the picked rows in the order of the indices. With several tables, each
/// side is divided evenly among them, and a share may have room to spare at its end.
#[derive(Clone, Copy)]
pub(crate) struct Picking<'a> {
    /// The indices, equally many for each table.
    pub(crate) indices: FlatColumn<'a>,
    /// Whether a bad index is reported as an `i64`.
    pub(crate) signed: bool,
    pub(crate) tables: usize,
    /// The rows of a table, and the elements of a row.
    pub(crate) shape: [usize; 2],
    /// Whether a gather writes zeros for a bad index.
    pub(crate) clears: bool,
}

impl<'a> Picking<'a> {
    /// Indices of single elements, in each of `tables` rows of `len` elements.
    pub(crate) fn within_rows(indices: FlatColumn<'a>, tables: usize, len: usize) -> Self {
        Self { indices, signed: false, tables, shape: [len, 1], clears: false }
    }

    /// The number of units of `unit` bytes to move, and how to find each. Panics if a side is too short.
    fn picks(&self, sides: [&Elements<'_>; 2], unit: usize) -> Result<(usize, Picks)> {
        let ([tables, picked], [rows, row_len]) = (sides, self.shape);
        assert!(tables.size == picked.size && self.indices.len().is_multiple_of(self.tables));
        assert!(tables.len() >= self.tables * rows * row_len && picked.len() >= self.indices.len() * row_len);
        let row = row_len * tables.size / unit;
        let picks = Picks {
            indices: self.indices.indices(self.indices.device),
            faults: self.indices.device.faults()?,
            row: Divisor::new(row),
            picks: Divisor::new(self.indices.len() / self.tables),
            rows,
            pitch: sides.map(|side| side.len() / self.tables * side.size / unit),
            fault: if self.signed { Fault::SignedIndex } else { Fault::Index },
            is_single: self.tables == 1,
            flat: self.tables == 1 && row == 1,
            clears: self.clears,
        };
        Ok((self.indices.len() * row, picks))
    }

    /// The most bytes that can move at once: a size to which every row of both sides is aligned.
    fn unit(&self, sides: [&Elements<'_>; 2]) -> usize {
        let spans = sides.map(|side| {
            side.address | if self.tables > 1 { side.len() / self.tables * side.size } else { 0 }
        });
        piece(spans[0] | spans[1] | (self.shape[1] * sides[0].size))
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
        mut to: FlatColumnMut<'_>,
    ) -> Result<()> {
        let device = self.indices.device;
        assert_eq!(self.tables, 1);
        let (len, picks) = self.picks([&to, &from], size_of::<T>())?;
        let (blocks, table) = combiner::plan::<T>(len, to.len(), device.limits());
        let job = ScatterAdd::<T> { source: from.ptr(device), target: to.ptr_mut(device), picks };
        // SAFETY: `picks` has checked both sides' lengths, and they hold `T`s. There is one table, so the source is in the
        // order of the jobs. The shared memory holds the combiner's table.
        unsafe {
            if device.is_cpu() {
                return on_cpu(len, job);
            }
            device.launch_blocks(
                CombiningAdd::<T>::__code(),
                blocks,
                table.bytes::<T>(),
                &CombiningAdd { job, len, table },
            )
        }
    }
}
