//! How kernels read and write global memory, and how they report bad input.

pub mod columns;
pub mod fault;
pub mod indices;
pub mod loader;
pub mod port;
pub mod quad;
pub mod unaligned;
pub mod walk;
