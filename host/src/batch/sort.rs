//! An external sample sort, which needs no host memory but its output. The data crosses the bus three times upwards and twice downwards:
//!
//! 1. Each piece is sorted, only to count its keys below each *cut*. A sampled key gives a cut before its copies and one after them.
//! 2. Cuts are chosen that leave buckets which fit the device. Each piece is sorted again, and its part of each bucket goes to that
//!    bucket's place in the output.
//! 3. Each bucket is sorted there. One that lies between the two cuts of a key needs no sort, and may have any length.

use super::columns::HostColumn;
use super::pipeline::{Download, Piece, SLOTS};
use super::{Batch, LONGEST_PIECE, ranges};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::permute::transfer::download_vec;
use crate::algorithms::search::search;
use crate::algorithms::sort::sort;
use crate::api::Order;
use crate::array::DeviceVec;
use crate::array::column::FlatColumnMut;
use crate::array::scratch::Scratch;
use crate::error::{Result, ensure};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use warpcraft_kernels::ops::key::Key;
use warpcraft_std::number::Number;

/// The splitters for each piece's worth of keys, and the sampled keys for each splitter.
const SPLITTERS: usize = 6;
const OVERSAMPLING: usize = 32;
/// The scratch of a sort that does not grow with its length.
const FIXED_SCRATCH: usize = 64 << 10;

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl Batch<'_> {
    /// Writes the numbers of `input`, sorted, to `output`, which is as long. If they take more than two fifths of the budget, they are
    /// read twice, and the output is written twice.
    ///
    /// ```
    /// # use warpcraft::{batch::Batch, prelude::*};
    /// let (keys, mut sorted) = (Vec::from_iter((0..50_000u64).rev()), vec![0; 50_000]);
    /// Batch::new(&Device::best()?).budget(300_000).sort_into(&keys, Order::Ascending, &mut sorted)?;
    /// assert!(sorted.into_iter().eq(0..50_000));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn sort_into<T: Number>(&mut self, input: &[T], order: Order, output: &mut [T]) -> Result<()> {
        ensure!(
            input.len() == output.len(),
            Shape,
            "cannot sort {} elements into {}",
            input.len(),
            output.len()
        );
        let (input, output) =
            (bytemuck::cast_slice::<T, u8>(input), bytemuck::cast_slice_mut::<T, u8>(output));
        self.sort_bytes(
            input,
            output,
            size_of::<T>(),
            KeyFormat { descending: order == Order::Descending, ..KeyFormat::of::<T>() },
        )
    }

    fn sort_bytes(&mut self, input: &[u8], output: &mut [u8], size: usize, format: KeyFormat) -> Result<()> {
        self.within_budget(|batch, budget| {
            by_width!(size, K => batch.sort_keys::<K>(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output), format, budget))
        })
    }

    fn sort_keys<K: Key>(
        &mut self,
        keys: &[K],
        output: &mut [K],
        format: KeyFormat,
        budget: usize,
    ) -> Result<()> {
        let (len, size, input, output) =
            (keys.len(), size_of::<K>(), HostColumn::input(keys), HostColumn::output(output));
        // A sort's scratch is less than 1¼ times its keys. A sixteenth of the budget is for the splitters and their places.
        let capacity =
            |slots: usize| (budget - budget / 16).saturating_sub(FIXED_SCRATCH) / (4 * slots + 5) * 4 / size;
        if len <= capacity(1) {
            // SAFETY: the input is borrowed, and the output is borrowed exclusively.
            return unsafe { self.sort_ranges([input, output], &ranges(len, len.max(1)), format, 0.0..1.0) };
        }
        let rows = capacity(SLOTS).min(2 * LONGEST_PIECE / size);
        let count = len.div_ceil(rows.max(1)) * SPLITTERS;
        ensure!(
            rows > 0 && count * (size + 16) <= budget / 16,
            OutOfMemory,
            "a budget of {budget} bytes is too small to sort {} bytes",
            len * size
        );
        let pieces = Vec::from_iter(ranges(len, rows).iter().map(|rows| Piece::of_rows(&[input], rows)));

        let mut seed = self.device.limits().salt;
        let (splitters, buckets) = loop {
            let (splitters, mut totals) =
                (DeviceVec::from_slice(&self.device, &splitters(keys, format, count, seed))?, Vec::new());
            // SAFETY: the pieces are ranges of the borrowed input.
            unsafe {
                self.pipeline(&[size], &pieces, 0.0..0.25, |_, mut piece| {
                    let cuts = sort_and_cut(piece.remove(0), format, &splitters)?;
                    totals.resize(cuts.len(), 0);
                    totals.iter_mut().zip(cuts).for_each(|(total, cut)| *total += cut);
                    Ok(Vec::new())
                })
            }?;
            // A sample this large all but never leaves a bucket too long.
            match buckets(&totals, rows) {
                Some(buckets) => break (splitters, buckets),
                None => seed = seed.wrapping_add(1),
            }
        };

        let mut room = Vec::from_iter(buckets.iter().map(|bucket| bucket.rows.clone()));
        let distribute = |_, mut piece: Vec<FlatColumnMut<'_>>| {
            let (from, mut to) = (piece[0].address, Vec::new());
            let cuts = sort_and_cut(piece.remove(0), format, &splitters)?;
            for (bucket, room) in buckets.iter().zip(&mut room) {
                let part = room.start..room.start + cuts[bucket.cuts.end] - cuts[bucket.cuts.start];
                ensure!(
                    part.end <= room.end,
                    InvalidArgument,
                    "the input has changed while it was being sorted"
                );
                room.start = part.end;
                to.push(output.bytes(&part));
            }
            Ok(vec![Download { from, to }])
        };
        let unsorted = Vec::from_iter(
            buckets.iter().map(|bucket| bucket.rows.clone()).filter(|bucket| bucket.len() <= rows),
        );
        // SAFETY: the input is borrowed, and the output is borrowed exclusively. The parts of a piece add up to it, and no two overlap.
        unsafe {
            self.pipeline(&[size], &pieces, 0.25..0.625, distribute)?;
            self.sort_ranges(
                [HostColumn { is_output: false, ..output }, output],
                &unsorted,
                format,
                0.625..1.0,
            )
        }
    }

    /// Sorts each range of the input into the same range of the output.
    ///
    /// # Safety
    /// The ranges lie apart. The output is borrowed exclusively, and the input is the same or is borrowed.
    unsafe fn sort_ranges(
        &mut self,
        [input, output]: [HostColumn; 2],
        ranges: &[Range<usize>],
        format: KeyFormat,
        share: Range<f64>,
    ) -> Result<()> {
        let pieces = Vec::from_iter(ranges.iter().map(|rows| Piece::of_rows(&[input], rows)));
        let work = |number: usize, mut piece: Vec<FlatColumnMut<'_>>| {
            let download = Download { from: piece[0].address, to: vec![output.bytes(&ranges[number])] };
            sort(piece.remove(0).strided(), format, None, None).map(|()| vec![download])
        };
        // SAFETY: a piece is downloaded only to its own range.
        unsafe { self.pipeline(&[input.size], &pieces, share, work) }
    }
}

