//! The host slices of a job.

use crate::array::column::{Column, Contiguous, FlatColumnMut};
use crate::array::{DeviceSlice, DeviceSliceMut};
use crate::runtime::buffer::assert_element;
use bytemuck::Pod;
use std::ops::Range;

/// What [`Batch::run`](super::Batch::run) works on: an input `&[T]`, an output `&mut [T]`, references to such `Vec`s, or a tuple of
/// up to twelve of those. This trait is sealed.
pub trait HostColumns: sealed::Sealed {
    /// A [`DeviceSlice`] for an input, a [`DeviceSliceMut`] for an output, and a tuple for a tuple.
    type Pieces<'p>;

    #[doc(hidden)]
    fn __list(self, list: &mut Vec<HostColumn>);

    #[doc(hidden)]
    fn __pieces<'p>(columns: &mut dyn Iterator<Item = FlatColumnMut<'p>>) -> Self::Pieces<'p>;
}

mod sealed {
    pub trait Sealed {}
}

/// Where a host slice is.
#[derive(Clone, Copy)]
pub struct HostColumn {
    pub(super) address: usize,
    pub(super) size: usize,
    pub(super) len: usize,
    pub(super) is_output: bool,
}

impl HostColumn {
    pub(super) fn input<T: Pod>(elements: &[T]) -> Self {
        const { assert_element::<T>() };
        Self {
            address: elements.as_ptr().expose_provenance(),
            size: size_of::<T>(),
            len: elements.len(),
            is_output: false,
        }
    }

    pub(super) fn output<T: Pod>(elements: &mut [T]) -> Self {
        Self { address: elements.as_mut_ptr().expose_provenance(), is_output: true, ..Self::input(elements) }
    }

    /// The addresses of some rows.
    pub(super) fn bytes(&self, rows: &Range<usize>) -> Range<usize> {
        assert!(rows.start <= rows.end && rows.end <= self.len);
        self.address + rows.start * self.size..self.address + rows.end * self.size
    }
}

/// A whole piece as a slice of its elements.
pub(super) fn typed<T: Pod, Access>(column: Column<'_, Access, Contiguous>) -> DeviceSlice<'_, T, Access> {
    DeviceSlice::of(column, ..).expect("a piece is contiguous")
}

macro_rules! slices {
    ($($type:ty: $kind:ident $piece:ident $(.$convert:ident())?;)*) => {$(
        impl<T: Pod> sealed::Sealed for $type {}

        impl<T: Pod> HostColumns for $type {
            type Pieces<'p> = $piece<'p, T>;

            fn __list(self, list: &mut Vec<HostColumn>) {
                list.push(HostColumn::$kind(self));
            }

            fn __pieces<'p>(columns: &mut dyn Iterator<Item = FlatColumnMut<'p>>) -> $piece<'p, T> {
                typed(columns.next().expect("each slice has a piece")$(.$convert())?)
            }
        }
    )*};
}

slices! {
    &[T]: input DeviceSlice.into_read();
    &Vec<T>: input DeviceSlice.into_read();
    &mut [T]: output DeviceSliceMut;
    &mut Vec<T>: output DeviceSliceMut;
}

macro_rules! tuple {
    ($($member:ident $other:ident $position:tt)*) => {
        impl<$($member: HostColumns),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: HostColumns),*> HostColumns for ($($member,)*) {
            type Pieces<'p> = ($($member::Pieces<'p>,)*);

            fn __list(self, list: &mut Vec<HostColumn>) {
                $(self.$position.__list(list);)*
            }

            fn __pieces<'p>(columns: &mut dyn Iterator<Item = FlatColumnMut<'p>>) -> Self::Pieces<'p> {
                ($($member::__pieces(columns),)*)
            }
        }
    };
}
crate::__for_each_tuple!(tuple);
