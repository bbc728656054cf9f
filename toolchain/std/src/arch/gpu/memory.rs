//! Loads, stores and atomics in a named address space.
//!
//! `core`'s atomics lose their ordering on this target, so these are written as PTX.

use crate::arch::{Address, Atomic};
use core::arch::{asm, global_asm};
use core::mem::MaybeUninit;

global_asm!(
    ".extern .shared .align 16 .b8 warpcraft_dynamic[];",
    ".shared .align 16 .b8 warpcraft_reserved[512];"
);

/// Where the launch's dynamic shared memory starts.
#[inline(always)]
pub(crate) fn dynamic_shared() -> u32 {
    let offset;
    // SAFETY: takes a symbol's address.
    unsafe { asm!("mov.u32 {}, warpcraft_dynamic;", out(reg32) offset, options(pure, nomem, nostack)) };
    offset
}

/// Where the shared memory of the block collectives starts.
#[inline(always)]
pub(crate) fn reserved_shared() -> u32 {
    let offset;
    // SAFETY: takes a symbol's address.
    unsafe { asm!("mov.u32 {}, warpcraft_reserved;", out(reg32) offset, options(pure, nomem, nostack)) };
    offset
}

/// An ordinary pointer that ptxas can see is in global memory, so that its loads are not generic ones.
#[inline(always)]
pub(crate) unsafe fn global_pointer<T>(mut address: usize) -> *mut T {
    // SAFETY: the caller passes an address in global memory, which the two conversions leave as it is.
    unsafe {
        asm!("cvta.to.global.u64 {0}, {0}; cvta.global.u64 {0}, {0};", inout(reg64) address, options(pure, nomem, nostack));
    }
    core::ptr::with_exposed_provenance_mut(address)
}

