//! The GPU's approximate `f32` instructions. Other back ends compute accurately, so results differ slightly.

use crate::arch::float::approximate;
use core::f32::consts::{LN_2, LOG2_E};

macro_rules! functions {
    ($($name:ident($x:ident) = $body:expr, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            $body
        }
    )*};
}

functions! {
    sin(x) = approximate::sin(x), "The sine, to about 2⁻²⁰ absolute within ±π.";
    cos(x) = approximate::cos(x), "The cosine, to about 2⁻²⁰ absolute within ±π.";
    exp2(x) = approximate::exp2(x), "Two to this power.";
    exp(x) = approximate::exp2(x * LOG2_E), "`e` to this power.";
    log2(x) = approximate::log2(x), "The logarithm to base two.";
    ln(x) = approximate::log2(x) * LN_2, "The natural logarithm.";
    tanh(x) = approximate::tanh(x), "The hyperbolic tangent, to about 2⁻¹¹ relative.";
    rsqrt(x) = approximate::rsqrt(x), "`1 / sqrt(x)`.";
    recip(x) = approximate::recip(x), "`1 / x`.";
}
