//! Each path that a sort can take. Thresholds are turned down to reach them, and every test asserts which one
//! ran.

use crate::common::*;
use crate::{pairs, sort};
use Plan::{ByBits, ByValue, Passes};
use rayon::prelude::*;
use warpcraft::__private::tuning::{self, Shape};
use warpcraft::__private::{Limits, RadixPath, SortPath, sort_paths};
use warpcraft::Order::{Ascending, Descending};
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// A key from its index and four random words.
type Pattern = fn(u64, [u64; 4]) -> u64;

fn mix(x: u64) -> u64 {
    (x ^ x >> 31)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// What the device chooses for a radix sort.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Plan {
    /// This many passes, and no local sort.
    Passes(u32),
    /// A local sort, after passes by digits that follow the keys' bits.
    ByBits,
    /// A local sort, after passes by digits that follow the values of floats.
    ByValue,
}

fn plan_of(path: &RadixPath) -> Plan {
    match (path.local_capacity, path.by_value) {
        (None, _) => Passes(path.passes),
        (Some(_), false) => ByBits,
        (Some(_), true) => ByValue,
    }
}

/// The paths of the sorts that `work` makes. There must be some, and all must be radix sorts, unless the
/// device is the CPU. That has no such paths.
fn radix_paths(device: &Device, work: impl FnOnce() -> Result<()>) -> Vec<RadixPath> {
    let (outcome, paths) = sort_paths(work);
    outcome.unwrap();
    assert!(!paths.is_empty());
    let radix = |path| match path {
        SortPath::Radix(path) => Some(path),
        SortPath::Cpu if !device.is_gpu() && !device.is_simulator() => None,
        other => panic!("a sort on {device} took the path {other:?}"),
    };
    paths.into_iter().filter_map(radix).collect()
}

/// Has every radix sort take a sample, and gives the local sort blocks of one warp.
fn sample_always(limits: &mut Limits) {
    limits.tuning.local_sort_from = 0;
    limits.tuning.local_sort_threads = 32;
    limits.tuning.sample_sort_below = 0;
}

/// Indices that the sample misses on each of [`sampling_devices`].
const UNSAMPLED: [u64; 6] = [0, 1, 4, 5, 6, 9];

/// Each device, with a number of keys that it takes a sample of. With no salt the sample is always the same,
/// and so is the path.
fn sampling_devices() -> impl Iterator<Item = (Device, u64)> {
    let others = devices().into_iter().filter(|device| !device.is_simulator());
    others
        .map(|device| match device.is_gpu() {
            true => (limited_gpu(|limits| limits.salt = 0).unwrap(), 9_000_001),
            false => (device, 50_000),
        })
        .chain([(limited_simulator(1, sample_always), 20_001)])
}

/// Sorts the keys alone, and with their indices as values; if they have 8 bytes, also to indices.
fn paths_of<T: Number>(device: &Device, keys: &[T], order: Order) -> Vec<RadixPath> {
    let mut wanted = Vec::from_iter(keys.iter().copied().zip(0u32..));
    wanted.par_sort_by(|a, b| compare(order, &a.0, &b.0));
    let (wanted, indices): (Vec<T>, Vec<u32>) = wanted.into_iter().unzip();
    radix_paths(device, || {
        let mut sorted = DeviceVec::from_slice(device, keys)?;
        sorted.sort_axis(Axis(0), order)?;
        assert!(
            sorted.to_vec()?.iter().zip(&wanted).all(|(a, b)| compare(order, a, b).is_eq()),
            "on {device}"
        );
        let mut values = DeviceVec::<u32>::arange(device, keys.len())?;
        sorted.copy_from(keys)?;
        if size_of::<T>() == 8 {
            let found = if order == Ascending { sorted.argsort() } else { sorted.argsort_descending() }?;
            assert!(found.to_vec()?.into_iter().eq(indices.iter().map(|&index| index.into())), "on {device}");
        }
        sorted.sort_pairs(&mut values, order)?;
        assert!(values.to_vec()? == indices, "on {device}");
        assert_same_bits(&sorted.to_vec()?, &wanted);
        Ok(())
    })
}

