//! Copies between any two layouts, one box of elements at a time.

use super::MAX_AXES;
use crate::tuning::{THREADS, permute_items};
use crate::walk::Walk;
use core::mem::MaybeUninit;
use warpcraft_std::divisor::{Divisor, SmallDivisor};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::{shared, thread, unroll};

/// How much of a tile exists.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Limits {
    /// The elements of each run.
    pub run: u32,
    /// The runs.
    pub rows: u32,
}

/// A tile as one side sees it: rows, each a run of evenly spaced elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Side<U> {
    /// The array.
    pub array: Global<U>,
    /// The step within a run.
    pub stride: isize,
    /// From a row to its offset in the array and its number in the tile.
    pub rows: Walk<SmallDivisor, 2, MAX_AXES>,
    /// The threads that a row takes up.
    pub width: SmallDivisor,
    /// A whole tile.
    pub whole: Limits,
    /// The last tile along each of the two ragged axes.
    pub last: [Limits; 2],
}

impl<U> Side<U> {
    #[inline(always)]
    fn limits(&self, last: [bool; 2]) -> Limits {
        let mut limits = self.whole;
        unroll!(axis in 2 => if last[axis] {
            limits = Limits { run: limits.run.min(self.last[axis].run), rows: limits.rows.min(self.last[axis].rows) };
        });
        limits
    }
}

/// Reads a tile along the source's runs into shared memory, and writes it out along the destination's.
///
/// A tile is a box over several axes, so runs stay long even when the axes are short. Elements are numbered
/// in the order in which they are read. Tables in shared memory, built once a block, spare each element
/// the arithmetic on axes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PermuteTiled<U> {
    /// The source. Its width is its run.
    pub source: Side<U>,
    /// The destination. Its width leaves room for `sector_mask`.
    pub target: Side<U>,
    /// From a place in a destination run to what it adds to the element's number.
    pub places: Walk<SmallDivisor, 1, MAX_AXES>,
    /// From a tile to its offsets in the source and the destination.
    pub origins: Walk<Divisor, 2, MAX_AXES>,
    /// The tiles along the two fastest axes of `origins`, the only ones whose last tile may be short.
    pub ragged: [Divisor; 2],
    /// The number of tiles.
    pub tiles: usize,
    /// Shifts each destination run among its threads so that warps start on sector boundaries.
    pub sector_mask: u32,
    /// Shared memory skips one element after every `1 << pad_shift`, to spread a run over the banks.
    pub pad_shift: u32,
}

impl<U> PermuteTiled<U> {
    const ITEMS: usize = permute_items(size_of::<U>());
    /// The most elements in a tile.
    pub const TILE: usize = THREADS * Self::ITEMS;
    const PADDED: usize = Self::TILE + Self::TILE / 8;

    /// Where the three tables start in shared memory, and where they end.
    #[inline(always)]
    pub fn shared_layout(&self) -> [usize; 4] {
        let source_rows = Self::PADDED * size_of::<U>();
        let target_rows = source_rows + 8 * self.source.whole.rows as usize;
        let places = target_rows + 8 * self.target.whole.rows as usize;
        [source_rows, target_rows, places, places + 2 * self.target.whole.run as usize]
    }
}

// SAFETY: it is `repr(C)`, and `ship_kernels!` compiles it.
unsafe impl<U: Copy> Kernel for PermuteTiled<U> {
    const NAME: &'static str = "permute_tiled";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 4;
    const ELEMENTS: u64 = layout_of::<U>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (t, source, target, layout) = (thread::thread_idx_x(), &self.source, &self.target, self.shared_layout());
        let tile = shared::dynamic::<U>(0, Self::PADDED);
        let source_rows = shared::dynamic::<isize>(layout[0], source.whole.rows as usize);
        // An offset in the high 48 bits, and a number in the low 16.
        let target_rows = shared::dynamic::<isize>(layout[1], target.whole.rows as usize);
        let places = shared::dynamic::<u16>(layout[2], target.whole.run as usize);
        let padded = |number: u32| (number + (number >> self.pad_shift)) as usize;
        let mine = |count: u32| (t..count).step_by(THREADS);

        // SAFETY: global accesses stay within each tile's limits, and tiles are disjoint. Barriers, which a
        // block's threads all reach, separate the writes of the tables and of each tile from their reads.
        unsafe {
            mine(source.whole.rows).for_each(|row| source_rows.write(row as usize, source.rows.offsets(row)[0]));
            mine(target.whole.run).for_each(|place| places.write(place as usize, self.places.offsets(place)[0] as u16));
            for row in mine(target.whole.rows) {
                let [offset, number] = target.rows.offsets(row);
                target_rows.write(row as usize, offset << 16 | number);
            }
            thread::sync_threads();

            let mut index = thread::block_idx_x() as usize;
            while index < self.tiles {
                let (rest, first) = self.ragged[0].div_rem(index);
                let last = [first + 1 == self.ragged[0].get(), self.ragged[1].div_rem(rest).1 + 1 == self.ragged[1].get()];
                let [from, to] = self.origins.offsets(index);

                let (limits, mut items) = (source.limits(last), [MaybeUninit::<U>::uninit(); 16]);
                unroll!(i in Self::ITEMS => {
                    let (row, place) = source.width.div_rem(t + (i * THREADS) as u32);
                    if (row < limits.rows) & (place < limits.run) {
                        let offset = source_rows.read(row as usize) + place as isize * source.stride;
                        items[i].write(source.array.offset(from).offset(offset).read());
                    }
                });
                // The loads are in flight while slower warps finish with the last tile.
                thread::sync_threads();
                let slots = shared::dynamic::<MaybeUninit<U>>(0, Self::PADDED);
                unroll!(i in Self::ITEMS => slots.write(padded(t + (i * THREADS) as u32), items[i]));
                thread::sync_threads();

                let (limits, mut next) = (target.limits(last), t);
                while next < limits.rows * target.width.get() {
                    let mut stores = [(Global::NULL, MaybeUninit::<U>::uninit(), false); 4];
                    unroll!(i in 4 => {
                        let (row, slot) = target.width.div_rem(next + (i * THREADS) as u32);
                        // Clamping lets all four chains of lookups run without a branch.
                        let entry = target_rows.read(row.min(limits.rows - 1) as usize);
                        let start = target.array.offset(to).offset(entry >> 16);
                        let place = slot.wrapping_sub((start.address() / size_of::<U>()) as u32 & self.sector_mask);
                        let number = entry as u16 as u32 + u32::from(places.read(place.min(limits.run - 1) as usize));
                        let inside = (row < limits.rows) & (place < limits.run);
                        stores[i] = (start.offset((place as isize).wrapping_mul(target.stride)), MaybeUninit::new(tile.read(padded(number))), inside);
                    });
                    unroll!(i in 4 => if let (to, item, true) = stores[i] {
                        to.write(item.assume_init());
                    });
                    next += 4 * THREADS as u32;
                }
                index += thread::grid_dim_x() as usize;
            }
        }
    }
}
