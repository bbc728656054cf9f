//! Reductions of groups, and histograms.

use crate::algorithms::group;
pub(in crate::data) use crate::algorithms::group::segments;
pub(in crate::data) use crate::algorithms::histogram::{bins, histogram};
use crate::data::Order;
use crate::data::run::{count, fresh, numbers, own, room, scalar};
use crate::data::source::{Element, Flat, Sink};
use crate::error::{Result, ensure};
use crate::memory::DeviceVec;
use crate::operands::{Column, Operands};
use warpcraft_kernels::columns::Columns;
pub(in crate::data) use warpcraft_kernels::ops::internal::Length;
use warpcraft_kernels::traits::Reduce;
use warpcraft_std::number::Number;

macro_rules! methods {
    () => {
        /// For each run of equal keys, its key and the reduction of these elements there. Sort by key first to get each
        /// key once. An index in a result counts from the start of the data.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let keys = DeviceVec::from_slice(&device, &[7, 7, 2, 2, 2])?;
        /// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
        /// let (keys, sums) = x.reduce_by_key(&keys, ops::Sum)?;
        /// assert_eq!((keys.to_vec()?, sums.to_vec()?), (vec![7, 2], vec![3, 12]));
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn reduce_by_key<K: Number, R, C>(
            &self,
            keys: impl Data<K>,
            op: R,
        ) -> Result<group::Keyed<K, R::Output, C>>
        where
            R: Reduce<T, Output: Element<C>>,
            C: Columns<Item = R::Output>,
        {
            let input = run::input(self)?;
            group::by_key::<K, R, Self::Columns, C>(
                op,
                run::matching("the array of keys", &keys, &input)?,
                Some(&input),
            )
        }

        /// [`reduce_by_key`](Self::reduce_by_key) into existing data. `unique` and `totals` must have one length.
        fn reduce_by_key_into<K: Number, R: Reduce<T>, O: DataMut<R::Output>>(
            &self,
            keys: impl Data<K>,
            op: R,
            mut unique: impl DataMut<K>,
            mut totals: O,
            mut count: impl DataMut<u64>,
        ) -> Result<()> {
            let input = run::input(self)?;
            let keys = run::matching("the array of keys", &keys, &input)?;
            // SAFETY: the totals hold the op's results.
            unsafe {
                group::by_key_into::<K, R, Self::Columns, O::Columns>(
                    op,
                    keys,
                    Some(&input),
                    (&mut unique, &mut totals, &mut count),
                )
            }
        }

        /// For each run of equal elements, its element and its length.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let (values, lengths) = DeviceVec::from_slice(&device, &[7, 7, 2, 7])?.run_lengths()?;
        /// assert_eq!((values.to_vec()?, lengths.to_vec()?), (vec![7, 2, 7], vec![2, 1, 1]));
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn run_lengths(&self) -> Result<(DeviceVec<T>, DeviceVec<u64>)>
        where
            T: Number,
        {
            group::by_key::<T, _, (), (u64,)>(group::Length, column(self), None)
        }

        /// [`run_lengths`](Self::run_lengths) into existing data. `unique` and `lengths` must have one length.
        fn run_lengths_into<I: IndexType>(
            &self,
            mut unique: impl DataMut<T>,
            mut lengths: impl DataMut<I>,
            mut count: impl DataMut<u64>,
        ) -> Result<()>
        where
            T: Number,
        {
            run::expect_fit::<I>(self.len())?;
            // SAFETY: an index type stores a length.
            unsafe {
                group::by_key_into::<T, _, (), (u64,)>(
                    group::Length,
                    column(self),
                    None,
                    (&mut unique, &mut lengths, &mut count),
                )
            }
        }

        /// The reduction of each segment: of the elements from one offset up to the next, in row-major order.
        ///
        /// The offsets must start at 0, never fall, and end at the length; otherwise the next wait is an error. An empty
        /// segment gets the result of the op's identity, such as infinity for [`ops::Min`]. An index in a result counts from
        /// the start of the data.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
        /// let offsets = DeviceVec::from_slice(&device, &[0u32, 2, 2, 5])?;
        /// assert_eq!(x.reduce_segments(&offsets, ops::Sum)?.to_vec()?, [3, 0, 12]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn reduce_segments<I: IndexType, R, C>(
            &self,
            offsets: impl Data<I>,
            op: R,
        ) -> Result<<R::Output as Element<C>>::Owned<Flat>>
        where
            R: Reduce<T, Output: Element<C>>,
            C: Columns<Item = R::Output>,
        {
            let (input, (offsets, segments)) = (run::input(self)?, run::offsets(&offsets, self.device())?);
            // SAFETY: the reduction fills a new element for each segment.
            unsafe {
                run::produce::<C, Flat>(self.device(), &[segments], |out| {
                    group::segments::<R, Self::Columns, C>(op, &input, offsets, out)
                })
            }
        }

        /// [`reduce_segments`](Self::reduce_segments) into existing data.
        fn reduce_segments_into<I: IndexType, R: Reduce<T>, O: DataMut<R::Output>>(
            &self,
            offsets: impl Data<I>,
            op: R,
            mut out: O,
        ) -> Result<()> {
            let (input, (offsets, segments)) = (run::input(self)?, run::offsets(&offsets, self.device())?);
            // SAFETY: the output is flat, borrowed exclusively, and has an element for each segment.
            run::filled(&mut out, self.device(), &[segments])?.write(|out| unsafe {
                group::segments::<R, Self::Columns, O::Columns>(op, &input, offsets, out)
            })
        }

        /// How many elements fall in each of `bins` equal parts of `range`. Those outside it, and NaNs, are not counted.
        ///
        /// Integers are divided exactly, and `..` is all of their type. A float within rounding of an inner edge may fall on
        /// either side. For bins of any widths, count the results of [`search_sorted`](Self::search_sorted).
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let x = DeviceVec::from_slice(&device, &[0.1f32, 0.2, 0.7, 1.0, 3.0])?;
        /// assert_eq!(x.histogram(2, 0.0..1.0)?.to_vec()?, [2, 1]);
        /// assert_eq!(x.histogram(2, 0.0..=1.0)?.to_vec()?, [2, 2]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn histogram(&self, bins: usize, range: impl RangeBounds<T>) -> Result<DeviceVec<u64>>
        where
            T: Number,
        {
            let division = group::bins(bins, range)?;
            // SAFETY: the histogram fills a new count for each bin.
            unsafe {
                run::produce::<(u64,), Flat>(self.device(), &[bins], |out| {
                    group::histogram(column(self), division, &out.0[0])
                })
            }
        }

        /// [`histogram`](Self::histogram) into existing data. Its length is the number of bins.
        fn histogram_into<I: IndexType>(
            &self,
            range: impl RangeBounds<T>,
            mut out: impl DataMut<I>,
        ) -> Result<()>
        where
            T: Number,
        {
            if size_of::<I>() < size_of::<u64>() {
                run::expect_fit::<I>(self.len())?;
                return self
                    .histogram(out.len(), range)?
                    .view(column(&out).layout.shape())?
                    .cast_into(&mut out);
            }
            let (division, shape) = (group::bins(out.len(), range)?, column(&out).layout);
            run::filled(&mut out, self.device(), shape.shape())?
                // SAFETY: the output is flat, borrowed exclusively, and has 64 bits for each bin.
                .write(|out| unsafe { group::histogram(column(self), division, &out.0[0]) })
        }
    };
}
pub(in crate::data) use methods;

