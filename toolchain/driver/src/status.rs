//! Keeps the driver's codes within cust's enum, and remembers what they were.

use std::cell::Cell;

pub(crate) const NO_DEVICE: u32 = 100;
pub(crate) const NOT_FOUND: u32 = 500;
const UNKNOWN: u32 = 999;

thread_local! {
    static LAST_FAILURE: Cell<u32> = const { Cell::new(UNKNOWN) };
}

/// The address of this thread's code. It is a symbol, as `__errno_location` is, so that all the versions of this
/// crate in a program share one code, whichever of them the linker takes the driver functions from.
#[cfg_attr(not(hidden_symbols), unsafe(no_mangle))]
pub(crate) extern "C" fn warpcraft_driver_failure_location() -> *mut u32 {
    LAST_FAILURE.with(Cell::as_ptr)
}

mod linked {
    unsafe extern "C" {
        pub(super) safe fn warpcraft_driver_failure_location() -> *mut u32;
    }
}

/// The code of this thread's last failed call through cust, exactly as the driver gave it.
///
/// ```
/// if cust::init(cust::CudaFlags::empty()).is_err() {
///     println!("The driver's code was {}", warpcraft_driver::last_failure());
/// }
/// ```
pub fn last_failure() -> u32 {
    // SAFETY: the address is of this thread's own cell, which has no destructor and is never borrowed.
    unsafe { *linked::warpcraft_driver_failure_location() }
}

/// Records a failure, and gives the code that cust is to receive.
#[cold]
pub(crate) fn translate(code: u32) -> u32 {
    // SAFETY: the address is of this thread's own cell, which has no destructor and is never borrowed.
    unsafe { *linked::warpcraft_driver_failure_location() = code };
    match code {
        1..=8 | 34 | 100..=102 | 200..=202 | 205..=224 | 300..=304 | 400 | 401 | 500 | 600 => code,
        700..=705 | 708..=720 | 800..=809 | 900..=911 => code,
        _ => UNKNOWN,
    }
}
