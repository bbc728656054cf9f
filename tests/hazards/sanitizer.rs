//! Each kernel of the library, on inputs that are small enough for compute-sanitizer's racecheck.
//! `dist/run sanitize` runs them so. A new built-in kernel or fragment fails the test until a case launches it.

use crate::common::*;
use crate::kernels::{Corner, real};
use crate::table::{self, OF_FLOATS, OF_OPS};
use crate::trial::{Placing, Trial};
use warpcraft::__private::{Limits, unlaunched_kernels};
use warpcraft::{Result, expr::*, prelude::*, table::*};

#[test]
fn every_kernel_runs() {
    if limited_devices(small).is_empty() {
        return say_skipped("the CPU launches no kernels");
    }
    let (outcome, unlaunched) = unlaunched_kernels(|| {
        every_algorithm();
        the_kernels_for_long_or_strided_rows();
        the_kernels_in_which_blocks_share_a_row();
        the_kernels_for_few_keys_and_for_buckets();
        the_kernels_for_long_segments_and_for_counting()?;
        the_kernels_for_many_segments()?;
        top_k_by_chunks();
        the_kernels_for_transposed_tiles()?;
        each_method_of_grouping()?;
        a_stencil_with_no_room_for_tiles()
    });
    outcome.unwrap();
    assert!(unlaunched.is_empty(), "no case launches {unlaunched:?}");
}

/// The plans for large inputs start early.
fn small(limits: &mut Limits) {
    (limits.multiprocessors, limits.tuning.local_sort_from, limits.tuning.small_below) = (2, 0, 0);
    (limits.tuning.sample_sort_below, limits.tuning.top_k_split_above) = (0, 64);
}

fn every_algorithm() {
    for device in limited_devices(small) {
        table::run(&Trial::new(&device, [64, 68], Placing::Aligned), OF_FLOATS.iter().chain(OF_OPS));
    }
}

fn the_kernels_for_long_or_strided_rows() {
    let cases: [(_, _, &[&str]); 4] = [
        ([1, 13_001], Placing::Offset, &["merge_by", "top_k of f32", "quantiles of f32"]),
        (
            [2, 13_001],
            Placing::Aligned,
            &["sort of", "sort_pairs of f32", "sort_by", "reduce", "scan of f32", "formula_of_rows of f32"],
        ),
        ([40_001, 2], Placing::Offset, &["reduce_by_op", "formula_by_op"]),
        ([5, 7], Placing::Strided, &["map of f32", "map_by_op", "generate", "stencil"]),
    ];
    for device in limited_devices(small) {
        for (shape, placing, names) in cases {
            let is_named = |(name, _): &&table::Algorithm| names.iter().any(|start| name.starts_with(start));
            table::run(&Trial::new(&device, shape, placing), table::every_algorithm().filter(is_named));
        }
    }
}

fn the_kernels_in_which_blocks_share_a_row() {
    for device in limited_devices(|limits| limits.multiprocessors = 16) {
        for (len, start) in [(33_001, "formula_of_rows"), (66_001, "quantiles")] {
            let rows = OF_FLOATS.iter().filter(|(name, _)| name.starts_with(start));
            table::run(&Trial::new(&device, [1, len], Placing::Aligned), rows);
        }
    }
}

fn the_kernels_for_few_keys_and_for_buckets() {
    let few =
        limited_devices(|limits| limits.tuning.few_keys = 1 << 20).into_iter().map(|device| (device, 100));
    for (device, len) in few.chain(limited_devices(small).into_iter().map(|device| (device, 20_001))) {
        let sorts = table::every_algorithm()
            .filter(|(name, _)| name.starts_with("sort of") || name.starts_with("sort_pairs of f32"));
        table::run(&Trial::new(&device, [1, len], Placing::Aligned), sorts);
        let keys = random_bits::<i64>(len, 1);
        let order = DeviceVec::from_slice(&device, &keys).unwrap().argsort().unwrap();
        assert_eq!(order.to_vec().unwrap(), stable_order(&keys, Order::Ascending));
    }
}

