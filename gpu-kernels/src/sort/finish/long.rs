//! Sorts a bucket that does not fit shared memory. The survey makes these rare and short.

use super::SortFinish;
use super::buckets::side;
use crate::key::Key;
use crate::merge::block::merge_path;
use warpcraft_std::{rolled, steps, thread};

impl<K: Key, const PAIRED: bool> SortFinish<K, PAIRED> {
    /// Merges ever longer runs from side to side, stably, starting on side `turn`. The whole block calls it.
    #[inline(always)]
    pub(super) unsafe fn sort_long(&self, start: usize, len: usize, mut turn: u32) {
        let (t, threads) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
        let (buckets, share) = (&self.buckets, (len / threads + 1).next_power_of_two());
        let [keys, values] = [buckets.keys, buckets.values]
            .map(|sides| move |turn, index| side(sides, turn).at(start + index));
        // SAFETY: both sides of the bucket are this block's. In each round a place has one writer, and a barrier
        // ends the round.
        unsafe {
            let rank = |turn: u32, index: usize| self.rank(keys(turn, index).read());
            let mut falls = false;
            for i in steps(t..len - 1, threads) {
                falls |= rank(turn, i) > rank(turn, i + 1);
            }
            let mut run = if thread::sync_threads_count(falls) > 0 { 1 } else { len };
            while run < len {
                rolled();
                let (own, step) = (t * share..len.min((t + 1) * share), share.min(2 * run));
                for first in steps(own, step) {
                    let begin = first & !(2 * run - 1);
                    let (middle, end) = (len.min(begin + run), len.min(begin + 2 * run));
                    let is_less = |b: usize, a: usize| rank(turn, middle + b) < rank(turn, begin + a);
                    let mut a = begin + merge_path([middle - begin, end - middle], first - begin, is_less);
                    for place in steps(first..end.min(first + step), 1) {
                        let b = middle + place - a;
                        let takes_b = b < end && (a == middle || rank(turn, b) < rank(turn, a));
                        let taken = if takes_b { b } else { a };
                        keys(turn + 1, place).write(keys(turn, taken).read());
                        if PAIRED {
                            values(turn + 1, place).write(values(turn, taken).read());
                        }
                        a += usize::from(!takes_b);
                    }
                }
                thread::sync_threads();
                (run, turn) = (2 * run, turn + 1);
            }
            for i in steps(t..len, threads) {
                let key = keys(turn, i).read();
                keys(0, i).write(if PAIRED { key } else { self.order.decode(key) });
                if PAIRED {
                    values(0, i).write(values(turn, i).read());
                }
            }
        }
    }
}
