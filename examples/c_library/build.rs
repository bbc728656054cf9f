//! Compiles the stencils for the GPU, and writes `include/brighten.h` beside the library.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    warpcraft_build::KernelBuilder::new("src/kernels.rs").build();

    println!("cargo::rerun-if-changed=src/lib.rs\ncargo::rerun-if-changed=cbindgen.toml");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo has not set OUT_DIR")?);
    let profile = out.ancestors().nth(3).ok_or("OUT_DIR is not in a profile's folder")?;
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml")?);
    builder.with_src("src/lib.rs").generate()?.write_to_file(profile.join("include/brighten.h"));
    Ok(())
}
