//! Sorts segments of any lengths, stably: short ones by merging in shared memory, and long ones by sample sort (Leischner,
//! Osipov and Sanders, 2010).
//!
//! [`SortShort`] sorts each segment that fits a block, and lists the others. A [`Level`] then partitions each of those into up
//! to 256 *buckets*, which are the segments of the next [`SortShort`]:
//!
//! | Kernel | File | Work |
//! |---|---|---|
//! | [`Classify`] | `classify.rs` | Chooses splitters from a sample, finds each key's bucket, and counts the buckets |
//! | [`Partition`] | `partition.rs` | Moves the keys and values to their buckets, in the other buffer |
//! | [`SortShort`] | `short/` | Sorts the short buckets into the caller's buffer, and lists the long ones |
//!
//! Splitters divide any distribution evenly, and a frequent key gets a bucket of its own, which needs no more sorting. So the
//! host knows how many levels the longest segment can need, and queues those. A level with no segments ends at once.

mod classify;
mod level;
mod partition;
mod short;

pub use classify::Classify;
pub use level::{Level, Piece, TILE};
pub use partition::{Moved, Partition};
pub use short::{Element, Packed, SortShort, Triple};
