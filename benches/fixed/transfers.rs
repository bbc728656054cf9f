//! Copies over the bus, graphs, and jobs on more data than their budget. The host's clock times them all.

use crate::case::{Case, Element, Outcome, Target, Timing, check, median, peer};
use crate::host::{clock, in_turns};
use rayon::prelude::*;
use std::cell::RefCell;
use warpcraft::{PinnedVec, batch::Batch, expr::*, graph::Graph, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Up,
    Down,
    DownToNew,
}

/// The driver's own copy, and a wait.
fn bare_copy(device: &Device, to: *mut u32, from: *const u32, len: usize) -> warpcraft::Result<()> {
    let stream = device.raw_stream().unwrap_or_default().cast();
    // SAFETY: each caller passes two live arrays of this length, which the wait outlasts.
    unsafe {
        cust::sys::cuMemcpyAsync(
            to.expose_provenance() as u64,
            from.expose_provenance() as u64,
            4 * len,
            stream,
        )
    };
    device.synchronize()
}

/// A copy of ordinary memory, beside the driver's own of ordinary or of pinned memory.
fn copy(device: &Device, way: Way, len: usize, is_peer_pinned: bool) -> Outcome<Timing> {
    let _context = cust::quick_init()?;
    let (x, mut theirs) = (RefCell::new(u32::input(device, len)?), u32::input(device, len)?);
    let wanted = x.borrow().to_vec()?;
    let (host, mut pinned) = (RefCell::new(wanted.clone()), PinnedVec::from_slice(device, &wanted)?);
    let run_ours = || match way {
        Way::Up => clock(|| x.borrow_mut().copy_from(&*host.borrow())).map(|(ms, ())| ms),
        Way::Down => clock(|| x.borrow().copy_to(&mut *host.borrow_mut())).map(|(ms, ())| ms),
        Way::DownToNew => clock(|| x.borrow().to_vec()).map(|(ms, new)| (ms, host.replace(new)).0),
    };
    // Where memory lies changes its speed, so both copy the same.
    let run_theirs = || {
        let (mut new, other) = (
            Vec::<u32>::new(),
            if is_peer_pinned { pinned.as_mut_ptr() } else { host.borrow_mut().as_mut_ptr() },
        );
        let copy = || match way {
            Way::Up => bare_copy(device, theirs.as_mut_ptr(), other, len),
            Way::Down => bare_copy(device, other, theirs.as_ptr(), len),
            Way::DownToNew => {
                new.reserve_exact(len);
                bare_copy(device, new.as_mut_ptr(), theirs.as_ptr(), len)
            }
        };
        Ok(clock(copy)?.0)
    };
    let timing =
        in_turns(run_ours, run_theirs, if is_peer_pinned { "the driver, pinned" } else { "the driver" })?;
    match way {
        Way::Up => x.borrow_mut().fill(0)?,
        _ => host.borrow_mut().fill(0),
    }
    run_ours()?;
    check(host.into_inner() == wanted && x.into_inner().to_vec()? == wanted).map(|()| timing)
}

/// Twenty calls on a thousand elements, fifty times over and then a wait.
fn graph(device: &Device) -> Outcome<Timing> {
    const TIMES: usize = 50;
    let input = u32::input(device, 1000)?;
    let data = || {
        Ok::<_, warpcraft::Error>((
            input.try_clone()?,
            DeviceVec::<u32>::zeros(device, 1000)?,
            DeviceVec::<u32>::zeros(device, 1)?,
        ))
    };
    let calls = |(mut x, mut y, mut most): (
        DeviceSliceMut<'_, u32>,
        DeviceSliceMut<'_, u32>,
        DeviceSliceMut<'_, u32>,
    )| {
        (0..4).try_for_each(|_| {
            x.update(|x| x * 3 + input.lazy())?;
            x.inclusive_scan_into(ops::Max, &mut y)?;
            y.reduce_into(ops::Min, &mut most)?;
            zip((&x, &most)).map_into(ops::Sub, &mut y)?;
            y.map_into(ops::Neg, &mut x)
        })
    };
    let (mut graph, (mut x, mut y, mut most)) = (Graph::record(device, data()?, calls)?, data()?);
    let repeated = |work: &mut dyn FnMut() -> warpcraft::Result<()>| {
        Ok(clock(|| (0..TIMES).try_for_each(|_| work()).and(device.synchronize()))?.0 / TIMES as f64)
    };
    let timing = in_turns(
        || repeated(&mut || graph.replay()),
        || repeated(&mut || calls((x.slice_mut(..)?, y.slice_mut(..)?, most.slice_mut(..)?))),
        "plain calls",
    )?;
    check(graph.data().0.to_vec()? == x.to_vec()?).map(|()| timing)
}

