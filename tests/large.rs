//! Inputs whose sizes pass 32 bits. They need a GPU with 48 GB free, and take it in turns.
//! Some also run smaller elsewhere.

mod common;
#[allow(dead_code, reason = "the hazards use the other ops")]
#[path = "hazards/kernels.rs"]
mod kernels;

use approx::assert_relative_eq;
use common::*;
use kernels::{Strict, Within, real};
use std::sync::{Mutex, PoisonError};
use warpcraft::expr::*;
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Number, Result};

fn on_large_gpu(test: impl FnOnce(&Device) -> Result<()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    match gpu() {
        Some(gpu) if gpu.synchronize().and(gpu.free_memory()).unwrap() >= 48_000_000_000 => {
            test(&gpu).unwrap()
        }
        Some(_) => say_skipped("it needs 48 GB of free GPU memory"),
        None => {}
    }
}

/// Runs a test with an edge of 2³² on a large GPU, and on the simulator with one of 2¹⁴ and limits to match.
fn past_the_edge(test: impl Fn(&Device, usize) -> Result<()>) {
    let simulators =
        limited_devices(|limits| limits.launch_len = 1 << 12).into_iter().filter(Device::is_simulator);
    simulators.for_each(|simulator| test(&simulator, 1 << 14).unwrap());
    on_large_gpu(|gpu| test(gpu, 1 << 32));
}

/// Some elements, by their row-major indices.
fn at<T: Number, const N: usize>(data: &impl Data<T>, indices: [usize; N]) -> [T; N] {
    indices.map(|index| data.slice(index..=index).and_then(|one| one.to_vec()).unwrap()[0])
}

/// `len` of one value, but for a few.
fn with_marks<T: Number>(
    device: &Device,
    len: usize,
    value: T,
    marks: &[(usize, T)],
) -> Result<DeviceVec<T>> {
    let mut x = DeviceVec::filled(device, len, value)?;
    marks.iter().try_for_each(|&(index, mark)| x.slice_mut(index..=index)?.fill(mark))?;
    Ok(x)
}

#[test]
fn sums_of_300_million_ones_are_accurate() {
    on_large_gpu(|gpu| {
        let len = 300_000_000;
        let ones = DeviceVec::filled(gpu, len, 1f32)?;
        assert_relative_eq!(ones.sum()?, len as f32, max_relative = 1e-6);
        assert_relative_eq!(
            ones.view([len / 3, 3])?.reduce_axis(Axis(0), ops::Sum)?.to_vec()?[..],
            [(len / 3) as f32; 3],
            max_relative = 1e-6
        );
        assert_relative_eq!(ones.mean()?, 1.0, max_relative = 1e-6);
        let keys = DeviceVec::<u8>::zeros(gpu, len)?;
        let totals = [
            ones.dot(&ones)?,
            ones.l2_norm()?.powi(2),
            at(&ones.inclusive_scan(ops::Sum)?, [len - 1])[0],
            3.0 * at(&ones.view([len / 3, 3])?.inclusive_scan_axis(Axis(0), ops::Sum)?, [len - 1])[0],
            at(&ones.reduce_by_key(&keys, ops::Sum)?.1, [0])[0],
            at(&ones.reduce_segments(DeviceVec::from_slice(gpu, &[0, len as u32])?, ops::Sum)?, [0])[0],
        ];
        assert_relative_eq!(totals[..], [len as f32; 6], max_relative = 1e-6);
        Ok(())
    });
}

#[test]
fn a_map_reaches_past_four_gigabytes() {
    on_large_gpu(|gpu| {
        let len = (1 << 30) + 4096;
        let (x, last) = (DeviceVec::<u32>::arange(gpu, len)?, (len as u32 - 1).wrapping_neg());
        assert_eq!(x.map(ops::Neg)?.slice(len - 1..)?.to_vec()?, [last]);
        assert_eq!(x.as_view().reverse_axis(Axis(0))?.map(ops::Neg)?.slice(..1)?.to_vec()?, [last]);
        Ok(())
    });
}

#[test]
fn reductions_count_past_32_bits() {
    on_large_gpu(|gpu| {
        let (len, peak) = ((1 << 32) + 10, (1 << 31) + 7);
        let mut x = DeviceVec::filled(gpu, len, 1u8)?;
        x.slice_mut(peak..=peak)?.fill(2)?;
        x.slice_mut(len - 2..len - 1)?.fill(0)?;
        assert_eq!((x.argmax()?, x.argmin()?, x.sum()?), (peak, len - 2, len as u64));
        assert_eq!(x.as_view().reverse_axis(Axis(0))?.argmax()?, len - 1 - peak);
        assert_eq!(
            x.view([len / 2, 2])?.reduce_axis(Axis(0), ops::Sum)?.to_vec()?,
            [len as u64 / 2 - 1, len as u64 / 2 + 1]
        );
        assert_eq!(x.view([len / 2, 2])?.reduce_axis(Axis(1), ops::Max)?.argmax()?, peak / 2);
        Ok(())
    });
}

