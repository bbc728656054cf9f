//! Reductions along axes, and permutes.

use crate::case::{Case, Element, Target, audit_grid, check, is_close, time};
use crate::kernels::{audit_permute, noise};
use rand::prelude::*;
use rayon::prelude::*;
use warpcraft::Result;
use warpcraft::prelude::*;

/// The name that each group of random shapes starts with, and the shares of copy speed that its median and
/// its worst must reach.
pub const GROUPS: [(&str, f64, f64); 2] = [("random reduce", 0.85, 0.5), ("random permute", 0.85, 0.5)];
const RANDOM_SHAPES: u64 = 100;

fn list(values: &[usize]) -> String {
    Vec::from_iter(values.iter().map(usize::to_string)).join(",")
}

/// The length and row-major stride of each of these axes, the last first.
fn steps(shape: &[usize], axes: &[usize]) -> Vec<[usize; 2]> {
    axes.iter().rev().map(|&axis| [shape[axis], shape[axis + 1..].iter().product()]).collect()
}

fn offset(steps: &[[usize; 2]], index: usize) -> usize {
    steps
        .iter()
        .fold((index, 0), |(rest, offset), [len, stride]| (rest / len, offset + rest % len * stride))
        .1
}

/// The random shapes are judged against copy speed alone.
fn beside_peers(case: Case, job: String) -> Case {
    if GROUPS.iter().any(|(group, ..)| case.name.starts_with(group)) { case } else { case.beside(job) }
}

/// The L2 norm of `f32` along some axes.
fn reduce(name: &str, shape: Vec<usize>, axes: Vec<usize>, target: Target) -> Case {
    let (name, job) =
        (format!("{name} {shape:?} along {axes:?}"), format!("norm f32 {} {}", list(&shape), list(&axes)));
    let kept = Vec::from_iter((0..shape.len()).filter(|axis| !axes.contains(axis)));
    let (len, rows) =
        (shape.iter().product::<usize>(), kept.iter().map(|&axis| shape[axis]).product::<usize>());
    let case = Case::new(name, 4 * (len + rows), target, move |device| {
        let (x, mut norms) = (f32::input(device, len)?, DeviceVec::zeros(device, rows)?);
        let ms = time(device, || {
            x.view(&shape)?.reduce_axis_into(Axes::new(axes.clone()), ops::L2Norm, &mut norms)
        })?;
        // Up to 1000 rows are checked, as far as 2^24 elements go, from the last one back.
        let stride = rows.div_ceil(((1 << 24) / (len / rows)).clamp(1, 1000));
        let (found, across, along) = (
            norms.as_view().slice_axis(Axis(0), .., -(stride as isize))?.to_vec()?,
            steps(&shape, &kept),
            steps(&shape, &axes),
        );
        let is_right = |(k, &found): (usize, &f32)| {
            let first = offset(&across, rows - 1 - k * stride);
            let squares: f64 = (0..len / rows)
                .into_par_iter()
                .map(|i| f64::from(noise::<f32>(first + offset(&along, i))).powi(2))
                .sum();
            is_close(found.into(), squares.sqrt())
        };
        check(found.par_iter().enumerate().all(is_right)).map(|()| ms)
    });
    beside_peers(case, job)
}

type Audit<T> = fn(&Device, &DeviceVec<T>, &DeviceVec<[u32; 2]>, &mut DeviceVec<u64>) -> Result<()>;

fn permute<T: Element>(
    name: &str,
    shape: Vec<usize>,
    axes: Vec<usize>,
    target: Target,
    audit: Audit<T>,
) -> Case {
    let job = format!("permute {} {} {}", T::name(), list(&shape), list(&axes));
    let (name, len) =
        (format!("{name} {} {shape:?} to {axes:?}", T::name()), shape.iter().product::<usize>());
    let case = Case::new(name, 2 * len * size_of::<T>(), target, move |device| {
        let (x, mut y, mut faults) =
            (T::input(device, len)?, DeviceVec::zeros(device, len)?, DeviceVec::zeros(device, 1)?);
        let ms = time(device, || x.view(&shape)?.permute_into(&axes, &mut y))?;
        let steps = Vec::from_iter(steps(&shape, &axes).into_iter().map(|step| step.map(|n| n as u32)));
        audit(device, &y, &DeviceVec::from_slice(device, &steps)?, &mut faults)?;
        check(faults.to_vec()? == [0]).map(|()| ms)
    });
    beside_peers(case, job)
}