/// [`paths_of`], which must all follow `plan`.
fn check_keys<T: Number>(device: &Device, keys: &[T], order: Order, plan: Plan) -> Vec<RadixPath> {
    let paths = paths_of(device, keys, order);
    for path in &paths {
        // An argsort need not end in the buffer that it starts in, so it takes no pass for that.
        let is_unpadded = matches!((plan_of(path), plan), (Passes(1), Passes(0 | 2))) && size_of::<T>() == 8;
        assert_eq!(
            if is_unpadded { plan } else { plan_of(path) },
            plan,
            "for {} on {device}: {paths:?}",
            std::any::type_name::<T>()
        );
    }
    paths
}

fn check<T: Number>(order: Order, plan: Plan, key: impl Fn(u64, [u64; 4]) -> T) -> Vec<RadixPath> {
    let on_device = |(device, len): (Device, u64)| {
        let keys = Vec::from_iter((0..len).map(|i| key(i, [0, 1, 2, 3].map(|word| mix(mix(4 * i + word))))));
        check_keys(&device, &keys, order, plan)
    };
    sampling_devices().flat_map(on_device).collect()
}

/// Each line gives the plan for the pattern as `i64`, then that for its top half as `u32`.
macro_rules! patterns {
    ($($name:ident: $wide:expr, $narrow:expr, $pattern:expr;)*) => {$(
        #[test]
        fn $name() {
            let pattern: Pattern = $pattern;
            check(Ascending, $wide, |i, words| pattern(i, words) as i64);
            check(Ascending, $narrow, |i, words| (pattern(i, words) >> 32) as u32);
        }
    )*};
}

patterns! {
    sorted: ByBits, ByBits, |i, _| i << 38;
    reversed: ByBits, ByBits, |i, _| !(i << 38);
    all_equal: Passes(0), Passes(0), |_, _| u64::MAX;
    sixteen_distinct: Passes(8), Passes(4), |_, [a, ..]| mix(a % 16);
    an_odd_number_of_bytes_vary: Passes(2), Passes(2), |_, [a, ..]| (a % 3) << 40;
    half_one_value: Passes(8), Passes(4), |_, [a, b, ..]| if a % 2 == 0 { 77 << 40 } else { b };
    and_of_four_words: Passes(8), Passes(4), |_, [a, b, c, d]| a & b & c & d;
    every_magnitude: Passes(8), Passes(4), |_, [a, b, ..]| a >> (b % 64);
    narrow_and_around_zero: ByBits, Passes(4), |_, [a, ..]| (a % 50_000).wrapping_sub(25_000) << 32;
    rare_keys_outside_the_window: ByBits, ByBits, |i, [_, b, ..]| match UNSAMPLED.contains(&i) {
        true => b,
        false => (1 << 62) + (b >> 12),
    };
    the_highest_key_among_others: ByBits, ByBits, |_, [a, b, ..]| if a % 3000 == 0 { u64::MAX } else { b | 7 << 61 };
    clusters_that_the_sample_sees: ByBits, Passes(4), |_, [a, b, ..]| mix(a % 2000) ^ (b >> 27);
    // The first clusters overfill the simulator's bins, and the others a GPU's.
    clusters_that_overfill_bins: ByBits, ByBits, |i, [_, b, ..]| match i {
        ..1000 => mix(i / 40) ^ (b >> 13),
        30_000..300_000 => mix(i / 200) ^ (b >> 27),
        _ => b,
    };
}

#[test]
fn uniform_keys_take_two_passes() {
    let wide = check(Ascending, ByBits, |_, [a, ..]| a as i64);
    let narrow = check(Ascending, ByBits, |_, [a, ..]| (a >> 32) as u32);
    for path in [wide, narrow].concat() {
        assert_eq!(path.passes, 2);
    }
}

fn unit(word: u64) -> f64 {
    (word >> 11) as f64 / (1u64 << 53) as f64
}

/// Floats whose digits go by value. Zeros, NaNs and infinities are too rare to change that.
#[test]
fn floats_around_zero() {
    let bell = |i: u64, words: [u64; 4]| match words[0] % 997 {
        0 if i % 8 < 5 => [0.0, -0.0, 1e-42, -1e-42, -0.0][i as usize % 8],
        _ => words.map(unit).iter().sum::<f64>() - 2.0,
    };
    check(Ascending, ByValue, |_, [a, ..]| unit(a));
    check(Descending, ByValue, |_, [a, ..]| unit(a) as f32);
    check(Descending, ByValue, bell);
    check(Ascending, ByValue, |i, words| bell(i, words) as f32);
    check(Descending, ByValue, |_, [a, ..]| -1e9 * unit(a) as f32);
    let outliers = [f32::NAN, f32::INFINITY, -f32::NAN, f32::NEG_INFINITY, 1e30, f32::NAN];
    for order in [Ascending, Descending] {
        check(order, ByValue, |i, words| {
            UNSAMPLED.iter().position(|&at| at == i).map_or(bell(i, words) as f32, |n| outliers[n])
        });
    }
}

