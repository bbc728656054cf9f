//! Run-length encoding: a selection of the heads of runs, in which each length is the distance from one head to the next.

use super::compact::{Part, WRITES};
use super::{NewKeys, Rule, Select};
use crate::collective::warp::{self, FULL_MASK};
use crate::io::indices::Indices;
use crate::ops::inlined;
use crate::ops::key::Key;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{steps, thread, unroll};

/// [`NewKeys`], but it stages where each head is, and reads the key again from the cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunHeads<K>(pub NewKeys<K>);

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Rule for RunHeads<K> {
    const NAME: &'static str = "run_lengths";
    const ELEMENTS: u64 = NewKeys::<K>::ELEMENTS;
    const READS_PREVIOUS: bool = true;
    const SIZE: usize = size_of::<K>().next_multiple_of(2);
    type Item = K;
    type Staged = u16;

    #[inline(always)]
    fn from(&self, first: usize) -> Self {
        Self(self.0.from(first))
    }

    #[inline(always)]
    fn simplified(&self) -> Option<Self> {
        self.0.simplified().map(Self)
    }

    #[inline(always)]
    unsafe fn prefetch(&self, count: usize, len: usize) {
        // SAFETY: `len` is the length of the input.
        unsafe { self.0.prefetch(count, len) }
    }

    #[inline(always)]
    unsafe fn read(&self, index: usize) -> K {
        // SAFETY: `index` is below the input's length.
        unsafe { self.0.read(index) }
    }

    #[inline(always)]
    fn keeps(&self, before: K, x: K) -> bool {
        self.0.keeps(before, x)
    }

    #[inline(always)]
    fn stage(_: K, offset: u16) -> u16 {
        offset
    }

    #[inline(always)]
    unsafe fn write(&self, side: usize, place: usize, start: usize, offset: u16) {
        // SAFETY: the offset is that of a key, and `place` is within the output and has one writer.
        unsafe { self.0.write(side, place, start, self.read(start + usize::from(offset))) }
    }
}

/// Each head writes its key, and the length of the run that it ends.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunLengths<K> {
    /// The selection. Its look-back has room for a count and an index in each node.
    pub select: Select<RunHeads<K>>,
    /// Receives the lengths, and has as much room as the keys have.
    pub lengths: Indices,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for RunLengths<K> {
    const NAME: &'static str = RunHeads::<K>::NAME;
    const THREADS: u32 = <Select<RunHeads<K>> as Kernel>::THREADS;
    const BLOCKS: u32 = <Select<RunHeads<K>> as Kernel>::BLOCKS;
    const ELEMENTS: u64 = RunHeads::<K>::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        let Select { selection, look_back, .. } = &self.select;
        // SAFETY: a warp sync ends the staging, and every thread reaches the look-back. That gives each head its own number,
        // which is checked against the room.
        unsafe {
            let end_run =
                inlined!(|next: usize, length: usize| if next.wrapping_sub(1) < selection.room[0] {
                    self.lengths.write(next - 1, length as u64)
                });
            let Part { tile, start, staged, kept } = self.select.stage_next();
            let (kept, head) = (kept as usize, inlined!(|i: usize| start + usize::from(staged.read(i))));
            warp::sync_warp(FULL_MASK);
            // The look-back counts the heads, and finds the last.
            let (own, join) = (
                [kept, if kept > 0 { head(kept - 1) } else { 0 }],
                inlined!(|a: [usize; 2], b: [usize; 2]| [a[0] + b[0], a[1].max(b[1])]),
            );
            let ([first, previous], [all, last]) = look_back.prefix_of_warp(tile, own, [0; 2], join);
            if tile + 1 == look_back.tiles && thread::thread_idx_x() == 0 {
                selection.finish(all);
                end_run(all, selection.len - last);
            }
            for batch in steps(warp::lane_id() as usize..kept, 32 * WRITES) {
                let (exists, mut keys) =
                    (inlined!(|k: usize| ((batch + 32 * k) as u32) < kept as u32), [K::ZERO; WRITES]);
                unroll!(k in WRITES => if exists(k) { keys[k] = selection.rule.read(head(batch + 32 * k)) });
                unroll!(k in WRITES => if let i = batch + 32 * k && exists(k) {
                    end_run(first + i, head(i) - if i == 0 { previous } else { head(i - 1) });
                    if first + i < selection.room[0] {
                        selection.rule.0.write(0, first + i, start, keys[k]);
                    }
                });
            }
        }
    }
}
