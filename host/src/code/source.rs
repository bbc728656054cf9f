//! Finds the PTX of one entry point: in the archive of built-in kernels, or in the text that a macro embedded.

use crate::error::{Result, ensure, error};
use crate::runtime::backend::Entry;
use std::io::Read;
use std::sync::{Mutex, PoisonError};
use warpcraft_ptx::{Module, archive, relative, splice};
use warpcraft_std::kernel::Ptx;

static BUILT_IN: &[u8] = include_bytes!("built_in.ptx.bin");

/// An entry point's full name, and a module that holds just that.
pub(super) fn cut(entry: Entry) -> Result<(String, String)> {
    let name = entry.full_name();
    let ptx = match entry.code.ptx {
        Ptx::BuiltIn => family(entry.name)?.cut([name.as_str()]),
        Ptx::Embedded(text) => Module::parse(text.into()).and_then(|module| module.cut([name.as_str()])),
        Ptx::Missing(reason) => return Err(error!(Ptx, "`{name}` has no PTX: {reason}")),
    };
    let ptx = ptx.map_err(|cause| error!(Ptx, "cannot find `{name}` in its PTX: {cause}"))?;
    ensure!(
        ptx.contains(&format!("// interface {}\n", entry.interface)),
        Ptx,
        "the types that `{name}` takes have another size or alignment on the GPU than on the host; look for a `cfg` or a feature that changes them"
    );
    Ok((name, ptx))
}

/// An entry point's full name, and its pieces. `prefix` goes before the names of its functions and variables.
pub(super) fn take_apart(entry: Entry, prefix: &str) -> Result<(String, splice::Entry)> {
    let (name, ptx) = cut(entry)?;
    let pieces =
        splice::Entry::parse(ptx, prefix).map_err(|cause| error!(Ptx, "cannot splice `{name}`: {cause}"))?;
    Ok((name, pieces))
}

/// The module with every built-in instance of one kernel. It is unpacked once.
fn family(name: &'static str) -> Result<&'static Module> {
    static UNPACKED: Mutex<Vec<(&str, &Module)>> = Mutex::new(Vec::new());
    let mut unpacked = UNPACKED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, module)) = unpacked.iter().find(|(family, _)| *family == name) {
        return Ok(module);
    }
    let unpack = || -> Result<Module, Box<dyn std::error::Error>> {
        let (_, frame) =
            archive::frames(BUILT_IN).find(|(family, _)| *family == name).ok_or("it is missing")?;
        let mut text = String::new();
        brotli_decompressor::Decompressor::new(frame, 0).read_to_string(&mut text)?;
        Ok(Module::parse(relative::decode(&text))?)
    };
    let module = Box::leak(Box::new(
        unpack().map_err(|cause| error!(Ptx, "cannot unpack the built-in kernel `{name}`: {cause}"))?,
    ));
    unpacked.push((name, module));
    Ok(module)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;
    use warpcraft_kernels::permute::TransposePacked;
    use warpcraft_kernels::registry::for_each_entry;
    use warpcraft_std::kernel::{Code, Compiled};

    #[test]
    fn the_archive_has_exactly_the_entry_points_of_the_registry_and_agrees_on_their_types() {
        let mut listed = BTreeMap::new();
        for_each_entry(&mut |name, interface| assert!(listed.insert(name, interface).is_none(), "{name}"));
        for (kernel, _) in archive::frames(BUILT_IN) {
            let module = family(kernel).unwrap();
            for name in module.entries() {
                let interface = listed.remove(name).unwrap_or_else(|| panic!("the registry lacks {name}"));
                let ptx = module.cut([name]).unwrap();
                assert!(ptx.contains(&format!("// interface {interface}\n")), "{name} takes other types");
            }
        }
        assert!(listed.is_empty(), "the archive lacks {:?}; run `scripts/ptx build`", listed.keys());
    }

    #[test]
    fn one_entry_point_is_cut_out_unless_its_types_differ() {
        let entry = Entry::of::<TransposePacked<2, true>>(TransposePacked::<2, true>::__code());
        assert_eq!(cut(entry).unwrap().1.matches(".entry").count(), 1);
        let differs = cut(Entry { interface: entry.interface + 1, ..entry }).unwrap_err();
        assert!(differs.to_string().contains("another size or alignment"));
    }

    #[test]
    fn missing_ptx_gives_its_reason() {
        let code = Code { ptx: Ptx::Missing("add rust-src"), instance: ["f32", "", ""] };
        assert_eq!(
            cut(Entry { name: "add", code, interface: 0, find_ptx: cut }).unwrap_err().to_string(),
            "`add__f32` has no PTX: add rust-src"
        );
    }
}
