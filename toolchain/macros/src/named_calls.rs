//! `#[named_calls]`: names the library's own calls for profilers.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{Block, ImplItemFn, ItemFn, ReturnType, Signature, TraitItemFn, Type, Visibility, parse_quote};

struct Namer;

/// Whatever queues work returns a `Result`. So does what only takes a view, which has `Slice`, `View` or `Table` in its type.
fn name(signature: &Signature, body: &mut Block) {
    let ReturnType::Type(_, output) = &signature.output else { return };
    let is_result = matches!(&**output, Type::Path(output) if output.path.segments[0].ident == "Result");
    let text = output.to_token_stream().to_string();
    if is_result && !["Slice", "View", "Table"].iter().any(|view| text.contains(view)) {
        let name = signature.ident.to_string();
        body.stmts.insert(0, parse_quote!(let _call = crate::trace::call!(#name);));
    }
}

impl VisitMut for Namer {
    fn visit_item_fn_mut(&mut self, function: &mut ItemFn) {
        name(&function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut ImplItemFn) {
        if matches!(function.vis, Visibility::Public(_)) {
            name(&function.sig, &mut function.block);
        }
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut TraitItemFn) {
        if let Some(body) = &mut function.default {
            name(&function.sig, body);
        }
    }
}

pub(crate) fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let mut item = syn::parse2(item)?;
    Namer.visit_item_mut(&mut item);
    Ok(item.into_token_stream())
}
