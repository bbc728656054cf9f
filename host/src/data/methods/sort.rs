//! Sorts in place.

pub(in crate::data) use crate::algorithms::merge::sort as sort_by;
use crate::algorithms::{map, sort};
use crate::data::Order;
use crate::data::run::{fresh, numbers, output};
use crate::data::source::Sink;
use crate::error::Result;
use crate::layout::Axis;
use crate::operands::{Column, Operands};
use warpcraft_kernels::traits::Map;
use warpcraft_std::number::Number;

macro_rules! methods {
    () => {
        /// Sorts upwards, in row-major order. Every NaN is greater than every number, and no bit is changed.
        ///
        /// It takes at most 1.15 times the data's size in scratch, and once more if the data is not contiguous.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// let mut keys = DeviceVec::from_slice(&Device::best()?, &[5, 1, 9, 3, 7])?;
        /// keys.sort()?;
        /// assert_eq!(keys.to_vec()?, [1, 3, 5, 7, 9]);
        /// keys.sort_descending()?;
        /// assert_eq!(keys.to_vec()?, [9, 7, 5, 3, 1]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort(&mut self) -> Result<()>
        where
            T: Number,
        {
            sort::sort(self, None, sort::Within::All, Order::Ascending)
        }

        /// Sorts downwards, so any NaN comes first.
        fn sort_descending(&mut self) -> Result<()>
        where
            T: Number,
        {
            sort::sort(self, None, sort::Within::All, Order::Descending)
        }

        /// Sorts these keys, and moves `values` with them. Equal keys keep their order, in either direction.
        ///
        /// The values are of any `Pod` type, or a [`zip`](crate::zip) of several columns, and have the keys' shape.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut keys = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
        /// let mut values = DeviceVec::from_slice(&device, &[0.5f32, 1.5, 2.5, 3.5])?;
        /// keys.sort_pairs(&mut values, Order::Descending)?;
        /// assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![9, 5, 5, 1], vec![1.5, 0.5, 2.5, 3.5]));
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_pairs<V>(&mut self, mut values: impl DataMut<V>, order: Order) -> Result<()>
        where
            T: Number,
        {
            sort::sort(self, Some(run::output(&mut values)?), sort::Within::All, order)
        }

        /// Sorts each lane along an axis.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
        /// x.view_mut([2, 2])?.sort_axis(Axis(0), Order::Ascending)?;
        /// assert_eq!(x.to_vec()?, [5, 1, 5, 9]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_axis(&mut self, axis: Axis, order: Order) -> Result<()>
        where
            T: Number,
        {
            sort::sort(self, None, sort::Within::Axis(axis), order)
        }

        /// [`sort_pairs`](Self::sort_pairs) for each lane along an axis.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut keys = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
        /// let mut values = DeviceVec::from_slice(&device, &[0.5f32, 1.5, 2.5, 3.5])?;
        /// keys.view_mut([2, 2])?.sort_pairs_axis(Axis(1), &mut values, Order::Ascending)?;
        /// assert_eq!(values.to_vec()?, [0.5, 1.5, 3.5, 2.5]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_pairs_axis<V>(&mut self, axis: Axis, mut values: impl DataMut<V>, order: Order) -> Result<()>
        where
            T: Number,
        {
            sort::sort(self, Some(run::output(&mut values)?), sort::Within::Axis(axis), order)
        }

        /// Sorts each segment: the elements from one offset up to the next, in row-major order.
        ///
        /// The offsets must start at 0, never fall, and end at the length. Otherwise the elements are left in some order, and
        /// the next wait is an error.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
        /// let offsets = DeviceVec::from_slice(&device, &[0u32, 1, 4])?;
        /// x.sort_segments(&offsets, Order::Ascending)?;
        /// assert_eq!(x.to_vec()?, [5, 1, 5, 9]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_segments<I: IndexType>(&mut self, offsets: impl Data<I>, order: Order) -> Result<()>
        where
            T: Number,
        {
            let (offsets, _) = run::offsets(&offsets, Data::device(self))?;
            sort::sort(self, None, sort::Within::Segments(offsets), order)
        }

        /// [`sort_pairs`](Self::sort_pairs) for each segment, as in [`sort_segments`](Self::sort_segments).
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut keys = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
        /// let mut values = DeviceVec::from_slice(&device, &[0.5f32, 1.5, 2.5, 3.5])?;
        /// let offsets = DeviceVec::from_slice(&device, &[0u32, 1, 4])?;
        /// keys.sort_pairs_segments(&offsets, &mut values, Order::Ascending)?;
        /// assert_eq!(values.to_vec()?, [0.5, 3.5, 2.5, 1.5]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_pairs_segments<I: IndexType, V>(
            &mut self,
            offsets: impl Data<I>,
            mut values: impl DataMut<V>,
            order: Order,
        ) -> Result<()>
        where
            T: Number,
        {
            let (offsets, _) = run::offsets(&offsets, Data::device(self))?;
            sort::sort(self, Some(run::output(&mut values)?), sort::Within::Segments(offsets), order)
        }

        /// Sorts any elements, or the rows of a zip, in the order of `op`. Equal elements keep their order.
        ///
        /// A comparator that is no order leaves the elements in some order, and may make the next wait an error. Where a
        /// number says the order, [`sort_by_key`](Self::sort_by_key) is faster.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # use warpcraft::kernel::*;
        /// #[op]
        /// struct ByLastDigit;
        ///
        /// #[op]
        /// impl Compare<u32> for ByLastDigit {
        ///     fn less(&self, a: u32, b: u32) -> bool { a % 10 < b % 10 }
        /// }
        ///
        /// # fn main() -> warpcraft::Result<()> {
        /// let device = Device::cpu();
        /// let mut x = DeviceVec::from_slice(&device, &[14u32, 31, 4, 22])?;
        /// x.sort_by(ByLastDigit)?;
        /// assert_eq!(x.to_vec()?, [31, 22, 14, 4]);
        /// # Ok(())
        /// # }
        /// ```
        fn sort_by<F: Compare<T>>(&mut self, op: F) -> Result<()> {
            // SAFETY: `self` is borrowed exclusively, and `#[op]` compiles every entry point.
            unsafe { sort::sort_by::<F, Self::Columns>(op, &run::output(self)?) }
        }

        /// Sorts any elements, or the rows of a zip, upwards by the number that `op` gives for each. Equal keys keep their order.
        ///
        /// ```
        /// # use warpcraft::prelude::*;
        /// # let device = Device::best()?;
        /// let mut x = DeviceVec::from_slice(&device, &[-3, 1, 3, -2])?;
        /// x.sort_by_key(ops::Abs)?;
        /// assert_eq!(x.to_vec()?, [1, -2, -3, 3]);
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        fn sort_by_key<F: Map<T, Output: Number>>(&mut self, op: F) -> Result<()> {
            sort::sort_by_key(self, op)
        }
    };
}
pub(in crate::data) use methods;

