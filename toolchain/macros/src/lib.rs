//! `#[op]`, `#[kernel]` and `closure!`. This crate is internal: users reach them through `warpcraft`.

mod closure;
mod embed;
mod instances;
mod kernel;
mod named_calls;
mod op;
mod record;
mod stencil;
mod types;
mod wanted;

use proc_macro::TokenStream;

fn expand(
    with: fn(instances::Choices, syn::Item) -> syn::Result<proc_macro2::TokenStream>,
    arguments: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let expanded = syn::parse(arguments).and_then(|choices| with(choices, syn::parse(item.clone())?));
    // Keeping the item spares the user a second error at every use of it.
    expanded
        .map_or_else(|error| TokenStream::from_iter([error.into_compile_error().into(), item]), Into::into)
}

/// Marks an op's struct, and its impl of `Map`, `Reduce`, `Predicate`, `Compare`, `Generate` or `Stencil`.
///
/// On a struct it adds `repr(C)`, `Clone` and `Copy`. The fields may be numbers, `bool`, `Pod` types, other
/// op structs, or a `Table` of device memory.
///
/// On an impl it compiles the algorithm's kernels for that op. A generic impl lists the types and constants
/// to compile for, as in `#[op(T = [f32, f64])]`. Write a tuple input or `Output` as a tuple, not an alias.
///
/// On a `Stencil`, `then = [Next, ..]` lists the stencils that a GPU can fuse with it as the stage after it.
#[proc_macro_attribute]
pub fn op(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(op::expand, arguments, item)
}

/// Makes a function a kernel, and gives the host a type of the same name with `launch` and `resources`.
///
/// A generic kernel lists the types and constants to compile for, as in
/// `#[kernel(T = [f32, f64], N = [2, 4])]`. An `unsafe fn` gets an unsafe `launch`.
///
/// | Parameter | The host passes |
/// |---|---|
/// | a number, `bool`, `Pod` type, op struct or `Table` | the value |
/// | `&[T]` | `&data`, contiguous |
/// | `View<T, N>` | `&data` of rank `N` |
/// | `Out<T, N>`, `Atomics<T, N>`, `Scatter<T, N>` | `&mut data` of rank `N` |
/// | `Shared<T>` | its length |
/// | `SharedArray<T, N>` | nothing |
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(kernel::expand, arguments, item)
}

// Its manual is where `warpcraft` exports it.
#[allow(missing_docs)]
#[proc_macro]
pub fn closure(tokens: TokenStream) -> TokenStream {
    closure::expand(tokens.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// For the builder alone.
#[doc(hidden)]
#[proc_macro]
pub fn record_dependencies(_: TokenStream) -> TokenStream {
    let failed = |error| syn::Error::new(proc_macro2::Span::call_site(), error).into_compile_error();
    record::dependencies().unwrap_or_else(failed).into()
}

/// For the library alone: on a function, a trait or an impl, it shows each public call to profilers.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn named_calls(_: TokenStream, item: TokenStream) -> TokenStream {
    named_calls::expand(item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
