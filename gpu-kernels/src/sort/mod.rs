//! Sorts numbers. One block sorts a short row. Anything longer takes a radix sort from the lowest digit up:
//! one histogram of every digit, then one pass for each byte that varies.
//!
//! Many bare keys take fewer passes. Their top two or three bytes already part them into buckets that fit
//! shared memory, so the passes sort by those alone, and one more kernel finishes the buckets.

mod finish;
mod histogram;
mod pass;
mod rows;
mod schedule;
mod survey;

pub use finish::{BucketBounds, SortFinish};
pub use histogram::SortHistogram;
pub use pass::{EPOCHS, PORTION, Pairs, Pass, SortPass, pass_shared_bytes};
pub use rows::{SortRows, Sortable, most_row_threads};
pub use schedule::{Sample, Schedule, Window};
pub use survey::SortSurvey;

/// The values of a digit.
pub const BINS: usize = 256;
