//! The device API.

use warpcraft::kernel::warp::FULL_MASK;
use warpcraft::kernel::*;

#[kernel]
pub fn coordinates(seen: Atomics<u32, 3>, sizes: Atomics<u32>) {
    let ([plane, row, column], [depth, height, width]) = (thread::index_3d(), seen.shape());
    assert!(
        thread::index_2d()[0] == row
            && thread::index_1d() == column
            && warp::lane_id() == thread::index_in_block() % 32
    );
    assert!(plane == (thread::block_idx_z() * thread::block_dim_z() + thread::thread_idx_z()) as usize);
    assert!(row == (thread::block_idx_y() * thread::block_dim_y() + thread::thread_idx_y()) as usize);
    if plane < depth && row < height && column < width {
        seen.at([plane, row, column]).fetch_add(1);
    }
    sizes.at(0).store(thread::grid_dim_x() * 100 + thread::grid_dim_y() * 10 + thread::grid_dim_z());
    sizes.at(1).fetch_max(thread::index() as u32);
}

/// Runs as one warp.
#[kernel]
pub fn warp_instructions(out: Out<[u32; 12]>) {
    let lane = warp::lane_id();
    let half = if lane < 16 { 0xffff } else { 0xffff_0000 };
    assert!(thread::count_in_block() == 32);
    // SAFETY: the whole warp makes each call, and each half reads only itself.
    let results = unsafe {
        warp::sync_warp(FULL_MASK);
        let (small, wide) = warp::shuffle_xor(FULL_MASK, (lane as u8, u64::from(lane) << 40), 5);
        [
            warp::shuffle(FULL_MASK, lane * 2, 7),
            warp::shuffle_up(FULL_MASK, lane, 3),
            warp::shuffle_down(FULL_MASK, lane as f64, 3) as u32,
            u32::from(small) + (wide >> 40) as u32,
            warp::ballot(FULL_MASK, lane.is_multiple_of(3)),
            warp::ballot(half, lane.is_multiple_of(2)),
            u32::from(warp::any(half, lane == 20)) + 2 * u32::from(warp::all(half, lane != 20)),
            warp::match_any(FULL_MASK, u64::from(lane / 4) << 40),
            warp::match_bits::<3>(lane),
            warp::reduce(lane, |a, b| a + b),
            warp::inclusive_scan(lane, |a, b| a + b),
            warp::exclusive_scan(lane, 100, |a, b| a + b),
        ]
    };
    out.for_each(|_, out| *out = results);
}

/// `x -> a * x + b`, whose composition does not commute, and a count. It is wider than the collectives' slots.
pub type Step = [u64; 3];

pub fn then(f: Step, g: Step) -> Step {
    [f[0].wrapping_mul(g[0]), f[1].wrapping_mul(g[0]).wrapping_add(g[1]), f[2] + g[2]]
}

pub fn step(thread: u32) -> Step {
    [2 * u64::from(thread) + 3, thread.into(), 1]
}

#[kernel]
pub fn block_collectives(total: Out<Step>, through: Out<Step>, before: Out<Step>, votes: Out<u32>) {
    let t = thread::index_in_block();
    // SAFETY: every thread makes each call.
    let results = unsafe {
        let scans = (block::inclusive_scan(step(t), then), block::exclusive_scan(step(t), step(9), then));
        (block::reduce(step(t), then), scans.0, scans.1, thread::sync_threads_count(t.is_multiple_of(4)))
    };
    (total, through, before, votes).for_each(|_, (a, b, c, d)| (*a, *b, *c, *d) = results);
}

fn exercise<'a, T: AtomicNumber>(cell: impl Fn(usize) -> Atomic<'a, T>) {
    let mine = (thread::index_in_block() as i32 - 20).cast::<T>();
    cell(0).fetch_add(T::ONE + T::ONE);
    cell(0).fetch_sub(T::ONE);
    cell(1).fetch_min(mine);
    cell(2).fetch_max(mine);
    let mut old = cell(3).load();
    while let Err(seen) = cell(3).compare_exchange(old, old + T::ONE) {
        old = seen;
    }
    if cell(4).swap(T::ONE) == T::ZERO {
        cell(5).fetch_add(T::ONE);
    }
}

/// Runs as one block.
#[kernel(T = [u32, i32, u64, i64, f32, f64])]
pub fn atomics<T: AtomicNumber>(global: Atomics<T>, cells: SharedArray<T, 6>, from_shared: Out<T>) {
    exercise(|i| global.at(i));
    // SAFETY: barriers separate the clearing, the atomics and the reads.
    unsafe {
        if thread::index_in_block() < 6 {
            cells.atomic(thread::index_in_block() as usize).store(T::ZERO);
        }
        thread::sync_threads();
        exercise(|i| cells.atomic(i));
        thread::sync_threads();
        from_shared.for_each(|i, out| *out = cells.read(i % 6));
    }
}

#[kernel]
pub fn bitwise(narrow: Atomics<u32>, wide: Atomics<u64>) {
    let bit = thread::index_1d() % 31;
    narrow.at(0).fetch_or(1 << bit);
    narrow.at(1).fetch_and(!(1 << bit));
    narrow.at(2).fetch_xor(1 << bit);
    wide.at(0).fetch_or(1 << (bit + 32));
    wide.at(1).fetch_and(!(1 << (bit + 32)));
    wide.at(2).fetch_xor(1 << (bit + 32));
}

#[kernel]
pub fn approximations(x: &[f32], out: Out<[f32; 9]>) {
    out.for_each(|i, out| {
        *out = [
            fast::sin,
            fast::cos,
            fast::exp2,
            fast::exp,
            fast::log2,
            fast::ln,
            fast::tanh,
            fast::rsqrt,
            fast::recip,
        ]
        .map(|f| f(x[i]));
    });
}

/// The branches on either side tempt the optimiser to copy each barrier and shuffle into both arms.
#[kernel]
pub fn between_branches(slots: SharedArray<u32, 64>, out: Out<u32>) {
    let t = thread::thread_idx_x() as usize;
    assert!(thread::count_in_block() == 64 && thread::block_dim_x() == 64);
    let mut seen = 0;
    // SAFETY: every thread reaches each barrier and shuffle.
    unsafe {
        if t.is_multiple_of(2) {
            slots.write(t, t as u32);
        }
        thread::sync_threads();
        if t.is_multiple_of(2) {
            seen = slots.read(62 - t);
        }
        let votes = thread::sync_threads_count(true);
        if t.is_multiple_of(2) {
            slots.write(t, 0);
        }
        seen += warp::shuffle_xor(FULL_MASK, seen, 1) + votes;
        if t.is_multiple_of(2) {
            slots.write(t, 1);
        }
    }
    out.for_each(|_, out| *out = seen);
}
