//! The sizes that the kernels are compiled with. They were measured on an H100, and fit sm_75's limits.

/// Threads a block, for every kernel but the sort's.
pub const THREADS: usize = 256;
/// Warps a block, likewise.
pub const WARPS: usize = THREADS / 32;

/// The packs that a thread of a map loads from each input before it uses any.
pub const fn map_packs(inputs: usize) -> usize {
    if inputs == 1 { 2 } else { 1 }
}

/// The same for a reduction. Narrow elements get fewer, which keeps the unrolled code short.
pub const fn reduce_packs(inputs: usize, pack_len: usize) -> usize {
    if inputs == 1 && pack_len < 16 { 4 } else { 2 }
}

/// The `Kernel::BLOCKS` of a reduction. A heavy one gets all the registers that it wants, so that it never
/// spills. A light one is left to ptxas, which fits one more block of it.
pub const fn reduce_blocks(is_heavy: bool) -> u32 {
    is_heavy as u32
}

/// The elements that a thread of a permute moves in each tile: 64 bytes, but at most 16 loads.
pub const fn permute_items(size: usize) -> usize {
    if size <= 4 { 16 } else { 64 / size }
}

/// The blocks of a permute that should share a multiprocessor.
pub const PERMUTE_BLOCKS: u32 = 3;

/// The shape of a sort pass.
pub struct SortTuning {
    /// Threads a block: at least one for each of the 256 digits.
    pub threads: usize,
    /// Keys a thread.
    pub items: usize,
    /// Blocks that should share a multiprocessor.
    pub blocks: u32,
}

/// The shape of a sort pass over keys of `size` bytes.
pub const fn sort(size: usize) -> SortTuning {
    match size {
        8 => SortTuning { threads: 384, items: 16, blocks: 2 },
        _ => SortTuning { threads: 384, items: 28, blocks: 2 },
    }
}
