//! The single-pass scan with decoupled look-back (Merrill and Garland, 2016): one read and one write.
//!
//! It departs from the paper in two ways. The look-back is a fixed tree, so that floats are always grouped
//! alike (see [`LookBack`]). And the scan is segmented by head flags, so that one kernel serves flat scans,
//! scans of rows, scans by key and reductions by key.

use super::row::Row;
use super::tile::Tile;
use super::{Carry, Emit, Heads, Runs, Scanning};
use crate::collective::block;
use crate::collective::look_back::LookBack;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::columns::{Columns, Packed, prefetch_tile};
use crate::ops::inlined;
use crate::ops::traits::Reduce;
use crate::tuning::{THREADS, scan_blocks};
use warpcraft_std::kernel::Kernel;
use warpcraft_std::thread;

/// Scans contiguous columns, a tile to a block.
#[repr(C)]
pub struct ScanTiles<R: Reduce<I::Item>, I: Columns, O> {
    /// The op and its columns.
    pub scanning: Scanning<R, I, O>,
    /// Where runs start.
    pub heads: Heads,
    /// For [`Emit::Totals`], the other outputs.
    pub runs: Runs,
    /// The look-back, with room for a [`Carry`] in each node.
    pub look_back: LookBack,
    /// The number of elements: at least one.
    pub len: usize,
    /// Whether packs are aligned: in the inputs, and in the outputs.
    pub aligned: [bool; 2],
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> Kernel for ScanTiles<R, I, O> {
    const NAME: &'static str = "scan_tiles";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 =
        scan_blocks(size_of::<R::Acc>(), Tile::<I, O>::SLOT_BYTES, Self::LEN, R::__IS_SUM, R::__IS_PAIRWISE);
    const ELEMENTS: u64 = Scanning::<R, I, O>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        // Read before any branch, the index stays a special register. Merged from two branches it takes a general
        // one, and the flat path then spills.
        let t = thread::thread_idx_x() as usize;
        // SAFETY: the inputs are contiguous with `len` elements. Each block takes one tile, and the branch
        // depends only on that tile, so the whole block takes it.
        unsafe {
            prefetch_tile::<I>(&self.scanning.input, Self::TILE, self.len);
            self.heads.keys.prefetch(Self::TILE, self.len);
            let tile = Tile::new(self.look_back.next_tile(), self.len);
            let has_no_head = Self::HAS_FLAT_PATH
                && !self.heads.keys.exist()
                && self.heads.row.get() == self.len
                && tile.index > 0;
            if has_no_head && tile.len == Self::TILE {
                self.scan_flat(tile.known_full(), t)
            } else {
                self.scan_segmented(tile, t)
            }
        }
    }
}

impl<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns> ScanTiles<R, I, O> {
    /// The elements that a block scans.
    pub const TILE: usize = Tile::<I, O>::SIZE;
    /// The shared memory that a block needs.
    pub const SHARED_BYTES: usize = THREADS * Tile::<I, O>::ROW_BYTES;
    /// Whether flat scans have code of their own. Only sums of 4-byte numbers do, which are the kernels that
    /// fit six blocks on a multiprocessor. Every other op scans a flat input as one long run.
    const HAS_FLAT_PATH: bool = <Self as Kernel>::BLOCKS > 5;

    /// Scans a full tile that holds no head.
    ///
    /// # Safety
    /// The whole block calls it, once, with the tile that the look-back gave it. `t` is the thread's index.
    #[inline(always)]
    unsafe fn scan_flat(&self, tile: Tile<I, O>, t: usize) {
        let op = &self.scanning.op;
        let combine = |a, b| op.combine(a, b);
        // SAFETY: every thread reaches every collective, and a warp sync stands on each side of the row's
        // walks. The host has checked the alignment that it claims.
        unsafe {
            let mut row = Row::<R, I, O, false>::new(&self.scanning, &self.heads, tile, t, 0);
            tile.load(&self.scanning.input, self.aligned[0]);
            warp::sync_warp(FULL_MASK);
            let (thread_prefix, aggregate) = block::scan_and_total(row.reduce(), op.identity(), combine);
            self.look_back.publish(tile.index, aggregate);
            let tile_prefix = self.look_back.exclusive_prefix(tile.index, aggregate, op.identity(), combine);
            row.scan(&mut combine(tile_prefix, thread_prefix));
            warp::sync_warp(FULL_MASK);
            tile.store(&self.scanning, self.aligned[1]);
        }
    }

