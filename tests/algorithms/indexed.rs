//! Gather, scatter and reverse.

use crate::common::*;
use crate::kernels::Point;
use crate::test_each_number;
use rand::prelude::*;
use std::fmt::Debug;
use warpcraft::ErrorKind::{DeviceMismatch, InvalidArgument, Shape};
use warpcraft::kernel::AtomicNumber;
use warpcraft::prelude::*;
use warpcraft::{Number, Pod, Result};

/// Gathers rows in a random order, and scatters them back.
fn there_and_back<T: Pod + Debug>(device: &Device, [rows, row]: [usize; 2], offset: usize) -> Result<()> {
    let (values, mut order) = (random_bits::<T>(offset + rows * row, 1), Vec::from_iter(0..rows as u32));
    order.shuffle(&mut rng(2));
    let (x, indices) = (DeviceVec::from_slice(device, &values)?, DeviceVec::from_slice(device, &order)?);
    let gathered = x.slice(offset..)?.view([rows, row])?.gather(&indices)?;
    let wanted =
        Vec::from_iter(order.iter().flat_map(|&i| &values[offset + i as usize * row..][..row]).copied());
    assert_eq!(gathered.shape(), [rows, row]);
    assert_same_bits(&gathered.to_vec()?, &wanted);
    let mut back = DeviceArray::<T>::zeros(device, [rows, row])?;
    back.scatter(indices.cast::<i64>()?, &gathered)?;
    assert_same_bits(&back.to_vec()?, &values[offset..]);
    Ok(())
}

#[test]
fn elements_and_rows_of_any_size() {
    on_each_device(|device| {
        for (shape, offset) in [
            ([0, 3], 0),
            ([3, 0], 0),
            ([1025, 1], 0),
            ([1023, 1], 1),
            ([70, 4], 0),
            ([70, 4], 1),
            ([9, 130], 2),
        ] {
            there_and_back::<u8>(device, shape, offset)?;
            there_and_back::<f64>(device, shape, offset)?;
            there_and_back::<Point>(device, shape, offset)?;
        }
        Ok(())
    });
}

#[test]
fn zips_views_and_repeated_indices() {
    on_each_device(|device| {
        let (mut a, mut b) =
            (DeviceVec::<u8>::arange(device, 4)?, DeviceVec::from_slice(device, &[0.5, 1.5, 2.5, 3.5])?);
        let indices = DeviceArray::from_slice(device, [2, 2], &[3u64, 0, 3, 1])?;
        let (x, y) = zip((a.as_view().reverse_axis(Axis(0))?, &b)).gather(indices.t())?;
        assert_eq!(
            (x.shape(), x.to_vec()?, y.to_vec()?),
            (&[2, 2][..], vec![0, 0, 3, 2], vec![3.5, 3.5, 0.5, 1.5])
        );
        zip((&mut a, &mut b)).reverse()?;
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![3, 2, 1, 0], vec![3.5, 2.5, 1.5, 0.5]));
        a.view_mut([2, 2])?.t().reverse()?;
        a.scatter(&indices, DeviceVec::from_slice(device, &[7, 8, 9, 6])?)?;
        assert!(matches!(a.to_vec()?[..], [8, 6, 2, 7 | 9]));
        Ok(())
    });
}

fn additions_all_count<T: AtomicNumber>(device: &Device) -> Result<()> {
    let (indices, mut wanted) =
        (Vec::from_iter(random_bits::<u32>(3000, 1).iter().map(|i| i % 10)), [T::ONE; 20]);
    let values = Vec::from_iter(random_bits::<u8>(6000, 2).iter().map(|x| x.cast::<T>()));
    values.iter().enumerate().for_each(|(i, &x)| wanted[2 * indices[i / 2] as usize + i % 2] += x);
    let mut sums = DeviceArray::filled(device, [10, 2], T::ONE)?;
    sums.scatter_add(DeviceVec::from_slice(device, &indices)?, DeviceVec::from_slice(device, &values)?)?;
    assert_eq!(sums.to_vec()?, wanted);
    Ok(())
}
test_each_number!(additions_all_count: u32 i32 u64 i64 f32 f64);

fn additions_to_few_or_popular_places<T: AtomicNumber>(device: &Device) -> Result<()> {
    let len = sized(device, 9000, 1_000_000);
    let (bits, values) =
        (random_bits::<u32>(len, 1), Vec::from_iter((0..len).map(|i| (i as u32 % 5).cast::<T>())));
    let patterns: [fn(usize, u32) -> u32; 5] =
        [|_, _| 7, |_, x| x % 3, |i, _| i as u32 / 50, |_, x| x >> (x & 31), |_, x| x];
    for pattern in patterns {
        let indices = Vec::from_iter((0..len).map(|i| pattern(i, bits[i]) % 100_003));
        let (mut sums, mut wanted) = (DeviceVec::<T>::zeros(device, 100_003)?, vec![T::ZERO; 100_003]);
        indices.iter().zip(&values).for_each(|(&index, &x)| wanted[index as usize] += x);
        sums.scatter_add(DeviceVec::from_slice(device, &indices)?, DeviceVec::from_slice(device, &values)?)?;
        assert_same_bits(&sums.to_vec()?, &wanted);
    }
    Ok(())
}
test_each_number!(additions_to_few_or_popular_places: i64 f32);

#[test]
fn a_bad_index_is_skipped_and_reported_once() {
    on_each_device(|device| {
        let (other, device) = (device, &device.fork()?);
        let (mut x, mut out) =
            (DeviceVec::from_slice(device, &[10, 11, 12])?, DeviceVec::filled(device, 2, 5)?);
        let [past, negative] = [3i64, -1].map(|bad| DeviceVec::from_slice(device, &[bad, 1]).unwrap());
        let gathered = x.gather(&past)?;
        assert_error(gathered.to_vec(), InvalidArgument, &["index 3", "length 3"]);
        assert_eq!(gathered.to_vec()?, [0, 11]);
        x.gather_into(&negative, &mut out)?;
        assert_error(x.sum(), InvalidArgument, &["index -1"]);
        assert_eq!(out.to_vec()?, [5, 11]);
        x.scatter(&past, out.slice(..1)?)?;
        x.scatter_add(&negative, &out)?;
        assert_error(device.synchronize(), InvalidArgument, &["index -1"]);
        assert_eq!(x.to_vec()?, [10, 16, 12]);
        x.slice(..0)?.gather(DeviceVec::filled(device, 1, u64::MAX)?)?;
        assert_error(device.synchronize(), InvalidArgument, &["18446744073709551615", "length 0"]);

        assert_error(x.scatter(&past, x.try_clone()?), Shape, &["[3]", "[2]"]);
        assert_error(x.slice(..1)?.view([])?.gather(&past), Shape, &["no axis 0"]);
        assert_error(x.gather(DeviceVec::<u32>::zeros(other, 1)?), DeviceMismatch, &["indices"]);
        Ok(())
    });
}
