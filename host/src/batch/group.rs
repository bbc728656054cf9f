//! Groups each piece by itself, and keeps its groups on the host as a sorted *run*. Then the runs go through the device again, a range
//! of keys at a time, and the accumulators of each key are combined.

use super::columns::{HostColumn, typed};
use super::pipeline::{Piece, SLOTS};
use super::{Batch, ranges, rows_within};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::permute::transfer::host_vec;
use crate::api::Data;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::array::layout::Layout;
use crate::error::{Result, ensure};
use crate::table::partial::{merge_groups, partial_groups};
use bytemuck::Pod;
use std::ops::Range;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

/// The scratch of a grouping that does not grow with its length.
const FIXED_SCRATCH: usize = 128 << 10;

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl Batch<'_> {
    /// Each distinct key in order, and the reduction of its values, as [`table::group_by`](crate::table::group_by) gives them. The
    /// groups need not fit the budget, but the host holds each piece's until the end. An op that gives an index is an error.
    ///
    /// ```
    /// # use warpcraft::{batch::Batch, prelude::*};
    /// let (shops, prices) = ([7u16, 3, 7], [1.0f32, 5.0, 2.0]);
    /// let (shops, means) = Batch::new(&Device::best()?).group_by(&shops, &prices, ops::Mean)?;
    /// assert_eq!((shops, means), (vec![3, 7], vec![5.0, 1.5]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn group_by<K: Number, V: Number, R: Reduce<V, Output: Pod>>(
        &mut self,
        keys: &[K],
        values: &[V],
        op: R,
    ) -> Result<(Vec<K>, Vec<R::Output>)> {
        ensure!(
            keys.len() == values.len(),
            Shape,
            "cannot group {} values by {} keys",
            values.len(),
            keys.len()
        );
        let (sizes, merged_sizes) = ([size_of::<K>(), size_of::<V>()], [size_of::<K>(), size_of::<R::Acc>()]);
        // Beside the slots there are copies for a sort, its scratch, its offsets and its results.
        let row_bytes =
            (SLOTS + 4) * (sizes[0] + sizes[1].max(merged_sizes[1])) + size_of::<R::Output>() + 32;
        self.within_budget(|batch, budget| {
            let rows = rows_within(budget, budget.saturating_sub(FIXED_SCRATCH), row_bytes, &sizes, keys.len())?;
            let columns = [HostColumn::input(keys), HostColumn::input(values)];
            let (pieces, mut runs) = (Vec::from_iter(ranges(keys.len(), rows).iter().map(|rows| Piece::of_rows(&columns, rows))), Vec::new());
            ensure!(pieces.len() <= rows, OutOfMemory, "a budget of {budget} bytes is too small to group {} rows", keys.len());
            let group = |_, piece: Vec<FlatColumnMut<'_>>| {
                let (keys, accumulators) = partial_groups(typed::<K, _>(piece[0].as_read()), typed::<V, _>(piece[1].as_read()), op)?;
                runs.push((keys.to_vec()?, accumulators.to_vec()?));
                Ok(Vec::new())
            };
            // SAFETY: the pieces are ranges of the borrowed slices.
            unsafe { batch.pipeline(&sizes, &pieces, 0.0..0.8, group) }?;

            let buckets = by_width!(sizes[0], U => {
                buckets::<U>(&Vec::from_iter(runs.iter().map(|(keys, _)| bytemuck::cast_slice(keys))), KeyFormat::of::<K>(), rows)
            });
            let piece = |parts: &Vec<Range<usize>>| {
                let bytes = |(rows, (keys, accumulators)): (&Range<usize>, &(Vec<K>, Vec<u8>))| {
                    let accumulators = HostColumn { size: merged_sizes[1], len: keys.len(), ..HostColumn::input(accumulators) };
                    (HostColumn::input(keys).bytes(rows), accumulators.bytes(rows))
                };
                let (keys, accumulators) = parts.iter().zip(&runs).map(bytes).unzip();
                Piece { len: parts.iter().map(Range::len).sum(), uploads: vec![keys, accumulators] }
            };
            let mut merged = Vec::new();
            let merge = |_, piece: Vec<FlatColumnMut<'_>>| {
                // SAFETY: the second column holds an accumulator of this op for each key, and is seen as its bytes.
                let (keys, results) = unsafe {
                    let bytes = FlatColumn::at(piece[1].device, piece[1].address, 1, Layout::flat(piece[1].len() * piece[1].size));
                    merge_groups::<K, V, R>(typed(piece[0].as_read()), typed(bytes), op)
                }?;
                merged.push((keys.to_vec()?, results.to_vec()?));
                Ok(Vec::new())
            };
            // SAFETY: the pieces are parts of the runs, which outlive the call.
            unsafe { batch.pipeline(&merged_sizes, &Vec::from_iter(buckets.iter().map(piece)), 0.8..1.0, merge) }?;
            drop(runs);

            let count = merged.iter().map(|(keys, _)| keys.len()).sum();
            let (mut keys, mut results) = (host_vec(count)?, host_vec(count)?);
            for (more_keys, more_results) in merged {
                keys.extend(more_keys);
                results.extend(more_results);
            }
            Ok((keys, results))
        })
    }
}

/// Cuts sorted runs into ranges of keys that have at most `capacity` rows, which is at least one for each run. Each bucket lists its part of each.
fn buckets<K: Key>(runs: &[&[K]], format: KeyFormat, capacity: usize) -> Vec<Vec<Range<usize>>> {
    let ranking = format.ranking::<K>();
    let ends = |limit: u128| {
        runs.iter()
            .map(move |run| run.partition_point(|&key| u128::from(ranking.rank(key).cast::<u64>()) < limit))
    };
    let (mut buckets, mut start) = (Vec::new(), 0);
    while ends(start).ne(runs.iter().map(|run| run.len())) {
        // The greatest limit that fits is built a bit at a time.
        let most = ends(start).sum::<usize>() + capacity;
        let end = (0..=K::BITS).rev().fold(0, |end, bit| {
            if ends(end | 1 << bit).sum::<usize>() <= most { end | 1 << bit } else { end }
        });
        buckets.push(ends(start).zip(ends(end)).map(|(start, end)| start..end).collect());
        start = end;
    }
    buckets
}
