//! Compiles ops, kernels and closures from Rust to PTX, in a build script.
//!
//! ```no_run
//! // In build.rs:
//! warpcraft_build::KernelBuilder::new("src/kernels.rs").build();
//! warpcraft_build::KernelBuilder::closures().build();
//! ```
//!
//! It needs the `rust-src` component, nothing from NVIDIA, and no network. After an edit it compiles only the ops, kernels
//! and closures that the edit can affect.
//!
//! | Variable | Effect when it is `1` |
//! |---|---|
//! | `WARPCRAFT_REQUIRE_PTX` | A missing `rust-src` is an error. Otherwise the build warns, and goes on for the CPU and the simulator |
//! | `WARPCRAFT_SKIP_PTX` | Nothing is compiled for the GPU, which suits an editor's `cargo check`. The first variable overrides it |

mod cache;
mod checks;
mod closures;
mod error;
mod flags;
mod job;
mod kernel_file;
mod manifest;
mod polish;
mod rehearsal;
mod results;
mod settings;
mod shim;
mod source;
mod toolchain;

/// The engine, for `warpcraft-cuda-builder` and the tool that checks the library's own kernels. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::cache::{cache_folder, fill_once, lock, prerequisites};
    pub use crate::checks::check_ptx;
    pub use crate::error::{Error, Result, at, read, write};
    pub use crate::toolchain::{Toolchain, digest, joined, rustc};
}

use error::{Result, at};
use job::Job;
use results::Results;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Compiles one `no_std` module tree, or a package's closures, for the GPU. The macros then embed the result.
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct KernelBuilder {
    /// Closures have none.
    file: Option<PathBuf>,
    dependencies: Vec<String>,
    debug_assertions: bool,
}

/// What the build script has built so far.
struct Built {
    /// With the dependencies of each.
    kernel_files: BTreeMap<PathBuf, Vec<String>>,
    closures: Option<KernelBuilder>,
}

impl KernelBuilder {
    /// Takes the module's file, relative to the package's folder. The package must also declare it with `mod`.
    pub fn new(file: impl AsRef<Path>) -> Self {
        Self { file: Some(file.as_ref().into()), ..Self::closures() }
    }

    /// Takes every `closure!` in the package's library, programs, tests, examples and benchmarks.
    ///
    /// They may use the files that are given to [`new`](Self::new), and the dependencies of those. It is quickest to build
    /// those files first.
    ///
    /// ```no_run
    /// warpcraft_build::KernelBuilder::closures().build();
    /// ```
    pub fn closures() -> Self {
        Self { file: None, dependencies: vec!["warpcraft".into()], debug_assertions: false }
    }

    /// Lets the code use another `no_std` crate from the package's `Cargo.toml`, with its default features off.
    pub fn dependency(mut self, name: impl Into<String>) -> Self {
        self.dependencies.push(name.into());
        self
    }

    /// Turns on `debug_assertions`. It is otherwise off in every profile, since a failed assertion ends the CUDA context.
    ///
    /// ```no_run
    /// let is_debug = std::env::var("PROFILE").as_deref() == Ok("debug");
    /// warpcraft_build::KernelBuilder::new("src/kernels.rs").debug_assertions(is_debug).build();
    /// ```
    pub fn debug_assertions(self, is_on: bool) -> Self {
        Self { debug_assertions: is_on, ..self }
    }

    /// Compiles the code. A mistake in it fails the package's own compilation, at the line that has it.
    /// Anything else that goes wrong fails the build script.
    ///
    /// If the code names a `cfg` or an `env!` variable that the build script might set, the script is run a second time, with
    /// another `OUT_DIR`, to learn that.
    pub fn build(self) {
        // A kernel library is itself a dependency of other packages' GPU builds, which need no PTX from it.
        let is_for_gpu = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64");
        if is_for_gpu || env::var_os(rehearsal::REHEARSAL).is_some() {
            return;
        }
        static BUILT: Mutex<Built> = Mutex::new(Built { kernel_files: BTreeMap::new(), closures: None });
        let built = &mut *BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        // Closures that were built before this file may use it.
        let closures = built.closures.clone().filter(|_| self.file.is_some());
        for builder in [self].into_iter().chain(closures) {
            if let Err(error) = builder.try_build(built) {
                format!("{}: {error}", builder.subject())
                    .lines()
                    .for_each(|line| println!("cargo::error={line}"));
            }
        }
    }

    fn subject(&self) -> String {
        self.file.as_ref().map_or("each closure".into(), |file| file.display().to_string())
    }

    fn try_build(&self, built: &mut Built) -> Result<()> {
        let job = Job::new(self.subject(), self.dependencies.clone(), self.debug_assertions)?;
        let Some(shown) = &self.file else {
            built.closures = Some(self.clone());
            let results = Results::open(&job.out, closures::NAME);
            let build = |toolchain| closures::build(&job, &toolchain, &built.kernel_files, &results);
            return job.toolchain(&results)?.map_or(Ok(()), build);
        };
        let file = job.package.folder().join(shown);
        println!("cargo::rerun-if-changed={}", file.display());
        let file = file.canonicalize().map_err(at(&file))?;
        built.kernel_files.insert(file.clone(), self.dependencies.clone());
        let results = Results::open(&job.out, &toolchain::digest(&file));
        let build = |toolchain| kernel_file::build(&job, &toolchain, &file, shown, &results);
        job.toolchain(&results)?.map_or(Ok(()), build)
    }
}
