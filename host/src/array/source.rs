//! The sealed traits behind [`Data`](crate::Data) and [`DataMut`](crate::DataMut), and the rules for the types of results.

use super::column::Writable;
use super::column::{Column, ColumnMut};
use super::operands::ColumnList;
use super::scratch::Scratch;
use super::{ArrayView, ArrayViewMut, DeviceArray, DeviceSlice, DeviceSliceMut, DeviceVec, UnifiedVec};
use crate::runtime::device::Device;
use bytemuck::Pod;
use warpcraft_kernels::io::columns::Columns;

/// Device data that can be read.
///
/// # Safety
/// The columns hold the types of `Columns`, and nothing writes them while `self` is borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device data",
    note = "copy host data over with `DeviceVec::from_slice`; a vector of one element broadcasts as a scalar"
)]
pub unsafe trait Source {
    /// An element, which for a zip is a tuple.
    type Item;
    /// The element types of its arrays, as a tuple.
    type Columns: Columns<Item = Self::Item>;
    /// Whether its results are vectors or arrays.
    type Kind: Kind;

    /// Each column as it is, before any broadcasting.
    fn __columns(&self) -> Vec<Column<'_>>;

    /// The device, address and length of a vector or slice. It spares a launch the building of layouts.
    #[inline]
    fn __run(&self) -> Option<(&Device, usize, usize)> {
        None
    }
}

/// Device data that can be written.
///
/// # Safety
/// While `self` is borrowed exclusively, nothing else reaches its elements, and none stands in it twice.
pub unsafe trait Sink: Source {}

/// The only column of data that is not zipped.
pub(crate) fn column<S: Source<Item: Pod> + ?Sized>(data: &S) -> Column<'_> {
    data.__columns()[0]
}

/// Each column of a sink, to write.
pub(crate) fn columns_mut<S: Sink + ?Sized>(data: &mut S) -> ColumnList<'_, Writable> {
    let columns = S::__columns(data).into_iter().inspect(|column| column.device.note_write(column.address));
    // SAFETY: the sink is borrowed exclusively, so nothing else reaches its elements, and none stands in it twice.
    columns.map(|column| unsafe { Column::new(*column) }).collect()
}

/// The only column of a sink that is not zipped.
pub(crate) fn column_mut<S: Sink<Item: Pod> + ?Sized>(data: &mut S) -> ColumnMut<'_> {
    columns_mut(data).swap_remove(0)
}

/// What holds a new result of `T`s that is made from the data `D`: a [`DeviceVec`] if that is flat, and else a
/// [`DeviceArray`]. It is [`DataMut`](crate::DataMut), and converts into either.
///
/// ```
/// # use warpcraft::prelude::*;
/// use warpcraft::{Number, Owned, Result};
///
/// fn negated<T: Number, D: Data<T>>(x: D) -> Result<Owned<D, T>> {
///     x.map(ops::Neg)
/// }
/// assert_eq!(negated(DeviceArray::filled(&Device::best()?, [1, 2], 3)?)?.to_string(), "[[-3, -3]]");
/// # Ok::<(), warpcraft::Error>(())
/// ```
pub type Owned<D, T> = <<D as Source>::Kind as Kind>::Owned<T>;

/// Whether results keep a shape.
pub trait Kind {
    /// What holds a result: a `DeviceVec` or a `DeviceArray`.
    type Owned<T: Pod>: Sink<Item = T> + Into<DeviceVec<T>> + Into<DeviceArray<T>> + std::fmt::Debug;
    /// The kind of this zipped with another.
    type With<Other: Kind>: Kind;

    #[doc(hidden)]
    fn wrap<T: Pod>(array: DeviceArray<T>) -> Self::Owned<T>;

    /// What lends data of this kind to write: a `DeviceSliceMut` or an `ArrayViewMut`.
    type ViewMut<'a, T: Pod>;

    #[doc(hidden)]
    fn view_mut<T: Pod>(column: ColumnMut<'_>) -> Self::ViewMut<'_, T>;
}

/// Vectors and slices.
pub struct Flat;

impl Kind for Flat {
    type Owned<T: Pod> = DeviceVec<T>;
    type With<Other: Kind> = Other;

    fn wrap<T: Pod>(array: DeviceArray<T>) -> DeviceVec<T> {
        array.into()
    }

    type ViewMut<'a, T: Pod> = DeviceSliceMut<'a, T>;

