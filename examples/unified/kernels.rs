//! The same job in one, two and three dimensions.

use warpcraft::kernel::*;

#[kernel]
pub fn scale_line(factor: f32, line: Out<f32>) {
    line.for_each(|_, x| *x *= factor);
}

#[kernel]
pub fn scale_rows(factors: &[f32], image: Out<f32, 2>) {
    image.for_each(|[row, _], x| *x *= factors[row]);
}

#[kernel]
pub fn scale_planes(factors: &[f32], volume: Out<f32, 3>) {
    volume.for_each(|[plane, _, _], x| *x *= factors[plane]);
}
