//! Jobs that read or write by index: gather, scatter, search, and the marking of segments.

mod moves;
mod search;
mod segments;

pub use moves::{Gather, Picks, Scatter, ScatterAdd};
pub use search::Search;
pub use segments::{CheckOffsets, SegmentOf};
