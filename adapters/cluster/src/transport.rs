//! Moves bytes between the ranks' devices.

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::slice;
use warpcraft::Result;

/// The other rank of a message, and its addresses on this rank's device.
pub(crate) type Message = (usize, Range<usize>);

pub(crate) trait Transport {
    /// Queues all the messages at once, after the device's earlier work. None is empty, or is to or from this rank.
    ///
    /// # Safety
    /// Until the device's next wait, the bytes to send are borrowed and those to receive are borrowed exclusively. Each message has a
    /// partner of its length on the other rank.
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message]) -> Result<()>;
}

/// For the CPU and the simulator.
pub(crate) struct Mpi(pub(crate) SimpleCommunicator);

/// MPI counts in 32 bits, so a longer message goes in parts.
const LONGEST_PART: usize = 1 << 30;

impl Transport for Mpi {
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message]) -> Result<()> {
        let parts = |(rank, bytes): &Message| {
            let (other, end) = (self.0.process_at_rank(*rank as i32), bytes.end);
            bytes
                .clone()
                .step_by(LONGEST_PART)
                .map(move |start| (other, start, LONGEST_PART.min(end - start)))
        };
        mpi::request::scope(|scope| {
            // SAFETY: each part is borrowed host memory, exclusively if it is received, and every request ends within this scope.
            let requests = unsafe {
                let receiving = receives.iter().flat_map(parts).map(|(other, start, len)| {
                    other.immediate_receive_into(
                        scope,
                        slice::from_raw_parts_mut(with_exposed_provenance_mut::<u8>(start), len),
                    )
                });
                let sending = sends.iter().flat_map(parts).map(|(other, start, len)| {
                    other.immediate_send(
                        scope,
                        slice::from_raw_parts(with_exposed_provenance::<u8>(start), len),
                    )
                });
                Vec::from_iter(receiving.chain(sending))
            };
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
        Ok(())
    }
}
