//! Lets a program that uses cust link with no CUDA toolkit, and start with no NVIDIA driver.
//!
//! ```
//! use warpcraft_driver as _;
//!
//! if let Err(error) = cust::init(cust::CudaFlags::empty()) {
//!     println!("There is no GPU: {error}");
//! }
//! ```
//!
//! The crate defines the driver functions that cust's safe interface calls, and looks each up in the driver on first
//! use. With no driver they give `CUDA_ERROR_NO_DEVICE`. `warpcraft` brings it in, so only a program without that
//! needs the line above.
//!
//! cust receives codes as an enum that lacks the newer ones, which would be undefined behaviour. So those become 999,
//! and [`last_failure`] has the driver's own.
//!
//! On Linux, for x86-64 and Arm, the functions are weak symbols, so several versions of this crate link into one
//! program. They are also hidden from the dynamic linker: no shared library's calls land in them, and in a `cdylib` the
//! real driver cannot take their place. Code that is linked statically beside cust, and calls one of them by name, does
//! land in them, since one symbol has one definition.

// This puts the linker script of `build.rs` before cust's `-lcuda`.
use cust as _;

mod functions;
mod status;

use libloading::Library;
use std::error::Error;
use std::sync::LazyLock;

pub use status::last_failure;

/// The file name of the driver's library.
#[doc(hidden)]
pub const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

// SAFETY: loading NVIDIA's driver runs only its own initialisers.
static DRIVER: LazyLock<Result<Library, libloading::Error>> =
    LazyLock::new(|| unsafe { Library::new(LIBRARY) });

/// Loads the driver's library, and gives the system's reason if that fails.
#[doc(hidden)]
pub fn load_error() -> Option<String> {
    DRIVER.as_ref().err().map(|error| error.source().unwrap_or(error).to_string())
}
