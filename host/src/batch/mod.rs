//! Runs jobs on host slices that are larger than the GPU's memory, a piece at a time. Uploads, work and downloads overlap.
//!
//! ```
//! use warpcraft::{batch::Batch, expr::*, prelude::*};
//!
//! let (x, y) = (vec![3.0f32; 100_000], vec![4.0f32; 100_000]);
//! let mut length = vec![0.0; 100_000];
//! let mut batch = Batch::new(&Device::best()?).budget(500_000);
//! batch.run((&x, &y, &mut length), |_, (x, y, length)| {
//!     (x.lazy() * x.lazy() + y.lazy() * y.lazy()).sqrt().eval_into(length)
//! })?;
//! assert!(length.iter().all(|&length| length == 5.0));
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! A slice may be a memory-mapped file. No call writes to its input, so that is whole after an error or a cancel.

mod columns;
mod group;
mod pipeline;
mod sort;

pub use columns::HostColumns;

use crate::array::column::FlatColumnMut;
use crate::error::{Result, ensure, error};
use crate::runtime::device::Device;
use pipeline::{Download, Piece, SLOTS};
use std::fmt;
use std::ops::{ControlFlow, Range};

/// The most bytes of one column of a piece. Longer pieces would only make the pipeline slower to fill.
const LONGEST_PIECE: usize = 256 << 20;

/// A device, a budget of its memory, and a way to report progress. The [module](self) has an example.
pub struct Batch<'a> {
    device: Device,
    budget: Option<usize>,
    progress: Box<dyn FnMut(f64) -> ControlFlow<()> + 'a>,
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a> Batch<'a> {
    /// Its budget is the memory that is free when a call starts.
    ///
    /// ```
    /// # use warpcraft::{batch::Batch, prelude::*};
    /// let mut sorted = [0; 3];
    /// Batch::new(&Device::best()?).sort_into(&[3, 1, 2], Order::Ascending, &mut sorted)?;
    /// assert_eq!(sorted, [1, 2, 3]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), budget: None, progress: Box::new(|_| ControlFlow::Continue(())) }
    }

    /// The most device memory that a call may take, with whatever its job allocates. More is an error of kind
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    ///
    /// ```
    /// # use warpcraft::{batch::Batch, prelude::*};
    /// let mut batch = Batch::new(&Device::best()?).budget(1 << 20);
    /// batch.run(&vec![0u8; 4 << 20], |_, piece| Ok(assert!(piece.len() < 1 << 20)))?;
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    #[must_use]
    pub fn budget(self, bytes: usize) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    /// Calls `report` before each piece, with the share of the call that is done, and at the end with 1. A `Break` before the end
    /// stops the call with an error of kind [`Cancelled`](crate::ErrorKind::Cancelled), and leaves its output partly written.
    ///
    /// ```
    /// # use warpcraft::{ErrorKind, Order, batch::Batch, prelude::*};
    /// # use std::ops::ControlFlow;
    /// let mut batch = Batch::new(&Device::best()?).on_progress(|_| ControlFlow::Break(()));
    /// assert_eq!(batch.sort_into(&[2, 1], Order::Ascending, &mut [0, 0]).unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    #[must_use]
    pub fn on_progress(self, report: impl FnMut(f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Calls `job` for each piece of some slices of one length, in order, with its range of indices. The pieces of inputs have been
    /// uploaded. Those of outputs start as zeros, and are downloaded afterwards. Half the budget is left for the job's own use.
    ///
    /// ```
    /// # use warpcraft::{batch::Batch, expr::*, prelude::*};
    /// let (x, mut total) = (vec![2u32; 1000], 0);
    /// Batch::new(&Device::best()?).run(&x, |_, x| Ok(total += (x.lazy() * x.lazy()).sum()?))?;
    /// assert_eq!(total, 4000);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn run<C: HostColumns>(
        &mut self,
        columns: C,
        mut job: impl FnMut(Range<usize>, C::Pieces<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut list = Vec::new();
        columns.__list(&mut list);
        let (len, sizes) = (list[0].len, Vec::from_iter(list.iter().map(|column| column.size)));
        if let Some(other) = list.iter().find(|column| column.len != len) {
            return Err(error!(
                Shape,
                "the slices of a batch have {len} and {} elements, and must have as many", other.len
            ));
        }
        self.within_budget(|batch, budget| {
            let ranges = ranges(
                len,
                rows_within(budget, budget / 2, SLOTS * sizes.iter().sum::<usize>(), &sizes, len)?,
            );
            let pieces = Vec::from_iter(ranges.iter().map(|rows| Piece::of_rows(&list, rows)));
            let work = |number: usize, mut columns: Vec<FlatColumnMut<'_>>| {
                let mut downloads = Vec::new();
                for (column, host) in columns.iter_mut().zip(&list).filter(|(_, host)| host.is_output) {
                    column.zero()?;
                    downloads.push(Download { from: column.address, to: vec![host.bytes(&ranges[number])] });
                }
                job(ranges[number].clone(), C::__pieces(&mut columns.into_iter())).map(|()| downloads)
            };
            // SAFETY: each piece is a range of the borrowed slices, and only those that are borrowed exclusively are downloaded to.
            unsafe { batch.pipeline(&sizes, &pieces, 0.0..1.0, work) }
        })
    }

    /// Runs one call, and gives it its budget.
    fn within_budget<T>(&mut self, call: impl FnOnce(&mut Self, usize) -> Result<T>) -> Result<T> {
        // The driver rounds allocations up, and loading a kernel takes memory too.
        let budget =
            self.budget.map_or_else(|| self.device.free_memory().map(|free| free - free / 16), Ok)?;
        let result = self.device.clone().within_budget(budget, || call(self, budget))?;
        _ = (self.progress)(1.0);
        Ok(result)
    }
}

/// The rows of a piece, if each takes `row_bytes` of the `room` in a budget. The columns have these `sizes`, and `len` rows in all.
fn rows_within(budget: usize, room: usize, row_bytes: usize, sizes: &[usize], len: usize) -> Result<usize> {
    const FEWEST_ROWS: usize = 256;
    ensure!(
        room / row_bytes >= FEWEST_ROWS.min(len),
        OutOfMemory,
        "a budget of {budget} bytes is too small: it leaves {room} for a piece, and {FEWEST_ROWS} rows take {}",
        FEWEST_ROWS * row_bytes
    );
    // Data that would fit one piece is still cut up, so that its transfers overlap.
    let longest = (LONGEST_PIECE / sizes.iter().max().unwrap_or(&1)).max(1);
    Ok((room / row_bytes).min((len / 16).clamp(longest.div_ceil(8), longest)).max(1))
}

fn ranges(len: usize, rows: usize) -> Vec<Range<usize>> {
    (0..len).step_by(rows).map(|start| start..len.min(start + rows)).collect()
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("device", &self.device)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
