//! The methods of [`Data`](super::Data) and [`DataMut`](super::DataMut), a family to a file.
//!
//! A trait is one block, so each file holds its methods in a macro that the trait expands, where their names are
//! resolved. Below the macro are the checks that the methods share.

pub(super) mod group;
pub(super) mod indexed;
pub(super) mod order;
pub(super) mod reduce;
pub(super) mod scan;
pub(super) mod select;
pub(super) mod sort;
