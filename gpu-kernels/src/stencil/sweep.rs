//! Deals the elements of a box out to a block's threads: in packs where it can, and else one by one.

use super::pass::has;
use super::{LAST, RANK};
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::{thread, unroll};

/// An index counted from a tile's corner. In the halo it may be negative.
pub(super) type Local = [i32; RANK];

/// A whole tile with a halo, as the host has laid it out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    /// Its length along each axis. Along the last that is in packs, with the halo rounded up to whole ones.
    pub lens: [SmallDivisor; RANK],
    /// If it is in shared memory, the byte at which the tile's corner is.
    pub corner: u32,
    /// Its strides there, in bytes.
    pub strides: [u32; LAST],
}

impl Region {
    /// How many bytes on an index is, among elements of `size` bytes.
    #[inline(always)]
    pub(super) fn distance<const N: usize>(&self, index: Local, size: usize) -> i32 {
        let mut bytes = index[LAST] * size as i32;
        unroll!(axis in LAST => if has::<N>(axis) { bytes += index[axis] * self.strides[axis] as i32 });
        bytes
    }

    /// The byte of shared memory at which an index is.
    #[inline(always)]
    pub(super) fn place<const N: usize>(&self, index: Local, size: usize) -> u32 {
        self.corner.wrapping_add_signed(self.distance::<N>(index, size))
    }
}

/// The part of a [`Region`] that one block needs.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a, const N: usize> {
    pub(super) region: &'a Region,
    /// Its first index.
    pub(super) start: Local,
    /// One past its last.
    pub(super) end: Local,
    /// The columns in a pack.
    pub(super) pack: i32,
    /// The region's first column.
    pub(super) left: i32,
    /// The first column that goes in a pack, and one past the last. With no packs both are the end.
    pub(super) packed: [i32; 2],
}

impl<const N: usize> Sweep<'_, N> {
    /// Has every element go singly.
    #[inline(always)]
    pub(super) fn without_packs(self) -> Self {
        Self { packed: [self.end[LAST]; 2], ..self }
    }

    /// Has the whole packs between two columns go as packs.
    #[inline(always)]
    pub(super) fn with_packs(self, from: i32, to: i32) -> Self {
        let (from, to) = ((from + self.pack - 1) & -self.pack, to & -self.pack);
        if from < to { Self { packed: [from, to], ..self } } else { self }
    }

    /// How many rows are numbered. Only the outermost axis is cut to what is needed.
    #[inline(always)]
    fn rows(&self) -> u32 {
        let mut rows = 1;
        unroll!(axis in LAST => if has::<N>(axis) {
            let is_outermost = axis + N == RANK;
            rows *= if is_outermost { (self.end[axis] - self.start[axis]) as u32 } else { self.region.lens[axis].get() };
        });
        rows
    }

    /// The index of a column in a numbered row, if that row is needed.
    #[inline(always)]
    fn index(&self, mut row: u32, column: i32) -> (Local, bool) {
        let (mut index, mut is_needed) = ([0, 0, 0, column], true);
        unroll!(back in LAST => if has::<N>(LAST - 1 - back) {
            let axis = LAST - 1 - back;
            let (rest, position) = if axis + N == RANK { (0, row) } else { self.region.lens[axis].div_rem(row) };
            (row, index[axis]) = (rest, self.start[axis] + position as i32);
            is_needed &= axis + N == RANK || index[axis] < self.end[axis];
        });
        (index, is_needed)
    }

    /// How many packs are numbered.
    #[inline(always)]
    pub(super) fn packs(&self) -> u32 {
        if self.packed[0] < self.packed[1] { self.rows() * self.region.lens[LAST].get() } else { 0 }
    }

    /// Where a numbered pack starts, and whether it is needed.
    #[inline(always)]
    pub(super) fn pack(&self, number: u32) -> (Local, bool) {
        let (row, pack) = if N > 1 { self.region.lens[LAST].div_rem(number) } else { (0, number) };
        let column = self.left + pack as i32 * self.pack;
        let (index, is_needed) = self.index(row, column);
        (index, is_needed & (self.packed[0] <= column) & (column < self.packed[1]))
    }

    /// The columns before the packs, and all those that are in none.
    #[inline(always)]
    fn loose_columns(&self) -> (u32, u32) {
        let before = (self.packed[0] - self.start[LAST]).max(0) as u32;
        (before, before + (self.end[LAST] - self.packed[1]).max(0) as u32)
    }

    /// How many single elements are numbered.
    #[inline(always)]
    pub(super) fn singles(&self) -> u32 {
        self.rows() * self.loose_columns().1
    }

    /// Where a numbered single element is, and whether it is needed.
    #[inline(always)]
    pub(super) fn single(&self, number: u32) -> (Local, bool) {
        let (before, all) = self.loose_columns();
        let (row, k) = if N > 1 { (number / all.max(1), number % all.max(1)) } else { (0, number) };
        self.index(
            row,
            if k < before { self.start[LAST] + k as i32 } else { self.packed[1] + (k - before) as i32 },
        )
    }
}

/// Calls `work` with this thread's share of the numbers below `count`, of which it takes `batch` a call, a block apart.
#[inline(always)]
pub(super) fn deal(count: u32, batch: u32, mut work: impl FnMut(u32)) {
    let mut number = thread::thread_idx_x();
    while number < count {
        work(number);
        number += batch * thread::block_dim_x();
    }
}
