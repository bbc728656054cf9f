//! The one place that knows the target. Both sides have the same functions.
//!
//! The unsafe ones have the contracts of their public wrappers. A barrier needs the whole block, and a
//! warp-wide instruction every lane of its mask. An access needs an address that is in bounds and aligned,
//! with no race.

#[cfg(target_arch = "nvptx64")]
mod gpu {
    pub(crate) mod float;
    pub(crate) mod memory;
    pub(crate) mod sync;
}
#[cfg(target_arch = "nvptx64")]
pub(crate) use gpu::{float, memory, sync};

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    pub(crate) mod float;
    pub(crate) mod memory;
    pub(crate) mod sync;
}
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) use host::{float, memory, sync};

/// A place in one of the two address spaces. Naming the space keeps loads from becoming generic ones.
#[derive(Clone, Copy)]
pub(crate) enum Address {
    Global(usize),
    /// Global memory that nothing writes during the launch.
    Constant(usize),
    Shared(u32),
}

#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Index,
    Up,
    Down,
    Xor,
}

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Block,
    Device,
    System,
}

/// An atomic operation on the bits of a 32- or 64-bit word.
#[derive(Clone, Copy)]
pub(crate) enum Atomic {
    Load,
    Store,
    Swap,
    /// Writes only over these bits.
    Exchange(u64),
    Add,
    AddFloat,
    /// The two additions with no result, so that the thread need not wait.
    Accumulate,
    AccumulateFloat,
    MinUnsigned,
    MaxUnsigned,
    MinSigned,
    MaxSigned,
    And,
    Or,
    Xor,
}
