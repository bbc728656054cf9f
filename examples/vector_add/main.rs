//! Adds two vectors of 2,000,000,000 floats on a GPU with room for them, and smaller ones elsewhere.
//! An argument chooses another length.

mod kernels;

use warpcraft::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::best()?;
    let len = match std::env::args().nth(1) {
        Some(text) => {
            text.parse().map_err(|_| format!("the argument is a length, and {text:?} is not one"))?
        }
        None if device.is_gpu() => 2_000_000_000.min(device.free_memory()? / 13),
        None if device.is_simulator() => 100_000,
        None => 10_000_000,
    };
    let [mut a, mut b, mut sum] = [
        DeviceVec::<f32>::zeros(&device, len)?,
        DeviceVec::zeros(&device, len)?,
        DeviceVec::zeros(&device, len)?,
    ];
    a.fill_uniform(1.0..2.0, 1)?;
    b.fill_uniform(1.0..2.0, 2)?;

    // The first launch has the driver compile the kernel.
    let mut add = || kernels::add::launch(&device, Grid::covering(len), &a, &b, &mut sum);
    add()?;
    let time = device.time(add)?;
    println!(
        "{device} added {len} floats in {time:.2?}: {:.0} GB/s",
        12e-9 * len as f64 / time.as_secs_f64()
    );

    // The host checks a sample, and the built-in map checks every element.
    let sample = |data: &DeviceVec<f32>| data.as_view().slice_axis(Axis(0), .., -1009)?.to_vec();
    assert!(sample(&a)?.iter().zip(sample(&b)?).map(|(a, b)| a + b).eq(sample(&sum)?));
    zip((&mut a, &b)).map_in_place(ops::Add)?;
    zip((&mut a, &sum)).map_in_place(ops::Sub)?;
    assert_eq!(a.count_nonzero()?, 0);
    Ok(())
}
