//! Jobs under a real limit on the address space, each in a process of its own. An abort fails the test.
#![cfg(target_os = "linux")]

use crate::common::*;
use crate::kernels::*;
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Result};

const MB: usize = 1 << 20;

/// Runs one of the ignored tests. With one arena and a fixed threshold, glibc keeps no reserve that hides the limit.
fn run(test: &str) {
    let variables =
        [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "65536"), ("RAYON_NUM_THREADS", "4")];
    assert!(in_own_process(&format!("address_space::{test}"), &variables).contains("1 passed"));
}

/// A size from the process's status, in bytes.
fn status(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

/// Runs `work` with room for `bytes` more than the process has now.
fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // Threads that are still starting would map their own memory meanwhile.
    rayon::broadcast(|_| ());
    // SAFETY: each call reads or writes one `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut before), 0);
        let limit = libc::rlimit { rlim_cur: (status("VmSize") + bytes) as _, ..before };
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
        let outcome = work();
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &before), 0);
        outcome
    }
}

#[test]
#[ignore = "another test runs it"]
fn cpu_jobs() -> Result<()> {
    const LEN: usize = 1 << 20;
    type Job = fn(&mut DeviceVec<u32>) -> Result<()>;
    let jobs: &[Job] = &[
        |x| x.histogram(LEN / 4, ..).map(drop),
        |x| x.histogram(4 * LEN, ..).map(drop),
        |x| x.inclusive_scan(ops::Sum).map(drop),
        |x| x.view([2, LEN / 2])?.reduce_axis(Axis(0), ops::Sum).map(drop),
        |x| x.nonzero().map(drop),
        |x| x.run_lengths().map(drop),
        |x| x.reduce_segments(&*x, ops::Sum).map(drop),
        |x| x.argsort().map(drop),
        |x| x.top_k(LEN / 8).map(drop),
        |x| x.merge(&*x).map(drop),
        |x| x.view([1024, 1024])?.t().to_ndarray().map(drop),
        |x| DeviceArray::from_ndarray(x.device(), &ndarray::arr0(1u8).broadcast(2 * LEN).unwrap()).map(drop),
    ];
    let mut x = DeviceVec::<u32>::arange(&Device::cpu(), LEN)?;
    // The last number is also the last offset.
    x.slice_mut(LEN - 1..)?.fill(LEN as u32)?;
    for (number, job) in jobs.iter().enumerate() {
        let mut room = MB;
        while let Err(error) = with_room(room, || job(&mut x)) {
            assert!(error.kind() == ErrorKind::OutOfMemory && room < 200 * MB, "job {number}: {error}");
            room += room / 4;
        }
        assert!(room > MB, "job {number} never met the limit");
    }

    // The output fits, and there is no room for a copy of it.
    let mut counts = DeviceVec::<u64>::zeros(x.device(), 8 * LEN)?;
    with_room(MB, || x.histogram_into(0..8 * LEN as u32, &mut counts))?;
    assert_eq!((counts.sum()?, counts.max()?), (LEN as u64, 1));
    assert_error(
        with_room(1000 * MB, || x.histogram(200_000_000, ..)),
        ErrorKind::OutOfMemory,
        &["1600000000"],
    );

    // A selection keeps a bit for each element, however short its output.
    let flags = DeviceVec::<u8>::zeros(x.device(), 32 * LEN)?;
    let (mut places, mut count) = (DeviceVec::<u64>::zeros(x.device(), 1)?, DeviceVec::zeros(x.device(), 1)?);
    assert_error(with_room(MB, || flags.nonzero_into(&mut places, &mut count)), ErrorKind::OutOfMemory, &[]);
    Ok(())
}

#[test]
fn the_cpu_runs_out_of_memory_with_an_error() {
    run("cpu_jobs");
}

#[test]
#[ignore = "another test runs it"]
fn simulator_jobs() -> Result<()> {
    let device = Device::simulator();
    // The allocator keeps what a failed job has freed, so the tables must outgrow all the rooms together.
    let (x, mut y) =
        (DeviceVec::from_slice(&device, &vec![1u8; 64 * MB])?, DeviceVec::<u8>::zeros(&device, 64 * MB)?);
    for room in [10 * MB, 23 * MB, 60 * MB] {
        // A transposed input goes through tiles, whose threads wait at barriers, so their stacks may run out first.
        let transposed = || x.view([8192, 8192])?.t().map_into(ops::Neg, y.view_mut([8192, 8192])?);
        assert_error(with_room(room, transposed), ErrorKind::OutOfMemory, &[]);
        let mut strided = || {
            x.view([8192, 8192])?.slice_axis(Axis(1), .., -1)?.map_into(ops::Neg, y.view_mut([8192, 8192])?)
        };
        assert_error(with_room(room, &mut strided), ErrorKind::OutOfMemory, &["simulator"]);
        assert_error(with_room(room, || device.count_accesses(strided)), ErrorKind::OutOfMemory, &[]);
    }
    assert_error(with_room(20 * MB, || x.map_into(ops::Neg, &mut y)), ErrorKind::OutOfMemory, &["simulator"]);
    assert_error(with_room(20 * MB, || x.sum()), ErrorKind::OutOfMemory, &[]);
    assert_eq!(x.slice(..100)?.sum()?, 100);
    Ok(())
}

#[test]
fn the_simulator_runs_out_of_memory_with_an_error() {
    run("simulator_jobs");
}

#[test]
#[ignore = "another test runs it"]
fn stacks() -> Result<()> {
    for device in [Device::cpu(), Device::simulator()] {
        let mut out = DeviceVec::zeros(&device, 1024)?;
        // Stacks of the full size would take 16 GB.
        with_room(600 * MB, || barrier::launch(&device, Grid::new(4, 256), &mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter(0..1024));
        with_room(600 * MB, || {
            array_across_a_barrier::launch(&device, Grid::new(1, 64), &mut out.slice_mut(..64)?)
        })?;

        let before = status("VmRSS");
        array_across_a_barrier::launch(&device, Grid::new(1, 128), &mut out.slice_mut(..128)?)?;
        assert!(status("VmRSS") < before + 20 * MB, "the pages of 128 arrays were kept");
    }
    Ok(())
}

#[test]
fn stacks_fit_a_limit_and_give_their_pages_back() {
    run("stacks");
}
