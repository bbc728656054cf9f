//! Rust's operators on expressions, and what may stand beside one.

use super::node::{Admitted, Columns, Node};
use super::{Expr, Integer, Scalar};
use crate::algorithms::fused::{Function, Shape};
use crate::error::Result;
use half::{bf16, f16};
use std::any::TypeId;
use std::ops;
use warpcraft_kernels::io::columns;
use warpcraft_kernels::ops::traits::Map;
use warpcraft_kernels::ops::{arithmetic, operators};
use warpcraft_std::number::Number;

/// What an operator or a method takes where it needs `T`s: an [`Expr`], a reference to one, or one `T`. This trait is
/// sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a `{T}` nor an expression of those",
    note = "write a float as `2.0`, make device data an expression with `lazy`, and change an expression's type with `cast`"
)]
pub trait Operand<'a, T>: Sized + Sealed<'a, T> {}

impl<'a, T, O: Sealed<'a, T>> Operand<'a, T> for O {}

pub trait Sealed<'a, T> {
    /// Adds its column to those of the operands before it.
    fn __after(self, earlier: Columns<'a>) -> Result<Columns<'a>>;
}

impl<'a, T: Scalar> Sealed<'a, T> for T {
    fn __after(self, mut earlier: Columns<'a>) -> Result<Columns<'a>> {
        earlier.nodes.push(Node::constant(self.__stored(), Shape::new()));
        Ok(earlier)
    }
}

impl<'a, T: Scalar> Sealed<'a, T> for &Expr<'a, T> {
    fn __after(self, earlier: Columns<'a>) -> Result<Columns<'a>> {
        earlier.joined(self.columns()?)
    }
}

impl<'a, T: Scalar> Sealed<'a, T> for Expr<'a, T> {
    fn __after(self, earlier: Columns<'a>) -> Result<Columns<'a>> {
        earlier.joined(&self.columns?)
    }
}

impl<'a, T> Expr<'a, T> {
    /// These columns and one more.
    pub(super) fn and<U>(self, next: impl Operand<'a, U>) -> Expr<'a, (T, U)> {
        Expr::of(self.columns.and_then(|earlier| next.__after(earlier)))
    }

    /// A map from these columns, which hold `I`, to the columns `O`, which is how `U` is stored.
    pub(crate) fn call<F: Map<I::Item, Output = O::Item>, I: columns::Columns, O: columns::Columns, U>(
        self,
        op: F,
    ) -> Expr<'a, U> {
        Expr::of(self.columns.and_then(|columns| {
            columns.device.expect_ptx(F::__code())?;
            let op = Admitted::new(columns.device, op)?;
            columns.map(Function::of::<F, I, O>(), op)
        }))
    }

    /// The same columns from last to first.
    pub(super) fn reversed(mut self) -> Self {
        self.columns.iter_mut().for_each(|columns| columns.nodes.reverse());
        self
    }
}

/// Implements an operator for an expression, for a reference to one, and for each of some scalars on the left.
macro_rules! binary {
    ($bound:path, $stored:ty, $scalars:tt: $($trait:ident $method:ident $op:path;)*) => {$(
        impl<'a, T: $bound, O: Operand<'a, T>> ops::$trait<O> for Expr<'a, T> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.and(other).call::<_, ($stored, $stored), ($stored,), T>($op)
            }
        }

        impl<'a, T: $bound, O: Operand<'a, T>> ops::$trait<O> for &Expr<'a, T> {
            type Output = Expr<'a, T>;

            fn $method(self, other: O) -> Expr<'a, T> {
                self.clone().$method(other)
            }
        }

        binary!(@ $trait $method $scalars);
    )*};
    (@ $trait:ident $method:ident [$($scalar:ty)*]) => {$(
        #[doc(hidden)]
        impl<'a> ops::$trait<&Expr<'a, $scalar>> for $scalar {
            type Output = Expr<'a, $scalar>;

            #[inline]
            fn $method(self, other: &Expr<'a, $scalar>) -> Self::Output {
                Expr::or_mistake(|| Ok(Expr::constant(other.columns()?.device, [], self).$method(other)))
            }
        }

        #[doc(hidden)]
        impl<'a> ops::$trait<Expr<'a, $scalar>> for $scalar {
            type Output = Expr<'a, $scalar>;

            #[inline]
            fn $method(self, other: Expr<'a, $scalar>) -> Self::Output {
                ops::$trait::$method(self, &other)
            }
        }
    )*};
}

binary! { Number, T, [u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64]:
    Add add arithmetic::Add;
    Sub sub arithmetic::Sub;
    Mul mul arithmetic::Mul;
    Div div arithmetic::Div;
    Rem rem operators::Rem;
}

binary! { Scalar<Stored: Integer>, T::Stored, [u8 u16 u32 u64 i8 i16 i32 i64 bool]:
    BitAnd bitand operators::And;
    BitOr bitor operators::Or;
    BitXor bitxor operators::Xor;
}

binary! { Integer, T, [u8 u16 u32 u64 i8 i16 i32 i64]:
    Shl shl operators::Shl;
    Shr shr operators::Shr;
}

/// The bits that `!` flips: all those of an integer, or the one of a `bool`.
fn ones<T: Scalar>() -> T::Stored {
    if TypeId::of::<T>() == TypeId::of::<bool>() { Number::ONE } else { u64::MAX.cast() }
}

macro_rules! unary {
    ($([$($bound:tt)*] $trait:ident $method:ident |$x:ident| $body:expr;)*) => {$(
        impl<T: $($bound)*> ops::$trait for Expr<'_, T> {
            type Output = Self;

            fn $method(self) -> Self {
                let $x = self;
                $body
            }
        }

        impl<'a, T: $($bound)*> ops::$trait for &Expr<'a, T> {
            type Output = Expr<'a, T>;

            fn $method(self) -> Expr<'a, T> {
                self.clone().$method()
            }
        }
    )*};
}

unary! {
    [Number] Neg neg |x| x.call::<_, (T,), (T,), T>(arithmetic::Neg);
    [Scalar<Stored: Integer>] Not not |x| x.and::<T::Stored>(ones::<T>()).call::<_, (T::Stored, T::Stored), (T::Stored,), T>(operators::Xor);
}