/// These take seconds, so they get three runs.
fn median_of_three(mut run: impl FnMut() -> warpcraft::Result<()>) -> Outcome<f64> {
    Ok(median((0..3).map(|_| clock(&mut run).map(|(ms, ())| ms)).collect::<Outcome<_>>()?))
}

/// The time that so many bytes take to go one way at the pinned rate.
fn pinned_ms(device: &Device, bytes: usize) -> Outcome<f64> {
    let len = bytes.min(1 << 30);
    let (pinned, mut x) = (PinnedVec::<u8>::zeros(device, len)?, DeviceVec::zeros(device, len)?);
    Ok(median_of_three(|| x.copy_from(&pinned))? * bytes as f64 / len as f64)
}

fn batch_formula(device: &Device, len: usize) -> Outcome<Timing> {
    let (x, mut y) =
        (Vec::from_par_iter((0..len).into_par_iter().map(|i| (i % 1000) as f32)), vec![1.0f32; len]);
    let mut batch = Batch::new(device).budget(4 * len / 8);
    let ms = median_of_three(|| {
        batch.run((&x, &mut y), |_, (x, y)| (x.lazy() * x.lazy() + 1.0).sqrt().eval_into(y))
    })?;
    check(x.par_iter().zip(&y).all(|(x, &y)| y == (x * x + 1.0).sqrt()))?;
    Ok(Timing(ms, Some(("one way, pinned".into(), pinned_ms(device, 4 * len)?))))
}

fn batch_sort(device: &Device, len: usize) -> Outcome<Timing> {
    let mixed = |i: u64| {
        (i ^ i >> 13).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    let (mut keys, mut sorted) =
        (Vec::from_par_iter((0..len).into_par_iter().map(|i| mixed(i as u64))), vec![1u64; len]);
    let ms = median_of_three(|| {
        Batch::new(device).budget(8 * len / 8).sort_into(&keys, Order::Ascending, &mut sorted)
    })?;
    let (rayon, ()) = clock(|| {
        keys.par_sort_unstable();
        Ok(())
    })?;
    check(keys == sorted).map(|()| Timing(ms, Some(("rayon".into(), rayon))))
}

fn batch_groups(device: &Device, len: usize) -> Outcome<Timing> {
    let keys = Vec::from_par_iter(
        (0..len).into_par_iter().map(|i| (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) % 1000),
    );
    let mut groups = Default::default();
    let ms = median_of_three(|| {
        Batch::new(device).budget(16 * len / 8).group_by(&keys, &keys, ops::Sum).map(|found| groups = found)
    })?;
    check(groups.0.len() == 1000 && groups.1.iter().sum::<u64>() == keys.par_iter().sum())?;
    Ok(Timing(ms, Some(("one way, pinned".into(), pinned_ms(device, 16 * len)?))))
}

/// `len` is 2²⁸ at full size.
pub fn cases(len: usize, device: &Device) -> Vec<Case> {
    if !device.is_gpu() {
        return Vec::new();
    }
    let scaled = |full: usize| (full * len) >> 28;
    let mut cases = vec![Case::timed("graph of 20 small calls".into(), peer(2.0), graph)];
    for (way, gain) in [(Way::Up, 3.0), (Way::Down, 2.0), (Way::DownToNew, 8.0)] {
        for bytes in [4_000, 400_000, 2_000_000, 5_000_000, 9_000_000, 40_000_000, 400_000_000] {
            let target = peer(if bytes < 400_000_000 { 0.95 } else { gain });
            cases.push(Case::timed(format!("transfer {way:?} {bytes} B"), target, move |device| {
                copy(device, way, bytes / 4, false)
            }));
        }
        if way != Way::DownToNew {
            cases.push(Case::timed(
                format!("transfer {way:?} 400000000 B, beside pinned"),
                Target::default(),
                move |device| copy(device, way, 100_000_000, true),
            ));
        }
    }
    let [some, many] = [200_000_000, 2_000_000_000].map(scaled);
    cases.push(Case::timed(format!("batch formula of {many} f32"), peer(0.6), move |device| {
        batch_formula(device, many)
    }));
    cases.push(Case::timed(format!("batch sort of {some} u64"), Target::default(), move |device| {
        batch_sort(device, some)
    }));
    cases.push(Case::timed(format!("batch sort of {many} u64"), peer(4.0), move |device| {
        batch_sort(device, many)
    }));
    cases.push(Case::timed(
        format!("batch sums of {some} u64 in 1000 groups"),
        Target::default(),
        move |device| batch_groups(device, some),
    ));
    cases
}
