//! The launches of a segmented sort, and the layout of its scratch.

use super::super::Rows;
use crate::runtime::backend::Limits;
use crate::runtime::buffer::scratch_ranges;
use std::ops::Range;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::BINS;
use warpcraft_kernels::sort::segmented::{Element, Level, Piece, SortShort, TILE};
use warpcraft_kernels::tuning::{SEGMENTED_SORT_BLOCKS, THREADS, Tuning};

/// A level leaves no bucket longer than this fraction of its segment, but for a chance below one in a million. The mean is a 256th.
const SHRINKAGE: usize = 48;
/// The length that buckets should have. Shorter ones take fewer rounds to merge, but a larger sample and shorter writes.
const BUCKET_LEN: usize = 512;
/// Up to this many offsets, each block checks them all, which saves a launch.
const FEW_OFFSETS: usize = 4096;
/// From this many keys on, pieces are as long as they can be. That keeps the scratch within 1.15 times a row of 8-byte keys.
const LONG_PIECES_FROM: usize = Tuning::DEFAULT.sample_sort_from;

/// What is sorted, but for the width of its keys.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// The rows. If there are offsets, it is one row of all the keys.
    pub(super) rows: Rows,
    /// The number of segments between offsets, if there are any.
    pub(super) segments: Option<usize>,
    /// The bytes of a value in the alternate buffer.
    pub(super) value_size: usize,
    /// Whether the caller has no array for the sorted keys.
    pub(super) lacks_keys: bool,
}

/// The most threads that a block of [`SortShort`] has room for.
pub(super) fn most_threads<K: Key, E: Element>(limits: &Limits) -> usize {
    let fits = |&threads: &usize| SortShort::<K, E>::shared_bytes(threads) <= limits.shared_bytes;
    [1024, 512].into_iter().find(fits).unwrap_or(THREADS)
}

/// The sizes of the launches. Each range is the bytes of an array in the scratch.
pub(super) struct Plan {
    /// The threads of a block of [`SortShort`], and the longest segment that it sorts.
    pub(super) threads: usize,
    pub(super) capacity: usize,
    /// The blocks of its first launch, and the rows or steps that each takes.
    pub(super) blocks: usize,
    pub(super) stretch: usize,
    /// Whether a launch of its own checks the offsets.
    pub(super) checks_first: bool,
    pub(super) levels: usize,
    pub(super) piece_len: usize,
    pub(super) most_pieces: usize,
    pub(super) most_tiles: usize,
    pub(super) bucket_len_bits: u32,
    pub(super) table_scale: usize,
    pub(super) table_is_wide: bool,
    /// The veto of the offsets' check, and then each level's counters. All must begin as zero.
    pub(super) counters: Range<usize>,
    /// The levels take the two lists in turn.
    pub(super) pieces: [Range<usize>; 2],
    pub(super) ended: Range<usize>,
    pub(super) table: Range<usize>,
    pub(super) tiles: Range<usize>,
    pub(super) tile_table: Range<usize>,
    /// The bucket of each key.
    pub(super) buckets: Range<usize>,
    /// The alternate buffer's keys and values.
    pub(super) alternate: [Range<usize>; 2],
    /// The sorted keys, if the levels need them and the caller has no array for them.
    pub(super) keys: Range<usize>,
    pub(super) bytes: usize,
}

