//! The smallest kernel.

use warpcraft::kernel::*;

#[kernel]
pub fn hello(greetings: Atomics<u32>) {
    println!("Hello from thread {} of block {}", thread::thread_idx_x(), thread::block_idx_x());
    greetings.at(0).fetch_add(1);
}
