//! Jobs on more data than their budget holds.

use crate::common::*;
use crate::kernels::{Strict, real};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use warpcraft::__private::{memory_used, refusing_allocation};
use warpcraft::ErrorKind::{Cancelled, InvalidArgument, OutOfMemory, Shape};
use warpcraft::{Number, Result, batch::Batch, expr::*, prelude::*};

/// Runs a job on a handle of its own, and checks its memory and its reports.
fn within<T>(device: &Device, budget: usize, job: impl FnOnce(&mut Batch<'_>) -> Result<T>) -> Result<T> {
    let (device, mut shares) = (device.fork()?, Vec::new());
    let report = |share| {
        shares.push(share);
        ControlFlow::Continue(())
    };
    let result = job(&mut Batch::new(&device).budget(budget).on_progress(report))?;
    assert!(matches!(memory_used(&device), (0, peak) if peak <= budget));
    assert!(shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
    Ok(result)
}

#[test]
fn a_job_sees_each_piece_once_and_in_order() {
    on_each_device(|device| {
        for len in [0, 1, sized(device, 5001, 9_000_001)] {
            let (x, y) = (random_bits::<u8>(len, 1), random_bits::<i64>(len, 2));
            let (mut sums, mut untouched, mut end) = (vec![1; len], vec![[1u16; 3]; len], 0);
            within(device, 40_000 + 3 * len, |batch| {
                batch.run((&x, &y[..], (&mut sums, &mut untouched)), |rows, (x, y, (sums, _))| {
                    assert_eq!((std::mem::replace(&mut end, rows.end), x.len()), (rows.start, rows.len()));
                    (x.lazy().cast::<i64>() ^ y.lazy()).eval_into(sums)
                })
            })?;
            assert!(end == len && untouched.iter().all(|&x| x == [0; 3]));
            assert!(sums.into_iter().eq(x.iter().zip(&y).map(|(&x, y)| i64::from(x) ^ y)));
        }
        Ok(())
    });
}

fn sorts<T: Number>(device: &Device) -> Result<()> {
    let len = sized(device, 40_000, 4_000_000) / size_of::<T>();
    let mostly_one = Vec::from_iter(
        random_bits::<T>(len, 3).into_iter().zip(0..).map(|(x, i)| if i % 5 == 0 { x } else { T::ONE }),
    );
    let rising = Vec::from_iter((0..len as u64).map(Number::cast::<T>));
    for (keys, order) in [
        (with_ties::<T>(len, 1), Order::Descending),
        (mostly_one, Order::Ascending),
        (rising, Order::Descending),
        (vec![], Order::Ascending),
    ] {
        let mut found = vec![T::ZERO; keys.len()];
        within(device, sized(device, 110_000, 600_000), |batch| batch.sort_into(&keys, order, &mut found))?;
        assert!(found.is_sorted_by(|a, b| compare(order, a, b).is_le()));
        // The same bits in any order have the same sum of hashes.
        let bits = |keys: &[T]| {
            keys.iter().fold(0u64, |sum, key| {
                bytemuck::bytes_of(key)
                    .iter()
                    .fold(1u64, |hash, &byte| hash.wrapping_mul(0x1_0000_01b3) ^ u64::from(byte))
                    .wrapping_add(sum)
            })
        };
        assert_eq!(bits(&found), bits(&keys));
    }
    Ok(())
}
crate::test_each_number!(sorts: i16 f64);

#[test]
fn a_large_sort_scatters_through_the_staging_blocks() -> Result<()> {
    let Some(device) = gpu() else { return Ok(()) };
    let len = 100_000_003;
    let (keys, mut sorted) = (Vec::from_iter((0..len).map(|i| i * 7919 % len)), vec![0u64; len as usize]);
    within(&device, len as usize, |batch| batch.sort_into(&keys, Order::Ascending, &mut sorted))?;
    assert!(sorted.into_iter().eq(0..len));
    Ok(())
}

#[test]
fn groups_need_not_fit_and_keep_their_rows_in_order() {
    on_each_device(|device| {
        for (len, distinct) in
            [(0, 1), (sized(device, 3000, 400_000), 7), (sized(device, 3000, 400_000), i32::MAX)]
        {
            let keys = Vec::from_iter(random_bits::<i32>(len, 1).into_iter().map(|key| key % distinct));
            let values = Vec::from_iter(random_bits(len, 2).into_iter().map(real));
            let mut groups = BTreeMap::<i32, Vec<u32>>::new();
            keys.iter().zip(&values).for_each(|(&key, &value)| groups.entry(key).or_default().push(value));
            let sum = |values: &Vec<u32>| values.iter().map(|&x| u64::from(x)).sum::<u64>();
            let budget = sized(device, 220_000, 1_500_000);
            let (found, sums) = within(device, budget, |batch| batch.group_by(&keys, &values, ops::Sum))?;
            assert!(found.iter().eq(groups.keys()) && sums.into_iter().eq(groups.values().map(sum)));
            let hashes = within(device, budget, |batch| batch.group_by(&keys, &values, Strict))?.1;
            assert!(
                hashes.into_iter().eq(groups.values().map(|values| values
                    .iter()
                    .fold(0u32, |hash, &x| hash.wrapping_mul(31).wrapping_add(x))))
            );
            let means = within(device, budget, |batch| batch.group_by(&keys, &values, ops::Mean))?.1;
            assert!(
                means.iter().zip(groups.values()).all(|(mean, values)| (mean * values.len() as f64
                    / sum(values) as f64
                    - 1.0)
                    .abs()
                    < 1e-12)
            );
        }
        Ok(())
    });
}

#[test]
fn threads_on_one_handle_have_their_own_budgets() {
    on_each_device(|device| {
        let hold = || DeviceVec::<u8>::zeros(device, 1 << 20);
        Batch::new(device).budget(10_000).run(&[1u8][..], |_, _| {
            let _held = std::thread::scope(|scope| scope.spawn(hold).join().unwrap())?;
            DeviceVec::<u8>::zeros(device, 5000).map(drop)
        })
    });
}

#[test]
fn a_cancel_or_an_error_stops_it_and_frees_everything() {
    on_each_device(|device| {
        let (device, keys, mut output) = (&device.fork()?, random_bits::<u64>(4000, 1), vec![0; 4000]);
        let batch = || Batch::new(device).budget(110_000);
        for stop in [0.0, 0.3, 0.7] {
            let mut batch = batch().on_progress(|share| {
                if share < stop { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            assert_error(batch.sort_into(&keys, Order::Ascending, &mut output), Cancelled, &["cancelled at"]);
        }
        for granted in [0, 2, 4, 9] {
            assert_error(
                refusing_allocation(device, granted, || {
                    batch().sort_into(&keys, Order::Ascending, &mut output)
                })
                .0,
                OutOfMemory,
                &["refused"],
            );
        }
        let table = DeviceVec::<u8>::zeros(device, 1)?;
        assert_error(
            batch().run(&keys, |_, keys| table.gather(keys).map(drop)),
            InvalidArgument,
            &["out of range"],
        );
        assert_error(
            batch().run(&keys, |_, _| DeviceVec::<u8>::zeros(device, 110_000).map(drop)),
            OutOfMemory,
            &["budget of 110000"],
        );
        assert_error(batch().run((&keys, &keys[1..]), |_, _| Ok(())), Shape, &["4000 and 3999"]);
        assert_error(batch().sort_into(&keys, Order::Ascending, &mut output[1..]), Shape, &["4000", "3999"]);
        assert_error(
            batch().budget(999).sort_into(&keys, Order::Ascending, &mut output),
            OutOfMemory,
            &["999 bytes is too small"],
        );
        assert_error(batch().budget(999).run(&keys, |_, _| Ok(())), OutOfMemory, &["999 bytes is too small"]);
        assert_error(
            Batch::new(device).group_by(&keys, &keys, ops::ArgMax),
            InvalidArgument,
            &["gives an index"],
        );
        assert_eq!(memory_used(device).0, 1);
        Ok(())
    });
}
