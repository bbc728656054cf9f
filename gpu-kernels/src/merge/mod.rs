//! Sorting and merging by a comparator. Whatever the comparator answers, the result is a permutation of the input.

pub(crate) mod block;
mod kernels;
pub(crate) mod network;

pub use block::merge_path;
pub use kernels::{IsSorted, MergePass, MergeSplits, Merging, SortTiles};

/// Emits the entry points of a [`Compare`](crate::traits::Compare) of the columns `$input`.
#[macro_export]
macro_rules! compare_entries {
    (@merge $instance:expr, $op:ty, $input:ty) => {
        $crate::entry!(concat!("merge_splits__", $instance), $crate::merge::MergeSplits<$op, $input>);
        $crate::entry!(concat!("merge_pass__", $instance), $crate::merge::MergePass<$op, $input>);
        $crate::entry!(concat!("is_sorted__", $instance), $crate::each::Each<$crate::merge::IsSorted<$op, $input>>);
    };
    ($instance:expr, $op:ty, $input:ty) => {
        $crate::compare_entries!(@merge $instance, $op, $input);
        $crate::entry!(concat!("merge_tiles__", $instance), $crate::merge::SortTiles<$op, $input>);
    };
}
