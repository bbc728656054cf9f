//! The algorithms that only read their input. Each family's methods are in `methods/`.

use super::choices::{IndexType, Order, Side};
use super::methods::{group, indexed, order, reduce, scan, select};
use super::run;
use super::source::{Element, Flat, Owned, Shaped, Source, column};
use super::transfer::CopyTarget;
use super::{DataMut, zip};
use crate::algorithms::scan::Along;
use crate::algorithms::transfer::download;
use crate::array::{ArrayView, DeviceArray};
use crate::device::Device;
use crate::error::{Result, error};
use crate::layout::{Axes, Axis, Layout};
use crate::memory::{DeviceSlice, DeviceVec};
use crate::ops::{self, Compare, Map, Predicate, Reduce};
use bytemuck::Pod;
use std::ops::RangeBounds;
use warpcraft_kernels::columns::Columns;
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
        // SAFETY: `self` is borrowed.
        unsafe { DeviceSlice::of(column(self), range) }
    }

    /// All of it as a view of its own shape.
    fn as_view(&self) -> ArrayView<'_, T>
    where
        T: Pod,
    {
        // SAFETY: `self` is borrowed.
        unsafe { ArrayView::of(column(self)) }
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
        let layout = Layout::strided(offset, shape.as_ref(), strides.as_ref(), all.len())?;
        // SAFETY: `self` is borrowed, and the layout stays within it.
        Ok(unsafe { ArrayView::of(all.part((layout, offset as isize))) })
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
        let (from, mut elements) = (column(self), Vec::<T>::new());
        elements.try_reserve_exact(from.len()).map_err(|_| {
            error!(OutOfMemory, "the host has no room for {} elements of {} bytes", from.len(), from.size)
        })?;
        // SAFETY: the download fills the room that was just claimed.
        unsafe { download(elements.as_mut_ptr().cast(), &from).map(|()| elements.set_len(from.len())) }?;
        Ok(elements)
    }

    /// Copies to a host slice of the same length, which waits, or to device data of the same shape.
    fn copy_to(&self, to: &mut (impl CopyTarget<T> + ?Sized)) -> Result<()>
    where
        T: Pod,
    {
        // SAFETY: what is borrowed exclusively lies apart from `self`.
        unsafe { to.__fill_from(column(self)) }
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
        // SAFETY: the column holds `T`s.
        unsafe { run::copied::<T, Self::Kind>(column(self)) }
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
        run::map(self, op)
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
        run::map_into(self, op, &mut out)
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
        run::map::<Self, _, (U,)>(self, Cast::<U>::default())
    }

    /// [`cast`](Self::cast) into existing data.
    fn cast_into<U: Number>(&self, out: impl DataMut<U>) -> Result<()>
    where
        T: Number,
    {
        self.map_into(Cast::<U>::default(), out)
    }

    reduce::methods!();
    scan::methods!();
    select::methods!();
    group::methods!();
    order::methods!();
    indexed::methods!();
}

impl<S: Source> Data<S::Item> for S {}
