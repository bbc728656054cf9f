//! Steps that kernels are built from: within a thread, and across a warp, a block or a grid.

pub mod balanced_path;
pub mod block;
pub mod cascade;
pub mod combiner;
pub(crate) mod histogram;
pub(crate) mod last_block;
pub mod load_balance;
pub mod look_back;
pub mod merge;
pub(crate) mod network;
pub mod warp;
