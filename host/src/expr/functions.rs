//! The methods of an expression that work element by element.

use super::{Expr, Item, Operand, Scalar};
use std::any::TypeId;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::arithmetic::{Abs, Cast, Exp, Ln, Sqrt};
use warpcraft_kernels::ops::operators as o;
use warpcraft_kernels::ops::reductions::{Max, Min};
use warpcraft_kernels::ops::traits::Map;
use warpcraft_std::float::Float;
use warpcraft_std::number::Number;

impl<'a, T> Expr<'a, T> {
    /// An op of each element, as [`Data::map`](crate::Data::map) gives it. The op sees a `bool` as a `u8`.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1i32, 5, 3])?;
    /// assert_eq!((&x, 4 - x.lazy()).lazy().map(ops::Max).sum()?, 11);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn map<F, C, O>(&self, op: F) -> Expr<'a, F::Output>
    where
        T: Item<C>,
        C: Columns,
        F: Map<C::Item, Output: Item<O>> + 'a,
        O: Columns<Item = F::Output>,
    {
        self.clone().call::<F, C, O, _>(op)
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident $op:ident $($reversed:ident)?: $mask:tt;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use warpcraft::{expr::*, prelude::*};
        /// let x = DeviceVec::from_slice(&Device::best()?, &[1, 2, 3])?;
        #[doc = concat!("assert_eq!(x.lazy().", stringify!($name), "(2).eval()?.to_vec()?, ", stringify!($mask), ");")]
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        pub fn $name(&self, other: impl Operand<'a, T>) -> Expr<'a, bool> {
            self.clone().and(other)$(.$reversed())?.call::<_, (T::Stored, T::Stored), (u8,), _>(o::$op)
        }
    )*};
}

/// Comparisons are as in Rust: all but `ne` are false where either side is NaN.
impl<'a, T: Scalar> Expr<'a, T> {
    comparisons! {
        /// Whether each element is less.
        lt Less: [1, 0, 0];
        /// Whether each element is less or equal.
        le LessOrEqual: [1, 1, 0];
        /// Whether each element is greater.
        gt Less reversed: [0, 0, 1];
        /// Whether each element is greater or equal.
        ge LessOrEqual reversed: [0, 1, 1];
        /// Whether each element is equal.
        eq Equal: [0, 1, 0];
    }

    /// Whether each element is not equal.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0, 2.0, f32::NAN])?;
    /// assert_eq!(x.lazy().ne(2.0).eval()?.to_vec()?, [1, 0, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn ne(&self, other: impl Operand<'a, T>) -> Expr<'a, bool> {
        !self.eq(other)
    }

    /// Converts as `as` does. Halves convert by way of `f32`, and a `bool` becomes 0 or 1.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[-1.5f32, 2.9, 300.0])?;
    /// assert_eq!(x.lazy().cast::<u8>().eval()?.to_vec()?, [0, 2, 255]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn cast<U: Number>(&self) -> Expr<'a, U> {
        if TypeId::of::<T::Stored>() == TypeId::of::<U>() {
            return Expr::of(self.columns.clone());
        }
        self.clone().call::<_, (T::Stored,), (U,), U>(Cast::<U>::default())
    }
}

impl<'a> Expr<'a, bool> {
    /// The first where this is true, and the second elsewhere. Both are computed everywhere.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[-2.0f32, 3.0])?;
    /// let x = x.lazy();
    /// assert_eq!(x.gt(0.0).if_else(&x, &x * 0.25).eval()?.to_vec()?, [-0.5, 3.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn if_else<T: Scalar>(
        &self,
        then: impl Operand<'a, T>,
        otherwise: impl Operand<'a, T>,
    ) -> Expr<'a, T> {
        self.clone()
            .and(then)
            .and(otherwise)
            .call::<_, (u8, T::Stored, T::Stored), (T::Stored,), T>(o::Choose)
    }
}

