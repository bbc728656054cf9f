use crate::common::*;
use crate::kernels::{Hash, L2Norm};
use approx::assert_relative_eq;
use warpcraft::ErrorKind;
use warpcraft::prelude::*;

pub fn hash(values: impl IntoIterator<Item = u32>) -> (u64, u8) {
    values.into_iter().fold((0, 0), |(hash, count), x| {
        (hash.wrapping_mul(1_000_003).wrapping_add(x.into()), count.wrapping_add(1))
    })
}

#[test]
fn known_answers() {
    on_each_device(|device| {
        assert_relative_eq!(DeviceVec::<f32>::arange(device, 10)?.reduce(L2Norm)?, 16.881943);
        assert_relative_eq!(DeviceVec::<f64>::arange(device, 10)?.reduce(L2Norm)?, 285f64.sqrt());
        let narrow = DeviceVec::from_slice(device, &[200u8, 100, 50])?;
        assert_eq!((narrow.sum()?, narrow.product()?, narrow.dot(&narrow)?), (350, 1_000_000, 52_500));
        assert_eq!(DeviceVec::filled(device, 5000, f16::from_f32(60.0))?.sum()?, 300_000.0);
        assert_eq!(DeviceVec::from_slice(device, &[u64::MAX, 2])?.sum()?, 1);
        Ok(())
    });
}

#[test]
fn every_length_and_offset_against_std() {
    on_each_device(|device| {
        for len in around(&[4, 512, 4096, 8192, 65_536, 300_000]) {
            let values = random_bits::<u32>(len + 3, len as u64);
            let x = DeviceVec::from_slice(device, &values)?;
            for offset in [0, 3] {
                let (x, values) = (x.slice(offset..offset + len)?, &values[offset..offset + len]);
                assert_eq!(x.sum()?, values.iter().map(|&x| u64::from(x)).sum());
                assert_eq!(x.reduce(Hash)?, hash(values.iter().copied()), "order is kept at length {len}");
                assert_eq!(x.argmin().ok(), (0..len).min_by_key(|&i| values[i]));
                assert_eq!(x.max().ok(), values.iter().copied().max());
            }
        }
        Ok(())
    });
}

#[test]
fn a_float_sum_has_the_same_bits_at_any_address_and_on_every_run() {
    on_each_device(|device| {
        let values = Vec::from_iter(random_bits::<i32>(70_001, 4).into_iter().map(|x| x as f32));
        let first = DeviceVec::from_slice(device, &values)?.sum()?;
        let exact = values.iter().map(|&x| f64::from(x));
        assert!(
            (f64::from(first) - exact.clone().sum::<f64>()).abs() < 1e-7 * exact.map(f64::abs).sum::<f64>()
        );
        for offset in 0..5 {
            let mut x = DeviceVec::zeros(device, values.len() + offset)?;
            x.slice_mut(offset..)?.copy_from(&values)?;
            assert_eq!(x.slice(offset..)?.sum()?.to_bits(), first.to_bits());
        }
        Ok(())
    });
}

#[test]
fn nans_win_ties_go_first_and_an_identity_is_a_value() {
    on_each_device(|device| {
        let x = DeviceVec::from_slice(device, &[4.0, f32::NAN, 9.0, f32::NAN])?;
        assert!(x.max()?.is_nan() && x.min()?.is_nan());
        assert_eq!((x.argmax()?, x.argmin()?), (1, 1));
        let mut long = vec![1.0f32; 50_000];
        (long[20_001], long[20_002], long[45_000]) = (-f32::NAN, f32::NAN, f32::NAN);
        let long = DeviceVec::from_slice(device, &long)?;
        assert_eq!((long.argmax()?, long.argmin()?, long.slice(..20_000)?.argmax()?), (20_001, 20_001, 0));
        assert_eq!(long.view([2, 25_000])?.reduce_axis(Axis(1), ops::ArgMin)?.to_vec()?, [20_001, 20_000]);
        for len in [1, 5000] {
            let x = DeviceVec::filled(device, len, f32::INFINITY)?;
            assert_eq!((x.min()?, x.argmin()?), (f32::INFINITY, 0));
            assert_eq!(DeviceVec::filled(device, len, i8::MIN)?.argmax()?, 0);
        }
        assert_eq!(DeviceVec::from_slice(device, &[0.0f32, -0.0])?.argmin()?, 0);
        Ok(())
    });
}

#[test]
fn no_elements_give_the_identity_or_an_error() {
    on_each_device(|device| {
        let none = DeviceVec::<f32>::zeros(device, 0)?;
        assert_eq!(
            (none.sum()?, none.product()?, none.reduce(L2Norm)?, none.any()?, none.all()?),
            (0.0, 1.0, 0.0, false, true)
        );
        assert!(none.mean()?.is_nan() && none.variance(0)?.is_nan());
        assert_error(none.argmax(), ErrorKind::Shape, &["argmax", "no elements"]);
        assert_eq!(none.view([0, 3])?.reduce_axis(Axis(1), ops::Min)?.shape(), [0]);
        assert_error(
            none.view([0, 3])?.reduce_axis(Axis(0), ops::Min),
            ErrorKind::Shape,
            &["min", "axis 0", "[0, 3]"],
        );
        assert_eq!(none.view([0, 3])?.reduce_axis(Axis(0), ops::Product)?.to_vec()?, [1.0; 3]);
        Ok(())
    });
}

#[test]
fn variance_is_accurate_far_from_zero() {
    on_each_device(|device| {
        let x = DeviceVec::from_slice(device, &Vec::from_iter((0..90_000).map(|i| 1e5 + (i % 3) as f32)))?;
        assert_relative_eq!(x.variance(0)?, 2.0 / 3.0, max_relative = 2e-3);
        assert!(x.slice(..1)?.variance(1)?.is_nan());
        Ok(())
    });
}

#[test]
fn indices_go_into_any_index_type() {
    on_each_device(|device| {
        let m = DeviceArray::from_slice(device, [2, 3], &[1, 9, 2, 7, 0, 3])?;
        let (mut narrow, mut signed) =
            (DeviceVec::<u32>::zeros(device, 3)?, DeviceVec::<i64>::zeros(device, 3)?);
        m.argmax_axis_into(Axis(1), narrow.slice_mut(1..)?)?;
        m.argmin_into(narrow.slice_mut(..1)?)?;
        m.argmin_axis_into(Axis(1), signed.slice_mut(1..)?)?;
        m.argmax_into(signed.slice_mut(..1)?)?;
        assert_eq!((narrow.to_vec()?, signed.to_vec()?), (vec![4, 1, 0], vec![1, 0, 1]));
        let huge = m.as_view().broadcast([1 << 31, 2, 3])?;
        assert_error(
            huge.argmax_into(narrow.slice_mut(..1)?),
            ErrorKind::Shape,
            &["do not fit the type u32"],
        );
        Ok(())
    });
}
