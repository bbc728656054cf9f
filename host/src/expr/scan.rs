//! Scans and histograms of expressions. Their kernels are those of the plain calls, with the formula in place of each load.

use super::{Expr, Scalar, plan};
use crate::algorithms::group::histogram::{bins, histogram_computed};
use crate::algorithms::scan::Scan;
use crate::api::results::{New, produce};
use crate::api::{Data, DataMut, IndexType, Stores, check};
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

/// Defines a scan and its `_into` form. After the arrow come the examples' arguments and result.
macro_rules! scans {
    ($($name:ident $into:ident ($($argument:ident: $type:ty),*) $axis:expr, $initial:expr => $given:literal $sums:tt;)*) => {$(
        #[doc = concat!("[`Data::", stringify!($name), "`](crate::Data::", stringify!($name), ") of the elements.")]
        ///
        /// ```
        /// # use warpcraft::{expr::*, prelude::*};
        /// let x = DeviceArray::from_slice(&Device::best()?, [2, 2], &[3i32, -1, 4, -2])?;
        #[doc = concat!("let sums = x.lazy().abs().", stringify!($name), "(", $given, ")?;")]
        #[doc = concat!("assert_eq!(sums.to_vec()?, ", stringify!($sums), ");")]
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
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
        ///
        /// ```
        /// # use warpcraft::{expr::*, prelude::*};
        /// let x = DeviceArray::from_slice(&Device::best()?, [2, 2], &[3i32, -1, 4, -2])?;
        /// let mut sums = DeviceArray::<i64>::zeros(x.device(), [2, 2])?;
        #[doc = concat!("x.lazy().abs().", stringify!($into), "(", $given, ", &mut sums)?;")]
        #[doc = concat!("assert_eq!(sums.to_vec()?, ", stringify!($sums), ");")]
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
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
impl<T: Scalar> Expr<'_, T> {
    scans! {
        inclusive_scan inclusive_scan_into () None, None => "ops::Sum" [3, 4, 8, 10];
        exclusive_scan exclusive_scan_into (initial: R::Acc) None, Some(initial) => "0, ops::Sum" [0, 3, 4, 8];
        inclusive_scan_axis inclusive_scan_axis_into (axis: Axis) Some(axis.0), None => "Axis(1), ops::Sum" [3, 4, 4, 6];
        exclusive_scan_axis exclusive_scan_axis_into (axis: Axis, initial: R::Acc) Some(axis.0), Some(initial) => "Axis(1), 0, ops::Sum" [0, 3, 0, 4];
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
    /// [`Data::histogram`] of the elements, which are stored nowhere.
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
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[3, -1, 0, 1])?;
    /// let mut counts = DeviceVec::<u32>::zeros(x.device(), 2)?;
    /// x.lazy().abs().histogram_into(0..4, &mut counts)?;
    /// assert_eq!(counts.to_vec()?, [3, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn histogram_into<I: IndexType>(
        &self,
        range: impl RangeBounds<T>,
        mut out: impl DataMut<I>,
    ) -> Result<()> {
        let (columns, layout) = (self.columns()?, column(&out).layout);
        check::expect_fit::<I>(columns.shape()?.iter().product())?;
        // The CPU counts only in 64 bits.
        if size_of::<I>() < size_of::<u64>() && columns.device.is_cpu() {
            return self.histogram(layout.len(), range)?.view(layout.shape())?.cast_into(out);
        }
        let bins = bins(layout.len(), range)?;
        check::filled(&mut out, columns.device, layout.shape())?.write(|out| {
            plan::compute(columns, &columns.shape()?, |input| {
                histogram_computed(&input, bins, out.into_column())
            })
        })
    }
}
