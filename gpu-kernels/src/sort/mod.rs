//! A least-significant-digit radix sort: one histogram of every digit, then one pass a byte.

mod histogram;
mod key;
mod pass;

pub use histogram::SortHistogram;
pub use key::{Key, KeyOrder};
pub use pass::{EPOCHS, PORTION, SortPass};

use crate::built_in::ship_kernels;

/// The values of a digit.
pub const BINS: usize = 256;

ship_kernels! {
    "sort_histogram" "1": SortHistogram<u8>;
    "sort_histogram" "2": SortHistogram<u16>;
    "sort_histogram" "4": SortHistogram<u32>;
    "sort_histogram" "8": SortHistogram<u64>;
    "sort_pass" "1": SortPass<u8>;
    "sort_pass" "2": SortPass<u16>;
    "sort_pass" "4": SortPass<u32>;
    "sort_pass" "8": SortPass<u64>;
}