/// At most `count` distinct keys in order, which divide all the keys about evenly.
fn splitters<K: Key>(keys: &[K], format: KeyFormat, count: usize, seed: u64) -> Vec<K> {
    let (ranking, random) = (format.ranking::<K>(), BuildHasherDefault::<DefaultHasher>::default());
    let mut sample = Vec::from_iter(
        (0..count * OVERSAMPLING).map(|draw| keys[random.hash_one((seed, draw)) as usize % keys.len()]),
    );
    sample.sort_unstable_by_key(|&key| ranking.rank(key));
    let mut splitters = Vec::from_iter(sample.into_iter().step_by(OVERSAMPLING));
    splitters.dedup_by_key(|key| ranking.rank(*key));
    splitters
}

/// Sorts a piece, and waits for its cuts: zero, the places before and after the copies of each splitter, and its length.
fn sort_and_cut<K: Key>(
    mut piece: FlatColumnMut<'_>,
    format: KeyFormat,
    splitters: &DeviceVec<K>,
) -> Result<Vec<usize>> {
    let (splitters, len) = (splitters.column(), piece.len());
    let mut places = Scratch::new(piece.device, &[8], &[2, splitters.len()])?;
    sort(piece.as_write().strided(), format, None, None)?;
    for side in [0, 1] {
        search(
            piece.as_read().strided(),
            format,
            splitters,
            side == 1,
            places.column_mut().indexed(0, side)?.into(),
        )?;
    }
    let places = download_vec::<u64>(places.column().strided())?;
    let (before, after) = places.split_at(splitters.len());
    Ok([0]
        .into_iter()
        .chain(before.iter().zip(after).flat_map(|(&before, &after)| [before as usize, after as usize]))
        .chain([len])
        .collect())
}

struct Bucket {
    /// The numbers of the cuts on either side.
    cuts: Range<usize>,
    /// Its place in the output.
    rows: Range<usize>,
}

/// The fewest buckets that have at most `capacity` keys, or else copies of one key, if these cuts allow that.
fn buckets(cuts: &[usize], capacity: usize) -> Option<Vec<Bucket>> {
    let (mut buckets, mut first) = (Vec::new(), 0);
    while first + 1 < cuts.len() {
        let last = cuts.partition_point(|&cut| cut <= cuts[first] + capacity) - 1;
        let is_before_copies = first % 2 == 1;
        let last = if last > first { last } else { is_before_copies.then_some(first + 1)? };
        buckets.push(Bucket { cuts: first..last, rows: cuts[first]..cuts[last] });
        first = last;
    }
    Some(buckets)
}
