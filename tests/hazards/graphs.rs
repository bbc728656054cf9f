//! Calls that are recorded once and replayed.

use crate::common::*;
use crate::kernels::{Corner, Strict, real};
use std::sync::Mutex;
use warpcraft::ErrorKind::{DeviceMismatch, InvalidArgument};
use warpcraft::{PinnedVec, Result, expr::*, graph::Graph, prelude::*, routines, table, transfer};

#[test]
fn each_replay_does_what_the_calls_would() {
    on_each_device(|device| {
        for len in [10, sized_for_each(device, [3000, 300_000, 3_000_000])] {
            let weights = DeviceVec::<u64>::arange(device, len)?;
            let outputs = (
                DeviceVec::<u64>::zeros(device, len)?,
                DeviceVec::<u64>::zeros(device, 2)?,
                DeviceVec::<u32>::zeros(device, 1)?,
            );
            let mut keys = DeviceVec::filled(device, len, real(1))?;
            let mut graph =
                Graph::record(device, (&mut keys, outputs), |(mut keys, (mut sums, mut totals, hash))| {
                    keys.sort()?;
                    keys.reduce_into(Strict, hash)?;
                    keys.inclusive_scan(ops::Sum)?.copy_to(&mut sums)?;
                    sums.update(|sums| sums + weights.lazy())?;
                    keys.count_into(Strict, totals.slice_mut(..1)?)?;
                    totals.slice_mut(1..)?.update(|replays| replays + 1)
                })?;
            assert_eq!(graph.data().1.1.to_vec()?, [0, 0], "recording runs nothing");
            for replay in 1..=3 {
                let mut values = Vec::from_iter(random_bits(len, replay).into_iter().map(real));
                graph.data().0.copy_from(&values)?;
                graph.replay()?;
                // Plain calls share the handle's scratch with the graph.
                assert_eq!(weights.inclusive_scan(ops::Max)?.sum()?, (len * (len - 1) / 2) as u64);
                values.sort();
                let (_, (sums, totals, hash)) = graph.data();
                let wanted =
                    values.iter().scan(0, |sum, &x| Some(*sum + u64::from(x)).inspect(|&next| *sum = next));
                assert!(sums.to_vec()?.into_iter().eq(wanted.zip(0..).map(|(sum, weight)| sum + weight)));
                assert_eq!(
                    totals.to_vec()?,
                    [values.iter().filter(|&&x| x >> 29 == 0).count() as u64, replay]
                );
                assert_eq!(
                    hash.to_vec()?,
                    [values.iter().fold(0u32, |hash, &x| hash.wrapping_mul(31).wrapping_add(x))]
                );
            }
        }
        Ok(())
    });
}

#[test]
fn arrays_stencils_and_rows_replay_like_plain_calls() {
    on_each_device(|device| {
        let input = DeviceArray::from_slice(device, [20, 30], &Vec::from_iter((0..600).map(real)))?;
        let calls = |mut out: warpcraft::ArrayViewMut<'_, f32>| {
            let mixed = input.stencil(Corner, Edge::Clamp).realize(Schedule::default())?;
            let median = routines::median_axis(&mixed, Axis(0))?;
            (mixed.lazy().cast::<f32>() / median.lazy().cast::<f32>())
                .softmax(Axis(1))
                .eval_into(&mut out)?;
            out.sort_axis(Axis(0), Order::Descending)
        };
        let [mut plain, mut replayed] =
            [DeviceArray::zeros(device, [20, 30])?, DeviceArray::zeros(device, [20, 30])?];
        calls(plain.as_view_mut())?;
        Graph::record(device, &mut replayed, calls)?.replay()?;
        assert_same_bits(&replayed.to_vec()?, &plain.to_vec()?);
        Ok(())
    });
}

