//! Sorts on the CPU. The rows or segments are shared among the cores, and so is the work on a long one.

mod keys;
mod pairs;
mod radix;

use super::{Arrays, Sort};
use crate::algorithms::common::cpu::TASK;
use crate::algorithms::common::keys::by_width;
use crate::algorithms::group::segments::segments;
use crate::algorithms::permute::copy;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::array::scratch::Scratch;
use crate::code::launch::AssumeSync;
use crate::error::Result;
use pairs::{LEAF, Pairs};
use rayon::prelude::*;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::slice;
use warpcraft_kernels::ops::key::Key;
use warpcraft_std::number::Number;

/// Gives the index at which a segment starts.
type Bound<'a> = &'a (dyn Fn(usize) -> usize + Sync);

pub(super) fn sort<K: Key>(sort: &mut Sort<'_>) -> Result<()> {
    let (device, rows) = (sort.keys().device, sort.rows);
    assert!(device.is_cpu());
    let Some(offsets) = sort.offsets else {
        return sort_segments::<K>(sort, rows.count, &|row| row * rows.len);
    };
    let segments = segments(offsets, rows.len)?;
    by_width!(offsets.size, I => {
        // SAFETY: the offsets are in host memory, borrowed, and written.
        let offsets = unsafe { slice::from_raw_parts(first::<I>(offsets), offsets.len()) };
        let rise = offsets.par_windows(2).with_min_len(TASK).all(|two| two[0] <= two[1]);
        if rise && offsets[0] == 0 && offsets[segments.count] as usize == rows.len {
            return sort_segments::<K>(sort, segments.count, &|segment| offsets[segment] as usize);
        }
    }, 4 u32, _ u64);
    super::check_offsets(offsets, rows.len)
}

/// The first element of a column in host memory.
fn first<T: Copy>(column: FlatColumn<'_>) -> *mut T {
    with_exposed_provenance_mut(column.ptr::<T>(column.device).address())
}

/// Visits each segment that is not empty, on all cores.
fn for_each_segment(segments: Range<usize>, bound: Bound<'_>, visit: &(dyn Fn(Range<usize>) + Sync)) {
    let mut start = bound(segments.start);
    if segments.len() > 1 && bound(segments.end) - start + segments.len() > TASK {
        let middle = segments.start.midpoint(segments.end);
        let half = |half: Range<usize>| for_each_segment(half, bound, visit);
        rayon::join(|| half(segments.start..middle), || half(middle..segments.end));
        return;
    }
    for end in segments.map(|segment| bound(segment + 1)) {
        if start < end {
            visit(start..end);
        }
        start = end;
    }
}

/// Sorts `count` segments, whose bounds rise from 0 to the number of keys.
fn sort_segments<K: Key>(sort: &mut Sort<'_>, count: usize, bound: Bound<'_>) -> Result<()> {
    let (device, len, ranking) = (sort.keys().device, sort.keys().len(), sort.format.ranking::<K>());
    let moved = if sort.rows.len > LEAF { len } else { 0 };
    let alternate = |value_size: usize| Scratch::new(device, &[size_of::<K>(), value_size], &[moved]);
    let mut spare;
    let (alternate, keys, values, are_indices) = match &mut sort.arrays {
        Arrays::Keys(keys) => {
            let keys = AssumeSync(first::<K>(keys.as_read()));
            for_each_segment(0..count, bound, &|segment| {
                // SAFETY: the keys are writable and borrowed exclusively, and the segments divide them.
                keys::sort(
                    unsafe { slice::from_raw_parts_mut(keys.get().add(segment.start), segment.len()) },
                    ranking.order,
                )
            });
            return Ok(());
        }
        Arrays::Pairs { keys, values } => {
            (alternate(values.size)?, keys.as_write(), values.as_write(), false)
        }
        Arrays::Indices { keys, indices, sorted } => {
            let alternate = alternate(indices.size)?;
            spare = Scratch::flat(device, size_of::<K>(), if sorted.is_some() { 0 } else { len })?;
            let mut sorted = sorted.as_mut().map_or(spare.column_mut(), FlatColumnMut::as_write);
            copy(sorted.as_write().range(..)?.strided(), keys.range(..)?.strided())?;
            (alternate, sorted, indices.as_write(), true)
        }
    };
    let alternate = alternate.operands();
    by_width!(values.size, V => {
        let pairs = AssumeSync(Pairs::<K, V> {
            keys: [keys.as_read(), alternate.columns()[0]].map(first),
            values: [values.as_read(), alternate.columns()[1]].map(first),
            ranking,
        });
        // SAFETY: the four arrays are writable and borrowed exclusively, and the segments divide them. The alternate ones are
        // empty only if no segment needs them.
        for_each_segment(0..count, bound, &|segment| unsafe {
            let pairs = pairs.get();
            if are_indices {
                segment.clone().for_each(|index| pairs.values[0].add(index).write(((index - segment.start) as u64).cast()));
            }
            pairs.sort(0, segment)
        });
    }, 4 u32, _ u64);
    Ok(())
}
