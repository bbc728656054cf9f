//! The typed face of the algorithms: the traits that carry them, and what implements those.

mod choices;
mod create;
mod methods;
mod print;
mod read;
mod run;
mod source;
mod transfer;
mod write;
mod zip;

pub use choices::{IndexType, Order, Side};
pub use read::Data;
pub use source::Owned;
pub(crate) use source::{Sink, Source, column};
pub use write::DataMut;
pub use zip::{Zip, zip};
