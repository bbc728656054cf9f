//! Moves runs of elements between shared memory and registers, in the widest accesses that their size allows.

use crate::io::quad::piece;
use core::mem::MaybeUninit;
use warpcraft_std::shared;

/// The most bytes in a pack.
pub(super) const PACK_BYTES: usize = 32;

/// Room in registers for elements of up to 16 bytes. Only the words that are used take any.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Words<const WORDS: usize>([MaybeUninit<u32>; WORDS]);

/// Adjacent elements that one thread takes together.
pub(super) type Pack = Words<{ PACK_BYTES / 4 }>;

impl<const WORDS: usize> Words<WORDS> {
    pub(super) const EMPTY: Self = Self([MaybeUninit::uninit(); WORDS]);
    pub(super) const ZEROS: Self = Self([MaybeUninit::new(0); WORDS]);

    #[inline(always)]
    pub(super) fn bytes(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    /// # Safety
    /// There is room for element `k`.
    #[inline(always)]
    pub(super) unsafe fn set<T>(&mut self, k: usize, element: T) {
        // SAFETY: element `k` is within the words, which are aligned for any element of up to 16 bytes.
        unsafe { self.bytes().cast::<T>().add(k).write(element) }
    }

    /// # Safety
    /// Element `k` has been written.
    #[inline(always)]
    pub(super) unsafe fn get<T>(&self, k: usize) -> T {
        // SAFETY: element `k` has been written, so it is within the words and initialised.
        unsafe { self.0.as_ptr().cast::<T>().add(k).read() }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct TwoWords([u32; 2]);

macro_rules! for_each_piece {
    ($bytes:expr, $width:expr, |$type:ident, $at:ident| $body:expr) => {
        for_each_piece!(@ $bytes, $width, $type, $at, $body, 1 => u8, 2 => u16, 4 => u32, 8 => TwoWords, _ => Words<4>)
    };
    (@ $bytes:expr, $width:expr, $type:ident, $at:ident, $body:expr, $($size:pat => $piece:ty),*) => {
        for k in 0..$bytes / $width {
            let $at = k * $width;
            match $width {
                $($size => {
                    type $type = $piece;
                    $body
                })*
            }
        }
    };
}

/// Copies `bytes` from a place in shared memory.
///
/// # Safety
/// They are written, `width` is a [`piece`] that divides both them and `place`, and `to` has room.
#[inline(always)]
pub(super) unsafe fn load_shared(place: u32, to: *mut u8, bytes: usize, width: usize) {
    // SAFETY: each piece is written and aligned in shared memory, and lies within the room at `to`.
    unsafe {
        for_each_piece!(bytes, width, |Piece, at| {
            to.add(at).cast::<Piece>().write_unaligned(shared::dynamic(place as usize + at, 1).read(0))
        })
    }
}

/// Copies `bytes` to a place in shared memory.
///
/// # Safety
/// `from` holds them, and `place` is aligned to their [`piece`] and belongs to this thread.
#[inline(always)]
pub(super) unsafe fn store_shared(place: u32, from: *const u8, bytes: usize) {
    // SAFETY: each piece lies within `from`, and its place is aligned and this thread's.
    unsafe {
        for_each_piece!(bytes, piece(bytes), |Piece, at| {
            shared::dynamic(place as usize + at, 1).write(0, from.add(at).cast::<Piece>().read_unaligned())
        })
    }
}
