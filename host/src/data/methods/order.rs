//! What reads the order of data: argsort, top-k, merges and searches.
//!
//! The unsafe functions here take outputs of the right type and shape, writable and on the input's device.

pub(in crate::data) use crate::algorithms::merge::{is_sorted as is_sorted_by, merge as merge_by};
use crate::algorithms::numbers::by_width;
use crate::algorithms::{indexed, sort};
use crate::array::DeviceArray;
use crate::data::IndexType;
use crate::data::run::{beside, expect_fit, fresh, input, numbers, own, produce, shaped};
use crate::data::source::{Kind, Shaped, Sink, Source, column};
use crate::data::{Order, Side};
use crate::error::{Result, ensure};
use crate::operands::{Column, Operands};
use arrayvec::ArrayVec;
use warpcraft_kernels::key::Ranking;
use warpcraft_kernels::walk::MAX_RANK;
use warpcraft_std::number::{Number, Primitive};

macro_rules! methods {
    () => {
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
            // SAFETY: the check writes its flag.
            unsafe { run::fetch::<(u8,)>(self.device(), |flag| order::is_sorted(self, &flag.0[0])) }
                .map(|flag| flag != 0)
        }

        /// [`is_sorted`](Self::is_sorted) into one element on the device, as 1 or 0.
        fn is_sorted_into(&self, mut out: impl DataMut<u8>) -> Result<()>
        where
            T: Number,
        {
            // SAFETY: the flag is borrowed exclusively, and has been checked.
            unsafe { order::is_sorted(self, &run::scalar(&mut out, self.device())?) }
        }

        /// Whether no element is less than the one before. It waits. [`merge_by`](Self::merge_by) has an example.
        fn is_sorted_by<F: Compare<T>>(&self, op: F) -> Result<bool> {
            let input = run::input(self)?;
            // SAFETY: the check writes its flag.
            unsafe {
                run::fetch::<(u8,)>(self.device(), |flag| {
                    order::is_sorted_by::<F, Self::Columns>(op, &input, &flag.0[0])
                })
            }
            .map(|flag| flag != 0)
        }

        /// [`is_sorted_by`](Self::is_sorted_by) into one element on the device, as 1 or 0.
        fn is_sorted_by_into<F: Compare<T>>(&self, op: F, mut out: impl DataMut<u8>) -> Result<()> {
            // SAFETY: the flag is borrowed exclusively, and has been checked.
            unsafe {
                order::is_sorted_by::<F, Self::Columns>(
                    op,
                    &run::input(self)?,
                    &run::scalar(&mut out, self.device())?,
                )
            }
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
            let (inputs, len) = order::both(self, &other)?;
            // SAFETY: the merge fills a new column for both inputs.
            unsafe {
                run::produce::<(T,), Flat>(self.device(), &[len], |out| order::merge::<T>(&inputs, out))
            }
        }

        /// [`merge`](Self::merge) into existing data.
        fn merge_into(&self, other: impl Data<T>, mut out: impl DataMut<T>) -> Result<()>
        where
            T: Number,
        {
            let (inputs, len) = order::both(self, &other)?;
            // SAFETY: the output is borrowed exclusively, and has been checked.
            unsafe { order::merge::<T>(&inputs, &run::shaped(&mut out, self.device(), &[len])?) }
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
        fn merge_by<F: Compare<T>, C>(
            &self,
            other: impl Data<T>,
            op: F,
        ) -> Result<<T as Element<C>>::Owned<Flat>>
        where
            T: Element<C>,
            C: Columns<Item = T>,
        {
            let (inputs, len) = order::both(self, &other)?;
            // SAFETY: the merge fills new columns for both inputs.
            unsafe {
                run::produce::<C, Flat>(self.device(), &[len], |out| {
                    order::merge_by::<F, C>(op, inputs.each_ref(), out)
                })
            }
        }

        /// [`merge_by`](Self::merge_by) into existing data.
        fn merge_by_into<F: Compare<T>>(
            &self,
            other: impl Data<T>,
            op: F,
            mut out: impl DataMut<T>,
        ) -> Result<()> {
            let (inputs, len) = order::both(self, &other)?;
            // SAFETY: the output is borrowed exclusively, and has been checked.
            unsafe {
                order::merge_by::<F, Self::Columns>(
                    op,
                    inputs.each_ref(),
                    &run::shaped(&mut out, self.device(), &[len])?,
                )
            }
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
            // SAFETY: the search fills a new place for each needle.
            unsafe {
                run::produce::<(u64,), N::Kind>(self.device(), column(&needles).layout.shape(), |out| {
                    order::search(self, &needles, side, out)
                })
            }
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
            run::expect_fit::<I>(self.len())?;
            // SAFETY: the output is borrowed exclusively, and has been checked.
            unsafe {
                order::search(
                    self,
                    &needles,
                    side,
                    &run::shaped(&mut out, self.device(), column(&needles).layout.shape())?,
                )
            }
        }
    };
}
pub(in crate::data) use methods;