/// Defines methods that are one op each. After the colon come the example's element, other arguments and result.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $op:path: $x:literal $others:tt => $y:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use warpcraft::{expr::*, prelude::*};
        #[doc = concat!("let x = DeviceVec::<f32>::from_slice(&Device::best()?, &[", stringify!($x), "])?;")]
        #[doc = concat!("let y = x.lazy().", stringify!($name), stringify!($others), ".eval()?.to_vec()?;")]
        #[doc = concat!("assert_eq!(format!(\"{:.3}\", y[0]), ", stringify!($y), ");")]
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        pub fn $name(&self $(, $argument: impl Operand<'a, $type>)*) -> Self {
            self.clone()$(.and($argument))*.call::<_, (T, $($type),*), (T,), T>($op)
        }
    )*};
}

impl<'a, T: Number> Expr<'a, T> {
    functions! {
        /// The absolute value. The most negative integer stays as it is.
        abs() Abs: -2.0 () => "2.000";
        /// The smaller of two. A NaN wins.
        minimum(other: T) Min: 2.0 (1.5) => "1.500";
        /// The larger of two. A NaN wins.
        maximum(other: T) Max: 2.0 (1.5) => "2.000";
    }

    /// The nearest value from `low` to `high`, or `high` if that is the lower. A NaN stays.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[-9, 2, 7])?;
    /// assert_eq!(x.lazy().clamp(-5, 5).eval()?.to_vec()?, [-5, 2, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn clamp(&self, low: impl Operand<'a, T>, high: impl Operand<'a, T>) -> Self {
        self.maximum(low).minimum(high)
    }
}

/// Accurate maths, with the bits of [`Float`]'s functions on every back end.
impl<'a, T: Float> Expr<'a, T> {
    functions! {
        /// The square root.
        sqrt() Sqrt: 9.0 () => "3.000";
        /// The cube root.
        cbrt() o::Cbrt: -8.0 () => "-2.000";
        /// `1 / self`.
        recip() o::Recip: 4.0 () => "0.250";
        /// `self * a + b` with one rounding.
        mul_add(a: T, b: T) o::MulAdd: 2.0 (3.0, 1.0) => "7.000";
        /// The nearest integer that is no greater.
        floor() o::Floor: -2.5 () => "-3.000";
        /// The nearest integer that is no less.
        ceil() o::Ceil: -2.5 () => "-2.000";
        /// The integer part.
        trunc() o::Trunc: -2.75 () => "-2.000";
        /// The fractional part.
        fract() o::Fract: -2.75 () => "-0.750";
        /// The nearest integer, with halves away from zero.
        round() o::Round: 2.5 () => "3.000";
        /// The nearest integer, with halves to the even one, as NumPy rounds.
        round_ties_even() o::RoundTiesEven: 2.5 () => "2.000";
        /// The magnitude of `self` with the sign of `sign`.
        copysign(sign: T) o::Copysign: 2.0 (-1.0) => "-2.000";
        /// The smaller of two, ignoring a NaN.
        fmin(other: T) o::Fmin: 2.0 (f32::NAN) => "2.000";
        /// The larger of two, ignoring a NaN.
        fmax(other: T) o::Fmax: 2.0 (f32::NAN) => "2.000";
        /// The length of the vector `(self, other)`.
        hypot(other: T) o::Hypot: 3.0 (4.0) => "5.000";
        /// Raises to a power.
        powf(power: T) o::Powf: 4.0 (1.5) => "8.000";
        /// Raises to an integer power, by repeated squaring.
        powi(power: i32) o::Powi: 2.0 (-2) => "0.250";
        /// `e` to this power.
        exp() Exp: 1.0 () => "2.718";
        /// Two to this power.
        exp2() o::Exp2: 3.0 () => "8.000";
        /// `exp(self) - 1`, accurate near zero.
        exp_m1() o::ExpM1: 0.1 () => "0.105";
        /// The natural logarithm.
        ln() Ln: 10.0 () => "2.303";
        /// `ln(1 + self)`, accurate near zero.
        ln_1p() o::Ln1p: 0.1 () => "0.095";
        /// The logarithm to base two.
        log2() o::Log2: 8.0 () => "3.000";
        /// The logarithm to base ten.
        log10() o::Log10: 100.0 () => "2.000";
        /// The sine.
        sin() o::Sin: 1.0 () => "0.841";
        /// The cosine.
        cos() o::Cos: 1.0 () => "0.540";
        /// The tangent.
        tan() o::Tan: 1.0 () => "1.557";
        /// The inverse sine.
        asin() o::Asin: 1.0 () => "1.571";
        /// The inverse cosine.
        acos() o::Acos: -1.0 () => "3.142";
        /// The inverse tangent.
        atan() o::Atan: 1.0 () => "0.785";
        /// The angle of the point `(x, self)`.
        atan2(x: T) o::Atan2: 1.0 (-1.0) => "2.356";
        /// The hyperbolic sine.
        sinh() o::Sinh: 1.0 () => "1.175";
        /// The hyperbolic cosine.
        cosh() o::Cosh: 1.0 () => "1.543";
        /// The hyperbolic tangent.
        tanh() o::Tanh: 1.0 () => "0.762";
        /// The error function.
        erf() o::Erf: 1.0 () => "0.843";
        /// `1 / (1 + exp(-self))`, with no overflow on the way.
        sigmoid() o::Sigmoid: 1.0 () => "0.731";
    }