/// Floats whose digits go by their bits.
#[test]
fn floats_of_every_magnitude() {
    // With values all NaNs are one key, so most become numbers, or the sample would see their bucket.
    check(Ascending, ByBits, |i, [a, ..]| match f32::from_bits(a as u32) {
        x if x.is_nan() && i % 64 != 0 => f32::from_bits(a as u32 ^ 1 << 30),
        x => x,
    });
}

#[test]
fn floats_far_from_zero() {
    check(Descending, ByBits, |_, [a, ..]| 1e6 + unit(a));
}

/// Among a GPU's many keys, the copies would crowd the smaller buckets that pairs have.
#[test]
fn denormals_with_many_copies() {
    for (device, len) in sampling_devices() {
        let key = |[a, b]: [u32; 2]| f32::from_bits((a % 9000) | (b & 1 << 31));
        let keys = Vec::from_iter((0..len).map(|i| key([0, 1].map(|word| mix(mix(4 * i + word)) as u32))));
        let wanted = [ByBits, if device.is_gpu() { Passes(4) } else { ByBits }];
        for (path, plan) in paths_of(&device, &keys, Descending).iter().zip(wanted) {
            assert_eq!(plan_of(path), plan, "on {device}");
        }
    }
}

/// An exponential distribution is too uneven to go by value. Among the simulator's few keys, the sample also
/// sees a bucket that is too full.
#[test]
fn floats_with_a_long_tail() {
    for (device, len) in sampling_devices() {
        let keys = Vec::from_iter((0..len).map(|i| 1e9 * unit(mix(mix(4 * i))).ln() as f32));
        check_keys(&device, &keys, Descending, if device.is_simulator() { Passes(4) } else { ByBits });
    }
}

/// With no salt the sample is at known places, so keys that look even there can hide buckets that are too
/// long for a block.
#[test]
fn buckets_that_the_sample_misses() {
    let device = limited_simulator(2, sample_always);
    let gpu = gpu().into_iter().map(|_| (limited_gpu(|limits| limits.salt = 0).unwrap(), 9_000_001, 40_000));
    for (device, len, hidden) in gpu.chain([(device, 20_001, 1300)]) {
        let sampled = std::collections::HashSet::<usize>::from_iter(
            (0..tuning::SAMPLES).map(|i| warpcraft::__private::sampled(i, len, 0)),
        );
        let mut keys =
            Vec::from_iter(random_bits::<u64>(len, 1).into_iter().map(|key| (1 << 62) + (key >> 4)));
        let unseen = keys.iter_mut().enumerate().filter(|(i, _)| !sampled.contains(i));
        for (n, (_, key)) in unseen.take(3 * hidden).enumerate() {
            // Below the window, within one bucket, and above it.
            *key = [
                *key >> 8,
                (1 << 62) + (1 << 59) + (*key & 3 << 32 & if n % 8 < 2 { !0 } else { 1 << 32 }),
                *key | 1 << 63,
            ][n % 3];
        }
        let wide = check_keys(&device, &keys, Ascending, ByBits);
        let narrow = Vec::from_iter(keys.iter().map(|key| (key >> 32) as i32));
        for path in [wide, check_keys(&device, &narrow, Descending, ByBits)].concat() {
            // Up to three digits do not tell the hidden keys apart.
            assert!(path.passes <= 3 && path.local_capacity < Some(hidden), "on {device}: {path:?}");
        }
    }
}

