//! The job that is timed.

use warpcraft::kernel::*;

/// `a * x + y`
#[op]
pub struct Axpy<T>(pub T);

#[op(T = [f32, f64])]
impl<T: Float> Map<(T, T)> for Axpy<T> {
    type Output = T;
    fn apply(&self, (x, y): (T, T)) -> T {
        self.0 * x + y
    }
}
