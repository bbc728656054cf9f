use warpcraft::kernel::*;

/// A polynomial hash, which any change of order changes. Its base is in a table, so only its device can run it.
#[op]
pub struct Hash<'a>(pub Table<'a, u64>);

#[op]
impl Reduce<u32> for Hash<'_> {
    type Acc = (u64, u64);
    type Output = u64;
    fn identity(&self) -> (u64, u64) {
        (0, 1)
    }
    fn map(&self, x: u32) -> (u64, u64) {
        (x.into(), self.0[0])
    }
    fn combine(&self, a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
        (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1))
    }
    fn finish(&self, (hash, _): (u64, u64)) -> u64 {
        hash ^ self.0[0]
    }
}
