//! `group_by` and `unique`, by each of their methods.

use crate::common::*;
use crate::kernels::Hash;
use crate::keys::*;
use std::collections::BTreeMap;
use warpcraft::__private::Limits;
use warpcraft::ErrorKind::{DeviceMismatch, Shape};
use warpcraft::{Number, Result, expr::*, prelude::*, table::*};

/// Devices that fold few groups in shared memory, devices that only hash them, and devices that sort them.
fn each_method() -> Vec<Device> {
    let changes: [fn(&mut Limits); 2] =
        [|limits| limits.tuning.most_folded = 0, |limits| limits.tuning.most_hashed = 1];
    devices().into_iter().chain(changes.into_iter().flat_map(limited_devices)).collect()
}

fn members<K: Ord + Copy>(keys: &[K], keeps: impl Fn(usize) -> bool) -> (Vec<K>, Vec<Vec<u64>>) {
    let mut groups = BTreeMap::<K, Vec<u64>>::new();
    (0..keys.len())
        .filter(|&row| keeps(row))
        .for_each(|row| groups.entry(keys[row]).or_default().push(row as u64));
    groups.into_iter().unzip()
}

fn hash(words: Vec<u32>) -> u32 {
    words.into_iter().fold(0, |hash, word| hash.wrapping_mul(31).wrapping_add(word))
}

#[test]
fn several_aggregates_of_the_rows_that_a_filter_keeps() -> Result<()> {
    for device in &each_method() {
        let many = sized(device, 1100, 700_001);
        for (len, distinct) in [(0, 1), (1, 1), (many, 1), (many, 5), (many, many / 20), (many, many)] {
            println!("{len} rows of {distinct} keys on {device}");
            let pool = [&[0, -1, i64::MIN, i64::MAX], &random_bits::<i64>(distinct, 1)[..]].concat();
            let keys = Vec::from_iter(random_bits::<usize>(len, 2).iter().map(|draw| pool[draw % distinct]));
            let (words, small) = (
                Vec::from_iter(random_bits::<u32>(len, 3).iter().map(|word| word % 9)),
                random_bits::<i8>(len, 4),
            );
            let (k, w, s) = (
                DeviceVec::from_slice(device, &keys)?,
                DeviceVec::from_slice(device, &words)?,
                DeviceVec::from_slice(device, &small)?,
            );

            let grouped = group_by(&k).filter(w.lazy().ne(0)).filter(s.lazy().ne(5));
            let aggregates = (
                (&w, Hash(31)),
                Count,
                (&s, ops::Sum),
                (s.lazy().cast::<f32>() * 0.5, ops::Sum),
                (&s, ops::ArgMax),
            );
            let (found, ((hashes, bytes), counts, sums, halves, places)) = grouped.aggregate(aggregates)?;
            let (wanted, groups) = members(&keys, |row| words[row] != 0 && small[row] != 5);
            let sum = |rows: &Vec<u64>| picked(&small, rows).into_iter().map(i64::from).sum::<i64>();
            let wanted_hashes = Vec::from_iter(groups.iter().map(|rows| hash(picked(&words, rows))));
            assert!(found.to_vec()? == wanted && hashes.to_vec()? == wanted_hashes);
            assert!(bytes.to_vec()?.into_iter().eq(wanted_hashes.iter().map(|&hash| [
                hash as u8,
                7,
                (hash >> 24) as u8
            ])));
            assert!(counts.to_vec()?.into_iter().eq(groups.iter().map(|rows| rows.len() as u64)));
            assert!(sums.to_vec()?.into_iter().eq(groups.iter().map(sum)));
            assert!(halves.to_vec()?.into_iter().eq(groups.iter().map(|rows| sum(rows) as f32 * 0.5)));
            let first_greatest =
                |rows: &Vec<u64>| *rows.iter().rev().max_by_key(|&&row| small[row as usize]).unwrap();
            assert!(places.to_vec()?.into_iter().eq(groups.iter().map(first_greatest)));

            // One input moves with the keys in a sort.
            let (_, in_any_order) = group_by(&k).any_order().aggregate((s.lazy().cast::<f32>(), ops::Sum))?;
            assert!(
                in_any_order
                    .to_vec()?
                    .into_iter()
                    .eq(members(&keys, |_| true).1.iter().map(|rows| sum(rows) as f32))
            );
        }
    }
    Ok(())
}

