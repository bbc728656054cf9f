//! The calls of `routines`, along any axis.

use super::picked;
use crate::case::Case;
use crate::common::{compare, stable_order};
use crate::layout::Groups;
use crate::number::{Plain, equal};
use crate::operand::{assert_all, same_bits};
use rand::prelude::*;
use warpcraft::{Result, prelude::*, routines::*};

/// A random order of each lane is taken, and put back.
pub fn along_axis<T: Plain>(case: &mut Case) -> Result<()> {
    let shape = case.shape();
    let (x, axis) = (case.input::<T>(&shape, Case::bits)?, case.axis(&shape));
    let (mut places, mut wanted) = (vec![0; x.values.len()], x.values.clone());
    for lane in Groups::along(&shape, &[axis]).iter() {
        let mut order = Vec::from_iter(0..lane.len());
        order.shuffle(&mut case.rng);
        lane.iter()
            .zip(order)
            .for_each(|(&to, from)| (places[to], wanted[to]) = (from as i32, x.values[lane[from]]));
    }
    let (indices, mut back) = (case.holding(&shape, &places)?, case.output::<T>(&shape)?);
    let taken = take_along_axis(x.view(), Axis(axis), indices.view())?;
    assert_all(&taken.to_vec()?, &wanted, same_bits);
    put_along_axis(back.view_mut(), Axis(axis), indices.view(), &taken)?;
    back.expect(&x.values, same_bits)
}

/// Two arrays are joined, and the second is gathered back.
pub fn joined<T: Plain>(case: &mut Case) -> Result<()> {
    let shape = case.shape();
    let (x, y, axis) =
        (case.input::<T>(&shape, Case::bits)?, case.input::<T>(&shape, Case::bits)?, case.axis(&shape));
    let both = concat(&[x.view(), y.view()], Axis(axis))?;
    assert_all(&both.as_view().slice_axis(Axis(axis), ..shape[axis], 1)?.to_vec()?, &x.values, same_bits);
    let second = case.holding(&[shape[axis]], &Vec::from_iter(shape[axis] as u64..2 * shape[axis] as u64))?;
    assert_all(&gather_axis(&both, Axis(axis), second.view())?.to_vec()?, &y.values, same_bits);
    Ok(())
}

pub fn repeated<I: Plain + warpcraft::IndexType>(case: &mut Case) -> Result<()> {
    let (offsets, groups) = case.segments::<I>(case.size)?;
    let counts = Vec::from_iter(groups.iter().map(|group| I::of_whole(group.len() as i128)));
    let ids = Vec::from_iter(groups.iter().enumerate().flat_map(|(id, group)| vec![id; group.len()]));
    assert!(segment_ids(offsets.view())?.to_vec()?.into_iter().eq(ids.iter().map(|&id| id as u64)));
    let (x, counts) =
        (case.input::<u16>(&[counts.len()], Case::bits)?, case.holding(&[counts.len()], &counts)?);
    assert_all(&repeat(x.view(), counts.view())?.to_vec()?, &picked(&x.values, &ids), same_bits);
    Ok(())
}

/// The share falls on an element, so nothing is rounded.
pub fn quantiles<T: Plain>(case: &mut Case) -> Result<()>
where
    T::Real: Plain,
{
    let mut shape = case.shape();
    let axis = case.axis(&shape);
    shape[axis] = shape[axis] / 4 * 4 + 1;
    let (x, quarters) = (case.input::<T>(&shape, Case::numbers)?, case.pick(&[0, 1, 2, 3, 4]));
    let of_lane = |lane: &[usize]| {
        let mut lane = picked(&x.values, lane);
        lane.sort_by(|a, b| compare(Order::Ascending, a, b));
        lane[if lane[lane.len() - 1].is_not_a_number() { lane.len() - 1 } else { lane.len() / 4 * quarters }]
            .converted()
    };
    let wanted = Vec::from_iter(Groups::along(&shape, &[axis]).iter().map(of_lane));
    assert_all(&quantile_axis(x.view(), Axis(axis), quarters as f64 / 4.0)?.to_vec()?, &wanted, equal);
    Ok(())
}

pub fn searched_rows<T: Plain>(case: &mut Case) -> Result<()> {
    let shape = case.shape_of(2, case.size);
    let needles = case.input::<T>(&shape, Case::numbers)?;
    let (len, mut sorted) = (shape[1], needles.values.clone());
    sorted.chunks_mut(len.max(1)).for_each(|row| row.sort_by(|a, b| compare(Order::Ascending, a, b)));
    let place = |(k, needle): (usize, &T)| {
        sorted[k / len * len..][..len].partition_point(|key| compare(Order::Ascending, key, needle).is_le())
    };
    let found = search_sorted_rows(case.holding(&shape, &sorted)?.view(), needles.view(), Side::Right)?;
    assert!(
        found.to_vec()?.into_iter().eq(needles.values.iter().enumerate().map(|needle| place(needle) as u64))
    );
    Ok(())
}

/// Whatever is drawn lies within both cuts.
pub fn tokens<T: Plain + warpcraft::Float>(case: &mut Case) -> Result<()> {
    let shape = Vec::from_iter(case.shape_of(2, case.size).into_iter().map(|len| len.max(1)));
    let (x, k, p) =
        (case.input::<T>(&shape, Case::small)?, case.up_to(2 * shape[1]), case.rng.random::<f64>());
    let tokens = Sampler::default().temperature(9.0).top_k(k).top_p(p).sample(x.view(), case.seed)?;
    for (row, token) in x.values.chunks(shape[1]).zip(tokens.to_vec()?) {
        let best = &stable_order(row, Order::Descending)[..k.min(row.len())];
        let weight = |tokens: &[u64]| {
            tokens.iter().map(|&token| (row[token as usize].real() / 9.0).exp()).sum::<f64>()
        };
        let rank = best.iter().position(|&other| other == token).expect("the token is among the top k");
        assert!(weight(&best[..rank]) <= (p + 1e-5) * weight(best));
    }
    Ok(())
}
