use crate::common::*;
use crate::kernels::{FirstWords, Hash};
use crate::reduce::hash;
use rand::prelude::*;
use warpcraft::Result;
use warpcraft::prelude::*;

/// The running hash, which starts again from `initial` at each head, after each element or before it.
fn hashes(values: &[u32], is_head: impl Fn(usize) -> bool, initial: Option<u64>) -> Vec<u64> {
    let mut total = 0u64;
    let step = |(i, &x): (usize, &u32)| {
        let before = if i == 0 || is_head(i) { initial.unwrap_or(0) } else { total };
        total = before.wrapping_mul(1_000_003).wrapping_add(x.into());
        if initial.is_some() { before } else { total }
    };
    values.iter().enumerate().map(step).collect()
}

/// An op that does not commute, with two outputs: flat, and by key.
pub fn check_hashes(device: &Device, values: &[u32]) -> Result<()> {
    let (x, initial) = (DeviceVec::from_slice(device, values)?, (5, 1, 0));
    let (ours, counts) = x.inclusive_scan(Hash)?;
    assert_same_bits(&ours.to_vec()?, &hashes(values, |_| false, None));
    assert!(counts.to_vec()?.into_iter().eq((1..=values.len()).map(|count| count as u8)));
    assert_eq!(ours.to_vec()?.pop().unwrap_or(0), hash(values.iter().copied()).0);
    assert_same_bits(&x.exclusive_scan(initial, Hash)?.0.to_vec()?, &hashes(values, |_| false, Some(5)));

    let offsets = random_offsets(values.len(), 1);
    let keys = Vec::from_iter(
        (0..values.len() as u32).map(|i| offsets.partition_point(|&offset| offset <= i) as u16),
    );
    let (is_head, ours) = (|i: usize| keys[i] != keys[i - 1], DeviceVec::from_slice(device, &keys)?);
    assert_same_bits(&x.inclusive_scan_by_key(&ours, Hash)?.0.to_vec()?, &hashes(values, is_head, None));
    assert_same_bits(
        &x.exclusive_scan_by_key(&ours, initial, Hash)?.0.to_vec()?,
        &hashes(values, is_head, Some(5)),
    );
    Ok(())
}

#[test]
fn order_is_kept_at_any_length() {
    on_each_device(|device| {
        let lens = around(&[8, 2048]).into_iter().chain([sized(device, 7000, 3_000_001)]);
        lens.into_iter().try_for_each(|len| check_hashes(device, &random_bits(len, len as u64)))
    });
}

/// A tile has 256 of these elements, so there are more than 32 × 32 tiles.
#[test]
fn three_levels_of_look_back() {
    on_each_device(|device| {
        let values = random_bits::<[u32; 20]>(256 * 1060 + 3, 1);
        let x = DeviceVec::from_slice(device, &values)?;
        let sums = |is_head: &dyn Fn(usize) -> bool| {
            Vec::from_iter(values.iter().enumerate().scan(0u32, |sum, (i, x)| {
                *sum = x[0].wrapping_add(if is_head(i) { 0 } else { *sum });
                Some(*sum)
            }))
        };
        assert_same_bits(&x.inclusive_scan(FirstWords)?.to_vec()?, &sums(&|_| false));
        // Runs start within, at the start of and at the end of nodes, and the last crosses one of the top level.
        let heads = [5, 256 * 31 + 7, 256 * 32, 256 * 100, 256 * 128 - 1, 256 * 950 + 1];
        let keys = Vec::from_iter((0..values.len()).map(|i| heads.partition_point(|&head| head <= i) as u8));
        let by_key = x.inclusive_scan_by_key(DeviceVec::from_slice(device, &keys)?, FirstWords)?;
        assert_same_bits(&by_key.to_vec()?, &sums(&|i| heads.contains(&i)));
        let rows = x.slice(..3 * 9001)?.view([3, 9001])?.inclusive_scan_axis(Axis(1), FirstWords)?;
        assert_same_bits(&rows.to_vec()?, &sums(&|i| i % 9001 == 0)[..3 * 9001]);
        Ok(())
    });
}

