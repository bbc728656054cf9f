//! Reductions, scans, groups and histograms.

use super::{assert_equal, lanes, of_each, runs_of, segments_of, whole, within_each};
use crate::common::*;
use crate::kernels::Strict;
use crate::trial::{Trial, call};
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Number, Result};

/// The total of no elements, of the first, and so on up to all.
fn running<T: Copy, U: Copy>(values: &[T], first: U, add: impl Fn(U, T) -> U) -> Vec<U> {
    let mut totals = vec![first];
    values.iter().for_each(|&x| totals.push(add(totals[totals.len() - 1], x)));
    totals
}

fn sums<T: Number>(values: &[T]) -> Vec<T::Sum> {
    running(values, 0u64, |sum, x| sum + x.cast::<u64>()).into_iter().map(Number::cast).collect()
}

fn sum<T: Number>(values: &[T]) -> T::Sum {
    sums(values)[values.len()]
}

fn hashes(words: &[u32]) -> Vec<u32> {
    running(words, 0u32, |hash, x| hash.wrapping_mul(31).wrapping_add(x))
}

fn hash(words: &[u32]) -> u32 {
    hashes(words)[words.len()]
}

fn maxima<T: Number>(values: &[T]) -> Vec<T> {
    running(values, T::LOWEST, |a, b| std::cmp::max_by(a, b, |a, b| compare(Order::Ascending, a, b)))
}

fn maximum<T: Number>(values: &[T]) -> T {
    maxima(values)[values.len()]
}

/// The first NaN, or else the first that comes first in this order.
fn best<T: Number>(values: &[T], order: Order) -> u32 {
    let first = || (0..values.len()).min_by(|&a, &b| compare(order, &values[a], &values[b]));
    values.iter().position(|x| x.partial_cmp(x).is_none()).or_else(first).unwrap() as u32
}

pub fn reduce<T: Number>(t: &Trial) -> Result<()> {
    let (amounts, keys) = (t.amounts::<T>(), t.keys::<T>());
    let (x, k, mut index) = (t.matrix(&amounts)?, t.matrix(&keys)?, t.output::<u32>(&[1])?);
    assert_eq!(call!(t, x =>; x.view().sum())?, sum(&amounts));
    let (max, argmin) =
        (call!(t, k =>; k.view().max()), call!(t, k => index; k.view().argmin_into(index.view_mut())));
    if keys.is_empty() {
        assert_error(max, ErrorKind::Shape, &["max", "no elements"]);
        assert_error(argmin, ErrorKind::Shape, &["argmin", "no elements"]);
        index.assert_unchanged();
        return Ok(());
    }
    assert_equal(&[max?], &[maximum(&keys)]);
    argmin.map(|()| index.assert_holds(&[best(&keys, Order::Ascending)]))
}

pub fn reduce_axis<T: Number>(t: &Trial) -> Result<()> {
    let (amounts, keys) = (t.amounts::<T>(), t.keys::<T>());
    let (x, k) = (t.matrix(&amounts)?, t.matrix(&keys)?);
    for axis in [0, 1] {
        let lanes = lanes(t, axis);
        let found = call!(t, x =>; x.view().reduce_axis(Axis(axis), ops::Sum))?;
        assert_eq!(found.to_vec()?, of_each(&amounts, &lanes, sum));
        let mut indices = t.output::<u32>(&[lanes.len()])?;
        let found = call!(t, k => indices; k.view().argmax_axis_into(Axis(axis), indices.view_mut()));
        if t.shape[axis] == 0 {
            assert_error(found, ErrorKind::Shape, &["argmax", "no elements", &format!("axis {axis}")]);
        } else {
            found?;
            indices.assert_holds(&of_each(&keys, &lanes, |lane| best(lane, Order::Descending)));
        }
    }
    Ok(())
}

pub fn reduce_by_op(t: &Trial) -> Result<()> {
    let words = t.words();
    let x = t.matrix(&words)?;
    assert_eq!(call!(t, x =>; x.view().reduce(Strict))?, hash(&words));
    for axis in [0, 1] {
        let mut out = t.output::<u32>(&[t.shape[1 - axis]])?;
        call!(t, x => out; x.view().reduce_axis_into(Axis(axis), Strict, out.view_mut()))?;
        out.assert_holds(&of_each(&words, &lanes(t, axis), hash));
    }
    Ok(())
}

pub fn scan<T: Number>(t: &Trial) -> Result<()> {
    let (amounts, keys) = (t.amounts::<T>(), t.keys::<T>());
    let (x, k, mut out) = (t.matrix(&amounts)?, t.matrix(&keys)?, t.output::<T>(&t.shape)?);
    assert_same_bits(&call!(t, x =>; x.view().inclusive_scan(ops::Sum))?.to_vec()?, &sums(&amounts)[1..]);
    call!(t, k => out; k.view().inclusive_scan_into(ops::Max, out.view_mut()))?;
    assert_equal(&out.read(), &maxima(&keys)[1..]);
    Ok(())
}

