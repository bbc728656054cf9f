//! Sorts on the CPU, in place: quicksort's splits across the cores, and `std`'s sort within each.

use rayon::prelude::*;
use warpcraft_kernels::sort::{Key, KeyOrder};

const SAMPLES: usize = 127;

pub(super) fn sort<K: Key>(keys: &mut [K], order: KeyOrder<K>) {
    fn convert<K: Key>(keys: &mut [K], convert: impl Fn(K) -> K + Sync) {
        keys.par_chunks_mut(1 << 14).for_each(|chunk| chunk.iter_mut().for_each(|key| *key = convert(*key)));
    }
    if !order.is_identity() {
        convert(keys, |bits| order.encode(bits));
    }
    if !keys.is_sorted() {
        split(keys, (keys.len() / (8 * rayon::current_num_threads())).max(1 << 14));
    }
    if !order.is_identity() {
        convert(keys, |key| order.decode(key));
    }
}

/// Sorts, in pieces of at most `leaf` keys.
fn split<K: Key>(keys: &mut [K], leaf: usize) {
    if keys.len() <= leaf {
        return keys.sort_unstable();
    }
    let mut samples: [K; SAMPLES] = std::array::from_fn(|i| keys[keys.len() / SAMPLES * i]);
    let pivot = *samples.select_nth_unstable(SAMPLES / 2).1;
    // Swapping every key leaves no branch to mispredict.
    let mut below = 0;
    for i in 0..keys.len() {
        let is_below = keys[i] < pivot;
        keys.swap(below, i);
        below += usize::from(is_below);
    }
    if below.min(keys.len() - below) < keys.len() / 8 {
        // Many keys are equal, which rayon's sort deals with well.
        return keys.par_sort_unstable();
    }
    let (low, high) = keys.split_at_mut(below);
    rayon::join(|| split(low, leaf), || split(high, leaf));
}
