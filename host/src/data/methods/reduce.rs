//! Reductions.

use crate::algorithms::reduce::{self, ALL_AXES};
use crate::data::IndexType;
use crate::data::run::{expect_fit, fetch, input, map_into, output, produce};
use crate::data::source::{Element, Shaped, Sink, Source, column};
use crate::error::Result;
use crate::layout::Axes;
use crate::operands::Operands;
use arrayvec::ArrayVec;
use bytemuck::Pod;
use warpcraft_kernels::columns::Columns;
use warpcraft_kernels::ops::arithmetic::Cast;
use warpcraft_kernels::traits::Reduce;

macro_rules! methods {
    () => {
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
        fn argmin_axis_into<I: IndexType>(
            &self,
            axes: impl Into<Axes>,
            mut out: impl DataMut<I>,
        ) -> Result<()>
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
        fn argmax_axis_into<I: IndexType>(
            &self,
            axes: impl Into<Axes>,
            mut out: impl DataMut<I>,
        ) -> Result<()>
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
    };
}
pub(in crate::data) use methods;

pub(in crate::data) fn reduce<S: Source + ?Sized, R: Reduce<S::Item, Output = C::Item>, C: Columns>(
    data: &S,
    op: R,
) -> Result<R::Output> {
    let input = input(data)?;
    // SAFETY: the reduction fills the one element.
    unsafe {
        fetch::<C>(input.device(), |output| reduce::reduce::<R, S::Columns, C>(op, &input, ALL_AXES, output))
    }
}

/// The axes to reduce and the shape of the result. No `axes` means all of them.
fn resolve(
    input: &Operands<'_>,
    axes: Option<Axes>,
) -> Result<([bool; ALL_AXES.len()], ArrayVec<usize, { ALL_AXES.len() }>)> {
    axes.map_or(Ok((ALL_AXES, ArrayVec::new())), |axes| axes.resolve(&input.0[0].layout))
}

pub(in crate::data) fn reduce_axes<S, R, C>(
    data: &S,
    axes: Option<Axes>,
    op: R,
) -> Result<<R::Output as Element<C>>::Owned<Shaped>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes)?;
    // SAFETY: the reduction fills new columns of the result's shape.
    unsafe {
        produce::<C, Shaped>(input.device(), &shape, |output| {
            reduce::reduce::<R, S::Columns, C>(op, &input, reduced, output)
        })
    }
}

pub(in crate::data) fn reduce_into<S: Source + ?Sized, R: Reduce<S::Item>, O: Sink<Item = R::Output>>(
    data: &S,
    axes: Option<Axes>,
    op: R,
    out: &mut O,
) -> Result<()> {
    if let (None, Some((device, from, len @ 1..)), Some((other, to, 1))) = (&axes, data.__run(), out.__run())
        && device == other
        && !device.is_cpu()
    {
        // SAFETY: the output is borrowed exclusively, and is one element on the input's device.
        return unsafe { reduce::reduce_run::<R, S::Columns, O::Columns>(op, device, [from, to], len) };
    }
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes)?;
    // SAFETY: the output is borrowed exclusively, and has the result's shape and the input's device.
    unsafe {
        reduce::reduce::<R, S::Columns, O::Columns>(
            op,
            &input,
            reduced,
            &output(out)?.into_output(input.device(), &shape)?,
        )
    }
}

/// [`reduce_into`] for an op whose result is an index.
pub(in crate::data) fn index_into<S, R, O>(data: &S, axes: Option<Axes>, op: R, out: &mut O) -> Result<()>
where
    S: Source<Item: Pod> + ?Sized,
    R: Reduce<S::Item, Output = u64>,
    O: Sink<Item: IndexType>,
{
    let input = input(data)?;
    let (reduced, shape) = resolve(&input, axes.clone())?;
    let output = output(out)?.into_output(input.device(), &shape)?;
    if size_of::<O::Item>() == size_of::<u64>() {
        // SAFETY: as in `reduce_into`; an index has the same bits as an `i64`.
        return unsafe { reduce::reduce::<R, S::Columns, (u64,)>(op, &input, reduced, &output) };
    }
    let len: usize = column(data)
        .layout
        .shape()
        .iter()
        .zip(reduced)
        .filter(|&(_, reduced)| reduced)
        .map(|(len, _)| len)
        .product();
    expect_fit::<O::Item>(len.saturating_sub(1))?;
    drop(output);
    map_into(&reduce_axes::<S, R, (u64,)>(data, axes, op)?, Cast::<O::Item>::default(), out)
}
