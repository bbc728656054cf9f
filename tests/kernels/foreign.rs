//! Other libraries' memory, streams and PTX.

use crate::common::*;
use crate::kernels::arguments::scale;
use cust::prelude::{Context, CopyDestination, DeviceBuffer, Stream, StreamFlags};
use cust::sys;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpcraft::prelude::*;
use warpcraft::ptx::{Kernel, Ptr, PtrMut, Slice, SliceMut};
use warpcraft::{DeviceSliceMut, ErrorKind, Result};

/// `y[i] = factor * x[i]`, with slices as cuda_builder passes them, and with pointers as nvcc does.
fn ptx() -> String {
    let body = |name: &str, load_len: &str| {
        format!(
            "{{ .reg .pred %p; .reg .b32 %r<4>; .reg .b64 %rd<5>; .reg .f32 %f<2>;
            mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r0, %r0, %r1, %r2;
            cvt.u64.u32 %rd0, %r0; {load_len} setp.ge.u64 %p, %rd0, %rd1; @%p ret;
            ld.param.u64 %rd2, [{name}_x]; ld.param.u64 %rd3, [{name}_y]; ld.param.f32 %f0, [{name}_factor];
            mad.lo.u64 %rd2, %rd0, 4, %rd2; mad.lo.u64 %rd3, %rd0, 4, %rd3;
            ld.f32 %f1, [%rd2]; mul.f32 %f1, %f1, %f0; st.f32 [%rd3], %f1; ret; }}\n"
        )
    };
    format!(
        "// By hand.\n.version 7.0\n.target sm_61\n.address_size 64\n\
        .visible .entry slices(.param .u64 s_x, .param .u64 s_xs, .param .u64 s_y, .param .u64 s_ys, .param .f32 s_factor) {}\
        .visible .entry pointers(.param .u64 p_x, .param .u64 p_y, .param .f32 p_factor, .param .u32 p_len) {}",
        body("s", "ld.param.u64 %rd1, [s_ys];"),
        body("p", "ld.param.u32 %r3, [p_len]; cvt.u64.u32 %rd1, %r3;"),
    )
}

#[test]
fn a_launcher_is_checked_against_the_parameter_list() {
    on_each_device(|device| {
        let words =
            ["`pointers` takes (8-byte integer, 8-byte integer, 4-byte float, 4-byte integer)", "would pass"];
        assert_error(
            Kernel::<(Ptr<f32>, PtrMut<f32>, f32)>::load(device, &ptx(), "pointers"),
            ErrorKind::Ptx,
            &words,
        );
        assert_error(
            Kernel::<(Ptr<f32>, PtrMut<f32>, f64, i32)>::load(device, &ptx(), "pointers"),
            ErrorKind::Ptx,
            &words,
        );
        assert_error(
            Kernel::<(Ptr<f32>, PtrMut<f32>, i32, f32)>::load(device, &ptx(), "pointers"),
            ErrorKind::Ptx,
            &words,
        );
        assert_error(
            Kernel::<()>::load(device, &ptx(), "other"),
            ErrorKind::Ptx,
            &["`other`", "slices", "pointers"],
        );
        assert_error(Kernel::<()>::load(device, ".entry a() {", "a"), ErrorKind::Ptx, &["line 1"]);
        Ok(())
    });
    assert_error(
        Kernel::<(Slice<f32>, SliceMut<f32>, f32)>::load(&Device::cpu(), &ptx(), "slices"),
        ErrorKind::Unavailable,
        &["only a GPU"],
    );
}

#[test]
fn foreign_ptx_runs_in_both_conventions() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let (x, mut y, mut z) =
        (DeviceVec::<f32>::arange(&gpu, 300)?, DeviceVec::zeros(&gpu, 300)?, DeviceVec::zeros(&gpu, 300)?);
    // SAFETY: each kernel touches only the first 300 elements.
    unsafe {
        Kernel::<(Slice<f32>, SliceMut<f32>, f32)>::load(&gpu, &ptx(), "slices")?.launch(
            Grid::covering(300),
            0,
            (&x, &mut y, 2.0),
        )?;
        Kernel::<(Ptr<f32>, PtrMut<f32>, f32, i32)>::load(&gpu, &ptx(), "pointers")?.launch(
            Grid::covering(300),
            60_000,
            (&y, &mut z, 3.0, 300),
        )?;
    }
    assert_eq!(z.to_vec()?, Vec::from_iter((0..300).map(|i| 6.0 * i as f32)));
    let broken = Kernel::<(Slice<f32>, SliceMut<f32>, f32)>::load(
        &gpu,
        &ptx().replace("mul.f32", "mull.f32"),
        "slices",
    );
    assert_error(broken, ErrorKind::Ptx, &["mull", "line"]);
    Ok(())
}

/// A stream of cust's, and our handle on it.
///
/// cust copies on the legacy stream, which would break another test's capture, so the tests take turns.
fn borrowed_stream() -> Option<(Device, Stream, Context, MutexGuard<'static, ()>)> {
    static TURN: Mutex<()> = Mutex::new(());
    gpu()?;
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let context = Context::new(cust::device::Device::get_device(0).unwrap()).unwrap();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    // SAFETY: the callers drop the handle first.
    Some((unsafe { Device::from_raw_stream(0, stream.as_inner().cast()) }.unwrap(), stream, context, turn))
}

