//! Clusters points by k-means. Both steps reduce over broadcast views, so nothing of size n × k × d is ever made.

mod kernels;

use kernels::{Distance, MemberMean};
use warpcraft::prelude::*;

const K: usize = 8;
const D: usize = 16;
const ROUNDS: usize = 4;

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let n = K * if device.is_gpu() {
        250_000
    } else if device.is_simulator() {
        100
    } else {
        5000
    };

    // Point `i` lies around true centre `i % K`.
    let (mut truth, mut points) =
        (DeviceArray::<f32>::zeros(&device, [K, D])?, DeviceArray::<f32>::zeros(&device, [n, D])?);
    truth.fill_uniform(-10.0..10.0, 1)?;
    points.fill_normal(0.0, 1.0, 2)?;
    zip((points.view_mut([n / K, K, D])?, &truth)).map_in_place(ops::Add)?;

    let mut centres = points.as_view().slice_axis(Axis(0), ..K, 1)?.copied()?;
    let (mut distances, mut labels) =
        (DeviceArray::zeros(&device, [n, K])?, DeviceVec::<u32>::zeros(&device, n)?);
    let (points, clusters) = (points.view([n, 1, D])?, DeviceVec::<u32>::arange(&device, K)?);
    for round in 1..=ROUNDS {
        let time = device.time(|| {
            zip((points, centres.view([1, K, D])?)).reduce_axis_into(Axis(2), Distance, &mut distances)?;
            distances.argmin_axis_into(Axis(1), &mut labels)?;
            zip((points, labels.view([n, 1, 1])?, clusters.view([1, K, 1])?)).reduce_axis_into(
                Axis(0),
                MemberMean,
                &mut centres,
            )
        })?;
        let spread = distances.reduce_axis(Axis(1), ops::Min)?.mean()?;
        println!("round {round}: {time:9.2?}, mean squared distance {spread:.3}");
    }

    assert!(labels.to_vec()?.iter().enumerate().all(|(i, &label)| label as usize == i % K));
    let error = zip((&centres, &truth)).map(ops::Sub)?.map(ops::Abs)?.max()?;
    assert!(error < 5.0 / ((n / K) as f32).sqrt());
    println!("{device} found the {K} centres of {n} points in {D} dimensions to within {error:.4}.");
    Ok(())
}
