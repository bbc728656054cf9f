//! Columns of indices of either width, and binary search.

use core::ops::Range;
use warpcraft_std::atomic::accumulate;
use warpcraft_std::global::Global;

/// A column of integers of 4 or 8 bytes. The width is data, so one kernel serves all.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Indices {
    /// The first of them.
    pub first: Global<u8>,
    /// Whether they have 64 bits. They read as unsigned, so a negative one is at least 2³¹.
    pub wide: bool,
}

impl Indices {
    /// No column.
    pub const NULL: Self = Self { first: Global::NULL, wide: true };

    /// The elements from `at` on.
    #[inline(always)]
    pub fn from(self, at: usize) -> Self {
        Self { first: self.first.at(at << (2 + u32::from(self.wide))).opaque(), ..self }
    }

    /// Hands itself to `run`, from a branch in which its width is a constant.
    #[inline(always)]
    pub(crate) fn specialise(self, mut run: impl FnMut(Self)) {
        if self.wide { run(Self { wide: true, ..self }) } else { run(Self { wide: false, ..self }) }
    }

    /// Asks the L2 cache for element `at`.
    ///
    /// # Safety
    /// It exists.
    #[inline(always)]
    pub(crate) unsafe fn prefetch(self, at: usize) {
        // SAFETY: the element's first byte is within the column.
        unsafe { self.from(at).first.prefetch() }
    }

    /// Reads element `at`.
    ///
    /// # Safety
    /// It exists, and no thread is writing it.
    #[inline(always)]
    pub unsafe fn read(&self, at: usize) -> u64 {
        // SAFETY: the element exists, and `wide` gives its true width.
        unsafe {
            if self.wide {
                self.first.cast().at(at).read()
            } else {
                self.first.cast::<u32>().at(at).read().into()
            }
        }
    }

    /// Adds to element `at`.
    ///
    /// # Safety
    /// The element exists and is writable, and only atomics touch it meanwhile.
    #[inline(always)]
    pub unsafe fn add(&self, at: usize, count: u32) {
        // SAFETY: the element exists, and `wide` gives its true width.
        unsafe {
            if self.wide {
                accumulate(self.first.cast().at(at).atomic(), u64::from(count))
            } else {
                accumulate(self.first.cast().at(at).atomic(), count)
            }
        }
    }

    /// Writes element `at`. If the column is not wide, `index` is cut to 32 bits.
    ///
    /// # Safety
    /// The element exists and is writable, and no other thread touches it.
    #[inline(always)]
    pub unsafe fn write(&self, at: usize, index: u64) {
        // SAFETY: the element is this thread's to write, and `wide` gives its true width.
        unsafe {
            if self.wide {
                self.first.cast().at(at).write(index)
            } else {
                self.first.cast().at(at).write(index as u32)
            }
        }
    }
}

/// The first index of the range at which `is_before` is false, or its end. Whatever `is_before` answers, the
/// search ends, and stays in the range.
#[inline(always)]
pub fn partition_point(
    Range { mut start, mut end }: Range<usize>,
    is_before: impl Fn(usize) -> bool,
) -> usize {
    while start < end {
        warpcraft_std::no_unroll();
        let middle = start + (end - start) / 2;
        if is_before(middle) { start = middle + 1 } else { end = middle }
    }
    start
}
