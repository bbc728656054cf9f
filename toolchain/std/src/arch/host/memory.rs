//! Loads, stores and atomics on host memory, each reported to the simulator.

use crate::arch::{Address, Atomic};
use crate::computed;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};
use warpcraft_sim::hooks::{self, Access};

pub(crate) fn dynamic_shared() -> u32 {
    warpcraft_sim::RESERVED_SHARED
}

pub(crate) fn reserved_shared() -> u32 {
    0
}

#[inline(always)]
pub(crate) unsafe fn global_pointer<T>(address: usize) -> *mut T {
    with_exposed_provenance_mut(address)
}

/// Reports a broken contract, which the GPU would not notice.
#[inline]
#[track_caller]
pub(crate) fn require(holds: bool, otherwise: std::fmt::Arguments<'_>) {
    if !holds {
        hooks::fail(otherwise);
    }
}

#[track_caller]
pub(crate) fn count_access(address: usize, size: usize) {
    hooks::global(address, size, Access::Exclusive);
}

pub(crate) use hooks::take_share as count_share;

#[track_caller]
fn locate(at: Address, size: usize, align: usize, access: Access) -> *mut u8 {
    let pointer: *mut u8 = match at {
        Address::Shared(offset) => hooks::shared(offset, size, access),
        Address::Global(address) => {
            hooks::global(address, size, access);
            with_exposed_provenance_mut(address)
        }
        Address::Constant(address) => {
            require(access == Access::Read, format_args!("writes to an input"));
            count_access(address, size);
            with_exposed_provenance_mut(address)
        }
    };
    require(pointer.addr().is_multiple_of(align), format_args!("makes a misaligned {align}-byte access"));
    pointer
}

#[track_caller]
pub(crate) unsafe fn load_bytes(from: Address, to: *mut u8, size: usize, piece: usize) {
    // SAFETY: `from` holds `size` bytes, and `to` is the thread's own room for them.
    unsafe { to.copy_from_nonoverlapping(locate(from, size, piece, Access::Read), size) }
}

#[track_caller]
pub(crate) unsafe fn load_input(from: Address, to: *mut u8, size: usize, piece: usize) {
    // SAFETY: `from` holds `size` bytes, or stands for them, and `to` is the thread's own room for them.
    unsafe {
        match from {
            Address::Constant(address @ computed::START..) => {
                require(
                    address.is_multiple_of(piece),
                    format_args!("makes a misaligned {piece}-byte access"),
                );
                computed::load(address, to, size)
            }
            _ => load_bytes(from, to, size, piece),
        }
    }
}

#[track_caller]
pub(crate) unsafe fn store_bytes(to: Address, from: *const u8, size: usize, piece: usize) {
    // SAFETY: `from` is the thread's own `size` bytes, and `to` has room for them.
    unsafe { from.copy_to_nonoverlapping(locate(to, size, piece, Access::Write), size) }
}

#[track_caller]
pub(crate) unsafe fn store_relaxed(to: Address, from: *const u8, size: usize) {
    let to = locate(to, size, size, Access::AtomicWrite);
    // SAFETY: both hold `size` bytes, and only such stores touch `to` meanwhile.
    (0..size).for_each(|i| unsafe { AtomicU8::from_ptr(to.add(i)).store(from.add(i).read(), Relaxed) });
}

pub(crate) unsafe fn prefetch(_: Address) {}

macro_rules! atomics {
    ($name:ident, $cell:ty, $word:ty, $signed:ty, $float:ty) => {
        #[track_caller]
        pub(crate) unsafe fn $name(at: Address, op: Atomic, value: $word) -> $word {
            let access = match op {
                Atomic::Load => Access::AtomicRead,
                Atomic::Store => Access::AtomicWrite,
                _ => Access::AtomicUpdate,
            };
            let pointer = locate(at, size_of::<$word>(), size_of::<$word>(), access);
            let next = |old: $word| match op {
                Atomic::Load => old,
                Atomic::Exchange(expected) if expected as $word != old => old,
                Atomic::Store | Atomic::Swap | Atomic::Exchange(_) => value,
                Atomic::Add | Atomic::Accumulate => old.wrapping_add(value),
                Atomic::AddFloat | Atomic::AccumulateFloat => {
                    (<$float>::from_bits(old) + <$float>::from_bits(value)).to_bits()
                }
                Atomic::MinUnsigned => old.min(value),
                Atomic::MaxUnsigned => old.max(value),
                Atomic::MinSigned => (old as $signed).min(value as $signed) as $word,
                Atomic::MaxSigned => (old as $signed).max(value as $signed) as $word,
                Atomic::And => old & value,
                Atomic::Or => old | value,
                Atomic::Xor => old ^ value,
            };
            // SAFETY: the caller passes a word that only atomics touch meanwhile; `locate` checked its
            // alignment.
            let cell = unsafe { <$cell>::from_ptr(pointer.cast()) };
            let outcome =
                cell.fetch_update(Relaxed, Relaxed, |old| Some(next(old)).filter(|&new| new != old));
            let may_wait =
                matches!(op, Atomic::Load | Atomic::Swap | Atomic::Exchange(_) | Atomic::Add | Atomic::Or);
            hooks::after_atomic(pointer.addr(), may_wait && outcome.is_err());
            outcome.unwrap_or_else(|old| old)
        }
    };
}

atomics!(atomic32, AtomicU32, u32, i32, f32);
atomics!(atomic64, AtomicU64, u64, i64, f64);
