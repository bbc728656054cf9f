//! Bad input that only a kernel can see. The kernel writes a fault to host memory, and the host reports it at
//! its next wait.

use warpcraft_std::global::Global;

/// What was wrong. Each says what its two numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// The index, and the length that it had to be below.
    Index = 1,
    /// The index as an `i64`, and the length that it had to be below.
    SignedIndex,
    /// The position of the offset, and the length of the data.
    Offset,
    /// The number of results, and the room for them.
    Room,
    /// A comparator contradicted itself. It has no numbers.
    NoOrder,
    /// The inputs of a merge were not sorted. It has no numbers.
    Unsorted,
    /// A stencil read past its reach. The first number is an encoded
    /// [`OutOfReach`](crate::stencil::OutOfReach).
    OutOfReach,
    /// The index as an `i32`, and the length that it had to be below.
    NarrowIndex,
    /// A row of logits had a NaN, or only minus infinity. The first number is the row's.
    Logits,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 9] = [
        Self::Index,
        Self::SignedIndex,
        Self::Offset,
        Self::Room,
        Self::NoOrder,
        Self::Unsorted,
        Self::OutOfReach,
        Self::NarrowIndex,
        Self::Logits,
    ];
}

/// Three words of host memory: a [`Fault`] or zero, then its numbers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Faults(pub Global<u64>);

impl Faults {
    /// Records a fault, over any earlier one.
    ///
    /// # Safety
    /// The words belong to the device handle that launched this kernel.
    #[inline(always)]
    pub unsafe fn report(self, fault: Fault, numbers: [u64; 2]) {
        // SAFETY: the handle keeps the three words alive, and only atomics touch them.
        unsafe {
            self.0.at(1).atomic().store(numbers[0]);
            self.0.at(2).atomic().store(numbers[1]);
            warpcraft_std::thread::system_fence();
            self.0.atomic().store(fault as u64);
        }
    }
}
