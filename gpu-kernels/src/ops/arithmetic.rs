//! The built-in maps.

use super::declare;
use crate::built_in::{code, ship};
use crate::traits::{Map, MapKey};
use core::marker::PhantomData;
use half::{bf16, f16};
use warpcraft_std::float::Float;
use warpcraft_std::for_each_number;
use warpcraft_std::kernel::{Code, Compiled};
use warpcraft_std::number::Number;

macro_rules! maps {
    ($bound:ident: $($(#[$doc:meta])* $op:ident $name:literal: |$x:pat_param| $input:ty as $columns:ty => $body:expr;)*) => {$(
        declare!($(#[$doc])* pub struct $op;);
        ship!($name: $op as MapKey<$input> where T: $bound, map_entries($columns, (T,)));

        impl<T: $bound> Map<$input> for $op {
            type Output = T;

            #[inline(always)]
            fn apply(&self, $x: $input) -> T {
                $body
            }
        }
    )*};
}

maps! { Number:
    /// `a + b` of two zipped inputs. Integers wrap.
    Add "add": |(a, b)| (T, T) as (T, T) => T::sum_of(a, b);
    /// `a - b` of two zipped inputs. Integers wrap.
    Sub "sub": |(a, b)| (T, T) as (T, T) => T::difference_of(a, b);
    /// `a * b` of two zipped inputs. Integers wrap.
    Mul "mul": |(a, b)| (T, T) as (T, T) => T::product_of(a, b);
    /// `a / b` of two zipped inputs. Integers round towards zero, and dividing one by zero gives zero.
    Div "div": |(a, b)| (T, T) as (T, T) => T::quotient_of(a, b);
    /// `-x`. Integers wrap.
    Neg "neg": |x| T as (T,) => T::negation(x);
    /// The absolute value. The most negative integer stays as it is.
    Abs "abs": |x| T as (T,) => T::magnitude(x);
}

maps! { Float:
    /// The square root of a float.
    Sqrt "sqrt": |x| T as (T,) => x.sqrt();
    /// `e` to the power of a float.
    Exp "exp": |x| T as (T,) => x.exp();
    /// The natural logarithm of a float.
    Ln "ln": |x| T as (T,) => x.ln();
}

macro_rules! extremes {
    ($($op:ident $name:literal $pick:ident)*) => {$(
        ship!($name: super::reductions::$op as MapKey<(T, T)> where T: Number, map_entries((T, T), (T,)));

        impl<T: Number> Map<(T, T)> for super::reductions::$op {
            type Output = T;

            #[inline(always)]
            fn apply(&self, (a, b): (T, T)) -> T {
                T::$pick(a, b)
            }
        }
    )*};
}

extremes!(Min "min" minimum_of Max "max" maximum_of);

declare! {
    /// Converts to `U` as `as` does. Halves convert by way of `f32`. Make one with `Cast::default()`.
    pub struct Cast<U> {
        to: PhantomData<U>,
    }
}

impl<T: Number, U: Number> Map<T> for Cast<U> {
    type Output = U;

    #[inline(always)]
    fn apply(&self, x: T) -> U {
        x.cast()
    }
}

// SAFETY: the entry points below cover every pair of numbers, under these names.
unsafe impl<T: Number, U: Number> Compiled<MapKey<T>> for Cast<U> {
    fn __code() -> Code {
        code(["cast", T::__NAME, U::__NAME])
    }
}

macro_rules! casts {
    ($from:ident) => {
        for_each_number!(casts($from));
    };
    ($from:ident $to:ident) => {
        crate::map_entries!(
            concat!("cast__", stringify!($from), "__", stringify!($to)),
            Cast<$to>,
            ($from,),
            ($to,)
        );
    };
}
for_each_number!(casts());
