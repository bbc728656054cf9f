use crate::common::*;
use crate::kernels::api::*;
use crate::test_each_number;
use approx::assert_relative_eq;
use warpcraft::__private::{Compiled, Ptx};
use warpcraft::Result;
use warpcraft::kernel::AtomicNumber;
use warpcraft::prelude::*;

#[test]
fn a_covering_grid_gives_each_element_one_thread() {
    on_each_device(|device| {
        let (mut seen, mut sizes) = (DeviceArray::zeros(device, [5, 7, 33])?, DeviceVec::zeros(device, 2)?);
        coordinates::launch(device, Grid::covering([5, 7, 33]), &mut seen, &mut sizes)?;
        assert_eq!((seen.to_vec()?, sizes.to_vec()?), (vec![1; 5 * 7 * 33], vec![223, 12 * 256 - 1]));
        Ok(())
    });
}

#[test]
fn shuffles_votes_and_warp_collectives() {
    on_each_device(|device| {
        let mut out = DeviceVec::zeros(device, 32)?;
        warp_instructions::launch(device, Grid::new(1, 32), &mut out)?;
        for (lane, found) in (0u32..).zip(out.to_vec()?) {
            let shuffles = [
                14,
                lane.checked_sub(3).unwrap_or(lane),
                if lane < 29 { lane + 3 } else { lane },
                2 * (lane ^ 5),
            ];
            let votes = [
                0x4924_9249,
                0x5555 << (lane & 16),
                if lane < 16 { 2 } else { 1 },
                0xf << (lane / 4 * 4),
                0x0101_0101 << (lane % 8),
            ];
            let sums = [496, (0..=lane).sum(), 100 + (0..lane).sum::<u32>()];
            assert_eq!(found[..], [&shuffles[..], &votes, &sums].concat(), "lane {lane}");
        }
        Ok(())
    });
}

#[test]
fn block_collectives_keep_thread_order() {
    on_each_device(|device| {
        for (width, height) in [(32, 1), (12, 8), (32, 16)] {
            let threads = width * height;
            let [mut total, mut through, mut before] =
                [(); 3].map(|()| DeviceVec::zeros(device, 2 * threads).unwrap());
            let mut votes = DeviceVec::zeros(device, 2 * threads)?;
            block_collectives::launch(
                device,
                Grid::new(2, (width, height)),
                &mut total,
                &mut through,
                &mut before,
                &mut votes,
            )?;
            let upto = |end: usize, first: Step| (0..end as u32).map(step).fold(first, then);
            let each =
                |value: &dyn Fn(usize) -> Step| Vec::from_iter((0..2 * threads).map(|i| value(i % threads)));
            assert_eq!(total.to_vec()?, each(&|_| upto(threads, [1, 0, 0])));
            assert_eq!(through.to_vec()?, each(&|t| upto(t + 1, [1, 0, 0])));
            assert_eq!(before.to_vec()?, each(&|t| upto(t, step(9))));
            assert_eq!(votes.to_vec()?, vec![threads as u32 / 4; 2 * threads]);
        }
        Ok(())
    });
}

fn atomics_in_global_and_shared_memory<T: AtomicNumber>(device: &Device) -> Result<()>
where
    atomics<T>: Compiled<()>,
{
    use warpcraft::Number;
    let (mut global, mut shared) = (DeviceVec::<T>::zeros(device, 6)?, DeviceVec::<T>::zeros(device, 6)?);
    atomics::<T>::launch(device, Grid::new(1, 100), &mut global, &mut shared)?;
    let offered = || (-20..80).map(Number::cast::<T>);
    let (low, high) = (
        offered().reduce(|a, b| if b < a { b } else { a }),
        offered().reduce(|a, b| if b > a { b } else { a }),
    );
    let wanted = [100.cast(), low.unwrap(), high.unwrap(), 100.cast(), T::ONE, T::ONE];
    assert_eq!((global.to_vec()?, shared.to_vec()?), (wanted.into(), wanted.into()));
    Ok(())
}
test_each_number!(atomics_in_global_and_shared_memory: u32 i32 u64 i64 f32 f64);

#[test]
fn bitwise_atomics() {
    on_each_device(|device| {
        let (mut narrow, mut wide) =
            (DeviceVec::from_slice(device, &[0, !0, 0])?, DeviceVec::from_slice(device, &[0, !0, 0])?);
        bitwise::launch(device, Grid::new(2, 32), &mut narrow, &mut wide)?;
        assert_eq!(narrow.to_vec()?, [!0 >> 1, 1 << 31, 3]);
        assert_eq!(wide.to_vec()?, [0x7fff_ffff << 32, 0x8000_0000_ffff_ffff, 3 << 32]);
        Ok(())
    });
}

#[test]
fn fast_maths_is_close() {
    on_each_device(|device| {
        let (inputs, mut out) = ([0.3f32, 1.2, 2.9], DeviceVec::zeros(device, 3)?);
        approximations::launch(
            device,
            Grid::covering(3),
            &DeviceVec::from_slice(device, &inputs)?,
            &mut out,
        )?;
        for (x, found) in inputs.into_iter().zip(out.to_vec()?) {
            let wanted = [
                x.sin(),
                x.cos(),
                x.exp2(),
                x.exp(),
                x.log2(),
                x.ln(),
                x.tanh(),
                x.sqrt().recip(),
                x.recip(),
            ];
            assert_relative_eq!(found[..], wanted, max_relative = 1e-3);
        }
        Ok(())
    });
}

#[test]
fn a_barrier_between_branches_stays_one_barrier() {
    on_each_device(|device| {
        let mut out = DeviceVec::zeros(device, 64)?;
        between_branches::launch(device, Grid::new(1, 64), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..64).map(|t| 64 + 62 - t / 2 * 2)));
        Ok(())
    });
    let Ptx::Embedded(ptx) = between_branches::__code().ptx else {
        return say_skipped("its PTX needs rust-src");
    };
    assert_eq!(
        ["bar.sync", "bar.red", "shfl.sync"].map(|instruction| ptx.matches(instruction).count()),
        [1, 1, 1],
        "{ptx}"
    );
}

#[test]
fn a_safe_kernel_uses_global_loads_and_fuses_nothing() {
    let Ptx::Embedded(ptx) = crate::kernels::arguments::smooth::__code().ptx else {
        return say_skipped("its PTX needs rust-src");
    };
    assert!(ptx.contains("cvta.global") && !ptx.contains(".local"), "{ptx}");
    assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32") && !ptx.contains("fma"), "{ptx}");
}
