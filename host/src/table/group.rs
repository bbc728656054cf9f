//! Groups rows by unsorted keys.
//!
//! | Groups | Method |
//! |---|---|
//! | Few enough for shared memory | Hash the keys, and fold every aggregate in one fused pass |
//! | Up to a few million | Hash the keys. Sums whose order is free go by atomics, and the rest by a sort of the groups' numbers |
//! | More | Sort the keys, and reduce the runs |

use super::aggregates::{Aggregate, Aggregates, Count};
use super::codes::{Codes, narrowed, widened};
use super::groups::{Hashed, Sorted, row_numbers};
use super::key::{Key, KeyColumns, list, own_key};
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::fused::can_fold;
use crate::algorithms::permute::indexed::{Picking, gathered};
use crate::api::results::{own, snug};
use crate::array::DeviceVec;
use crate::array::operands::Operands;
use crate::array::scratch::Scratch;
use crate::array::source::Flat;
use crate::error::Result;
use crate::expr::node::Columns;
use crate::expr::{Expr, Lazy, plan};
use std::fmt;
use std::marker::PhantomData;
use warpcraft_kernels::ops::internal::Canonical;
use warpcraft_std::number::Kind;

/// Rows that are to be grouped by a key `K`. [`aggregate`](Self::aggregate) runs it.
#[must_use = "a grouping does nothing until `aggregate` runs it"]
pub struct GroupBy<'a, K> {
    columns: Result<Vec<(Columns<'a>, KeyFormat)>>,
    mask: Option<Expr<'a, bool>>,
    is_order_free: bool,
    key: PhantomData<fn() -> K>,
}

/// Puts rows with equal keys in one group, as SQL's `GROUP BY` does. The keys need not be sorted.
///
/// ```
/// # use warpcraft::{expr::*, prelude::*, table::*};
/// let device = Device::best()?;
/// let day = DeviceVec::from_slice(&device, &[1u16, 8, 2, 9, 3])?;
/// let sales = DeviceVec::from_slice(&device, &[10.0f64, 20.0, 30.0, 40.0, -1.0])?;
/// let by_week = group_by(day.lazy() / 7).filter(sales.lazy().gt(0.0));
/// let (weeks, (days, mean)) = by_week.aggregate((Count, (&sales, ops::Mean)))?;
/// assert_eq!((weeks.to_vec()?, days.to_vec()?, mean.to_vec()?), (vec![0, 1], vec![2, 2], vec![20.0, 30.0]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
pub fn group_by<'a, K: Key<'a>>(key: K) -> GroupBy<'a, K> {
    GroupBy { columns: list(key), mask: None, is_order_free: false, key: PhantomData }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a, K: Key<'a>> GroupBy<'a, K> {
    /// Leaves out the rows where the mask is false. A group with no other rows is not in the result.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*, table::*};
    /// let device = Device::best()?;
    /// let shop = DeviceVec::from_slice(&device, &[7, 3, 7])?;
    /// let price = DeviceVec::from_slice(&device, &[2.5f32, 1.0, 9.0])?;
    /// let (shops, dear) = group_by(&shop).filter(price.lazy().gt(2.0)).aggregate(Count)?;
    /// assert_eq!((shops.to_vec()?, dear.to_vec()?), (vec![7], vec![2]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn filter(self, mask: impl Lazy<'a, Item = bool>) -> Self {
        Self { mask: Some(self.mask.into_iter().fold(mask.lazy(), |mask, earlier| earlier & mask)), ..self }
    }

    /// Lets [`ops::Sum`](crate::ops::Sum) add floats in any order, which is faster from a few thousand groups on. Its last bits
    /// may then differ from run to run, its error grows with a group's length, and `f32` denormals may count as zero.
    ///
    /// ```
    /// # use warpcraft::{expr::*, prelude::*, table::*};
    /// let x = DeviceVec::from_slice(&Device::best()?, &[1.5f32, -2.0, 4.0])?;
    /// let (_, sums) = group_by(x.lazy().gt(0.0)).any_order().aggregate((&x, ops::Sum))?;
    /// assert_eq!(sums.to_vec()?, [-2.0, 5.5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn any_order(self) -> Self {
        Self { is_order_free: true, ..self }
    }

    /// Each group's key and results, in the order of the keys. A key that is a zero is +0.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, table::*};
    /// let device = Device::best()?;
    /// let shop = DeviceVec::from_slice(&device, &[7, 3, 7])?;
    /// let price = DeviceVec::from_slice(&device, &[2.5f32, 1.0, 9.0])?;
    /// let (shops, (sales, dearest)) = group_by(&shop).aggregate((Count, (&price, ops::Max)))?;
    /// assert_eq!((shops.to_vec()?, sales.to_vec()?, dearest.to_vec()?), (vec![3, 7], vec![1, 2], vec![1.0, 9.0]));
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn aggregate<A: Aggregates<'a, C>, C>(&self, aggregates: A) -> Result<(K::Columns, A::Results)> {
        let (key, mut list) = (KeyColumns::new(self.columns.as_ref().map_err(Clone::clone)?)?, Vec::new());
        aggregates.__list(key.device, &mut list)?;
        let mask = self.mask.as_ref().map(Expr::columns).transpose()?;
        let Found { keys, results, .. } =
            find(key, mask, &list, Wishes { is_order_free: self.is_order_free, inverse: false })?;
        let mut results = results.into_iter();
        // SAFETY: queued work writes a key and each result for every group.
        Ok(unsafe {
            (own_key::<K>(keys), A::__own(&mut || results.next().expect("each aggregate has a result")))
        })
    }
}

