//! One array as algorithms see it. Its type says what has been checked, so that planning a launch is safe code.

use super::layout::Layout;
use crate::error::{Result, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use std::marker::PhantomData;
use std::ops::{Deref, Range, RangeBounds};
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::io::quad::piece;
use warpcraft_std::global::Global;

/// Marks a shared borrow.
#[derive(Clone, Copy)]
pub struct ReadOnly;

/// Marks an exclusive borrow. It is not `Copy`, and so neither is what it marks.
pub struct Writable;

/// Marks elements that may have any strides.
#[derive(Clone, Copy)]
pub struct Strided;

/// Marks elements that are one run of memory, in row-major order.
#[derive(Clone, Copy)]
pub struct Contiguous;

/// Where some elements are. It is only a description, and gives no right to touch them.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub(crate) device: &'a Device,
    /// The first element in index order, which need not be the lowest in memory.
    pub(crate) address: usize,
    /// The bytes of an element.
    pub(crate) size: usize,
    pub(crate) layout: Layout,
}

/// [`Elements`] that are allocated, and borrowed for `'a`.
///
/// A [`Writable`] column is borrowed exclusively and holds no element twice, so it overlaps no other column that can
/// be used at the same time. The element type is not recorded. All are `Pod`, so only size and alignment matter, and
/// [`ptr`](Self::ptr) checks those.
#[derive(Clone, Copy)]
pub struct Column<'a, Access = ReadOnly, Form = Strided>(Elements<'a>, PhantomData<(Access, Form)>);

pub(crate) type ColumnMut<'a> = Column<'a, Writable>;
pub(crate) type FlatColumn<'a> = Column<'a, ReadOnly, Contiguous>;
pub(crate) type FlatColumnMut<'a> = Column<'a, Writable, Contiguous>;

impl Elements<'_> {
    pub(crate) fn len(&self) -> usize {
        self.layout.len()
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The widest power of two, up to 16, that divides both the size of an element and its address.
    pub(crate) fn unit(&self) -> usize {
        piece(self.address | self.size)
    }

    /// A pointer to the first element, for a kernel on `device` that accesses `size` bytes at this `alignment`.
    ///
    /// The public methods have refused such mismatches with an error, so one here is a bug in the library.
    pub(super) fn pointer(
        &self,
        device: &Device,
        [size, alignment]: [usize; 2],
        writable: bool,
    ) -> Global<u8> {
        assert!(self.device == device && self.size == size && self.address.is_multiple_of(alignment));
        Global::new(self.address, self.reach(), writable)
    }

    /// The addresses from the lowest element to the end of the highest.
    pub(crate) fn reach(&self) -> Range<usize> {
        let at = |offset: isize| self.address.wrapping_add_signed(offset * self.size as isize);
        let reach = self.layout.reach();
        at(reach.start)..at(reach.end)
    }

    fn as_indices(&self, device: &Device, writable: bool) -> Indices {
        let wide = self.size == 8;
        Indices { first: self.pointer(device, [if wide { 8 } else { 4 }; 2], writable), wide }
    }
}

impl<'a, Access, Form> Deref for Column<'a, Access, Form> {
    type Target = Elements<'a>;

    fn deref(&self) -> &Elements<'a> {
        &self.0
    }
}

impl<'a, Access, Form> Column<'a, Access, Form> {
    /// # Safety
    /// The elements stay allocated for `'a`, are borrowed as `Access` says, and lie as `Form` says.
    pub(super) unsafe fn new(elements: Elements<'a>) -> Self {
        Self(elements, PhantomData)
    }

    /// Lends it to read.
    pub(crate) fn as_read(&self) -> Column<'_, ReadOnly, Form> {
        Column(self.0, PhantomData)
    }

    /// Gives up any right to write.
    pub(crate) fn into_read(self) -> Column<'a, ReadOnly, Form> {
        Column(self.0, PhantomData)
    }

    /// Forgets that it is contiguous.
    pub(crate) fn strided(self) -> Column<'a, Access> {
        Column(self.0, PhantomData)
    }

    /// A pointer to read `T`s through on `device`. Panics unless they are there, with that size and alignment.
    pub(crate) fn ptr<T: Copy>(&self, device: &Device) -> Global<T> {
        self.pointer(device, [size_of::<T>(), align_of::<T>()], false).cast()
    }

    /// [`ptr`](Self::ptr) for a kernel that moves elements of any size, and sees to their alignment itself.
    pub(crate) fn bytes(&self, device: &Device) -> Global<u8> {
        self.pointer(device, [self.size, 1], false)
    }

    /// `layout` and `offset` come from a method of this column's layout that picks among its elements.
    fn part<NewForm>(self, (layout, offset): (Layout, isize)) -> Column<'a, Access, NewForm> {
        let address = self.address.wrapping_add_signed(offset * self.size as isize);
        Column(Elements { address, layout, ..self.0 }, PhantomData)
    }

    /// The same elements in one row, if they are contiguous. `purpose` completes "cannot ...".
    pub(crate) fn flattened(self, purpose: &str) -> Result<Column<'a, Access, Contiguous>> {
        let (shape, strides) = (self.shape(), self.layout.strides());
        ensure!(
            self.layout.is_contiguous(),
            Shape,
            "cannot {purpose}: shape {shape:?} with strides {strides:?} is not contiguous; make a copy with `copied` first"
        );
        let layout = Layout::flat(self.len());
        Ok(self.part((layout, 0)))
    }

    /// The same elements in the same row-major order, under another shape.
    pub(crate) fn reshaped(self, shape: &[usize]) -> Result<Self> {
        self.layout.reshaped(shape).map(|layout| self.part((layout, 0)))
    }

    /// The same elements under `shape`. A flat array takes any shape of its length, and so does one element.
    pub(crate) fn conformed(self, what: &str, shape: &[usize]) -> Result<Self> {
        let own = self.shape();
        if own == shape {
            return Ok(self);
        }
        let flexible = (own.len() == 1 || self.len() == 1) && self.len() == shape.iter().product::<usize>();
        ensure!(flexible, Shape, "{what} has shape {own:?}, but shape {shape:?} is needed");
        self.reshaped(shape)
    }

    pub(crate) fn reversed_axes(self) -> Column<'a, Access> {
        let layout = self.layout.reversed_axes();
        self.part((layout, 0))
    }

    pub(crate) fn permuted(self, axes: &[usize]) -> Result<Column<'a, Access>> {
        self.layout.permuted(axes).map(|layout| self.part((layout, 0)))
    }

    /// The same elements with `axis` moved to the end.
    pub(crate) fn with_last(self, axis: usize) -> Result<Column<'a, Access>> {
        self.layout.with_last(axis).map(|layout| self.part((layout, 0)))
    }

    pub(crate) fn with_new_axis(self, axis: usize) -> Result<Self> {
        self.layout.with_new_axis(axis).map(|layout| self.part((layout, 0)))
    }

    pub(crate) fn sliced(
        self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Column<'a, Access>> {
        self.layout.sliced(axis, range, step).map(|part| self.part(part))
    }

    pub(crate) fn indexed(self, axis: usize, index: usize) -> Result<Column<'a, Access>> {
        self.layout.indexed(axis, index).map(|part| self.part(part))
    }

    /// An element may then stand at several indices, so the result is read-only.
    pub(crate) fn broadcast(self, shape: &[usize]) -> Result<Column<'a>> {
        self.layout.broadcast(shape).map(|layout| self.into_read().part((layout, 0)))
    }
}

