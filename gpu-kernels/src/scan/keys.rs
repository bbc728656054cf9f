//! The keys of a scan or a reduction by key. Their type is data, so that one kernel for each op serves them all.

use crate::collective::warp::{self, FULL_MASK};
use crate::io::fault::{Fault, Faults};
use crate::tuning::THREADS;
use warpcraft_std::global::Global;
use warpcraft_std::number::{Kind, Number};
use warpcraft_std::{optimisation_barrier, steps, thread, unroll};

/// The keys that a thread loads at once.
const BATCH: usize = 8;

/// Evaluates `$body` with `$t` as the unsigned integer of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $t:ident => $body:expr) => {
        by_size!($size, $t => $body, 8 u64, 4 u32, 2 u16, _ u8)
    };
    ($size:expr, $t:ident => $body:expr, $($bytes:tt $type:ty),*) => {
        match $size {
            $($bytes => {
                type $t = $type;
                $body
            })*
        }
    };
}

/// Contiguous numbers, each run of equal ones among which is a run of a scan.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keys {
    /// The numbers; null if a scan has no keys.
    pub numbers: Global<u8>,
    size: u32,
    /// For floats, the bits of infinity and all the bits but the sign. For integers both are zero.
    infinity: u64,
    magnitude: u64,
}

/// Where a reduction by key writes what is not a total.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Runs {
    /// Receives the first key of each run.
    pub unique: Global<u8>,
    /// Receives the number of runs.
    pub count: Global<u64>,
    /// Where to report outputs that are too short.
    pub faults: Faults,
    /// The runs that the outputs have room for. Later ones are dropped.
    pub room: usize,
}

impl Runs {
    /// Writes the count, and reports too little room.
    ///
    /// # Safety
    /// One thread of the launch calls it.
    #[inline(always)]
    pub unsafe fn finish(&self, count: usize) {
        // SAFETY: `count` points at one word, which only this thread writes, and `faults` is the handle's.
        unsafe {
            self.count.write(count as u64);
            if count > self.room {
                self.faults.report(Fault::Room, [count as u64, self.room as u64]);
            }
        }
    }
}

impl Keys {
    /// No keys.
    pub const NONE: Self = Self { numbers: Global::NULL, size: 0, infinity: 0, magnitude: 0 };

    /// Numbers of this size and kind.
    pub fn new(numbers: Global<u8>, size: usize, kind: Kind) -> Self {
        let Kind::Float { fraction_bits } = kind else {
            return Self { numbers, size: size as u32, ..Self::NONE };
        };
        let magnitude = u64::MAX >> (65 - 8 * size);
        Self { numbers, size: size as u32, infinity: magnitude >> fraction_bits << fraction_bits, magnitude }
    }

    /// Whether there are any.
    #[inline(always)]
    pub fn exist(&self) -> bool {
        self.size != 0
    }

    /// A float's bits, but the same for both zeros, and for all NaNs.
    #[inline(always)]
    fn canonical(&self, bits: u64) -> u64 {
        let size = bits & self.magnitude;
        if size.wrapping_sub(1) >= self.infinity { size.min(self.infinity + 1) } else { bits }
    }

    /// On the CPU, a flag for each of `count` keys from `first` on, up to 32, that starts a run.
    ///
    /// # Safety
    /// Those keys exist, in host memory.
    pub unsafe fn heads_on_host(&self, first: usize, count: usize) -> u32 {
        by_size!(self.size, K => {
            let keys = core::ptr::with_exposed_provenance::<K>(self.numbers.address());
            // SAFETY: the key exists.
            let bits = |index: usize| unsafe { keys.add(index).read() }.cast();
            let key = |index: usize| if self.magnitude == 0 { bits(index) } else { self.canonical(bits(index)) };
            let is_head = |index: usize| key(index) != key(index.saturating_sub(1));
            (0..count).fold(u32::from(first == 0), |flags, k| flags | u32::from(is_head(first + k)) << k)
        })
    }

    /// Copies the keys at some indices to some places among the `unique`, where those are within the room.
    ///
    /// # Safety
    /// The index of each such place is that of a key, and no other thread writes the place.
    #[inline(always)]
    pub unsafe fn copy<const N: usize>(&self, runs: &Runs, indices: [usize; N], places: [usize; N]) {
        // SAFETY: the keys exist, and each place is checked against the room.
        by_size!(self.size, K => unsafe {
            let mut keys = [0 as K; N];
            unroll!(k in N => if places[k] < runs.room { keys[k] = self.numbers.cast().at(indices[k]).read() });
            unroll!(k in N => if places[k] < runs.room { runs.unique.cast().at(places[k]).write(keys[k]) });
        })
    }

    /// As [`prefetch_tile`](crate::io::columns::prefetch_tile) does.
    ///
    /// # Safety
    /// Any keys are `len` long.
    #[inline(always)]
    pub(super) unsafe fn prefetch(&self, count: usize, len: usize) {
        let first = thread::block_idx_x() as usize * count;
        for byte in steps(
            64 * thread::thread_idx_x() as usize..count.min(len - first) * self.size as usize,
            64 * THREADS,
        ) {
            // SAFETY: the byte is one of a key below `len`.
            unsafe { self.numbers.at(first * self.size as usize + byte).prefetch() }
        }
    }

    /// Finds the heads among the `32 * rows` keys from `start` on. Each lane gets, in the low bits, the flags of its own
    /// `rows` consecutive keys. Those from `len` on mean nothing.
    ///
    /// # Safety
    /// The whole warp calls it. There are `len` keys, and at least one.
    #[inline(always)]
    pub(super) unsafe fn find_heads(&self, start: usize, rows: usize, len: usize) -> u32 {
        let (lane, count) = (thread::thread_idx_x() % 32, len.saturating_sub(start).min(32 * rows) as u32);
        // SAFETY: every read is below `len`, and all lanes reach each shuffle and ballot.
        unsafe {
            let mut before: u64 =
                by_size!(self.size, K => self.numbers.cast::<K>().at(start.clamp(1, len) - 1).read().cast());
            let mut flags = 0;
            for first in steps(0..rows, BATCH) {
                let (left, mut keys) = (count as i32 - (32 * first as u32 + lane) as i32, [0u64; BATCH]);
                by_size!(self.size, K => {
                    let from = self.numbers.cast::<K>().at(start + 32 * first + lane as usize).opaque();
                    unroll!(k in BATCH => if 32 * (k as i32) < left { keys[k] = from.at(32 * k).read().cast() });
                });
                if self.magnitude != 0 {
                    before = self.canonical(before);
                    unroll!(k in BATCH => keys[k] = self.canonical(keys[k]));
                }
                let row = lane.wrapping_sub(first as u32);
                unroll!(k in BATCH => {
                    // Lane 31 sends the key of its last row, so that each lane gets the one before its own.
                    let previous = warp::shuffle(FULL_MASK, if lane == 31 { before } else { keys[k] }, lane + 31);
                    let votes = warp::ballot(FULL_MASK, previous != keys[k]);
                    (before, flags) = (keys[k], optimisation_barrier(if row == k as u32 { votes } else { flags }));
                });
            }
            flags |= u32::from(start == 0 && lane == 0);
            warp::shuffle(FULL_MASK, flags, lane * rows as u32 / 32) >> (lane * rows as u32 % 32)
        }
    }
}
