//! Moves sixteen bytes at any address by aligned accesses, and shifts them into place in registers.
//!
//! Rows of narrow elements at an odd width all start at different places within a quad. Moving those an element at a time
//! takes up to sixteen times the accesses.

use super::quad::Quad;
use crate::collective::warp::{self, FULL_MASK};
use warpcraft_std::global::Global;
use warpcraft_std::{steps, unroll};

/// The sixteen bytes from `shift` on, which is below 16, of two quads that follow each other.
#[inline(always)]
pub(crate) fn funnel([Quad([a, b, c, d]), Quad([e, f, g, h])]: [Quad; 2], shift: u32) -> Quad {
    let [a, b, c, d, e, f] = if shift & 8 == 0 { [a, b, c, d, e, f] } else { [c, d, e, f, g, h] };
    let (words, mut quad) = (if shift & 4 == 0 { [a, b, c, d, e] } else { [b, c, d, e, f] }, [0; 4]);
    unroll!(k in 4 => quad[k] = ((u64::from(words[k + 1]) << 32 | u64::from(words[k])) >> (8 * (shift & 3))) as u32);
    Quad(quad)
}

/// The two aligned quads that hold sixteen bytes. Reading them and shifting are two steps, so that several reads can be
/// in flight.
#[derive(Clone, Copy)]
pub(crate) struct Straddling {
    quads: [Quad; 2],
    shift: u32,
}

impl Straddling {
    /// Sixteen zeros.
    pub(crate) const ZERO: Self = Self { quads: [Quad([0; 4]); 2], shift: 0 };

    /// Reads the bytes at `from`. Any that the pointer does not reach are zero.
    ///
    /// # Safety
    /// No thread writes any of the bytes that the pointer reaches.
    #[inline(always)]
    pub(crate) unsafe fn read(from: Global<u8>) -> Self {
        let shift = from.address() as u32 % 16;
        let first = from.with_address(from.address() & !15);
        // SAFETY: each access is aligned, and is checked against the bytes that the pointer reaches.
        unsafe {
            if first.reaches(32) {
                return Self { quads: [first.cast().read(), first.cast().at(1).read()], shift };
            }
            core::hint::cold_path();
            let mut quad = Quad([0; 4]);
            for byte in steps(0..16, 1) {
                let next = if from.at(byte).reaches(1) { from.at(byte).read() } else { 0 };
                quad = funnel([quad, Quad([next.into(), 0, 0, 0])], 1);
            }
            Self { quads: [quad; 2], shift: 0 }
        }
    }

    /// The sixteen bytes.
    #[inline(always)]
    pub(crate) fn shifted(self) -> Quad {
        funnel(self.quads, self.shift)
    }
}

/// Writes the first `len` bytes of a quad, or its last ones if `BACK`, in at most four pieces. `len` is below 16.
///
/// # Safety
/// Those bytes of `to` are writable, and no other thread touches them.
#[inline(always)]
pub(crate) unsafe fn write_end<const BACK: bool>(to: Global<Quad>, Quad([a, b, c, d]): Quad, len: u32) {
    // Each step writes the outer half of what is left, or else forgets the inner half.
    let is_low = |size: u32| (len & size != 0) == BACK;
    let place = |size: u32| {
        let outer = len & !(2 * size - 1);
        to.cast::<u8>().at(if BACK { 16 - outer - size } else { outer } as usize)
    };
    let [e, f] = if is_low(8) { [a, b] } else { [c, d] };
    let word = if is_low(4) { e } else { f };
    let half = if is_low(2) { word } else { word >> 16 };
    // SAFETY: each piece is aligned to its size, and lies within the `len` bytes.
    unsafe {
        if len & 8 != 0 {
            let outer = if BACK { [c, d] } else { [a, b] };
            place(8).write_bytes(outer.as_ptr().cast(), 8, 8);
        }
        if len & 4 != 0 {
            place(4).cast().write(if BACK { f } else { e });
        }
        if len & 2 != 0 {
            place(2).cast().write(if BACK { word >> 16 } else { word } as u16);
        }
        if len & 1 != 0 {
            place(1).write(if BACK { half >> 8 } else { half } as u8);
        }
    }
}

/// Writes each lane's sixteen bytes, if it has any. A lane that `follows` has those just after the lane below's, and the
/// two then share an aligned quad.
///
/// # Safety
/// All 32 lanes call it. Each one's bytes are writable, and no other thread touches them. A lane follows only if both it and
/// the lane below have bytes.
#[inline(always)]
pub(crate) unsafe fn write_run(to: Global<u8>, bytes: Quad, exists: bool, follows: bool) {
    let (shift, first) = (to.address() as u32 % 16, to.with_address(to.address() & !15).cast::<Quad>());
    // The last `shift` bytes come round to the front, where they belong in the next quad.
    let own = funnel([bytes; 2], (16 - shift) % 16);
    // SAFETY: all lanes reach the shuffle and the vote. A byte is written by its lane, or by the one that follows that.
    unsafe {
        let (below, mut joined) = (warp::shuffle_up(FULL_MASK, own, 1), own);
        let is_followed = warp::ballot(FULL_MASK, follows) >> 1 >> warp::lane_id() & 1 != 0;
        unroll!(k in 4 => {
            let mask = (u64::MAX << (8 * shift.saturating_sub(4 * k as u32)).min(32)) as u32;
            joined.0[k] = own.0[k] & mask | below.0[k] & !mask;
        });
        if follows | exists & (shift == 0) {
            first.write(joined);
        }
        write_end::<true>(first, own, if exists & !follows { (16 - shift) % 16 } else { 0 });
        write_end::<false>(first.at(1), own, if exists & !is_followed { shift } else { 0 });
    }
}
