//! The floating-point instructions that `core` does not offer.

use core::arch::asm;

macro_rules! instructions {
    ($float:ty, $class:ident: $($name:ident($($x:ident),*) = $text:literal;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name($($x: $float),*) -> $float {
            let result;
            // SAFETY: arithmetic on registers.
            unsafe { asm!($text, out($class) result, $(in($class) $x,)* options(pure, nomem, nostack)) };
            result
        }
    )*};
}

pub(crate) mod single {
    use super::asm;
    instructions! { f32, reg32:
        sqrt(x) = "sqrt.rn.f32 {}, {};";
        mul_add(x, a, b) = "fma.rn.f32 {}, {}, {}, {};";
        floor(x) = "cvt.rmi.f32.f32 {}, {};";
        ceil(x) = "cvt.rpi.f32.f32 {}, {};";
        trunc(x) = "cvt.rzi.f32.f32 {}, {};";
    }
}

pub(crate) mod double {
    use super::asm;
    instructions! { f64, reg64:
        sqrt(x) = "sqrt.rn.f64 {}, {};";
        mul_add(x, a, b) = "fma.rn.f64 {}, {}, {}, {};";
        floor(x) = "cvt.rmi.f64.f64 {}, {};";
        ceil(x) = "cvt.rpi.f64.f64 {}, {};";
        trunc(x) = "cvt.rzi.f64.f64 {}, {};";
    }
}

pub(crate) mod approximate {
    use super::asm;
    instructions! { f32, reg32:
        sin(x) = "sin.approx.f32 {}, {};";
        cos(x) = "cos.approx.f32 {}, {};";
        exp2(x) = "ex2.approx.f32 {}, {};";
        log2(x) = "lg2.approx.f32 {}, {};";
        tanh(x) = "tanh.approx.f32 {}, {};";
        rsqrt(x) = "rsqrt.approx.f32 {}, {};";
        recip(x) = "rcp.approx.f32 {}, {};";
    }
}

/// `half` converts in software, at ten times the instructions.
#[inline(always)]
pub(crate) fn f16_to_f32(x: half::f16) -> f32 {
    let result;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("cvt.f32.f16 {}, {};", out(reg32) result, in(reg16) x.to_bits(), options(pure, nomem, nostack))
    };
    result
}

#[inline(always)]
pub(crate) fn f32_to_f16(x: f32) -> half::f16 {
    let bits;
    // SAFETY: arithmetic on registers.
    unsafe { asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) x, options(pure, nomem, nostack)) };
    half::f16::from_bits(bits)
}
