//! The algorithms that change their input.

use super::Order;
use super::methods::{indexed, sort};
use super::source::{Sink, column};
use super::transfer::CopySource;
use super::{Data, IndexType, run};
use crate::algorithms::{fill::fill, map};
use crate::array::{ArrayView, ArrayViewMut};
use crate::error::{Result, ensure};
use crate::layout::Axis;
use crate::memory::{DeviceSlice, DeviceSliceMut};
use crate::ops::{Compare, Generate, Map};
use bytemuck::Pod;
use std::ops::{Range, RangeBounds};
use warpcraft_kernels::ops::generators::{Normal, Uniform};
use warpcraft_std::atomic::AtomicNumber;
use warpcraft_std::float::Float;
use warpcraft_std::number::Number;

/// [`Data`] that can be written. This trait is sealed, and its errors are those of [`Data`].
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
        // SAFETY: `self` is borrowed exclusively.
        unsafe { DeviceSlice::of(column(self), range) }
    }

    /// All of it as a writable view of its own shape.
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T>
    where
        T: Pod,
    {
        // SAFETY: `self` is borrowed exclusively.
        unsafe { ArrayView::of(column(self)) }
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
        let view = Self::view_strided(self, offset, shape, strides)?;
        // SAFETY: `self` is borrowed exclusively, and the layout does not overlap itself.
        view.column.layout.expect_no_overlap().map(|()| unsafe { ArrayView::of(view.column) })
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
        // SAFETY: `self` is borrowed exclusively.
        unsafe { from.__copy_into(column(self)) }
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
        // SAFETY: `self` is borrowed exclusively, and holds values of this size.
        unsafe { fill(column(self), bytemuck::bytes_of(&value)) }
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
        // SAFETY: `self` is borrowed exclusively.
        unsafe { map::generate::<G, Self::Columns, N>(op, &run::output(self)?) }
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
        let width = range.end.cast::<T::Real>() - range.start.cast();
        ensure!(
            range.start < range.end && width.is_finite(),
            InvalidArgument,
            "cannot draw from {range:?}: the range must be finite and not empty"
        );
        self.fill_with(Uniform { seed, low: range.start, high: range.end })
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
        let valid = mean.is_finite() && std_dev.is_finite() && std_dev >= T::ZERO;
        ensure!(
            valid,
            InvalidArgument,
            "cannot draw with mean {mean} and standard deviation {std_dev}: both must be finite, and the second not negative"
        );
        self.fill_with(Normal { seed, mean, deviation: std_dev })
    }

    /// Replaces each element with `op` of it.
    fn map_in_place<F: Map<T, Output = T>>(&mut self, op: F) -> Result<()> {
        // SAFETY: `self` is borrowed exclusively.
        unsafe { run::map_in_place::<Self, F, Self::Columns>(self, op) }
    }

    sort::methods!();
    indexed::mut_methods!();
}

impl<S: Sink> DataMut<S::Item> for S {}
