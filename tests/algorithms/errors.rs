use crate::common::*;
use crate::kernels::{Coordinates, Lookup, Only};
use warpcraft::__private::memory_used;
use warpcraft::ErrorKind::{DeviceMismatch, InvalidArgument, OutOfMemory, Shape, Trap};
use warpcraft::prelude::*;

#[test]
fn lengths_that_differ_are_named_and_nothing_is_written() {
    on_each_device(|device| {
        let (three, mut four) = (DeviceVec::filled(device, 3, 1)?, DeviceVec::filled(device, 4, 2)?);
        assert_error(zip((&three, &four)).map(ops::Add), Shape, &["[3]", "[4]", "broadcast"]);
        assert_error(three.map_into(ops::Neg, &mut four), Shape, &["[3]", "[4]"]);
        assert_error(three.dot(four.slice(..1)?), Shape, &["[3]", "[1]"]);
        assert_error(three.reduce_into(ops::Max, &mut four), Shape, &["[4]", "[]"]);
        assert_error(three.reduce_into(ops::Max, four.slice_mut(..0)?), Shape, &["[0]", "[]"]);
        assert_error(four.copy_from(&three), Shape, &["[3]", "[4]"]);
        assert_error(four.copy_from(&[0; 5]), Shape, &["5", "4"]);
        assert_error(four.copy_to(&mut [0; 2]), Shape, &["4", "2"]);
        assert_error(zip((four.slice_mut(..1)?, &three)).map_in_place(ops::Add), Shape, &["[3]", "[1]"]);
        assert_error(four.slice(2..5), Shape, &["2..5", "4 elements"]);
        assert_error(four.slice(..=usize::MAX), Shape, &["4 elements"]);
        assert_eq!(four.to_vec()?, [2; 4]);
        Ok(())
    });
}

#[test]
fn bad_shapes_and_axes_are_named() {
    on_each_device(|device| {
        let mut x = DeviceVec::<u32>::arange(device, 10)?;
        let (m, mut other) = (x.view([2, 5])?, DeviceArray::<u32>::zeros(device, [2, 5])?);
        assert_error(x.view([3, 4]), Shape, &["cannot view 10 elements as shape [3, 4], which needs 12"]);
        assert_error(x.view([1; 9]), Shape, &["9 axes", "at most 8"]);
        assert_error(x.view([usize::MAX, 2, 5]), Shape, &["overflows"]);
        assert_error(DeviceArray::<u8>::zeros(device, [1 << 32, 0, 1 << 32]), Shape, &["overflows"]);
        assert_error(m.broadcast([1 << 62, 2, 5]), Shape, &["overflows"]);
        assert_error(m.broadcast([4, 5]), Shape, &["[2, 5]", "[4, 5]"]);
        assert_error(m.reduce_axis(Axis(2), ops::Sum), Shape, &["axis 2", "[2, 5]"]);
        assert_error(m.reduce_axis([Axis(1), Axis(1)], ops::Sum), Shape, &["repeated", "[2, 5]"]);
        assert_error(m.permute([0, 0]), Shape, &["repeated", "[2, 5]"]);
        assert_error(m.permute([0]), Shape, &["[2, 5]", "[0]"]);
        assert_error(m.slice_axis(Axis(1), 1..7, 1), Shape, &["1..7", "axis 1", "[2, 5]"]);
        assert_error(m.slice_axis(Axis(1), .., 0), InvalidArgument, &["step of 0"]);
        assert_error(m.index_axis(Axis(0), 2), Shape, &["index 2", "[2, 5]"]);
        assert_error(m.insert_axis(Axis(3)), Shape, &["axis 3", "[2, 5]"]);
        assert_error(m.t().slice(..), Shape, &["not contiguous"]);
        assert_error(zip((m, m.t())).map(ops::Add), Shape, &["[2, 5]", "[5, 2]"]);
        assert_error(m.transpose_into(&mut other), Shape, &["[2, 5]", "[5, 2]"]);
        assert_error(other.fill_with::<_, 3>(Coordinates), Shape, &["rank 3", "[2, 5]"]);
        assert_error(x.view_strided(1, [2, 5], [5, 1]), Shape, &["[2, 5]", "outside 10"]);
        assert_error(x.view_strided(0, [2], [isize::MIN]), Shape, &["outside 10"]);
        assert_eq!(m.slice_axis(Axis(1), .., isize::MIN)?.to_vec()?, [4, 9]);
        assert_error(x.view_strided_mut(0, [3, 2], [1, 1]), Shape, &["[3, 2]", "overlap"]);
        assert_error(x.view_strided_mut(0, [3], [0]), Shape, &["[3]", "overlap"]);
        x.view_strided_mut(9, [2, 2], [-1, -4])?.fill(0)?;
        assert_eq!(x.to_vec()?, [0, 1, 2, 3, 0, 0, 6, 7, 0, 0]);
        assert_error(x.fill_uniform(5..5, 0), InvalidArgument, &["5..5"]);
        assert_error(x.cast::<f32>()?.fill_uniform(0.0..f32::INFINITY, 0), InvalidArgument, &["finite"]);
        assert_error(x.cast::<f32>()?.fill_normal(0.0, -1.0, 0), InvalidArgument, &["-1"]);
        Ok(())
    });
}

