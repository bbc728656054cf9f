//! The kernels of `examples/rust_cuda` under `CudaBuilder`, beside the same kernels in CUDA C++ under nvcc.
//! `scripts/peers` compiles both, and one piece of code launches and checks them.

#[path = "../../examples/rust_cuda/src/launch.rs"]
mod launch;

use crate::case::{Case, Element, Outcome, Timing, check, is_close, median_of, peer};
use crate::kernels::noise;
use crate::peers;
use cust::error::CudaResult;
use cust::memory::{DeviceCopy, DevicePointer};
use cust::prelude::{Module, Stream, StreamFlags};
use launch::Kernels;
use rayon::prelude::*;
use warpcraft::Pod;
use warpcraft::prelude::*;

/// Ours, then nvcc's.
const FILES: [&str; 2] = ["rust_cuda.ptx", "rust_cuda.cubin"];

/// Times one module's kernels at a size, and checks the result.
type Job = fn(&Device, &Kernels<'_>, usize) -> Outcome<f64>;

pub fn cases(len: usize, device: &Device, with_peers: bool) -> Vec<Case> {
    if !device.is_gpu() || !with_peers {
        return Vec::new();
    }
    if let Some(file) = FILES.iter().find(|file| !peers::folder().join(file).is_file()) {
        eprintln!("The cuda_std rows are left out, since there is no {file}; `scripts/peers` builds it");
        return Vec::new();
    }
    let (side, keys) = (len.isqrt(), len / 16);
    let jobs: [(String, usize, Job, usize); 5] = [
        ("map f32".into(), 8 * len, map, len),
        ("reduce f32".into(), 4 * len, reduce, len),
        (format!("transpose f32 [{side}, {side}]"), 8 * len, transpose, side),
        (format!("bitonic sort u32 2^{}", keys.ilog2()), 0, sort, keys),
        (format!("tiled product f32 [{0}, {0}]", side / 4), 0, product, side / 4),
    ];
    let case = |(name, bytes, job, size)| {
        let run = Box::new(move |_: &Device| compare(job, size));
        Case { name: format!("cuda_std {name}"), job: None, bytes, target: peer(0.9), run }
    };
    jobs.into_iter().map(case).collect()
}

fn compare(job: Job, size: usize) -> Outcome<Timing> {
    let _context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    // SAFETY: the stream is of the first GPU's primary context, and outlives the handle and its data.
    let device = unsafe { Device::from_raw_stream(0, stream.as_inner().cast()) }?;
    let [ours, theirs] = FILES.map(|file| {
        job(
            &device,
            &Kernels { module: Module::from_file(peers::folder().join(file))?, stream: &stream },
            size,
        )
    });
    Ok(Timing(ours?, Some(("nvcc".into(), theirs?))))
}

fn pointer<T: Pod + DeviceCopy>(vector: &mut DeviceVec<T>) -> DevicePointer<T> {
    DevicePointer::from_raw(vector.as_mut_ptr().addr() as u64)
}

/// The milliseconds of one run. It waits for the work.
fn once(device: &Device, launch: impl Fn() -> CudaResult<()>) -> Outcome<f64> {
    let mut launched = Ok(());
    let time = device.time(|| {
        launched = launch();
        Ok(())
    })?;
    Ok(launched.map(|()| time.as_secs_f64() * 1e3)?)
}

fn map(device: &Device, kernels: &Kernels<'_>, len: usize) -> Outcome<f64> {
    let mut vectors = [f32::input(device, len)?, DeviceVec::zeros(device, len)?];
    let [x, y] = vectors.each_mut().map(pointer);
    // SAFETY: both vectors have `len` elements.
    let ms = median_of(|| once(device, || unsafe { kernels.map(x, y, len) }))?;
    let found = vectors[1].to_vec()?.into_par_iter().enumerate();
    check(found.all(|(i, y)| is_close(y.into(), noise::<f32>(i).exp().into()))).map(|()| ms)
}

fn reduce(device: &Device, kernels: &Kernels<'_>, len: usize) -> Outcome<f64> {
    let (mut input, mut total) = (f32::input(device, len)?, DeviceVec::zeros(device, 1)?);
    let (x, sum) = (pointer(&mut input), pointer(&mut total));
    let ms = median_of(|| {
        total.fill(0.0)?;
        // SAFETY: the input has `len` elements, and the total one.
        once(device, || unsafe { kernels.reduce(x, sum, len) })
    })?;
    let wanted = (0..len).into_par_iter().map(|i| f64::from(noise::<f32>(i))).sum();
    check(is_close(total.to_vec()?[0].into(), wanted)).map(|()| ms)
}

fn transpose(device: &Device, kernels: &Kernels<'_>, side: usize) -> Outcome<f64> {
    let mut matrices = [f32::input(device, side * side)?, DeviceVec::zeros(device, side * side)?];
    let [x, y] = matrices.each_mut().map(pointer);
    // SAFETY: both matrices have that side.
    let ms = median_of(|| once(device, || unsafe { kernels.transpose(x, y, [side, side]) }))?;
    let found = matrices[1].to_vec()?.into_par_iter().enumerate();
    check(found.all(|(i, y)| y == noise::<f32>(i % side * side + i / side))).map(|()| ms)
}

fn sort(device: &Device, kernels: &Kernels<'_>, len: usize) -> Outcome<f64> {
    let (mut input, mut keys) = (u32::input(device, len)?, DeviceVec::zeros(device, len)?);
    let sorted = pointer(&mut keys);
    let ms = median_of(|| {
        keys.copy_from(&input)?;
        // SAFETY: there are `len` keys.
        once(device, || unsafe { kernels.sort(sorted, len) })
    })?;
    input.sort()?;
    check(keys.to_vec()? == input.to_vec()?).map(|()| ms)
}

fn product(device: &Device, kernels: &Kernels<'_>, side: usize) -> Outcome<f64> {
    let len = side * side;
    let mut matrices = [f32::input(device, len)?, f32::input(device, len)?, DeviceVec::zeros(device, len)?];
    let pointers = matrices.each_mut().map(pointer);
    // SAFETY: each matrix has that side.
    let ms = median_of(|| once(device, || unsafe { kernels.product(pointers, side) }))?;
    let at = |row: usize, column: usize| f64::from(noise::<f32>(row * side + column));
    let wanted = |i: usize| (0..side).map(|k| at(i / side, k) * at(k, i % side)).sum();
    let sample = matrices[2].to_vec()?.into_par_iter().enumerate().step_by(4099);
    check(sample.all(|(i, found)| is_close(found.into(), wanted(i)))).map(|()| ms)
}
