use crate::common::*;
use crate::kernels::Hash;
use crate::reduce::hash;
use crate::test_each_number;
use rand::prelude::*;
use warpcraft::ErrorKind::{InvalidArgument, Shape};
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// An op that does not commute, over segments and over the same as runs of keys.
pub fn check_segments(device: &Device, values: &[u32], seed: u64) -> Result<()> {
    let (x, offsets) = (DeviceVec::from_slice(device, values)?, random_offsets(values.len(), seed));
    let segments = Vec::from_iter(offsets.windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize]));
    let (hashes, counts) = x.reduce_segments(DeviceVec::from_slice(device, &offsets)?, Hash)?;
    assert!(
        hashes
            .to_vec()?
            .into_iter()
            .zip(counts.to_vec()?)
            .eq(segments.iter().map(|segment| hash(segment.iter().copied())))
    );

    let filled = Vec::from_iter((0i64..).zip(segments).filter(|(_, segment)| !segment.is_empty()));
    let keys = Vec::from_iter(filled.iter().flat_map(|(key, segment)| segment.iter().map(move |_| *key)));
    let (keys, (hashes, _)) = x.reduce_by_key(DeviceVec::from_slice(device, &keys)?, Hash)?;
    let wanted = filled.iter().map(|(key, segment)| (*key, hash(segment.iter().copied()).0));
    assert!(keys.to_vec()?.into_iter().zip(hashes.to_vec()?).eq(wanted));
    Ok(())
}

#[test]
fn segments_and_runs_of_any_length() {
    on_each_device(|device| {
        let lens = around(&[2048]).into_iter().chain([sized(device, 15_000, 2_000_000)]);
        lens.zip(0..).try_for_each(|(len, seed)| check_segments(device, &random_bits(len, seed), seed))?;
        let x = DeviceVec::<f32>::arange(device, 20_000)?;
        let (keys, peaks) = x.reduce_by_key(&x, ops::ArgMax)?;
        assert!(keys.to_vec()? == x.to_vec()? && peaks.to_vec()?.into_iter().eq(0..20_000));
        assert_eq!(
            x.reduce_by_key(DeviceVec::<u8>::zeros(device, 20_000)?, ops::Max)?.1.to_vec()?,
            [19_999.0]
        );
        assert_eq!(
            x.reduce_segments(DeviceVec::from_slice(device, &[0u64, 0, 20_000])?, ops::Min)?.to_vec()?,
            [f32::INFINITY, 0.0]
        );
        Ok(())
    });
}

fn segments_of_any_balance<T: Number>(device: &Device) -> Result<()> {
    let len = sized(device, 20_000, 3_000_000);
    let values = Vec::from_iter(random_bits::<u8>(len + 1, 1).iter().map(|x| (x % 4).cast::<T>()));
    let x = DeviceVec::from_slice(device, &values)?;
    // Each pair is the longest segment, and the number of empty ones before one that holds half the data.
    for (first, (longest, empty)) in [(3, 0), (40, 2000), (700, 0), (5000, 1)].into_iter().enumerate() {
        let (first, mut rng, mut offsets) = (first % 2, rng(longest), vec![0; empty + 1]);
        offsets.extend((empty > 0).then_some(len as u64 / 2));
        while let Some(&last) = offsets.last().filter(|&&last| last < len as u64) {
            offsets.push((len as u64).min(last + rng.random_range(0..=longest)));
        }
        let (ours, x) = (DeviceVec::from_slice(device, &offsets)?, x.slice(first..first + len)?);
        let segments =
            offsets.windows(2).map(|ends| (ends[0], &values[first..][ends[0] as usize..ends[1] as usize]));
        let sums = x.reduce_segments(&ours, ops::Sum)?.to_vec()?;
        let peaks = x.reduce_segments(&ours, ops::ArgMax)?.to_vec()?;
        for (((start, segment), sum), peak) in segments.zip(sums).zip(peaks) {
            let numbers = segment.iter().map(|x| x.cast::<u64>());
            assert_eq!(sum.cast::<u64>(), numbers.clone().sum::<u64>());
            if let Some((_, index)) = numbers.map(std::cmp::Reverse).zip(start..).min() {
                assert_eq!(peak, index);
            }
        }
    }
    Ok(())
}
test_each_number!(segments_of_any_balance: u8 bf16 i32 f64);

