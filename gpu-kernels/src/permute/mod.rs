//! Copies between layouts. Only the size of an element matters.

mod packed;
mod tiled;

pub use packed::TransposePacked;
pub use tiled::{PermuteTiled, Slots};

use crate::built_in::ship_kernels;
use crate::quad::Quad;
use crate::walk::MAX_RANK;

/// A view's axes, and one more for the parts of an element that is no power of two in size.
pub const MAX_AXES: usize = MAX_RANK + 1;

ship_kernels! {
    "permute_tiled" "1": PermuteTiled<u8>;
    "permute_tiled" "2": PermuteTiled<u16>;
    "permute_tiled" "4": PermuteTiled<u32>;
    "permute_tiled" "8": PermuteTiled<u64>;
    "permute_tiled" "16": PermuteTiled<Quad>;
    "transpose_packed" "1": TransposePacked<1>;
    "transpose_packed" "2": TransposePacked<2>;
    "transpose_packed" "4": TransposePacked<4>;
}
