//! Scans, selections and groupings.

use crate::case::{Case, Element, Target, check, copy, is_close, peer, time};
use crate::kernels::keys::Runs;
use crate::kernels::{BelowHalf, noise};
use rayon::prelude::*;
use warpcraft::ops::Generate;
use warpcraft::prelude::*;

/// The running sums along an axis of a matrix. Every fifth lane is checked.
fn scan(name: String, shape: [usize; 2], axis: usize, target: Target) -> Case {
    let len = shape[0] * shape[1];
    let (lanes, [lane_stride, stride]) =
        (shape[1 - axis], if axis == 0 { [1, shape[1]] } else { [shape[1], 1] });
    Case::new(name, 8 * len, target, move |device| {
        let (x, mut sums) = (f32::input(device, len)?, DeviceVec::<f32>::zeros(device, len)?);
        let ms = time(device, || match lanes {
            1 => x.inclusive_scan_into(ops::Sum, &mut sums),
            _ => x.view(shape)?.inclusive_scan_axis_into(Axis(axis), ops::Sum, &mut sums),
        })?;
        let sums = sums.to_vec()?;
        let is_right = |lane: usize| {
            let mut total = 0.0;
            (0..shape[axis]).map(|i| lane * lane_stride + i * stride).all(|i| {
                total += f64::from(noise::<f32>(i));
                is_close(sums[i].into(), total)
            })
        };
        check((0..lanes).into_par_iter().rev().step_by(5).all(is_right)).map(|()| ms)
    })
}

fn select(len: usize) -> Case {
    Case::new("select half f32".into(), 6 * len, peer(1.0), move |device| {
        let (x, mut kept, mut count) =
            (f32::input(device, len)?, DeviceVec::zeros(device, len)?, DeviceVec::zeros(device, 1)?);
        let ms = time(device, || x.select_into(BelowHalf, &mut kept, &mut count))?;
        let kept = kept.slice(..count.to_vec()?[0] as usize)?.to_vec()?;
        check((0..len).map(noise::<f32>).filter(|&x| x < 0.5).eq(kept)).map(|()| ms)
    })
}

/// The distinct `u32` keys among runs of a mean length, and if it `reduces`, the sum of `f32` values for each.
fn runs(len: usize, mean: usize, reduces: bool) -> Case {
    let (what, name) = if reduces { ("keyed", "reduce by key u32, f32") } else { ("unique", "unique u32") };
    let (runs, bytes) = (Runs { mean: mean as u64 }, (4 + 4 * usize::from(reduces)) * (len + len / mean));
    let case = Case::new(format!("{name}, runs of {mean}"), bytes, peer(0.95), move |device| {
        let (keys, values) = (DeviceArray::from_fn(device, [len], runs)?, f32::input(device, len)?);
        let (mut unique, mut sums, mut count) =
            (DeviceVec::zeros(device, len)?, DeviceVec::zeros(device, len)?, DeviceVec::zeros(device, 1)?);
        let ms = time(device, || match reduces {
            true => values.reduce_by_key_into(&keys, ops::Sum, &mut unique, &mut sums, &mut count),
            false => keys.unique_into(&mut unique, &mut count),
        })?;
        // The keys count up from zero.
        let (keys, count) = (keys.to_vec()?, count.to_vec()?[0] as usize);
        check(unique.slice(..count)?.to_vec()?.into_iter().eq(0..=runs.at([len - 1])))?;
        let mut wanted = vec![0.0; count];
        keys.iter()
            .enumerate()
            .take(if reduces { len } else { 0 })
            .for_each(|(i, &key)| wanted[key as usize] += f64::from(noise::<f32>(i)));
        check(
            sums.slice(..count)?
                .to_vec()?
                .into_iter()
                .zip(wanted)
                .all(|(sum, wanted): (f32, f64)| is_close(sum.into(), wanted)),
        )
        .map(|()| ms)
    });
    case.beside(format!("{what} u32 {len} {mean}"))
}

/// 256 bins over all that the input holds.
fn histogram<T: Element>(
    len: usize,
    range: impl std::ops::RangeBounds<T> + Clone + 'static,
    bin: fn(T) -> usize,
) -> Case {
    let case = Case::new(
        format!("histogram {}, 256 bins", T::name()),
        len * size_of::<T>(),
        peer(0.95),
        move |device| {
            let (x, mut counts, mut wanted) =
                (T::input(device, len)?, DeviceVec::<u64>::zeros(device, 256)?, [0; 256]);
            let ms = time(device, || x.histogram_into(range.clone(), &mut counts))?;
            (0..len).for_each(|i| wanted[bin(noise(i))] += 1);
            check(counts.to_vec()? == wanted).map(|()| ms)
        },
    );
    case.beside(format!("histogram {} {len}", T::name()))
}

pub fn cases(len: usize) -> Vec<Case> {
    let side = len.isqrt();
    let along = |axis: usize| {
        scan(format!("scan f32 [{side}, {side}] along {axis}"), [side; 2], axis, copy(0.75))
            .beside(format!("cumsum f32 {side},{side} {axis}"))
    };
    vec![
        scan("scan f32".into(), [1, len], 1, peer(1.1)).beside(format!("scan f32 {len}")),
        along(0),
        along(1),
        select(len).beside(format!("select f32 {len}")),
        runs(len, 4, false),
        runs(len, 500, false),
        runs(len, 4, true),
        runs(len, 500, true),
        histogram::<f32>(len, 0.0..1.0, |x| (x * 256.0) as usize),
        histogram::<u8>(len, .., usize::from),
    ]
}
