//! Segments: the elements from one offset up to the next.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::map::each::each;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::error::Result;
use warpcraft_kernels::collective::load_balance::Segments;
use warpcraft_kernels::group::segment_ids::SegmentIds;
use warpcraft_kernels::group::segments::CheckOffsets;
use warpcraft_kernels::io::indices::partition_point;
use warpcraft_kernels::tuning::WARPS;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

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

/// Writes the number of each element's segment, as indices. There is at least one offset. If the offsets are bad, that is
/// reported, and the numbers are those of any segments, or zero.
pub(crate) fn segment_ids(offsets: FlatColumn<'_>, mut ids: FlatColumnMut<'_>) -> Result<()> {
    let (device, segments) = (offsets.device, segments(offsets, ids.len())?);
    if segments.count == 0 {
        return ids.zero().and(check_offsets(offsets, segments.len));
    }
    let (steps, ids) = (segments.steps(1), ids.indices_mut(device));
    if device.is_cpu() {
        check_offsets(offsets, segments.len)?;
        // SAFETY: only the ends of segments are read, and each element is one task's.
        return for_ranges(segments.len, TASK, &|elements| unsafe {
            let has_ended =
                |segment: usize, element: usize| segments.offsets.read(segment + 1) <= element as u64;
            let mut segment =
                partition_point(0..segments.count - 1, |segment| has_ended(segment, elements.start));
            for element in elements {
                while segment + 1 < segments.count && has_ended(segment, element) {
                    segment += 1;
                }
                ids.write(element, segment as u64);
            }
        });
    }
    let stretch = (steps / (64 * device.multiprocessors())).clamp(128, 4096);
    // SAFETY: there is an id for each element, and the stretches cover the path.
    unsafe {
        device.launch_blocks(
            SegmentIds::__code(),
            steps.div_ceil(WARPS * stretch),
            0,
            &SegmentIds { segments, ids, stretch },
        )
    }
}
