//! The two ways to find the groups of equal codes: by hashing if they are few enough, and by sorting.

use super::codes::widened;
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::group::segments::segment_ids;
use crate::algorithms::map::fill::fill;
use crate::algorithms::permute::indexed::{Picking, gathered};
use crate::algorithms::select::unique;
use crate::algorithms::sort::{argsort, index_size, sort};
use crate::algorithms::table::{Encoding, HashTable};
use crate::api::offsets::Offsets;
use crate::api::results::count;
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::expr::Expr;
use crate::expr::node::Columns;
use crate::runtime::device::Device;

/// The indices that would sort a row of numbers.
pub(super) fn order_of(numbers: FlatColumn<'_>, format: KeyFormat) -> Result<Scratch> {
    let mut order = Scratch::flat(numbers.device, index_size(numbers.device, numbers.len()), numbers.len())?;
    argsort(numbers.strided(), format, None, order.operands_mut().strided())?;
    Ok(order)
}

/// Groups that a hash table has numbered.
pub(super) struct Hashed {
    pub(super) count: usize,
    /// Each row's group as a `u32` from 1 on, or zero if it has none.
    pub(super) ids: Scratch,
    /// For each group in the order of the codes, one less than its id, and one of its rows.
    pub(super) order: Scratch,
    pub(super) rows: Scratch,
}

impl Hashed {
    /// The groups of the rows that any mask keeps, unless they are so many that a sort is faster.
    pub(super) fn of(
        codes: FlatColumn<'_>,
        format: KeyFormat,
        mask: Option<FlatColumn<'_>>,
    ) -> Result<Option<Self>> {
        let limit = (codes.len() / 16).max(256).min(codes.device.limits().tuning.most_hashed);
        let mut rows = Scratch::flat(codes.device, 8, limit)?;
        let encoding = Encoding { keys: codes, format, mask, limit, rows: Some(rows.column_mut()) };
        let Some(HashTable { count, ids, .. }) = HashTable::new(encoding)? else { return Ok(None) };
        rows.truncate(count);
        let order = order_of(gathered(codes, rows.column())?.column(), format)?;
        Ok(Some(Self { count, ids, rows: gathered(rows.column(), order.column())?, order }))
    }

    /// For each id, the `u32` place of its group in the order of the codes. That of zero is zero.
    pub(super) fn ranks(&self) -> Result<Scratch> {
        let mut ranks = Scratch::flat(self.ids.column().device, 4, self.count + 1)?;
        fill(ranks.column_mut().range(..1)?.strided(), &[0; 4])?;
        argsort(
            self.order.column().strided(),
            KeyFormat::UNSIGNED,
            None,
            ranks.column_mut().range(1..)?.strided().into(),
        )?;
        Ok(ranks)
    }

    /// Each row's entry in [`ranks`](Self::ranks), under a shape.
    pub(super) fn ranked<'a>(&'a self, ranks: &'a Scratch, shape: &[usize]) -> Result<Expr<'a, u64>> {
        Ok(Expr::<u32>::stored(self.ids.column().reshaped(shape)?)
            .lookup(Expr::<u32>::stored(ranks.column()))
            .cast())
    }

    /// Each row's group as a `u64` place in the order of the codes.
    pub(super) fn inverse(&self) -> Result<Scratch> {
        let len = [self.ids.column().len()];
        self.ranked(&self.ranks()?, &len)?.columns()?.evaluated(&len)
    }
}

/// Groups that a stable sort has made runs.
pub(super) struct Sorted {
    /// The first code of each.
    pub(super) codes: Scratch,
    pub(super) lengths: Scratch,
    pub(super) offsets: Offsets,
    /// The column that has moved with the codes, if any.
    pub(super) payload: Option<Scratch>,
}

/// Each row's number, in as few bytes as a sort would take for it.
pub(super) fn row_numbers<'a>(device: &'a Device, shape: &[usize]) -> Result<Columns<'a>> {
    let rows = Expr::positions(device, shape)?;
    match index_size(device, shape.iter().product()) {
        4 => rows.cast::<u32>().columns().cloned(),
        _ => rows.columns().cloned(),
    }
}

impl Sorted {
    /// The groups of the rows that any mask keeps. That has the shape of the codes, and any payload broadcasts to it.
    pub(super) fn of(
        codes: Columns<'_>,
        format: KeyFormat,
        mask: Option<&Columns<'_>>,
        payload: Option<&Columns<'_>>,
    ) -> Result<Self> {
        let (device, shape) = (codes.device, codes.shape()?);
        let both = payload.into_iter().try_fold(codes, Columns::joined)?;
        let mut columns =
            mask.map_or_else(|| both.evaluated(&shape), |mask| both.kept(mask))?.into_flat_columns();
        let (mut sorted, mut payload) = (columns.remove(0), columns.pop());
        sort(
            sorted.column_mut().strided(),
            format,
            payload.as_mut().map(|payload| payload.operands_mut().strided()),
            None,
        )?;

        let (sorted, len) = (sorted.column(), sorted.column().len());
        let (mut codes, mut lengths) = (
            Scratch::flat(device, sorted.size, len)?,
            Scratch::flat(device, index_size(device, len + 1), len)?,
        );
        let groups = count(device, |count| {
            unique(sorted.strided(), format, codes.column_mut(), Some(lengths.column_mut()), count)
        })?;
        codes.truncate(groups);
        lengths.truncate(groups);
        Ok(Self { codes, offsets: Offsets::of(lengths.column(), lengths.column().size)?, lengths, payload })
    }

    pub(super) fn count(&self) -> usize {
        self.codes.column().len()
    }

    /// The rows in sorted order, if their numbers are the payload.
    pub(super) fn order(&self) -> FlatColumn<'_> {
        self.payload.as_ref().expect("the rows have moved with the codes").column()
    }

    /// The first row of each group, likewise.
    pub(super) fn rows(&self) -> Result<Scratch> {
        gathered(self.order(), self.offsets.column().range(..self.count())?)
    }

    /// Each group's number of rows, as a `u64`.
    pub(super) fn counts(&self) -> Result<Scratch> {
        widened(self.lengths.column()).columns()?.evaluated(&[self.count()])
    }

    /// Each row's group as a `u64`, if their numbers are the payload, and none was left out.
    pub(super) fn inverse(&self) -> Result<Scratch> {
        let (order, len) = (self.order(), self.order().len());
        let (mut groups, mut inverse) =
            (Scratch::flat(order.device, 8, len)?, Scratch::flat(order.device, 8, len)?);
        segment_ids(self.offsets.column(), groups.column_mut())?;
        Picking::within_rows(order, 1, len).scatter(groups.column(), inverse.column_mut())?;
        Ok(inverse)
    }
}

/// For each unsigned code, the number of distinct ones below it. Also the number of all distinct ones.
pub(super) fn dense_ranks(codes: FlatColumn<'_>) -> Result<(Scratch, usize)> {
    if let Some(groups) = Hashed::of(codes, KeyFormat::UNSIGNED, None)? {
        return Ok((groups.inverse()?, groups.count));
    }
    let rows = row_numbers(codes.device, codes.shape())?;
    let groups = Sorted::of(Columns::stored(codes), KeyFormat::UNSIGNED, None, Some(&rows))?;
    Ok((groups.inverse()?, groups.count()))
}
