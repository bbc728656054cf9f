use warpcraft::kernel::*;

/// For each point, the steps of z ← z² + c until |z| passes 2, up to `limit`.
#[kernel]
pub fn count_steps(real: View<f32, 2>, imaginary: View<f32, 2>, limit: u32, steps: Out<i32, 2>) {
    steps.for_each(|index, steps| {
        let (a, b) = (real[index], imaginary[index]);
        let (mut x, mut y, mut count) = (0.0, 0.0, 0);
        while count < limit && x * x + y * y <= 4.0 {
            (x, y, count) = (x * x - y * y + a, 2.0 * x * y + b, count + 1);
        }
        *steps = count as i32;
    });
}
