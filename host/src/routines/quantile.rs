//! Quantiles and medians.

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::algorithms::quantile::Neighbours;
use crate::api::Data;
use crate::array::DeviceArray;
use crate::array::column::Column;
use crate::array::layout::Axis;
use crate::array::source::column;
use crate::error::{Result, ensure};
use crate::expr::Expr;
use warpcraft_std::number::Number;

/// Waits for the number that a share `q` of the elements, from 0 to 1, lie below. Between two elements it is interpolated
/// linearly, as in NumPy. A NaN among them gives NaN, and no elements are an error. The data is not changed.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[9i32, 1, 5, 2, 4, 3])?;
/// assert_eq!(quantile(&x, 0.9)?, 7.0);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn quantile<T: Number>(x: impl Data<T>, q: f64) -> Result<T::Real> {
    // The order of the elements does not matter, so a transposed array needs no copy.
    let (x, reversed) = (column(&x), column(&x).reversed_axes());
    let flat = ContiguousInput::of(if reversed.layout.is_contiguous() { reversed } else { x })?;
    Ok(of_rows::<T>(flat.column().strided(), q)?.to_vec()?[0])
}

/// [`quantile`] of each lane along an axis, which the result lacks. It does not wait.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let m = DeviceArray::from_slice(&Device::best()?, [2, 3], &[9i32, 1, 5, 2, 4, 3])?;
/// assert_eq!(quantile_axis(&m, Axis(0), 0.25)?.to_vec()?, [3.75, 1.75, 3.5]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn quantile_axis<T: Number>(x: impl Data<T>, axis: Axis, q: f64) -> Result<DeviceArray<T::Real>> {
    of_rows::<T>(column(&x).with_last(axis.0)?, q)
}

/// The [`quantile`] at a half.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let x = DeviceVec::from_slice(&Device::best()?, &[9i32, 1, 5, 2, 4, 3])?;
/// assert_eq!(median(&x)?, 3.5);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn median<T: Number>(x: impl Data<T>) -> Result<T::Real> {
    quantile(x, 0.5)
}

/// The [`quantile_axis`] at a half.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let m = DeviceArray::from_slice(&Device::best()?, [2, 3], &[9i32, 1, 5, 2, 4, 3])?;
/// assert_eq!(median_axis(&m, Axis(1))?.to_vec()?, [5.0, 3.0]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn median_axis<T: Number>(x: impl Data<T>, axis: Axis) -> Result<DeviceArray<T::Real>> {
    quantile_axis(x, axis, 0.5)
}

fn of_rows<T: Number>(rows: Column<'_>, q: f64) -> Result<DeviceArray<T::Real>> {
    let len = rows.shape()[rows.layout.rank() - 1];
    ensure!((0.0..=1.0).contains(&q), InvalidArgument, "there is no quantile at {q}: it must be from 0 to 1");
    ensure!(len > 0, Shape, "cannot take a quantile of no elements");
    let place = q * (len - 1) as f64;
    let neighbours = Neighbours::of(rows, KeyFormat::of::<T>(), (place as usize).min(len - 1))?;
    let numbers = neighbours.columns()?.map(|column| Expr::<T>::stored(column).cast());
    between(numbers, place.fract()).cast::<T::Real>().eval()
}

/// The number at a share of the way from the first to the second, or the third if that is a NaN.
fn between<'a>([lower, upper, last]: [Expr<'a, f64>; 3], share: f64) -> Expr<'a, f64> {
    // The difference of two finite numbers can overflow, and an infinite one has no weight at a share of zero.
    let gap = &upper - &lower;
    let mixed = gap.is_finite().if_else(&lower + gap * share, &lower * (1.0 - share) + upper * share);
    last.is_nan().if_else(&last, if share == 0.0 { lower } else { mixed })
}
