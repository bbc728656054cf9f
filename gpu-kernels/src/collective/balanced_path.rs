//! Balanced Path (Baxter, moderngpu): Merge Path for set operations, which pair the nth copy of a key in one run with its nth copy
//! in the other. A split never parts such a pair, so it may lie one element past its diagonal.

use crate::ops::key::Key;
use warpcraft_std::no_unroll;

/// The first index from `low` on for which `is_before` is false, or `high`.
#[inline(always)]
fn bisect<I: Key>(mut low: I, mut high: I, is_before: impl Fn(I) -> bool) -> I {
    while low < high {
        no_unroll();
        let middle = (low + high) >> 1;
        if is_before(middle) { low = middle + I::ONE } else { high = middle }
    }
    low
}

/// How many of the first `most` places of a walk hold a copy, if the copies come first. Most runs are short, so it gallops.
#[inline(always)]
fn copies<I: Key>(most: I, is_copy: impl Fn(I) -> bool) -> I {
    let (mut known, mut reach) = (I::ZERO, I::ZERO);
    while reach < most && is_copy(reach) {
        no_unroll();
        (known, reach) = (reach + I::ONE, (reach << 1) + I::ONE);
    }
    bisect(known, reach.min(most), is_copy)
}

/// How many keys of each sorted run lie before the split at `diagonal`, which is at most the sum of the lengths. The two add up to
/// that or one more. Runs that are not sorted are still read and split only within their lengths.
#[inline(always)]
pub fn balanced_path<I: Key, K: Ord + Copy>(
    [a_len, b_len]: [I; 2],
    diagonal: I,
    a: impl Fn(I) -> K,
    b: impl Fn(I) -> K,
) -> [I; 2] {
    let low = diagonal.max(b_len) - b_len;
    let i = bisect(low, diagonal.min(a_len), |i| a(i) <= b(diagonal - I::ONE - i));
    let j = diagonal - i;
    if j == b_len || i == I::ZERO {
        return [i, j];
    }
    let key = b(j);
    // Ties go to the first run. So if none of its copies lies before the diagonal, no pair is parted.
    let in_a = copies(i, |back| a(i - I::ONE - back) == key);
    if in_a == I::ZERO {
        return [i, j];
    }
    let in_b = copies(j, |back| b(j - I::ONE - back) == key);
    let (a_start, b_start, taken) = (i - in_a, j - in_b, in_a + in_b);
    let half = (taken + I::ONE) >> 1;
    if in_a < half {
        return [i, j];
    }
    // The first run has copies enough, so the second gives as many as it has, up to half.
    let paired = in_b + copies(half.min(b_len - b_start).max(in_b) - in_b, |on| b(j + on) == key);
    [a_start + if paired == half { half } else { taken - paired }, b_start + paired]
}
