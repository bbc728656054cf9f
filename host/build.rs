//! Lets a program link on a machine with no NVIDIA library.
//!
//! cust asks the linker for `-lcuda`. The library defines the driver's functions itself (see
//! `src/backend/cuda/link.rs`), so an empty linker script will do. Where there is a real library it is left
//! in view, for whatever else the program calls in it.

use std::path::PathBuf;
use std::{env, fs, io};

const SYSTEM_FOLDERS: [&str; 4] =
    ["/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"];
const TOOLKITS: [&str; 2] = ["/usr/local/cuda", "/opt/cuda"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=CUDA_LIBRARY_PATH");
    if env::var_os("CARGO_FEATURE_CUDA").is_none()
        || env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux")
    {
        return Ok(());
    }
    let listed = env::var_os("CUDA_LIBRARY_PATH").unwrap_or_default();
    let toolkits = env::split_paths(&listed).chain(TOOLKITS.map(PathBuf::from));
    let mut folders = toolkits
        .flat_map(|root| ["lib64", "lib64/stubs"].map(|folder| root.join(folder)))
        .chain(SYSTEM_FOLDERS.map(PathBuf::from));
    if !folders.any(|folder| folder.join("libcuda.so").is_file()) {
        let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        fs::write(out.join("libcuda.so"), "/* Satisfies -lcuda. */\n")?;
        println!("cargo::rustc-link-search=native={}", out.display());
    }
    Ok(())
}
