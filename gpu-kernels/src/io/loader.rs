//! Loops with several loads in flight, for kernels such as histograms that may see their input in any order.

use super::columns::{Columns, MAX_COLUMNS, Packed, Run};
use bytemuck::Pod;
use core::marker::PhantomData;
use warpcraft_std::global::Global;
use warpcraft_std::{no_unroll, thread, unroll};

/// The threads of a block that uses a [`TileLoader`].
pub const LOADER_THREADS: usize = 1024;

/// Loads elements of type `T`, several packs at a time.
pub struct TileLoader<T>(PhantomData<T>);

impl<T> Packed for TileLoader<T> {
    const LEN: usize = 16 / size_of::<T>();
}

impl<T: Pod> TileLoader<T> {
    /// The packs that a thread has in flight: as many as fit the registers beside the work on each element.
    const PACKS: usize = match size_of::<T>() {
        ..4 => 2,
        4 => 4,
        _ => 3,
    };
    /// The elements in one pack for each thread of a block.
    pub const STEP: usize = LOADER_THREADS * Self::LEN;

    /// Visits this thread's share of `len` elements, which `blocks` blocks divide. This is number `block` of
    /// them.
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
                no_unroll();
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
            // The first block visits the elements before the first aligned pack and after the last.
            let edge = if t < head { t } else { end + t - head };
            if block == 0 && edge < len {
                visit(input.at(edge).input());
            }
        }
    }
}

/// Visits this thread's share of a row that its block takes, with each element's index. The share is every element that lies a
/// whole number of blocks after the thread's own.
///
/// # Safety
/// The row has `len` elements, which is at most 2³¹.
#[inline(always)]
pub(crate) unsafe fn for_each_in_row<T: Pod>(row: Global<T>, len: u32, mut visit: impl FnMut(u32, T)) {
    const IN_FLIGHT: usize = 8;
    let (mut first, threads) = (thread::thread_idx_x(), thread::block_dim_x());
    // SAFETY: every index is below `len`.
    unsafe {
        while first + (IN_FLIGHT as u32 - 1) * threads < len {
            no_unroll();
            let (from, mut loaded) = (row.at(first as usize).opaque(), [T::zeroed(); IN_FLIGHT]);
            unroll!(k in IN_FLIGHT => loaded[k] = from.at((k as u32 * threads) as usize).read());
            let ahead = first + IN_FLIGHT as u32 * threads + (IN_FLIGHT as u32 - 1) * thread::thread_idx_x();
            if ahead < len {
                row.at(ahead as usize).prefetch();
            }
            unroll!(k in IN_FLIGHT => visit(first + k as u32 * threads, loaded[k]));
            first += IN_FLIGHT as u32 * threads;
        }
        while first < len {
            no_unroll();
            visit(first, row.at(first as usize).read());
            first += threads;
        }
    }
}
