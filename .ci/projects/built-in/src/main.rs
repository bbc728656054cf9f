//! Uses only built-in algorithms, so it has no build script and needs no rust-src.

use warpcraft::prelude::*;

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let x = DeviceVec::from_slice(&device, &[3.0f32, -1.0, 2.0, 4.0])?;
    let mut squares = zip((&x, &x)).map(ops::Mul)?;
    squares.sort()?;
    assert_eq!(squares.view([2, 2])?.transpose()?.to_vec()?, [1.0, 9.0, 4.0, 16.0]);
    assert_eq!(squares.sum()?, 30.0);
    println!("Ran on {device}");
    Ok(())
}
