//! Pairs off the keys of two sorted columns.

use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::map::each::each;
use crate::algorithms::map::fill::fill;
use crate::algorithms::search::search;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::array::scratch::Scratch;
use crate::error::Result;
use warpcraft_kernels::table::Matches;

/// A byte for each key, which is 1 if it has a partner among the others, or without `marks_paired` if it has none. If the keys
/// are not sorted, the one `u32` of `unsorted` is set.
pub(crate) fn mark_matches(
    [keys, others]: [FlatColumn<'_>; 2],
    format: KeyFormat,
    marks_paired: bool,
    mut unsorted: FlatColumnMut<'_>,
) -> Result<Scratch> {
    assert_eq!(unsorted.len(), 1);
    let (device, firsts) = (keys.device, keys.sliced(0, .., Matches::<u8>::TILE as isize)?);
    let (mut marks, mut bounds) =
        (Scratch::flat(device, 1, keys.len())?, Scratch::flat(device, 8, firsts.len() + 1)?);
    search(
        others.strided(),
        format,
        firsts,
        false,
        bounds.column_mut().range(..firsts.len())?.strided().into(),
    )?;
    fill(bounds.column_mut().range(firsts.len()..)?.strided(), &(others.len() as u64).to_ne_bytes())?;
    by_width!(keys.size, K => {
        let job = Matches::<K> {
            keys: keys.ptr(device),
            others: others.ptr(device),
            bounds: bounds.column().ptr(device),
            marks: marks.column_mut().ptr_mut(device),
            unsorted: unsorted.ptr_mut(device),
            len: others.len(),
            ranking: format.ranking(),
            marks_paired,
        };
        // SAFETY: there is a mark for each key, and a bound for each tile and for the end. None is above the others' length.
        unsafe { each(device, keys.len(), job) }
    })?;
    Ok(marks)
}
