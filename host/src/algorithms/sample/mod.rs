//! Draws a token from each row of logits.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::error::Result;
use warpcraft_kernels::sample::SampleRows;
use warpcraft_std::float::Float;
use warpcraft_std::kernel::{Compiled, Kernel};

/// The longest row.
pub(crate) const MOST_LOGITS: usize = 1 << 31;

/// Writes a `u64` index for each row, which has from 1 to [`MOST_LOGITS`] logits.
pub(crate) fn sample<T: Float>(
    logits: FlatColumn<'_>,
    temperature: f64,
    top_p: f64,
    seed: u64,
    mut tokens: FlatColumnMut<'_>,
) -> Result<()> {
    let (device, rows) = (logits.device, tokens.len());
    let Some(len) = logits.len().checked_div(rows) else { return Ok(()) };
    assert!((1..=MOST_LOGITS).contains(&len));
    let kernel = SampleRows::<T> {
        logits: logits.ptr(device),
        tokens: tokens.ptr_mut(device),
        faults: device.faults()?,
        seed,
        top_p: if temperature == 0.0 { 0.0 } else { top_p },
        len: len as u32,
        scale: (temperature.recip() as f32).max(f32::MIN_POSITIVE),
        unit: 2f32.powi(62 - len.ilog2() as i32),
    };
    let each = if rows < 4 * device.multiprocessors() { 8 } else { 32 };
    let threads = (len / each).next_power_of_two().clamp(32, SampleRows::<T>::THREADS as usize);
    // SAFETY: there is a row of logits for each token. No weight is much above the unit, so a row's fit a `u64`.
    unsafe {
        match device.is_cpu() {
            true => {
                for_ranges(rows, TASK.div_ceil(len), &|rows| rows.for_each(|row| kernel.sample_on_cpu(row)))
            }
            false => device.launch_sized(SampleRows::<T>::__code(), rows, threads, 0, &kernel),
        }
    }
}
