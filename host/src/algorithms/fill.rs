//! Sets every element to one value.

use super::{copy, map};
use crate::error::Result;
use crate::layout::Layout;
use crate::memory::Buffer;
use crate::operands::{Column, Operands};
use warpcraft_kernels::ops::generators::Constant;
use warpcraft_std::number::Number;

/// # Safety
/// The column is writable, and its elements have the size of `value`.
pub(crate) unsafe fn fill(to: Column<'_>, value: &[u8]) -> Result<()> {
    unsafe fn repeat<W: Number>(to: Column<'_>, value: &[u8]) -> Result<()> {
        let op = Constant::<W> { value: bytemuck::pod_read_unaligned(value) };
        // SAFETY: the caller has checked that the column is aligned for `W`.
        unsafe { map::generate::<_, (W,), 1>(op, &Operands::to_write(&[to])?) }
    }
    // SAFETY: the caller's contract; the scratch holds one element, which the copy reads for every place.
    unsafe {
        match value.len() {
            _ if to.len() == 0 => Ok(()),
            1 if to.layout.is_contiguous() => repeat::<u8>(to, value),
            2 if to.layout.is_contiguous() && to.address.is_multiple_of(2) => repeat::<u16>(to, value),
            4 if to.layout.is_contiguous() && to.address.is_multiple_of(4) => repeat::<u32>(to, value),
            8 if to.layout.is_contiguous() && to.address.is_multiple_of(8) => repeat::<u64>(to, value),
            size => {
                let scratch = Buffer::scratch(to.device, size)?;
                let one = scratch.column(size, Layout::flat(1));
                if size.is_power_of_two() && size <= 8 {
                    fill(one, value)
                } else {
                    super::transfer::upload(&one, value.as_ptr())
                }?;
                copy::copy(
                    &to,
                    &Column { layout: Layout::contiguous(&[])?.broadcast(to.layout.shape())?, ..one },
                )
            }
        }
    }
}
