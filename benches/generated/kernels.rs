//! The benchmark's inputs, its own ops, and the kernel that compares two results.
//!
//! Inputs are made and compared as bits, with their type as data, so that one kernel serves each width.

use core::marker::PhantomData;
use warpcraft::kernel::*;

/// The twelve number types.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Type {
    pub const ALL: [Self; 12] = {
        use Type::*;
        [U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64]
    };

    pub fn is_float(self) -> bool {
        self as u32 >= Self::F16 as u32
    }

    fn encode(self, x: f64) -> u64 {
        match self {
            Self::F16 => x.cast::<f16>().to_bits().into(),
            Self::Bf16 => x.cast::<bf16>().to_bits().into(),
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
            _ => Float::floor(x) as i64 as u64,
        }
    }

    /// A signed integer reads as unsigned, which keeps neighbours of one sign as close as they are.
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).cast(),
            Self::Bf16 => bf16::from_bits(bits as u16).cast(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => bits as f64,
        }
    }
}

/// What an input holds. Those from `Uniform` on draw a number below `Fill::width`, which is then scaled and shifted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pattern {
    /// Integers with any bits, or normal floats.
    Random,
    /// The same, but an unsigned integer of several bytes has its top bit clear, so that PyTorch can read it as signed.
    Noise,
    /// `Noise` for integers. Floats are whole numbers from -3 to 3, so that their sums are exact in any order.
    Terms,
    /// 1 with a chance of `width`, and else 0.
    Flags,
    /// Runs of equal keys, whose lengths have a mean of `width`.
    Runs,
    /// Each index once.
    Shuffled,
    Uniform,
    /// Each power of two of ranks is equally likely, as under Zipf's law. Ranks are hashed to values.
    Zipf,
    /// One value half the time, and else `Uniform`.
    HalfOne,
    Sorted,
    /// Sixteen values.
    Few,
    /// Log-normal, in whole cents: of a dollar for floats.
    Prices,
    /// An id below `width` in the high half of the bits, or of a float's whole numbers, and any in the low half.
    TwoIds,
    /// Pareto's distribution, on both sides of zero.
    Tailed,
    /// `Uniform`, but three in ten are zero, and one in ten floats is a NaN.
    Missing,
    /// Integers that are spread over all their bits but the top one: any of `width`, each in turn, or any under Zipf's law.
    Ids,
    EachId,
    ZipfIds,
    /// Rows of `width` numbers, each `Sorted`.
    SortedRows,
}

impl Pattern {
    const ALL: [Self; 19] = {
        use Pattern::*;
        [
            Random, Noise, Terms, Flags, Runs, Shuffled, Uniform, Zipf, HalfOne, Sorted, Few, Prices, TwoIds,
            Tailed, Missing, Ids, EachId, ZipfIds, SortedRows,
        ]
    };
}

