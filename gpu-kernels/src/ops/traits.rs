//! The traits that ops implement.

use super::inlined;
use crate::collective::cascade::fold_batch;
use crate::io::columns::{Columns, Packed};
use core::marker::PhantomData;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::Compiled;
use warpcraft_std::unroll;

/// The key under which a [`Map`] of `T` is compiled.
pub struct MapKey<T>(PhantomData<T>);
/// The key under which a [`Reduce`] of `T` is compiled.
pub struct ReduceKey<T>(PhantomData<T>);
/// The key under which a [`Predicate`] of `T` is compiled.
pub struct PredicateKey<T>(PhantomData<T>);
/// The key under which a [`Compare`] of `T` is compiled.
pub struct CompareKey<T>(PhantomData<T>);
/// The key under which a [`Generate`] of rank `N` is compiled.
pub struct GenerateKey<const N: usize>;

/// Computes each output element from one input element. Mark the impl `#[op]`.
///
/// `T` is a tuple for zipped inputs, and a tuple `Output` goes to separate columns.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op that can map elements of type `{T}`",
    label = "the elements are `{T}`",
    note = "convert them with `cast`, or give the op an `#[op] impl Map<{T}>`; the elements of a zip are tuples",
    note = "code that is written in place goes inside `warpcraft::closure!`"
)]
pub trait Map<T>: Value + Compiled<MapKey<T>> {
    /// A `Pod` type, or a tuple of up to four.
    type Output;

    /// Computes one element.
    fn apply(&self, x: T) -> Self::Output;
}

/// Says which elements to keep or count. Mark the impl `#[op]`.
///
/// `T` is a tuple for zipped inputs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op that can test elements of type `{T}`",
    label = "the elements are `{T}`",
    note = "convert them with `cast`, or give the op an `#[op] impl Predicate<{T}>`; the elements of a zip are tuples",
    note = "code that is written in place goes inside `warpcraft::closure!`"
)]
pub trait Predicate<T>: Value + Compiled<PredicateKey<T>> {
    /// Whether an element passes.
    fn test(&self, x: T) -> bool;
}

/// An order for sorting and merging. Mark the impl `#[op]`.
///
/// `T` is a tuple for zipped inputs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op that can compare elements of type `{T}`",
    label = "the elements are `{T}`",
    note = "convert them with `cast`, or give the op an `#[op] impl Compare<{T}>`; the elements of a zip are tuples",
    note = "code that is written in place goes inside `warpcraft::closure!`"
)]
pub trait Compare<T>: Value + Compiled<CompareKey<T>> {
    /// Whether `a` goes before `b`. It must be a strict weak order, as `<` is on numbers other than NaN.
    fn less(&self, a: T, b: T) -> bool;
}

/// Computes each element from its index in an array of rank `N`. Mark the impl `#[op]`.
///
/// With `N = 1` it fills an array of any rank, and sees positions in row-major order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op that makes an element from its index",
    note = "give it an `#[op] impl Generate<N>`, or write `warpcraft::closure!(|i: usize| -> f32 {{ .. }})`"
)]
pub trait Generate<const N: usize>: Value + Compiled<GenerateKey<N>> {
    /// A `Pod` type, or a tuple of up to four.
    type Output;

    /// Computes one element.
    fn at(&self, index: [usize; N]) -> Self::Output;
}

/// Maps each element to an accumulator, combines those, and finishes the result. Mark the impl `#[op]`.
///
/// It serves reductions, scans and reductions by key.
/// `T` is a tuple for zipped inputs, and a tuple `Output` goes to separate columns.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op that can reduce elements of type `{T}`",
    label = "the elements are `{T}`",
    note = "convert them with `cast`, or give the op an `#[op] impl Reduce<{T}>`; the elements of a zip are tuples",
    note = "code that is written in place goes inside `warpcraft::closure!`"
)]
pub trait Reduce<T>: Value + Compiled<ReduceKey<T>> {
    /// A number, a `Pod` type, or a tuple of those.
    type Acc: Copy;
    /// A `Pod` type, or a tuple of up to four.
    type Output;
    /// Whether `combine` may take its operands in either order, which is faster. Otherwise element order is
    /// kept.
    const COMMUTATIVE: bool = false;

