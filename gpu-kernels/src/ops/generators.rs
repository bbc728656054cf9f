//! The built-in fills.

use super::declare;
use super::traits::{Generate, Map};
use core::marker::PhantomData;
use warpcraft_std::float::Float;
use warpcraft_std::number::{Kind, Number, Primitive};

declare! {
    /// The same value everywhere.
    pub struct Constant<T> {
        /// The value.
        pub value: T,
    }
    /// Each element's index, converted as `as` does.
    pub struct Arange<T> {
        to: PhantomData<T>,
    }
    /// Random numbers, equally likely from `low` up to but not including `high`.
    pub struct Uniform<T> {
        /// Chooses the sequence.
        pub seed: u64,
        /// The lowest value.
        pub low: T,
        /// Above every value.
        pub high: T,
    }
    /// Normally distributed random numbers.
    pub struct Normal<T> {
        /// Chooses the sequence.
        pub seed: u64,
        /// Their mean.
        pub mean: T,
        /// Their standard deviation.
        pub deviation: T,
    }
}

macro_rules! generators {
    ($($op:ident where T: $bound:ident, |$this:pat_param, $index:pat_param| $body:expr;)*) => {$(
        impl<T: $bound> Generate<1> for $op<T> {
            type Output = T;

            #[inline(always)]
            fn at(&self, [index]: [usize; 1]) -> T {
                let ($this, $index) = (self, index as u64);
                $body
            }
        }
    )*};
}

generators! {
    Constant where T: Number, |op, _| op.value;
    Arange where T: Number, |_, index| index.cast();
    Uniform where T: Number, |op, index| uniform(random(op.seed, index), op.low, op.high);
    Normal where T: Float, |op, index| {
        (op.mean.cast::<T::Real>() + op.deviation.cast::<T::Real>() * normal(random(op.seed, index))).cast()
    };
}

/// In an expression, a random fill is a map of the index.
macro_rules! maps_of_the_index {
    ($($op:ident: $bound:ident),*) => {$(
        impl<T: $bound> Map<u64> for $op<T> {
            type Output = T;

            #[inline(always)]
            fn apply(&self, index: u64) -> T {
                self.at([index as usize])
            }
        }
    )*};
}
maps_of_the_index!(Uniform: Number, Normal: Float);

/// The finaliser of SplitMix64. It is one-to-one.
#[inline(always)]
pub(crate) fn scramble(z: u64) -> u64 {
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Output `index` of the SplitMix64 generator (Steele, Lea and Flood), from a scrambled seed.
#[inline(always)]
pub(crate) fn random(seed: u64, index: u64) -> u64 {
    scramble(scramble(seed).wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// A float in `[0, 1)` from as many of the top bits as it can hold.
#[inline(always)]
fn unit<F: Float>(bits: u64) -> F {
    let digits = if let Kind::Float { fraction_bits } = F::__KIND { fraction_bits + 1 } else { 1 };
    (bits >> (64 - digits)).cast::<F>() / (1u64 << digits).cast()
}

/// Scales 64 random bits to `low..high`. A float that rounds up to `high` becomes `low`.
#[inline(always)]
fn uniform<T: Number>(bits: u64, low: T, high: T) -> T {
    if T::__KIND.is_float() {
        let start = low.cast::<T::Real>();
        let end = high.cast::<T::Real>();
        let x = (start + unit::<T::Real>(bits) * (end - start)).cast();
        if T::is_less(x, high) { x } else { low }
    } else {
        let width = high.cast::<u64>().wrapping_sub(low.cast());
        Primitive::sum_of(low, (((u128::from(bits) * u128::from(width)) >> 64) as u64).cast())
    }
}

/// A standard normal number by Marsaglia's polar method. Each element has its own `seed`, so rejections in
/// one do not shift the draws of another.
#[inline(never)]
fn normal<F: Float>(seed: u64) -> F {
    let (two, mut draws) = (F::ONE + F::ONE, 0);
    loop {
        let signed = |draw: u64| unit::<F>(random(seed, draw)) * two - F::ONE;
        let x = signed(draws);
        let y = signed(draws + 1);
        let square = x * x + y * y;
        if F::ZERO < square && square < F::ONE {
            return x * (-two * square.ln() / square).sqrt();
        }
        draws += 2;
    }
}