fn runs_of_any_density_at_any_address<K: Number>(device: &Device) -> Result<()> {
    let len = sized(device, 9000, 1_000_000);
    let x = DeviceVec::<u32>::arange(device, len)?;
    for (skew, longest) in [1, 3, 9, 200].into_iter().enumerate() {
        // Neighbouring keys of eight bytes differ in either half alone.
        let (mut rng, mut keys, mut key) = (rng(longest as u64), Vec::new(), 0u64);
        while keys.len() < skew + len {
            key ^= 1 << if size_of::<K>() == 8 && rng.random() { 32 } else { 0 };
            keys.extend(std::iter::repeat_n(key.cast::<K>(), rng.random_range(1..=longest)));
        }
        let (all, keys) = (
            DeviceVec::from_slice(device, &keys)?,
            Vec::from_iter(keys[skew..][..len].iter().copied().zip(0u32..)),
        );
        let runs = keys.chunk_by(|a, b| a.0 == b.0);
        let (unique, peaks) = x.reduce_by_key(all.slice(skew..skew + len)?, ops::Max)?;
        assert_same_bits(&unique.to_vec()?, &Vec::from_iter(runs.clone().map(|run| run[0].0)));
        assert_same_bits(&peaks.to_vec()?, &Vec::from_iter(runs.clone().map(|run| run[run.len() - 1].1)));
        let sums = x.reduce_by_key(all.slice(skew..skew + len)?, ops::Sum)?.1;
        assert_same_bits(
            &sums.to_vec()?,
            &Vec::from_iter(runs.map(|run| run.iter().map(|x| u64::from(x.1)).sum::<u64>())),
        );
    }
    Ok(())
}
test_each_number!(runs_of_any_density_at_any_address: u8 i32 f32 u64);

#[test]
fn offsets_in_any_order_are_reported_and_stay_in_bounds() {
    on_each_device(|device| {
        let (device, len) = (&device.fork()?, sized(device, 20_000, 3_000_000));
        let (x, mut sums) = (DeviceVec::<f32>::zeros(device, len)?, DeviceVec::zeros(device, len / 4)?);
        for most in [len as u64, u64::MAX] {
            let mut offsets =
                Vec::from_iter(random_bits::<u64>(len / 4 + 1, 1).iter().map(|offset| offset % most));
            (offsets[0], offsets[len / 4]) = (0, len as u64);
            x.reduce_segments_into(DeviceVec::from_slice(device, &offsets)?, ops::Sum, &mut sums)?;
            assert_error(device.synchronize(), InvalidArgument, &["offset number"]);
        }
        Ok(())
    });
}

#[test]
fn runs_that_span_many_tiles_have_their_lengths() {
    on_each_device(|device| {
        for lengths in [&[1, 30_000, 255, 256, 1, 1, 1024, 9000][..], &[8192], &[1023, 1, 1024], &[5, 17_000]]
        {
            let keys = Vec::from_iter((0u8..).zip(lengths).flat_map(|(key, &len)| vec![key; len as usize]));
            assert_eq!(DeviceVec::from_slice(device, &keys)?.run_lengths()?.1.to_vec()?, lengths);
        }
        Ok(())
    });
}

