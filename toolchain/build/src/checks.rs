//! Finds what the NVPTX back end compiles without a word but gets wrong.

use crate::error::{Error, Result};
use warpcraft_ptx::Module;

/// Adds advice to the compiler's least helpful failure.
pub(crate) fn explain(message: String) -> Error {
    let advice = match message.contains("unsupported library call")
        || message.contains("no libcall available")
    {
        true => {
            "\nThe GPU has no run-time library. The usual cause is a conversion between a 128-bit integer and a float; go through 64 bits."
        }
        false => "",
    };
    Error::Kernel(message + advice)
}

/// Reads the optimised LLVM IR, in which both hazards are still plain to see.
pub(crate) fn check_ir(ir: &str) -> Result<()> {
    fn symbol(line: &str) -> &str {
        line.split_once('@').and_then(|(_, rest)| rest.split(['(', ' ']).next()).unwrap_or_default()
    }
    let mut function = "";
    for line in ir.lines() {
        if line.starts_with("define ") {
            function = symbol(line);
        } else if line.contains(" = frem ") {
            return Err(Error::Kernel(format!(
                "`%` on floats is wrong on the GPU, where `1e10 % 3.0` gives 256; use `Float::fmod` (in {function})"
            )));
        } else if line.starts_with('@')
            && !line.starts_with("@llvm.")
            && line.split(' ').find(|&word| word == "global" || word == "constant") == Some("global")
        {
            return Err(Error::Kernel(format!(
                "each kernel would get its own copy of the mutable static {}; pass it an `Atomics` argument instead",
                symbol(line)
            )));
        }
    }
    Ok(())
}

/// The driver supplies `vprintf`. Any other undefined function would fail only when it is loaded.
pub(crate) fn check_symbols(module: &Module) -> Result<()> {
    match Vec::from_iter(module.undefined().filter(|&name| name != "vprintf")) {
        undefined if undefined.is_empty() => Ok(()),
        undefined => Err(Error::Kernel(format!(
            "these functions are called, but do not exist on the GPU: {}",
            undefined.join(", ")
        ))),
    }
}
