//! Hash tables of keys, and the matching of sorted ones. `crate::table` builds groups, joins and set operations on them.

mod hash;
mod matches;

pub(crate) use hash::{Encoding, HashTable, MOST_KEYS};
pub(crate) use matches::mark_matches;
