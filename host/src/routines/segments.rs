//! What is built on load-balanced search.

use crate::algorithms::group::segments;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::algorithms::sort::index_size;
use crate::api::offsets::{self, Offsets};
use crate::api::results::{own, produce};
use crate::api::{Data, IndexType, check};
use crate::array::column::Column;
use crate::array::scratch::Scratch;
use crate::array::source::{Element, Flat, Owned, Shaped, column};
use crate::array::{DeviceArray, DeviceVec};
use crate::error::{Result, ensure};
use crate::expr::Expr;
use bytemuck::Pod;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_std::number::Number;

/// The number of its segment for each element that these offsets divide. It waits for the last offset, which is their number.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let offsets = DeviceVec::from_slice(&Device::best()?, &[0u32, 2, 2, 5])?;
/// assert_eq!(segment_ids(&offsets)?.to_vec()?, [0, 0, 2, 2, 2]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn segment_ids<I: IndexType>(offsets: impl Data<I>) -> Result<DeviceVec<u64>> {
    let offsets = ContiguousInput::of(check::offsets(&offsets, offsets.device())?.0)?;
    let (offsets, len) = (offsets.column(), offsets::last(offsets.column())?);
    let last = (len as u64).cast::<I>();
    ensure!(
        last >= I::ZERO,
        InvalidArgument,
        "the last offset is {last}, and offsets must start at 0 and never fall"
    );
    // SAFETY: every element gets an id, even if the offsets are bad.
    unsafe {
        produce::<(u64,), Flat>(offsets.device, &[len], |ids| {
            segments::segment_ids(offsets, ids.into_column())
        })
    }
}

/// Each element so many times, or with more axes each row along the first. It waits for the length of the result.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let (x, counts) = (DeviceVec::from_slice(&device, &[7u8, 8, 9])?, DeviceVec::from_slice(&device, &[2, 0, 1])?);
/// assert_eq!(repeat(&x, &counts)?.to_vec()?, [7, 7, 9]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn repeat<T: Pod, D: Data<T>, I: IndexType>(x: D, counts: impl Data<I>) -> Result<Owned<D, T>> {
    let (rows, counts) = (column(&x), check::beside("the array of counts", &counts, x.device())?);
    let len = rows.layout.axis_len(0)?;
    ensure!(
        counts.shape() == [len],
        Shape,
        "cannot repeat shape {:?} by counts of shape {:?}: each of its {len} rows needs one",
        rows.shape(),
        counts.shape()
    );
    // A negative count becomes a huge one.
    let most = if len > 0 { Expr::<I>::stored(counts).cast::<u64>().max()? } else { 0 };
    ensure!(
        most.cast::<I>() >= I::ZERO,
        InvalidArgument,
        "cannot repeat a row {} times: no count may be negative",
        most.cast::<I>()
    );
    ensure!(
        most.checked_mul(len as u64).is_some(),
        OutOfMemory,
        "cannot repeat a row {most} times: the size overflows"
    );
    let result = repeated(rows, counts, most as usize * len)?;
    // SAFETY: a gather writes a row for each index.
    Ok(unsafe { own::<(T,), D::Kind>(result) })
}

/// The counts add up to at most `bound`.
fn repeated(rows: Column<'_>, counts: Column<'_>, bound: usize) -> Result<Scratch> {
    let device = rows.device;
    let offsets = Offsets::of(
        ContiguousInput::of(counts)?.column(),
        index_size(device, bound.saturating_add(1)).max(counts.size),
    )?;
    let mut sources = Scratch::flat(device, index_size(device, counts.len()), offsets.total()?)?;
    segments::segment_ids(offsets.column(), sources.column_mut())?;
    super::indexing::gather_along(rows, 0, sources.column().strided(), false)
}

/// The ids of the elements of `x`, as keys that differ from one segment to the next.
fn keys<T, I: IndexType>(x: &impl Data<T>, offsets: &impl Data<I>) -> Result<DeviceArray<u32>> {
    let x = check::input(x)?;
    let (offsets, count) = check::offsets(offsets, x.device())?;
    ensure!(count <= 1 << 32, Shape, "a scan has at most 2^32 segments, and these offsets make {count}");
    let offsets = ContiguousInput::of(offsets)?;
    // SAFETY: every element gets an id, even if the offsets are bad.
    unsafe {
        produce::<(u32,), Shaped>(x.device(), x.shape(), |ids| {
            segments::segment_ids(offsets.column(), ids.into_column())
        })
    }
}

/// An [inclusive scan](Data::inclusive_scan) of each segment. The offsets are as for [`reduce_segments`](Data::reduce_segments).
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4])?;
/// let offsets = DeviceVec::from_slice(&device, &[0, 3, 4])?;
/// assert_eq!(inclusive_scan_segments(&x, &offsets, ops::Sum)?.to_vec()?, [1, 3, 6, 4]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn inclusive_scan_segments<T, D: Data<T>, I: IndexType, R, C>(
    x: D,
    offsets: impl Data<I>,
    op: R,
) -> Result<<R::Output as Element<C>>::Owned<D::Kind>>
where
    R: Reduce<T, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    x.inclusive_scan_by_key(keys(&x, &offsets)?, op)
}

/// An [exclusive scan](Data::exclusive_scan) of each segment.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let device = Device::best()?;
/// let x = DeviceVec::from_slice(&device, &[1u32, 2, 3, 4])?;
/// let offsets = DeviceVec::from_slice(&device, &[0, 3, 4])?;
/// assert_eq!(exclusive_scan_segments(&x, &offsets, 0, ops::Sum)?.to_vec()?, [0, 1, 3, 0]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn exclusive_scan_segments<T, D: Data<T>, I: IndexType, R, C>(
    x: D,
    offsets: impl Data<I>,
    initial: R::Acc,
    op: R,
) -> Result<<R::Output as Element<C>>::Owned<D::Kind>>
where
    R: Reduce<T, Output: Element<C>>,
    C: Columns<Item = R::Output>,
{
    x.exclusive_scan_by_key(keys(&x, &offsets)?, initial, op)
}
