//! Copies between a [`PinnedVec`] and a device that do not wait, so that the host can work meanwhile.
//!
//! ```
//! use warpcraft::{PinnedVec, prelude::*, transfer::*};
//!
//! let device = Device::best()?;
//! let (mut input, mut output) = (PinnedVec::from_slice(&device, &[3, 1, 2])?, PinnedVec::zeros(&device, 3)?);
//! let mut x = DeviceVec::zeros(&device, 3)?;
//! let upload = start_upload(&mut input, &mut x)?;
//! x.sort()?;
//! let download = start_download(&x, &mut output)?;
//! upload.wait()?;
//! input.fill(0); // while the device sorts
//! download.wait()?;
//! assert_eq!(*output, [1, 2, 3]);
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! A copy takes its turn in its handle's queue. To overlap it with kernels, queue those on a [`fork`](Device::fork).

use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::api::{Data, DataMut};
use crate::array::column::Elements;
use crate::array::source::{column, column_mut};
use crate::error::{Result, ensure};
use crate::runtime::backend::Mark;
use crate::runtime::device::Device;
use crate::runtime::pinned::PinnedVec;
use bytemuck::Pod;
use std::fmt;

/// A copy that has been queued. Dropping it waits for that. If it is leaked, so are the pinned elements, and their vector is left empty.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<'a, T> {
    home: &'a mut PinnedVec<T>,
    /// The elements, which are out of the vector for as long as the device may touch them.
    elements: PinnedVec<T>,
    device: Device,
    end: Option<Mark>,
}

/// Queues a copy into as many elements of device data, in row-major order.
///
/// ```
/// # use warpcraft::{PinnedVec, prelude::*, transfer::*};
/// let device = Device::best()?;
/// let (mut input, mut x) = (PinnedVec::from_slice(&device, &[3, 1, 2])?, DeviceVec::zeros(&device, 3)?);
/// let _upload = start_upload(&mut input, &mut x)?;
/// assert_eq!(x.max()?, 3);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn start_upload<T: Pod>(from: &mut PinnedVec<T>, mut to: impl DataMut<T>) -> Result<Transfer<'_, T>> {
    let to = column_mut(&mut to);
    Transfer::start(from, *to, |host, bytes| {
        ContiguousOutput::to_write(to)?.write(|to| {
            let to = to.into_column();
            // SAFETY: the column is one exclusive run of these bytes, and the transfer holds the host's until it ends.
            unsafe { to.device.backend().copy(to.address, host, bytes) }
        })
    })
}

/// Queues a copy of device data into as many pinned elements, in row-major order.
///
/// ```
/// # use warpcraft::{PinnedVec, prelude::*, transfer::*};
/// let device = Device::best()?;
/// let (x, mut output) = (DeviceVec::<u32>::arange(&device, 3)?, PinnedVec::zeros(&device, 3)?);
/// start_download(&x, &mut output)?.wait()?;
/// assert_eq!(*output, [0, 1, 2]);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
pub fn start_download<T: Pod>(from: impl Data<T>, to: &mut PinnedVec<T>) -> Result<Transfer<'_, T>> {
    let from = column(&from);
    Transfer::start(to, *from, |host, bytes| {
        let flat = ContiguousInput::of(from)?;
        // SAFETY: the column is one run of these bytes, and the transfer holds the host's exclusively until it ends.
        unsafe { from.device.backend().copy(host, flat.column().address, bytes) }
    })
}

impl<'a, T: Pod> Transfer<'a, T> {
    /// `queue` gets the address and the bytes of the pinned elements, if there are any.
    fn start(
        home: &'a mut PinnedVec<T>,
        data: Elements<'_>,
        queue: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<Self> {
        let (device, len) = (data.device, data.len());
        ensure!(
            home.len() == len,
            Shape,
            "cannot copy between {} pinned elements and {len} on the device",
            home.len()
        );
        device.recorder().map_or(Ok(()), |recorder| Err(recorder.refuse_wait()))?;
        let mut elements = std::mem::replace(home, PinnedVec::zeros(device, 0)?);
        let address = elements.as_mut_ptr().expose_provenance();
        let mut transfer = Self { home, elements, device: device.clone(), end: None };
        if len > 0 {
            queue(address, len * size_of::<T>())?;
        }
        transfer.end = Some(device.backend().mark()?);
        Ok(transfer)
    }

    /// Waits for the copy, but not for what was queued after it. Like any wait, it reports a fault in earlier work.
    ///
    /// ```
    /// # use warpcraft::{PinnedVec, prelude::*, transfer::*};
    /// let device = Device::best()?;
    /// let (x, mut output) = (DeviceVec::<u32>::arange(&device, 3)?, PinnedVec::zeros(&device, 3)?);
    /// let download = start_download(&x, &mut output)?;
    /// let _squares = zip((&x, &x)).map(ops::Mul)?;
    /// download.wait()?; // The squares may not be ready yet.
    /// assert_eq!(*output, [0, 1, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn wait(self) -> Result<()> {
        self.end.iter().try_for_each(|end| self.device.wait_for(end))
    }
}

impl<T> Drop for Transfer<'_, T> {
    fn drop(&mut self) {
        // A wait fails only once the context has ended, and with it every copy.
        let queue = self.device.queue();
        _ = self.end.as_ref().map_or_else(|| queue.wait(), |end| queue.wait_for(end));
        std::mem::swap(self.home, &mut self.elements);
    }
}

impl<T> fmt::Debug for Transfer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer").field("device", &self.device).finish_non_exhaustive()
    }
}
