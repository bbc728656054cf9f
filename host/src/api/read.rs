//! [`Data`]: the algorithms that only read their input.
//!
//! Rust keeps a trait in one block, so this file is the list of the methods, with their manual. Each body hands over to
//! its family's module beside this one, which checks the arguments and calls `algorithms`.

use super::choices::{IndexType, Order, Side};
use super::transfer::CopyTarget;
use super::{DataMut, check, group, indexed, map, order, reduce, results, scan, select};
use crate::algorithms::permute::transfer::download_vec;
use crate::algorithms::scan::Along;
use crate::array::layout::{Axes, Axis};
use crate::array::source::{Element, Flat, Owned, Shaped, Source, column};
use crate::array::zip::zip;
use crate::array::{ArrayView, DeviceArray, DeviceSlice, DeviceVec};
use crate::error::{Result, error};
use crate::ops::{self, Compare, Map, Predicate, Reduce};
use crate::runtime::device::Device;
use bytemuck::Pod;
use std::ops::RangeBounds;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::arithmetic::Cast;
use warpcraft_std::args::Table;
use warpcraft_std::number::Number;

/// Device data with elements of type `T`: a vector, slice, array, view or [`zip`]. This trait is sealed.
///
/// A new result is a [`DeviceVec`](crate::DeviceVec) if the input is flat, and a [`DeviceArray`] if it has a
/// shape. An `_into` form writes to existing data of the result's shape, or to flat data of its length, and
/// never waits. Methods that need `T: Pod` or `T: Number` are for data that is not zipped.
///
/// Where the length of a result depends on the data, the plain form waits for it and gives a `DeviceVec`. The
/// `_into` form writes the front of an output of any length, and the result's length to `count`. If the output is
/// too short, the next wait is an error.
///
/// Wherever numbers are compared, −0 equals +0, and NaNs equal each other and are greater than every number.
///
/// # Errors
///
/// A shape, axis or range that does not fit is [`Shape`](crate::ErrorKind::Shape), data of another handle is
/// [`DeviceMismatch`](crate::ErrorKind::DeviceMismatch), and no room for a result or for scratch is
/// [`OutOfMemory`](crate::ErrorKind::OutOfMemory). After these, all data is as it was. A call that waits also
/// reports [faults in earlier work](Device::synchronize).
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device data of type `{T}`",
    note = "copy host data over with `DeviceVec::from_slice`, and run an expression with `eval`"
)]
pub trait Data<T>: Source<Item = T> {
    /// The device that it is on.
    fn device(&self) -> &Device {
        self.__columns()[0].device
    }

    /// The number of elements.
    fn len(&self) -> usize
    where
        T: Pod,
    {
        column(self).len()
    }

    /// Whether there are no elements.
    fn is_empty(&self) -> bool
    where
        T: Pod,
    {
        self.len() == 0
    }

    /// The device's address of the first element, for another library to read.
    /// Order its work with ours through [`Device::raw_stream`].
    fn as_ptr(&self) -> *const T
    where
        T: Pod,
    {
        std::ptr::with_exposed_provenance(column(self).address)
    }

    /// A range of contiguous elements.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>>
    where
        T: Pod,
    {
        DeviceSlice::of(column(self), range)
    }

    /// All of it as a view of its own shape.
    fn as_view(&self) -> ArrayView<'_, T>
    where
        T: Pod,
    {
        ArrayView::of(column(self))
    }

    /// All of it under a row-major shape of the same size.
    fn view(&self, shape: impl AsRef<[usize]>) -> Result<ArrayView<'_, T>>
    where
        T: Pod,
    {
        self.as_view().reshape(shape)
    }

    /// Contiguous elements under any shape and strides, starting from element `offset`.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1i32, 2, 3, 4])?;
    /// let windows = x.view_strided(0, [3, 2], [1, 1])?;
    /// assert_eq!(windows.reduce_axis(Axis(1), ops::Sum)?.to_vec()?, [3, 5, 7]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn view_strided(
        &self,
        offset: usize,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<ArrayView<'_, T>>
    where
        T: Pod,
    {
        let all = column(self).flattened("lay strides over it")?;
        all.restrided(offset, shape.as_ref(), strides.as_ref()).map(ArrayView::of)
    }