#[test]
fn a_call_that_would_wait_is_refused_and_changes_nothing() {
    on_each_device(|device| {
        let mut x = DeviceVec::from_slice(device, &[2u32, 1])?;
        let pinned = Mutex::new(PinnedVec::zeros(device, 2)?);
        type Call<'a> = &'a (dyn Fn(DeviceSliceMut<'_, u32>) -> Result<()> + Sync);
        let waits: [Call<'_>; 9] = [
            &|x| x.sum().map(drop),
            &|x| x.to_vec().map(drop),
            &|mut x| x.copy_from(&[5, 6]),
            &|x| table::unique(&x).map(drop),
            &|x| transfer::start_download(x, &mut pinned.lock().unwrap()).map(drop),
            &|_| device.synchronize(),
            &|_| device.fork().map(drop),
            &|x| Graph::record(device, x, |_| Ok(())).map(drop),
            // Ignoring the error does not help.
            &|x| x.nonzero().map(drop).or(Ok(())),
        ];
        for wait in waits {
            assert_error(
                Graph::record(device, &mut x, |mut x| x.sort().and_then(|()| wait(x))),
                InvalidArgument,
                &["graph"],
            );
            assert_eq!(x.to_vec()?, [2, 1]);
        }
        let cell = Mutex::new(x.try_clone()?);
        assert_error(
            Graph::record(device, &mut x, |_| cell.lock().unwrap().sort()),
            InvalidArgument,
            &["not among its data"],
        );
        assert_error(
            Graph::record(device, &mut x, |x| x.copied().map(|new| *cell.lock().unwrap() = new)),
            InvalidArgument,
            &["outlives"],
        );
        assert_error(Graph::record(&device.fork()?, &mut x, |_| Ok(())), DeviceMismatch, &["graph's data"]);
        Ok(())
    });
}

#[test]
fn a_graph_replays_on_another_thread() {
    on_each_device(|device| {
        let mut graph =
            Graph::record(device, DeviceVec::<u32>::arange(device, 3)?, |mut x| x.update(|x| x + 5))?;
        std::thread::scope(|scope| scope.spawn(|| graph.replay()).join().unwrap())?;
        assert_eq!(graph.data().to_vec()?, [5, 6, 7]);
        Ok(())
    });
}

#[test]
fn other_threads_go_on_and_a_bad_index_is_reported() {
    on_each_device(|device| {
        let device = &device.fork()?;
        let (table, indices) =
            (DeviceVec::<u32>::arange(device, 4)?, DeviceVec::from_slice(device, &[9u32])?);
        let mut graph = Graph::record(device, DeviceVec::zeros(device, 1)?, |out| {
            assert_eq!(std::thread::scope(|scope| scope.spawn(|| table.sum()).join().unwrap())?, 6);
            table.gather_into(&indices, out)
        })?;
        graph.replay()?;
        assert_error(device.synchronize(), InvalidArgument, &["index 9"]);
        Ok(())
    });
}

#[test]
fn a_gpu_graph_holds_what_a_cell_lets_go_of_and_reuses_its_temporaries() -> Result<()> {
    let Some(device) = gpu().map(|gpu| gpu.fork()).transpose()? else { return Ok(()) };
    let (len, used) = (1 << 20, || warpcraft::__private::memory_used(&device).0);
    let cell = Mutex::new(UnifiedVec::filled(&device, len, 1u32)?);
    let mut graph = Graph::record(&device, DeviceVec::zeros(&device, len)?, |mut out| {
        (0..10).try_for_each(|_| cell.lock().unwrap().map(ops::Neg)?.map_into(ops::Neg, &mut out))
    })?;
    assert_eq!(used(), 3 * 4 * len);
    assert_error(cell.lock().unwrap().as_mut_slice(), InvalidArgument, &["graph uses it"]);
    assert_error(cell.lock().unwrap().move_to(&device.fork()?), InvalidArgument, &["graph uses it"]);
    *cell.lock().unwrap() = UnifiedVec::zeros(&device, 0)?;
    graph.replay()?;
    assert_eq!((graph.data().sum()?, used()), (len as u64, 3 * 4 * len));
    drop(graph);
    assert_eq!(used(), 0);
    Ok(())
}
