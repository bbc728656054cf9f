//! Keys of three columns, on the host and on a device.

use crate::common::*;
use rand::prelude::*;
use std::cmp::Ordering;
use warpcraft::Order::{Ascending, Descending};
use warpcraft::prelude::*;
use warpcraft::table::Key;
use warpcraft::{Number, Result};

/// It ascends by the first and the last column, and descends by the second.
#[derive(Clone, Copy, Debug)]
pub struct Row<A, B, C>(pub A, pub B, pub C);

impl<A: Number, B: Number, C: Number> Ord for Row<A, B, C> {
    fn cmp(&self, other: &Self) -> Ordering {
        let leading = compare(Ascending, &self.0, &other.0).then(compare(Descending, &self.1, &other.1));
        leading.then(compare(Ascending, &self.2, &other.2))
    }
}

impl<A: Number, B: Number, C: Number> PartialOrd for Row<A, B, C> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<A: Number, B: Number, C: Number> PartialEq for Row<A, B, C> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<A: Number, B: Number, C: Number> Eq for Row<A, B, C> {}

/// Rows that are drawn from about so many, with each column's extremes among them. The seed does not change those.
pub fn rows<A: Number, B: Number, C: Number>(len: usize, distinct: usize, seed: u64) -> Vec<Row<A, B, C>> {
    let (a, b, c) = (with_ties(distinct, 1), with_ties(distinct, 2), with_ties(distinct, 3));
    let mut rng = rng(seed);
    Vec::from_iter((0..len).map(|_| rng.random_range(0..distinct)).map(|k| Row(a[k], b[k], c[k])))
}

pub type Columns<A, B, C> = (DeviceVec<A>, DeviceVec<B>, DeviceVec<C>);

pub fn upload<A: Number, B: Number, C: Number>(
    device: &Device,
    rows: &[Row<A, B, C>],
) -> Result<Columns<A, B, C>> {
    let (a, b, c): (Vec<_>, Vec<_>, Vec<_>) = rows.iter().map(|row| (row.0, row.1, row.2)).collect();
    Ok((
        DeviceVec::from_slice(device, &a)?,
        DeviceVec::from_slice(device, &b)?,
        DeviceVec::from_slice(device, &c)?,
    ))
}

pub fn download<A: Number, B: Number, C: Number>((a, b, c): &Columns<A, B, C>) -> Result<Vec<Row<A, B, C>>> {
    assert!(a.len() == b.len() && a.len() == c.len());
    Ok(a.to_vec()?.into_iter().zip(b.to_vec()?).zip(c.to_vec()?).map(|((a, b), c)| Row(a, b, c)).collect())
}

pub fn key<A: Number, B: Number, C: Number>(
    (a, b, c): &Columns<A, B, C>,
) -> impl Key<'_, Item = (A, B, C), Columns = Columns<A, B, C>> {
    (a, (b, Descending), c)
}

/// Runs a test for keys that fit one word, and for keys of three.
macro_rules! test_keys {
    ($test:ident) => {
        mod $test {
            #[test]
            fn in_one_word() {
                crate::common::on_each_device(super::$test::<i8, warpcraft::f16, u32>);
            }

            #[test]
            fn in_three_words() {
                crate::common::on_each_device(super::$test::<f64, i64, f32>);
            }
        }
    };
}
pub(crate) use test_keys;
