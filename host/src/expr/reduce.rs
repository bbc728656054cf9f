//! Reductions of expressions.

use super::node::{Admitted, Columns, Node, Reduction, What};
use super::{Expr, Item, plan};
use crate::algorithms::fused::{Reducer, Table};
use crate::algorithms::reduce::expect_elements;
use crate::api::results::fetch;
use crate::array::layout::{Axes, Layout};
use crate::array::operands::FlatOperandsMut;
use crate::array::source::Element;
use crate::error::{Result, ensure};
use crate::ops;
use warpcraft_kernels::io::columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

impl<'a> Columns<'a> {
    /// The columns of a reduction of these, which hold `I` and then any mask. No `axes` means all of them.
    pub(super) fn reduce<R, I, O>(&self, axes: Option<Axes>, op: R) -> Result<Self>
    where
        R: Reduce<I::Item, Output = O::Item>,
        I: columns::Columns,
        O: columns::Columns,
    {
        self.device.expect_ptx(R::__code())?;
        let is_masked = self.nodes.len() > I::SIZES.len();
        self.reduce_erased(
            axes,
            Reducer::of::<R, I, O>(),
            Admitted::new(self.device, op)?,
            is_masked,
            R::__NEEDS_ELEMENTS,
        )
    }

    fn reduce_erased(
        &self,
        axes: Option<Axes>,
        reducer: Table<Reducer>,
        op: Admitted,
        is_masked: bool,
        name: Option<&str>,
    ) -> Result<Self> {
        ensure!(
            reducer.fits(),
            InvalidArgument,
            "an expression cannot be reduced with an accumulator of over 80 bytes or a result of over 160; `eval` it, and reduce the array"
        );
        let shape = self.shape()?;
        let (reduced, result) =
            axes.unwrap_or_else(|| Axes::new(0..shape.len())).resolve(&Layout::contiguous(&shape)?)?;
        expect_elements(name.filter(|_| !is_masked), &shape, reduced)?;
        let reduction =
            Reduction { reducer, op, is_masked, keeps_dims: result.len() == shape.len(), shape, reduced };
        let node = |(column, &size)| {
            Node::new(
                What::Reduce { reduction: reduction.clone(), column },
                self.nodes.clone(),
                result.clone(),
                size,
            )
        };
        Ok(Self { device: self.device, nodes: reducer.sizes.iter().enumerate().map(node).collect() })
    }

    /// Waits for these columns, which are of a whole reduction to `O`. A further column goes to `more`.
    pub(super) fn fetch<O: columns::Columns>(&self, more: Option<FlatOperandsMut<'_>>) -> Result<O::Item> {
        fetch::<O>(self.device, |out| {
            let columns =
                out.into_columns().into_iter().chain(more.into_iter().flat_map(|more| more.into_columns()));
            plan::store(self, columns.map(|column| column.strided()))
        })
    }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a, T> Expr<'a, T> {
    /// Reduces the elements, as [`Data::reduce`](crate::Data::reduce) does, and waits for the result.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[4, -9, 2])?;
    /// assert_eq!(x.lazy().abs().reduce(ops::ArgMax)?, 1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce<R, C, O>(&self, op: R) -> Result<R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Element<O>>,
        O: columns::Columns<Item = R::Output>,
    {
        self.columns()?.reduce::<R, C, O>(None, op)?.fetch::<O>(None)
    }

    /// [`reduce`](Self::reduce) as an expression of no axes, so nothing runs or waits.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.0f32, 3.0])?;
    /// let shares = x.lazy() / x.lazy().reduce_all(ops::Sum);
    /// assert_eq!(shares.eval()?.to_vec()?, [0.25, 0.75]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce_all<R, C, O>(&self, op: R) -> Expr<'a, R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Item<O>> + 'a,
        O: columns::Columns<Item = R::Output>,
    {
        Expr::of(self.columns().and_then(|columns| columns.reduce::<R, C, O>(None, op)))
    }

    /// Reduces along some axes. Where the result is broadcast back over those, each row stays on the chip and is read once.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, 5, 30, 20])?;
    /// let x = x.view([2, 2])?.lazy();
    /// let above_least = &x - x.reduce_axis(Axis(1).keep_dims(), ops::Min);
    /// assert_eq!(above_least.eval()?.to_vec()?, [0, 4, 10, 0]);
    /// assert_eq!(above_least.plan()?.launches(), 1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce_axis<R, C, O>(&self, axes: impl Into<Axes>, op: R) -> Expr<'a, R::Output>
    where
        T: Item<C>,
        C: columns::Columns,
        R: Reduce<C::Item, Output: Item<O>> + 'a,
        O: columns::Columns<Item = R::Output>,
    {
        Expr::of(self.columns().and_then(|columns| columns.reduce::<R, C, O>(Some(axes.into()), op)))
    }
}

/// Defines the short forms of `reduce`. Their examples call them on `$three`, which has the elements 1, 2 and 6 of `x`.
macro_rules! everyday_reductions {
    ($x:literal, $three:literal) => {
        everyday_reductions! { $x, $three:
            /// The sum, widened as [`ops::Sum`] does.
            sum Sum -> T::Sum = 9;
            /// The mean, which is NaN for no elements.
            mean Mean -> T::Real = 3.0;
            /// The smallest element, or a NaN if there is one. No elements are an error.
            min Min -> T = 1;
            /// The largest element, or a NaN if there is one. No elements are an error.
            max Max -> T = 6;
        }
    };
    ($x:literal, $three:literal: $($(#[$doc:meta])* $name:ident $op:ident -> $result:ty = $value:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use warpcraft::{expr::*, prelude::*};
        #[doc = concat!("let x = DeviceVec::from_slice(&Device::best()?, &", $x, ")?;")]
        #[doc = concat!("assert_eq!(", $three, ".", stringify!($name), "()?, ", stringify!($value), ");")]
        /// # Ok::<(), warpcraft::Error>(())
        /// ```
        pub fn $name(&self) -> Result<$result> {
            self.reduce(ops::$op)
        }
    )*};
}
pub(super) use everyday_reductions;

impl<T: Number> Expr<'_, T> {
    everyday_reductions!("[1i32, -2, 6]", "x.lazy().abs()");
}

impl Expr<'_, bool> {
    /// The number of elements that are true.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, -2, 4])?;
    /// assert_eq!(x.lazy().gt(0).count()?, 2);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn count(&self) -> Result<usize> {
        self.reduce(ops::Sum).map(|count| count as usize)
    }

    /// Whether any element is true.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, -2, 4])?;
    /// assert!(x.lazy().lt(0).any()?);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn any(&self) -> Result<bool> {
        self.reduce(ops::Any).map(|any| any != 0)
    }

    /// Whether no element is false.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1, -2, 4])?;
    /// assert!(x.lazy().lt(5).all()?);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn all(&self) -> Result<bool> {
        self.reduce(ops::All).map(|all| all != 0)
    }
}
