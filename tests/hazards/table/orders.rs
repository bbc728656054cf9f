//! Sorts, top-k, merges and searches.

use super::{Parts, assert_equal, lanes, of_each, segments_of, whole, within_each};
use crate::common::*;
use crate::kernels::Strict;
use crate::trial::{Trial, call};
use warpcraft::Order::{Ascending, Descending};
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// Where each element comes from when each part is sorted stably.
fn sources<T: Number>(keys: &[T], parts: &Parts, order: Order) -> Vec<u64> {
    let sort = |part: &[u64]| picked(part, &stable_order(&picked(keys, part), order));
    within_each(&Vec::from_iter(0..keys.len() as u64), parts, sort)
}

/// Bare keys may have their zeros and NaNs in any order, but no bit may change.
#[track_caller]
fn assert_sorted<T: Number>(found: &[T], keys: &[T], parts: &Parts, order: Order) {
    assert_equal(found, &picked(keys, &sources(keys, parts, order)));
    let checksum = |keys: &[T]| {
        let bits = bytemuck::cast_slice::<T, T::__Bits>(keys).iter().map(|bits| bits.cast::<u64>());
        bits.fold(0u64, |sum, bits| sum.wrapping_add(bits.wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes()))
    };
    assert_eq!(checksum(found), checksum(keys));
}

pub fn sort<T: Number>(t: &Trial) -> Result<()> {
    let keys = t.keys::<T>();
    let mut x = t.matrix(&keys)?;
    call!(t, => x; x.view_mut().sort())?;
    assert_sorted(&x.read(), &keys, &whole(t), Ascending);
    Ok(())
}

/// One column of four bytes moves with the keys, and anything else after them.
pub fn sort_pairs<T: Number>(t: &Trial) -> Result<()> {
    let (keys, words, odd) = (t.keys::<T>(), t.words(), random_bits::<[u8; 3]>(t.len(), t.seed()));
    let (mut x, mut y, wanted) = (t.matrix(&keys)?, t.matrix(&words)?, sources(&keys, &whole(t), Descending));
    call!(t, => x, y; x.view_mut().sort_pairs(y.view_mut(), Descending))?;
    x.assert_holds(&picked(&keys, &wanted));
    y.assert_holds(&picked(&words, &wanted));
    let (mut x, mut y, mut z) = (t.matrix(&keys)?, t.matrix(&words)?, t.matrix(&odd)?);
    call!(t, => x, y, z; x.view_mut().sort_pairs(zip((y.view_mut(), z.view_mut())), Descending))?;
    x.assert_holds(&picked(&keys, &wanted));
    y.assert_holds(&picked(&words, &wanted));
    z.assert_holds(&picked(&odd, &wanted));
    Ok(())
}

pub fn sort_axis<T: Number>(t: &Trial) -> Result<()> {
    let (keys, words) = (t.keys::<T>(), t.words());
    let mut x = t.matrix(&keys)?;
    call!(t, => x; x.view_mut().sort_axis(Axis(1), Descending))?;
    assert_sorted(&x.read(), &keys, &lanes(t, 1), Descending);
    let (mut x, mut y, wanted) =
        (t.matrix(&keys)?, t.matrix(&words)?, sources(&keys, &lanes(t, 0), Ascending));
    call!(t, => x, y; x.view_mut().sort_pairs_axis(Axis(0), y.view_mut(), Ascending))?;
    x.assert_holds(&picked(&keys, &wanted));
    y.assert_holds(&picked(&words, &wanted));
    Ok(())
}

pub fn sort_segments<T: Number>(t: &Trial) -> Result<()> {
    let (keys, words, offsets) = (t.keys::<T>(), t.words(), random_offsets(t.len(), t.seed()));
    let (mut x, mut y, ends) = (t.matrix(&keys)?, t.matrix(&words)?, t.vector(&offsets)?);
    call!(t, ends => x, y; x.view_mut().sort_pairs_segments(ends.view(), y.view_mut(), Descending))?;
    let wanted = sources(&keys, &segments_of(&offsets), Descending);
    x.assert_holds(&picked(&keys, &wanted));
    y.assert_holds(&picked(&words, &wanted));
    Ok(())
}

