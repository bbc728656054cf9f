//! The built-in reductions, but for those in [`statistics`](super::statistics).

use super::traits::Reduce;
use super::{declare, inlined};
use crate::collective::cascade::fold_batch;
use crate::io::columns::{Columns, Packed, Plain};
use warpcraft_std::number::{Kind, Number, Primitive};
use warpcraft_std::{add_bytes, unroll};

declare! {
    /// The sum, widened: integers to 64 bits, in which they wrap, and halves to `f32`.
    pub struct Sum;
    /// The product, widened as [`Sum`] is.
    pub struct Product;
    /// The sum of the products of two zipped inputs, widened as [`Sum`] is.
    pub struct Dot;
    /// As a reduction the smallest element, and as a map the smaller of two zipped inputs. A NaN wins.
    pub struct Min;
    /// As a reduction the largest element, and as a map the larger of two zipped inputs. A NaN wins.
    pub struct Max;
    /// The row-major index of the first smallest element, or of the first NaN.
    pub struct ArgMin;
    /// The row-major index of the first largest element, or of the first NaN.
    pub struct ArgMax;
    /// 1 if any element is not zero, else 0.
    pub struct Any;
    /// 1 if no element is zero, else 0.
    pub struct All;
    /// The number of elements that are not zero.
    pub struct CountNonzero;
}

/// Implements a commutative reduction.
macro_rules! reduction {
    (
        $op:ident: $input:ty => $acc:ty => $output:ty {
            identity = $identity:expr;
            map($x:pat) = $map:expr;
            combine($a:pat, $b:pat) = $combine:expr;
            finish($this:pat, $total:pat) = $finish:expr;
            $($rest:tt)*
        }
    ) => {
        impl<T: Number> Reduce<$input> for $op {
            type Acc = $acc;
            type Output = $output;
            const COMMUTATIVE: bool = true;

            #[inline(always)]
            fn identity(&self) -> $acc {
                $identity
            }

            #[inline(always)]
            fn map(&self, $x: $input) -> $acc {
                $map
            }

            #[inline(always)]
            fn combine(&self, $a: $acc, $b: $acc) -> $acc {
                $combine
            }

            #[inline(always)]
            fn finish(&self, total: $acc) -> $output {
                let ($this, $total) = (self, total);
                $finish
            }

            $($rest)*
        }
    };
}

pub(super) use reduction;

/// Hides an accumulator's type, so that it is not part of the public interface. A caller who needs a value of
/// it, to start an exclusive scan, takes the op's `identity`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Opaque<A>(pub(super) A);

impl<A: Plain<Shape>, Shape> Plain<[Shape; 1]> for Opaque<A> {}

pub(crate) type Wide<T> = <T as Number>::Sum;
pub(crate) type Real<T> = <T as Number>::Real;

reduction!(Sum: T => Wide<T> => Wide<T> {
    identity = Number::ZERO;
    map(x) = x.cast();
    combine(a, b) = Primitive::sum_of(a, b);
    finish(_, total) = total;
    const __IS_SUM: bool = true;
    const __IS_PAIRWISE: bool = T::__KIND.is_float();

    #[inline(always)]
    fn __map_batch<B: Packed>(&self, len: usize, element: impl Fn(usize) -> T) -> Wide<T> {
        fold_batch::<B, _>(len, inlined!(|k: usize| element(k).cast::<T::PartialSum>()), Primitive::sum_of).cast()
    }

    /// Widening each byte to 64 bits would cost more than loading it.
    #[inline(always)]
    unsafe fn __map_pack<C: Columns<Item = T>, P: Packed>(&self, _: u64, pack: &C::Pack) -> Wide<T> {
        if const { size_of::<T>() == 1 && P::LEN == 16 } {
            // SAFETY: the pack is one column of sixteen bytes, all of which have been read.
            let words = unsafe { core::mem::transmute_copy::<C::Pack, [u32; 4]>(pack) };
            let mut sum = 0;
            unroll!(k in 4 => sum = add_bytes(sum, words[k], matches!(T::__KIND, Kind::Signed)));
            return sum.cast();
        }
        // SAFETY: the pack holds `P::LEN` elements, and `k` stays below that.
        let element = |k: usize| unsafe { C::get(pack, k) }.cast::<T::PartialSum>();
        let mut sum = element(0);
        unroll!(k in P::LEN - 1 => sum = Primitive::sum_of(sum, element(k + 1)));
        sum.cast()
    }
});

