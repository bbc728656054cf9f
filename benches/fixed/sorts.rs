//! The sort family.

use crate::case::{Case, Element, Outcome, Target, Timing, audit_grid, check, median_of, peer, time};
use crate::kernels::keys::{Keys, Less, PATTERNS, audit_order, audit_sort};
use rayon::prelude::*;
use std::marker::PhantomData;
use warpcraft::Result;
use warpcraft::ops::Generate;
use warpcraft::prelude::*;

/// A type of key that can be made and checked on the device.
trait Key: Element {
    fn keys(device: &Device, len: usize, pattern: usize) -> Result<DeviceVec<Self>>;
    fn is_sorted(keys: &DeviceVec<Self>, input: &DeviceVec<Self>, row: usize) -> Outcome<()>;
}

fn made<T: Element>(device: &Device, len: usize, op: impl Generate<1, Output = T>) -> Result<DeviceVec<T>> {
    DeviceArray::from_fn(device, [len], op).map(Into::into)
}

/// Runs a kernel that counts faults.
fn audit(device: &Device, launch: impl FnOnce(&mut DeviceVec<u64>) -> Result<()>) -> Outcome<()> {
    let mut faults = DeviceVec::zeros(device, 2)?;
    launch(&mut faults)?;
    check(faults.to_vec()? == [0, 0])
}

macro_rules! keys {
    ($($type:ty)*) => {$(
        impl Key for $type {
            fn keys(device: &Device, len: usize, pattern: usize) -> Result<DeviceVec<Self>> {
                made(device, len, Keys { pattern: pattern as u32, len: len as u64, of: PhantomData::<Self> })
            }

            fn is_sorted(keys: &DeviceVec<Self>, input: &DeviceVec<Self>, row: usize) -> Outcome<()> {
                let device = keys.device();
                audit(device, |faults| audit_sort::<Self>::launch(device, audit_grid(device), keys, input, row.ilog2(), faults))
            }
        }
    )*};
}
keys!(u32 u64 f32 f64);

/// The time of a sort in place of `rows` rows, each time from the same keys.
fn time_sort<T: Key>(
    device: &Device,
    [rows, row]: [usize; 2],
    pattern: usize,
    sort: impl Fn(&mut DeviceVec<T>) -> Result<()>,
) -> Outcome<f64> {
    let input = T::keys(device, rows * row, pattern)?;
    let mut keys = input.try_clone()?;
    let ms =
        median_of(|| Ok(keys.copy_from(&input).and(device.time(|| sort(&mut keys)))?.as_secs_f64() * 1e3))?;
    T::is_sorted(&keys, &input, row).map(|()| ms)
}

fn sort<T: Key>(len: usize, word: &str, ratio: f64) -> Case {
    let pattern = PATTERNS.iter().position(|pattern| pattern.0 == word).expect("the pattern is listed");
    let name = format!("sort {} 2^{}{}", T::name(), len.ilog2(), PATTERNS[pattern].1);
    Case::new(name, 0, peer(ratio), move |device| {
        time_sort::<T>(device, [1, len], pattern, |keys| keys.sort())
    })
    .beside(format!("sort {} {len} {word}", T::name()))
}

/// Eight times the keys, beside eight times our own time.
fn scaling<T: Key>(len: usize) -> Case {
    let run = move |device: &Device| {
        let [large, small] =
            [8 * len, len].map(|len| time_sort::<T>(device, [1, len], 0, |keys| keys.sort()));
        Ok(Timing(large?, Some((format!("8 × our 2^{}", len.ilog2()), 8.0 * small?))))
    };
    Case {
        name: format!("sort {} 2^{}", T::name(), len.ilog2() + 3),
        job: None,
        bytes: 0,
        target: peer(1.0 / 1.15),
        run: Box::new(run),
    }
}

fn pairs(len: usize) -> Case {
    let run = move |device: &Device| {
        let (input, indices) = (u32::keys(device, len, 0)?, DeviceVec::<u32>::arange(device, len)?);
        let (mut keys, mut values) = (input.try_clone()?, indices.try_clone()?);
        let ms = median_of(|| {
            values.copy_from(&indices).and(keys.copy_from(&input))?;
            Ok(device.time(|| keys.sort_pairs(&mut values, Order::Ascending))?.as_secs_f64() * 1e3)
        })?;
        audit(device, |faults| {
            audit_order::<u32, u32>::launch(
                device,
                audit_grid(device),
                &values,
                &keys,
                &input,
                len.ilog2(),
                faults,
            )
        })?;
        Ok(ms)
    };
    Case::new("sort pairs u32, u32".into(), 0, peer(1.2), run).beside(format!("pairs u32 {len}"))
}

