//! Sorts one row of a few thousand keys.

use super::Rows;
use crate::algorithms::numbers::Numbers;
use crate::algorithms::workspace::Workspace;
use crate::error::Result;
use crate::operands::Column;
use warpcraft_kernels::indices::Indices;
use warpcraft_kernels::key::Key;
use warpcraft_kernels::sort::SortFew;
use warpcraft_std::kernel::Compiled;

/// One warp merges this many keys as quickly.
const FEWEST: usize = 72;

pub(super) fn fit<K: Key>(keys: &Column<'_>, rows: Rows) -> bool {
    let limits = keys.device.limits();
    let most =
        (limits.tuning.few_keys * limits.multiprocessors).min(limits.shared_bytes / size_of::<K>() / 32 * 32);
    size_of::<K>() >= 4 && rows.count == 1 && (FEWEST..=most.min(SortFew::<K>::MOST)).contains(&rows.len)
}

/// # Safety
/// The keys [`fit`]. Without indices they are writable; with them, those are.
pub(super) unsafe fn sort<K: Key>(keys: Numbers<'_>, indices: Option<Column<'_>>) -> Result<()> {
    let (device, len) = (keys.column.device, keys.column.len());
    let (workspace, blocks) = (Workspace::claim(device, 0, len * size_of::<K>())?, len.div_ceil(32));
    let kernel = SortFew::<K> {
        keys: keys.column.global(indices.is_none()),
        indices: indices.map_or(Indices::NULL, |indices| indices.indices(true)),
        sorted: workspace.room(),
        ended: workspace.counter(),
        len: len as u32,
        ranking: keys.ranking(),
    };
    // SAFETY: the caller's contract, and the workspace has room for the keys.
    unsafe { device.launch_blocks(SortFew::<K>::__code(), blocks, 32 * blocks * size_of::<K>(), &kernel) }
        .map(|()| workspace.release())
}
