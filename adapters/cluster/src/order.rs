//! Sorts, groups and top-k. The first two are a sample sort by regular sampling (Shi and Schaeffer, 1992): each rank sorts its shard,
//! all choose the same splitters from evenly spaced samples, and each element is sent once.

use crate::formula::expect_alike;
use crate::route::Route;
use crate::{Cluster, Sharded};
use std::any::type_name;
use std::cmp::Ordering;
use warpcraft::__private::adapters::{error, merge_groups, partial_groups};
use warpcraft::expr::Lazy;
use warpcraft::ops::Reduce;
use warpcraft::table::{group_by, search_sorted_lex};
use warpcraft::{Axis, Data, DataMut, DeviceVec, ErrorKind, Number, Order, Pod, Result, Side};

/// An even shard has this many samples for each rank, so a shard's length misses by at most about one part in as many.
const OVERSAMPLING: usize = 64;

/// The order of a sort: a NaN is above every number.
fn compare<T: Number>(a: T, b: T, order: Order) -> Ordering {
    let is_nan = |x: T| x.partial_cmp(&x).is_none();
    let rising = a.partial_cmp(&b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)));
    if order == Order::Descending { rising.reverse() } else { rising }
}

/// What becomes of equal keys.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    /// They are in the order of their ranks and indices, and may be parted anywhere.
    Parted,
    Together,
}

/// Sends each rank an even share of all the ranks' `len` sorted keys, the first ones to the first rank.
fn by_splitters<'a, T: Number>(
    cluster: &'a Cluster,
    call: &'a str,
    sorted: &DeviceVec<T>,
    len: usize,
    order: Order,
    ties: Ties,
) -> Result<Route<'a>> {
    let (size, own) = (cluster.size(), cluster.rank());
    let stride = (len / (size * size * OVERSAMPLING)).max(1);
    // Each sample is the last of `stride` keys.
    let sample = sorted
        .as_view()
        .slice_axis(Axis(0), (stride - 1).min(sorted.len()).., stride as isize)
        .and_then(|sample| sample.to_vec());
    let (_, samples) = cluster.gather(call, sample, Vec::clone)?;
    let of_rank = |(rank, keys): (usize, Vec<T>)| {
        keys.into_iter().enumerate().map(move |(number, key)| (key, rank, (number + 1) * stride))
    };
    let mut samples = Vec::from_iter(samples.into_iter().enumerate().flat_map(of_rank));
    samples.sort_by(|a, b| compare(a.0, b.0, order));

    let sends = || {
        let splitters = Vec::from_iter(
            (1..size).filter_map(|rank| samples[..samples.len().min(len * rank / size / stride)].last()),
        );
        let keys = DeviceVec::from_slice(
            cluster.device(),
            &Vec::from_iter(splitters.iter().map(|splitter| splitter.0)),
        )?;
        let [before, after] =
            [Side::Left, Side::Right].map(|side| search_sorted_lex((sorted, order), &keys, side)?.to_vec());
        let cuts = splitters.iter().zip(before?.into_iter().zip(after?)).map(
            |(&&(_, rank, end), (before, after))| match own.cmp(&rank) {
                Ordering::Equal if ties == Ties::Parted => end,
                Ordering::Greater if ties == Ties::Parted => before as usize,
                _ => after as usize,
            },
        );
        // The first ranks have no splitter if there are fewer keys than ranks.
        let cuts =
            Vec::from_iter(std::iter::repeat_n(0, size - splitters.len()).chain(cuts).chain([sorted.len()]));
        Ok(cuts.windows(2).map(|cuts| cuts[0]..cuts[1]).collect())
    };
    Route::new(cluster, call, sends())
}

