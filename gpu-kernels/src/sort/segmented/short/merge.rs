//! Sorts the segments of a tile, by the block merge sort of moderngpu: a thread sorts its elements with a network, and rounds of
//! Merge Path double the runs until the longest segment is one.
//!
//! It departs in storing every other run backwards (Sedgewick's bitonic merge). A merge then starts from both ends, and when one
//! run is used up the other's last element stands in for its next, so no step checks a bound. Elements that compare equal are
//! the same, so no step needs to know which run is which, either.

use super::Element;
use crate::collective::merge::MOST_ITEMS;
use crate::collective::network;
use core::ops::Range;
use warpcraft_std::shared::{self, Shared};
use warpcraft_std::{no_unroll, optimisation_barrier, thread, unroll};

/// Sorts this thread's segment, of whose threads it is number `rank`. It ends in a barrier.
///
/// # Safety
/// The whole block calls it, after a barrier that follows the writing of the segments. Each has a thread for every `E::ITEMS` of
/// its elements, and any other thread has an empty one.
#[inline(always)]
pub(super) unsafe fn sort<E: Element>(tile: Shared<'_, E>, segment: Range<u32>, rank: u32) {
    let (items, mut width) = (E::ITEMS as u32, 1);
    let first = segment.start + rank * items;
    let mut elements = [E::LAST; MOST_ITEMS];
    // SAFETY: the places from `first` on are this thread's, and a run's places belong to its threads. Barriers stand on both
    // sides of each round's reads.
    unsafe {
        let (own, left, mut is_unsorted) =
            (shared::tail(tile, first), segment.end as i32 - first as i32, false);
        if left > 0 {
            unroll!(i in E::ITEMS => if (i as i32) < left {
                elements[i] = own.read(i);
            });
            is_unsorted = rank > 0 && elements[0].precedes(tile.read(first as usize - 1));
            unroll!(i in E::ITEMS - 1 => is_unsorted |= elements[i + 1].precedes(elements[i]));
        }
        if thread::sync_threads_count(is_unsorted) == 0 {
            return;
        }
        const { assert!(E::ITEMS == 11 || E::ITEMS == 17) };
        match E::ITEMS {
            _ if left <= 0 => {}
            11 => network::sort_by::<E, 11, false>(&mut elements, E::precedes),
            _ => network::sort_by::<E, 17, false>(&mut elements, E::precedes),
        }
        // A segment that is one run has no more rounds.
        let mut is_active = left > 0;
        loop {
            no_unroll();
            let start = segment.start + (rank & !(width - 1)) * items;
            if is_active {
                put(tile, start..segment.end.min(start + width * items), first, rank & width != 0, &elements);
            }
            is_active &= segment.start + width * items < segment.end;
            if thread::sync_threads_count(is_active) == 0 {
                return;
            }
            let start = segment.start + (rank & !(2 * width - 1)) * items;
            if is_active {
                let end = segment.end.min(start + 2 * width * items);
                merge(tile, [start, end.min(start + width * items), end], first, &mut elements);
            }
            thread::sync_threads();
            width *= 2;
        }
    }
}

/// Writes the elements that come from `first` on in a run, which may be stored backwards.
///
/// # Safety
/// `first` is within the run, and no other thread touches those places.
#[inline(always)]
unsafe fn put<E: Element>(
    tile: Shared<'_, E>,
    run: Range<u32>,
    first: u32,
    backwards: bool,
    elements: &[E; MOST_ITEMS],
) {
    let (mut place, left) = (
        shared::Cursor::new(tile, if backwards { run.start + run.end - 1 - first } else { first }, backwards),
        optimisation_barrier(run.end - first),
    );
    unroll!(i in E::ITEMS => {
        if (i as u32) < left {
            // SAFETY: the place is within the run, and is this thread's.
            unsafe { place.write(elements[i]) };
        }
        place = place.next();
    });
}

/// Of the merge of the run `start..middle` with the backward run `middle..end`, finds the elements from `first` on.
///
/// # Safety
/// Both runs are written, a barrier has passed since, and `first` is in `start..end`.
#[inline(always)]
unsafe fn merge<E: Element>(
    tile: Shared<'_, E>,
    [start, middle, end]: [u32; 3],
    first: u32,
    merged: &mut [E; MOST_ITEMS],
) {
    // What is left to merge at `first` is `left` consecutive places. This bisects for where they start.
    let left = optimisation_barrier(end - first);
    let (mut low, mut high) = (start.max(middle.saturating_sub(left)), first.min(middle));
    // SAFETY: every place is within the runs. A cursor is read only while an element is left, and so before the two cross.
    unsafe {
        while low < high {
            no_unroll();
            let place = (low + high) / 2;
            if tile.read((place + left) as usize).precedes(tile.read(place as usize)) {
                high = place
            } else {
                low = place + 1
            }
        }
        // `head` is at the cursor that moved last, and `other` at the one that waits.
        let (mut moved, mut waiting) =
            (shared::Cursor::new(tile, low, false), shared::Cursor::new(tile, low + left - 1, true));
        let (mut head, mut other) = (moved.read(), waiting.read());
        unroll!(i in E::ITEMS => {
            let swaps = other.precedes(head);
            (merged[i], other) = network::swap_if(head, other, swaps);
            (moved, waiting) = (moved.or(waiting, swaps).next(), waiting.or(moved, swaps));
            if i + 1 < E::ITEMS && (i as u32) + 1 < left {
                head = moved.read();
            }
        });
    }
}
