//! Each algorithm checks its operands, then either launches a plan or runs its CPU form.
//!
//! A function here that writes takes operands that its caller has borrowed exclusively, and columns whose
//! types are those of its type parameters. The `data` module's traits see to both.

pub(crate) mod copy;
mod cpu;
mod dims;
mod each;
pub(crate) mod fill;
pub(crate) mod group;
pub(crate) mod histogram;
pub(crate) mod indexed;
mod look_back;
pub(crate) mod map;
pub(crate) mod merge;
pub(crate) mod numbers;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod select;
pub(crate) mod sort;
pub(crate) mod staged;
pub(crate) mod transfer;
mod workspace;

use crate::device::{Device, Id};
use crate::error::Result;
use warpcraft_std::args::Value;

/// An op, made ready for code that runs on `device`.
///
/// # Safety
/// Only such code may use the result.
pub(crate) unsafe fn admit<V: Value>(device: &Device, mut op: V) -> Result<V> {
    // SAFETY: the caller's contract.
    unsafe { op.admit(device.id().0) }.map_err(|other| device.mismatch("the op's table", Id(other)))?;
    Ok(op)
}
