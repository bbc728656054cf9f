//! What owns memory, and borrowed runs of it.

mod buffer;
mod pinned;
mod slice;
mod vec;

pub use buffer::Buffer;
pub(crate) use buffer::assert_element;
pub use pinned::PinnedVec;
pub use slice::{DeviceSlice, DeviceSliceMut, ReadOnly, Writable};
pub use vec::{DeviceVec, UnifiedVec};
