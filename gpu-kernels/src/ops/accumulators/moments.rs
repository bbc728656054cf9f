//! The count, the mean and the sum of squared deviations, joined as Chan, Golub and LeVeque do (1979).
//!
//! Their update subtracts two means. When the spread is tiny beside the mean, a mean rounded to one float has lost what
//! that difference needs, so here a mean is the sum of two floats.

use super::{CountedSum, can_leave_range, is_moderate};
use crate::collective::cascade::fold_batch;
use crate::io::columns::{Packed, Plain};
use crate::ops::inlined;
use warpcraft_std::float::Float;
use warpcraft_std::number::{Number, Primitive};
use warpcraft_std::recip_of_normal;

/// What the variance of some `T`s needs.
///
/// The squares need no guard against underflow: each loses at most half the smallest denormal, and the variance divides
/// their sum by their number.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Moments<T: Number> {
    /// The sum of the squared deviations from the mean.
    squares: CountedSum<T>,
    /// The mean times `Self::SHRINK`, as a high and a low part.
    mean: [T::Real; 2],
}

impl<T: Number> Plain<()> for Moments<T> {}

/// `high + low` rounded, and what the rounding lost (Dekker's Fast2Sum).
#[inline(always)]
fn renormalised<F: Float>(high: F, low: F) -> [F; 2] {
    let sum = high + low;
    [sum, low - (sum - high)]
}

/// The reciprocal of a count that is not zero.
#[inline(always)]
fn recip_of_count<F: Float>(count: F) -> F {
    if const { size_of::<F>() == 4 } { recip_of_normal(count.cast()).cast() } else { count.recip() }
}

impl<T: Number> Moments<T> {
    /// Means are held halved where the distance between two could overflow.
    const SHRINK: f64 = if can_leave_range::<T>() { 0.5 } else { 1.0 };

    #[inline(always)]
    pub(in crate::ops) fn none() -> Self {
        Self { squares: CountedSum::of(0, Number::ZERO), mean: [Number::ZERO; 2] }
    }

    /// The product with zero makes the variance of an infinity NaN.
    #[inline(always)]
    pub(in crate::ops) fn of_one(x: T::Real) -> Self {
        Self { squares: CountedSum::of(1, x * Number::ZERO), mean: [x * Self::SHRINK.cast(), Number::ZERO] }
    }

    /// The two-pass algorithm, on the elements' distances from the first.
    #[inline(always)]
    pub(in crate::ops) fn of_batch<B: Packed>(len: usize, element: impl Fn(usize) -> T::Real) -> Self {
        let (pivot, shrink) = (element(0), Self::SHRINK.cast::<T::Real>());
        let share = (len as u32).cast::<T::Real>().recip();
        // The mean distance and the sum of squares, of the elements multiplied by `factor`.
        let passes = inlined!(|factor: T::Real| {
            let distance = inlined!(|k: usize| element(k) * factor - pivot * factor);
            let mean = fold_batch::<B, _>(len, distance, Primitive::sum_of) * share;
            let square = inlined!(|k: usize| (distance(k) - mean) * (distance(k) - mean));
            (mean, fold_batch::<B, _>(len, square, Primitive::sum_of))
        });
        let (distance, sum) = passes(Number::ONE);
        let mut moments =
            Self { squares: CountedSum::of(len, sum), mean: [pivot * shrink, distance * shrink] };
        if moments.squares.has_overflowed() {
            let scaled = inlined!(|root: T::Real| {
                let (distance, sum) = passes(root);
                moments.mean = renormalised(pivot * shrink, distance * (shrink / root));
                sum
            });
            moments.squares = CountedSum::scaled(len, scaled);
        }
        moments
    }

    /// [`of_batch`](Self::of_batch) for integers of up to 16 bits. Their sums are exact, and need no conversion for each.
    #[inline(always)]
    pub(in crate::ops) fn of_integers<B: Packed>(len: usize, element: impl Fn(usize) -> i32) -> Self {
        let square = inlined!(|k: usize| i64::from(element(k)) * i64::from(element(k)));
        let sum = fold_batch::<B, _>(len, &element, |a, b| a + b);
        let squares = match size_of::<T>() {
            1 => fold_batch::<B, _>(len, inlined!(|k: usize| square(k) as i32), |a, b| a + b).into(),
            _ => fold_batch::<B, _>(len, square, |a, b| a + b),
        };
        let (pivot, count, share) = (element(0), len as i32, (len as u32).cast::<T::Real>().recip());
        let deviations =
            (i64::from(count) * squares - i64::from(sum) * i64::from(sum)).cast::<T::Real>() * share;
        Self {
            squares: CountedSum::of(len, deviations),
            mean: [pivot.cast(), (sum - count * pivot).cast::<T::Real>() * share],
        }
    }

    #[inline(always)]
    pub(in crate::ops) fn add(self, other: Self) -> Self {
        // Stepping from the larger part's mean keeps the step, and so its rounding error, small.
        let (ours, theirs) = (self.squares.count(), other.squares.count());
        let (from, to) = if ours < theirs { (other.mean, self.mean) } else { (self.mean, other.mean) };
        let (fewer, more) = if ours < theirs { (ours, theirs) } else { (theirs, ours) };
        let share = fewer * recip_of_count((ours + theirs).max(Number::ONE));
        let distance = (to[0] - from[0]) + (to[1] - from[1]);
        let weight = share * more * (1.0 / (Self::SHRINK * Self::SHRINK)).cast();
        let between = |root: T::Real| (distance * root) * (distance * root * weight);
        Self {
            squares: self.squares.add(other.squares, between),
            mean: renormalised(from[0], from[1] + distance * share),
        }
    }

    #[inline(always)]
    pub(in crate::ops) fn is_ordinary(self) -> bool {
        self.squares.is_ordinary() & is_moderate::<T>(self.mean[0]) & is_moderate::<T>(self.mean[1])
    }

    /// Welford's update (1962), which moves only the low part of the mean. Returns whether `x` is moderate.
    #[inline(always)]
    pub(in crate::ops) fn push(&mut self, x: T::Real) -> bool {
        let shrunk = x * Self::SHRINK.cast();
        let high = if self.squares.count == Number::ZERO { shrunk } else { self.mean[0] };
        let distance = (shrunk - high) - self.mean[1];
        let step = distance * recip_of_count(self.squares.count + Number::ONE);
        self.squares.push(distance * (1.0 / (Self::SHRINK * Self::SHRINK)).cast() * (distance - step));
        self.mean = [high, self.mean[1] + step];
        is_moderate::<T>(x)
    }

    #[inline(always)]
    pub(in crate::ops) fn unscaled_variance(self, ddof: u32) -> T::Real {
        self.squares.sum / (self.squares.count - ddof.cast()).max(Number::ZERO)
    }

    #[inline(always)]
    pub(in crate::ops) fn variance(self, ddof: u32) -> T::Real {
        self.squares.over((self.squares.count() - ddof.cast()).max(Number::ZERO))
    }
}
