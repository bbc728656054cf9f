//! What groups, joins and set operations are made of. Each kernel sees a key of any number of columns as one number.

mod hash_table;
mod matches;
mod number_keys;
mod probe;

pub use hash_table::{HashTable, Slot};
pub use matches::Matches;
pub use number_keys::NumberKeys;
pub use probe::{Answer, Probe};
