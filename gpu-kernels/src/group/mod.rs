//! Histograms, run lengths and the offsets of segments. Reductions by key run on [`crate::scan`]'s kernel.

pub mod bins;
pub mod histogram;
pub mod run_lengths;
pub mod segments;
