//! Counts each particle's neighbours through a spatial hash: sort by cell, find each cell, then look in 27 of them.

mod kernels;

use kernels::{Cells, Particle, count_neighbours};
use rand::prelude::*;
use warpcraft::prelude::*;

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let (len, cells) =
        if device.is_gpu() { (2_000_000, Cells { side: 64 }) } else { (2000, Cells { side: 8 }) };
    let mut rng = StdRng::seed_from_u64(1);
    let places = Vec::from_iter((0..len).map(|_| rng.random::<Particle>()));
    let particles = DeviceVec::from_slice(&device, &places)?;

    let (mut keys, mut order) = (particles.map(cells)?, DeviceVec::<u32>::arange(&device, len)?);
    keys.sort_pairs(&mut order, Order::Ascending)?;
    let starts =
        keys.search_sorted(DeviceVec::arange(&device, cells.side.pow(3) as usize + 1)?, Side::Left)?;
    let (mut by_cell, mut counts) = (DeviceVec::zeros(&device, len)?, DeviceVec::zeros(&device, len)?);
    count_neighbours::launch(
        &device,
        Grid::covering(len),
        cells,
        &particles.gather(&order)?,
        &starts,
        &mut by_cell,
    )?;
    counts.scatter(&order, &by_cell)?;

    for (i, &count) in counts.to_vec()?.iter().enumerate().step_by(len / 100) {
        assert_eq!(
            count as usize,
            places.iter().filter(|&&other| cells.are_near(places[i], other)).count() - 1
        );
    }
    println!(
        "{len} particles on {device} have {:.1} neighbours each, and at most {}.",
        counts.mean()?,
        counts.max()?
    );
    println!("A search of all pairs on the CPU agrees for 100 of them.");
    Ok(())
}
