//! The first `k` of each row's stable order, in one read of the row.

mod blocks;
mod chunks;

use super::{Arrays, Sort, in_rows};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::algorithms::permute::indexed::Picking;
use crate::array::column::Column;
use crate::array::operands::OperandsMut;
use crate::error::Result;

/// Writes the first `k` numbers of each row along the last axis, and their indices. `k` is at most a row's
/// length.
pub(crate) fn top_k(
    numbers: Column<'_>,
    format: KeyFormat,
    k: usize,
    values: OperandsMut<'_>,
    indices: OperandsMut<'_>,
) -> Result<()> {
    let (_, rows) = in_rows(numbers.into(), numbers.layout.rank().checked_sub(1))?;
    if values.len() == 0 {
        return Ok(());
    }
    let flat = ContiguousInput::of(numbers)?;
    let keys = flat.column();
    let values = ContiguousOutput::to_write(values)?;
    ContiguousOutput::to_write(indices)?.write(|indices| {
        let mut indices = indices.into_column();
        if k == rows.len {
            return values.write(|values| {
                Sort::new(Arrays::Indices { keys, indices, sorted: Some(values.into_column()) }, format, rows)
                    .run()
            });
        }
        if blocks::suit(&keys, rows, k) {
            return values
                .write(|values| blocks::top_k(keys, format, rows, k, values.into_column(), indices));
        }
        chunks::find(keys, format, rows, k, indices.as_write())?;
        values.write(|values| {
            Picking::within_rows(indices.as_read(), rows.count, rows.len).gather(keys, values.into_column())
        })
    })
}
