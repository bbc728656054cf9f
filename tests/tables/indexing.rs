//! Elements, joined arrays, indices along an axis, and segments.

use crate::common::*;
use crate::kernels::Hash;
use ndarray::{Array3, ArrayD};
use warpcraft::ErrorKind::{InvalidArgument, Shape};
use warpcraft::{prelude::*, routines::*};

fn numbered(shape: [usize; 3]) -> Array3<i16> {
    Array3::from_shape_vec(shape, random_bits(shape.iter().product(), 1)).unwrap()
}

#[test]
fn one_element() {
    on_each_device(|device| {
        let mut m = DeviceArray::<[u8; 3]>::zeros(device, [2, 3])?;
        set(m.as_view_mut().t(), [2, 1], [1, 2, 3])?;
        assert_eq!((get(&m, [1, 2])?, get(&m, [1, 1])?), ([1, 2, 3], [0; 3]));
        assert_error(get(&m, [2, 0]), Shape, &["[2, 3]", "[2, 0]"]);
        assert_error(set(&mut m, [1], [0; 3]), Shape, &["[2, 3]", "[1]"]);
        Ok(())
    });
}

#[test]
fn joined_arrays_agree_with_ndarray() {
    on_each_device(|device| {
        let (a, b) = (numbered([3, 5, 4]), numbered([4, 5, 3]));
        let (x, y) = (DeviceArray::from_ndarray(device, &a)?, DeviceArray::from_ndarray(device, &b)?);
        for axis in 0..4 {
            let (views, plain) = ([x.as_view(), y.t()], [a.view(), b.t()]);
            assert_eq!(
                stack(&views, Axis(axis))?.to_ndarray()?,
                ndarray::stack(ndarray::Axis(axis), &plain).unwrap().into_dyn()
            );
            if axis < 3 {
                let views = [views[0], views[0].slice_axis(Axis(axis), ..0, 1)?, views[1]];
                assert_eq!(
                    concat(&views, Axis(axis))?.to_ndarray()?,
                    ndarray::concatenate(ndarray::Axis(axis), &plain).unwrap().into_dyn()
                );
            }
        }
        assert_error(concat(&[&x, &y], Axis(0)), Shape, &["[3, 5, 4]", "[4, 5, 3]"]);
        assert_error(concat(&[&x], Axis(3)), Shape, &["axis 3"]);
        assert_error(stack(&[&x, &y], Axis(0)), Shape, &["differ"]);
        assert_error(concat(&[&x][..0], Axis(0)), InvalidArgument, &["no arrays"]);
        Ok(())
    });
}

#[test]
fn indices_along_each_axis() {
    on_each_device(|device| {
        let plain = numbered([5, 6, 8]);
        let x = DeviceArray::from_ndarray(device, &plain)?;
        for axis in 0..3 {
            let picks = DeviceVec::from_slice(device, &[4, 0, 4])?;
            assert_eq!(
                gather_axis(&x, Axis(axis), &picks)?.to_ndarray()?,
                plain.select(ndarray::Axis(axis), &[4, 0, 4]).into_dyn()
            );

            let (mut order, mut sorted) = (DeviceArray::<i32>::zeros(device, x.shape())?, x.copied()?);
            x.argsort_axis_into(Axis(axis), Order::Ascending, &mut order)?;
            sorted.sort_axis(Axis(axis), Order::Ascending)?;
            assert_eq!(take_along_axis(&x, Axis(axis), &order)?.to_vec()?, sorted.to_vec()?);
            let mut back = DeviceArray::<i16>::zeros(device, x.shape())?;
            put_along_axis(&mut back, Axis(axis), &order, &sorted)?;
            assert_eq!(back.to_vec()?, x.to_vec()?);

            let second = DeviceArray::filled(device, [1, 1, 1], 1u64)?;
            let wanted: ArrayD<_> = plain.select(ndarray::Axis(axis), &[1]).into_dyn();
            assert_eq!(take_along_axis(&x, Axis(axis), &second)?.to_ndarray()?, wanted);
            assert_error(take_along_axis(&x, Axis(axis), &picks), Shape, &["[3]", "[5, 6, 8]"]);
        }
        Ok(())
    });
}

#[test]
fn a_negative_index_of_four_bytes_is_reported_as_it_is() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let (x, bad) = (DeviceVec::from_slice(device, &[5u8, 6])?, DeviceVec::from_slice(device, &[1, -2])?);
        for picked in [x.gather(&bad)?, take_along_axis(&x, Axis(0), &bad)?.into()] {
            _ = device.synchronize();
            assert_eq!(picked.to_vec()?, [6, 0]);
        }
        assert_error(gather_axis(&x, Axis(0), &bad)?.to_vec(), InvalidArgument, &["index -2", "length 2"]);
        let long = x.slice(..1)?;
        let long = long.as_view().broadcast([(1 << 31) + 1])?;
        assert_error(long.argmax_into(DeviceVec::<i32>::zeros(device, 1)?), Shape, &["2147483648", "i32"]);
        Ok(())
    });
}

