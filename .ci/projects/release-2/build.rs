fn main() {
    warpcraft_build::KernelBuilder::closures().debug_assertions(true).build();
}
