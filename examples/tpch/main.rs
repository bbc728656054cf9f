//! TPC-H queries 1, 3 and 6 on generated data, each checked against plain Rust. Money is in cents, and dates count days from 1992.

mod data;
mod plain;

use data::{Database, Lines, SHIPPED_BY, SPRING_1995, YEAR_1994};
use std::time::Instant;
use warpcraft::{Result, expr::*, prelude::*, table::*};

/// Pricing summary: for each return flag and line status, four sums, three means and a count.
fn query_1(l: &Lines) -> Result<Vec<([u8; 2], [f64; 8])>> {
    let (price, discount) = (l.price.lazy().cast::<f64>(), l.discount.lazy().cast::<f64>() / 100.0);
    let net = &price * (1.0 - &discount);
    let charge = &net * (1.0 + l.tax.lazy().cast::<f64>() / 100.0);
    let quantity = l.quantity.lazy().cast::<f64>();
    let sums = ((&quantity, ops::Sum), (&price, ops::Sum), (net, ops::Sum), (charge, ops::Sum));
    let means = ((&quantity, ops::Mean), (&price, ops::Mean), (discount, ops::Mean));
    let shipped = group_by((&l.flag, &l.status)).filter(l.shipped.lazy().le(SHIPPED_BY));
    let ((flag, status), ((a, b, c, d), (e, f, g), count)) = shipped.aggregate((sums, means, Count))?;

    let figures = warpcraft::routines::stack(&[a, b, c, d, e, f, g, count.cast()?], Axis(1))?.to_vec()?;
    let keys = flag.to_vec()?.into_iter().zip(status.to_vec()?).map(<[u8; 2]>::from);
    Ok(keys.zip(figures.as_chunks().0.iter().copied()).collect())
}

/// Shipping priority: the ten unshipped orders of one market segment with the most revenue.
fn query_3(Database { customers: c, orders: o, lines: l }: &Database) -> Result<Vec<(u64, u64, u16)>> {
    let buyers = c.key.lazy().filter(c.segment.lazy().eq(1)).eval()?;
    let is_bought = is_in(&o.customer, &buyers)?;
    let (keys, dates) =
        (&o.key, &o.date).lazy().filter(is_bought.lazy().eq(1) & o.date.lazy().lt(SPRING_1995)).eval()?;
    let (line, order) = inner_join(&l.order, &keys)?;
    let (line, order) = (line.lazy(), order.lazy());
    let net = line.lookup(&l.price).cast::<u64>() * (100 - line.lookup(&l.discount)).cast::<u64>();
    let unshipped =
        group_by((order.lookup(&keys), order.lookup(&dates))).filter(line.lookup(&l.shipped).gt(SPRING_1995));
    let ((key, date), revenue) = unshipped.aggregate((net, ops::Sum))?;
    let order = argsort_lex(((&revenue, Order::Descending), &date))?;

    let (key, revenue, date) = zip((&key, &revenue, &date)).gather(order.slice(..order.len().min(10))?)?;
    Ok(key
        .to_vec()?
        .into_iter()
        .zip(revenue.to_vec()?)
        .zip(date.to_vec()?)
        .map(|((k, r), d)| (k, r, d))
        .collect())
}

/// Forecast: the revenue that some discounts of one year have cost, in hundredths of a cent.
fn query_6(l: &Lines) -> Result<u64> {
    let (shipped, discount) = (l.shipped.lazy(), l.discount.lazy());
    let in_year = shipped.ge(YEAR_1994.start) & shipped.lt(YEAR_1994.end);
    let counts = in_year & discount.ge(5) & discount.le(7) & l.quantity.lazy().lt(24);
    (l.price.lazy().cast::<u64>() * discount.cast::<u64>()).filter(counts).sum()
}

/// Runs a query, and on a GPU again for its time, since the first run compiles its kernels.
fn timed<T>(name: &str, device: &Device, query: impl Fn() -> Result<T>) -> Result<T> {
    if device.is_gpu() {
        query()?;
    }
    let start = Instant::now();
    query().inspect(|_| println!("{name}: {:.2?}", start.elapsed()))
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let database = Database::generate(&device, if device.is_gpu() { 1_500_000 } else { 200 })?;
    println!("{} order lines on {device}", database.lines.order.len());
    let summary = timed("query 1", &device, || query_1(&database.lines))?;
    let priority = timed("query 3", &device, || query_3(&database))?;
    let forecast = timed("query 6", &device, || query_6(&database.lines))?;

    let lines = plain::lines(&database.lines)?;
    let wanted = plain::query_1(&lines);
    assert!(summary.iter().map(|group| group.0).eq(wanted.keys().copied()));
    let pairs = summary.iter().flat_map(|group| group.1).zip(wanted.into_values().flatten());
    pairs.for_each(|(found, wanted)| assert!((found / wanted - 1.0).abs() < 1e-9));
    assert_eq!((&priority, forecast), (&plain::query_3(&database, &lines)?, plain::query_6(&lines)));
    println!(
        "{} groups, order {} first, and {forecast} forecast. Plain Rust agrees.",
        summary.len(),
        priority[0].0
    );
    Ok(())
}
