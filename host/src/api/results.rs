//! New results: allocates them, and hands them to the user once queued work fills them.
//!
//! New memory is uninitialised, so each function here rests on the promise that an algorithm writes all of it.

use crate::algorithms::permute::{copy, copy_all};
use crate::array::column::{Column, FlatColumnMut};
use crate::array::operands::FlatOperandsMut;
use crate::array::scratch::Scratch;
use crate::array::source::{Element, Flat, Kind};
use crate::error::Result;
use crate::runtime::backend::{ALIGN, Memory};
use crate::runtime::device::Device;
use bytemuck::Pod;
use warpcraft_kernels::io::columns::{Columns, MAX_COLUMNS};

/// The vectors or arrays, of the kind `K`, that hold a result with the columns `C`.
pub(crate) type New<C, K> = <<C as Columns>::Item as Element<C>>::Owned<K>;

/// Room for a result that holds `C`.
pub(crate) fn uninitialised<C: Columns>(device: &Device, shape: &[usize]) -> Result<Scratch> {
    const { assert!(align_of::<C>() <= ALIGN, "an element may be aligned to at most 256 bytes") };
    Scratch::new(device, C::SIZES, shape)
}

/// Hands a result to the user.
///
/// # Safety
/// Queued work writes every element.
pub(crate) unsafe fn own<C: Columns<Item: Element<C>>, K: Kind>(result: Scratch) -> New<C, K> {
    // SAFETY: queued work writes every element.
    unsafe { <C::Item as Element<C>>::own::<K>(result) }
}

/// Hands the first `len` elements of a result to the user.
///
/// # Safety
/// Queued work writes those elements.
pub(crate) unsafe fn own_front<C: Columns<Item: Element<C>>>(
    mut result: Scratch,
    len: usize,
) -> Result<New<C, Flat>> {
    result.truncate(len);
    let result = snug(result)?;
    // SAFETY: the result is now only the elements that are written, or a copy of them.
    Ok(unsafe { own::<C, Flat>(result) })
}

/// A result that was cut short, or a copy if it fills less than half its memory.
pub(crate) fn snug(result: Scratch) -> Result<Scratch> {
    let columns = result.operands();
    if columns.len() >= result.capacity() / 2 {
        return Ok(result);
    }
    let sizes = Vec::from_iter(columns.columns().iter().map(|column| column.size));
    let mut copy = Scratch::new(columns.device(), &sizes, columns.shape())?;
    copy_all(copy.operands_mut().strided(), &columns.strided())?;
    Ok(copy)
}

/// A new result of `shape`.
///
/// # Safety
/// `write` queues work that writes every element, unless it fails.
pub(crate) unsafe fn produce<C: Columns<Item: Element<C>>, K: Kind>(
    device: &Device,
    shape: &[usize],
    write: impl FnOnce(FlatOperandsMut<'_>) -> Result<()>,
) -> Result<New<C, K>> {
    let mut result = uninitialised::<C>(device, shape)?;
    write(result.operands_mut())?;
    // SAFETY: `write` succeeded, so queued work writes every element.
    Ok(unsafe { own::<C, K>(result) })
}

/// A new flat result of at most `most` elements.
///
/// # Safety
/// `write` queues work that writes a count and that many elements, unless it fails.
pub(crate) unsafe fn counted<C: Columns<Item: Element<C>>>(
    device: &Device,
    most: usize,
    write: impl FnOnce(FlatOperandsMut<'_>, FlatColumnMut<'_>) -> Result<()>,
) -> Result<New<C, Flat>> {
    let mut result = uninitialised::<C>(device, &[most])?;
    let len = count(device, |count| write(result.operands_mut(), count))?;
    // SAFETY: `write` succeeded, so `len` elements are written.
    unsafe { own_front::<C>(result, len) }
}

/// A contiguous copy of a column of `T`s.
pub(crate) fn copied<T: Pod, K: Kind>(from: Column<'_>) -> Result<K::Owned<T>> {
    // SAFETY: a copy writes every element of its destination.
    unsafe { produce::<(T,), K>(from.device, from.shape(), |to| copy(to.into_column().strided(), from)) }
}

/// Waits for the one element that `write` queues. The device writes it straight into host memory, to spare a copy.
pub(crate) fn fetch<C: Columns>(
    device: &Device,
    write: impl FnOnce(FlatOperandsMut<'_>) -> Result<()>,
) -> Result<C::Item> {
    let mut result = Scratch::in_memory(device, C::SIZES, &[], Memory::Pinned)?;
    for column in result.operands_mut().into_columns() {
        // SAFETY: the column is one element of new host memory, which no queued work uses yet.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(column.address).write_bytes(0, column.size) };
    }
    // It waits even after a failure, so that nothing writes the memory once it is freed.
    write(result.operands_mut()).and(device.synchronize())?;
    // SAFETY: each column is one initialised element in host memory, and the work on it has ended.
    Ok(unsafe { C::read_host(&result.operands().pointers::<C>(device), [0; MAX_COLUMNS]) })
}

/// [`fetch`] for a count.
pub(crate) fn count(device: &Device, write: impl FnOnce(FlatColumnMut<'_>) -> Result<()>) -> Result<usize> {
    fetch::<(u64,)>(device, |count| write(count.into_column())).map(|count| count as usize)
}

/// [`fetch`] for a byte that is 0 or 1.
pub(crate) fn flag(device: &Device, write: impl FnOnce(FlatColumnMut<'_>) -> Result<()>) -> Result<bool> {
    fetch::<(u8,)>(device, |flag| write(flag.into_column())).map(|flag| flag != 0)
}
