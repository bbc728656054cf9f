//! Gather, scatter, and searches.

use super::each::each;
use super::numbers::{Numbers, by_width};
use super::staged::Staged;
use crate::error::Result;
use crate::operands::{Column, Operands};
use warpcraft_kernels::fault::Fault;
use warpcraft_kernels::indexed::{CheckOffsets, Gather, Picks, Scatter, ScatterAdd, Search};
use warpcraft_kernels::quad::Quad;
use warpcraft_kernels::quad::piece;
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;

/// Flat indices that pick rows from one or more tables.
#[derive(Clone, Copy)]
pub(crate) struct Picking<'a> {
    /// The indices, equally many for each table.
    pub(crate) indices: Column<'a>,
    pub(crate) signed: bool,
    pub(crate) tables: usize,
    /// The rows of a table, and the elements of a row.
    pub(crate) shape: [usize; 2],
    /// Whether a gather writes zeros for a bad index.
    pub(crate) clears: bool,
}

impl<'a> Picking<'a> {
    /// Sound indices into each of `tables` rows of `len` elements.
    pub(super) fn within_rows(indices: Column<'a>, tables: usize, len: usize) -> Self {
        Self { indices, signed: false, tables, shape: [len, 1], clears: false }
    }

    /// The number of jobs and what they share, for the side that is picked from and the side that is in order.
    /// The tables divide each side evenly, and may have room to spare at their ends.
    fn picks(&self, sides: [&Column<'_>; 2], unit: usize) -> Result<(usize, Picks)> {
        let row = self.shape[1] * sides[0].size / unit;
        let picks = Picks {
            indices: self.indices.indices(false),
            faults: self.indices.device.faults()?,
            row: Divisor::new(row),
            picks: Divisor::new(self.indices.len() / self.tables),
            rows: self.shape[0],
            pitch: sides.map(|side| side.len() / self.tables * side.size / unit),
            fault: if self.signed { Fault::SignedIndex } else { Fault::Index },
            flat: self.tables == 1 && row == 1,
            clears: self.clears,
        };
        Ok((self.indices.len() * row, picks))
    }

    /// The most bytes that can move at once.
    fn unit(&self, sides: [&Column<'_>; 2]) -> usize {
        let spans = sides.map(|side| {
            side.address | if self.tables > 1 { side.len() / self.tables * side.size } else { 0 }
        });
        piece(spans[0] | spans[1] | (self.shape[1] * sides[0].size))
    }

    /// Copies the picked rows of `from` to `to`.
    ///
    /// # Safety
    /// Both are flat, hold one type and are as long as the picking says. `to` is writable and lies apart.
    pub(crate) unsafe fn gather(&self, from: &Column<'_>, to: &Column<'_>) -> Result<()> {
        let unit = self.unit([from, to]);
        let (jobs, picks) = self.picks([from, to], unit)?;
        // SAFETY: the caller's contract.
        unsafe {
            by_width!(unit, U => each(to.device, jobs, Gather::<U> { source: from.global(false), target: to.global(true), picks }),
                1 u8, 2 u16, 4 u32, 8 u64, _ Quad)
        }
    }

    /// Copies `from` to the picked rows of `to`.
    ///
    /// # Safety
    /// As for [`gather`](Self::gather).
    pub(crate) unsafe fn scatter(&self, from: &Column<'_>, to: &Column<'_>) -> Result<()> {
        let unit = self.unit([to, from]);
        let (jobs, picks) = self.picks([to, from], unit)?;
        // SAFETY: the caller's contract.
        unsafe {
            by_width!(unit, U => each(to.device, jobs, Scatter::<U> { source: from.global(false), target: to.global(true), picks }),
                1 u8, 2 u16, 4 u32, 8 u64, _ Quad)
        }
    }

    /// Adds `from` to the picked rows of `to`.
    ///
    /// # Safety
    /// As for [`gather`](Self::gather), and the type is `T`.
    pub(crate) unsafe fn scatter_add<T: AtomicNumber>(
        &self,
        from: &Column<'_>,
        to: &Column<'_>,
    ) -> Result<()> {
        let (jobs, picks) = self.picks([to, from], size_of::<T>())?;
        // SAFETY: the caller's contract.
        unsafe {
            each(
                to.device,
                jobs,
                ScatterAdd::<T> { source: from.global(false), target: to.global(true), picks },
            )
        }
    }
}

/// Writes where each needle would go among sorted numbers: before its equals, or after them.
///
/// # Safety
/// The needles have the numbers' type. The places are of an index type, are writable, and have the needles' shape.
pub(crate) unsafe fn search(
    sorted: Numbers<'_>,
    needles: Column<'_>,
    after: bool,
    places: &Operands<'_>,
) -> Result<()> {
    let (staged, needles, len) =
        (Staged::to_read(sorted.column)?, Staged::to_read(needles)?, sorted.column.len());
    // SAFETY: the caller's contract.
    unsafe {
        Staged::to_write(places)?.write(|places| by_width!(sorted.column.size, K => {
            let (numbers, needles) = (staged.column().global(false), needles.column().global(false));
            let job = Search::<K> { sorted: numbers, needles, places: places.0[0].indices(true), len, ranking: sorted.ranking(), after };
            each(places.device(), places.len(), job)
        }))
    }
}

/// Queues a check of the offsets of segments of `len` elements. Any `marks` get a bit for each element that starts
/// a segment, and a byte for each segment that says whether it has elements.
///
/// # Safety
/// The offsets are flat, of an index type, and not empty. The marks are writable, and the bits zero.
pub(super) unsafe fn check_offsets(
    offsets: &Column<'_>,
    len: usize,
    marks: Option<[Column<'_>; 2]>,
) -> Result<()> {
    let job = CheckOffsets {
        offsets: offsets.indices(false),
        heads: marks.map_or(Global::NULL, |[bits, _]| bits.global(true)),
        filled: marks.map_or(Global::NULL, |[_, filled]| filled.global(true)),
        faults: offsets.device.faults()?,
        segments: offsets.len() - 1,
        len: len as u64,
    };
    // SAFETY: the caller's contract.
    unsafe { each(offsets.device, offsets.len(), job) }
}