#[test]
fn bins_beyond_shared_memory_count_skewed_numbers() {
    for device in limited_devices(|limits| limits.shared_bytes = 16 << 10) {
        let len = sized(&device, 30_000, 2_000_000);
        // They fit, take three slices, take too many, and outnumber the inputs.
        for bins in [4000, 11_000, 40_000, 2 * len as u32] {
            let values =
                Vec::from_iter(random_bits::<u32>(len, 1).iter().map(|x| (x % (bins + 9)) >> (x >> 28)));
            let (mut counts, mut wanted) =
                (DeviceVec::filled(&device, bins as usize, 7u32).unwrap(), vec![0; bins as usize]);
            values.iter().filter(|&&x| x < bins).for_each(|&x| wanted[x as usize] += 1);
            DeviceVec::from_slice(&device, &values).unwrap().histogram_into(0..bins, &mut counts).unwrap();
            assert_same_bits(&counts.to_vec().unwrap(), &wanted);
        }
    }
}

#[test]
fn into_forms_and_bad_offsets() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let (keys, x) =
            (DeviceVec::from_slice(device, &[7u8, 7, 2, 5, 5])?, DeviceVec::<f32>::arange(device, 5)?);
        let (mut unique, mut means, mut count) =
            (DeviceVec::zeros(device, 4)?, DeviceVec::zeros(device, 4)?, DeviceVec::zeros(device, 1)?);
        x.reduce_by_key_into(&keys, ops::Mean, &mut unique, &mut means, &mut count)?;
        assert_eq!(
            (unique.to_vec()?, means.to_vec()?, count.to_vec()?),
            (vec![7, 2, 5, 0], vec![0.5, 2.0, 3.5, 0.0], vec![3])
        );
        let mut lengths = DeviceVec::<u32>::zeros(device, 3)?;
        assert_error(
            keys.run_lengths_into(&mut unique, &mut lengths, &mut count),
            Shape,
            &["4 keys", "3 results"],
        );
        keys.run_lengths_into(unique.slice_mut(..2)?, lengths.slice_mut(..2)?, &mut count)?;
        assert_error(device.synchronize(), Shape, &["room for 2", "short for 3"]);
        assert_eq!(lengths.to_vec()?, [2, 1, 0]);

        for offsets in
            [[1i64, 2, 3, 4, 5], [0, 4, 1, 3, 5], [0, 2, i64::MAX, -3, 5], [0, 0, 0, 0, 0], [5, 0, 5, 0, 5]]
        {
            x.reduce_segments_into(DeviceVec::from_slice(device, &offsets)?, ops::Sum, &mut means)?;
            assert_error(means.to_vec(), InvalidArgument, &["offset number", "length, 5"]);
        }
        Ok(())
    });
}

fn histograms<T: Number>(device: &Device) -> Result<()> {
    // Whole numbers from -20 or 0 up to 120, which every type holds.
    let values = Vec::from_iter(
        random_bits::<u8>(sized(device, 5000, 1_000_000), 1)
            .iter()
            .map(|&x| (f32::from(x % 141) - 20.0).cast::<T>()),
    );
    let x = DeviceVec::from_slice(device, &values)?;
    let mut wanted = [0; 8];
    values[1..]
        .iter()
        .map(|x| x.cast::<i64>() - 4)
        .filter(|x| (0..64).contains(x))
        .for_each(|x| wanted[x as usize / 8] += 1);
    assert_eq!(x.slice(1..)?.histogram(8, 4u8.cast::<T>()..68u8.cast())?.to_vec()?, wanted);
    assert_eq!(x.slice(..0)?.histogram(2, T::ZERO..=T::ONE)?.to_vec()?, [0, 0]);
    assert_error(x.histogram(3, T::ONE..T::ONE), InvalidArgument, &["not empty"]);
    assert_error(x.histogram(3, T::ZERO..T::LOWEST), InvalidArgument, &["not empty"]);
    assert_error(x.histogram(0, T::ZERO..T::ONE), InvalidArgument, &["0 bins"]);
    Ok(())
}
test_each_number!(histograms);

