//! Whole formulas, written as in NumPy or CuPy, and run as one kernel.
//!
//! ```
//! use warpcraft::{expr::*, prelude::*};
//!
//! let device = Device::best()?;
//! let x = DeviceVec::from_slice(&device, &[3.0f32, -5.0, 8.0])?;
//! let y = DeviceVec::from_slice(&device, &[4.0f32, 12.0, 6.0])?;
//!
//! let (x, y) = (x.lazy(), y.lazy());
//! let length = (&x * &x + &y * &y).sqrt(); // Nothing has run yet.
//! assert_eq!(length.eval()?.to_vec()?, [5.0, 13.0, 10.0]);
//! assert_eq!(length.filter(x.gt(0.0)).sum()?, 15.0);
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! [`lazy`](Lazy::lazy) makes an [`Expr`] of device data. Operators and methods build on that, and a method that returns a
//! `Result` runs it. Shapes broadcast. A mistake in shapes or devices is the error of the call that runs the expression.
//!
//! Fusing changes no rounding: element by element, the bits are those of the separate calls. Halves round after each
//! operator, so [`cast`](Expr::cast) them to `f32` first.
//!
//! A GPU compiles each new formula once. Scalars, addresses and lengths are arguments of the kernel, and not part of it.

pub(crate) mod erased;
mod filter;
mod functions;
mod item;
pub(crate) mod node;
mod operators;
pub(crate) mod plan;
mod reduce;
mod rows;
mod scan;
mod sinks;
mod sources;

pub use filter::Filtered;
pub use item::Item;
pub use operators::Operand;
pub use plan::Plan;
pub use sinks::Update;
pub use sources::Lazy;
pub use warpcraft_std::number::{Integer, Scalar};

use crate::error::Result;
use node::Columns;
use std::fmt;
use std::marker::PhantomData;

/// A formula whose elements are `T`s, over device data that it borrows for `'a`. `T` is a number, a `bool`, or a tuple of
/// up to four of those. A clone shares the formula.
///
/// | Operators | For | Notes |
/// |---|---|---|
/// | `+ - * / %`, `-x` | Numbers | Integers wrap, and dividing one by zero gives zero. `%` has the sign of the dividend. |
/// | `& \| ^`, `!x` | Integers and `bool` | |
/// | `<< >>` | Integers | A shift that is negative, or as wide as the type, moves every bit out. |
///
/// Each side is an expression, a reference to one, or a scalar of the same type. In code that is generic over `T`, a
/// scalar can stand only on the right.
#[must_use = "an expression does nothing until it is run"]
pub struct Expr<'a, T> {
    /// They hold the types that `T` is stored as.
    columns: Result<Columns<'a>>,
    item: PhantomData<fn() -> T>,
}

impl<'a, T> Expr<'a, T> {
    fn of(columns: Result<Columns<'a>>) -> Self {
        Self { columns, item: PhantomData }
    }

    pub(crate) fn columns(&self) -> Result<&Columns<'a>> {
        self.columns.as_ref().map_err(Clone::clone)
    }

    /// The length of each axis, or the first mistake in the formula. The columns of a tuple are broadcast to one shape.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::<i32>::arange(&Device::best()?, 3)?;
    /// assert_eq!((x.view([3, 1])?.lazy() * x.lazy()).shape()?, [3, 3]);
    /// assert!((x.slice(1..)?.lazy() * x.lazy()).shape().is_err());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn shape(&self) -> Result<Vec<usize>> {
        Ok(self.columns()?.shape()?.to_vec())
    }
}

impl<T> Clone for Expr<'_, T> {
    fn clone(&self) -> Self {
        Self::of(self.columns.clone())
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())?;
        match self.shape() {
            Ok(shape) => write!(f, " of shape {shape:?}"),
            Err(error) => write!(f, " with a mistake: {error}"),
        }
    }
}
