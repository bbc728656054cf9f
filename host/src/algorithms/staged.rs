//! Scratch arrays, and contiguous stand-ins for views that an algorithm cannot use as they are.

use super::copy::copy;
use crate::backend::Memory;
use crate::device::Device;
use crate::error::Result;
use crate::layout::Layout;
use crate::memory::Buffer;
use crate::operands::{Column, Operands};
use arrayvec::ArrayVec;
use warpcraft_kernels::columns::MAX_COLUMNS;

/// Contiguous columns of one shape, which start unwritten.
pub(crate) struct Fresh {
    pub(crate) buffers: ArrayVec<Buffer, MAX_COLUMNS>,
    sizes: ArrayVec<usize, MAX_COLUMNS>,
    pub(crate) layout: Layout,
}

impl Fresh {
    /// A column for each size of element.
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
        let buffers = sizes
            .iter()
            .map(|&size| Buffer::new(device, layout.len(), size, memory))
            .collect::<Result<_>>()?;
        Ok(Self { buffers, sizes: sizes.iter().copied().collect(), layout })
    }

    /// One column of zeros.
    pub(crate) fn zeros(device: &Device, size: usize, len: usize) -> Result<Self> {
        let fresh = Self::new(device, &[size], &[len])?;
        fresh.buffers[0].zero(size * len).map(|()| fresh)
    }

    /// The first column.
    pub(crate) fn column(&self) -> Column<'_> {
        self.buffers[0].column(self.sizes[0], self.layout)
    }

    pub(crate) fn operands(&self) -> Operands<'_> {
        Operands(
            self.buffers
                .iter()
                .zip(&self.sizes)
                .map(|(buffer, &size)| buffer.column(size, self.layout))
                .collect(),
        )
    }

    /// The first `len` elements of flat columns. They move to smaller ones if most of the room would be wasted.
    pub(crate) fn truncated(mut self, len: usize) -> Result<Self> {
        let is_wasteful = len < self.layout.len() / 2;
        self.layout = Layout::flat(len);
        if !is_wasteful {
            return Ok(self);
        }
        let snug = Self::new(&self.buffers[0].device, &self.sizes, &[len])?;
        // SAFETY: the columns have the same sizes and length, and the new ones lie apart.
        unsafe { copy_all(&snug.operands(), &self.operands()) }.map(|()| snug)
    }
}

/// Copies each column.
///
/// # Safety
/// As for [`copy`], pair by pair.
pub(crate) unsafe fn copy_all(to: &Operands<'_>, from: &Operands<'_>) -> Result<()> {
    // SAFETY: the caller's contract.
    to.0.iter().zip(&from.0).try_for_each(|(to, from)| unsafe { copy(to, from) })
}

/// Columns as flat runs in row-major order: themselves if they are contiguous, and else scratch copies.
pub(crate) struct Staged<'a> {
    views: Operands<'a>,
    copies: ArrayVec<Option<Fresh>, MAX_COLUMNS>,
}

impl<'a> Staged<'a> {
    fn claim(views: &Operands<'a>) -> Result<Self> {
        let stand_in = |view: &Column<'_>| {
            (!view.layout.is_contiguous())
                .then(|| Fresh::new(view.device, &[view.size], view.layout.shape()))
                .transpose()
        };
        Ok(Self { copies: views.0.iter().map(stand_in).collect::<Result<_>>()?, views: views.clone() })
    }

    fn copied(&self) -> impl Iterator<Item = (&Column<'a>, Column<'_>)> {
        self.views.0.iter().zip(&self.copies).filter_map(|(view, copy)| Some((view, copy.as_ref()?.column())))
    }

    /// Stand-ins that hold what the views do.
    pub(crate) fn to_read(views: impl Into<Operands<'a>>) -> Result<Self> {
        let staged = Self::claim(&views.into())?;
        // SAFETY: each copy is new, and has its view's shape.
        staged.copied().try_for_each(|(view, stand_in)| unsafe { copy(&stand_in, view) })?;
        Ok(staged)
    }

    /// Stand-ins that must be filled.
    ///
    /// # Safety
    /// The views are writable.
    pub(crate) unsafe fn to_write(views: impl Into<Operands<'a>>) -> Result<Written<'a>> {
        Self::claim(&views.into()).map(Written)
    }

    /// Stand-ins that hold what the views do, to change.
    ///
    /// # Safety
    /// The views are writable.
    pub(crate) unsafe fn to_update(views: impl Into<Operands<'a>>) -> Result<Written<'a>> {
        Self::to_read(views).map(Written)
    }

    pub(crate) fn flat(&self) -> Operands<'_> {
        let columns = self
            .views
            .0
            .iter()
            .zip(&self.copies)
            .map(|(view, copy)| copy.as_ref().map_or(*view, Fresh::column));
        Operands(columns.map(|column| Column { layout: Layout::flat(column.len()), ..column }).collect())
    }

    /// The first column.
    pub(crate) fn column(&self) -> Column<'_> {
        self.flat().0[0]
    }
}

/// [`Staged`] columns that go back to their views.
pub(crate) struct Written<'a>(Staged<'a>);

impl Written<'_> {
    /// Has `work` write the flat columns, and copies back any that stand in.
    pub(crate) fn write(&self, work: impl FnOnce(&Operands<'_>) -> Result<()>) -> Result<()> {
        work(&self.0.flat())?;
        // SAFETY: the views are writable, and each copy has its view's shape and lies apart from it.
        self.0.copied().try_for_each(|(view, stand_in)| unsafe { copy(view, &stand_in) })
    }
}

impl<'a> From<&Operands<'a>> for Operands<'a> {
    fn from(operands: &Self) -> Self {
        operands.clone()
    }
}
