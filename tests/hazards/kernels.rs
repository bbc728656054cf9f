//! Ops that panic on anything but the elements that they were given.

use warpcraft::kernel::*;

/// Makes an element that [`Strict`] takes. Zeros, ones, the junk around an array and fresh simulated memory are not.
pub fn real(x: u32) -> u32 {
    x << 4 | 3
}

fn checked(x: u32) -> u32 {
    assert!(x % 16 == 3, "it is no element");
    x
}

#[op]
pub struct Strict;

#[op]
impl Map<u32> for Strict {
    type Output = u32;
    fn apply(&self, x: u32) -> u32 {
        checked(x) >> 28
    }
}

/// A polynomial hash, which any change of order changes.
#[op]
impl Reduce<u32> for Strict {
    type Acc = (u32, u32);
    type Output = u32;
    fn identity(&self) -> (u32, u32) {
        (0, 1)
    }
    fn map(&self, x: u32) -> (u32, u32) {
        (checked(x), 31)
    }
    fn combine(&self, a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
        assert!(matches!((a.1 % 32, b.1 % 32), (1 | 31, 1 | 31)), "it is no accumulator");
        (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1))
    }
    fn finish(&self, (hash, _): (u32, u32)) -> u32 {
        hash
    }
}

#[op]
impl Predicate<u32> for Strict {
    fn test(&self, x: u32) -> bool {
        checked(x) >> 29 == 0
    }
}

#[op]
impl Compare<u32> for Strict {
    fn less(&self, a: u32, b: u32) -> bool {
        checked(a) >> 28 < checked(b) >> 28
    }
}

/// Numbers the elements of this shape in row-major order.
#[op]
pub struct Within(pub [usize; 2]);

#[op]
impl Generate<2> for Within {
    type Output = u32;
    fn at(&self, [row, column]: [usize; 2]) -> u32 {
        assert!(row < self.0[0] && column < self.0[1], "it is no index");
        (row * self.0[1] + column) as u32
    }
}

/// Mixes the element above with the one to the right.
#[op]
pub struct Corner;

#[op(then = [Corner])]
impl Stencil<u32, 2> for Corner {
    type Output = u32;
    const REACH: [usize; 2] = [1, 1];
    fn at(&self, p: impl Window<u32, 2>) -> u32 {
        real(checked(p.get([-1, 0])) ^ checked(p.get([0, 1])) >> 7)
    }
}

/// `>=`, which is no order.
#[op]
pub struct AtLeast;

#[op]
impl Compare<u32> for AtLeast {
    fn less(&self, a: u32, b: u32) -> bool {
        checked(a) >= checked(b)
    }
}

/// Keeps a thread busy for this many steps.
#[op]
pub struct Spin(pub u32);

#[op]
impl Map<u32> for Spin {
    type Output = u32;
    fn apply(&self, x: u32) -> u32 {
        (0..self.0).fold(x, |x, _| (x ^ x >> 15).wrapping_mul(0x9e37_79b1))
    }
}
