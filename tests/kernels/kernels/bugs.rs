//! Each kernel has a bug that the simulator must find when `planted` is true, and none otherwise.
//!
//! A marked line is the one that the report must name. The contracts of the `unsafe` blocks hold only without the bug.
#![allow(clippy::undocumented_unsafe_blocks)]

use warpcraft::kernel::warp::FULL_MASK;
use warpcraft::kernel::*;

fn t() -> usize {
    thread::thread_idx_x() as usize
}

#[kernel]
pub fn panics(planted: bool, out: Scatter<u32>) {
    assert!(!planted || thread::index_1d() != 70, "seventy of {}", out.len()); // panics
}

#[kernel]
pub fn past_the_end(planted: bool, out: Scatter<u32>) {
    unsafe { out.write(thread::index_1d() + usize::from(planted), 1) }; // past_the_end
}

#[kernel]
pub fn past_shared(planted: bool, _out: Scatter<u32>, slots: SharedArray<u32, 64>) {
    unsafe { slots.write(t() + usize::from(planted), 1) }; // past_shared
}

#[kernel]
pub fn shared_race(planted: bool, out: Scatter<u32>, slots: SharedArray<u32, 64>) {
    unsafe {
        slots.write(t(), 1);
        thread::sync_threads();
        let other = slots.read(63 - t());
        if !planted {
            thread::sync_threads();
        }
        slots.write(t(), other + 1); // shared_race
        out.write(thread::index_1d(), other);
    }
}

/// A shuffle brings lanes together, but only a warp sync orders their memory.
#[kernel]
pub fn warp_race(planted: bool, out: Scatter<u32>, slots: SharedArray<u32, 64>) {
    unsafe {
        slots.write(t(), 1);
        if planted {
            _ = warp::shuffle(FULL_MASK, 0, 0)
        } else {
            warp::sync_warp(FULL_MASK)
        }
        out.write(thread::index_1d(), slots.read(t() ^ 1)); // warp_race
    }
}

#[kernel]
pub fn global_race(planted: bool, out: Scatter<u32>) {
    unsafe { out.write(if planted { t() } else { thread::index_1d() }, 1) }; // global_race
}

/// The block that ends last reads what the other wrote.
#[kernel]
pub fn weak_fence(planted: bool, out: Scatter<u32>, ended: Atomics<u32>) {
    let (block, fence) =
        (thread::block_idx_x() as usize, if planted { thread::block_fence } else { thread::device_fence });
    unsafe {
        out.write(thread::index_1d(), 1);
        thread::sync_threads();
        if t() == 0 {
            fence();
            if ended.at(0).fetch_add(1) == 1 {
                if planted {
                    thread::block_fence()
                } else {
                    thread::system_fence()
                }
                assert!(out.read((1 - block) * 64 + 9) == 1); // weak_fence
            }
        }
    }
}

#[kernel]
pub fn early_exit(planted: bool, _out: Scatter<u32>) {
    if planted && t() == 5 {
        return;
    }
    unsafe { thread::sync_threads() }; // early_exit
}

#[kernel]
pub fn split_barrier(planted: bool, _out: Scatter<u32>) {
    if planted && t() >= 32 {
        unsafe { thread::sync_threads() };
        return;
    }
    unsafe { thread::sync_threads() }; // split_barrier
}

#[kernel]
pub fn partial_shuffle(planted: bool, out: Scatter<u32>) {
    if warp::lane_id() < 16 {
        let mask = if planted { FULL_MASK } else { 0xffff };
        unsafe { out.write(thread::index_1d(), warp::shuffle_xor(mask, 1, 1)) }; // partial_shuffle
    }
}

#[kernel]
pub fn unwritten(planted: bool, out: Scatter<u32>, slots: SharedArray<u32, 64>) {
    unsafe {
        if !planted || t() != 9 {
            slots.write(t(), 1);
        }
        thread::sync_threads();
        out.write(thread::index_1d(), slots.read(63 - t())); // unwritten
    }
}

/// Each block waits for the one that started before it, or with the bug for itself.
#[kernel]
pub fn deadlock(planted: bool, _out: Scatter<u32>, counters: Atomics<u32>) {
    if t() == 0 {
        let ticket = counters.at(0).fetch_add(1);
        while counters.at(1).load() < ticket + u32::from(planted) {} // deadlock
        counters.at(1).fetch_add(1);
    }
}

/// Not a bug, only slow when `stride` is large.
#[kernel]
pub fn strided(stride: usize, input: &[f32], slots: SharedArray<f32, 2048>, out: Out<f32>) {
    unsafe { slots.write(t() * stride, 0.0) };
    out.for_each(|i, out| *out = input[i * stride]);
}

/// The whole block waits for a flag, which its first thread polls and passes on.
#[kernel]
pub fn block_wait(planted: bool, _out: Scatter<u32>, flags: Atomics<u32>, seen: SharedArray<u32, 1>) {
    flags.at(usize::from(planted)).store(1);
    loop {
        unsafe {
            if t() == 0 {
                seen.write(0, flags.at(0).load()); // block_wait
            }
            thread::sync_threads();
            if thread::sync_threads_count(seen.read(0) == 1) > 0 {
                return;
            }
        }
    }
}

/// Lane 0's write reaches lane 2 through two syncs of two lanes each.
#[kernel]
pub fn relay(planted: bool, out: Scatter<u32>, slot: SharedArray<u32, 1>) {
    unsafe {
        if t() == 0 {
            slot.write(0, 1);
        }
        if t() < 2 && !planted {
            warp::sync_warp(0b011);
        }
        if t() == 1 || t() == 2 {
            warp::sync_warp(0b110);
        }
        if t() == 2 {
            out.write(thread::index_1d(), slot.read(0)); // relay
        }
    }
}

/// No bug: a long run of atomics that change nothing.
#[kernel]
pub fn largest(values: &[f32], best: Atomics<f32>) {
    (thread::index()..values.len())
        .step_by(thread::count())
        .for_each(|i| _ = best.at(0).fetch_max(values[i]));
}

/// The first block panics once another waits for it, or it has given up on that.
#[kernel]
pub fn abandons(counters: Atomics<u32>) {
    if counters.at(0).fetch_add(1) == 0 {
        let waited = (0..20_000).any(|_| counters.at(0).load() > 1);
        panic!("abandoned, waited for: {waited}");
    }
    while counters.at(1).load() == 0 {}
}

/// The habit of CUDA C++, which needs a thread for each element.
#[kernel]
pub fn guarded(len: usize, out: Out<usize>) {
    let i = thread::index_1d();
    if i < len {
        out.for_each(|_, out| *out = i);
    }
}
