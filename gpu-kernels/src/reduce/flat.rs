//! Reduces contiguous columns to one result in one launch.
//!
//! It follows the `threadFenceReduction` sample of CUDA, in which the last block to finish combines the
//! partial results. A commutative op takes its tiles in a grid-stride loop. Any other op gives each warp
//! consecutive tiles, which keeps the elements in order.

use super::{Reduction, share_of};
use crate::collective::cascade::{Cascade, KERNEL_CHAIN, Subtrees};
use crate::collective::last_block::is_last_block;
use crate::collective::{block, warp};
use crate::io::columns::{Columns, MAX_COLUMNS, Packed, Run, pack_len};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{THREADS, WARPS, reduce_blocks, reduce_packs};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{thread, unroll};

/// Each block reduces some tiles to a partial, and the block that ends last combines those in order.
///
/// Packs are counted from element 0 whatever its address, so alignment never changes the grouping.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReduceFlat<R, I, O> {
    /// The op, its columns, and a partial for each block.
    pub reduction: Reduction<R, I, O>,
    /// Counts the blocks that have ended. It is zero before and after the launch; one block needs none.
    pub ended: Global<u32>,
    /// The number of elements.
    pub len: usize,
    /// The consecutive tiles that each warp takes if the op is not commutative.
    pub warp_tiles: usize,
    /// Whether every input's packs are aligned.
    pub aligned: bool,
}

impl<R, I: Columns, O> Packed for ReduceFlat<R, I, O> {
    const LEN: usize = pack_len(&[I::SIZES]);
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> ReduceFlat<R, I, O> {
    const PACKS: usize = reduce_packs(I::SIZES.len(), Self::LEN);
    /// The elements that a warp loads at once.
    pub const TILE: usize = 32 * Self::PACKS * Self::LEN;

    /// Reduces the whole packs of this warp's tiles, leaving a part of the result in each lane.
    ///
    /// # Safety
    /// All 32 lanes call it. The inputs hold `len` elements, with every pack aligned if `aligned`.
    #[inline(always)]
    unsafe fn reduce_tiles(&self) -> R::Acc {
        let Reduction { op, input, .. } = &self.reduction;
        let warp = thread::index_1d() / 32;
        let lane = thread::thread_idx_x() as usize % 32;
        let packed = self.len - self.len % Self::LEN;
        let (mut tile, end, step) = if R::COMMUTATIVE {
            (warp * Self::TILE, packed, thread::grid_dim_x() as usize * WARPS * Self::TILE)
        } else {
            let span = self.warp_tiles * Self::TILE;
            (warp * span, packed.min((warp + 1) * span), Self::TILE)
        };
        let combine = inlined!(|a, b| op.combine(a, b));
        let mut subtrees = Subtrees::EMPTY;
        let mut total = Cascade::<_, KERNEL_CHAIN>::new(&mut subtrees, op.identity(), true);
        // Packs join a chain, and a pairwise op's chain joins the cascade before it grows long.
        let (mut chain, mut chained) = (op.identity(), 0);
        while tile < end {
            let start = |p: usize| tile + (p * 32 + lane) * Self::LEN;
            let mut packs = [I::EMPTY; 4];
            // SAFETY: only whole packs below `len` are read, the host has checked the alignment that it
            // claims, and a warp's lanes take the same tiles.
            unsafe {
                let mut load = warpcraft_std::always_inline(
                    #[inline(always)]
                    |aligned: bool| {
                        unroll!(p in Self::PACKS => if start(p) < end {
                            packs[p] = I::read_pack::<Self>(input, Run::contiguous(start(p), aligned));
                        });
                    },
                );
                if self.aligned {
                    load(true)
                } else {
                    load(false)
                }
                unroll!(p in Self::PACKS => {
                    let mut part = op.identity();
                    if start(p) < end {
                        part = op.__map_pack::<I, Self>(start(p) as u64, &packs[p]);
                    }
                    if !R::COMMUTATIVE {
                        part = warp::reduce_runs(part, 32, 32, |a, b| op.combine(a, b));
                    }
                    if R::COMMUTATIVE || lane == 0 {
                        chain = combine(chain, part);
                    }
                });
            }
            tile += step;
            chained += Self::PACKS as u32;
            if R::__IS_PAIRWISE && (chained == KERNEL_CHAIN || tile >= end) {
                total.add(chain, combine);
                (chain, chained) = (op.identity(), 0);
            }
        }
        if R::__IS_PAIRWISE { total.total(combine) } else { chain }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Kernel for ReduceFlat<R, I, O> {
    const NAME: &'static str = "reduce_flat";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = reduce_blocks(size_of::<R::Acc>() > 8);
    const ELEMENTS: u64 = Reduction::<R, I, O>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let reduction @ Reduction { op, input, .. } = &self.reduction;
        let blocks = thread::grid_dim_x();
        let leader = thread::thread_idx_x() == 0;
        // SAFETY: a block's threads take every branch with a barrier together. Only the last block reads partials.
        unsafe {
            let mut total = block::reduce(self.reduce_tiles(), |a, b| op.combine(a, b));
            if blocks > 1 {
                if leader {
                    reduction.partial(thread::block_idx_x() as usize).write(total);
                }
                if !is_last_block(self.ended, blocks) {
                    return;
                }
                total = block::reduce(reduction.fold_partials(0, 1, share_of(blocks as usize)), |a, b| {
                    op.combine(a, b)
                });
            }
            if leader {
                // The elements after the last whole pack.
                for index in self.len - self.len % Self::LEN..self.len {
                    total = op.combine(
                        total,
                        op.__map_at(index as u64, I::read(input, [index as isize; MAX_COLUMNS])),
                    );
                }
                reduction.write([0; MAX_COLUMNS], total);
            }
        }
    }
}
