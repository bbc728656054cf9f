//! Sorts in segments, and the sample sort that long ones and 8-byte keys take.

use crate::common::*;
use crate::kernels::Point;
use crate::{pairs, sort, test_each_number};
use rand::prelude::*;
use rayon::prelude::*;
use std::fmt::Debug;
use warpcraft::__private::{Limits, SortPath, sort_paths};
use warpcraft::ErrorKind::{InvalidArgument, Shape};
use warpcraft::Order::{Ascending, Descending};
use warpcraft::prelude::*;
use warpcraft::{Number, Pod, Result};

fn offsets_of(lens: impl IntoIterator<Item = u32>) -> Vec<u32> {
    lens.into_iter().fold(vec![0], |mut offsets, len| {
        offsets.push(offsets[offsets.len() - 1] + len);
        offsets
    })
}

/// Sorts the keys alone and with values, against `std`'s stable sort of each segment.
fn check<K: Number, V: Pod + Debug>(
    device: &Device,
    keys: &[K],
    offsets: &[u32],
    order: Order,
) -> Result<()> {
    let segment = |ends: &[u32]| {
        let start = u64::from(ends[0]);
        stable_order(&keys[ends[0] as usize..ends[1] as usize], order)
            .into_iter()
            .map(move |index| start + index)
    };
    let (wanted, values) =
        (Vec::from_par_iter(offsets.par_windows(2).flat_map_iter(segment)), random_bits::<V>(keys.len(), 1));
    let (mut ours, mut moved) =
        (DeviceVec::from_slice(device, keys)?, DeviceVec::from_slice(device, &values)?);
    ours.sort_pairs_segments(DeviceVec::from_slice(device, offsets)?, &mut moved, order)?;
    assert_same_bits(&moved.to_vec()?, &picked(&values, &wanted));
    let wanted = picked(keys, &wanted);
    assert_same_bits(&ours.to_vec()?, &wanted);

    ours.copy_from(keys)?;
    ours.sort_segments(
        DeviceVec::from_slice(device, &Vec::from_iter(offsets.iter().map(|&at| i64::from(at))))?,
        order,
    )?;
    let found = ours.to_vec()?;
    assert_eq!(found.iter().zip(&wanted).position(|(a, b)| compare(order, a, b).is_ne()), None);
    let bits = |keys: &[K]| {
        let mut bits =
            Vec::from_iter(keys.iter().map(|key| bytemuck::cast::<K, K::__Bits>(*key).cast::<u64>()));
        bits.par_sort_unstable();
        bits
    };
    assert!(bits(&found) == bits(keys), "a bit has changed");
    Ok(())
}

#[test]
fn every_kind_of_length() {
    on_each_device(|device| {
        for (seed, len) in (0..).zip([0, 1, 500, sized(device, 9300, 300_000)]) {
            let order = [Ascending, Descending][seed as usize % 2];
            check::<f32, u64>(device, &with_ties(len, seed), &random_offsets(len, seed), order)?;
        }
        check::<i16, Point>(device, &with_ties(700, 1), &random_offsets(700, 1), Ascending)
    });
}

/// A thread takes 11 or 17 keys, and a batch ends where the threads do.
#[test]
fn lengths_around_a_thread_and_a_block() {
    on_each_device(|device| {
        let offsets = offsets_of([10, 11, 12, 16, 17, 18, 0, 22, 23, 34, 35, 1, 2816, 2817, 4352, 4353]);
        let len = offsets[offsets.len() - 1] as usize;
        check::<u64, u32>(device, &with_ties(len, 1), &offsets, Ascending)?;
        check::<i32, u32>(device, &random_bits(len, 2), &offsets, Descending)
    });
}

/// A batch of these has a gap after each segment, but for one whose lengths only add up as theirs do.
#[test]
fn segments_of_one_even_length() {
    on_each_device(|device| {
        let lens = [vec![4; 600], vec![16; 300], vec![44; 100], vec![128; 40], vec![8, 7, 9]];
        for (seed, offsets) in (0..).zip(lens.map(offsets_of)) {
            let len = offsets[offsets.len() - 1] as usize;
            check::<f32, u32>(device, &with_ties(len, seed), &offsets, Ascending)?;
        }
        pairs::check::<u64, u64>(device, [70, 32], 1)
    });
}

/// So many offsets are checked by a launch of their own, and shared among the blocks.
#[test]
fn many_tiny_and_empty_segments() {
    on_each_device(|device| {
        let mut rng = rng(1);
        let lens = (0..sized(device, 6000, 2_000_000))
            .map(|i| if i / 1500 % 4 == 1 { 0 } else { rng.random_range(0..8) });
        let offsets = offsets_of(lens);
        check::<f32, u32>(device, &with_ties(offsets[offsets.len() - 1] as usize, 1), &offsets, Ascending)
    });
}

/// Keys that are all different, that have a few frequent ones among them, or that are one value.
fn skewed<K: Number>(len: usize, seed: u64) -> [Vec<K>; 3] {
    let (random, frequent) = (random_bits::<K>(len, seed), with_ties::<K>(60, seed));
    let mut rng = rng(seed);
    let mixed = random
        .iter()
        .map(|&key| if rng.random() { key } else { frequent[rng.random::<u32>().trailing_zeros() as usize] });
    [Vec::from_iter(mixed), random, vec![K::HIGHEST; len]]
}

/// Has a block merge so few keys that a short input takes several levels.
fn merging_few(limits: &mut Limits) {
    limits.tuning.longest_merged = 100;
}

