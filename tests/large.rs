//! Inputs whose sizes pass 32 bits. They need a GPU with 48 GB free, and take it in turns.

mod common;

use approx::assert_relative_eq;
use common::*;
use std::sync::{Mutex, PoisonError};
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Result};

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

#[test]
fn a_sum_of_300_million_ones_is_accurate() {
    on_large_gpu(|gpu| {
        let ones = DeviceVec::filled(gpu, 300_000_000, 1f32)?;
        assert_relative_eq!(ones.sum()?, 3e8, max_relative = 1e-6);
        assert_relative_eq!(
            ones.view([100_000_000, 3])?.reduce_axis(Axis(0), ops::Sum)?.to_vec()?[..],
            [1e8; 3],
            max_relative = 1e-6
        );
        assert_relative_eq!(ones.mean()?, 1.0, max_relative = 1e-6);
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
