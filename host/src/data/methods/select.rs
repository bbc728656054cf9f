//! Selections.
//!
//! The unsafe functions here take flat outputs of the right type and a count, all writable and on the input's device.

use crate::algorithms::numbers::Numbers;
pub(in crate::data) use crate::algorithms::select::passing;
use crate::algorithms::select::{self, Where};
use crate::data::Order;
use crate::data::run::{count, fresh, matching, numbers, own};
use crate::data::source::{Element, Flat, Source, column};
use crate::error::Result;
use crate::operands::{Column, Operands};
use warpcraft_kernels::columns::Columns;
use warpcraft_kernels::traits::Predicate;
use warpcraft_std::number::Number;

macro_rules! methods {
    () => {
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
            let input = run::input(self)?;
            // SAFETY: the selection writes its count, and that many elements.
            unsafe {
                run::counted::<C>(input.device(), input.len(), |out, count| {
                    select::passing::<P, C>(op, &input, &[out], count)
                })
            }
        }

        /// [`select`](Self::select) into existing data.
        fn select_into<P: Predicate<T>>(
            &self,
            op: P,
            mut out: impl DataMut<T>,
            mut count: impl DataMut<u64>,
        ) -> Result<()> {
            let (input, count) = (run::input(self)?, run::scalar(&mut count, self.device())?);
            run::room(&mut out, self.device())?
                // SAFETY: the outputs are borrowed exclusively, and have been checked.
                .write(|out| unsafe { select::passing::<P, Self::Columns>(op, &input, &[out], &count) })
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
            let input = run::input(self)?;
            // SAFETY: the selection writes its count, and that many elements.
            unsafe {
                run::counted::<C>(input.device(), input.len(), |out, count| {
                    select::masked(&input, &mask, out, count)
                })
            }
        }

        /// [`select_masked`](Self::select_masked) into existing data.
        fn select_masked_into(
            &self,
            mask: impl Data<u8>,
            mut out: impl DataMut<T>,
            mut count: impl DataMut<u64>,
        ) -> Result<()> {
            let (input, count) = (run::input(self)?, run::scalar(&mut count, self.device())?);
            run::room(&mut out, self.device())?
                // SAFETY: the outputs are borrowed exclusively, and have been checked.
                .write(|out| unsafe { select::masked(&input, &mask, out, &count) })
        }

        /// The elements that pass `op`, and those that do not, both in row-major order. [`select`](Self::select) has an example.
        fn partition<P: Predicate<T>, C>(&self, op: P) -> Result<select::Both<<T as Element<C>>::Owned<Flat>>>
        where
            T: Element<C>,
            C: Columns<Item = T>,
        {
            select::partition::<P, C>(op, &run::input(self)?)
        }

        /// [`partition`](Self::partition) into existing data. `count` gets the number that pass.
        fn partition_into<P: Predicate<T>>(
            &self,
            op: P,
            mut passed: impl DataMut<T>,
            mut others: impl DataMut<T>,
            mut count: impl DataMut<u64>,
        ) -> Result<()> {
            let (input, count) = (run::input(self)?, run::scalar(&mut count, self.device())?);
            let (passed, others) =
                (run::room(&mut passed, self.device())?, run::room(&mut others, self.device())?);
            passed.write(|passed| {
                // SAFETY: the outputs are borrowed exclusively, and have been checked.
                others.write(|others| unsafe {
                    select::passing::<P, Self::Columns>(op, &input, &[passed, others], &count)
                })
            })
        }

        /// The number of elements that pass `op`. It waits. [`select`](Self::select) has an example.
        fn count<P: Predicate<T>>(&self, op: P) -> Result<usize> {
            let input = run::input(self)?;
            // SAFETY: the selection writes its count.
            unsafe {
                run::count(self.device(), |count| select::passing::<P, Self::Columns>(op, &input, &[], count))
            }
        }

        /// [`count`](Self::count) into one element on the device.
        fn count_into<P: Predicate<T>>(&self, op: P, mut count: impl DataMut<u64>) -> Result<()> {
            // SAFETY: the count is borrowed exclusively, and has been checked.
            unsafe {
                select::passing::<P, Self::Columns>(
                    op,
                    &run::input(self)?,
                    &[],
                    &run::scalar(&mut count, self.device())?,
                )
            }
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
            // SAFETY: the selection writes its count, and that many indices.
            unsafe {
                run::counted::<(u64,)>(self.device(), self.len(), |out, count| {
                    select::nonzero(self, out, count)
                })
            }
        }

        /// [`nonzero`](Self::nonzero) into existing data.
        fn nonzero_into<I: IndexType>(
            &self,
            mut out: impl DataMut<I>,
            mut count: impl DataMut<u64>,
        ) -> Result<()>
        where
            T: Number,
        {
            run::expect_fit::<I>(self.len().saturating_sub(1))?;
            let count = run::scalar(&mut count, self.device())?;
            // SAFETY: the outputs are borrowed exclusively, and have been checked.
            run::room(&mut out, self.device())?.write(|out| unsafe { select::nonzero(self, out, &count) })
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
            // SAFETY: the selection writes its count, and that many elements.
            unsafe {
                run::counted::<(T,)>(self.device(), self.len(), |out, count| select::unique(self, out, count))
            }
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
            let count = run::scalar(&mut count, self.device())?;
            // SAFETY: the outputs are borrowed exclusively, and have been checked.
            run::room(&mut out, self.device())?.write(|out| unsafe { select::unique(self, out, &count) })
        }
    };
}
pub(in crate::data) use methods;

pub(in crate::data) type Both<T> = (T, T);

pub(in crate::data) fn partition<P: Predicate<C::Item>, C: Columns<Item: Element<C>>>(
    op: P,
    input: &Operands<'_>,
) -> Result<Both<<C::Item as Element<C>>::Owned<Flat>>> {
    let (device, len) = (input.device(), input.len());
    let (passed, others) = (fresh::<C>(device, &[len])?, fresh::<C>(device, &[len])?);
    // SAFETY: the selection writes its count, that many elements to one side, and the rest to the other.
    unsafe {
        let count = count(device, |count| {
            passing::<P, C>(op, input, &[&passed.operands(), &others.operands()], count)
        })?;
        Ok((own::<C, Flat>(passed.truncated(count)?), own::<C, Flat>(others.truncated(len - count)?)))
    }
}

pub(in crate::data) unsafe fn masked(
    input: &Operands<'_>,
    mask: &impl Source<Item = u8>,
    out: &Operands<'_>,
    count: &Column<'_>,
) -> Result<()> {
    // SAFETY: the caller's contract, and the mask has been checked.
    unsafe {
        select::nonzero(
            Numbers::unsigned(matching("the mask", mask, input)?),
            Where::Elements(input, out),
            count,
        )
    }
}

pub(in crate::data) unsafe fn nonzero<S: Source<Item: Number> + ?Sized>(
    data: &S,
    out: &Operands<'_>,
    count: &Column<'_>,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        select::nonzero(numbers::<S::Item>(column(data), Order::Ascending), Where::Indices(&out.0[0]), count)
    }
}

pub(in crate::data) unsafe fn unique<S: Source<Item: Number> + ?Sized>(
    data: &S,
    out: &Operands<'_>,
    count: &Column<'_>,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        select::unique(numbers::<S::Item>(column(data), Order::Ascending), Some(&out.0[0]), None, count)
    }
}
