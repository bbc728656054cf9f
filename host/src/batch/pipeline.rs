//! Passes pieces through the device. One thread uploads and one downloads, each on its own queue, and the caller's does the work.

use super::Batch;
use super::columns::HostColumn;
use crate::array::column::FlatColumnMut;
use crate::array::scratch::Scratch;
use crate::error::{Result, ensure};
use crate::runtime::backend::{Direction, Mark};
use std::ops::Range;
use std::sync::mpsc::channel;
use std::thread;

/// The pieces that are on the device at once: one for each of the three steps.
pub(super) const SLOTS: usize = 3;

/// Ranges of host addresses, which lie one after another on the device.
pub(super) type Parts = Vec<Range<usize>>;

pub(super) struct Piece {
    pub(super) len: usize,
    /// Where each column comes from. An output has no parts.
    pub(super) uploads: Vec<Parts>,
}

impl Piece {
    pub(super) fn of_rows(columns: &[HostColumn], rows: &Range<usize>) -> Self {
        let parts = |column: &HostColumn| Vec::from_iter((!column.is_output).then(|| column.bytes(rows)));
        Self { len: rows.len(), uploads: columns.iter().map(parts).collect() }
    }
}

/// A copy from a column of a piece.
pub(super) struct Download {
    pub(super) from: usize,
    pub(super) to: Parts,
}

impl Batch<'_> {
    /// Calls `work` with the number and the columns of each piece in turn. Those have elements of these `sizes`. It is this `share` of a call.
    ///
    /// # Safety
    /// A column's parts are borrowed, and hold its elements or none. Those of a download are borrowed exclusively, and are no longer than
    /// its column. No download overlaps another, or the upload of a later piece.
    pub(super) unsafe fn pipeline(
        &mut self,
        sizes: &[usize],
        pieces: &[Piece],
        share: Range<f64>,
        mut work: impl FnMut(usize, Vec<FlatColumnMut<'_>>) -> Result<Vec<Download>>,
    ) -> Result<()> {
        let (device, longest) = (&self.device, pieces.iter().map(|piece| piece.len).max().unwrap_or(0));
        let slot =
            |_| sizes.iter().map(|&size| Scratch::flat(device, size, longest)).collect::<Result<Vec<_>>>();
        let mut slots = (0..SLOTS.min(pieces.len())).map(slot).collect::<Result<Vec<_>>>()?;
        let addresses = Vec::from_iter(
            slots.iter().map(|slot| Vec::from_iter(slot.iter().map(|column| column.column().address))),
        );
        let (up, down) = (device.fork()?, device.fork()?);
        let ((free, freed), (ready, readied), (done, finished)) =
            (channel(), channel(), channel::<(Mark, Vec<Download>)>());

        // Each thread stops when its neighbour hangs up, so an error anywhere ends all three.
        let upload = move || {
            for (number, piece) in
                pieces.iter().enumerate().take_while(|&(number, _)| number < SLOTS || freed.recv().is_ok())
            {
                let mut columns = addresses[number % SLOTS].iter().zip(&piece.uploads);
                // SAFETY: the parts are borrowed, and fit the slot, which is this thread's until it says that it is ready.
                let copied = columns
                    .try_for_each(|(&to, from)| unsafe { up.queue().transfer(to, from, Direction::Upload) });
                copied.and(up.synchronize())?;
                let Ok(()) = ready.send(()) else { break };
            }
            Ok(())
        };
        let download = move || {
            for (mark, downloads) in finished {
                down.queue().follow(&mark)?;
                // SAFETY: the parts are borrowed exclusively, and the slot is this thread's until it says that it is free.
                let copied = downloads.iter().try_for_each(|Download { from, to }| unsafe {
                    down.queue().transfer(*from, to, Direction::Download)
                });
                copied.and(down.synchronize())?;
                _ = free.send(());
            }
            Ok(())
        };
        let (progress, slots) = (&mut self.progress, &mut slots);
        let work_through = move || {
            for ((number, piece), ()) in pieces.iter().enumerate().zip(readied) {
                let reached = share.start + (share.end - share.start) * number as f64 / pieces.len() as f64;
                ensure!(
                    progress(reached).is_continue(),
                    Cancelled,
                    "the batch was cancelled at {:.0}%",
                    100.0 * reached
                );
                let columns =
                    slots[number % SLOTS].iter_mut().map(|column| column.column_mut().range(..piece.len));
                let downloads = work(number, columns.collect::<Result<_>>()?)?;
                let Ok(()) = done.send((device.backend().mark()?, downloads)) else { break };
            }
            Ok(())
        };
        let outcome = thread::scope(|scope| {
            let helpers = [scope.spawn(upload), scope.spawn(download)];
            let outcome = work_through();
            helpers.into_iter().fold(outcome, |outcome: Result<()>, helper| {
                outcome.and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        });
        outcome.and(device.synchronize())
    }
}
