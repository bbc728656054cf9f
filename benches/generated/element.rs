//! Goes from a type that is drawn at run time to code for that type.

pub use crate::kernels::Type;
use std::fmt;

impl Type {
    /// A type of each width and kind. Algorithms that mostly move bits are compiled only for these, here and in the peers.
    pub const SOME: [Self; 7] = [Self::U8, Self::I16, Self::Bf16, Self::I32, Self::F32, Self::U64, Self::F64];
    pub const INDICES: [Self; 2] = [Self::U32, Self::I64];
    pub const KEYS: [Self; 2] = [Self::I32, Self::U64];

    pub fn size(self) -> usize {
        any_type!(self, T => size_of::<T>())
    }

    pub fn of<T>() -> Self {
        let is_it =
            |kind: &Self| any_type!(kind, U => std::any::type_name::<U>()) == std::any::type_name::<T>();
        Self::ALL.into_iter().find(is_it).expect("it is a number")
    }

    /// The type of its sums.
    pub fn sum(self) -> Self {
        any_type!(self, T => Self::of::<<T as warpcraft::Number>::Sum>())
    }

    /// Up to this, every integer is a value of the type, and of the one that PyTorch reads it as.
    pub fn whole_numbers(self) -> f64 {
        match self {
            Self::U8 | Self::Bf16 => 256.0,
            Self::F16 => 2048.0,
            Self::F32 => 2f64.powi(24),
            _ => 2f64.powi((8 * self.size() as i32 - 1).min(53)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Evaluates `$body` with `$t` as the type `$kind`, which must be among those listed.
macro_rules! typed {
    ($kind:expr, [$($variant:ident $type:ty),*], $t:ident => $body:expr) => {
        match $kind {
            $($crate::element::Type::$variant => {
                type $t = $type;
                $body
            })*
            #[allow(unreachable_patterns, reason = "the list may have every type")]
            other => unreachable!("{other} was not to be drawn"),
        }
    };
}

macro_rules! any_type {
    ($kind:expr, $t:ident => $body:expr) => {
        $crate::element::typed!($kind, [
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 warpcraft::f16, Bf16 warpcraft::bf16, F32 f32, F64 f64
        ], $t => $body)
    };
}

macro_rules! some_type {
    ($kind:expr, $t:ident => $body:expr) => {
        $crate::element::typed!($kind, [U8 u8, I16 i16, Bf16 warpcraft::bf16, I32 i32, F32 f32, U64 u64, F64 f64], $t => $body)
    };
}

macro_rules! index_type {
    ($kind:expr, $t:ident => $body:expr) => {
        $crate::element::typed!($kind, [U32 u32, I64 i64], $t => $body)
    };
}

macro_rules! key_type {
    ($kind:expr, $t:ident => $body:expr) => {
        $crate::element::typed!($kind, [I32 i32, U64 u64], $t => $body)
    };
}

/// The unsigned integer of the same size.
macro_rules! bits_type {
    ($kind:expr, $t:ident => $body:expr) => {
        $crate::element::typed!(
            $crate::element::Type::ALL[$kind.size().ilog2() as usize], [U8 u8, U16 u16, U32 u32, U64 u64], $t => $body
        )
    };
}

pub(crate) use {any_type, bits_type, index_type, key_type, some_type, typed};
