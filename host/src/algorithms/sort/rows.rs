//! Sorts rows that fit a block.

use super::Rows;
use crate::algorithms::numbers::Numbers;
use crate::error::Result;
use crate::operands::Column;
use std::marker::PhantomData;
use warpcraft_kernels::indices::Indices;
use warpcraft_kernels::key::Key;
use warpcraft_kernels::sort::{SortRows, Sortable, most_row_threads};
use warpcraft_kernels::tuning::{ROW_ITEMS, THREADS};
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::kernel::Compiled;

/// The bytes that hold a key, and any index.
fn element_size(key_size: usize, indexed: bool) -> usize {
    (key_size + if indexed { 2 } else { 0 }).next_power_of_two().max(4)
}

/// The threads that share a row.
fn group(rows: Rows) -> usize {
    rows.len.div_ceil(ROW_ITEMS).next_power_of_two()
}

pub(super) fn fit(keys: &Column<'_>, rows: Rows, indexed: bool) -> bool {
    let size = element_size(keys.size, indexed);
    group(rows) <= most_row_threads(size)
        && group(rows) * ROW_ITEMS * size <= keys.device.limits().shared_bytes
}

/// # Safety
/// The rows [`fit`]. Without indices the keys are writable; with them, those are.
pub(super) unsafe fn sort<K: Key>(keys: Numbers<'_>, rows: Rows, indices: Option<Column<'_>>) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match (element_size(size_of::<K>(), indices.is_some()), indices) {
            (4, None) => launch::<K, u32, false>(keys, rows, Indices::NULL),
            (_, None) => launch::<K, u64, false>(keys, rows, Indices::NULL),
            (4, Some(indices)) => launch::<K, u32, true>(keys, rows, indices.indices(true)),
            (8, Some(indices)) => launch::<K, u64, true>(keys, rows, indices.indices(true)),
            (_, Some(indices)) => launch::<K, u128, true>(keys, rows, indices.indices(true)),
        }
    }
}

unsafe fn launch<K: Key, E: Sortable, const INDEXED: bool>(
    keys: Numbers<'_>,
    rows: Rows,
    indices: Indices,
) -> Result<()> {
    let (group, threads) = (group(rows), group(rows).max(THREADS));
    let kernel = SortRows::<K, E, INDEXED> {
        keys: keys.column.global(!INDEXED),
        indices,
        rows: rows.count,
        len: SmallDivisor::new(rows.len as u32),
        group_bits: group.ilog2(),
        ranking: keys.ranking(),
        element: PhantomData,
    };
    let (code, blocks) = (SortRows::<K, E, INDEXED>::__code(), rows.count.div_ceil(threads / group));
    // SAFETY: the caller's contract.
    unsafe {
        keys.column.device.launch_sized(code, blocks, threads, threads * ROW_ITEMS * size_of::<E>(), &kernel)
    }
}
