//! NumPy's everyday routines that are not methods of [`Data`](crate::Data): elements, joining arrays, indexing along an axis,
//! segments, quantiles and sampling.
//!
//! ```
//! use warpcraft::{prelude::*, routines::*};
//!
//! let device = Device::best()?;
//! let x = DeviceVec::from_slice(&device, &[4.0f32, 1.0, 3.0])?;
//! let twice = stack(&[&x, &x], Axis(0))?;
//! assert_eq!(get(&twice, [1, 2])?, 3.0);
//! assert_eq!(median_axis(&twice, Axis(1))?.to_vec()?, [3.0, 3.0]);
//! # Ok::<(), warpcraft::Error>(())
//! ```

mod concat;
mod indexing;
mod quantile;
mod sample;
mod segments;

pub use concat::{concat, stack};
pub use indexing::{gather_axis, get, put_along_axis, search_sorted_rows, set, take_along_axis};
pub use quantile::{median, median_axis, quantile, quantile_axis};
pub use sample::Sampler;
pub use segments::{exclusive_scan_segments, inclusive_scan_segments, repeat, segment_ids};

pub(crate) use concat::joined;
