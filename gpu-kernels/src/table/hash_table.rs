//! A hash table with linear probing, whose slots are claimed by compare-and-swap.
//!
//! A slot holds a key's hash, which is one-to-one, and an empty slot holds zero. The key whose hash is zero has a slot of its
//! own after the others, so no key is reserved. The hash is salted, so no set of keys is known to collide.

use crate::ops::generators::scramble;
use crate::ops::key::{Key, Ranking};
use warpcraft_std::atomic::Atomic;
use warpcraft_std::global::Global;
use warpcraft_std::no_unroll;

/// One distinct key, or zeros.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Slot {
    pub(super) hash: u64,
    /// The key's number, which counts from 1.
    pub(super) id: u32,
    /// The low half of the number of a row that has the key, counted from 1.
    pub(super) row: u32,
}

/// The slots, of which some must always stay empty.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HashTable<K> {
    /// One more than `len`.
    pub slots: Global<Slot>,
    /// The slots that are probed in turn.
    pub len: usize,
    /// Chooses the hash function.
    pub salt: u64,
    /// Which numbers are equal.
    pub ranking: Ranking<K>,
}

impl<K: Key> HashTable<K> {
    #[inline(always)]
    pub(super) fn hash(&self, number: K) -> u64 {
        scramble(self.ranking.rank(number).cast::<u64>() ^ self.salt)
    }

    /// The first slot to probe, and what it holds if it has this hash.
    #[inline(always)]
    pub(super) fn home(&self, hash: u64) -> (usize, u64) {
        if hash == 0 { (self.len, 1) } else { (((u128::from(hash) * self.len as u128) >> 64) as usize, hash) }
    }

    #[inline(always)]
    pub(super) fn after(&self, place: usize) -> usize {
        if place + 1 == self.len { 0 } else { place + 1 }
    }

    /// A slot's hash, or its id and row.
    ///
    /// # Safety
    /// The slot exists, and only atomics touch the table meanwhile.
    #[inline(always)]
    unsafe fn half(&self, place: usize, half: usize) -> Atomic<'_, u64> {
        // SAFETY: a slot is two aligned `u64`s.
        unsafe { self.slots.at(place).cast::<u64>().at(half).atomic() }
    }

    /// Finds or claims the slot of a hash. It gives the slot's place, and unless it has claimed that, the id so far.
    ///
    /// # Safety
    /// Only atomics touch the table meanwhile.
    #[inline(always)]
    pub(super) unsafe fn claim(&self, hash: u64) -> (usize, Option<u32>) {
        let (mut place, wanted) = self.home(hash);
        // SAFETY: no place is above `len`.
        unsafe {
            loop {
                no_unroll();
                let (mut held, id) = (self.half(place, 0).load(), self.half(place, 1).load() as u32);
                if held == 0 {
                    let Err(other) = self.half(place, 0).compare_exchange(0, wanted) else {
                        return (place, None);
                    };
                    held = other;
                }
                if held == wanted {
                    return (place, Some(id));
                }
                place = self.after(place);
            }
        }
    }

    /// Completes a slot.
    ///
    /// # Safety
    /// This thread has claimed it, and only atomics touch the table meanwhile.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, place: usize, id: u32, row: usize) {
        // SAFETY: the slot exists.
        unsafe { self.half(place, 1).store((row as u64 + 1) << 32 | u64::from(id)) }
    }

    /// Waits for a slot's id, unless that is known.
    ///
    /// # Safety
    /// Another thread has claimed the slot, and will publish it without waiting for this one.
    #[inline(always)]
    pub(super) unsafe fn await_id(&self, place: usize, mut id: u32) -> u32 {
        while id == 0 {
            no_unroll();
            // SAFETY: the slot exists, and only atomics touch it.
            id = unsafe { self.half(place, 1).load() } as u32;
        }
        id
    }
}
