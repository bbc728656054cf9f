//! Stable sorts: with values, as indices, and along axes.

use crate::common::*;
use crate::kernels::{HighBits, Point};
use crate::test_each_number;
use rand::prelude::*;
use std::fmt::Debug;
use warpcraft::ErrorKind::Shape;
use warpcraft::Order::{Ascending, Descending};
use warpcraft::prelude::*;
use warpcraft::{Number, Pod, Result};

pub fn order_of(seed: u64) -> Order {
    [Ascending, Descending][seed as usize % 2]
}

/// Each row's stable order, as indices into the whole.
fn row_orders<K: Number>(keys: &[K], len: usize, order: Order) -> Vec<u64> {
    let rows = keys.chunks(len.max(1)).zip((0..).step_by(len.max(1)));
    rows.flat_map(|(row, start)| stable_order(row, order).into_iter().map(move |index| start + index))
        .collect()
}

pub fn check_values<K: Number, V: Pod + Debug>(device: &Device, shape: [usize; 2], seed: u64) -> Result<()> {
    let (keys, values) =
        (with_ties::<K>(shape[0] * shape[1], seed), random_bits::<V>(shape[0] * shape[1], seed));
    let wanted = row_orders(&keys, shape[1], order_of(seed));
    let (mut ours, mut moved) =
        (DeviceArray::from_slice(device, shape, &keys)?, DeviceVec::from_slice(device, &values)?);
    ours.sort_pairs_axis(Axis(1), &mut moved, order_of(seed))?;
    assert_same_bits(&ours.to_vec()?, &picked(&keys, &wanted));
    assert_same_bits(&moved.to_vec()?, &picked(&values, &wanted));
    Ok(())
}

/// Rows with values, and their indices.
pub fn check<K: Number, V: Pod + Debug>(device: &Device, shape: [usize; 2], seed: u64) -> Result<()> {
    check_values::<K, V>(device, shape, seed)?;
    let (keys, order) = (with_ties::<K>(shape[0] * shape[1], seed), order_of(seed + 1));
    let wanted =
        Vec::from_iter(row_orders(&keys, shape[1], order).into_iter().map(|index| index % shape[1] as u64));
    assert_same_bits(
        &DeviceArray::from_slice(device, shape, &keys)?.argsort_axis(Axis(1), order)?.to_vec()?,
        &wanted,
    );
    Ok(())
}

#[test]
fn known_answers() {
    on_each_device(|device| {
        assert_eq!(
            DeviceVec::from_slice(device, &[0.0f32, -0.0, 0.0, -1.0])?.argsort()?.to_vec()?,
            [3, 0, 1, 2]
        );
        assert_eq!(
            DeviceVec::from_slice(device, &[5, 9, 5, 9])?.argsort_descending()?.to_vec()?,
            [1, 3, 0, 2]
        );
        let falling = DeviceArray::from_slice(device, [1, 32_000], &Vec::from_iter((0..32_000u16).rev()))?;
        let mut indices = DeviceVec::<u32>::zeros(device, 32_000)?;
        falling.argsort_axis_into(Axis(1), Ascending, &mut indices)?;
        assert!(indices.to_vec()?.into_iter().eq((0..32_000).rev()));
        Ok(())
    });
}

fn short_rows<T: Number>(device: &Device) -> Result<()> {
    check::<T, u32>(device, [7, 100], 1)?;
    let keys = random_bits::<T>(33 * 20, 2);
    let mut rows = DeviceArray::from_slice(device, [33, 20], &keys)?;
    rows.sort_axis(Axis(1), Descending)?;
    let wanted = picked(&keys, &row_orders(&keys, 20, Descending));
    assert!(rows.to_vec()?.iter().zip(&wanted).all(|(a, b)| compare(Ascending, a, b).is_eq()));
    Ok(())
}
test_each_number!(short_rows);

fn long_rows<T: Number>(device: &Device) -> Result<()> {
    check::<T, u32>(device, [sized(device, 1, 3), sized(device, 9300, 100_003)], 3)?;
    check_values::<T, f64>(device, [sized(device, 1, 2), sized(device, 9217, 700_001)], 4)
}
test_each_number!(long_rows: i8 f16 f32 f64);

#[test]
fn rows_of_any_length() {
    on_each_device(|device| {
        let shapes = [[0, 5], [5, 0], [300, 1], [70, 9], [29, 10], [9, 32], [3, 1024], [1, 4609], [1, 9216]];
        shapes.into_iter().zip(0..).try_for_each(|(shape, seed)| check::<f32, Point>(device, shape, seed))?;
        check::<u64, u8>(device, [1, 4608], 1).and(check::<u64, u8>(device, [1, 4609], 2))
    });
}

