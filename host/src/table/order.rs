//! Sorts and searches by keys of several columns.

use super::codes::Codes;
use super::groups::order_of;
use super::key::{Key, KeyColumns, own_key};
use crate::algorithms::search::search;
use crate::algorithms::sort::{argsort, sort};
use crate::api::Side;
use crate::api::results::produce;
use crate::array::DeviceVec;
use crate::array::scratch::Scratch;
use crate::array::source::Flat;
use crate::error::Result;
use crate::expr::node::Columns;

/// The numbers of the rows in the order of their keys. It is stable. [`gather`](crate::Data::gather) then sorts any column.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let city = DeviceVec::from_slice(&device, &[2u32, 1, 2, 1])?;
/// let age = DeviceVec::from_slice(&device, &[30.5f32, 8.0, 61.0, 8.0])?;
/// assert_eq!(argsort_lex((&city, (&age, Order::Descending)))?.to_vec()?, [1, 3, 2, 0]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn argsort_lex<'a>(key: impl Key<'a>) -> Result<DeviceVec<u64>> {
    argsorted(&[KeyColumns::of(key)?])
}

fn argsorted(key: &[KeyColumns<'_>; 1]) -> Result<DeviceVec<u64>> {
    let codes = Codes::of(key)?;
    // SAFETY: an argsort writes an index for each row.
    unsafe {
        produce::<(u64,), Flat>(key[0].device, &[key[0].len()], |order| {
            argsort(codes.column(0)?.strided(), codes.format, None, order.strided())
        })
    }
}

/// New columns with the keys in order.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let city = DeviceVec::from_slice(&device, &[2u32, 1, 2, 1])?;
/// let age = DeviceVec::from_slice(&device, &[30.5f32, 8.0, 61.0, 8.0])?;
/// let (cities, ages) = sort_lex((&city, (&age, Order::Descending)))?;
/// assert_eq!((cities.to_vec()?, ages.to_vec()?), (vec![1, 1, 2, 2], vec![8.0, 8.0, 61.0, 30.5]));
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn sort_lex<'a, K: Key<'a>>(key: K) -> Result<K::Columns> {
    let columns = sorted(KeyColumns::of(key)?)?;
    // SAFETY: queued work writes every row of each column.
    Ok(unsafe { own_key::<K>(columns) })
}

fn sorted(key: KeyColumns<'_>) -> Result<Vec<Scratch>> {
    if let ([column], &[format]) = (&key.columns[..], &key.formats[..]) {
        let mut copy = Columns::stored(column.column()).evaluated(&[key.len()])?;
        sort(copy.column_mut().strided(), format, None, None)?;
        return Ok(vec![copy]);
    }
    let codes = Codes::of(std::slice::from_ref(&key))?;
    key.gather(order_of(codes.column(0)?, codes.format)?.column())
}

/// For each needle, where it would go among sorted keys. With several columns it reads all those keys, however few the
/// needles are.
///
/// ```
/// # use warpcraft::{prelude::*, table::*};
/// let device = Device::best()?;
/// let city = DeviceVec::from_slice(&device, &[2u32, 1, 2, 1])?;
/// let age = DeviceVec::from_slice(&device, &[30.5f32, 8.0, 61.0, 8.0])?;
/// let (cities, ages) = sort_lex((&city, &age))?;
/// assert_eq!(search_sorted_lex((&cities, &ages), (&city, &age), Side::Left)?.to_vec()?, [2, 0, 3, 0]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn search_sorted_lex<'a, K: Key<'a>>(
    sorted: K,
    needles: impl Key<'a, Item = K::Item>,
    side: Side,
) -> Result<DeviceVec<u64>> {
    places(&KeyColumns::pair(sorted, needles)?, side)
}

fn places(keys: &[KeyColumns<'_>; 2], side: Side) -> Result<DeviceVec<u64>> {
    let codes = Codes::of(keys)?;
    let (sorted, needles) = (codes.column(0)?.strided(), codes.column(1)?.strided());
    // SAFETY: a search writes a place for each needle.
    unsafe {
        produce::<(u64,), Flat>(sorted.device, needles.shape(), |places| {
            search(sorted, codes.format, needles, side == Side::Right, places.strided())
        })
    }
}
