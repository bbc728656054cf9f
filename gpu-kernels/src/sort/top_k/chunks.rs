//! The last step of a top-k by chunks. The host builds the others from reductions, sorts and gathers.
//!
//! The method is that of Dr. Top-k (Gaihre et al., 2021), with sorts for both of its selections:
//!
//! 1. Cut each row into chunks, and reduce each chunk to its best element.
//! 2. Choose the `k` chunks with the best of those. An element of any other chunk has `k` better ones.
//! 3. Gather the *candidates*: the chosen chunks, and then what follows the row's last whole chunk.
//! 4. Argsort the candidates, and map the first `k` places back to indices in the row, which is done here.

use crate::io::indices::Indices;
use crate::map::each::Job;
use warpcraft_std::divisor::Divisor;

/// Maps the `k` best places among each row's candidates to indices in the row. It runs once for each result.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TopKIndices {
    /// For each row, the places of all its candidates, best first.
    pub places: Indices,
    /// For each row, the numbers of its `k` chosen chunks, in the order that they were gathered.
    pub chunks: Indices,
    /// Receives `k` indices for each row.
    pub found: Indices,
    /// The number of results in a row.
    pub k: Divisor,
    /// The number of candidates in a row.
    pub candidates: usize,
    /// The index in a row at which its whole chunks end.
    pub end: u64,
    /// The logarithm of a chunk's length.
    pub chunk_bits: u32,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Job for TopKIndices {
    const NAME: &'static str = "resolve";
    const ELEMENTS: u64 = 0;
    type Found = u64;

    #[inline(always)]
    unsafe fn find(&self, job: usize) -> u64 {
        let (row, rank) = self.k.div_rem(job);
        let k = self.k.get();
        // SAFETY: `job` is below `rows * k`, so the row exists. It has at least `k` candidates, and `chunk`
        // is checked against its `k` chunks.
        unsafe {
            let place = self.places.read(row * self.candidates + rank);
            let chunk = (place >> self.chunk_bits) as usize;
            let within = place & ((1 << self.chunk_bits) - 1);
            within + if chunk < k { self.chunks.read(row * k + chunk) << self.chunk_bits } else { self.end }
        }
    }

    #[inline(always)]
    unsafe fn settle(&self, job: usize, index: u64) {
        // SAFETY: `found` has an element for each job, and each job runs once.
        unsafe { self.found.write(job, index) }
    }
}
