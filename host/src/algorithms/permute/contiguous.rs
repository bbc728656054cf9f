//! Contiguous copies of views, for the algorithms whose kernels do not walk strides.

use super::copy;
use crate::array::column::{Column, Contiguous, Elements, FlatColumn};
use crate::array::operands::{FlatOperands, FlatOperandsMut, Operands, OperandsMut};
use crate::array::scratch::Scratch;
use crate::error::Result;

/// For each column, room for a copy if it is not contiguous.
type Copies = Vec<Option<Box<Scratch>>>;

fn room<Access>(views: &Operands<'_, Access>) -> Result<Copies> {
    let room = |view: &Elements<'_>| Scratch::new(view.device, &[view.size], view.shape()).map(Box::new);
    views
        .columns()
        .iter()
        .map(|view| (!view.layout.is_contiguous()).then(|| room(view)).transpose())
        .collect()
}

fn copies_of(views: &Operands<'_>) -> Result<Copies> {
    let mut copies = room(views)?;
    for (&view, room) in views.columns().iter().zip(&mut copies) {
        if let Some(room) = room {
            copy(room.column_mut().strided(), view)?;
        }
    }
    Ok(copies)
}

fn in_one_row<Access>(column: Column<'_, Access>) -> Column<'_, Access, Contiguous> {
    column.flattened("use it as it is").expect("a column that is not contiguous has a copy")
}

/// Columns to read as flat runs in row-major order: the views themselves if they are contiguous, and else copies.
pub(crate) struct ContiguousInput<'a> {
    views: Operands<'a>,
    copies: Copies,
}

impl<'a> ContiguousInput<'a> {
    pub(crate) fn of(views: impl Into<Operands<'a>>) -> Result<Self> {
        let views = views.into();
        Ok(Self { copies: copies_of(&views)?, views })
    }

    pub(crate) fn operands(&self) -> FlatOperands<'_> {
        Operands::alike((0..self.copies.len()).map(|number| self.flat(number)))
    }

    /// The first column.
    pub(crate) fn column(&self) -> FlatColumn<'_> {
        self.flat(0)
    }

    fn flat(&self, number: usize) -> FlatColumn<'_> {
        in_one_row(
            self.copies[number].as_ref().map_or(self.views.columns()[number], |copy| copy.column().strided()),
        )
    }
}

/// Columns to write as flat runs in row-major order. Any copies go back to their views afterwards.
pub(crate) struct ContiguousOutput<'a> {
    views: OperandsMut<'a>,
    copies: Copies,
}

impl<'a> ContiguousOutput<'a> {
    /// For work that writes every element, and reads none.
    pub(crate) fn to_write(views: impl Into<OperandsMut<'a>>) -> Result<Self> {
        let views = views.into();
        Ok(Self { copies: room(&views)?, views })
    }

    /// For work that reads the elements, or leaves some as they are.
    pub(crate) fn to_update(views: impl Into<OperandsMut<'a>>) -> Result<Self> {
        let views = views.into();
        let copies = copies_of(&views.as_read())?;
        Ok(Self { views, copies })
    }

    /// Has `work` write the flat columns, and then copies back.
    pub(crate) fn write(mut self, work: impl FnOnce(FlatOperandsMut<'_>) -> Result<()>) -> Result<()> {
        work(self.flat())?;
        self.copy_back()
    }

    fn flat(&mut self) -> FlatOperandsMut<'_> {
        let columns = self.views.as_write().into_columns().into_iter().zip(&mut self.copies);
        Operands::alike(
            columns.map(|(view, copy)| {
                in_one_row(copy.as_mut().map_or(view, |copy| copy.column_mut().strided()))
            }),
        )
    }

    fn copy_back(self) -> Result<()> {
        for (view, written) in self.views.into_columns().into_iter().zip(&self.copies) {
            if let Some(written) = written {
                copy(view, written.column().strided())?;
            }
        }
        Ok(())
    }
}

impl<'a> From<&Operands<'a>> for Operands<'a> {
    fn from(operands: &Self) -> Self {
        operands.clone()
    }
}
