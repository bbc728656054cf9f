//! The mean, the variance and the norm. No step overflows or underflows if the result fits its type.

use super::accumulators::{CountedSum, Moments, SumOfSquares};
use super::reductions::{Opaque, Real, reduction};
use super::traits::Reduce;
use super::{declare, inlined};
use crate::collective::cascade::{Batch, fold_batch};
use crate::io::columns::Packed;
use warpcraft_std::number::{Number, Primitive};

declare! {
    /// The mean: `f64` for integers, and at least `f32` for floats. That of no elements is NaN.
    pub struct Mean;
    /// The square root of the sum of squares, in the type of [`Mean`].
    pub struct L2Norm;
}

declare! {
    /// The variance, in the type of [`Mean`]. It stays accurate when the mean is far from zero.
    pub struct Variance {
        /// Subtracted from the count before dividing: 0 for a population, 1 for a sample.
        pub ddof: u32,
    }
}

/// The unguarded steps of an op whose accumulator has `push` and `is_ordinary`.
macro_rules! unguarded {
    (finish($this:pat, $total:pat) = $finish:expr) => {
        #[inline(always)]
        fn __push(&self, Opaque(acc): &mut Self::Acc, _: u64, x: T) -> bool {
            acc.push(x.cast())
        }

        #[inline(always)]
        fn __is_ordinary(&self, Opaque(acc): Self::Acc) -> bool {
            acc.is_ordinary()
        }

        #[inline(always)]
        fn __finish_ordinary(&self, Opaque(total): Self::Acc) -> Real<T> {
            let ($this, $total) = (self, total);
            $finish
        }
    };
}

reduction!(Mean: T => Opaque<CountedSum<T>> => Real<T> {
    identity = Opaque(CountedSum::of(0, Number::ZERO));
    map(x) = Opaque(CountedSum::of(1, x.cast()));
    combine(Opaque(a), Opaque(b)) = Opaque(a.add(b, |_| -Real::<T>::ZERO));
    finish(_, Opaque(total)) = total.mean();
    unguarded!(finish(_, total) = total.unscaled_mean());

    const __IS_PAIRWISE: bool = true;

    #[inline(always)]
    fn __map_batch<B: Packed>(&self, len: usize, element: impl Fn(usize) -> T) -> Self::Acc {
        if const { !T::__KIND.is_float() && size_of::<T>() < 8 } {
            // Adding integers is exact, and spares a conversion for each.
            let term = inlined!(|k: usize| element(k).cast::<T::PartialSum>());
            return Opaque(CountedSum::of(len, fold_batch::<B, _>(len, term, Primitive::sum_of).cast()));
        }
        let sum = inlined!(|root: Real<T>| {
            fold_batch::<B, _>(len, inlined!(|k: usize| element(k).cast::<Real<T>>() * (root * root)), Primitive::sum_of)
        });
        let plain = CountedSum::of(len, sum(Number::ONE));
        Opaque(if plain.has_overflowed() { CountedSum::scaled(len, sum) } else { plain })
    }
});

reduction!(Variance: T => Opaque<Moments<T>> => Real<T> {
    identity = Opaque(Moments::none());
    map(x) = Opaque(Moments::of_one(x.cast()));
    combine(Opaque(a), Opaque(b)) = Opaque(a.add(b));
    finish(op, Opaque(total)) = total.variance(op.ddof);
    unguarded!(finish(op, total) = total.unscaled_variance(op.ddof));

    const __IS_PAIRWISE: bool = true;

    #[inline(always)]
    fn __map_batch<B: Packed>(&self, len: usize, element: impl Fn(usize) -> T) -> Self::Acc {
        if const { !T::__KIND.is_float() && size_of::<T>() <= 2 } {
            return Opaque(Moments::of_integers::<B>(len, inlined!(|k: usize| element(k).cast())));
        }
        Opaque(Moments::of_batch::<B>(len, inlined!(|k: usize| element(k).cast())))
    }
});

reduction!(L2Norm: T => Opaque<SumOfSquares<T>> => Real<T> {
    identity = Opaque(SumOfSquares::unscaled(Number::ZERO));
    map(x) = Opaque(SumOfSquares::of_batch::<Batch<1>>(1, |_| x.cast()));
    combine(Opaque(a), Opaque(b)) = Opaque(a.add(b));
    finish(_, Opaque(total)) = total.root();
    unguarded!(finish(_, total) = total.unscaled_root());

    const __IS_PAIRWISE: bool = true;

    #[inline(always)]
    fn __map_batch<B: Packed>(&self, len: usize, element: impl Fn(usize) -> T) -> Self::Acc {
        if const { size_of::<T>() == 1 } {
            // The squares of a batch of bytes fit an `i32`, which spares a conversion for each.
            let square = inlined!(|k: usize| element(k).cast::<i32>() * element(k).cast::<i32>());
            return Opaque(SumOfSquares::unscaled(fold_batch::<B, _>(len, square, Primitive::sum_of).cast()));
        }
        Opaque(SumOfSquares::of_batch::<B>(len, inlined!(|k: usize| element(k).cast())))
    }
});
