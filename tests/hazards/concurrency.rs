//! Many threads, and a device that is full of another handle's work.

use crate::common::*;
use crate::kernels::{Spin, Strict, real};
use crate::table::{self, every_algorithm};
use crate::trial::{Placing, Trial};
use rand::prelude::*;
use std::sync::Barrier;
use std::thread::scope;
use warpcraft::Result;
use warpcraft::expr::Lazy;
use warpcraft::prelude::*;

const THREADS: usize = 8;

/// Has each thread call `work` with its number and a new handle: one that they all share, and then one each.
fn on_eight_threads(work: impl Fn(usize, &Device) -> Result<()> + Sync) {
    on_each_device(|device| {
        for shares in [true, false] {
            let (shared, start) = (device.fork()?, Barrier::new(THREADS));
            let run = |thread| {
                start.wait();
                work(thread, &if shares { shared.clone() } else { shared.fork()? })
            };
            scope(|scope| (0..THREADS).for_each(|thread| _ = scope.spawn(move || run(thread).unwrap())));
        }
        Ok(())
    });
}

#[test]
fn eight_threads_run_every_algorithm() {
    on_eight_threads(|thread, device| {
        let (columns, step) = if device.is_gpu() { (3101, 2) } else { (sized(device, 23, 301), THREADS) };
        let trial = Trial::new(device, [3, columns], Placing::Offset);
        trial.serial.set(1000 * thread as u64);
        table::run(&trial, every_algorithm().skip(thread % step).step_by(step));
        Ok(())
    });
}

/// With little to check between them, calls interleave closely. No thread may get another's counter or result.
#[test]
fn eight_threads_keep_their_results_apart() {
    on_eight_threads(|thread, device| {
        let (rounds, len) =
            if device.is_gpu() { (100, 100_000) } else { (sized(device, 1, 5), sized(device, 300, 20_000)) };
        for round in 0..rounds {
            let (value, len) = (real((thread * rounds + round) as u32), len + thread);
            let mut x = DeviceVec::filled(device, len, value)?;
            x.slice_mut(round..=round)?.fill(value + 16)?;
            let total = len as u64 * u64::from(value) + 16;
            assert_eq!((x.sum()?, x.argmax()?, x.count(Strict)?), (total, round, len));
            x.sort()?;
            assert_eq!(
                (x.unique()?.to_vec()?, x.inclusive_scan(ops::Sum)?.max()?),
                (vec![value, value + 16], total)
            );
        }
        Ok(())
    });
}

/// Runs `work` while another handle sorts, scans and spins in more blocks than the device holds.
fn while_full(device: &Device, work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let (len, steps) = if device.is_gpu() { (1 << 24, 2000) } else { (1 << 15, 20) };
    let mut load = DeviceVec::<u32>::arange(&device.fork()?, len)?;
    let mut queue = || {
        load.map_in_place(Spin(steps))?;
        load.inclusive_scan(ops::Max)?.sort()?;
        load.device().synchronize()
    };
    // The first round loads its kernels.
    queue()?;
    scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() {
            queue()?;
        }
        worker.join().unwrap()
    })
}

/// Their blocks wait for each other, and now get the multiprocessors late, a few at a time.
#[test]
fn sorts_and_scans_stay_right_while_another_stream_fills_the_device() -> Result<()> {
    for device in devices().iter().filter(|device| !device.is_simulator()) {
        let (device, (len, rounds)) =
            (&device.fork()?, if device.is_gpu() { (9_000_001, 20) } else { (40_001, 5) });
        let mut shuffled = Vec::from_iter(0..len as u32);
        shuffled.shuffle(&mut rng(1));
        let (shuffled, rising) =
            (DeviceVec::from_slice(device, &shuffled)?, DeviceVec::<u32>::arange(device, len)?);
        let (ones, floats) = (DeviceVec::filled(device, len, 1u32)?, shuffled.cast::<f32>()?);
        let when_idle = floats.inclusive_scan(ops::Sum)?;
        let round = |_| {
            let (mut keys, mut paired, mut places) = (shuffled.clone(), shuffled.clone(), rising.clone());
            let mut counts = DeviceVec::<u32>::zeros(device, len)?;
            keys.sort()?;
            paired.sort_pairs(&mut places, Order::Ascending)?;
            ones.exclusive_scan_into(0, ops::Sum, &mut counts)?;
            let sums = floats.inclusive_scan(ops::Sum)?;
            for found in [&keys, &paired, &shuffled.gather(&places)?, &counts] {
                assert_eq!(zip((found, &rising)).map(ops::Sub)?.count_nonzero()?, 0);
            }
            assert_eq!(zip((&sums, &when_idle)).map(ops::Sub)?.count_nonzero()?, 0);
            Ok(())
        };
        while_full(device, || (0..rounds).try_for_each(round))?;
    }
    Ok(())
}

#[test]
fn a_thread_local_may_compute_in_its_destructor() {
    for device in devices() {
        again_as_a_thread_ends(move || {
            let mut x = DeviceVec::<u32>::arange(&device, 100).unwrap();
            x.sort().unwrap();
            assert_eq!((x.lazy() * 2).sum().unwrap(), 9900);
        });
    }
}
