//! Sorts numbers. One block sorts a short row, and a few thousand keys count their places. Anything longer takes a
//! radix sort from the lowest digit up: one histogram of every digit, then one pass for each byte that varies.
//!
//! Many keys that are bare, or pairs of 4 bytes each, take fewer passes. Their top two or three digits already part
//! them into buckets that fit shared memory, so the passes sort by those alone, and one more kernel finishes the buckets.

mod few;
mod finish;
mod histogram;
mod pass;
mod rows;
mod schedule;
mod survey;
mod top;
mod window;

pub use few::SortFew;
pub use finish::{Buckets, SortFinish};
pub use histogram::SortHistogram;
pub use pass::{BareFloat, EPOCHS, PORTION, Pairs, Pass, SortPass, Value, pass_shared_bytes};
pub use rows::{SortRows, Sortable, most_row_threads};
pub use schedule::{Sample, Schedule};
pub use survey::{SortSurvey, sampled};
pub use top::Resolve;
use window::Window;

/// The values of a digit.
pub const BINS: usize = 256;
