//! Data with a shape.

mod owned;
mod view;

pub use owned::DeviceArray;
pub use view::{ArrayView, ArrayViewMut};
