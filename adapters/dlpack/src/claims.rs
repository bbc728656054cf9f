//! The borrow checker cannot see that two imported tensors share memory, so this list does.

use crate::invalid;
use dlpark::ffi::DLDevice;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpcraft::Result;

struct Entry {
    place: DLDevice,
    bytes: Range<usize>,
    is_written: bool,
}

fn entries() -> MutexGuard<'static, BTreeMap<u64, Entry>> {
    static ENTRIES: Mutex<BTreeMap<u64, Entry>> = Mutex::new(BTreeMap::new());
    ENTRIES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Entry {
    fn clashes_with(&self, other: &Self) -> bool {
        let overlaps = self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end);
        self.place == other.place && overlaps && (self.is_written || other.is_written)
    }
}

/// The right to read some bytes, and once it is upgraded to write them.
#[derive(Debug)]
pub(crate) struct Claim(u64);

impl Claim {
    pub(crate) fn new(place: DLDevice, bytes: Range<usize>) -> Result<Self> {
        let mut entries = entries();
        let number = entries.last_key_value().map_or(0, |(last, _)| last + 1);
        enter(&mut entries, number, Entry { place, bytes, is_written: false }).map(|()| Self(number))
    }

    pub(crate) fn upgrade(&mut self) -> Result<()> {
        let mut entries = entries();
        let Entry { place, bytes, .. } = &entries[&self.0];
        let entry = Entry { place: *place, bytes: bytes.clone(), is_written: true };
        enter(&mut entries, self.0, entry)
    }
}

fn enter(entries: &mut BTreeMap<u64, Entry>, number: u64, entry: Entry) -> Result<()> {
    if entries.iter().any(|(&other, known)| other != number && known.clashes_with(&entry)) {
        return Err(invalid(
            "it overlaps another imported tensor, and one of the two is written; pass a copy",
        ));
    }
    entries.insert(number, entry);
    Ok(())
}

impl Drop for Claim {
    fn drop(&mut self) {
        entries().remove(&self.0);
    }
}
