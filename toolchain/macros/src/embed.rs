//! Names an item's entry points, and embeds the PTX that the builder left for them.

use proc_macro2::TokenStream;
use quote::quote;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

const NOT_BUILT: &str = "its file is not compiled for the GPU; put it in a file of its own, and call \
    `warpcraft_build::KernelBuilder::new(\"that/file.rs\").build()` in build.rs";

/// The letters and digits of `text`, with one underscore between words. Two separate a name's parts.
pub(crate) fn words(text: &str) -> String {
    Vec::from_iter(text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())).join("_")
}

/// A name that the host's compiler and the GPU's agree on, and that no other item has.
///
/// `module_path!()` would differ between them, and crashes LLVM in a symbol.
pub(crate) fn instance_name(readable: &str, item: &TokenStream) -> String {
    let site = proc_macro::Span::call_site();
    let canonical = |path: PathBuf| path.canonicalize().ok();
    let package = env::var_os("WARPCRAFT_PACKAGE_DIR").or_else(|| env::var_os("CARGO_MANIFEST_DIR"));
    let package = package.and_then(|path| canonical(path.into())).unwrap_or_default();
    let file = site.local_file().and_then(canonical).unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    (file.strip_prefix(&package).unwrap_or(&file), site.line(), site.column(), readable, item.to_string())
        .hash(&mut hasher);
    words(&format!("{readable} {:012x}", hasher.finish() >> 16))
}

/// Looks for `name` in the folder of each file that the builder compiled.
fn find(name: &str) -> Option<String> {
    let folders = fs::read_dir(Path::new(&env::var_os("WARPCRAFT_PTX_DIR")?)).ok()?;
    folders
        .flatten()
        .map(|folder| folder.path().join(name))
        .find(|path| path.is_file())?
        .into_os_string()
        .into_string()
        .ok()
}

/// The PTX of an instance, if there is any.
pub(crate) fn text(instance: &str) -> Option<String> {
    fs::read_to_string(find(&format!("{instance}.ptx"))?).ok()
}

/// The function `Compiled::code` for an instance.
pub(crate) fn code(instance: &str) -> TokenStream {
    let ptx = if let Some(path) = find(&format!("{instance}.ptx")) {
        quote!({
            static TEXT: &str = include_str!(#path);
            ::warpcraft::__private::Ptx::Embedded(TEXT)
        })
    } else if let Some(path) = find("error.rs") {
        // This fails after type checking, so a mistake in a kernel is first reported at its own line.
        quote!({
            include!(#path);
            ::warpcraft::__private::Ptx::Missing("")
        })
    } else {
        let reason =
            find("missing.txt").and_then(|path| fs::read_to_string(path).ok()).unwrap_or(NOT_BUILT.into());
        quote!(::warpcraft::__private::Ptx::Missing(#reason))
    };
    quote! {
        fn __code() -> ::warpcraft::__private::Code {
            ::warpcraft::__private::Code { ptx: #ptx, instance: [#instance, "", ""] }
        }
    }
}
