//! Records that are stored as columns: sort, group and join them by keys of several columns.
//!
//! ```
//! use warpcraft::{prelude::*, table::*};
//!
//! let device = Device::best()?;
//! let shop = DeviceVec::from_slice(&device, &[7u16, 3, 7, 3, 7])?;
//! let items = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
//! let price = DeviceVec::from_slice(&device, &[2.5f32, 1.0, 9.0, 4.0, 0.5])?;
//!
//! let (shops, (sold, dearest)) = group_by(&shop).aggregate(((&items, ops::Sum), (&price, ops::Max)))?;
//! assert_eq!((shops.to_vec()?, sold.to_vec()?, dearest.to_vec()?), (vec![3, 7], vec![6, 9], vec![4.0, 9.0]));
//! let order = argsort_lex((&shop, (&price, Order::Descending)))?;
//! assert_eq!(items.gather(&order)?.to_vec()?, [4, 2, 3, 1, 5]);
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! A *row* is a position in row-major order, and every result is flat. As everywhere, −0 equals +0, and all NaNs are equal and
//! greater than any number. Each call may wait for its device.

mod aggregates;
mod codes;
mod group;
mod groups;
mod join;
mod key;
mod order;
pub(crate) mod partial;
mod sets;

pub use aggregates::{Aggregates, Count};
pub use group::{GroupBy, group_by, unique, unique_counts, unique_inverse};
pub use join::{anti_join, inner_join, is_in, left_join, semi_join};
pub use key::Key;
pub use order::{argsort_lex, search_sorted_lex, sort_lex};
pub use sets::{difference, intersection, symmetric_difference, union};
