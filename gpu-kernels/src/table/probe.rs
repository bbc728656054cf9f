//! Looks keys up in a finished hash table.

use super::{HashTable, Slot};
use crate::map::each::Job;
use crate::ops::key::Key;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::layout_of;
use warpcraft_std::no_unroll;

/// What a probe writes for each key.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Answer {
    /// Its id as a `u32`, or zero.
    Id,
    /// One more than the number of a row that has it, as a `u32`, or zero.
    Row,
    /// A byte that is 1 if the table has it.
    Present,
    /// A byte that is 1 if the table lacks it.
    Absent,
}

/// Runs once for each key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Probe<K> {
    /// The table.
    pub table: HashTable<K>,
    /// The keys.
    pub keys: Global<K>,
    /// Receives the answers.
    pub answers: Global<u8>,
    /// What those are.
    pub answer: Answer,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<K: Key> Job for Probe<K> {
    const NAME: &'static str = "probe";
    const ELEMENTS: u64 = layout_of::<K>();
    const ITEMS: usize = 2;
    /// The key's hash, and the slot that it is probed at first.
    type Found = (u64, Slot);

    #[inline(always)]
    unsafe fn find(&self, row: usize) -> (u64, Slot) {
        // SAFETY: there is a key for each job.
        (self.table.hash(unsafe { self.keys.at(row).read() }), Slot::default())
    }

    #[inline(always)]
    unsafe fn follow(&self, _: usize, (hash, _): (u64, Slot)) -> (u64, Slot) {
        // SAFETY: every hash has its home among the slots.
        (hash, unsafe { self.table.slots.at(self.table.home(hash).0).read() })
    }

    #[inline(always)]
    unsafe fn settle(&self, row: usize, (hash, mut slot): (u64, Slot)) {
        let (mut place, wanted) = self.table.home(hash);
        // SAFETY: places stay among the slots, some of which are empty. The answer is this job's, and aligned.
        unsafe {
            while (slot.hash != wanted) & (slot.hash != 0) {
                no_unroll();
                place = self.table.after(place);
                slot = self.table.slots.at(place).read();
            }
            match self.answer {
                Answer::Id | Answer::Row => self.answers.cast().at(row).write(if self.answer == Answer::Id {
                    slot.id
                } else {
                    slot.row
                }),
                flag => self.answers.at(row).write(u8::from((slot.id == 0) == (flag == Answer::Absent))),
            }
        }
    }
}
