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

#[op(T = [u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64])]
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

#[op]
pub struct BelowHalf;

#[op]
impl Predicate<f32> for BelowHalf {
    fn test(&self, x: f32) -> bool {
        x < 0.5
    }
}

#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
    sum.for_each(|i, sum| *sum = a[i] + b[i]);
}

/// Counts the elements that are not the input's. `axes` has the result's lengths and the input's strides, fastest first.
#[kernel(T = [u8, f32])]
pub fn audit_permute<T: Number>(result: &[T], axes: &[[u32; 2]], faults: Atomics<u64>) {
    for i in (thread::index()..result.len()).step_by(thread::count()) {
        let (_, source) = axes
            .iter()
            .fold((i as u32, 0), |(rest, source), &[len, stride]| (rest / len, source + rest % len * stride));
        if result[i] != noise(source as usize) {
            faults.at(0).fetch_add(1);
        }
    }
}