/// SplitMix64.
fn mix(index: u64) -> u64 {
    let z = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// The bits of an input, as unsigned integers `B`.
#[op]
pub struct Fill<B> {
    /// The places of a `Type` and of a `Pattern` in their lists.
    pub kind: u32,
    pub pattern: u32,
    pub seed: u64,
    pub len: u64,
    pub width: f64,
    pub scale: f64,
    pub shift: f64,
    pub bits: PhantomData<B>,
}

#[op(B = [u8, u16, u32, u64])]
impl<B: Number> Generate<1> for Fill<B> {
    type Output = B;
    fn at(&self, [index]: [usize; 1]) -> B {
        let (kind, pattern) = (Type::ALL[self.kind as usize], Pattern::ALL[self.pattern as usize]);
        let (i, width) = (index as u64, self.width);
        let z = mix(i ^ self.seed);
        let scaled = |x: f64| x * self.scale + self.shift;
        let ranked = |rank: u64| scaled(Float::floor(unit(mix(rank)) * width) + 0.5);
        let id = |number: u64| (mix(number) >> (65 - 8 * size_of::<B>())).cast();
        let zipf = || {
            let least = 1 << (z % u64::from((width as u64).ilog2().max(1)));
            least + (z >> 8) % least
        };
        let normal = || {
            let radius = Float::sqrt(-2.0 * Float::ln((1.0 - unit(z)) as f32));
            radius * Float::cos(core::f32::consts::TAU * unit(mix(z)) as f32)
        };
        let value = match pattern {
            Pattern::Noise | Pattern::Terms if matches!(kind, Type::U16 | Type::U32 | Type::U64) => {
                return (z >> (65 - 8 * size_of::<B>())).cast();
            }
            Pattern::Random | Pattern::Noise | Pattern::Terms if !kind.is_float() => return z.cast(),
            Pattern::Random | Pattern::Noise => normal().into(),
            Pattern::Terms => (z % 7) as f64 - 3.0,
            Pattern::Flags => u8::from(unit(z) < width).into(),
            Pattern::Runs => {
                // Each pair of runs has twice the mean length, and is cut at random.
                let (pair, within) = (i / (2 * width as u64), i % (2 * width as u64));
                ((2 * pair + u64::from(within > mix(pair) % (2 * width as u64 - 1))) % 120) as f64
            }
            Pattern::Shuffled => (i * 2_654_435_761 % self.len) as f64,
            Pattern::Zipf => ranked(zipf()),
            Pattern::Ids => return id(z % width as u64),
            Pattern::EachId => return id(i),
            Pattern::ZipfIds => return id(zipf()),
            Pattern::SortedRows => (i % width as u64) as f64 + 0.9 * unit(z),
            Pattern::HalfOne if z & 1 == 1 => ranked(0),
            Pattern::Few => ranked(z % 16),
            Pattern::Prices => {
                f64::from(Float::floor(Float::exp(8.0 + 1.5 * normal())))
                    / if kind.is_float() { 100.0 } else { 1.0 }
            }
            Pattern::TwoIds => {
                let bits = if kind.is_float() { 3 } else { 4 } * size_of::<B>() as u32;
                let packed = (mix(z) % (width as u64).min(1 << bits)) << bits | z >> (64 - bits);
                if !kind.is_float() {
                    return packed.cast();
                }
                packed as f64
            }
            Pattern::Tailed => width / (unit(z) + 1e-12) * if z & 1 == 0 { 1.0 } else { -1.0 },
            Pattern::Missing if z % 10 < 3 => 0.0,
            Pattern::Missing if z % 10 == 3 && kind.is_float() => f64::NAN,
            Pattern::Uniform | Pattern::HalfOne | Pattern::Missing => scaled(unit(z) * width),
            Pattern::Sorted => scaled((i as f64 + 0.999 * unit(z)) / self.len as f64 * width),
        };
        kind.encode(value).cast()
    }
}

/// Counts the places where two results differ by more than `absolute + relative * size`, and finds the first.
#[kernel(B = [u8, u16, u32, u64])]
pub fn compare<B: Number>(ours: &[B], theirs: &[B], kind: u32, tolerance: [f64; 2], found: Atomics<u64>) {
    let (kind, [absolute, relative]) = (Type::ALL[kind as usize], tolerance);
    let (mut count, mut first) = (0, u64::MAX);
    for i in (thread::index()..ours.len()).step_by(thread::count()) {
        let is_close = || {
            let (a, b) = (kind.decode(ours[i].cast()), kind.decode(theirs[i].cast()));
            (kind.is_float() || absolute > 0.0) && Float::abs(a - b) <= absolute + relative * Float::abs(a)
        };
        if ours[i] != theirs[i] && !is_close() {
            (count, first) = (count + 1, first.min(i as u64));
        }
    }
    if count > 0 {
        found.at(0).fetch_add(count);
        found.at(1).fetch_min(first);
    }
}

#[op]
pub struct Below<T>(pub T);

#[op(T = [u8, i16, bf16, i32, f32, u64, f64])]
impl<T: Number> Predicate<T> for Below<T> {
    fn test(&self, x: T) -> bool {
        x < self.0
    }
}

/// The mean of a 3 × 3 square.
#[op]
pub struct Blur;

#[op(T = [u8, u16, f32])]
impl<T: Number> Stencil<T, 2> for Blur {
    type Output = T;
    const REACH: [usize; 2] = [1, 1];
    fn at(&self, p: impl Window<T, 2>) -> T {
        mean_of_nine(|dy, dx| p.get([dy, dx]))
    }
}

#[inline(always)]
pub fn mean_of_nine<T: Number>(pixel: impl Fn(isize, isize) -> T) -> T {
    if size_of::<T>() == 4 {
        let row = |dy| pixel(dy, -1) + pixel(dy, 0) + pixel(dy, 1);
        return (row(-1) + row(0) + row(1)) * (1.0f32 / 9.0).cast();
    }
    let row = |dy| pixel(dy, -1).cast::<u32>() + pixel(dy, 0).cast::<u32>() + pixel(dy, 1).cast::<u32>();
    ((row(-1) + row(0) + row(1)) / 9).cast()
}
