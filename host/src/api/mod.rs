//! The released interface to the algorithms: thin calls that check typed data and hand it to `algorithms`.
//!
//! `read` and `write` hold the two traits. A module for each family holds what their methods do, with the checks in
//! `check` and the making of new results in `results`.

pub(crate) mod check;
mod choices;
mod create;
mod group;
mod indexed;
mod map;
pub(crate) mod offsets;
mod order;
pub(crate) mod partial;
pub(crate) mod pipeline;
mod print;
pub mod ptx;
mod read;
mod reduce;
pub(crate) mod results;
mod scan;
mod select;
mod sort;
pub(crate) mod transfer;
mod write;

pub use choices::{IndexType, Order, Side};
pub use read::Data;
pub use scan::Stores;
pub use write::DataMut;
