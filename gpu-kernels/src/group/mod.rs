//! Histograms, and the offsets of segments. Reductions by key run on [`crate::scan`]'s kernel.

pub mod bins;
pub mod histogram;
pub mod segment_ids;
pub mod segments;