#[test]
fn transposes_reach_past_32_bits() {
    on_large_gpu(|gpu| {
        for [rows, columns] in [[65_537, 65_539], [65_552, 65_536]] {
            let mut m = DeviceArray::<u8>::zeros(gpu, [rows, columns])?;
            m.fill_uniform(0..255, 1)?;
            let t = m.transpose()?;
            assert_eq!(zip((&t, m.t())).map(ops::Sub)?.count_nonzero()?, 0);
            assert_eq!(t.slice(rows * columns - 1..)?.to_vec()?, m.slice(rows * columns - 1..)?.to_vec()?);
        }
        Ok(())
    });
}

#[test]
fn a_sort_of_more_than_four_billion_keys() {
    on_large_gpu(|gpu| {
        let len = (1 << 32) + 1;
        // Every value once, and a second zero.
        let mut keys = DeviceVec::<u32>::arange(gpu, len)?;
        zip((&mut keys, &DeviceVec::filled(gpu, 1, 0x9e37_79b1)?)).map_in_place(ops::Mul)?;
        keys.sort()?;
        assert_eq!(keys.slice(..2)?.to_vec()?, [0, 0]);
        let steps = zip((keys.slice(2..)?, keys.slice(1..len - 1)?)).map(ops::Sub)?;
        assert_eq!((steps.min()?, steps.max()?), (1, 1));
        Ok(())
    });
}

#[test]
fn a_sort_with_no_room_for_scratch_leaves_the_keys() {
    on_large_gpu(|gpu| {
        let len = gpu.free_memory()? / 8 * 6 / 10;
        let mut keys = DeviceVec::<u64>::arange(gpu, len)?;
        // On a second handle only the driver knows how little is left.
        assert_error(DeviceVec::<u64>::zeros(&gpu.fork()?, len), ErrorKind::OutOfMemory, &["cuda:0", "free"]);
        assert_error(keys.sort_descending(), ErrorKind::OutOfMemory, &["cuda:0", "free"]);
        assert_eq!((keys.argmin()?, keys.argmax()?), (0, len - 1));
        let mut small = DeviceVec::from_slice(gpu, &[2, 1])?;
        small.sort()?;
        assert_eq!(small.to_vec()?, [1, 2]);
        Ok(())
    });
}

#[test]
fn scans_selections_and_groups_count_past_32_bits() {
    on_large_gpu(|gpu| {
        let (len, near) = ((1 << 32) + 1, (1 << 31) + 7);
        let mut x = DeviceVec::filled(gpu, len, 1u8)?;
        let sums = x.inclusive_scan(ops::Sum)?;
        assert_eq!(
            sums.as_view().slice_axis(Axis(0), .., 1 << 31)?.to_vec()?,
            [1, (1 << 31) + 1, len as u64]
        );
        assert!(sums.is_sorted()?);
        drop(sums);
        x.slice_mut(near..=near)?.fill(0)?;
        x.slice_mut(len - 1..)?.fill(7)?;
        let kept = x.select_masked(&x)?;
        assert_eq!((kept.len(), kept.min()?, kept.argmax()?), (len - 1, 1, len - 2));
        assert_eq!(x.histogram(2, 0..8)?.to_vec()?, [len as u64 - 1, 1]);
        assert_eq!(x.top_k(2)?.1.to_vec()?, [len as u64 - 1, 0]);
        assert_eq!(x.gather(DeviceVec::from_slice(gpu, &[len as u64 - 1, near as u64])?)?.to_vec()?, [7, 0]);
        let offsets = DeviceVec::from_slice(gpu, &[0, 1, len as u64])?;
        assert_eq!(x.reduce_segments(&offsets, ops::Sum)?.to_vec()?, [1, len as u64 + 4]);

        let (mut values, mut found, mut count) =
            (DeviceVec::zeros(gpu, 4)?, DeviceVec::<u64>::zeros(gpu, 4)?, DeviceVec::zeros(gpu, 1)?);
        x.run_lengths_into(&mut values, &mut found, &mut count)?;
        assert_eq!(found.to_vec()?, [near as u64, 1, (len - near - 2) as u64, 1]);
        assert_error(
            x.nonzero_into(DeviceVec::<u32>::zeros(gpu, 4)?, &mut count),
            ErrorKind::Shape,
            &["u32"],
        );
        zip((&mut x, &DeviceVec::filled(gpu, 1, 1)?)).map_in_place(ops::Sub)?;
        x.nonzero_into(&mut found, &mut count)?;
        assert_eq!(
            (found.slice(..2)?.to_vec()?, count.to_vec()?),
            (vec![near as u64, len as u64 - 1], vec![2])
        );
        Ok(())
    });
}

