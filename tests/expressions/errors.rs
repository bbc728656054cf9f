//! Mistakes, and graphs at the limits.

use crate::common::*;
use crate::kernels::{Divide, Polynomial, TooMany};
use warpcraft::ErrorKind::*;
use warpcraft::expr::*;
use warpcraft::prelude::*;

#[test]
fn a_mistake_is_the_error_of_the_call_that_runs_it() {
    on_each_device(|device| {
        let (x, mut out) = (DeviceVec::<f32>::arange(device, 6)?, DeviceVec::filled(device, 5, 9.0f32)?);
        let (flat, matrix) = (x.lazy(), x.view([2, 3])?.lazy());
        let wrong = (&flat + &matrix).sqrt().softmax(Axis(0)) * 2.0;
        assert_error(wrong.eval(), Shape, &["[6]", "[2, 3]", "broadcast"]);
        assert_error(wrong.plan(), Shape, &["broadcast"]);
        assert_error(wrong.filter(true).sum(), Shape, &["broadcast"]);
        assert_error(wrong.inclusive_scan(ops::Sum), Shape, &["broadcast"]);
        assert_error(flat.filter(matrix.gt(0.0)).eval(), Shape, &["broadcast"]);
        assert_error(matrix.softmax(Axis(2)).eval(), Shape, &["no axis 2", "[2, 3]"]);
        assert_error(matrix.inclusive_scan_axis(Axis(2), ops::Sum), Shape, &["no axis 2"]);
        assert_error(Expr::<u8>::indices(device, [4], Axis(1)).eval(), Shape, &["no axis 1"]);
        assert_error(Expr::uniform(device, [4], 1..1, 0).eval(), InvalidArgument, &["1..1"]);
        assert_error(flat.cast::<u8>().lookup(x.view([2, 3])?).eval(), Shape, &["one axis"]);
        assert_error(
            flat.cast::<u32>().reduce(TooMany),
            InvalidArgument,
            &["accumulator", "80 bytes", "eval"],
        );
        assert_error(flat.eval_into(&mut out), Shape, &["[5]", "[6]"]);
        assert_error(out.update(|_| matrix.clone()), Shape, &["[5]", "[2, 3]"]);
        assert_error(
            flat.filter(true).eval_into(&mut out, DeviceVec::zeros(device, 1)?),
            Shape,
            &["room for 5", "6"],
        );
        assert_eq!(out.to_vec()?, [9.0; 5]);
        Ok(())
    })
}

#[test]
fn the_elements_that_an_update_replaces_are_no_table_and_do_not_outlast_it() {
    on_each_device(|device| {
        let (mut y, mut old) = (DeviceVec::<u32>::arange(device, 3)?, None);
        assert_error(y.update(|y| (2 - &y).lookup(y)), InvalidArgument, &["table", "update"]);
        assert_error(y.lazy().lookup(y.lazy() + 1).eval(), InvalidArgument, &["table", "in memory"]);
        y.update(|y| old.insert(y).clone() * 2)?;
        assert_error(old.unwrap().sum(), InvalidArgument, &["update", "replaced"]);
        assert_eq!(y.to_vec()?, [0, 2, 4]);
        Ok(())
    })
}

#[test]
fn data_of_another_handle_is_refused() {
    on_each_device(|device| {
        let (x, mut other) =
            (DeviceVec::<f32>::arange(device, 3)?, DeviceVec::<f32>::zeros(&device.fork()?, 3)?);
        assert_error((x.lazy() + other.lazy()).eval(), DeviceMismatch, &["expression", "move_to"]);
        assert_error((&x, &other).lazy().eval(), DeviceMismatch, &["expression"]);
        assert_error(x.lazy().cast::<u8>().lookup(&other).eval(), DeviceMismatch, &["table"]);
        assert_error(x.lazy().map(Polynomial(other.as_table()?)).eval(), DeviceMismatch, &["table"]);
        assert_error(x.lazy().eval_into(&mut other), DeviceMismatch, &["output"]);
        assert_error(other.update(|_| x.lazy()), DeviceMismatch, &["output"]);
        Ok(())
    })
}

#[test]
fn no_elements_have_no_minimum() {
    on_each_device(|device| {
        let x = DeviceVec::<i32>::arange(device, 6)?;
        let (none, dropped) = (x.slice(..0)?.lazy(), x.lazy().filter(x.lazy().gt(9)));
        assert_error(none.min(), Shape, &["min", "no elements"]);
        assert_error(dropped.max(), Shape, &["max", "keeps none"]);
        assert_eq!((none.sum()?, dropped.sum()?, dropped.count()?, dropped.eval()?.len()), (0, 0, 0, 0));
        let empty_rows = Expr::constant(device, [2, 0], 1.0f32);
        assert_eq!(empty_rows.softmax(Axis(1)).eval()?.shape(), [2, 0]);
        assert_eq!(empty_rows.logsumexp(Axis(1)).eval()?.to_vec()?, [f32::NEG_INFINITY; 2]);
        assert_error(none.filter(true).min(), Shape, &["min", "keeps none"]);
        assert!(none.mean()?.is_nan() && dropped.mean()?.is_nan());
        assert_eq!(dropped.reduce_all(ops::Min).eval()?.to_vec()?, [i32::MAX]);
        Ok(())
    })
}

