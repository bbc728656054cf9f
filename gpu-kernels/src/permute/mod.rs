//! Copies between layouts: transposes, permutations of axes, gathers and scatters. But for a scatter-add,
//! only the size of an element matters.

mod direct;
mod indexed;
mod packed;
mod tiled;

pub use direct::PermuteDirect;
pub use indexed::{CombiningAdd, Gather, IndexFor, Picks, Scatter, ScatterAdd};
pub use packed::TransposePacked;
pub use tiled::{PermuteTiled, Slots};

use crate::io::walk::MAX_RANK;

/// A view's axes, and one more for the parts of an element that is no power of two in size.
pub const MAX_AXES: usize = MAX_RANK + 1;
