//! A pipeline of two fused stages, compiled ahead of time for C and C++. cbindgen makes the header from this file.

mod failure;
mod image;
mod kernels;

use failure::guarded;
use image::Checked;
use kernels::AddOne;
use std::ffi::c_char;
use warpcraft::prelude::*;
use warpcraft::{ArrayView, ArrayViewMut};

/// A grey image in host memory, with a byte for each pixel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BrightenImage {
    /// The first pixel of the first row. It may be null if there are no pixels.
    pub data: *mut u8,
    /// The pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// The bytes from the start of one row to that of the next: at least the width.
    pub stride: usize,
}

/// How a call went. `brighten_last_error` says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum BrightenStatus {
    /// It worked.
    Ok = 0,
    /// A pointer is null, a stride is wrong, the images overlap, or `WARPCRAFT_DEVICE` makes no sense.
    InvalidArgument = 1,
    /// The images differ in size.
    SizeMismatch = 2,
    /// There is too little memory.
    OutOfMemory = 3,
    /// The device is missing, or has failed.
    DeviceFailed = 4,
    /// The library has a bug.
    Panicked = 5,
}

fn pipeline(input: ArrayView<'_, u8>, output: ArrayViewMut<'_, u8>) -> warpcraft::Result<()> {
    input
        .stencil(AddOne, Edge::Clamp)
        .then(AddOne)
        .realize_into(Schedule::default().stages(Compute::PerTile), output)
}

/// Sets each pixel of `output` to that of `input` plus 2, or to 255 if that is less.
///
/// It runs on the first GPU, or else the CPU. `WARPCRAFT_DEVICE=cuda:N` or `cpu` in the environment chooses.
///
/// # Safety
/// Each pointer is null or points at an image whose rows exist. Until this returns, nothing else may write the input's
/// rows or touch the output's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brighten(
    input: *const BrightenImage,
    output: *const BrightenImage,
) -> BrightenStatus {
    guarded(|| {
        // SAFETY: the caller's contract.
        let (input, mut output) = unsafe { Checked::pair(input.as_ref(), output.as_ref()) }?;
        let device = Device::best()?;
        if device.is_gpu() {
            let pixels = DeviceArray::from_slice(&device, input.shape(), &input.to_vec())?;
            let mut results = DeviceArray::zeros(&device, input.shape())?;
            pipeline(pixels.as_view(), results.as_view_mut())?;
            output.copy_from(&results.to_vec()?);
        } else {
            // The CPU works on the caller's rows where they lie.
            let (shape, strides) = (input.shape(), [input.strides(), output.strides()]);
            let (from, mut to) = (input.borrow(&device), output.borrow_mut(&device));
            pipeline(from.view_strided(0, shape, strides[0])?, to.view_strided_mut(0, shape, strides[1])?)?;
        }
        Ok(())
    })
}

/// Why this thread's last call of `brighten` failed, or an empty string. It lasts until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn brighten_last_error() -> *const c_char {
    failure::last_message()
}