/// With one level, the sort of the longest segment ends by enumeration.
fn the_kernels_for_long_segments_and_for_counting() -> Result<()> {
    for levels in [1, 3] {
        let change = |limits: &mut Limits| {
            (limits.multiprocessors, limits.tuning.counting_from) = (1, [0; 2]);
            (limits.tuning.longest_merged, limits.tuning.most_levels) = (32, levels);
        };
        for device in limited_devices(change) {
            let (mut keys, offsets) = (with_ties::<i16>(18_000, 1), [0u32, 4, 8, 500, 18_000]);
            let mut ours = DeviceVec::from_slice(&device, &keys)?;
            let mut values = DeviceVec::<u64>::arange(&device, keys.len())?;
            ours.sort_pairs_segments(
                DeviceVec::from_slice(&device, &offsets)?,
                &mut values,
                Order::Ascending,
            )?;
            assert_eq!(ours.to_vec()?, picked(&keys, &values.to_vec()?));
            offsets.windows(2).for_each(|ends| keys[ends[0] as usize..ends[1] as usize].sort());
            assert_eq!(ours.to_vec()?, keys);
            ours.sort()?;
            keys.sort();
            assert_eq!(ours.to_vec()?, keys);
        }
    }
    Ok(())
}

fn the_kernels_for_many_segments() -> Result<()> {
    for device in limited_devices(small) {
        let mut keys = DeviceVec::from_slice(&device, &[2u32, 1].repeat(4100))?;
        let offsets = Vec::from_iter((0..=8200u32).step_by(2));
        keys.sort_segments(DeviceVec::from_slice(&device, &offsets)?, Order::Ascending)?;
        assert_eq!(keys.to_vec()?, [1, 2].repeat(4100));
    }
    Ok(())
}

fn top_k_by_chunks() {
    for device in limited_devices(|limits| limits.tuning.top_k_in_blocks = 0) {
        let top_k = OF_FLOATS.iter().filter(|(name, _)| name.starts_with("top_k"));
        table::run(&Trial::new(&device, [3, 101], Placing::Aligned), top_k);
    }
}

fn the_kernels_for_transposed_tiles() -> Result<()> {
    for device in limited_devices(|limits| (limits.multiprocessors, limits.tuning.direct_copy_below) = (2, 0))
    {
        for shape @ [rows, columns] in [[64, 68], [67, 69], [1500, 3]] {
            let table = DeviceVec::<u32>::arange(&device, rows * columns)?;
            let wanted = Vec::from_iter((0..table.len()).map(|i| (i % rows * columns + i / rows) as u32));
            assert_eq!(table.view(shape)?.transpose()?.to_vec()?, wanted);
            assert_eq!((table.view(shape)?.t().lazy() + 1 - 1).eval()?.to_vec()?, wanted);
        }
    }
    Ok(())
}

/// Few groups are folded, more are added by atomics, and the most are sorted.
fn each_method_of_grouping() -> Result<()> {
    let changes: [fn(&mut Limits); 3] =
        [|_| (), |limits| limits.tuning.most_folded = 0, |limits| limits.tuning.most_hashed = 1];
    for device in changes.into_iter().flat_map(limited_devices) {
        let rows = DeviceVec::<u32>::arange(&device, 1100)?;
        let aggregates = (Count, (rows.lazy() * 2, ops::Sum), (&rows, ops::Max));
        let (keys, (counts, sums, lasts)) = group_by(rows.lazy() / 100).aggregate(aggregates)?;
        assert_eq!((keys.to_vec()?, counts.to_vec()?), (Vec::from_iter(0..11), vec![100; 11]));
        assert_eq!(sums.to_vec()?, Vec::from_iter((0..11).map(|key| 20_000 * key + 9900)));
        assert_eq!(lasts.to_vec()?, Vec::from_iter((0..11).map(|key| 100 * key + 99)));
    }
    Ok(())
}

fn a_stencil_with_no_room_for_tiles() -> Result<()> {
    for device in limited_devices(|limits| limits.shared_bytes = 0) {
        let level = DeviceArray::filled(&device, [5, 7], real(1))?;
        let mixed = level.stencil(Corner, Edge::Clamp).realize(Schedule::default())?;
        assert_eq!(mixed.to_vec()?, [real(real(1)); 35]);
    }
    Ok(())
}
