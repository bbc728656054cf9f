//! Segments: the elements from one offset up to the next.

use crate::algorithms::map::each::each;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::error::Result;
use warpcraft_kernels::collective::load_balance::Segments;
use warpcraft_kernels::group::segments::{CheckOffsets, SegmentOf};

/// The segments into which `offsets`, of which there is at least one, divide `len` elements.
pub(crate) fn segments(offsets: FlatColumn<'_>, len: usize) -> Result<Segments> {
    let device = offsets.device;
    Ok(Segments { offsets: offsets.indices(device), faults: device.faults()?, count: offsets.len() - 1, len })
}

/// Queues a check that `offsets`, of which there is at least one, rise from 0 to `len`.
pub(crate) fn check_offsets(offsets: FlatColumn<'_>, len: usize) -> Result<()> {
    // SAFETY: each index is that of an offset, and the faults are the handle's.
    unsafe { each(offsets.device, offsets.len(), CheckOffsets(segments(offsets, len)?)) }
}

/// Writes to `found` the number of the segment that each of `indices` lies in.
pub(crate) fn segments_of(
    offsets: FlatColumn<'_>,
    indices: FlatColumn<'_>,
    mut found: FlatColumnMut<'_>,
) -> Result<()> {
    assert!(offsets.len() > 0 && found.len() == indices.len());
    let device = offsets.device;
    let job = SegmentOf {
        offsets: offsets.indices(device),
        indices: indices.indices(device),
        found: found.indices_mut(device),
        segments: (offsets.len() - 1).max(1),
    };
    // SAFETY: there is a place for each index, and the search reads only offsets below `segments`.
    unsafe { each(device, indices.len(), job) }
}
