//! Order statistics by radix select: each pass over a row counts the keys within a range, and narrows that to one bin.
//!
//! It departs from the usual method in moving no key, and in also narrowing the range to the least and greatest keys that the
//! pass has met. So keys that are few, or close together, take few passes.

use crate::collective::block;
use crate::collective::last_block::is_last_block;
use crate::io::loader::for_each_in_row;
use crate::io::quad::Quad;
use crate::ops::inlined;
use crate::ops::key::{Key, KeyOrder};
use warpcraft_std::atomic::accumulate;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::{Number, Primitive};
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{thread, unroll};

/// The bins for each thread of a block.
pub const THREAD_BINS: usize = 8;

/// The keys among which the answer lies, both ends included, and its rank among those.
#[derive(Clone, Copy)]
#[repr(C)]
struct Bracket {
    low: u64,
    high: u64,
    rank: u64,
}

/// What the blocks of a row share. It starts as zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Progress {
    /// The next pass's range, which is empty once the answer is known.
    bracket: Bracket,
    /// The complements of a pass's [`Extremes`].
    extremes: Extremes<u64>,
    ended: u64,
}

/// How near the keys within a range come to its low end and to its high end, and how near those above it come to the first
/// key past it.
type Extremes<W> = [W; 3];

/// Finds the numbers of two neighbouring ranks in each row. If a row has a NaN, both are NaNs.
///
/// A block may have any power of two of threads from 32 on. If a row has one part, one launch takes all its passes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RadixSelect<K> {
    /// The rows.
    pub input: Global<K>,
    /// Receives two numbers for each row. If the first has the highest rank, the second is any of the row's.
    pub found: Global<K>,
    /// One for each row, if those have several parts.
    pub progress: Global<Progress>,
    /// Likewise a count for each bin of each row. They are zero before and after each launch.
    pub counts: Global<u64>,
    /// The length of a row.
    pub len: usize,
    /// The first of the ranks, which is below that.
    pub rank: usize,
    /// The blocks that share a row.
    pub parts: Divisor,
    /// The numbers that each takes: at most 2³⁰.
    pub part_len: usize,
    /// How numbers become keys.
    pub order: KeyOrder<K>,
    /// The highest key that is no NaN.
    pub highest: K,
    /// Whether this launch is the first.
    pub is_first: bool,
}

impl<K: Key> RadixSelect<K> {
    /// The shared memory that a block of so many threads needs.
    pub fn shared_bytes(threads: usize) -> usize {
        32 + 4 * THREAD_BINS * threads
    }

    #[inline(always)]
    fn bins<'a>() -> Shared<'a, u32> {
        shared::dynamic(32, THREAD_BINS * thread::block_dim_x() as usize)
    }

    /// This thread's bins.
    #[inline(always)]
    fn own_bins<'a>() -> Shared<'a, Quad> {
        shared::dynamic(32 + 4 * THREAD_BINS * thread::thread_idx_x() as usize, THREAD_BINS / 4)
    }

    /// Counts the keys of a part that lie within the bracket. It starts and ends in barriers.
    ///
    /// # Safety
    /// The whole block calls it, with its shared memory free. The numbers exist, and the bins cover the bracket.
    #[inline(always)]
    unsafe fn count(&self, numbers: Global<K>, len: u32, bracket: Bracket, shift: u32) -> Extremes<u64> {
        let [low, width] = [bracket.low, bracket.high - bracket.low].map(Number::cast::<K::Word>);
        let [mut least, mut most, mut above] = [K::Word::HIGHEST, K::Word::ZERO, K::Word::HIGHEST];
        // SAFETY: barriers stand on both sides of the counting, and only keys within the bracket are counted.
        unsafe {
            unroll!(quad in THREAD_BINS / 4 => Self::own_bins().write(quad, Quad([0; 4])));
            thread::sync_threads();
            for_each_in_row(
                numbers,
                len,
                inlined!(|_, number| {
                    let offset = Primitive::difference_of(self.order.encode(number).cast(), low);
                    // Any other key wraps to more than those above the range.
                    above = above.min(Primitive::sum_of(offset, !width));
                    if offset <= width {
                        (least, most) = (least.min(offset), most.max(offset));
                        accumulate(Self::bins().atomic((offset >> shift).cast::<u32>() as usize), 1);
                    }
                }),
            );
            let own = [least, Primitive::difference_of(width, most), above];
            block::reduce(
                own,
                inlined!(|a: [K::Word; 3], b: [K::Word; 3]| [a[0].min(b[0]), a[1].min(b[1]), a[2].min(b[2])]),
            )
            .map(Number::cast)
        }
    }