/// What is sorted apart.
pub(in crate::data) enum Within<'a> {
    All,
    Axis(Axis),
    /// The segments of checked offsets.
    Segments(Column<'a>),
}

/// Any values come from [`output`].
pub(in crate::data) fn sort<S: Sink<Item: Number> + ?Sized>(
    keys: &mut S,
    values: Option<Operands<'_>>,
    within: Within<'_>,
    order: Order,
) -> Result<()> {
    let keys = numbers::<S::Item>(output(keys)?.0[0], order);
    let values = values
        .map(|values| values.conformed("the array of values", keys.column.device, keys.column.layout.shape()))
        .transpose()?;
    // SAFETY: the keys and the values are borrowed exclusively, and have one shape and device.
    unsafe {
        match within {
            Within::All => sort::sort(keys, values.as_ref(), None),
            Within::Axis(axis) => sort::sort(keys, values.as_ref(), Some(axis.0)),
            Within::Segments(offsets) => sort::sort_segments(keys, values.as_ref(), offsets),
        }
    }
}

pub(in crate::data) fn sort_by_key<S: Sink + ?Sized, F: Map<S::Item, Output: Number>>(
    data: &mut S,
    op: F,
) -> Result<()> {
    let data = output(data)?;
    let keys = fresh::<(F::Output,)>(data.device(), data.shape())?;
    // SAFETY: the data is borrowed exclusively, and the map fills new keys of its shape.
    unsafe {
        map::map::<F, S::Columns, (F::Output,)>(op, &data, &keys.operands())?;
        sort::sort(numbers::<F::Output>(keys.column(), Order::Ascending), Some(&data), None)
    }
}
