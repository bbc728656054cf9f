//! Searches sorted numbers for many needles, with the top of the search tree in shared memory.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::array::column::Column;
use crate::array::operands::OperandsMut;
use crate::error::Result;
use crate::runtime::backend::Limits;
use warpcraft_kernels::io::indices::partition_point;
use warpcraft_kernels::io::loader::LOADER_THREADS;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::search::Search;
use warpcraft_std::kernel::Compiled;

/// The blocks that share `count` needles, and the height of their tree of `len` numbers of `size` bytes. A tree has no more
/// nodes than its block has needles, and leaves some of the shared memory to the L1 cache.
fn plan(len: usize, count: usize, size: usize, limits: &Limits) -> (usize, u32) {
    let blocks = count.div_ceil(LOADER_THREADS).min(limits.multiprocessors);
    let nodes = (count / blocks.max(1)).max(LOADER_THREADS).min(crate::knob("SEARCH", limits.shared_bytes * 2 / 3) / size);
    (blocks, nodes.min((len + 1).next_power_of_two()).ilog2())
}

/// A bisection for each needle.
///
/// # Safety
/// The numbers, the needles and the places are in host memory, and as many as the search says.
unsafe fn on_cpu<K: Key>(search: &Search<K>) -> Result<()> {
    let &Search { sorted, needles, places, len, count, ranking, after, .. } = search;
    // SAFETY: each needle and its place belong to one task, and a bisection stays below `len`.
    for_ranges(count, TASK, &|task| unsafe {
        for index in task {
            let needle = ranking.rank(needles.at(index).read());
            let is_before = |key: K| (key < needle) | (after & (key == needle));
            places.write(index, partition_point(0..len, |at| is_before(ranking.rank(sorted.at(at).read()))) as u64);
        }
    })
}

/// Writes, as indices, where each needle would go among `sorted`: before its equals, or `after` them.
pub(crate) fn search(
    sorted: Column<'_>,
    format: KeyFormat,
    needles: Column<'_>,
    after: bool,
    places: OperandsMut<'_>,
) -> Result<()> {
    let (device, len, count, size) = (sorted.device, sorted.len(), needles.len(), sorted.size);
    assert_eq!(places.len(), count);
    let sorted = ContiguousInput::of(sorted)?;
    let needles = ContiguousInput::of(needles)?;
    let (blocks, levels) = plan(len, count, size, device.limits());
    ContiguousOutput::to_write(places)?.write(|places| {
        by_width!(size, K => {
            let search = Search::<K> {
                sorted: sorted.column().ptr(device),
                needles: needles.column().ptr(device),
                places: places.into_column().indices_mut(device),
                len,
                count,
                stride: (len + 1).div_ceil(1 << levels),
                levels,
                ranking: format.ranking(),
                after,
            };
            // SAFETY: there are `len` numbers, and `count` needles and places. The shared memory holds the tree. A search
            // stays among the numbers even if they are not sorted.
            unsafe {
                if device.is_cpu() {
                    return on_cpu(&search);
                }
                device.launch_blocks(Search::<K>::__code(), blocks, size << levels, &search)
            }
        })
    })
}
