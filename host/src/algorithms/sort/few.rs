//! Sorts one row of a few thousand keys by enumeration, in one launch that fills the device.

use super::{Arrays, Sort};
use crate::algorithms::common::keys::by_width;
use crate::array::column::Elements;
use crate::error::Result;
use crate::runtime::workspace::Workspace;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::SortFew;
use warpcraft_std::kernel::Compiled;

/// Below this many keys, one warp's merge sort is as quick.
const FEWEST: usize = 72;

/// Whether one row of these keys is worth sorting this way, and fits shared memory.
pub(super) fn fit(keys: &Elements<'_>) -> bool {
    let limits = keys.device.limits();
    let most = (limits.tuning.few_keys * limits.multiprocessors)
        .min(limits.shared_bytes / keys.size.max(4) / 32 * 32)
        .min(by_width!(keys.size, K => SortFew::<K>::MOST));
    (FEWEST..=most).contains(&keys.len())
}

pub(super) fn sort<K: Key>(sort: &mut Sort<'_>) -> Result<()> {
    assert!(fit(sort.keys()) && sort.rows.count == 1);
    let (device, len) = (sort.keys().device, sort.rows.len);
    let values = if let Arrays::Pairs { values, .. } = &mut sort.arrays {
        values.indices_mut(device)
    } else {
        Indices::NULL
    };
    let moved = if values.first.address() == 0 { 0 } else { len };
    let workspace = Workspace::claim(device, 0, moved * size_of::<u64>() + len * size_of::<K>())?;
    let (keys, indices) = sort.pointers();
    let kernel = SortFew::<K> {
        keys,
        indices: indices.unwrap_or(Indices::NULL),
        sorted: workspace.room::<u64>().at(moved).cast(),
        values,
        moved: workspace.room(),
        ended: workspace.counter(),
        len: len as u32,
        ranking: sort.format.ranking(),
    };
    let blocks = len.div_ceil(32);
    // SAFETY: the keys and any values or indices are `len` long, and whichever the kernel writes is writable. The
    // shared memory has room for all the keys, and the workspace for them and any values.
    unsafe {
        device.launch_blocks(SortFew::<K>::__code(), blocks, 32 * blocks * size_of::<K::Word>(), &kernel)
    }?;
    workspace.release();
    Ok(())
}
