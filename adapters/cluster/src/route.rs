//! An all-to-all exchange.

use crate::Cluster;
use crate::transport::Message;
use std::ops::Range;
use warpcraft::{Data, DataMut, DeviceVec, Pod, Result};

/// Which rows this rank sends to each rank, and where it puts those from each: one after another, in the order of the ranks.
pub(crate) struct Route<'a> {
    cluster: &'a Cluster,
    call: &'a str,
    sends: Vec<Range<usize>>,
    pub(crate) receives: Vec<Range<usize>>,
}

/// Ranges of these lengths, one after another from zero.
pub(crate) fn end_to_end(lens: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    lens.into_iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end)).collect()
}

impl<'a> Route<'a> {
    /// `sends` has a range for each rank.
    pub(crate) fn new(cluster: &'a Cluster, call: &'a str, sends: Result<Vec<Range<usize>>>) -> Result<Self> {
        let (sends, lens) = cluster.gather(call, sends, |sends| sends.iter().map(Range::len).collect())?;
        Ok(Self { cluster, call, sends, receives: end_to_end(lens.iter().map(|lens| lens[cluster.rank()])) })
    }

    /// The rows that this rank gets of a column, each of which has `width` elements.
    pub(crate) fn send<T: Pod>(&self, column: &DeviceVec<T>, width: usize) -> Result<DeviceVec<T>> {
        let (&Self { cluster, call, .. }, own) = (self, self.cluster.rank());
        let elements = |rows: &Range<usize>| rows.start * width..rows.end * width;
        let prepare = || {
            let mut received =
                DeviceVec::zeros(cluster.device(), elements(&self.receives[cluster.size() - 1]).end)?;
            received
                .slice_mut(elements(&self.receives[own]))?
                .copy_from(&column.slice(elements(&self.sends[own]))?)?;
            Ok(received)
        };
        let mut received = cluster.agree(call, prepare())?;
        let messages = |ranges: &[Range<usize>], start: usize, len: usize| {
            let others = ranges
                .iter()
                .map(elements)
                .enumerate()
                .filter(|(rank, range)| *rank != own && !range.is_empty());
            Vec::<Message>::from_iter(others.map(|(rank, range)| {
                assert!(range.end <= len);
                (rank, start + range.start * size_of::<T>()..start + range.end * size_of::<T>())
            }))
        };
        let sends = messages(&self.sends, column.as_ptr().expose_provenance(), column.len());
        // SAFETY: the messages lie within the two vectors, which are borrowed until the agreement has waited for the device. Every rank
        // has the same call, and so the same types, and has taken the lengths that it receives from those that are sent.
        unsafe {
            cluster.exchange(
                &sends,
                &messages(&self.receives, received.as_mut_ptr().expose_provenance(), received.len()),
            )
        };
        cluster.agree(call, Ok(())).map(|()| received)
    }
}
