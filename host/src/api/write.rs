//! [`DataMut`]: the algorithms that change their input. It is laid out as [`Data`] is.

use super::transfer::CopySource;
use super::{Data, IndexType, Order, check, indexed, sort};
use crate::algorithms::map::fill::fill;
use crate::algorithms::{map, merge};
use crate::array::layout::Axis;
use crate::array::operands::ColumnList;
use crate::array::source::{Element, Sink, Source, column_mut, columns_mut};
use crate::array::zip::{Leading, Zip, split_leading};
use crate::array::{ArrayView, ArrayViewMut, DeviceSlice, DeviceSliceMut};
use crate::error::Result;
use crate::ops::{Compare, Generate, Map};
use bytemuck::Pod;
use std::ops::{Range, RangeBounds};
use warpcraft_kernels::io::columns::Columns;
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::float::Float;
use warpcraft_std::number::Number;

/// [`Data`] that can be written. This trait is sealed, and its errors are those of [`Data`].
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub trait DataMut<T>: Data<T> + Sink {
    /// The device's address of the first element, for another library to write.
    /// Order its work with ours through [`Device::raw_stream`](crate::Device::raw_stream).
    fn as_mut_ptr(&mut self) -> *mut T
    where
        T: Pod,
    {
        Data::as_ptr(self).cast_mut()
    }

    /// A range of contiguous elements, to write.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>>
    where
        T: Pod,
    {
        DeviceSlice::of(column_mut(self), range)
    }

    /// All of it as a writable view of its own shape.
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T>
    where
        T: Pod,
    {
        ArrayView::of(column_mut(self))
    }

    /// All of it, to write, under a row-major shape of the same size.
    fn view_mut(&mut self, shape: impl AsRef<[usize]>) -> Result<ArrayViewMut<'_, T>>
    where
        T: Pod,
    {
        self.as_view_mut().reshape(shape)
    }

    /// [`view_strided`](Data::view_strided), to write. Each axis must step over all those with smaller strides.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut m = DeviceArray::<u8>::zeros(&device, [2, 2])?;
    /// m.view_strided_mut(0, [2], [3])?.fill(1)?;
    /// assert_eq!(m.to_vec()?, [1, 0, 0, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn view_strided_mut(
        &mut self,
        offset: usize,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<ArrayViewMut<'_, T>>
    where
        T: Pod,
    {
        let all = column_mut(self).flattened("lay strides over it")?;
        all.restrided_mut(offset, shape.as_ref(), strides.as_ref()).map(ArrayView::of)
    }

    /// Copies from a host slice of the same length, which waits, or from device data of the same shape.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = DeviceVec::zeros(&device, 2)?;
    /// x.copy_from(&[7, 8])?;
    /// assert_eq!(x.to_vec()?, [7, 8]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn copy_from(&mut self, from: &(impl CopySource<T> + ?Sized)) -> Result<()>
    where
        T: Pod,
    {
        from.__copy_into(column_mut(self))
    }

    /// Sets every element. It waits only if an element is not 1, 2, 4 or 8 bytes.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = DeviceVec::<u8>::zeros(&device, 3)?;
    /// x.slice_mut(1..)?.fill(5)?;
    /// assert_eq!(x.to_vec()?, [0, 5, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn fill(&mut self, value: T) -> Result<()>
    where
        T: Pod,
    {
        fill(column_mut(self), bytemuck::bytes_of(&value))
    }

    /// Sets each element to `op` of its index.
    ///
    /// ```
    /// use warpcraft::kernel::*;
    ///
    /// #[op]
    /// pub struct Diagonal(pub u8);
    ///
    /// #[op]
    /// impl Generate<2> for Diagonal {
    ///     type Output = u8;
    ///     fn at(&self, [row, column]: [usize; 2]) -> u8 { if row == column { self.0 } else { 0 } }
    /// }
    ///
    /// # use warpcraft::prelude::*;
    /// # fn main() -> warpcraft::Result<()> {
    /// # let device = Device::best()?;
    /// let mut m = DeviceArray::from_fn(&device, [2, 2], Diagonal(1))?;
    /// m.fill_with(Diagonal(7))?;
    /// assert_eq!(m.to_vec()?, [7, 0, 0, 7]);
    /// # Ok(()) }
    /// ```
    fn fill_with<G: Generate<N, Output = T>, const N: usize>(&mut self, op: G) -> Result<()> {
        map::generate::<G, Self::Columns, N>(op, check::output(self)?)
    }

    /// Fills with random numbers, equally likely within `range`. Each depends on the seed and its row-major
    /// index alone, and is the same on every back end.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let mut dice = DeviceVec::<u8>::zeros(&Device::best()?, 1000)?;
    /// dice.fill_uniform(1..7, 42)?;
    /// assert_eq!((dice.min()?, dice.max()?), (1, 6));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn fill_uniform(&mut self, range: Range<T>, seed: u64) -> Result<()>
    where
        T: Number,
    {
        self.fill_with(check::uniform(range, seed)?)
    }

    /// Fills with normally distributed numbers, which are as repeatable as [`fill_uniform`](Self::fill_uniform)'s.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut heights = DeviceVec::<f32>::zeros(&device, 1000)?;
    /// heights.fill_normal(170.0, 8.0, 42)?;
    /// assert!((heights.mean()? - 170.0).abs() < 1.5);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn fill_normal(&mut self, mean: T, std_dev: T, seed: u64) -> Result<()>
    where
        T: Float,
    {
        self.fill_with(check::normal(mean, std_dev, seed)?)
    }

    /// Replaces each element with `op` of it.
    fn map_in_place<F: Map<T, Output = T>>(&mut self, op: F) -> Result<()> {
        map::map_in_place::<F, Self::Columns, Self::Columns>(op, columns_mut(self), ColumnList::new())
    }

    // Sorts.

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
        sort::sort(self, Some(check::output(&mut values)?), sort::Within::All, order)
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
        sort::sort(self, Some(check::output(&mut values)?), sort::Within::Axis(axis), order)
    }

    /// Sorts each segment: the elements from one offset up to the next, in row-major order.
    ///
    /// The offsets must start at 0, never fall, and end at the length. Otherwise nothing moves, and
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
        let (offsets, _) = check::offsets(&offsets, Data::device(self))?;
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
        let (offsets, _) = check::offsets(&offsets, Data::device(self))?;
        sort::sort(self, Some(check::output(&mut values)?), sort::Within::Segments(offsets), order)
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
        merge::sort::<F, Self::Columns>(op, check::output(self)?)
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

    // Picking by index.

    /// Writes `values` to the elements or rows that `indices` pick: the reverse of [`gather`](Data::gather). The values
    /// broadcast to the shape that a gather would give.
    ///
    /// An index that is out of range is skipped, and makes the next wait an error. Where one is repeated, each number in
    /// that place comes from any one of its values.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = DeviceVec::<i32>::zeros(&device, 4)?;
    /// x.scatter(DeviceVec::from_slice(&device, &[3u32, 0])?, DeviceVec::from_slice(&device, &[7, 8])?)?;
    /// assert_eq!(x.to_vec()?, [8, 0, 0, 7]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn scatter<I: IndexType>(&mut self, indices: impl Data<I>, values: impl Data<T>) -> Result<()> {
        indexed::scatter(self, &indices, &values, |picking, from, to| picking.scatter(from, to))
    }

    /// [`scatter`](Self::scatter) that adds, so repeated indices all count. It takes 32- and 64-bit numbers.
    ///
    /// Floats are added in any order, so their last bits may vary, and the GPU flushes `f32` subnormals to zero.
    /// [`reduce_by_key`](Data::reduce_by_key) is repeatable.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut counts = DeviceVec::<u32>::zeros(&device, 3)?;
    /// counts.scatter_add(DeviceVec::from_slice(&device, &[2u32, 0, 2])?, DeviceVec::from_slice(&device, &[1])?)?;
    /// assert_eq!(counts.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn scatter_add<I: IndexType>(&mut self, indices: impl Data<I>, values: impl Data<T>) -> Result<()>
    where
        T: AtomicNumber,
    {
        indexed::scatter(self, &indices, &values, |picking, from, to| picking.scatter_add::<T>(from, to))
    }

    /// Reverses the row-major order of the elements. [`ArrayView::reverse_axis`] gives a reversed view with no copy.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = DeviceVec::from_slice(&device, &[1, 2, 3])?;
    /// x.reverse()?;
    /// assert_eq!(x.to_vec()?, [3, 2, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn reverse(&mut self) -> Result<()> {
        indexed::reverse(self)
    }
}

impl<S: Sink> DataMut<S::Item> for S {}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<Arrays> Zip<Arrays>
where
    Self: Source,
{
    /// Applies `op` to each tuple, and writes the result over the first array. A tuple result goes over as
    /// many of the first arrays as it has parts.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[1, 2])?;
    /// let mut y = DeviceVec::from_slice(&device, &[10, 20])?;
    /// zip((&mut y, &x)).map_in_place(ops::Add)?;
    /// assert_eq!(y.to_vec()?, [11, 22]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn map_in_place<F, C>(&mut self, op: F) -> Result<()>
    where
        F: Map<<Self as Source>::Item, Output: Element<C>>,
        C: Columns<Item = F::Output>,
        Self: Leading<C>,
    {
        let (written, others) = split_leading::<C, Self>(self);
        map::map_in_place::<F, <Self as Source>::Columns, C>(op, written, others)
    }
}