pub fn argsort<T: Number>(t: &Trial) -> Result<()> {
    let keys = t.keys::<T>();
    let (x, mut out) = (t.matrix(&keys)?, t.output::<u64>(&t.shape)?);
    assert_same_bits(&call!(t, x =>; x.view().argsort())?.to_vec()?, &stable_order(&keys, Ascending));
    call!(t, x => out; x.view().argsort_axis_into(Axis(1), Descending, out.view_mut()))?;
    out.assert_holds(&within_each(&keys, &lanes(t, 1), |lane| stable_order(lane, Descending)));
    Ok(())
}

pub fn top_k<T: Number>(t: &Trial) -> Result<()> {
    let (keys, rows, [_, len]) = (t.keys::<T>(), lanes(t, 1), t.shape);
    let x = t.matrix(&keys)?;
    for (k, order) in [(len.min(2), Descending), (len / 2, Ascending), (len, Descending)] {
        let first = |row: &[T]| stable_order(row, order)[..k].to_vec();
        let (mut values, mut indices) =
            (t.output::<T>(&[rows.len(), k])?, t.output::<u64>(&[rows.len(), k])?);
        call!(t, x => values, indices; match order {
            Descending => x.view().top_k_into(k, values.view_mut(), indices.view_mut()),
            _ => x.view().bottom_k_into(k, values.view_mut(), indices.view_mut()),
        })?;
        let wanted = of_each(&keys, &rows, |row| (first(row), row.to_vec()));
        indices.assert_holds(&Vec::from_iter(wanted.iter().flat_map(|(first, _)| first.iter().copied())));
        values.assert_holds(&Vec::from_iter(wanted.iter().flat_map(|(first, row)| picked(row, first))));
    }
    Ok(())
}

pub fn merge_and_search<T: Number>(t: &Trial) -> Result<()> {
    let sorted = |keys: &[T]| picked(keys, &stable_order(keys, Ascending));
    let (a, b) = (sorted(&t.keys()), sorted(&t.keys()[..t.len() / 3]));
    let (x, y, mut out) = (t.matrix(&a)?, t.vector(&b)?, t.output::<T>(&[a.len() + b.len()])?);
    call!(t, x, y => out; x.view().merge_into(y.view(), out.view_mut()))?;
    out.assert_holds(&sorted(&[&a[..], &b].concat()));
    assert!(call!(t, out =>; out.view().is_sorted())?);
    let mut places = t.output::<u32>(&[b.len()])?;
    call!(t, x, y => places; x.view().search_sorted_into(y.view(), Side::Right, places.view_mut()))?;
    let place = |needle| a.partition_point(|key| compare(Ascending, key, needle).is_le()) as u32;
    places.assert_holds(&Vec::from_iter(b.iter().map(place)));
    Ok(())
}

fn by_high_bits(mut words: Vec<u32>) -> Vec<u32> {
    words.sort_by_key(|word| word >> 28);
    words
}

pub fn sort_by(t: &Trial) -> Result<()> {
    let words = t.words();
    let mut x = t.matrix(&words)?;
    assert_eq!(call!(t, x =>; x.view().is_sorted_by(Strict))?, words.is_sorted_by_key(|word| word >> 28));
    call!(t, => x; x.view_mut().sort_by(Strict))?;
    x.assert_holds(&by_high_bits(words));
    Ok(())
}

pub fn sort_by_key(t: &Trial) -> Result<()> {
    let words = t.words();
    let mut x = t.matrix(&words)?;
    call!(t, => x; x.view_mut().sort_by_key(Strict))?;
    x.assert_holds(&by_high_bits(words));
    Ok(())
}

pub fn merge_by(t: &Trial) -> Result<()> {
    let (a, b) = (by_high_bits(t.words()[..t.len() / 3].into()), by_high_bits(t.words()));
    let (x, y) = (t.vector(&a)?, t.matrix(&b)?);
    let found = call!(t, x, y =>; x.view().merge_by(y.view(), Strict))?;
    assert_same_bits(&found.to_vec()?, &by_high_bits([a, b].concat()));
    Ok(())
}