#[test]
fn sums_widen_or_go_to_32_bits_at_any_offset() {
    on_each_device(|device| {
        let mut sums = DeviceVec::<u32>::zeros(device, 3)?;
        DeviceVec::from_slice(device, &[200u8, 100, 50])?.inclusive_scan_into(ops::Sum, &mut sums)?;
        assert_eq!(sums.to_vec()?, [200, 300, 350]);

        let values = random_bits::<i32>(9001, 1);
        let x = DeviceVec::from_slice(device, &values)?;
        for (from, to) in [(0, 0), (1, 0), (0, 3), (2, 1)] {
            let wanted = Vec::from_iter(
                values[from..].iter().scan(-7, |sum, &x| Some(std::mem::replace(sum, *sum + i64::from(x)))),
            );
            assert_eq!(x.slice(from..)?.exclusive_scan(-7, ops::Sum)?.to_vec()?, wanted);
            let mut low = DeviceVec::filled(device, to + wanted.len() + 1, 1i32)?;
            x.slice(from..)?.exclusive_scan_into(-7, ops::Sum, low.slice_mut(to..to + wanted.len())?)?;
            assert!(
                low.to_vec()?
                    .into_iter()
                    .eq(vec![1; to].into_iter().chain(wanted.iter().map(|&sum| sum as i32)).chain([1]))
            );
        }
        Ok(())
    });
}

#[test]
fn float_sums_are_accurate_and_repeat_their_bits() {
    on_each_device(|device| {
        let len = sized(device, 40_000, 5_000_000);
        let mut x = DeviceVec::<f32>::zeros(device, len + 1)?;
        x.fill_uniform(0.0..1.0, 1)?;
        let (sums, mut total) = (x.slice(1..)?.inclusive_scan(ops::Sum)?.to_vec()?, 0.0);
        for (&x, &sum) in x.to_vec()?[1..].iter().zip(&sums) {
            total += f64::from(x);
            assert!((f64::from(sum) - total).abs() <= 1e-4 * total);
        }
        for seed in 1..4 {
            let mut aligned = x.slice(1..)?.copied()?;
            aligned.move_to(&if device.is_simulator() {
                Device::simulator_with_seed(seed)
            } else {
                device.clone()
            })?;
            assert!(aligned.inclusive_scan(ops::Sum)?.to_vec()? == sums);
        }
        Ok(())
    });
}

#[test]
fn any_axis_agrees_with_ndarray() {
    on_each_device(|device| {
        let wide = sized(device, 35, 3000);
        let random = (0..6).map(|seed| {
            [(); 3].map({
                let mut rng = rng(seed);
                move |()| rng.random_range(0..12)
            })
        });
        for (shape, axis) in random.zip((0..3).cycle()).chain([
            ([150, 1, wide], 0),
            ([wide, 19, 9], 1),
            ([2, 1, 5000], 2),
            ([3000, 1, 2], 0),
        ]) {
            let x = DeviceArray::from_slice(device, shape, &random_bits::<u32>(shape.iter().product(), 1))?;
            for (view, axis) in [(x.as_view(), axis), (x.t(), 2 - axis)] {
                let (values, along) = (view.to_ndarray()?, ndarray::Axis(axis));
                let inclusive = view.inclusive_scan_axis(Axis(axis), Hash)?.0.to_ndarray()?;
                let exclusive = view.exclusive_scan_axis(Axis(axis), (5, 1, 0), Hash)?.0.to_ndarray()?;
                let peaks = view.inclusive_scan_axis(Axis(axis), ops::ArgMax)?.to_ndarray()?;
                let results =
                    inclusive.lanes(along).into_iter().zip(exclusive.lanes(along)).zip(peaks.lanes(along));
                for (lane, ((inclusive, exclusive), peaks)) in values.lanes(along).into_iter().zip(results) {
                    assert_eq!(inclusive.to_vec(), hashes(&lane.to_vec(), |_| false, None));
                    assert_eq!(exclusive.to_vec(), hashes(&lane.to_vec(), |_| false, Some(5)));
                    let wanted = (0..lane.len()).scan(0, |peak, i| {
                        *peak = if lane[i] > lane[*peak] { i } else { *peak };
                        Some(*peak as u64)
                    });
                    assert!(wanted.eq(peaks.iter().copied()));
                }
            }
        }
        Ok(())
    });
}

#[test]
fn an_opaque_accumulator_starts_from_its_identity() {
    on_each_device(|device| {
        let (x, start) =
            (DeviceVec::from_slice(device, &[3.0f32, 4.0, 1.0])?, ops::Reduce::<f32>::identity(&ops::L2Norm));
        assert_eq!(x.exclusive_scan(start, ops::L2Norm)?.to_vec()?, [0.0, 3.0, 5.0]);
        Ok(())
    });
}
