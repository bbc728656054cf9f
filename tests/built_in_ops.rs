//! Every built-in op on every number type, through each of its kernels, against arithmetic in `f64` and `i128`.

mod common;

use approx::assert_relative_eq;
use common::*;
use rand::prelude::*;
use warpcraft::ops::{Map, Reduce};
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// Conversions that owe nothing to the library.
trait Plain: Number {
    const IS_FLOAT: bool;
    fn real(self) -> f64;
    fn whole(self) -> i128;
    fn from_real(x: f64) -> Self;
    fn from_whole(x: i128) -> Self;
}

macro_rules! plain {
    ($($type:ty: $is_float:literal, $from:expr, $via:ty, $to:expr;)*) => {$(
        impl Plain for $type {
            const IS_FLOAT: bool = $is_float;
            fn real(self) -> f64 { $to(self) as f64 }
            fn whole(self) -> i128 { $to(self) as i128 }
            fn from_real(x: f64) -> Self { $from(x as $via) }
            fn from_whole(x: i128) -> Self { $from(x as $via) }
        }
    )*};
    ($is_float:literal $($type:ty)*) => { plain!($($type: $is_float, <$type>::from, $type, <$type>::from;)*); };
}
plain!(false u8 u16 u32 u64 i8 i16 i32 i64);
plain!(true f32 f64);
plain!(f16: true, f16::from_f32, f32, f16::to_f32; bf16: true, bf16::from_f32, f32, bf16::to_f32;);

/// Equal bits, except that any NaN stands for any other.
#[track_caller]
fn assert_same<T: Plain>(found: Vec<T>, wanted: Vec<T>) {
    let tidy = |values: Vec<T>| {
        Vec::from_iter(values.into_iter().map(|x| if x.real().is_nan() { T::from_real(f64::NAN) } else { x }))
    };
    assert_same_bits(&tidy(found), &tidy(wanted));
}

/// Two rows, so that the transposed result comes from the strided kernel.
const ROW: usize = 149;

fn check_binary<T: Plain, F: Map<(T, T), Output = T>>(
    device: &Device,
    op: F,
    real: fn(f64, f64) -> f64,
    whole: fn(i128, i128) -> i128,
) -> Result<()> {
    let (a, mut b) = (random_bits::<T>(2 * ROW, 1), random_bits::<T>(2 * ROW, 2));
    b[3] = T::ZERO;
    let exact = |(a, b): (&T, &T)| {
        if T::IS_FLOAT {
            T::from_real(real(a.real(), b.real()))
        } else {
            T::from_whole(whole(a.whole(), b.whole()))
        }
    };
    let wanted = Vec::from_iter(a.iter().zip(&b).map(exact));
    let (x, y) = (DeviceVec::from_slice(device, &a)?, DeviceVec::from_slice(device, &b)?);
    assert_same(zip((&x, &y)).map::<_, (T,)>(op)?.to_vec()?, wanted.clone());
    let turned = zip((x.view([2, ROW])?.t(), y.view([2, ROW])?.t())).map::<_, (T,)>(op)?;
    assert_same(turned.t().to_vec()?, wanted);
    Ok(())
}

