//! The fragments by which the warps and blocks of a fused kernel work together.

use super::Fragment;
use crate::collective::last_block::is_last_block;
use crate::collective::look_back::LookBack;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::port::Port;
use warpcraft_std::global::Global;
use warpcraft_std::{thread, unroll};

/// Defines fragments, each with the words that it takes and gives.
macro_rules! fragments {
    ($(
        $(#[$doc:meta])*
        $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* } $entry:literal, $words:expr, |$port:ident| $body:block
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        // SAFETY: the struct is `repr(C)`, and the words are those of the values that its manual lists.
        unsafe impl Fragment for $name {
            const NAME: &'static str = $entry;
            const ELEMENTS: u64 = 0;
            const WORDS: [usize; 2] = $words;

            #[inline(always)]
            unsafe fn run(&self, $port: &mut Port) {
                let Self { $($field),* } = *self;
                // SAFETY: the port holds those values, all the threads that the manual names are here, and the fields are
                // as their manuals say.
                unsafe { $body }
            }
        }
    )*};
}

fragments! {
    /// Gives a `u32` that numbers the blocks in the order that they start. The whole block calls it, before any other
    /// collective.
    Ticket {
        /// Only its counter is used.
        look_back: LookBack,
    } "ticket", [0, 1], |port| {
        port.give(look_back.next_tile());
    }

    /// Takes the `u32` number of a group of blocks, and gives a `u32`: 1 in the group's last block to get here, which may
    /// then read what the others wrote before a barrier. The whole block calls it.
    Arrive {
        /// A counter for each group. They are zero before and after the launch.
        counters: Global<u32>,
        /// The blocks of a group.
        blocks: u32,
    } "arrive", [1, 1], |port| {
        let counter = counters.at(port.take::<u32>() as usize);
        port.give(u32::from(is_last_block(counter, blocks)));
    }

    /// Takes the `u64` number of a cell and a `u32`, and publishes that there. The word and its flag are one store, so it
    /// needs no fence.
    Publish {
        /// The cells, which are zero before the launch. Each is published once.
        cells: Global<u64>,
    } "publish", [3, 0], |port| {
        let (cell, word) = (port.take::<u64>() as usize, port.take::<u32>());
        cells.at(cell).atomic().store(1 << 32 | u64::from(word));
    }

    /// Takes the `u64` number of a cell, and gives its `u32` once another block has published it.
    ///
    /// Blocks that wait for each other must have consecutive [`Ticket`]s, and fit the device at once.
    Await {
        /// The cells of [`Publish`].
        cells: Global<u64>,
    } "await", [2, 1], |port| {
        let cell = cells.at(port.take::<u64>() as usize).atomic();
        loop {
            if let seen @ 1.. = cell.load() {
                break port.give(seen as u32);
            }
        }
    }

    /// Takes two `u32`s: the elements that the warp has kept so far, and whether this lane keeps one more. It gives that
    /// element's rank in the warp, and the new count. The whole warp calls it.
    Rank {} "rank", [2, 2], |port| {
        let (kept, keeps) = (port.take::<u32>(), port.take::<u32>() != 0);
        let votes = warp::ballot(FULL_MASK, keeps);
        port.give(kept + (votes & ((1 << warp::lane_id()) - 1)).count_ones());
        port.give(kept + votes.count_ones());
    }

    /// Takes two `u32`s: the block's [`Ticket`], and the elements that the warp keeps. It gives the `u64` place in the output
    /// of the warp's first. The whole block calls it, once.
    Place {
        /// The look-back, with room for a `usize` in each node.
        look_back: LookBack,
        /// Receives the number of elements that all the blocks keep.
        count: Global<u64>,
    } "place", [2, 2], |port| {
        let (tile, kept) = (port.take::<u32>(), port.take::<u32>());
        let (before, all) = look_back.prefix_of_warp(tile, kept as usize, 0, |a, b| a + b);
        if tile + 1 == look_back.tiles && thread::thread_idx_x() == 0 {
            count.write(all as u64);
        }
        port.give(before as u64);
    }

    /// Takes a `u32` id, and finds the lanes that have the same, unless it is zero. It gives four `u32`s: whether this lane is
    /// the first of those, and the last three of [`Partner`]. The whole warp calls it.
    Peers {
        /// The bits of the highest id: at most 12.
        bits: u32,
    } "peers", [1, 4], |port| {
        let (id, lane) = (port.take::<u32>(), warp::lane_id());
        let mut peers = warp::match_bits::<4>(id);
        unroll!(more in 2 => if bits > 4 * (more as u32 + 1) {
            peers &= warp::match_bits::<4>(id >> (4 * (more + 1)));
        });
        let (rank, above) = ((peers & ((1 << lane) - 1)).count_ones(), if id == 0 { 0 } else { peers & !1 << lane });
        port.give([u32::from((rank == 0) & (id != 0)), rank, above, warp::ballot(FULL_MASK, above != 0)]);
    }

    /// One round of a tree that reduces each set of [`Peers`] into its first lane, in order (Westphal, 2015). It takes two `u32`s:
    /// this lane's rank among the peers that are left, and the mask of those above it. It gives the lane whose value this one
    /// appends, whether there is any, those two for the next round, and a word that is zero if there is none. The whole warp calls it.
    Partner {} "partner", [2, 5], |port| {
        let [rank, above] = port.take::<[u32; 2]>();
        let left = above & warp::ballot(FULL_MASK, rank & 1 == 0);
        port.give([above.trailing_zeros() % 32, u32::from(above != 0), rank >> 1, left, warp::ballot(FULL_MASK, left != 0)]);
    }

    /// Takes a word and the `u32` number of a lane, and gives that lane's word. The whole warp calls it.
    Fetch {} "fetch", [2, 1], |port| {
        let [word, lane] = port.take::<[u32; 2]>();
        port.give(warp::shuffle(FULL_MASK, word, lane));
    }

    /// Orders the accesses of a warp's lanes to memory. The whole warp calls it.
    SyncWarp {} "sync_warp", [0, 0], |_port| {
        warp::sync_warp(FULL_MASK);
    }
}
