//! Reports a read past a stencil's reach, in the same words on every back end.

use crate::algorithms::common::cpu::guarded;
use crate::error::{Error, Result, error};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use warpcraft_kernels::stencil::RANK;

thread_local! {
    /// Why this thread is leaving the CPU's loops, if that is not for a panic of the stencil's own. With no destructor, it
    /// lasts for stencils that another variable's destructor runs.
    static OUT_OF_REACH: Cell<Option<ManuallyDrop<Error>>> = const { Cell::new(None) };
}

/// The name of a type, without its path or parameters.
pub(crate) fn name_of<S>() -> &'static str {
    let name = std::any::type_name::<S>();
    let bare = name.split('<').next().unwrap_or(name);
    bare.rsplit("::").next().unwrap_or(bare)
}

/// The error for a read at `offset` along one of the four axes.
#[cold]
pub(crate) fn past_reach(name: &str, reach: &[usize], axis: u8, offset: i32) -> Error {
    let axis = (usize::from(axis) + reach.len()).saturating_sub(RANK);
    error!(
        InvalidArgument,
        "stencil `{name}` reads at offset {offset} along axis {axis}, past its REACH of {reach:?}; raise REACH"
    )
}

/// Leaves the CPU's loops for [`catch`]. Out of line, so that they stay short enough to unroll.
#[cold]
#[inline(never)]
pub(crate) fn leave(name: fn() -> &'static str, reach: &[usize], axis: u8, offset: i32) -> ! {
    let error = past_reach(name(), reach, axis, offset);
    // Where nothing unwinds, only a panic's message can say why the program ends.
    if cfg!(not(panic = "unwind")) {
        panic!("{error}");
    }
    let what = error.to_string();
    drop(OUT_OF_REACH.replace(Some(ManuallyDrop::new(error))).map(ManuallyDrop::into_inner));
    warpcraft_sim::raise(what)
}

/// Runs the CPU's loops, and turns a read past the reach or a panic into the error that a GPU would give.
pub(crate) fn catch(loops: &mut dyn FnMut()) -> Result<()> {
    let outcome = guarded(loops);
    // The note is taken whatever the outcome, since a stencil may stop the unwinding itself.
    match OUT_OF_REACH.take() {
        Some(error) => Err(ManuallyDrop::into_inner(error)),
        None => outcome.map_err(|what| error!(Trap, "an op {what}")),
    }
}
