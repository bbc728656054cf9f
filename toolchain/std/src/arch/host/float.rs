//! The floating-point instructions, by way of `std`.

macro_rules! exact {
    ($module:ident, $float:ty: $($name:ident($($x:ident),*))*) => {
        pub(crate) mod $module {$(
            #[inline]
            pub(crate) fn $name($($x: $float),*) -> $float {
                <$float>::$name($($x),*)
            }
        )*}
    };
}

exact!(single, f32: sqrt(x) mul_add(x, a, b) floor(x) ceil(x) trunc(x));
exact!(double, f64: sqrt(x) mul_add(x, a, b) floor(x) ceil(x) trunc(x));

pub(crate) mod approximate {
    pub(crate) use libm::{cosf as cos, exp2f as exp2, log2f as log2, sinf as sin, tanhf as tanh};

    pub(crate) fn rsqrt(x: f32) -> f32 {
        x.sqrt().recip()
    }

    pub(crate) fn recip(x: f32) -> f32 {
        x.recip()
    }
}

#[inline]
pub(crate) fn f16_to_f32(x: half::f16) -> f32 {
    x.to_f32()
}

#[inline]
pub(crate) fn f32_to_f16(x: f32) -> half::f16 {
    half::f16::from_f32(x)
}
