//! New, uninitialised arrays: an algorithm's temporaries, and results on their way to the user.

use super::column::{FlatColumn, FlatColumnMut};
use super::layout::Layout;
use super::operands::{FlatOperands, FlatOperandsMut, Operands};
use crate::error::Result;
use crate::runtime::backend::Memory;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use warpcraft_kernels::io::columns::MAX_COLUMNS;

/// Contiguous columns of one shape. An algorithm writes each element before it reads it.
pub struct Scratch {
    /// Each column's memory, and the bytes of its elements.
    columns: ArrayVec<(Buffer, usize), MAX_COLUMNS>,
    layout: Layout,
}

impl Scratch {
    /// A column in device memory for each size of element.
    pub(crate) fn new(device: &Device, sizes: &[usize], shape: &[usize]) -> Result<Self> {
        Self::in_memory(device, sizes, shape, Memory::Device)
    }

    pub(crate) fn in_memory(
        device: &Device,
        sizes: &[usize],
        shape: &[usize],
        memory: Memory,
    ) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        let column = |&size: &usize| Ok((Buffer::new(device, layout.len(), size, memory)?, size));
        Ok(Self { columns: sizes.iter().map(column).collect::<Result<_>>()?, layout })
    }

    /// One column of `len` elements of `size` bytes.
    pub(crate) fn flat(device: &Device, size: usize, len: usize) -> Result<Self> {
        Self::new(device, &[size], &[len])
    }

    /// [`flat`](Self::flat), filled with zeros.
    pub(crate) fn zeros(device: &Device, size: usize, len: usize) -> Result<Self> {
        let mut scratch = Self::flat(device, size, len)?;
        scratch.column_mut().zero()?;
        Ok(scratch)
    }

    /// The first column.
    pub(crate) fn column(&self) -> FlatColumn<'_> {
        let (buffer, size) = &self.columns[0];
        FlatColumn::of_buffer(buffer, *size, self.layout)
    }

    /// The first column, to write.
    pub(crate) fn column_mut(&mut self) -> FlatColumnMut<'_> {
        let (buffer, size) = &mut self.columns[0];
        FlatColumnMut::of_buffer_mut(buffer, *size, self.layout)
    }

    pub(crate) fn operands(&self) -> FlatOperands<'_> {
        Operands::alike(
            self.columns.iter().map(|(buffer, size)| FlatColumn::of_buffer(buffer, *size, self.layout)),
        )
    }

    pub(crate) fn operands_mut(&mut self) -> FlatOperandsMut<'_> {
        let columns = self.columns.iter_mut();
        Operands::alike(
            columns.map(|(buffer, size)| FlatColumnMut::of_buffer_mut(buffer, *size, self.layout)),
        )
    }

    /// Keeps only the first `len` elements, in one row. The memory stays as large as it was.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.layout = Layout::flat(len.min(self.layout.len()));
    }

    /// The elements that a column has room for.
    pub(crate) fn capacity(&self) -> usize {
        self.columns[0].0.bytes / self.columns[0].1
    }

    /// Its one column as a row of bytes.
    pub(crate) fn into_bytes(mut self) -> Self {
        // SAFETY: it is empty. The compiler must assume that it wrote the memory, which gives padding on the host a definite value.
        unsafe {
            std::arch::asm!("/* {} */", in(reg) self.column().address, options(nostack, preserves_flags))
        };
        let size = std::mem::replace(&mut self.columns[0].1, 1);
        Self { layout: Layout::flat(self.layout.len() * size), ..self }
    }

    /// Each column by itself, in one row.
    pub(crate) fn into_flat_columns(self) -> Vec<Self> {
        let layout = Layout::flat(self.layout.len());
        self.columns
            .into_iter()
            .map(|column| Self { columns: ArrayVec::from_iter([column]), layout })
            .collect()
    }

    /// Takes the first column's memory, and gives it with its layout. Panics unless its elements have `size` bytes.
    pub(super) fn take(&mut self, size: usize) -> (Buffer, Layout) {
        let (buffer, own_size) = self.columns.remove(0);
        assert_eq!(own_size, size);
        (buffer, self.layout)
    }
}
