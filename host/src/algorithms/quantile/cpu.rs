//! Quickselect, on a copy of each row's keys.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::permute::transfer::host_vec;
use crate::error::Result;
use std::sync::OnceLock;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::quantile::RadixSelect;

/// # Safety
/// The kernel's input has so many rows in host memory, and there is room for two numbers of each.
pub(super) unsafe fn select<K: Key>(kernel: &RadixSelect<K>, rows: usize) -> Result<()> {
    let (&RadixSelect { input, found, len, rank, order, highest, .. }, refusal) = (kernel, OnceLock::new());
    for_ranges(rows, TASK.div_ceil(len), &|rows| {
        let Ok(mut keys) = host_vec::<K>(len).map_err(|error| refusal.set(error)) else { return };
        for row in rows {
            keys.clear();
            // SAFETY: the elements are those of a row.
            keys.extend((0..len).map(|k| order.encode(unsafe { input.at(row * len + k).read() })));
            let (_, &mut lower, above) = keys.select_nth_unstable(rank);
            let [upper, greatest] =
                [above.iter().min(), above.iter().max()].map(|key| *key.unwrap_or(&lower));
            for (k, key) in [lower, upper].into_iter().enumerate() {
                // SAFETY: the row's results are this task's.
                unsafe {
                    found.at(2 * row + k).write(order.decode(if greatest > highest { greatest } else { key }))
                }
            }
        }
    })?;
    refusal.into_inner().map_or(Ok(()), Err)
}
