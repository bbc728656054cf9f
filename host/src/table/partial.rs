//! Groups rows that come in parts. Each part gives an accumulator for each of its keys, and those are merged later.

use super::group::{canonical, group_by};
use super::groups::{Sorted, row_numbers};
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::indexed::gathered;
use crate::algorithms::reduce::is_sum;
use crate::algorithms::reduce::partial::{self, Combined};
use crate::api::offsets::Offsets;
use crate::api::results::{own, produce, snug};
use crate::array::column::FlatColumn;
use crate::array::layout::Layout;
use crate::array::source::Flat;
use crate::array::{DeviceSlice, DeviceVec};
use crate::error::{ErrorKind, Result, ensure};
use crate::expr::node::Columns;
use bytemuck::Pod;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

/// The distinct keys in order, and the bytes of an accumulator for each.
pub fn partial_groups<K: Number, V: Number, R: Reduce<V, Output: Pod>>(
    keys: DeviceSlice<'_, K>,
    values: DeviceSlice<'_, V>,
    op: R,
) -> Result<(DeviceVec<K>, DeviceVec<u8>)> {
    ensure!(!R::__INDEXED, InvalidArgument, "an op that gives an index cannot group rows that come in parts");
    let (key_column, value_column) = (keys.column, values.column);
    ensure!(
        key_column.len() == value_column.len(),
        Shape,
        "cannot group {} values by {} keys",
        value_column.len(),
        key_column.len()
    );
    key_column.device.expect_same("the array of values", value_column.device)?;
    // A sum is its own accumulator, so it can take the faster methods, if there is room for their table.
    if is_sum::<R, V>() {
        match group_by(keys).aggregate::<_, [((V,), (R::Output,)); 1]>((values, op)) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
            outcome => return outcome.map(|(keys, sums)| (keys, sums.into_bytes())),
        }
    }
    let groups = Sorted::of(
        Columns::stored(key_column),
        KeyFormat::of::<K>(),
        None,
        Some(&Columns::stored(value_column)),
    )?;
    let totals = partial::in_segments::<R, (V,), (R::Output,)>(
        op,
        groups.order().strided(),
        groups.offsets.column().strided(),
    )?;
    // SAFETY: queued work writes a key and an accumulator for each group.
    Ok(unsafe { (own::<(K,), Flat>(snug(groups.codes)?), own::<(u8,), Flat>(totals.into_bytes())) })
}

/// Each distinct key in order, and the result of its accumulators, which are combined in their order.
///
/// # Safety
/// The bytes are aligned accumulators of this op, one for each key.
pub unsafe fn merge_groups<K: Number, V: Number, R: Reduce<V, Output: Pod>>(
    keys: DeviceSlice<'_, K>,
    accumulators: DeviceSlice<'_, u8>,
    op: R,
) -> Result<(DeviceVec<K>, DeviceVec<R::Output>)> {
    let (keys, bytes) = (keys.column, accumulators.column);
    assert!(bytes.device == keys.device && bytes.len() == keys.len() * size_of::<R::Acc>());
    // SAFETY: these are the same borrowed bytes.
    let accumulators =
        unsafe { FlatColumn::at(keys.device, bytes.address, size_of::<R::Acc>(), Layout::flat(keys.len())) };
    let groups = Sorted::of(
        Columns::stored(keys),
        KeyFormat::of::<K>(),
        None,
        Some(&row_numbers(keys.device, keys.shape())?),
    )?;
    let (accumulators, offsets) =
        (gathered(accumulators, groups.order())?, Offsets::of(groups.lengths.column(), 8)?);
    // SAFETY: the offsets divide the accumulators among the groups, and queued work writes a key and a result for each.
    unsafe {
        let results = produce::<(R::Output,), Flat>(keys.device, &[groups.count()], |results| {
            partial::combine::<R, (V,), (R::Output,)>(
                op,
                accumulators.column(),
                offsets.column(),
                Combined::Results(results),
            )
        })?;
        Ok((own::<(K,), Flat>(canonical(snug(groups.codes)?, K::__KIND)?), results))
    }
}
