//! The inputs of sorts, and kernels that check their results.

use super::{mix, noise};
use core::marker::PhantomData;
use warpcraft::kernel::*;

/// What keys can look like: the word that the peers know it by, and the words for the table.
pub const PATTERNS: [(&str, &str); 11] = [
    ("uniform", ""),
    ("narrow", ", below 2^20"),
    ("normal", ", normal"),
    ("sorted", ", sorted"),
    ("reversed", ", reversed"),
    ("equal", ", all equal"),
    ("few", ", 16 distinct"),
    ("zipf", ", Zipf"),
    ("and", ", AND of four words"),
    ("half", ", half one value"),
    ("rare", ", one in 2000 one value"),
];

/// `len` keys in the pattern of this number. Floats are uniform in `[0, 1)` with every bit random, or normal.
#[op]
pub struct Keys<T> {
    pub pattern: u32,
    pub len: u64,
    pub of: PhantomData<T>,
}

#[op(T = [u32, u64, f32, f64])]
impl<T: Number> Generate<1> for Keys<T> {
    type Output = T;
    fn at(&self, [index]: [usize; 1]) -> T {
        let (i, z, len) = (index as u64, mix(index as u64), self.len);
        if 0.5f32.cast::<T>() != T::ZERO {
            let unit =
                if size_of::<T>() == 8 { (z >> 11) as f64 / (1u64 << 53) as f64 } else { noise(index) };
            let normal = || {
                Float::sqrt(-2.0 * Float::ln(1.0 - unit as f32))
                    * Float::cos(mix(z) as u32 as f32 * 1.462_918e-9)
            };
            return if self.pattern == 2 { normal().cast() } else { unit.cast() };
        }
        let step = || (T::HIGHEST.cast::<u64>() / len).max(1);
        let bits = match self.pattern {
            1 => z % (1 << 20),
            3 => i * step() + z % step(),
            4 => (len - 1 - i) * step() + z % step(),
            5 => mix(0),
            6 => mix(z % 16),
            7 => {
                // Each power of two of ranks is equally likely, as under Zipf's law. Ranks are hashed to keys.
                let scale = 1 << (z % u64::from(len.ilog2()));
                mix(scale + (z >> 8) % scale)
            }
            8 => z & mix(i + len) & mix(i + 2 * len) & mix(i + 3 * len),
            9 => mix(if z >> 63 == 1 { 0 } else { z }),
            10 => mix(if z % 2000 == 0 { 0 } else { z }),
            _ => z,
        };
        bits.cast()
    }
}

#[op]
pub struct Less;

#[op]
impl Compare<u32> for Less {
    fn less(&self, a: u32, b: u32) -> bool {
        a < b
    }
}

/// Counts the keys that are below the one before in their row, and adds up how the rows' hashes differ from the input's.
#[kernel(T = [u32, u64, f32, f64])]
pub fn audit_sort<T: Number>(keys: &[T], input: &[T], row_bits: u32, faults: Atomics<u64>) {
    let (mut falls, mut difference) = (0, 0u64);
    for i in (thread::index()..keys.len()).step_by(thread::count()) {
        let (row, before) = (i >> row_bits, i.saturating_sub(1));
        let hash = |key: T| {
            mix(bytemuck::bytes_of(&key).iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                ^ mix(row as u64))
        };
        falls += u64::from(before >> row_bits == row && keys[i] < keys[before]);
        difference = difference.wrapping_add(hash(keys[i])).wrapping_sub(hash(input[i]));
    }
    faults.at(0).fetch_add(falls);
    faults.at(1).fetch_add(difference);
}

/// Counts the indices that do not come after the one before in their row, by key and then by index, and any sorted
/// keys that are not the ones that they pick.
#[kernel(T = [u32, f32], I = [u32, u64])]
pub fn audit_order<T: Number, I: Number>(
    indices: &[I],
    keys: &[T],
    input: &[T],
    row_bits: u32,
    faults: Atomics<u64>,
) {
    for i in (thread::index()..indices.len()).step_by(thread::count()) {
        let row = &input[i >> row_bits << row_bits..][..1 << row_bits];
        let picked = |i: usize| (row[indices[i].cast::<u64>() as usize], indices[i]);
        if (i % row.len() > 0 && picked(i - 1) >= picked(i))
            || keys.get(i).is_some_and(|&key| key != picked(i).0)
        {
            faults.at(0).fetch_add(1);
        }
    }
}
