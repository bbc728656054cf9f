//! The elements of an expression that a mask keeps.

use super::node::{Columns, Node};
use super::reduce::everyday_reductions;
use super::{Expr, Item, Operand, plan};
use crate::api::results::{New, count, counted};
use crate::api::{DataMut, check};
use crate::array::layout::Axes;
use crate::array::source::{Element, Flat};
use crate::error::{Result, ensure, error};
use crate::ops;
use std::fmt;
use warpcraft_kernels::io::columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

/// The elements that [`Expr::filter`] keeps. Its methods run it.
#[must_use = "a filter does nothing until it is run"]
pub struct Filtered<'a, T>(Expr<'a, (T, bool)>);

impl<'a, T> Expr<'a, T> {
    /// Keeps the elements where the mask is true. The two broadcast against each other.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let price = DeviceVec::from_slice(&device, &[2.5f64, 4.0, 1.0])?;
    /// let day = DeviceVec::from_slice(&device, &[10u16, 400, 364])?;
    /// let this_year = price.lazy().filter(day.lazy().lt(365));
    /// assert_eq!(this_year.eval()?.to_vec()?, [2.5, 1.0]);
    /// assert_eq!((this_year.sum()?, this_year.max()?, this_year.count()?), (3.5, 2.5, 2));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn filter(&self, mask: impl Operand<'a, bool>) -> Filtered<'a, T> {
        Filtered(self.clone().and(mask))
    }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a, T> Filtered<'a, T> {
    /// The kept elements, in row-major order. It claims room for every element, and waits for their number.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[5i32, -1, 7])?;
    /// let positive = x.lazy().filter(x.lazy().gt(0));
    /// assert_eq!(positive.eval()?.to_vec()?, [5, 7]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn eval<C>(&self) -> Result<New<C, Flat>>
    where
        T: Item<C>,
        C: columns::Columns<Item: Element<C>>,
    {
        let columns = self.0.columns()?;
        // SAFETY: it writes the count, and that many elements.
        unsafe {
            counted::<C>(columns.device, columns.shape()?.iter().product(), |out, count| {
                plan::keep(columns, out, count)
            })
        }
    }

    /// Writes the kept elements to the front of `out`, which must have room for all, and their number to `count`. It does
    /// not wait.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let x = DeviceVec::from_slice(&device, &[5, -1, 7])?;
    /// let (mut kept, mut count) = (DeviceVec::zeros(&device, 3)?, DeviceVec::zeros(&device, 1)?);
    /// x.lazy().filter(x.lazy().gt(0)).eval_into(&mut kept, &mut count)?;
    /// assert_eq!((kept.to_vec()?, count.to_vec()?), (vec![5, 7, 0], vec![2]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn eval_into<C>(&self, mut out: impl DataMut<C::Item>, mut count: impl DataMut<u64>) -> Result<()>
    where
        T: Item<C>,
        C: columns::Columns,
    {
        let columns = self.0.columns()?;
        let (len, count) = (columns.shape()?.iter().product(), check::scalar(&mut count, columns.device)?);
        check::room(&mut out, columns.device)?.write(|out| {
            ensure!(
                out.len() >= len,
                Shape,
                "the output has room for {} elements, and the filter may keep {len}",
                out.len()
            );
            plan::keep(columns, out, count)
        })
    }

    /// Reduces the kept elements, and waits for the result. An op that gives an index counts all the elements.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[5i32, -1, 7])?;
    /// let positive = x.lazy().filter(x.lazy().gt(0));
    /// assert_eq!((positive.reduce(ops::Product)?, positive.reduce(ops::ArgMax)?), (35, 2));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce<R, C, O>(&self, op: R) -> Result<R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Element<O>>,
        O: columns::Columns<Item = R::Output>,
    {
        let columns = self.0.columns()?;
        let results = columns.reduce::<R, C, O>(None, op)?;
        let Some(name) = R::__NEEDS_ELEMENTS else { return results.fetch::<O>(None) };
        let (results, mut result) = (results.joined(&self.kept()?)?, None);
        let kept = count(columns.device, |count| {
            results.fetch::<O>(Some(count.into())).map(|fetched| result = Some(fetched))
        })?;
        result
            .filter(|_| kept > 0)
            .ok_or_else(|| error!(Shape, "cannot take the {name} of no elements: the filter keeps none"))
    }

    /// [`Expr::reduce_all`] of the kept elements. If there are none, it gives the result of the op's identity.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[5i32, -1, 7])?;
    /// let positive = x.lazy().filter(x.lazy().gt(0));
    /// assert_eq!((x.lazy() - positive.reduce_all(ops::Min)).eval()?.to_vec()?, [0, -6, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce_all<R, C, O>(&self, op: R) -> Expr<'a, R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Item<O>> + 'a,
        O: columns::Columns<Item = R::Output>,
    {
        Expr::of(self.0.columns().and_then(|columns| columns.reduce::<R, C, O>(None, op)))
    }

    /// [`Expr::reduce_axis`] of the kept elements. A row with none gives the result of the op's identity.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0f32, f32::NAN, 2.0, 4.0])?;
    /// let x = x.view([2, 2])?.lazy();
    /// let means = x.filter(!x.is_nan()).reduce_axis(Axis(1), ops::Mean);
    /// assert_eq!(means.eval()?.to_vec()?, [1.0, 3.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce_axis<R, C, O>(&self, axes: impl Into<Axes>, op: R) -> Expr<'a, R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Item<O>> + 'a,
        O: columns::Columns<Item = R::Output>,
    {
        Expr::of(self.0.columns().and_then(|columns| columns.reduce::<R, C, O>(Some(axes.into()), op)))
    }

    /// The number of kept elements.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[5i32, -1, 7])?;
    /// let positive = x.lazy().filter(x.lazy().gt(0));
    /// assert_eq!(positive.count()?, 2);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn count(&self) -> Result<usize> {
        self.kept()?.fetch::<(u64,)>(None).map(|count| count as usize)
    }

    /// That number, as a reduction over the whole shape.
    fn kept(&self) -> Result<Columns<'a>> {
        let columns = self.0.columns()?;
        let mut ones = Columns::one(columns.device, Node::constant(1u8, columns.shape()?));
        ones.nodes.extend(columns.nodes.last().cloned());
        ones.reduce::<_, (u8,), (u64,)>(None, ops::Sum)
    }
}

impl<T: Number> Filtered<'_, T> {
    everyday_reductions!("[1i32, -7, 2, 6]", "x.lazy().filter(x.lazy().gt(0))");
}

impl<T> Clone for Filtered<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Filtered<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Filtered").field(&self.0).finish()
    }
}
