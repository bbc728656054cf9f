//! Each kind of parameter.

use warpcraft::kernel::*;

#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
    sum.for_each(|i, sum| *sum = a[i] + b[i]);
}

#[kernel(T = [f32, i64], N = [1, 3])]
pub fn scale<T: Number, const N: usize>(factor: T, data: Out<T>) {
    data.for_each(|_, x| (0..N).for_each(|_| *x *= factor));
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Weights {
    pub centre: f32,
    pub sides: [f32; 3],
}

#[kernel]
pub fn smooth(image: View<f32, 2>, weights: Weights, wraps: bool, smoothed: Out<f32, 2>, rows: Out<u8, 2>) {
    let [_, width] = image.shape();
    (smoothed, rows).for_each(|[row, column], (smoothed, rows)| {
        let right = if wraps { (column + 1) % width } else { column };
        *smoothed = weights.centre * image[[row, column]] + weights.sides[2] * image[[row, right]];
        *rows = row as u8;
    });
}

#[kernel]
pub fn accumulate(volume: View<u32, 3>, total: Out<u32, 3>) {
    total.for_each(|index, total| *total += volume[index]);
}

#[kernel]
pub fn histogram(values: &[u8], bins: Atomics<u32>) {
    if let Some(&value) = values.get(thread::index_1d()) {
        bins.at(usize::from(value)).fetch_add(1);
    }
}

/// # Safety
/// `places` holds no index twice.
#[kernel]
pub unsafe fn scatter(places: &[u32], out: Scatter<u64>) {
    let i = thread::index_1d();
    if i < places.len() {
        // SAFETY: the caller's contract.
        unsafe { out.write(places[i] as usize, out.read(places[i] as usize) + i as u64) };
    }
}

/// Passes each thread's number to its mirror image through three arrays.
#[kernel]
pub fn mirror(
    small: SharedArray<u8, 3>,
    dynamic: Shared<u64>,
    large: SharedArray<u32, 13_000>,
    out: Out<u64>,
) {
    let (t, threads) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
    assert!(thread::count_in_block() as usize == threads && threads <= dynamic.len());
    // SAFETY: each thread writes its own elements before the barrier, and all reach it.
    let seen = unsafe {
        if t < small.len() {
            small.write(t, 7);
        }
        dynamic.write(dynamic.len() - 1 - t, t as u64);
        large.write(large.len() - 1 - t, 1000 * t as u32);
        thread::sync_threads();
        dynamic.read(dynamic.len() - threads + t)
            + u64::from(large.read(large.len() - threads + t)) * u64::from(small.read(2))
    };
    out.for_each(|_, out| *out = seen);
}

#[op]
pub struct Offset(pub i32);

#[kernel]
pub fn compare(offset: Offset, a: &[[u8; 40]], b: &[[u8; 40]], order: Out<i32>) {
    order.for_each(|i, order| {
        *order = a[i][..i].cmp(&b[i][..i]) as i32 + offset.0 * i32::from(a[i][i..] == b[i][i..])
    });
}

#[kernel]
pub fn nothing() {}

#[kernel]
pub fn greet(x: f32, name: [u8; 3]) {
    println!("thread {} of {} has {x:.2} and {name:?}{:>300}", thread::index(), thread::count(), "|");
}

#[op]
pub struct Weighted<'a> {
    pub weights: Table<'a, f32>,
}

#[kernel]
pub fn pair_sums(op: Weighted<'_>, bias: Table<f32>, pairs: &[f32], sums: Out<f32>) {
    sums.for_each(|i, sum| *sum = op.weights[i] * pairs[2 * i..2 * i + 2].iter().sum::<f32>() + bias[0]);
}