#[test]
fn a_lookup_out_of_range_gives_zero_and_an_error_at_the_next_wait() {
    on_each_device(|device| {
        let device = device.fork()?;
        let (table, indices) =
            (DeviceVec::filled(&device, 3, 7u16)?, DeviceVec::from_slice(&device, &[2i8, -1, 0])?);
        let found = indices.lazy().lookup(&table).eval()?;
        assert_error(device.synchronize(), InvalidArgument, &["lookup", "index -1", "length 3"]);
        assert_eq!(found.to_vec()?, [7, 0, 7]);
        Ok(())
    })
}

#[test]
fn a_lookup_with_a_default_reports_nothing() {
    on_each_device(|device| {
        let device = device.fork()?;
        let (table, indices) =
            (DeviceVec::<u16>::arange(&device, 3)?, DeviceVec::from_slice(&device, &[2i8, -1, 3, -128, 0])?);
        for len in 0..=3 {
            let wanted = [2, -1, 3, -128, 0].map(|i| if (0..len as i32).contains(&i) { i as u16 } else { 9 });
            assert_eq!(indices.lazy().lookup_or(table.slice(..len)?, 9).eval()?.to_vec()?, wanted);
        }
        let doubled = indices.lazy().cast::<u16>() * 2;
        assert_eq!(indices.lazy().lookup_or(&table, doubled).eval()?.to_vec()?, [2, 65_534, 6, 65_280, 0]);
        let matrix = DeviceArray::<u16>::zeros(&device, [0, 2])?;
        assert_error(indices.lazy().lookup_or(&matrix, 9).eval(), Shape, &["one axis"]);
        Ok(())
    })
}

#[test]
fn an_op_that_panics_is_a_trap() {
    for device in [Device::cpu(), Device::simulator()] {
        let x = DeviceVec::<u8>::arange(&device, 9).unwrap();
        let (quotient, _) = (x.lazy().cast::<u64>(), &x).lazy().map(Divide).unzip();
        assert_error(quotient.sum(), Trap, &["divide by zero"]);
    }
}

#[test]
fn graphs_of_ten_thousand_nodes_run() {
    on_each_device(|device| {
        let x = DeviceVec::<u32>::arange(device, 5)?;
        // Its kernels are all alike, so a GPU compiles few.
        let chain = (0..5000).fold(x.lazy(), |chain, k| chain * 3 + k);
        assert_eq!(
            chain.eval()?.to_vec()?,
            Vec::from_iter((0..5).map(|x| (0..5000).fold(x, |x: u32, k| x.wrapping_mul(3).wrapping_add(k))))
        );

        let mut level = Vec::from_iter((0..5000).map(|k| x.lazy() ^ k));
        while level.len() > 1 {
            level =
                level.chunks(2).map(|pair| pair[1..].iter().fold(pair[0].clone(), |a, b| a + b)).collect();
        }
        assert_eq!(
            level[0].eval()?.to_vec()?,
            Vec::from_iter((0..5).map(|x| (0..5000).map(|k| x ^ k).sum::<u32>()))
        );

        // As a tree it would have 2^200 nodes.
        let shared = (0..200).fold((x.lazy(), x.lazy() + 1), |(a, b), _| (&a + &b, a ^ b));
        let plain = |x: u32| (0..200).fold((x, x + 1), |(a, b), _| (a.wrapping_add(b), a ^ b)).0;
        assert_eq!(shared.0.eval()?.to_vec()?, Vec::from_iter((0..5).map(plain)));

        let reductions = (0..300).fold(x.lazy(), |x, _| &x + 1 - x.reduce_all(ops::Min));
        assert_eq!(reductions.eval()?.to_vec()?, [1, 2, 3, 4, 5]);
        Ok(())
    })
}

#[test]
fn a_graph_past_the_limit_is_refused_and_dropped_on_a_small_stack() {
    let refuse = || {
        let device = Device::cpu();
        let x = Expr::constant(&device, [2], 1i32);
        assert_error(
            (0..300_000).fold(x.clone(), |chain, _| -chain).eval(),
            InvalidArgument,
            &["at most 65536 nodes", "eval"],
        );
        assert_error(
            (0..40_000).fold(x.clone(), |chain, k| chain + k).sum(),
            InvalidArgument,
            &["at most 65536 nodes"],
        );
        let huge = Expr::constant(&device, [1 << 30, 1], 1u8) + Expr::constant(&device, [1 << 30], 1);
        assert_error(huge.sum(), Shape, &["at most 2^56"]);
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(refuse).unwrap().join().unwrap();
}
