//! Where a handle's kernels leave word of bad input, and the errors that this becomes at the next wait.

use crate::error::{Result, error};
use crate::runtime::backend::{Backend, Memory};
use std::ptr::with_exposed_provenance_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use warpcraft_kernels::io::fault::{Fault, Faults};
use warpcraft_std::global::Global;

const BYTES: usize = 24;

/// Three words of pinned memory, claimed on first use. A wait reads them with no copy.
#[derive(Default)]
pub(crate) struct Mailbox {
    address: OnceLock<usize>,
    /// Whether any kernel has been given the address.
    lent: AtomicBool,
    /// Whether such a kernel may be replayed from a graph after the handle is gone.
    outlived: AtomicBool,
}

impl Mailbox {
    fn open(&self, backend: &dyn Backend) -> Result<usize> {
        if self.address.get().is_none() {
            let address = backend.allocate(BYTES, Memory::Pinned)?;
            // SAFETY: it was just allocated, and is freed only if another thread's got there first.
            unsafe {
                with_exposed_provenance_mut::<u8>(address).write_bytes(0, BYTES);
                self.address.set(address).unwrap_or_else(|_| backend.free(address, BYTES, Memory::Pinned));
            }
        }
        Ok(*self.address.wait())
    }

    /// Claims the words now, since nothing may be pinned while a graph is captured.
    pub(crate) fn open_for_graphs(&self, backend: &dyn Backend) -> Result<()> {
        self.outlived.store(true, Relaxed);
        self.open(backend).map(drop)
    }

    pub(crate) fn lend(&self, backend: &dyn Backend) -> Result<Faults> {
        self.lent.store(true, Relaxed);
        self.open(backend).map(|address| Faults(Global::new(address, address..address + BYTES, true)))
    }

    /// The error that a kernel has left, if any. Unless it `stays`, it is then forgotten.
    pub(crate) fn read(&self, stays: bool) -> Result<()> {
        let Some(&address) = self.address.get() else { return Ok(()) };
        // SAFETY: the words live as long as `self`, and only atomics touch them.
        let words = unsafe { &*with_exposed_provenance_mut::<[AtomicU64; 3]>(address) };
        let number = if stays { words[0].load(Acquire) } else { words[0].swap(0, Acquire) };
        let Some(fault) = Fault::ALL.into_iter().find(|&fault| fault as u64 == number) else { return Ok(()) };
        let [found, limit] = [1, 2].map(|word| words[word].load(Relaxed));
        Err(match fault {
            Fault::Index | Fault::SignedIndex | Fault::NarrowIndex => {
                let index: i128 = match fault {
                    Fault::SignedIndex => (found as i64).into(),
                    Fault::NarrowIndex => (found as i32).into(),
                    _ => found.into(),
                };
                error!(
                    InvalidArgument,
                    "a gather, scatter or lookup since the last wait skipped index {index}, which is out of range for length {limit}"
                )
            }
            Fault::Offset => error!(
                InvalidArgument,
                "offset number {found} is wrong: the offsets of segments must start at 0, never fall, and end at the length, {limit}, so there is one more than there are segments"
            ),
            Fault::Room => error!(
                Shape,
                "an output with room for {limit} elements was too short for {found}, and holds only the first"
            ),
            Fault::Logits => error!(
                InvalidArgument,
                "cannot sample from row {found} of the logits, which has a NaN or only -inf"
            ),
            Fault::OutOfReach => error!(InvalidArgument, "a stencil read past its REACH"),
            Fault::NoOrder => error!(
                InvalidArgument,
                "the comparator is no strict weak order, as `<` is not with a NaN; every element is still there, but they are not sorted"
            ),
            Fault::Unsorted => error!(
                InvalidArgument,
                "the inputs of a merge are not sorted, or its comparator is no order; the result has every element, but is not sorted"
            ),
        })
    }

    /// Frees the words once no kernel can write them. Those that a graph may still write are left for good.
    pub(crate) fn close(&mut self, backend: &dyn Backend) {
        let (lent, outlived) = (*self.lent.get_mut(), *self.outlived.get_mut());
        if let Some(address) = self.address.take().filter(|_| !lent || (!outlived && backend.wait().is_ok()))
        {
            // SAFETY: `open` allocated it so, and nothing that could use it is queued.
            unsafe { backend.free(address, BYTES, Memory::Pinned) };
        }
    }
}