/// Values of 8 bytes, and sorted keys beside narrow indices, in one round of the local sort and in two.
#[test]
fn eight_byte_keys_with_other_outputs() {
    for (device, len) in sampling_devices() {
        for (keys, order) in [
            (random_bits::<i64>(len as usize, 1), Descending),
            (Vec::from_iter((0..len).map(|i| mix(i) as i64 >> 44)), Ascending),
        ] {
            let mut wanted = Vec::from_iter(0..len);
            wanted.par_sort_by(|&a, &b| compare(order, &keys[a as usize], &keys[b as usize]));
            let paths = radix_paths(&device, || {
                let (mut ours, mut values) =
                    (DeviceVec::from_slice(&device, &keys)?, DeviceVec::<u64>::arange(&device, keys.len())?);
                let (mut sorted, mut indices) =
                    (DeviceVec::zeros(&device, keys.len())?, DeviceVec::<u32>::zeros(&device, keys.len())?);
                match order {
                    Descending => ours.top_k_into(keys.len(), &mut sorted, &mut indices),
                    _ => ours.bottom_k_into(keys.len(), &mut sorted, &mut indices),
                }?;
                ours.sort_pairs(&mut values, order)?;
                assert!(
                    values.to_vec()? == wanted
                        && indices.to_vec()?.into_iter().map(u64::from).eq(wanted.iter().copied())
                );
                assert!(ours.to_vec()? == picked(&keys, &wanted) && sorted.to_vec()? == ours.to_vec()?);
                Ok(())
            });
            assert!(paths.iter().all(|path| plan_of(path) == ByBits), "on {device}: {paths:?}");
        }
    }
}

/// Up to 32 keys share a block, and the highest key needs care where earlier blocks' equal keys are counted.
#[test]
fn few_keys() {
    for device in limited_devices(|limits| limits.tuning.few_keys = 1 << 20) {
        let lens = if device.is_gpu() { around(&[72, 96, 1024, 8192]) } else { vec![71, 72, 97, 1056] };
        for len in lens {
            let mut keys = with_ties::<u64>(len, 1);
            keys.iter_mut().step_by(29).for_each(|key| *key = u64::MAX);
            let (outcome, paths) = sort_paths(|| sort::check(&device, &keys, len % 2, false));
            outcome.unwrap();
            let is_few = |len: usize| (72..=8192).contains(&len);
            assert_eq!(paths == [SortPath::Few], is_few(len - len % 2), "{len} keys on {device}: {paths:?}");
            let (outcome, paths) = sort_paths(|| pairs::check::<f32, u8>(&device, [1, len], len as u64));
            outcome.unwrap();
            assert_eq!(paths == [SortPath::Few; 2], is_few(len), "{len} pairs on {device}: {paths:?}");
        }
        let (outcome, paths) = sort_paths(|| {
            sort::check(&device, &with_ties::<u8>(200, 1), 1, false)?;
            pairs::check::<f16, u32>(&device, [1, 131], 1)?;
            pairs::check::<i8, u64>(&device, [1, 97], 2)
        });
        outcome.unwrap();
        assert_eq!(paths, [SortPath::Few; 5], "on {device}");
    }
}

/// The output is written in aligned packs, some of which hold several keys.
#[test]
fn narrow_keys_are_counted() {
    for device in limited_devices(|limits| limits.tuning.counting_from = [0; 2]) {
        let (outcome, paths) = sort_paths(|| {
            sort::check(&device, &with_ties::<i8>(5, 1), 1, false)?;
            sort::check(&device, &with_ties::<u8>(sized(&device, 3000, 300_001), 2), 7, true)?;
            sort::check(&device, &with_ties::<f16>(sized(&device, 3000, 300_001), 3), 3, false)
        });
        outcome.unwrap();
        assert_eq!(paths, [SortPath::Counting; 3], "on {device}");
    }
}

#[test]
fn short_rows() {
    for device in limited_devices(|_| {}) {
        let (outcome, paths) = sort_paths(|| pairs::check::<i32, u32>(&device, [3, 100], 1));
        outcome.unwrap();
        assert_eq!(paths, [SortPath::Segmented { levels: 0 }; 2], "on {device}");
    }
}

/// The simulator and any GPU, tuned to take this shape of pass at every size.
fn devices_with(shape: Shape, change: impl Fn(&mut Limits)) -> Vec<Device> {
    let change = |limits: &mut Limits| {
        limits.tuning.shape = shape;
        (limits.tuning.counting_from, limits.tuning.sample_sort_below) = ([usize::MAX; 2], 0);
        limits.tuning.small_below = 0;
        change(limits);
    };
    let gpus = devices().into_iter().filter(Device::is_gpu).map(|_| limited_gpu(change).unwrap());
    gpus.chain([limited_simulator(3, change)]).collect()
}

