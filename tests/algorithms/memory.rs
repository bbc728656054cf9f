use crate::common::*;
use crate::kernels::Point;
use warpcraft::__private::memory_used;
use warpcraft::prelude::*;
use warpcraft::{DeviceSlice, DeviceSliceMut, PinnedVec, Result};

#[test]
fn a_device_describes_itself() {
    on_each_device(|device| {
        assert!(!device.name().is_empty() && device.multiprocessors() > 0);
        assert!((1..=device.total_memory()).contains(&device.free_memory()?));
        assert_eq!(device.raw_stream().is_some(), device.is_gpu());
        assert_ne!(&device.fork()?, device);
        device.synchronize()
    });
    assert_eq!(Device::best().unwrap(), Device::best().unwrap());
}

macro_rules! vector_tests {
    ($($test:ident $vector:ident),*) => {$(
        #[test]
        fn $test() {
            on_each_device(|device| {
                assert_eq!($vector::<u16>::zeros(device, 5)?.to_vec()?, [0; 5]);
                let mut x = $vector::<i64>::arange(device, 4)?;
                let copy = x.clone();
                x.resize(6, -1)?;
                assert_eq!(x.to_vec()?, [0, 1, 2, 3, -1, -1]);
                x.resize(1, 0)?;
                x.resize(3, 8)?;
                assert_eq!((x.to_vec()?, copy.to_vec()?), (vec![0, 8, 8], vec![0, 1, 2, 3]));

                let point = Point { xyz: [1.0, 2.0, 3.0] };
                assert_eq!($vector::filled(device, 3000, point)?.to_vec()?, [point; 3000]);
                assert_eq!($vector::filled(device, 3, u128::MAX - 1)?.to_vec()?, [u128::MAX - 1; 3]);
                let mut none = $vector::<f32>::from_slice(device, &[])?;
                none.fill(1.0).and(none.sort()).and(none.map_in_place(ops::Abs))?;
                assert!(none.try_clone()?.is_empty() && none.view([0, 4])?.transpose()?.shape() == [4, 0]);
                Ok(())
            });
        }
    )*};
}
vector_tests!(device_vectors DeviceVec, unified_vectors UnifiedVec);

#[test]
fn copies_go_in_every_direction() {
    on_each_device(|device| {
        let (mut x, mut unified) = (DeviceVec::<u8>::zeros(device, 5)?, UnifiedVec::<u8>::zeros(device, 5)?);
        x.slice_mut(1..4)?.copy_from(&[1, 2, 3])?;
        x.copy_to(&mut unified)?;
        unified.prefetch_to_host()?;
        unified.as_mut_slice()?[0] = 9;
        unified.prefetch()?;
        x.slice_mut(3..)?.copy_from(&unified.slice(..2)?)?;
        let mut host = [0; 5];
        x.copy_to(&mut host[..])?;
        assert_eq!(host, [0, 1, 2, 9, 1]);

        // A pinned copy is truly asynchronous, so this shows that it has finished with the host's memory.
        let mut pinned = PinnedVec::from_slice(device, &vec![1u32; 1 << 20])?;
        let ones = DeviceVec::from_slice(device, &pinned)?;
        pinned.iter_mut().rev().for_each(|x| *x = 0);
        ones.copy_to(&mut pinned)?;
        assert!(pinned.iter().rev().all(|&x| x == 1));
        Ok(())
    });
}

#[test]
fn data_moves_between_handles_and_back_ends_in_order() {
    on_each_device(|device| {
        let len = if device.is_gpu() { 1 << 24 } else { 3000 };
        let mut x = DeviceVec::<u32>::arange(device, len)?;
        for (other, descending) in
            [(device.fork()?, true), (Device::cpu(), false), (device.clone(), true), (device.fork()?, false)]
        {
            if descending { x.sort_descending() } else { x.sort() }?;
            x.move_to(&other)?;
            assert_eq!((x.device(), x.argmax()?), (&other, if descending { 0 } else { len - 1 }));
        }
        Ok(())
    });
}

#[test]
fn a_vector_outlives_its_handle_on_another_thread() {
    on_each_device(|device| {
        let x = DeviceVec::<u32>::arange(&device.fork()?, 1000)?;
        assert_eq!(std::thread::spawn(move || x.sum()).join().unwrap()?, 499_500);
        Ok(())
    });
}

#[test]
fn a_vector_may_be_dropped_while_work_reads_it() {
    on_each_device(|device| {
        let len = if device.is_gpu() { 1 << 24 } else { 5000 };
        let from_device = DeviceVec::filled(device, len, 3)?.map(ops::Neg)?;
        let from_unified = UnifiedVec::filled(device, len, 4)?.map(ops::Neg)?;
        let _reuses_the_memory = DeviceVec::filled(device, len, 100)?;
        assert_eq!((from_device.sum()?, from_unified.sum()?), (-3 * len as i64, -4 * len as i64));
        Ok(())
    });
}

#[test]
fn raw_pointers_lend_memory_with_no_copy() {
    on_each_device(|device| {
        let mut owner = DeviceVec::from_slice(device, &[3, 1, 2, 0])?;
        // SAFETY: the vector outlives both slices, and is not otherwise used meanwhile.
        unsafe {
            DeviceSliceMut::from_raw_parts_mut(device, owner.as_mut_ptr(), 3).sort()?;
            assert_eq!(DeviceSlice::from_raw_parts(device, owner.as_ptr().add(1), 3).to_vec()?, [2, 3, 0]);
            assert_eq!(DeviceSlice::<f32>::from_raw_parts(device, std::ptr::null(), 0).sum()?, 0.0);
        }
        Ok(())
    });
}

#[test]
fn scratch_stays_within_its_bounds_and_is_returned() {
    on_each_device(|device| {
        let (device, side) = (device.fork()?, if device.is_gpu() { 4096 } else { 400 });
        let (mut x, mut y) =
            (DeviceVec::<f32>::arange(&device, side * side)?, DeviceVec::<f32>::zeros(&device, side * side)?);
        let extra = |work: &mut dyn FnMut() -> Result<()>| {
            let (before, _) = memory_used(&device);
            work().unwrap();
            let (after, peak) = memory_used(&device);
            assert_eq!(after, before);
            peak - before
        };
        assert_eq!(extra(&mut || x.map_into(ops::Neg, &mut y)), 0);
        assert_eq!(extra(&mut || x.view([side, side])?.transpose_into(&mut y)), 0);
        assert!(extra(&mut || x.sum().map(drop)) <= 1_000_000);
        assert!(
            extra(&mut || x.view([side, side])?.reduce_axis_into(
                Axis(0),
                ops::Variance { ddof: 0 },
                y.slice_mut(..side)?
            )) <= 1_000_000
        );
        assert!(extra(&mut || x.sort_descending()) as f64 <= 1.15 * (4 * side * side) as f64);
        Ok(())
    });
}
