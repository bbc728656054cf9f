//! Estimates from a random sample where the keys lie, and whether a local sort can replace the low digits.
//!
//! One block sorts the sample by merging. Its two ends give the range of the keys. Its collisions give the
//! size of the buckets: if `p` pairs among `s` samples agree in their top bytes, a typical one of `n` keys
//! shares its bucket with `2pn / s²` others.

use super::{Sample, Window};
use crate::collective::merge::{MOST_ITEMS, Merger};
use crate::collective::{block, network};
use crate::ops::key::{Key, Ranking};
use crate::tuning::{SAMPLE_ITEMS, SAMPLES};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{steps, thread, unroll};

const THREADS: usize = SAMPLES / SAMPLE_ITEMS;
/// The most samples that one bucket may hold. A fuller bucket would keep one block of the local sort busy for
/// too long.
const MOST_IN_BUCKET: usize = 6;
/// The samples at each end whose spread shows how long the distribution's tail is.
const TAIL: usize = 32;

/// The index among `len` keys of sample number `sample`. The indices are random, because evenly spaced keys
/// of a sorted input would never collide.
#[inline(always)]
pub fn sampled(sample: usize, len: usize, salt: u64) -> usize {
    let spread = (sample as u64 + 1).wrapping_add(salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let random = (spread ^ spread >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((u128::from(random) * len as u128) >> 64) as usize
}

/// One block sorts a sample, and counts the pairs in it that agree in their top bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortSample<K> {
    /// The numbers.
    pub input: Global<K>,
    /// Receives the estimates.
    pub sample: Global<Sample<K>>,
    /// The number of keys.
    pub len: usize,
    /// The seed that chooses the sample.
    pub salt: u64,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
    /// The most keys of a bucket that fits shared memory.
    pub capacity: f32,
    /// Whether a sample sort is queued, to take keys that would need many passes.
    pub has_sample_sort: bool,
}

impl<K: Key> SortSample<K> {
    /// The shared memory that the block needs.
    pub const SHARED_BYTES: usize = SAMPLES * size_of::<K>();

    /// Estimates [`Sample::bucket_sizes`] for the digits of `window`.
    ///
    /// # Safety
    /// The whole block calls it, after a barrier that follows the writing of all of `sorted`.
    #[inline(always)]
    unsafe fn bucket_sizes(&self, sorted: Shared<'_, K>, window: &Window<K>) -> [f32; 8] {
        let first = thread::thread_idx_x() as usize * SAMPLE_ITEMS;
        // For each byte, the pairs of samples that agree in it and all above it. An overfull bucket makes the
        // count infinite.
        let mut pairs = [0f32; 8];
        // SAFETY: only places below `SAMPLES` are read, and nothing writes them. Every thread reaches the
        // reduction.
        unsafe {
            for place in steps(first..first + SAMPLE_ITEMS, 1) {
                let digits = |place: usize| window.digits(sorted.read(place));
                for gap in steps(1..(MOST_IN_BUCKET + 1).min(SAMPLES - place), 1) {
                    let agreed = (digits(place) ^ digits(place + gap)).zeros_above() as usize / 8;
                    if agreed == 0 {
                        break;
                    }
                    unroll!(byte in size_of::<K>() => if agreed >= size_of::<K>() - byte {
                        pairs[byte] += if gap == MOST_IN_BUCKET { f32::INFINITY } else { 1.0 };
                    });
                }
            }
            let mut bucket_sizes = block::reduce(pairs, |mut a, b| {
                unroll!(byte in size_of::<K>() => a[byte] += b[byte]);
                a
            });
            unroll!(byte in size_of::<K>() => bucket_sizes[byte] *= 2.0 * self.len as f32 / (SAMPLES * SAMPLES) as f32);
            bucket_sizes
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for SortSample<K> {
    const NAME: &'static str = "sort_sample";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<Sample<K>>();

    #[inline(always)]
    unsafe fn run(&self) {
        let first = thread::thread_idx_x() as usize * SAMPLE_ITEMS;
        let sorter = Merger { tile: shared::dynamic(0, SAMPLES), less: |a: K, b: K| a < b };
        // SAFETY: `sampled` gives indices below `len`. Each thread writes its own places of the tile, every
        // thread reaches the merge and the reductions, and only thread 0 writes the result.
        unsafe {
            let mut keys = [K::ZERO; MOST_ITEMS];
            unroll!(i in SAMPLE_ITEMS => keys[i] = self.input.at(sampled(first + i, self.len, self.salt)).read());
            unroll!(i in SAMPLE_ITEMS => keys[i] = self.ranking.rank(keys[i]));
            network::sort::<K, SAMPLE_ITEMS, false>(&mut keys);
            sorter.put(first as u32, SAMPLES as u32, SAMPLE_ITEMS, &keys);
            sorter.merge_groups(first as u32, THREADS as u32, SAMPLES as u32, SAMPLE_ITEMS);

            let end = |end: usize, inner: usize| [sorter.tile.read(end), sorter.tile.read(inner)];
            let (low, high) = (end(0, TAIL), end(SAMPLES - 1, SAMPLES - 1 - TAIL));
            let mut window = Window::around(self.ranking.ties, low[0], high[0]);
            let mut bucket_sizes = self.bucket_sizes(sorter.tile, &window);
            // Floats go by value only if that makes the buckets of the top two bytes clearly smaller.
            if let Some(by_value) = Window::by_value(&self.ranking, low, high) {
                let (sizes_by_value, top_two) =
                    (self.bucket_sizes(sorter.tile, &by_value), size_of::<K>() - 2);
                if 1.5 * sizes_by_value[top_two] < bucket_sizes[top_two] {
                    (window, bucket_sizes) = (by_value, sizes_by_value);
                }
            }
            // The local sort costs about as much as a pass, so it must replace the two lowest bytes at least.
            // The largest bucket must fit, which the schedule checks from exact counts. Of 4-byte keys that are
            // not uniform it is well above the typical one. The factor of 1.4 allows for the estimate's noise.
            let (uniform, share) = (self.len as f32 / 65536.0, if size_of::<K>() == 4 { 0.7 } else { 1.4 });
            let suits_local_sort = bucket_sizes[2] <= (share * self.capacity).max(1.4 * uniform.min(self.capacity))
                // No pass parts the copies of a key, so if those are many the schedule would save none.
                && bucket_sizes[0] <= 0.25 * self.capacity;
            // The sample sort costs about as much as four passes.
            let mut suits_radix = true;
            if size_of::<K>() == 8 && self.has_sample_sort {
                let mut varying = 0u32;
                unroll!(i in SAMPLE_ITEMS => unroll!(byte in size_of::<K>() => {
                    varying |= u32::from((keys[i] ^ low[0]).digit(byte as u32) != 0) << byte;
                }));
                suits_radix = block::reduce(varying, |a, b| a | b).count_ones() <= 4
                    || suits_local_sort && bucket_sizes[5] <= self.capacity;
            }
            if first == 0 {
                self.sample.write(Sample {
                    suits_radix: suits_radix.into(),
                    window: if suits_local_sort { window } else { Window::whole(self.ranking.ties) },
                    bucket_sizes,
                    suits_local_sort,
                    top_half_suffices: size_of::<K>() == 8 && bucket_sizes[4] <= self.capacity / 8.0,
                });
            }
        }
    }
}
