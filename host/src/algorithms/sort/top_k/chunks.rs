//! Top-k on the CPU, and of more elements than a block holds.
//!
//! Cut a row into chunks, and order those by their best element. An element outside the first `k` chunks has
//! `k` better ones, so only those chunks need sorting. This is the delegate method of Dr. Top-k (Gaihre et
//! al., SC 2021), with sorts for both of its selections, so that no input is slower than another.

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::map::each::each;
use crate::algorithms::permute::copy;
use crate::algorithms::permute::indexed::Picking;
use crate::algorithms::reduce::reduce;
use crate::algorithms::sort::{Arrays, Rows, Sort, argsort_rows, index_size, order_of};
use crate::array::column::{Column, Contiguous, FlatColumn, FlatColumnMut};
use crate::array::scratch::Scratch;
use crate::error::Result;
use std::ops::Range;
use warpcraft_kernels::sort::TopKIndices;
use warpcraft_std::divisor::Divisor;

/// Writes the indices of the first `k` of each row.
pub(super) fn find(
    keys: FlatColumn<'_>,
    format: KeyFormat,
    rows: Rows,
    k: usize,
    found: FlatColumnMut<'_>,
) -> Result<()> {
    match (rows.len / k).isqrt().ilog2() {
        0 | 1 => first_of_order(keys, format, rows, k, found),
        chunk_bits => by_chunks(keys, format, rows, k, chunk_bits, found),
    }
}

/// A range of each row of a flat column, as a matrix.
fn part<Access>(
    column: Column<'_, Access, Contiguous>,
    rows: Rows,
    range: Range<usize>,
) -> Result<Column<'_, Access>> {
    column.reshaped(&[rows.count, rows.len])?.sliced(1, range, 1)
}

/// Sorts whole rows, and keeps the first `k` indices of each.
fn first_of_order(
    keys: FlatColumn<'_>,
    format: KeyFormat,
    rows: Rows,
    k: usize,
    found: FlatColumnMut<'_>,
) -> Result<()> {
    let mut order = Scratch::flat(found.device, found.size, keys.len())?;
    argsort_rows(keys, format, rows, order.column_mut())?;
    copy(part(found, Rows { len: k, ..rows }, 0..k)?, part(order.column(), rows, 0..k)?)
}

fn by_chunks(
    keys: FlatColumn<'_>,
    format: KeyFormat,
    rows: Rows,
    k: usize,
    chunk_bits: u32,
    mut found: FlatColumnMut<'_>,
) -> Result<()> {
    assert_eq!(found.len(), rows.count * k);
    let (device, chunk) = (keys.device, 1 << chunk_bits);
    let chunks = Rows { len: rows.len / chunk, ..rows };
    // What is left of a row after its last whole chunk is always among the candidates.
    let end = chunks.len * chunk;
    let candidates = Rows { len: k * chunk + rows.len % chunk, ..rows };
    let mut best = Scratch::new(device, &[keys.size], &[rows.count, chunks.len])?;
    let mut chosen = Scratch::flat(device, index_size(device, chunks.len), rows.count * k)?;
    let mut kept = Scratch::flat(device, keys.size, rows.count * candidates.len)?;

    let in_chunks = part(keys, rows, 0..end)?.reshaped(&[rows.count, chunks.len, chunk])?;
    let last_axis = std::array::from_fn(|axis| axis == 2);
    by_width!(keys.size, K => {
        reduce::<_, (K,), (K,)>(format.ranking::<K>(), &in_chunks.into(), last_axis, best.operands_mut().strided())
    })?;
    first_of_order(best.column(), KeyFormat::UNSIGNED, chunks, k, chosen.column_mut())?;

    // With the chunks in the order of the row, the stable sort of the candidates gives ties to the first
    // index.
    Sort::new(Arrays::Keys(chosen.column_mut()), KeyFormat::UNSIGNED, Rows { len: k, ..rows }).run()?;
    let picking =
        Picking { shape: [chunks.len, chunk], ..Picking::within_rows(chosen.column(), rows.count, 0) };
    picking.gather(keys, kept.column_mut())?;
    copy(part(kept.column_mut(), candidates, k * chunk..candidates.len)?, part(keys, rows, end..rows.len)?)?;
    let places = order_of(kept.column(), format, candidates)?;

    let job = TopKIndices {
        places: places.column().indices(device),
        chunks: chosen.column().indices(device),
        found: found.indices_mut(device),
        k: Divisor::new(k),
        candidates: candidates.len,
        end: end as u64,
        chunk_bits,
    };
    // SAFETY: each row has `k` results, `k` chosen chunks, and a place among its candidates for each
    // candidate.
    unsafe { each(device, found.len(), job) }
}
