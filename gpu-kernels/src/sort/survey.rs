//! Looks at a sample of the keys, to see where they lie and whether fewer passes might do.

use super::{Sample, Window};
use crate::block;
use crate::built_in::ship_each;
use crate::key::{Key, KeyOrder, Ties};
use crate::merge::block::{MOST_ITEMS, Merger};
use crate::merge::network;
use crate::tuning::{ROW_ITEMS, SAMPLES, sampled};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::{shared, steps, thread, unroll};

const THREADS: usize = SAMPLES / ROW_ITEMS;
/// A bucket that holds more of the sample than this would keep one block busy for too long.
const CROWD: usize = 6;

/// One block sorts a sample, and counts the pairs in it that agree in their top bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortSurvey<K> {
    /// The numbers.
    pub input: Global<K>,
    /// Receives the findings.
    pub sample: Global<Sample<K>>,
    /// The number of keys.
    pub len: usize,
    /// The most keys of a bucket that fits shared memory.
    pub capacity: f32,
    /// How numbers become keys.
    pub order: KeyOrder<K>,
}

impl<K> SortSurvey<K> {
    /// The shared memory that the block needs.
    pub const SHARED_BYTES: usize = SAMPLES * size_of::<K>();
}

// SAFETY: it is `repr(C)`, and `ship_each!` compiles it.
unsafe impl<K: Key> Kernel for SortSurvey<K> {
    const NAME: &'static str = "sort_survey";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<Sample<K>>();

    #[inline(always)]
    unsafe fn run(&self) {
        let first = thread::thread_idx_x() as usize * ROW_ITEMS;
        let sorter = Merger { tile: shared::dynamic(0, SAMPLES), less: |a: K, b: K| a < b };
        // SAFETY: every index is below `len`, each thread writes its own places, and none leaves early.
        unsafe {
            let mut keys = [K::ZERO; MOST_ITEMS];
            unroll!(i in ROW_ITEMS => keys[i] = self.input.at(sampled(first + i, self.len)).read());
            unroll!(i in ROW_ITEMS => keys[i] = self.order.encode(keys[i]));
            network::sort::<K, ROW_ITEMS, false>(&mut keys);
            sorter.put(first as u32, SAMPLES as u32, ROW_ITEMS, &keys);
            sorter.merge_groups(first as u32, THREADS as u32, SAMPLES as u32, ROW_ITEMS);

            let window = Window::around(sorter.tile.read(0), sorter.tile.read(SAMPLES - 1));
            // For each byte, the pairs that agree from it up. A crowd counts for more than all others can.
            let mut pairs = [0f32; 8];
            for place in steps(first..first + ROW_ITEMS, 1) {
                let digits = |place: usize| window.stretch(sorter.tile.read(place));
                for gap in steps(1..(CROWD + 1).min(SAMPLES - place), 1) {
                    let agreed = (digits(place) ^ digits(place + gap)).zeros_above() as usize / 8;
                    if agreed == 0 {
                        break;
                    }
                    unroll!(byte in size_of::<K>() => if agreed >= size_of::<K>() - byte {
                        pairs[byte] += if gap == CROWD { f32::INFINITY } else { 1.0 };
                    });
                }
            }
            let mut buckets = block::reduce(pairs, |mut a, b| {
                unroll!(byte in size_of::<K>() => a[byte] += b[byte]);
                a
            });
            unroll!(byte in size_of::<K>() => buckets[byte] *= 2.0 * self.len as f32 / (SAMPLES * SAMPLES) as f32);
            // Finishing costs about as much as a pass, so it must spare two.
            let promising = buckets[2] <= 1.4 * self.capacity;
            if first == 0 {
                self.sample.write(Sample {
                    window: if promising { window } else { Window::whole(Ties::NONE) },
                    buckets,
                    promising,
                });
            }
        }
    }
}

ship_each! {
    "sort_survey": SortSurvey<T> where T: Key = [u32, u64];
}
