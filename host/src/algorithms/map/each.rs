//! Runs a job for each index.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::error::Result;
use crate::runtime::device::Device;
use warpcraft_kernels::map::each::{Each, Job};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::kernel::{Code, Compiled};

/// # Safety
/// The job is sound for each index below `len`.
pub(crate) unsafe fn each<J: Job>(device: &Device, len: usize, job: J) -> Result<()>
where
    Each<J>: Compiled<()>,
{
    // SAFETY: the job is sound for these indices, and the registry compiled this code from it.
    unsafe { each_with(device, Each::<J>::__code(), len, job) }
}

/// # Safety
/// The job is sound for each index below `len`, and `code` is its kernel's.
pub(crate) unsafe fn each_with<J: Job>(device: &Device, code: Code, len: usize, job: J) -> Result<()> {
    // SAFETY: the job is sound for these indices, and either form runs each index once.
    unsafe {
        if device.is_cpu() {
            return on_cpu(len, job);
        }
        device.launch_blocks(code, len.div_ceil(THREADS * J::ITEMS), 0, &Each { job, len })
    }
}

/// # Safety
/// The job is sound for each index below `len`, in host memory.
pub(crate) unsafe fn on_cpu<J: Job>(len: usize, job: J) -> Result<()> {
    // SAFETY: the job is sound for these indices, and each runs once.
    for_ranges(len, TASK, &|range| range.for_each(|i| unsafe { job.settle(i, job.follow(i, job.find(i))) }))
}
