//! Gather, scatter and reverse.

use crate::algorithms::indexed::Picking;
use crate::algorithms::staged::{Fresh, Staged, copy_all};
use crate::data::IndexType;
use crate::data::run::{beside, input, output};
use crate::data::source::{Element, Kind, Sink, Source};
use crate::error::Result;
use crate::layout::Layout;
use crate::operands::{Column, Operands};
use warpcraft_kernels::columns::Columns;
use warpcraft_std::number::{self, Primitive};

macro_rules! methods {
    () => {
        /// The elements that `indices` pick, or the rows if there are more axes than one. The result has the shape of the
        /// indices, followed by that of a row.
        ///
        /// An index that is out of range gives zeros, and makes the next wait an error.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let x = DeviceVec::from_slice(&device, &[10, 11, 12, 13])?;
        /// let indices = DeviceVec::from_slice(&device, &[1u32, 1, 0])?;
        /// assert_eq!(x.gather(&indices)?.to_vec()?, [11, 11, 10]);
        /// assert_eq!(x.view([2, 2])?.gather(&indices)?.to_vec()?, [12, 13, 12, 13, 10, 11]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn gather<I: IndexType, X: Data<I>, C>(
            &self,
            indices: X,
        ) -> Result<indexed::Gathered<T, C, Self::Kind, X::Kind>>
        where
            T: Element<C>,
            C: Columns<Item = T>,
        {
            let input = run::input(self)?;
            let picks = indexed::Picks::new(&input, &indices)?;
            // SAFETY: the gather fills new columns of its shape, with zeros if need be.
            unsafe {
                run::produce::<C, _>(self.device(), picks.shape(), |out| picks.gather(&input, out, true))
            }
        }

        /// [`gather`](Self::gather) into existing data. An index that is out of range leaves its place as it was.
        fn gather_into<I: IndexType>(&self, indices: impl Data<I>, mut out: impl DataMut<T>) -> Result<()> {
            let input = run::input(self)?;
            let picks = indexed::Picks::new(&input, &indices)?;
            // SAFETY: the output is borrowed exclusively, and has been checked.
            unsafe { picks.gather(&input, &run::shaped(&mut out, self.device(), picks.shape())?, false) }
        }
    };
}
pub(in crate::data) use methods;

macro_rules! mut_methods {
    () => {
        /// Writes `values` to the elements or rows that `indices` pick: the reverse of [`gather`](Data::gather). The values
        /// broadcast to the shape that a gather would give.
        ///
        /// An index that is out of range is skipped, and makes the next wait an error. Where one is repeated, each number in
        /// that place comes from any one of its values.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut x = DeviceVec::<i32>::zeros(&device, 4)?;
        /// x.scatter(DeviceVec::from_slice(&device, &[3u32, 0])?, DeviceVec::from_slice(&device, &[7, 8])?)?;
        /// assert_eq!(x.to_vec()?, [8, 0, 0, 7]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn scatter<I: IndexType>(&mut self, indices: impl Data<I>, values: impl Data<T>) -> Result<()> {
            // SAFETY: the columns are flat and as long as the picking says, and `self` is borrowed exclusively.
            indexed::scatter(self, &indices, &values, |picking, from, to| unsafe {
                picking.scatter(from, to)
            })
        }

        /// [`scatter`](Self::scatter) that adds, so repeated indices all count. It takes 32- and 64-bit numbers.
        ///
        /// Floats are added in any order, so their last bits may vary, and the GPU flushes `f32` subnormals to zero.
        /// [`reduce_by_key`](Data::reduce_by_key) is repeatable.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut counts = DeviceVec::<u32>::zeros(&device, 3)?;
        /// counts.scatter_add(DeviceVec::from_slice(&device, &[2u32, 0, 2])?, DeviceVec::from_slice(&device, &[1])?)?;
        /// assert_eq!(counts.to_vec()?, [1, 0, 2]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn scatter_add<I: IndexType>(&mut self, indices: impl Data<I>, values: impl Data<T>) -> Result<()>
        where
            T: AtomicNumber,
        {
            // SAFETY: as in `scatter`, and they hold `T`s.
            indexed::scatter(self, &indices, &values, |picking, from, to| unsafe {
                picking.scatter_add::<T>(from, to)
            })
        }

        /// Reverses the row-major order of the elements. [`ArrayView::reverse_axis`] gives a reversed view with no copy.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut x = DeviceVec::from_slice(&device, &[1, 2, 3])?;
        /// x.reverse()?;
        /// assert_eq!(x.to_vec()?, [3, 2, 1]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn reverse(&mut self) -> Result<()> {
            indexed::reverse(self)
        }
    };
}
pub(in crate::data) use mut_methods;