    /// Lends contiguous elements to an op, as one of its fields.
    ///
    /// ```
    /// use warpcraft::kernel::*;
    ///
    /// #[op]
    /// pub struct Price<'a>(pub Table<'a, f32>);
    ///
    /// #[op]
    /// impl Map<u8> for Price<'_> {
    ///     type Output = f32;
    ///     fn apply(&self, item: u8) -> f32 { self.0[item as usize] }
    /// }
    ///
    /// # use warpcraft::prelude::*;
    /// # fn main() -> warpcraft::Result<()> {
    /// # let device = Device::best()?;
    /// let prices = DeviceVec::from_slice(&device, &[0.5, 2.0])?;
    /// let items = DeviceVec::from_slice(&device, &[1u8, 0, 1])?;
    /// assert_eq!(items.map(Price(prices.as_table()?))?.to_vec()?, [2.0, 0.5, 2.0]);
    /// # Ok(()) }
    /// ```
    fn as_table(&self) -> Result<Table<'_, T>>
    where
        T: Pod,
    {
        let all = column(self).flattened("use it as a table")?;
        // SAFETY: `self` is borrowed for as long as the table lives.
        Ok(unsafe { Table::__new(all.address, all.len(), all.device.id().0) })
    }

    /// Waits, and copies the elements to the host in row-major order.
    fn to_vec(&self) -> Result<Vec<T>>
    where
        T: Pod,
    {
        download_vec(column(self))
    }

    /// Copies to a host slice of the same length, which waits, or to device data of the same shape.
    fn copy_to(&self, to: &mut (impl CopyTarget<T> + ?Sized)) -> Result<()>
    where
        T: Pod,
    {
        to.__fill_from(column(self))
    }

    /// A contiguous copy on the same device.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::<u8>::arange(&device, 3)?;
    /// assert_eq!(x.as_view().reverse_axis(Axis(0))?.copied()?.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn copied(&self) -> Result<Owned<Self, T>>
    where
        T: Pod,
    {
        results::copied::<T, Self::Kind>(column(self))
    }

    /// Waits, and copies the elements to an ndarray array of the same shape.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let theirs = ndarray::array![[1, 2], [3, 4]];
    /// assert_eq!(DeviceArray::from_ndarray(&device, &theirs)?.t().to_ndarray()?, theirs.t().into_dyn());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    #[cfg(feature = "ndarray")]
    fn to_ndarray(&self) -> Result<ndarray::ArrayD<T>>
    where
        T: Pod,
    {
        let view = self.as_view();
        ndarray::ArrayD::from_shape_vec(view.shape(), self.to_vec()?)
            .map_err(|cause| error!(Shape, "ndarray refuses shape {:?}: {cause}", view.shape()))
    }

    /// A copy with the axes in reverse order.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::<f32>::arange(&Device::best()?, 6)?;
    /// let t = x.view([2, 3])?.transpose()?;
    /// assert_eq!((t.shape(), t.to_vec()?), (&[3, 2][..], vec![0.0, 3.0, 1.0, 4.0, 2.0, 5.0]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn transpose(&self) -> Result<DeviceArray<T>>
    where
        T: Pod,
    {
        self.as_view().t().copied()
    }

    /// [`transpose`](Self::transpose) into existing data.
    fn transpose_into(&self, mut out: impl DataMut<T>) -> Result<()>
    where
        T: Pod,
    {
        self.as_view().t().copy_to(&mut out)
    }

    /// A copy whose axis `i` is this one's axis `axes[i]`.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let pixels = DeviceVec::<u8>::arange(&Device::best()?, 6)?;
    /// let planes = pixels.view([1, 2, 3])?.permute([2, 0, 1])?;
    /// assert_eq!(planes.to_vec()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn permute(&self, axes: impl AsRef<[usize]>) -> Result<DeviceArray<T>>
    where
        T: Pod,
    {
        self.as_view().permuted_axes(axes)?.copied()
    }

    /// [`permute`](Self::permute) into existing data.
    fn permute_into(&self, axes: impl AsRef<[usize]>, mut out: impl DataMut<T>) -> Result<()>
    where
        T: Pod,
    {
        self.as_view().permuted_axes(axes)?.copy_to(&mut out)
    }

    /// Applies `op` to each element. An op with a tuple `Output` gives a tuple of results.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, -2])?;
    /// assert_eq!(x.map(ops::Neg)?.to_vec()?, [-1, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn map<F, C>(&self, op: F) -> Result<<F::Output as Element<C>>::Owned<Self::Kind>>
    where
        F: Map<T, Output: Element<C>>,
        C: Columns<Item = F::Output>,
    {
        map::map(self, op)
    }

