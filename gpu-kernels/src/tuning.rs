//! The sizes that the kernels are compiled with, and the table that chooses among them for each architecture.
//! All were measured on an H100. Each fits sm_75's limits, but for [`Shape::Large`].

/// Threads a block, for every kernel but those of sorts, histograms and tiled stencils.
pub const THREADS: usize = 256;
/// The warps in a block of [`THREADS`] threads.
pub const WARPS: usize = THREADS / 32;

/// The packs that a thread of a map loads from each input before it uses any.
pub(crate) const fn map_packs(inputs: usize) -> usize {
    if inputs == 1 { 2 } else { 1 }
}

/// The packs that a thread of a reduction loads from each input before it uses any. Narrow elements get
/// fewer, which keeps the unrolled code short.
pub(crate) const fn reduce_packs(inputs: usize, pack_len: usize) -> usize {
    if inputs == 1 && pack_len < 16 { 4 } else { 2 }
}

/// The `Kernel::BLOCKS` of a reduction. A heavy one gets all the registers that it wants, so that it never
/// spills. A light one is left to ptxas, which fits one more block of it.
pub(crate) const fn reduce_blocks(is_heavy: bool) -> u32 {
    is_heavy as u32
}

/// The `Kernel::BLOCKS` of a reduction along axes. The statistics are capped where a few registers would cost a block.
pub(crate) const fn axes_blocks(acc_size: usize, sizes: &[usize], is_pairwise: bool, rows: usize) -> u32 {
    match (acc_size, sizes, rows) {
        (8..=16, [_], 1) | (32, [1], _) | (32, [2 | 4], 1) if is_pairwise => 3,
        _ => reduce_blocks(acc_size > 4 || sizes.len() > 1),
    }
}

/// In a reduction of segments, the most packs of one that a single lane takes; the same if many of the warp's are that long; and
/// the most that [`SEGMENT_GROUP`] lanes take. A longer one gets the whole warp.
pub(crate) const SEGMENT_PACKS: [u32; 3] = [8, 40, 256];
pub(crate) const SEGMENT_GROUP: u32 = 8;

/// The `Kernel::BLOCKS` of a reduction of segments.
pub(crate) const fn segment_blocks(acc_size: usize, inputs: usize) -> u32 {
    if acc_size <= 8 && inputs == 1 { 3 } else { 1 }
}

/// The elements that a thread of a permute moves in each tile: 64 bytes, but at most 16 loads.
pub(crate) const fn permute_items(size: usize) -> usize {
    if size <= 4 { 16 } else { 64 / size }
}

/// The blocks of a permute that should share a multiprocessor.
pub const PERMUTE_BLOCKS: u32 = 3;

/// The packs in a thread's row of a scan: 128 bytes, but at most 32 elements. It is a power of two.
pub(crate) const fn scan_packs(pack_bytes: usize, pack_len: usize) -> usize {
    1 << clamp(128 / pack_bytes, 1, 32 / pack_len).ilog2()
}

/// The packs of such a row that a thread loads at once an element at a time.
pub(crate) const fn scan_single_packs(packs: usize, pack_len: usize) -> usize {
    clamp(clamp(16 / pack_len, 1, 4), 1, packs)
}

/// The `Kernel::BLOCKS` of a scan. A scan of 4-byte elements and accumulators has its registers capped so
/// that five blocks fit, or six if it is a sum. The statistics are capped too, since their guards against overflow would
/// cost a block. Any other takes the registers that it wants.
pub(crate) const fn scan_blocks(
    acc_size: usize,
    pack_bytes: usize,
    pack_len: usize,
    is_sum: bool,
    is_pairwise: bool,
) -> u32 {
    match acc_size {
        ..=4 if pack_bytes <= 16 && pack_len == 4 => 5 + is_sum as u32,
        ..=8 if pack_bytes <= 16 && is_sum => 5,
        16 if is_pairwise => 3,
        _ => 1,
    }
}

