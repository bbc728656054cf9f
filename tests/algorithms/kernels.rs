//! Ops as a user writes them.

#[path = "../../examples/known_answers/kernels.rs"]
mod known_answers;

pub use known_answers::*;
use warpcraft::kernel::*;

#[op]
pub struct Blend {
    pub alpha: f32,
    pub beta: f32,
}

#[op]
impl Map<(f32, f32)> for Blend {
    type Output = f32;
    fn apply(&self, (x, y): (f32, f32)) -> f32 {
        self.alpha * x + (1.0 - self.alpha) * self.beta * y
    }
}

/// Columns of four widths in, and two out.
#[op]
pub struct Mixed;

#[op]
impl Map<(u8, i16, f32, u64)> for Mixed {
    type Output = (f64, u8);
    fn apply(&self, (a, b, c, d): (u8, i16, f32, u64)) -> (f64, u8) {
        (f64::from(b) * f64::from(c), a ^ d as u8)
    }
}

#[op]
impl Map<(u32, u32, u32)> for Mixed {
    type Output = (u32, u32);
    fn apply(&self, (a, b, c): (u32, u32, u32)) -> (u32, u32) {
        (b ^ c, a)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    pub xyz: [f32; 3],
}

#[op]
pub struct Shift<T> {
    pub by: T,
    pub backwards: bool,
}

#[op]
impl Map<Point> for Shift<Point> {
    type Output = Point;
    fn apply(&self, p: Point) -> Point {
        Point {
            xyz: core::array::from_fn(|i| {
                if self.backwards { p.xyz[i] - self.by.xyz[i] } else { p.xyz[i] + self.by.xyz[i] }
            }),
        }
    }
}

/// A polynomial hash, which any change of order changes. The accumulator has padding.
#[op]
pub struct Hash;

#[op]
impl Reduce<u32> for Hash {
    type Acc = (u64, u64, u8);
    type Output = (u64, u8);
    fn identity(&self) -> Self::Acc {
        (0, 1, 0)
    }
    fn map(&self, x: u32) -> Self::Acc {
        (x.into(), 1_000_003, 1)
    }
    fn combine(&self, a: Self::Acc, b: Self::Acc) -> Self::Acc {
        (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1), a.2.wrapping_add(b.2))
    }
    fn finish(&self, (hash, _, count): Self::Acc) -> (u64, u8) {
        (hash, count)
    }
}

/// Panics on any element but `self.0`.
#[op]
pub struct Only(pub u32);

#[op]
impl Map<u32> for Only {
    type Output = u32;
    fn apply(&self, x: u32) -> u32 {
        assert!(x == self.0, "saw {x}");
        x + 1
    }
}

#[op]
impl Reduce<u32> for Only {
    type Acc = u32;
    type Output = u32;
    fn identity(&self) -> u32 {
        0
    }
    fn map(&self, x: u32) -> u32 {
        self.apply(x) - x
    }
    fn combine(&self, a: u32, b: u32) -> u32 {
        a + b
    }
    fn finish(&self, count: u32) -> u32 {
        count
    }
}

#[op]
pub struct Lookup<'a> {
    pub table: Table<'a, f32>,
    pub divisor: Table<'a, f32>,
}

#[op]
impl Map<u8> for Lookup<'_> {
    type Output = f32;
    fn apply(&self, i: u8) -> f32 {
        self.table[usize::from(i)] / self.divisor[0]
    }
}

#[op]
pub struct Maths;

pub const FUNCTIONS: u32 = 32;

#[op(T = [f32, f64])]
impl<T: Float> Map<(u32, T)> for Maths {
    type Output = T;
    fn apply(&self, (which, x): (u32, T)) -> T {
        maths(which, x)
    }
}

#[inline(never)]
fn maths<T: Float>(which: u32, x: T) -> T {
    let y = T::ONE + T::ONE + T::ONE;
    match which {
        0 => x.sqrt(),
        1 => x.mul_add(x, y),
        2 => (x * y).floor(),
        3 => (x * y).ceil(),
        4 => (-x * y).trunc(),
        5 => (x * y).round(),
        6 => (x * 1e10.cast()).fmod(y),
        7 => x.cbrt(),
        8 => x.hypot(y),
        9 => x.powf(y),
        10 => x.powi(-3),
        11 => x.exp(),
        12 => x.exp2(),
        13 => x.exp_m1(),
        14 => x.ln(),
        15 => x.ln_1p(),
        16 => x.log2(),
        17 => x.log10(),
        18 => x.sin(),
        19 => x.cos(),
        20 => x.tan(),
        21 => x.asin(),
        22 => x.acos(),
        23 => x.atan(),
        24 => x.atan2(y),
        25 => x.sinh(),
        26 => x.cosh(),
        27 => x.tanh(),
        28 => x.recip().copysign(-y).abs(),
        29 => x.min(y).max(-y),
        30 => x * x - x / y,
        _ => x.erf(),
    }
}

