//! Expressions whose types are known only at run time, as the library's other front ends use them.

use super::node::{Age, Columns, Node, What};
use super::{Expr, plan};
use crate::algorithms::fused::Array;
use crate::api::results::count;
use crate::array::column::{Column, FlatColumn, ReadOnly};
use crate::array::layout::Layout;
use crate::array::scratch::Scratch;
use crate::error::{Result, ensure};
use std::rc::Rc;

/// Contiguous elements: the user's own, or a copy.
pub(crate) enum Held<'a> {
    Borrowed(FlatColumn<'a>),
    Owned(Scratch),
}

impl Held<'_> {
    /// The elements, in one row.
    pub(crate) fn column(&self) -> FlatColumn<'_> {
        match self {
            Self::Borrowed(column) => column.in_one_row(),
            Self::Owned(scratch) => scratch.column().in_one_row(),
        }
    }
}

impl<'a, T> Expr<'a, T> {
    /// The elements of a column, which have the size of a `T`.
    pub(crate) fn stored<Form>(column: Column<'a, ReadOnly, Form>) -> Self {
        Columns::stored(column).typed()
    }
}

impl<'a> Columns<'a> {
    pub(crate) fn stored<Form>(column: Column<'a, ReadOnly, Form>) -> Self {
        Self::one(column.device, Node::array(&column, column.bytes(column.device)))
    }

    /// One column as numbers of its size.
    pub(crate) fn typed<T>(self) -> Expr<'a, T> {
        assert!(self.nodes.len() == 1 && self.size() == size_of::<T>());
        Expr::of(Ok(self))
    }

    /// The bytes of an element of the first column.
    pub(crate) fn size(&self) -> usize {
        self.nodes[0].size
    }

    /// Each column by itself.
    pub(crate) fn members(&self) -> impl Iterator<Item = Self> {
        self.nodes.iter().map(|node| Self::one(self.device, node.clone()))
    }

    /// Whether the first columns are known to have the same elements.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let (a, b) = (&self.nodes[0], &other.nodes[0]);
        Rc::ptr_eq(a, b) || matches!(a.what, What::Array(_)) && (&a.what, &a.shape) == (&b.what, &b.shape)
    }

    /// Checks that these columns, which are `what`, have an element for each row of `shape`.
    pub(crate) fn expect_rows(&self, what: &str, shape: &[usize]) -> Result<()> {
        let own = self.shape()?;
        let fits = Layout::contiguous(&own)?.broadcast(shape).is_ok();
        ensure!(
            fits,
            Shape,
            "{what} has shape {own:?}, which does not broadcast to that of the key, {shape:?}"
        );
        Ok(())
    }

    /// New arrays of the elements, broadcast to `shape`.
    pub(crate) fn evaluated(&self, shape: &[usize]) -> Result<Scratch> {
        let mut result =
            Scratch::new(self.device, &Vec::from_iter(self.nodes.iter().map(|node| node.size)), shape)?;
        plan::store(self, result.operands_mut().strided().into_columns())?;
        Ok(result)
    }

    /// The elements of one column, broadcast to `shape`. They are copied unless they lie in memory just so.
    pub(crate) fn held(&self, shape: &[usize]) -> Result<Held<'a>> {
        let (node, layout) = (&self.nodes[0], Layout::contiguous(shape)?);
        match node.what {
            What::Array(array @ Array { pointer, size: 1.., .. })
                if node.shape[..] == *shape
                    && node.age.get() == Age::Lasting
                    && array == Array::new(pointer, array.size, &layout) =>
            {
                // SAFETY: the node borrows these elements for `'a`, and they have the strides of a contiguous array.
                Ok(Held::Borrowed(unsafe {
                    FlatColumn::at(self.device, pointer.address(), array.size, layout)
                }))
            }
            _ => self.evaluated(shape).map(Held::Owned),
        }
    }

    /// Waits for the elements that a mask keeps, in one row. Its shape is the one that they all broadcast to.
    pub(crate) fn kept(&self, mask: &Self) -> Result<Scratch> {
        let sizes = Vec::from_iter(self.nodes.iter().map(|node| node.size));
        let (all, mut result) = (
            self.clone().joined(mask)?,
            Scratch::new(self.device, &sizes, &[mask.shape()?.iter().product()])?,
        );
        let len = count(self.device, |count| plan::keep(&all, result.operands_mut(), count))?;
        result.truncate(len);
        Ok(result)
    }
}
