//! The first `k` of each row's stable order, in one read of the row.
//!
//! Cut a row into chunks, and order those by their best element. An element outside the first `k` chunks has `k`
//! better ones, so only those chunks need sorting. No input is slower than another.

use super::{Cargo, Rows, in_rows, index_size, order_of, sort_rows};
use crate::algorithms::copy::copy;
use crate::algorithms::each::each;
use crate::algorithms::indexed::Picking;
use crate::algorithms::numbers::{Numbers, by_width};
use crate::algorithms::reduce::reduce;
use crate::algorithms::staged::{Fresh, Staged};
use crate::error::Result;
use crate::operands::{Column, Operands};
use warpcraft_kernels::sort::Resolve;
use warpcraft_std::divisor::Divisor;

/// Writes the first `k` numbers of each row along the last axis, and their indices.
///
/// # Safety
/// `k` is at most a row's length. The outputs are writable, lie apart, and have `k` elements for each row: numbers
/// of the same type, and indices that are wide enough.
pub(crate) unsafe fn top(
    numbers: Numbers<'_>,
    k: usize,
    values: &Operands<'_>,
    indices: &Operands<'_>,
) -> Result<()> {
    let (_, rows) = in_rows(&numbers.column.into(), numbers.column.layout.rank().checked_sub(1))?;
    if values.len() == 0 {
        return Ok(());
    }
    let staged = Staged::to_read(numbers.column)?;
    let numbers = numbers.like(staged.column());
    // SAFETY: the caller's contract.
    unsafe {
        let (values, indices) = (Staged::to_write(values)?, Staged::to_write(indices)?);
        indices.write(|indices| {
            if k == rows.len {
                return values.write(|values| {
                    sort_rows(numbers, rows, Cargo::Indices(indices.0[0], Some(values.0[0])))
                });
            }
            match (rows.len / k).isqrt().ilog2() {
                0 | 1 => first_of_order(numbers, rows, k, indices.0[0]),
                chunk_bits => by_chunks(numbers, rows, k, chunk_bits, indices.0[0]),
            }?;
            values.write(|values| {
                Picking::within_rows(indices.0[0], rows.count, rows.len).gather(&numbers.column, &values.0[0])
            })
        })
    }
}

/// Sorts whole rows for the first `k` indices of each.
unsafe fn first_of_order(numbers: Numbers<'_>, rows: Rows, k: usize, found: Column<'_>) -> Result<()> {
    // SAFETY: the caller's contract, and the scratch has an index for each number.
    unsafe {
        let order = Fresh::new(found.device, &[found.size], &[numbers.column.len()])?;
        sort_rows(numbers, rows, Cargo::Indices(order.column(), None))?;
        copy(&Rows { len: k, ..rows }.part(found, 0..k)?, &rows.part(order.column(), 0..k)?)
    }
}

unsafe fn by_chunks(
    numbers: Numbers<'_>,
    rows: Rows,
    k: usize,
    chunk_bits: u32,
    found: Column<'_>,
) -> Result<()> {
    let (device, size, chunk) = (found.device, numbers.column.size, 1 << chunk_bits);
    let (chunks, chosen) = (Rows { len: rows.len / chunk, ..rows }, Rows { len: k, ..rows });
    // The ragged end of a row is always among the candidates.
    let (end, candidates) = (chunks.len * chunk, Rows { len: k * chunk + rows.len % chunk, ..rows });
    let best = Fresh::new(device, &[size], &[rows.count, chunks.len])?;
    let picks = Fresh::new(device, &[index_size(device, chunks.len)], &[rows.count * k])?;
    let kept = Fresh::new(device, &[size], &[rows.count * candidates.len])?;
    let whole = Operands::from(rows.part(numbers.column, 0..end)?)
        .relaid(|it| it.reshaped(&[rows.count, chunks.len, chunk]))?;
    // SAFETY: the caller's contract, and each scratch column is as long as its rows.
    unsafe {
        let last_axis = std::array::from_fn(|axis| axis == 2);
        by_width!(size, K => reduce::<_, (K,), (K,)>(numbers.ranking::<K>(), &whole, last_axis, &best.operands()))?;
        first_of_order(
            Numbers::unsigned(best.column().flattened("rank chunks")?),
            chunks,
            k,
            picks.column(),
        )?;
        // Candidates in the order of the row give ties to the first.
        sort_rows(Numbers::unsigned(picks.column()), chosen, Cargo::Nothing)?;
        let picking =
            Picking { shape: [chunks.len, chunk], ..Picking::within_rows(picks.column(), rows.count, 0) };
        picking.gather(&numbers.column, &kept.column())?;
        copy(
            &candidates.part(kept.column(), k * chunk..candidates.len)?,
            &rows.part(numbers.column, end..rows.len)?,
        )?;
        let places = order_of(numbers.like(kept.column()), candidates)?;
        let job = Resolve {
            places: places.column().indices(false),
            chunks: picks.column().indices(false),
            found: found.indices(true),
            k: Divisor::new(k),
            candidates: candidates.len,
            end: end as u64,
            chunk_bits,
        };
        each(device, found.len(), job)
    }
}
