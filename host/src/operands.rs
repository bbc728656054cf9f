//! Arrays as algorithms see them: addresses, sizes and layouts, with the types left behind.

use crate::device::Device;
use crate::error::{Result, ensure, error};
use crate::layout::Layout;
use arrayvec::ArrayVec;
use warpcraft_kernels::columns::{MAX_COLUMNS, Pointers};
use warpcraft_kernels::indices::Indices;
use warpcraft_kernels::quad::piece;
use warpcraft_kernels::walk::MAX_RANK;
use warpcraft_std::global::Global;

/// One array. Whoever makes one vouches that its elements exist for `'a`, and that `address` is aligned.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub(crate) device: &'a Device,
    /// The first element in index order, which need not be the lowest.
    pub(crate) address: usize,
    /// The bytes of an element.
    pub(crate) size: usize,
    pub(crate) layout: Layout,
}

impl Column<'_> {
    pub(crate) fn len(&self) -> usize {
        self.layout.len()
    }

    /// Some of the same elements, from `offset` elements on.
    pub(crate) fn part(self, (layout, offset): (Layout, isize)) -> Self {
        Self { address: self.address.wrapping_add_signed(offset * self.size as isize), layout, ..self }
    }

    /// The same elements in a row, if they are contiguous. `purpose` completes "cannot ...".
    pub(crate) fn flattened(self, purpose: &str) -> Result<Self> {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        ensure!(
            self.layout.is_contiguous(),
            Shape,
            "cannot {purpose}: shape {shape:?} with strides {strides:?} is not contiguous; make a copy with `copied` first"
        );
        Ok(Self { layout: Layout::flat(self.len()), ..self })
    }

    /// The same elements under `shape`. A flat array takes any shape of its length, and so does one element.
    pub(crate) fn conformed(self, what: &str, shape: &[usize]) -> Result<Self> {
        let own = self.layout.shape();
        if own == shape {
            return Ok(self);
        }
        let flexible = (own.len() == 1 || self.len() == 1) && self.len() == shape.iter().product::<usize>();
        ensure!(flexible, Shape, "{what} has shape {own:?}, but shape {shape:?} is needed");
        Ok(Self { layout: self.layout.reshaped(shape)?, ..self })
    }

    /// Its elements, which are contiguous and of an index type.
    pub(crate) fn indices(&self, writable: bool) -> Indices {
        Indices { first: self.global(writable), wide: self.size == 8 }
    }

    /// The widest power of two, up to 16, that divides the size of an element and its address.
    pub(crate) fn unit(&self) -> usize {
        piece(self.address | self.size)
    }

    pub(crate) fn global<T: Copy>(&self, writable: bool) -> Global<T> {
        let (reach, at) = (self.layout.reach(), |offset: isize| {
            self.address.wrapping_add_signed(offset * self.size as isize)
        });
        Global::new(self.address, at(reach.start)..at(reach.end), writable)
    }
}

/// One to four arrays of one shape on one device.
#[derive(Clone)]
pub struct Operands<'a>(pub(crate) ArrayVec<Column<'a>, MAX_COLUMNS>);

impl<'a> From<Column<'a>> for Operands<'a> {
    fn from(column: Column<'a>) -> Self {
        Self(ArrayVec::from_iter([column]))
    }
}

impl<'a> Operands<'a> {
    /// Joins columns, which must be on one device.
    fn join(columns: &[Column<'a>]) -> Result<Self> {
        columns
            .iter()
            .try_for_each(|column| columns[0].device.expect_same("a zipped array", column.device))?;
        Ok(Self(columns.iter().copied().collect()))
    }

    /// Broadcasts columns to one shape, as NumPy does.
    pub(crate) fn to_read(columns: &[Column<'a>]) -> Result<Self> {
        let mut operands = Self::join(columns)?;
        if operands.has_one_shape() {
            return Ok(operands);
        }
        let mut shape = ArrayVec::<usize, MAX_RANK>::new();
        for back in (0..columns.iter().map(|column| column.layout.rank()).max().unwrap_or(0)).rev() {
            let mut lens = columns
                .iter()
                .filter_map(|column| column.layout.shape().iter().rev().nth(back))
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
        operands
            .0
            .iter_mut()
            .try_for_each(|column| column.layout.broadcast(&shape).map(|layout| column.layout = layout))?;
        Ok(operands)
    }

    /// Broadcasting would write an element twice, so columns that are written must have one shape already.
    pub(crate) fn to_write(columns: &[Column<'a>]) -> Result<Self> {
        let operands = Self::join(columns)?;
        operands.has_one_shape().then_some(()).ok_or_else(|| {
            error!(Shape, "cannot write to zipped shapes {:?}, which differ", operands.shapes())
        })?;
        Ok(operands)
    }

    fn has_one_shape(&self) -> bool {
        self.0[1..].iter().all(|column| column.layout.shape() == self.shape())
    }

    fn shapes(&self) -> Vec<&[usize]> {
        self.0.iter().map(|column| column.layout.shape()).collect()
    }

    pub(crate) fn device(&self) -> &'a Device {
        self.0[0].device
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.0[0].layout.shape()
    }

    pub(crate) fn len(&self) -> usize {
        self.0[0].len()
    }

    /// These columns as the output of work on `device` whose result has `shape`.
    pub(crate) fn into_output(self, device: &Device, shape: &[usize]) -> Result<Self> {
        self.conformed("the output", device, shape)
    }

    /// These columns, which are `what`, under `shape`. They must be on `device`.
    pub(crate) fn conformed(mut self, what: &str, device: &Device, shape: &[usize]) -> Result<Self> {
        device.expect_same(what, self.device())?;
        self.0
            .iter_mut()
            .try_for_each(|column| column.conformed(what, shape).map(|conformed| *column = conformed))?;
        Ok(self)
    }

    /// The same columns, each under a layout that is made from its own.
    pub(crate) fn relaid(&self, change: impl Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        self.0
            .iter()
            .map(|column| Ok(Column { layout: change(&column.layout)?, ..*column }))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub(crate) fn pointers(&self, writable: bool) -> Pointers {
        std::array::from_fn(|c| self.0.get(c).map_or(Global::NULL, |column| column.global(writable)))
    }

    /// Each column's stride along an axis.
    pub(crate) fn strides(&self, axis: usize) -> [isize; MAX_COLUMNS] {
        std::array::from_fn(|c| self.0.get(c).map_or(0, |column| column.layout.strides()[axis]))
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.0.iter().all(|column| column.layout.is_contiguous())
    }

    /// Whether, in every column, the pack of `pack` elements at `index` is aligned to its size.
    pub(crate) fn is_aligned(&self, index: usize, pack: usize) -> bool {
        self.0.iter().all(|column| (column.address + index * column.size).is_multiple_of(pack * column.size))
    }
}
