//! Users' ops and kernels on flat data, the statistics, and the smallest jobs.

use crate::case::{Case, Element, Outcome, Target, check, copy, is_close, peer, time};
use crate::kernels::{Affine, Norm, add, noise};
use rayon::prelude::*;
use warpcraft::ops::Reduce;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// Checks every 257th element from the last one back, which reaches every lane and tile.
fn check_map<T: Number>(result: &DeviceVec<T>, wanted: impl Fn(usize) -> T) -> Outcome<()> {
    let found = result.as_view().slice_axis(Axis(0), .., -257)?.to_vec()?;
    check(found.into_iter().zip((0..result.len()).rev().step_by(257)).all(|(found, i)| found == wanted(i)))
}

/// The time of a map from one input to one output.
fn time_map<T: Element>(
    device: &Device,
    len: usize,
    map: impl Fn(&DeviceVec<T>, &mut DeviceVec<T>) -> Result<()>,
    wanted: impl Fn(usize) -> T,
) -> Outcome<f64> {
    let (x, mut y) = (T::input(device, len)?, DeviceVec::zeros(device, len)?);
    let ms = time(device, || map(&x, &mut y))?;
    check_map(&y, wanted).map(|()| ms)
}

/// The time of a reduction that leaves its result on the device, as CUB's do.
fn time_reduce<T: Element, U: Number>(
    device: &Device,
    len: usize,
    reduce: impl Fn(&DeviceVec<T>, &mut DeviceVec<U>) -> Result<()>,
    right: impl Fn(U) -> bool,
) -> Outcome<f64> {
    let (x, mut result) = (T::input(device, len)?, DeviceVec::zeros(device, 1)?);
    let ms = time(device, || reduce(&x, &mut result))?;
    check(right(result.to_vec()?[0])).map(|()| ms)
}

fn is_integer<T: Number>() -> bool {
    0.5f32.cast::<T>() == T::ZERO
}

fn is_sum<T: Number>(len: usize, found: T::Sum) -> bool {
    let inputs = (0..len).into_par_iter().map(noise::<T>);
    match is_integer::<T>() {
        true => found.cast::<u64>() == inputs.map(T::cast::<u64>).reduce(|| 0, u64::wrapping_add),
        false => is_close(found.cast(), inputs.map(T::cast::<f64>).sum()),
    }
}

fn sum<T: Element>(len: usize, target: Target) -> Case {
    let run = move |device: &Device| {
        time_reduce::<T, _>(
            device,
            len,
            |x, sum| x.reduce_into(ops::Sum, sum),
            |found| is_sum::<T>(len, found),
        )
    };
    Case::new(format!("sum {}", T::name()), len * size_of::<T>(), target, run)
}

/// A statistic, which `wanted` gives from the count, the sum and the sum of squares.
fn statistic<T: Element<Real = f32>>(
    name: &str,
    len: usize,
    op: impl Reduce<T, Output = f32> + 'static,
    wanted: fn(f64, f64, f64) -> f64,
) -> Case {
    let run = move |device: &Device| {
        let sum = |power| (0..len).into_par_iter().map(|i| noise::<T>(i).cast::<f64>().powi(power)).sum();
        let wanted = wanted(len as f64, sum(1), sum(2));
        time_reduce::<T, f32>(
            device,
            len,
            |x, out| x.reduce_into(op, out),
            |found| is_close(found.into(), wanted),
        )
    };
    Case::new(format!("{name} {}", T::name()), len * size_of::<T>(), copy(0.8), run)
}

fn statistics<T: Element<Real = f32>>(len: usize) -> [Case; 3] {
    let variance = |count: f64, sum: f64, squares: f64| (squares - sum * sum / count) / count;
    [
        statistic::<T>("mean", len, ops::Mean, |count, sum, _| sum / count),
        statistic::<T>("variance", len, ops::Variance { ddof: 0 }, variance),
        statistic::<T>("L2 norm", len, ops::L2Norm, |_, _, squares| squares.sqrt()),
    ]
}

/// A sum that ends on the host.
fn sum_to_host(len: usize) -> Case {
    let run = move |device: &Device| {
        let (x, mut total) = (f32::input(device, len)?, 0.0);
        let ms = time(device, || x.sum().map(|sum| total = sum))?;
        check(is_sum::<f32>(len, total)).map(|()| ms)
    };
    Case::new(format!("sum f32 2^{} to the host", len.ilog2()), 0, peer(3.0), run)
        .beside(format!("fetch f32 {len}"))
}

/// What no small job can beat: a kernel of one thread, with or without a wait for it.
fn floor(waits: bool) -> Case {
    let run = move |device: &Device| {
        let (x, mut sum) = (DeviceVec::filled(device, 1, 2.0)?, DeviceVec::zeros(device, 1)?);
        let ms = time(device, || {
            add::launch(device, Grid::new(1, 1), &x, &x, &mut sum)?;
            if waits { device.synchronize() } else { Ok(()) }
        })?;
        check(sum.to_vec()? == [4.0]).map(|()| ms)
    };
    Case::new(format!("one addition{}", if waits { ", and a wait" } else { "" }), 0, Target::default(), run)
}

pub fn cases(len: usize) -> Vec<Case> {
    let job = |what: &str| format!("{what} f32 {len}");
    let own_map = move |device: &Device| {
        time_map(
            device,
            len,
            |x, y| x.map_into(Affine { a: 2.0, b: 1.0 }, y),
            |i| 2.0 * noise::<f32>(i) + 1.0,
        )
    };
    let own_kernel = move |device: &Device| {
        let b = DeviceVec::<f32>::arange(device, len)?;
        time_map(
            device,
            len,
            |a, sum| add::launch(device, Grid::covering(len), a, &b, sum),
            |i| noise::<f32>(i) + i as f32,
        )
    };
    let own_reduce = move |device: &Device| {
        let squares: f64 = (0..len).into_par_iter().map(|i| f64::from(noise::<f32>(i)).powi(2)).sum();
        time_reduce(
            device,
            len,
            |x, norm| x.reduce_into(Norm, norm),
            |found: f32| is_close(found.into(), squares.sqrt()),
        )
    };
    let mut cases = vec![
        Case::new("map f32, own op".into(), 8 * len, peer(0.97), own_map).beside(job("affine")),
        Case::new("add f32, own safe kernel".into(), 12 * len, peer(0.95), own_kernel).beside(job("add")),
        sum::<f32>(len, peer(0.97)).beside(job("sum")),
        Case::new("norm f32, own op".into(), 4 * len, peer(0.97), own_reduce).beside(job("norm")),
    ];
    cases.extend(statistics::<f32>(len).into_iter().chain(statistics::<bf16>(len)));
    cases.extend([floor(false), floor(true)]);
    for small in [1usize << 12, 1 << 20].into_iter().filter(|&small| small < len) {
        let (name, job) = (format!("sum f32 2^{}", small.ilog2()), format!("sum f32 {small}"));
        cases.extend([
            Case { name, bytes: 0, ..sum::<f32>(small, peer(1.2)) }.beside(job),
            sum_to_host(small),
        ]);
    }
    cases
}
