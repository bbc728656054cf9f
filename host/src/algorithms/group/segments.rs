//! Segments: the elements from one offset up to the next.

use crate::algorithms::map::each::each;
use crate::array::column::FlatColumn;
use crate::error::Result;
use warpcraft_kernels::collective::load_balance::Segments;
use warpcraft_kernels::group::segments::CheckOffsets;
use warpcraft_std::global::Global;

/// The segments into which `offsets`, of which there is at least one, divide `len` elements.
pub(crate) fn segments(offsets: FlatColumn<'_>, len: usize) -> Result<Segments> {
    let device = offsets.device;
    Ok(Segments { offsets: offsets.indices(device), faults: device.faults()?, count: offsets.len() - 1, len })
}

/// Queues a check that `offsets`, of which there is at least one, rise from 0 to `len`.
pub(crate) fn check_offsets(offsets: FlatColumn<'_>, len: usize) -> Result<()> {
    // SAFETY: each index is that of an offset, and the faults are the handle's.
    unsafe {
        each(
            offsets.device,
            offsets.len(),
            CheckOffsets { segments: segments(offsets, len)?, veto: Global::NULL },
        )
    }
}
