//! Tensors that dlpark makes and reads, as another library would.

use std::sync::Arc;
use warpcraft::{ErrorKind, Result, prelude::*};
use warpcraft_dlpack::dlpark::ffi::{DLDataType, DLDevice};
use warpcraft_dlpack::dlpark::{metadata::Dynamic, versioned::Dlpack};
use warpcraft_dlpack::{Exported, Imported};

/// Part of a vector, from an element on.
fn tensor(owner: &Arc<Vec<i32>>, first: u64, shape: &[i64], strides: &[i64]) -> Dlpack {
    let mut tensor = Dynamic::new(shape, strides).initialize(owner.clone()).unwrap();
    tensor
        .set_data(owner.as_ptr().cast_mut().cast())
        .set_byte_offset(4 * first)
        .set_dtype(DLDataType::I32)
        .set_device(DLDevice::CPU);
    // SAFETY: the tensor holds the vector, and each test keeps within that.
    unsafe { tensor.finish() }
}

fn import(device: &Device, tensor: Dlpack) -> Result<Imported> {
    // SAFETY: the tests' tensors are true, and nothing else touches them.
    unsafe { Imported::new(device, tensor) }
}

#[test]
fn an_import_has_its_strides_and_holds_its_owner() -> Result<()> {
    for device in [Device::cpu(), Device::simulator()] {
        let owner = Arc::new(Vec::from_iter(0..12));
        let mut imported = import(&device, tensor(&owner, 9, &[3, 2], &[-4, 2]))?;
        assert_eq!(imported.view::<i32>()?.to_vec()?, [9, 11, 5, 7, 1, 3]);
        // This is how CuPy writes the same strides.
        assert_eq!(
            import(&device, tensor(&owner, 9, &[3], &[(1 << 62) - 4]))?.view::<i32>()?.to_vec()?,
            [9, 5, 1]
        );
        imported.view_mut::<i32>()?.sort()?;
        assert_eq!(Arc::strong_count(&owner), 2);
        drop(imported);
        assert_eq!(Arc::into_inner(owner).unwrap(), [0, 9, 2, 11, 4, 5, 6, 7, 8, 1, 10, 3]);
    }
    Ok(())
}

#[test]
fn memory_that_is_written_has_one_import() -> Result<()> {
    let (cpu, owner) = (Device::cpu(), Arc::new(vec![0; 12]));
    let part = |first, len| import(&cpu, tensor(&owner, first, &[len], &[1]));
    let (mut front, middle) = (part(0, 6)?, part(5, 2)?);
    assert!(front.view_mut::<i32>().unwrap_err().to_string().contains("overlaps"));
    drop(middle);
    front.view_mut::<i32>()?.fill(1)?;
    assert!(part(5, 2).unwrap_err().to_string().contains("overlaps"));
    part(6, 6)?.view_mut::<i32>()?.fill(2)?;
    assert_eq!(
        import(&cpu, tensor(&owner, 8, &[2], &[0]))?.view_mut::<i32>().unwrap_err().kind(),
        ErrorKind::Shape
    );
    assert!(front.view::<u32>().unwrap_err().to_string().contains("holds int32, and uint32 is needed"));
    Ok(())
}

#[test]
fn an_export_lives_as_long_as_its_last_tensor() -> Result<()> {
    let device = Device::cpu().fork()?;
    let exported =
        Exported::new(DeviceArray::from_slice(&device, [2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?);
    // SAFETY: no stream is given.
    let tensor = unsafe { exported.to_dlpack(None) }?;
    drop(exported);
    let described = tensor.validate().unwrap();
    assert_eq!((described.shape(), described.strides()), (&[2, 3][..], Some(&[3, 1][..])));
    // SAFETY: the tensor holds its memory.
    assert_eq!(unsafe { described.cpu_slice::<f32>() }.unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(device.memory_usage()?.used, 24);
    drop(tensor);
    assert_eq!(device.memory_usage()?.used, 0);
    Ok(())
}
