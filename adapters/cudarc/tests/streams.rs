//! The real cudarc, on a GPU or else on the mock driver.

#[path = "../../../tests/common/mock.rs"]
mod mock;

use cudarc::driver::{CudaContext, CudaStream, DevicePtr};
use std::io::Write;
use std::sync::Arc;
use warpcraft::{ErrorKind, prelude::*};
use warpcraft_cudarc::SharedStream;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn shared_memory_with_no_kernel() -> Outcome {
    let context = CudaContext::new(0)?;
    for stream in [context.default_stream(), context.new_stream()?] {
        let shared = SharedStream::new(&stream)?;
        let mut theirs = stream.clone_htod(&[1u32, 2, 3, 4])?;
        assert_eq!(
            shared.with_slice(&theirs, |x| Ok(x.as_ptr().addr() as u64))?,
            theirs.device_ptr(&stream).0
        );
        shared.with_slice_mut(&mut theirs.slice_mut(1..3), |mut x| x.copy_from(&[8, 9]))?;
        assert_eq!(stream.clone_dtoh(&theirs)?, [1, 8, 9, 4]);

        let mut ours = DeviceVec::<u32>::zeros(shared.device(), 4)?;
        stream.memcpy_dtod(&theirs, &mut shared.lend_mut(&mut ours)?)?;
        assert_eq!(context.new_stream()?.clone_dtoh(&shared.lend(&ours.slice(2..)?)?)?, [9, 4]);

        let elsewhere =
            (context.new_stream()?.alloc_zeros::<u32>(1)?, DeviceVec::<u32>::zeros(&Device::cuda(0)?, 1)?);
        assert_eq!(
            shared.with_slice(&elsewhere.0, |_| Ok(())).unwrap_err().kind(),
            ErrorKind::DeviceMismatch
        );
        assert_eq!(shared.lend(&elsewhere.1).unwrap_err().kind(), ErrorKind::DeviceMismatch);
        assert_eq!(shared.lend(&ours.view([2, 2])?.t()).unwrap_err().kind(), ErrorKind::Shape);

        // The data keeps the stream alive.
        drop((shared, theirs));
        assert_eq!(Arc::strong_count(&stream), 2);
        drop(stream);
        assert_eq!(ours.to_vec()?, [1, 8, 9, 4]);
    }
    assert!(SharedStream::new(&context.per_thread_stream()).unwrap_err().to_string().contains("per-thread"));
    Ok(())
}

#[test]
fn memory_is_shared_both_ways() -> Outcome {
    if Device::best()?.is_gpu() {
        return shared_memory_with_no_kernel();
    }
    mock::rerun("memory_is_shared_both_ways", &[]);
    Ok(())
}

fn gpu_stream() -> Option<Arc<CudaStream>> {
    if !Device::best().unwrap().is_gpu() {
        std::io::stderr().write_all(b"SKIPPED: it needs a GPU\n").unwrap();
        return None;
    }
    Some(CudaContext::new(0).unwrap().new_stream().unwrap())
}

#[test]
fn another_stream_is_ordered_around_our_work() -> Outcome {
    let Some(stream) = gpu_stream() else { return Ok(()) };
    let (shared, other, len) = (SharedStream::new(&stream)?, stream.fork()?, 50_000_000);
    let falling = other.clone_htod(&Vec::from_iter((0..len as u32).rev()))?;
    let (mut keys, mut copy) = (stream.alloc_zeros::<u32>(len)?, other.alloc_zeros::<u32>(len)?);
    for _ in 0..3 {
        other.memcpy_dtod(&falling, &mut keys)?;
        shared.with_slice_mut(&mut keys, |mut keys| keys.sort())?;
        other.memcpy_dtod(&keys, &mut copy)?;
        assert!(other.clone_dtoh(&copy)?.into_iter().eq(0..len as u32));

        let mut ours = DeviceVec::<u32>::arange(shared.device(), len)?;
        ours.sort_descending()?;
        other.memcpy_dtod(&shared.lend(&ours)?, &mut copy)?;
        ours.fill(0)?;
        assert!(other.clone_dtoh(&copy)?.into_iter().eq((0..len as u32).rev()));
    }
    Ok(())
}
