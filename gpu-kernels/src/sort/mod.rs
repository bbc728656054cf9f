//! Sorts numbers, as the unsigned radix keys of [`crate::ops::key`].
//!
//! [`SortFew`] ranks a few thousand keys by enumeration, `counting.rs` only counts keys of one or two bytes, and [`segmented`] takes
//! segments, short rows and the 8-byte keys that would need many passes. Anything else takes a least-significant-digit radix sort with 8-bit
//! digits, which is Onesweep (Adinets and Merrill, 2022). Its launches are, in order:
//!
//! | Kernel | File | Work |
//! |---|---|---|
//! | [`SortSample`] | `sample.rs` | Sorts a random sample, to estimate the keys' range and the size of their buckets |
//! | [`SortHistogram`] | `histogram.rs` | Counts every digit in one read, scans the counts, and writes the [`Schedule`] |
//! | [`SortPass`], once a byte | `onesweep/` | Partitions the keys stably by one digit, in one read and one write |
//! | [`Buckets`] | `local/buckets.rs` | Divides the keys among the local sort's blocks, at the ends of buckets |
//! | [`LocalSort`] | `local/` | Sorts each bucket in shared memory, in one read and one write |
//!
//! It departs from the paper in two ways.
//!
//! - A byte in which all keys agree takes no pass.
//! - A local sort can replace the low digits, as in the hybrid radix sort of Stehle and Jacobsen (2017). A
//!   *bucket* is the keys that agree in their top digits. If a few such digits leave buckets that fit
//!   shared memory, only those digits take passes, still from the least significant of them up. A `Window`
//!   rescales the keys, so that the top digits split them evenly. The sample and the last two kernels run
//!   only where this might apply: one long row of 8-byte keys, or of 4-byte keys alone or with 4-byte values.
//!
//! The device makes both choices. The host queues every launch that might be needed, and a launch that the
//! schedule leaves out ends at once.
//!
//! Three words recur. A *number* is an element as the caller stores it. Its *key* is the unsigned integer
//! that sorts in the wanted order. Its *digits* are the bytes of the key once the window has rescaled it.

mod buffers;
mod counting;
mod few;
mod histogram;
mod local;
mod onesweep;
mod sample;
mod schedule;
pub mod segmented;
mod top_k;
mod window;

pub use buffers::Buffers;
pub use counting::{KeyEnds, RepeatKeys};
pub use few::SortFew;
pub use histogram::SortHistogram;
pub use local::{Buckets, LocalSort};
pub use onesweep::{EPOCHS, FloatKeysOnly, PORTION, Pairs, Pass, Payload, SortPass, pass_shared_bytes};
pub use sample::{SortSample, sampled};
pub use schedule::{Sample, Schedule};
pub use top_k::{Candidate, Candidates, TopK, TopKIndices};
use window::Window;

/// The values that a digit can take: the radix.
pub const BINS: usize = 256;
