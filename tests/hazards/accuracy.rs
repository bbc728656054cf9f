//! An `f32` that counts by ones stops at 2²⁴. These inputs get there with few elements.

use crate::common::*;
use approx::assert_relative_eq;
use warpcraft::Result;
use warpcraft::prelude::*;

const HEAD: usize = 1 << 15;
const ONES: usize = 10_000;
const TOTAL: f32 = ((1 << 24) + ONES) as f32;
/// One thread may add a few dozen elements in turn.
const TOLERANCE: f32 = 1e-5;

/// A head that adds up to 2²⁴, and then ones.
fn input(device: &Device) -> Result<DeviceVec<f32>> {
    let mut x = DeviceVec::filled(device, HEAD + ONES, 1.0)?;
    x.slice_mut(..HEAD)?.fill(((1 << 24) / HEAD) as f32).map(|()| x)
}

#[test]
fn reductions_count_on() {
    on_each_device(|device| {
        let x = input(device)?;
        let twice = x.as_view().broadcast([2, x.len()])?;
        let totals = [
            x.sum()?,
            x.dot(DeviceVec::filled(device, x.len(), 1.0)?)?,
            twice.reduce_axis(Axis(1), ops::Sum)?.min()?,
            twice.transpose()?.reduce_axis(Axis(0), ops::Sum)?.min()?,
        ];
        assert_relative_eq!(totals[..], [TOTAL; 4], max_relative = TOLERANCE);
        Ok(())
    });
}

fn check_scans(device: &Device) -> Result<()> {
    let (x, keys) = (input(device)?, DeviceVec::<u8>::zeros(device, HEAD + ONES)?);
    let totals = [
        x.inclusive_scan(ops::Sum)?.max()?,
        x.inclusive_scan_by_key(&keys, ops::Sum)?.max()?,
        x.reduce_by_key(&keys, ops::Sum)?.1.max()?,
        x.reduce_segments(DeviceVec::from_slice(device, &[0, x.len() as u32])?, ops::Sum)?.max()?,
    ];
    assert_relative_eq!(totals[..], [TOTAL; 4], max_relative = TOLERANCE);
    Ok(())
}

#[test]
fn scans_and_groups_count_on() {
    on_each_device(check_scans);
}