impl Plan {
    pub(super) fn new<K: Key, E: Element>(request: Request, limits: &Limits) -> Self {
        let Request { rows, segments, value_size, lacks_keys } = request;
        let (len, most) = (rows.count * rows.len, most_threads::<K, E>(limits));
        let fit_twice =
            |&threads: &usize| SortShort::<K, E>::shared_bytes(threads) <= limits.shared_bytes_of_two();
        let usual = (32..=THREADS).rev().step_by(32).find(fit_twice).unwrap_or(32);
        let group = rows.len.div_ceil(E::ITEMS);
        let are_short_rows = segments.is_none() && group <= most && rows.len <= limits.tuning.longest_merged;
        let threads = if are_short_rows {
            (group * (usual / group).max(1)).next_multiple_of(32)
        } else if len <= limits.multiprocessors * most * E::ITEMS / 2 {
            // Every block has a multiprocessor to itself, and a large one needs fewer levels.
            group.next_multiple_of(32).clamp(THREADS, most)
        } else if (usual * E::ITEMS * 2 / 3..2 * usual * E::ITEMS)
            .contains(&segments.map_or(rows.len, |count| len / count.max(1)))
        {
            // Many segments would just need a level.
            (2 * usual).min(most)
        } else {
            usual
        };
        let capacity = (threads * E::ITEMS).min(limits.tuning.longest_merged);
        let (steps, stretch) = match segments {
            None => (rows.count, (threads / group).max(1)),
            Some(count) => {
                let steps = len + count * SortShort::<K, E>::WEIGHT;
                // A block's last batch is short, so it should take several. But the blocks must still fill the device.
                let batches = (steps / (threads * E::ITEMS) / (16 * limits.multiprocessors)).min(16);
                let least = (steps / limits.multiprocessors).max(THREADS * 8).min(threads * E::ITEMS * 3 / 4);
                (steps.max(1), least.max(batches * threads * E::ITEMS))
            }
        };
        let levels = (0..).take_while(|&levels| rows.len.div_ceil(SHRINKAGE.pow(levels)) > capacity).count();
        let levels = levels.min(limits.tuning.most_levels);
        // Pieces differ in length, so each block should take several.
        let pieces = 4 * SEGMENTED_SORT_BLOCKS * limits.multiprocessors;
        let tiles = if len >= LONG_PIECES_FROM {
            Level::PIECE_TILES
        } else {
            len.div_ceil(pieces * TILE).min(Level::PIECE_TILES)
        };
        let (piece_len, bucket_len_bits) = (tiles * TILE, (capacity / 4).min(BUCKET_LEN).ilog2());
        let table_scale = Level::table_scale(piece_len, bucket_len_bits);
        let table_is_wide = len >= 2 * limits.launch_len;
        let checks_first = segments.is_some_and(|count| count >= FEW_OFFSETS);
        // Everything but the counters is for the levels.
        let moved = if levels > 0 { len } else { 0 };
        let most_pieces = moved / piece_len + moved / capacity;
        let most_tiles = moved / TILE + moved / capacity;
        let mut claim = scratch_ranges();
        Self {
            threads,
            capacity,
            blocks: steps.div_ceil(stretch),
            stretch,
            checks_first,
            levels,
            piece_len,
            most_pieces,
            most_tiles,
            bucket_len_bits,
            table_scale,
            table_is_wide,
            counters: claim(4 * (usize::from(checks_first || levels > 0) + levels * Level::COUNTERS)),
            pieces: [0, 1]
                .map(|list| claim(if list < levels { most_pieces * size_of::<Piece>() } else { 0 })),
            ended: claim(4 * most_pieces),
            table: claim(((moved * table_scale) >> 16) * if table_is_wide { 8 } else { 4 }),
            tiles: claim(8 * most_tiles),
            tile_table: claim(if tiles > 1 { moved / TILE * 2 * BINS } else { 0 }),
            buckets: claim(moved),
            alternate: [size_of::<K>(), value_size].map(|size| claim(moved * size)),
            keys: claim(if lacks_keys { moved * size_of::<K>() } else { 0 }),
            bytes: claim(0).end,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpcraft_kernels::sort::segmented::{Classify, Partition, Triple};

    #[test]
    fn two_blocks_fit_on_every_card() {
        fn fits<K: Key, E: Element>(limits: &Limits) -> bool {
            let request = Request {
                rows: Rows { count: 1, len: 1 << 28 },
                segments: Some(1000),
                value_size: 0,
                lacks_keys: false,
            };
            let short = SortShort::<K, E>::shared_bytes(Plan::new::<K, E>(request, limits).threads);
            // Turing's shared memory holds only one block that partitions 8-byte elements.
            let partition = Partition::shared_bytes(if limits.architecture == 75 { 4 } else { 8 });
            short.max(Classify::<K>::SHARED_BYTES).max(partition) <= limits.shared_bytes_of_two()
        }
        for limits in &Limits::of_assembled_cards() {
            assert!(fits::<u32, u32>(limits) && fits::<u64, u64>(limits) && fits::<u64, Triple>(limits));
        }
    }

    #[test]
    fn sorts_of_eight_byte_keys_keep_their_scratch_limits() {
        let cards = Limits::of_assembled_cards();
        for (limits, len) in cards
            .iter()
            .flat_map(|limits| (0..130).map(move |step| (limits, (1e3 * 1.13f64.powi(step)) as usize)))
        {
            let request = |value_size| Request {
                rows: Rows { count: 1, len },
                segments: None,
                value_size,
                lacks_keys: false,
            };
            let most = |size: usize| (1.15 * (len * size) as f64) as usize + 30_000;
            let suits = (LONG_PIECES_FROM..2 * limits.launch_len).contains(&len);
            assert!(!suits || Plan::new::<u64, u64>(request(0), limits).bytes <= most(8), "{len} keys");
            assert!(Plan::new::<u64, Triple>(request(4), limits).bytes <= most(12), "{len} pairs");
        }
    }
}
