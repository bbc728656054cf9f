//! Sorts one thread's registers, by Batcher's odd-even merge sorting network. It is not stable.

use super::merge::MOST_ITEMS;
use crate::ops::inlined;
use bytemuck::{Pod, cast};
use warpcraft_std::{swap_halves, unroll};

/// The comparisons of Batcher's odd-even merge sort for `N` elements.
struct Network<const N: usize>;

impl<const N: usize> Network<N> {
    /// The pair of places of each comparison, the number of comparisons, and the first comparison of the
    /// final merge.
    ///
    /// The elements stand in the middle of a network for 64, so that the final merge joins their two halves.
    /// Comparisons with the empty places are dropped, and so are merges with an empty run.
    const STEPS: ([[u8; 2]; 256], usize, usize) = {
        let (mut steps, mut count, mut merge) = ([[0; 2]; 256], 0, 0);
        let (first, mut run) = (32 - N.div_ceil(2), 1);
        while run < 64 {
            let mut gap = run;
            merge = count;
            while gap > 0 {
                let mut low = first;
                while low + gap < first + N {
                    let is_lower = (low + 2 * gap - gap % run) / gap % 2 == 0;
                    let middle = low / (2 * run) * 2 * run + run;
                    if is_lower
                        && first < middle
                        && middle < first + N
                        && low / (2 * run) == (low + gap) / (2 * run)
                    {
                        steps[count] = [(low - first) as u8, (low + gap - first) as u8];
                        count += 1;
                    }
                    low += 1;
                }
                gap /= 2;
            }
            run *= 2;
        }
        (steps, count, merge)
    };
}

/// The two elements, swapped if `swaps`.
#[inline(always)]
pub(crate) fn swap_if<T: Pod>(a: T, b: T, swaps: bool) -> (T, T) {
    if size_of::<T>() == 8 {
        let (a, b) = swap_halves(cast(a), cast(b), swaps);
        return (cast(a), cast(b));
    }
    if swaps { (b, a) } else { (a, b) }
}

/// Sorts the first `N` keys. With `MERGES`, the first `N.div_ceil(2)` are sorted already, and so are the
/// others.
#[inline(always)]
pub(crate) fn sort<T: Ord + Pod, const N: usize, const MERGES: bool>(keys: &mut [T; MOST_ITEMS]) {
    sort_by::<T, N, MERGES>(keys, inlined!(|a: T, b: T| a < b))
}

/// [`sort`] of any elements, in the order of `less`.
#[inline(always)]
pub(crate) fn sort_by<T: Pod, const N: usize, const MERGES: bool>(
    keys: &mut [T; MOST_ITEMS],
    less: impl Fn(T, T) -> bool,
) {
    let (steps, count, merge) = const { &Network::<N>::STEPS };
    unroll!(group in 16 => unroll!(i in 16 => {
        let step = 16 * group + i;
        if step < *count && (!MERGES || step >= *merge) {
            let (low, high) = (steps[step][0] as usize, steps[step][1] as usize);
            let (a, b) = (keys[low], keys[high]);
            (keys[low], keys[high]) = swap_if(a, b, less(b, a));
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts every list of zeros and ones sorts everything.
    fn check<const N: usize>() {
        let lists =
            (0..20_000u64).map(|i| if N < 14 { i } else { i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20 });
        for bits in lists {
            let mut keys = core::array::from_fn(|i| bits >> i & 1);
            let mut halves = keys;
            sort::<_, N, false>(&mut keys);
            assert!(keys[..N].is_sorted());
            halves[..N.div_ceil(2)].sort_unstable();
            halves[N.div_ceil(2)..N].sort_unstable();
            sort::<_, N, true>(&mut halves);
            assert_eq!(halves, keys);
        }
    }

    #[test]
    fn sorts_and_merges() {
        check::<9>();
        check::<11>();
        check::<17>();
        check::<33>();
    }
}
