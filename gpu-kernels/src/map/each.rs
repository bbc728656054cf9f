//! A parallel for: runs a [`Job`] once for each index. The CPU back end runs the same jobs in a plain loop.

use crate::ops::inlined;
use crate::tuning::THREADS;
use core::mem::MaybeUninit;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{thread, unroll};

/// The work for one index, in three steps: a load, a dependent load and a store. A thread takes each step for
/// all of its indices before the next, so that their loads are in flight together.
///
/// # Safety
/// The type is `repr(C)`.
pub unsafe trait Job: Copy {
    /// The front of the entry point's name.
    const NAME: &'static str;
    /// The `layout_of` each type that it points at, joined by `mix`. A launch checks that the GPU's layouts are the host's.
    const ELEMENTS: u64;
    /// The indices that a thread takes: at most 8.
    const ITEMS: usize = 1;
    /// What passes from step to step.
    type Found: Copy;

    /// Hands itself to `run`. A job with settings does that from a branch for each common case, in which they are constants.
    #[inline(always)]
    fn specialise(&self, run: impl Fn(&Self)) {
        run(self)
    }

    /// The first step, which loads.
    ///
    /// # Safety
    /// `index` is below the number of jobs, and the job's pointers cover what that many jobs touch.
    unsafe fn find(&self, index: usize) -> Self::Found;
    /// The second step, for loads whose addresses depend on the first.
    ///
    /// # Safety
    /// `found` is what `find` returned for this index.
    #[inline(always)]
    unsafe fn follow(&self, _index: usize, found: Self::Found) -> Self::Found {
        found
    }
    /// The last step, which stores.
    ///
    /// # Safety
    /// `found` is what `follow` returned for this index, and this is the index's only call.
    unsafe fn settle(&self, index: usize, found: Self::Found);
}

/// Runs a job for each index below `len`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Each<J> {
    /// The job.
    pub job: J,
    /// The number of indices.
    pub len: usize,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<J: Job> Kernel for Each<J> {
    const NAME: &'static str = J::NAME;
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = J::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let first = thread::block_idx_x() as usize * THREADS * J::ITEMS + thread::thread_idx_x() as usize;
        let left = self.len.saturating_sub(first).min(THREADS * J::ITEMS) as u32;
        let (index, exists) =
            (inlined!(|i: usize| first + i * THREADS), inlined!(|i: usize| ((i * THREADS) as u32) < left));
        // SAFETY: each index below `len` belongs to one thread. The three steps have the same condition, so
        // each finds its slot written.
        self.job.specialise(inlined!(|job: &J| unsafe {
            let mut found = [MaybeUninit::uninit(); 8];
            unroll!(i in J::ITEMS => if exists(i) {
                found[i].write(job.find(index(i)));
            });
            unroll!(i in J::ITEMS => if exists(i) {
                found[i].write(job.follow(index(i), found[i].assume_init()));
            });
            unroll!(i in J::ITEMS => if exists(i) {
                job.settle(index(i), found[i].assume_init());
            });
        }))
    }
}
