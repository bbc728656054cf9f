//! What a stretch of the path leaves for its neighbours.

use crate::ops::traits::Reduce;

/// The parts of a stretch's segments that may go on in other stretches.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Seam<A> {
    /// The first segment that ends in the stretch, or `NONE`.
    pub(super) segment: usize,
    /// The total before that end. With no end it is unused.
    pub(super) head: A,
    /// The total after the last end, or of the whole stretch.
    pub(super) tail: A,
}

const NONE: usize = usize::MAX;

impl<A: Copy> Seam<A> {
    /// The seam of a stretch whose first segment has this total, and may end in it. If it does, the tail is yet to be set.
    #[inline(always)]
    pub(super) fn starting(total: A, segment: usize, ends: bool) -> Self {
        Self { segment: if ends { segment } else { NONE }, head: total, tail: total }
    }

    /// The seam of this stretch followed by a later one. If that completes a segment, `write` gets its total.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub(super) fn join<T>(self, later: Self, op: &impl Reduce<T, Acc = A>, write: impl Fn(usize, A)) -> Self {
        let between = op.combine(self.tail, if later.segment == NONE { later.tail } else { later.head });
        match (self.segment, later.segment) {
            (_, NONE) => Self { tail: between, ..self },
            (NONE, _) => Self { head: between, ..later },
            (_, segment) => {
                write(segment, between);
                Self { tail: later.tail, ..self }
            }
        }
    }
}