    fn view_mut<T: Pod>(column: ColumnMut<'_>) -> DeviceSliceMut<'_, T> {
        DeviceSlice::of(column, ..).expect("flat data is contiguous")
    }
}

/// Arrays and views.
pub struct Shaped;

impl Kind for Shaped {
    type Owned<T: Pod> = DeviceArray<T>;
    type With<Other: Kind> = Self;

    fn wrap<T: Pod>(array: DeviceArray<T>) -> DeviceArray<T> {
        array
    }

    type ViewMut<'a, T: Pod> = ArrayViewMut<'a, T>;

    fn view_mut<T: Pod>(column: ColumnMut<'_>) -> ArrayViewMut<'_, T> {
        ArrayView::of(column)
    }
}

/// An op's output: a `Pod` type in one column, or a tuple in several. `C` lists the columns, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    note = "use a `Pod` type, or a tuple of up to four; a mask is `u8`"
)]
pub trait Element<C> {
    /// A vector or array, or a tuple of them.
    type Owned<K: Kind>;

    /// # Safety
    /// Queued work writes every element of `result`.
    unsafe fn own<K: Kind>(result: Scratch) -> Self::Owned<K>;
}

macro_rules! elements {
    ($(($($type:ident),*))*) => {$(
        #[allow(unused_parens)]
        impl<$($type: Pod),*> Element<($($type,)*)> for ($($type),*) {
            type Owned<K: Kind> = ($(K::Owned<$type>),*);

            unsafe fn own<K: Kind>(mut result: Scratch) -> Self::Owned<K> {
                ($({
                    let (buffer, layout) = result.take(size_of::<$type>());
                    // SAFETY: the buffer has room for the layout's elements, and queued work writes them all.
                    let elements = unsafe { DeviceVec::<$type>::from_buffer(buffer, layout.len()) };
                    K::wrap(DeviceArray { elements, layout })
                }),*)
            }
        }
    )*};
}
elements!((A)(A, B)(A, B, C)(A, B, C, D));

macro_rules! sources {
    ($([$($generics:tt)*] $type:ty: $kind:ty, |$this:ident| $column:expr $(, $run:expr)?;)*) => {$(
        // SAFETY: it owns or borrows one column of `T`.
        unsafe impl<T: Pod, $($generics)*> Source for $type {
            type Item = T;
            type Columns = (T,);
            type Kind = $kind;

            fn __columns(&self) -> Vec<Column<'_>> {
                let $this = self;
                vec![$column]
            }

            $(
                #[inline]
                fn __run(&self) -> Option<(&Device, usize, usize)> {
                    let $this = self;
                    Some($run)
                }
            )?
        }
    )*};
}

sources! {
    [] DeviceVec<T>: Flat, |vector| vector.column(), (&vector.buffer.device, vector.buffer.address_to_use(), vector.len);
    [] UnifiedVec<T>: Flat, |vector| vector.column(), (&vector.buffer.device, vector.buffer.address_to_use(), vector.len);
    [] DeviceArray<T>: Shaped, |array| array.column();
    [Access] DeviceSlice<'_, T, Access>: Flat, |slice| slice.column.as_read().strided(), (slice.column.device, slice.column.address, slice.column.len());
    [Access] ArrayView<'_, T, Access>: Shaped, |view| view.column.as_read();
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        // SAFETY: it borrows a source.
        unsafe impl<S: Source> Source for $reference {
            type Item = S::Item;
            type Columns = S::Columns;
            type Kind = S::Kind;

            fn __columns(&self) -> Vec<Column<'_>> {
                S::__columns(self)
            }

            #[inline]
            fn __run(&self) -> Option<(&Device, usize, usize)> {
                S::__run(self)
            }
        }
    )*};
}
references!(&S, &mut S);

// SAFETY: it owns its elements.
unsafe impl<T: Pod> Sink for DeviceVec<T> {}
// SAFETY: it owns its elements.
unsafe impl<T: Pod> Sink for UnifiedVec<T> {}
// SAFETY: it owns its elements.
unsafe impl<T: Pod> Sink for DeviceArray<T> {}
// SAFETY: it borrows its elements exclusively.
unsafe impl<T: Pod> Sink for DeviceSliceMut<'_, T> {}
// SAFETY: it borrows its elements exclusively, and does not overlap itself.
unsafe impl<T: Pod> Sink for ArrayViewMut<'_, T> {}
// SAFETY: it borrows a sink exclusively.
unsafe impl<S: Sink> Sink for &mut S {}
