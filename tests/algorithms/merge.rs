//! Sorts and merges by a comparator, and searches.

use crate::common::*;
use crate::kernels::{Broken, HighBits, Point};
use crate::test_each_number;
use warpcraft::ErrorKind::InvalidArgument;
use warpcraft::Order::Ascending;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// Sorts from the second value on, under an order with ties.
pub fn check_sort(device: &Device, values: &[u32]) -> Result<()> {
    let (mut ours, mut wanted, first) =
        (DeviceVec::from_slice(device, values)?, values.to_vec(), values.len().min(1));
    ours.slice_mut(first..)?.sort_by(HighBits(24))?;
    wanted[first..].sort_by_key(|x| x >> 24);
    assert_same_bits(&ours.to_vec()?, &wanted);
    assert!(ours.slice(first..)?.is_sorted_by(HighBits(24))?);
    Ok(())
}

#[test]
fn sorts_are_stable_at_any_length() {
    on_each_device(|device| {
        let lens = around(&[34, 8449]).into_iter().chain([33_793, 33_794, sized(device, 70_000, 1_000_003)]);
        lens.into_iter().try_for_each(|len| check_sort(device, &random_bits(len, len as u64)))
    });
}

#[test]
fn zipped_columns_sort_and_merge_together() {
    on_each_device(|device| {
        let len = sized(device, 7000, 100_000);
        let (keys, points) = (random_bits::<u8>(len, 1), random_bits::<Point>(len, 2));
        let (mut k, mut p) = (DeviceVec::from_slice(device, &keys)?, DeviceVec::from_slice(device, &points)?);
        zip((k.slice_mut(..900)?, p.slice_mut(..900)?)).sort_by(HighBits(3))?;
        zip((k.slice_mut(900..)?, p.slice_mut(900..)?)).sort_by(HighBits(3))?;
        let (k, p) = zip((k.slice(..900)?, p.slice(..900)?))
            .merge_by(zip((k.slice(900..)?, p.slice(900..)?)), HighBits(3))?;
        let wanted = stable_order(&Vec::from_iter(keys.iter().map(|key| key >> 3)), Ascending);
        assert_eq!(k.to_vec()?, picked(&keys, &wanted));
        assert_same_bits(&p.to_vec()?, &picked(&points, &wanted));
        Ok(())
    });
}

/// The wait may be an error that says `cause`, but every value must still be there.
#[track_caller]
fn assert_nothing_lost(result: &DeviceVec<u32>, mut values: Vec<u32>, cause: &str) -> bool {
    let waited = result.device().synchronize();
    let mut found = result.to_vec().unwrap();
    found.sort_unstable();
    values.sort_unstable();
    assert!(found == values);
    waited.map_err(|error| assert_error::<()>(Err(error), InvalidArgument, &[cause])).is_err()
}

#[test]
fn a_comparator_that_is_no_order_loses_nothing() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let long = random_bits::<u32>(sized(device, 36_000, 500_000), 1);
        for (values, kind) in
            [(vec![7; 13], 0), (long[..5000].to_vec(), 0), (long[..5000].to_vec(), 1), (long.clone(), 2)]
        {
            let mut ours = DeviceVec::from_slice(device, &values)?;
            ours.sort_by(Broken(kind))?;
            let reported = assert_nothing_lost(&ours, values, "no strict weak order");
            assert_eq!(reported, kind == 2 && (device.is_gpu() || device.is_simulator()));
        }
        let unsorted = DeviceVec::from_slice(device, &long)?;
        assert_nothing_lost(&unsorted.slice(..9999)?.merge(unsorted.slice(9999..)?)?, long, "not sorted");
        Ok(())
    });
}

#[test]
fn splits_are_the_same_whichever_launch_and_however_many_lanes_find_them() {
    for multiprocessors in [1, 200] {
        for device in limited_devices(|limits| limits.multiprocessors = multiprocessors) {
            let values = random_bits::<u32>(sized(&device, 70_000, 3_000_000), 1);
            check_sort(&device, &values).unwrap();
            let unsorted = DeviceVec::from_slice(&device, &values).unwrap();
            let merged = unsorted.slice(..30_000).unwrap().merge(unsorted.slice(30_000..).unwrap()).unwrap();
            assert!(assert_nothing_lost(&merged, values, "not sorted"));
        }
    }
}

fn numbers_merge_and_are_found<T: Number>(device: &Device) -> Result<()> {
    let sorted = |values: &[T]| picked(values, &stable_order(values, Ascending));
    let all = with_ties::<T>(sized(device, 8600, 100_000), 1);
    for (split, end) in [(0, 0), (0, 5), (5, 5), (1, 40), (700, all.len())] {
        let [a, b] =
            [&all[..split], &all[split..end]].map(|part| DeviceVec::from_slice(device, &sorted(part)));
        assert_same_bits(&a?.merge(b?)?.to_vec()?, &sorted(&all[..end]));
    }
    let (haystack, needles) = (sorted(&all[..300]), &all[200..500]);
    let ours = DeviceVec::from_slice(device, &haystack)?;
    assert!(
        ours.is_sorted()?
            && !ours.as_view().reverse_axis(Axis(0))?.is_sorted()?
            && ours.slice(..0)?.is_sorted()?
    );
    for (side, before) in
        [(Side::Left, std::cmp::Ordering::is_lt as fn(_) -> _), (Side::Right, std::cmp::Ordering::is_le)]
    {
        let wanted = needles
            .iter()
            .map(|needle| haystack.partition_point(|x| before(compare(Ascending, x, needle))) as u64);
        assert!(
            ours.search_sorted(DeviceVec::from_slice(device, needles)?, side)?
                .to_vec()?
                .into_iter()
                .eq(wanted)
        );
    }
    Ok(())
}
test_each_number!(numbers_merge_and_are_found: u8 i16 bf16 i32 f32 u64 f64);

#[test]
fn needles_are_found_in_tables_of_any_size() {
    on_each_device(|device| {
        let mut needles = random_bits::<u32>(sized_for_each(device, [21_000, 300_000, 3_000_000]), 1);
        needles[..2].copy_from_slice(&[0, u32::MAX]);
        let ours = DeviceVec::from_slice(device, &needles)?;
        for len in [0, 1, 1023, 1024, 100_003] {
            let mut table = Vec::from_iter(needles.iter().copied().cycle().take(len));
            table.sort_unstable();
            let sorted = DeviceVec::from_slice(device, &table)?;
            for side in [Side::Left, Side::Right] {
                let place = |&needle: &u32| {
                    table.partition_point(|&x| x < needle || side == Side::Right && x == needle) as u64
                };
                assert_same_bits(
                    &sorted.search_sorted(&ours, side)?.to_vec()?,
                    &Vec::from_iter(needles.iter().map(place)),
                );
            }
        }
        Ok(())
    });
}

#[test]
fn one_fall_anywhere_is_seen() {
    on_each_device(|device| {
        let mut flag = DeviceVec::zeros(device, 1)?;
        for fall in [1, 255, 256, 2048, 4999] {
            let mut x = DeviceVec::<u32>::arange(device, 5000)?;
            x.slice_mut(fall - 1..fall)?.fill(9999)?;
            x.is_sorted_into(&mut flag)?;
            assert_eq!(flag.to_vec()?, [0]);
            x.slice(fall..)?.is_sorted_by_into(HighBits(0), &mut flag)?;
            assert_eq!(flag.to_vec()?, [1]);
        }
        Ok(())
    });
}
