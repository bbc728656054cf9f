//! Ways to steer the compiler to fewer registers and instructions.

/// Runs `$body` for each `$i` in `0..$count`, a constant of at most 40. On the GPU it is unrolled, so that
/// the arrays that it indexes stay in registers.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
macro_rules! unroll {
    ($i:ident in $count:expr => $body:expr) => {{
        #[allow(unused_mut)]
        let mut step = $crate::always_inline(#[inline(always)] |$i: usize| $body);
        const { assert!($count <= 40) };
        $crate::unroll!(@ step, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39)
    }};
    (@ $step:ident, $count:expr, $($k:literal)*) => {{
        $(if const { $k < $count } { $step($k) })*
    }};
}

/// Runs `$body` for each `$i` in `0..$count`, a constant of at most 40. On the GPU it is unrolled, so that
/// the arrays that it indexes stay in registers.
#[cfg(not(target_arch = "nvptx64"))]
#[macro_export]
macro_rules! unroll {
    ($i:ident in $count:expr => $body:expr) => {{
        let mut $i: usize = 0;
        while $i < $count {
            $body;
            $i += 1;
        }
    }};
}

/// Gives a closure a place where stable Rust lets it carry `#[inline(always)]`.
#[inline(always)]
pub fn always_inline<F>(closure: F) -> F {
    closure
}

/// Returns `x`, but hides that from LLVM.
///
/// LLVM computes a common subexpression once and keeps it, which in an unrolled loop costs a register for
/// each element. What is derived from this result is computed again where it is used.
#[inline(always)]
pub fn optimisation_barrier(#[allow(unused_mut)] mut x: u32) -> u32 {
    // SAFETY: the assembly is only a comment.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!("// {}", inout(reg32) x, options(nomem, nostack));
    }
    x
}

/// [`optimisation_barrier`] for an index or an address.
#[inline(always)]
pub fn optimisation_barrier_wide(#[allow(unused_mut)] mut x: usize) -> usize {
    // SAFETY: the assembly is only a comment.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!("// {}", inout(reg64) x, options(nomem, nostack));
    }
    x
}

/// Byte `index` of `x`, which is below 4, in one instruction where a shift and a mask take two.
#[inline(always)]
pub fn byte_of(x: u32, index: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    {
        let byte: u32;
        // SAFETY: arithmetic on registers. The selector takes the other three bytes from the zero.
        unsafe {
            core::arch::asm!("prmt.b32 {}, {}, 0, {};", out(reg32) byte, in(reg32) x, in(reg32) 0x4440 | index, options(pure, nomem, nostack));
        }
        byte
    }
    #[cfg(not(target_arch = "nvptx64"))]
    x.to_le_bytes()[index as usize].into()
}

/// `total` plus the four bytes of `x`, as `i8`s or `u8`s, in one instruction.
#[inline(always)]
pub fn add_bytes(total: i32, x: u32, signed: bool) -> i32 {
    #[cfg(target_arch = "nvptx64")]
    {
        let mut total = total;
        // SAFETY: arithmetic on registers.
        unsafe {
            match signed {
                true => {
                    core::arch::asm!("dp4a.s32.u32 {0}, {1}, 0x01010101, {0};", inout(reg32) total, in(reg32) x, options(pure, nomem, nostack))
                }
                false => {
                    core::arch::asm!("dp4a.u32.u32 {0}, {1}, 0x01010101, {0};", inout(reg32) total, in(reg32) x, options(pure, nomem, nostack))
                }
            }
        }
        total
    }
    #[cfg(not(target_arch = "nvptx64"))]
    x.to_le_bytes()
        .into_iter()
        .fold(total, |total, byte| total + if signed { i32::from(byte as i8) } else { byte.into() })
}

/// `total` less one if `a < b`, by the borrow of a subtraction. That takes two instructions where a
/// comparison takes three. Unless the numbers are `wide`, they have 32 bits.
#[inline(always)]
pub fn less_borrow(total: u32, [a, b]: [u64; 2], #[allow(unused_variables)] wide: bool) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    {
        let mut total = total;
        // SAFETY: arithmetic on registers. The borrow is set and used within the one statement.
        unsafe {
            match wide {
                true => core::arch::asm!(
                    "sub.cc.u64 {}, {}, {}; subc.u32 {total}, {total}, 0;",
                    out(reg64) _, in(reg64) a, in(reg64) b, total = inout(reg32) total, options(pure, nomem, nostack)
                ),
                false => core::arch::asm!(
                    "sub.cc.u32 {}, {}, {}; subc.u32 {total}, {total}, 0;",
                    out(reg32) _, in(reg32) a as u32, in(reg32) b as u32, total = inout(reg32) total, options(pure, nomem, nostack)
                ),
            }
        }
        total
    }
    #[cfg(not(target_arch = "nvptx64"))]
    total.wrapping_sub((a < b).into())
}

