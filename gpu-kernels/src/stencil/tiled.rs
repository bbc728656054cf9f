//! The kernels that give each tile a block, and keep its input in shared memory.

use super::stage::Stage;
use super::staging::{PACK_BYTES, store_shared};
use super::tile::{Packing, Tile, Tiling, widen};
use super::window::ReachLog;
use super::{RANK, Stencil, reach_of};
use crate::io::columns::Packed;
use crate::io::quad::{Quad, piece};
use crate::io::unaligned::write_run;
use bytemuck::Pod;
use core::marker::PhantomData;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::{Kernel, layout_of, mix};
use warpcraft_std::thread;

/// The elements in a pack, for a pass whose input and results have these sizes in turn, or zero for no packs.
///
/// A pack of the final results is at most one 16-byte store, since two would each write half of every sector.
pub const fn pack_len(sizes: &[usize]) -> usize {
    let (mut len, mut k) = (16 / sizes[sizes.len() - 1], 0);
    while k < sizes.len() {
        if !sizes[k].is_power_of_two() || sizes[k] > 16 {
            return 0;
        }
        if len * sizes[k] > PACK_BYTES {
            len = PACK_BYTES / sizes[k];
        }
        k += 1;
    }
    len
}

/// One stencil.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Single<S, T, const N: usize> {
    /// The arrays and their tiles.
    pub tiling: Tiling,
    /// The stencil.
    pub op: S,
    /// The constant of [`Rule::Constant`](super::Rule).
    pub constant: T,
}

impl<S: Stencil<T, N>, T: Pod, const N: usize> Packed for Single<S, T, N> {
    const LEN: usize = pack_len(&[size_of::<T>(), size_of::<S::Output>()]);
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<S: Stencil<T, N>, T: Pod, const N: usize> Kernel for Single<S, T, N> {
    const NAME: &'static str = "stencil";
    const ELEMENTS: u64 = summary::<S, T, N>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (tile, reach_log) = (Tile::<Self, N>::of_this_block(&self.tiling), &ReachLog::default());
        if tile.is_empty() {
            return;
        }
        // SAFETY: the whole block or none of it gets here, and the barrier separates the region's writes from
        // its reads.
        unsafe {
            tile.load(const { reach_of::<S, T, N>() }, self.constant);
            thread::sync_threads();
            run_last_stage(&self.tiling, &tile, &self.op, 0, reach_log);
        }
    }
}

/// Two stencils, the second of which reads the first one's results from shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fused<A, B, T, const N: usize> {
    /// The arrays and their tiles.
    pub tiling: Tiling,
    /// The first stencil.
    pub first: A,
    /// The second.
    pub second: B,
    /// The constant of [`Rule::Constant`](super::Rule).
    pub constant: T,
}

impl<A: Stencil<T, N>, B: Stencil<A::Output, N>, T: Pod, const N: usize> Packed for Fused<A, B, T, N> {
    const LEN: usize = pack_len(&[size_of::<T>(), size_of::<A::Output>(), size_of::<B::Output>()]);
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<A: Stencil<T, N>, B: Stencil<A::Output, N>, T: Pod, const N: usize> Kernel for Fused<A, B, T, N> {
    const NAME: &'static str = "stencil_fused";
    const ELEMENTS: u64 = mix(summary::<A, T, N>(), summary::<B, A::Output, N>());

    #[inline(always)]
    unsafe fn run(&self) {
        let (tiling, reach_log) = (&self.tiling, &ReachLog::default());
        let (tile, size) = (Tile::<Self, N>::of_this_block(tiling), size_of::<A::Output>());
        if tile.is_empty() {
            return;
        }
        let ([a, b, c, d], halo) = const { (reach_of::<A, T, N>(), reach_of::<B, A::Output, N>()) };
        let [input, between, _] = &tiling.regions;
        let first =
            Stage::<Self, A, T, N> { op: &self.first, number: 0, input, reach_log, types: PhantomData };
        // SAFETY: the whole block or none of it gets here, and barriers separate each region's writes from
        // its reads.
        unsafe {
            tile.load([a + halo[0], b + halo[1], c + halo[2], d + halo[3]], self.constant);
            thread::sync_threads();
            first.run(
                tile.sweep(1, halo),
                tiling.packs_stages,
                #[inline(always)]
                |index, pack, [exists, _]| {
                    if exists {
                        store_shared(between.place::<N>(index, size), pack, Self::LEN * size)
                    }
                },
                #[inline(always)]
                |index, result| {
                    store_shared(between.place::<N>(index, size), (&raw const result).cast(), size)
                },
            );
            thread::sync_threads();
            run_last_stage(tiling, &tile, &self.second, 1, reach_log);
        }
    }
}

/// What the host and the GPU must agree on about a stencil. The host sizes shared memory by its reach.
const fn summary<S: Stencil<T, N>, T, const N: usize>() -> u64 {
    let [a, b, c, d] = reach_of::<S, T, N>();
    let reach = mix(mix(mix(mix(0, a as u64), b as u64), c as u64), d as u64);
    mix(mix(layout_of::<S::Output>(), <S as Value>::ELEMENTS), reach)
}

/// Runs a pass's last stage, which has this number, into the target.
///
/// # Safety
/// The whole block calls it. The region with that number is written, and a barrier has passed since.
#[inline(always)]
unsafe fn run_last_stage<K: Packed, S: Stencil<T, N>, T: Pod, const N: usize>(
    tiling: &Tiling,
    tile: &Tile<'_, K, N>,
    op: &S,
    number: usize,
    reach_log: &ReachLog,
) {
    let (input, target, bytes) = (&tiling.regions[number], tile.target(), K::LEN * size_of::<S::Output>());
    let stage = Stage::<K, S, T, N> { op, number: number as u8, input, reach_log, types: PhantomData };
    // SAFETY: the input region is written. Each index is in the target and is one thread's, and the host has
    // checked the alignment that it claims.
    unsafe {
        stage.run(
            tile.sweep(number + 1, [0; RANK]),
            tiling.target != Packing::None,
            #[inline(always)]
            |index, pack, [exists, follows]| {
                let to = target.in_rows::<N>(widen(index), size_of::<S::Output>());
                if const { K::LEN * size_of::<S::Output>() == 16 } && tiling.target == Packing::Unaligned {
                    write_run(to, pack.cast::<Quad>().read(), exists, follows)
                } else if exists {
                    to.write_bytes(pack, bytes, piece(bytes))
                }
            },
            #[inline(always)]
            |index, result| target.at::<N>(widen(index)).cast().write(result),
        );
        reach_log.report(tiling.pass.faults);
    }
}
