//! Quantiles and sampling.

use crate::common::*;
use warpcraft::ErrorKind::{InvalidArgument, Shape};
use warpcraft::{Float, Number, Result, prelude::*, routines::*};

fn plain_quantile<T: Number>(row: &[T], q: f64) -> f64 {
    let mut sorted = Vec::from_iter(row.iter().map(|x| x.cast::<f64>()));
    sorted.sort_by(|a, b| compare(Order::Ascending, a, b));
    let place = q * (row.len() - 1) as f64;
    let (lower, upper) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    match sorted[row.len() - 1] {
        last if last.is_nan() => last,
        _ if lower == upper => lower,
        _ => lower * (1.0 - place.fract()) + upper * place.fract(),
    }
}

fn quantiles<T: Number>(device: &Device) -> Result<()> {
    let long = sized(device, 700, 300_001);
    for (case, [rows, len]) in (0..).zip([[1, 1], [9, 2], [2, 256], [2, 257], [2, 600], [1, long], [2, long]])
    {
        let mut values: Vec<T> =
            if case % 2 == 0 { with_ties(rows * len, case) } else { random_bits(rows * len, case) };
        // Only the second row keeps its NaNs.
        values
            .iter_mut()
            .enumerate()
            .filter(|(k, x)| k / len != 1 && x.cast::<f64>().is_nan())
            .for_each(|(_, x)| *x = T::ONE);
        let x = DeviceArray::from_slice(device, [rows, len], &values)?;
        for q in [[0.0, 0.5], [1.0, 0.37], [0.999, 0.25]][case as usize % 3] {
            for (found, row) in
                quantile_axis(x.t(), Axis(0), q)?.to_vec()?.into_iter().zip(values.chunks(len))
            {
                let (found, wanted) =
                    (found.cast::<f64>(), plain_quantile(row, q).cast::<T::Real>().cast::<f64>());
                let tolerance = if size_of::<T::Real>() == 4 { 2e-7 } else { 1e-13 } * wanted.abs();
                let is_right =
                    compare(Order::Ascending, &found, &wanted).is_eq() || (found - wanted).abs() <= tolerance;
                assert!(is_right, "{found} is not {wanted}, at {q} of {rows} × {len}");
            }
        }
    }
    Ok(())
}

#[test]
fn quantiles_of_each_width() {
    [quantiles::<i8>, quantiles::<bf16>, quantiles::<f32>, quantiles::<u64>, quantiles::<f64>]
        .into_iter()
        .for_each(on_each_device);
}

/// The two middle numbers lie in different bins of each pass, or have many copies.
#[test]
fn medians_of_rows_that_blocks_share() -> Result<()> {
    for device in limited_devices(|limits| limits.launch_len = 1500) {
        for [low, high] in [[7, 7], [7, 8], [-1, 0], [-(1 << 40), 1 << 52], [i64::MIN, i64::MIN + 4096]] {
            let row = (0..4000i64)
                .map(|k| if k % 2 == 0 { low.saturating_sub(k / 700) } else { high + k / 700 * k * k });
            let x = DeviceVec::from_slice(&device, &Vec::from_iter(row))?;
            assert_eq!(median(&x)?, (low as f64 + high as f64) / 2.0);
        }
        let mut m = DeviceArray::<f32>::from(DeviceVec::arange(&device, 6002)?);
        m.set_shape([2, 3001])?;
        set(&mut m, [0, 9], f32::NAN)?;
        assert!(matches!(median_axis(&m, Axis(1))?.to_vec()?[..], [first, 4501.0] if first.is_nan()));
    }
    Ok(())
}

#[test]
fn quantiles_of_extremes_and_of_nothing() {
    on_each_device(|device| {
        let of = |numbers: &[f64]| DeviceVec::from_slice(device, numbers);
        assert_eq!(median(of(&[f64::MAX, -f64::MAX])?)?, 0.0);
        assert_eq!(median(of(&[f64::INFINITY, 1.0, 2.0])?)?, 2.0);
        assert_eq!(median(of(&[f64::NEG_INFINITY, 1.0])?)?, f64::NEG_INFINITY);
        assert_eq!(median_axis(DeviceArray::<f64>::zeros(device, [0, 300])?, Axis(1))?.shape(), [0]);
        assert_error(median(of(&[])?), Shape, &["no elements"]);
        assert_error(quantile(of(&[1.0])?, 1.5), InvalidArgument, &["1.5"]);
        assert_error(quantile(of(&[1.0])?, f64::NAN), InvalidArgument, &["NaN"]);
        Ok(())
    });
}