/// The two numbers, swapped if `swaps`. It chooses a half at a time, since both compilers make a choice by a comparison into a
/// minimum and a maximum, which for 8 bytes each compare again.
#[inline(always)]
pub fn swap_halves(a: u64, b: u64, swaps: bool) -> (u64, u64) {
    #[cfg(target_arch = "nvptx64")]
    {
        let (mut a, mut b) = (a, b);
        // SAFETY: arithmetic on registers.
        unsafe {
            core::arch::asm!(
                "{{ .reg .pred p; .reg .b32 h<6>; setp.ne.u32 p, {2}, 0; mov.b64 {{h0, h1}}, {0}; mov.b64 {{h2, h3}}, {1};",
                "selp.b32 h4, h2, h0, p; selp.b32 h5, h3, h1, p; selp.b32 h2, h0, h2, p; selp.b32 h3, h1, h3, p;",
                "mov.b64 {0}, {{h4, h5}}; mov.b64 {1}, {{h2, h3}}; }}",
                inout(reg64) a, inout(reg64) b, in(reg32) u32::from(swaps), options(pure, nomem, nostack)
            );
        }
        (a, b)
    }
    #[cfg(not(target_arch = "nvptx64"))]
    if swaps { (b, a) } else { (a, b) }
}

/// `1 / x` for an `x` from 1 to 2¹²⁰, correctly rounded. It is the GPU's own sequence, less the branch for other numbers.
#[inline(always)]
pub fn recip_of_normal(x: f32) -> f32 {
    #[cfg(target_arch = "nvptx64")]
    {
        use crate::float::Float;
        let guess = crate::flushing::recip(x);
        Float::mul_add(guess, Float::mul_add(-x, guess, 1.0), guess)
    }
    #[cfg(not(target_arch = "nvptx64"))]
    x.recip()
}

/// `x as u32` for an `f32` or an `f64`, but a NaN may give anything. LLVM would add four instructions to saturate,
/// though the GPU's conversion already does.
#[inline(always)]
pub fn saturating_u32<F: crate::float::Float>(x: F) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    {
        let whole;
        // SAFETY: arithmetic on registers.
        unsafe {
            match size_of::<F>() {
                8 => {
                    core::arch::asm!("cvt.rzi.u32.f64 {}, {};", out(reg32) whole, in(reg64) x.cast::<f64>(), options(pure, nomem, nostack))
                }
                _ => {
                    core::arch::asm!("cvt.rzi.u32.f32 {}, {};", out(reg32) whole, in(reg32) x.cast::<f32>(), options(pure, nomem, nostack))
                }
            }
        }
        whole
    }
    #[cfg(not(target_arch = "nvptx64"))]
    x.cast()
}

/// The four bytes from `4 * index` on of a value. Padding, and what lies past the end, has any bits.
#[inline(always)]
pub fn word_of<T>(value: &T, index: usize) -> u32 {
    let (mut word, start) = (core::mem::MaybeUninit::new(0u32), 4 * index);
    // SAFETY: only bytes of the value are copied. The compiler must assume that the empty assembly wrote the
    // word, which gives padding a definite value.
    unsafe {
        let bytes = core::ptr::from_ref(value).cast::<u8>().wrapping_add(start);
        word.as_mut_ptr().cast::<u8>().copy_from(bytes, size_of::<T>().saturating_sub(start).min(4));
        #[cfg(target_arch = "nvptx64")]
        core::arch::asm!("// {}", inout(reg32) word, options(pure, nomem, nostack));
        #[cfg(not(target_arch = "nvptx64"))]
        core::arch::asm!("/* {} */", in(reg) word.as_mut_ptr(), options(nostack, preserves_flags));
        word.assume_init()
    }
}

/// Zero, computed from a number below 2³¹ that the compilers cannot predict.
///
/// [`optimisation_barrier`] hides a value only from LLVM. What is derived from this zero is not hoisted or
/// shared by ptxas either.
#[inline(always)]
pub fn opaque_zero(unknown: u32) -> u32 {
    optimisation_barrier(unknown) >> 31
}

/// Keeps ptxas from unrolling the loop whose body starts with this call.
#[inline(always)]
pub fn no_unroll() {
    // SAFETY: the assembly is only a pragma.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}

/// Every `step`-th index of a range, for a loop that neither compiler unrolls.
#[inline(always)]
pub fn steps(mut range: core::ops::Range<usize>, step: usize) -> impl Iterator<Item = usize> {
    core::iter::from_fn(always_inline(
        #[inline(always)]
        move || {
            let index = range.start;
            range.start = optimisation_barrier_wide(index + step);
            (index < range.end).then(no_unroll).map(|()| index)
        },
    ))
}