    /// Scans any tile, restarting at each head.
    ///
    /// # Safety
    /// The whole block calls it, once, with the tile that the look-back gave it. `t` is the thread's index.
    #[inline(always)]
    unsafe fn scan_segmented(&self, tile: Tile<I, O>, t: usize) {
        let (scanning @ Scanning { op, .. }, keys, items) =
            (&self.scanning, &self.heads.keys, Tile::<I, O>::ITEMS);
        let (join, warp_start) = (inlined!(|a, b| scanning.join(a, b)), tile.start + t / 32 * 32 * items);
        // SAFETY: every thread reaches every collective, and a warp sync stands on each side of the row's walks. The host has
        // checked the alignment that it claims, and asks for totals only with keys.
        unsafe {
            tile.load(&scanning.input, self.aligned[0]);
            let by_keys = if keys.exist() { keys.find_heads(warp_start, items, self.len) } else { 0 };
            warp::sync_warp(FULL_MASK);
            let mut row = Row::<R, I, O, true>::new(scanning, &self.heads, tile, t, by_keys);
            let own = (row.flags.count_ones(), row.reduce());
            let (in_block, total) = block::scan_and_total(own, (0, op.identity()), join);
            let (in_tiles, prefix) = self.exchange(tile, total);
            let (_, mut acc) = join((0, prefix), in_block);
            row.scan(&mut acc);
            warp::sync_warp(FULL_MASK);
            if scanning.emit != Emit::Totals {
                return tile.store(scanning, self.aligned[1]);
            }
            // No head ends the input's last run, so the thread with the last element writes that run's total.
            if row.len > 0 && row.first + row.len as usize == self.len {
                let count = in_tiles + (in_block.0 + own.0) as usize;
                self.runs.finish(count);
                if count <= self.runs.room {
                    scanning.write(count - 1, op.finish(acc));
                }
            }
            self.store_runs(warp_start, row.flags, in_block.0, in_tiles);
        }
    }

    /// Publishes the tile's total. Returns the accumulator before the tile, and in a scan by key the heads before it.
    ///
    /// # Safety
    /// The whole block calls it, once, with the same arguments.
    #[inline(always)]
    unsafe fn exchange(&self, tile: Tile<I, O>, (heads, total): (u32, R::Acc)) -> (usize, R::Acc) {
        let Self { scanning: scanning @ Scanning { op, .. }, look_back, .. } = self;
        // SAFETY: every tile of a launch publishes the same type, before it waits.
        unsafe {
            if !self.heads.keys.exist() {
                look_back.publish(tile.index, total);
                let from = (tile.start - self.heads.row.div_rem(tile.start).1) / Self::TILE;
                let combine = inlined!(|a, b| op.combine(a, b));
                return (
                    0,
                    look_back.prefix_within(
                        [from as u32, tile.index],
                        total,
                        heads > 0,
                        op.identity(),
                        combine,
                    ),
                );
            }
            let (own, join) = (
                Carry::from((heads.into(), total)),
                inlined!(|a: Carry<_>, b: Carry<_>| scanning.join(a.parts(), b.parts()).into()),
            );
            look_back.publish(tile.index, own);
            let (heads, prefix) =
                look_back.exclusive_prefix(tile.index, own, (0, op.identity()).into(), join).parts();
            (heads as usize, prefix)
        }
    }
}

impl<R: Reduce<I::Item>, I: Columns, O: Columns> Packed for ScanTiles<R, I, O> {
    const LEN: usize = Tile::<I, O>::LEN;
}

impl<R: Reduce<I::Item>, I: Columns, O> Clone for ScanTiles<R, I, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Reduce<I::Item>, I: Columns, O> Copy for ScanTiles<R, I, O> {}