pub fn scan_axis<T: Number>(t: &Trial) -> Result<()> {
    let amounts = t.amounts::<T>();
    let (x, mut out) = (t.matrix(&amounts)?, t.output::<T::Sum>(&t.shape)?);
    for axis in [0, 1] {
        call!(t, x => out; x.view().inclusive_scan_axis_into(Axis(axis), ops::Sum, out.view_mut()))?;
        out.assert_holds(&within_each(&amounts, &lanes(t, axis), |lane| sums(lane)[1..].into()));
    }
    Ok(())
}

pub fn scan_by_op(t: &Trial) -> Result<()> {
    let words = t.words();
    let (x, mut out) = (t.matrix(&words)?, t.output::<u32>(&t.shape)?);
    call!(t, x => out; x.view().exclusive_scan_into((0, 1), Strict, out.view_mut()))?;
    out.assert_holds(&within_each(&words, &whole(t), hashes));
    let found = call!(t, x =>; x.view().exclusive_scan_axis(Axis(0), (0, 1), Strict))?;
    assert_same_bits(&found.to_vec()?, &within_each(&words, &lanes(t, 0), hashes));
    Ok(())
}

pub fn by_key<T: Number>(t: &Trial) -> Result<()> {
    let (amounts, keys) = (t.amounts::<T>(), t.keys::<T>());
    let (x, k, runs) = (t.matrix(&amounts)?, t.matrix(&keys)?, runs_of(&keys));
    let (unique, totals) = call!(t, x, k =>; x.view().reduce_by_key(k.view(), ops::Sum))?;
    assert_same_bits(&unique.to_vec()?, &of_each(&keys, &runs, |run| run[0]));
    assert_same_bits(&totals.to_vec()?, &of_each(&amounts, &runs, sum));
    let mut out = t.output::<T::Sum>(&t.shape)?;
    call!(t, x, k => out; x.view().inclusive_scan_by_key_into(k.view(), ops::Sum, out.view_mut()))?;
    out.assert_holds(&within_each(&amounts, &runs, |run| sums(run)[1..].into()));
    Ok(())
}

pub fn segments<T: Number>(t: &Trial) -> Result<()> {
    let (keys, offsets) = (t.keys::<T>(), random_offsets(t.len(), t.seed()));
    let (x, ends) = (t.matrix(&keys)?, t.vector(&offsets)?);
    let found = call!(t, x, ends =>; x.view().reduce_segments(ends.view(), ops::Max))?;
    assert_equal(&found.to_vec()?, &of_each(&keys, &segments_of(&offsets), maximum));
    Ok(())
}

pub fn groups_by_op(t: &Trial) -> Result<()> {
    let (words, offsets) = (t.words(), random_offsets(t.len(), t.seed()));
    let (x, ends, mut out) = (t.matrix(&words)?, t.vector(&offsets)?, t.output::<u32>(&[offsets.len() - 1])?);
    call!(t, x, ends => out; x.view().reduce_segments_into(ends.view(), Strict, out.view_mut()))?;
    out.assert_holds(&of_each(&words, &segments_of(&offsets), hash));

    let keys = Vec::from_iter(t.amounts::<u8>().iter().map(|key| key / 100));
    let (k, runs, mut count) = (t.matrix(&keys)?, runs_of(&keys), t.output::<u64>(&[1])?);
    let (mut unique, mut totals) = (t.output::<u8>(&[t.len()])?, t.output::<u32>(&[t.len()])?);
    call!(t, x, k => unique, totals, count;
        x.view().reduce_by_key_into(k.view(), Strict, unique.view_mut(), totals.view_mut(), count.view_mut()))?;
    unique.assert_holds(&of_each(&keys, &runs, |run| run[0]));
    totals.assert_holds(&of_each(&words, &runs, hash));
    count.assert_holds(&[runs.len() as u64]);
    Ok(())
}

pub fn histogram<T: Number>(t: &Trial) -> Result<()> {
    let (keys, range, mut wanted) = (t.keys::<T>(), T::ZERO..128u8.cast(), [0; 8]);
    keys.iter()
        .filter(|&key| range.contains(key))
        .for_each(|key| wanted[key.cast::<u8>() as usize / 16] += 1);
    let (x, mut out) = (t.matrix(&keys)?, t.output::<u64>(&[8])?);
    assert_eq!(call!(t, x =>; x.view().histogram(8, range.clone()))?.to_vec()?, wanted);
    call!(t, x => out; x.view().histogram_into(range.clone(), out.view_mut()))?;
    out.assert_holds(&wanted);
    Ok(())
}
