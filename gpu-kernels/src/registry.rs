//! The one list of the kernels that ship as PTX.
//!
//! Each line reads
//!
//! ```text
//! "instance" [T: Bound] Type as Key => entries(arguments);
//! ```
//!
//! - `Type` is an op or a kernel, compiled for every `T` of the sealed `Bound`. With `[]` it is compiled once.
//! - `Key` is the op's role, such as `MapKey<T>`, or `()` for a kernel that takes no op.
//! - `entries` is the macro that lists the kernels of that role, or `kernel_entry` with the kernel's `NAME`.
//!   A suffix such as `@merge` takes only some of the role's kernels.
//!
//! A line does three things, so they cannot disagree. It emits the entry points, which are named
//! `NAME__instance__T`. It implements `Compiled`, without which the host's launch does not compile. And it adds the
//! entry points to `for_each_entry`, which tests compare with the archive.

use crate::fused::{Arrive, Await, Fetch, Partner, Pasted, Peers, Place, Publish, Rank, SyncWarp, Ticket};
use crate::group::histogram::Histogram;
use crate::group::segment_ids::SegmentIds;
use crate::group::segments::CheckOffsets;
use crate::io::quad::Quad;
use crate::map::each::Each;
use crate::ops::arithmetic::{Abs, Add, Cast, Div, Exp, Ln, Mul, Neg, Sqrt, Sub};
use crate::ops::bytes;
use crate::ops::generators::{Arange, Constant, Normal, Uniform};
use crate::ops::internal::{Canonical, NarrowSum, Rising};
use crate::ops::key::{Key, Ranking};
use crate::ops::operators as o;
use crate::ops::reductions::{All, Any, ArgMax, ArgMin, CountNonzero, Dot, Max, Min, Product, Sum};
#[allow(unused_imports, reason = "a GPU build with no entry points")]
use crate::ops::reductions::{Real, Wide};
use crate::ops::statistics::{L2Norm, Mean, Variance};
use crate::ops::traits::{CompareKey, GenerateKey, MapKey, ReduceKey};
use crate::permute::{CombiningAdd, Gather, PermuteDirect, PermuteTiled, Scatter, TransposePacked};
use crate::quantile::RadixSelect;
use crate::sample::SampleRows;
use crate::search::{Search, SearchRows};
use crate::select::{Masked, NewKeys, Nonzero, RunLengths, Select};
use crate::sort::segmented::{Classify, Packed, Partition, SortShort, Triple};
use crate::sort::{
    Buckets, FloatKeysOnly, KeyEnds, LocalSort, RepeatKeys, SortFew, SortHistogram, SortPass, SortSample,
    TopK, TopKIndices,
};
use crate::table::{NumberKeys, Probe, SetOperation, SetSplits};
use crate::{compare_entries, generate_entries, map_entries, reduce_entries};
use half::{bf16, f16};
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::float::Float;
use warpcraft_std::kernel::{Code, Compiled, Ptx};
use warpcraft_std::number::{Integer, Number};

/// Emits the entry point of a kernel that takes no op.
macro_rules! kernel_entry {
    ($emit:path, $instance:expr, $kernel:ty, $name:literal) => {
        $emit!(concat!($name, "__", $instance), $kernel);
    };
}

/// Calls `$entries` once for each choice of the type parameters, which it defines as aliases.
macro_rules! instances {
    ([] $instance:expr, $entries:ident($emit:path, [$($part:tt)*] $($arguments:tt)*)) => {
        $entries!($emit, $($part)* $instance, $($arguments)*);
    };
    ([$t:ident Number $($more:tt)*] $($rest:tt)*) => {
        instances!(@ $t [u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64] [$($more)*] $($rest)*);
    };
    ([$t:ident Integer $($more:tt)*] $($rest:tt)*) => {
        instances!(@ $t [u8 u16 u32 u64 i8 i16 i32 i64] [$($more)*] $($rest)*);
    };
    ([$t:ident AtomicNumber $($more:tt)*] $($rest:tt)*) => {
        instances!(@ $t [u32 u64 i32 i64 f32 f64] [$($more)*] $($rest)*);
    };
    ([$t:ident Float $($more:tt)*] $($rest:tt)*) => {
        instances!(@ $t [f16 bf16 f32 f64] [$($more)*] $($rest)*);
    };
    ([$t:ident Key $($more:tt)*] $($rest:tt)*) => {
        instances!(@ $t [u8 u16 u32 u64] [$($more)*] $($rest)*);
    };
    (@ $t:ident [$($type:ident)*] $more:tt $instance:expr, $entries:ident $arguments:tt) => {$({
        #[allow(dead_code, reason = "a GPU build with no entry points")]
        type $t = $type;
        instances!($more concat!($instance, "__", stringify!($type)), $entries $arguments);
    })*};
}

