//! Sorting and merging by a comparator.
//!
//! It is the merge sort of moderngpu, built on Merge Path (Odeh et al., 2012). [`SortTiles`] sorts each tile.
//! Each later pass merges pairs of runs in two launches: [`MergeSplits`] finds where each tile's diagonal
//! crosses the merge path, and [`MergePass`] merges each tile in shared memory. With few tiles, each block
//! finds the splits itself. A merge of two arrays is one such pass.
//!
//! It departs in not trusting the comparator. One that is no order, or inputs that are not sorted, can make
//! neighbouring splits *cross*, so that tiles would overlap and lose elements. Splits are therefore checked.
//! If any cross, the elements are only copied and a fault is reported, so the result is always a permutation
//! of the input.

mod is_sorted;
mod kernels;
mod splits;
mod tile;

pub use is_sorted::IsSorted;
pub use kernels::{MergePass, SortTiles};
pub use splits::MergeSplits;
pub use tile::Merging;

/// Emits the entry points of a [`Compare`](crate::ops::traits::Compare) of the columns `$input`.
#[macro_export]
macro_rules! compare_entries {
    ($emit:path, @merge $instance:expr, $op:ty, $input:ty) => {
        $emit!(concat!("merge_splits__", $instance), $crate::merge::MergeSplits<$op, $input>);
        $emit!(concat!("merge_pass__", $instance), $crate::merge::MergePass<$op, $input>);
        $emit!(concat!("is_sorted__", $instance), $crate::map::each::Each<$crate::merge::IsSorted<$op, $input>>);
    };
    ($emit:path, $instance:expr, $op:ty, $input:ty) => {
        $crate::compare_entries!($emit, @merge $instance, $op, $input);
        $emit!(concat!("merge_tiles__", $instance), $crate::merge::SortTiles<$op, $input>);
    };
}
