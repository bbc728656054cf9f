//! Memory for the length of one kernel, which a small job gets with no allocation and no clearing.

use super::backend::{ALIGN, WORKSPACE_BYTES, WORKSPACE_ZEROS};
use super::buffer::Buffer;
use super::device::Device;
use crate::error::Result;
use std::ops::Range;
use warpcraft_std::global::Global;

/// A counter and some more zeros, all of which the kernel must leave zero, and room for anything.
pub(crate) struct Workspace {
    start: usize,
    zeros: Range<usize>,
    room: Range<usize>,
    /// It stands in where the handle has no workspace.
    scratch: Option<Buffer>,
}

impl Workspace {
    /// The room of a handle's own.
    pub(crate) const ROOM: usize = WORKSPACE_BYTES - WORKSPACE_ZEROS;

    /// The handle's own, if it has one that is large enough.
    pub(crate) fn claim(device: &Device, zeros: usize, room: usize) -> Result<Self> {
        match device.backend().workspace()?.filter(|_| ALIGN + zeros <= WORKSPACE_ZEROS && room <= Self::ROOM)
        {
            Some(start) => Ok(Self {
                start,
                zeros: ALIGN..ALIGN + zeros,
                room: WORKSPACE_ZEROS..WORKSPACE_ZEROS + room,
                scratch: None,
            }),
            None => Self::in_scratch(device, zeros, room),
        }
    }

    /// One in new memory, whose zeros need not be restored unless it is [released](Self::release).
    pub(crate) fn in_scratch(device: &Device, zeros: usize, room: usize) -> Result<Self> {
        let gap = (ALIGN + zeros).next_multiple_of(ALIGN);
        let mut scratch = Buffer::scratch(device, gap.saturating_add(room))?;
        scratch.zero(gap)?;
        Ok(Self {
            start: scratch.address,
            zeros: ALIGN..ALIGN + zeros,
            room: gap..gap + room,
            scratch: Some(scratch),
        })
    }

    fn part<T: Copy>(&self, bytes: Range<usize>) -> Global<T> {
        Global::new(self.start + bytes.start, self.start + bytes.start..self.start + bytes.end, true)
    }

    pub(crate) fn counter<T: Copy>(&self) -> Global<T> {
        self.part(0..size_of::<T>())
    }

    pub(crate) fn zeros<T: Copy>(&self) -> Global<T> {
        self.part(self.zeros.clone())
    }

    pub(crate) fn room<T: Copy>(&self) -> Global<T> {
        self.part(self.room.clone())
    }

    /// Ends the use of it by a kernel that was queued. On the simulator it checks that the kernel has restored the zeros.
    pub(crate) fn release(self) {
        if self
            .scratch
            .as_ref()
            .is_some_and(|scratch| scratch.device.is_simulator() && scratch.device.recorder().is_none())
        {
            let start = std::ptr::with_exposed_provenance::<u8>(self.start);
            // SAFETY: the simulator's memory is the host's, these bytes were cleared, and its launches end at once.
            let zeros = unsafe { std::slice::from_raw_parts(start, self.zeros.end) };
            assert!(zeros.iter().all(|&byte| byte == 0), "a kernel has not cleared its workspace");
        }
    }
}
