//! What the host's clock times: the CPU back end beside plain rayon, a launch, and a cold start.

use crate::case::{Case, Element, Outcome, Target, Timing, check, is_close, median, median_of, peer};
use crate::kernels::{Affine, add};
use rayon::prelude::*;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use warpcraft::__private::{Code, Compiled, Ptx};
use warpcraft::prelude::*;

/// The argument that makes this program time one sort and stop.
pub const FIRST_SORT: &str = "--first-sort";

pub fn clock<T>(work: impl FnOnce() -> warpcraft::Result<T>) -> Outcome<(f64, T)> {
    let start = Instant::now();
    let result = black_box(work()?);
    Ok((start.elapsed().as_secs_f64() * 1e3, result))
}

/// Takes turns with a peer, since the host's speed drifts.
pub fn in_turns(
    mut ours: impl FnMut() -> Outcome<f64>,
    mut theirs: impl FnMut() -> Outcome<f64>,
    peer: &str,
) -> Outcome<Timing> {
    let mut their_times = Vec::new();
    let ms = median_of(|| {
        their_times.push(theirs()?);
        ours()
    })?;
    Ok(Timing(ms, Some((peer.into(), median(their_times.split_off(1))))))
}

/// Times our job and rayon's, each on a fresh copy of the input, and compares their results.
fn beside_rayon<T: Element, A, B>(
    name: &str,
    len: usize,
    ours: impl Fn(&mut DeviceVec<T>) -> warpcraft::Result<A> + 'static,
    rayon: impl Fn(&mut [T]) -> B + 'static,
    agree: impl Fn((A, DeviceVec<T>), (B, Vec<T>)) -> warpcraft::Result<bool> + 'static,
) -> Case {
    let run = move |_: &Device| {
        let input = T::input(&Device::cpu(), len)?;
        let run_ours =
            || input.try_clone().map(|mut x| clock(|| ours(&mut x)).map(|(ms, result)| (ms, (result, x))));
        let run_rayon =
            || input.to_vec().map(|mut x| clock(|| Ok(rayon(&mut x))).map(|(ms, result)| (ms, (result, x))));
        check(agree(run_ours()??.1, run_rayon()??.1)?)?;
        in_turns(|| Ok(run_ours()??.0), || Ok(run_rayon()??.0), "rayon")
    };
    Case::timed(format!("CPU {name} {} 2^{}", T::name(), len.ilog2()), peer(1.0), run)
}

/// The host's time for a thousand launches of one block, and for as many bare `cuLaunchKernel`s of the same kernel.
fn launches(device: &Device) -> Outcome<Timing> {
    let Code { ptx: Ptx::Embedded(ptx), instance: [instance, ..] } = add::__code() else {
        return Err("`add` has no PTX".into());
    };
    let _context = cust::quick_init()?;
    let module = cust::module::Module::from_ptx(ptx, &[])?;
    let function = module.get_function(format!("add__{instance}"))?.to_raw();
    let stream = device.raw_stream().ok_or("no stream")?.cast();
    let [x, mut sum, mut bare_sum] =
        [DeviceVec::filled(device, 1, 2.0)?, DeviceVec::zeros(device, 1)?, DeviceVec::zeros(device, 1)?];
    // Two slices; then an `Out` as its address, length and stride, and a divisor that rank 1 does not use.
    let mut arguments =
        [x.as_ptr().addr(), 1, x.as_ptr().addr(), 1, bare_sum.as_mut_ptr().addr(), 1, 1, 0, 0, 0];
    let mut bare = || {
        let parameters = &mut [arguments.as_mut_ptr().cast()];
        // SAFETY: the arguments are laid out as the kernel takes them, and describe live vectors.
        unsafe {
            cust::sys::cuLaunchKernel(
                function,
                1,
                1,
                1,
                256,
                1,
                1,
                0,
                stream,
                parameters.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        };
        Ok(())
    };
    let thousand = |launch: &mut dyn FnMut() -> warpcraft::Result<()>| {
        device.synchronize()?;
        Ok(clock(|| (0..1000).try_for_each(|_| launch()))?.0)
    };
    let times = in_turns(
        || thousand(&mut || add::launch(device, Grid::covering(1), &x, &x, &mut sum)),
        || thousand(&mut bare),
        "cuLaunchKernel",
    )?;
    check(sum.to_vec()? == [4.0] && bare_sum.to_vec()? == [4.0]).map(|()| times)
}

/// The milliseconds that this program prints when it has these arguments, and the driver has no cache.
pub fn in_new_process(arguments: &[&str]) -> Outcome<f64> {
    let output =
        Command::new(std::env::current_exe()?).args(arguments).env("CUDA_CACHE_DISABLE", "1").output()?;
    Ok(str::from_utf8(&output.stdout)?
        .trim()
        .parse()
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?)
}

/// Prints the milliseconds from an open device to the end of its first sort, the copy of the keys included.
pub fn first_sort(device: &Device) -> Outcome<()> {
    let values = Vec::from_iter((0..1u32 << 20).rev());
    let (ms, sorted) = clock(|| {
        let mut keys = DeviceVec::from_slice(device, &values)?;
        keys.sort().and(keys.to_vec())
    })?;
    check(sorted.into_iter().eq(0..1 << 20)).map(|()| println!("{ms}"))
}

pub fn cases(len: usize, device: &Device) -> Vec<Case> {
    let len = len.min(1 << 24);
    let side = len.isqrt();
    let affine = |x: &mut [f32]| Vec::from_par_iter(x.par_iter().map(|x| 2.0 * x + 1.0));
    let transposed = move |x: &mut [f32]| {
        Vec::from_par_iter((0..len).into_par_iter().map(|i| x[i % side * side + i / side]))
    };
    let mut cases = vec![
        beside_rayon(
            "map",
            len,
            |x| x.map(Affine { a: 2.0, b: 1.0 }),
            affine,
            |ours, theirs| Ok(ours.0.to_vec()? == theirs.0),
        ),
        beside_rayon(
            "sum",
            len,
            |x| x.sum(),
            |x: &mut [f64]| x.par_iter().sum::<f64>(),
            |ours, theirs| Ok(is_close(ours.0, theirs.0)),
        ),
        beside_rayon(
            "transpose",
            len,
            move |x| x.view([side, side])?.transpose(),
            transposed,
            |ours, theirs| Ok(ours.0.to_vec()? == theirs.0),
        ),
        beside_rayon(
            "sort",
            len,
            |x| x.sort(),
            <[u32]>::par_sort_unstable,
            |ours, theirs| Ok(ours.1.to_vec()? == theirs.1),
        ),
    ];
    if device.is_gpu() {
        cases.push(Case::timed("1000 launches".into(), peer(1.0 / 1.2), launches));
        cases.push(Case::new(
            "first sort, no driver cache".into(),
            0,
            Target { time: Some(600.0), ..Target::default() },
            |_| in_new_process(&[FIRST_SORT]),
        ));
    }
    cases
}
