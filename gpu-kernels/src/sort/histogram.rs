//! Onesweep's upfront histogram: counts every digit of every key in one read, and schedules the passes.
//!
//! Blocks count into privatised histograms. Where Onesweep scans the counts in a second launch, here the last
//! block of each row does that, and the first row's also writes the [`Schedule`].

use super::{BINS, Sample, Schedule, Window};
use crate::collective::block;
use crate::collective::histogram::PrivateHistogram;
use crate::collective::last_block::is_last_block;
use crate::io::loader::{LOADER_THREADS, TileLoader};
use crate::io::quad::Quad;
use crate::ops::key::{Key, Ranking};
use warpcraft_std::atomic::accumulate;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::{always_inline, no_unroll, shared, thread, unroll};

/// Leaves in `starts`, for each row and byte, where the keys with each digit begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortHistogram<K> {
    /// The numbers.
    pub input: Global<K>,
    /// [`BINS`] counters for each row and byte, all zero. They are left zero, unless they are also `starts`.
    pub counts: Global<u64>,
    /// Receives the exclusive scan of each byte's counters.
    pub starts: Global<u64>,
    /// For each row, a counter of the blocks that have ended. It is zero before and after the launch.
    pub ended: Global<u32>,
    /// What [`SortSample`](super::SortSample) estimated; null if it did not run.
    pub sample: Global<Sample<K>>,
    /// Receives the schedule.
    pub schedule: Global<Schedule<K>>,
    /// The passes' counters and look-back words, which this kernel clears.
    pub status: Global<Quad>,
    /// The length of `status`.
    pub status_quads: usize,
    /// The keys in a row.
    pub len: usize,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
    /// The blocks that share a row.
    pub row_blocks: SmallDivisor,
    /// The logarithm of the copies of each counter in shared memory.
    pub copy_bits: u32,
    /// The most keys of a bucket that fits shared memory.
    pub capacity: f32,
    /// Whether the sorted keys must end in the buffer that they start in.
    pub in_place: bool,
}

impl<K> SortHistogram<K> {
    /// The counters of all bytes.
    pub const COUNTERS: usize = size_of::<K>() * BINS;
}

