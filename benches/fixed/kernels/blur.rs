//! The separable 3 × 3 blur, and a kernel that checks its result where it lies.

use super::noise;
use warpcraft::kernel::*;

/// An element of an image that can be blurred.
pub trait Pixel: Number {
    /// Holds the sum of nine.
    type Total: Number;

    fn mean_of_nine(total: Self::Total) -> Self;
}

impl Pixel for u8 {
    type Total = u16;

    #[inline]
    fn mean_of_nine(total: u16) -> u8 {
        (total / 9) as u8
    }
}

impl Pixel for f32 {
    type Total = f32;

    #[inline]
    fn mean_of_nine(total: f32) -> f32 {
        total * (1.0 / 9.0)
    }
}

#[op]
pub struct BlurX;

#[op(T = [u8, f32], then = [BlurY<T>])]
impl<T: Pixel> Stencil<T, 2> for BlurX {
    type Output = T::Total;
    const REACH: [usize; 2] = [0, 1];
    fn at(&self, p: impl Window<T, 2>) -> T::Total {
        (-1..=1).map(|dx| p.get([0, dx]).cast::<T::Total>()).reduce(|a, b| a + b).unwrap()
    }
}

#[op]
pub struct BlurY<T>(pub core::marker::PhantomData<T>);

#[op(T = [u8, f32])]
impl<T: Pixel> Stencil<<T as Pixel>::Total, 2> for BlurY<T> {
    type Output = T;
    const REACH: [usize; 2] = [1, 0];
    fn at(&self, p: impl Window<T::Total, 2>) -> T {
        T::mean_of_nine(p.get([-1, 0]) + p.get([0, 0]) + p.get([1, 0]))
    }
}

/// Counts the elements that are not the mean of the input's nine around them, with clamped edges.
#[kernel(T = [u8, f32])]
pub fn audit_blur<T: Pixel>(result: &[T], width: usize, faults: Atomics<u64>) {
    let height = result.len() / width;
    for i in (thread::index()..result.len()).step_by(thread::count()) {
        let near = |middle: usize, len: usize, k: usize| (middle + k).saturating_sub(1).min(len - 1);
        let pixel = |y, x| {
            noise::<T>(near(i / width, height, y) * width + near(i % width, width, x)).cast::<T::Total>()
        };
        let row = |y| pixel(y, 0) + pixel(y, 1) + pixel(y, 2);
        if result[i] != T::mean_of_nine(row(0) + row(1) + row(2)) {
            faults.at(0).fetch_add(1);
        }
    }
}
