//! Enumeration sort of a few thousand keys: a key's place is the number of keys that go before it.
//!
//! That takes n² comparisons, but they spread over the whole device and none waits for another, so it beats a
//! merge sort in one block. Ties go by index, which makes it stable.

use crate::collective::last_block::is_last_block;
use crate::io::indices::Indices;
use crate::ops::key::{Key, Ranking};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::{Number, Primitive};
use warpcraft_std::{less_borrow, shared, steps, thread, unroll};

const THREADS: usize = 1024;
const ITEMS: usize = 8;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Four<K>([K; 4]);

/// Each block places 32 keys, one for each lane. Its warps share out the keys to compare them with.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortFew<K> {
    /// The numbers.
    pub keys: Global<K>,
    /// Receives the indices that would sort the numbers, which then stay as they are; null to sort in place.
    pub indices: Indices,
    /// Scratch for a sort in place. Every block writes its numbers here, and the last block copies them back.
    pub sorted: Global<K>,
    /// Any values, for a sort in place.
    pub values: Indices,
    /// Scratch for those, as `sorted` is for the numbers.
    pub moved: Global<u64>,
    /// A counter of the blocks that have ended. It is zero before and after the launch.
    pub ended: Global<u32>,
    /// The number of keys.
    pub len: u32,
    /// How numbers become keys.
    pub ranking: Ranking<K>,
}

impl<K> SortFew<K> {
    /// The most keys. A block keeps them all in shared memory as words, padded to a multiple of 32.
    pub const MOST: usize = THREADS * ITEMS;
}

impl<K: Key> SortFew<K> {
    /// Whether this thread's item `i` is among the first `len`. Its items lie a block apart.
    #[inline(always)]
    fn has(i: usize, len: u32) -> bool {
        ((i * THREADS) as i32) < len.wrapping_sub(thread::thread_idx_x()) as i32
    }

    /// This thread's items of `from`, with zeros past the end.
    ///
    /// # Safety
    /// `from` holds `len` elements that nothing is writing.
    #[inline(always)]
    unsafe fn load<T: Key>(&self, from: Global<T>) -> [T; ITEMS] {
        let own = from.at(thread::thread_idx_x() as usize).opaque();
        let mut keys = [T::ZERO; ITEMS];
        unroll!(i in ITEMS => if Self::has(i, self.len) {
            // SAFETY: `has` keeps the index below `len`.
            keys[i] = unsafe { own.at(i * THREADS).read() };
        });
        keys
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Kernel for SortFew<K> {
    const NAME: &'static str = "sort_few";
    const THREADS: u32 = THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<K>();

    #[inline(always)]
    unsafe fn run(&self) {
        let t = thread::thread_idx_x() as usize;
        let block = thread::block_idx_x() as usize;
        let len = self.len as usize;
        let warp = t / 32;
        let lane = t % 32;
        let groups = len.div_ceil(32);
        let all_keys = shared::dynamic::<K::Word>(0, 32 * groups);
        let places = shared::reserved::<u32>();
        let own = 32 * block + lane;
        // SAFETY: barriers end the writes of `all_keys` and the counting. Ties go by index, so no two keys
        // get one place. The keys are overwritten only after every block has read them.
        unsafe {
            let mut keys = self.load(self.keys);
            let bits = self.keys.at(own.min(len - 1)).read();
            let has_values = self.values.first.address() != 0;
            let value = if has_values && warp == 0 && own < len { self.values.read(own) } else { 0 };
            if !self.ranking.order.is_identity() {
                unroll!(i in ITEMS => keys[i] = self.ranking.rank(keys[i]));
            }
            let own_keys = shared::tail(all_keys, t as u32);
            unroll!(i in ITEMS => if Self::has(i, all_keys.len() as u32) {
                own_keys.write(i * THREADS, if Self::has(i, self.len) { keys[i].cast() } else { K::Word::HIGHEST });
            });
            if warp == 0 {
                places.write(lane, 0);
            }
            thread::sync_threads();

            let rank = all_keys.read(own);
            // Among the block's own 32 keys, warp `w` counts key `w` for each later key that equals it.
            let mut place = u32::from((warp < lane) & (all_keys.read(32 * block + warp) == rank));
            for group in steps(warp..groups, 32) {
                let fours = shared::dynamic::<Four<K::Word>>(32 * group * size_of::<K::Word>(), 8);
                let mut not_below = 32;
                // Equal keys of earlier groups go first too, so there the limit is one higher.
                let limit = if group < block { Primitive::sum_of(rank, K::Word::ONE) } else { rank };
                unroll!(four in 8 => {
                    let Four(others) = fours.read(four);
                    unroll!(k in 4 => not_below = less_borrow(not_below, [others[k].cast(), limit.cast()], K::BITS == 64));
                });
                // The limit wraps for the highest key, which follows all 32 keys of an earlier group.
                place += if limit < rank { 32 } else { 32 - not_below };
            }
            places.atomic(lane).fetch_add(place);
            thread::sync_threads();

            let gives_indices = self.indices.first.address() != 0;
            if warp == 0 && own < len {
                match places.read(lane) as usize {
                    place if gives_indices => self.indices.write(place, own as u64),
                    place => {
                        self.sorted.at(place).write(bits);
                        if has_values {
                            self.moved.at(place).write(value);
                        }
                    }
                }
            }
            thread::sync_threads();
            if !gives_indices && is_last_block(self.ended, groups as u32) {
                let sorted = self.load(self.sorted);
                if has_values {
                    let (moved, to) = (self.load(self.moved), self.values.from(t));
                    unroll!(i in ITEMS => if Self::has(i, self.len) {
                        to.write(i * THREADS, moved[i]);
                    });
                }
                let to = self.keys.at(t).opaque();
                unroll!(i in ITEMS => if Self::has(i, self.len) {
                    to.at(i * THREADS).write(sorted[i]);
                });
            }
        }
    }
}
