//! Up to four columns side by side, as an op reads or writes them.

use super::column::{Column, ColumnMut, Contiguous, Elements, ReadOnly, Strided, Writable};
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS, Pointers};
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_std::global::Global;

/// Columns that have not been checked against each other. They are on the heap since a call moves them many times, which would
/// take as long as a launch if they were inline.
pub(crate) type ColumnList<'a, Access = ReadOnly, Form = Strided> = Vec<Column<'a, Access, Form>>;

/// One to four [`Column`]s of one shape on one device.
#[derive(Clone)]
pub struct Operands<'a, Access = ReadOnly, Form = Strided>(ColumnList<'a, Access, Form>);

pub(crate) type OperandsMut<'a> = Operands<'a, Writable>;
pub(crate) type FlatOperands<'a> = Operands<'a, ReadOnly, Contiguous>;
pub(crate) type FlatOperandsMut<'a> = Operands<'a, Writable, Contiguous>;

impl<'a, Access, Form> From<Column<'a, Access, Form>> for Operands<'a, Access, Form> {
    fn from(column: Column<'a, Access, Form>) -> Self {
        Self(vec![column])
    }
}

impl<'a> Operands<'a> {
    /// Broadcasts columns to one shape, as NumPy does.
    pub(crate) fn to_read(columns: ColumnList<'a>) -> Result<Self> {
        let operands = Self::on_one_device(columns)?;
        if operands.has_one_shape() {
            return Ok(operands);
        }
        let rank = operands.0.iter().map(|column| column.layout.rank()).max().unwrap_or(0);
        let mut shape = ArrayVec::<usize, MAX_RANK>::new();
        for back in (0..rank).rev() {
            let mut lens = operands
                .0
                .iter()
                .filter_map(|column| column.shape().iter().rev().nth(back))
                .filter(|&&len| len != 1);
            let len = lens.next().unwrap_or(&1);
            ensure!(
                lens.all(|other| other == len),
                Shape,
                "cannot zip shapes {:?}, which do not broadcast",
                operands.shapes()
            );
            shape.push(*len);
        }
        operands.try_map(|column| column.broadcast(&shape))
    }
}

impl<'a> OperandsMut<'a> {
    /// Broadcasting would write an element twice, so columns that are written must have one shape already.
    pub(crate) fn to_write(columns: Vec<ColumnMut<'a>>) -> Result<Self> {
        let operands = Self::on_one_device(columns)?;
        ensure!(
            operands.has_one_shape(),
            Shape,
            "cannot write to zipped shapes {:?}, which differ",
            operands.shapes()
        );
        Ok(operands)
    }
}

impl<'a, Access, Form> Operands<'a, Access, Form> {
    /// Joins columns that the library itself has made alike. Panics if they are not.
    pub(crate) fn alike(columns: impl IntoIterator<Item = Column<'a, Access, Form>>) -> Self {
        let operands = Self(columns.into_iter().collect());
        assert!(
            operands.has_one_shape()
                && operands.0[1..].iter().all(|column| column.device == operands.device())
        );
        operands
    }

    fn on_one_device(columns: ColumnList<'a, Access, Form>) -> Result<Self> {
        for column in &columns[1..] {
            columns[0].device.expect_same("a zipped array", column.device)?;
        }
        Ok(Self(columns))
    }

    fn has_one_shape(&self) -> bool {
        self.0[1..].iter().all(|column| column.shape() == self.shape())
    }

    fn shapes(&self) -> Vec<&[usize]> {
        self.0.iter().map(|column| column.shape()).collect()
    }

    pub(crate) fn device(&self) -> &'a Device {
        self.0[0].device
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.0[0].shape()
    }

    pub(crate) fn len(&self) -> usize {
        self.0[0].len()
    }

    pub(crate) fn columns(&self) -> &[Column<'a, Access, Form>] {
        &self.0
    }

    pub(crate) fn into_columns(self) -> ColumnList<'a, Access, Form> {
        self.0
    }

    /// The only column of data that is not zipped.
    pub(crate) fn into_column(mut self) -> Column<'a, Access, Form> {
        self.0.swap_remove(0)
    }

    /// Lends the columns to read.
    pub(crate) fn as_read(&self) -> Operands<'_, ReadOnly, Form> {
        Operands(self.0.iter().map(Column::as_read).collect())
    }

    /// Forgets that the columns are contiguous.
    pub(crate) fn strided(self) -> Operands<'a, Access> {
        Operands(self.0.into_iter().map(Column::strided).collect())
    }

    /// Changes each column's layout in the same way.
    pub(crate) fn try_map<NewAccess, NewForm>(
        self,
        change: impl FnMut(Column<'a, Access, Form>) -> Result<Column<'a, NewAccess, NewForm>>,
    ) -> Result<Operands<'a, NewAccess, NewForm>> {
        self.0.into_iter().map(change).collect::<Result<ColumnList<'a, _, _>>>().map(Operands::alike)
    }

    /// These columns, which are `what`, under `shape`. They must be on `device`.
    pub(crate) fn conformed(self, what: &str, device: &Device, shape: &[usize]) -> Result<Self> {
        device.expect_same(what, self.device())?;
        if self.shape() == shape { Ok(self) } else { self.try_map(|column| column.conformed(what, shape)) }
    }

    /// Pointers to read `C` through on `device`. Panics unless the columns are there, with its sizes and alignments.
    pub(crate) fn pointers<C: Columns>(&self, device: &Device) -> Pointers {
        self.checked_pointers(device, [C::SIZES, C::ALIGNMENTS], false)
    }

    fn checked_pointers(
        &self,
        device: &Device,
        [sizes, alignments]: [&[usize]; 2],
        writable: bool,
    ) -> Pointers {
        assert_eq!(self.0.len(), sizes.len());
        let pointer =
            |c: usize, column: &Elements<'_>| column.pointer(device, [sizes[c], alignments[c]], writable);
        std::array::from_fn(|c| self.0.get(c).map_or(Global::NULL, |column| pointer(c, column)))
    }

    /// Each column's stride along an axis.
    pub(crate) fn strides(&self, axis: usize) -> [isize; MAX_COLUMNS] {
        std::array::from_fn(|c| self.0.get(c).map_or(0, |column| column.layout.strides()[axis]))
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.0.iter().all(|column| column.layout.is_contiguous())
    }
}

impl<Form> Operands<'_, Writable, Form> {
    /// Lends the columns to write.
    pub(crate) fn as_write(&mut self) -> Operands<'_, Writable, Form> {
        Operands(self.0.iter_mut().map(Column::as_write).collect())
    }

    /// [`pointers`](Self::pointers), to write through.
    pub(crate) fn pointers_mut<C: Columns>(&mut self, device: &Device) -> Pointers {
        self.checked_pointers(device, [C::SIZES, C::ALIGNMENTS], true)
    }
}

/// Whether, in contiguous columns with elements of these sizes, the pack of `pack` elements at `index` is aligned to
/// its own size.
pub(crate) fn is_pack_aligned(columns: &Pointers, sizes: &[usize], index: usize, pack: usize) -> bool {
    columns
        .iter()
        .zip(sizes)
        .all(|(column, size)| (column.address() + index * size).is_multiple_of(pack * size))
}
