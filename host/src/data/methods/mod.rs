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

/// The direction of a sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// The smallest first, and any NaN last.
    #[default]
    Ascending,
    /// Any NaN first, then the largest.
    Descending,
}

/// Where a search puts a needle among elements that equal it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Side {
    /// Before them, as `lower_bound` does in C++.
    #[default]
    Left,
    /// After them, as `upper_bound` does.
    Right,
}