pub(in crate::data) fn argsort<S: Source<Item: Number> + ?Sized>(
    data: &S,
    axis: Option<usize>,
    order: Order,
) -> Result<DeviceArray<u64>> {
    let keys = numbers::<S::Item>(column(data), order);
    // SAFETY: the sort fills a new index for each key.
    unsafe {
        produce::<(u64,), Shaped>(keys.column.device, keys.column.layout.shape(), |out| {
            sort::argsort(keys, axis, out)
        })
    }
}

pub(in crate::data) fn argsort_into<S, O>(
    data: &S,
    axis: Option<usize>,
    order: Order,
    out: &mut O,
) -> Result<()>
where
    S: Source<Item: Number> + ?Sized,
    O: Sink<Item: IndexType>,
{
    let keys @ Column { device, layout, .. } = column(data);
    expect_fit::<O::Item>(axis.map_or(Ok(keys.len()), |axis| layout.axis_len(axis))?.saturating_sub(1))?;
    // SAFETY: the output is borrowed exclusively, and has been checked.
    unsafe { sort::argsort(numbers::<S::Item>(keys, order), axis, &shaped(out, device, layout.shape())?) }
}

pub(in crate::data) type Top<K, T> = (<K as Kind>::Owned<T>, <K as Kind>::Owned<u64>);

/// The shape of `k` from each row, and the length of a row.
fn top_shape(rows: &Column<'_>, k: usize) -> Result<(ArrayVec<usize, MAX_RANK>, usize)> {
    let mut shape = ArrayVec::from_iter(rows.layout.shape().iter().copied());
    let len = shape.pop().unwrap_or(1);
    ensure!(
        k <= len,
        Shape,
        "cannot take {k} from rows of {len} elements, in shape {:?}",
        rows.layout.shape()
    );
    shape.push(k);
    Ok((shape, len))
}

pub(in crate::data) fn top<S: Source<Item: Number> + ?Sized>(
    data: &S,
    k: usize,
    order: Order,
) -> Result<Top<S::Kind, S::Item>> {
    let (rows, (shape, _)) = (column(data), top_shape(&column(data), k)?);
    let (values, indices) =
        (fresh::<(S::Item,)>(rows.device, &shape)?, fresh::<(u64,)>(rows.device, &shape)?);
    // SAFETY: both new columns are filled.
    unsafe {
        sort::top(numbers::<S::Item>(rows, order), k, &values.operands(), &indices.operands())?;
        Ok((own::<(S::Item,), S::Kind>(values), own::<(u64,), S::Kind>(indices)))
    }
}

pub(in crate::data) fn top_into<S, I>(
    data: &S,
    k: usize,
    order: Order,
    values: &mut impl Sink<Item = S::Item>,
    indices: &mut I,
) -> Result<()>
where
    S: Source<Item: Number> + ?Sized,
    I: Sink<Item: IndexType>,
{
    let (rows, (shape, len)) = (column(data), top_shape(&column(data), k)?);
    expect_fit::<I::Item>(len.saturating_sub(1))?;
    let (values, indices) = (shaped(values, rows.device, &shape)?, shaped(indices, rows.device, &shape)?);
    // The gather of the values needs this memory, and by then the indices have been written.
    rows.device.faults()?;
    // SAFETY: the outputs are borrowed exclusively, and have been checked.
    unsafe { sort::top(numbers::<S::Item>(rows, order), k, &values, &indices) }
}

pub(in crate::data) unsafe fn is_sorted<S: Source<Item: Number> + ?Sized>(
    data: &S,
    flag: &Column<'_>,
) -> Result<()> {
    // SAFETY: the caller's contract, and a key has the size of a number.
    unsafe {
        by_width!(size_of::<S::Item>(), K => is_sorted_by::<_, (K,)>(Ranking::<K>::new(S::Item::__KIND, false), &input(data)?, flag))
    }
}

/// The inputs of a merge, and their length together.
pub(in crate::data) fn both<'a, S: Source + ?Sized>(
    first: &'a S,
    second: &'a impl Source,
) -> Result<([Operands<'a>; 2], usize)> {
    let (first, second) = (input(first)?, input(second)?);
    first.device().expect_same("the second input", second.device())?;
    let len = first.len() + second.len();
    Ok(([first, second], len))
}

pub(in crate::data) unsafe fn merge<T: Number>(inputs: &[Operands<'_>; 2], out: &Operands<'_>) -> Result<()> {
    // SAFETY: the caller's contract, and a key has the size of a number.
    unsafe {
        by_width!(size_of::<T>(), K => merge_by::<_, (K,)>(Ranking::<K>::new(T::__KIND, false), inputs.each_ref(), out))
    }
}

pub(in crate::data) unsafe fn search<S: Source<Item: Number> + ?Sized>(
    data: &S,
    needles: &impl Source<Item = S::Item>,
    side: Side,
    out: &Operands<'_>,
) -> Result<()> {
    let needles = beside("the array of needles", needles, out.device())?;
    // SAFETY: the caller's contract.
    unsafe {
        indexed::search(numbers::<S::Item>(column(data), Order::Ascending), needles, side == Side::Right, out)
    }
}