impl<K> fmt::Debug for GroupBy<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupBy")
            .field("filter", &self.mask)
            .field("any_order", &self.is_order_free)
            .finish_non_exhaustive()
    }
}

/// The distinct keys, in order. Unlike [`Data::unique`](crate::Data::unique), it takes them unsorted.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[5, 2, 5, 5])?;
/// assert_eq!(unique(&x)?.to_vec()?, [2, 5]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn unique<'a, K: Key<'a>>(key: K) -> Result<K::Columns> {
    let found = find(KeyColumns::of(key)?, None, &[], Wishes::default())?;
    // SAFETY: queued work writes a key for every group.
    Ok(unsafe { own_key::<K>(found.keys) })
}

/// [`unique`], and how often each key stands.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[5, 2, 5, 5])?;
/// let (keys, counts) = unique_counts(&x)?;
/// assert_eq!((keys.to_vec()?, counts.to_vec()?), (vec![2, 5], vec![1, 3]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn unique_counts<'a, K: Key<'a>>(key: K) -> Result<(K::Columns, DeviceVec<u64>)> {
    group_by(key).aggregate(Count)
}

/// [`unique`], and for each row the place of its key among those.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[5, 2, 5, 5])?;
/// let (keys, places) = unique_inverse(&x)?;
/// assert_eq!((keys.to_vec()?, places.to_vec()?), (vec![2, 5], vec![1, 0, 1, 1]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn unique_inverse<'a, K: Key<'a>>(key: K) -> Result<(K::Columns, DeviceVec<u64>)> {
    let Found { keys, inverse, .. } =
        find(KeyColumns::of(key)?, None, &[], Wishes { inverse: true, ..Wishes::default() })?;
    // SAFETY: queued work writes a key for every group, and a place for every row.
    Ok(unsafe { (own_key::<K>(keys), own::<(u64,), Flat>(inverse.expect("it was wished for"))) })
}

#[derive(Clone, Copy, Default)]
struct Wishes {
    is_order_free: bool,
    inverse: bool,
}

struct Found {
    keys: Vec<Scratch>,
    results: Vec<Scratch>,
    inverse: Option<Scratch>,
}

