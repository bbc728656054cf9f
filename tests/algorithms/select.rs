use crate::common::*;
use crate::kernels::{MultipleOf, Point};
use crate::test_each_number;
use warpcraft::ErrorKind::Shape;
use warpcraft::Order::Ascending;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

pub fn check(device: &Device, values: &[u32]) -> Result<()> {
    let (x, first) = (DeviceVec::from_slice(device, values)?, values.len().min(1));
    let (passed, others): (Vec<u32>, Vec<u32>) = values[first..].iter().partition(|&&x| x % 3 == 0);
    let (ours, our_others) = x.slice(first..)?.partition(MultipleOf(3))?;
    assert!(ours.to_vec()? == passed && our_others.to_vec()? == others);
    assert!(x.slice(first..)?.select(MultipleOf(3))?.to_vec()? == passed);
    assert_eq!(x.slice(first..)?.count(MultipleOf(3))?, passed.len());
    Ok(())
}

#[test]
fn predicates_at_any_length_and_share() {
    on_each_device(|device| {
        let lens = around(&[33, 1025, 8193]).into_iter().chain([sized(device, 20_000, 5_000_001)]);
        lens.into_iter().try_for_each(|len| check(device, &random_bits(len, len as u64)))?;
        check(device, &[3; 9000]).and(check(device, &[1; 9000]))
    });
}

#[test]
fn several_columns_in_one_pass() {
    on_each_device(|device| {
        let len = sized(device, 9000, 300_000);
        let (small, points, large) =
            (random_bits::<u8>(len, 1), random_bits::<Point>(len, 2), random_bits::<u64>(len, 3));
        let columns = (
            DeviceVec::from_slice(device, &small)?,
            DeviceVec::from_slice(device, &points)?,
            DeviceVec::from_slice(device, &large)?,
        );
        let columns = zip((&columns.0, &columns.1, &columns.2));
        let mask = Vec::from_iter((0..len).map(|i| 7 * u8::from((u64::from(small[i]) ^ large[i]) % 5 == 0)));
        let wanted = Vec::from_iter((0..len as u64).filter(|&i| mask[i as usize] != 0));
        for (a, b, c) in
            [columns.select(MultipleOf(5))?, columns.select_masked(DeviceVec::from_slice(device, &mask)?)?]
        {
            assert!(a.to_vec()? == picked(&small, &wanted) && c.to_vec()? == picked(&large, &wanted));
            assert_same_bits(&b.to_vec()?, &picked(&points, &wanted));
        }
        Ok(())
    });
}

fn nonzero_and_runs<T: Number>(device: &Device) -> Result<()> {
    for len in [0, 1, 300, sized(device, 8300, 400_000)] {
        let values = Vec::from_iter(
            with_ties::<T>(100, len as u64).into_iter().flat_map(|x| [x; 3]).cycle().skip(len % 7).take(len),
        );
        let x = DeviceVec::from_slice(device, &values)?;
        assert!(
            x.nonzero()?.to_vec()?.into_iter().eq((0..len as u64).filter(|&i| values[i as usize] != T::ZERO))
        );
        let mask = Vec::from_iter(random_bits::<u8>(len, 1).iter().map(|x| x & 6));
        let masked =
            Vec::from_iter(values.iter().zip(&mask).filter(|(_, flag)| **flag != 0).map(|(&x, _)| x));
        assert_same_bits(&x.select_masked(DeviceVec::from_slice(device, &mask)?)?.to_vec()?, &masked);
        let runs = Vec::from_iter(values.chunk_by(|a, b| compare(Ascending, a, b).is_eq()));
        let (firsts, lengths) = x.run_lengths()?;
        assert!(lengths.to_vec()?.into_iter().eq(runs.iter().map(|run| run.len() as u64)));
        for ours in [firsts, x.unique()?] {
            assert_same_bits(&ours.to_vec()?, &Vec::from_iter(runs.iter().map(|run| run[0])));
        }
    }
    Ok(())
}
test_each_number!(nonzero_and_runs: u8 i16 f16 i32 f32 i64 f64);

#[test]
fn into_forms_write_only_the_front_and_report_too_little_room() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let x = DeviceVec::from_slice(device, &[6u32, 0, 0, 3, 4, 9])?;
        let (mut out, mut rest, mut count) = (
            DeviceVec::filled(device, 7, 1u32)?,
            DeviceVec::filled(device, 2, 1u32)?,
            DeviceVec::zeros(device, 1)?,
        );
        x.partition_into(MultipleOf(3), out.as_view_mut().reverse_axis(Axis(0))?, &mut rest, &mut count)?;
        assert_eq!(
            (out.to_vec()?, rest.to_vec()?, count.to_vec()?),
            (vec![1, 1, 9, 3, 0, 0, 6], vec![4, 1], vec![5])
        );
        x.nonzero_into(&mut out, &mut count)?;
        assert_eq!((out.to_vec()?, count.to_vec()?), (vec![0, 3, 4, 5, 0, 0, 6], vec![4]));
        x.view([2, 3])?.t().select_masked_into(
            DeviceVec::from_slice(device, &[0, 1, 0, 1, 0, 0])?,
            &mut rest,
            &mut count,
        )?;
        assert_eq!((rest.to_vec()?, count.to_vec()?), (vec![3, 4], vec![2]));
        x.count_into(MultipleOf(2), &mut count)?;
        assert_eq!(count.to_vec()?, [4]);

        x.unique_into(out.slice_mut(..3)?, &mut count)?;
        assert_error(device.synchronize(), Shape, &["room for 3", "short for 5"]);
        assert_eq!((out.to_vec()?, count.to_vec()?), (vec![6, 0, 3, 5, 0, 0, 6], vec![5]));
        assert_error(x.select_masked(DeviceVec::zeros(device, 5)?), Shape, &["the mask", "[5]", "[6]"]);
        assert_error(x.select_into(MultipleOf(2), &mut out, DeviceVec::zeros(device, 2)?), Shape, &["[2]"]);
        Ok(())
    });
}
