//! Searches sorted numbers for many needles, with the top of the search tree in shared memory.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::map::each::each;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::array::column::{Column, FlatColumn, FlatColumnMut};
use crate::array::operands::OperandsMut;
use crate::error::Result;
use crate::runtime::backend::Limits;
use warpcraft_kernels::io::indices::partition_point;
use warpcraft_kernels::io::loader::LOADER_THREADS;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::search::{Search, SearchRows};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::Compiled;

/// In a larger table fewer searches run at once, or they would evict each other's lines from the L2 cache between steps.
const CACHED_BYTES: usize = 100 << 20;

/// The needles for each multiprocessor from which a row is worth a launch, and a tree, of its own.
const TREE_NEEDLES: usize = 1 << 14;

/// The blocks that share `count` needles, their threads, and the stride of their tree among `len` numbers of `size` bytes.
///
/// A tree has about as many nodes at most as its block has needles. Unless it holds every number, it leaves some of the shared
/// memory to the L1 cache.
fn plan(len: usize, count: usize, size: usize, limits: &Limits) -> [usize; 3] {
    let each = count.div_ceil(limits.multiprocessors);
    let threads = each
        .next_multiple_of(32)
        .clamp(256, if size * len > CACHED_BYTES { LOADER_THREADS / 2 } else { LOADER_THREADS });
    let room = limits.shared_bytes / if size * (len + 1) <= limits.shared_bytes { size } else { 3 * size };
    [
        count.div_ceil(threads).min(limits.multiprocessors),
        threads,
        (len + 1).div_ceil(room.min(2 * each.max(threads))),
    ]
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
            places.write(
                index,
                partition_point(0..len, |at| is_before(ranking.rank(sorted.at(at).read()))) as u64,
            );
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
    let [blocks, threads, stride] = plan(len, count, size, device.limits());
    ContiguousOutput::to_write(places)?.write(|places| {
        by_width!(size, K => {
            let search = Search::<K> {
                sorted: sorted.column().ptr(device),
                needles: needles.column().ptr(device),
                places: places.into_column().indices_mut(device),
                len,
                count,
                stride,
                nodes: (len / stride) as u32,
                ranking: format.ranking(),
                after,
            };
            // SAFETY: there are `len` numbers, and `count` needles and places. The shared memory holds the tree. A search
            // stays among the numbers even if they are not sorted.
            unsafe {
                if device.is_cpu() {
                    return on_cpu(&search);
                }
                device.launch_sized(Search::<K>::__code(), blocks, threads, size * (len / stride + 1), &search)
            }
        })
    })
}

/// [`search`] in each of so many rows, for its own share of the needles. The places are `u64`s.
pub(crate) fn search_rows(
    [sorted, needles]: [FlatColumn<'_>; 2],
    rows: usize,
    format: KeyFormat,
    after: bool,
    mut places: FlatColumnMut<'_>,
) -> Result<()> {
    assert_eq!(places.len(), needles.len());
    if sorted.len() == 0 || needles.len() == 0 {
        return places.zero();
    }
    let (device, len, count) = (sorted.device, sorted.len() / rows, needles.len() / rows);
    if count >= TREE_NEEDLES * device.multiprocessors() {
        return (0..rows).try_for_each(|row| {
            let [sorted, needles] =
                [(sorted, len), (needles, count)].map(|(all, len)| all.range(row * len..(row + 1) * len));
            let places = places.as_write().range(row * count..(row + 1) * count)?;
            search(sorted?.strided(), format, needles?.strided(), after, places.strided().into())
        });
    }
    by_width!(sorted.size, K => {
        let job = SearchRows::<K> {
            sorted: sorted.ptr(device),
            needles: needles.ptr(device),
            places: places.ptr_mut(device),
            len,
            each: Divisor::new(count),
            count: rows * count,
            ranking: format.ranking(),
            after,
        };
        // SAFETY: each row has `len` numbers, and `count` needles and places.
        unsafe { each(device, job.jobs(), job) }
    })
}
