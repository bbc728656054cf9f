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

/// Keeps this thread, and the peers that it starts, on one core. A small call's time differs by microseconds from core to core.
pub fn stay_on_one_core() {
    // The pool's threads start first, and so keep every core.
    rayon::current_num_threads();
    // SAFETY: an empty set is all zeros, and the call only reads it.
    #[cfg(target_os = "linux")]
    unsafe {
        let mut cores = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu().max(0) as usize, &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores);
    }
}
