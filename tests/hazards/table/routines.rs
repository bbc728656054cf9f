//! The calls of `routines`.

use super::{assert_equal, lanes, of_each, segments_of, within_each};
use crate::common::*;
use crate::kernels::Strict;
use crate::trial::{Trial, call};
use warpcraft::Order::{Ascending, Descending};
use warpcraft::{Number, Result, prelude::*, routines::*};

pub fn along_axes<T: Number>(t: &Trial) -> Result<()> {
    let (keys, columns) = (t.keys::<T>(), lanes(t, 0));
    let flipped = within_each(&keys, &columns, |lane| lane.iter().rev().copied().collect());
    let places = within_each(&keys, &columns, |lane| (0..lane.len() as i32).rev().collect());
    let (x, indices, mut out) = (t.matrix(&keys)?, t.matrix(&places)?, t.output::<T>(&t.shape)?);
    assert_same_bits(
        &call!(t, x, indices =>; take_along_axis(x.view(), Axis(0), indices.view()))?.to_vec()?,
        &flipped,
    );
    call!(t, x, indices => out; put_along_axis(out.view_mut(), Axis(0), indices.view(), x.view()))?;
    out.assert_holds(&flipped);
    assert_same_bits(
        &call!(t, x, out =>; concat(&[x.view(), out.view()], Axis(0)))?.to_vec()?,
        &[&keys[..], &flipped].concat(),
    );
    let backwards = t.vector(&Vec::from_iter((0..t.shape[1] as i64).rev()))?;
    let mirrored = within_each(&keys, &lanes(t, 1), |lane| lane.iter().rev().copied().collect());
    assert_same_bits(
        &call!(t, x, backwards =>; gather_axis(x.view(), Axis(1), backwards.view()))?.to_vec()?,
        &mirrored,
    );
    Ok(())
}

pub fn searched_rows<T: Number>(t: &Trial) -> Result<()> {
    let (keys, rows) = (t.keys::<T>(), lanes(t, 1));
    let sorted = |row: &[T]| picked(row, &stable_order(row, Ascending));
    let (x, needles) = (t.matrix(&within_each(&keys, &rows, sorted))?, t.matrix(&keys)?);
    let places = |row: &[T]| {
        let sorted = sorted(row);
        row.iter()
            .map(|needle| sorted.partition_point(|key| compare(Ascending, key, needle).is_lt()) as u64)
            .collect()
    };
    let found = call!(t, x, needles =>; search_sorted_rows(x.view(), needles.view(), Side::Left))?;
    assert_same_bits(&found.to_vec()?, &within_each(&keys, &rows, places));
    Ok(())
}

pub fn quantiles<T: Number>(t: &Trial) -> Result<()> {
    let keys = t.keys::<T>();
    let x = t.matrix(&keys)?;
    if t.shape[1] > 0 {
        let greatest =
            of_each(&keys, &lanes(t, 1), |row| row[stable_order(row, Descending)[0] as usize].cast());
        assert_equal(&call!(t, x =>; quantile_axis(x.view(), Axis(1), 1.0))?.to_vec()?, &greatest);
    }
    Ok(())
}

pub fn tokens(t: &Trial) -> Result<()> {
    let logits = t.amounts::<f32>();
    let (x, greedy) = (t.matrix(&logits)?, Sampler::default().top_p(0.0));
    for sampler in [greedy.clone(), greedy.top_k(2)].into_iter().filter(|_| t.shape[1] > 0) {
        let firsts = of_each(&logits, &lanes(t, 1), |row| stable_order(row, Descending)[0]);
        assert_same_bits(&call!(t, x =>; sampler.sample(x.view(), 1))?.to_vec()?, &firsts);
    }
    Ok(())
}

pub fn expansions(t: &Trial) -> Result<()> {
    let (words, offsets) = (t.words(), random_offsets(t.len(), t.seed()));
    let counts = Vec::from_iter(offsets.windows(2).map(|ends| ends[1] - ends[0]));
    let (x, ends, lengths) = (t.matrix(&words)?, t.vector(&offsets)?, t.vector(&counts)?);
    let wanted = Vec::from_iter(counts.iter().flat_map(|&count| vec![count; count as usize]));
    assert_same_bits(&call!(t, lengths =>; repeat(lengths.view(), lengths.view()))?.to_vec()?, &wanted);
    let hashes = |words: &[u32]| {
        let step = |hash: &mut u32, &word: &u32| {
            *hash = hash.wrapping_mul(31).wrapping_add(word);
            Some(*hash)
        };
        words.iter().scan(0, step).collect()
    };
    let found = call!(t, x, ends =>; inclusive_scan_segments(x.view(), ends.view(), Strict))?;
    assert_same_bits(&found.to_vec()?, &within_each(&words, &segments_of(&offsets), hashes));
    Ok(())
}
