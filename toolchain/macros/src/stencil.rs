//! What `#[op]` emits for a stencil: its kernels, and one for each stencil that `then = [..]` lists.

use crate::types::with_lifetimes;
use crate::{embed, wanted};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    AngleBracketedGenericArguments, Error, Expr, ExprForLoop, GenericArgument, ItemImpl, RangeLimits, Type,
    parse_quote,
};

/// What a kernel's PTX holds if the code that reports a read past the reach has survived optimisation.
const REACH_CHECK_MARKER: &str = "warpcraft_reach_check";

/// The types that `then` lists.
pub(crate) fn followers(listed: Vec<GenericArgument>) -> syn::Result<Vec<Type>> {
    let follower = |value| match value {
        GenericArgument::Type(ty) => Ok(with_lifetimes(&ty, "'static")),
        other => Err(Error::new_spanned(other, "`then` lists the types of stencils")),
    };
    listed.into_iter().map(follower).collect()
}

/// Has each `for x in a..=b` count its turns. Written so, it is not unrolled for the GPU nor vectorised round on the CPU.
pub(crate) fn count_loops(item: &mut ItemImpl) {
    struct Counter;
    impl VisitMut for Counter {
        fn visit_expr_for_loop_mut(&mut self, each: &mut ExprForLoop) {
            visit_mut::visit_expr_for_loop_mut(self, each);
            if let Expr::Range(range) = &*each.expr
                && range.start.is_some()
                && matches!(range.limits, RangeLimits::Closed(_))
            {
                *each.expr = parse_quote!(::warpcraft::__private::counted_range(#range));
            }
        }
    }
    Counter.visit_item_impl_mut(item);
}

/// The entry points of the instance `name` of `item`, an impl of `Stencil<arguments>`, and its `CompiledStencil`.
pub(crate) fn kernels(
    name: &str,
    item: &ItemImpl,
    arguments: &AngleBracketedGenericArguments,
    followers: &[Type],
) -> TokenStream {
    let private = quote!(::warpcraft::__private);
    let (op, static_op) = (&item.self_ty, with_lifetimes(&item.self_ty, "'static"));
    let (input, rank, lifetimes) = (&arguments.args[0], &arguments.args[1], item.generics.lifetimes());
    let output = quote!(<#static_op as ::warpcraft::kernel::Stencil #arguments>::Output);
    let numbers = Vec::from_iter((0..followers.len()).map(|number| number.to_string()));
    let checks_reach = embed::text(name).is_some_and(|ptx| ptx.contains(REACH_CHECK_MARKER));
    let entries = |emit| quote!(#private::stencil_entries!(#emit, #name, #static_op, #input, #rank #(, #numbers => #followers)*););
    // `at` is generic, so the probe is the smallest kernel that calls it.
    let direct = |op: &Type, input: &dyn ToTokens| quote!(<#private::Direct<#op, #input, { #rank }> as #private::Kernel>::run);
    let probes = Vec::from_iter(
        [direct(&static_op, input)].into_iter().chain(followers.iter().map(|next| direct(next, &output))),
    );
    let stages =
        [quote!(#static_op, #input)].into_iter().chain(followers.iter().map(|next| quote!(#next, #output)));
    let reaches = Vec::from_iter(stages.map(|stage| quote!(#private::reach_of::<#stage, { #rank }>())));
    let entries = wanted::emit(name, entries, &probes, &reaches);
    quote! {
        unsafe impl<#(#lifetimes),*> #private::CompiledStencil #arguments for #op {
            const CHECKS_REACH: bool = #checks_reach;

            fn fused_with(_next: #private::Code) -> ::core::option::Option<#private::Code> {
                #(
                    if _next.instance == <#followers as #private::Compiled<#private::StencilKey<#output, #rank>>>::__code().instance {
                        let own = <Self as #private::Compiled<#private::StencilKey #arguments>>::__code();
                        return ::core::option::Option::Some(#private::Code { instance: [#numbers, #name, ""], ..own });
                    }
                )*
                ::core::option::Option::None
            }
        }
        #entries
    }
}
