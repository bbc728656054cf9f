//! Queues kernels on a handle.

use super::Device;
use crate::backend::{Entry, Geometry, Launch};
use crate::error::{Result, ensure};
use warpcraft_std::kernel::{Code, Compiled, Kernel};

impl Device {
    /// Loads a built-in kernel ahead of its first launch.
    pub(crate) fn load<K: Kernel + Compiled<()>>(&self) -> Result<()> {
        self.backend().prepare(Entry::of::<K>(K::__code()))
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// `code` is the kernel's, it is sound with these arguments, and the geometry is within the limits.
    pub(crate) unsafe fn launch<K: Kernel>(&self, code: Code, geometry: Geometry, kernel: &K) -> Result<()> {
        if geometry.block_count() == 0 {
            return Ok(());
        }
        let shared = AssumeSync(kernel);
        // SAFETY: the caller's contract; a back end calls this once for each thread of the launch.
        let thread = &|| unsafe { shared.get().run() };
        let launch = Launch {
            entry: Entry::of::<K>(code),
            geometry,
            arguments: std::ptr::from_ref(kernel).cast(),
            thread,
        };
        // SAFETY: the caller's contract.
        unsafe { self.backend().launch(&launch) }
    }

    /// Queues a row of blocks of a kernel that fixes its own block size.
    ///
    /// # Safety
    /// `code` is the kernel's, and it is sound with these arguments.
    pub(crate) unsafe fn launch_blocks<K: Kernel>(
        &self,
        code: Code,
        blocks: usize,
        shared_bytes: usize,
        kernel: &K,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.launch_sized(code, blocks, K::THREADS as usize, shared_bytes, kernel) }
    }

    /// [`launch_blocks`](Self::launch_blocks) for a kernel that takes blocks of several sizes.
    ///
    /// # Safety
    /// As there, and `threads` is one of the sizes.
    pub(crate) unsafe fn launch_sized<K: Kernel>(
        &self,
        code: Code,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
        kernel: &K,
    ) -> Result<()> {
        let (name, most) = (K::NAME, self.limits().shared_bytes);
        ensure!(
            blocks <= i32::MAX as usize,
            Grid,
            "`{name}` would need {blocks} blocks, and a grid has at most {}",
            i32::MAX
        );
        ensure!(
            shared_bytes <= most,
            Grid,
            "`{name}` needs {shared_bytes} bytes of shared memory, and a block has at most {most}"
        );
        let geometry = Geometry {
            blocks: [blocks as u32, 1, 1],
            threads: [threads as u32, 1, 1],
            shared_bytes: shared_bytes as u32,
        };
        // SAFETY: the caller's contract, and the checks above.
        unsafe { self.launch(code, geometry, kernel) }
    }
}

/// Lets CPU threads share what GPU threads share: kernel arguments, ops and accumulators.
#[derive(Clone, Copy)]
pub(crate) struct AssumeSync<T>(pub(crate) T);

impl<T> AssumeSync<T> {
    pub(crate) fn get(&self) -> &T {
        &self.0
    }
}

// SAFETY: it wraps only plain data and device addresses, which mean the same on any thread.
unsafe impl<T> Sync for AssumeSync<T> {}
// SAFETY: as above.
unsafe impl<T> Send for AssumeSync<T> {}
