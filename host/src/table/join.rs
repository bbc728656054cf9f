//! Hash joins. The right key is put in a table, and each left row probes that.
//!
//! If the right key has no duplicates, a probe gives the matching row. Otherwise the right rows are sorted by their keys' ids, and
//! a load-balanced search expands each left row into its run of those.

use super::codes::{Codes, widened};
use super::groups::Sorted;
use super::key::{Key, KeyColumns};
use crate::Data;
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::group::segments::segment_ids;
use crate::algorithms::sort::index_size;
use crate::algorithms::table::{Encoding, HashTable, MOST_KEYS};
use crate::api::offsets::Offsets;
use crate::api::results::{own, snug};
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::array::source::Flat;
use crate::array::{ArrayView, DeviceVec};
use crate::error::{ErrorKind, Result, ensure, error};
use crate::expr::node::Columns;
use crate::expr::{Expr, Integer, Lazy};
use warpcraft_kernels::table::Answer;

/// The numbers of a left and a right row for each pair with equal keys. They are in the order of the left rows, and then of the right.
///
/// The right key is the one that goes into a hash table, so it should be the shorter, and may have at most 4·10⁹ rows. A result
/// that does not fit the memory is an error that gives its length.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let orders = DeviceVec::from_slice(&device, &[20, 99, 10, 20])?;
/// let customers = DeviceVec::from_slice(&device, &[10, 20, 30])?;
/// let (left, right) = inner_join(&orders, &customers)?;
/// assert_eq!((left.to_vec()?, right.to_vec()?), (vec![0, 2, 3], vec![1, 0, 1]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn inner_join<'a, K: Key<'a>>(
    left: K,
    right: impl Key<'a, Item = K::Item>,
) -> Result<(DeviceVec<u64>, DeviceVec<u64>)> {
    let [left, right] = pairs(&KeyColumns::pair(left, right)?, false)?;
    // SAFETY: queued work writes both numbers of every pair.
    Ok(unsafe { (own::<(u64,), Flat>(left), own::<(u64,), Flat>(right)) })
}

/// [`inner_join`], in which a left row that has no match stands once, with −1 as its right row.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let orders = DeviceVec::from_slice(&device, &[20, 99, 10, 20])?;
/// let customers = DeviceVec::from_slice(&device, &[10, 20, 30])?;
/// let (left, right) = left_join(&orders, &customers)?;
/// assert_eq!((left.to_vec()?, right.to_vec()?), (vec![0, 1, 2, 3], vec![1, -1, 0, 1]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn left_join<'a, K: Key<'a>>(
    left: K,
    right: impl Key<'a, Item = K::Item>,
) -> Result<(DeviceVec<u64>, DeviceVec<i64>)> {
    let [left, right] = pairs(&KeyColumns::pair(left, right)?, true)?;
    // SAFETY: queued work writes both numbers of every pair.
    Ok(unsafe { (own::<(u64,), Flat>(left), own::<(i64,), Flat>(right)) })
}

/// The numbers of the left rows that have a match in an [`inner_join`], each once and in order.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let orders = DeviceVec::from_slice(&device, &[20, 99, 10, 20])?;
/// let customers = DeviceVec::from_slice(&device, &[10, 20, 30])?;
/// assert_eq!(semi_join(&customers, &orders)?.to_vec()?, [0, 1]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn semi_join<'a, K: Key<'a>>(left: K, right: impl Key<'a, Item = K::Item>) -> Result<DeviceVec<u64>> {
    marked_rows(&KeyColumns::pair(left, right)?, Answer::Present)
}

/// The numbers of the left rows that have no match in an [`inner_join`], in order.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let orders = DeviceVec::from_slice(&device, &[20, 99, 10, 20])?;
/// let customers = DeviceVec::from_slice(&device, &[10, 20, 30])?;
/// assert_eq!(anti_join(&customers, &orders)?.to_vec()?, [2]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn anti_join<'a, K: Key<'a>>(left: K, right: impl Key<'a, Item = K::Item>) -> Result<DeviceVec<u64>> {
    marked_rows(&KeyColumns::pair(left, right)?, Answer::Absent)
}

/// For each row, 1 if its key is among the others, and else 0.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let orders = DeviceVec::from_slice(&device, &[20, 99, 10, 20])?;
/// let customers = DeviceVec::from_slice(&device, &[10, 20, 30])?;
/// assert_eq!(is_in(&orders, &customers)?.to_vec()?, [1, 0, 1, 1]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn is_in<'a, K: Key<'a>>(key: K, others: impl Key<'a, Item = K::Item>) -> Result<DeviceVec<u8>> {
    let marks = marks(&KeyColumns::pair(key, others)?, Answer::Present)?;
    // SAFETY: a probe writes an answer for every row.
    Ok(unsafe { own::<(u8,), Flat>(marks) })
}

