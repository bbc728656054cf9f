use warpcraft::kernel::*;

pub fn cube<T: Float>(x: T) -> T {
    x * x * x
}

#[op]
pub struct Cube;

#[op(T = [f32, f64])]
impl<T: Float> Map<T> for Cube {
    type Output = T;

    fn apply(&self, x: T) -> T {
        cube(x)
    }
}

#[kernel]
pub fn reversed(x: &[f32], out: Out<f32>) {
    out.for_each(|i, out| *out = x[x.len() - 1 - i]);
}