    /// The accumulator that changes nothing when it is combined on either side.
    fn identity(&self) -> Self::Acc;
    /// The accumulator of one element.
    fn map(&self, x: T) -> Self::Acc;
    /// Joins the accumulators of two runs of elements. It must be associative.
    fn combine(&self, a: Self::Acc, b: Self::Acc) -> Self::Acc;
    /// The result for the accumulator of all elements.
    fn finish(&self, total: Self::Acc) -> Self::Output;

    /// The op's name, for the error message, if it has no result for an empty input.
    #[doc(hidden)]
    const __NEEDS_ELEMENTS: Option<&'static str> = None;
    /// Whether `combine` is one addition, which needs few registers.
    #[doc(hidden)]
    const __IS_SUM: bool = false;
    /// Whether `combine` adds floats, so that a long chain of them would lose accuracy. Such an op is commutative
    /// and not indexed. Its elements go through `__map_batch` or short chains, and those through a `Cascade`.
    #[doc(hidden)]
    const __IS_PAIRWISE: bool = false;

    /// Whether `__map_at` reads its index.
    #[doc(hidden)]
    const __INDEXED: bool = false;

    /// `map` for the element at `index` of the reduced axes.
    #[doc(hidden)]
    #[inline(always)]
    fn __map_at(&self, _index: u64, x: T) -> Self::Acc {
        self.map(x)
    }

    /// The accumulator that the same elements would have if their indices were greater by `offset`. Only the host calls it.
    #[doc(hidden)]
    fn __shifted(acc: Self::Acc, _offset: u64) -> Self::Acc {
        acc
    }

    /// Adds the element at `index` to an ordinary accumulator, or to what at most 31 pushes have made of one.
    ///
    /// An op that guards against overflow leaves the guards out here. It returns false for an element that needs them, and
    /// the caller must then start again with `combine`. Such an op is commutative and not indexed.
    #[doc(hidden)]
    #[inline(always)]
    fn __push(&self, acc: &mut Self::Acc, index: u64, x: T) -> bool {
        *acc = self.combine(*acc, self.__map_at(index, x));
        true
    }

    /// Whether `__push` can start from this accumulator. It can from the identity.
    #[doc(hidden)]
    #[inline(always)]
    fn __is_ordinary(&self, _acc: Self::Acc) -> bool {
        true
    }

    /// `finish` for an accumulator that is ordinary, or that `__push` has made.
    #[doc(hidden)]
    #[inline(always)]
    fn __finish_ordinary(&self, total: Self::Acc) -> Self::Output {
        self.finish(total)
    }

    /// The accumulator of `element(0)` to `element(len - 1)`, under the rules of [`fold_batch`].
    #[doc(hidden)]
    #[inline(always)]
    fn __map_batch<B: Packed>(&self, len: usize, element: impl Fn(usize) -> T) -> Self::Acc {
        fold_batch::<B, _>(
            len,
            inlined!(|k: usize| self.map(element(k))),
            inlined!(|a, b| self.combine(a, b)),
        )
    }

    /// [`__map_batch`](Self::__map_batch) for an op that is indexed. Element `k` is at `first + offset(k)`, and those rise.
    #[doc(hidden)]
    #[inline(always)]
    fn __map_batch_at<B: Packed>(
        &self,
        len: usize,
        _first: u64,
        _offset: impl Fn(usize) -> u32,
        element: impl Fn(usize) -> T,
    ) -> Self::Acc {
        self.__map_batch::<B>(len, element)
    }

    /// The accumulator of a whole pack, which starts at `index`.
    ///
    /// # Safety
    /// The pack holds `P::LEN` elements.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __map_pack<C: Columns<Item = T>, P: Packed>(&self, index: u64, pack: &C::Pack) -> Self::Acc {
        if const { Self::__IS_PAIRWISE || Self::__INDEXED } {
            // SAFETY: the pack holds `P::LEN` elements, and a batch asks only for those below its length.
            return self.__map_batch_at::<P>(
                P::LEN,
                index,
                inlined!(|k: usize| k as u32),
                inlined!(|k: usize| unsafe { C::get(pack, k) }),
            );
        }
        // SAFETY: the pack holds `P::LEN` elements, and `k` stays below that.
        let element = warpcraft_std::always_inline(
            #[inline(always)]
            |k: usize| self.__map_at(index + k as u64, unsafe { C::get(pack, k) }),
        );
        let mut acc = element(0);
        unroll!(k in P::LEN - 1 => acc = self.combine(acc, element(k + 1)));
        acc
    }
}