fn find(
    key: KeyColumns<'_>,
    mask: Option<&Columns<'_>>,
    aggregates: &[Aggregate<'_>],
    wishes: Wishes,
) -> Result<Found> {
    let (codes, shape) = (Codes::of(std::slice::from_ref(&key))?, &key.shape[..]);
    aggregates
        .iter()
        .try_for_each(|aggregate| aggregate.input.expect_rows("the input of an aggregate", shape))?;
    let stored = |mask: &Columns<'_>| {
        key.device.expect_same("the filter", mask.device)?;
        mask.expect_rows("the filter", shape)?;
        mask.evaluated(shape)
    };
    let mask = mask.map(stored).transpose()?;
    let rows = Rows { shape, mask: mask.as_ref().map(|mask| Columns::stored(mask.column())) };

    let (keys, results, inverse);
    if let Some(groups) = Hashed::of(codes.column(0)?, codes.format, mask.as_ref().map(Scratch::column))? {
        keys = key.gather(groups.rows.column())?;
        results = rows.of_hashed(&groups, aggregates, wishes.is_order_free)?;
        inverse = wishes.inverse.then(|| groups.inverse()).transpose()?;
    } else {
        let (all, needs_rows) = (Vec::from_iter(aggregates), wishes.inverse || !codes.are_keys());
        let groups;
        (groups, results) = rows.by_sorting(
            Columns::stored(codes.column(0)?.reshaped(shape)?),
            codes.format,
            &all,
            needs_rows,
        )?;
        inverse = wishes.inverse.then(|| groups.inverse()).transpose()?;
        keys =
            if codes.are_keys() { vec![snug(groups.codes)?] } else { key.gather(groups.rows()?.column())? };
    }
    let keys = keys
        .into_iter()
        .zip(&key.formats)
        .map(|(keys, format)| canonical(keys, format.kind))
        .collect::<Result<_>>()?;
    Ok(Found { keys, results, inverse })
}

/// Which of a group's zeros or NaNs was found may depend on timing, so each gets the same bits.
pub(super) fn canonical(keys: Scratch, kind: Kind) -> Result<Scratch> {
    let (Kind::Float { fraction_bits }, column) = (kind, keys.column()) else { return Ok(keys) };
    by_width!(column.size, K => {
        let op = Canonical::<K> { infinity: K::MAX >> 1 >> fraction_bits << fraction_bits };
        Expr::<K>::stored(column).call::<_, (K,), (K,), K>(op).columns()?.evaluated(column.shape())
    }, 2 u16, 4 u32, _ u64)
}

/// The rows to aggregate.
struct Rows<'r> {
    shape: &'r [usize],
    /// Any stored mask, of that shape.
    mask: Option<Columns<'r>>,
}