/// Only the simulator checks contracts.
#[inline(always)]
pub(crate) fn require(_holds: bool, _otherwise: core::fmt::Arguments<'_>) {}

/// Only the simulator counts accesses.
#[inline(always)]
pub(crate) fn count_access(_address: usize, _size: usize) {}

#[inline(always)]
pub(crate) fn count_share(_out: usize, _len: usize) {}

/// One instruction, in the form for the address's space.
macro_rules! in_space {
    ($at:expr, $global:literal | $shared:literal, $rest:expr, $($operands:tt)*) => {
        match $at {
            Address::Global(at) | Address::Constant(at) => {
                asm!(concat!($global, $rest), $($operands)*, at = in(reg64) at, options(nostack))
            }
            Address::Shared(at) => asm!(concat!($shared, $rest), $($operands)*, at = in(reg32) at, options(nostack)),
        }
    };
}

#[inline(always)]
fn advance(at: Address, bytes: usize) -> Address {
    match at {
        Address::Global(at) | Address::Constant(at) => Address::Global(at + bytes),
        Address::Shared(at) => Address::Shared(at + bytes as u32),
    }
}

type Word = MaybeUninit<u32>;

/// Copies `size` bytes to `to`, in pieces of `piece` bytes: a power of two up to 16.
#[inline(always)]
pub(crate) unsafe fn load_bytes(from: Address, to: *mut u8, size: usize, piece: usize) {
    // SAFETY: `from` holds `size` bytes and is aligned to `piece`, and `to` has room.
    unsafe { load::<false>(from, to, size, piece) }
}

/// [`load_bytes`], with a comment by which the host finds each load.
#[inline(always)]
pub(crate) unsafe fn load_input(from: Address, to: *mut u8, size: usize, piece: usize) {
    // SAFETY: `from` holds `size` bytes and is aligned to `piece`, and `to` has room.
    unsafe { load::<true>(from, to, size, piece) }
}

#[inline(always)]
unsafe fn load<const MARKED: bool>(from: Address, to: *mut u8, size: usize, piece: usize) {
    for i in 0..size / piece {
        let at = advance(from, i * piece);
        let mut w = [Word::uninit(); 4];
        // SAFETY: the piece is within the `size` bytes that `from` holds and `to` has room for, and `from` is
        // aligned to it.
        unsafe {
            macro_rules! load {
                ($rest:literal, $($operands:tt)*) => {
                    if MARKED {
                        in_space!(at, "ld.global" | "ld.shared", concat!($rest, " // splice load"), $($operands)*)
                    } else {
                        in_space!(at, "ld.global" | "ld.shared", $rest, $($operands)*)
                    }
                };
            }
            match piece {
                1 => load!(".u8 {}, [{at}];", out(reg32) w[0]),
                2 => load!(".u16 {}, [{at}];", out(reg32) w[0]),
                4 => load!(".b32 {}, [{at}];", out(reg32) w[0]),
                8 => load!(".v2.b32 {{{}, {}}}, [{at}];", out(reg32) w[0], out(reg32) w[1]),
                _ => load!(
                    ".v4.b32 {{{}, {}, {}, {}}}, [{at}];",
                    out(reg32) w[0], out(reg32) w[1], out(reg32) w[2], out(reg32) w[3]
                ),
            }
            to.add(i * piece).copy_from_nonoverlapping(w.as_ptr().cast(), piece);
        }
    }
}

/// Stores one piece of `$size` bytes, with the instruction for each address space.
macro_rules! store_piece {
    ($at:expr, $from:expr, $size:expr, $global:literal | $shared:literal) => {{
        let mut w = [Word::new(0); 4];
        $from.copy_to_nonoverlapping(w.as_mut_ptr().cast(), $size);
        match $size {
            1 => in_space!($at, $global | $shared, ".u8 [{at}], {};", in(reg32) w[0]),
            2 => in_space!($at, $global | $shared, ".u16 [{at}], {};", in(reg32) w[0]),
            4 => in_space!($at, $global | $shared, ".b32 [{at}], {};", in(reg32) w[0]),
            8 => in_space!($at, $global | $shared, ".v2.b32 [{at}], {{{}, {}}};", in(reg32) w[0], in(reg32) w[1]),
            _ => in_space!(
                $at, $global | $shared, ".v4.b32 [{at}], {{{}, {}, {}, {}}};",
                in(reg32) w[0], in(reg32) w[1], in(reg32) w[2], in(reg32) w[3]
            ),
        }
    }};
}

/// The reverse of [`load_bytes`].
#[inline(always)]
pub(crate) unsafe fn store_bytes(to: Address, from: *const u8, size: usize, piece: usize) {
    for i in 0..size / piece {
        // SAFETY: the piece is within the `size` bytes that `from` holds and `to` has room for, and `to` is
        // aligned to it.
        unsafe { store_piece!(advance(to, i * piece), from.add(i * piece), piece, "st.global" | "st.shared") }
    }
}

/// Stores one piece so that it does not race with other such stores.
#[inline(always)]
pub(crate) unsafe fn store_relaxed(to: Address, from: *const u8, size: usize) {
    macro_rules! store {
        ($($tail:tt)*) => { in_space!(to, "st.relaxed.gpu.global" | "st.relaxed.cta.shared", $($tail)*) };
    }
    // SAFETY: `from` holds `size` bytes, and `to` has room for them and is aligned to that size.
    unsafe {
        // PTX lets the elements of a vector be stored apart, so a wide number must not go as two words.
        let wide = |i: usize| from.cast::<MaybeUninit<u64>>().add(i).read_unaligned();
        match size {
            ..8 => store_piece!(to, from, size, "st.relaxed.gpu.global" | "st.relaxed.cta.shared"),
            8 => store!(".b64 [{at}], {};", in(reg64) wide(0)),
            _ => store!(".v2.b64 [{at}], {{{}, {}}};", in(reg64) wide(0), in(reg64) wide(1)),
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn prefetch(at: Address) {
    if let Address::Global(at) = at {
        // SAFETY: it changes no memory.
        unsafe { asm!("prefetch.global.L2 [{}];", in(reg64) at, options(nostack)) }
    }
}

macro_rules! atomics {
    ($name:ident, $word:ty, $class:ident, $bits:literal) => {
        /// A relaxed atomic at device scope. Returns the old bits, except for a store or an accumulation.
        #[inline(always)]
        pub(crate) unsafe fn $name(at: Address, op: Atomic, value: $word) -> $word {
            let mut old: $word = 0;
            macro_rules! update {
                ($op:literal) => {
                    in_space!(
                        at, "atom.relaxed.gpu.global" | "atom.relaxed.cta.shared",
                        concat!($op, $bits, " {}, [{at}], {};"), lateout($class) old, in($class) value
                    )
                };
            }
            macro_rules! accumulate {
                ($op:literal) => {
                    in_space!(
                        at, "red.relaxed.gpu.global" | "red.relaxed.cta.shared",
                        concat!($op, $bits, " [{at}], {};"), in($class) value
                    )
                };
            }
            // SAFETY: the caller passes an aligned word that only atomics touch meanwhile.
            unsafe {
                match op {
                    Atomic::Load => in_space!(
                        at, "ld.relaxed.gpu.global" | "ld.relaxed.cta.shared",
                        concat!(".b", $bits, " {}, [{at}];"), lateout($class) old
                    ),
                    Atomic::Store => in_space!(
                        at, "st.relaxed.gpu.global" | "st.relaxed.cta.shared",
                        concat!(".b", $bits, " [{at}], {};"), in($class) value
                    ),
                    Atomic::Exchange(expected) => in_space!(
                        at, "atom.relaxed.gpu.global" | "atom.relaxed.cta.shared",
                        concat!(".cas.b", $bits, " {}, [{at}], {}, {};"),
                        lateout($class) old, in($class) expected as $word, in($class) value
                    ),
                    Atomic::Swap => update!(".exch.b"),
                    Atomic::Add => update!(".add.u"),
                    Atomic::AddFloat => update!(".add.f"),
                    Atomic::Accumulate => accumulate!(".add.u"),
                    Atomic::AccumulateFloat => accumulate!(".add.f"),
                    Atomic::MinUnsigned => update!(".min.u"),
                    Atomic::MaxUnsigned => update!(".max.u"),
                    Atomic::MinSigned => update!(".min.s"),
                    Atomic::MaxSigned => update!(".max.s"),
                    Atomic::And => update!(".and.b"),
                    Atomic::Or => update!(".or.b"),
                    Atomic::Xor => update!(".xor.b"),
                }
            }
            old
        }
    };
}

atomics!(atomic32, u32, reg32, "32");
atomics!(atomic64, u64, reg64, "64");