/// Ranges at both ends of the type and across zero, among numbers of every magnitude.
fn bins_of_one_integer<T: Number>(device: &Device) -> Result<()> {
    let [lowest, highest] = [T::LOWEST, T::HIGHEST].map(|x| x.cast::<i64>());
    let most = (highest - lowest + 1).min(sized(device, 300, 70_000) as i64);
    for (low, bins) in [(lowest, 100), (highest - 99, 100), ((-most / 2).max(lowest), most)] {
        let mut values = with_ties::<T>(3000, 1);
        values.extend((low - 3..low + bins + 3).map(|x| x.clamp(lowest, highest).cast::<T>()));
        let mut wanted = vec![0; bins as usize];
        for bin in values.iter().map(|x| x.cast::<i64>() - low).filter(|bin| (0..bins).contains(bin)) {
            wanted[bin as usize] += 1;
        }
        let range = low.cast::<T>()..=(low + bins - 1).cast();
        assert!(DeviceVec::from_slice(device, &values)?.histogram(bins as usize, range)?.to_vec()? == wanted);
    }
    Ok(())
}

#[test]
fn each_integer_has_a_bin() {
    let types = [
        bins_of_one_integer::<u8>,
        bins_of_one_integer::<i8>,
        bins_of_one_integer::<u16>,
        bins_of_one_integer::<i16>,
        bins_of_one_integer::<u32>,
        bins_of_one_integer::<i32>,
    ];
    types.into_iter().for_each(on_each_device);
}

#[test]
fn integer_bins_are_exact_at_every_edge() {
    on_each_device(|device| {
        for (bins, low, high) in [
            (7, i64::MIN, i64::MAX),
            (3, -5, (1 << 61) + 3),
            (100_000, 0, 999_999_937),
            (1000, 10, 19),
            (1, 4, 4),
        ] {
            let width = i128::from(high) - i128::from(low) + 1;
            let edge = |bin: i128| i128::from(low) + (bin * width + bins - 1) / bins;
            let near = (0..=bins)
                .step_by(1 + bins as usize / 500)
                .flat_map(|bin| [-1, 0, 1].map(|step| edge(bin) + step));
            let (values, mut wanted) =
                (Vec::from_iter(near.filter_map(|x| i64::try_from(x).ok())), vec![0; bins as usize]);
            for &x in values.iter().filter(|x| (low..=high).contains(x)) {
                wanted[((i128::from(x) - i128::from(low)) * bins / width) as usize] += 1;
            }
            assert!(
                DeviceVec::from_slice(device, &values)?.histogram(bins as usize, low..=high)?.to_vec()?
                    == wanted
            );
        }
        assert_eq!(DeviceVec::<u8>::arange(device, 1024)?.histogram(256, ..)?.to_vec()?, [4; 256]);
        let x =
            DeviceVec::from_slice(device, &[f32::NAN, -0.0, -1e-30, 1.0, 1f32.next_down(), f32::INFINITY])?;
        assert_eq!(
            (x.histogram(2, 0.0..1.0)?.to_vec()?, x.histogram(2, 0.0..=1.0)?.to_vec()?),
            (vec![1, 1], vec![1, 2])
        );
        assert_eq!(x.histogram(1, -1.0..0.0)?.to_vec()?, [1]);
        assert_error(x.histogram(2, 0.0..), InvalidArgument, &["finite"]);
        Ok(())
    });
}

#[test]
fn a_histogram_fills_any_type_of_index() {
    on_each_device(|device| {
        let x = DeviceVec::<u8>::arange(device, 10)?;
        let (mut narrow, mut signed) =
            (DeviceArray::<u32>::zeros(device, [2, 2])?, DeviceVec::<i64>::zeros(device, 2)?);
        x.histogram_into(0..12, &mut narrow).and(x.histogram_into(0..12, &mut signed))?;
        assert_eq!((narrow.to_vec()?, signed.to_vec()?), (vec![3, 3, 3, 1], vec![6, 4]));
        Ok(())
    });
}