impl<K: Key> SortHistogram<K> {
    /// Scans a row's counts into `starts`. For the first row it also writes the schedule.
    ///
    /// # Safety
    /// The whole of the row's last block calls it, so every count is complete and visible. The privatised
    /// histogram is no longer in use.
    #[inline(always)]
    unsafe fn scan_and_schedule(&self, row: usize, sample: &Sample<K>) {
        let t = thread::thread_idx_x() as usize;
        // For each byte, its largest count as the bits of a float, which order as the floats do. Then one
        // word with a bit for each byte in which all keys agree.
        let summary = shared::dynamic::<u32>(0, size_of::<K>() + 1);
        // SAFETY: each bin belongs to one thread, and every thread takes the same number of scans. The scans'
        // barriers stand between the clearing of `summary` and its atomics, and one more precedes its reads.
        unsafe {
            if t < summary.len() {
                summary.write(t, 0);
            }
            for counter in (t..Self::COUNTERS.next_multiple_of(LOADER_THREADS)).step_by(LOADER_THREADS) {
                let bin = row * Self::COUNTERS + counter;
                let keys = if counter < Self::COUNTERS { self.counts.at(bin).read() } else { 0 };
                let start = block::exclusive_scan(keys, 0, |a, b| a + b);
                if counter < Self::COUNTERS {
                    self.counts.at(bin).write(0);
                    // One scan covers four bytes, and each earlier byte has added the length of the row. The
                    // starts of a byte that was not counted are wrong, but no pass reads them.
                    self.starts.at(bin).write(start.wrapping_sub((t / BINS * self.len) as u64));
                    summary.atomic(counter / BINS).fetch_max((keys as f32).to_bits());
                    // Rows share one schedule, so a constant byte is skipped only if there is a single row.
                    if keys == self.len as u64 && self.row_blocks.get() == thread::grid_dim_x() {
                        summary.atomic(size_of::<K>()).fetch_or(1 << (counter / BINS));
                    }
                }
            }
            thread::sync_threads();
            if t == 0 && row == 0 {
                let (len, varying) =
                    (self.len as f32, ((1 << size_of::<K>()) - 1) & !summary.read(size_of::<K>()));
                let share = |byte: usize| f32::from_bits(summary.read(byte)) / len;
                self.schedule
                    .write(Schedule::new(sample, len, self.capacity, varying, share).padded(self.in_place));
            }
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for SortHistogram<K> {
    const NAME: &'static str = "sort_histogram";
    const THREADS: u32 = LOADER_THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = mix(layout_of::<Sample<K>>(), layout_of::<Schedule<K>>());

    #[inline(always)]
    unsafe fn run(&self) {
        let (row, block) = self.row_blocks.div_rem(thread::block_idx_x());
        let (row, share) = (row as usize, [block as usize, self.row_blocks.get() as usize]);
        // SAFETY: the input holds `len` keys for each row, and a digit is below `BINS`. Branches depend only
        // on the arguments and the sample, so the whole block reaches each barrier. Only a row's last block
        // reads its counts.
        unsafe {
            let sample = always_inline(
                #[inline(always)]
                || match size_of::<K>() >= 4 && self.sample.address() != 0 {
                    false => Sample {
                        suits_radix: 1,
                        window: Window::whole(self.ranking.ties),
                        bucket_sizes: [0.0; 8],
                        suits_local_sort: false,
                        top_half_suffices: false,
                    },
                    true => self.sample.read(),
                },
            );
            if size_of::<K>() == 8 && sample().suits_radix == 0 {
                if thread::index_1d() == 0 {
                    self.schedule.write(Schedule::empty(&sample()));
                }
                return;
            }
            let (window, order, input) = (sample().window, self.ranking.order, self.input.at(row * self.len));
            let mut quad = thread::index_1d();
            while quad < self.status_quads {
                no_unroll();
                self.status.at(quad).write(Quad([0; 4]));
                quad += thread::grid_dim_x() as usize * LOADER_THREADS;
            }
            let histogram = PrivateHistogram::new(Self::COUNTERS, self.copy_bits);
            let count = always_inline(
                #[inline(always)]
                |digits: K, lowest: usize| {
                    unroll!(byte in size_of::<K>() => if byte >= lowest {
                        histogram.count((byte * BINS) as u32 + digits.digit(byte as u32));
                    });
                },
            );
            // The work on each key limits the speed, so each case has a loop that does the least that it can.
            macro_rules! count_all {
                ($lowest:literal, |$bits:ident| $digits:expr) => {
                    TileLoader::for_each(
                        input,
                        self.len,
                        share,
                        always_inline(
                            #[inline(always)]
                            |$bits: K| count($digits, $lowest),
                        ),
                    )
                };
            }
            // An integer's key is its bits with some flipped, which can wait until they are counted.
            let mut flips = K::ZERO;
            if size_of::<K>() == 8 && sample().top_half_suffices && order.is_identity() {
                count_all!(4, |bits| window.known_by_bits().digits(window.ties.clamp(bits)));
            } else if size_of::<K>() == 8 && sample().top_half_suffices && !window.ties.any() {
                count_all!(4, |bits| window.digits(window.ties.clamp(order.encode(bits))));
            } else if size_of::<K>() == 8 && sample().top_half_suffices {
                count_all!(4, |bits| window.digits(window.ties.join(order.encode(bits))));
            } else if !self.ranking.has_ties() && window.is_whole() {
                flips = order.encode(K::ZERO);
                count_all!(0, |bits| bits);
            } else {
                count_all!(0, |bits| window.digits(window.ties.join(order.encode(bits))));
            }
            histogram.flush(|counter, count| {
                let counter = counter ^ flips.digit((counter / BINS) as u32) as usize;
                accumulate(self.counts.at(row * Self::COUNTERS + counter).atomic(), count.into())
            });
            thread::sync_threads();
            if is_last_block(self.ended.at(row), self.row_blocks.get()) {
                self.scan_and_schedule(row, &sample());
            }
        }
    }
}
