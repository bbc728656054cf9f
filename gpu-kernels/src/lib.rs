//! The GPU algorithms, and the ops that they apply.
//!
//! Each kernel is a `repr(C)` struct of its arguments that implements `Kernel`. The same source is compiled
//! to PTX and run by the simulator. This crate is internal: users reach it through `warpcraft`.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
#![cfg_attr(warpcraft_entries, feature(abi_ptx))]

pub mod collective;
pub mod fused;
pub mod group;
pub mod io;
pub mod map;
pub mod merge;
pub mod ops;
pub mod permute;
pub mod quantile;
pub mod reduce;
pub mod registry;
pub mod sample;
pub mod scan;
pub mod search;
pub mod select;
pub mod sort;
pub mod stencil;
pub mod table;
pub mod tuning;

#[cfg(warpcraft_entries)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unreachable!("panics trap before they get here")
}
