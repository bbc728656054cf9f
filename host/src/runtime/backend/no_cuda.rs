//! Stands in for the CUDA back end when the `cuda` feature is off.

use super::{GivenStream, Opened};
use crate::error::{Result, error};

pub(crate) fn count() -> Result<usize> {
    Ok(0)
}

pub(crate) unsafe fn open(index: usize, _stream: Option<GivenStream>) -> Result<Opened> {
    Err(error!(Unavailable, "cannot open GPU {index}: warpcraft was built without its `cuda` feature"))
}
