//! The two reductions of k-means.

use warpcraft::kernel::*;

/// The squared distance between two points.
#[op]
pub struct Distance;

#[op]
impl Reduce<(f32, f32)> for Distance {
    type Acc = f32;
    type Output = f32;
    const COMMUTATIVE: bool = true;
    fn identity(&self) -> f32 {
        0.0
    }
    fn map(&self, (a, b): (f32, f32)) -> f32 {
        (a - b) * (a - b)
    }
    fn combine(&self, a: f32, b: f32) -> f32 {
        a + b
    }
    fn finish(&self, sum: f32) -> f32 {
        sum
    }
}

/// The mean coordinate of the points whose label is the cluster's, or zero if there are none.
#[op]
pub struct MemberMean;

#[op]
impl Reduce<(f32, u32, u32)> for MemberMean {
    type Acc = (f32, u32);
    type Output = f32;
    const COMMUTATIVE: bool = true;
    fn identity(&self) -> (f32, u32) {
        (0.0, 0)
    }
    fn map(&self, (x, label, cluster): (f32, u32, u32)) -> (f32, u32) {
        if label == cluster { (x, 1) } else { (0.0, 0) }
    }
    fn combine(&self, a: (f32, u32), b: (f32, u32)) -> (f32, u32) {
        (a.0 + b.0, a.1 + b.1)
    }
    fn finish(&self, (sum, count): (f32, u32)) -> f32 {
        sum / count.max(1) as f32
    }
}