#[test]
fn stable_sorts_and_merges_reach_past_32_bits() {
    on_large_gpu(|gpu| {
        // Each byte in turn, and one more zero.
        let len = (1 << 32) + 1;
        let keys = DeviceVec::<u8>::arange(gpu, len)?;
        let order = keys.argsort()?;
        assert_eq!(order.slice((1 << 24) - 1..(1 << 24) + 2)?.to_vec()?, [(1 << 32) - 256, 1 << 32, 1]);
        assert_eq!(order.slice(len - 1..)?.to_vec()?, [(1 << 32) - 1]);
        let sorted = keys.gather(&order)?;
        drop(order);
        let merged = sorted.merge(DeviceVec::from_slice(gpu, &[3, 255])?)?;
        let places = merged.search_sorted(DeviceVec::from_slice(gpu, &[2, 3, 255])?, Side::Right)?;
        assert!(merged.is_sorted()?);
        assert_eq!(places.to_vec()?, [(3 << 24) + 1, (4 << 24) + 2, len as u64 + 2]);
        Ok(())
    });
}

#[test]
fn maps_generators_and_moves_by_index() {
    past_the_edge(|device, edge| {
        let (len, shape) = (edge + 2, [edge / 2 + 1, 2]);
        let places = [edge / 4 + 1, edge / 2 + 7, edge - 1, edge + 1];
        let numbered = DeviceArray::from_fn(device, shape, Within(shape))?;
        assert_eq!(at(&numbered, places), places.map(|place| place as u32));
        assert_eq!(at(&numbered.cast::<u8>()?, places), places.map(|place| place as u8));
        drop(numbered);

        let (mut x, marks) =
            (DeviceVec::<u8>::zeros(device, len)?, DeviceVec::from_slice(device, &[1, 2, 3, 4])?);
        x.scatter(DeviceVec::from_slice(device, &places.map(|place| place as u64))?, &marks)?;
        assert_eq!((at(&x, places), x.sum()?), ([1, 2, 3, 4], 10));
        x.reverse()?;
        assert_eq!((at(&x, places.map(|place| len - 1 - place)), x.sum()?), ([1, 2, 3, 4], 10));
        x.view_mut(shape)?.index_axis(Axis(1), 1)?.fill(9)?;
        assert_eq!((at(&x, [len - 2, len - 1]), x.sum()?), ([0, 9], 9 * len as u64 / 2 + 10));
        Ok(())
    });
}

#[test]
fn scans_along_an_axis_and_by_key() {
    past_the_edge(|device, edge| {
        let len = edge + 4096;
        let x = with_marks(device, len, 1u8, &[(edge / 2 + 7, 2), (edge + 1, 3)])?;
        // Rows are scanned in tiles, and these many columns by a lane each.
        let (m, last_row) = (x.view([len / 4096, 4096])?, [edge, edge + 1, edge + 7, len - 1]);
        assert_eq!(at(&m.inclusive_scan_axis(Axis(1), ops::Max)?, last_row), [1, 3, 3, 3]);
        assert_eq!(at(&m.inclusive_scan_axis(Axis(0), ops::Max)?, last_row), [1, 3, 2, 1]);
        let mut counts = DeviceVec::<u32>::zeros(device, len)?;
        x.inclusive_scan_by_key_into(&x, ops::Sum, &mut counts)?;
        assert_eq!(at(&counts, last_row), [(edge / 2 - 7) as u32, 3, 6, 4094]);
        Ok(())
    });
}

#[test]
fn selections_by_a_predicate() {
    past_the_edge(|device, edge| {
        let (len, [low, high]) = (edge + 3, [real(1), real(1 << 27)]);
        let x = with_marks(
            device,
            len,
            low,
            &[(edge / 2 + 7, high), (edge + 1, high + 16), (edge + 2, low + 16)],
        )?;
        let (mut passed, mut others) = (DeviceVec::zeros(device, len - 2)?, DeviceVec::zeros(device, 2)?);
        let mut count = DeviceVec::zeros(device, 1)?;
        x.partition_into(Strict, &mut passed, &mut others, &mut count)?;
        assert_eq!((count.to_vec()?, others.to_vec()?), (vec![len as u64 - 2], vec![high, high + 16]));
        assert_eq!((passed.min()?, passed.argmax()?, x.count(Strict)?), (low, edge, len - 2));
        Ok(())
    });
}

