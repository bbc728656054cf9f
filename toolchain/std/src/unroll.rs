//! Loops that must be unrolled, so that the arrays they index stay in registers.

/// Runs `$body` for each `$i` in `0..$count`, a constant of at most 32.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
macro_rules! unroll {
    ($i:ident in $count:expr => $body:expr) => {{
        #[allow(unused_mut)]
        let mut step = $crate::always_inline(#[inline(always)] |$i: usize| $body);
        const { assert!($count <= 32) };
        $crate::unroll!(@ step, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    }};
    (@ $step:ident, $count:expr, $($k:literal)*) => {{
        $(if const { $k < $count } { $step($k) })*
    }};
}

/// Runs `$body` for each `$i` in `0..$count`, a constant of at most 32.
#[cfg(not(target_arch = "nvptx64"))]
#[macro_export]
macro_rules! unroll {
    ($i:ident in $count:expr => $body:expr) => {
        (0..$count).for_each(|$i: usize| $body)
    };
}

/// Gives a closure a place where stable Rust lets it carry `#[inline(always)]`.
#[inline(always)]
pub fn always_inline<F>(closure: F) -> F {
    closure
}
