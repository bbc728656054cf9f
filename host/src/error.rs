//! The one error type.

use std::fmt;

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A length, shape, axis or range does not fit the data.
    Shape,
    /// Data of two device handles met.
    DeviceMismatch,
    /// There is too little memory. The data is as it was, and the device still works.
    OutOfMemory,
    /// An argument or a setting has a value that makes no sense.
    InvalidArgument,
    /// The device cannot run a launch of this size.
    Grid,
    /// The device, its driver, or something that it would need for this call is not there.
    Unavailable,
    /// A kernel's PTX is missing, cannot be loaded, or does not match its launcher.
    Ptx,
    /// An op or kernel panicked or misbehaved. On a GPU that ends the context of every handle.
    Trap,
    /// The driver failed in some other way.
    Driver,
    /// A [batch](crate::batch) was stopped by its report of progress.
    Cancelled,
}

/// What went wrong, in words that say what was asked, what was found and what to do.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// `main` and `unwrap` print errors this way, so it is the message as written, unescaped.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

/// An error of a kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)*))
    };
}

/// Returns such an error unless a condition holds.
macro_rules! ensure {
    ($holds:expr, $($error:tt)*) => {
        let holds: bool = $holds;
        let true = holds else { return Err($crate::error::error!($($error)*)) };
    };
}

pub(crate) use {ensure, error};
