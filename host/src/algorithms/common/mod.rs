//! What the families share.

pub(super) mod combiner;
pub(super) mod cpu;
pub(super) mod dims;
pub(crate) mod keys;
pub(super) mod look_back;