/// The rows that a thread loads at once in a scan along an axis that is not the last. A large accumulator leaves
/// fewer registers for them, but a variance's is so slow to combine that more rows pay.
pub(crate) const fn scan_rows(size: usize, acc_size: usize, is_sum: bool, is_variance: bool) -> usize {
    match acc_size {
        4 if is_sum && size == 4 => 24,
        _ if is_variance => 8,
        _ => clamp(64 / clamp(size, acc_size, 64), 1, 12),
    }
}

/// The most elements that a thread of a selection takes: 128 bytes. It is a power of two.
pub const fn select_items(size: usize) -> usize {
    1 << clamp(128 / size, 1, 128).ilog2()
}

/// Of those, the elements that it loads at once. They take up to 16 registers.
pub(crate) const fn select_batch(words: usize, items: usize) -> usize {
    1 << clamp(16 / words, 1, items).ilog2()
}

/// The `Kernel::BLOCKS` of a selection. Shared memory holds six tiles.
pub(crate) const fn select_blocks(words: usize) -> u32 {
    if words <= 3 { 6 } else { 1 }
}

/// The elements that a thread merges. An odd number keeps the threads' places in different banks.
pub const fn merge_items(size: usize) -> usize {
    clamp(128 / size, 0, 32) | 1
}

/// The most keys that a thread of a set operation takes. It is odd for the same reason.
pub const SET_ITEMS: usize = 23;

/// The `Kernel::BLOCKS` of a merge pass. A comparator with many fields needs more registers.
pub(crate) const fn merge_blocks(size: usize, op_size: usize) -> u32 {
    match (size, op_size) {
        (..=4, ..=8) | (8, 0) => 4,
        (4, _) => 3,
        _ => 1,
    }
}

/// The needles that a thread searches for at once: if they have up to four bytes, and if eight.
pub(crate) const SEARCH_ITEMS: [usize; 2] = [6, 4];

/// The keys that a thread takes where a block sorts a sample.
pub const SAMPLE_ITEMS: usize = 9;

/// The keys that a radix sort samples.
pub const SAMPLES: usize = 512 * SAMPLE_ITEMS;

/// The elements that a thread takes where a block sorts short segments. An odd number avoids bank conflicts.
pub(crate) const fn short_sort_items(size: usize) -> usize {
    if size <= 8 { 17 } else { 11 }
}

/// The elements that a thread of a sample sort's partition moves in each tile.
pub(crate) const PARTITION_ITEMS: usize = 16;

/// The blocks that should share a multiprocessor while a sample sort classifies and partitions.
pub const SEGMENTED_SORT_BLOCKS: usize = 4;

/// The keys that a thread of the local sort takes. An odd number avoids bank conflicts.
pub(crate) const fn local_sort_items(key_size: usize) -> usize {
    if key_size <= 4 { 33 } else { 17 }
}

const fn clamp(x: usize, least: usize, most: usize) -> usize {
    let x = if x < least { least } else { x };
    if x > most { most } else { x }
}

/// Which variant of a radix sort's pass runs. Keys of one or two bytes with no values have no large one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Short tiles, so that a small input still fills the device. Two blocks fit the 64 KB of shared memory that sm_75 has.
    Small,
    /// Two blocks fit the 100 KB that consumer cards have.
    Portable,
    /// Two blocks fit the 228 KB that sm_90 has.
    Large,
}

impl Shape {
    /// Each shape, by its number.
    pub const ALL: [Self; 3] = [Self::Small, Self::Portable, Self::Large];
}

/// The size of a radix sort's pass.
#[derive(Clone, Copy)]
pub struct PassTuning {
    /// Threads a block: at least one for each of the 256 digits.
    pub threads: usize,
    /// Keys a thread: a multiple of 4, up to 32.
    pub items: usize,
    /// Blocks that should share a multiprocessor.
    pub blocks: u32,
}

