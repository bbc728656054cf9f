//! Runs a job for each index.

use super::cpu::{TASK, for_ranges};
use crate::device::Device;
use crate::error::Result;
use warpcraft_kernels::each::{Each, Job};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::kernel::{Code, Compiled};

/// # Safety
/// The job is sound for each index below `len`.
pub(super) unsafe fn each<J: Job>(device: &Device, len: usize, job: J) -> Result<()>
where
    Each<J>: Compiled<()>,
{
    // SAFETY: the caller's contract.
    unsafe { each_with(device, Each::<J>::__code(), len, job) }
}

/// # Safety
/// As for [`each`], and `code` is the job's.
pub(super) unsafe fn each_with<J: Job>(device: &Device, code: Code, len: usize, job: J) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        if device.is_cpu() {
            return for_ranges(len, TASK, &|range| {
                range.for_each(|i| job.settle(i, job.follow(i, job.find(i))))
            });
        }
        device.launch_blocks(code, len.div_ceil(THREADS * J::ITEMS), 0, &Each { job, len })
    }
}
