//! The built-in kernels under several thread schedules, and under limits that reach the code for huge inputs.

use crate::common::*;
use crate::kernels::Hash;
use crate::{arrays, group, merge, pairs, reduce, scan, select, sort, transpose};
use warpcraft::__private::tuning::Tuning;
use warpcraft::Result;
use warpcraft::prelude::*;

fn every_kernel(device: &Device, seed: u64) -> Result<()> {
    let values = random_bits::<u32>(30_077, seed);
    sort::check(device, &values, 1, false)?;
    sort::check(device, &random_bits::<i8>(25_000, seed), 0, true)?;
    pairs::check::<f32, u64>(device, [2, 9300], seed)?;
    pairs::check::<u32, u32>(device, [2, 9301], seed)?;
    merge::check_sort(device, &values[..20_000])?;
    scan::check_hashes(device, &values[..9000])?;
    select::check(device, &values)?;
    group::check_segments(device, &values[..9000], seed)?;
    let x = DeviceVec::from_slice(device, &values)?;
    assert_eq!(x.reduce(Hash)?, reduce::hash(values.iter().copied()));
    assert_eq!(x.as_view().reverse_axis(Axis(0))?.reduce(Hash)?, reduce::hash(values.iter().rev().copied()));
    assert_eq!(x.map(ops::Neg)?.to_vec()?, Vec::from_iter(values.iter().map(|x| x.wrapping_neg())));
    transpose::check::<u8>(device, [272, 208], [0, 0])?;
    transpose::check::<u32>(device, [201, 203], [0, 0])?;
    arrays::with_arrays(device, 8, arrays::check_reductions)
}

#[test]
fn several_seeds() {
    (1..3).for_each(|seed| every_kernel(&Device::simulator_with_seed(seed), seed).unwrap());
}

#[test]
fn launches_that_count_few_elements_and_the_shared_memory_of_sm_75() {
    let device = limited_simulator(4, |limits| {
        (limits.launch_len, limits.shared_bytes, limits.tuning) = (2200, (64 << 10) - 512, Tuning::of(75))
    });
    every_kernel(&device, 4).unwrap();
    let device =
        limited_simulator(5, |limits| (limits.launch_len, limits.tuning.direct_copy_below) = (300, 0));
    arrays::with_arrays(&device, 12, arrays::check_reductions).unwrap();
    arrays::with_arrays(&device, 12, arrays::check_copies).unwrap();
}
