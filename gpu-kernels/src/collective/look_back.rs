//! Decoupled look-back (Merrill and Garland, 2016): gives each tile the total of all earlier tiles, within
//! one launch.
//!
//! In the paper a tile walks back until it meets an inclusive prefix, so timing decides how the totals are
//! grouped. Here they form a fixed tree with 32 children to a node. Each tile publishes its own total, and
//! the last tile under a node publishes the node's. A tile then combines the earlier siblings of itself and
//! of each of its ancestors. So timing cannot change a float's bits, and no chain of waits runs from tile to
//! tile. In a scan of rows a tile knows beforehand how far back its row reaches, and waits only for those nodes.

use super::{block, warp};
use crate::tuning::{THREADS, WARPS};
use core::mem::MaybeUninit;
use warpcraft_std::global::Global;
use warpcraft_std::{shared, thread, word_of};

/// The tree of one launch of [`THREADS`] threads a block. With one tile it needs no memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LookBack {
    /// The counter of `next_tile`, which is zero before and after the launch, and then a word for each node and each
    /// four bytes of a total. A word has those bytes in its low half and the epoch in its high half, so no fence is needed.
    pub words: Global<u64>,
    /// The blocks of the launch.
    pub tiles: u32,
    /// Marks the words that this launch has written. No word has it beforehand, so the tree need not be cleared.
    pub epoch: u32,
}

/// The word at which the nodes start. The counter before them has its cache line to itself.
const FIRST_NODE: usize = 32;

impl LookBack {
    /// The bytes that `tiles` need for totals of `size` bytes.
    pub fn bytes(tiles: usize, size: usize) -> usize {
        if tiles > 1 {
            8 * (FIRST_NODE + size.div_ceil(4) * Self::level_start(tiles, WARPS as u32))
        } else {
            0
        }
    }

    /// The number of nodes below a level. Level 0 is the tiles, and each higher level has room for `tiles /
    /// 32`.
    #[inline(always)]
    fn level_start(tiles: usize, level: u32) -> usize {
        if level == 0 { 0 } else { tiles + (level as usize - 1) * (tiles / 32) }
    }

    #[inline(always)]
    fn word(&self, level: u32, node: u32, word: usize) -> Global<u64> {
        let start = |level: u32| Self::level_start(self.tiles as usize, level);
        self.words.at(FIRST_NODE + word * start(WARPS as u32) + start(level) + node as usize)
    }

    /// Numbers the tiles in the order that blocks start, so that a block waits only for running ones.
    ///
    /// # Safety
    /// The whole block calls it, once, before any block collective.
    #[inline(always)]
    pub(crate) unsafe fn next_tile(&self) -> u32 {
        if self.tiles == 1 {
            return 0;
        }
        let slot = shared::reserved::<u32>();
        // SAFETY: the barrier ends the write, and a collective starts with a barrier of its own.
        unsafe {
            if thread::thread_idx_x() == 0 {
                let tile = self.words.atomic().fetch_add(1) as u32;
                if tile + 1 == self.tiles {
                    self.words.atomic().store(0);
                }
                slot.write(0, tile);
            }
            thread::sync_threads();
            slot.read(0)
        }
    }

    /// Publishes a node's total.
    ///
    /// # Safety
    /// The node exists, `words` has room for totals of type `T`, and no other thread publishes this node.
    #[inline(always)]
    unsafe fn publish_node<T: Copy>(&self, level: u32, node: u32, total: T) {
        for word in 0..size_of::<T>().div_ceil(4) {
            // SAFETY: the node exists, and only atomics touch its words.
            unsafe {
                self.word(level, node, word)
                    .atomic()
                    .store(u64::from(self.epoch) << 32 | u64::from(word_of(&total, word)))
            };
        }
    }

    /// Spins until a node's total is published, and returns it.
    ///
    /// # Safety
    /// A block that has started will publish the node, as a `T`, without waiting for this one.
    #[inline(always)]
    unsafe fn wait_for<T: Copy>(&self, level: u32, node: u32) -> T {
        let mut total = MaybeUninit::<T>::uninit();
        // SAFETY: the node exists, and only atomics touch its words. Once every word has the epoch, the bytes
        // are those of one published `T`.
        unsafe {
            loop {
                let mut is_written = true;
                for word in 0..size_of::<T>().div_ceil(4) {
                    let seen = self.word(level, node, word).atomic().load();
                    let (bytes, len) = ((seen as u32).to_ne_bytes(), (size_of::<T>() - 4 * word).min(4));
                    total.as_mut_ptr().cast::<u8>().add(4 * word).copy_from(bytes.as_ptr(), len);
                    is_written &= (seen >> 32) as u32 == self.epoch;
                }
                if is_written {
                    return total.assume_init();
                }
            }
        }
    }