reduction!(Product: T => Wide<T> => Wide<T> {
    identity = Number::ONE;
    map(x) = x.cast();
    combine(a, b) = Primitive::product_of(a, b);
    finish(_, total) = total;
});

reduction!(Dot: (T, T) => Wide<T> => Wide<T> {
    identity = Number::ZERO;
    map((x, y)) = Primitive::product_of(x.cast(), y.cast());
    combine(a, b) = Primitive::sum_of(a, b);
    finish(_, total) = total;

    const __IS_PAIRWISE: bool = T::__KIND.is_float();
});

macro_rules! extreme {
    ($op:ident $name:literal, $arg:ident $arg_name:literal, $worst:ident, $pick:ident, |$a:ident, $b:ident| $beats:expr) => {
        reduction!($op: T => T => T {
            identity = T::$worst;
            map(x) = x;
            combine(a, b) = T::$pick(a, b);
            finish(_, total) = total;
            const __NEEDS_ELEMENTS: Option<&'static str> = Some($name);
        });

        // The identity has the highest index, so it loses a tie with a real element of its own value.
        reduction!($arg: T => Opaque<(T, u64)> => u64 {
            identity = Opaque((T::$worst, u64::MAX));
            map(x) = Opaque((x, 0));
            combine(Opaque(a), Opaque(b)) = {
                let beats = |$a: T, $b: T| $beats | (T::is_unordered($a) & !T::is_unordered($b));
                Opaque(if beats(b.0, a.0) | (!beats(a.0, b.0) & (b.1 < a.1)) { b } else { a })
            };
            finish(_, Opaque((_, index))) = index;
            const __NEEDS_ELEMENTS: Option<&'static str> = Some($arg_name);
            const __INDEXED: bool = true;

            fn __shifted(Opaque((x, index)): Self::Acc, offset: u64) -> Self::Acc {
                Opaque((x, index.saturating_add(offset)))
            }

            #[inline(always)]
            fn __map_at(&self, index: u64, x: T) -> Self::Acc {
                Opaque((x, index))
            }

            /// Within a batch the later element loses ties, and its offset is mostly a small constant.
            #[inline(always)]
            fn __map_batch_at<B: Packed>(
                &self, len: usize, first: u64, offset: impl Fn(usize) -> u32, element: impl Fn(usize) -> T,
            ) -> Self::Acc {
                #[inline(always)]
                fn best<T: Number, B: Packed>(
                    len: usize, offset: impl Fn(usize) -> u32, element: impl Fn(usize) -> T,
                ) -> (T, u32) {
                    let mut best = (element(0), offset(0));
                    unroll!(k in B::LEN - 1 => if k + 1 < len {
                        let ($a, $b) = (element(k + 1), best.0);
                        if ($beats | T::is_unordered($a)) & !T::is_unordered($b) {
                            best = ($a, offset(k + 1));
                        }
                    });
                    best
                }
                // A narrow element is widened once, and not at each comparison.
                let (best, offset) = if const { size_of::<T>() <= 2 } {
                    let (best, offset) = best::<T::PartialSum, B>(len, offset, inlined!(|k: usize| element(k).cast()));
                    (best.cast(), offset)
                } else {
                    best::<T, B>(len, offset, element)
                };
                Opaque((best, first + u64::from(offset)))
            }
        });
    };
}

extreme!(Min "min", ArgMin "argmin", HIGHEST, minimum_of, |a, b| T::is_less(a, b));
extreme!(Max "max", ArgMax "argmax", LOWEST, maximum_of, |a, b| T::is_less(b, a));

#[inline(always)]
fn is_nonzero<T: Number>(x: T) -> bool {
    x.cast::<T::Sum>() != Number::ZERO
}

reduction!(Any: T => u32 => u8 {
    identity = 0;
    map(x) = is_nonzero(x).into();
    combine(a, b) = a | b;
    finish(_, total) = total as u8;
});

reduction!(All: T => u32 => u8 {
    identity = 1;
    map(x) = is_nonzero(x).into();
    combine(a, b) = a & b;
    finish(_, total) = total as u8;
});

reduction!(CountNonzero: T => u64 => u64 {
    identity = 0;
    map(x) = is_nonzero(x).into();
    combine(a, b) = a + b;
    finish(_, total) = total;
});
