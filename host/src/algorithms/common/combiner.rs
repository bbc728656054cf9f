//! Sizes a launch whose blocks combine their additions in shared memory.

use crate::runtime::backend::Limits;
use warpcraft_kernels::collective::combiner::TableSize;
use warpcraft_kernels::io::loader::LOADER_THREADS;

/// The blocks that share `len` additions of `T`s to so many places, and the size of each one's table.
pub(crate) fn plan<T>(len: usize, places: usize, limits: &Limits) -> (usize, TableSize) {
    let blocks =
        len.div_ceil(LOADER_THREADS).min(limits.multiprocessors).max(len.div_ceil(limits.launch_len));
    // A table with more slots than its block has additions would mostly be cleared and flushed.
    let slots = (limits.shared_bytes / (4 + size_of::<T>())).min(len / blocks.max(1)).max(256);
    let slot_bits = places.next_power_of_two().ilog2().min(slots.ilog2() - 1);
    (
        blocks,
        TableSize { slot_bits, copy_bits: (slots.ilog2() - slot_bits).min((LOADER_THREADS / 32).ilog2()) },
    )
}
