//! Stores an expression's elements.

use super::node::{Age, Columns, Node};
use super::{Expr, Item, Plan, plan};
use crate::api::DataMut;
use crate::array::scratch::Scratch;
use crate::array::source::{Sink, column_mut, columns_mut};
use crate::error::Result;
use arrayvec::ArrayVec;
use warpcraft_kernels::io::columns::{self, MAX_COLUMNS};
use warpcraft_std::number::Number;

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<T> Expr<'_, T> {
    /// Queues the work, and gives a new row-major array. A `bool` becomes a `u8` that is 0 or 1.
    ///
    /// A tuple gives an array for each member, with that member's own shape. Those of one shape come from one pass.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, 2, 3])?;
    /// let table: DeviceArray<i32> = (x.view([3, 1])?.lazy() * x.lazy()).eval()?;
    /// assert_eq!(table.to_string(), "[[1, 2, 3],\n [2, 4, 6],\n [3, 6, 9]]");
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn eval<C>(&self) -> Result<<T as Item<C>>::Arrays>
    where
        T: Item<C>,
    {
        let mut results = evaluated(self.columns()?)?;
        // SAFETY: queued work writes every element of each result.
        Ok(unsafe { T::__own(|| results.remove(0)) })
    }

    /// Queues the work, with its result in `out`. The expression must broadcast to that shape, unless `out` is flat and has
    /// as many elements. A tuple goes to a [`zip`](crate::zip()).
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let (x, mut out) = (DeviceVec::from_slice(&device, &[1, 2])?, DeviceVec::zeros(&device, 4)?);
    /// (x.lazy() * 10).eval_into(out.view_mut([2, 2])?.t())?;
    /// assert_eq!(out.to_vec()?, [10, 10, 20, 20]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn eval_into<C>(&self, mut out: impl DataMut<C::Item>) -> Result<()>
    where
        T: Item<C>,
        C: columns::Columns,
    {
        plan::store(self.columns()?, columns_mut(&mut out))
    }

    /// The kernels that [`eval`](Self::eval) would run. Nothing runs.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let logits = DeviceArray::<f32>::zeros(&Device::best()?, [10, 100])?;
    /// let plan = logits.lazy().softmax(Axis(1)).plan()?;
    /// assert_eq!((plan.launches(), plan.bytes()), (1, 8000));
    /// assert_eq!(
    ///     plan.to_string(),
    ///     "kernel 1: 4 maps and 2 reductions along axes [1] of shape [10, 100]; reads 4000 bytes and writes 4000"
    /// );
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn plan(&self) -> Result<Plan> {
        plan::describe(self.columns()?)
    }
}

fn evaluated(columns: &Columns<'_>) -> Result<ArrayVec<Scratch, MAX_COLUMNS>> {
    let results = columns.nodes.iter().map(|node| Scratch::new(columns.device, &[node.size], &node.shape));
    let mut results = results.collect::<Result<ArrayVec<_, _>>>()?;
    plan::store(columns, results.iter_mut().map(|result| result.column_mut().strided()))?;
    Ok(results)
}

/// Changes device data by a formula. All data that can be written has it, so it cannot be implemented for more.
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub trait Update<T: Number>: DataMut<T> {
    /// Replaces the elements with the expression that `formula` makes of them. That sees only the old elements.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let (x, mut y) = (DeviceVec::from_slice(&device, &[1, 2])?, DeviceVec::from_slice(&device, &[10, 20])?);
    /// y.update(|y| y + 3 * x.lazy())?;
    /// y.update(|y| &y - y.reduce_all(ops::Min))?;
    /// assert_eq!(y.to_vec()?, [0, 13]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn update<'a>(&'a mut self, formula: impl FnOnce(Expr<'a, T>) -> Expr<'a, T>) -> Result<()> {
        let mut column = column_mut(self);
        // The simulator takes memory behind a read-only pointer to be constant.
        let device = column.device;
        let pointer = column.bytes_mut(device);
        let old = Node::array(&column, pointer);
        old.age.set(Age::ToBeReplaced);
        let new = formula(Expr::of(Ok(Columns::one(device, old.clone()))));
        plan::store_over(Some(&old), new.columns()?, [column])
    }
}

impl<S: Sink<Item: Number>> Update<S::Item> for S {}
