//! The algorithms, a folder for each family: its plan, its launches and its CPU form.
//!
//! What a family exports is safe to call. A column's type says whether it is writable and contiguous, and the borrow
//! checker keeps an output apart from all else. Taking a pointer asserts the device and the element's size and
//! alignment, and each function asserts the lengths that its kernel relies on. `api` has turned users' mistakes into
//! errors before that. So `unsafe` stands only at a launch, and at the loops of a CPU form.

pub(crate) mod common;
pub(crate) mod fused;
pub(crate) mod group;
pub(crate) mod map;
pub(crate) mod merge;
pub(crate) mod permute;
pub(crate) mod quantile;
pub(crate) mod reduce;
pub(crate) mod sample;
pub(crate) mod scan;
pub(crate) mod search;
pub(crate) mod select;
pub(crate) mod sort;
pub(crate) mod stencil;
pub(crate) mod table;
