//! Expressions over sharded vectors.

use crate::{Cluster, Sharded};
use std::ops::Range;
use warpcraft::__private::adapters::error;
use warpcraft::expr::{Expr, Lazy};
use warpcraft::{Data, DeviceVec, ErrorKind, Number, Result};

/// The inputs of [`Cluster::eval`]: a reference to a [`Sharded`], or a tuple of up to twelve. This trait is sealed.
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
        self.local().lazy()
    }
}

macro_rules! tuple {
    ($($member:ident $other:ident $position:tt)*) => {
        impl<$($member: Shards),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: Shards),*> Shards for ($($member,)*) {
            type Exprs = ($($member::Exprs,)*);

            fn __exprs(self, inputs: &mut Vec<(Range<usize>, String)>) -> Self::Exprs {
                ($(self.$position.__exprs(inputs),)*)
            }
        }
    };
}
warpcraft::__for_each_tuple!(tuple);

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
    /// Runs a formula of each element of some vectors, which are sharded alike.
    ///
    /// Each rank sees only its shard, and so would a reduction or an index within the formula. Take such a value from
    /// [`Sharded::reduce`] or [`Sharded::range`] beforehand.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// let y = cluster.shard(DeviceVec::from_slice(cluster.device(), &[1i32, 1, 0])?)?;
    /// assert_eq!(cluster.eval((&x, &y), |(x, y)| x * 2 + y)?.to_vec()?, [7, 3, 4]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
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