impl<'c, T: Number> Sharded<'c, T> {
    /// Sorts all the elements. The shards are then within 4% of even, or within one element. Each rank needs room for three times its shard more.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let mut x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// x.sort(Order::Descending)?;
    /// assert_eq!(x.to_vec()?, [3, 2, 1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn sort(&mut self, order: Order) -> Result<()> {
        let (cluster, call) = (self.cluster, self.call(format_args!("sort {order:?}")));
        if cluster.size() == 1 {
            return cluster.agree(&call, self.shard.sort_axis(Axis(0), order));
        }
        let sorted = |mut keys: DeviceVec<T>| keys.sort_axis(Axis(0), order).map(|()| keys);
        let keys = cluster.agree(&call, self.shard.try_clone().and_then(sorted))?;
        let received =
            by_splitters(cluster, &call, &keys, self.len(), order, Ties::Parted)?.send(&keys, 1)?;
        drop(keys);
        *self = cluster.sharded(&call, sorted(received))?;
        Ok(())
    }

    /// [`sort`](Self::sort), which moves values with their keys, stably. Those are sharded like the keys, before and after.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let mut x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// let mut names = cluster.shard(DeviceVec::from_slice(cluster.device(), &[b'c', b'a', b'b'])?)?;
    /// x.sort_pairs(&mut names, Order::Ascending)?;
    /// assert_eq!(names.to_vec()?, b"abc");
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn sort_pairs<V: Pod>(&mut self, values: &mut Sharded<'c, V>, order: Order) -> Result<()> {
        let (cluster, call) =
            (self.cluster, self.call(format_args!("sort {order:?}, with values of {},", type_name::<V>())));
        let alike = expect_alike(&[self.range(), values.range()]);
        if cluster.size() == 1 {
            return cluster
                .agree(&call, alike.and_then(|()| self.shard.sort_pairs(&mut values.shard, order)));
        }
        let sorted = |mut keys: DeviceVec<T>, mut values: DeviceVec<V>| {
            keys.sort_pairs(&mut values, order).map(|()| (keys, values))
        };
        let pairs = cluster
            .agree(&call, alike.and_then(|()| sorted(self.shard.try_clone()?, values.shard.try_clone()?)))?;
        let route = by_splitters(cluster, &call, &pairs.0, self.len(), order, Ties::Parted)?;
        let received = (route.send(&pairs.0, 1)?, route.send(&pairs.1, 1)?);
        drop(pairs);
        (*self, *values) = both_sharded(cluster, &call, sorted(received.0, received.1))?;
        Ok(())
    }

    /// Each distinct key in order, and the reduction of its values, which are sharded like the keys. Each rank first groups its own
    /// rows, and sends only their accumulators. An op that gives an index is an error.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let shop = cluster.shard(DeviceVec::from_slice(cluster.device(), &[7, 3, 7])?)?;
    /// let price = cluster.shard(DeviceVec::from_slice(cluster.device(), &[2.5f32, 1.0, 9.0])?)?;
    /// let (shops, dearest) = shop.group_by(&price, ops::Max)?;
    /// assert_eq!((shops.to_vec()?, dearest.to_vec()?), (vec![3, 7], vec![1.0, 9.0]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn group_by<V: Number, R: Reduce<V, Output: Pod>>(
        &self,
        values: &Sharded<'c, V>,
        op: R,
    ) -> Result<(Self, Sharded<'c, R::Output>)> {
        let (cluster, call) = (
            self.cluster,
            self.call(format_args!("reduce {} by {} in the groups of", type_name::<V>(), type_name::<R>())),
        );
        let alike = expect_alike(&[self.range(), values.range()]);
        if cluster.size() == 1 && !R::__INDEXED {
            let groups =
                || group_by(&self.shard).aggregate::<_, [((V,), (R::Output,)); 1]>((&values.shard, op));
            return both_sharded(cluster, &call, alike.and_then(|()| groups()));
        }
        let own = alike.and_then(|()| partial_groups(self.shard.slice(..)?, values.shard.slice(..)?, op));
        let (own, lens) = cluster.gather(&call, own, |(keys, _)| vec![keys.len()])?;
        let route = by_splitters(
            cluster,
            &call,
            &own.0,
            lens.concat().iter().sum(),
            Order::Ascending,
            Ties::Together,
        )?;
        let (keys, totals) = (route.send(&own.0, 1)?, route.send(&own.1, size_of::<R::Acc>())?);
        drop(own);
        // SAFETY: every rank is in this call, and has sent an accumulator of this op with each key. They start a new allocation.
        let merged = || unsafe { merge_groups::<T, V, R>(keys.slice(..)?, totals.slice(..)?, op) };
        both_sharded(cluster, &call, merged())
    }

    /// The `k` greatest elements, the greatest first, and their indices, on every rank. Ties go to the first index.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// let (best, indices) = x.top_k(2)?;
    /// assert_eq!((best.to_vec()?, indices.to_vec()?), (vec![3, 2], vec![0, 2]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn top_k(&self, k: usize) -> Result<(DeviceVec<T>, DeviceVec<u64>)> {
        let (cluster, call) = (self.cluster, self.call(format_args!("take the top {k} of")));
        let own = || {
            if k > self.len() {
                return Err(error(ErrorKind::Shape, format_args!("cannot {call}")));
            }
            self.shard.top_k(k.min(self.shard.len()))
        };
        let (values, indices) = cluster.agree(&call, own())?;
        if cluster.size() == 1 {
            return Ok((values, indices));
        }
        let indices =
            cluster.agree(&call, (indices.lazy() + self.range().start as u64).eval().map(DeviceVec::from))?;
        let route = Route::new(cluster, &call, Ok(vec![0..values.len(); cluster.size()]))?;
        let (values, indices) = (route.send(&values, 1)?, route.send(&indices, 1)?);
        cluster.agree(&call, values.top_k(k).and_then(|(best, places)| Ok((best, indices.gather(&places)?))))
    }
}

/// [`Cluster::sharded`] for two columns of one length.
fn both_sharded<'c, A: Pod, B: Pod>(
    cluster: &'c Cluster,
    call: &str,
    shards: Result<(DeviceVec<A>, DeviceVec<B>)>,
) -> Result<(Sharded<'c, A>, Sharded<'c, B>)> {
    let ((a, b), lens) = cluster.gather(call, shards, |(a, _)| vec![a.len()])?;
    Ok((Sharded::new(cluster, a, lens.concat()), Sharded::new(cluster, b, lens.concat())))
}
