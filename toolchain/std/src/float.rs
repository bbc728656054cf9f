//! Accurate maths that gives the same bits on every back end.

use crate::arch::float::{double, single};
use crate::number::{Number, Primitive};
use core::ops::Neg;
use half::{bf16, f16};

macro_rules! define_float {
    (
        exact { $($exact:ident($($exact_arg:ident),*) $exact_doc:literal;)* }
        core { $($core:ident($($core_arg:ident),*) $core_doc:literal;)* }
        library { $($name:ident($($arg:ident),*) = $single:ident $double:ident $doc:literal;)* }
    ) => {
        /// `f16`, `bf16`, `f32` or `f64`. Halves compute in `f32`. This trait is sealed.
        ///
        /// Off the GPU, `x.sin()` on a concrete `f32` or `f64` finds `std`'s method, which may differ in the
        /// last bit. Write `Float::sin(x)` for the same bits everywhere.
        pub trait Float: Number + Neg<Output = Self> {
            $(#[doc = $exact_doc] fn $exact(self $(, $exact_arg: Self)*) -> Self;)*
            $(#[doc = $core_doc] fn $core(self $(, $core_arg: Self)*) -> Self;)*
            $(#[doc = $doc] fn $name(self $(, $arg: Self)*) -> Self;)*

            /// Whether this is NaN.
            #[inline(always)]
            fn is_nan(self) -> bool {
                <Self as Primitive>::is_unordered(self)
            }

            /// Whether this is neither infinite nor NaN.
            #[inline(always)]
            fn is_finite(self) -> bool {
                Self::is_less(self.abs(), Self::HIGHEST)
            }

            /// The fractional part.
            #[inline(always)]
            fn fract(self) -> Self {
                Self::difference_of(self, self.trunc())
            }

            /// Raises to an integer power, by repeated squaring.
            #[inline]
            fn powi(self, n: i32) -> Self {
                let (mut result, mut square, mut bits) = (Self::ONE, self, n.unsigned_abs());
                while bits != 0 {
                    if bits & 1 == 1 {
                        result = Self::product_of(result, square);
                    }
                    (square, bits) = (Self::product_of(square, square), bits >> 1);
                }
                if n < 0 { result.recip() } else { result }
            }
        }

        // A library function stays out of line: inlined into an unrolled map, one sine is 300 KB of PTX.
        impl Float for f32 {
            $(#[inline(always)] fn $exact(self $(, $exact_arg: Self)*) -> Self { single::$exact(self $(, $exact_arg)*) })*
            $(#[inline(always)] fn $core(self $(, $core_arg: Self)*) -> Self { Self::$core(self $(, $core_arg)*) })*
            $(#[inline(never)] fn $name(self $(, $arg: Self)*) -> Self { libm::$single(self $(, $arg)*) })*
        }

        impl Float for f64 {
            $(#[inline(always)] fn $exact(self $(, $exact_arg: Self)*) -> Self { double::$exact(self $(, $exact_arg)*) })*
            $(#[inline(always)] fn $core(self $(, $core_arg: Self)*) -> Self { Self::$core(self $(, $core_arg)*) })*
            $(#[inline(never)] fn $name(self $(, $arg: Self)*) -> Self { libm::$double(self $(, $arg)*) })*
        }

        by_way_of_f32!([f16 bf16] { $($exact($($exact_arg),*))* $($core($($core_arg),*))* $($name($($arg),*))* });
    };
}

macro_rules! by_way_of_f32 {
    ([$($half:ident)*] $functions:tt) => { $(by_way_of_f32!($half $functions);)* };
    ($half:ident { $($name:ident($($arg:ident),*))* }) => {
        impl Float for $half {$(
            #[inline(always)]
            fn $name(self $(, $arg: Self)*) -> Self {
                <f32 as Float>::$name(self.cast() $(, $arg.cast())*).cast()
            }
        )*}
    };
}

define_float! {
    exact {
        sqrt() "The square root.";
        mul_add(a, b) "`self * a + b` with one rounding. Nothing else is ever fused.";
        floor() "The nearest integer that is no greater.";
        ceil() "The nearest integer that is no less.";
        trunc() "The integer part.";
    }
    core {
        abs() "The absolute value.";
        recip() "`1 / self`.";
        copysign(sign) "The magnitude of `self` with the sign of `sign`.";
        min(other) "The smaller, ignoring a NaN.";
        max(other) "The larger, ignoring a NaN.";
    }
    library {
        round() = roundf round "The nearest integer, with halves away from zero.";
        fmod(divisor) = fmodf fmod "The remainder that `%` gives on the CPU. The builder refuses `%` on floats, which is wrong on the GPU.";
        cbrt() = cbrtf cbrt "The cube root.";
        hypot(other) = hypotf hypot "The length of the vector `(self, other)`.";
        powf(power) = powf pow "Raises to a power.";
        exp() = expf exp "`e` to this power.";
        exp2() = exp2f exp2 "Two to this power.";
        exp_m1() = expm1f expm1 "`exp(self) - 1`, accurate near zero.";
        ln() = logf log "The natural logarithm.";
        ln_1p() = log1pf log1p "`ln(1 + self)`, accurate near zero.";
        log2() = log2f log2 "The logarithm to base two.";
        log10() = log10f log10 "The logarithm to base ten.";
        sin() = sinf sin "The sine.";
        cos() = cosf cos "The cosine.";
        tan() = tanf tan "The tangent.";
        asin() = asinf asin "The inverse sine.";
        acos() = acosf acos "The inverse cosine.";
        atan() = atanf atan "The inverse tangent.";
        atan2(x) = atan2f atan2 "The angle of the point `(x, self)`.";
        sinh() = sinhf sinh "The hyperbolic sine.";
        cosh() = coshf cosh "The hyperbolic cosine.";
        tanh() = tanhf tanh "The hyperbolic tangent.";
        erf() = erff erf "The error function.";
    }
}