    /// Publishes this tile's total. The sooner that is, the less the later tiles wait.
    ///
    /// # Safety
    /// The whole block calls it, once, with its tile's number and the same total.
    #[inline(always)]
    pub(crate) unsafe fn publish<T: Copy>(&self, tile: u32, total: T) {
        if self.tiles > 1 && thread::thread_idx_x() == 0 {
            // SAFETY: each tile has a node at level 0, and only this thread publishes it.
            unsafe { self.publish_node(0, tile, total) };
        }
    }

    /// Whether this lane has an earlier sibling of the tile's ancestor at a level, which ends after tile `from` starts.
    #[inline(always)]
    fn has_sibling([from, tile]: [u32; 2], level: u32) -> bool {
        let ([first, node], lane) =
            ([from, tile].map(|tile| (u64::from(tile) >> (5 * level)) as u32), warp::lane_id());
        (lane < node % 32) & (node / 32 * 32 + lane >= first)
    }

    /// Combines in order the totals of the tiles before this one.
    ///
    /// # Safety
    /// The whole block calls it, once, with the tile and the total that it has published.
    #[inline(always)]
    pub(crate) unsafe fn exclusive_prefix<T: Copy>(
        &self,
        tile: u32,
        total: T,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        // SAFETY: the whole block is here with its published total, and all tiles are one row.
        unsafe { self.prefix_within([0, tile], total, false, identity, combine) }
    }

    /// The same for the warps of all tiles, from the value in each one's last lane. It also gives the total up to this tile's end.
    ///
    /// # Safety
    /// The whole block calls it, once, with its tile's number.
    #[inline(always)]
    pub(crate) unsafe fn prefix_of_warp<T: Copy>(
        &self,
        tile: u32,
        own: T,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> (T, T) {
        // SAFETY: the whole block is here, and publishes its total before it waits.
        unsafe {
            let (in_block, total) = block::scan_warps(own, &combine);
            self.publish(tile, total);
            let in_tiles = self.exclusive_prefix(tile, total, identity, &combine);
            (combine(in_tiles, in_block.unwrap_or(identity)), combine(in_tiles, total))
        }
    }

    /// [`exclusive_prefix`](Self::exclusive_prefix) within a row. That starts in tile `from`. Each total starts at its tile's or
    /// node's last head, and `has_head` says whether this tile has one.
    ///
    /// # Safety
    /// The whole block calls it, once, with the same arguments, and with the tile and the total that it has published.
    #[inline(always)]
    pub(crate) unsafe fn prefix_within<T: Copy>(
        &self,
        reach @ [_from, tile]: [u32; 2],
        mut total: T,
        has_head: bool,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        if self.tiles == 1 {
            return identity;
        }
        // Each warp takes a level, the root's first, so that thread order is tile order.
        let (own_level, lane) = ((THREADS as u32 - 1 - thread::thread_idx_x()) / 32, warp::lane_id());
        let (mut level, mut sibling, mut waits) = (own_level, identity, Self::has_sibling(reach, own_level));
        // SAFETY: a node is awaited only by later tiles, and its own tile has started and waits only for
        // earlier ones. A warp's lanes go round the loop together, and the whole block reaches the reduction.
        unsafe {
            loop {
                let node = (u64::from(tile) >> (5 * level)) as u32;
                if level > own_level && lane == 0 {
                    self.publish_node(level, node, total);
                }
                let earlier = if waits { self.wait_for(level, node / 32 * 32 + lane) } else { identity };
                if level == own_level {
                    sibling = earlier;
                }
                // The warp of level 0 climbs on for as long as this tile is the last under a node, and
                // publishes each such node.
                if own_level != 0 || node % 32 != 31 {
                    break;
                }
                if !has_head {
                    total = warp::reduce(if lane == 31 { total } else { earlier }, &combine);
                }
                level += 1;
                waits = !has_head && node / 32 % 32 == 31 && Self::has_sibling(reach, level);
            }
            block::reduce(sibling, combine)
        }
    }
}
