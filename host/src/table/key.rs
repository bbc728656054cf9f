//! What a key may be made of, and its columns in memory.

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::indexed::gathered;
use crate::api::Order;
use crate::api::check::format;
use crate::api::results::own;
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::array::source::{Flat, Source};
use crate::array::{ArrayView, DeviceSlice, DeviceVec};
use crate::error::Result;
use crate::expr::erased::Held;
use crate::expr::node::Columns;
use crate::expr::{Expr, Lazy, Scalar};
use crate::runtime::device::Device;
use warpcraft_std::number::Number;

/// What rows are compared by. This trait is sealed.
///
/// | Key | Is |
/// |---|---|
/// | `&x`, a view, a slice, or an [`Expr`] of numbers or `bool`s | One column, ascending |
/// | `(key, Order::Descending)` | The same in that direction |
/// | `(first, second, ..)`, of up to twelve keys | Each in turn, where those before are equal |
///
/// The columns broadcast to one shape. Where a call takes two keys, both have the same types, and the directions are the first's.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key",
    note = "use a reference to device data, an expression, one of those paired with an `Order`, or a tuple of keys"
)]
pub trait Key<'a>: Sealed {
    /// One row's key: a number, or a tuple like the key's.
    type Item;
    /// New columns of keys: a [`DeviceVec`], or a tuple like the key's. A `bool` becomes a `u8`.
    type Columns;

    #[doc(hidden)]
    fn __list(self, order: Order, list: &mut Vec<(Columns<'a>, KeyFormat)>) -> Result<()>;

    /// # Safety
    /// Queued work writes every element of each column that `next` gives.
    #[doc(hidden)]
    unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Columns;
}

pub trait Sealed {}

macro_rules! columns {
    ($([$($generics:tt)*] $type:ty => $item:ty;)*) => {$(
        impl<'a, $($generics)*> Sealed for $type {}

        impl<'a, $($generics)*> Key<'a> for $type {
            type Item = $item;
            type Columns = DeviceVec<<$item as Scalar>::Stored>;

            fn __list(self, order: Order, list: &mut Vec<(Columns<'a>, KeyFormat)>) -> Result<()> {
                list.push((self.lazy().columns()?.clone(), format::<<$item as Scalar>::Stored>(order)));
                Ok(())
            }

            unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Columns {
                // SAFETY: queued work writes every element.
                unsafe { own::<(<$item as Scalar>::Stored,), Flat>(next()) }
            }
        }
    )*};
}

columns! {
    [D: Source<Item: Number>] &'a D => D::Item;
    [T: Number] ArrayView<'a, T> => T;
    [T: Number] DeviceSlice<'a, T> => T;
    [T: Scalar] Expr<'a, T> => T;
    [T: Scalar] &Expr<'a, T> => T;
}

impl<K> Sealed for (K, Order) {}

impl<'a, K: Key<'a>> Key<'a> for (K, Order) {
    type Item = K::Item;
    type Columns = K::Columns;

    fn __list(self, _: Order, list: &mut Vec<(Columns<'a>, KeyFormat)>) -> Result<()> {
        self.0.__list(self.1, list)
    }

    unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> K::Columns {
        // SAFETY: queued work writes every element of each column.
        unsafe { K::__own(next) }
    }
}

macro_rules! tuple {
    ($($member:ident $other:ident $position:tt)*) => {
        impl<$($member: Sealed),*> Sealed for ($($member,)*) {}

        impl<'a, $($member: Key<'a>),*> Key<'a> for ($($member,)*) {
            type Item = ($($member::Item,)*);
            type Columns = ($($member::Columns,)*);

            fn __list(self, order: Order, list: &mut Vec<(Columns<'a>, KeyFormat)>) -> Result<()> {
                $(self.$position.__list(order, list)?;)*
                Ok(())
            }

            unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Columns {
                // SAFETY: queued work writes every element of each column.
                unsafe { ($($member::__own(next),)*) }
            }
        }
    };
}
crate::__for_each_tuple!(tuple);

/// Hands new columns of a key to the user.
///
/// # Safety
/// Queued work writes every element of each.
pub(super) unsafe fn own_key<'a, K: Key<'a>>(columns: Vec<Scratch>) -> K::Columns {
    let mut columns = columns.into_iter();
    // SAFETY: queued work writes every element of each column.
    unsafe { K::__own(&mut || columns.next().expect("the key has another column")) }
}

/// The columns of a key, each contiguous under one shape.
pub(super) struct KeyColumns<'a> {
    pub(super) device: &'a Device,
    pub(super) shape: Vec<usize>,
    pub(super) columns: Vec<Held<'a>>,
    pub(super) formats: Vec<KeyFormat>,
}

impl<'a> KeyColumns<'a> {
    pub(super) fn of(key: impl Key<'a>) -> Result<Self> {
        Self::new(&list(key)?)
    }

    pub(super) fn new(list: &[(Columns<'a>, KeyFormat)]) -> Result<Self> {
        let (device, mut shape) = (list[0].0.device, Vec::new());
        for (column, _) in list {
            device.expect_same("a column of the key", column.device)?;
            shape = Expr::constant(device, shape, 0u8).columns()?.clone().joined(column)?.shape()?.to_vec();
        }
        let columns = list.iter().map(|(column, _)| column.held(&shape)).collect::<Result<_>>()?;
        Ok(Self { device, shape, columns, formats: list.iter().map(|&(_, format)| format).collect() })
    }

    /// Two keys of the same types.
    pub(super) fn pair<K: Key<'a>>(first: K, second: impl Key<'a, Item = K::Item>) -> Result<[Self; 2]> {
        let (first, second) = (Self::of(first)?, Self::of(second)?);
        first.device.expect_same("the second key", second.device)?;
        Ok([first, second])
    }

    pub(super) fn len(&self) -> usize {
        self.columns[0].column().len()
    }

    /// The keys of these rows.
    pub(super) fn gather(&self, rows: FlatColumn<'_>) -> Result<Vec<Scratch>> {
        self.columns.iter().map(|column| gathered(column.column(), rows)).collect()
    }
}

/// Each column of a key, and its order.
pub(super) fn list<'a>(key: impl Key<'a>) -> Result<Vec<(Columns<'a>, KeyFormat)>> {
    let mut list = Vec::new();
    key.__list(Order::Ascending, &mut list)?;
    Ok(list)
}
