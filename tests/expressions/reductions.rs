//! Reductions, scans and histograms of expressions.

use crate::common::*;
use crate::kernels::{Ends, Thirds};
use crate::test_each_number;
use warpcraft::expr::*;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

/// The plain calls have tests of their own against exact arithmetic. These numbers are small, so sums are exact.
fn each_built_in_reduction_agrees_with_the_plain_call<T: Number>(device: &Device) -> Result<()> {
    let values = Vec::from_iter(random_bits::<u8>(6 * 70, 1).iter().map(|x| (x % 7).cast::<T>()));
    let x = DeviceVec::from_slice(device, &values)?;
    let x = x.view([6, 70])?;
    macro_rules! check {
        ($($op:expr),*) => {$(
            let mut pairs = vec![(x.lazy().reduce($op)?, x.reduce($op)?)];
            for axis in [Axis(0), Axis(1)] {
                pairs.extend(x.lazy().reduce_axis(axis, $op).eval()?.to_vec()?.into_iter().zip(x.reduce_axis(axis, $op)?.to_vec()?));
            }
            for (found, wanted) in pairs.into_iter().map(|(found, wanted)| (found.cast::<f64>(), wanted.cast::<f64>())) {
                assert!((found - wanted).abs() <= 1e-6 * wanted, "{}: {found} is not {wanted}", stringify!($op));
            }
        )*};
    }
    use ops::*;
    check!(Sum, Min, Max, ArgMin, ArgMax, Mean, Variance { ddof: 1 }, L2Norm, Any, All, CountNonzero);
    assert_eq!((x, x).lazy().reduce(Dot)?, x.dot(x)?);
    assert_eq!(x.lazy().filter(x.lazy().eq(T::ONE)).reduce(Product)?, Number::ONE);
    assert_eq!(x.lazy().inclusive_scan(Sum)?.to_vec()?, x.inclusive_scan(Sum)?.to_vec()?);
    let range = T::ZERO..6u8.cast();
    let mut narrow = DeviceVec::<u32>::zeros(x.device(), 3)?;
    x.lazy().histogram_into(range.clone(), &mut narrow)?;
    assert_eq!(narrow.cast::<u64>()?.to_vec()?, x.histogram(3, range.clone())?.to_vec()?);
    assert_eq!(x.lazy().histogram(3, range.clone())?.to_vec()?, x.histogram(3, range)?.to_vec()?);
    Ok(())
}
test_each_number!(each_built_in_reduction_agrees_with_the_plain_call);

#[test]
fn long_sums_keep_their_accuracy() {
    on_each_device(|device| {
        let len = if device.is_gpu() { 1 << 30 } else { sized(device, 1 << 16, 1 << 25) };
        let is_near = |found: f32, count: usize| {
            (f64::from(found) / (f64::from(0.1f32) * count as f64) - 1.0).abs() < 2e-6
        };
        let index = Expr::<u32>::indices(device, [len], Axis(0));
        let tenths = index.lt(u32::MAX).if_else(0.1f32, 0.0);
        assert!(is_near(tenths.sum()?, len) && is_near(tenths.mean()?, 1));
        assert!(is_near(tenths.filter((index & 1).eq(0)).sum()?, len / 2));

        let columns = DeviceVec::filled(device, len / 16, 0.1f32)?;
        let sums = columns.view([len / 64, 4])?.lazy().abs().reduce_axis(Axis(0), ops::Sum).eval()?;
        assert!(sums.to_vec()?.into_iter().all(|sum| is_near(sum, len / 64)));
        Ok(())
    })
}

#[test]
fn statistics_survive_hard_data() {
    on_each_device(|device| {
        let len = sized(device, 3000, 3_000_000);
        let odd = (Expr::<u32>::indices(device, [len], Axis(0)) & 1).cast::<f32>();
        let is_near = |found: f32, wanted: f32| (found / wanted - 1.0).abs() < 1e-5;
        assert!(is_near((&odd + 1e7).reduce(ops::Variance { ddof: 0 })?, 0.25));
        assert!(is_near((&odd * 3e38).mean()?, 1.5e38));
        assert!(is_near((&odd * 1e-30).reduce(ops::L2Norm)?, 1e-30 * (len as f32 / 2.0).sqrt()));
        assert!(is_near(
            (&odd * 1e30).filter(odd.gt(0.0)).reduce(ops::L2Norm)?,
            1e30 * (len as f32 / 2.0).sqrt()
        ));
        Ok(())
    })
}

#[test]
fn a_users_reduction_keeps_its_order_and_may_give_a_tuple_or_an_array() {
    let check = |device: &Device| {
        let columns = sized(device, 701, 70_001);
        let values = random_bits::<i16>(3 * columns, 1);
        let x = DeviceVec::from_slice(device, &values)?;
        let x = !x.view([3, columns])?.lazy();
        assert_eq!(x.reduce(Ends)?, (!values[0], !values[3 * columns - 1]));
        let (first, last) = x.reduce_axis(Axis(1), Ends).eval()?;
        let rows = || values.chunks(columns);
        assert_eq!(first.to_vec()?, Vec::from_iter(rows().map(|row| !row[0])));
        assert_eq!(last.to_vec()?, Vec::from_iter(rows().map(|row| !row[columns - 1])));

        let (_, last) = x.reduce_axis(Axis(1).keep_dims(), Ends).unzip();
        let wanted = Vec::from_iter(rows().flat_map(|row| row.iter().map(|x| x ^ row[columns - 1])));
        assert_eq!((&x ^ last).eval()?.to_vec()?, wanted);
        assert_eq!(Expr::<u32>::indices(device, [3001], Axis(0)).reduce(Thirds)?, [1001, 1000, 1000]);
        Ok(())
    };
    assembled(|| on_each_device(check));
}

#[test]
fn a_scan_down_many_columns_computes_its_input() {
    let check = |device: &Device| {
        let columns = 16 * device.multiprocessors() + 9;
        let [row, column] = [0, 1].map(|axis| Expr::<i32>::indices(device, [21, columns], Axis(axis)));
        let found = (row + column).exclusive_scan_axis(Axis(0), 5, ops::Sum)?.to_vec()?;
        let wanted = (0..21)
            .flat_map(|row| (0..columns as i64).map(move |column| 5 + row * column + row * (row - 1) / 2));
        assert_eq!(found, Vec::from_iter(wanted));
        Ok(())
    };
    assembled(|| on_each_device(check));
}

#[test]
fn a_reduction_repeats_its_bits() {
    on_each_device(|device| {
        let x = Expr::normal(device, [sized(device, 20_000, 5_000_000)], 0.0f32, 1e3, 1);
        let first = x.sum()?;
        (0..3).try_for_each(|_| x.sum().map(|again| assert_same_bits(&[again], &[first])))
    })
}