    /// Adds this block's counts and extremes to its row's. The row's last block gets those, and clears them.
    ///
    /// # Safety
    /// Every thread of each of the row's blocks calls it, once the counting has ended.
    #[inline(always)]
    unsafe fn gather(
        &self,
        row: usize,
        counts: &mut [u64; THREAD_BINS],
        extremes: &mut Extremes<u64>,
    ) -> bool {
        let (t, threads) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
        let (totals, words) =
            (self.counts.at(row * THREAD_BINS * threads), self.progress.at(row).cast::<u64>());
        // SAFETY: the words are those of the row's `Progress`, and only atomics touch them and the totals. Barriers stand
        // between the additions and the count of blocks, and between the reads of the extremes and their clearing.
        unsafe {
            unroll!(i in THREAD_BINS => if let count @ 1.. = Self::bins().read(i * threads + t) {
                accumulate(totals.at(i * threads + t).atomic(), count.into());
            });
            unroll!(i in 3 => if t == i {
                words.at(3 + i).atomic().fetch_max(!extremes[i]);
            });
            thread::sync_threads();
            if !is_last_block(words.at(6).cast(), self.parts.get() as u32) {
                return false;
            }
            unroll!(i in THREAD_BINS => counts[i] = totals.at(THREAD_BINS * t + i).atomic().swap(0));
            unroll!(i in 3 => extremes[i] = !words.at(3 + i).atomic().load());
            thread::sync_threads();
            if t < 3 {
                words.at(3 + t).atomic().store(0);
            }
        }
        true
    }

    /// The bins that hold a rank and the next, the first's rank within its bin, and the number of keys in all bins.
    ///
    /// # Safety
    /// The whole block calls it, each thread with the counts of its own bins. They hold the first rank.
    #[inline(always)]
    unsafe fn locate(counts: [u64; THREAD_BINS], rank: u64) -> [u64; 4] {
        let (found, first, mut own) =
            (shared::dynamic::<u64>(0, 3), THREAD_BINS as u32 * thread::thread_idx_x(), 0);
        unroll!(i in THREAD_BINS => own += counts[i]);
        // SAFETY: each word has one writer, and a barrier on both sides. The last is read only if its rank is in a bin.
        unsafe {
            let (mut before, all) = block::scan_and_total(own, 0, |a, b| a + b);
            unroll!(i in THREAD_BINS => {
                if rank.wrapping_sub(before) < counts[i] {
                    found.write(0, (first + i as u32).into());
                    found.write(1, rank - before);
                }
                if (rank + 1).wrapping_sub(before) < counts[i] {
                    found.write(2, (first + i as u32).into());
                }
                before += counts[i];
            });
            thread::sync_threads();
            [found.read(0), if rank + 1 < all { found.read(2) } else { 0 }, found.read(1), all]
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for RadixSelect<K> {
    const NAME: &'static str = "radix_select";
    const THREADS: u32 = 512;
    const BLOCKS: u32 = 2;
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let ((row, part), is_shared) =
            (self.parts.div_rem(thread::block_idx_x() as usize), self.parts.get() > 1);
        let (start, is_leader) = (self.len.min(part * self.part_len), thread::thread_idx_x() == 0);
        let (numbers, len) =
            (self.input.at(row * self.len + start), self.part_len.min(self.len - start) as u32);
        let (next, bin_bits) =
            (self.progress.at(row).cast::<Bracket>(), (Self::bins().len() as u32).trailing_zeros());
        let mut bracket = Bracket { low: 0, high: K::HIGHEST.cast(), rank: self.rank as u64 };
        // SAFETY: every branch around a collective depends on values that the whole block shares. A row's blocks have all read
        // its bracket before the last of them writes that, and only that block writes the row's results.
        unsafe {
            if !self.is_first {
                bracket = next.read();
            }
            while bracket.low <= bracket.high {
                let Bracket { low, high, rank } = bracket;
                let shift = (u64::BITS - (high - low).leading_zeros()).saturating_sub(bin_bits);
                let (mut extremes, mut counts) = (self.count(numbers, len, bracket, shift), [0; THREAD_BINS]);
                unroll!(quad in THREAD_BINS / 4 => {
                    let Quad(four) = Self::own_bins().read(quad);
                    unroll!(i in 4 => counts[4 * quad + i] = four[i].into());
                });
                if is_shared && !self.gather(row, &mut counts, &mut extremes) {
                    return;
                }
                let [bin, next_bin, within, all] = Self::locate(counts, rank);
                let (least, most, start) = (low + extremes[0], high - extremes[1], low + (bin << shift));
                let end = start.saturating_add((1 << shift) - 1);
                bracket = Bracket { low: start.max(least), high: end.min(most), rank: within };
                if shift == 0 || least == most || most > self.highest.cast() {
                    let above = high.wrapping_add(extremes[2]).wrapping_add(1);
                    let upper = if rank + 1 < all { least.max(low + (next_bin << shift)) } else { above };
                    let keys = if most > self.highest.cast() { [most; 2] } else { [bracket.low, upper] };
                    unroll!(i in 2 => if is_leader {
                        self.found.at(2 * row + i).write(self.order.decode(keys[i].cast()));
                    });
                    (bracket.low, bracket.high) = (1, 0);
                }
                if is_shared {
                    return if is_leader {
                        next.write(bracket)
                    };
                }
            }
        }
    }
}
