//! Joins, against a map from each right key to its rows.

use crate::common::*;
use crate::keys::*;
use std::collections::BTreeMap;
use warpcraft::ErrorKind::OutOfMemory;
use warpcraft::{Number, Result, prelude::*, table::*};

/// Each left row's matches.
fn matches<K: Ord>(left: &[K], right: &[K]) -> Vec<Vec<u64>> {
    let mut rows = BTreeMap::<&K, Vec<u64>>::new();
    right.iter().zip(0..).for_each(|(key, row)| rows.entry(key).or_default().push(row));
    left.iter().map(|key| rows.get(key).cloned().unwrap_or_default()).collect()
}

fn check<'a, K: Key<'a>>(left: impl Fn() -> K, right: impl Fn() -> K, matches: Vec<Vec<u64>>) -> Result<()> {
    let pairs = |keeps_all: bool| {
        let of_row = |(rights, row): (&Vec<u64>, u64)| {
            let unmatched = (keeps_all && rights.is_empty()).then_some(-1);
            Vec::from_iter(
                rights.iter().map(|&right| right as i64).chain(unmatched).map(|right| (row, right)),
            )
        };
        matches.iter().zip(0..).flat_map(of_row).unzip()
    };
    let (lefts, rights) = inner_join(left(), right())?;
    assert!((lefts.to_vec()?, rights.cast::<i64>()?.to_vec()?) == pairs(false));
    let (lefts, rights) = left_join(left(), right())?;
    assert!((lefts.to_vec()?, rights.to_vec()?) == pairs(true));
    let (present, absent): (Vec<u64>, _) =
        (0..matches.len() as u64).partition(|&row| !matches[row as usize].is_empty());
    assert!(
        semi_join(left(), right())?.to_vec()? == present && anti_join(left(), right())?.to_vec()? == absent
    );
    assert!(
        is_in(left(), right())?
            .to_vec()?
            .into_iter()
            .eq(matches.iter().map(|rows| u8::from(!rows.is_empty())))
    );
    Ok(())
}

fn keys_of_several_columns<A: Number, B: Number, C: Number>(device: &Device) -> Result<()> {
    let (left, right) = (rows::<A, B, C>(sized(device, 150, 30_000), 200, 1), rows(120, 200, 2));
    let (x, y) = (upload(device, &left)?, upload(device, &right)?);
    check(|| key(&x), || key(&y), matches(&left, &right))
}
test_keys!(keys_of_several_columns);

#[test]
fn one_column_with_and_without_duplicates() {
    on_each_device(|device| {
        let many = sized(device, 2500, 400_000);
        let below = |len, bound: u64, seed| {
            Vec::from_iter(random_bits::<u64>(len, seed).iter().map(|x| (x % bound) << 40))
        };
        let distinct = Vec::from_iter((0..many as u64 / 2).rev().map(|x| x << 41));
        for (left, right) in [
            (vec![], vec![]),
            (vec![], vec![3, 3]),
            (vec![0, u64::MAX], vec![]),
            (vec![0, u64::MAX, 1, 0], vec![u64::MAX, 0, 0]),
            (below(many, many as u64, 1), distinct),
            (below(many, many as u64, 2), below(many, many as u64, 3)),
            (below(5, 3, 4), below(many, 2, 5)),
        ] {
            let (x, y) = (DeviceVec::from_slice(device, &left)?, DeviceVec::from_slice(device, &right)?);
            check(|| &x, || &y, matches(&left, &right))?;
        }
        Ok(())
    });
}

#[test]
fn a_result_that_is_too_large_is_an_error_that_gives_its_size() {
    for device in devices().iter().filter(|device| !device.is_simulator()) {
        let same = DeviceVec::<u8>::zeros(device, 3_000_000).unwrap();
        assert_error(inner_join(&same, &same), OutOfMemory, &["9000000000000 pairs"]);
        assert_eq!(semi_join(&same, &same).unwrap().len(), same.len());
    }
}