pub(in crate::data) type Gathered<T, C, Rows, Indices> =
    <T as Element<C>>::Owned<<Rows as Kind>::With<Indices>>;

/// Checked indices into the first axis of a table.
pub(in crate::data) struct Picks<'a> {
    indices: Staged<'a>,
    signed: bool,
    /// The table's rows, and the elements of each.
    table: [usize; 2],
    /// Of the rows that are picked.
    layout: Layout,
}

impl<'a> Picks<'a> {
    pub(in crate::data) fn new<X: Source<Item: IndexType>>(
        table: &Operands<'_>,
        indices: &'a X,
    ) -> Result<Self> {
        let (indices, rows) =
            (beside("the array of indices", indices, table.device())?, table.0[0].layout.axis_len(0)?);
        let (row, signed) = (&table.shape()[1..], matches!(X::Item::__KIND, number::Kind::Signed));
        let layout = Layout::contiguous(&[indices.layout.shape(), row].concat())?;
        Ok(Self { indices: Staged::to_read(indices)?, signed, table: [rows, row.iter().product()], layout })
    }

    pub(in crate::data) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    fn picking(&self, clears: bool) -> Picking<'_> {
        Picking { indices: self.indices.column(), signed: self.signed, tables: 1, shape: self.table, clears }
    }

    /// # Safety
    /// The table is the one that was checked. The output has its types and this shape, and is writable. Unless it
    /// `clears` what a bad index leaves, it has been written before.
    pub(in crate::data) unsafe fn gather(
        &self,
        table: &Operands<'_>,
        out: &Operands<'_>,
        clears: bool,
    ) -> Result<()> {
        let table = Staged::to_read(table)?;
        // SAFETY: the caller's contract.
        unsafe {
            Staged::to_update(out)?.write(|out| {
                table
                    .flat()
                    .0
                    .iter()
                    .zip(&out.0)
                    .try_for_each(|(from, to)| self.picking(clears).gather(from, to))
            })
        }
    }
}

/// Calls `write` with each flat column of the values, and the same of the table.
pub(in crate::data) fn scatter<S: Sink + ?Sized>(
    table: &mut S,
    indices: &impl Source<Item: IndexType>,
    values: &impl Source<Item = S::Item>,
    write: impl Fn(&Picking<'_>, &Column<'_>, &Column<'_>) -> Result<()>,
) -> Result<()> {
    let (table, values) = (output(table)?, input(values)?);
    table.device().expect_same("the array of values", values.device())?;
    let picks = Picks::new(&table, indices)?;
    let is_flat = values.shape() == [picks.layout.len()];
    let values = Staged::to_read(if is_flat {
        values
    } else {
        values.relaid(|layout| layout.broadcast(picks.shape()))?
    })?;
    // SAFETY: the table is borrowed exclusively.
    let table = unsafe { Staged::to_update(table) }?;
    table.write(|table| {
        values.flat().0.iter().zip(&table.0).try_for_each(|(from, to)| write(&picks.picking(false), from, to))
    })
}

pub(in crate::data) fn reverse<S: Sink + ?Sized>(data: &mut S) -> Result<()> {
    let data = output(data)?;
    let copies = Fresh::new(data.device(), S::Columns::SIZES, data.shape())?;
    let mut reversed = copies.operands();
    for axis in 0..data.shape().len() {
        reversed.0.iter_mut().try_for_each(|column| {
            column.layout.sliced(axis, .., -1).map(|part| *column = column.part(part))
        })?;
    }
    // SAFETY: the data is borrowed exclusively, and the copies are new and have its types and shape.
    unsafe { copy_all(&copies.operands(), &data).and_then(|()| copy_all(&data, &reversed)) }
}