pub(in crate::data) type Keyed<K, Total, C> = (DeviceVec<K>, <Total as Element<C>>::Owned<Flat>);

/// The keys hold `K`, and any input holds `I` and has their length.
pub(in crate::data) fn by_key<
    K: Number,
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns<Item: Element<O>>,
>(
    op: R,
    keys: Column<'_>,
    input: Option<&Operands<'_>>,
) -> Result<Keyed<K, O::Item, O>> {
    let (device, keys) = (keys.device, numbers::<K>(keys, Order::Ascending));
    let (unique, totals) =
        (fresh::<(K,)>(device, &[keys.column.len()])?, fresh::<O>(device, &[keys.column.len()])?);
    // SAFETY: the reduction writes its count, and that many keys and totals.
    unsafe {
        let runs = count(device, |count| {
            group::by_key::<R, I, O>(op, keys, input, (&unique.column(), &totals.operands(), count))
        })?;
        Ok((own::<(K,), Flat>(unique.truncated(runs)?), own::<O, Flat>(totals.truncated(runs)?)))
    }
}

/// # Safety
/// As for [`by_key`], and the totals hold what a scan may write for `O`.
pub(in crate::data) unsafe fn by_key_into<
    K: Number,
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
>(
    op: R,
    keys: Column<'_>,
    input: Option<&Operands<'_>>,
    (unique, totals, count): (&mut impl Sink<Item = K>, &mut impl Sink, &mut impl Sink<Item = u64>),
) -> Result<()> {
    let (device, keys) = (keys.device, numbers::<K>(keys, Order::Ascending));
    let (unique, totals, count) = (room(unique, device)?, room(totals, device)?, scalar(count, device)?);
    unique.write(|unique| {
        totals.write(|totals| {
            let (first, second) = (unique.len(), totals.len());
            ensure!(
                first == second,
                Shape,
                "the outputs must have one length, but have room for {first} keys and {second} results"
            );
            // SAFETY: the caller's contract, and the outputs are borrowed exclusively.
            unsafe { group::by_key::<R, I, O>(op, keys, input, (&unique.0[0], totals, &count)) }
        })
    })
}