/// The 64-bit indices that sort each row, and the sorted keys too if there are several rows.
fn ranks(name: String, what: &str, [rows, row]: [usize; 2], target: Target) -> Case {
    let run = move |device: &Device| {
        let (input, mut indices) =
            (f32::keys(device, rows * row, 0)?, DeviceVec::<u64>::zeros(device, rows * row)?);
        let mut keys = DeviceVec::zeros(device, if rows > 1 { rows * row } else { 0 })?;
        let ms = time(device, || match rows {
            1 => input.argsort_into(Order::Ascending, &mut indices),
            _ => input.view([rows, row])?.bottom_k_into(row, &mut keys, &mut indices),
        })?;
        audit(device, |faults| {
            audit_order::<f32, u64>::launch(
                device,
                audit_grid(device),
                &indices,
                &keys,
                &input,
                row.ilog2(),
                faults,
            )
        })?;
        Ok(ms)
    };
    let shape = if rows > 1 { format!("{rows},{row}") } else { row.to_string() };
    Case::new(name, 0, target, run).beside(format!("{what} f32 {shape} 1"))
}

fn rows([rows, row]: [usize; 2]) -> Case {
    let sort =
        move |keys: &mut DeviceVec<f32>| keys.view_mut([rows, row])?.sort_axis(Axis(1), Order::Ascending);
    Case::new(format!("sort f32 rows of {row}"), 8 * rows * row, peer(2.5), move |device| {
        time_sort(device, [rows, row], 0, sort)
    })
    .beside(format!("rows f32 {rows},{row} 1"))
}

fn top(k: usize, [rows, row]: [usize; 2], ratio: f64) -> Case {
    let run = move |device: &Device| {
        let x = f32::input(device, rows * row)?;
        let (mut values, mut indices) =
            (DeviceVec::zeros(device, rows * k)?, DeviceVec::<u64>::zeros(device, rows * k)?);
        let ms = time(device, || x.view([rows, row])?.top_k_into(k, &mut values, &mut indices))?;
        let (x, found) = (x.to_vec()?, Vec::from_iter(values.to_vec()?.into_iter().zip(indices.to_vec()?)));
        let is_right = |(row, found): (&[f32], &[(f32, u64)])| {
            let mut wanted = Vec::from_par_iter(
                row.par_iter()
                    .enumerate()
                    .filter(|&(_, &x)| x >= found[k - 1].0)
                    .map(|(i, &x)| (x, i as u64)),
            );
            wanted.sort_by(|a, b| b.0.total_cmp(&a.0));
            wanted.get(..k) == Some(found)
        };
        check(x.chunks(row).zip(found.chunks(k)).all(is_right)).map(|()| ms)
    };
    Case::new(format!("top {k} of f32 [{rows}, {row}]"), 4 * rows * row, peer(ratio), run)
        .beside(format!("top f32 {rows},{row} {k}"))
}

pub fn cases(len: usize, device: &Device) -> Vec<Case> {
    let by_comparator =
        move |device: &Device| time_sort::<u32>(device, [1, len], 0, |keys| keys.sort_by(Less));
    let batch = [256, (len >> 11).max(64)];
    let mut cases = vec![
        sort::<u32>(len, "uniform", 1.5),
        sort::<u64>(len, "uniform", 2.0),
        sort::<f64>(len, "uniform", 2.0),
        sort::<u64>(len, "narrow", 2.2),
        sort::<f32>(len, "uniform", 1.0),
        sort::<f32>(len, "normal", 1.25),
        pairs(len),
    ];
    cases.extend((12..len.ilog2()).step_by(2).map(|log| sort::<u32>(1 << log, "uniform", 1.1)));
    cases.extend(
        [scaling::<u32>(len), scaling::<u64>(len)]
            .into_iter()
            .filter(|_| device.total_memory() > 256 * len && device.is_gpu()),
    );
    cases.extend(
        PATTERNS[3..].iter().flat_map(|(word, _)| [sort::<u32>(len, word, 1.0), sort::<u64>(len, word, 1.0)]),
    );
    cases.extend([
        Case::new("sort u32 by a comparator".into(), 0, peer(1.0), by_comparator)
            .beside(format!("compare u32 {len}")),
        ranks("argsort f32".into(), "argsort", [1, len], peer(1.5)),
        rows([len / 32, 32]),
        rows([len / 1024, 1024]),
        ranks(format!("sort f32 rows {batch:?} with indices"), "ranks", batch, peer(1.5)),
        top(1024, [1, len], 1.2),
        top(50, batch, 3.0),
    ]);
    cases
}