fn levels_of(work: impl FnOnce() -> Result<()>) -> Vec<usize> {
    let (outcome, paths) = sort_paths(work);
    outcome.unwrap();
    let levels = |path| {
        if let SortPath::Segmented { levels } = path {
            levels
        } else {
            panic!("a sort took the path {path:?}")
        }
    };
    paths.into_iter().map(levels).collect()
}

fn long_segments<K: Number>(device: &Device) -> Result<()> {
    let offsets = offsets_of([3, sized(device, 9000, 400_000) as u32, 101, 0, 100, 600, 7]);
    let len = offsets[offsets.len() - 1] as usize;
    let limited = match device {
        _ if device.is_gpu() => Some(limited_gpu(merging_few)?),
        _ => device.is_simulator().then(|| limited_simulator(1, merging_few)),
    };
    for (keys, order) in skewed::<K>(len, 1).iter().zip([Ascending, Descending, Ascending]) {
        if !device.is_simulator() {
            check::<K, u64>(device, keys, &offsets, order)?;
        }
        if let Some(device) = &limited {
            assert!(
                levels_of(|| check::<K, u32>(device, keys, &offsets, order))
                    .iter()
                    .all(|&levels| levels >= 2)
            );
        }
    }
    Ok(())
}
test_each_number!(long_segments: i8 f16 f32 u64);

/// Indices are made in the first level, and are narrower in the alternate buffer unless the rows are very long.
#[test]
fn long_rows_of_eight_byte_keys() {
    for launch_len in [1 << 30, 1000] {
        for device in
            limited_devices(|limits| (limits.tuning.longest_merged, limits.launch_len) = (100, launch_len))
        {
            let len = sized(&device, 4900, 300_001);
            assert!(!levels_of(|| pairs::check::<f64, u64>(&device, [2, len], 1)).contains(&0));
            assert_eq!(levels_of(|| pairs::check::<i64, u32>(&device, [3, 400], 2)), [1, 1]);
        }
    }
}

/// The first level leaves its buckets in the alternate buffer, and the second in the caller's.
#[test]
fn buckets_that_the_last_level_leaves_too_long() {
    for (levels, longest, len) in [(1, 32, 9000), (2, 32, 2_500_000)] {
        for device in limited_devices(|limits| {
            (limits.tuning.longest_merged, limits.tuning.most_levels) = (longest, levels)
        }) {
            if device.is_simulator() && levels == 2 {
                say_skipped("the second level's part on the simulator, which would take minutes");
                continue;
            }
            let sort = || check::<i32, u32>(&device, &random_bits(len, 1), &[0, len as u32], Ascending);
            assert_eq!(levels_of(sort), [levels; 2]);
        }
    }
}

/// The radix sort's sample leaves keys to the sample sort if they are skewed and many of their bytes vary.
#[test]
fn skewed_keys_of_one_long_row() {
    for device in
        limited_devices(|limits| (limits.tuning.local_sort_from, limits.tuning.sample_sort_from) = (0, 0))
    {
        let [mixed, random, _] = skewed::<u64>(sized(&device, 20_001, 500_001), 1);
        let narrow = Vec::from_iter(mixed.iter().map(|key| key & 0xff00_ff00));
        for (keys, takes_sample_sort) in [(mixed, true), (random, false), (narrow, false)] {
            let (outcome, paths) = sort_paths(|| sort::check(&device, &keys, 0, takes_sample_sort));
            outcome.unwrap();
            assert_eq!(
                matches!(paths[..], [SortPath::Segmented { .. }]),
                takes_sample_sort,
                "on {device}: {paths:?}"
            );
        }
    }
}

#[test]
fn many_eight_byte_keys_in_rows() {
    for device in
        limited_devices(|limits| (limits.tuning.longest_merged, limits.tuning.sample_sort_from) = (100, 0))
    {
        let mut keys = random_bits::<i64>(3 * 700, 1);
        let mut rows = DeviceArray::from_slice(&device, [3, 700], &keys).unwrap();
        assert_eq!(levels_of(|| rows.sort_axis(Axis(1), Ascending)), [1]);
        keys.chunks_mut(700).for_each(<[i64]>::sort);
        assert_eq!(rows.to_vec().unwrap(), keys);
    }
}

#[test]
fn bad_offsets_are_reported_and_nothing_moves() {
    on_each_device(|device| {
        let (device, many) = (&device.fork()?, [vec![0; 5000], vec![3, 2, 4]].concat());
        let cases = [
            (&[1i64, 4][..], "0"),
            (&[0, 3], "1"),
            (&[0, 3, 2, 4], "2"),
            (&[0, -1, 4], "1"),
            (&[0], "0"),
            (&many, "5001"),
        ];
        for (offsets, number) in cases {
            let mut keys = DeviceVec::from_slice(device, &[4, 2, 3, 1])?;
            let mut values = DeviceVec::from_slice(device, &[5u8, 6, 7, 8])?;
            let sorted =
                keys.sort_pairs_segments(DeviceVec::from_slice(device, offsets)?, &mut values, Ascending);
            assert_error(
                sorted.and(device.synchronize()),
                InvalidArgument,
                &[&format!("offset number {number}"), "length, 4"],
            );
            assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![4, 2, 3, 1], vec![5, 6, 7, 8]));
        }
        assert_error(
            DeviceVec::<u8>::zeros(device, 0)?.sort_segments(DeviceVec::<u32>::zeros(device, 0)?, Ascending),
            Shape,
            &["no offsets"],
        );
        Ok(())
    });
}
