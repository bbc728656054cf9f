//! Fast forms of some functions: inline, with no branch and no division. The polynomials are minimax fits. Halves compute
//! in `f32`.

use core::f32::consts::{LN_2, LOG2_E};
use core::hint::select_unpredictable;
use warpcraft_std::float::Float;
use warpcraft_std::number::Number;
use warpcraft_std::{fast, flushing, unroll};

/// The polynomial with these coefficients, the lowest first.
#[inline(always)]
fn polynomial<F: Float, const N: usize>(x: F, terms: [F; N]) -> F {
    let mut sum = terms[N - 1];
    unroll!(k in N - 1 => sum = sum.mul_add(x, terms[N - 2 - k]));
    sum
}

/// Defines each function from its form for `f32` and its form for `f64`.
macro_rules! functions {
    ($($name:ident($($x:ident),*) = $single:expr, $double:expr;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name<F: Float>($($x: F),*) -> F {
            if size_of::<F>() < 8 { $single($($x.cast::<f32>()),*).cast() } else { $double($($x.cast::<f64>()),*).cast() }
        }
    )*};
}

functions! {
    exp(x) = single_exp, double_exp;
    ln(x) = fast::ln, Float::ln;
    sin(x) = fast::sin, Float::sin;
    cos(x) = fast::cos, Float::cos;
    tanh(x) = single_tanh, double_tanh;
    erf(x) = single_erf, double_erf;
    sigmoid(x) = single_sigmoid, double_sigmoid;
    powf(x, power) = single_powf, Float::powf;
}

/// The hardware raises two to the rounded product, and a first-order term makes up for that rounding.
#[inline(always)]
fn single_exp(x: f32) -> f32 {
    const LN_2_REST: f32 = -1.904_654_3e-9;
    let power = x * LOG2_E;
    let lost = Float::mul_add(power, -LN_2_REST, Float::mul_add(power, -LN_2, x));
    // Where the result is zero or infinite, `lost` is anything, or NaN.
    flushing::exp2(power) * Float::max(1.0 + lost, 0.5)
}

#[inline(always)]
fn single_sigmoid(x: f32) -> f32 {
    flushing::recip(1.0 + single_exp(-x))
}

#[inline(always)]
fn single_powf(x: f32, power: f32) -> f32 {
    fast::exp2(power * fast::log2(x))
}

#[inline(always)]
fn single_tanh(x: f32) -> f32 {
    let square = x * x;
    let near = Float::mul_add(
        x.abs() * square,
        polynomial(square, [-0.333_326_2, 0.133_135_13, -0.052_230_74, 0.015_639_97]),
        x.abs(),
    );
    let far = Float::mul_add(-2.0, flushing::recip(flushing::exp2(x.abs() * (2.0 * LOG2_E)) + 1.0), 1.0);
    Float::copysign(select_unpredictable(x.abs() < 0.6, near, far), x)
}

#[inline(always)]
fn single_erf(x: f32) -> f32 {
    const NEAR: [f32; 5] = [0.128_379_15, -0.376_125_13, 0.112_809_92, -0.026_646_987, 4.512_359e-3];
    // The logarithm to base two of `1 - erf`. It goes on falling, so a large `x` needs no clamp.
    const FAR: [f32; 8] = [
        1.116_326_3e-4,
        -1.628_789_1,
        -0.915_434_3,
        -0.154_125_29,
        0.034_744_866,
        -5.393_407e-3,
        4.860_562_6e-4,
        -1.722_208_3e-5,
    ];
    let near = Float::mul_add(x, polynomial(x * x, NEAR), x);
    let far = 1.0 - flushing::exp2(polynomial(x.abs(), FAR));
    select_unpredictable(x.abs() >= 0.6, Float::copysign(far, x), near)
}

/// Splits `exp(x)` into `2ⁿ × (1 + small)`, and gives `n` and `small`. `x` is within ±800, or NaN.
#[inline(always)]
fn split_exp(x: f64) -> (i32, f64) {
    use core::f64::consts::{LN_2, LOG2_E};
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
    const TERMS: [f64; 11] = [
        0.5,
        0.16666666666666677,
        0.0416666666666667,
        0.008333333333321615,
        0.0013888888888866902,
        0.0001984126988616053,
        2.4801587360422522e-05,
        2.7557244181379834e-06,
        2.7557242878536497e-07,
        2.510904465326383e-08,
        2.0924405677716976e-09,
    ];
    let rounded = Float::mul_add(x, LOG2_E, ROUNDER);
    let whole = rounded - ROUNDER;
    let rest = Float::mul_add(whole, -LN_2_REST, Float::mul_add(whole, -LN_2, x));
    (rounded.to_bits() as i32, Float::mul_add(rest * rest, polynomial(rest, TERMS), rest))
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

#[inline(always)]
fn double_exp(x: f64) -> f64 {
    let (whole, small) = split_exp(if x.abs() > 800.0 { Float::copysign(800.0, x) } else { x });
    (1.0 + small) * power_of_two(whole >> 1) * power_of_two(whole - (whole >> 1))
}

/// `1 - exp(-x)` for an `x` from 0 to 700, accurate near zero.
#[inline(always)]
fn one_less_exp(x: f64) -> f64 {
    let (whole, small) = split_exp(-x);
    Float::mul_add(-power_of_two(whole), small, 1.0 - power_of_two(whole))
}

#[inline(always)]
fn double_sigmoid(x: f64) -> f64 {
    (1.0 + double_exp(-x)).recip()
}

#[inline(always)]
fn double_tanh(x: f64) -> f64 {
    let rise = one_less_exp(if x.abs() > 20.0 { 40.0 } else { 2.0 * x.abs() });
    Float::copysign(rise / (2.0 - rise), x)
}

#[inline(always)]
fn double_erf(x: f64) -> f64 {
    // `-ln(1 - erf(x)) / x - 1`.
    const TERMS: [f64; 24] = [
        0.12837916709551256,
        0.636619772367591,
        0.1027726033013125,
        -0.01912844699302836,
        -0.00020919485470860855,
        0.0016962076755378426,
        -0.0005901324573872248,
        2.590459185714844e-05,
        6.442024393216259e-05,
        -2.9575241883729924e-05,
        3.169060237237578e-06,
        3.1336483211340284e-06,
        -2.0377956712304763e-06,
        5.710588072580226e-07,
        -1.194634340099121e-08,
        -6.562779364533842e-08,
        3.4547657475739e-08,
        -1.0763075664738216e-08,
        2.3583160886756193e-09,
        -3.757147309988907e-10,
        4.2975621081366405e-11,
        -3.360903159443526e-12,
        1.6131422294595937e-13,
        -3.588182252453572e-15,
    ];
    let size = if x.abs() > 6.0 { 6.0 } else { x.abs() };
    Float::copysign(one_less_exp(Float::mul_add(size, polynomial(size, TERMS), size)), x)
}
