//! The benchmark's inputs, its own ops, and kernels that check results where they lie.

pub mod blur;
pub mod keys;

use warpcraft::kernel::*;

/// The bits of element `index`. The peers use the same.
pub fn mix(index: u64) -> u64 {
    let z = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Element `index` of every input: any bits for an integer, and a value in `[0, 1]` for a float.
pub fn noise<T: Number>(index: usize) -> T {
    let (bits, is_integer) = (mix(index as u64), 0.5f32.cast::<T>() == T::ZERO);
    if is_integer { bits.cast() } else { ((bits >> 40) as f32 / (1 << 24) as f32).cast() }
}

#[op]
pub struct Noise<T>(pub core::marker::PhantomData<T>);

#[op(T = [u8, u32, u64, bf16, f32, f64])]
impl<T: Number> Generate<1> for Noise<T> {
    type Output = T;
    fn at(&self, [index]: [usize; 1]) -> T {
        noise(index)
    }
}

#[op]
pub struct Affine {
    pub a: f32,
    pub b: f32,
}

#[op]
impl Map<f32> for Affine {
    type Output = f32;
    fn apply(&self, x: f32) -> f32 {
        self.a * x + self.b
    }
}

#[op]
pub struct Norm;

#[op]
impl Reduce<f32> for Norm {
    type Acc = f32;
    type Output = f32;
    const COMMUTATIVE: bool = true;
    fn identity(&self) -> f32 {
        0.0
    }
    fn map(&self, x: f32) -> f32 {
        x * x
    }
    fn combine(&self, a: f32, b: f32) -> f32 {
        a + b
    }
    fn finish(&self, sum: f32) -> f32 {
        sum.sqrt()
    }
}

#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
    sum.for_each(|i, sum| *sum = a[i] + b[i]);
}