#[test]
fn a_search_in_each_row() {
    on_each_device(|device| {
        let many = if device.is_gpu() { 3_000_000 } else { 70 };
        for [rows, len, count] in [[3, 0, 2], [0, 4, 2], [5, 1, 3], [7, 100, 45], [2, 333, many]] {
            let (mut sorted, needles) = (with_ties::<f32>(rows * len, 1), with_ties::<f32>(rows * count, 1));
            sorted.chunks_mut(len.max(1)).for_each(|row| row.sort_by(|a, b| compare(Order::Ascending, a, b)));
            let (x, y) = (
                DeviceArray::from_slice(device, [rows, len], &sorted)?,
                DeviceArray::from_slice(device, [rows, count], &needles)?,
            );
            for (side, below) in [(Side::Left, 0), (Side::Right, 1)] {
                let place = |(k, needle)| {
                    sorted[k / count * len..][..len]
                        .partition_point(|key| (compare(Order::Ascending, key, needle) as i8) < below)
                };
                assert!(
                    search_sorted_rows(&x, &y, side)?
                        .to_vec()?
                        .into_iter()
                        .eq(needles.iter().enumerate().map(|each| place(each) as u64))
                );
            }
            assert_error(search_sorted_rows(&x, y.t(), Side::Left), Shape, &["last axes"]);
        }
        Ok(())
    });
}

#[test]
fn segments_of_any_lengths() {
    on_each_device(|device| {
        let many = sized(device, 5000, 3_000_000);
        let mostly_empty = Vec::from_iter((0..=many as u32).map(|k| k / 700));
        for offsets in [
            vec![0],
            vec![0, 0],
            vec![0, many as u32],
            mostly_empty,
            random_offsets(many, 1),
            random_offsets(many, 2),
        ] {
            let counts = Vec::from_iter(offsets.windows(2).map(|ends| i64::from(ends[1] - ends[0])));
            let ids =
                Vec::from_iter(counts.iter().zip(0u64..).flat_map(|(&count, id)| vec![id; count as usize]));
            let ours = DeviceVec::from_slice(device, &offsets)?;
            assert!(segment_ids(&ours)?.to_vec()? == ids);
            let values = random_bits::<[u16; 3]>(counts.len(), 3);
            assert!(
                repeat(DeviceVec::from_slice(device, &values)?, DeviceVec::from_slice(device, &counts)?)?
                    .to_vec()?
                    == picked(&values, &ids)
            );

            let words = Vec::from_iter(random_bits::<u32>(ids.len(), 4).iter().map(|word| word | 1));
            let (mut before, mut through) = (Vec::new(), Vec::new());
            for ends in offsets.windows(2) {
                words[ends[0] as usize..ends[1] as usize].iter().fold(5u32, |hash, &word| {
                    before.push(hash);
                    hash.wrapping_mul(3).wrapping_add(word)
                });
                words[ends[0] as usize..ends[1] as usize]
                    .iter()
                    .fold(0u32, |hash, &word| *through.push_mut(hash.wrapping_mul(3).wrapping_add(word)));
            }
            let words = DeviceVec::from_slice(device, &words)?;
            assert!(inclusive_scan_segments(&words, &ours, Hash(3))?.0.to_vec()? == through);
            assert!(exclusive_scan_segments(&words, &ours, (5, 1), Hash(3))?.0.to_vec()? == before);
        }
        Ok(())
    });
}

#[test]
fn bad_counts_and_offsets_are_reported() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let of = |numbers: &[i32]| DeviceVec::from_slice(device, numbers);
        assert_error(repeat(of(&[1, 2])?, of(&[3, -1])?), InvalidArgument, &["-1 times"]);
        assert_error(repeat(of(&[1, 2])?, of(&[3])?), Shape, &["[2]", "[1]"]);
        assert_error(segment_ids(of(&[0, -4])?), InvalidArgument, &["-4"]);
        assert_error(segment_ids(of(&[])?), Shape, &["no offsets"]);
        let mut jumbled =
            Vec::from_iter(random_bits::<u16>(3000, 1).into_iter().map(|x| i32::from(x % 5000)));
        jumbled.push(4000);
        for offsets in [&[0, 5, 2, 9][..], &[3], &[1, 4], &jumbled] {
            let ids = segment_ids(of(offsets)?)?;
            assert_error(device.synchronize(), InvalidArgument, &["offset number"]);
            assert!(ids.to_vec()?.into_iter().all(|id| (id as usize) < offsets.len()));
        }
        Ok(())
    });
}
