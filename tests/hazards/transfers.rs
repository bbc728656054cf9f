//! Copies that are staged through pinned blocks, and copies that do not wait.

use crate::common::*;
use warpcraft::ErrorKind::Shape;
use warpcraft::{PinnedVec, Result, prelude::*, transfer::*};

#[test]
#[ignore = "another test runs it"]
fn large_copies() -> Result<()> {
    let (device, bytes) = (Device::best()?, random_bits::<u8>(41 << 20, 1));
    let round_trip = |(start, len): (usize, usize)| {
        let (mut x, mut back) = (DeviceVec::<u8>::zeros(&device, len + 2)?, vec![0; len + 4]);
        x.slice_mut(1..=len)?.copy_from(&bytes[start..start + len])?;
        x.copy_to(&mut back[1..len + 3])?;
        assert!(
            back[..2] == [0; 2] && back[len + 2..] == [0; 2] && back[2..len + 2] == bytes[start..start + len]
        );
        x.slice(1..=len)?.to_vec().map(|found| assert!(found == bytes[start..start + len]))
    };
    // So many at once want more blocks than there are.
    let copies = [(0, 4 << 20), (1, (8 << 20) - 1), (4095, 9 << 20), (77, (40 << 20) + 3)].repeat(3);
    std::thread::scope(|scope| {
        copies.into_iter().for_each(|copy| _ = scope.spawn(move || round_trip(copy).unwrap()))
    });
    Ok(())
}

#[test]
fn large_copies_are_whole_at_any_offset_and_from_many_threads() -> Result<()> {
    mock::rerun("transfers::large_copies", &[]);
    gpu().map_or(Ok(()), |_| large_copies())
}

#[test]
fn copies_that_do_not_wait_keep_their_order_and_their_elements() {
    on_each_device(|device| {
        let len = sized(device, 600, 6_000_000);
        let mut values = random_bits::<u32>(len, 1);
        let (mut input, mut output) =
            (PinnedVec::from_slice(device, &values)?, PinnedVec::zeros(device, len)?);
        let mut x = DeviceVec::zeros(device, len)?;
        let upload = start_upload(&mut input, x.view_mut([2, len / 2])?.t())?;
        x.sort()?;
        let download = start_download(x.as_view().reverse_axis(Axis(0))?, &mut output)?;
        drop((x, upload));
        input.fill(0);
        download.wait()?;
        values.sort();
        assert!(output.iter().rev().eq(&values));

        let mut x = DeviceVec::zeros(device, 3)?;
        assert_error(start_upload(&mut output, &mut x), Shape, &[&format!("{len} pinned elements and 3")]);
        assert_eq!(output.len(), len);
        let mut short = PinnedVec::zeros(device, 3)?;
        std::mem::forget(start_download(&x, &mut short)?);
        assert!(short.is_empty());
        Ok(())
    });
}