    /// Whether each element is NaN.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0, f32::INFINITY, f32::NAN])?;
    /// assert_eq!(x.lazy().is_nan().eval()?.to_vec()?, [0, 0, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn is_nan(&self) -> Expr<'a, bool> {
        self.ne(self)
    }

    /// Whether each element is neither infinite nor NaN.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0, f32::INFINITY, f32::NAN])?;
    /// assert_eq!(x.lazy().is_finite().eval()?.to_vec()?, [1, 0, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn is_finite(&self) -> Expr<'a, bool> {
        self.abs().lt(T::HIGHEST)
    }

    /// Whether each element is an infinity.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0, f32::INFINITY, f32::NAN])?;
    /// assert_eq!(x.lazy().is_infinite().eval()?.to_vec()?, [0, 1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn is_infinite(&self) -> Expr<'a, bool> {
        self.abs().eq(T::HIGHEST)
    }
}

/// Fast maths, which keeps a formula at the speed of memory. The last bits may differ between back ends, and an `f32`
/// result below 2⁻¹²⁶ may become zero. The bounds are those of `f32`, in which halves compute. An `f64` is within 4 units in
/// the last place (ulps).
impl<'a, T: Float> Expr<'a, T> {
    functions! {
        /// [`exp`](Self::exp), within 4 ulps.
        fast_exp() o::FastExp: 1.0 () => "2.718";
        /// [`tanh`](Self::tanh), within 4 ulps.
        fast_tanh() o::FastTanh: 1.0 () => "0.762";
        /// [`erf`](Self::erf), within 4 ulps.
        fast_erf() o::FastErf: 1.0 () => "0.843";
        /// [`sigmoid`](Self::sigmoid), within 6 ulps.
        fast_sigmoid() o::FastSigmoid: 1.0 () => "0.731";
        /// [`ln`](Self::ln), within 4 ulps or 2⁻²¹, whichever is more.
        fast_ln() o::FastLn: 10.0 () => "2.303";
        /// [`sin`](Self::sin), within 2⁻²⁰ from -π to π, and less accurate further out.
        fast_sin() o::FastSin: 1.0 () => "0.841";
        /// [`cos`](Self::cos), within 2⁻²⁰ from -π to π, and less accurate further out.
        fast_cos() o::FastCos: 1.0 () => "0.540";
        /// [`powf`](Self::powf) of a positive number, as two to the power of `power * log2(self)`.
        fast_powf(power: T) o::FastPowf: 4.0 (1.5) => "8.000";
    }
}
