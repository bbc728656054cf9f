//! Map, reduce, transpose and sort on the best device, each checked and timed.

use rayon::prelude::*;
use warpcraft::Result;
use warpcraft::prelude::*;

/// Runs `work` once to load its kernels, then prints the time of a second run.
fn show(device: &Device, name: &str, bytes: usize, mut work: impl FnMut() -> Result<f64>) -> Result<()> {
    work()?;
    let seconds = work()?;
    println!("{name:10} {:9.3} ms {:8.1} GB/s", seconds * 1e3, bytes as f64 / seconds / 1e9);
    device.synchronize()
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let side = if device.is_gpu() {
        8192
    } else if device.is_simulator() {
        256
    } else {
        2048
    };
    let (len, bytes) = (side * side, 4 * side * side);
    println!(
        "{device}: {} multiprocessors, {:.0} GiB; {len} elements of f32",
        device.multiprocessors(),
        device.total_memory() as f64 / f64::from(1 << 30)
    );
    let seconds = |work: &mut dyn FnMut() -> Result<()>| device.time(work).map(|time| time.as_secs_f64());

    let (mut x, mut y) = (DeviceVec::<f32>::zeros(&device, len)?, DeviceVec::zeros(&device, len)?);
    x.fill_uniform(0.0..1.0, 1)?;
    let mut host = x.to_vec()?;

    show(&device, "map", 2 * bytes, || seconds(&mut || x.map_into(ops::Neg, &mut y)))?;
    assert!(y.to_vec()?.par_iter().zip(&host).all(|(y, x)| *y == -x));

    let mut sum = 0.0;
    show(&device, "reduce", bytes, || seconds(&mut || x.sum().map(|found| sum = found)))?;
    assert!((f64::from(sum) / host.par_iter().map(|&x| f64::from(x)).sum::<f64>() - 1.0).abs() < 1e-5);

    show(&device, "transpose", 2 * bytes, || seconds(&mut || x.view([side, side])?.transpose_into(&mut y)))?;
    assert!(y.to_vec()?.par_iter().enumerate().all(|(i, y)| *y == host[i % side * side + i / side]));

    show(&device, "sort", 2 * bytes, || y.copy_from(&x).and(seconds(&mut || y.sort())))?;
    host.par_sort_unstable_by(f32::total_cmp);
    assert!(y.to_vec()? == host);

    println!("All four results are right.");
    Ok(())
}
