//! What is computed for each group.

use crate::algorithms::fused::{Fold, Reducer};
use crate::algorithms::reduce::is_sum;
use crate::algorithms::reduce::reduce_segments;
use crate::api::results::{New, own};
use crate::array::DeviceVec;
use crate::array::column::Column;
use crate::array::operands::{FlatOperandsMut, Operands};
use crate::array::scratch::Scratch;
use crate::array::source::{Element, Flat};
use crate::error::Result;
use crate::expr::node::{Admitted, Columns};
use crate::expr::{Expr, Item, Lazy};
use crate::ops;
use crate::runtime::device::Device;
use half::{bf16, f16};
use std::any::TypeId;
use warpcraft_kernels::io::columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::{Number, Primitive};

/// The number of a group's rows, as a `u64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count;

/// What [`GroupBy::aggregate`](super::GroupBy::aggregate) computes. `C` lists the types of the columns, and is inferred. This
/// trait is sealed.
///
/// | Aggregate | Gives for each group |
/// |---|---|
/// | `(input, op)` | A reduction of anything that is [`Lazy`]: data, an expression, or a tuple of those |
/// | [`Count`] | The number of its rows |
/// | `(first, second, ..)`, of up to twelve | Each of those |
///
/// An op sees a group's rows in their order, and one that gives an index gives the number of a row.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an aggregate",
    note = "use a column and an op that reduces its elements, such as `(&price, ops::Max)`; or `Count`; or a tuple of those"
)]
pub trait Aggregates<'a, C>: Sealed<C> {
    /// A [`DeviceVec`] with an element for each group, or a tuple like the aggregates'.
    type Results;

    #[doc(hidden)]
    fn __list(self, device: &'a Device, list: &mut Vec<Aggregate<'a>>) -> Result<()>;

    /// # Safety
    /// Queued work writes every element of each result that `next` gives.
    #[doc(hidden)]
    unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Results;
}

pub trait Sealed<C> {}

type InSegments<'a> = Box<dyn Fn(&Operands<'_>, Column<'_>, FlatOperandsMut<'_>) -> Result<()> + 'a>;

/// One reduction with its types erased.
pub struct Aggregate<'a> {
    pub(super) input: Columns<'a>,
    pub(super) fold: Fold,
    pub(super) op: Admitted,
    /// Reduces stored inputs in the segments between offsets. A count has no need to.
    pub(super) in_segments: Option<InSegments<'a>>,
    /// If it is a sum, its input as the type of its result, and whether that is a float.
    pub(super) terms: Option<(Columns<'a>, bool)>,
    /// Whether its result is an index.
    pub(super) is_indexed: bool,
}

/// The terms of a sum of one column, which has this list of types.
fn terms<'a>(input: &Columns<'a>, types: TypeId) -> Result<Option<(Columns<'a>, bool)>> {
    macro_rules! widen {
        ($($type:ty),*) => {$(
            if types == TypeId::of::<($type,)>() {
                let terms = input.clone().typed::<$type>().cast::<<$type as Number>::Sum>();
                return Ok(Some((terms.columns()?.clone(), <$type>::__KIND.is_float())));
            }
        )*};
    }
    widen!(u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64);
    Ok(None)
}

impl<'a> Aggregate<'a> {
    fn new<R, I, O>(device: &Device, input: Columns<'a>, op: R) -> Result<Self>
    where
        R: Reduce<I::Item, Output = O::Item>,
        I: columns::Columns,
        O: columns::Columns,
    {
        device.expect_same("the input of an aggregate", input.device)?;
        device.expect_ptx(R::__code())?;
        Ok(Self {
            fold: Fold { reducer: Reducer::of::<R, I, O>(), columns: I::SIZES.len() },
            op: Admitted::new(device, op)?,
            in_segments: None,
            terms: if is_sum::<R, I::Item>() { terms(&input, TypeId::of::<I>())? } else { None },
            is_indexed: R::__INDEXED,
            input,
        })
    }
}

impl<L, R, I, O> Sealed<[(I, O); 1]> for (L, R) {}

impl<'a, L, R, I, O> Aggregates<'a, [(I, O); 1]> for (L, R)
where
    L: Lazy<'a, Item: Item<I>>,
    R: Reduce<I::Item, Output: Element<O>> + 'a,
    I: columns::Columns,
    O: columns::Columns<Item = R::Output>,
{
    type Results = New<O, Flat>;

    fn __list(self, device: &'a Device, list: &mut Vec<Aggregate<'a>>) -> Result<()> {
        let (aggregate, op) =
            (Aggregate::new::<R, I, O>(device, self.0.lazy().columns()?.clone(), self.1)?, self.1);
        let in_segments: InSegments<'a> =
            Box::new(move |input, offsets, totals| reduce_segments::<R, I, O>(op, input, offsets, totals));
        list.push(Aggregate { in_segments: Some(in_segments), ..aggregate });
        Ok(())
    }

    unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Results {
        // SAFETY: queued work writes every element.
        unsafe { own::<O, Flat>(next()) }
    }
}

impl Sealed<()> for Count {}

impl<'a> Aggregates<'a, ()> for Count {
    type Results = DeviceVec<u64>;

    fn __list(self, device: &'a Device, list: &mut Vec<Aggregate<'a>>) -> Result<()> {
        let ones = Expr::constant(device, [], 1u64).columns()?.clone();
        list.push(Aggregate::new::<_, (u64,), (u64,)>(device, ones, ops::Sum)?);
        Ok(())
    }

    unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> DeviceVec<u64> {
        // SAFETY: queued work writes every element.
        unsafe { own::<(u64,), Flat>(next()) }
    }
}

/// Implements the trait for the tuple of all the members, and for each shorter one.
macro_rules! tuple {
    ($($member:ident $types:ident $position:tt)*) => {
        impl<$($member, $types),*> Sealed<($($types,)*)> for ($($member,)*) {}

        impl<'a, $($member: Aggregates<'a, $types>, $types),*> Aggregates<'a, ($($types,)*)> for ($($member,)*) {
            type Results = ($($member::Results,)*);

            fn __list(self, device: &'a Device, list: &mut Vec<Aggregate<'a>>) -> Result<()> {
                $(self.$position.__list(device, list)?;)*
                Ok(())
            }

            unsafe fn __own(next: &mut dyn FnMut() -> Scratch) -> Self::Results {
                // SAFETY: queued work writes every element of each result.
                unsafe { ($($member::__own(next),)*) }
            }
        }
    };
}
crate::__for_each_tuple!(tuple);
