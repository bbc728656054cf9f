//! Prints from the GPU.

mod kernels;

use warpcraft::prelude::*;

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let mut greetings = DeviceVec::zeros(&device, 1)?;
    kernels::hello::launch(&device, Grid::new(2, 3), &mut greetings)?;
    // The lines appear when the host next waits, as it does here.
    assert_eq!(greetings.to_vec()?, [6]);
    println!("Six threads of {device} said hello.");
    Ok(())
}
