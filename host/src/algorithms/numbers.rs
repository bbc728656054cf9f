//! Columns of numbers whose type is left behind as data, so that one kernel serves each width.

use crate::operands::Column;
use warpcraft_kernels::key::{Key, Ranking};
use warpcraft_std::number::Kind;

/// A column of numbers, and which way they are ordered. Whoever makes one vouches for their kind.
#[derive(Clone, Copy)]
pub(crate) struct Numbers<'a> {
    pub(crate) column: Column<'a>,
    pub(crate) kind: Kind,
    pub(crate) descending: bool,
}

impl Numbers<'_> {
    /// Indices, upwards.
    pub(crate) fn unsigned(column: Column<'_>) -> Numbers<'_> {
        Numbers { column, kind: Kind::Unsigned, descending: false }
    }

    /// Other numbers of the same type.
    pub(crate) fn like<'b>(&self, column: Column<'b>) -> Numbers<'b> {
        Numbers { column, kind: self.kind, descending: self.descending }
    }

    pub(crate) fn ranking<K: Key>(&self) -> Ranking<K> {
        Ranking::new(self.kind, self.descending)
    }
}

/// Evaluates `$body` with `$key` as the unsigned integer of `$size` bytes. Sixteen need a type of their own.
macro_rules! by_width {
    ($size:expr, $key:ident => $body:expr) => {
        by_width!($size, $key => $body, 1 u8, 2 u16, 4 u32, _ u64)
    };
    ($size:expr, $key:ident => $body:expr, $($bytes:tt $type:ty),*) => {
        match $size {
            $($bytes => {
                type $key = $type;
                $body
            })*
        }
    };
}
pub(crate) use by_width;
