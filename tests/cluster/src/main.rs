//! One rank of a test, which `run` beside this starts. Every rank draws the same whole vector, and checks against plain Rust on that.

mod kernels;

use kernels::Hash;
use rand::prelude::*;
use std::collections::BTreeMap;
use std::fmt::Debug;
use warpcraft::__private::refusing_allocation;
use warpcraft::{ErrorKind, Pod, Result, prelude::*};
use warpcraft_cluster::{Cluster, Sharded};

const BASE: u64 = 31;

fn hash(values: &[u32]) -> u64 {
    values.iter().fold(0u64, |hash, &x| hash.wrapping_mul(BASE).wrapping_add(x.into())) ^ BASE
}

/// Ways to divide rows among the ranks: at random, and all on the last.
fn divisions(cluster: &Cluster, rows: usize, rng: &mut StdRng) -> [Vec<usize>; 2] {
    let mut cuts = Vec::from_iter((1..cluster.size()).map(|_| rng.random_range(0..=rows)).chain([0, rows]));
    cuts.sort();
    [cuts, [vec![0; cluster.size()], vec![rows]].concat()]
}

fn shard<'c, T: Pod>(cluster: &'c Cluster, all: &[T], cuts: &[usize]) -> Result<Sharded<'c, T>> {
    cluster
        .shard(DeviceVec::from_slice(cluster.device(), &all[cuts[cluster.rank()]..cuts[cluster.rank() + 1]])?)
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn folds(cluster: &Cluster, all: &[u32], cuts: &[usize]) -> Result<()> {
    let (x, base) = (shard(cluster, all, cuts)?, DeviceVec::from_slice(cluster.device(), &[BASE])?);
    let (op, floats) = (Hash(base.as_table()?), cluster.eval(&x, |x| x.cast::<f64>() + 1e9)?);
    assert!(x.len() == all.len() && x.to_vec()? == all);
    assert!(
        cluster
            .eval((&x, &floats), |(x, y)| y - x.cast::<f64>())?
            .map(ops::Neg)?
            .to_vec()?
            .iter()
            .all(|&x| x == -1e9)
    );
    assert_eq!((x.reduce(ops::Sum)?, x.reduce(op)?), (all.iter().map(|&x| u64::from(x)).sum(), hash(all)));
    let hashes = all.iter().scan(0u64, |hash, &x| {
        *hash = hash.wrapping_mul(BASE).wrapping_add(x.into());
        Some(*hash ^ BASE)
    });
    assert!(x.inclusive_scan(op)?.to_vec()?.into_iter().eq(hashes));
    let sums = all.iter().scan(7, |sum, &x| Some(std::mem::replace(sum, *sum + u64::from(x))));
    assert!(x.exclusive_scan(7, ops::Sum)?.to_vec()?.into_iter().eq(sums));
    let Some(most) = all.iter().max() else {
        assert_fails(x.reduce(ops::Max), ErrorKind::Shape, "no elements");
        return Ok(());
    };
    assert_eq!(Some(x.reduce(ops::ArgMax)? as usize), all.iter().position(|x| x == most));
    let mean = all.iter().map(|&x| f64::from(x)).sum::<f64>() / all.len() as f64;
    let variance = all.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum::<f64>() / all.len() as f64;
    let found = floats.reduce(ops::Variance { ddof: 0 })?;
    assert!(
        (found - variance).abs() <= 1e-6 * variance && found == floats.reduce(ops::Variance { ddof: 0 })?,
        "{found} {variance}"
    );
    Ok(())
}

fn orders(cluster: &Cluster, all: &[u32], cuts: &[usize]) -> Result<()> {
    let (numbers, even) = (Vec::from_iter(0..all.len() as u32), all.len() as f64 / cluster.size() as f64);
    let mut falling = numbers.clone();
    falling.sort_by_key(|&row| std::cmp::Reverse(all[row as usize]));
    let (mut keys, mut values, k) =
        (shard(cluster, all, cuts)?, shard(cluster, &numbers, cuts)?, all.len().min(40));
    assert!(keys.top_k(k)?.1.to_vec()?.into_iter().eq(falling[..k].iter().map(|&row| u64::from(row))));

    let mut groups = BTreeMap::<u32, Vec<u32>>::new();
    all.iter().zip(&numbers).for_each(|(&key, &row)| groups.entry(key).or_default().push(row));
    let base = DeviceVec::from_slice(cluster.device(), &[BASE])?;
    let (distinct, hashes) = keys.group_by(&values, Hash(base.as_table()?))?;
    assert!(
        distinct.to_vec()?.iter().eq(groups.keys())
            && hashes.to_vec()?.into_iter().eq(groups.values().map(|rows| hash(rows)))
    );
    assert!(
        keys.group_by(&values, ops::Sum)?
            .1
            .to_vec()?
            .into_iter()
            .eq(groups.values().map(|rows| rows.iter().map(|&row| u64::from(row)).sum::<u64>()))
    );

    // The keys become floats, among which are NaNs.
    let mut floats = cluster.eval(&keys, |x| (x.cast::<f32>() - 2.0).sqrt())?;
    floats.sort(Order::Ascending)?;
    let found = floats.to_vec()?;
    let (real, nans) = found.split_at(all.iter().filter(|&&x| x >= 2).count());
    assert!(found.len() == all.len() && real.is_sorted() && nans.iter().all(|x| x.is_nan()));

    let (before, own) = (cluster.bytes_sent(), keys.range().len());
    keys.sort_pairs(&mut values, Order::Descending)?;
    let samples = 128 * cluster.size().pow(3) * 4;
    assert!(cluster.bytes_sent() - before <= 8 * own + samples);
    assert!(
        values.to_vec()? == falling
            && keys.to_vec()? == Vec::from_iter(falling.iter().map(|&row| all[row as usize]))
    );
    assert!(
        [keys.range(), floats.range()]
            .iter()
            .all(|range| (range.len() as f64 - even).abs() <= (0.04 * even).max(1.0)),
        "{keys:?}"
    );
    Ok(())
}

