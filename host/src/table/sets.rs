//! Set operations on sorted keys. Each keeps the rows of either side that have a partner on the other, or those that have none.

use super::codes::Codes;
use super::key::{Key, KeyColumns, own_key};
use super::order::sorted;
use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::transfer::download_vec;
use crate::algorithms::select::{Selected, nonzero};
use crate::algorithms::table::mark_matches;
use crate::api::results::{count, snug};
use crate::array::scratch::Scratch;
use crate::error::{Result, ensure};
use crate::expr::erased::Held;

/// The rows of one side that are in the result.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    None,
    Paired,
    Unpaired,
    All,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $first:ident $second:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<'a, K: Key<'a>>(a: K, b: impl Key<'a, Item = K::Item>) -> Result<K::Columns> {
            let columns = combine(&KeyColumns::pair(a, b)?, [Keep::$first, Keep::$second])?;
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
    /// let (a, b) = (DeviceVec::from_slice(&device, &[1, 2, 2, 5])?, DeviceVec::from_slice(&device, &[2, 3, 5])?);
    /// assert_eq!(intersection(&a, &b)?.to_vec()?, [2, 5]);
    /// assert_eq!(union(&a, &b)?.to_vec()?, [1, 2, 2, 3, 5]);
    /// assert_eq!(difference(&a, &b)?.to_vec()?, [1, 2]);
    /// assert_eq!(symmetric_difference(&a, &b)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    intersection: Paired None;
    /// The sorted keys that are in either, each max(m, n) times; see [`intersection`].
    union: All Unpaired;
    /// The sorted keys of `a` that are not in `b`, each m − n times; see [`intersection`].
    difference: Unpaired None;
    /// The sorted keys that are in only one of the two, each |m − n| times; see [`intersection`].
    symmetric_difference: Unpaired Unpaired;
}

fn combine(keys: &[KeyColumns<'_>; 2], keep: [Keep; 2]) -> Result<Vec<Scratch>> {
    let (device, codes) = (keys[0].device, Codes::of(keys)?);
    let (mut unsorted, mut marks) = (Scratch::zeros(device, 4, 2)?, Vec::new());
    for side in [0, 1] {
        // Against no others every row is unpaired, which still checks the order.
        let others = codes
            .column(1 - side)?
            .range(..if matches!(keep[side], Keep::None | Keep::All) { 0 } else { keys[1 - side].len() })?;
        let flag = unsorted.column_mut().range(side..=side)?;
        marks.push(mark_matches(
            [codes.column(side)?, others],
            codes.format,
            keep[side] == Keep::Paired,
            flag,
        )?);
    }
    for (flag, which) in
        download_vec::<u32>(unsorted.column().strided())?.into_iter().zip(["first", "second"])
    {
        ensure!(
            flag == 0,
            InvalidArgument,
            "the {which} key of a set operation is not sorted; `sort_lex` sorts it"
        );
    }

    let sides = if keep[1] == Keep::None { &keys[..1] } else { keys };
    let kept = |column: usize| {
        let (size, mut len) = (keys[0].columns[column].column().size, 0);
        let mut result = Scratch::flat(device, size, sides.iter().map(KeyColumns::len).sum())?;
        for (side, marks) in sides.iter().zip(&marks) {
            let (input, output) =
                (side.columns[column].column().strided().into(), result.column_mut().range(len..)?.into());
            len += count(device, |count| {
                nonzero(
                    marks.column().strided(),
                    KeyFormat::UNSIGNED,
                    Selected::Elements { input, output },
                    count,
                )
            })?;
        }
        result.truncate(len);
        Ok(result)
    };
    let columns = (0..keys[0].columns.len()).map(kept).collect::<Result<Vec<_>>>()?;
    if sides.len() == 1 {
        return columns.into_iter().map(snug).collect();
    }
    let (shape, formats) = (columns[0].column().shape().into(), keys[0].formats.clone());
    sorted(KeyColumns { device, shape, columns: columns.into_iter().map(Held::Owned).collect(), formats })
}