#[test]
fn algorithms_run_on_a_cust_buffer_and_stream_and_cust_reads_ours() -> Result<()> {
    let Some(borrowed) = borrowed_stream() else { return Ok(()) };
    let (device, stream, ..) = &borrowed;
    let (theirs, mut host) = (DeviceBuffer::from_slice(&[5, 1, 9, 3, 7]).unwrap(), [0; 5]);
    // SAFETY: the buffer outlives the slice, and is read only after the stream has finished.
    let mut keys =
        unsafe { DeviceSliceMut::<i32>::from_raw_parts_mut(device, theirs.as_device_ptr().as_mut_ptr(), 5) };
    keys.sort()?;
    let ours = keys.map(ops::Neg)?;
    stream.synchronize().unwrap();
    theirs.copy_to(&mut host).unwrap();
    assert_eq!(host, [1, 3, 5, 7, 9]);
    // SAFETY: both sides hold five `i32`s, and the copy is waited for.
    unsafe {
        sys::cuMemcpyDtoHAsync_v2(
            host.as_mut_ptr().cast(),
            ours.as_ptr() as u64,
            20,
            device.raw_stream().unwrap().cast(),
        )
    };
    device.synchronize()?;
    assert_eq!(host, [-1, -3, -5, -7, -9]);
    // SAFETY: CUDA's per-thread stream is always valid.
    assert_error(unsafe { Device::from_raw_stream(0, 2 as _) }, ErrorKind::InvalidArgument, &["per-thread"]);
    Ok(())
}

#[test]
fn into_calls_are_captured_in_a_graph_and_replayed() -> Result<()> {
    let Some(borrowed) = borrowed_stream() else { return Ok(()) };
    let (device, stream, len) = (&borrowed.0, borrowed.1.as_inner(), 1 << 20);
    let (mut x, mut y) = (DeviceVec::<i64>::zeros(device, len)?, DeviceVec::<i64>::zeros(device, len)?);
    let (mut total, mut columns) = (DeviceVec::zeros(device, 1)?, DeviceVec::zeros(device, 4)?);
    let (mut graph, mut ready, ok) = (null_mut(), null_mut(), sys::cudaError_enum::CUDA_SUCCESS);
    let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    // SAFETY: the stream is valid.
    assert_eq!(unsafe { sys::cuStreamBeginCapture_v2(stream, mode) }, ok);
    x.view([1024, 1024])?.transpose_into(&mut y)?;
    y.map_into(ops::Neg, &mut x)?;
    scale::<i64, 1>::launch(device, Grid::covering(len), 2, &mut x)?;
    x.sort()?;
    x.reduce_into(ops::Sum, &mut total)?;
    x.view([len / 4, 4])?.reduce_axis_into(Axis(0), ops::Min, &mut columns)?;
    // SAFETY: the driver writes one handle each time.
    unsafe {
        assert_eq!(sys::cuStreamEndCapture(stream, &mut graph), ok);
        assert_eq!(sys::cuGraphInstantiateWithFlags(&mut ready, graph, 0), ok);
    }
    for first in [0, 1000] {
        let last = first + len as i64 - 1;
        x.copy_from(&Vec::from_iter(first..=last))?;
        // SAFETY: all that the graph uses is alive.
        assert_eq!(unsafe { sys::cuGraphLaunch(ready, stream) }, ok);
        assert_eq!(total.to_vec()?, [-2 * (first..=last).sum::<i64>()]);
        assert_eq!(columns.to_vec()?, [0, 1, 2, 3].map(|i| -2 * (last - i)));
    }
    // SAFETY: neither is used again.
    unsafe { assert_eq!([sys::cuGraphExecDestroy(ready), sys::cuGraphDestroy(graph)], [ok; 2]) };
    Ok(())
}

/// Such a capture would disturb the other tests' own calls of the driver.
#[test]
fn a_capture_on_another_thread_stops_none_of_our_waits() {
    if gpu().is_some() {
        assert!(in_own_process("foreign::sums_during_a_global_capture", &[]).contains("1 passed"));
    }
}

#[test]
#[ignore = "the test above runs it"]
fn sums_during_a_global_capture() -> Result<()> {
    let Some(borrowed) = borrowed_stream() else { return Ok(()) };
    let (stream, mut graph, ok) = (borrowed.1.as_inner(), null_mut(), sys::cudaError_enum::CUDA_SUCCESS);
    let other = Device::cuda(0)?.fork()?;
    let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
    // SAFETY: the stream is valid.
    assert_eq!(unsafe { sys::cuStreamBeginCapture_v2(stream, mode) }, ok);
    let work = move || DeviceVec::<i16>::arange(&other, 100)?.sum();
    let total = std::thread::spawn(work).join().unwrap();
    // SAFETY: the driver writes one handle, which is not used again.
    unsafe { assert_eq!([sys::cuStreamEndCapture(stream, &mut graph), sys::cuGraphDestroy(graph)], [ok; 2]) };
    assert_eq!(total?, 4950);
    Ok(())
}