fn check_unary<T: Plain, U: Plain>(
    device: &Device,
    apply: impl Fn(warpcraft::ArrayView<'_, T>) -> Result<DeviceArray<U>>,
    exact: impl Fn(T) -> U,
) -> Result<()> {
    let mut a = random_bits::<T>(2 * ROW, 3);
    a.iter_mut().step_by(2).zip(-70..).for_each(|(x, i)| *x = T::from_real(f64::from(i) * 1.75));
    let (x, wanted) = (DeviceVec::from_slice(device, &a)?, Vec::from_iter(a.iter().map(|&x| exact(x))));
    assert_same(apply(x.as_view())?.to_vec()?, wanted.clone());
    assert_same(apply(x.view([2, ROW])?.t())?.t().to_vec()?, wanted);
    Ok(())
}

fn arithmetic<T: Plain>(device: &Device) -> Result<()> {
    check_binary::<T, _>(device, ops::Add, |a, b| a + b, |a, b| a + b)?;
    check_binary::<T, _>(device, ops::Sub, |a, b| a - b, |a, b| a - b)?;
    check_binary::<T, _>(device, ops::Mul, |a, b| a * b, i128::wrapping_mul)?;
    check_binary::<T, _>(device, ops::Div, |a, b| a / b, |a, b| a.checked_div(b).unwrap_or(0))?;
    check_binary::<T, _>(device, ops::Min, |a, b| if b < a || b.is_nan() { b } else { a }, i128::min)?;
    check_binary::<T, _>(device, ops::Max, |a, b| if b > a || b.is_nan() { b } else { a }, i128::max)?;
    check_unary(
        device,
        |x| x.map::<_, (T,)>(ops::Neg),
        |x: T| if T::IS_FLOAT { T::from_real(-x.real()) } else { T::from_whole(-x.whole()) },
    )?;
    check_unary(
        device,
        |x| x.map::<_, (T,)>(ops::Abs),
        |x: T| if T::IS_FLOAT { T::from_real(x.real().abs()) } else { T::from_whole(x.whole().abs()) },
    )
}
test_each_number!(arithmetic);

fn functions<T: Plain + warpcraft::Float>(device: &Device) -> Result<()> {
    let x = Vec::from_iter((1..=2 * ROW).map(|i| T::from_real(i as f64 / 32.0)));
    let (flat, step) = (DeviceVec::from_slice(device, &x)?, [1e-2, 1e-6, 1e-14][size_of::<T>() / 4]);
    for view in [flat.as_view(), flat.view([2, ROW])?.t()] {
        let found =
            [view.map::<_, (T,)>(ops::Sqrt)?, view.map::<_, (T,)>(ops::Exp)?, view.map::<_, (T,)>(ops::Ln)?];
        for (found, exact) in found.iter().zip([f64::sqrt, f64::exp, f64::ln]) {
            for (found, x) in found.t().to_vec()?.into_iter().zip(&x) {
                assert_relative_eq!(found.real(), exact(x.real()), max_relative = step);
            }
        }
    }
    Ok(())
}
test_each_number!(functions: f16 bf16 f32 f64);

fn casts<T: Plain>(device: &Device) -> Result<()> {
    macro_rules! to {
        ($($type:ty)*) => {$(
            check_unary(device, |x| x.cast::<$type>(), |x: T| if T::IS_FLOAT { Plain::from_real(x.real()) } else { Plain::from_whole(x.whole()) })?;
        )*};
    }
    to!(u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
    Ok(())
}
test_each_number!(casts);

/// One row reaches the flat kernel; then short rows, long rows, and rows that several blocks share.
const SHAPES: [[usize; 2]; 4] = [[1, 9001], [70, 3], [5, 100], [2, 20_001]];

fn check_reduction<T: Plain, R: Reduce<T, Output: Number>>(
    device: &Device,
    op: R,
    draw: fn(&mut StdRng) -> f64,
    exact: fn(&[f64]) -> f64,
) -> Result<()> {
    for shape @ [rows, len] in SHAPES {
        let mut rng = rng(len as u64);
        let values = Vec::from_iter((0..rows * len).map(|_| T::from_real(draw(&mut rng))));
        let found = DeviceArray::from_slice(device, shape, &values)?
            .reduce_axis::<_, (R::Output,)>(Axis(1), op)?
            .to_vec()?;
        for (row, found) in values.chunks(len).zip(found) {
            let wanted = exact(&Vec::from_iter(row.iter().map(|x| x.real())));
            assert_relative_eq!(found.cast::<f64>(), wanted, max_relative = 2e-5, epsilon = 1e-5);
        }
    }
    // Both kernels of a scan. A sample's variance needs two elements, so the first of each lane is left out.
    let ([rows, columns], mut rng) = ([6, sized(device, 32, 2200)], rng(1));
    let values = Vec::from_iter((0..rows * columns).map(|_| T::from_real(draw(&mut rng))));
    let x = DeviceArray::from_slice(device, [rows, columns], &values)?;
    let down = x.inclusive_scan_axis::<_, (R::Output,)>(Axis(0), op)?;
    let across = x.t().inclusive_scan_axis::<_, (R::Output,)>(Axis(1), op)?;
    for found in [down.to_vec()?, across.t().to_vec()?] {
        for (i, found) in found.into_iter().enumerate().skip(columns) {
            let wanted = exact(&Vec::from_iter((i % columns..=i).step_by(columns).map(|i| values[i].real())));
            assert_relative_eq!(found.cast::<f64>(), wanted, max_relative = 2e-5, epsilon = 1e-3);
        }
    }
    Ok(())
}

fn reductions<T: Plain>(device: &Device) -> Result<()> {
    fn first(row: &[f64], wanted: f64) -> f64 {
        row.iter().position(|&x| x == wanted).unwrap() as f64
    }
    fn mean(row: &[f64]) -> f64 {
        row.iter().sum::<f64>() / row.len() as f64
    }
    fn low(row: &[f64]) -> f64 {
        row.iter().copied().fold(f64::INFINITY, f64::min)
    }
    fn high(row: &[f64]) -> f64 {
        row.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
    let wide = |rng: &mut StdRng| f64::from(rng.random_range(-100..=120));
    let mostly_one = |rng: &mut StdRng| if rng.random_ratio(1, 2000) { 2.0 } else { 1.0 };
    let rarely_zero = |rng: &mut StdRng| f64::from(!rng.random_ratio(1, 150));
    let mostly_zero = |rng: &mut StdRng| f64::from(rng.random_ratio(1, 150));
    check_reduction::<T, _>(device, ops::Sum, wide, |row| row.iter().sum())?;
    check_reduction::<T, _>(device, ops::Product, mostly_one, |row| row.iter().product())?;
    check_reduction::<T, _>(device, ops::Min, wide, low)?;
    check_reduction::<T, _>(device, ops::Max, wide, high)?;
    check_reduction::<T, _>(device, ops::ArgMin, wide, |row| first(row, low(row)))?;
    check_reduction::<T, _>(device, ops::ArgMax, wide, |row| first(row, high(row)))?;
    check_reduction::<T, _>(device, ops::Mean, wide, mean)?;
    check_reduction::<T, _>(device, ops::Variance { ddof: 1 }, wide, |row| {
        let mean = mean(row);
        row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (row.len() - 1) as f64
    })?;
    check_reduction::<T, _>(device, ops::L2Norm, wide, |row| row.iter().map(|x| x * x).sum::<f64>().sqrt())?;
    check_reduction::<T, _>(device, ops::Any, mostly_zero, |row| row.iter().any(|&x| x != 0.0).into())?;
    check_reduction::<T, _>(device, ops::All, rarely_zero, |row| row.iter().all(|&x| x != 0.0).into())?;
    check_reduction::<T, _>(device, ops::CountNonzero, mostly_zero, |row| {
        row.iter().filter(|&&x| x != 0.0).count() as f64
    })?;

    for shape @ [rows, len] in SHAPES {
        let draw = |seed: u64| {
            Vec::from_iter(
                random_bits::<u8>(rows * len, seed).into_iter().map(|x| T::from_whole(i128::from(x % 16))),
            )
        };
        let (a, b) = (draw(1), draw(2));
        let (x, y) =
            (DeviceArray::from_slice(device, shape, &a)?, DeviceArray::from_slice(device, shape, &b)?);
        let found = zip((&x, &y)).reduce_axis::<_, (T::Sum,)>(Axis(1), ops::Dot)?.to_vec()?;
        let wanted = a
            .chunks(len)
            .zip(b.chunks(len))
            .map(|(a, b)| a.iter().zip(b).map(|(a, b)| a.real() * b.real()).sum::<f64>());
        assert_eq!(Vec::from_iter(found.iter().map(|x| x.cast::<f64>())), Vec::from_iter(wanted));
    }
    let twos = DeviceArray::filled(device, [3, 2200], T::from_whole(2))?;
    for axis in [0, 1] {
        let dots = zip((&twos, &twos)).inclusive_scan_axis::<_, (T::Sum,)>(Axis(axis), ops::Dot)?.to_vec()?;
        assert!(
            dots.iter()
                .enumerate()
                .all(|(i, dot)| dot.cast::<u64>() as usize == 4 * (1 + [i / 2200, i % 2200][axis]))
        );
    }
    Ok(())
}
test_each_number!(reductions);

fn fills<T: Plain>(device: &Device) -> Result<()> {
    assert_same(DeviceVec::<T>::arange(device, 700)?.to_vec()?, (0..700).map(T::from_whole).collect());
    let mut x = DeviceVec::filled(device, 6000, T::from_whole(7))?;
    assert_same(x.to_vec()?, vec![T::from_whole(7); 6000]);

    let range = T::from_whole(4)..T::from_whole(10);
    x.fill_uniform(range.clone(), 5)?;
    let drawn = x.to_vec()?;
    for unit in 4..10 {
        let hits = drawn.iter().filter(|x| x.whole() == unit).count();
        assert!((850..1150).contains(&hits), "{hits} of 6000 lie in {unit}..{}", unit + 1);
    }
    assert!(drawn.iter().all(|x| range.contains(x)));
    let mut shorter = DeviceVec::zeros(&Device::cpu(), 100)?;
    shorter.fill_uniform(range, 5)?;
    assert_same_bits(&shorter.to_vec()?, &drawn[..100]);
    Ok(())
}
test_each_number!(fills);

fn normal<T: Plain + warpcraft::Float>(device: &Device) -> Result<()> {
    let draw = |device: &Device, seed: u64| {
        let mut x = DeviceVec::<T>::zeros(device, 20_000)?;
        x.fill_normal(T::from_whole(3), T::from_whole(2), seed).and_then(|()| x.to_vec())
    };
    let drawn = draw(device, 9)?;
    assert_same_bits(&drawn, &draw(&Device::cpu(), 9)?);
    assert_ne!(drawn, draw(device, 10)?);
    let moment =
        |power: i32| drawn.iter().map(|x| ((x.real() - 3.0) / 2.0).powi(power)).sum::<f64>() / 20_000.0;
    assert!(moment(1).abs() < 0.03 && (moment(2) - 1.0).abs() < 0.04 && (moment(4) - 3.0).abs() < 0.25);
    Ok(())
}
test_each_number!(normal: f16 bf16 f32 f64);
