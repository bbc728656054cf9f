//! How a call is timed. The peer programs do the same.

use crate::case::Outcome;

/// The median of what `run` measures, in milliseconds, after one run that warms up. It takes as many runs as fill 10 ms,
/// from 5 to 301, or just one if that passes 100 ms.
pub fn median_ms(mut run: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
    run()?;
    let mut times = vec![run()?];
    let runs = (10.0 / times[0]).clamp(if times[0] > 100.0 { 1.0 } else { 5.0 }, 301.0) as usize;
    while times.len() < runs {
        times.push(run()?);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
