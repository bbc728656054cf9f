//! Where an expression's elements come from.

use super::node::{Age, Columns, Node, Nodes, What, checked_shape};
use super::{Expr, Integer, Operand, Scalar};
use crate::algorithms::fused::Array;
use crate::api::check;
use crate::array::layout::{Axis, Layout};
use crate::array::source::{Source, column};
use crate::array::{ArrayView, DeviceSlice};
use crate::error::{Result, error};
use crate::runtime::device::Device;
use std::ops::Range;
use warpcraft_kernels::io::fault::Fault;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::ops::operators::Lookup;
use warpcraft_std::float::Float;
use warpcraft_std::global::Global;
use warpcraft_std::number::{Kind, Number};

/// What an [`Expr`] can be made of: a reference to device data, a view, a slice, an expression, or a tuple of up to four of
/// those. This trait is sealed.
pub trait Lazy<'a>: Sized + Sealed {
    /// The type of the elements.
    type Item;

    /// The expression that gives these elements. Nothing is copied.
    ///
    /// A tuple puts its members side by side, for an op that takes several inputs, or to get several outputs from one pass.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1i32, 2, 3])?;
    /// assert_eq!((&x, x.lazy() + 1).lazy().reduce(ops::Dot)?, 20);
    /// let (twice, is_odd) = (x.lazy() * 2, (x.lazy() % 2).eq(1)).lazy().eval()?;
    /// assert_eq!((twice.to_vec()?, is_odd.to_vec()?), (vec![2, 4, 6], vec![1, 0, 1]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    fn lazy(self) -> Expr<'a, Self::Item>;
}

pub trait Sealed {}

macro_rules! lazy {
    ($([$($generics:tt)*] $type:ty => $item:ty, |$this:pat_param| $body:expr;)*) => {$(
        impl<'a, $($generics)*> Sealed for $type {}

        impl<'a, $($generics)*> Lazy<'a> for $type {
            type Item = $item;

            fn lazy(self) -> Expr<'a, $item> {
                let $this = self;
                $body
            }
        }
    )*};
}

lazy! {
    [D: Source<Item: Number>] &'a D => D::Item, |data| Expr::stored(column(data));
    [T: Number] ArrayView<'a, T> => T, |view| Expr::stored(view.column);
    [T: Number] DeviceSlice<'a, T> => T, |slice| Expr::stored(slice.column);
    [T] Expr<'a, T> => T, |expression| expression;
    [T] &Expr<'a, T> => T, |expression| expression.clone();
}

macro_rules! tuples {
    ($(($first:ident, $($member:ident $c:tt),*))*) => {$(
        impl<$first, $($member),*> Sealed for ($first, $($member),*) {}

        impl<'a, $first: Lazy<'a, Item: Scalar>, $($member: Lazy<'a, Item: Scalar>),*> Lazy<'a> for ($first, $($member),*) {
            type Item = ($first::Item, $($member::Item),*);

            fn lazy(self) -> Expr<'a, Self::Item> {
                Expr::of(self.0.lazy().columns$(.and_then(|all| all.joined(self.$c.lazy().columns()?)))*)
            }
        }

        impl<'a, $first, $($member),*> Expr<'a, ($first, $($member),*)> {
            /// Each column of a tuple as an expression of its own.
            ///
            /// ```
            /// # use warpcraft::{expr::*, prelude::*};
            /// let x = DeviceVec::from_slice(&Device::best()?, &[1i32, 2])?;
            /// let (_, negated) = (&x, -x.lazy()).lazy().unzip();
            /// assert_eq!(negated.sum()?, -3);
            /// # Ok::<(), warpcraft::Error>(())
            /// ```
            pub fn unzip(&self) -> (Expr<'a, $first>, $(Expr<'a, $member>),*) {
                let column = |c: usize| self.columns().map(|all| Columns::one(all.device, all.nodes[c].clone()));
                (Expr::of(column(0)), $(Expr::of(column($c))),*)
            }
        }
    )*};
}
tuples!((A, B 1)(A, B 1, C 2)(A, B 1, C 2, D 3));

/// Each element's offset in the array that `array_of` makes of the row-major layout.
fn offsets<'a>(
    device: &'a Device,
    shape: &[usize],
    array_of: impl FnOnce(&Layout) -> Result<Array>,
) -> Result<Expr<'a, u64>> {
    let node = Node::new(
        What::Array(array_of(&Layout::contiguous(shape)?)?),
        Nodes::new(),
        checked_shape(shape)?,
        size_of::<u64>(),
    );
    Ok(Expr::of(Ok(Columns::one(device, node))))
}

impl<'a> Expr<'a, u64> {
    /// Each element's position in row-major order.
    pub(crate) fn positions(device: &'a Device, shape: &[usize]) -> Result<Self> {
        offsets(device, shape, |layout| Ok(Array::new(Global::NULL, 0, layout)))
    }
}

impl<'a, T> Expr<'a, T> {
    /// An expression, or the mistake that was found on the way to it.
    pub(super) fn or_mistake(make: impl FnOnce() -> Result<Self>) -> Self {
        Self::of(make().and_then(|expression| expression.columns))
    }
}