#[test]
fn sorts_by_a_comparator() {
    past_the_edge(|device, edge| {
        // The comparator sees only the top four bits, so `middle + 16` ties with `middle`.
        let (len, [low, middle, high]) = (edge + 3, [1, 2, 3].map(|top| real(top << 24)));
        let mut x = with_marks(device, len, middle, &[(7, high), (edge, low), (edge + 2, middle + 16)])?;
        assert!(!x.slice(8..)?.is_sorted_by(Strict)?);
        x.sort_by(Strict)?;
        assert_eq!(at(&x, [0, 1, edge, edge + 1, edge + 2]), [low, middle, middle, middle + 16, high]);
        assert!(x.is_sorted_by(Strict)?);
        Ok(())
    });
}

#[test]
fn sorts_of_pairs_rows_and_segments() {
    past_the_edge(|device, edge| {
        let len = edge + 256;
        // Each row has every byte once.
        let mut rows = DeviceVec::<u8>::arange(device, len)?;
        rows.view_mut([len / 256, 256])?.sort_axis(Axis(1), Order::Descending)?;
        assert_eq!(at(&rows, [0, edge / 2 + 7, edge, len - 1]), [255, 248, 255, 0]);
        let (best, places) = rows.view([len / 256, 256])?.bottom_k(1)?;
        assert_eq!((best.max()?, places.min()?), (0, 255));
        drop((best, places));

        let mut values = with_marks(device, len, 0u32, &[(edge - 1, 7), (len - 1, 8), (edge, 9)])?;
        rows.sort_pairs(&mut values, Order::Ascending)?;
        assert_eq!((at(&values, [len / 256 - 2, len / 256 - 1, len - 1]), values.sum()?), ([7, 8, 9], 24));
        assert!(rows.is_sorted()?);
        drop((rows, values));

        let mut keys = DeviceVec::<u8>::arange(device, len)?;
        keys.sort_segments(DeviceVec::from_slice(device, &[0, edge as u64, len as u64])?, Order::Descending)?;
        assert_eq!(at(&keys, [0, edge / 2, edge - 1, edge, edge + 1, len - 1]), [255, 127, 0, 255, 254, 0]);
        Ok(())
    });
}

#[test]
fn expressions_pass_the_edge() {
    past_the_edge(|device, edge| {
        let len = edge + edge / 8;
        let mut x = with_marks(device, len, 1u8, &[(edge + 5, 7)])?;
        let index = Expr::<u64>::indices(device, [len], Axis(0));
        x.update(|x| x + index.eq(len as u64 - 1).if_else(2, 0))?;
        assert_eq!(at(&x, [0, edge + 5, len - 1]), [1, 7, 3]);
        assert_eq!((x.lazy() * 2).sum()?, 2 * (len as u64 + 8));
        assert_eq!((x.lazy() - 1).reduce(ops::ArgMax)?, edge as u64 + 5);
        assert_eq!(x.lazy().filter(x.lazy().gt(1)).eval()?.to_vec()?, [7, 3]);
        assert_eq!(x.lazy().histogram(2, 0..4)?.to_vec()?, [len as u64 - 2, 1]);
        assert_eq!(at(&(x.lazy() - 1).inclusive_scan(ops::Max)?, [edge + 4, len - 1]), [0, 6]);

        let rows = x.view([len / 256, 256])?.lazy();
        let below_most = (rows.reduce_axis(Axis(1).keep_dims(), ops::Max) - &rows).eval()?;
        assert_eq!(at(&below_most, [edge - 1, edge, edge + 5, len - 2]), [0, 6, 0, 2]);
        Ok(())
    })
}

#[test]
fn many_long_float_sums_keep_to_a_megabyte_of_scratch() {
    on_large_gpu(|gpu| {
        let (gpu, shape) = (gpu.fork()?, [16_000, 600_000]);
        let x = DeviceVec::filled(&gpu, shape[0] * shape[1], bf16::ONE)?;
        let mut sums = DeviceVec::<f32>::zeros(&gpu, shape[1])?;
        let (before, _) = warpcraft::__private::memory_used(&gpu);
        x.view(shape)?.reduce_axis_into(Axis(0), ops::Sum, &mut sums)?;
        assert!(warpcraft::__private::memory_used(&gpu).1 - before <= 1_000_000);
        assert!(sums.to_vec()?.iter().all(|&sum| sum == 16_000.0));
        Ok(())
    });
}
