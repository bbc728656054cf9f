//! Kernels as a user writes them.

pub mod api;
pub mod arguments;
pub mod bugs;
