//! Compiles the benchmarks' ops and kernels.

fn main() {
    for file in ["fixed/kernels.rs", "generated/kernels.rs"] {
        warpcraft_build::KernelBuilder::new(file).dependency("bytemuck").build();
    }
}
