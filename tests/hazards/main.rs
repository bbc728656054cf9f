//! What breaks GPU libraries, a hazard to a file. Most of them are put to each algorithm of one table.

mod accuracy;
mod allocations;
mod architectures;
mod batches;
#[path = "../common/mod.rs"]
mod common;
mod concurrency;
mod drivers;
mod graphs;
mod inputs;
mod kernels;
mod memory;
mod no_ptx;
mod ptx_text;
mod sanitizer;
mod table;
mod transfers;
mod traps;
mod trial;
