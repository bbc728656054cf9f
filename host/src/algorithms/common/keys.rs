//! Numbers as unsigned keys. Their type travels as data, so that one kernel serves each width.

use warpcraft_kernels::ops::key::{Key, Ranking, Ties};
use warpcraft_std::number::{Kind, Number};

/// How the bits of a column are to be ordered.
#[derive(Clone, Copy)]
pub struct KeyFormat {
    pub(crate) kind: Kind,
    pub(crate) descending: bool,
}

impl KeyFormat {
    /// Unsigned integers, upwards.
    pub(crate) const UNSIGNED: Self = Self { kind: Kind::Unsigned, descending: false };

    /// Numbers of type `T`, upwards.
    pub(crate) fn of<T: Number>() -> Self {
        Self { kind: T::__KIND, descending: false }
    }

    pub(crate) fn ranking<K: Key>(self) -> Ranking<K> {
        Ranking::new(self.kind, self.descending)
    }

    /// The ranking for a sort. A stable one needs both zeros to have one key, and all NaNs another. Without values that work is
    /// left out, and the order among zeros and among NaNs is open.
    pub(crate) fn sort_ranking<K: Key>(self, has_values: bool) -> Ranking<K> {
        let ranking = self.ranking();
        if has_values { ranking } else { Ranking { ties: Ties::NONE, ..ranking } }
    }
}

/// Evaluates `$body` with `$key` as the unsigned integer of `$size` bytes, or as the type that a list gives for it.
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