#[test]
fn data_of_two_handles_never_meets() {
    on_each_device(|device| {
        let (x, mut far) =
            (DeviceVec::filled(device, 3, 1f32)?, DeviceVec::filled(&device.fork()?, 3, 2f32)?);
        let words = ["(handle ", "move_to"];
        assert_error(zip((&x, &far)).map(ops::Add), DeviceMismatch, &words);
        assert_error(x.map_into(ops::Neg, &mut far), DeviceMismatch, &words);
        assert_error(x.reduce_into(ops::Sum, far.slice_mut(..1)?), DeviceMismatch, &words);
        assert_error(far.copy_from(&x), DeviceMismatch, &words);
        assert_error(
            x.cast::<u8>()?.map(Lookup { table: x.as_table()?, divisor: far.as_table()? }),
            DeviceMismatch,
            &["table", "(handle "],
        );
        assert_error(device.record()?.duration_since(&far.device().record()?), DeviceMismatch, &["event"]);
        assert_eq!(far.to_vec()?, [2.0; 3]);
        Ok(())
    });
}

#[test]
fn an_impossible_size_is_an_error_and_the_device_goes_on() {
    on_each_device(|device| {
        assert_error(DeviceVec::<u64>::zeros(device, usize::MAX), OutOfMemory, &["overflows"]);
        assert_error(DeviceVec::<u8>::zeros(device, 1 << 50), OutOfMemory, &["1125899906842624 bytes"]);
        let mut x = DeviceVec::filled(device, 3, 5u8)?;
        assert_error(x.resize(1 << 50, 0), OutOfMemory, &[]);
        assert_error(x.as_view().broadcast([1 << 50, 3])?.to_vec(), OutOfMemory, &[]);
        assert_eq!(x.sum()?, 15);
        Ok(())
    });
}

#[test]
fn with_no_room_for_scratch_the_keys_stay_as_they_were() {
    let (device, values) =
        (limited_simulator(0, |limits| limits.memory = 100_000), random_bits::<u32>(20_000, 1));
    let mut keys = DeviceVec::from_slice(&device, &values).unwrap();
    assert_error(keys.sort(), OutOfMemory, &["20000 free"]);
    assert_error(keys.as_view_mut().slice_axis(Axis(0), .., 2).unwrap().sort(), OutOfMemory, &[]);
    assert_error(keys.map(ops::Neg), OutOfMemory, &["80000 bytes"]);
    assert_error(keys.try_clone(), OutOfMemory, &[]);
    assert_error(UnifiedVec::<u32>::zeros(&device, 20_000), OutOfMemory, &[]);
    assert_eq!((keys.to_vec().unwrap(), memory_used(&device).0), (values, 80_000));
    crate::sort::check(&device, &[3, 1, 2], 0, false).unwrap();
}

#[test]
fn a_panic_in_an_op_is_an_error_with_its_message_and_line() {
    for device in [Device::cpu(), Device::simulator()] {
        let x = DeviceVec::<u32>::filled(&device, 100_000, 3).unwrap();
        assert_error(x.map(Only(7)), Trap, &["saw 3", "tests/algorithms/kernels.rs:"]);
        assert_error(x.reduce(Only(7)), Trap, &["saw 3"]);
        assert_eq!(x.slice(..9).unwrap().reduce(Only(3)).unwrap(), 9);
    }
}

#[test]
fn printing_shows_a_fault_and_leaves_it_for_a_call_that_can_fail() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let picked =
            DeviceVec::from_slice(device, &[5, 6])?.gather(DeviceVec::from_slice(device, &[0u32, 2])?)?;
        assert!(picked.to_string().contains("skipped index 2"));
        assert_error(picked.to_vec(), InvalidArgument, &["skipped index 2"]);
        assert_eq!(picked.to_string(), "[5, 0]");
        Ok(())
    });
}