fn transposes(cluster: &Cluster, rng: &mut StdRng) -> Result<()> {
    for [rows, columns] in [[37, 23], [2, 3], [0, 4]] {
        let all = Vec::from_iter((0..rows * columns).map(|i| i as u16));
        for cuts in divisions(cluster, rows, rng) {
            let turned = shard(cluster, &all, &Vec::from_iter(cuts.iter().map(|row| row * columns)))?
                .transpose(columns)?;
            assert!(
                turned
                    .to_vec()?
                    .into_iter()
                    .eq((0..rows * columns).map(|i| all[i % rows * columns + i / rows]))
            );
            assert!(turned.range().len().abs_diff(all.len() / cluster.size()) <= rows);
        }
    }
    Ok(())
}

fn failures(cluster: &Cluster) -> Result<()> {
    let (last, all) = (cluster.size() - 1, Vec::from_iter((0..20 * cluster.size() as u32).rev()));
    let (cuts, is_last) =
        (Vec::from_iter((0..=cluster.size()).map(|rank| 20 * rank)), cluster.rank() == last);
    let (mut keys, mut values) = (shard(cluster, &all, &cuts)?, shard(cluster, &all, &cuts)?);
    for granted in 0.. {
        let refuses = if is_last { granted } else { usize::MAX - 1 };
        let (Err(error), _) =
            refusing_allocation(cluster.device(), refuses, || keys.sort_pairs(&mut values, Order::Ascending))
        else {
            assert!(keys.to_vec()?.is_sorted() && (granted > 3 || last == 0));
            break;
        };
        assert_fails::<()>(Err(error), ErrorKind::OutOfMemory, &format!("on rank {last}"));
        assert!(keys.to_vec()? == all && values.to_vec()? == all);
    }
    assert_fails(keys.top_k(all.len() + 1), ErrorKind::Shape, "top");
    assert_fails(keys.transpose(7), ErrorKind::Shape, "whole rows");
    assert_fails(keys.inclusive_scan(ops::ArgMax), ErrorKind::InvalidArgument, "index");
    let table = DeviceVec::<u32>::zeros(cluster.device(), all.len() - 1)?;
    assert_fails(
        cluster.eval(&keys, |x| x.lookup(&table)),
        ErrorKind::InvalidArgument,
        &format!("on rank {last}"),
    );
    if last > 0 {
        assert_fails(
            keys.top_k(1 + usize::from(is_last)),
            ErrorKind::InvalidArgument,
            "would take the top 2",
        );
        assert_fails(
            if is_last { keys.sort(Order::Ascending) } else { keys.reduce(ops::Sum).map(drop) },
            ErrorKind::InvalidArgument,
            "disagree",
        );
        let floats = cluster.eval(&keys, |x| x.cast::<f32>())?;
        assert_fails(
            if is_last { cluster.eval(&floats, |x| x) } else { cluster.eval(&keys, |x| x.cast()) },
            ErrorKind::InvalidArgument,
            "disagree",
        );
        let lopsided = shard(cluster, &all, &[vec![0; cluster.size()], vec![all.len()]].concat())?;
        assert_fails(keys.group_by(&lopsided, ops::Sum), ErrorKind::Shape, "sharded alike");
    }
    // The last rank leaves early.
    if !is_last {
        (0..2).for_each(|_| {
            assert_fails(keys.reduce(ops::Sum), ErrorKind::Unavailable, &format!("rank {last} has left"))
        });
    }
    Ok(())
}

/// The first rank sends the others more than 2³¹ bytes each.
fn long_message(cluster: &Cluster) -> Result<()> {
    let len = (1 << 28) + 5;
    let x = cluster
        .shard(DeviceVec::<u64>::arange(cluster.device(), if cluster.rank() == 0 { len } else { 0 })?)?;
    let turned = x.transpose(1)?;
    assert!(cluster.rank() > 0 || cluster.bytes_sent() > 1 << 31);
    let wrong = cluster.eval(&turned, |x| {
        x.ne(warpcraft::expr::Expr::<u64>::indices(cluster.device(), [turned.range().len()], Axis(0)))
            .cast::<u8>()
    })?;
    assert_eq!((turned.len(), wrong.reduce(ops::Sum)?), (len, 0));
    Ok(())
}

fn main() -> Result<()> {
    let cluster = Cluster::new()?;
    let dies = cluster.rank() == 1;
    match std::env::args().nth(1).as_deref() {
        Some("long") => return long_message(&cluster),
        Some("panic") if dies => panic!("this rank fails"),
        Some("abort") if dies => std::process::abort(),
        _ => {}
    }
    let (mut rng, len) =
        (StdRng::seed_from_u64(1), if cluster.device().is_simulator() { 1500 } else { 60_000 });
    for (len, distinct) in [(0, 1), (2, 9), (len, 1), (len, 30), (len, 1 << 20)] {
        let all = Vec::from_iter((0..len).map(|_| rng.random_range(0..distinct)));
        for cuts in divisions(&cluster, len, &mut rng) {
            folds(&cluster, &all, &cuts)?;
            orders(&cluster, &all, &cuts)?;
        }
    }
    transposes(&cluster, &mut rng)?;
    failures(&cluster)
}
