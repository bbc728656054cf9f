//! Gives each element the number of its segment, by [load-balanced search](crate::collective::load_balance).

use crate::collective::load_balance::Segments;
use crate::collective::warp::{self, FULL_MASK};
use crate::io::indices::Indices;
use crate::tuning::THREADS;
use warpcraft_std::kernel::Kernel;
use warpcraft_std::{no_unroll, thread, unroll};

/// Writes the number of some segment for every element, even if the offsets are bad.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SegmentIds {
    /// The segments: at least one.
    pub segments: Segments,
    /// Receives the numbers.
    pub ids: Indices,
    /// The steps of the path that each warp takes, where a segment's end is one step: at most 2³⁰.
    pub stretch: usize,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl Kernel for SegmentIds {
    const NAME: &'static str = "segment_ids";
    const THREADS: u32 = THREADS as u32;
    const ELEMENTS: u64 = 0;

    #[inline(always)]
    unsafe fn run(&self) {
        let (segments, lane, number) = (&self.segments, warp::lane_id(), thread::index_1d() / 32);
        // SAFETY: all lanes go round both loops together. Bounds are read only of segments up to `count`, and only elements of
        // the stretch are written. Bad offsets can make stretches overlap, so those stores may be contended.
        unsafe {
            let [from, to] = segments.search([number * self.stretch, (number + 1) * self.stretch], 1);
            let (len, ids) = (to.element.saturating_sub(from.element), self.ids.from(from.element));
            let (mut first, mut done) = (from.segment, 0);
            let mut next = segments.bounds(to.segment.min(first + lane as usize));
            while first <= to.segment {
                no_unroll();
                let (own, bounds, mut end) = (first + lane as usize, next, len as u32);
                next = segments.bounds(to.segment.min(own + 32));
                if own < to.segment {
                    segments.check(own, bounds);
                    end = (bounds[1] as usize).saturating_sub(from.element).min(len) as u32;
                }
                let stop = warp::shuffle(FULL_MASK, end, 31);
                while done < stop {
                    no_unroll();
                    let (element, mut ended) = (done + lane, 0);
                    unroll!(bit in 5 => if warp::shuffle(FULL_MASK, end, ended + (16 >> bit) - 1) <= element {
                        ended += 16 >> bit;
                    });
                    let (id, at) = ((first + ended as usize).min(segments.count - 1), element as usize);
                    match (element < stop, ids.wide) {
                        (false, _) => {}
                        (true, true) => ids.first.cast().at(at).write_contended(id as u64),
                        (true, false) => ids.first.cast().at(at).write_contended(id as u32),
                    }
                    done = stop.min(done + 32);
                }
                first += 32;
            }
        }
    }
}
