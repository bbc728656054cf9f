use crate::common::*;
use std::fmt::Debug;
use warpcraft::prelude::*;
use warpcraft::{Pod, Result};

/// Transposes from and to these offsets, and checks the elements around the result too.
pub fn check<T: Pod + Debug>(
    device: &Device,
    [rows, columns]: [usize; 2],
    [from, to]: [usize; 2],
) -> Result<()> {
    let len = rows * columns;
    let (values, mut wanted) = (random_bits::<T>(from + len, 1), random_bits::<T>(to + len + 20, 2));
    let (x, mut y) = (DeviceVec::from_slice(device, &values)?, DeviceVec::from_slice(device, &wanted)?);
    x.slice(from..)?.view([rows, columns])?.transpose_into(y.slice_mut(to..to + len)?)?;
    (0..len).for_each(|i| wanted[to + i] = values[from + i % rows * columns + i / rows]);
    assert_same_bits(&y.to_vec()?, &wanted);
    Ok(())
}

/// Small arrays are copied directly, unless the tuning says otherwise.
fn with_and_without_tiles(test: impl Fn(&Device) -> Result<()>) {
    on_each_device(&test);
    limited_devices(|limits| limits.tuning.direct_copy_below = 0).iter().try_for_each(test).unwrap();
}

#[test]
fn known_answer() {
    on_each_device(|device| {
        let t = DeviceVec::<f32>::arange(device, 10)?.view([2, 5])?.transpose()?;
        assert_eq!(t.shape(), [5, 2]);
        assert_eq!(t.to_vec()?, [0., 5., 1., 6., 2., 7., 3., 8., 4., 9.]);
        Ok(())
    });
}

#[test]
fn shapes_around_tile_edges() {
    with_and_without_tiles(|device| {
        let sides = around(&[64, 128]);
        sides.iter().try_for_each(|&rows| {
            sides.iter().try_for_each(|&columns| check::<f32>(device, [rows, columns], [0, 0]))
        })
    });
}

#[test]
fn every_element_size_shape_and_offset() {
    fn sizes<T: Pod + Debug>(device: &Device) -> Result<()> {
        for shape in [[272, 208], [67, 131], [515, 197], [3, 3001], [3001, 3]] {
            [[0, 0], [1, 0], [0, 3]]
                .into_iter()
                .try_for_each(|offsets| check::<T>(device, shape, offsets))?;
        }
        Ok(())
    }
    with_and_without_tiles(|device| {
        sizes::<u8>(device)?;
        sizes::<u16>(device)?;
        sizes::<u32>(device)?;
        sizes::<u64>(device)?;
        sizes::<u128>(device)?;
        sizes::<[u8; 3]>(device)?;
        sizes::<[u8; 4]>(device)?;
        sizes::<[u32; 3]>(device)?;
        check::<[u8; 5001]>(device, [3, 4], [1, 0])
    });
}

#[test]
fn more_rows_than_a_grid_is_tall() {
    on_each_device(|device| {
        let rows = if device.is_simulator() { 65_537 } else { 1_048_561 };
        check::<f32>(device, [rows, 4], [0, 0]).and(check::<f32>(device, [4, rows], [0, 0]))
    });
}

#[test]
fn a_batch_of_aligned_matrices() {
    on_each_device(|device| {
        let values =
            ndarray::Array::from_shape_vec([2, 80, 3, 96], random_bits::<u16>(2 * 80 * 3 * 96, 1)).unwrap();
        let found = DeviceArray::from_ndarray(device, &values)?.permute([2, 3, 0, 1])?;
        assert_eq!(found.to_ndarray()?, values.permuted_axes([2, 3, 0, 1]).into_dyn());
        Ok(())
    });
}
