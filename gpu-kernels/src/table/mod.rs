//! What groups, joins and set operations are made of. Each kernel sees a key of any number of columns as one number.

mod hash_table;
mod number_keys;
mod probe;
mod sets;

pub use hash_table::{HashTable, Slot};
pub use number_keys::NumberKeys;
pub use probe::{Answer, Probe};
pub use sets::{Keep, SetOperation, SetSplits};
