//! For each algorithm, the most bytes that a rank sends, and the time beside that of the plain call on one shard.
//! An argument gives the elements of a shard.

use std::time::Instant;
use warpcraft::{Result, expr::*, prelude::*, table::group_by};
use warpcraft_cluster::Cluster;

const COLUMNS: usize = 1000;

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::new()?;
    let device = cluster.device();
    let len =
        std::env::args().nth(1).map_or(Ok(100_000), |len| len.parse::<usize>())?.next_multiple_of(COLUMNS);
    let random = |below: u64| {
        let mut shard = DeviceVec::zeros(device, len)?;
        shard.fill_uniform(0..below, below ^ cluster.rank() as u64)?;
        cluster.shard(shard)
    };
    let (x, shops) = (random(u64::MAX)?, random(1000)?);
    if cluster.rank() == 0 {
        println!(
            "{} ranks with {len} u64 each on {device}\n{:24}{:>14}{:>10}{:>10}",
            cluster.size(),
            "",
            "bytes sent",
            "ms",
            "plain ms"
        );
    }
    // A run gives its milliseconds, so that it can leave its preparation out.
    let row = |name: &str, sharded: &dyn Fn() -> Result<f64>, plain: &dyn Fn() -> Result<f64>| {
        const RUNS: usize = 9;
        let (before, mut times) = (cluster.bytes_sent(), [Vec::new(), Vec::new()]);
        for _ in 0..RUNS {
            times[0].push(sharded()?);
            times[1].push(plain()?);
        }
        let sent = ((cluster.bytes_sent() - before) / RUNS) as u64;
        let sent = cluster.shard(DeviceVec::from_slice(device, &[sent])?)?.reduce(ops::Max)?;
        let [ms, plain] = times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        if cluster.rank() == 0 {
            println!("{name:24}{sent:14}{ms:10.3}{plain:10.3}");
        }
        Ok::<(), warpcraft::Error>(())
    };
    macro_rules! time {
        ($(let $name:pat = $value:expr;)? => $call:expr) => {
            &|| {
                $(let $name = $value;)?
                device.synchronize()?;
                let start = Instant::now();
                let _result = $call?;
                device.synchronize().map(|()| start.elapsed().as_secs_f64() * 1e3)
            }
        };
    }
    let (own, own_shops, up) = (x.local(), shops.local(), Order::Ascending);
    let copy = || x.local().try_clone();
    row(
        "formula",
        time!(=> cluster.eval((&x, &shops), |(x, y)| x * 3 + y)),
        time!(=> (own.lazy() * 3 + own_shops.lazy()).eval()),
    )?;
    row("sum", time!(=> x.reduce(ops::Sum)), time!(=> own.sum()))?;
    row("scan", time!(=> x.inclusive_scan(ops::Sum)), time!(=> own.inclusive_scan(ops::Sum)))?;
    row("top 100", time!(=> x.top_k(100)), time!(=> own.top_k(100)))?;
    row(
        "sort",
        time!(let mut x = cluster.shard(copy()?)?; => x.sort(up)),
        time!(let mut x = copy()?; => x.sort()),
    )?;
    row(
        "sort with u64 values",
        time!(let (mut x, mut y) = (cluster.shard(copy()?)?, cluster.shard(copy()?)?); => x.sort_pairs(&mut y, up)),
        time!(let (mut x, mut y) = (copy()?, copy()?); => x.sort_pairs(&mut y, up)),
    )?;
    row(
        "sums of 1000 groups",
        time!(=> shops.group_by(&x, ops::Sum)),
        time!(=> group_by(own_shops).aggregate((own, ops::Sum))),
    )?;
    row(
        "sums, all keys distinct",
        time!(=> x.group_by(&shops, ops::Sum)),
        time!(=> group_by(own).aggregate((own_shops, ops::Sum))),
    )?;
    row(
        "transpose",
        time!(=> x.transpose(COLUMNS)),
        time!(=> own.view([len / COLUMNS, COLUMNS])?.transpose()),
    )?;
    Ok(())
}
