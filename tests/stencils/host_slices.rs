//! The CPU and the simulator work on the caller's own memory.

use crate::common::{assert_error, gpu};
use crate::kernels::{BlurX, BlurY};
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Result};

#[test]
fn algorithms_read_and_write_host_slices_where_they_lie() -> Result<()> {
    for device in [Device::cpu(), Device::simulator()] {
        let (pixels, mut results) = ([255u8, 90, 0, 0, 0, 0, 0], [7u8; 8]);
        let input = DeviceSlice::from_host(&device, &pixels[1..])?;
        assert_eq!((input.as_ptr(), input.sum()?), (&raw const pixels[1], 90));
        let mut output = DeviceSliceMut::from_host_mut(&device, &mut results[1..7])?;
        input
            .view([2, 3])?
            .stencil(BlurX, Edge::Clamp)
            .then(BlurY)
            .realize_into(Schedule::default(), &mut output)?;
        output.sort()?;
        assert_eq!(results, [7, 0, 0, 10, 20, 20, 40, 7]);
        assert_eq!(DeviceSlice::<u64>::from_host(&device, &[])?.sum()?, 0);
    }
    Ok(())
}

#[test]
fn a_gpu_refuses_a_host_slice() {
    let Some(gpu) = gpu() else { return };
    assert_error(DeviceSlice::from_host(&gpu, &[1u8]), ErrorKind::DeviceMismatch, &["from_slice"]);
    assert_error(DeviceSliceMut::from_host_mut(&gpu, &mut [1u8]), ErrorKind::DeviceMismatch, &["cuda:"]);
}
