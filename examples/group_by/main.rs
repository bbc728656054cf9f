//! SELECT shop, SUM(items), MAX(price) FROM orders WHERE items >= 5 GROUP BY shop

use std::collections::BTreeMap;
use warpcraft::{expr::*, prelude::*, table::*};

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let orders = if device.is_gpu() { 20_000_000 } else { 10_000 };
    let mut shop = DeviceVec::<u16>::zeros(&device, orders)?;
    let mut items = DeviceVec::<u32>::zeros(&device, orders)?;
    let mut price = DeviceVec::<f32>::zeros(&device, orders)?;
    shop.fill_uniform(0..500, 1)?;
    items.fill_uniform(1..10, 2)?;
    price.fill_uniform(1.0..100.0, 3)?;

    let by_shop = group_by(&shop).filter(items.lazy().ge(5));
    let (shops, (sold, dearest)) = by_shop.aggregate(((&items, ops::Sum), (&price, ops::Max)))?;
    let found =
        Vec::from_iter(shops.to_vec()?.into_iter().zip(sold.to_vec()?.into_iter().zip(dearest.to_vec()?)));

    let mut wanted = BTreeMap::<u16, (u64, f32)>::new();
    for ((shop, items), price) in shop.to_vec()?.into_iter().zip(items.to_vec()?).zip(price.to_vec()?) {
        if items >= 5 {
            let sales = wanted.entry(shop).or_default();
            *sales = (sales.0 + u64::from(items), sales.1.max(price));
        }
    }
    assert_eq!(found, Vec::from_iter(wanted));

    println!("{orders} orders, in {} shops, on {device}. The CPU agrees.", found.len());
    for (shop, (sold, dearest)) in &found[..5] {
        println!("shop {shop}: {sold} items, the dearest at {dearest:.2}");
    }
    Ok(())
}
