//! The methods of a [`Map`] and of a [`Reduce`], as fragments.

use super::{Fragment, MOST_WORDS};
use crate::collective::cascade;
use crate::io::columns::Columns;
use crate::io::port::{Port, words_of};
use crate::ops::inlined;
use crate::ops::traits::{Map, Reduce};
use core::marker::PhantomData;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::{layout_of, mix};

/// Takes an element of the columns `I`, and gives what the op makes of it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call<F, I, O>(F, PhantomData<(I, O)>);

// SAFETY: the struct is `repr(C)`, and the words are those of the two sides.
unsafe impl<F: Map<I::Item, Output = O::Item>, I: Columns, O: Columns> Fragment for Call<F, I, O> {
    const NAME: &'static str = "call";
    const ELEMENTS: u64 = mix(mix(I::LAYOUT, O::LAYOUT), <F as Value>::ELEMENTS);
    const WORDS: [usize; 2] = [words_of(I::SIZES), words_of(O::SIZES)];

    #[inline(always)]
    unsafe fn run(&self, port: &mut Port) {
        // SAFETY: the port has the words of both sides.
        unsafe {
            let x = I::take(port);
            O::give(port, self.0.apply(x));
        }
    }
}

/// A reduction from the columns `I` to the columns `O`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reducing<R, I, O>(R, PhantomData<(I, O)>);

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Reducing<R, I, O> {
    const ELEMENTS: u64 = mix(mix(I::LAYOUT, O::LAYOUT), mix(layout_of::<R::Acc>(), <R as Value>::ELEMENTS));
    const ACC: usize = size_of::<R::Acc>().div_ceil(4);
    const ITEM: usize = words_of(I::SIZES);
}

/// The most elements that [`Batch`] takes.
pub const BATCH: usize = 8;

/// Defines a fragment for each method. The brackets hold the words that it takes and gives.
macro_rules! methods {
    ($(
        $(#[$doc:meta])*
        $name:ident $entry:literal, [$taken:expr, $given:expr] $(if $exists:expr)?, |$op:ident, $port:ident| $body:block
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<R, I, O>(Reducing<R, I, O>);

        // SAFETY: the struct is `repr(C)`, and the words are those of the values that its manual lists.
        unsafe impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Fragment for $name<R, I, O> {
            const NAME: &'static str = $entry;
            const ELEMENTS: u64 = Reducing::<R, I, O>::ELEMENTS;
            const WORDS: [usize; 2] = [$taken, $given];
            $(const EXISTS: bool = ($exists) && $taken <= MOST_WORDS;)?

            #[inline(always)]
            unsafe fn run(&self, $port: &mut Port) {
                let $op = &self.0.0;
                // SAFETY: the port holds those values, and each accumulator in it came from this op.
                unsafe { $body }
            }
        }
    )*};
}

methods! {
    /// Gives the identity.
    Identity "identity", [0, Reducing::<R, I, O>::ACC], |op, port| {
        port.give(op.identity());
    }

    /// Takes an accumulator, an element's `u64` index and the element, and gives the accumulator with that added.
    Fold "fold", [Reducing::<R, I, O>::ACC + 2 + Reducing::<R, I, O>::ITEM, Reducing::<R, I, O>::ACC], |op, port| {
        let (acc, index, x) = (port.take(), port.take(), I::take(port));
        port.give(op.combine(acc, op.__map_at(index, x)));
    }

    /// Takes an accumulator, a `u32` from 1 to [`BATCH`], and `BATCH` elements. It gives the accumulator with that many of
    /// them added. An indexed op then also takes a `u64` index, and a rising `u32` offset from it for each element. Only
    /// those ops, sums and statistics have it, since they gain by it.
    Batch "batch",
    [
        Reducing::<R, I, O>::ACC + 1 + BATCH * Reducing::<R, I, O>::ITEM + R::__INDEXED as usize * (2 + BATCH),
        Reducing::<R, I, O>::ACC
    ]
    if R::__IS_PAIRWISE || R::__IS_SUM || R::__INDEXED,
    |op, port| {
        let (acc, len) = (port.take(), port.take::<u32>() as usize);
        let from = inlined!(|word: usize| Port { input: port.input.add(word), output: port.output });
        let (element, end) = (inlined!(|k: usize| I::take(&mut from(k * Reducing::<R, I, O>::ITEM))), BATCH * Reducing::<R, I, O>::ITEM);
        let first = if R::__INDEXED { from(end).take() } else { 0 };
        let batch = op.__map_batch_at::<cascade::Batch<BATCH>>(len, first, inlined!(|k: usize| from(end + 2 + k).take()), element);
        port.give(op.combine(acc, batch));
    }

    /// Takes two accumulators, and gives their combination.
    Combine "combine", [2 * Reducing::<R, I, O>::ACC, Reducing::<R, I, O>::ACC], |op, port| {
        let (a, b) = (port.take(), port.take());
        port.give(op.combine(a, b));
    }

    /// Takes an accumulator, and gives its result.
    Finish "finish", [Reducing::<R, I, O>::ACC, words_of(O::SIZES)], |op, port| {
        let total = port.take();
        O::give(port, op.finish(total));
    }
}
