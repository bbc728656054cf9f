//! What is refused, and what the message says.

use crate::common::{again_as_a_thread_ends, assert_error, limited_simulator, on_each_device};
use crate::kernels::*;
use warpcraft::kernel::{Stencil, Window, op};
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Result};

#[test]
fn a_read_past_the_reach_is_named_and_the_device_goes_on() {
    on_each_device(|device| {
        let image = DeviceArray::filled(device, [4, 35], 1u8)?;
        let read = |offset, schedule| image.stencil(BlurX, Edge::Clamp).then(Reads(offset)).realize(schedule);
        let fused = Schedule::default().stages(Compute::PerTile);
        for schedule in [fused, fused.vectorize(1), fused.stages(Compute::Root)] {
            for (offset, words) in [
                ([2, 0], "offset 2 along axis 0"),
                ([0, -3], "offset -3 along axis 1"),
                ([isize::MIN, 0], "axis 0"),
            ] {
                assert_error(
                    read(offset, schedule),
                    ErrorKind::InvalidArgument,
                    &["`Reads`", words, "REACH of [1, 2]"],
                );
            }
            assert_eq!(read([-1, 2], schedule)?.to_vec()?, [3; 140]);
        }
        Ok(())
    });
}

const STRAY: &str = "stencil `Reads` reads at offset 2 along axis 0, past its REACH of [1, 2]; raise REACH";

#[test]
fn a_read_past_the_reach_has_the_same_message_on_every_device() {
    on_each_device(|device| {
        let image = DeviceArray::<u16>::zeros(device, [4, 35])?;
        for schedule in [Schedule::default().serial(), Schedule::default().tile([1, 8])] {
            let error = image.stencil(Reads([2, 0]), Edge::Clamp).realize(schedule).unwrap_err();
            assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::InvalidArgument, STRAY));
        }
        Ok(())
    });
}

/// Panics in the words of a stray read.
#[op]
struct Mimic;

#[op]
impl Stencil<u16, 2> for Mimic {
    type Output = u16;
    const REACH: [usize; 2] = [0, 0];
    fn at(&self, _: impl Window<u16, 2>) -> u16 {
        panic!("{STRAY}")
    }
}

#[test]
fn a_panic_in_the_words_of_a_stray_read_is_still_a_trap() {
    again_as_a_thread_ends(|| {
        for device in [Device::cpu().fork().unwrap(), Device::simulator().fork().unwrap()] {
            // Both run on this thread, where the first must leave nothing for the second to find.
            let (image, serial) =
                (DeviceArray::<u16>::zeros(&device, [2, 2]).unwrap(), Schedule::default().serial());
            assert_error(
                image.stencil(Reads([2, 0]), Edge::Clamp).realize(serial),
                ErrorKind::InvalidArgument,
                &[STRAY],
            );
            assert_error(
                image.stencil(Mimic, Edge::Clamp).realize(serial),
                ErrorKind::Trap,
                &[STRAY, "errors.rs"],
            );
        }
    });
}

#[test]
fn the_kernel_with_no_tiles_names_a_stray_read_too() -> Result<()> {
    let image = DeviceArray::<u16>::zeros(&limited_simulator(0, |limits| limits.shared_bytes = 0), [2, 2])?;
    assert_error(
        image.stencil(Reads([0, 9]), Edge::Wrap).realize(Schedule::default()),
        ErrorKind::InvalidArgument,
        &["offset 9"],
    );
    Ok(())
}

#[test]
fn a_panic_in_a_stencil_is_an_error() -> Result<()> {
    for device in [Device::cpu(), Device::simulator()] {
        let ratios = DeviceArray::<u8>::zeros(&device, [2, 2])?
            .stencil(Ratio, Edge::Clamp)
            .realize(Schedule::default());
        assert_error(ratios, ErrorKind::Trap, &["divide by zero", "kernels.rs"]);
    }
    Ok(())
}

#[test]
fn a_schedule_that_makes_no_sense_is_refused_on_any_device() {
    on_each_device(|device| {
        let (image, plain) = (DeviceArray::<u8>::zeros(device, [4, 6])?, Schedule::default());
        for (schedule, kind, words) in [
            (plain.tile([8]), ErrorKind::Shape, "rank 1 does not fit shape [4, 6]"),
            (plain.tile([1; 9]), ErrorKind::Shape, "rank 9"),
            (plain.tile([8, 0]), ErrorKind::InvalidArgument, "[8, 0] is empty"),
            (plain.vectorize(0), ErrorKind::InvalidArgument, "vectorize by 0"),
            (plain.parallel(Axis(2)).parallel(Axis(0)), ErrorKind::Shape, "no axis 2"),
            (plain.parallel(Axis(usize::MAX)), ErrorKind::Shape, "no axis"),
        ] {
            assert_error(image.stencil(BlurX, Edge::Clamp).realize(schedule), kind, &[words]);
            assert!(schedule.to_string().ends_with("compute"));
        }
        Ok(())
    });
}