fn keys_of_several_columns<A: Number, B: Number, C: Number>(device: &Device) -> Result<()> {
    for (len, distinct) in [(0, 1), (900, 30), (sized(device, 900, 300_000), 1_000_000)] {
        let all = rows::<A, B, C>(len, distinct.min(4 * len + 1), 1);
        let (columns, (wanted, groups)) = (upload(device, &all)?, members(&all, |_| true));
        let (found, counts) = unique_counts(key(&columns))?;
        assert!(
            download(&found)? == wanted
                && counts.to_vec()?.into_iter().eq(groups.iter().map(|rows| rows.len() as u64))
        );
        let (found, inverse) = unique_inverse(key(&columns))?;
        assert!(download(&found)? == wanted && picked(&wanted, &inverse.to_vec()?) == all);
    }
    Ok(())
}
test_keys!(keys_of_several_columns);

#[test]
fn zeros_and_nans_are_one_group_each() -> Result<()> {
    for device in &each_method() {
        let x =
            DeviceVec::from_slice(device, &[-0.0, -f32::NAN, 1.0, 0.0, f32::from_bits(0x7f80_0001), -0.0])?;
        let (keys, counts) = unique_counts((&x, Order::Descending))?;
        assert_same_bits(&keys.to_vec()?, &[f32::NAN, 1.0, 0.0]);
        assert_eq!(counts.to_vec()?, [2, 1, 3]);
        assert_eq!(unique(DeviceVec::<u8>::arange(device, 1000)?.lazy())?.len(), 256);
    }
    Ok(())
}

/// The simulator's rows fill more than 32 blocks, whose partials take two rounds.
#[test]
fn float_sums_repeat_their_bits_and_keep_their_bound() -> Result<()> {
    for device in &each_method() {
        let len = sized(device, 34_000, 4_000_000);
        for distinct in [3, len as u32 / 300].into_iter().take(sized(device, 1, 2)) {
            let sums = |device: &Device| -> Result<_> {
                let (keys, x) = (
                    Expr::uniform(device, [len], 0..distinct, 1).eval()?,
                    Expr::uniform(device, [len], 0.7..0.8f32, 2).eval()?,
                );
                Ok((group_by(&keys).aggregate((&x, ops::Sum))?.1.to_vec()?, keys.to_vec()?, x.to_vec()?))
            };
            let ((found, keys, x), mut exact) = (sums(device)?, vec![0.0; distinct as usize]);
            assert_same_bits(&sums(device)?.0, &found);
            keys.into_iter().zip(x).for_each(|(key, x)| exact[key as usize] += f64::from(x));
            assert!(
                found
                    .into_iter()
                    .zip(exact)
                    .all(|(found, exact)| (f64::from(found) / exact - 1.0).abs() < 2e-6)
            );
        }
    }
    Ok(())
}

#[test]
fn inputs_broadcast_to_the_key_or_are_refused() -> Result<()> {
    for device in &each_method() {
        let (keys, x) = (
            DeviceArray::from_slice(device, [2, 3], &[4u8, 9, 4, 9, 9, 4])?,
            DeviceVec::from_slice(device, &[1i8, 2, 3])?,
        );
        assert_eq!(group_by(&keys).aggregate((&x, ops::Sum))?.1.to_vec()?, [7, 5]);
        assert_eq!(group_by(&keys).filter(x.lazy().gt(9)).aggregate(Count)?.1.to_vec()?, [0u64; 0]);
        assert_error(
            group_by(&x).aggregate((keys.lazy().cast::<i8>(), ops::Sum)),
            Shape,
            &["aggregate", "[2, 3]", "[3]"],
        );
        assert_error(group_by(&x).filter(keys.lazy().gt(4)).aggregate(Count), Shape, &["filter", "[2, 3]"]);
        let foreign = DeviceVec::<i8>::zeros(&device.fork()?, 3)?;
        assert_error(group_by(&x).aggregate((&foreign, ops::Sum)), DeviceMismatch, &["aggregate"]);
    }
    Ok(())
}

#[test]
fn popular_keys_among_many_rare_ones() -> Result<()> {
    for device in &each_method() {
        let len = sized(device, 5000, 700_000) as u32;
        let keys = Vec::from_iter((0..len).map(|row| if row % 10 == 0 { row } else { row % 3 }));
        let (found, counts) = unique_counts(&DeviceVec::from_slice(device, &keys)?)?;
        let (wanted, groups) = members(&keys, |_| true);
        assert!(
            found.to_vec()? == wanted
                && counts.to_vec()?.into_iter().eq(groups.iter().map(|rows| rows.len() as u64))
        );
    }
    Ok(())
}