    /// [`map`](Self::map) into existing data, which is a [`zip`] for a tuple `Output`.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, mut y) = (DeviceVec::filled(&device, 2, 9.0f32)?, DeviceVec::zeros(&device, 3)?);
    /// x.map_into(ops::Sqrt, y.slice_mut(1..)?)?;
    /// assert_eq!(y.to_vec()?, [0.0, 3.0, 3.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn map_into<F: Map<T>>(&self, op: F, mut out: impl DataMut<F::Output>) -> Result<()> {
        map::map_into(self, op, &mut out)
    }

    /// Converts each element as `as` does. Halves convert by way of `f32`.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::from_slice(&Device::best()?, &[-1.5f32, 300.0])?;
    /// assert_eq!(x.cast::<u8>()?.to_vec()?, [0, 255]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn cast<U: Number>(&self) -> Result<Owned<Self, U>>
    where
        T: Number,
    {
        map::map::<Self, _, (U,)>(self, Cast::<U>::default())
    }

    /// [`cast`](Self::cast) into existing data.
    fn cast_into<U: Number>(&self, out: impl DataMut<U>) -> Result<()>
    where
        T: Number,
    {
        self.map_into(Cast::<U>::default(), out)
    }

    // Reductions.

    /// Reduces all the elements, and waits for the result. The same layout on the same device gives the same bits.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::from_slice(&Device::best()?, &[200u8, 100, 50])?;
    /// assert_eq!(x.reduce(ops::Sum)?, 350);
    /// assert_eq!((x.sum()?, x.min()?, x.argmax()?, x.dot(&x)?), (350, 50, 0, 52_500));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn reduce<R, C>(&self, op: R) -> Result<R::Output>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        reduce::reduce::<Self, R, C>(self, op)
    }

    /// [`reduce`](Self::reduce) into one element on the device. With an op from [`ops`] it is the `_into` form of
    /// [`sum`](Self::sum) and its relatives.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, mut total) = (DeviceVec::<f32>::arange(&device, 4)?, DeviceVec::zeros(&device, 1)?);
    /// x.reduce_into(ops::Sum, &mut total)?;
    /// assert_eq!(total.to_vec()?, [6.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn reduce_into<R: Reduce<T>>(&self, op: R, mut out: impl DataMut<R::Output>) -> Result<()> {
        reduce::reduce_into(self, None, op, &mut out)
    }

    /// Reduces along one axis or several, reading the input in place.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::<f32>::arange(&Device::best()?, 10)?;
    /// let m = x.view([2, 5])?;
    /// assert_eq!(m.reduce_axis(Axis(1), ops::Sum)?.to_vec()?, [10.0, 35.0]);
    /// assert_eq!(m.reduce_axis(Axis(1).keep_dims(), ops::Mean)?.shape(), [2, 1]);
    /// assert_eq!(m.reduce_axis([Axis(0), Axis(1)], ops::ArgMax)?.to_vec()?, [9]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn reduce_axis<R, C>(
        &self,
        axes: impl Into<Axes>,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Shaped>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        reduce::reduce_axes(self, Some(axes.into()), op)
    }

    /// [`reduce_axis`](Self::reduce_axis) into existing data.
    fn reduce_axis_into<R: Reduce<T>>(
        &self,
        axes: impl Into<Axes>,
        op: R,
        mut out: impl DataMut<R::Output>,
    ) -> Result<()> {
        reduce::reduce_into(self, Some(axes.into()), op, &mut out)
    }

    /// The sum, widened: integers to 64 bits, halves to `f32`.
    fn sum(&self) -> Result<T::Sum>
    where
        T: Number,
    {
        self.reduce(ops::Sum)
    }

    /// The product, widened as the sum is.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(DeviceVec::from_slice(&device, &[200u8, 3])?.product()?, 600);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn product(&self) -> Result<T::Sum>
    where
        T: Number,
    {
        self.reduce(ops::Product)
    }

    /// The sum of the products with `other`'s elements, widened as the sum is. The shapes must be equal.
    fn dot(&self, other: impl Data<T>) -> Result<T::Sum>
    where
        T: Number,
    {
        let (ours, theirs) = (self.as_view(), other.as_view());
        if ours.shape() != theirs.shape() {
            return Err(error!(
                Shape,
                "cannot take the dot product of shapes {:?} and {:?}",
                ours.shape(),
                theirs.shape()
            ));
        }
        zip((ours, theirs)).reduce(ops::Dot)
    }

    /// The smallest element, or NaN if there is one. No elements is an error.
    fn min(&self) -> Result<T>
    where
        T: Number,
    {
        self.reduce(ops::Min)
    }

    /// The largest element, or NaN if there is one. No elements is an error.
    fn max(&self) -> Result<T>
    where
        T: Number,
    {
        self.reduce(ops::Max)
    }

    /// The row-major index of the first smallest element, or of the first NaN. No elements is an error.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(DeviceVec::from_slice(&device, &[4, 1, 1])?.argmin()?, 1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn argmin(&self) -> Result<usize>
    where
        T: Number,
    {
        self.reduce(ops::ArgMin).map(|index| index as usize)
    }

    /// The row-major index of the first largest element, or of the first NaN. No elements is an error.
    fn argmax(&self) -> Result<usize>
    where
        T: Number,
    {
        self.reduce(ops::ArgMax).map(|index| index as usize)
    }

    /// [`argmin`](Self::argmin) into one `u64`, `i64` or `u32` on the device.
    fn argmin_into<I: IndexType>(&self, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        reduce::index_into(self, None, ops::ArgMin, &mut out)
    }

    /// [`argmax`](Self::argmax) into one `u64`, `i64` or `u32` on the device.
    fn argmax_into<I: IndexType>(&self, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        reduce::index_into(self, None, ops::ArgMax, &mut out)
    }

    /// [`ops::ArgMin`] along axes, into `u64`, `i64` or `u32`.
    fn argmin_axis_into<I: IndexType>(&self, axes: impl Into<Axes>, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        reduce::index_into(self, Some(axes.into()), ops::ArgMin, &mut out)
    }

    /// [`ops::ArgMax`] along axes, into `u64`, `i64` or `u32`.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, mut best) = (DeviceVec::from_slice(&device, &[1, 9, 7, 2])?, DeviceVec::<u32>::zeros(&device, 2)?);
    /// x.view([2, 2])?.argmax_axis_into(Axis(1), &mut best)?;
    /// assert_eq!(best.to_vec()?, [1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn argmax_axis_into<I: IndexType>(&self, axes: impl Into<Axes>, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        reduce::index_into(self, Some(axes.into()), ops::ArgMax, &mut out)
    }

    /// The mean: `f64` for integers, and at least `f32` for floats. That of no elements is NaN.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let x = DeviceVec::from_slice(&Device::best()?, &[0u8, 0, 6, 8])?;
    /// assert_eq!((x.mean()?, x.l2_norm()?, x.variance(0)?.round()), (3.5, 10.0, 13.0));
    /// assert_eq!((x.any()?, x.all()?, x.count_nonzero()?), (true, false, 2));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn mean(&self) -> Result<T::Real>
    where
        T: Number,
    {
        self.reduce(ops::Mean)
    }

    /// The variance, dividing by the count less `ddof`: 0 for a population, 1 for a sample.
    fn variance(&self, ddof: u32) -> Result<T::Real>
    where
        T: Number,
    {
        self.reduce(ops::Variance { ddof })
    }

    /// The square root of the sum of squares.
    fn l2_norm(&self) -> Result<T::Real>
    where
        T: Number,
    {
        self.reduce(ops::L2Norm)
    }

    /// Whether any element is not zero.
    fn any(&self) -> Result<bool>
    where
        T: Number,
    {
        self.reduce(ops::Any).map(|any| any != 0)
    }

    /// Whether no element is zero.
    fn all(&self) -> Result<bool>
    where
        T: Number,
    {
        self.reduce(ops::All).map(|all| all != 0)
    }

    /// The number of elements that are not zero.
    fn count_nonzero(&self) -> Result<usize>
    where
        T: Number,
    {
        self.reduce(ops::CountNonzero).map(|count| count as usize)
    }

    // Scans.

    /// For each element, the reduction of all up to and including it, in row-major order.
    ///
    /// The op need not commute. The same shape on the same device gives the same bits.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[3, 1, 4, 1, 5])?;
    /// assert_eq!(x.inclusive_scan(ops::Max)?.to_vec()?, [3, 3, 4, 4, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn inclusive_scan<R, C>(&self, op: R) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, Along::All, None, op)
    }

    /// [`inclusive_scan`](Self::inclusive_scan) into existing data.
    ///
    /// In this and the other `_into` forms of a scan, results of 64-bit integers may also go to 32 bits, where they wrap.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[200u8, 100, 50])?;
    /// let mut sums = DeviceVec::<u32>::zeros(&device, 3)?;
    /// x.inclusive_scan_into(ops::Sum, &mut sums)?;
    /// assert_eq!(sums.to_vec()?, [200, 300, 350]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn inclusive_scan_into<R, C, U>(&self, op: R, mut out: impl DataMut<U>) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, Along::All, None, op, &mut out)
    }

    /// For each element, the reduction of `initial` and all before it.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let lengths = DeviceVec::from_slice(&device, &[3u32, 1, 4])?;
    /// assert_eq!(lengths.exclusive_scan(0, ops::Sum)?.to_vec()?, [0, 3, 4]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn exclusive_scan<R, C>(
        &self,
        initial: R::Acc,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, Along::All, Some(initial), op)
    }

    /// [`exclusive_scan`](Self::exclusive_scan) into existing data.
    fn exclusive_scan_into<R, C, U>(&self, initial: R::Acc, op: R, mut out: impl DataMut<U>) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, Along::All, Some(initial), op, &mut out)
    }

    /// [`inclusive_scan`](Self::inclusive_scan) along one axis.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[1.0f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(x.view([2, 2])?.inclusive_scan_axis(Axis(0), ops::Sum)?.to_vec()?, [1.0, 2.0, 4.0, 6.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn inclusive_scan_axis<R, C>(
        &self,
        axis: Axis,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, Along::Axis(axis.0), None, op)
    }

    /// [`inclusive_scan_axis`](Self::inclusive_scan_axis) into existing data.
    fn inclusive_scan_axis_into<R, C, U>(&self, axis: Axis, op: R, mut out: impl DataMut<U>) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, Along::Axis(axis.0), None, op, &mut out)
    }

    /// [`exclusive_scan`](Self::exclusive_scan) along one axis.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[1.0f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(x.view([2, 2])?.exclusive_scan_axis(Axis(1), 0.0, ops::Sum)?.to_vec()?, [0.0, 1.0, 0.0, 3.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn exclusive_scan_axis<R, C>(
        &self,
        axis: Axis,
        initial: R::Acc,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, Along::Axis(axis.0), Some(initial), op)
    }

    /// [`exclusive_scan_axis`](Self::exclusive_scan_axis) into existing data.
    fn exclusive_scan_axis_into<R, C, U>(
        &self,
        axis: Axis,
        initial: R::Acc,
        op: R,
        mut out: impl DataMut<U>,
    ) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, Along::Axis(axis.0), Some(initial), op, &mut out)
    }

    /// [`inclusive_scan`](Self::inclusive_scan) that starts again wherever the key changes.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = DeviceVec::from_slice(&device, &[7, 7, 2, 2, 2])?;
    /// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
    /// assert_eq!(x.inclusive_scan_by_key(&keys, ops::Sum)?.to_vec()?, [1, 3, 3, 7, 12]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn inclusive_scan_by_key<K: Number, R, C>(
        &self,
        keys: impl Data<K>,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, scan::by_keys(self, &keys)?, None, op)
    }

    /// [`inclusive_scan_by_key`](Self::inclusive_scan_by_key) into existing data.
    fn inclusive_scan_by_key_into<K: Number, R, C, U>(
        &self,
        keys: impl Data<K>,
        op: R,
        mut out: impl DataMut<U>,
    ) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, scan::by_keys(self, &keys)?, None, op, &mut out)
    }

    /// [`exclusive_scan`](Self::exclusive_scan) that starts again from `initial` wherever the key changes.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = DeviceVec::from_slice(&device, &[7, 7, 2, 2, 2])?;
    /// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
    /// assert_eq!(x.exclusive_scan_by_key(&keys, 10, ops::Sum)?.to_vec()?, [10, 11, 10, 13, 17]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn exclusive_scan_by_key<K: Number, R, C>(
        &self,
        keys: impl Data<K>,
        initial: R::Acc,
        op: R,
    ) -> Result<<R::Output as Element<C>>::Owned<Self::Kind>>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
    {
        scan::scan::<Self, R, C>(self, scan::by_keys(self, &keys)?, Some(initial), op)
    }

    /// [`exclusive_scan_by_key`](Self::exclusive_scan_by_key) into existing data.
    fn exclusive_scan_by_key_into<K: Number, R, C, U>(
        &self,
        keys: impl Data<K>,
        initial: R::Acc,
        op: R,
        mut out: impl DataMut<U>,
    ) -> Result<()>
    where
        R: Reduce<T, Output: Element<C>>,
        C: Columns<Item = R::Output>,
        U: scan::Stores<R::Output>,
    {
        scan::scan_into::<Self, R, C, _>(self, scan::by_keys(self, &keys)?, Some(initial), op, &mut out)
    }

    // Selections.

    /// The elements that pass `op`, in row-major order. A zip gives a tuple, in one pass.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # use warpcraft::kernel::*;
    /// #[op]
    /// struct Even;
    ///
    /// #[op]
    /// impl Predicate<u32> for Even {
    ///     fn test(&self, x: u32) -> bool { x % 2 == 0 }
    /// }
    ///
    /// # fn main() -> warpcraft::Result<()> {
    /// let device = Device::cpu();
    /// let x = DeviceVec::from_slice(&device, &[5u32, 2, 7, 4])?;
    /// assert_eq!(x.select(Even)?.to_vec()?, [2, 4]);
    /// assert_eq!(x.count(Even)?, 2);
    /// let (even, odd) = x.partition(Even)?;
    /// assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![2, 4], vec![5, 7]));
    /// # Ok(())
    /// # }
    /// ```
    fn select<P: Predicate<T>, C>(&self, op: P) -> Result<<T as Element<C>>::Owned<Flat>>
    where
        T: Element<C>,
        C: Columns<Item = T>,
    {
        select::select::<Self, P, C>(self, op)
    }

    /// [`select`](Self::select) into existing data.
    fn select_into<P: Predicate<T>>(
        &self,
        op: P,
        mut out: impl DataMut<T>,
        mut count: impl DataMut<u64>,
    ) -> Result<()> {
        select::select_into(self, op, &mut out, &mut count)
    }

    /// The elements at which `mask` is not zero, in row-major order.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5u32, 2, 7, 4])?;
    /// let mask = DeviceVec::from_slice(&device, &[1u8, 0, 0, 1])?;
    /// assert_eq!(x.select_masked(&mask)?.to_vec()?, [5, 4]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn select_masked<C>(&self, mask: impl Data<u8>) -> Result<<T as Element<C>>::Owned<Flat>>
    where
        T: Element<C>,
        C: Columns<Item = T>,
    {
        select::masked::<Self, C>(self, &mask)
    }

    /// [`select_masked`](Self::select_masked) into existing data.
    fn select_masked_into(
        &self,
        mask: impl Data<u8>,
        mut out: impl DataMut<T>,
        mut count: impl DataMut<u64>,
    ) -> Result<()> {
        select::masked_into(self, &mask, &mut out, &mut count)
    }

    /// The elements that pass `op`, and those that do not, both in row-major order. [`select`](Self::select) has an example.
    fn partition<P: Predicate<T>, C>(&self, op: P) -> Result<select::Both<<T as Element<C>>::Owned<Flat>>>
    where
        T: Element<C>,
        C: Columns<Item = T>,
    {
        select::partition::<Self, P, C>(self, op)
    }

    /// [`partition`](Self::partition) into existing data. `count` gets the number that pass.
    fn partition_into<P: Predicate<T>>(
        &self,
        op: P,
        mut passed: impl DataMut<T>,
        mut others: impl DataMut<T>,
        mut count: impl DataMut<u64>,
    ) -> Result<()> {
        select::partition_into(self, op, &mut passed, &mut others, &mut count)
    }

    /// The number of elements that pass `op`. It waits. [`select`](Self::select) has an example.
    fn count<P: Predicate<T>>(&self, op: P) -> Result<usize> {
        select::count(self, op)
    }

    /// [`count`](Self::count) into one element on the device.
    fn count_into<P: Predicate<T>>(&self, op: P, mut count: impl DataMut<u64>) -> Result<()> {
        select::count_into(self, op, &mut count)
    }

    /// The row-major indices of the elements that are not zero.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[0.0f32, 2.5, -0.0, f32::NAN])?;
    /// assert_eq!(x.nonzero()?.to_vec()?, [1, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn nonzero(&self) -> Result<DeviceVec<u64>>
    where
        T: Number,
    {
        select::nonzero(self)
    }

    /// [`nonzero`](Self::nonzero) into existing data.
    fn nonzero_into<I: IndexType>(&self, mut out: impl DataMut<I>, mut count: impl DataMut<u64>) -> Result<()>
    where
        T: Number,
    {
        select::nonzero_into(self, &mut out, &mut count)
    }

    /// The first element of each run of equal ones, as `Vec::dedup` leaves them. Sort first to get each value once.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[1, 1, 3, 3, 3, 1])?;
    /// assert_eq!(x.unique()?.to_vec()?, [1, 3, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn unique(&self) -> Result<DeviceVec<T>>
    where
        T: Number,
    {
        select::unique(self)
    }

    /// [`unique`](Self::unique) into existing data.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[3, 3, 8])?;
    /// let (mut room, mut count) = (DeviceVec::zeros(&device, 3)?, DeviceVec::zeros(&device, 1)?);
    /// x.unique_into(&mut room, &mut count)?;
    /// assert_eq!((room.to_vec()?, count.to_vec()?), (vec![3, 8, 0], vec![2]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn unique_into(&self, mut out: impl DataMut<T>, mut count: impl DataMut<u64>) -> Result<()>
    where
        T: Number,
    {
        select::unique_into(self, &mut out, &mut count)
    }

    // Groups and histograms.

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
        group::reduce_by_key::<Self, _, R, C>(self, &keys, op)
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
        group::reduce_by_key_into(self, &keys, op, (&mut unique, &mut totals, &mut count))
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
        group::run_lengths(self)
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
        group::run_lengths_into(self, (&mut unique, &mut lengths, &mut count))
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
        group::reduce_segments::<Self, R, C>(self, &offsets, op)
    }

    /// [`reduce_segments`](Self::reduce_segments) into existing data.
    fn reduce_segments_into<I: IndexType, R: Reduce<T>, O: DataMut<R::Output>>(
        &self,
        offsets: impl Data<I>,
        op: R,
        mut out: O,
    ) -> Result<()> {
        group::reduce_segments_into(self, &offsets, op, &mut out)
    }

    /// How many elements fall in each of `bins` equal parts of `range`. Those outside it, and NaNs, are not counted.
    ///
    /// Integers are divided exactly, and `..` is all of their type. Floats go where `numpy.histogram` puts them: the
    /// edges are rounded to `T`, a bin holds its lower edge, and a range of one value is widened by a half on each side.
    /// For bins of any widths, count the results of [`search_sorted`](Self::search_sorted).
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
        group::histogram(self, bins, range)
    }

    /// [`histogram`](Self::histogram) into existing data. Its length is the number of bins.
    fn histogram_into<I: IndexType>(&self, range: impl RangeBounds<T>, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        group::histogram_into(self, range, &mut out)
    }

    // Orders, merges and searches.

    /// The row-major indices that would sort the elements upwards. Equal elements keep their order.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
    /// assert_eq!(x.argsort()?.to_vec()?, [3, 0, 2, 1]);
    /// assert_eq!(x.argsort_descending()?.to_vec()?, [1, 0, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn argsort(&self) -> Result<DeviceVec<u64>>
    where
        T: Number,
    {
        order::argsort(self, None, Order::Ascending).map(Into::into)
    }

    /// [`argsort`](Self::argsort), downwards. Equal elements still keep their order.
    fn argsort_descending(&self) -> Result<DeviceVec<u64>>
    where
        T: Number,
    {
        order::argsort(self, None, Order::Descending).map(Into::into)
    }

    /// [`argsort`](Self::argsort) in either direction, into existing data.
    fn argsort_into<I: IndexType>(&self, order: Order, mut out: impl DataMut<I>) -> Result<()>
    where
        T: Number,
    {
        order::argsort_into(self, None, order, &mut out)
    }

    /// For each lane along an axis, the indices along it that would sort it. Equal elements keep their order.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
    /// assert_eq!(x.view([2, 2])?.argsort_axis(Axis(1), Order::Ascending)?.to_vec()?, [0, 1, 1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn argsort_axis(&self, axis: Axis, order: Order) -> Result<DeviceArray<u64>>
    where
        T: Number,
    {
        order::argsort(self, Some(axis.0), order)
    }

    /// [`argsort_axis`](Self::argsort_axis) into existing data.
    fn argsort_axis_into<I: IndexType>(
        &self,
        axis: Axis,
        order: Order,
        mut out: impl DataMut<I>,
    ) -> Result<()>
    where
        T: Number,
    {
        order::argsort_into(self, Some(axis.0), order, &mut out)
    }

    /// The `k` largest elements of a vector, or of each row along the last axis, and their indices there. The largest
    /// comes first, and ties go to the first index. It does not wait.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
    /// let (values, indices) = x.top_k(2)?;
    /// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 5], vec![1, 0]));
    /// assert_eq!(x.view([2, 2])?.bottom_k(1)?.0.to_vec()?, [5, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn top_k(&self, k: usize) -> Result<order::Top<Self::Kind, T>>
    where
        T: Number,
    {
        order::top(self, k, Order::Descending)
    }

    /// [`top_k`](Self::top_k) into existing data.
    fn top_k_into<I: IndexType>(
        &self,
        k: usize,
        mut values: impl DataMut<T>,
        mut indices: impl DataMut<I>,
    ) -> Result<()>
    where
        T: Number,
    {
        order::top_into(self, k, Order::Descending, &mut values, &mut indices)
    }

    /// [`top_k`](Self::top_k) for the smallest, which comes first.
    fn bottom_k(&self, k: usize) -> Result<order::Top<Self::Kind, T>>
    where
        T: Number,
    {
        order::top(self, k, Order::Ascending)
    }

    /// [`bottom_k`](Self::bottom_k) into existing data.
    fn bottom_k_into<I: IndexType>(
        &self,
        k: usize,
        mut values: impl DataMut<T>,
        mut indices: impl DataMut<I>,
    ) -> Result<()>
    where
        T: Number,
    {
        order::top_into(self, k, Order::Ascending, &mut values, &mut indices)
    }

    /// Whether the elements never fall, in row-major order. It waits.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5, 9, 5, 1])?;
    /// assert!(x.slice(..2)?.is_sorted()? && !x.is_sorted()?);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn is_sorted(&self) -> Result<bool>
    where
        T: Number,
    {
        results::flag(self.device(), |flag| order::is_sorted(self, flag))
    }

    /// [`is_sorted`](Self::is_sorted) into one element on the device, as 1 or 0.
    fn is_sorted_into(&self, mut out: impl DataMut<u8>) -> Result<()>
    where
        T: Number,
    {
        order::is_sorted(self, check::scalar(&mut out, self.device())?)
    }

    /// Whether no element is less than the one before. It waits. [`merge_by`](Self::merge_by) has an example.
    fn is_sorted_by<F: Compare<T>>(&self, op: F) -> Result<bool> {
        results::flag(self.device(), |flag| order::is_sorted_by(self, op, flag))
    }

    /// [`is_sorted_by`](Self::is_sorted_by) into one element on the device, as 1 or 0.
    fn is_sorted_by_into<F: Compare<T>>(&self, op: F, mut out: impl DataMut<u8>) -> Result<()> {
        order::is_sorted_by(self, op, check::scalar(&mut out, self.device())?)
    }

    /// These sorted elements and `other`'s, as one sorted vector. Of equal elements, these come first.
    ///
    /// Inputs that are not sorted give all their elements in some order, and may make the next wait an error.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (DeviceVec::from_slice(&device, &[1, 4, 6])?, DeviceVec::from_slice(&device, &[2, 4])?);
    /// assert_eq!(a.merge(&b)?.to_vec()?, [1, 2, 4, 4, 6]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn merge(&self, other: impl Data<T>) -> Result<DeviceVec<T>>
    where
        T: Number,
    {
        order::merge(self, &other)
    }

    /// [`merge`](Self::merge) into existing data.
    fn merge_into(&self, other: impl Data<T>, mut out: impl DataMut<T>) -> Result<()>
    where
        T: Number,
    {
        order::merge_into(self, &other, &mut out)
    }

    /// [`merge`](Self::merge) in the order of `op`. Zip keys with values to merge both.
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
    /// let (a, b) = (DeviceVec::from_slice(&device, &[31u32, 14])?, DeviceVec::from_slice(&device, &[22, 4])?);
    /// assert!(a.is_sorted_by(ByLastDigit)?);
    /// assert_eq!(a.merge_by(&b, ByLastDigit)?.to_vec()?, [31, 22, 14, 4]);
    /// # Ok(())
    /// # }
    /// ```
    fn merge_by<F: Compare<T>, C>(&self, other: impl Data<T>, op: F) -> Result<<T as Element<C>>::Owned<Flat>>
    where
        T: Element<C>,
        C: Columns<Item = T>,
    {
        order::merge_by::<Self, F, C>(self, &other, op)
    }

    /// [`merge_by`](Self::merge_by) into existing data.
    fn merge_by_into<F: Compare<T>>(
        &self,
        other: impl Data<T>,
        op: F,
        mut out: impl DataMut<T>,
    ) -> Result<()> {
        order::merge_by_into(self, &other, op, &mut out)
    }

    /// For each needle, where it would go among these elements, which are sorted upwards. If they are not, the places
    /// are still at most the length.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, needles) = (DeviceVec::from_slice(&device, &[1, 4, 4, 6])?, DeviceVec::from_slice(&device, &[4, 9])?);
    /// assert_eq!(x.search_sorted(&needles, Side::Left)?.to_vec()?, [1, 4]);
    /// assert_eq!(x.search_sorted(&needles, Side::Right)?.to_vec()?, [3, 4]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn search_sorted<N: Data<T>>(&self, needles: N, side: Side) -> Result<Owned<N, u64>>
    where
        T: Number,
    {
        order::search(self, &needles, side)
    }

    /// [`search_sorted`](Self::search_sorted) into existing data.
    fn search_sorted_into<I: IndexType>(
        &self,
        needles: impl Data<T>,
        side: Side,
        mut out: impl DataMut<I>,
    ) -> Result<()>
    where
        T: Number,
    {
        order::search_into(self, &needles, side, &mut out)
    }

    // Picking by index.

    /// The elements that `indices` pick, or the rows if there are more axes than one. The result has the shape of the
    /// indices, followed by that of a row.
    ///
    /// An index that is out of range gives zeros, and makes the next wait an error.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// # let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[10, 11, 12, 13])?;
    /// let indices = DeviceVec::from_slice(&device, &[1u32, 1, 0])?;
    /// assert_eq!(x.gather(&indices)?.to_vec()?, [11, 11, 10]);
    /// assert_eq!(x.view([2, 2])?.gather(&indices)?.to_vec()?, [12, 13, 12, 13, 10, 11]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn gather<I: IndexType, X: Data<I>, C>(
        &self,
        indices: X,
    ) -> Result<indexed::Gathered<T, C, Self::Kind, X::Kind>>
    where
        T: Element<C>,
        C: Columns<Item = T>,
    {
        indexed::gather::<Self, X, C>(self, &indices)
    }

    /// [`gather`](Self::gather) into existing data. An index that is out of range leaves its place as it was.
    fn gather_into<I: IndexType>(&self, indices: impl Data<I>, mut out: impl DataMut<T>) -> Result<()> {
        indexed::gather_into(self, &indices, &mut out)
    }
}

impl<S: Source> Data<S::Item> for S {}