macro_rules! registry {
    ($(
        $instance:literal [$($t:ident: $bound:ident),*] $type:ty as $key:ty
            => $entries:ident $(@$part:ident)? ($($arguments:tt)*);
    )*) => {
        $(
            // SAFETY: `instances!` below compiles this type for every member of each sealed bound, under these names.
            unsafe impl<$($t: $bound),*> Compiled<$key> for $type {
                fn __code() -> Code {
                    let parts = [$instance, $($t::__NAME,)* "", ""];
                    Code { ptx: Ptx::BuiltIn, instance: [parts[0], parts[1], parts[2]] }
                }
            }
        )*

        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            $(instances!([$($t $bound)*] $instance, $entries(warpcraft_std::entry, [$(@$part)?] $type, $($arguments)*));)*
        };

        /// Calls `visit` with the name of each entry point, and the summary of its types that `interface_of` gives.
        #[cfg(not(target_arch = "nvptx64"))]
        #[inline]
        pub fn for_each_entry(visit: &mut dyn FnMut(&'static str, u64)) {
            macro_rules! list {
                ($name:expr, $kernel:ty) => {
                    visit($name, const { warpcraft_std::kernel::interface_of::<$kernel>() })
                };
            }
            $(instances!([$($t $bound)*] $instance, $entries(list, [$(@$part)?] $type, $($arguments)*));)*
        }
    };
}

