//! Turns errors and panics into a status and a message.

use crate::BrightenStatus;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpcraft::ErrorKind;

pub struct Failure(pub BrightenStatus, pub String);

impl From<warpcraft::Error> for Failure {
    fn from(error: warpcraft::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Shape | ErrorKind::InvalidArgument => BrightenStatus::InvalidArgument,
            ErrorKind::OutOfMemory => BrightenStatus::OutOfMemory,
            _ => BrightenStatus::DeviceFailed,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function. A panic that left one would abort the caller's process.
pub fn guarded(work: impl FnOnce() -> Result<(), Failure>) -> BrightenStatus {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.err().unwrap_or(Failure(BrightenStatus::Ok, String::new())),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Failure(BrightenStatus::Panicked, text.unwrap_or("a panic with no message").into())
        }
    };
    // A thread that is ending has nowhere to keep it.
    _ = MESSAGE.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

pub fn last_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_its_message() {
        assert_eq!(guarded(|| panic!("out of {}", std::hint::black_box("luck"))), BrightenStatus::Panicked);
        // SAFETY: the message lasts until the next call.
        assert_eq!(unsafe { std::ffi::CStr::from_ptr(last_message()) }, c"out of luck");
    }
}
