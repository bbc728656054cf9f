use crate::common::*;
use crate::test_each_number;
use std::cmp::Ordering;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// Sorts `values` from `offset` on, and checks the order against `std`'s and that no bit has changed.
pub fn check<T: Number>(device: &Device, values: &[T], offset: usize, descending: bool) -> Result<()> {
    let order = |a: &T, b: &T| compare(Order::Ascending, a, b);
    let mut wanted = values.to_vec();
    wanted[offset..].sort_by(|a, b| if descending { order(b, a) } else { order(a, b) });
    let mut keys = DeviceVec::from_slice(device, values)?;
    if descending { keys.slice_mut(offset..)?.sort_descending() } else { keys.slice_mut(offset..)?.sort() }?;
    let mut found = keys.to_vec()?;
    let misplaced = found.iter().zip(&wanted).position(|(a, b)| order(a, b) != Ordering::Equal);
    assert_eq!(misplaced, None, "among {} keys", values.len());
    for keys in [&mut found, &mut wanted] {
        keys.sort_by(|a, b| bytemuck::bytes_of(a).cmp(bytemuck::bytes_of(b)));
    }
    assert_same_bits(&found, &wanted);
    Ok(())
}

#[test]
fn known_answers() {
    on_each_device(|device| {
        let mut keys = UnifiedVec::from_slice(device, &[5, 1, 9, 3, 7])?;
        keys.sort()?;
        assert_eq!(keys.as_slice()?, [1, 3, 5, 7, 9]);
        keys.sort_descending()?;
        assert_eq!(keys.as_slice()?, [9, 7, 5, 3, 1]);
        Ok(())
    });
}

fn any_bits_either_way<T: Number>(device: &Device) -> Result<()> {
    let mut values = random_bits::<T>(if device.is_simulator() { 13_000 } else { 200_000 }, 1);
    values[5..9].copy_from_slice(&[T::HIGHEST, T::ZERO, T::LOWEST, T::HIGHEST]);
    check(device, &values, 0, false)?;
    check(device, &values, 1, true)
}
test_each_number!(any_bits_either_way);

/// One block sorts up to 9216 keys, with 17 to a thread.
fn lengths_around_tile_edges<T: Number>(device: &Device) -> Result<()> {
    around(&[17, 544, 9216])
        .into_iter()
        .try_for_each(|len| check(device, &random_bits::<T>(len, len as u64), 0, false))
}
test_each_number!(lengths_around_tile_edges: u8 i16 f32 u64);

#[test]
fn every_nan_comes_last_whatever_its_sign() {
    on_each_device(|device| {
        let mut values = Vec::from_iter((0..200).map(|i| (i * 37 % 101 - 50) as f32));
        values
            .iter_mut()
            .step_by(9)
            .zip(1..)
            .for_each(|(x, i)| *x = f32::from_bits(0x7f80_0000 | i << 31 | i));
        values[1..6].copy_from_slice(&[
            -0.0,
            f32::NEG_INFINITY,
            f32::INFINITY,
            f32::from_bits(u32::MAX),
            f32::from_bits(u32::MAX >> 1),
        ]);
        check(device, &values, 0, false)?;
        check(device, &values, 0, true)
    });
}

#[test]
fn a_view_is_sorted_in_its_own_order_and_its_gaps_stay() {
    on_each_device(|device| {
        let mut x = DeviceVec::from_slice(device, &[5, 0, 1, 0, 9, 0, 3])?;
        x.as_view_mut().slice_axis(Axis(0), .., -2)?.sort()?;
        assert_eq!(x.to_vec()?, [9, 0, 5, 0, 3, 0, 1]);
        Ok(())
    });
}