registry! {
    // map
    "add" [T: Number] Add as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "sub" [T: Number] Sub as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "mul" [T: Number] Mul as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "div" [T: Number] Div as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "min" [T: Number] Min as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "max" [T: Number] Max as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "neg" [T: Number] Neg as MapKey<T> => map_entries @call ((T,), (T,));
    "abs" [T: Number] Abs as MapKey<T> => map_entries @call ((T,), (T,));
    "sqrt" [T: Float] Sqrt as MapKey<T> => map_entries @call ((T,), (T,));
    "exp" [T: Float] Exp as MapKey<T> => map_entries @call ((T,), (T,));
    "ln" [T: Float] Ln as MapKey<T> => map_entries @call ((T,), (T,));
    "cast" [T: Number, U: Number] Cast<U> as MapKey<T> => map_entries @call ((T,), (U,));
    "constant" [T: Number] Constant<T> as GenerateKey<1> => generate_entries(1, (T,));
    "arange" [T: Number] Arange<T> as GenerateKey<1> => generate_entries(1, (T,));
    "uniform" [T: Number] Uniform<T> as GenerateKey<1> => generate_entries(1, (T,));
    "normal" [T: Float] Normal<T> as GenerateKey<1> => generate_entries(1, (T,));

    // fused
    "rem" [T: Number] o::Rem as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "choose" [T: Number] o::Choose as MapKey<(u8, T, T)> => map_entries @call ((u8, T, T), (T,));
    "less" [T: Number] o::Less as MapKey<(T, T)> => map_entries @call ((T, T), (u8,));
    "less_or_equal" [T: Number] o::LessOrEqual as MapKey<(T, T)> => map_entries @call ((T, T), (u8,));
    "equal" [T: Number] o::Equal as MapKey<(T, T)> => map_entries @call ((T, T), (u8,));
    "and" [T: Integer] o::And as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "or" [T: Integer] o::Or as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "xor" [T: Integer] o::Xor as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "shl" [T: Integer] o::Shl as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "shr" [T: Integer] o::Shr as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "floor" [T: Float] o::Floor as MapKey<T> => map_entries @call ((T,), (T,));
    "ceil" [T: Float] o::Ceil as MapKey<T> => map_entries @call ((T,), (T,));
    "trunc" [T: Float] o::Trunc as MapKey<T> => map_entries @call ((T,), (T,));
    "round" [T: Float] o::Round as MapKey<T> => map_entries @call ((T,), (T,));
    "fract" [T: Float] o::Fract as MapKey<T> => map_entries @call ((T,), (T,));
    "recip" [T: Float] o::Recip as MapKey<T> => map_entries @call ((T,), (T,));
    "cbrt" [T: Float] o::Cbrt as MapKey<T> => map_entries @call ((T,), (T,));
    "exp2" [T: Float] o::Exp2 as MapKey<T> => map_entries @call ((T,), (T,));
    "exp_m1" [T: Float] o::ExpM1 as MapKey<T> => map_entries @call ((T,), (T,));
    "ln_1p" [T: Float] o::Ln1p as MapKey<T> => map_entries @call ((T,), (T,));
    "log2" [T: Float] o::Log2 as MapKey<T> => map_entries @call ((T,), (T,));
    "log10" [T: Float] o::Log10 as MapKey<T> => map_entries @call ((T,), (T,));
    "sin" [T: Float] o::Sin as MapKey<T> => map_entries @call ((T,), (T,));
    "cos" [T: Float] o::Cos as MapKey<T> => map_entries @call ((T,), (T,));
    "tan" [T: Float] o::Tan as MapKey<T> => map_entries @call ((T,), (T,));
    "asin" [T: Float] o::Asin as MapKey<T> => map_entries @call ((T,), (T,));
    "acos" [T: Float] o::Acos as MapKey<T> => map_entries @call ((T,), (T,));
    "atan" [T: Float] o::Atan as MapKey<T> => map_entries @call ((T,), (T,));
    "sinh" [T: Float] o::Sinh as MapKey<T> => map_entries @call ((T,), (T,));
    "cosh" [T: Float] o::Cosh as MapKey<T> => map_entries @call ((T,), (T,));
    "tanh" [T: Float] o::Tanh as MapKey<T> => map_entries @call ((T,), (T,));
    "erf" [T: Float] o::Erf as MapKey<T> => map_entries @call ((T,), (T,));
    "round_ties_even" [T: Float] o::RoundTiesEven as MapKey<T> => map_entries @call ((T,), (T,));
    "sigmoid" [T: Float] o::Sigmoid as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_exp" [T: Float] o::FastExp as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_ln" [T: Float] o::FastLn as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_sin" [T: Float] o::FastSin as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_cos" [T: Float] o::FastCos as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_tanh" [T: Float] o::FastTanh as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_erf" [T: Float] o::FastErf as MapKey<T> => map_entries @call ((T,), (T,));
    "fast_sigmoid" [T: Float] o::FastSigmoid as MapKey<T> => map_entries @call ((T,), (T,));
    "copysign" [T: Float] o::Copysign as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "hypot" [T: Float] o::Hypot as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "powf" [T: Float] o::Powf as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "atan2" [T: Float] o::Atan2 as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "fmin" [T: Float] o::Fmin as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "fmax" [T: Float] o::Fmax as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "fast_powf" [T: Float] o::FastPowf as MapKey<(T, T)> => map_entries @call ((T, T), (T,));
    "mul_add" [T: Float] o::MulAdd as MapKey<(T, T, T)> => map_entries @call ((T, T, T), (T,));
    "powi" [T: Float] o::Powi as MapKey<(T, i32)> => map_entries @call ((T, i32), (T,));
    "lookup" [T: Key] o::Lookup<T> as MapKey<u64> => map_entries @call ((u64,), (T,));
    "uniform" [T: Number] Uniform<T> as MapKey<u64> => map_entries @call ((u64,), (T,));
    "normal" [T: Float] Normal<T> as MapKey<u64> => map_entries @call ((u64,), (T,));
    "bytes_add" [] bytes::Add as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_sub" [] bytes::Sub as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_equal" [] bytes::Equal as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_less" [] bytes::Less as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_less_or_equal" [] bytes::LessOrEqual as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_min" [] bytes::Min as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_max" [] bytes::Max as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_signed_less" [] bytes::SignedLess as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_signed_less_or_equal" [] bytes::SignedLessOrEqual as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_signed_min" [] bytes::SignedMin as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_signed_max" [] bytes::SignedMax as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_mul_by" [] bytes::MulBy as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_shl_by" [] bytes::ShlBy as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_shr_by" [] bytes::ShrBy as MapKey<(u32, u32)> => map_entries @call ((u32, u32), (u32,));
    "bytes_choose" [] bytes::Choose as MapKey<(u32, u32, u32)> => map_entries @call ((u32, u32, u32), (u32,));
    "any" [] Pasted<Ticket> as () => kernel_entry("ticket");
    "any" [] Pasted<Arrive> as () => kernel_entry("arrive");
    "any" [] Pasted<Publish> as () => kernel_entry("publish");
    "any" [] Pasted<Await> as () => kernel_entry("await");
    "any" [] Pasted<Rank> as () => kernel_entry("rank");
    "any" [] Pasted<Place> as () => kernel_entry("place");
    "any" [] Pasted<Peers> as () => kernel_entry("peers");
    "any" [] Pasted<Partner> as () => kernel_entry("partner");
    "any" [] Pasted<Fetch> as () => kernel_entry("fetch");
    "any" [] Pasted<SyncWarp> as () => kernel_entry("sync_warp");

    // reduce and scan
    "sum" [T: Number] Sum as ReduceKey<T> => reduce_entries((T,), (Wide<T>,));
    "product" [T: Number] Product as ReduceKey<T> => reduce_entries((T,), (Wide<T>,));
    "dot" [T: Number] Dot as ReduceKey<(T, T)> => reduce_entries((T, T), (Wide<T>,));
    "min" [T: Number] Min as ReduceKey<T> => reduce_entries((T,), (T,));
    "max" [T: Number] Max as ReduceKey<T> => reduce_entries((T,), (T,));
    "argmin" [T: Number] ArgMin as ReduceKey<T> => reduce_entries((T,), (u64,));
    "argmax" [T: Number] ArgMax as ReduceKey<T> => reduce_entries((T,), (u64,));
    "mean" [T: Number] Mean as ReduceKey<T> => reduce_entries((T,), (Real<T>,));
    "variance" [T: Number] Variance as ReduceKey<T> => reduce_entries((T,), (Real<T>,));
    "l2_norm" [T: Number] L2Norm as ReduceKey<T> => reduce_entries((T,), (Real<T>,));
    "any" [T: Number] Any as ReduceKey<T> => reduce_entries((T,), (u8,));
    "all" [T: Number] All as ReduceKey<T> => reduce_entries((T,), (u8,));
    "count_nonzero" [T: Number] CountNonzero as ReduceKey<T> => reduce_entries((T,), (u64,));
    "narrow_sum" [T: Integer] NarrowSum as ReduceKey<T> => reduce_entries @scans ((T,), (u32,));

    // select
    "key" [T: Key] Select<Masked<T>> as () => kernel_entry("select_masked");
    "key" [T: Key] Select<NewKeys<T>> as () => kernel_entry("select_new_keys");
    "key" [T: Key] RunLengths<T> as () => kernel_entry("run_lengths");
    "key" [T: Key] Select<Nonzero<T>> as () => kernel_entry("select_nonzero");

    // permute
    "1" [] Each<PermuteDirect<u8>> as () => kernel_entry("permute_direct");
    "2" [] Each<PermuteDirect<u16>> as () => kernel_entry("permute_direct");
    "4" [] Each<PermuteDirect<u32>> as () => kernel_entry("permute_direct");
    "8" [] Each<PermuteDirect<u64>> as () => kernel_entry("permute_direct");
    "16" [] Each<PermuteDirect<Quad>> as () => kernel_entry("permute_direct");
    "1" [] PermuteTiled<u8> as () => kernel_entry("permute_tiled");
    "2" [] PermuteTiled<u16> as () => kernel_entry("permute_tiled");
    "4" [] PermuteTiled<u32> as () => kernel_entry("permute_tiled");
    "8" [] PermuteTiled<u64> as () => kernel_entry("permute_tiled");
    "16" [] PermuteTiled<Quad> as () => kernel_entry("permute_tiled");
    "1" [] TransposePacked<1, true> as () => kernel_entry("transpose_packed");
    "2" [] TransposePacked<2, true> as () => kernel_entry("transpose_packed");
    "4" [] TransposePacked<4, true> as () => kernel_entry("transpose_packed");
    "1__unaligned" [] TransposePacked<1, false> as () => kernel_entry("transpose_packed");
    "2__unaligned" [] TransposePacked<2, false> as () => kernel_entry("transpose_packed");
    "4__unaligned" [] TransposePacked<4, false> as () => kernel_entry("transpose_packed");
    "1" [] Each<Gather<u8>> as () => kernel_entry("gather");
    "2" [] Each<Gather<u16>> as () => kernel_entry("gather");
    "4" [] Each<Gather<u32>> as () => kernel_entry("gather");
    "8" [] Each<Gather<u64>> as () => kernel_entry("gather");
    "16" [] Each<Gather<Quad>> as () => kernel_entry("gather");
    "1" [] Each<Scatter<u8>> as () => kernel_entry("scatter");
    "2" [] Each<Scatter<u16>> as () => kernel_entry("scatter");
    "4" [] Each<Scatter<u32>> as () => kernel_entry("scatter");
    "8" [] Each<Scatter<u64>> as () => kernel_entry("scatter");
    "16" [] Each<Scatter<Quad>> as () => kernel_entry("scatter");
    "number" [T: AtomicNumber] CombiningAdd<T> as () => kernel_entry("scatter_add");

    // merge and search
    "rising" [T: Number] Rising as CompareKey<T> => compare_entries @merge ((T,));
    "key" [T: Key] Search<T> as () => kernel_entry("search");
    "key" [T: Key] Each<SearchRows<T>> as () => kernel_entry("search_rows");

    // sort
    "u8__keys" [] SortShort<u8, u32> as () => kernel_entry("sort_short");
    "u16__keys" [] SortShort<u16, u32> as () => kernel_entry("sort_short");
    "u32__keys" [] SortShort<u32, u32> as () => kernel_entry("sort_short");
    "u64__keys" [] SortShort<u64, u64> as () => kernel_entry("sort_short");
    "u8__pairs" [] SortShort<u8, Packed<u32>> as () => kernel_entry("sort_short");
    "u16__pairs" [] SortShort<u16, Packed<u32>> as () => kernel_entry("sort_short");
    "u32__pairs" [] SortShort<u32, Packed<u64>> as () => kernel_entry("sort_short");
    "u64__pairs" [] SortShort<u64, Triple> as () => kernel_entry("sort_short");
    "key" [T: Key] Classify<T> as () => kernel_entry("sort_classify");
    "any" [] Partition as () => kernel_entry("sort_partition");
    "u8" [] KeyEnds<u8> as () => kernel_entry("sort_key_ends");
    "u16" [] KeyEnds<u16> as () => kernel_entry("sort_key_ends");
    "u8" [] Each<RepeatKeys<u8>> as () => kernel_entry("sort_repeat_keys");
    "u16" [] Each<RepeatKeys<u16>> as () => kernel_entry("sort_repeat_keys");
    "key" [T: Key] SortFew<T> as () => kernel_entry("sort_few");
    "u32" [] SortSample<u32> as () => kernel_entry("sort_sample");
    "u64" [] SortSample<u64> as () => kernel_entry("sort_sample");
    "key" [T: Key] SortHistogram<T> as () => kernel_entry("sort_histogram");
    "u8__keys__1" [] SortPass<u8, (), 1> as () => kernel_entry("sort_pass");
    "u8__u32__0" [] SortPass<u8, u32, 0> as () => kernel_entry("sort_pass");
    "u8__u32__1" [] SortPass<u8, u32, 1> as () => kernel_entry("sort_pass");
    "u8__u32__2" [] SortPass<u8, u32, 2> as () => kernel_entry("sort_pass");
    "u8__u64__0" [] SortPass<u8, u64, 0> as () => kernel_entry("sort_pass");
    "u8__u64__1" [] SortPass<u8, u64, 1> as () => kernel_entry("sort_pass");
    "u8__u64__2" [] SortPass<u8, u64, 2> as () => kernel_entry("sort_pass");
    "u16__keys__0" [] SortPass<u16, (), 0> as () => kernel_entry("sort_pass");
    "u16__keys__1" [] SortPass<u16, (), 1> as () => kernel_entry("sort_pass");
    "u16__u32__0" [] SortPass<u16, u32, 0> as () => kernel_entry("sort_pass");
    "u16__u32__1" [] SortPass<u16, u32, 1> as () => kernel_entry("sort_pass");
    "u16__u32__2" [] SortPass<u16, u32, 2> as () => kernel_entry("sort_pass");
    "u16__u64__0" [] SortPass<u16, u64, 0> as () => kernel_entry("sort_pass");
    "u16__u64__1" [] SortPass<u16, u64, 1> as () => kernel_entry("sort_pass");
    "u16__u64__2" [] SortPass<u16, u64, 2> as () => kernel_entry("sort_pass");
    "u32__keys__0" [] SortPass<u32, (), 0> as () => kernel_entry("sort_pass");
    "u32__keys__1" [] SortPass<u32, (), 1> as () => kernel_entry("sort_pass");
    "u32__keys__2" [] SortPass<u32, (), 2> as () => kernel_entry("sort_pass");
    "u32__floats__0" [] SortPass<u32, FloatKeysOnly, 0> as () => kernel_entry("sort_pass");
    "u32__floats__1" [] SortPass<u32, FloatKeysOnly, 1> as () => kernel_entry("sort_pass");
    "u32__floats__2" [] SortPass<u32, FloatKeysOnly, 2> as () => kernel_entry("sort_pass");
    "u32__u32__0" [] SortPass<u32, u32, 0> as () => kernel_entry("sort_pass");
    "u32__u32__1" [] SortPass<u32, u32, 1> as () => kernel_entry("sort_pass");
    "u32__u32__2" [] SortPass<u32, u32, 2> as () => kernel_entry("sort_pass");
    "u32__u64__0" [] SortPass<u32, u64, 0> as () => kernel_entry("sort_pass");
    "u32__u64__1" [] SortPass<u32, u64, 1> as () => kernel_entry("sort_pass");
    "u32__u64__2" [] SortPass<u32, u64, 2> as () => kernel_entry("sort_pass");
    "u64__u32__0" [] SortPass<u64, u32, 0> as () => kernel_entry("sort_pass");
    "u64__u32__1" [] SortPass<u64, u32, 1> as () => kernel_entry("sort_pass");
    "u64__u32__2" [] SortPass<u64, u32, 2> as () => kernel_entry("sort_pass");
    "u64__u64__0" [] SortPass<u64, u64, 0> as () => kernel_entry("sort_pass");
    "u64__u64__1" [] SortPass<u64, u64, 1> as () => kernel_entry("sort_pass");
    "u64__u64__2" [] SortPass<u64, u64, 2> as () => kernel_entry("sort_pass");
    "u64__keys__0" [] SortPass<u64, (), 0> as () => kernel_entry("sort_pass");
    "u64__keys__1" [] SortPass<u64, (), 1> as () => kernel_entry("sort_pass");
    "u64__keys__2" [] SortPass<u64, (), 2> as () => kernel_entry("sort_pass");
    "u64__floats__0" [] SortPass<u64, FloatKeysOnly, 0> as () => kernel_entry("sort_pass");
    "u64__floats__1" [] SortPass<u64, FloatKeysOnly, 1> as () => kernel_entry("sort_pass");
    "u64__floats__2" [] SortPass<u64, FloatKeysOnly, 2> as () => kernel_entry("sort_pass");
    "u32" [] Each<Buckets<u32>> as () => kernel_entry("sort_bounds");
    "u64" [] Each<Buckets<u64>> as () => kernel_entry("sort_bounds");
    "u32" [] LocalSort<u32, false> as () => kernel_entry("sort_local");
    "u64" [] LocalSort<u64, false> as () => kernel_entry("sort_local");
    "u32__pairs" [] LocalSort<u32, true> as () => kernel_entry("sort_local");
    "u64__pairs" [] LocalSort<u64, true> as () => kernel_entry("sort_local");
    "u8" [] TopK<u8, u64> as () => kernel_entry("top_k");
    "u16" [] TopK<u16, u64> as () => kernel_entry("top_k");
    "u32" [] TopK<u32, u64> as () => kernel_entry("top_k");
    "u64" [] TopK<u64, u128> as () => kernel_entry("top_k");
    "ranking" [T: Key] Ranking<T> as ReduceKey<T> => reduce_entries @reduce ((T,), (T,));
    "any" [] Each<TopKIndices> as () => kernel_entry("resolve");

    // group
    "number" [T: Number] Histogram<T> as () => kernel_entry("histogram");
    "any" [] Each<CheckOffsets> as () => kernel_entry("check_offsets");
    "any" [] SegmentIds as () => kernel_entry("segment_ids");

    // table
    "ranking" [T: Key] Ranking<T> as MapKey<T> => map_entries @call ((T,), (T,));
    "canonical" [T: Key] Canonical<T> as MapKey<T> => map_entries @call ((T,), (T,));
    "key" [T: Key] NumberKeys<T> as () => kernel_entry("number_keys");
    "key" [T: Key] Each<Probe<T>> as () => kernel_entry("probe");
    "key" [T: Key] Each<SetSplits<T>> as () => kernel_entry("set_splits");
    "key" [T: Key] SetOperation<T> as () => kernel_entry("set_operation");

    // quantile and sample
    "key" [T: Key] RadixSelect<T> as () => kernel_entry("radix_select");
    "float" [T: Float] SampleRows<T> as () => kernel_entry("sample_rows");
}
