use warpcraft::kernel::*;

#[kernel]
pub fn add_cubes(x: &[f32], sum: Out<f32>) {
    sum.for_each(|i, sum| *sum += library::cube(x[i]));
}
