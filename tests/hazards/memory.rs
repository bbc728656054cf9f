//! The pool, and GPUs that lack pools or concurrent managed access. Each test has a process of its own, on the mock driver and any GPU.

use crate::common::*;
use warpcraft::{Result, prelude::*};

const LARGE: usize = 200 << 20;

fn on_mock_and_gpu(test: &str, settings: &[(&str, &str)]) {
    mock::rerun(test, settings);
    if gpu().is_some() {
        in_own_process(test, &[("REAL_GPU", "1")]);
    }
}

#[test]
#[ignore = "another test runs it"]
fn pool() -> Result<()> {
    let device = Device::best()?;
    let (x, free) = (DeviceVec::<u8>::zeros(&device, LARGE)?, device.free_memory()?);
    assert_eq!(device.memory_usage()?.used, LARGE);
    drop(x);
    device.synchronize()?;
    let usage = device.memory_usage()?;
    assert!(usage.used == 0 && usage.cached >= LARGE && device.free_memory()? >= free + LARGE, "{usage:?}");
    device.release_memory()?;
    assert_eq!(device.memory_usage()?.cached, 0);

    device.limit_cached_memory(LARGE / 2)?;
    drop(DeviceVec::<u8>::zeros(&device, LARGE)?);
    device.synchronize()?;
    assert!(device.memory_usage()?.cached <= LARGE / 2, "{:?}", device.memory_usage());
    Ok(())
}

#[test]
fn the_pool_is_read_released_and_limited() {
    on_mock_and_gpu("memory::pool", &[]);
}

#[test]
#[ignore = "another test runs it"]
fn basic_gpu() -> Result<()> {
    let runs_kernels = std::env::var_os("REAL_GPU").is_some();
    if runs_kernels {
        warpcraft::__private::open_gpus_as_basic();
    }
    let (device, values) = (Device::best()?, random_bits::<u32>(100_000, 1));
    let (mut x, mut unified) =
        (DeviceVec::from_slice(&device, &values)?, UnifiedVec::zeros(&device, values.len())?);
    assert_eq!((device.memory_usage()?.used, device.memory_usage()?.cached), (400_000, 0));
    x.move_to(&device.fork()?)?;
    x.move_to(&device)?;
    unified.prefetch().and(unified.copy_from(&x))?;
    // The host holds on to unified memory while a kernel runs.
    let on_host = unified.as_slice()?;
    x.sort()?;
    assert!(on_host == values);
    unified.sort()?;
    if runs_kernels {
        assert!(unified.as_slice()?.is_sorted() && unified.as_slice()? == x.to_vec()?);
    }
    let used = device.memory_usage()?.used;
    drop(x);
    assert_eq!(device.release_memory().and(device.memory_usage())?.used, used - 400_000);
    Ok(())
}

#[test]
fn a_gpu_needs_neither_pools_nor_concurrent_access() {
    on_mock_and_gpu("memory::basic_gpu", &[("MOCK_POOLS", "0"), ("MOCK_CONCURRENT", "0")]);
}
