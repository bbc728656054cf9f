//! Climbs from a naive transpose to a fast one. The device gives each rung's speed, and the simulator the reason.

mod kernels;

use kernels::{TILE, naive, tiled};
use warpcraft::Result;
use warpcraft::prelude::*;

type Rung = fn(&Device, &DeviceArray<f32>, &mut DeviceArray<f32>) -> Result<()>;

macro_rules! tiled {
    ($pad:literal, $rows:literal) => {
        |device, input, output| {
            let tiles = (input.shape()[1].div_ceil(TILE), input.shape()[0].div_ceil(TILE));
            tiled::<$pad, $rows>::launch(device, Grid::new(tiles, (TILE, TILE / $rows)), input, output)
        }
    };
}

const RUNGS: [(&str, Rung); 8] = [
    ("naive", |device, input, output| naive::launch(device, Grid::covering(output.len()), input, output)),
    ("shared tile", tiled!(0, 1)),
    ("padded tile", tiled!(1, 1)),
    ("2 rows a thread", tiled!(1, 2)),
    ("4 rows a thread", tiled!(1, 4)),
    ("8 rows a thread", tiled!(1, 8)),
    ("16 rows a thread", tiled!(1, 16)),
    ("built in", |_, input, output| input.transpose_into(output)),
];

/// Hands `measure` a way to run the rung on a matrix of this shape, and checks the result.
fn climb<T>(
    device: &Device,
    rung: Rung,
    [rows, columns]: [usize; 2],
    measure: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<T>,
) -> Result<T> {
    let (mut input, mut output) =
        (DeviceArray::zeros(device, [rows, columns])?, DeviceArray::zeros(device, [columns, rows])?);
    input.fill_uniform(1.0..2.0, 0)?;
    let measured = measure(&mut || rung(device, &input, &mut output))?;
    assert!(!zip((&output, input.t())).map(ops::Sub)?.any()?);
    Ok(measured)
}

fn main() -> Result<()> {
    let (device, simulator) = (Device::best()?, Device::simulator());
    let side = if device.is_gpu() { 8192 } else { 200 };
    println!("Speed on {device} at {side} × {side}; counts from the simulator at 64 × 64.");
    println!("{:18}{:>10}{:>14}{:>16}", "", "GB/s", "uncoalesced", "bank conflicts");
    for (name, rung) in RUNGS {
        let time = climb(&device, rung, [side, side], |run| run().and(device.time(run)))?;
        let counts = climb(&simulator, rung, [64, 64], |run| simulator.count_accesses(run))?;
        let speed = 8e-9 * (side * side) as f64 / time.as_secs_f64();
        println!("{name:18}{speed:10.2}{:14}{:16}", counts.uncoalesced, counts.bank_conflicts);
    }
    Ok(())
}
