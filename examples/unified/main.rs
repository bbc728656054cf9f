//! Scales 1-D, 2-D and 3-D data in unified memory, which the host reads and writes as a slice.

mod kernels;

use kernels::{scale_line, scale_planes, scale_rows};
use warpcraft::prelude::*;

const LEN: usize = 60_000;

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let factors = UnifiedVec::<f32>::arange(&device, 200)?;
    let mut data = UnifiedVec::<f32>::zeros(&device, LEN)?;

    data.as_mut_slice()?.fill(1.5);
    data.prefetch()?;
    scale_line::launch(&device, Grid::covering(LEN), 2.0, &mut data)?;
    assert!(data.as_slice()?.iter().all(|&x| x == 3.0));

    let image = [200, 300];
    scale_rows::launch(&device, Grid::covering(image), &factors, &mut data.view_mut(image)?)?;
    assert!(data.as_slice()?.chunks(300).zip(0..).all(|(row, i)| row == [3.0 * i as f32; 300]));

    let volume = [30, 40, 50];
    data.as_mut_slice()?.fill(0.5);
    scale_planes::launch(&device, Grid::covering(volume), &factors, &mut data.view_mut(volume)?)?;
    assert!(data.as_slice()?.chunks(2000).zip(0..).all(|(plane, i)| plane == [0.5 * i as f32; 2000]));

    println!("{device} scaled {LEN} floats as a line, as {image:?} and as {volume:?}.");
    Ok(())
}