/// The codes of both keys, and the table of the right's.
fn build<'k>(keys: &'k [KeyColumns<'_>; 2]) -> Result<(Codes<'k>, HashTable)> {
    let limit = keys[1].len();
    ensure!(
        limit <= MOST_KEYS,
        Shape,
        "the right key of a join has {limit} rows, and may have {MOST_KEYS}; put the longer key on the left"
    );
    let codes = Codes::of(keys)?;
    let table = HashTable::new(Encoding {
        keys: codes.column(1)?,
        format: codes.format,
        mask: None,
        limit,
        rows: None,
    })?;
    Ok((codes, table.expect("there are no more keys than rows")))
}

fn marks(keys: &[KeyColumns<'_>; 2], answer: Answer) -> Result<Scratch> {
    let (codes, table) = build(keys)?;
    table.probe(codes.column(0)?, answer)
}

fn marked_rows(keys: &[KeyColumns<'_>; 2], answer: Answer) -> Result<DeviceVec<u64>> {
    ArrayView::<u8>::of(marks(keys, answer)?.column().strided()).nonzero()
}

/// The left and the right row of each pair. If it `keeps_all` left rows, one with no match has a right row of all ones.
fn pairs(keys: &[KeyColumns<'_>; 2], keeps_all: bool) -> Result<[Scratch; 2]> {
    let ((codes, table), device, len) = (build(keys)?, keys[0].device, keys[0].len());
    let result = if table.count == keys[1].len() {
        let rows = table.probe(codes.column(0)?, Answer::Row)?;
        drop((codes, table));
        let rows = Expr::<u32>::stored(rows.column());
        let both = (Expr::positions(device, &[len])?, rows.cast::<u64>() - 1).lazy();
        if keeps_all {
            both.columns()?.evaluated(&[len])
        } else {
            snug(both.columns()?.kept(rows.gt(0).columns()?)?)
        }
    } else {
        let (found, HashTable { ids, .. }) = (table.probe(codes.column(0)?, Answer::Id)?, table);
        expand(&found, &ids, keeps_all)
    };
    result.map(apart)
}

/// The pairs of rows with equal ids. Those on the right are each number from 1 to their highest, and zero matches none.
fn expand(left: &Scratch, right: &Scratch, keeps_all: bool) -> Result<Scratch> {
    let (device, len) = (left.column().device, left.column().len());
    let rows = Expr::positions(device, right.column().shape())?.cast::<u32>();
    let runs = Sorted::of(Columns::stored(right.column()), KeyFormat::UNSIGNED, None, Some(rows.columns()?))?;
    // Where there is no match, a lookup still needs an index that is in range.
    let ids = Expr::<u32>::stored(left.column());
    let [start, end] =
        [ids.maximum(1) - 1, ids.clone()].map(|run| by_lookup(&run, runs.offsets.column()).cast::<u32>());
    let both = ((end - &start).maximum(u32::from(keeps_all)), start).lazy();
    let [counts, starts] = apart(both.columns()?.evaluated(&[len])?);
    let offsets = Offsets::of(counts.column(), 8)?;
    let total = offsets.total()?;
    drop(counts);

    let write = || {
        let mut lefts = Scratch::flat(device, index_size(device, len), total)?;
        segment_ids(offsets.column(), lefts.column_mut())?;
        let lefts = widened(lefts.column());
        let within = Expr::positions(device, &[total])? - by_lookup(&lefts, offsets.column());
        let mut rights = by_lookup(&(by_lookup(&lefts, starts.column()) + within), runs.order());
        if keeps_all {
            rights = lefts.lookup(&ids).gt(0).if_else(rights, u64::MAX);
        }
        (lefts, rights).lazy().columns()?.evaluated(&[total])
    };
    write().map_err(|cause| match cause.kind() {
        ErrorKind::OutOfMemory => {
            error!(OutOfMemory, "the join has {total} pairs of rows, and no room for them: {cause}")
        }
        _ => cause,
    })
}

fn apart(two: Scratch) -> [Scratch; 2] {
    let mut columns = two.into_flat_columns();
    [columns.remove(0), columns.remove(0)]
}

/// The unsigned integers of 4 or 8 bytes at these places.
fn by_lookup<'a, I: Integer>(places: &Expr<'a, I>, table: FlatColumn<'a>) -> Expr<'a, u64> {
    match table.size {
        4 => places.lookup(Expr::<u32>::stored(table)).cast(),
        _ => places.lookup(Expr::<u64>::stored(table)),
    }
}