/// Sorts whole tiles of keys only, and with values of each size one key more and one fewer. Returns the path
/// of each sort, and its number of tiles.
fn around_whole_tiles<K: Number>(device: &Device, shape: Shape) -> Vec<(RadixPath, usize)> {
    let tiles_of = |value_size: usize| {
        let pass = tuning::sort_pass(shape, size_of::<K>(), value_size);
        let tile = pass.threads * pass.items;
        // Enough whole tiles to be too long for one block, and to leave two when a key is taken off.
        let tiles = 9218usize.div_ceil(tile).max(if value_size == 8 { 3 } else { 2 });
        (tiles, tiles * tile)
    };
    let [keys_only, narrow, wide] = [0, 4, 8].map(tiles_of);
    let paths = radix_paths(device, || {
        sort::check(device, &with_ties::<K>(keys_only.1, 1), 0, true)?;
        pairs::check_values::<K, u32>(device, [1, narrow.1 + 1], 2)?;
        pairs::check_values::<K, u64>(device, [1, wide.1 - 1], 3)
    });
    let alone = match (size_of::<K>(), shape) {
        (1, _) | (2, Shape::Large) => Shape::Portable,
        _ => shape,
    };
    assert_eq!(Vec::from_iter(paths.iter().map(|path| path.shape)), [alone, shape, shape], "on {device}");
    paths.into_iter().zip([keys_only.0, narrow.0 + 1, wide.0]).collect()
}

#[test]
fn every_shape_of_pass() {
    for shape in Shape::ALL {
        for device in devices_with(shape, |_| {}) {
            around_whole_tiles::<f32>(&device, shape);
            around_whole_tiles::<i64>(&device, shape);
            around_whole_tiles::<f16>(&device, shape);
        }
    }
}

/// A GPU that serves a warp's atomics in order never takes this fallback by itself.
#[test]
fn ranking_by_votes() {
    for shape in Shape::ALL {
        for device in devices_with(shape, |limits| limits.tuning.always_rank_by_votes = true) {
            let mut sorts = around_whole_tiles::<f32>(&device, shape);
            if device.is_gpu() {
                sorts.extend(around_whole_tiles::<i64>(&device, shape));
            }
            sorts.extend(around_whole_tiles::<i8>(&device, shape));
            for (path, tiles) in sorts {
                assert!(path.passes > 0);
                assert_eq!(path.fallbacks as usize, path.passes as usize * tiles, "on {device}: {path:?}");
            }
        }
    }
}

#[test]
fn floats_by_value_in_every_shape_of_pass_and_either_ranking() {
    for (shape, by_votes) in Shape::ALL.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let change = |limits: &mut Limits| {
            limits.tuning.local_sort_from = 0;
            limits.tuning.always_rank_by_votes = by_votes;
            limits.salt = 0;
        };
        for device in devices_with(shape, change) {
            let keys =
                Vec::from_iter((0..sized(&device, 13_000, 3_000_000)).map(|i| unit(mix(i as u64)) - 0.3));
            let wide = check_keys(&device, &keys, Ascending, ByValue);
            let narrow = Vec::from_iter(keys.iter().map(|&key| key as f32));
            for path in [wide, check_keys(&device, &narrow, Descending, ByValue)].concat() {
                assert!(path.shape == shape && (path.fallbacks > 0 || !by_votes), "on {device}: {path:?}");
            }
        }
    }
}

/// The shared memory of a consumer card, and of a Turing card, each leaves room for two blocks of a smaller tile.
#[test]
fn less_shared_memory_takes_smaller_tiles() {
    for (kb, shape) in [(99, Shape::Portable), (64, Shape::Small)] {
        let change = |limits: &mut Limits| {
            (limits.shared_bytes, limits.salt) = ((kb << 10) - 512, 0);
            (limits.tuning.local_sort_from, limits.tuning.small_below, limits.tuning.sample_sort_below) =
                (0, 0, 0);
        };
        for device in limited_devices(change) {
            let wide = random_bits::<u64>(sized(&device, 13_000, 9_000_001), 1);
            let narrow = Vec::from_iter(wide.iter().map(|&key| key as i32));
            for path in [
                check_keys(&device, &wide, Ascending, ByBits),
                check_keys(&device, &narrow, Descending, ByBits),
            ]
            .concat()
            {
                assert_eq!(path.shape, shape, "on {device}");
            }
        }
    }
}
