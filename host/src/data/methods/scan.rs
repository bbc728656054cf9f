//! Scans.

use crate::algorithms::scan::{Along, Scan};
use crate::data::Order;
use crate::data::run::{input, matching, numbers, produce, shaped};
use crate::data::source::{Element, Sink, Source};
use crate::error::Result;
use crate::operands::Operands;
use warpcraft_kernels::columns::Columns;
use warpcraft_kernels::scan::Emit;
use warpcraft_kernels::traits::Reduce;
use warpcraft_std::number::Number;

macro_rules! methods {
    () => {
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
    };
}
pub(in crate::data) use methods;

/// What results of type `T` may be stored as: themselves, or the low bits of a 64-bit integer.
#[diagnostic::on_unimplemented(message = "results of type `{T}` cannot be written to data of type `{Self}`")]
pub trait Stores<T> {}

impl<T> Stores<T> for T {}
impl Stores<u64> for u32 {}
impl Stores<u64> for i64 {}
impl Stores<i64> for i32 {}

pub(in crate::data) fn by_keys<'a, S: Source + ?Sized, K: Source<Item: Number>>(
    data: &S,
    keys: &'a K,
) -> Result<Along<'a>> {
    Ok(Along::Keys(numbers::<K::Item>(matching("the array of keys", keys, &input(data)?)?, Order::Ascending)))
}

/// # Safety
/// The input holds `I`. The output has its shape and device, is writable, and [`Stores`] what `O` holds.
unsafe fn run<R: Reduce<I::Item, Output = O::Item>, I: Columns, O: Columns>(
    input: &Operands<'_>,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
    output: &Operands<'_>,
) -> Result<()> {
    let emit = if initial.is_some() { Emit::Exclusive } else { Emit::Inclusive };
    // SAFETY: the caller's contract.
    unsafe { Scan::<R, I>::new(input.device(), op, emit, initial)?.scan::<O>(input, along, output) }
}

pub(in crate::data) fn scan<S, R, C>(
    data: &S,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
) -> Result<<R::Output as Element<C>>::Owned<S::Kind>>
where
    S: Source + ?Sized,
    R: Reduce<S::Item, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    let input = input(data)?;
    // SAFETY: the scan fills new columns of the input's shape.
    unsafe {
        produce::<C, S::Kind>(input.device(), input.shape(), |output| {
            run::<R, S::Columns, C>(&input, along, initial, op, output)
        })
    }
}

pub(in crate::data) fn scan_into<S, R, C, O>(
    data: &S,
    along: Along<'_>,
    initial: Option<R::Acc>,
    op: R,
    out: &mut O,
) -> Result<()>
where
    S: Source + ?Sized,
    R: Reduce<S::Item>,
    C: Columns<Item = R::Output>,
    O: Sink<Item: Stores<R::Output>>,
{
    let input = input(data)?;
    // SAFETY: the output is borrowed exclusively, and has been checked.
    unsafe {
        run::<R, S::Columns, C>(&input, along, initial, op, &shaped(out, input.device(), input.shape())?)
    }
}
