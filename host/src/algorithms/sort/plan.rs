//! The launches of a radix sort, and the layout of its scratch.

use super::Rows;
use crate::algorithms::group::histogram::privatise;
use crate::runtime::backend::Limits;
use crate::runtime::buffer::scratch_ranges;
use std::ops::Range;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::{
    BINS, LocalSort, PORTION, Pairs, Sample, Schedule, SortHistogram, pass_shared_bytes,
};
use warpcraft_kernels::tuning::{self, PassTuning, Shape};

/// What is sorted, but for the width of its keys.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) rows: Rows,
    pub(super) value_size: usize,
    pub(super) has_floats: bool,
    /// Whether the keys and values are sorted where they are. Otherwise the values are indices.
    pub(super) in_place: bool,
    /// The bytes at the front of the scratch that another sort uses in this one's place, if the sample says so.
    pub(super) lent: usize,
}

/// The launch of the local sort.
#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) threads: usize,
    /// The keys that fit a block.
    pub(super) capacity: usize,
    /// The keys that each block should take.
    pub(super) span: usize,
    pub(super) blocks: usize,
}

impl Local {
    fn new<K: Key>(len: usize, request: Request, limits: &Limits) -> Self {
        // Two passes leave uniform keys in buckets of this size. A block should hold two, or one if it
        // cannot.
        let bucket = len / (BINS * BINS);
        let items = LocalSort::<K, false>::ITEMS;
        // Floats are seldom uniform: a normal distribution's middle is four times as dense.
        let room = if request.has_floats { 5 * bucket } else { 2 * bucket + bucket / 32 };
        // A chunk of pairs is sorted in one round if a position and a key's distance from the lowest fit a
        // word together. For uniform keys that limits the block to about √len / 48 threads, or twice that for 8-byte keys.
        let fewest = match request.value_size {
            0 => limits.tuning.local_sort_threads,
            _ => limits
                .tuning
                .local_sort_threads
                .min(1 << (len.isqrt() * size_of::<K>() / 192).max(32).ilog2()),
        };
        let fit_twice = LocalSort::<K, false>::shared_bytes(fewest) <= limits.shared_bytes_of_two();
        let fewest = if fit_twice { fewest } else { (fewest / 2).max(32) };
        let mut threads = fewest;
        while threads * items <= room
            && threads < 1024
            && LocalSort::<K, false>::shared_bytes(2 * threads) <= limits.shared_bytes
        {
            threads *= 2;
        }
        let threads = if threads * items > bucket { threads } else { fewest };
        let capacity = threads * items;
        // A block's last chunk of buckets is short, so a block should take several chunks. But the blocks
        // must still fill the device.
        let span = (len / capacity / (32 * limits.multiprocessors)).clamp(1, 8) * (capacity - capacity / 16);
        Self { threads, capacity, span, blocks: len.div_ceil(span) }
    }
}

/// The sizes of a radix sort's launches. Each range is the bytes of an array in its scratch.
pub(super) struct Plan {
    pub(super) shape: Shape,
    pub(super) pass: PassTuning,
    /// The keys of a row that one launch of a pass takes.
    pub(super) portion: usize,
    /// The portions of a row. If there is one, a launch takes all the rows. Otherwise it takes a portion of
    /// one row.
    pub(super) portions: usize,
    /// The histogram's blocks for each row.
    pub(super) row_blocks: usize,
    /// The histogram's copies of each counter in shared memory.
    pub(super) copies: usize,
    pub(super) local: Option<Local>,
    /// For each portion, row and byte, where each digit's keys begin.
    pub(super) starts: Range<usize>,
    /// For each row, the histogram's counter of ended blocks. With several rows, this and `starts` must begin
    /// as zero.
    pub(super) ended: Range<usize>,
    /// A tile counter for each launch of a pass. The histogram clears everything from here to the end of
    /// `status`.
    pub(super) tile_counters: Range<usize>,
    /// One word: the tiles that were ranked again by votes.
    pub(super) fallbacks: Range<usize>,
    /// The look-back words, for each tile of a launch and each digit.
    pub(super) status: Range<usize>,
    /// For each of the two buffers, the interleaved pairs that do not fit its arrays.
    pub(super) spills: [Range<usize>; 2],
    pub(super) sample: Range<usize>,
    pub(super) schedule: Range<usize>,
    /// Where each block of the local sort starts.
    pub(super) bounds: Range<usize>,
    /// Two alternate buffers, each for keys and values.
    pub(super) alternates: [[Range<usize>; 2]; 2],
    pub(super) bytes: usize,
}

