//! Hash tables of keys, and set operations on sorted ones. `crate::table` builds its calls on them.

mod hash;
mod sets;

pub(crate) use hash::{Encoding, HashTable, MOST_KEYS};
pub(crate) use sets::{Wanted, combine_sorted};
