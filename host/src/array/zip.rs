//! Several arrays as one.

use super::operands::ColumnList;
use crate::array::column::{Column, Writable};
use crate::array::source::{Flat, Kind, Sink, Source, column};
use bytemuck::Pod;
use warpcraft_kernels::io::columns::Columns;

/// Two to four arrays side by side, whose elements are tuples. [`zip`] makes one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Zip<Arrays>(Arrays);

/// Joins a tuple of two to four vectors, slices or views, or references to them.
///
/// As an input their shapes broadcast as in NumPy, and nothing is copied. As an output, made of `&mut`
/// references or writable views, they must have one shape. A mismatch is the error of the call that uses it.
///
/// ```
/// # use warpcraft::prelude::*;
/// let x = DeviceVec::from_slice(&Device::best()?, &[1, 2, 3])?;
/// let table = zip((x.view([3, 1])?, &x)).map(ops::Mul)?;
/// assert_eq!(table.to_vec()?, [1, 2, 3, 2, 4, 6, 3, 6, 9]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
pub fn zip<Arrays>(arrays: Arrays) -> Zip<Arrays>
where
    Zip<Arrays>: Source,
{
    Zip(arrays)
}

/// A zip whose first columns are writable and hold `C`.
///
/// # Safety
/// Each of those is a [`Sink`].
#[diagnostic::on_unimplemented(
    message = "the op's output does not fit the first arrays of this zip, or they are not `&mut`"
)]
pub unsafe trait Leading<C>: Source {}

/// The first columns of a zip, to write, and the others.
pub(crate) fn split_leading<C: Columns, Z: Leading<C>>(
    zip: &mut Z,
) -> (ColumnList<'_, Writable>, ColumnList<'_>) {
    let mut columns = Z::__columns(zip);
    let leading = columns.drain(..C::SIZES.len());
    // SAFETY: these are the columns of sinks, which are borrowed exclusively with the zip.
    let leading = leading.map(|column| unsafe { Column::new(*column) }).collect();
    (leading, columns)
}

macro_rules! zips {
    ($first:ident $($array:ident $c:tt)*) => {
        // SAFETY: each member is a source of one column.
        unsafe impl<$first: Source<Item: Pod>, $($array: Source<Item: Pod>),*> Source for Zip<($first, $($array),*)> {
            type Item = ($first::Item, $($array::Item),*);
            type Columns = Self::Item;
            type Kind = zips!(@kind $first $($array)*);

            fn __columns(&self) -> Vec<Column<'_>> {
                vec![column(&self.0.0), $(column(&self.0.$c)),*]
            }
        }

        // SAFETY: each member is a sink, so they lie apart.
        unsafe impl<$first: Sink<Item: Pod>, $($array: Sink<Item: Pod>),*> Sink for Zip<($first, $($array),*)> {}

        zips!(@leading [$first] $($array)*);
    };
    (@kind $last:ident) => { $last::Kind };
    (@kind $first:ident $($rest:ident)*) => { <$first::Kind as Kind>::With<zips!(@kind $($rest)*)> };
    (@leading [$($sink:ident)*] $($rest:ident)*) => {
        // SAFETY: the bounds say so.
        unsafe impl<$($sink: Sink<Item: Pod>,)* $($rest: Source<Item: Pod>),*> Leading<($($sink::Item,)*)> for Zip<($($sink,)* $($rest),*)> {}
        zips!(@next [$($sink)*] $($rest)*);
    };
    (@next [$($sink:ident)*]) => {};
    (@next [$($sink:ident)*] $next:ident $($rest:ident)*) => { zips!(@leading [$($sink)* $next] $($rest)*); };
}

zips!(A B 1);
zips!(A B 1 C 2);
zips!(A B 1 C 2 D 3);

/// Nothing has it. It gives a zip of too many arrays an error of its own.
#[diagnostic::on_unimplemented(
    message = "`zip` joins at most four arrays",
    note = "an expression takes any number, as in `(a.lazy() * b.lazy() + c.lazy() * d.lazy() + e.lazy()).eval()`; see `warpcraft::expr`"
)]
pub trait AtMostFour: Source {}

macro_rules! too_many {
    ($(($($array:ident)*))*) => {$(
        #[doc(hidden)]
        // SAFETY: the bound never holds.
        unsafe impl<$($array),*> Source for Zip<($($array),*)> where ($($array),*): AtMostFour {
            type Item = u8;
            type Columns = (u8,);
            type Kind = Flat;

            fn __columns(&self) -> Vec<Column<'_>> {
                self.0.__columns()
            }
        }
    )*};
}
too_many!((A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));
