//! What the builder leaves in the build script's output folder, for the macros to find.

use crate::error::{self, Result};
use crate::toolchain::digest;
use proc_macro2::LineColumn;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

/// The folder of one kernel file, or of the package's closures.
pub(crate) struct Results(PathBuf);

impl Results {
    pub(crate) fn open(out: &Path, name: &str) -> Self {
        let all = out.join("warpcraft-ptx");
        // What an earlier run left may be of a file that is no longer built.
        static CLEAR: Once = Once::new();
        CLEAR.call_once(|| {
            _ = fs::remove_dir_all(&all);
            println!("cargo::rustc-env=WARPCRAFT_PTX_DIR={}", all.display());
        });
        Self(all.join(name))
    }

    pub(crate) fn ptx(&self, instance: &str, text: &str) -> Result<()> {
        error::write(&self.0.join(format!("{instance}.ptx")), text)
    }

    /// A mistake in a kernel file. Each op or kernel with no PTX then fails to compile with it.
    pub(crate) fn mistake(&self, message: &str) -> Result<()> {
        // Cargo hides any diagnostic that ends in "warning emitted", as a compiler's output may.
        let message = format!("{message}\n");
        error::write(&self.0.join("error.rs"), &format!("{{ const _: () = panic!(\"{{}}\", {message:?}); }}"))
    }

    /// Why there is no PTX, for the error that a launch on a GPU gives.
    pub(crate) fn missing(&self, reason: &str) -> Result<()> {
        error::write(&self.0.join("missing.txt"), reason)
    }

    /// The name of the closure whose first token is at `start`, or its mistake and where that is.
    pub(crate) fn closure(
        &self,
        file: &Path,
        start: LineColumn,
        outcome: std::result::Result<&str, &(LineColumn, String)>,
    ) -> Result<()> {
        let text = match outcome {
            Ok(name) => name.into(),
            Err((at, message)) => format!("{}:{}\n{message}", at.line, at.column + 1),
        };
        error::write(
            &self.0.join(format!("{}-{}-{}.closure", digest(file), start.line, start.column + 1)),
            &text,
        )
    }
}
