//! Reads a run of numbers in any order, at the full rate of the memory.

use crate::columns::{Columns, MAX_COLUMNS, Packed, Run};
use bytemuck::Pod;
use core::marker::PhantomData;
use warpcraft_std::global::Global;
use warpcraft_std::{rolled, steps, thread, unroll};

/// The threads of a block that streams.
pub const STREAM_THREADS: usize = 1024;

/// Streams elements of type `T`.
pub struct Stream<T>(PhantomData<T>);

impl<T> Packed for Stream<T> {
    const LEN: usize = 16 / size_of::<T>();
}

impl<T: Pod> Stream<T> {
    /// As many as fit the registers beside the work on each element.
    const PACKS: usize = match size_of::<T>() {
        ..4 => 2,
        4 => 4,
        _ => 3,
    };
    /// The elements in one pack for each thread of a block.
    pub const STEP: usize = STREAM_THREADS * Self::LEN;

    /// Visits this thread's share of `len` elements, which `blocks` blocks divide. This is number `block` of them.
    ///
    /// # Safety
    /// The elements can be read, and are aligned to their size.
    #[inline(always)]
    pub(crate) unsafe fn for_each(
        input: Global<T>,
        len: usize,
        [block, blocks]: [usize; 2],
        visit: impl Fn(T),
    ) {
        let t = thread::thread_idx_x() as usize;
        let head = (input.address().wrapping_neg() % 16 / size_of::<T>()).min(len);
        let end = len - (len - head) % Self::LEN;
        let mut tile = head + block * Self::STEP;
        // SAFETY: reads stay below `len`, and packs start at `head`, which is aligned.
        unsafe {
            while tile < end {
                rolled();
                let start = |p: usize| tile + p * blocks * Self::STEP + t * Self::LEN;
                let mut packs = [<(T,)>::EMPTY; 4];
                unroll!(p in Self::PACKS => if start(p) < end {
                    packs[p] = <(T,)>::read_pack::<Self>(&[input.cast(); MAX_COLUMNS], Run::contiguous(start(p), true));
                });
                unroll!(p in Self::PACKS => if start(p) < end {
                    unroll!(k in Self::LEN => visit(<(T,)>::get(&packs[p], k)));
                });
                tile += Self::PACKS * blocks * Self::STEP;
            }
            let edge = if t < head { t } else { end + t - head };
            if block == 0 && edge < len {
                visit(input.at(edge).read());
            }
        }
    }
}

/// Counters in shared memory, each in `1 << copy_bits` copies. With 32, no two lanes share a bank.
#[derive(Clone, Copy)]
pub(crate) struct Tally<'a> {
    counts: warpcraft_std::shared::Shared<'a, u32>,
    copy_bits: u32,
}

impl Tally<'_> {
    /// Clears the front of the dynamic shared memory. The whole block calls it.
    #[inline(always)]
    pub(crate) unsafe fn new(counters: usize, copy_bits: u32) -> Self {
        let counts = warpcraft_std::shared::dynamic(0, counters << copy_bits);
        // SAFETY: each word has one writer, and the caller brings the whole block to the barrier.
        unsafe {
            for i in steps(thread::thread_idx_x() as usize..counts.len(), STREAM_THREADS) {
                counts.write(i, 0);
            }
            thread::sync_threads();
        }
        Self { counts, copy_bits }
    }

    #[inline(always)]
    fn place(self, counter: u32, copy: u32) -> usize {
        ((counter << self.copy_bits) + (copy & ((1 << self.copy_bits) - 1))) as usize
    }

    /// Adds one to a counter that exists.
    #[inline(always)]
    pub(crate) unsafe fn count(self, counter: u32) {
        // SAFETY: the caller's contract; only atomics touch the counters between `new` and `add_to`.
        unsafe { self.counts.atomic(self.place(counter, thread::thread_idx_x())).fetch_add(1) };
    }

    /// Adds each counter to the total that `place` gives for it, if any. The whole block calls it.
    #[inline(always)]
    pub(crate) unsafe fn add_to(self, totals: Global<u64>, place: impl Fn(usize) -> Option<usize>) {
        let t = thread::thread_idx_x();
        // SAFETY: the barrier ends the counting, and only atomics touch the totals.
        unsafe {
            thread::sync_threads();
            for counter in steps(t as usize..self.counts.len() >> self.copy_bits, STREAM_THREADS) {
                // Each lane starts at its own copy, to stay in its own bank.
                let mut count = 0;
                for copy in 0..1 << self.copy_bits {
                    count += self.counts.read(self.place(counter as u32, copy + t));
                }
                if count > 0
                    && let Some(place) = place(counter)
                {
                    totals.at(place).atomic().fetch_add(count.into());
                }
            }
        }
    }
}
