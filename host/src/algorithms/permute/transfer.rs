//! Copies to and from the host. Each waits, even after a failure, so that the host's memory is free again.

use super::contiguous::{ContiguousInput, ContiguousOutput};
use crate::array::column::{Column, ColumnMut, Elements};
use crate::error::{Result, error};
use crate::runtime::backend::Direction;
use crate::runtime::backend::host::advise_huge_pages;
use bytemuck::Pod;

/// # Safety
/// The column is one run, and the host has as many bytes at this address. The side that is written is borrowed exclusively.
unsafe fn transfer(column: &Elements<'_>, host: usize, direction: Direction) -> Result<()> {
    let host = host..host + column.len() * column.size;
    if host.is_empty() {
        return Ok(());
    }
    // SAFETY: both ranges are valid and apart, and the wait below ends the copy before the caller's borrows end.
    let queued = unsafe { column.device.backend().transfer(column.address, &[host], direction) };
    queued.and(column.device.synchronize())
}

/// Fills a column, in row-major order, from as many bytes on the host.
pub(crate) fn upload(to: ColumnMut<'_>, from: &[u8]) -> Result<()> {
    assert_eq!(to.len() * to.size, from.len());
    ContiguousOutput::to_write(to)?.write(|to| {
        let to = to.into_column();
        // SAFETY: the column is one run of as many bytes as the slice, and is borrowed exclusively.
        unsafe { transfer(&to, from.as_ptr().expose_provenance(), Direction::Upload) }
    })
}

/// Reads a column, in row-major order, into as many bytes on the host.
pub(crate) fn download(to: &mut [u8], from: Column<'_>) -> Result<()> {
    assert_eq!(to.len(), from.len() * from.size);
    let flat = ContiguousInput::of(from)?;
    // SAFETY: the column is one run of as many bytes as the slice, which is borrowed exclusively.
    unsafe { transfer(&flat.column(), to.as_mut_ptr().expose_provenance(), Direction::Download) }
}

/// An empty vector with room for `len` elements.
pub(crate) fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::<T>::new();
    elements.try_reserve_exact(len).map_err(|_| {
        error!(OutOfMemory, "the host has no room for {len} elements of {} bytes", size_of::<T>())
    })?;
    advise_huge_pages(elements.as_ptr().expose_provenance(), len * size_of::<T>());
    Ok(elements)
}

/// [`download`] into a new vector, which is not cleared first.
pub(crate) fn download_vec<T: Pod>(from: Column<'_>) -> Result<Vec<T>> {
    assert_eq!(size_of::<T>(), from.size);
    let len = from.len();
    let mut elements = host_vec::<T>(len)?;
    let flat = ContiguousInput::of(from)?;
    // SAFETY: the new vector has room for the column's one run, and the transfer fills that room.
    unsafe {
        transfer(&flat.column(), elements.as_mut_ptr().expose_provenance(), Direction::Download)?;
        elements.set_len(len);
    }
    Ok(elements)
}
