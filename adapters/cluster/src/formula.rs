//! Expressions over sharded vectors.

use crate::{Cluster, Sharded};
use std::ops::Range;
use warpcraft::__private::adapters::error;
use warpcraft::expr::{Expr, Lazy};
use warpcraft::{Data, DeviceVec, ErrorKind, Number, Result};

/// The inputs of [`Cluster::eval`]: a reference to a [`Sharded`], or a tuple of up to eight. This trait is sealed.
pub trait Shards: sealed::Sealed {
    /// An [`Expr`] of this rank's shard, or a tuple of those.
    type Exprs;

    #[doc(hidden)]
    fn __exprs(self, inputs: &mut Vec<(Range<usize>, String)>) -> Self::Exprs;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Number> sealed::Sealed for &Sharded<'_, T> {}

impl<'a, T: Number> Shards for &'a Sharded<'_, T> {
    type Exprs = Expr<'a, T>;

    fn __exprs(self, inputs: &mut Vec<(Range<usize>, String)>) -> Expr<'a, T> {
        inputs.push((self.range(), self.call(format_args!(", from"))));
        self.shard().lazy()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($member:ident)*) => {
        tuples!(@ $first $($member)*);
        tuples!($($member)*);
    };
    (@ $($member:ident)*) => {
        impl<$($member: Shards),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: Shards),*> Shards for ($($member,)*) {
            type Exprs = ($($member::Exprs,)*);

            #[allow(non_snake_case)]
            fn __exprs(self, inputs: &mut Vec<(Range<usize>, String)>) -> Self::Exprs {
                let ($($member,)*) = self;
                ($($member.__exprs(inputs),)*)
            }
        }
    };
}
tuples!(A B C D E F G H);

/// Vectors that meet must be divided among the ranks in the same way.
pub(crate) fn expect_alike(ranges: &[Range<usize>]) -> Result<()> {
    let Some(other) = ranges.iter().find(|&other| *other != ranges[0]) else { return Ok(()) };
    Err(error(
        ErrorKind::Shape,
        format_args!(
            "one vector has elements {:?} here, and another {other:?}; they must be sharded alike",
            ranges[0]
        ),
    ))
}

impl Cluster {
    /// Runs a formula of each element of some vectors, which are sharded alike. The [crate's page](crate) has an example.
    ///
    /// Each rank sees only its shard, and so would a reduction or an index within the formula. Take such a value from
    /// [`Sharded::reduce`] or [`Sharded::range`] beforehand.
    pub fn eval<'a, S: Shards, U: Number>(
        &self,
        inputs: S,
        formula: impl FnOnce(S::Exprs) -> Expr<'a, U>,
    ) -> Result<Sharded<'_, U>> {
        let mut list = Vec::new();
        let result = formula(inputs.__exprs(&mut list));
        let (ranges, names): (Vec<_>, String) = list.into_iter().unzip();
        let shard = expect_alike(&ranges).and_then(|()| result.eval::<(U,)>()).and_then(|shard| {
            if shard.shape() == [ranges[0].len()] && shard.device() == self.device() {
                return Ok(DeviceVec::from(shard));
            }
            let message = format_args!(
                "the formula gives shape {:?} on {}, and not one element for each of {}",
                shard.shape(),
                shard.device(),
                ranges[0].len()
            );
            Err(error(ErrorKind::Shape, message))
        });
        self.sharded(&format!("evaluate a formula that gives {}{names}", std::any::type_name::<U>()), shard)
    }
}