impl Rows<'_> {
    fn of_hashed(
        &self,
        groups: &Hashed,
        aggregates: &[Aggregate<'_>],
        is_order_free: bool,
    ) -> Result<Vec<Scratch>> {
        let ids = groups.ids.column();
        let (folds, ops): (Vec<_>, Vec<_>) =
            aggregates.iter().map(|aggregate| (aggregate.fold, aggregate.op.bytes())).unzip();
        if can_fold(ids.device, groups.count, &folds, &ops) {
            let inputs = aggregates.iter().map(|aggregate| &aggregate.input);
            // SAFETY: no id is above the count. Each aggregate's input has the types of its reduction, whose op is admitted.
            let results = unsafe {
                plan::fold_groups(
                    &Columns::stored(ids.reshaped(self.shape)?),
                    inputs,
                    groups.count,
                    &folds,
                    &ops,
                )
            }?;
            let in_order = |result: &Scratch| {
                Picking::within_rows(groups.order.column(), 1, groups.count).gathered(&result.operands())
            };
            return results.iter().map(in_order).collect();
        }

        let is_added = |aggregate: &Aggregate<'_>| {
            !ids.device.is_cpu()
                && aggregate.terms.as_ref().is_some_and(|&(_, is_float)| is_order_free || !is_float)
        };
        let (rest, mut sorted) =
            (Vec::from_iter(aggregates.iter().filter(|aggregate| !is_added(aggregate))), Vec::new());
        if !rest.is_empty() {
            // The groups must lie in an order that timing does not change, since that decides how their floats are grouped.
            let ranks = groups.ranks()?;
            let codes = narrowed(&groups.ranked(&ranks, self.shape)?, (groups.count.max(2) - 1).ilog2() + 1)?;
            sorted = self.by_sorting(codes, KeyFormat::UNSIGNED, &rest, false)?.1;
        }
        let result = |aggregate: &Aggregate<'_>| match &aggregate.terms {
            Some((terms, is_float)) if is_added(aggregate) => self.by_atomics(groups, terms, *is_float),
            _ => Ok(sorted.remove(0)),
        };
        aggregates.iter().map(result).collect()
    }

    fn by_atomics(&self, groups: &Hashed, terms: &Columns<'_>, is_float: bool) -> Result<Scratch> {
        let mut sums = Scratch::zeros(terms.device, terms.size(), groups.count + 1)?;
        let picking = Picking::within_rows(groups.ids.column(), 1, groups.count + 1);
        plan::compute(
            terms,
            self.shape,
            |terms| by_width!((is_float, sums.column().size), T => picking.add_computed::<T>(&terms, sums.column_mut()), (false, _) u64, (_, 4) f32, _ f64),
        )?;
        gathered(sums.column().range(1..)?, groups.order.column())
    }

    /// One input moves with the codes. If there are more, or if the caller `needs_rows`, the rows' numbers move instead.
    fn by_sorting(
        &self,
        codes: Columns<'_>,
        format: KeyFormat,
        aggregates: &[&Aggregate<'_>],
        needs_rows: bool,
    ) -> Result<(Sorted, Vec<Scratch>)> {
        let (device, mut inputs) = (codes.device, Vec::<Columns<'_>>::new());
        for input in aggregates
            .iter()
            .filter(|aggregate| aggregate.in_segments.is_some())
            .flat_map(|aggregate| aggregate.input.members())
        {
            if !inputs.iter().any(|known| known.is(&input)) {
                inputs.push(input);
            }
        }
        let moves_rows =
            needs_rows || inputs.len() > 1 || aggregates.iter().any(|aggregate| aggregate.is_indexed);
        let payload =
            if moves_rows { Some(row_numbers(device, self.shape)?) } else { inputs.first().cloned() };
        let groups = Sorted::of(codes, format, self.mask.as_ref(), payload.as_ref())?;
        let gather = |input: &Columns<'_>| gathered(input.held(self.shape)?.column(), groups.order());
        let moved = inputs.iter().filter(|_| moves_rows).map(gather).collect::<Result<Vec<_>>>()?;
        let sorted = |input: Columns<'_>| {
            let number = inputs.iter().position(|known| known.is(&input));
            number
                .and_then(|number| moved.get(number))
                .map_or_else(|| groups.order(), Scratch::column)
                .strided()
        };

        let reduce = |aggregate: &&Aggregate<'_>| {
            let Some(in_segments) = &aggregate.in_segments else { return groups.counts() };
            let mut totals = Scratch::new(device, aggregate.fold.reducer.sizes, &[groups.count()])?;
            in_segments(
                &Operands::alike(aggregate.input.members().map(sorted)),
                groups.offsets.column().strided(),
                totals.operands_mut(),
            )?;
            if !aggregate.is_indexed {
                return Ok(totals);
            }
            widened(gathered(groups.order(), totals.column())?.column())
                .columns()?
                .evaluated(&[groups.count()])
        };
        let results = aggregates.iter().map(reduce).collect::<Result<_>>()?;
        Ok((groups, results))
    }
}
