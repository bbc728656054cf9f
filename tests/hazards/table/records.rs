//! The calls of `table`.

use super::{Parts, assert_equal, of_each};
use crate::common::*;
use crate::kernels::Strict;
use crate::trial::{Trial, call};
use warpcraft::Order::{Ascending, Descending};
use warpcraft::{Number, Result, expr::*, prelude::*, table::*};

/// The rows of each distinct key, in the order of the keys.
fn groups_of<T: Number>(keys: &[T]) -> Parts {
    let equal = |&a: &u64, &b: &u64| compare(Ascending, &keys[a as usize], &keys[b as usize]).is_eq();
    stable_order(keys, Ascending).chunk_by(equal).map(Vec::from).collect()
}

/// The rows whose key equals this one.
fn rows_of<'g, T: Number>(key: &T, keys: &[T], groups: &'g Parts) -> &'g [u64] {
    let found = groups.binary_search_by(|rows| compare(Ascending, &keys[rows[0] as usize], key));
    found.map_or(&[], |group| &groups[group])
}

pub fn groups<T: Number>(t: &Trial) -> Result<()> {
    let (keys, words) = (t.keys::<T>(), t.words());
    let (x, y, groups) = (t.matrix(&keys)?, t.matrix(&words)?, groups_of(&keys));
    let (found, (hashes, counts)) =
        call!(t, x, y =>; group_by(x.view()).aggregate(((y.view(), Strict), Count)))?;
    assert_equal(&found.to_vec()?, &of_each(&keys, &groups, |keys| keys[0]));
    let hash =
        |words: &[u32]| words.iter().fold(0u32, |hash, &word| hash.wrapping_mul(31).wrapping_add(word));
    assert_same_bits(&hashes.to_vec()?, &of_each(&words, &groups, hash));
    assert_same_bits(&counts.to_vec()?, &of_each(&words, &groups, |words| words.len() as u64));
    Ok(())
}

/// Nearly every word is a group of its own.
pub fn distinct_keys(t: &Trial) -> Result<()> {
    let words = t.words();
    let x = t.matrix(&words)?;
    let (found, inverse) = call!(t, x =>; unique_inverse(x.view()))?;
    assert!(
        found.to_vec()?.is_sorted_by(|a, b| a < b) && picked(&found.to_vec()?, &inverse.to_vec()?) == words
    );
    Ok(())
}

pub fn joins<T: Number>(t: &Trial) -> Result<()> {
    let left = t.keys::<T>();
    let right = Vec::from_iter(left.iter().step_by(3).take(3).copied());
    let (x, y, groups) = (t.matrix(&left)?, t.vector(&right)?, groups_of(&right));
    let matches = |key| rows_of(key, &right, &groups);
    let wanted = left
        .iter()
        .zip(0u64..)
        .flat_map(|(key, row)| matches(key).iter().map(move |&other| (row, other)))
        .unzip();
    let (lefts, rights) = call!(t, x, y =>; inner_join(x.view(), y.view()))?;
    assert!((lefts.to_vec()?, rights.to_vec()?) == wanted);
    let marks = call!(t, x, y =>; is_in(x.view(), y.view()))?.to_vec()?;
    assert_same_bits(&marks, &Vec::from_iter(left.iter().map(|key| u8::from(!matches(key).is_empty()))));
    Ok(())
}

pub fn lexical_order<T: Number>(t: &Trial) -> Result<()> {
    let (keys, words) = (t.keys::<T>(), t.words());
    let (x, y) = (t.matrix(&keys)?, t.matrix(&words)?);
    let mut wanted = stable_order(&Vec::from_iter(words.iter().map(|word| word >> 30)), Descending);
    wanted.sort_by(|&a, &b| compare(Ascending, &keys[a as usize], &keys[b as usize]));
    assert_same_bits(
        &call!(t, x, y =>; argsort_lex((x.view(), (y.view().lazy() >> 30, Descending))))?.to_vec()?,
        &wanted,
    );
    Ok(())
}

pub fn sets<T: Number>(t: &Trial) -> Result<()> {
    let keys = t.keys::<T>();
    let all = picked(&keys, &stable_order(&keys, Ascending));
    let [even, odd] = [0, 1].map(|first| Vec::from_iter(all.iter().skip(first).step_by(2).copied()));
    let (x, y) = (t.matrix(&all)?, t.vector(&even)?);
    assert_equal(&call!(t, x, y =>; difference(x.view(), y.view()))?.to_vec()?, &odd);
    Ok(())
}
