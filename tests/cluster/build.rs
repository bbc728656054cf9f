//! Compiles the op for the GPU.

fn main() {
    warpcraft_build::KernelBuilder::new("src/kernels.rs").build();
}