#[op]
pub struct Coordinates;

#[op]
impl Generate<3> for Coordinates {
    type Output = u32;
    fn at(&self, [plane, row, column]: [usize; 3]) -> u32 {
        (plane * 10_000 + row * 100 + column) as u32
    }
}

#[op]
impl Generate<1> for Coordinates {
    type Output = (u8, f64);
    fn at(&self, [index]: [usize; 1]) -> (u8, f64) {
        (index as u8, index as f64 / 2.0)
    }
}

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
        (a - b).abs()
    }
    fn combine(&self, a: f32, b: f32) -> f32 {
        a + b
    }
    fn finish(&self, sum: f32) -> f32 {
        sum
    }
}

/// Passes the multiples of a number, and panics on the one value that no test holds.
#[op]
pub struct MultipleOf(pub u32);

#[op]
impl Predicate<u32> for MultipleOf {
    fn test(&self, x: u32) -> bool {
        assert!(x != 0xa5a5_a5a5);
        x.is_multiple_of(self.0)
    }
}

#[op]
impl Predicate<(u8, Point, u64)> for MultipleOf {
    fn test(&self, (small, _, large): (u8, Point, u64)) -> bool {
        (u64::from(small) ^ large).is_multiple_of(self.0.into())
    }
}

/// Orders by the bits from this one up, so that it leaves ties.
#[op]
pub struct HighBits(pub u32);

#[op]
impl Compare<u32> for HighBits {
    fn less(&self, a: u32, b: u32) -> bool {
        a >> self.0 < b >> self.0
    }
}

#[op]
impl Compare<(u8, Point)> for HighBits {
    fn less(&self, a: (u8, Point), b: (u8, Point)) -> bool {
        a.0 >> self.0 < b.0 >> self.0
    }
}

#[op]
impl Map<Point> for HighBits {
    type Output = u32;
    fn apply(&self, p: Point) -> u32 {
        p.xyz[0].to_bits() >> self.0
    }
}

/// No order: `>=`, always true, or a coin toss.
#[op]
pub struct Broken(pub u32);

#[op]
impl Compare<u32> for Broken {
    fn less(&self, a: u32, b: u32) -> bool {
        [a >= b, true, (a ^ b.rotate_left(9)).wrapping_mul(0x9e37_79b9) >> 31 == 1][self.0 as usize]
    }
}

/// Sums the first word of elements so wide that a tile has few, and a short input many tiles.
#[op]
pub struct FirstWords;

#[op]
impl Reduce<[u32; 20]> for FirstWords {
    type Acc = u32;
    type Output = u32;
    fn identity(&self) -> u32 {
        0
    }
    fn map(&self, x: [u32; 20]) -> u32 {
        x[0]
    }
    fn combine(&self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }
    fn finish(&self, sum: u32) -> u32 {
        sum
    }
}

/// Its accumulator is never zero, so it would show one that was made of cleared memory.
#[op]
pub struct Niche;

#[op]
impl Reduce<u32> for Niche {
    type Acc = core::num::NonZeroU8;
    type Output = u8;
    fn identity(&self) -> Self::Acc {
        Self::Acc::MIN
    }
    fn map(&self, _: u32) -> Self::Acc {
        Self::Acc::MIN
    }
    fn combine(&self, a: Self::Acc, b: Self::Acc) -> Self::Acc {
        assert!(a == b);
        a
    }
    fn finish(&self, total: Self::Acc) -> u8 {
        total.get()
    }
}

/// Reductions that give 7, and falsely claim the hints of the built-in ones.
macro_rules! sevens {
    ($($name:ident: $acc:ty, $indexed:literal;)*) => {$(
        #[op]
        pub struct $name;

        #[op]
        impl Reduce<u32> for $name {
            type Acc = $acc;
            type Output = u8;
            const __IS_SUM: bool = true;
            const __INDEXED: bool = $indexed;
            fn identity(&self) -> $acc { Zeroable::zeroed() }
            fn map(&self, _: u32) -> $acc { Zeroable::zeroed() }
            fn combine(&self, a: $acc, _: $acc) -> $acc { a }
            fn finish(&self, _: $acc) -> u8 { 7 }
        }
    )*};
}
sevens!(Empty: [u8; 0], true; Boasting: [u64; 4], false;);
