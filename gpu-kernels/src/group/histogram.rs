//! Counts numbers into bins of equal width, as CUB's `DeviceHistogram::HistogramEven` does.
//!
//! Each block counts into a privatised histogram in shared memory, and adds that to the global counts at the
//! end. If the bins do not fit there, they are cut into slices. A block for each slice then reads the same numbers, all
//! but the first from the cache. Where bins are too many for that, or outnumber the inputs, a [combiner](crate::collective::combiner) counts them.

use super::bins::Bins;
use crate::collective::combiner::{Combiner, NOWHERE, TableSize};
use crate::collective::histogram::PrivateHistogram;
use crate::collective::warp;
use crate::io::indices::Indices;
use crate::io::loader::{LOADER_THREADS, TileLoader};
use crate::ops::inlined;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::Number;
use warpcraft_std::{steps, thread};

/// Adds to each bin's total the number of inputs that fall in it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Histogram<T: Number> {
    /// The numbers.
    pub input: Global<T>,
    /// The count of each bin.
    pub totals: Indices,
    /// The number of inputs. Each block must get fewer than 2³², since its private counters have 32 bits.
    pub len: usize,
    /// Their bins.
    pub bins: Bins<T>,
    /// The number of slices, which divides that of the blocks.
    pub slices: SmallDivisor,
    /// The private counters of a slice, or zero if the blocks have combiners instead. There is one for each bin, or, for
    /// one-byte inputs, for each of the 256 values.
    pub counters: u32,
    /// The logarithm of the copies of each private counter.
    pub copy_bits: u32,
    /// The size of any combiner.
    pub table: TableSize,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<T: Number> Kernel for Histogram<T> {
    const NAME: &'static str = "histogram";
    const THREADS: u32 = LOADER_THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<T>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (block, slice) = self.slices.div_rem(thread::block_idx_x());
        let share = [block as usize, self.slices.div_rem(thread::grid_dim_x()).0 as usize];
        // SAFETY: `input` holds `len` numbers, and `Bins::of` gives only bins that `totals` has. Each is checked against
        // the private counters. The branches depend only on the arguments, so the whole block reaches each barrier, and a
        // warp's lanes go round the last loop together.
        unsafe {
            let spill = inlined!(|bin: usize, count| self.totals.add(bin, count));
            if size_of::<T>() == 1 {
                // Bytes are counted by value, so a bin is computed for each of 256 counters and not for each input.
                let histogram = PrivateHistogram::new(256, self.copy_bits);
                TileLoader::for_each(
                    self.input.cast(),
                    self.len,
                    share,
                    inlined!(|x: u8| histogram.count(x.into())),
                );
                return histogram.flush(|x, count| {
                    _ = self.bins.of((x as u8).cast()).map(|bin| spill(bin as usize, count))
                });
            }
            if self.counters > 0 {
                let (histogram, first) =
                    (PrivateHistogram::new(self.counters as usize, self.copy_bits), slice * self.counters);
                let count = inlined!(|x: T| if let Some(bin) = self.bins.of(x)
                    && bin.wrapping_sub(first) < self.counters
                {
                    histogram.count(bin - first)
                });
                if size_of::<T>() <= 4
                    && let Some(low) = self.bins.first_of_singles()
                {
                    // A subtraction then gives the counter. An integer below the range wraps to past its end.
                    let low = low.cast::<u32>().wrapping_add(first);
                    let counters = (self.bins.count() as u32).saturating_sub(first).min(self.counters);
                    let count = inlined!(|x: T| if x.cast::<u32>().wrapping_sub(low) < counters {
                        histogram.count(x.cast::<u32>().wrapping_sub(low))
                    });
                    TileLoader::for_each(self.input, self.len, share, count);
                } else {
                    TileLoader::for_each(self.input, self.len, share, count);
                }
                return histogram.flush(|counter, count| spill(first as usize + counter, count));
            }
            let (combiner, lane) = (Combiner::new(self.table, spill), warp::lane_id() as usize);
            for start in steps(thread::index_1d() - lane..self.len, share[1] * LOADER_THREADS) {
                let bin = if start + lane < self.len {
                    self.bins.of(self.input.at(start + lane).input())
                } else {
                    None
                };
                combiner.add(bin.map_or(NOWHERE, |bin| bin as usize), 1);
            }
            combiner.flush();
        }
    }
}
