//! The code that runs on the device. It may use `core`, but not `std`.

use warpcraft::kernel::*;

/// An op says what happens to one element. The library supplies the kernel.
#[op]
pub struct Calibrate {
    pub gain: f32,
    pub offset: f32,
}

#[op]
impl Map<u16> for Calibrate {
    type Output = f32;

    fn apply(&self, reading: u16) -> f32 {
        self.gain * f32::from(reading) + self.offset
    }
}

/// A kernel may read anywhere. Each element of an `Out` belongs to one thread.
#[kernel]
pub fn steps(levels: &[f32], out: Out<f32>) {
    out.for_each(|i, step| *step = levels[i + 1] - levels[i]);
}
