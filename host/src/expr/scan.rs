//! Scans and histograms of expressions. Their kernels are those of the plain calls, with the formula in place of each load.

use super::{Expr, Scalar, plan};
use crate::algorithms::group::histogram::{bins, histogram_computed};
use crate::algorithms::scan::Scan;
use crate::api::results::{New, produce};
use crate::api::{DataMut, Stores, check};
use crate::array::DeviceVec;
use crate::array::layout::Axis;
use crate::array::operands::OperandsMut;
use crate::array::source::{Element, Flat, Shaped, column};
use crate::error::Result;
use std::ops::RangeBounds;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::Emit;
use warpcraft_std::number::Number;

/// Defines a scan and its `_into` form.
macro_rules! scans {
    ($($name:ident $into:ident ($($argument:ident: $type:ty),*) $axis:expr, $initial:expr;)*) => {$(
        #[doc = concat!("[`Data::", stringify!($name), "`](crate::Data::", stringify!($name), ") of the elements.")]
        #[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
        pub fn $name<R, O>(&self, $($argument: $type,)* op: R) -> Result<New<O, Shaped>>
        where
            R: Reduce<T::Stored, Output: Element<O>>,
            O: Columns<Item = R::Output>,
        {
            let columns = self.columns()?;
            // SAFETY: a scan writes every element of its output.
            unsafe { produce::<O, Shaped>(columns.device, &columns.shape()?, |out| self.scan::<R, O>($axis, $initial, op, out.strided())) }
        }

        #[doc = concat!("[`Data::", stringify!($into), "`](crate::Data::", stringify!($into), ") of the elements.")]
        #[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
        pub fn $into<R, O, U>(&self, $($argument: $type,)* op: R, mut out: impl DataMut<U>) -> Result<()>
        where
            R: Reduce<T::Stored, Output: Element<O>>,
            O: Columns<Item = R::Output>,
            U: Stores<R::Output>,
        {
            let columns = self.columns()?;
            self.scan::<R, O>($axis, $initial, op, check::shaped(&mut out, columns.device, &columns.shape()?)?)
        }
    )*};
}

/// Scans, which store nothing but their results. An op sees a `bool` as a `u8`.
///
/// ```
/// # use warpcraft::{expr::*, prelude::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[3i32, -1, 4, 1])?;
/// assert_eq!(x.lazy().gt(0).exclusive_scan(0, ops::Sum)?.to_vec()?, [0, 1, 1, 2]);
/// let rows = x.view([2, 2])?.lazy().abs();
/// assert_eq!(rows.inclusive_scan_axis(Axis(1), ops::Sum)?.to_vec()?, [3, 4, 4, 5]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
impl<T: Scalar> Expr<'_, T> {
    scans! {
        inclusive_scan inclusive_scan_into () None, None;
        exclusive_scan exclusive_scan_into (initial: R::Acc) None, Some(initial);
        inclusive_scan_axis inclusive_scan_axis_into (axis: Axis) Some(axis.0), None;
        exclusive_scan_axis exclusive_scan_axis_into (axis: Axis, initial: R::Acc) Some(axis.0), Some(initial);
    }

    fn scan<R, O>(
        &self,
        axis: Option<usize>,
        initial: Option<R::Acc>,
        op: R,
        out: OperandsMut<'_>,
    ) -> Result<()>
    where
        R: Reduce<T::Stored, Output = O::Item>,
        O: Columns,
    {
        let (columns, emit) =
            (self.columns()?, if initial.is_some() { Emit::Exclusive } else { Emit::Inclusive });
        columns.device.expect_ptx(R::__code())?;
        let scan = Scan::<R, (T::Stored,), O>::new(columns.device, op, emit, initial)?;
        plan::compute(columns, &columns.shape()?, |input| scan.scan_computed(input, axis, out))
    }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<T: Number> Expr<'_, T> {
    /// [`Data::histogram`](crate::Data::histogram) of the elements, which are stored nowhere.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[3, -1, 0, 1])?;
    /// assert_eq!(x.lazy().abs().histogram(2, 0..4)?.to_vec()?, [3, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn histogram(&self, count: usize, range: impl RangeBounds<T>) -> Result<DeviceVec<u64>> {
        let (columns, bins) = (self.columns()?, bins(count, range)?);
        // SAFETY: a histogram writes a count for each bin.
        unsafe {
            produce::<(u64,), Flat>(columns.device, &[count], |out| {
                plan::compute(columns, &columns.shape()?, |input| {
                    histogram_computed(&input, bins, out.into_column())
                })
            })
        }
    }

    /// [`histogram`](Self::histogram) with a bin for each element of `out`.
    pub fn histogram_into(&self, range: impl RangeBounds<T>, mut out: impl DataMut<u64>) -> Result<()> {
        let (columns, layout) = (self.columns()?, column(&out).layout);
        let bins = bins(layout.len(), range)?;
        check::filled(&mut out, columns.device, layout.shape())?.write(|out| {
            plan::compute(columns, &columns.shape()?, |input| {
                histogram_computed(&input, bins, out.into_column())
            })
        })
    }
}
