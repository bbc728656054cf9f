//! Blurs a picture under several schedules and the tuner's, which differ in speed and not in one bit.
//!
//! `blur [INPUT.png [OUTPUT.png]]`. With no input it makes one. The output is `blurred.png` unless it is named.

mod kernels;
mod picture;

use kernels::{BlurX, BlurY};
use picture::Picture;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use warpcraft::prelude::*;

/// Prints each schedule's time on one channel, and returns the tuner's.
fn compare_schedules(channel: warpcraft::ArrayView<'_, u8>) -> warpcraft::Result<Schedule> {
    let (device, blur) = (channel.device(), channel.stencil(BlurX, Edge::Clamp).then(BlurY));
    let plain = Schedule::default().serial().vectorize(1).stages(Compute::Root);
    let tuned = blur.tune()?;
    let wanted = blur.realize(plain)?;
    for (name, schedule) in [
        ("plain loops", plain),
        ("vectorized", plain.vectorize(16)),
        ("and parallel", plain.vectorize(16).parallel(Axis(0))),
        (
            "and fused in tiles",
            plain.vectorize(16).parallel(Axis(0)).tile([32, 128]).stages(Compute::PerTile),
        ),
        ("default", Schedule::default()),
        ("tuned", tuned),
    ] {
        let mut out = blur.realize(schedule)?;
        let time = device.time(|| blur.realize_into(schedule, &mut out))?;
        assert!(!zip((&out, &wanted)).map(ops::Sub)?.any()?);
        println!("{name:20}{:10.3} ms", time.as_secs_f64() * 1e3);
    }
    println!("\nThe tuned loops:\n{}\n", blur.loop_nest(tuned)?);
    Ok(tuned)
}

fn run() -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let mut picture = match paths.next() {
        Some(path) => Picture::read(&path)
            .map_err(|cause| format!("cannot read {} as a PNG image: {cause}", path.display()))?,
        None if device.is_simulator() => Picture::rings(32, 12),
        // With no optimisation the CPU is a hundred times slower.
        None if cfg!(debug_assertions) && !device.is_gpu() => Picture::rings(160, 120),
        None => Picture::rings(4096, 3072),
    };
    let shape @ [height, width, channels] = picture.shape();
    println!("One channel of {width} × {height} on {device}:");

    // Rows are fastest when they are contiguous, so each channel gets a plane of its own.
    let planes = DeviceArray::from_slice(&device, shape, &picture.bytes)?.permute([2, 0, 1])?;
    let schedule = compare_schedules(planes.as_view().index_axis(Axis(0), 0)?)?;
    let mut blurred = DeviceArray::zeros(&device, planes.shape())?;
    for channel in 0..channels {
        let blur = planes.as_view().index_axis(Axis(0), channel)?.stencil(BlurX, Edge::Clamp).then(BlurY);
        blur.realize_into(schedule, blurred.as_view_mut().index_axis(Axis(0), channel)?)?;
    }
    picture.bytes = blurred.permute([1, 2, 0])?.to_vec()?;

    let path = paths.next().unwrap_or("blurred.png".into());
    picture.write(&path).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    println!("Wrote {}.", path.display());
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("blur: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