/// A shape of rank 2 to 5 with about `len` elements. The logarithms of its lengths are cut at random from that of
/// `len`. A third of them are then made prime, a sixth a power of two, and the longest takes up the slack.
fn random_shape(rng: &mut StdRng, len: usize) -> Vec<usize> {
    let rank = rng.random_range(2..=5);
    let mut cuts = Vec::from_iter((1..rank).map(|_| rng.random::<f64>()).chain([0.0, 1.0]));
    cuts.sort_by(f64::total_cmp);
    let is_prime = |n: &usize| (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor));
    let mut shape = Vec::from_iter(cuts.windows(2).map(|cut| {
        let plain = ((len as f64).powf(cut[1] - cut[0]) as usize).max(2);
        match rng.random_range(0..6) {
            0 | 1 => (plain..).find(is_prime).unwrap_or(plain),
            2 => 1 << plain.ilog2(),
            _ => plain,
        }
    }));
    let longest = (0..rank).max_by_key(|&axis| shape[axis]).unwrap_or(0);
    shape[longest] = (len * shape[longest] / shape.iter().product::<usize>()).max(2);
    shape
}

pub fn cases(len: usize) -> Vec<Case> {
    macro_rules! permute {
        ($type:ty, $name:expr, $shape:expr, $axes:expr, $target:expr) => {
            permute::<$type>($name, $shape.into(), $axes.into(), $target, |device, result, axes, faults| {
                audit_permute::<$type>::launch(device, audit_grid(device), result, axes, faults)
            })
        };
    }
    let (side, mut cases) = (len.isqrt(), Vec::new());
    let target = |peer: f64, copy: f64| Target { peer: Some(peer), copy: Some(copy), time: None };
    for shape in [[side, side], [len / 8, 8], [8, len / 8]] {
        cases.extend([0, 1].map(|axis| reduce("norm f32", shape.into(), vec![axis], target(0.97, 0.85))));
    }
    for shape in [[side, side], [side - 1, side + 1], [len / 4, 3], [3, len / 4]] {
        cases.push(permute!(f32, "permute", shape, [1, 0], target(1.0, 0.8)));
    }
    cases.push(permute!(u8, "permute", [side, side], [1, 0], target(1.0, 0.8)));
    cases.push(permute!(u8, "permute", [side - 1, side + 1], [1, 0], Target::default()));
    cases.push(permute!(
        f32,
        "permute",
        [side / 64, side / 32, side / 32, 3],
        [0, 3, 1, 2],
        target(1.0, 0.8)
    ));
    cases.push(permute!(f32, "permute", [side / 256, side / 16, 32, 128], [0, 2, 1, 3], target(1.0, 0.8)));

    for seed in 0..RANDOM_SHAPES {
        let rng = &mut StdRng::seed_from_u64(seed);
        let shape = random_shape(rng, len);
        let some = rng.random_range(1..(1 << shape.len()) - 1);
        cases.push(reduce(
            GROUPS[0].0,
            shape.clone(),
            (0..shape.len()).filter(|axis| some >> axis & 1 == 1).collect(),
            Target::default(),
        ));
    }
    for seed in RANDOM_SHAPES..2 * RANDOM_SHAPES {
        let rng = &mut StdRng::seed_from_u64(seed);
        let shape = random_shape(rng, len);
        let mut axes = Vec::from_iter(0..shape.len());
        while axes.is_sorted() {
            axes.shuffle(rng);
        }
        cases.push(permute!(f32, GROUPS[1].0, shape, axes, Target::default()));
    }
    cases
}
