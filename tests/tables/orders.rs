//! Sorts, searches and set operations.

use crate::common::*;
use crate::keys::*;
use std::collections::BTreeMap;
use warpcraft::ErrorKind::{DeviceMismatch, InvalidArgument, Shape};
use warpcraft::{Number, Result, expr::*, prelude::*, table::*};

fn sorts_and_searches<A: Number, B: Number, C: Number>(device: &Device) -> Result<()> {
    for (len, distinct) in [(0, 1), (1, 1), (700, 40), (sized(device, 1500, 200_001), 100_000)] {
        let (mut all, needles) = (rows::<A, B, C>(len, distinct, 1), rows(50, distinct + 9, 2));
        let (columns, mut order) = (upload(device, &all)?, Vec::from_iter(0..len as u64));
        order.sort_by_key(|&row| all[row as usize]);
        assert_eq!(argsort_lex(key(&columns))?.to_vec()?, order);
        all.sort();
        let sorted = sort_lex(key(&columns))?;
        assert_eq!(download(&sorted)?, all);
        let wanted =
            Vec::from_iter(needles.iter().map(|needle| all.partition_point(|row| row <= needle) as u64));
        assert_eq!(
            search_sorted_lex(key(&sorted), key(&upload(device, &needles)?), Side::Right)?.to_vec()?,
            wanted
        );
    }
    Ok(())
}
test_keys!(sorts_and_searches);

/// Each key of either side, as often as `times` says for its two counts.
fn multiset<T: Ord + Copy>(sides: [&[T]; 2], times: fn(usize, usize) -> usize) -> Vec<T> {
    let mut counts = BTreeMap::<T, [usize; 2]>::new();
    (0..2).for_each(|side| sides[side].iter().for_each(|&key| counts.entry(key).or_default()[side] += 1));
    counts.into_iter().flat_map(|(key, [m, n])| vec![key; times(m, n)]).collect()
}

fn set_operations<A: Number, B: Number, C: Number>(device: &Device) -> Result<()> {
    for (lens, distinct) in [([0, 5], 3), ([5, 0], 3), ([sized(device, 300, 90_000), 200], 150)] {
        let [mut a, mut b] = [0, 1].map(|side| rows::<A, B, C>(lens[side], distinct, side as u64));
        a.sort();
        b.sort();
        let (x, y) = (upload(device, &a)?, upload(device, &b)?);
        assert_eq!(download(&intersection(key(&x), key(&y))?)?, multiset([&a, &b], usize::min));
        assert_eq!(download(&symmetric_difference(key(&x), key(&y))?)?, multiset([&a, &b], usize::abs_diff));
    }
    Ok(())
}
test_keys!(set_operations);

#[test]
fn sets_of_one_column_with_runs_of_any_length() {
    on_each_device(|device| {
        for bits in [0, 3, 11, 31] {
            let draw = |len, seed| {
                Vec::from_iter(random_bits::<i32>(len, seed).into_iter().map(|x| x >> (31 - bits)))
            };
            let [mut a, mut b] =
                [draw(sized(device, 4300, 500_000), 1), draw(sized(device, 3100, 400_000), 2)];
            a.sort();
            b.sort();
            let (x, y) = (DeviceVec::from_slice(device, &a)?, DeviceVec::from_slice(device, &b)?);
            assert!(intersection(&x, &y)?.to_vec()? == multiset([&a, &b], usize::min));
            assert!(union(&x, &y)?.to_vec()? == multiset([&a, &b], usize::max));
            let [x, y] = [x.as_view().reverse_axis(Axis(0))?, y.as_view().reverse_axis(Axis(0))?];
            let falling = difference((y, Order::Descending), x)?.to_vec()?;
            assert!(falling.into_iter().rev().eq(multiset([&b, &a], usize::saturating_sub)));
        }
        Ok(())
    });
}

#[test]
fn sets_keep_the_bits_of_floats() {
    on_each_device(|device| {
        let a = DeviceVec::from_slice(device, &[-1.0, -0.0, 0.0, -f32::NAN])?;
        let b = DeviceVec::from_slice(device, &[0.0, 2.0, f32::NAN, f32::NAN])?;
        let bits = Vec::from_iter(union(&a, &b)?.to_vec()?.into_iter().map(f32::to_bits));
        assert_eq!(bits, [-1.0, -0.0, 0.0, 2.0, -f32::NAN, f32::NAN].map(f32::to_bits));
        Ok(())
    });
}

#[test]
fn sets_notice_any_disorder() {
    on_each_device(|device| {
        let len = sized(device, 2000, 100_000);
        let sorted = DeviceVec::<u32>::arange(device, len)?;
        for place in [1, 128, 383, 384, 385, 1024, len - 1] {
            let mut keys = Vec::from_iter(0..len as u32);
            keys.swap(place - 1, place);
            assert_error(
                union(&sorted, &DeviceVec::from_slice(device, &keys)?),
                InvalidArgument,
                &["second"],
            );
        }
        let [a, b] = [1, 2].map(|seed| DeviceVec::from_slice(device, &random_bits::<u8>(len, seed)));
        assert_error(symmetric_difference(&a?, &b?), InvalidArgument, &["first"]);
        Ok(())
    });
}

#[test]
fn wide_columns_with_narrow_ranges_and_expressions() {
    on_each_device(|device| {
        let x = DeviceVec::from_slice(device, &[i64::MAX - 2, i64::MAX, i64::MAX - 2, i64::MAX - 1])?;
        let same = DeviceVec::filled(device, 4, u64::MAX)?;
        assert_eq!(argsort_lex((&same, &x, -x.lazy()))?.to_vec()?, [0, 2, 3, 1]);
        assert_eq!(argsort_lex((&same, &same))?.to_vec()?, [0, 1, 2, 3]);
        assert_eq!(argsort_lex(((x.lazy().lt(i64::MAX), &x), Order::Descending))?.to_vec()?, [3, 0, 2, 1]);
        Ok(())
    });
}

#[test]
fn bad_keys_are_refused() {
    on_each_device(|device| {
        let (sorted, unsorted) =
            (DeviceVec::from_slice(device, &[1, 2, 3])?, DeviceVec::from_slice(device, &[2, 1])?);
        assert_error(intersection(&sorted, &unsorted), InvalidArgument, &["second", "not sorted"]);
        assert_error(union(&unsorted, &sorted), InvalidArgument, &["first", "not sorted"]);
        assert_error(argsort_lex((&sorted, &unsorted)), Shape, &["[3]", "[2]"]);
        let foreign = DeviceVec::from_slice(&device.fork()?, &[1, 2, 3])?;
        assert_error(argsort_lex((&sorted, &foreign)), DeviceMismatch, &["column of the key"]);
        assert_error(inner_join(&sorted, &foreign), DeviceMismatch, &["second key"]);
        Ok(())
    });
}
