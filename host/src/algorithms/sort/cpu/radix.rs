//! An MSD radix sort of keys in place, on one core. Each digit starts at the highest bit in which its keys differ.
//!
//! A long run takes American flag sort, with the swaps of Skarupke's ska_sort (2016). A short one is scattered through a
//! buffer on the stack into about as many buckets as it has keys, and insertion finishes those.

use std::mem::MaybeUninit;
use warpcraft_kernels::ops::key::Key;
use warpcraft_std::number::Number;

/// The keys that `std` sorts faster, and those that fit the buffer.
const FEW: usize = 96;
const SHORT: usize = 4096;
/// The most keys of a bucket that are left to insertion.
const INSERTED: u16 = 24;

pub(super) fn sort<K: Key>(keys: &mut [K]) {
    if keys.len() <= FEW {
        return keys.sort_unstable();
    }
    let first = keys[0];
    let varying = K::BITS - keys.iter().fold(K::ZERO, |bits, &key| bits | (key ^ first)).zeros_above();
    match keys.len() {
        _ if keys.is_sorted() => {}
        ..=SHORT if varying > 8 => sort_short(keys, varying),
        _ => sort_long(keys, varying.saturating_sub(8)),
    }
}

fn sort_long<K: Key>(keys: &mut [K], shift: u32) {
    let (digit, mut ends) = (|key: K| usize::from((key >> shift).cast::<u8>()), [0; 256]);
    keys.iter().for_each(|&key| ends[digit(key)] += 1);
    let (mut next, mut total) = ([0; 256], 0);
    for (start, end) in next.iter_mut().zip(&mut ends) {
        *start = total;
        total += *end;
        *end = total;
    }
    if shift == 0 {
        let above = keys[0] & !255u8.cast::<K>();
        return (0..256).for_each(|bin| keys[next[bin]..ends[bin]].fill(above | (bin as u8).cast()));
    }
    // Each swap puts one key in its place. What it brings back waits for the next round, so swaps do not wait for each other.
    while next != ends {
        for bin in 0..256 {
            for from in next[bin]..ends[bin] {
                let to = &mut next[digit(keys[from])];
                keys.swap(from, *to);
                *to += 1;
            }
        }
    }
    ends.into_iter().fold(0, |start, end| {
        sort(&mut keys[start..end]);
        end
    });
}

/// It is not inlined, so that the levels of the recursion do not each have its buffer.
#[inline(never)]
fn sort_short<K: Key>(keys: &mut [K], varying: u32) {
    let bits = keys.len().ilog2().min(varying);
    let digit = |key: K| (key >> (varying - bits)).cast::<u32>() as usize & ((1 << bits) - 1);
    let (mut next, mut buffer) = ([0u16; SHORT], [const { MaybeUninit::uninit() }; SHORT]);
    let buffer = buffer[..keys.len()].write_copy_of_slice(keys);
    buffer.iter().for_each(|&key| next[digit(key)] += 1);
    let (mut end, mut largest) = (0, 0);
    for count in &mut next[..1 << bits] {
        largest = largest.max(*count);
        end += std::mem::replace(count, end);
    }
    if largest > INSERTED {
        return keys.sort_unstable();
    }
    for &key in &*buffer {
        let to = &mut next[digit(key)];
        keys[usize::from(*to)] = key;
        *to += 1;
    }
    for from in 1..keys.len() {
        let (key, mut to) = (keys[from], from);
        while to > 0 && key < keys[to - 1] {
            keys[to] = keys[to - 1];
            to -= 1;
        }
        keys[to] = key;
    }
}
