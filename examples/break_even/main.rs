//! From what size does the GPU beat the CPU, with and without moving the data? Prints a table, and draws
//! `break_even.svg`, or the file that an argument names.

use plotters::prelude::*;
use std::time::Instant;
use warpcraft::expr::*;
use warpcraft::prelude::*;
use warpcraft::{Float, Number, PinnedVec};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WAYS: [&str; 4] = ["CPU", "device", "from pinned memory", "from ordinary memory"];

/// The best microseconds of a few runs by the host's clock, each waited for.
fn best(device: &Device, mut work: impl FnMut() -> warpcraft::Result<()>) -> Result<f64> {
    (0..5).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        work().and(device.synchronize())?;
        Ok(best.min(start.elapsed().as_secs_f64() * 1e6))
    })
}

/// The time of each of [`WAYS`] for `len` elements.
fn measure<T: Float>(device: &Device, len: usize) -> Result<[f64; 4]> {
    let cpu = Device::cpu();
    let axpy = |x: &DeviceVec<T>, y: &DeviceVec<T>, out: &mut DeviceVec<T>| {
        (x.lazy() * 2.cast::<T>() + y.lazy()).eval_into(out)
    };
    let (x, mut wanted) = (DeviceVec::<T>::arange(&cpu, len)?, DeviceVec::zeros(&cpu, len)?);
    let y = x.map::<_, (T,)>(ops::Neg)?;
    let on_cpu = best(&cpu, || axpy(&x, &y, &mut wanted))?;

    let (host_x, host_y) = (x.to_vec()?, y.to_vec()?);
    let (pinned_x, pinned_y) =
        (PinnedVec::from_slice(device, &host_x)?, PinnedVec::from_slice(device, &host_y)?);
    let (mut x, mut y) = (DeviceVec::from_slice(device, &host_x)?, DeviceVec::from_slice(device, &host_y)?);
    let (mut result, mut found) = (DeviceVec::zeros(device, len)?, PinnedVec::zeros(device, len)?);
    let resident = best(device, || axpy(&x, &y, &mut result))?;
    let pinned = best(device, || {
        x.copy_from(&pinned_x).and(y.copy_from(&pinned_y))?;
        axpy(&x, &y, &mut result).and(result.copy_to(&mut found))
    })?;
    let mut host_result = vec![T::ZERO; len];
    let ordinary = best(device, || {
        x.copy_from(&host_x).and(y.copy_from(&host_y))?;
        axpy(&x, &y, &mut result).and(result.copy_to(&mut host_result))
    })?;
    assert!(*found == wanted.to_vec()? && *found == host_x && host_result == host_x);
    Ok([on_cpu, resident, pinned, ordinary])
}

fn plot(path: &str, sizes: &[usize], tables: &[(&str, Vec<[f64; 4]>)]) -> Result<()> {
    let picture = SVGBackend::new(path, (1000, 450)).into_drawing_area();
    picture.fill(&WHITE)?;
    for (half, (name, times)) in picture.split_evenly((1, 2)).iter().zip(tables) {
        let (low, high) = times
            .iter()
            .flatten()
            .fold((f64::INFINITY, 0f64), |(low, high), &time| (low.min(time), high.max(time)));
        let mut chart = ChartBuilder::on(half);
        chart
            .caption(format!("a·x + y in {name}"), ("sans-serif", 20))
            .margin(15)
            .set_left_and_bottom_label_area_size(55);
        let mut chart = chart
            .build_cartesian_2d(sizes[0].ilog2()..sizes[sizes.len() - 1].ilog2(), (low..high).log_scale())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_desc("log₂ of the elements")
            .y_desc("microseconds")
            .draw()?;
        for (way, colour) in [BLUE, GREEN, RED, MAGENTA].into_iter().enumerate() {
            let line = LineSeries::new(
                sizes.iter().zip(times).map(|(len, times)| (len.ilog2(), times[way])),
                colour.stroke_width(2),
            );
            chart
                .draw_series(line)?
                .label(WAYS[way])
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE)
            .draw()?;
    }
    Ok(picture.present()?)
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let sizes =
        Vec::from_iter((8..=if device.is_gpu() { 26 } else { 14 }).step_by(2).map(|log| 1usize << log));
    let table = |measure: fn(&Device, usize) -> Result<[f64; 4]>| {
        sizes.iter().map(|&len| measure(&device, len)).collect::<Result<Vec<_>>>()
    };
    let tables = [("f32", table(measure::<f32>)?), ("f64", table(measure::<f64>)?)];

    println!("Microseconds for a·x + y on {} CPU threads and on {device}", Device::cpu().multiprocessors());
    for (name, times) in &tables {
        println!("\n{name:>10}{}", WAYS.map(|way| format!("{way:>22}")).concat());
        sizes.iter().zip(times).for_each(|(len, times)| {
            println!("{len:10}{}", times.map(|time| format!("{time:22.1}")).concat())
        });
        for way in 1..WAYS.len() {
            let wins = sizes.iter().zip(times).rev().take_while(|(_, times)| times[way] < times[0]).last();
            println!(
                "{} wins {}",
                WAYS[way],
                wins.map_or("at none of the largest sizes".into(), |(len, _)| format!(
                    "from {len} elements on"
                ))
            );
        }
    }
    let path = std::env::args().nth(1).unwrap_or("break_even.svg".into());
    plot(&path, &sizes, &tables).map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("\nThe plot is in {path}.");
    Ok(())
}