/// Sources that take no memory.
impl<'a, T: Scalar> Expr<'a, T> {
    /// One value everywhere.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// assert_eq!(Expr::constant(&Device::best()?, [2, 5], 3u8).sum()?, 30);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn constant(device: &'a Device, shape: impl AsRef<[usize]>, value: T) -> Self {
        Self::of(
            checked_shape(shape.as_ref())
                .map(|shape| Columns::one(device, Node::constant(value.__stored(), shape))),
        )
    }

    /// Each element's index along an axis, converted as `as` does.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let [row, column] = [0, 1].map(|axis| Expr::<u32>::indices(&device, [2, 3], Axis(axis)));
    /// assert_eq!(column.le(row).eval()?.to_vec()?, [1, 0, 0, 1, 1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn indices(device: &'a Device, shape: impl AsRef<[usize]>, axis: Axis) -> Self
    where
        T: Number,
    {
        let along_axis = |layout: &Layout| {
            let stride = (layout.axis_len(axis.0)? > 1).into();
            Ok(Array {
                pointer: Global::NULL,
                size: 0,
                strides: std::array::from_fn(|own| if own == axis.0 { stride } else { 0 }),
            })
        };
        Self::or_mistake(|| Ok(offsets(device, shape.as_ref(), along_axis)?.cast()))
    }

    /// The numbers that [`fill_uniform`](crate::DataMut::fill_uniform) would put in an array of this shape.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let [x, y] = [1, 2].map(|seed| Expr::uniform(&device, [10_000], 0.0..1.0f32, seed));
    /// let pi = 4.0 * (&x * &x + &y * &y).lt(1.0).count()? as f32 / 10_000.0;
    /// assert!((pi - 3.14).abs() < 0.1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn uniform(device: &'a Device, shape: impl AsRef<[usize]>, range: Range<T>, seed: u64) -> Self
    where
        T: Number,
    {
        Self::or_mistake(|| {
            Ok(Expr::positions(device, shape.as_ref())?
                .call::<_, (u64,), (T,), T>(check::uniform(range, seed)?))
        })
    }

    /// The numbers that [`fill_normal`](crate::DataMut::fill_normal) would put in an array of this shape.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// assert!((Expr::normal(&device, [1000], 170.0f32, 8.0, 42).mean()? - 170.0).abs() < 1.5);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn normal(device: &'a Device, shape: impl AsRef<[usize]>, mean: T, std_dev: T, seed: u64) -> Self
    where
        T: Float,
    {
        Self::or_mistake(|| {
            Ok(Expr::positions(device, shape.as_ref())?
                .call::<_, (u64,), (T,), T>(check::normal(mean, std_dev, seed)?))
        })
    }
}

impl<'a, I: Integer> Expr<'a, I> {
    /// The element of a table of one axis at each of these indices.
    ///
    /// An index that is out of range gives zero, and an error at the next wait, as in [`gather`](crate::Data::gather). That holds
    /// even where `if_else` or `filter` drops the element, so use [`lookup_or`](Self::lookup_or) for such indices.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let rates = DeviceVec::from_slice(&device, &[0.5f32, 2.0])?;
    /// let kinds = DeviceVec::from_slice(&device, &[1u8, 1, 0])?;
    /// assert_eq!(kinds.lazy().lookup(&rates).sum()?, 4.5);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn lookup<T: Number>(&self, table: impl Lazy<'a, Item = T>) -> Expr<'a, T> {
        let table = table.lazy();
        Expr::or_mistake(|| match size_of::<T>() {
            1 => self.look_up::<u8, T>(table.columns()?),
            2 => self.look_up::<u16, T>(table.columns()?),
            4 => self.look_up::<u32, T>(table.columns()?),
            _ => self.look_up::<u64, T>(table.columns()?),
        })
    }

    /// Like [`lookup`](Self::lookup), but an index that is out of range, such as a left join's −1, gives `default` and no error.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*};
    /// let device = Device::best()?;
    /// let rates = DeviceVec::from_slice(&device, &[0.5f32, 2.0])?;
    /// let kinds = DeviceVec::from_slice(&device, &[1, -1, 2])?;
    /// assert_eq!(kinds.lazy().lookup_or(&rates, 9.0).eval()?.to_vec()?, [2.0, 9.0, 9.0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn lookup_or<T: Number>(
        &self,
        table: impl Lazy<'a, Item = T>,
        default: impl Operand<'a, T>,
    ) -> Expr<'a, T> {
        let (table, index) = (table.lazy(), self.cast::<u64>());
        Expr::or_mistake(|| {
            let len = table.columns()?.nodes[0].shape.iter().product::<usize>() as u64;
            let is_within = index.lt(len);
            let found = is_within.if_else(&index, 0).lookup(&table);
            found.columns()?;
            Ok(if len == 0 {
                is_within.if_else(T::zeroed(), default)
            } else {
                is_within.if_else(found, default)
            })
        })
    }

    /// `K` has the size of `T`.
    fn look_up<K: Key, T>(&self, table: &Columns<'a>) -> Result<Expr<'a, T>> {
        let (device, node) = (self.columns()?.device, &table.nodes[0]);
        device.expect_same("the table", table.device)?;
        let [len] = node.shape[..] else {
            return Err(error!(Shape, "cannot look up in shape {:?}: a table has one axis", node.shape));
        };
        // The elements that an update replaces are not there for all of it.
        let (What::Array(Array { pointer, size: 1.., strides }), false) =
            (&node.what, node.age.get() != Age::Lasting)
        else {
            return Err(error!(
                InvalidArgument,
                "a table must be in memory, and not be what `update` replaces; `eval` it first"
            ));
        };
        let fault = if matches!(I::__KIND, Kind::Signed) { Fault::SignedIndex } else { Fault::Index };
        let op = Lookup::<K> {
            table: pointer.cast(),
            len: len as u64,
            stride: strides[0],
            faults: device.faults()?,
            fault,
        };
        Ok(self.cast::<u64>().call::<_, (u64,), (K,), T>(op))
    }
}
