//! Finds a kernel's PTX, and has the driver compile it on first use.
//!
//! The driver takes about 2 s a megabyte, so each entry point is cut out and loaded by itself.

use super::module::Function;
use crate::backend::{Entry, Limits};
use crate::error::{Result, ensure, error};
use rustc_hash::FxHashMap;
use std::io::Read;
use std::sync::{Mutex, PoisonError, RwLock};
use warpcraft_ptx::{Module, archive, relative};
use warpcraft_std::kernel::Ptx;

static BUILT_IN: &[u8] = include_bytes!("built_in.ptx.bin");

/// Where an entry's strings are, which is quicker to hash than what they say. Two copies of one string only
/// load a kernel twice, and the embedded text's address tells two versions of one kernel library apart.
type Key = [(usize, usize); 5];

/// The entry points that one GPU has loaded. They stay loaded.
#[derive(Default)]
pub(super) struct Library(RwLock<FxHashMap<Key, &'static Function>>);

impl Library {
    /// The context must be current.
    pub(super) fn function(&self, limits: &Limits, entry: Entry) -> Result<&'static Function> {
        let (text, [op, from, to]) =
            (if let Ptx::Embedded(text) = entry.code.ptx { text } else { "" }, entry.code.instance);
        let key = [text, entry.name, op, from, to].map(|text| (text.as_ptr().addr(), text.len()));
        if let Some(function) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(function);
        }
        let (name, ptx) = cut(entry)?;
        let function = Function::load(limits, &ptx, &name)?;
        Ok(self
            .0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_insert_with(|| Box::leak(Box::new(function))))
    }
}

/// An entry point's full name, and a module that holds just that.
fn cut(entry: Entry) -> Result<(String, String)> {
    let name =
        Vec::from_iter([entry.name].into_iter().chain(entry.code.instance).filter(|part| !part.is_empty()))
            .join("__");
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
        ruzstd::decoding::StreamingDecoder::new(frame)?.read_to_string(&mut text)?;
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
    use warpcraft_kernels::ops::arithmetic::Cast;
    use warpcraft_kernels::ops::reductions::ArgMax;
    use warpcraft_kernels::traits::{MapKey, ReduceKey};
    use warpcraft_kernels::{map, reduce, sort};
    use warpcraft_std::kernel::{Code, Compiled};

    #[test]
    fn built_in_entries_are_found_and_agree_with_the_host_on_layout() {
        let entries = [
            Entry::of::<map::MapStrided<map::Apply<Cast<u8>>, (f64,), (u8,)>>(<Cast<u8> as Compiled<
                MapKey<f64>,
            >>::__code()),
            Entry::of::<reduce::ReduceAxes<ArgMax, (half::f16,), (u64,), 4, 2>>(<ArgMax as Compiled<
                ReduceKey<half::f16>,
            >>::__code()),
            Entry::of::<sort::SortPass<u64, u32, 2>>(sort::SortPass::<u64, u32, 2>::__code()),
        ];
        for entry in entries {
            assert_eq!(cut(entry).unwrap().1.matches(".entry").count(), 1);
            let differs = cut(Entry { interface: entry.interface + 1, ..entry }).unwrap_err();
            assert!(differs.to_string().contains("another size or alignment"));
        }
    }

    #[test]
    fn missing_ptx_gives_its_reason() {
        let code = Code { ptx: Ptx::Missing("add rust-src"), instance: ["f32", "", ""] };
        assert_eq!(
            cut(Entry { name: "add", code, interface: 0 }).unwrap_err().to_string(),
            "`add__f32` has no PTX: add rust-src"
        );
    }
}
