//! Sorts keys with no values, in place: quicksort's splits across the cores, and a radix sort within each.

use super::radix;
use crate::algorithms::common::cpu::TASK;
use rayon::prelude::*;
use warpcraft_kernels::ops::key::{Key, KeyOrder};

const SAMPLES: usize = 127;
/// The pieces that each core sorts, so that uneven ones even out.
const LEAVES: usize = 2;

pub(super) fn sort<K: Key>(keys: &mut [K], order: KeyOrder<K>) {
    fn convert<K: Key>(keys: &mut [K], convert: impl Fn(K) -> K + Sync) {
        let chunk = |chunk: &mut [K]| chunk.iter_mut().for_each(|key| *key = convert(*key));
        if keys.len() <= TASK { chunk(keys) } else { keys.par_chunks_mut(TASK).for_each(chunk) }
    }
    if !order.is_identity() {
        convert(keys, |bits| order.encode(bits));
    }
    if keys.len() <= TASK {
        radix::sort(keys);
    } else if !keys.is_sorted() {
        split(keys, (keys.len() / (LEAVES * rayon::current_num_threads())).max(TASK));
    }
    if !order.is_identity() {
        convert(keys, |key| order.decode(key));
    }
}

/// Sorts, in pieces of at most `leaf` keys.
fn split<K: Key>(keys: &mut [K], leaf: usize) {
    if keys.len() <= leaf {
        return radix::sort(keys);
    }
    let mut samples: [K; SAMPLES] = std::array::from_fn(|i| keys[keys.len() / SAMPLES * i]);
    let pivot = *samples.select_nth_unstable(SAMPLES / 2).1;
    let below = partition(keys, pivot, LEAVES * leaf);
    if below.min(keys.len() - below) < keys.len() / 8 {
        // Many keys are equal, which rayon's sort deals with well.
        return keys.par_sort_unstable();
    }
    let (low, high) = keys.split_at_mut(below);
    rayon::join(|| split(low, leaf), || split(high, leaf));
}

/// Brings the keys below `pivot` to the front, and counts them. More than a core's `share` go in halves.
fn partition<K: Key>(keys: &mut [K], pivot: K, share: usize) -> usize {
    if keys.len() > share + share / 2 {
        let (front, back) = keys.split_at_mut(keys.len() / 2);
        let (first, second) =
            rayon::join(|| partition(front, pivot, share), || partition(back, pivot, share));
        let misplaced = second.min(front.len() - first);
        let highs = front[first..first + misplaced].par_chunks_mut(TASK);
        highs
            .zip(back[second - misplaced..second].par_chunks_mut(TASK))
            .for_each(|(high, low)| high.swap_with_slice(low));
        return first + second;
    }
    // Swapping every key leaves no branch to mispredict.
    let mut below = 0;
    for i in 0..keys.len() {
        let is_below = keys[i] < pivot;
        keys.swap(below, i);
        below += usize::from(is_below);
    }
    below
}
