//! A privatised histogram: each block counts in shared memory, and adds its counts to the global ones at the
//! end.

use crate::io::loader::LOADER_THREADS;
use warpcraft_std::{steps, thread};

/// Counters in shared memory. Each has `1 << copy_bits` copies, among which the lanes are spread. With 32
/// copies, no two lanes share a bank.
#[derive(Clone, Copy)]
pub(crate) struct PrivateHistogram<'a> {
    counts: warpcraft_std::shared::Shared<'a, u32>,
    copy_bits: u32,
}

impl PrivateHistogram<'_> {
    /// Clears the counters, at the front of the dynamic shared memory. It ends in a barrier.
    ///
    /// # Safety
    /// The whole block of [`LOADER_THREADS`] threads calls it, and has that shared memory free.
    #[inline(always)]
    pub(crate) unsafe fn new(counters: usize, copy_bits: u32) -> Self {
        let counts = warpcraft_std::shared::dynamic(0, counters << copy_bits);
        // SAFETY: each word has one writer, and the caller brings the whole block to the barrier.
        unsafe {
            for i in steps(thread::thread_idx_x() as usize..counts.len(), LOADER_THREADS) {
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

    /// Adds one to a counter.
    ///
    /// # Safety
    /// `counter` is below the number given to `new`, and `flush` has not been called.
    #[inline(always)]
    pub(crate) unsafe fn count(self, counter: u32) {
        // SAFETY: the counter exists, and only atomics touch it between `new` and `flush`.
        unsafe { self.counts.atomic(self.place(counter, thread::thread_idx_x())).fetch_add(1) };
    }

    /// Hands each counter that is not zero, and its count, to `spill`.
    ///
    /// # Safety
    /// The whole block calls it.
    #[inline(always)]
    pub(crate) unsafe fn flush(self, spill: impl Fn(usize, u32)) {
        let t = thread::thread_idx_x();
        // SAFETY: the barrier ends the counting, and every counter that is read exists.
        unsafe {
            thread::sync_threads();
            for counter in steps(t as usize..self.counts.len() >> self.copy_bits, LOADER_THREADS) {
                // Each lane starts at its own copy, to stay in its own bank.
                let mut count = 0;
                for copy in 0..1 << self.copy_bits {
                    count += self.counts.read(self.place(counter as u32, copy + t));
                }
                if count > 0 {
                    spill(counter, count);
                }
            }
        }
    }
}
