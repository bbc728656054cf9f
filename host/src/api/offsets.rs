//! The offsets of segments whose lengths are known.

use crate::algorithms::common::keys::by_width;
use crate::algorithms::permute::transfer::download_vec;
use crate::array::ArrayView;
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::{Data, ops};

/// The unused elements before the first offset. With that zero they align the scan's output.
const PADDING: usize = 3;

/// Zero, and then the running sums of the lengths.
pub(crate) struct Offsets(Scratch);

impl Offsets {
    /// The lengths are unsigned, and have 4 or 8 bytes. The offsets have `size`, which is no less.
    pub(crate) fn of(lengths: FlatColumn<'_>, size: usize) -> Result<Self> {
        let mut offsets = Scratch::flat(lengths.device, size, PADDING + 1 + lengths.len())?;
        offsets.column_mut().range(..=PADDING)?.zero()?;
        let (lengths, sums) =
            (lengths.in_one_row().strided(), offsets.column_mut().range(PADDING + 1..)?.strided());
        match size {
            4 => ArrayView::<u32>::of(lengths).inclusive_scan_into(ops::Sum, ArrayView::<u32, _>::of(sums)),
            _ => {
                by_width!(lengths.size, L => ArrayView::<L>::of(lengths).inclusive_scan_into(ops::Sum, ArrayView::<u64, _>::of(sums)), 4 u32, _ u64)
            }
        }?;
        Ok(Self(offsets))
    }

    pub(crate) fn column(&self) -> FlatColumn<'_> {
        self.0.column().range(PADDING..).expect("the padding is there")
    }

    /// Waits for the last offset.
    pub(crate) fn total(&self) -> Result<usize> {
        last(self.column())
    }
}

/// Waits for the last of some unsigned integers of 4 or 8 bytes.
pub(crate) fn last(numbers: FlatColumn<'_>) -> Result<usize> {
    let last = numbers.range(numbers.len() - 1..)?.strided();
    by_width!(last.size, I => Ok(download_vec::<I>(last)?[0] as usize), 4 u32, _ u64)
}