impl Plan {
    pub(super) fn new<K: Key>(request: Request, limits: &Limits) -> Self {
        let Request { rows, value_size, in_place, .. } = request;
        let size = size_of::<K>();
        let all = rows.count * rows.len;
        let tuned = |shape: Shape| tuning::sort_pass(shape, size, value_size);
        let tile = |shape: Shape| tuned(shape).threads * tuned(shape).items;
        let suits =
            size == 8 || (value_size == 0 && size == 4) || (Pairs::suit(size, value_size) && in_place);
        let sorts_locally = suits && rows.count == 1 && all >= limits.tuning.local_sort_from;
        let largest = (limits.tuning.shape as usize).min(if size < 4 && value_size == 0 {
            Shape::Portable
        } else {
            Shape::Large
        } as usize);
        let fits_twice = |&shape: &Shape| {
            pass_shared_bytes(tuned(shape), size, value_size) <= limits.shared_bytes_of_two()
        };
        let shape = match Shape::ALL[..=largest].iter().copied().rfind(fits_twice) {
            _ if size == 1 && value_size == 0 => Shape::Portable,
            Some(shape)
                if sorts_locally
                    || all >= limits.tuning.small_below * limits.multiprocessors
                        && rows.len >= 2 * tile(shape) =>
            {
                shape
            }
            _ => Shape::Small,
        };
        let portion = PORTION.min(limits.launch_len).next_multiple_of(tile(shape));
        let portions = rows.len.div_ceil(portion);
        let (launches, tiles) = match portions {
            1 => (1, rows.count * rows.len.div_ceil(tile(shape))),
            _ => (rows.count * portions, portion / tile(shape)),
        };
        let counters = SortHistogram::<K>::COUNTERS;
        let (row_blocks, copies) =
            privatise::<K>(rows.len, counters, (limits.multiprocessors / rows.count).max(1), limits);
        let local = sorts_locally.then(|| Local::new::<K>(all, request, limits));
        // An argsort leaves its keys alone, so its passes alternate between two buffers, if there are enough
        // passes to use them.
        let alternates = if in_place { 1 } else { size - 1 };
        let mut claim = scratch_ranges();
        Self {
            shape,
            pass: tuned(shape),
            portion,
            portions,
            row_blocks,
            copies,
            local,
            starts: claim(8 * counters * rows.count * portions),
            ended: claim(4 * rows.count),
            tile_counters: claim(4 * size * launches),
            fallbacks: claim(4),
            status: claim(4 * BINS * tiles),
            spills: [claim(Pairs::SPILL_BYTES), claim(Pairs::SPILL_BYTES)],
            bounds: claim(local.map_or(0, |local| 8 * (local.blocks + 1))),
            alternates: [0, 1].map(|number| {
                [size, value_size].map(|size| claim(if number < alternates { all * size } else { 0 }))
            }),
            // These two outlast the other sort's use of the scratch.
            sample: {
                let used = claim(0).end;
                claim(request.lent.saturating_sub(used));
                claim(size_of::<Sample<K>>())
            },
            schedule: claim(size_of::<Schedule<K>>()),
            bytes: claim(0).end,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<K: Key>(limits: &Limits, value_sizes: &[usize]) {
        for (len, &value_size) in [1 << 20, 1 << 24, (1 << 28) + 1, (1 << 32) + 1]
            .into_iter()
            .flat_map(|len| value_sizes.iter().map(move |size| (len, size)))
        {
            let rows = Rows { count: 1, len };
            let plan = Plan::new::<K>(
                Request { rows, value_size, has_floats: true, in_place: true, lent: 0 },
                limits,
            );
            assert!(plan.bytes as f64 <= 1.15 * (len * (size_of::<K>() + value_size)) as f64);
            assert!(
                plan.portion - plan.pass.threads * plan.pass.items < PORTION
                    && plan.portion * plan.portions >= len
            );
            assert!(pass_shared_bytes(plan.pass, size_of::<K>(), value_size) <= limits.shared_bytes_of_two());
            assert!(4 * plan.copies * SortHistogram::<K>::COUNTERS <= limits.shared_bytes);
            // A block of the local sort has a multiprocessor to itself only where that saves a pass.
            let local = plan.local.map_or(0, |local| LocalSort::<K, false>::shared_bytes(local.threads));
            assert!(local <= if len <= 1 << 24 { limits.shared_bytes_of_two() } else { limits.shared_bytes });
        }
    }

    #[test]
    fn two_blocks_fit_and_the_scratch_keeps_its_limit_on_every_card() {
        for limits in &Limits::of_assembled_cards() {
            check::<u8>(limits, &[0, 4, 8]);
            check::<u16>(limits, &[0, 4, 8]);
            check::<u32>(limits, &[0, 4, 8]);
            check::<u64>(limits, &[0, 4, 8]);
        }
    }
}
