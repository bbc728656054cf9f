//! Queues kernels on a handle.

use crate::error::{Result, ensure};
use crate::runtime::backend::{Entry, Geometry, Launch};
use crate::runtime::device::Device;
use crate::runtime::device::Id;
use crate::runtime::device::hooks::record_launch;
use std::collections::HashSet;
use std::sync::LazyLock;
use warpcraft_kernels::registry::for_each_entry;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::{Code, Compiled, Kernel, Ptx, interface_of};

/// Checks that the tables which an op borrows are on `device`, and unlocks them for reading.
///
/// # Safety
/// Only code that runs on `device` may use the result.
pub(crate) unsafe fn admit<V: Value>(device: &Device, mut op: V) -> Result<V> {
    // SAFETY: the caller hands the op only to code on this device.
    unsafe { op.admit(device.id().0) }.map_err(|other| device.mismatch("the op's table", Id(other)))?;
    Ok(op)
}

impl Entry {
    /// The entry point of the kernel `K` in `code`.
    pub(crate) fn of<K: Kernel>(code: Code) -> Self {
        Self::named(K::NAME, code, const { interface_of::<K>() })
    }

    pub(super) fn named(name: &'static str, code: Code, interface: u64) -> Self {
        Self {
            name,
            code,
            interface,
            #[cfg(feature = "cuda")]
            find_ptx: super::source::cut,
        }
    }

    pub(super) fn is_built_in(&self) -> bool {
        matches!(self.code.ptx, Ptx::BuiltIn)
    }

    /// Whether a GPU would find this entry point, if it is a built-in one.
    ///
    /// The simulator runs Rust and needs no PTX. It asks this in debug builds, so that every test notices a launch
    /// of an op with a kernel that the registry does not compile it for.
    pub(super) fn is_registered(&self) -> bool {
        static REGISTERED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
            let mut names = HashSet::new();
            for_each_entry(&mut |name, _| _ = names.insert(name));
            names
        });
        !self.is_built_in() || REGISTERED.contains(self.full_name().as_str())
    }
}

/// The host's copy of a kernel. rustc puts a method in the codegen unit of its type, so an edit to one op recompiles only the
/// kernels of its own family, and does that on several cores.
pub(super) trait OnHost: Kernel {
    /// # Safety
    /// It is called once for each thread of a launch in which the kernel is sound with these arguments.
    #[inline(never)]
    unsafe fn run_on_host(&self) {
        // SAFETY: this is one thread of a launch in which the kernel is sound.
        unsafe { self.run() }
    }
}

impl<K: Kernel> OnHost for K {}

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
        self.expect_ptx(code)?;
        if geometry.block_count() == 0 {
            return Ok(());
        }
        record_launch(|| vec![K::NAME]);
        let shared = AssumeSync(kernel);
        // SAFETY: the kernel is sound with these arguments, and a back end calls this once for each thread of the launch.
        let thread = &|| unsafe { shared.get().run_on_host() };
        let launch = Launch {
            entry: Entry::of::<K>(code),
            geometry,
            arguments: std::ptr::from_ref(kernel).cast(),
            thread,
        };
        debug_assert!(
            self.is_gpu() || launch.entry.is_registered(),
            "the registry lacks `{}`",
            launch.entry.full_name()
        );
        // SAFETY: the entry point is the kernel's, which is sound with these arguments. The geometry is not empty, and
        // is within the limits.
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
        // SAFETY: `code` is the kernel's, it is sound with these arguments, and this is its own block size.
        unsafe { self.launch_sized(code, blocks, K::THREADS as usize, shared_bytes, kernel) }
    }

    /// [`launch_blocks`](Self::launch_blocks) for a kernel that takes blocks of several sizes.
    ///
    /// # Safety
    /// `code` is the kernel's, and it is sound with these arguments in blocks of `threads`.
    pub(crate) unsafe fn launch_sized<K: Kernel>(
        &self,
        code: Code,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
        kernel: &K,
    ) -> Result<()> {
        let geometry = self.row_of_blocks(K::NAME, blocks, threads, shared_bytes)?;
        // SAFETY: `code` is the kernel's, it is sound with these arguments, and the geometry keeps the limits.
        unsafe { self.launch(code, geometry, kernel) }
    }

    /// The geometry of a row of blocks of the kernel `name`, if it keeps the limits.
    pub(crate) fn row_of_blocks(
        &self,
        name: &str,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
    ) -> Result<Geometry> {
        let most = self.limits().shared_bytes;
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
        Ok(Geometry {
            blocks: [blocks as u32, 1, 1],
            threads: [threads as u32, 1, 1],
            shared_bytes: shared_bytes as u32,
        })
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