#[test]
fn a_schedule_that_a_gpu_cannot_run_says_why() {
    on_each_device(|device| {
        let (image, plain) =
            (DeviceArray::filled(device, [4, 6], 9u8)?, Schedule::default().vectorize(usize::MAX));
        let blur = image.stencil(BlurX, Edge::Clamp).then(BlurY);
        let undeclared = image.stencil(PlaneA, Edge::Clamp).then(BlurY);
        for tile in [[1024; 2], [usize::MAX; 2]] {
            let result = blur.realize(plain.tile(tile));
            match device == &Device::cpu() {
                true => assert_eq!(result?.to_vec()?, [9; 24]),
                false => {
                    assert_error(result, ErrorKind::Grid, &["bytes of shared memory", "use a smaller tile"])
                }
            }
        }
        if device != &Device::cpu() {
            let fused = undeclared.realize(plain.stages(Compute::PerTile));
            assert_error(fused, ErrorKind::Ptx, &["#[op(then = [BlurY])]", "`PlaneA`"]);
            let huge =
                image.slice(..1)?.view([1, 1])?.broadcast([1 << 16, 1 << 16])?.stencil(BlurX, Edge::Clamp);
            assert_error(huge.loop_nest(plain.tile([1, 1])), ErrorKind::Grid, &["4294967296 blocks"]);
        }
        Ok(())
    });
}

#[test]
fn a_wrong_rank_shape_or_device_names_both_sides() {
    on_each_device(|device| {
        let (image, other, plain) =
            (DeviceArray::<u8>::zeros(device, [4, 6])?, device.fork()?, Schedule::default());
        let flat = image.view([24])?.stencil(BlurX, Edge::Clamp);
        assert_error(flat.realize(plain), ErrorKind::Shape, &["`BlurX` has rank 2", "[24]"]);
        let blur = image.stencil(BlurX, Edge::Clamp);
        assert_error(
            blur.realize_into(plain, DeviceArray::zeros(device, [6, 4])?),
            ErrorKind::Shape,
            &["[6, 4]", "[4, 6]"],
        );
        assert_error(
            blur.realize_into(plain, DeviceVec::zeros(&other, 24)?),
            ErrorKind::DeviceMismatch,
            &["the output"],
        );
        let (floats, weights) = (DeviceArray::<f32>::zeros(device, [4, 6])?, DeviceVec::zeros(&other, 5)?);
        let filter = floats.stencil(Filter(weights.as_table()?), Edge::Clamp);
        assert_error(filter.realize(plain), ErrorKind::DeviceMismatch, &["table"]);
        Ok(())
    });
}

#[test]
fn with_no_room_between_stages_the_output_is_unchanged_and_fusing_still_works() -> Result<()> {
    let device = limited_simulator(0, |limits| limits.memory = 3 * 512);
    let (image, mut out) =
        (DeviceArray::filled(&device, [16, 32], 9u8)?, DeviceVec::filled(&device, 512, 1u8)?);
    let blur = image.stencil(BlurX, Edge::Clamp).then(BlurY);
    assert_error(
        blur.realize_into(Schedule::default().stages(Compute::Root), &mut out),
        ErrorKind::OutOfMemory,
        &[],
    );
    assert_eq!(out.to_vec()?, [1; 512]);
    blur.realize_into(Schedule::default(), &mut out)?;
    assert_eq!(out.to_vec()?, [9; 512]);
    Ok(())
}

#[test]
fn tuning_fails_with_the_first_error_only_if_no_schedule_can_run() -> Result<()> {
    let device = limited_simulator(0, |limits| limits.memory = 3 * 512);
    let image = DeviceArray::filled(&device, [16, 32], 9u8)?;
    let [root, fused] = [Compute::Root, Compute::PerTile].map(|compute| Schedule::default().stages(compute));
    let (blur, broken) = (image.stencil(BlurX, Edge::Clamp).then(BlurY), root.vectorize(0));
    assert_error(blur.tune_among(&[root]), ErrorKind::OutOfMemory, &[]);
    assert_error(blur.tune_among(&[root, broken]), ErrorKind::OutOfMemory, &[]);
    assert_error(blur.tune_among(&[broken, root]), ErrorKind::InvalidArgument, &["vectorize by 0"]);
    assert_eq!(blur.tune_among(&[root, fused])?, fused);
    // No schedule fuses a pair that was not declared.
    assert_error(image.stencil(PlaneA, Edge::Clamp).then(BlurY).tune(), ErrorKind::OutOfMemory, &[]);
    Ok(())
}

#[test]
fn the_longest_reach_goes_round_a_short_array_in_good_time() {
    on_each_device(|device| {
        let x = DeviceArray::from_slice(device, [3], &[1u8, 2, 3])?;
        for (edge, wanted) in [(Edge::Wrap, [32, 13, 21]), (Edge::Mirror, [11, 22, 33])] {
            assert_eq!(
                x.stencil(crate::kernels::Farthest, edge).realize(Schedule::default())?.to_vec()?,
                wanted
            );
        }
        Ok(())
    });
}
