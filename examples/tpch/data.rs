//! The columns that the queries read, with about TPC-H's proportions.

use std::ops::Range;
use warpcraft::{Number, Result, expr::*, prelude::*};

pub const YEAR_1994: Range<u16> = 731..1096;
pub const SPRING_1995: u16 = 1169;
pub const SHIPPED_BY: u16 = 2436;
/// The day on which the data was taken.
const TODAY: u16 = 1263;

pub struct Customers {
    pub key: DeviceVec<u32>,
    pub segment: DeviceVec<u8>,
}

pub struct Orders {
    pub key: DeviceVec<u64>,
    pub customer: DeviceVec<u32>,
    pub date: DeviceVec<u16>,
}

/// Discounts and taxes are in per cent.
pub struct Lines {
    pub order: DeviceVec<u64>,
    pub quantity: DeviceVec<u8>,
    pub price: DeviceVec<u32>,
    pub discount: DeviceVec<u8>,
    pub tax: DeviceVec<u8>,
    pub flag: DeviceVec<u8>,
    pub status: DeviceVec<u8>,
    pub shipped: DeviceVec<u16>,
}

pub struct Database {
    pub customers: Customers,
    pub orders: Orders,
    pub lines: Lines,
}

fn stored<T: Number>(column: Expr<'_, T>) -> Result<DeviceVec<T>> {
    column.eval().map(Into::into)
}

impl Database {
    /// Each customer has about 10 orders, and each order about 4 lines.
    pub fn generate(device: &Device, count: usize) -> Result<Self> {
        let (orders, lines) = ([10 * count], [40 * count]);
        let customers = Customers {
            key: DeviceVec::arange(device, count)?,
            segment: stored(Expr::uniform(device, [count], 0..5, 1))?,
        };
        let orders = Orders {
            key: stored(Expr::indices(device, orders, Axis(0)) * 4 + 1)?,
            customer: stored(Expr::uniform(device, orders, 0..count as u32, 2))?,
            date: stored(Expr::uniform(device, orders, 0..2406, 3))?,
        };
        let (order, small) = (Expr::uniform(device, lines, 0..10 * count as u64, 4), |range, seed| {
            Expr::<u8>::uniform(device, lines, range, seed)
        });
        let shipped = order.lookup(&orders.date) + small(1..122, 5).cast::<u16>();
        let lines = Lines {
            order: stored(order.lookup(&orders.key))?,
            quantity: stored(small(1..51, 6))?,
            price: stored(small(1..51, 6).cast::<u32>() * Expr::uniform(device, lines, 90_000..210_000, 7))?,
            discount: stored(small(0..11, 8))?,
            tax: stored(small(0..9, 9))?,
            flag: stored(shipped.gt(TODAY - 15).if_else(b'N', small(0..2, 10).eq(0).if_else(b'A', b'R')))?,
            status: stored(shipped.gt(TODAY).if_else(b'O', b'F'))?,
            shipped: stored(shipped)?,
        };
        Ok(Self { customers, orders, lines })
    }
}
