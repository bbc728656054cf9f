//! One pass of Onesweep (Adinets and Merrill, 2022): a stable partition by one digit, in one read and one
//! write.
//!
//! The histogram has found where each digit's keys begin in the output. A block takes a tile and ranks its
//! keys by digit in shared memory (`tile/`). By a decoupled look-back for each digit (`status.rs`) it learns
//! how many keys with that digit the earlier tiles have, and then scatters the tile.
//!
//! It departs from the paper in these ways:
//!
//! - Keys are ranked by shared atomics, and the result is checked. The paper's warp-level multi-split by
//!   votes is the fallback.
//! - Blocks are persistent, and take tile after tile. So a pass that the schedule leaves out costs only a
//!   small grid.
//! - Look-back words carry an epoch, so that they need no clearing between passes.
//! - Between passes, 4-byte keys are interleaved with their 4-byte values (`pairs.rs`).

mod pairs;
mod status;
mod tile;

pub use pairs::Pairs;
pub use status::{EPOCHS, PORTION};
pub use tile::pass_shared_bytes;

use super::Schedule;
use crate::ops::key::{Key, Ranking};
use crate::tuning::{self, PassTuning, Shape};
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;
use tile::Tile;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of, mix};

/// One launch of a pass: over whole rows, or over a portion of a row that is too long for one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass<K> {
    /// The input keys, from the launch's first one on; and the output keys, from the start of the row.
    pub keys: [Global<K>; 2],
    /// The input and output values, placed as `keys` are. If the input is null, each value is its key's index
    /// in the row.
    pub values: [Global<u8>; 2],
    /// The same input and output as interleaved pairs, for sizes that [`Pairs::suit`]. The first pass still
    /// reads separate arrays, and the last writes them.
    pub pairs: [Pairs; 2],
    /// Where the last pass of an argsort writes its indices; null for a sort in place.
    pub results: Global<u8>,
    /// Where the last pass of an argsort writes the sorted numbers; null if they are not wanted.
    pub sorted: Global<K>,
    /// What the histogram decided.
    pub schedule: Global<Schedule<K>>,
    /// For each row and byte, where in the row the launch's keys with each digit begin.
    pub starts: Global<u64>,
    /// Receives the `starts` of the row's next portion; null if there is none.
    pub next_starts: Global<u64>,
    /// A zeroed counter that hands out tiles in order, so that a block waits only for tiles that are running.
    pub tile_counter: Global<u32>,
    /// A look-back word for each tile and digit.
    pub status: Global<u32>,
    /// The index in its row of the launch's first key.
    pub first_index: usize,
    /// The tiles of a row.
    pub row_tiles: SmallDivisor,
    /// The tiles of the launch.
    pub tiles: u32,
    /// The keys that the launch takes from each row. Its last tile starts below [`PORTION`].
    pub len: u32,
    /// Which pass of the schedule this is. If the schedule has no such pass, the launch does nothing.
    pub number: u32,
    /// From 1 to [`EPOCHS`]: tells this launch's look-back words from those of earlier ones.
    pub epoch: u32,
    /// How numbers become keys. The first pass encodes, and the last decodes.
    pub ranking: Ranking<K>,
    /// Whether `results` are `u64`s though the values are `u32`s.
    pub widens: bool,
    /// 1 to rank every tile again by votes, as tests do, and else 0.
    pub forces_fallback: u32,
    /// Counts the tiles that were ranked again by votes.
    pub fallbacks: Global<u32>,
}

/// What a pass moves with each key: a value, or nothing.
pub trait Payload: Pod {
    /// Whether the pass has the code for a window by value, which only floats that are sorted locally can
    /// have.
    const BY_VALUE: bool;
}

impl Payload for () {
    const BY_VALUE: bool = false;
}

impl Payload for FloatKeysOnly {
    const BY_VALUE: bool = true;
}

impl Payload for u32 {
    const BY_VALUE: bool = true;
}

impl Payload for u64 {
    const BY_VALUE: bool = true;
}

/// No payload, like `()`, but for keys that may have a window by value. The code for that slows a pass by up
/// to 4%, so other keys use `()`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FloatKeysOnly;

// SAFETY: the type has no bytes to zero.
unsafe impl Zeroable for FloatKeysOnly {}
// SAFETY: the type has no bytes, so it has no padding and no invalid value.
unsafe impl Pod for FloatKeysOnly {}

/// The kernel of a [`Pass`] with payload `V`. `SHAPE` indexes [`Shape::ALL`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortPass<K, V, const SHAPE: usize>(pub Pass<K>, pub PhantomData<V>);

impl<K, V, const SHAPE: usize> SortPass<K, V, SHAPE> {
    const TUNING: PassTuning = tuning::sort_pass(Shape::ALL[SHAPE], size_of::<K>(), size_of::<V>());
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key, V: Payload, const SHAPE: usize> Kernel for SortPass<K, V, SHAPE> {
    const NAME: &'static str = "sort_pass";
    const THREADS: u32 = Self::TUNING.threads as u32;
    const BLOCKS: u32 = Self::TUNING.blocks;
    const ELEMENTS: u64 = mix(layout_of::<Schedule<K>>(), layout_of::<V>());

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: the histogram kernel has written the schedule. All threads read the same one and get the
        // same answer from `sort_next`, so the whole block stays together.
        unsafe {
            let schedule = self.0.schedule.read();
            if self.0.number < schedule.passes() {
                let tile = Tile::<K, V, SHAPE>::new(&self.0, &schedule);
                while tile.sort_next() {}
            }
        }
    }
}
