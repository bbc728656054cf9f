//! The same queries on the host.

use crate::data::{Database, Lines, SHIPPED_BY, SPRING_1995, YEAR_1994};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use warpcraft::{Result, prelude::*};

pub struct Line {
    order: u64,
    price: u32,
    shipped: u16,
    quantity: u8,
    discount: u8,
    tax: u8,
    group: [u8; 2],
}

pub fn lines(l: &Lines) -> Result<Vec<Line>> {
    let (order, price, shipped) = (l.order.to_vec()?, l.price.to_vec()?, l.shipped.to_vec()?);
    let (quantity, discount, tax) = (l.quantity.to_vec()?, l.discount.to_vec()?, l.tax.to_vec()?);
    let (flag, status) = (l.flag.to_vec()?, l.status.to_vec()?);
    let line = |k: usize| Line {
        order: order[k],
        price: price[k],
        shipped: shipped[k],
        quantity: quantity[k],
        discount: discount[k],
        tax: tax[k],
        group: [flag[k], status[k]],
    };
    Ok((0..order.len()).map(line).collect())
}

pub fn query_1(lines: &[Line]) -> BTreeMap<[u8; 2], [f64; 8]> {
    let mut groups = BTreeMap::<_, [f64; 8]>::new();
    for line in lines.iter().filter(|line| line.shipped <= SHIPPED_BY) {
        let (quantity, price, discount) =
            (f64::from(line.quantity), f64::from(line.price), f64::from(line.discount) / 100.0);
        let net = price * (1.0 - discount);
        let terms =
            [quantity, price, net, net * (1.0 + f64::from(line.tax) / 100.0), quantity, price, discount, 1.0];
        groups.entry(line.group).or_default().iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    for [_, _, _, _, means @ .., count] in groups.values_mut() {
        means.iter_mut().for_each(|mean| *mean /= *count);
    }
    groups
}

pub fn query_3(
    Database { customers, orders, .. }: &Database,
    lines: &[Line],
) -> Result<Vec<(u64, u64, u16)>> {
    let segments = customers.key.to_vec()?.into_iter().zip(customers.segment.to_vec()?);
    let buyers = HashSet::<u32>::from_iter(segments.filter(|&(_, segment)| segment == 1).map(|(key, _)| key));
    let dated = orders.key.to_vec()?.into_iter().zip(orders.date.to_vec()?).zip(orders.customer.to_vec()?);
    let dates: HashMap<u64, u16> = dated
        .filter(|((_, date), customer)| *date < SPRING_1995 && buyers.contains(customer))
        .map(|(order, _)| order)
        .collect();
    let mut revenues = HashMap::<u64, u64>::new();
    for line in lines.iter().filter(|line| line.shipped > SPRING_1995 && dates.contains_key(&line.order)) {
        *revenues.entry(line.order).or_default() += u64::from(line.price) * u64::from(100 - line.discount);
    }
    let mut best =
        Vec::from_iter(revenues.into_iter().map(|(order, revenue)| (order, revenue, dates[&order])));
    best.sort_by_key(|&(order, revenue, date)| (Reverse(revenue), date, order));
    best.truncate(10);
    Ok(best)
}

pub fn query_6(lines: &[Line]) -> u64 {
    let counts = |line: &&Line| {
        YEAR_1994.contains(&line.shipped) && (5..=7).contains(&line.discount) && line.quantity < 24
    };
    lines.iter().filter(counts).map(|line| u64::from(line.price) * u64::from(line.discount)).sum()
}
