//! What the CPU forms share.

use crate::device::AssumeSync;
use crate::error::{Result, error};
use rayon::prelude::*;
use std::ops::Range;

/// The elements that one task takes: enough to hide its overhead, and few enough to share out.
pub(super) const TASK: usize = 1 << 14;

/// Runs an op's code, and turns a panic in it into the error that a GPU would give.
pub(super) fn guarded<R>(work: impl FnOnce() -> R) -> Result<R> {
    warpcraft_sim::catch(work).map_err(|what| error!(Trap, "an op {what}"))
}

/// Shares `0..len` among the cores in ranges of `size`. `work` may capture only ops and addresses.
pub(super) fn for_ranges(len: usize, size: usize, work: impl Fn(Range<usize>)) -> Result<()> {
    let work = AssumeSync(work);
    (0..len.div_ceil(size))
        .into_par_iter()
        .try_for_each(|task| guarded(|| work.get()(task * size..len.min((task + 1) * size))))
}
