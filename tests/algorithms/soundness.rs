//! Safe code that tries to reach memory that is not its own. `outside.rs` has the attempts that must not compile.

use crate::common::*;
use crate::kernels::{Boasting, Empty, Niche};
use std::cell::Cell;
use warpcraft::__private::Value;
use warpcraft::kernel::{Reduce, Table, op};
use warpcraft::prelude::*;
use warpcraft::{ErrorKind::InvalidArgument, Result, batch::Batch, table::group_by};

fn each_kernel_gives<R: Reduce<u32, Output = u8>>(device: &Device, op: R, wanted: u8) -> Result<()> {
    let x = DeviceVec::<u32>::arange(device, 9000)?;
    let m = x.view([90, 100])?;
    assert_eq!(x.reduce(op)?, wanted);
    assert_eq!(m.reduce_axis(Axis(0), op)?.to_vec()?, [wanted; 100]);
    assert_eq!(x.inclusive_scan(op)?.to_vec()?, [wanted; 9000]);
    assert_eq!(m.inclusive_scan_axis(Axis(0), op)?.to_vec()?, [wanted; 9000]);
    Ok(())
}

#[test]
fn accumulators_with_no_zero_or_no_size_and_false_hints_do_no_harm() {
    on_each_device(|device| {
        each_kernel_gives(device, Niche, 1)?;
        each_kernel_gives(device, Empty, 7).and(each_kernel_gives(device, Boasting, 7))
    });
}

#[test]
fn an_op_that_claims_to_be_a_sum_is_not_grouped_as_one() {
    on_each_device(|device| {
        let keys = Vec::from_iter(0..5000u32);
        assert_error(Batch::new(device).group_by(&keys, &keys, Boasting), InvalidArgument, &["__IS_SUM"]);
        let x = DeviceVec::from_slice(
            device,
            &[keys.as_slice(); 20].concat()[..if device.is_gpu() { 100_000 } else { 5000 }],
        )?;
        assert_eq!(group_by(&x).aggregate((&x, Boasting))?.1.to_vec()?, [7; 5000]);
        Ok(())
    });
}

#[test]
fn a_shape_is_read_once() {
    struct Fickle(Cell<usize>, [[usize; 1]; 2]);
    impl AsRef<[usize]> for Fickle {
        fn as_ref(&self) -> &[usize] {
            &self.1[self.0.replace(1)]
        }
    }
    on_each_device(|device| {
        let (mut x, fickle) = (DeviceVec::<u8>::zeros(device, 2)?, || Fickle(0.into(), [[2], [1 << 40]]));
        assert_eq!(x.view_strided_mut(0, fickle(), [1])?.shape(), [2]);
        assert_eq!(x.view_mut(fickle())?.shape(), [2]);
        assert_eq!(x.as_view().broadcast(fickle())?.shape(), [2]);
        Ok(())
    });
}

#[test]
fn an_empty_view_of_a_huge_shape_reads_nothing() {
    on_each_device(|device| {
        let none = DeviceVec::<u32>::zeros(device, 0)?;
        assert_eq!(none.view([0, 1 << 62])?.reduce_axis(Axis(1), ops::Sum)?.shape(), [0]);
        Ok(())
    });
}

/// With a `cfg` on their fields, these could be one struct on the host and on the GPU, and numbers a forged address.
#[test]
fn a_moved_field_changes_the_interface() {
    #[op]
    struct Host<'a>([u64; 3], Table<'a, f32>, [u64; 0]);
    #[op]
    struct Gpu<'a>([u64; 0], Table<'a, f32>, [u64; 3]);
    assert_ne!(<Host as Value>::ELEMENTS, <Gpu as Value>::ELEMENTS);
}
