//! The caller's images, once all that can be checked about them has been.

use crate::failure::Failure;
use crate::{BrightenImage, BrightenStatus};
use std::slice;
use warpcraft::prelude::*;

/// An image whose rows exist, and are this call's to use.
pub struct Checked {
    image: BrightenImage,
    /// The bytes from its first pixel to the end of its last row.
    span: usize,
}

fn invalid(message: String) -> Failure {
    Failure(BrightenStatus::InvalidArgument, message)
}

impl Checked {
    fn new(what: &str, image: Option<&BrightenImage>) -> Result<Self, Failure> {
        let &image @ BrightenImage { data, width, height, stride } =
            image.ok_or_else(|| invalid(format!("the {what} is null")))?;
        if width == 0 || height == 0 {
            return Ok(Self { image, span: 0 });
        }
        if data.is_null() {
            return Err(invalid(format!("the {what} has pixels, but its data is null")));
        }
        if stride < width || stride.checked_mul(height).is_none_or(|bytes| bytes > isize::MAX as usize) {
            return Err(invalid(format!(
                "the {what} cannot have {height} rows of {width} pixels with a stride of {stride}"
            )));
        }
        Ok(Self { image, span: stride * (height - 1) + width })
    }

    /// An input and an output of one size that lie apart.
    ///
    /// # Safety
    /// Their rows exist for as long as the results do, and nothing else writes the input's or touches the output's.
    pub unsafe fn pair(
        input: Option<&BrightenImage>,
        output: Option<&BrightenImage>,
    ) -> Result<(Self, Self), Failure> {
        let (input, output) = (Self::new("input", input)?, Self::new("output", output)?);
        let ([rows, columns], [out_rows, out_columns]) = (input.shape(), output.shape());
        if input.shape() != output.shape() {
            let message =
                format!("the input is {columns} x {rows}, but the output is {out_columns} x {out_rows}");
            return Err(Failure(BrightenStatus::SizeMismatch, message));
        }
        let (from, to) = (input.image.data.addr(), output.image.data.addr());
        if from.abs_diff(to) < if from < to { input.span } else { output.span } {
            return Err(invalid("the input and the output overlap".into()));
        }
        Ok((input, output))
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.image.height, self.image.width]
    }

    pub fn strides(&self) -> [isize; 2] {
        [self.image.stride as isize, 1]
    }

    fn rows(&self) -> impl Iterator<Item = *mut u8> {
        (0..self.span).step_by(self.image.stride.max(1)).map(|start| self.image.data.wrapping_add(start))
    }

    /// Its pixels, with no gaps between the rows.
    pub fn to_vec(&self) -> Vec<u8> {
        // SAFETY: each row exists, and nothing writes it.
        Vec::from_iter(self.rows().map(|row| unsafe { slice::from_raw_parts(row, self.image.width) }))
            .concat()
    }

    /// The reverse of [`Self::to_vec`].
    pub fn copy_from(&mut self, pixels: &[u8]) {
        for (row, pixels) in self.rows().zip(pixels.chunks(self.image.width.max(1))) {
            // SAFETY: each row exists, and is this call's to write.
            unsafe { row.copy_from_nonoverlapping(pixels.as_ptr(), pixels.len()) }
        }
    }

    /// Its span, for the CPU. Only views of its rows may be used.
    pub fn borrow<'a>(&'a self, cpu: &'a Device) -> DeviceSlice<'a, u8> {
        // SAFETY: the rows exist and nothing writes them, and a view of them touches nothing between.
        unsafe { DeviceSlice::from_raw_parts(cpu, self.image.data, self.span) }
    }

    /// [`Self::borrow`], to write.
    pub fn borrow_mut<'a>(&'a mut self, cpu: &'a Device) -> DeviceSliceMut<'a, u8> {
        // SAFETY: as above, and nothing else reads the rows.
        unsafe { DeviceSliceMut::from_raw_parts_mut(cpu, self.image.data, self.span) }
    }
}
