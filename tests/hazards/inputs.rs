//! Shapes, layouts and values at the edges.

use crate::common::*;
use crate::kernels::{AtLeast, Corner, Spin, Strict, Within, real};
use crate::table::{self, OF_BYTES, OF_FLOATS, OF_OPS, every_algorithm};
use crate::trial::Placing::{Aligned, Offset, Strided};
use crate::trial::{Keys, Trial};
use rand::prelude::*;
use warpcraft::ErrorKind::{InvalidArgument, OutOfMemory};
use warpcraft::prelude::*;

#[test]
fn no_elements() {
    for device in devices() {
        for (shape, placing) in [([0, 3], Aligned), ([3, 0], Offset), ([0, 0], Strided), ([0, 40], Strided)] {
            table::run(&Trial::new(&device, shape, placing), every_algorithm());
        }
    }
}

/// Nothing may be claimed, or looped over, for each of the rows.
#[test]
fn no_elements_in_very_many_rows() {
    on_each_device(|device| {
        for shape in [[1 << 50, 0], [0, 1 << 50]] {
            let (mut x, mut y) =
                (DeviceArray::<u32>::zeros(device, shape)?, DeviceArray::<u32>::zeros(device, shape)?);
            x.fill_with(Within(shape))?;
            for axis in [Axis(0), Axis(1)] {
                x.sort_axis(axis, Order::Descending)?;
                x.sort_pairs_axis(axis, &mut y, Order::Ascending)?;
                assert_eq!(x.argsort_axis(axis, Order::Ascending)?.shape(), shape);
                assert_eq!(x.inclusive_scan_axis(axis, Strict)?.shape(), shape);
                match x.reduce_axis(axis, Strict) {
                    totals if shape[axis.0] == 0 => assert_error(totals, OutOfMemory, &[]),
                    totals => assert_eq!(totals?.shape(), [0]),
                }
            }
            x.reverse().and(x.sort_by(Strict)).and(x.sort_by_key(Strict))?;
            let none = DeviceVec::<u32>::zeros(device, 0)?;
            assert_eq!(x.gather(&none)?.shape(), [0, shape[1]]);
            assert_eq!(x.top_k(shape[1].min(3))?.1.shape(), [shape[0], shape[1].min(3)]);
            assert_eq!(x.transpose()?.shape(), [shape[1], shape[0]]);
            assert_eq!(
                x.stencil(Corner, Edge::Wrap).then(Corner).realize(Schedule::default())?.shape(),
                shape
            );
            assert_eq!((x.sum()?, x.count(Strict)?, x.unique()?.len()), (0, 0, 0));
        }
        device.synchronize()
    });
}

#[test]
fn one_element() {
    devices().iter().for_each(|device| table::run(&Trial::new(device, [1, 1], Offset), every_algorithm()));
}

#[test]
fn arrays_of_1001_elements_at_different_offsets() {
    devices().iter().for_each(|device| table::run(&Trial::new(device, [7, 143], Offset), every_algorithm()));
}

#[test]
fn arrays_with_gaps_and_reversed_axes() {
    devices().iter().for_each(|device| table::run(&Trial::new(device, [13, 77], Strided), every_algorithm()));
}

#[test]
fn bytes_in_several_tiles_at_different_offsets() {
    devices().iter().for_each(|device| table::run(&Trial::new(device, [2, 9301], Offset), OF_BYTES));
}

#[test]
fn random_shapes_and_layouts() {
    for device in devices() {
        let mut rng = rng(1);
        for _ in 0..6 {
            let side = 2f64.powf(rng.random_range(0.0..12.0)) as usize;
            let mut shape = [side, rng.random_range(1..=(5000 / side).min(100))];
            shape.shuffle(&mut rng);
            let trial = Trial::new(&device, shape, *[Aligned, Offset, Strided].choose(&mut rng).unwrap());
            table::run(&trial, every_algorithm());
        }
    }
}

#[test]
fn identities_as_values() {
    for device in devices() {
        for (keys, shape) in [(Keys::Highest, [1, 1]), (Keys::Highest, [1, 9301]), (Keys::Lowest, [3, 67])] {
            table::run(&Trial { keys, ..Trial::new(&device, shape, Aligned) }, OF_FLOATS);
        }
    }
}

#[test]
fn a_falling_row_that_is_longer_than_a_block() {
    for device in devices() {
        let trial = Trial::new(&device, [1, sized(&device, 9301, 32_000)], Offset);
        table::run(&Trial { keys: Keys::Falling, ..trial }, OF_FLOATS.iter().chain(OF_OPS));
    }
}

