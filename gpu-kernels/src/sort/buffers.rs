//! The arrays that a sort moves together.

use crate::io::indices::Indices;
use warpcraft_std::global::Global;

/// An array of keys, and one of values of 4 or 8 bytes. Either may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Buffers<K> {
    /// The numbers.
    pub keys: Global<K>,
    /// The bits of the values.
    pub values: Indices,
}

impl<K: Copy> Buffers<K> {
    /// The same arrays, with keys of another type.
    pub fn cast<T>(self) -> Buffers<T> {
        Buffers { keys: self.keys.cast(), values: self.values }
    }
}
