//! Set operations on sorted keys. Each keeps the rows of either side that have a partner on the other, or those that have none.

use super::codes::Codes;
use super::key::{Key, KeyColumns, own_key};
use crate::algorithms::permute::indexed::gathered;
use crate::algorithms::table::{Wanted, combine_sorted};
use crate::api::results::snug;
use crate::array::scratch::Scratch;
use crate::error::{Result, error};
use crate::routines::joined;
use warpcraft_kernels::table::Keep;

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $keep:expr;)*) => {$(
        $(#[$doc])*
        #[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
        pub fn $name<'a, K: Key<'a>>(a: K, b: impl Key<'a, Item = K::Item>) -> Result<K::Columns> {
            let columns = combine(&KeyColumns::pair(a, b)?, $keep)?;
            // SAFETY: queued work writes every row of each column.
            Ok(unsafe { own_key::<K>(columns) })
        }
    )*};
}

operations! {
    /// The sorted keys that are in both, as in C++: one that stands m times in `a` and n times in `b` stands min(m, n) times.
    /// Keys that are not sorted are an error.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, table::*};
    /// let device = Device::best()?;
    /// let a = DeviceVec::from_slice(&device, &[1, 2, 2, 5])?;
    /// let b = DeviceVec::from_slice(&device, &[2, 3, 5])?;
    /// assert_eq!(intersection(&a, &b)?.to_vec()?, [2, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    intersection: Keep { first: false, second: false, paired: true };
    /// The sorted keys that are in either, each max(m, n) times; see [`intersection`].
    ///
    /// ```
    /// # use warpcraft::{prelude::*, table::*};
    /// let device = Device::best()?;
    /// let a = DeviceVec::from_slice(&device, &[1, 2, 2, 5])?;
    /// let b = DeviceVec::from_slice(&device, &[2, 3, 5])?;
    /// assert_eq!(union(&a, &b)?.to_vec()?, [1, 2, 2, 3, 5]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    union: Keep { first: true, second: true, paired: true };
    /// The sorted keys of `a` that are not in `b`, each m − n times; see [`intersection`].
    ///
    /// ```
    /// # use warpcraft::{prelude::*, table::*};
    /// let device = Device::best()?;
    /// let a = DeviceVec::from_slice(&device, &[1, 2, 2, 5])?;
    /// let b = DeviceVec::from_slice(&device, &[2, 3, 5])?;
    /// assert_eq!(difference(&a, &b)?.to_vec()?, [1, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    difference: Keep { first: true, second: false, paired: false };
    /// The sorted keys that are in only one of the two, each |m − n| times; see [`intersection`].
    ///
    /// ```
    /// # use warpcraft::{prelude::*, table::*};
    /// let device = Device::best()?;
    /// let a = DeviceVec::from_slice(&device, &[1, 2, 2, 5])?;
    /// let b = DeviceVec::from_slice(&device, &[2, 3, 5])?;
    /// assert_eq!(symmetric_difference(&a, &b)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    symmetric_difference: Keep { first: true, second: true, paired: false };
}

fn combine(keys: &[KeyColumns<'_>; 2], keep: Keep) -> Result<Vec<Scratch>> {
    let codes = Codes::of(keys)?;
    let (a, b) = (codes.column(0)?, codes.column(1)?);
    let wanted = if codes.are_keys() { Wanted::Keys } else { Wanted::Rows };
    let Some(kept) = combine_sorted([a, b], codes.format, keep, wanted)? else {
        let is_first_sorted = combine_sorted([a, b.range(..0)?], codes.format, keep, wanted)?.is_some();
        let which = if is_first_sorted { "second" } else { "first" };
        return Err(error!(
            InvalidArgument,
            "the {which} key of a set operation is not sorted; `sort_lex` sorts it"
        ));
    };
    if codes.are_keys() {
        return Ok(vec![snug(kept)?]);
    }
    if !keep.second {
        return keys[0].gather(kept.column());
    }
    let column = |number: usize| {
        let both =
            joined(&keys.each_ref().map(|key| key.columns[number].column().in_one_row().strided()), 0)?;
        gathered(both.column(), kept.column())
    };
    (0..keys[0].columns.len()).map(column).collect()
}
