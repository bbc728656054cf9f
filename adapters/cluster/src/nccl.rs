//! NCCL as a [`Transport`]. Its library is opened at run time.

use crate::transport::{Message, Transport};
use libloading::{Library, Symbol};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;
use warpcraft::__private::adapters::{error, in_context};
use warpcraft::{Device, ErrorKind, Result};

const LIBRARY: &str = "libnccl.so.2";
/// `ncclUint8`.
const BYTES: c_int = 1;

/// What the ranks of one communicator all name it by.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Id(pub(crate) [u8; 128]);

/// Calls a function of NCCL's, and turns its status into a `Result`. The arguments must be those that it declares.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),*)) => {
        function::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name))
            .and_then(|function| check(function($($argument),*), stringify!($name)))
    };
}

/// # Safety
/// `F` is the type of the function.
unsafe fn function<F>(name: &str) -> Result<Symbol<'static, F>> {
    // SAFETY: loading NCCL runs only its own initialisers.
    static NCCL: LazyLock<Result<Library, libloading::Error>> =
        LazyLock::new(|| unsafe { Library::new(LIBRARY) });
    let missing = |cause: &libloading::Error| {
        let cause = std::error::Error::source(cause).unwrap_or(cause);
        error(
            ErrorKind::Unavailable,
            format_args!("several GPUs need NCCL 2.7 or later, and {LIBRARY} on the library path: {cause}"),
        )
    };
    // SAFETY: `F` is the type of the function.
    unsafe { NCCL.as_ref().map_err(missing)?.get(name) }.map_err(|cause| missing(&cause))
}

fn check(status: c_int, name: &str) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: this is the function's type, and it gives a static string.
    let words = unsafe {
        CStr::from_ptr(function::<unsafe extern "C" fn(c_int) -> *const c_char>("ncclGetErrorString")?(
            status,
        ))
    };
    Err(error(ErrorKind::Driver, format_args!("{name} failed: {}", words.to_string_lossy())))
}

pub(crate) struct Nccl {
    communicator: *mut c_void,
    device: Device,
}

impl Nccl {
    /// Loads the library, and on the first rank makes an id.
    pub(crate) fn id(rank: usize) -> Result<Id> {
        let (mut id, mut version) = (Id([0; 128]), 0);
        // SAFETY: each call writes its one argument.
        unsafe {
            if rank == 0 {
                call!(ncclGetUniqueId(&mut id => *mut Id))
            } else {
                call!(ncclGetVersion(&mut version => *mut c_int))
            }
        }?;
        Ok(id)
    }

    /// Every rank calls it, with the first one's id.
    pub(crate) fn join(device: &Device, id: Id, rank: usize, size: usize) -> Result<Self> {
        let mut communicator = null_mut();
        // SAFETY: it writes one handle, for the GPU whose context is current.
        in_context(device, &mut || unsafe {
            call!(ncclCommInitRank(&mut communicator => *mut *mut c_void, size as c_int => c_int, id => Id, rank as c_int => c_int))
        })?;
        Ok(Self { communicator, device: device.clone() })
    }
}

impl Transport for Nccl {
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message]) -> Result<()> {
        let stream = self.device.raw_stream().expect("NCCL is only for GPUs");
        macro_rules! queue {
            ($name:ident, $messages:expr) => {
                $messages.iter().try_for_each(|(rank, bytes)| {
                    call!($name(bytes.start => usize, bytes.len() => usize, BYTES => c_int, *rank as c_int => c_int, self.communicator => *mut c_void, stream => *mut c_void))
                })
            };
        }
        // SAFETY: the messages are borrowed device memory, and run on the device's own stream. Each has its partner.
        in_context(&self.device, &mut || unsafe {
            call!(ncclGroupStart())?;
            let queued = queue!(ncclSend, sends).and_then(|()| queue!(ncclRecv, receives));
            queued.and(call!(ncclGroupEnd()))
        })
    }
}

impl Drop for Nccl {
    fn drop(&mut self) {
        // SAFETY: the communicator is not used again, and every call has waited for its messages.
        _ = in_context(&self.device, &mut || unsafe {
            call!(ncclCommDestroy(self.communicator => *mut c_void))
        });
    }
}
