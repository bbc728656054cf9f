//! One allocation that holds every array of a case, so that the peer programs can map it and take the same data.

use crate::case::{Array, Outcome};
use bytemuck::Pod;
use cust::context::{Context, CurrentContext};
use cust::memory::DeviceBuffer;
use warpcraft::prelude::*;

/// Where an array lies in the arena.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: usize,
    pub bytes: usize,
}

/// Gives each array a place from `end` on, and moves that past them. `skews` are in elements.
pub fn lay_out(arrays: &[Array], skews: &[usize], end: &mut usize) -> Vec<Place> {
    let place = |(array, skew): (&Array, &usize)| {
        let offset = end.next_multiple_of(512) + skew * array.kind.size();
        *end = offset + array.bytes();
        Place { offset, bytes: array.bytes() }
    };
    arrays.iter().zip(skews).map(place).collect()
}

enum Memory {
    /// Memory from a stream-ordered pool cannot be shared by a plain handle, so this comes straight from the driver.
    Gpu(DeviceBuffer<u8>, #[expect(dead_code, reason = "it must outlive the buffer")] Context),
    Host(#[expect(dead_code, reason = "it is reached by its address")] DeviceVec<u8>),
}

pub struct Arena {
    pub device: Device,
    pub bytes: usize,
    start: *mut u8,
    memory: Memory,
}

impl Arena {
    pub fn new(device: &Device, bytes: usize) -> Outcome<Self> {
        let (start, memory) = if device.is_gpu() {
            let context = cust::quick_init()?;
            let buffer = DeviceBuffer::<u8>::zeroed(bytes)?;
            CurrentContext::synchronize()?;
            (buffer.as_device_ptr().as_mut_ptr(), Memory::Gpu(buffer, context))
        } else {
            let mut memory = DeviceVec::<u8>::zeros(device, bytes)?;
            (memory.as_mut_ptr(), Memory::Host(memory))
        };
        Ok(Self { device: device.clone(), bytes, start, memory })
    }

    /// What another process needs to map it, if it is on a GPU.
    pub fn handle(&self) -> Outcome<Option<[u8; 64]>> {
        let Memory::Gpu(buffer, _) = &self.memory else { return Ok(None) };
        let mut handle = [0; 64];
        // SAFETY: the driver is loaded already, and this is its function's signature. The address is that of an allocation.
        let status = unsafe {
            let driver = libloading::Library::new("libcuda.so.1")?;
            driver.get::<unsafe extern "C" fn(&mut [u8; 64], u64) -> u32>("cuIpcGetMemHandle")?(
                &mut handle,
                buffer.as_device_ptr().as_raw(),
            )
        };
        if status == 0 {
            Ok(Some(handle))
        } else {
            Err(format!("cannot share memory with the peers: CUDA error {status}").into())
        }
    }

    /// Lends the arrays at some places, which must be in rising order and apart.
    pub fn lend<'a>(&'a mut self, places: &'a [Place]) -> Arrays<'a> {
        let end = places
            .iter()
            .try_fold(0, |end, place| (end <= place.offset).then_some(place.offset + place.bytes));
        assert!(end.is_some_and(|end| end <= self.bytes));
        Arrays { arena: self, places: places.iter() }
    }

    /// The same as host slices. The arena must not be on a GPU.
    pub fn lend_on_host<'a>(&'a mut self, places: &'a [Place]) -> HostArrays<'a> {
        assert!(!self.device.is_gpu());
        HostArrays(self.lend(places))
    }
}

/// Hands out each array once, in order.
pub struct Arrays<'a> {
    arena: &'a Arena,
    places: std::slice::Iter<'a, Place>,
}

impl<'a> Arrays<'a> {
    fn next_parts<T>(&mut self) -> (*mut T, usize) {
        let place = self.places.next().expect("the case has another array");
        assert!(place.offset.is_multiple_of(size_of::<T>()) && place.bytes.is_multiple_of(size_of::<T>()));
        (self.arena.start.wrapping_add(place.offset).cast(), place.bytes / size_of::<T>())
    }

    pub fn take<T: Pod>(&mut self) -> DeviceSliceMut<'a, T> {
        let (start, len) = self.next_parts();
        // SAFETY: the place is aligned, lies within the arena, which is borrowed exclusively, and is lent only once. The
        // benchmark waits for its device before a peer runs, and a peer waits for its own before it answers.
        unsafe { DeviceSliceMut::from_raw_parts_mut(&self.arena.device, start, len) }
    }

    /// Passes over the arrays that a call does not use.
    pub fn skip(mut self, count: usize) -> Self {
        self.places.nth(count - 1);
        self
    }
}

/// [`Arrays`] in host memory.
pub struct HostArrays<'a>(Arrays<'a>);

impl<'a> HostArrays<'a> {
    pub fn take<T: Pod>(&mut self) -> &'a mut [T] {
        let (start, len) = self.0.next_parts();
        // SAFETY: the place is aligned, lies within an arena in host memory that is borrowed exclusively, and is lent only once.
        unsafe { std::slice::from_raw_parts_mut(start, len) }
    }

    pub fn skip(self, count: usize) -> Self {
        Self(self.0.skip(count))
    }
}
