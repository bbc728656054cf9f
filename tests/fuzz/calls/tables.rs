//! Groups, joins and set operations, against sorts on the host.

use super::picked;
use crate::case::Case;
use crate::common::compare;
use crate::kernels::Hash;
use crate::number::{Plain, equal};
use crate::operand::assert_all;
use std::cmp::Ordering;
use warpcraft::ops::Reduce;
use warpcraft::{Result, expr::*, prelude::*, table::*};

/// The rows that pass, in the order of their keys.
fn sorted_rows(
    len: usize,
    passes: impl Fn(usize) -> bool,
    order: impl Fn(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut rows = Vec::from_iter((0..len).filter(|&row| passes(row)));
    rows.sort_by(|&a, &b| order(a, b));
    rows
}

pub fn groups<K: Plain>(case: &mut Case) -> Result<()> {
    let (shape, order, is_filtered) = (case.shape(), case.order(), case.flag("filtered"));
    let (keys, words) = (case.input::<K>(&shape, Case::numbers)?, case.input::<u32>(&shape, Case::numbers)?);
    let by_key = |a: usize, b: usize| compare(order, &keys.values[a], &keys.values[b]);
    let rows = sorted_rows(keys.values.len(), |row| !is_filtered || words.values[row] % 3 != 0, by_key);
    let wanted = Vec::from_iter(rows.chunk_by(|&a, &b| by_key(a, b).is_eq()));
    let mut groups = group_by((keys.view(), order));
    if is_filtered {
        groups = groups.filter((words.view().lazy() % 3).ne(0));
    }
    let (found, (hashes, counts)) = groups.aggregate(((words.view(), Hash), Count))?;
    let hash = |rows: &&[usize]| {
        let terms = rows.iter().map(|&row| Hash.map(words.values[row]));
        Hash.finish(terms.fold(Hash.identity(), |a, b| Hash.combine(a, b)))
    };
    assert_all(&found.to_vec()?, &Vec::from_iter(wanted.iter().map(|rows| keys.values[rows[0]])), equal);
    assert!(hashes.to_vec()?.into_iter().eq(wanted.iter().map(hash)));
    assert!(counts.to_vec()?.into_iter().eq(wanted.iter().map(|rows| rows.len() as u64)));
    Ok(())
}

pub fn two_columns<A: Plain, B: Plain>(case: &mut Case) -> Result<()> {
    let (shape, orders) = (case.shape(), [case.order(), case.order()]);
    let (x, y) = (case.input::<A>(&shape, Case::numbers)?, case.input::<B>(&shape, Case::numbers)?);
    let by_key = |a: usize, b: usize| {
        compare(orders[0], &x.values[a], &x.values[b]).then(compare(orders[1], &y.values[a], &y.values[b]))
    };
    let (key, rows) =
        (((x.view(), orders[0]), (y.view(), orders[1])), sorted_rows(x.values.len(), |_| true, by_key));
    if case.flag("argsort") {
        assert!(argsort_lex(key)?.to_vec()?.into_iter().eq(rows.iter().map(|&row| row as u64)));
        return Ok(());
    }
    let mut places = vec![0; rows.len()];
    for (group, place) in rows.chunk_by(|&a, &b| by_key(a, b).is_eq()).zip(0..) {
        group.iter().for_each(|&row| places[row] = place);
    }
    assert_all(&unique_inverse(key)?.1.to_vec()?, &places, u64::eq);
    Ok(())
}

pub fn joins<K: Plain>(case: &mut Case) -> Result<()> {
    let (shape, len) = (case.shape(), case.up_to(case.size));
    let left = case.input::<K>(&shape, Case::numbers)?;
    let mut others = case.numbers::<K>(len);
    others.iter_mut().zip(&left.values).step_by(2).for_each(|(other, &key)| *other = key);
    let (right, rising) = (case.holding(&[len], &others)?, |a: &K, b: &K| compare(Order::Ascending, a, b));
    let rows = sorted_rows(len, |_| true, |a, b| rising(&others[a], &others[b]));
    let matches = |key: &K| {
        let [start, end] =
            [0, 1].map(|below| rows.partition_point(|&row| (rising(&others[row], key) as i8) < below));
        &rows[start..end]
    };
    let matches = Vec::from_iter(left.values.iter().map(matches));
    if matches.iter().map(|rows| rows.len()).sum::<usize>() > 2 * case.size || case.flag("anti") {
        let wanted = (0..matches.len() as u64).filter(|&row| matches[row as usize].is_empty());
        assert!(anti_join(left.view(), right.view())?.to_vec()?.into_iter().eq(wanted));
        return Ok(());
    }
    let of_row = |(rights, row): (&[usize], u64)| {
        Vec::from_iter(
            rights.iter().map(|&right| (row, right as i64)).chain(rights.is_empty().then_some((row, -1))),
        )
    };
    let (lefts, rights) = left_join(left.view(), right.view())?;
    assert!((lefts.to_vec()?, rights.to_vec()?) == matches.into_iter().zip(0..).flat_map(of_row).unzip());
    Ok(())
}

/// Each key of one sorted list goes to either side, or to both.
pub fn sets<K: Plain>(case: &mut Case) -> Result<()> {
    let (order, mut keys) = (case.order(), case.numbers::<K>(case.size));
    keys.sort_by(|a, b| compare(order, a, b));
    // A run's extra copies all go to one side, or they would pair off.
    let (sides, mut run) = (case.bits::<u8>(keys.len()), 0);
    let side = |row: usize| {
        run = if equal(&keys[run], &keys[row]) { run } else { row };
        if sides[row] < 100 { 2 } else { sides[run] % 2 }
    };
    let sides = Vec::from_iter((0..keys.len()).map(side));
    let without =
        |side: u8| picked(&keys, &Vec::from_iter((0..keys.len()).filter(|&row| sides[row] != side)));
    let (a, b) = (without(1), without(0));
    let (x, y) = (case.holding(&[a.len()], &a)?, case.holding(&[b.len()], &b)?);
    let (found, wanted) = match case.flag("union") {
        true => (union((x.view(), order), y.view()), without(3)),
        false => (symmetric_difference((x.view(), order), y.view()), without(2)),
    };
    assert_all(&found?.to_vec()?, &wanted, equal);
    Ok(())
}