/// Four-byte keys and values travel as pairs in their own memory, which alignment can leave one or two short.
#[test]
fn pairs_at_any_alignment() {
    on_each_device(|device| {
        for (len, [from, to]) in [(9300, [1, 1]), (9301, [1, 0]), (9300, [0, 1])] {
            let (keys, values) = (with_ties::<f32>(len + 2, 1), random_bits::<u32>(len + 2, 2));
            let (mut k, mut v) =
                (DeviceVec::from_slice(device, &keys)?, DeviceVec::from_slice(device, &values)?);
            k.slice_mut(from..from + len)?.sort_pairs(v.slice_mut(to..to + len)?, Ascending)?;
            let order = stable_order(&keys[from..from + len], Ascending);
            assert_same_bits(
                &k.to_vec()?,
                &[&keys[..from], &picked(&keys[from..], &order), &keys[from + len..]].concat(),
            );
            assert_same_bits(
                &v.to_vec()?,
                &[&values[..to], &picked(&values[to..], &order), &values[to + len..]].concat(),
            );
        }
        Ok(())
    });
}

#[test]
fn several_columns_at_different_offsets() {
    on_each_device(|device| {
        let len = sized(device, 9400, 200_000);
        let (keys, points, bytes) =
            (with_ties::<i16>(len + 1, 1), random_bits::<Point>(len + 2, 2), random_bits::<u8>(len + 3, 3));
        let (mut k, mut p, mut b) = (
            DeviceVec::from_slice(device, &keys)?,
            DeviceVec::from_slice(device, &points)?,
            DeviceVec::from_slice(device, &bytes)?,
        );
        k.slice_mut(1..)?.sort_pairs(zip((p.slice_mut(2..)?, b.slice_mut(3..)?)), Descending)?;
        let wanted = stable_order(&keys[1..], Descending);
        assert_eq!(k.to_vec()?, [&keys[..1], &picked(&keys[1..], &wanted)].concat());
        assert_same_bits(&p.to_vec()?, &[&points[..2], &picked(&points[2..], &wanted)].concat());
        assert_eq!(b.to_vec()?, [&bytes[..3], &picked(&bytes[3..], &wanted)].concat());

        let mut p = DeviceVec::from_slice(device, &points)?;
        p.sort_by_key(HighBits(25))?;
        let mut wanted = points;
        wanted.sort_by_key(|p| p.xyz[0].to_bits() >> 25);
        assert_same_bits(&p.to_vec()?, &wanted);
        Ok(())
    });
}

#[test]
fn any_axis_of_a_view_agrees_with_ndarray() {
    on_each_device(|device| {
        for seed in 0..6 {
            let mut rng = rng(seed);
            let (shape, axis) = ([(); 3].map(|()| rng.random_range(1..14)), seed as usize % 3);
            let mut array =
                DeviceArray::from_slice(device, shape, &with_ties::<i32>(shape.iter().product(), seed))?;
            let mut wanted = array.t().to_ndarray()?;
            let indices = array.t().argsort_axis(Axis(axis), Ascending)?.to_ndarray()?;
            for (mut lane, indices) in
                wanted.lanes_mut(ndarray::Axis(axis)).into_iter().zip(indices.lanes(ndarray::Axis(axis)))
            {
                assert_eq!(indices.to_vec(), stable_order(&lane.to_vec(), Ascending));
                let sorted = picked(&lane.to_vec(), &indices.to_vec());
                lane.assign(&ndarray::Array1::from(sorted));
            }
            array.as_view_mut().t().sort_axis(Axis(axis), Ascending)?;
            assert_eq!(array.t().to_ndarray()?, wanted);
        }
        Ok(())
    });
}

#[test]
fn bad_shapes_are_refused() {
    on_each_device(|device| {
        let (x, mut keys) =
            (DeviceVec::from_slice(device, &[1, 7, 7, 3])?, DeviceVec::<i32>::zeros(device, 3)?);
        assert_error(x.view([2, 2])?.argsort_axis(Axis(2), Ascending), Shape, &["axis 2"]);
        assert_error(keys.sort_pairs(x.try_clone()?, Ascending), Shape, &["values", "[4]", "[3]"]);
        Ok(())
    });
}
