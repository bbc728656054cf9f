//! What a caller chooses among.

use warpcraft_std::number::Number;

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

/// The types that indices can be written as: `u64`, `i64`, `u32` and `i32`. This trait is sealed.
pub trait IndexType: Number {}

impl IndexType for u64 {}
impl IndexType for i64 {}
impl IndexType for u32 {}
impl IndexType for i32 {}