impl<'a, Access> Column<'a, Access, Contiguous> {
    /// A range of the elements, in one row.
    pub(crate) fn range(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = super::layout::resolve_range(range, self.len())?;
        Ok(self.part((Layout::flat(range.len()), range.start as isize)))
    }

    /// All the elements, in one row.
    pub(crate) fn in_one_row(self) -> Self {
        let layout = Layout::flat(self.len());
        self.part((layout, 0))
    }

    /// The elements as indices of 4 or 8 bytes, to read on `device`.
    pub(crate) fn indices(&self, device: &Device) -> Indices {
        self.as_indices(device, false)
    }
}

impl<'a> FlatColumn<'a> {
    /// The front of a buffer, as elements of `size` bytes under a contiguous `layout`.
    pub(crate) fn of_buffer(buffer: &'a Buffer, size: usize, layout: Layout) -> Self {
        debug_assert!(layout.is_contiguous());
        assert!(layout.len().saturating_mul(size) <= buffer.bytes);
        Self(Elements { device: &buffer.device, address: buffer.address_to_use(), size, layout }, PhantomData)
    }

    /// The elements from an address on, under a contiguous `layout`.
    ///
    /// # Safety
    /// They are borrowed for `'a`. Or the address is that of a computed input, and only the loads that are replaced read it.
    pub(crate) unsafe fn at(device: &'a Device, address: usize, size: usize, layout: Layout) -> Self {
        Self(Elements { device, address, size, layout }, PhantomData)
    }

    /// The elements under any shape and strides that stay within them, starting from element `offset`.
    pub(crate) fn restrided(self, offset: usize, shape: &[usize], strides: &[isize]) -> Result<Column<'a>> {
        Layout::strided(offset, shape, strides, self.len()).map(|layout| self.part((layout, offset as isize)))
    }
}

impl<'a> FlatColumnMut<'a> {
    /// [`FlatColumn::of_buffer`], to write.
    pub(crate) fn of_buffer_mut(buffer: &'a mut Buffer, size: usize, layout: Layout) -> Self {
        buffer.device.note_write(buffer.address);
        Self(FlatColumn::of_buffer(buffer, size, layout).0, PhantomData)
    }

    /// [`FlatColumn::restrided`], which here also refuses strides under which an element may stand twice.
    pub(crate) fn restrided_mut(
        self,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<ColumnMut<'a>> {
        let column = self.into_read().restrided(offset, shape, strides)?;
        column.layout.expect_no_overlap().map(|()| Column(column.0, PhantomData))
    }

    /// The elements as indices of 4 or 8 bytes, to write on `device`.
    pub(crate) fn indices_mut(&mut self, device: &Device) -> Indices {
        self.as_indices(device, true)
    }

    /// Queues a fill with zeros.
    pub(crate) fn zero(&mut self) -> Result<()> {
        if self.len() == 0 {
            return Ok(());
        }
        // SAFETY: the column is one writable run of this many bytes.
        unsafe { self.device.backend().zero(self.address, self.len() * self.size) }
    }
}

impl<Form> Column<'_, Writable, Form> {
    /// Lends it to write.
    pub(crate) fn as_write(&mut self) -> Column<'_, Writable, Form> {
        Column(self.0, PhantomData)
    }

    /// [`ptr`](Self::ptr), to write through.
    pub(crate) fn ptr_mut<T: Copy>(&mut self, device: &Device) -> Global<T> {
        self.pointer(device, [size_of::<T>(), align_of::<T>()], true).cast()
    }

    /// [`bytes`](Self::bytes), to write through.
    pub(crate) fn bytes_mut(&mut self, device: &Device) -> Global<u8> {
        self.pointer(device, [self.size, 1], true)
    }
}
