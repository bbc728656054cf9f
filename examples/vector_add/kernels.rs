//! A kernel with no `unsafe`: each element of an `Out` belongs to one thread.

use warpcraft::kernel::*;

#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
    sum.for_each(|i, sum| *sum = a[i] + b[i]);
}
