//! Joins arrays into one.

use crate::algorithms::permute::copy;
use crate::api::Data;
use crate::api::results::own;
use crate::array::DeviceArray;
use crate::array::column::Column;
use crate::array::layout::Axis;
use crate::array::scratch::Scratch;
use crate::array::source::{Owned, Shaped, column};
use crate::error::{Result, ensure, error};
use bytemuck::Pod;

/// The arrays one after another along an axis. Their other axes must agree.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let a = DeviceVec::from_slice(&device, &[1, 2])?;
/// let b = DeviceVec::from_slice(&device, &[3])?;
/// assert_eq!(concat(&[&a, &b], Axis(0))?.to_vec()?, [1, 2, 3]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn concat<T: Pod, D: Data<T>>(arrays: &[D], axis: Axis) -> Result<Owned<D, T>> {
    let result = joined(&Vec::from_iter(arrays.iter().map(column)), axis.0)?;
    // SAFETY: the copies cover the result.
    Ok(unsafe { own::<(T,), D::Kind>(result) })
}

/// Arrays of one shape side by side along a new axis.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let a = DeviceVec::from_slice(&device, &[1, 2])?;
/// let b = DeviceVec::from_slice(&device, &[3, 4])?;
/// assert_eq!(stack(&[&a, &b], Axis(1))?.to_string(), "[[1, 3],\n [2, 4]]");
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn stack<T: Pod, D: Data<T>>(arrays: &[D], axis: Axis) -> Result<DeviceArray<T>> {
    let columns = Vec::from_iter(arrays.iter().map(column));
    if let Some(other) = columns.iter().find(|other| other.shape() != columns[0].shape()) {
        return Err(error!(
            Shape,
            "cannot stack shapes {:?} and {:?}, which differ",
            columns[0].shape(),
            other.shape()
        ));
    }
    let result = joined(
        &columns.into_iter().map(|column| column.with_new_axis(axis.0)).collect::<Result<Vec<_>>>()?,
        axis.0,
    )?;
    // SAFETY: the copies cover the result.
    Ok(unsafe { own::<(T,), Shaped>(result) })
}

pub(crate) fn joined(arrays: &[Column<'_>], axis: usize) -> Result<Scratch> {
    let first = arrays
        .first()
        .ok_or_else(|| error!(InvalidArgument, "cannot join no arrays: the result would have no device"))?;
    let (mut shape, mut end) = (first.shape().to_vec(), 0usize);
    for array in arrays {
        first.device.expect_same("an array to join", array.device)?;
        first.layout.axis_len(axis)?;
        shape[axis] = *array.shape().get(axis).unwrap_or(&0);
        ensure!(
            array.shape() == shape,
            Shape,
            "cannot join shapes {:?} and {:?} along axis {axis}: their other axes differ",
            first.shape(),
            array.shape()
        );
        end = end.saturating_add(shape[axis]);
    }
    shape[axis] = end;
    let (mut result, mut start) = (Scratch::new(first.device, &[first.size], &shape)?, 0);
    for &array in arrays {
        let len = array.shape()[axis];
        copy(result.column_mut().sliced(axis, start..start + len, 1)?, array)?;
        start += len;
    }
    Ok(result)
}