/// Each token's probability, by a sort.
fn probabilities(logits: &[f64], temperature: f64, k: usize, p: f64) -> Vec<f64> {
    let order = &stable_order(logits, Order::Descending)[..k.min(logits.len())];
    let weight = |&token: &u64| ((logits[token as usize] - logits[order[0] as usize]) / temperature).exp();
    let (total, mut before, mut shares) =
        (order.iter().map(weight).sum::<f64>(), 0.0, vec![0.0; logits.len()]);
    for token in order {
        if before < p * total {
            shares[*token as usize] = weight(token);
            before += weight(token);
        }
    }
    shares.into_iter().map(|share| share / before).collect()
}

fn draws_follow_the_distribution<T: Float>(device: &Device) -> Result<()> {
    let rows = sized_for_each(device, [60, 4000, 20_000]);
    let long = if device.is_gpu() { 9001 } else { 300 };
    for (len, temperature, k, p) in
        [(5, 1.0, 9, 1.0), (long, 0.7, usize::MAX, 0.55), (70, 3.0, 6, 0.75), (40, 9.0, 40, 0.06)]
    {
        let mut logits =
            Vec::from_iter(random_bits::<u8>(len, 1).into_iter().map(|x| f64::from(x % 64) / 8.0));
        logits[1] = f64::NEG_INFINITY;
        let row = DeviceVec::from_slice(device, &Vec::from_iter(logits.iter().map(|x| x.cast::<T>())))?;
        let sampler = Sampler::default().temperature(temperature).top_k(k).top_p(p);
        let draw = |seed| sampler.sample(row.as_view().broadcast([rows, len])?, seed)?.to_vec();
        let (tokens, mut counts) = (draw(1)?, vec![0.0; len]);
        assert!(device.is_simulator() || tokens == draw(1)? && tokens != draw(2)?);
        tokens.into_iter().for_each(|token| counts[token as usize] += 1.0);
        for (count, share) in counts.into_iter().zip(probabilities(&logits, temperature, k, p)) {
            let mean = share * rows as f64;
            assert!(
                (count - mean).abs() <= if mean > 0.0 { 3.0 + 5.0 * mean.sqrt() } else { 0.0 },
                "{count} draws for {mean}, of {len}"
            );
        }
    }
    Ok(())
}

#[test]
fn sampling_follows_the_distribution() {
    [draws_follow_the_distribution::<bf16>, draws_follow_the_distribution::<f32>]
        .into_iter()
        .for_each(on_each_device);
    if let Some(gpu) = gpu() {
        draws_follow_the_distribution::<f16>(&gpu).and(draws_follow_the_distribution::<f64>(&gpu)).unwrap();
    }
}

#[test]
fn greedy_draws_and_bad_logits() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let of = |logits: &[f32]| DeviceArray::from_slice(device, [logits.len() / 3, 3], logits);
        let (tied, any) =
            (of(&[1.0, 4.0, 4.0, -3e38, 3e38, 0.0, 0.0, 0.0, f32::INFINITY])?, Sampler::default());
        for greedy in [any.clone().temperature(0.0), any.clone().top_p(0.0), any.clone().top_k(1)] {
            assert_eq!(greedy.sample(&tied, 1)?.to_vec()?, [1, 1, 2]);
        }
        assert_eq!(any.sample(of(&[])?, 1)?.shape(), [0]);
        for (sampler, row) in [
            (any.clone(), [0.0, f32::NAN, 1.0]),
            (any.clone().top_k(2), [0.0, 1.0, f32::NAN]),
            (any.clone(), [f32::NEG_INFINITY; 3]),
        ] {
            assert_error(
                sampler.sample(of(&[[0.0; 3], row].concat())?, 1)?.to_vec(),
                InvalidArgument,
                &["row 1", "NaN"],
            );
        }
        for bad in [
            any.clone().temperature(-1.0),
            any.clone().top_k(0),
            any.clone().top_p(1.1),
            any.clone().top_p(f64::NAN),
        ] {
            assert_error(bad.sample(&tied, 1), InvalidArgument, &["cannot sample"]);
        }
        assert_error(any.sample(DeviceArray::<f32>::zeros(device, [2, 0])?, 1), Shape, &["[2, 0]"]);
        Ok(())
    });
}
