//! Stencils.

pub(crate) mod for_kernels {}
pub(crate) mod for_macros {}
