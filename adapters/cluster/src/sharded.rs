//! A vector in shards, and the algorithms that do not compare its elements.

use crate::Cluster;
use crate::route::{Route, end_to_end};
use std::any::type_name;
use std::fmt;
use std::ops::Range;
use warpcraft::__private::adapters::{accumulate, error, finish, scan_after};
use warpcraft::ops::{Map, Reduce};
use warpcraft::{Axis, Data, DataMut, DeviceArray, DeviceVec, ErrorKind, Pod, Result};

/// A vector of which each rank has one consecutive *shard*. The [crate's page](crate) has an example.
///
/// Its algorithms give what those of [`Data`] give for the whole vector. Floats may be added in another grouping, which depends only on the
/// shards' lengths and devices.
pub struct Sharded<'c, T> {
    pub(crate) cluster: &'c Cluster,
    pub(crate) shard: DeviceVec<T>,
    /// The elements of each rank.
    pub(crate) ranges: Vec<Range<usize>>,
}

impl<'c, T: Pod> Sharded<'c, T> {
    pub(crate) fn new(cluster: &'c Cluster, shard: DeviceVec<T>, lens: Vec<usize>) -> Self {
        Self { cluster, shard, ranges: end_to_end(lens) }
    }

    /// Names a call by all that its ranks must agree on.
    pub(crate) fn call(&self, what: fmt::Arguments<'_>) -> String {
        format!("{what} {} elements of {}", self.len(), type_name::<T>())
    }

    /// The number of elements on all ranks.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.len(), 3 * cluster.size());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn len(&self) -> usize {
        self.ranges[self.ranges.len() - 1].end
    }

    /// Whether no rank has an element.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert!(!x.is_empty());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The indices of this rank's elements.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.range().start, 3 * cluster.rank());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn range(&self) -> Range<usize> {
        self.ranges[self.cluster.rank()].clone()
    }

    /// This rank's elements.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.local().max()?, 3);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn local(&self) -> &DeviceVec<T> {
        &self.shard
    }

    /// Gives this rank's elements back.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.into_local().to_vec()?, [3, 1, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn into_local(self) -> DeviceVec<T> {
        self.shard
    }

    /// All the elements, on every rank's host.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.to_vec()?, [3, 1, 2].repeat(cluster.size()));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let call = self.call(format_args!("gather"));
        let all = Route::new(self.cluster, &call, Ok(vec![0..self.shard.len(); self.cluster.size()]))?
            .send(&self.shard, 1)?;
        self.cluster.agree(&call, all.to_vec())
    }

    /// An op of each element. [`Cluster::eval`] takes a formula.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.map(ops::Neg)?.to_vec()?, [-3, -1, -2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn map<F: Map<T, Output: Pod>>(&self, op: F) -> Result<Sharded<'c, F::Output>> {
        self.cluster.sharded(
            &self.call(format_args!("map {} over", type_name::<F>())),
            self.shard.map::<F, (F::Output,)>(op),
        )
    }

    /// The reduction of all the elements, in order, on every rank.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.reduce(ops::Mean)?, 2.0);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn reduce<R: Reduce<T, Output: Pod>>(&self, op: R) -> Result<R::Output> {
        let (cluster, call) = (self.cluster, self.call(format_args!("reduce by {}", type_name::<R>())));
        if cluster.size() == 1 {
            return self.shard.reduce::<R, (R::Output,)>(op);
        }
        let (_, totals) = cluster.gather(
            &call,
            accumulate(&self.shard, [self.range().start, self.len()], op),
            Vec::clone,
        )?;
        // SAFETY: every rank is in this call, and has given an accumulator of this op.
        cluster.agree(&call, unsafe { finish::<T, R>(cluster.device(), &totals.concat(), op) })
    }

    /// For each element, the reduction up to and including it. An op that gives an index is an error.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.inclusive_scan(ops::Sum)?.to_vec()?, [3, 4, 6]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn inclusive_scan<R: Reduce<T, Output: Pod>>(&self, op: R) -> Result<Sharded<'c, R::Output>> {
        self.scan(None, op)
    }

    /// For each element, the reduction of `initial` and those before it. An op that gives an index is an error.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.exclusive_scan(0, ops::Sum)?.to_vec()?, [0, 3, 4]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn exclusive_scan<R: Reduce<T, Output: Pod>>(
        &self,
        initial: R::Acc,
        op: R,
    ) -> Result<Sharded<'c, R::Output>> {
        self.scan(Some(initial), op)
    }

    fn scan<R: Reduce<T, Output: Pod>>(
        &self,
        initial: Option<R::Acc>,
        op: R,
    ) -> Result<Sharded<'c, R::Output>> {
        let (cluster, kind) = (self.cluster, if initial.is_some() { "exclusively" } else { "inclusively" });
        let call = self.call(format_args!("scan {kind} by {}", type_name::<R>()));
        let is_needed = !self.shard.is_empty() && self.range().end < self.len();
        let total = if is_needed {
            accumulate(&self.shard, [self.range().start, self.len()], op)
        } else {
            Ok(Vec::new())
        };
        let (_, totals) = cluster.gather(&call, total, Vec::clone)?;
        // SAFETY: every rank is in this call, and has given an accumulator of this op or nothing.
        cluster.sharded(&call, unsafe {
            scan_after(&self.shard, &totals[..cluster.rank()].concat(), initial, op)
        })
    }

    /// Sees the elements as a row-major matrix of so many columns, of which each rank has whole rows. It gives the transpose, whose rows
    /// are divided evenly.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let m = cluster.shard(DeviceVec::from_slice(cluster.device(), &[1, 2, 3, 4, 5, 6])?)?;
    /// assert_eq!(m.transpose(3)?.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn transpose(&self, columns: usize) -> Result<Self> {
        let (cluster, call) = (self.cluster, self.call(format_args!("transpose {columns} columns in")));
        let turn = || match self.shard.len().checked_rem(columns) {
            Some(0) => {
                self.shard.view([self.shard.len() / columns, columns])?.transpose().map(DeviceVec::from)
            }
            _ => Err(error(
                ErrorKind::Shape,
                format_args!("a shard of {} elements is no whole rows of {columns}", self.shard.len()),
            )),
        };
        if cluster.size() == 1 {
            return cluster.sharded(&call, turn());
        }
        let turned = cluster.agree(&call, turn())?;
        let share = |rank: usize| columns * rank / cluster.size()..columns * (rank + 1) / cluster.size();
        let (own_rows, new_rows) = (self.shard.len() / columns, share(cluster.rank()).len());
        let sends = (0..cluster.size()).map(|rank| share(rank).start * own_rows..share(rank).end * own_rows);
        let route = Route::new(cluster, &call, Ok(sends.collect()))?;
        let blocks = route.send(&turned, 1)?;
        drop(turned);
        let side_by_side = || {
            let mut result = DeviceArray::zeros(cluster.device(), [new_rows, self.len() / columns])?;
            for (block, elements) in route.receives.iter().zip(&self.ranges) {
                let mut part = result.as_view_mut().slice_axis(
                    Axis(1),
                    elements.start / columns..elements.end / columns,
                    1,
                )?;
                part.copy_from(&blocks.slice(block.clone())?)?;
            }
            Ok(result.into())
        };
        cluster.sharded(&call, side_by_side())
    }
}

impl<T: Pod> fmt::Debug for Sharded<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sharded({:?} of {} on {})", self.range(), self.len(), self.cluster.device())
    }
}