#[test]
fn a_comparator_that_is_no_order_loses_nothing_and_stays_in_bounds() {
    on_each_device(|device| {
        for (len, placing) in [(13, Offset), (13, Strided), (9001, Offset)] {
            let t = Trial::new(&device.fork()?, [1, len], placing);
            let mut words = if len == 13 { vec![real(7); len] } else { t.words() };
            let (mut x, mut merged) = (t.vector(&words)?, t.output::<u32>(&[2 * len])?);
            x.view().merge_by_into(x.view(), AtLeast, merged.view_mut())?;
            x.view_mut().sort_by(AtLeast)?;
            if let waited @ Err(_) = t.device.synchronize() {
                assert_error(waited, InvalidArgument, &["comparator", "every element"]);
            }
            let (mut once, mut twice) = (x.read(), merged.read());
            [&mut words, &mut once, &mut twice].into_iter().for_each(|words| words.sort_unstable());
            assert!(once == words && twice.into_iter().eq(words.iter().flat_map(|&word| [word; 2])));
        }
        Ok(())
    });
}

/// A grid is at most 65,535 blocks tall, and so is 1,048,560 rows with 16 to a block.
#[test]
fn more_rows_than_a_grid_is_tall() {
    on_each_device(|device| {
        let rows = if device.is_gpu() { 1_048_561 } else { sized(device, 1001, 65_537) };
        let x = DeviceVec::<u32>::arange(device, 4 * rows)?;
        let (tall, wide) = (x.view([rows, 4])?, x.view([rows, 4])?.transpose()?);
        let each_row = |of: fn(u32) -> [u32; 4]| Vec::from_iter((0..rows as u32).flat_map(|row| of(4 * row)));
        let (falling, lasts) =
            (each_row(|x| [x + 3, x + 2, x + 1, x]), Vec::from_iter((3..4 * rows as u32).step_by(4)));
        assert!(wide.transpose()?.to_vec()? == x.to_vec()? && tall.top_k(1)?.0.to_vec()? == lasts);
        for (m, axis) in [(tall, Axis(1)), (wide.as_view(), Axis(0))] {
            let in_rows = |m: DeviceArray<u32>| if axis.0 == 0 { m.t().to_vec() } else { m.to_vec() };
            assert!(m.reduce_axis(axis, ops::Max)?.to_vec()? == lasts);
            let mut sorted = m.copied()?;
            sorted.sort_axis(axis, Order::Descending)?;
            assert!(in_rows(sorted.inclusive_scan_axis(axis, ops::Max)?)? == each_row(|x| [x + 3; 4]));
            assert!(in_rows(sorted)? == falling);
        }
        for shape in [[rows, 4], [4, rows]] {
            let level = DeviceArray::filled(device, shape, real(1))?;
            let mixed = level.stencil(Corner, Edge::Clamp).realize(Schedule::default())?;
            assert_eq!([mixed.min()?, mixed.max()?], [real(real(1)); 2]);
        }
        Ok(())
    });
}

/// Each input is a temporary, and a GPU is still busy when its memory goes to another vector.
#[test]
fn inputs_may_be_dropped_while_work_reads_them() {
    on_each_device(|device| {
        let (device, len) = (&device.fork()?, sized(device, 1001, 20_001));
        let words = Vec::from_iter((0..len as u32).map(real));
        let (x, mut busy) = (DeviceVec::from_slice(device, &words)?, DeviceVec::filled(device, 1, 1)?);
        let (mut kept, mut count) = (DeviceVec::zeros(device, len)?, DeviceVec::zeros(device, 1)?);
        // Loading a kernel may wait for the GPU, so only the second round is sure to run ahead of it.
        for steps in [1, if device.is_gpu() { 3_000_000 } else { 1 }] {
            busy.map_in_place(Spin(steps))?;
            let order = x.try_clone()?.argsort()?;
            let gathered = x.try_clone()?.gather(order.try_clone()?)?;
            let maxima = x.try_clone()?.inclusive_scan(ops::Max)?;
            let merged = x.slice(..500)?.copied()?.merge_by(x.slice(500..)?.copied()?, Strict)?;
            let turned = x.try_clone()?.view([1, len])?.transpose()?;
            x.try_clone()?.select_into(Strict, &mut kept, &mut count)?;
            let _reuse = [(); 8].map(|()| DeviceVec::<u32>::zeros(device, len));
            for found in [gathered.to_vec(), maxima.to_vec(), merged.to_vec(), turned.to_vec(), kept.to_vec()]
            {
                assert_same_bits(&found?, &words);
            }
        }
        Ok(())
    });
}
