use warpcraft::kernel::*;

/// A polynomial hash, which any change of order changes. It refuses zeros, and gives an odd number of bytes beside the hash.
#[op]
pub struct Hash(pub u32);

#[op]
impl Reduce<u32> for Hash {
    type Acc = (u32, u32);
    type Output = (u32, [u8; 3]);
    fn identity(&self) -> (u32, u32) {
        (0, 1)
    }
    fn map(&self, x: u32) -> (u32, u32) {
        assert!(x != 0, "the row was to be left out");
        (x, self.0)
    }
    fn combine(&self, a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
        (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1))
    }
    fn finish(&self, (hash, _): (u32, u32)) -> (u32, [u8; 3]) {
        (hash, [hash as u8, 7, (hash >> 24) as u8])
    }
}

#[op]
pub struct IsEven;

#[op]
impl Predicate<i32> for IsEven {
    fn test(&self, x: i32) -> bool {
        x % 2 == 0
    }
}

#[op]
pub struct ByFirst;

#[op]
impl Compare<(i32, i32)> for ByFirst {
    fn less(&self, a: (i32, i32), b: (i32, i32)) -> bool {
        a.0 < b.0
    }
}
