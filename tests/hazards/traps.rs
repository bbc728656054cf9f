//! An op that panics, in each algorithm that takes one. On a GPU that ends the context, so `drivers.rs` and the
//! kernels' tests see to it in processes of their own.

use crate::common::*;
use crate::kernels::{Corner, Strict, Within, real};
use warpcraft::__private::memory_used;
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Result};

type Call = fn(&mut DeviceVec<u32>, [usize; 2]) -> Result<()>;

const CALLS: &[Call] = &[
    |x, _| x.map(Strict).map(drop),
    |x, halves| x.view_mut(halves)?.t().map_in_place(Strict),
    |x, halves| x.view_mut(halves)?.fill_with(Within([1, 1])),
    |x, _| x.reduce(Strict).map(drop),
    |x, halves| x.view(halves)?.reduce_axis(Axis(0), Strict).map(drop),
    |x, _| x.inclusive_scan(Strict).map(drop),
    |x, halves| x.view(halves)?.inclusive_scan_axis(Axis(0), Strict).map(drop),
    |x, _| x.inclusive_scan_by_key(&*x, Strict).map(drop),
    |x, _| x.reduce_by_key(&*x, Strict).map(drop),
    |x, _| x.reduce_segments(DeviceVec::from_slice(x.device(), &[0, x.len() as u32])?, Strict).map(drop),
    |x, _| x.count(Strict).map(drop),
    |x, _| x.select(Strict).map(drop),
    |x, _| x.partition(Strict).map(drop),
    |x, _| x.sort_by(Strict),
    |x, _| x.sort_by_key(Strict),
    |x, _| x.is_sorted_by(Strict).map(drop),
    |x, _| x.merge_by(&*x, Strict).map(drop),
    |x, halves| x.view(halves)?.stencil(Corner, Edge::Clamp).realize(Schedule::default()).map(drop),
];

#[test]
fn a_panic_is_an_error_with_its_message_and_line_and_the_device_goes_on() -> Result<()> {
    for device in [Device::cpu().fork()?, Device::simulator().fork()?] {
        let len = sized(&device, 9000, 40_000);
        for (number, call) in CALLS.iter().enumerate() {
            println!("call {number} on {device}");
            let mut x = DeviceVec::filled(&device, len, real(1))?;
            x.slice_mut(len - 9..len - 8)?.fill(0)?;
            assert_error(call(&mut x, [2, len / 2]), ErrorKind::Trap, &["it is no ", "hazards/kernels.rs:"]);
            assert_eq!(memory_used(&device).0, 4 * len);
            x.fill(real(1))?;
            assert_eq!(x.count(Strict)?, len);
        }
    }
    Ok(())
}
