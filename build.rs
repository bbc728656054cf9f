//! Compiles the ops and kernels of the examples and tests.

use std::fs;
use warpcraft_build::KernelBuilder;

fn main() -> std::io::Result<()> {
    let mut folders = Vec::new();
    for parent in ["examples", "tests"] {
        folders.extend(fs::read_dir(parent)?.flatten().map(|entry| entry.path()));
    }
    for file in folders.iter().map(|folder| folder.join("kernels.rs")).filter(|file| file.is_file()) {
        KernelBuilder::new(file).dependency("bytemuck").build();
    }
    Ok(())
}
