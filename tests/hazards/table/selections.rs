//! Whatever keeps some of the elements.

use super::{of_each, runs_of};
use crate::common::*;
use crate::kernels::Strict;
use crate::trial::{Trial, call};
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

fn places_of_nonzero<T: Number>(values: &[T]) -> Vec<u64> {
    (0..values.len() as u64).filter(|&i| values[i as usize] != T::ZERO).collect()
}

pub fn masked<T: Number>(t: &Trial) -> Result<()> {
    let (values, flags) = (t.keys::<T>(), Vec::from_iter(t.amounts::<u8>().iter().map(|x| x / 90 * 7)));
    let (x, mask, wanted) =
        (t.matrix(&values)?, t.matrix(&flags)?, picked(&values, &places_of_nonzero(&flags)));
    assert_same_bits(&call!(t, x, mask =>; x.view().select_masked(mask.view()))?.to_vec()?, &wanted);
    let (mut out, mut count) = (t.output::<T>(&[t.len()])?, t.output::<u64>(&[1])?);
    call!(t, x, mask => out, count; x.view().select_masked_into(mask.view(), out.view_mut(), count.view_mut()))?;
    out.assert_holds(&wanted);
    count.assert_holds(&[wanted.len() as u64]);
    Ok(())
}

pub fn nonzero<T: Number>(t: &Trial) -> Result<()> {
    let values = t.keys::<T>();
    let (x, wanted) = (t.matrix(&values)?, places_of_nonzero(&values));
    assert_same_bits(&call!(t, x =>; x.view().nonzero())?.to_vec()?, &wanted);
    let (mut out, mut count) = (t.output::<u32>(&[t.len()])?, t.output::<u64>(&[1])?);
    call!(t, x => out, count; x.view().nonzero_into(out.view_mut(), count.view_mut()))?;
    out.assert_holds(&Vec::from_iter(wanted.iter().map(|&place| place as u32)));
    count.assert_holds(&[wanted.len() as u64]);
    Ok(())
}

/// The keys are sorted, so that zeros and NaNs of both signs are neighbours.
pub fn runs<T: Number>(t: &Trial) -> Result<()> {
    let mut keys = t.keys::<T>();
    keys.sort_by(|a, b| compare(Order::Ascending, a, b));
    let (x, runs) = (t.matrix(&keys)?, runs_of(&keys));
    let (firsts, lengths) =
        (of_each(&keys, &runs, |run| run[0]), of_each(&keys, &runs, |run| run.len() as u32));
    assert_same_bits(&call!(t, x =>; x.view().unique())?.to_vec()?, &firsts);
    let (mut unique, mut count) = (t.output::<T>(&[t.len()])?, t.output::<u64>(&[1])?);
    call!(t, x => unique, count; x.view().unique_into(unique.view_mut(), count.view_mut()))?;
    unique.assert_holds(&firsts);
    let (mut unique, mut out) = (t.output::<T>(&[t.len()])?, t.output::<u32>(&[t.len()])?);
    count.assert_holds(&[runs.len() as u64]);
    call!(t, x => unique, out, count; x.view().run_lengths_into(unique.view_mut(), out.view_mut(), count.view_mut()))?;
    unique.assert_holds(&firsts);
    out.assert_holds(&lengths);
    Ok(())
}

pub fn select_and_partition(t: &Trial) -> Result<()> {
    let words = t.words();
    let (x, (passed, others)) = (t.matrix(&words)?, words.iter().partition::<Vec<u32>, _>(|&x| x >> 29 == 0));
    assert_eq!(call!(t, x =>; x.view().count(Strict))?, passed.len());
    assert_same_bits(&call!(t, x =>; x.view().select(Strict))?.to_vec()?, &passed);
    let found = call!(t, x =>; x.view().partition(Strict))?;
    assert!(found.0.to_vec()? == passed && found.1.to_vec()? == others);
    let (mut yes, mut no, mut count) =
        (t.output::<u32>(&[t.len()])?, t.output::<u32>(&[t.len()])?, t.output::<u64>(&[1])?);
    call!(t, x => yes, no, count; x.view().partition_into(Strict, yes.view_mut(), no.view_mut(), count.view_mut()))?;
    yes.assert_holds(&passed);
    no.assert_holds(&others);
    count.assert_holds(&[passed.len() as u64]);
    Ok(())
}