/// The size of a pass over keys and values with these sizes.
pub const fn sort_pass(shape: Shape, key_size: usize, value_size: usize) -> PassTuning {
    let (threads, items, blocks) = match (shape, key_size, value_size) {
        (_, 1, 0) => (256, 28, 2),
        (Shape::Portable | Shape::Large, 2, 0) => (256, 24, 2),
        (Shape::Small, 2 | 4, 0) | (Shape::Small, 1, 4) => (256, 12, 2),
        (Shape::Small, _, 8) | (Shape::Small, 8, 4) => (256, 4, 4),
        (Shape::Small, ..) => (256, 8, 2),
        (Shape::Portable, 4, 0) => (256, 32, 2),
        (Shape::Portable, 4, 4) | (Shape::Portable, ..=2, 8) => (256, 12, 2),
        (Shape::Portable, 4.., 4..) => (256, 8, 3),
        (Shape::Portable, ..) => (256, 16, 2),
        (Shape::Large, 4, 0) => (512, 24, 2),
        (Shape::Large, ..=2, 4) => (384, 24, 2),
        (Shape::Large, ..=4, 8) => (384, 16, 2),
        (Shape::Large, _, 8) => (384, 12, 2),
        (Shape::Large, 8, 4) => (384, 16, 2),
        (Shape::Large, ..) => (384, 20, 2),
    };
    PassTuning { threads, items, blocks }
}

/// What the host chooses by architecture.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The units for each multiprocessor below which a copy between layouts takes no tiles.
    pub direct_copy_below: usize,
    /// The variant of pass for large inputs, if two of its blocks fit a multiprocessor.
    pub shape: Shape,
    /// The keys for each multiprocessor below which a pass has short tiles.
    pub small_below: usize,
    /// The keys for each multiprocessor up to which a sort goes by enumeration.
    pub few_keys: usize,
    /// The keys from which a radix sort takes a sample, to see whether a local sort can replace some passes.
    pub local_sort_from: usize,
    /// The fewest threads in a block of the local sort.
    pub local_sort_threads: usize,
    /// The number from which 8-byte keys with no values take the sample sort, if they are in several rows or suit no local sort.
    pub sample_sort_from: usize,
    /// The length below which one row of 8-byte keys with values takes the sample sort.
    pub sample_sort_below: usize,
    /// The keys of one byte, and of two, from which a sort with no values only counts them.
    pub counting_from: [usize; 2],
    /// The longest segment that a block sorts by merging, if it has the room.
    pub longest_merged: usize,
    /// The most levels of a sample sort. With too few it is slow, which lets tests run what finishes the last level's long buckets.
    pub most_levels: usize,
    /// The largest `k` of a top-k that blocks keep in shared memory, if they have the room.
    pub top_k_in_blocks: usize,
    /// The length above which the rows of such a top-k are cut into parts, if they are few.
    pub top_k_split_above: usize,
    /// The most groups that are found by hashing. A larger table would be slower than a sort.
    pub most_hashed: usize,
    /// The most groups for which each warp keeps accumulators in shared memory, if it has the room.
    pub most_folded: usize,
    /// The longest row whose quantile is found by sorting.
    pub quantile_sorts_up_to: usize,
    /// Whether a pass ranks every tile again by votes, and not only those that atomics left out of order. It
    /// is slow, and lets tests run that fallback on hardware that never needs it.
    pub always_rank_by_votes: bool,
}

impl Tuning {
    /// For any card that has not been measured.
    pub const DEFAULT: Self = Self {
        direct_copy_below: 32 << 10,
        shape: Shape::Portable,
        small_below: 4 << 10,
        few_keys: 64,
        local_sort_from: 1 << 23,
        local_sort_threads: 256,
        sample_sort_from: 1 << 26,
        sample_sort_below: 1 << 19,
        counting_from: [1 << 12, 1 << 22],
        longest_merged: usize::MAX,
        most_levels: usize::MAX,
        top_k_in_blocks: 4551,
        top_k_split_above: 1 << 15,
        most_hashed: 1 << 22,
        most_folded: 4095,
        quantile_sorts_up_to: 256,
        always_rank_by_votes: false,
    };

    /// The row for an architecture, such as 90 for sm_90.
    pub const fn of(architecture: usize) -> Self {
        match architecture {
            90 => Self { shape: Shape::Large, ..Self::DEFAULT },
            _ => Self::DEFAULT,
        }
    }
}
