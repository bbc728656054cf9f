//! A spliced kernel, which unlike the others can be unloaded.

use super::gpu::Gpu;
use super::module::Function;
use crate::runtime::backend::Module;
use std::mem::ManuallyDrop;

pub(super) struct Spliced {
    gpu: &'static Gpu,
    function: ManuallyDrop<Function>,
}

impl Spliced {
    pub(super) fn new(gpu: &'static Gpu, function: Function) -> Self {
        Self { gpu, function: ManuallyDrop::new(function) }
    }

    pub(super) fn function(module: &Module) -> &Function {
        &module.downcast_ref::<Self>().expect("a GPU gets only its own modules").function
    }
}

impl Drop for Spliced {
    /// Any stream may still be running it. If they cannot all be waited for, it stays loaded.
    fn drop(&mut self) {
        let Ok(_entered) = self.gpu.enter() else { return };
        if self.gpu.wait_for_all().is_ok() {
            // SAFETY: the context is current. No launch is left, and the function is not used again.
            unsafe { ManuallyDrop::drop(&mut self.function) };
        }
    }
}
