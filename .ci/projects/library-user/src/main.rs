//! Runs a library's op and kernel, and a kernel of its own that calls the library.

mod kernels;

use warpcraft::prelude::*;

fn main() -> warpcraft::Result<()> {
    let (device, grid) = (Device::best()?, Grid::covering(3));
    let x = DeviceVec::from_slice(&device, &[1.0f32, 2.0, 4.0])?;
    let mut y = DeviceVec::zeros(&device, 3)?;
    library::reversed::launch(&device, grid, &x.map(library::Cube)?, &mut y)?;
    kernels::add_cubes::launch(&device, grid, &x, &mut y)?;
    assert_eq!(y.to_vec()?, [65.0, 16.0, 65.0]);
    println!("Ran on {device}");
    Ok(())
}
