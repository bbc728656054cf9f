//! The GPU algorithms, and the ops that they apply.
//!
//! Each kernel is a `repr(C)` struct of its arguments that implements `Kernel`. The same source is compiled
//! to PTX and run by the simulator. This crate is internal: users reach it through `warpcraft`.
#![no_std]
#![cfg_attr(warpcraft_entries, feature(abi_ptx))]

pub mod block;
mod built_in;
pub mod columns;
pub mod each;
pub mod fault;
pub mod histogram;
pub mod indexed;
pub mod indices;
pub mod key;
mod last_block;
pub mod look_back;
pub mod map;
pub mod merge;
pub mod ops;
pub mod permute;
pub mod quad;
pub mod reduce;
pub mod scan;
pub mod select;
pub mod sort;
pub mod stencil;
pub mod stream;
pub mod traits;
pub mod tuning;
pub mod walk;
pub mod warp;

pub use warpcraft_std::entry;

#[cfg(warpcraft_entries)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unreachable!("panics trap before they get here")
}
