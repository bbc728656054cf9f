//! Launches spliced code.

use super::interpret::Thread;
use super::{Instruction, Spliced};
use crate::code::launch::AssumeSync;
use crate::code::launch::OnHost;
use crate::error::Result;
use crate::runtime::backend::{Entry, Geometry, Launch, Module};
use crate::runtime::device::Device;
use crate::runtime::device::hooks;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use warpcraft_std::computed;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Kernel, Ptx};

/// The bytes of an op, or of any other fragment's own value.
pub(crate) type Op = [MaybeUninit<u8>];

/// What may differ between launches of one program.
pub(crate) struct Arguments<'a> {
    pub(crate) arrays: &'a [Global<u8>],
    /// Lengths, strides and scalars, after the address of each array.
    pub(crate) slots: &'a [u64],
    pub(crate) ops: &'a [&'a Op],
}

/// Spliced code, which one kind of device runs. A GPU's driver compiles it on its first launch.
pub(crate) struct Loaded {
    spliced: Spliced,
    module: OnceLock<Module>,
}

#[cfg(feature = "cuda")]
thread_local! {
    static RECORDED: std::cell::RefCell<Option<Vec<String>>> = const { std::cell::RefCell::new(None) };
}

/// Runs `work`, and gives the PTX that an H100 would get for each spliced kernel that it launches from this thread.
#[cfg(feature = "cuda")]
pub fn spliced_ptx<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    hooks::recording(&RECORDED, Vec::new(), work)
}

/// The names of the fragments that a body calls.
fn fragments(body: &[Instruction]) -> Vec<&'static str> {
    let within = |instruction: &Instruction| match instruction {
        Instruction::Call { routine, .. } => vec![routine.entry().name],
        Instruction::If { body, .. } | Instruction::Repeat { body, .. } => fragments(body),
        _ => Vec::new(),
    };
    body.iter().flat_map(within).collect()
}

impl Loaded {
    pub(crate) fn new(spliced: Spliced) -> Self {
        Self { spliced, module: OnceLock::new() }
    }

    /// Queues a [`Spliced::Kernel`].
    ///
    /// # Safety
    /// Its program is sound with these arguments and this geometry, which is not empty and is within the limits.
    pub(crate) unsafe fn launch(
        &self,
        device: &Device,
        geometry: Geometry,
        arguments: &Arguments<'_>,
    ) -> Result<()> {
        let Spliced::Kernel { program, .. } = &self.spliced else { panic!("it stands for loads") };
        hooks::record_launch(|| fragments(&program.body));
        // SAFETY: the program is sound with these arguments, and a back end calls this once for each thread.
        unsafe {
            self.queue(device, geometry, None, arguments, &|| Thread::new(program, arguments).run(0, &mut []))
        }
    }

    /// Queues the kernel of a [`Spliced::Loads`].
    ///
    /// # Safety
    /// `K` is that kernel. It is sound with this geometry, which is not empty and is within the limits, if its computed
    /// input has each element that the programs can give with these arguments.
    pub(crate) unsafe fn launch_around<K: Kernel>(
        &self,
        device: &Device,
        geometry: Geometry,
        kernel: &K,
        arguments: &Arguments<'_>,
    ) -> Result<()> {
        let Spliced::Loads { size, programs, .. } = &self.spliced else { panic!("it is a whole kernel") };
        hooks::record_launch(|| vec![K::NAME]);
        let compute = |offset: usize, result: &mut [u8]| {
            let (_, program) =
                programs.iter().find(|(bytes, _)| *bytes == result.len()).expect("each load has a program");
            // SAFETY: the kernel loads only elements that the program can give.
            unsafe { Thread::new(program, arguments).run(offset / size, result) }
        };
        // SAFETY: `compute` outlives the launch, which the simulator ends before it returns, and the kernel is sound.
        unsafe {
            self.queue(device, geometry, Some(std::ptr::from_ref(kernel).cast()), arguments, &|| {
                computed::serve(&compute);
                kernel.run_on_host()
            })
        }
    }

    /// # Safety
    /// `thread` is the code of one thread, which is sound with this geometry. `first` is any parameter before the arguments.
    unsafe fn queue(
        &self,
        device: &Device,
        geometry: Geometry,
        first: Option<*const c_void>,
        arguments: &Arguments<'_>,
        thread: &dyn Fn(),
    ) -> Result<()> {
        #[cfg(feature = "cuda")]
        hooks::record(&RECORDED, |all| {
            super::ptx::write(&self.spliced, arguments, 90).map(|(_, ptx)| all.push(ptx))
        })
        .transpose()?;
        if !device.is_gpu() {
            // It may call a user's op, so it needs the stack of a user's kernel.
            let entry =
                Entry::named("expression", Code { ptx: Ptx::Missing("it is spliced"), instance: [""; 3] }, 0);
            let thread = AssumeSync(thread);
            let launch = Launch { entry, geometry, arguments: std::ptr::null(), thread: &|| thread.get()() };
            // SAFETY: the thread's code is sound with this geometry, and only a GPU reads `arguments`.
            return unsafe { device.backend().launch(&launch) };
        }
        #[cfg(feature = "cuda")]
        if self.module.get().is_none() {
            let (name, ptx) = super::ptx::write(&self.spliced, arguments, device.limits().architecture)?;
            _ = self.module.set(device.backend().compile(&ptx, &name)?);
        }
        let ops = arguments.ops.iter().filter(|op| !op.is_empty()).map(|op| op.as_ptr().cast());
        let parameters = first.into_iter().chain([arguments.slots.as_ptr().cast()]).chain(ops);
        let mut parameters = Vec::from_iter(parameters.map(<*const c_void>::cast_mut));
        // SAFETY: these are the parameters that the PTX declares, in order, and its code is that of `thread`.
        unsafe { device.backend().launch_module(self.module.wait(), geometry, &mut parameters) }
    }
}
